"""Finding the peer whose forest comes nearest to rfms's time, at about the same accuracy."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import rfms

from . import peers
from .bench import Split
from .measure import best_time
from .report import Table, at_least, duration

COLUMNS = ("Set", "Forest", "Depth limit", "Time", "Accuracy", "rfms's speed-up")
NOTE = (
    "All get the same float32 matrix and every core, and try the square root of the columns at a node. A "
    "peer meets rfms at the same depth limit, and counts if its accuracy is at most a point below rfms's "
    "there. One that is nearest but does not count is tried with twice the bins, up to 256. The "
    "nearest is also tried with 16 and 8, for as long as it counts and gains a tenth. "
    "A peer whose first 6 trees show it to be over twice as slow as the nearest, or 100 times as slow as "
    "rfms, grows no more. YDF computes no out-of-bag estimate. XGBoost and LightGBM are in their "
    "random-forest modes, which grow a tree for each class, and LightGBM keeps its 20 rows to a leaf. "
    f"{peers.FOREST_CUTS}"
)


class Entrant(NamedTuple):
    """A library's forest. Without bins, it searches every cut."""

    library: str
    bins: int | None = None

    def __str__(self) -> str:
        return f"{self.library}, {f'{self.bins} bins' if self.bins else 'every cut'}"

    @property
    def depth(self) -> int | None:
        return peers.BOOSTER_DEPTH if self.library in ("XGBoost", "LightGBM") else None

    def forest(self, trees: int, rows: int, columns: int) -> Any:
        makers: dict[str, Callable[[], Any]] = {
            "scikit-learn": partial(peers.scikit_learn, trees),
            "oneDAL": partial(peers.onedal, trees, bins=self.bins or 0),
            "YDF": partial(peers.Ydf, trees, self.bins),
            "XGBoost": partial(peers.xgboost, trees, columns, self.bins or 0),
            "LightGBM": partial(peers.lightgbm, trees, rows, columns, self.bins or 0),
        }
        return makers[self.library]()


class Result(NamedTuple):
    """The time and the forest are the first fold's, and the accuracy is the mean of all."""

    seconds: float
    accuracy: float
    forest: Any


def fit_folds(forest: Any, splits: list[Split], budget: float) -> Result:
    scores = []
    for split in reversed(splits):
        seconds = best_time(forest.fit, split.x, split.y, budget=budget if split is splits[0] else 0)
        scores.append(np.mean(forest.predict(split.test_x) == split.test_y))
    return Result(seconds, float(np.mean(scores)), forest)


class Race:
    """On one set. Each forest adds a row to `table`."""

    def __init__(self, table: Table, name: str, splits: list[Split], trees: int, budget: float) -> None:
        self.table, self.name, self.splits, self.trees, self.budget = table, name, splits, trees, budget
        self.nearest: Entrant | None = None
        self.speed_up = math.inf
        self.tried: set[Entrant] = set()
        self.inaccurate: dict[Entrant, float] = {}
        self.ours = {}
        for depth in (None, peers.BOOSTER_DEPTH):
            forest = rfms.RandomForestClassifier(trees, max_depth=depth)
            self.ours[depth] = found = fit_folds(forest, splits, budget)
            table.row(name, "rfms", depth or "none", duration(found.seconds), f"{found.accuracy:.2%}", "")

    def run(self, entrant: Entrant) -> Result:
        forest = entrant.forest(self.trees, *self.splits[0].x.shape)
        found, ours = fit_folds(forest, self.splits, self.budget / 2), self.ours[entrant.depth]
        speed_up, counts = found.seconds / ours.seconds, found.accuracy >= ours.accuracy - 0.01
        self.tried.add(entrant)
        if not counts:
            self.inaccurate[entrant] = speed_up
        elif speed_up < self.speed_up:
            self.nearest, self.speed_up = entrant, speed_up
        shown = f"{speed_up:.1f}" if counts else f"{speed_up:.1f}; does not count"
        self._row(entrant, duration(found.seconds), f"{found.accuracy:.2%}", shown)
        return found

    def run_if_near(self, entrants: Iterable[Entrant]) -> None:
        for entrant in entrants:
            if reason := self._too_slow(entrant):
                self._row(entrant, reason, "", "")
            else:
                self.run(entrant)

    def try_other_bins(self) -> None:
        """More for each peer that would be nearest if it counted, and fewer for the nearest."""
        for bins in (32, 64, 128):
            nearer = (it for it, speed_up in self.inaccurate.items() if speed_up < self.speed_up)
            more = {it._replace(bins=2 * bins) for it in nearer if it.bins == bins}
            self.run_if_near(sorted(more - self.tried))
        for bins in (16, 8):
            before = self.speed_up
            if self.nearest and self.nearest.bins == 2 * bins:
                self.run(self.nearest._replace(bins=bins))
            if self.speed_up > 0.9 * before:
                return

    def verdict(self, target: float) -> tuple[str, str]:
        """The nearest peer, and the speed-up over it."""
        if not self.nearest:
            return "none is within a point", ""
        return str(self.nearest), at_least(self.speed_up, target, ".1f")

    def _too_slow(self, entrant: Entrant) -> str:
        x, y, *_ = self.splits[0]
        limit = min(2 * self.speed_up, 100) * self.ours[entrant.depth].seconds
        two = best_time(entrant.forest(2, *x.shape).fit, x, y, budget=self.budget / 4)
        if two > limit:
            return f"{duration(two)} for 2 trees"
        six = best_time(entrant.forest(6, *x.shape).fit, x, y, budget=self.budget / 4)
        whole = two + (six - two) * (self.trees - 2) / 4
        return f"about {duration(whole)}, from 6 trees" if whole > max(limit, 1) else ""

    def _row(self, entrant: Entrant, *cells: str) -> None:
        self.table.row(self.name, entrant, entrant.depth or "none", *cells)
