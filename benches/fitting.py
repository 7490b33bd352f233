"""The time to fit a forest, and its accuracy."""

import math
from collections.abc import Callable
from functools import partial
from itertools import islice
from statistics import geometric_mean
from typing import Any

import numpy as np
import rfms

from . import peers
from .bench import Array, Bench, Split
from .judges import folds
from .measure import best_time, serial_share_of, timed
from .report import Table, at_least, at_most, duration, say
from .sweep import Shape, generate

TIMES = ("rfms", "oneDAL", "scikit-learn", "rfms, depth 12", "XGBoost", "LightGBM")


def fit_folds(forest: Callable[[], Any], splits: list[Split]) -> tuple[float, float]:
    """The least time of a fit, and the mean accuracy."""
    fits = (timed(forest().fit, split.x, split.y) for split in splits)
    results = [(time, it.score(*split[2:])) for (time, it), split in zip(fits, splits, strict=True)]
    return min(time for time, _ in results), float(np.mean([accuracy for _, accuracy in results]))


def against_boosters(trees: int, x: Array, y: Array, ours: float) -> tuple[list[str], float]:
    """The cells for trees of limited depth, and the speed-up. `ours` is rfms's time for full trees."""
    limited = best_time(rfms.RandomForestClassifier(trees, max_depth=peers.BOOSTER_DEPTH).fit, x, y)
    times = []
    for peer in (peers.xgboost, peers.lightgbm):
        # They grow a tree for each class, so all of them could take many minutes.
        first = timed(peer(2, *x.shape).fit, x, y)[0] if y.max() > 1 else 0
        whole = None if first > ours else best_time(peer(trees, *x.shape).fit, x, y)
        times.append((whole or math.inf, duration(whole) if whole else f"{duration(first)} for 2"))
    return [duration(limited), *(text for _, text in times)], min(times)[0] / limited


def fit_forests(bench: Bench) -> None:
    names = bench.present(["spambase", "credit", "census", "keystroke", "letter", "Isolet", "orl"])
    table = Table(
        "Fitting 100 trees",
        "The fastest fit on four fifths of the rows, and the mean accuracy of five folds (of one for "
        "census). All get the same float32 matrix. The speed-up is the lesser of that for full trees and "
        "that at depth 12. Where the accuracy is over 0.5 points behind, the target widens to the spread of "
        "scikit-learn's over three seeds.",
        *("Set", *TIMES, "Speed-up", "Accuracy", "Points above scikit-learn's"),
    )
    trees, ratios = bench.size(100, 4), []
    for name in names:
        x, y = bench.arrays(name)
        splits = list(islice(folds(x, y), 1 if bench.quick or len(y) > 100_000 else 5))
        first = splits[0][:2]
        time, accuracy = fit_folds(partial(rfms.RandomForestClassifier, trees), splits)
        time = min(time, best_time(rfms.RandomForestClassifier(trees).fit, *first, budget=bench.size(1.5, 0)))
        sklearn_time, theirs = fit_folds(partial(peers.scikit_learn, trees), splits)
        onedal_time = best_time(peers.onedal(trees).fit, *first, budget=bench.size(1.5, 0))
        allowed = 0.005
        if accuracy < theirs - allowed:
            others = [fit_folds(partial(peers.scikit_learn, trees, -1, seed), splits)[1] for seed in (1, 2)]
            allowed = max(allowed, float(np.ptp([theirs, *others])))
        limited, ratio = against_boosters(trees, *first, time)
        ratios.append(min(ratio, sklearn_time / time, onedal_time / time))
        times = map(duration, (time, onedal_time, sklearn_time))
        lead = at_least(100 * (accuracy - theirs), -100 * allowed, "+.2f")
        table.row(name, *times, *limited, at_least(ratios[-1], 4, ".1f"), f"{accuracy:.2%}", lead)
    say(f"Geometric mean of the speed-ups: {at_least(geometric_mean(ratios), 9, '.1f')}.")


def million_rows(bench: Bench) -> None:
    x, y = generate(Shape(bench.size(1_000_000, 2000), 30))
    trees = bench.size(100, 4)
    table = Table(
        "A million rows of 30 columns",
        "100 trees on generated data of two classes, which then predict the same rows. scikit-learn's time "
        "to fit is scaled from two trees. Serial is the share of the work that left a core idle.",
        *("Job", *TIMES, "Speed-up", "Serial"),
    )
    ours, onedal = rfms.RandomForestClassifier(trees), peers.onedal(trees)
    time, serial = timed(serial_share_of, ours.fit, x, y)
    predicting, serial_in_predicting = min(timed(serial_share_of, ours.predict_proba, x) for _ in range(3))
    theirs = [timed(onedal.fit, x, y)[0], timed(peers.scikit_learn(2).fit, x, y)[0] * trees / 2]
    limited, ratio = against_boosters(trees, x, y, time)
    speed_up = at_least(min(ratio, min(theirs) / time), 6, ".1f")
    table.row("`fit`", *map(duration, (time, *theirs)), *limited, speed_up, at_most(serial, 0.05, ".1%"))
    rival = min(timed(onedal.predict_proba, x)[0] for _ in range(3))
    verdicts = at_least(rival / predicting, 2.5, ".1f"), at_most(serial_in_predicting, 0.05, ".1%")
    table.row("`predict_proba`", duration(predicting), duration(rival), *[""] * 4, *verdicts)


PARTS = (fit_forests, million_rows)
