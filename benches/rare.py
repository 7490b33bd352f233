"""A rare class beside LightGBM, and what held-out rows cost."""

from typing import Any

import numpy as np
import rfms
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

from . import boosting
from .bench import Array, Bench
from .measure import best_time, serial_share_of, timed
from .native import command
from .report import Table, at_least, at_most, duration, verdict

SETS = [
    "adult",
    "bank_marketing",
    "mammography",
    "oil_spill",
    "ozone_8hr",
    "phoneme",
    "seismic_bumps",
    "sick",
    "wilt",
]


def folds(bench: Bench, name: str) -> list[tuple[Array, Array, Array, Array]]:
    """Five of them, or the first for a large set."""
    with np.load(bench.file(f"rare/{name}.npz")) as arrays:
        x, y = arrays["X"], arrays["y"]
    parts = list(StratifiedKFold(5, shuffle=True, random_state=0).split(x, y))
    used = parts[:1] if bench.quick or len(y) > 20_000 else parts
    return [(x[train], y[train], x[test], y[test]) for train, test in used]


def precision(model: Any, x: Array, y: Array) -> float:
    return float(average_precision_score(y, model.predict_proba(x)[:, 1]))


def against_lightgbm(bench: Bench) -> None:
    from lightgbm import LGBMClassifier

    splits = {name: folds(bench, name) for name in SETS}
    table = Table(
        "A rare class on nine sets",
        "Average precision with `--target-tnr 0.95`, for which rfms chooses its own trees. Five folds, or "
        f"the first of them above 20,000 rows. {boosting.NOTE}",
        *("Set", "rfms", "LightGBM's defaults", "LightGBM, tuned", "Its trials", "rfms's TNR"),
    )
    means = []
    for name, parts in splits.items():
        results = []
        for x, y, test_x, test_y in parts:
            forest = rfms.RandomForestClassifier(bench.size("auto", 10), target_tnr=0.95)
            tuned, trials = boosting.tuned(x, y, timed(forest.fit, x, y)[0])
            scores = [precision(it, test_x, test_y) for it in (forest, LGBMClassifier(verbose=-1).fit(x, y))]
            tnr = 1 - forest.predict(test_x)[test_y == 0].mean()
            results.append((*scores, average_precision_score(test_y, tuned.predict(test_x)), trials, tnr))
        means.append(np.mean(results, axis=0))
        *precisions, trials, tnr = means[-1]
        table.row(name, *(f"{mean:.3f}" for mean in precisions), f"{trials:.1f}", f"{tnr:.3f}")
    ours, *theirs, trials, tnr = np.mean(means, axis=0)
    beaten = (verdict(f"{it:.3f}", "below rfms", it < ours) for it in theirs)
    table.row("Mean", at_least(ours, 0.72, ".3f"), *beaten, f"{trials:.1f}", at_least(tnr, 0.947, ".3f"))


def cost_of_the_choice(bench: Bench) -> None:
    splits = {name: folds(bench, name)[0] for name in SETS[:2]}
    table = Table(
        "What the chosen trees cost",
        "In brackets, as a share of 500 full Gini trees, which is what 0.1.0 grew for a target rate.",
        *("Set", "Bytes", "One row", "Fitting", "Serial"),
    )
    full: dict[str, Any] = {"criterion": "gini", "max_features": "sqrt", "min_samples_leaf": 1}
    for name, (x, y, test_x, _) in splits.items():
        costs = []
        for forest in (
            rfms.RandomForestClassifier(10 if bench.quick else "auto", target_tnr=0.95),
            rfms.RandomForestClassifier(bench.size(500, 10), target_tnr=0.95, **full),
        ):
            fitting, serial = timed(serial_share_of, forest.fit, x, y)
            forest.save(bench.scratch / "rare.rfms")
            one_row = best_time(row_by_row, forest, test_x[:1000]) / 1000
            costs.append(((bench.scratch / "rare.rfms").stat().st_size, one_row, fitting, serial))
        (size, one_row, fitting, serial), shares = costs[0], np.divide(costs[0][:3], costs[1][:3])
        table.row(
            name,
            f"{size / 1e6:.1f} MB, {at_most(shares[0], 1 / 6)}",
            f"{duration(one_row)}, {at_most(shares[1], 1 / 4)}",
            f"{duration(fitting)}, {at_most(shares[2], 2)}",
            at_most(serial, 0.05, ".1%"),
        )


def row_by_row(forest: Any, rows: Array) -> None:
    for row in rows:
        forest.predict_proba(row[None])


def tenfold_classes(bench: Bench) -> None:
    table = Table(
        "Tenfold classes",
        "Four rows of 20 columns to a class. Training includes the default estimate. Labels are a forest's, "
        "for all rows.",
        *("Job", "5,000 classes", "50,000 classes", "Ratio"),
    )
    seconds: dict[str, list[float]] = {"Forest": [], "LDA": [], "Labels": []}
    for classes in bench.size((5000, 50_000), (50, 500)):
        rng = np.random.default_rng(0)
        y = np.repeat(np.arange(classes), 4)
        x = (rng.standard_normal((classes, 20))[y] + 0.3 * rng.standard_normal((len(y), 20))).astype("f4")
        data = bench.scratch / "classes.npz"
        np.savez(data, X=x, y=y)
        for job in ("Forest", "LDA"):
            model = bench.scratch / f"{job}.rfms"
            seconds[job].append(
                command(bench, "train", data, "--model", model, "--classifier", job.lower()).seconds
            )
        seconds["Labels"].append(best_time(rfms.load(bench.scratch / "Forest.rfms").predict, x))
    for job, (few, many) in seconds.items():
        table.row(job, duration(few), duration(many), at_most(many / few, 15, ".1f"))


PARTS = (against_lightgbm, cost_of_the_choice, tenfold_classes)
