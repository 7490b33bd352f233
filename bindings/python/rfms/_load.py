"""Opening model files."""

import csv
import json
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._classifier import SCREEN_PARAMETERS, Classifier
from ._ffi import c_path, ffi, items, lib, make, text, texts
from ._forests import ExtraTreesClassifier, RandomForestClassifier
from ._lda import LinearDiscriminant
from ._matcher import Matcher
from ._model import Model
from ._rows import classes_of
from ._table import Array

_KINDS = {
    "forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "matcher": Matcher,
    "lda": LinearDiscriminant,
}
# The options whose parameter is not their name with underscores.
_PARAMETERS = {
    "class-weights": "class_weight",
    "n-subfeatures": "max_features",
    "n-trees": "n_estimators",
    "partial-sampling": "max_samples",
    "random-seed": "random_state",
    "rank": "n_components",
    "sampling": "bootstrap",
}
_SPELLINGS: dict[tuple[str, str], object] = {
    ("max-depth", "-1"): None,
    ("n-subfeatures", "-1"): "sqrt",
    ("sampling", "all"): False,
    ("sampling", "bootstrap"): True,
}


def load(path: str | os.PathLike[str]) -> Classifier:
    """The fitted estimator in a model file, whichever interface wrote it, with the parameters of training.

    A frame's columns are matched by name, so it may have just those in `column_names_`, in any order.
    """
    model = Model(make("model", lib.rfms_model_load, c_path(path)))
    info = model.info
    stored = dict(zip(texts(info.option_keys), texts(info.option_values), strict=True))
    estimator: Classifier = _KINDS[stored.get("classifier", "matcher" if info.rank else "forest")]()
    classes = classes_of(info.classes)
    parameters = _parameters(stored, classes)
    parameters["oob_score"] = bool(info.estimate)
    if stored.get("positive"):
        parameters["pos_label"] = classes[info.positive].item()
    known = estimator.get_params()
    estimator.set_params(**{name: value for name, value in parameters.items() if name in known})

    estimator.n_features_in_ = model.width
    if model.names and np.array_equal(model.needed, np.arange(model.width)):
        estimator.feature_names_in_ = np.array(model.names, object)
    return estimator._adopt(model, classes, None)


def _parameters(stored: Mapping[str, str], classes: Array) -> dict[str, Any]:
    """The options that differ from their defaults, under their Python names."""
    listed = make("option_list", lib.rfms_train_options_list, ffi.NULL)
    defaults = {text(option.key): text(option.value) for option in items(listed.items, listed.count)}
    parameters = {
        _PARAMETERS.get(key, key.replace("-", "_")): _value(key, value, classes)
        for key, value in stored.items()
        if value != defaults.get(key)
    }
    of_screen = {name: parameters[key] for name, key in SCREEN_PARAMETERS.items() if key in parameters}
    return {**parameters, "screen_params": of_screen or None}


def _value(key: str, value: str, classes: Array) -> object:
    if key in ("keep", "exclude"):
        places = (item.removeprefix("feature:") for item in next(csv.reader([value]), []))
        return tuple(int(item) if item.isdecimal() else item for item in places)
    if key == "class-weights" and "=" in value:
        # A comma ends an entry only after its weight, so labels may hold commas.
        pairs = re.findall(r"(.*?)=([\d.]+)(?:,|\Z)", value, re.DOTALL)
        is_integer = classes.dtype.kind == "i"
        return {_scalar(label) if is_integer else label: float(weight) for label, weight in pairs}
    if key in ("partial-sampling", "tree-features"):
        return float(value)
    return _SPELLINGS.get((key, value), _scalar(value))


def _scalar(value: str) -> object:
    try:
        return json.loads(value)
    except ValueError:
        return value
