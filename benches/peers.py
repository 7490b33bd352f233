"""Other libraries' forests. Each is imported by the part that needs it, in that part's process."""

import io
import math
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from .bench import Array

BOOSTER_DEPTH = 12
"""Of the trees in XGBoost's and LightGBM's random-forest modes, which are not made for full ones."""
IN_BAG = 0.632


def scikit_learn(trees: int, n_jobs: int = -1, random_state: int = 0, **parameters: object) -> Any:
    return RandomForestClassifier(trees, n_jobs=n_jobs, random_state=random_state, **parameters)


def onedal(trees: int, n_jobs: int = -1, **parameters: object) -> Any:
    from sklearnex.ensemble import RandomForestClassifier

    return RandomForestClassifier(trees, n_jobs=n_jobs, random_state=0, **parameters)


def xgboost(trees: int, rows: int, columns: int) -> Any:
    from xgboost import XGBRFClassifier

    return XGBRFClassifier(
        n_estimators=trees, max_depth=BOOSTER_DEPTH, subsample=IN_BAG, colsample_bynode=_candidates(columns)
    )


def lightgbm(trees: int, rows: int, columns: int) -> Any:
    from lightgbm import LGBMClassifier

    # It sets memory aside for every leaf, and by default a leaf has 20 rows.
    leaves = min(2**BOOSTER_DEPTH, rows // 20 + 2)
    shape = {"max_depth": BOOSTER_DEPTH, "num_leaves": leaves, "n_estimators": trees}
    draws = {"subsample": IN_BAG, "subsample_freq": 1, "feature_fraction_bynode": _candidates(columns)}
    return LGBMClassifier(boosting_type="rf", verbose=-1).set_params(**shape, **draws)


def _candidates(columns: int) -> float:
    return math.isqrt(columns) / columns


def onnx_runtime(forest: Any) -> Callable[[Array], Array]:
    """A scikit-learn forest's probabilities on one thread. Leaves list only the classes that they hold."""
    import onnxruntime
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
                "nodes_values": tree.threshold,
                "nodes_truenodeids": tree.children_left.clip(0),
                "nodes_falsenodeids": tree.children_right.clip(0),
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
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    return lambda rows: session.run(None, {"x": rows})[0]


def tl2cgen_predictor(forest: Any, path: str) -> Callable[[Array], Array]:
    """A scikit-learn forest's probabilities on one thread, compiled to the library at `path`."""
    import tl2cgen
    import treelite

    with redirect_stdout(io.StringIO()):
        tl2cgen.export_lib(treelite.sklearn.import_model(forest), "gcc", path, params={"parallel_comp": 8})
    predictor = tl2cgen.Predictor(path, nthread=1)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(rows))[:, 0]
