"""A two-class forest's trees, read from its ONNX model, in the forms that peers load."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from .bench import Array

Tree = dict[str, Array]


def read(path: Path, background: Array) -> list[Tree]:
    """As shap takes them, with the rows of `background` at each node. The columns must hold numbers."""
    (ensemble,) = (node for node in onnx.load(path).graph.node if node.op_type == "TreeEnsembleRegressor")
    fields = {it.name: np.array(onnx.helper.get_attribute_value(it)) for it in ensemble.attribute}
    count, trees = fields["nodes_treeids"].max() + 1, []
    for index in range(count):
        nodes, votes = fields["nodes_treeids"] == index, fields["target_treeids"] == index
        is_leaf = fields["nodes_modes"][nodes] == b"LEAF"
        left, right = (np.where(is_leaf, -1, fields[f"nodes_{it}nodeids"][nodes]) for it in ("true", "false"))
        shares = np.bincount(fields["target_nodeids"][votes], fields["target_weights"][votes], len(left))
        tree = {
            "children_left": left,
            "children_right": right,
            "children_default": np.where(fields["nodes_missing_value_tracks_true"][nodes], left, right),
            "features": np.where(is_leaf, -1, fields["nodes_featureids"][nodes]),
            "thresholds": fields["nodes_values"][nodes],
            "values": shares[:, None] / count,
        }
        trees.append(tree | {"node_sample_weight": _rows_at_nodes(tree, background)})
    return trees


def _rows_at_nodes(tree: Tree, x: Array) -> Array:
    counts, rows, nodes = np.zeros(len(tree["values"])), np.arange(len(x)), np.zeros(len(x), int)
    while len(rows):
        counts += np.bincount(nodes, minlength=len(counts))
        rows, nodes = rows[tree["features"][nodes] >= 0], nodes[tree["features"][nodes] >= 0]
        cells = x[rows, tree["features"][nodes]]
        sides = np.where(
            cells <= tree["thresholds"][nodes], tree["children_left"][nodes], tree["children_right"][nodes]
        )
        nodes = np.where(np.isnan(cells), tree["children_default"][nodes], sides)
    return counts


def for_lightgbm(trees: list[Tree], columns: int) -> str:
    """Its text format, in which splits and leaves are numbered apart."""
    lines = [
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nobjective=regression",
        f"max_feature_idx={columns - 1}\nfeature_names={' '.join(f'c{it}' for it in range(columns))}",
        f"feature_infos={' '.join(['none'] * columns)}\n",
    ]
    for index, tree in enumerate(trees):
        splits, counts = tree["features"] >= 0, tree["node_sample_weight"].astype(int)
        numbers = np.where(splits, np.cumsum(splits) - 1, -np.cumsum(~splits, dtype=int))
        fields = {
            "split_feature": tree["features"][splits],
            "threshold": tree["thresholds"][splits],
            "decision_type": np.where(tree["children_default"] == tree["children_left"], 10, 8)[splits],
            "left_child": numbers[tree["children_left"][splits]],
            "right_child": numbers[tree["children_right"][splits]],
            "leaf_value": tree["values"][~splits, 0],
            "leaf_count": counts[~splits],
            "internal_count": counts[splits],
        }
        lines.append(f"Tree={index}\nnum_leaves={np.sum(~splits)}\nnum_cat=0")
        lines += [f"{name}={' '.join(map(str, values))}" for name, values in fields.items()]
        lines.append("shrinkage=1\n\n")
    return "\n".join([*lines, "end of trees\n"])


def for_xgboost(trees: list[Tree], columns: int) -> bytearray:
    """Its JSON format, in which a row goes left if it is below the threshold."""
    import xgboost

    rows = xgboost.DMatrix(np.zeros((1, columns)), label=[0])
    model = json.loads(xgboost.train({"base_score": 0}, rows, len(trees)).save_raw("json"))
    for stored, tree in zip(model["learner"]["gradient_booster"]["model"]["trees"], trees, strict=True):
        splits, size = tree["features"] >= 0, len(tree["features"])
        parents = np.full(size, 2**31 - 1)
        parents[tree["children_left"][splits]] = parents[tree["children_right"][splits]] = np.flatnonzero(
            splits
        )
        above = np.nextafter(tree["thresholds"].astype("f4"), np.float32(np.inf))
        fields: dict[str, Any] = {
            "left_children": tree["children_left"],
            "right_children": tree["children_right"],
            "parents": parents,
            "split_indices": np.maximum(tree["features"], 0),
            "split_conditions": np.where(splits, above, tree["values"][:, 0]),
            "split_type": np.zeros(size, int),
            "default_left": (tree["children_default"] == tree["children_left"]).astype(int),
            "sum_hessian": tree["node_sample_weight"],
            "base_weights": np.zeros(size),
            "loss_changes": np.zeros(size),
        }
        stored |= {name: values.tolist() for name, values in fields.items()}
        stored["tree_param"]["num_nodes"] = str(size)
    return bytearray(json.dumps(model), "utf-8")
