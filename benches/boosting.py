"""LightGBM, tuned within a time."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .bench import Array

NOTE = (
    "Tuned LightGBM searches for as long as rfms's whole fit took, and finishes the trial that it is in. It "
    "starts from its defaults, and then draws `num_leaves`, `min_data_in_leaf`, the learning rate, the share "
    "of columns and the L2 penalty at random. A trial has three folds, and stops early on their log loss. "
    "The best one is fitted again on all rows, which is not counted."
)


def candidates() -> Iterator[dict[str, float]]:
    rng = np.random.default_rng(0)
    yield {}
    while True:
        yield {
            "num_leaves": round(2 ** rng.uniform(2, 6.5)),
            "min_data_in_leaf": round(2 ** rng.uniform(2, 6)),
            "learning_rate": rng.uniform(0.04, 0.15),
            "feature_fraction": rng.uniform(0.4, 1),
            "lambda_l2": 10 ** rng.uniform(-2, 1),
        }


def tuned(x: Array, y: Array, seconds: float) -> tuple[Any, int]:
    """The booster, and the number of trials."""
    import lightgbm

    deadline, trials = time.perf_counter() + seconds, []
    fixed = {"objective": "binary", "verbose": -1, "feature_pre_filter": False, "force_col_wise": True}
    rows = lightgbm.Dataset(x, y, params=fixed, free_raw_data=False)
    for drawn in candidates():
        stop = lightgbm.early_stopping(20, verbose=False)
        losses = lightgbm.cv(fixed | drawn, rows, 1000, nfold=3, callbacks=[stop])[
            "valid binary_logloss-mean"
        ]
        trials.append((losses[-1], len(losses), drawn))
        if time.perf_counter() >= deadline:
            break
    _, rounds, best = min(trials, key=lambda trial: trial[0])
    return lightgbm.train(fixed | best, rows, rounds), len(trials)
