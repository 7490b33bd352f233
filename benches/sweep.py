"""Speed and memory on shapes that nothing was tuned to."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import rfms

from . import peers
from .bench import Array, Bench, as_numbers
from .measure import Run, best_time
from .native import batch_time, command, fit_time
from .report import Table, at_least, at_most, duration

TREES = 16


class Shape(NamedTuple):
    """Generated data, at its usual size."""

    rows: int
    columns: int
    classes: int = 2
    zeros: float = 0
    missing: float = 0
    categories: int = 0
    positives: float = 0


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


def generate(shape: Shape) -> tuple[Any, Array]:
    """Labels that cut a noisy sum of the first ten columns into ranges."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(shape[:2], np.float32)
    x[rng.random(x.shape) < shape.zeros] = 0
    signal = x[:, :10].sum(1)
    signal += 0.3 * signal.std() * rng.standard_normal(len(x))
    shares = [1 - shape.positives] if shape.positives else np.arange(1, shape.classes) / shape.classes
    y = np.digitize(signal, np.quantile(signal, shares))
    x[rng.random(x.shape) < shape.missing] = np.nan
    if not shape.categories:
        return x, y
    names = [f"c{number}" for number in rng.permutation(shape.categories)]
    columns = (pd.qcut(column, shape.categories, names).reorder_categories(sorted(names)) for column in x.T)
    return pd.DataFrame({f"x{place}": column for place, column in enumerate(columns)}), y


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


def libraries(bench: Bench) -> None:
    table = Table(
        "Fitting and predicting",
        f"{TREES} full trees, which predict the same rows. Categories reach the peers as codes, and oneDAL "
        "takes no missing values. The speed-up is Python's over the faster peer. Growth is C's time for "
        "tenfold data, beside that peer's.",
        *("Shape", "Rows, columns", "Job", "C", "Python", "scikit-learn", "oneDAL", "Speed-up", "Growth"),
    )
    budget = bench.size(0.25, 0)
    usual: dict[str, tuple[float, float]] = {}
    for name, x, y in cases(bench):
        numbers = as_numbers(x) if isinstance(x, pd.DataFrame) else x
        ours, rivals = rfms.RandomForestClassifier(TREES), [peers.scikit_learn(TREES)]
        rivals += [] if np.isnan(numbers).any() else [peers.onedal(TREES)]
        for job, labels in (("fit", [y]), ("predict_proba", [])):
            python = best_time(getattr(ours, job), x, *labels, budget=budget)
            c = fit_time(x, y, TREES, budget) if labels else batch_time(ours, numbers, 0, budget)
            theirs = [best_time(getattr(rival, job), numbers, *labels, budget=budget) for rival in rivals]
            times = [*map(duration, (c, python, *theirs)), ""][:4]
            growth = ""
            if name.endswith("tenfold"):
                growth = f"{at_most(c / usual[job][0], 15, '.1f')}; {min(theirs) / usual[job][1]:.1f}"
            speed_up = at_least(min(theirs) / python, 1 if labels else 2.5, ".1f")
            table.row(name, x.shape, f"`{job}`", *times, speed_up, growth)
            usual[job] = (c, min(theirs))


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
