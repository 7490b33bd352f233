"""RFMS as published beside other libraries' forests, and each screen beside release 0.2.0's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import generated, peers
from .bench import Array, Bench, read_split
from .judges import SVC_NOTE
from .measure import timed
from .release import ABSENT
from .report import Table, at_least, at_most, duration, verdict
from .screens import each_seed, mean_svc, median_seconds, screen_folder, share_of_prototype

KEPT, STEP, TREES = 500, 1000, 1000
GROWTH = {"max_features": 100, "max_samples": 0.7, "min_samples_leaf": 2, "min_samples_split": 8}
DATA_NOTE = "`rfms synth --paper`: 4,800 training rows, 10,000 columns and 100 classes."


def plain_screen(x: Array, y: Array, trees: int) -> Array:
    """The paper's tournament on scikit-learn: the columns that split most often meet the next ones."""
    order, kept = np.random.default_rng(0).permutation(x.shape[1]), np.empty(0, int)
    for first in range(0, len(order), STEP):
        entrants = np.r_[kept, order[first : first + STEP]]
        forest = peers.scikit_learn(trees).set_params(**GROWTH).fit(x[:, entrants], y)
        tested = np.concatenate([tree.tree_.feature for tree in forest.estimators_])
        kept = entrants[np.argsort(-np.bincount(tested[tested >= 0], minlength=len(entrants)))[:KEPT]]
    return kept


def tree_seconds(forest: Callable[[int], Any], x: Array, y: Array, trees: int) -> float:
    """The time of one more tree, which leaves out binning."""
    _, few, many = (timed(forest(it).set_params(**GROWTH).fit, x, y)[0] for it in (2, 2, 2 + trees))
    return max(0, many - few) / trees


def published_screen(bench: Bench) -> None:
    folder = generated.paper(bench)
    table = Table(
        "The paper's screen",
        f"{DATA_NOTE} Ten rounds of 1,000 trees keep 500 columns. rfms is timed as a whole process, and has "
        "the median of three seeds. The peers get the paper's settings and every core, but use Gini, which "
        "is faster for them than the paper's entropy. scikit-learn runs the whole screen with fewer trees. "
        "oneDAL grows some trees on one round's 1,500 columns, and its binning is not counted. "
        f"{peers.SCREEN_CUTS} {SVC_NOTE}",
    )
    screens, avx2 = each_seed(bench, folder, "paper"), screen_folder(bench, folder, "paper", simd="avx2")
    seconds = median_seconds(screens)
    table.row("rfms", duration(seconds))
    table.row("Share of the prototype's time", share_of_prototype(bench, seconds, 0.3))
    table.row("rfms with AVX2", duration(avx2.process.seconds))
    table.row("Its share of the prototype's time", share_of_prototype(bench, avx2.process.seconds, 0.75))
    same = np.array_equal(avx2.kept, screens[0].kept)
    table.row("The same ranking with AVX2", verdict("yes" if same else "no", "yes", same))
    table.row("Peak memory, MB", at_most(max(screen.process.megabytes for screen in screens), 300, ".0f"))

    def scaled(name: str, time: float) -> None:
        table.row(f"{name}, scaled to all the trees", f"{duration(time)}, {time / seconds:.0f} times rfms")

    split, trees = read_split(folder), 4
    time, kept = timed(plain_screen, split.x, split.y, trees)
    accuracy = mean_svc(bench, folder, [kept])
    table.row(f"scikit-learn, {trees} trees a round", f"{duration(time)}; SVC then has {accuracy:.1%}")
    scaled("scikit-learn", time * TREES / trees)
    x, rounds = np.ascontiguousarray(split.x[:, : KEPT + STEP]), split.x.shape[1] / STEP
    for bins, trees in ((256, 12), (32, 24)):
        each = tree_seconds(partial(peers.onedal, bins=bins), x, split.y, trees)
        scaled(f"oneDAL, {bins} bins, from {trees} trees", each * TREES * rounds)


def beside_the_release(bench: Bench) -> None:
    folder = generated.paper(bench)
    table = Table(
        "Each screen beside 0.2.0's",
        "The same data. The median time of a whole process, and SVC's mean accuracy, over three seeds. "
        "An accuracy may be a point below 0.2.0's.",
        *("Screen", "Columns", "Time", "0.2.0's", "SVC", "0.2.0's"),
    )
    cases: tuple[tuple[str, int | str, int | None], ...] = (
        ("paper", 500, None),
        ("adaptive", 500, None),
        ("adaptive", 500, 100),
        ("adaptive", "auto", None),
    )
    for method, size, first in cases:
        ours = each_seed(bench, folder, method, size)
        accuracy = mean_svc(bench, folder, [it.kept for it in ours], first)
        cells = ABSENT, f"{accuracy:.1%}", ABSENT
        if bench.release:
            theirs = each_seed(bench, folder, method, size, released=True)
            before = mean_svc(bench, folder, [it.kept for it in theirs], first)
            cells = (
                duration(median_seconds(theirs)),
                at_least(accuracy, before - 0.01, ".1%"),
                f"{before:.1%}",
            )
        columns = f"the first {first}" if first else max(len(it.kept) for it in ours)
        table.row(f"`--method {method} -r {size}`", columns, duration(median_seconds(ours)), *cells)


PARTS = (published_screen, beside_the_release)
