"""The paper's comparison with other ways to reduce columns."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import rfms
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import f_classif
from sklearn.neighbors import KNeighborsClassifier

from . import generated, peers
from .bench import Array, Bench, Split, read_split
from .judges import SVC_NOTE, folds, standardised, svc
from .measure import timed
from .report import Table, duration
from .screens import screen_folder


def k_best(x: Array, y: Array) -> Array:
    return np.argsort(-np.nan_to_num(f_classif(x, y)[0]))


def reductions(bench: Bench, size: int) -> Iterator[tuple[str, float, Split]]:
    """Each method's name, time and features, best first."""
    split = read_split(folder := generated.paper(bench))
    for method in ("adaptive", "paper"):
        process, kept = screen_folder(bench, folder, method)
        yield f"rfms, {method}", process.seconds, split.columns(kept)
    seconds, order = timed(k_best, split.x, split.y)
    yield "k-best", seconds, split.columns(order[:size])
    centre, spread = split.x.mean(0), split.x.std(0)
    x, test_x = (split.x - centre) / spread, (split.test_x - centre) / spread
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name, model in (("PCA", PCA(size, random_state=0)), ("FA", FactorAnalysis(size, max_iter=3))):
        seconds, reduced = timed(model.fit_transform, x)
        yield name, seconds, Split(reduced, split.y, model.transform(test_x), split.test_y)


def papers_comparison(bench: Bench) -> None:
    sizes, trees = bench.size((100, 200, 500), (10, 20)), bench.size(50, 2)
    table = Table(
        "The paper's comparison",
        "The data of `rfms synth --paper`. "
        "Test accuracy of scikit-learn's kNN / SVC / forest of 50 trees, on standardised features. Each "
        "method runs once, for 500, and the smaller sets are its first features. Factor analysis stops at 3 "
        "iterations.",
        *("Method", "Time", *(f"{size} features" for size in sizes)),
    )
    for name, seconds, reduced in reductions(bench, sizes[-1]):
        cells = []
        for size in sizes:
            split = standardised(reduced.columns(np.arange(min(size, reduced.x.shape[1]))))
            knn, forest = (
                judge.fit(split.x, split.y).score(split.test_x, split.test_y)
                for judge in (KNeighborsClassifier(), peers.scikit_learn(trees))
            )
            cells.append(f"{knn:.1%} / {svc(split):.1%} / {forest:.1%}")
        table.row(name, duration(seconds), *cells)


def screener(method: str, x: Array, y: Array, size: int) -> Array:
    return np.asarray(rfms.Screener(size).set_params(method=method).fit(x, y).order_)


def mrmr(x: Array, y: Array, size: int) -> Array:
    from mrmr import mrmr_classif

    return np.array(mrmr_classif(pd.DataFrame(x), pd.Series(y), size, show_progress=False))


SELECTORS: dict[str, Callable[[Array, Array, int], Array]] = {
    "rfms, adaptive": partial(screener, "adaptive"),
    "rfms, paper": partial(screener, "paper"),
    "mRMR": mrmr,
}


def other_selectors(bench: Bench) -> None:
    from joblib.externals.loky import get_reusable_executor

    names = bench.present(bench.size(["warpAR10P", "Isolet", "madelon"], ["warpAR10P"]))
    table = Table(
        "Other selectors on real sets",
        f"Accuracy and time for 50 columns (20 for madelon) on one fold of five. {SVC_NOTE} mRMR has its "
        "defaults: the F statistic over the mean correlation, on every core. Starting its workers is not "
        "counted.",
        *("Set", *SELECTORS),
    )
    mrmr(np.random.default_rng(0).random((20, 8)), np.arange(20) % 2, 2)
    for name in names:
        split, cells = next(folds(*bench.arrays(name))), []
        for select in SELECTORS.values():
            seconds, kept = timed(select, split.x, split.y, 20 if name == "madelon" else 50)
            cells.append(f"{svc(split.columns(kept)):.3f} in {duration(seconds)}")
        table.row(name, *cells)
    # This process would wait minutes for the idle workers.
    get_reusable_executor(reuse=True).shutdown()


PARTS = (papers_comparison, other_selectors)
