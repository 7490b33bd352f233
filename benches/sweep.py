"""Speed and memory on shapes that nothing was tuned to."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import rfms

from . import peers
from .bench import Array, Bench, as_numbers
from .generated import Shape, generate
from .measure import Run, best_time
from .native import batch_time, command, fit_time
from .prediction import checked
from .report import Table, at_least, at_most, duration

TREES = 16
PEERS = ("scikit-learn", "oneDAL, 256 bins", "oneDAL, 32 bins", "YDF", "ONNX Runtime")
YDF_COLUMNS = 1000
SHAPES = {
    "tiny": Shape(100, 4),
    "plain": Shape(3000, 40),
    "very tall": Shape(20_000, 5),
    "very wide": Shape(100, 10_000),
    "sparse": Shape(2000, 200, zeros=0.98),
    "many categories": Shape(4000, 8, categories=500),
    "many missing": Shape(3000, 40, missing=0.4),
    "heavy imbalance": Shape(10_000, 20, positives=0.005),
    "many classes": Shape(2000, 30, classes=200),
}


def cases(bench: Bench) -> Iterator[tuple[str, Any, Array]]:
    """Each shape at its usual size, and then with ten times the rows or, if it is wide, columns."""
    for name, shape in SHAPES.items():
        if bench.quick:
            shape = shape._replace(rows=min(shape.rows, 60), columns=min(shape.columns, 100))
            shape = shape._replace(classes=min(shape.classes, 5), categories=min(shape.categories, 5))
        side = "columns" if shape.columns > shape.rows else "rows"
        yield name, *generate(shape)
        yield f"{name}, tenfold", *generate(shape._replace(**{side: 10 * getattr(shape, side)}))


def run_commands(bench: Bench, x: Any, y: Array) -> dict[str, Run]:
    inputs: tuple[object, ...]
    if isinstance(x, pd.DataFrame):
        x.assign(label=y).to_csv(path := bench.scratch / "sweep.csv", index=False)
        inputs = (path,)
    else:
        np.save(path := bench.scratch / "sweep.npy", x)
        np.save(labels := bench.scratch / "sweep_labels.npy", y)
        inputs = (path, "--labels", labels)
    model = bench.scratch / "sweep.rfms"
    return {
        "train": command(bench, "train", *inputs, "--model", model, "--n-trees", TREES),
        "predict": command(bench, "predict", model, path),
        "screen": command(bench, "screen", *inputs, "-r", min(50, x.shape[1] // 2), limit=20),
    }


def rivals(x: Array) -> dict[str, Any]:
    forests = {"scikit-learn": peers.scikit_learn(TREES)}
    if not np.isnan(x).any():
        forests |= {f"oneDAL, {bins} bins": peers.onedal(TREES, bins=bins) for bins in (256, 32)}
    return forests | ({"YDF": peers.Ydf(TREES)} if x.shape[1] <= YDF_COLUMNS else {})


def their_predictions(forests: dict[str, Any], x: Array, budget: float) -> dict[str, float]:
    """Each peer's time, with the better of one thread and all."""
    times = {
        name: min(best_time(forest.set_params(n_jobs=it).predict_proba, x, budget=budget) for it in (1, -1))
        for name, forest in forests.items()
    }
    source = forests["scikit-learn"]
    model = peers.onnx_model(source)
    checked(peers.onnx_runtime(model), source, x[:100])
    return times | {
        "ONNX Runtime": min(best_time(peers.onnx_runtime(model, it), x, budget=budget) for it in (1, 0))
    }


def libraries(bench: Bench) -> None:
    table = Table(
        "Fitting and predicting",
        f"{TREES} full trees, which predict the same rows. rfms reads categories from a frame, and the peers "
        f"get their codes. oneDAL takes no missing values, and YDF is too slow above {YDF_COLUMNS:,} "
        "columns. ONNX Runtime runs scikit-learn's trees. A peer predicts with the better of one thread and "
        "all. The speed-up is Python's over the fastest peer. Growth is C's time for tenfold data, beside "
        f"that peer's. {peers.FOREST_CUTS}",
        *("Shape", "Rows, columns", "Job", "C", "Python", *PEERS, "Speed-up", "Growth"),
    )
    budget = bench.size(0.1, 0)
    usual: dict[str, tuple[float, float]] = {}
    for name, x, y in cases(bench):
        numbers = as_numbers(x) if isinstance(x, pd.DataFrame) else x
        ours, forests = rfms.RandomForestClassifier(TREES), rivals(numbers)
        for job, labels in (("fit", [y]), ("predict_proba", [])):
            python = best_time(getattr(ours, job), x, *labels, budget=budget)
            if labels:
                c = fit_time(x, y, TREES, budget)
                theirs = {peer: best_time(it.fit, numbers, y, budget=budget) for peer, it in forests.items()}
            else:
                c, theirs = batch_time(ours, numbers, 0, budget), their_predictions(forests, numbers, budget)
            times, best = (duration(theirs[it]) if it in theirs else "" for it in PEERS), min(theirs.values())
            growth = ""
            if name.endswith("tenfold"):
                growth = f"{at_most(c / usual[job][0], 15, '.1f')}; {best / usual[job][1]:.1f}"
            speed_up = at_least(best / python, 1 if labels else 2.5, ".1f")
            table.row(name, x.shape, f"`{job}`", duration(c), duration(python), *times, speed_up, growth)
            usual[job] = (c, best)


def commands(bench: Bench) -> None:
    table = Table(
        "The command",
        "Whole processes, on the same data: usual → tenfold. A screen keeps half the columns, up to 50, "
        "and is stopped after 20 s.",
        *("Shape", "Command", "Time", "Growth", "Peak memory, MB", "Growth"),
    )
    runs = (run_commands(bench, x, y) for _, x, y in cases(bench))
    for name, usual, tenfold in zip(SHAPES, runs, runs, strict=True):
        for (job, small), large in zip(usual.items(), tenfold.values(), strict=True):
            table.row(
                name,
                f"`{job}`",
                f"{duration(small.seconds)} → {duration(large.seconds)}",
                at_most(large.seconds / small.seconds, 15, ".1f"),
                f"{small.megabytes:.0f} → {large.megabytes:.0f}",
                at_most(large.megabytes / small.megabytes, 11, ".1f"),
            )


PARTS = (libraries, commands)
