"""Fitting, predicting and screening on sparse matrices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import rfms
from scipy.sparse import csc_array, csr_array

from . import generated, jobs, peers
from .bench import Array, Bench, Split
from .judges import folds
from .measure import best_time
from .race import fit_folds
from .release import ABSENT, afresh, in_release
from .report import Table, at_least, at_most, duration, say, verdict

SHAPES = ((20_000, 10_000, 0.002), (200_000, 50_000, 0.001))
QUICK_SHAPES = ((400, 1000, 0.01),)
TREES = 10
# Release 0.2.0 expands every cell to fit a forest.
MOST_EXPANDED = 5e8
WORDS_NOTE = (
    "A generated row is a text of one of two classes. A fifth of its words are among 1% of the columns, and "
    "nine in ten of those lean to its class."
)


def basehock(bench: Bench) -> tuple[Array, Array]:
    with np.load(bench.file("basehock.npz")) as arrays:
        return arrays["X"][:, : bench.size(None, 120)].astype(np.float32), arrays["y"].ravel()


def cases(bench: Bench, has_basehock: bool) -> Iterator[tuple[str, int, list[Split]]]:
    """Each set's name, trees and folds. The training rows are CSC, and the others CSR."""
    if has_basehock:
        parts = [Split(csc_array(x), y, csr_array(rows), own) for x, y, rows, own in folds(*basehock(bench))]
        yield "basehock", bench.size(100, 4), parts
    for rows, columns, filled in bench.size(SHAPES, QUICK_SHAPES):
        test = generated.words(min(rows, 20_000), columns, filled, seed=1)
        x, y = generated.words(rows, columns, filled)
        yield f"{rows:,} by {columns:,}, {filled:.1%} filled", TREES, [Split(x.tocsc(), y, *test)]


def forests(bench: Bench) -> None:
    if not (has_basehock := bool(bench.data and (bench.data / "basehock.npz").exists())):
        say("Skipped basehock: it is absent.")
    table = Table(
        "Fitting on sparse matrices",
        "Full trees on every core, and float32 cells. Both libraries get CSC, which they would otherwise "
        f"convert to. basehock has the mean accuracy of five folds. {WORDS_NOTE} Memory is how far a fit "
        "raises the peak of a new process, less the stored model. 0.2.0 expands every cell, so it is left "
        f"out above {MOST_EXPANDED / 1e6:.0f} million. {peers.FOREST_CUTS}",
        *("Set", "Trees", "rfms", "0.2.0", "scikit-learn", "Speed-up", "Accuracy"),
        *("Points above scikit-learn's", "Bytes a filled cell"),
    )
    budget, predictions = bench.size(1, 0), []
    for name, trees, splits in cases(bench, has_basehock):
        x: Any
        rows: Any
        x, y, rows, _ = splits[0]
        time, accuracy, ours = fit_folds(rfms.RandomForestClassifier(trees), splits, budget)
        their_time, their_accuracy, theirs = fit_folds(peers.scikit_learn(trees), splits, budget)
        is_small = x.shape[0] * x.shape[1] <= MOST_EXPANDED
        released = in_release(bench, jobs.fit_seconds, x, y, trees, budget) if is_small else None
        table.row(
            *(name, trees, duration(time), duration(released) if released else ABSENT, duration(their_time)),
            at_least(their_time / time, 2, ".1f"),
            f"{accuracy:.2%}",
            at_least(100 * (accuracy - their_accuracy), -1, "+.2f"),
            at_most(afresh(bench, jobs.fit_bytes, x, y, trees) / x.nnz, 64, ".0f"),
        )
        times = [best_time(ours.predict_proba, it) for it in (rows, rows.tocsc())]
        rival = min(best_time(theirs.set_params(n_jobs=it).predict_proba, rows) for it in (1, -1))
        cells = *map(duration, (*times, rival)), f"{rival / min(times):.1f}"
        predictions.append((name, f"{rows.shape[0]:,}", *cells))
    table = Table(
        "Predicting sparse rows",
        "The same forests, and a batch of held-out rows. scikit-learn gets CSR, and has the better of one "
        "thread and all. The speed-up is that of rfms's faster form.",
        *("Set", "Rows", "rfms, CSR", "rfms, CSC", "scikit-learn", "Speed-up"),
    )
    for row in predictions:
        table.row(*row)


def wide_screen(bench: Bench) -> None:
    rows, columns = bench.size((20_000, 200_000), (1000, 3000))
    table = Table(
        "Screening a wide sparse matrix",
        f"{rows:,} rows and {columns:,} columns as CSR, 0.1% filled; 100 are kept. Ten planted columns are "
        "ten times as often filled in one class. Each release runs once, in a new process.",
        *("Release", "Time", "Planted columns found", "Peak memory of the process, GB"),
    )
    arguments = *generated.planted_words(rows, columns), 100
    seconds, kept, peak = afresh(bench, jobs.screen_with_peak, *arguments)
    table.row("This one", duration(seconds), np.sum(kept >= columns - 10), at_most(peak / 1e9, 2))
    if released := in_release(bench, jobs.screen_with_peak, *arguments):
        before, kept, peak = released
        table.row("0.2.0", duration(before), np.sum(kept >= columns - 10), f"{peak / 1e9:.2f}")
        table.row("Share", at_most(seconds / before, 1 / 7, ".3f"), "", "")


def tenfold_cells(bench: Bench) -> None:
    rows, columns, filled = bench.size(SHAPES, QUICK_SHAPES)[0]
    table = Table(
        "Tenfold filled cells",
        f"Generated texts as CSC: {TREES} trees, and a screen that keeps 100 columns. Growth is the time "
        "over that of the first row.",
        *("Rows", "Columns", "Filled cells", "Fitting", "Growth", "Screening", "Growth"),
    )
    usual: list[float] = []
    for taller, wider, fuller in ((1, 1, 1), (10, 1, 1), (1, 10, 1), (1, 1, 10)):
        x, y = generated.words(taller * rows, wider * columns, fuller * filled)
        x = x.tocsc()
        models = rfms.RandomForestClassifier(TREES), rfms.Screener(100)
        times = [best_time(model.fit, x, y, budget=bench.size(1, 0)) for model in models]
        growth = [at_most(time / it, 15, ".1f") for time, it in zip(times, usual, strict=False)] or ["", ""]
        sizes = (f"{count:,}" for count in (*x.shape, x.nnz))
        table.row(*sizes, duration(times[0]), growth[0], duration(times[1]), growth[1])
        usual = usual or times


def same_as_dense(bench: Bench) -> None:
    x, y = basehock(bench)
    dense, compressed = (rfms.Screener(100).fit(cells, y) for cells in (x, csr_array(x)))
    is_same = np.array_equal(dense.order_, compressed.order_)
    is_same &= np.array_equal(dense.scores_, compressed.scores_, equal_nan=True)
    table = Table("Screening basehock", f"Counts of words, {np.count_nonzero(x) / x.size:.1%} filled.")
    table.row("Rankings, dense and sparse", verdict("equal" if is_same else "different", "equal", is_same))


PARTS = (forests, wide_screen, tenfold_cells, same_as_dense)
