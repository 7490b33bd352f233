"""Whether promised rates hold after oversampling and for rows in time order, and thresholds by precision."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import rfms
from scipy.signal import lfilter
from sklearn.metrics import precision_recall_curve
from sklearn.neighbors import NearestNeighbors

from .bench import Array, Bench
from .rare import SETS, folds
from .report import Table, at_most, verdict

TPR = 0.9
# For each set: the TPR and TNR that release 0.2.0 reported, and those that it had on the last third.
RELEASED = {
    "ozone_8hr": (0.913, 0.816, 0.853, 0.783),
    "seismic_bumps": (0.913, 0.431, 0.812, 0.393),
    "bank_marketing": (0.901, 0.902, 0.483, 0.841),
}


def smote(rows: Array, times: int, rng: np.random.Generator) -> Array:
    """New rows, each between one of `rows` and one of its five nearest."""
    nearest = NearestNeighbors(n_neighbors=5).fit(rows).kneighbors(return_distance=False)
    starts = rng.integers(len(rows), size=(times - 1) * len(rows))
    ends = nearest[starts, rng.integers(5, size=len(starts))]
    return np.asarray(rows[starts] + rng.random((len(starts), 1)) * (rows[ends] - rows[starts]))


def jittered(rows: Array, spread: Array, rng: np.random.Generator) -> Array:
    return np.asarray(
        np.tile(rows, (4, 1)) + 0.001 * spread * rng.standard_normal((4 * len(rows), len(spread)))
    )


def rounded(rows: Array, spread: Array) -> Array:
    """Each column to about a hundredth of its standard deviation."""
    scale = 10.0 ** -np.floor(np.log10(np.where(spread > 0, spread, 1) / 100) + 0.5)
    return np.asarray(np.round(rows * scale) / scale)


OVERSAMPLERS: dict[str, Callable[[Array, Array, np.random.Generator], Array]] = {
    "SMOTE x2": lambda rows, _, rng: smote(rows, 2, rng),
    "SMOTE x5": lambda rows, _, rng: smote(rows, 5, rng),
    "Jittered": jittered,
    "Rounded": lambda rows, spread, _: rounded(rows, spread),
}


def detector(bench: Bench, **target: Any) -> rfms.RandomForestClassifier:
    return rfms.RandomForestClassifier(bench.size("auto", 10), pos_label=1, **target)


def error_of(rate: float, *counts: float) -> float:
    """The standard error of the difference between rates that are measured on so many rows."""
    return float(np.sqrt(rate * (1 - rate) * sum(1 / count for count in counts)))


def rates(forest: rfms.RandomForestClassifier, x: Array, y: Array) -> Array:
    """The reported TPR and TNR, and then those of these rows."""
    assert forest.rates_ is not None
    flagged = forest.predict(x)
    return np.array([*forest.rates_.recall[::-1], flagged[y == 1].mean(), 1 - flagged[y == 0].mean()])


def oversampling(bench: Bench) -> None:
    table = Table(
        "A target TPR after oversampling",
        f"The TPR of new rows for a target of {TPR}, on the first of five folds. The rare class is grown "
        "by SMOTE, by four copies with a jitter of 0.001 standard deviations, or by a rounded copy. A rate "
        "may fall short by 2.5 standard errors.",
        *("Set", *OVERSAMPLERS),
    )
    for name in SETS:
        (x, y, test_x, test_y), cells = folds(bench, name)[0], []
        least = TPR - 2.5 * error_of(TPR, y.sum(), test_y.sum())
        for oversample in OVERSAMPLERS.values():
            added = oversample(x[y == 1].astype(float), x.std(axis=0, dtype=float), np.random.default_rng(0))
            forest = detector(bench, target_tpr=TPR)
            try:
                forest.fit(np.r_[x, added].astype(x.dtype), np.r_[y, np.ones(len(added), y.dtype)])
            except ValueError as refusal:
                if "original rows" not in str(refusal):
                    raise
                cells.append("refused")
                continue
            tpr = rates(forest, test_x, test_y)[2]
            cells.append(verdict(f"{tpr:.3f}", f"≥ {least:.3f}", tpr >= least))
        table.row(name, *cells)


def real_sets(bench: Bench) -> Iterator[tuple[str, Any, Array]]:
    folder = bench.file("rare").parent
    for path in sorted([*folder.glob("*.npz"), *folder.glob("rare/*.npz"), *folder.glob("sessions/*.npz")]):
        with np.load(path) as arrays:
            if "X" in arrays:
                yield path.stem, arrays["X"], arrays["y"].ravel()
    for path in sorted(folder.glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        yield name, *bench.frame(name)


def as_they_come(bench: Bench) -> None:
    table = Table("Real sets as they come", "What the check for dependent rows makes of each whole set.")
    refused, blocked, count = [], [], 0
    for name, x, y in real_sets(bench):
        # The check does not depend on the trees.
        notes = " ".join(rfms.RandomForestClassifier(5, max_depth=1, oob_score=True).fit(x, y).notes_)
        refused += [name] * ("original rows" in notes)
        blocked += [name] * ("consecutive blocks" in notes)
        count += 1
    table.row("Sets", count)
    table.row("Refused", ", ".join([at_most(len(refused), 0, "d"), *refused]))
    table.row("Held out in blocks", ", ".join(blocked))


def time_order(bench: Bench) -> None:
    table = Table(
        "Rows in time order",
        f"Trained on the first two thirds of a file for a TPR of {TPR}, and tested on the rest. Each cell "
        "is the reported rate, and then the true one. Those of release 0.2.0 are recorded.",
        *("Set", "Rate", "0.2.0", "By default", "With `--time`"),
    )
    for name, released in RELEASED.items():
        with np.load(bench.file(f"rare/{name}.npz")) as arrays:
            x, y = arrays["X"], arrays["y"]
        cut, found = 2 * len(y) // 3, [np.array(released)]
        for time in None, np.arange(cut):
            forest = detector(bench, target_tpr=TPR).fit(x[:cut], y[:cut], time=time)
            found.append(rates(forest, x[cut:], y[cut:]))
        for place, rate in enumerate(("TPR", "TNR")):
            table.row(name, rate, *(f"{it[place]:.3f}, {it[place + 2]:.3f}" for it in found))


def autocorrelated(rng: np.random.Generator, rows: int, shift: float) -> tuple[Array, Array]:
    """Labels in runs of 20, a fifth of them positive, and columns with an autocorrelation of 0.95."""
    y = (rng.random(rows // 20) < 0.2).repeat(20).astype(int)
    x = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.standard_normal((rows + 100, 8)), axis=0)[100:]
    x[:, :3] += shift * y[:, None]
    return x, y


def generated_order(bench: Bench) -> None:
    seeds = bench.size(8, 2)
    table = Table(
        "Autocorrelated rows",
        f"3,000 rows with labels in runs of 20, and a target TPR of {TPR}. Each cell is the reported rate "
        f"and that of 20,000 new rows, as means of {seeds} seeds, whose spread gives the standard error. "
        "Shuffling hides the order, as release 0.2.0 did not use it.",
        *("Signal", "Rows", "TPR", "TNR"),
    )
    for shift in 0.0, 1.0:
        for way in "shuffled", "by default", "with `--time`":
            runs = []
            for seed in range(seeds):
                rng = np.random.default_rng(seed)
                (x, y), new = autocorrelated(rng, 3000, shift), autocorrelated(rng, 20_000, shift)
                order = rng.permutation(len(y)) if way == "shuffled" else np.arange(len(y))
                forest = detector(bench, target_tpr=TPR).set_params(n_estimators=bench.size(200, 10))
                runs.append(
                    rates(forest.fit(x[order], y[order], time=order if "time" in way else None), *new)
                )
            means, cells = np.mean(runs, axis=0), []
            gaps = np.array(runs)[:, :2] - np.array(runs)[:, 2:]
            for place, error in enumerate(gaps.std(axis=0, ddof=1) / np.sqrt(seeds)):
                shown, holds = (
                    f"{means[place]:.3f}, {means[place + 2]:.3f}",
                    abs(gaps[:, place].mean()) <= 3 * error,
                )
                cells.append(shown if way == "shuffled" else verdict(shown, f"within {3 * error:.3f}", holds))
            table.row(f"{shift:.0f} sd", way, *cells)


def target_precision(bench: Bench) -> None:
    targets = (0.3, 0.5, 0.8, 0.95)
    table = Table(
        "A target precision",
        "The precision and recall of new rows, pooled over the folds that were not refused. A precision may "
        "fall short by 2.5 standard errors. The last column is the best precision that hindsight finds on "
        "the test rows of all folds, with at least ten positives flagged.",
        *("Set", *(f"{target}" for target in targets), "Best"),
    )
    for name in SETS:
        parts = folds(bench, name)
        forests = [detector(bench, target_tnr=0.95).fit(x, y) for x, y, _, _ in parts]
        cells = [precision_cell(forests, parts, target) for target in targets]
        scores = np.concatenate(
            [it.predict_proba(part[2])[:, 1] for it, part in zip(forests, parts, strict=True)]
        )
        truth = np.concatenate([part[3] for part in parts])
        precision, recall, _ = precision_recall_curve(truth, scores)
        table.row(name, *cells, f"{precision[recall * truth.sum() >= 10].max(initial=0):.2f}")


def precision_cell(forests: list[rfms.RandomForestClassifier], parts: list[Any], target: float) -> str:
    flagged, positives = [], 0
    for forest, (_, _, x, y) in zip(forests, parts, strict=True):
        try:
            flagged.append(y[forest.with_target(target_precision=target).predict(x) == 1])
        except ValueError as refusal:
            if "cannot be reached" not in str(refusal):
                raise
            continue
        positives += y.sum()
    if not flagged:
        return "refused"
    truth, refusals = np.concatenate(flagged), len(parts) - len(flagged)
    least = target - 2.5 * error_of(target, max(len(truth), 1), 4 * max(len(truth), 1) / len(flagged))
    shown = f"{truth.mean():.2f}, {truth.sum() / positives:.2f}" + f", {refusals} refused" * (refusals > 0)
    return verdict(shown, f"≥ {least:.2f}", truth.mean() >= least)


PARTS = (oversampling, as_they_come, time_order, generated_order, target_precision)
