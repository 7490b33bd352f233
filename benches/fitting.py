"""The time to fit a forest, and its accuracy."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from statistics import geometric_mean
from typing import Any

import numpy as np
import rfms

from . import peers
from .bench import Bench, Split
from .judges import folds
from .measure import best_time, timed
from .report import Table, at_least, duration, say


def fit_folds(forest: Callable[[], Any], splits: list[Split]) -> tuple[float, float]:
    """The least time of a fit, and the mean accuracy."""
    fits = (timed(forest().fit, split.x, split.y) for split in splits)
    results = [(time, it.score(*split[2:])) for (time, it), split in zip(fits, splits, strict=True)]
    return min(time for time, _ in results), float(np.mean([accuracy for _, accuracy in results]))


def fit_forests(bench: Bench) -> None:
    names = bench.present(["spambase", "credit", "census", "keystroke", "letter", "Isolet", "orl"])
    table = Table(
        "Fitting 100 full trees",
        "The fastest fit on four fifths of the rows, and the mean accuracy of five folds (of one for "
        "census). All get the same float32 matrix. Where the accuracy is over 0.5 points behind, the target "
        "widens to the spread of scikit-learn's over three seeds.",
        *("Set", "rfms", "oneDAL", "scikit-learn", "Speed-up", "Accuracy", "Points above scikit-learn's"),
    )
    trees, ratios = bench.size(100, 4), []
    for name in names:
        x, y = bench.arrays(name)
        splits = list(islice(folds(x, y), 1 if bench.quick or len(y) > 100_000 else 5))
        time, accuracy = fit_folds(partial(rfms.RandomForestClassifier, trees), splits)
        sklearn_time, theirs = fit_folds(partial(peers.scikit_learn, trees), splits)
        onedal_time = best_time(peers.onedal(trees).fit, splits[0].x, splits[0].y, budget=bench.size(1.5, 0))
        allowed = 0.005
        if accuracy < theirs - allowed:
            others = [fit_folds(partial(peers.scikit_learn, trees, -1, seed), splits)[1] for seed in (1, 2)]
            allowed = max(allowed, float(np.ptp([theirs, *others])))
        ratios.append(min(sklearn_time, onedal_time) / time)
        times = map(duration, (time, onedal_time, sklearn_time))
        lead = at_least(100 * (accuracy - theirs), -100 * allowed, "+.2f")
        table.row(name, *times, at_least(ratios[-1], 2, ".1f"), f"{accuracy:.2%}", lead)
    say(f"Geometric mean of the speed-ups: {at_least(geometric_mean(ratios), 5, '.1f')}.")


PARTS = (fit_forests,)
