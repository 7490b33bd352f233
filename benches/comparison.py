"""The paper's comparison with other ways to reduce columns."""

import multiprocessing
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

from . import peers
from .bench import Array, Bench, Split, read_split
from .judges import SVC_NOTE, folds, standardised, svc
from .measure import timed
from .report import Table, duration
from .screens import screen_folder


def k_best(x: Array, y: Array) -> Array:
    return np.argsort(-np.nan_to_num(f_classif(x, y)[0]))


def reductions(bench: Bench, size: int) -> Iterator[tuple[str, float, Split]]:
    """Each method's name, time and features, best first."""
    split = read_split(folder := bench.blender())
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
    bench.blender()
    table = Table(
        "The paper's comparison",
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

    return np.array(mrmr_classif(pd.DataFrame(x), pd.Series(y), size, n_jobs=1, show_progress=False))


def boruta(x: Array, y: Array, size: int) -> Array:
    from boruta import BorutaPy

    selector = BorutaPy(peers.scikit_learn(100, max_depth=5), n_estimators=100, max_iter=10, random_state=0)
    return np.argsort(selector.fit(x, y).ranking_, kind="stable")[:size]


def relieff(x: Array, y: Array, size: int) -> Array:
    from skrebate import ReliefF

    return np.asarray(ReliefF(n_neighbors=10).fit(x.astype(float), y).top_features_[:size])


SELECTORS: dict[str, Callable[[Array, Array, int], Array]] = {
    "rfms, adaptive": partial(screener, "adaptive"),
    "rfms, paper": partial(screener, "paper"),
    "mRMR": mrmr,
    "Boruta": boruta,
    "ReliefF": relieff,
}


def other_selectors(bench: Bench) -> None:
    names, limit = bench.present(bench.size(["warpAR10P", "Isolet", "madelon"], ["warpAR10P"])), 12
    # Imported before the forks below, so that the time limit goes to selecting.
    for module in ("boruta", "mrmr", "skrebate"):
        __import__(module)
    table = Table(
        "Other selectors on real sets",
        f"Accuracy and time for 50 columns (20 for madelon) on one fold of five. {SVC_NOTE} mRMR and ReliefF "
        "use one core. Boruta runs 10 iterations of 100 trees, and its ties fall in the columns' order.",
        *("Set", *SELECTORS),
    )
    for name in names:
        split, cells = next(folds(*bench.arrays(name))), []
        for select in SELECTORS.values():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                job = pool.apply_async(timed, (select, split.x, split.y, 20 if name == "madelon" else 50))
                try:
                    seconds, kept = job.get(bench.size(limit, 60))
                    cells.append(f"{svc(split.columns(kept)):.3f} in {duration(seconds)}")
                except multiprocessing.TimeoutError:
                    cells.append(f"over {limit} s")
        table.row(name, *cells)


PARTS = (papers_comparison, other_selectors)
