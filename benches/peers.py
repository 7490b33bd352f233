"""Other libraries' forests. Each is imported by the part that needs it, in that part's process."""

import importlib
import io
import math
import os
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from .bench import Array

BOOSTER_DEPTH = 12
"""Of the trees in XGBoost's and LightGBM's random-forest modes, which are not made for full ones."""
IN_BAG = 0.632
FOREST_CUTS = (
    "rfms searches fewer cuts than its peers: in a node of over 32 rows it compares the candidate columns on "
    "16 cuts each, and refines only the winner's. scikit-learn tries every cut, and the others every bin."
)
SCREEN_CUTS = (
    "rfms searches fewer cuts than they do: in a node of over 8 rows this screen tries 8 cuts of each "
    "candidate column. scikit-learn tries every cut, and oneDAL every bin."
)


def scikit_learn(trees: int, n_jobs: int = -1, random_state: int = 0, **parameters: object) -> Any:
    return RandomForestClassifier(trees, n_jobs=n_jobs, random_state=random_state, **parameters)


def onedal(trees: int, n_jobs: int = -1, bins: int = 256, **parameters: object) -> Any:
    from sklearnex.ensemble import RandomForestClassifier

    return RandomForestClassifier(trees, n_jobs=n_jobs, random_state=0, max_bins=bins, **parameters)


class Ydf:
    """YDF's forest with the others' methods and full trees. Classes are numbered from 0."""

    def __init__(self, trees: int, bins: int | None = None, max_depth: int | None = None) -> None:
        ydf = importlib.import_module("ydf")
        ydf.verbose(0)
        self.threads = len(os.sched_getaffinity(0))
        self.learner = partial(
            ydf.RandomForestLearner,
            label="y",
            num_trees=trees,
            # It counts the root as a level.
            max_depth=max_depth + 1 if max_depth else -1,
            min_examples=1,
            winner_take_all=False,
            compute_oob_performances=False,
            discretize_numerical_columns=bins is not None,
            num_discretized_numerical_bins=bins or 255,
            num_threads=self.threads,
        )

    def set_params(self, n_jobs: int) -> Self:
        """The threads that predict."""
        self.threads = n_jobs if n_jobs > 0 else len(os.sched_getaffinity(0))
        return self

    def fit(self, x: Array, y: Array) -> Self:
        self.model = self.learner().train({"x": x, "y": y})
        return self

    def predict_proba(self, x: Array) -> Array:
        """With two classes, only the second's."""
        return np.asarray(self.model.predict({"x": x}, num_threads=self.threads))

    def predict(self, x: Array) -> Array:
        shares, classes = self.predict_proba(x), np.array(self.model.label_classes(), int)
        return np.asarray(classes[shares.argmax(1) if shares.ndim > 1 else (shares > 0.5).astype(int)])


def xgboost(trees: int, columns: int, bins: int) -> Any:
    from xgboost import XGBRFClassifier

    draws = {"subsample": IN_BAG, "colsample_bynode": _candidates(columns)}
    return XGBRFClassifier(n_estimators=trees, max_depth=BOOSTER_DEPTH, max_bin=bins).set_params(**draws)


def lightgbm(trees: int, rows: int, columns: int, bins: int) -> Any:
    from lightgbm import LGBMClassifier

    # It sets memory aside for every leaf, and by default a leaf has 20 rows.
    leaves = min(2**BOOSTER_DEPTH, rows // 20 + 2)
    shape = {"max_depth": BOOSTER_DEPTH, "num_leaves": leaves, "n_estimators": trees, "max_bin": bins}
    draws = {"subsample": IN_BAG, "subsample_freq": 1, "feature_fraction_bynode": _candidates(columns)}
    return LGBMClassifier(boosting_type="rf", verbose=-1).set_params(**shape, **draws)


def _candidates(columns: int) -> float:
    return math.isqrt(columns) / columns


def onnx_model(forest: Any) -> bytes:
    """A scikit-learn forest. Leaves list only the classes that they hold."""
    from onnx import TensorProto, helper

    parts = []
    for number, estimator in enumerate(forest.estimators_):
        tree = estimator.tree_
        is_leaf = tree.children_left < 0
        leaves, classes = np.nonzero(tree.value[:, 0] * is_leaf[:, None])
        parts.append(
            {
                "nodes_treeids": np.full(tree.node_count, number),
                "nodes_nodeids": np.arange(tree.node_count),
                "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
                "nodes_featureids": tree.feature.clip(0),
                # A split of missing values from all others has no finite threshold.
                "nodes_values": tree.threshold.clip(max=np.finfo("f4").max),
                "nodes_truenodeids": tree.children_left.clip(0),
                "nodes_falsenodeids": tree.children_right.clip(0),
                "nodes_missing_value_tracks_true": tree.missing_go_to_left * ~is_leaf,
                "target_treeids": np.full(len(leaves), number),
                "target_nodeids": leaves,
                "target_ids": classes,
                "target_weights": tree.value[leaves, 0, classes] / len(forest.estimators_),
            }
        )
    lists = {key: np.concatenate([part[key] for part in parts]).tolist() for key in parts[0]}
    domain, targets = "ai.onnx.ml", int(forest.n_classes_)
    node = helper.make_node("TreeEnsembleRegressor", ["x"], ["p"], domain=domain, n_targets=targets, **lists)
    x, p = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xp")
    operators = [helper.make_opsetid(domain, 3), helper.make_opsetid("", 17)]
    model = helper.make_model(
        helper.make_graph([node], "forest", [x], [p]), opset_imports=operators, ir_version=8
    )
    return bytes(model.SerializeToString())


def onnx_runtime(model: bytes, threads: int = 1) -> Callable[[Array], Array]:
    """The model's probabilities. With 0 threads it uses every core."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads or len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model, settings)
    return lambda rows: session.run(None, {"x": rows})[0]


def tl2cgen_predictor(forest: Any, path: str) -> Callable[[Array], Array]:
    """A scikit-learn forest's probabilities on one thread, compiled to the library at `path`."""
    import tl2cgen
    import treelite

    with redirect_stdout(io.StringIO()):
        tl2cgen.export_lib(treelite.sklearn.import_model(forest), "gcc", path, params={"parallel_comp": 8})
    predictor = tl2cgen.Predictor(path, nthread=1)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(rows))[:, 0]
