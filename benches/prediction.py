"""The time to predict, and the size of a model."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import rfms

from . import peers
from .bench import Array, Bench, Split
from .judges import folds
from .measure import best_time
from .native import batch_time, loop_time
from .report import Table, at_least, at_most, duration, say

Predict = Callable[[Array], Array]
# The other peers run scikit-learn's trees.
OWN_FORESTS: dict[str, Callable[..., Any]] = {
    "oneDAL, 256 bins": peers.onedal,
    "oneDAL, 32 bins": partial(peers.onedal, bins=32),
    "YDF": peers.Ydf,
}


def row_time(predict: Callable[[Array], object], x: Array) -> float:
    """The time of a call from Python, over enough different rows that their paths are not learnt."""
    rows = list(x[: 2000 if best_time(predict, x[:1], budget=0.01) < 1e-4 else 100, None])
    return best_time(lambda: [predict(row) for row in rows]) / len(rows)


def checked(predict: Predict, forest: Any, x: Array) -> Predict:
    """Fails unless a converted forest agrees with its source, but for rounded thresholds."""
    np.testing.assert_array_less(np.abs(predict(x) - forest.predict_proba(x)).mean(), 1e-3)
    return predict


def compare(bench: Bench, table: Table, name: str, split: Split, trees: int, rivals: list[str]) -> Any:
    """Adds a row for rfms and each rival. Returns both libraries' forests."""
    x, y, rows, _ = split
    ours = rfms.RandomForestClassifier(trees).fit(x, y)
    forest, stump = peers.scikit_learn(trees).fit(x, y), peers.scikit_learn(1, max_depth=1).fit(x, y)
    batch = batch_time(ours, rows, 1, 0.3) / len(rows)
    single = loop_time(bench, "predict_each", ours._model.handle, rows)
    nodes = sum(tree.tree_.node_count for tree in forest.estimators_)
    table.row(name, f"rfms, {ours.n_nodes_:,} nodes", duration(batch), "", duration(single), "")

    def convert(rival: str, source: Any) -> Predict:
        if rival in OWN_FORESTS:
            fitted = OWN_FORESTS[rival](source.n_estimators, max_depth=source.max_depth).fit(x, y)
            predict: Predict = fitted.set_params(n_jobs=1).predict_proba
            return predict
        if rival == "tl2cgen":
            path = bench.scratch / f"forest-{len(x)}-{source.n_estimators}.so"
            return checked(peers.tl2cgen_predictor(source, str(path)), source, rows)
        return checked(peers.onnx_runtime(peers.onnx_model(source)), source, rows)

    for rival in rivals:
        predict = convert(rival, forest)
        their_batch = best_time(predict, rows) / len(rows)
        their_single = max(row_time(predict, rows) - row_time(convert(rival, stump), rows), their_batch)
        table.row(
            name,
            rival if rival in OWN_FORESTS else f"{rival}, {nodes:,} nodes",
            duration(their_batch),
            at_least(their_batch / batch, 3, ".1f"),
            duration(their_single),
            at_least(their_single / single, 3, ".1f"),
        )
    return ours, forest


def predict_rows(bench: Bench) -> None:
    spambase, keystroke = (next(folds(*bench.arrays(name))) for name in ("spambase", "keystroke"))
    table = Table(
        "Predicting on one thread",
        "100 full trees, and held-out rows. rfms is called from C. A peer's time for one row is that of a "
        "call from Python less that of the same call on a stump, and at least its time a row in a batch. "
        "ONNX Runtime and tl2cgen run scikit-learn's trees; oneDAL and YDF grow their own, and YDF "
        "picks its fastest engine. "
        "tl2cgen takes too long to compile the keystroke forest, so it meets rfms on 10 trees "
        "from 1 row in 40.",
        *("Set", "Library", "A row in a batch", "rfms's speed-up", "One row", "rfms's speed-up"),
    )
    trees = bench.size(100, 2)
    compare(bench, table, "spambase", spambase, trees, ["ONNX Runtime", *OWN_FORESTS, "tl2cgen"])
    ours, theirs = compare(bench, table, "keystroke", keystroke, trees, ["ONNX Runtime", *OWN_FORESTS])
    small = keystroke._replace(x=keystroke.x[::40], y=keystroke.y[::40])
    compare(bench, table, "keystroke, small", small, bench.size(10, 2), ["tl2cgen"])

    ours.save(path := bench.scratch / "keystroke.rfms")
    size = path.stat().st_size
    say(
        f"The stored keystroke model takes {size / 1e6:.1f} MB, and scikit-learn's "
        f"{len(pickle.dumps(theirs)) / 1e6:.0f} MB. Bytes a node: {at_most(size / ours.n_nodes_, 10, '.1f')}."
    )


PARTS = (predict_rows,)
