"""What every estimator does with its data and its scikit-learn parameters before the library takes over."""

import math
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d, validate_data

from ._ffi import CData, call, lib
from ._table import Array, Table, Texts, as_table, canonical, matrix, without_na


class Training(NamedTuple):
    """An `rfms_dataset *`, the table that it borrows, and its sorted classes."""

    dataset: CData
    table: Table
    classes: Array
    order: Array | None
    """Each class's index in the library, where that sorts them otherwise."""


class Estimator(BaseEstimator):
    """An estimator that learns from labelled rows, whose cells may be missing, infinite or categories."""

    n_features_in_: int
    n_jobs: int | None
    random_state: int | np.random.RandomState | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _training(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        forged: ArrayLike | None = None,
    ) -> Training:
        for name, column in (
            ("y", y),
            ("sample_weight", sample_weight),
            ("groups", groups),
            ("forged", forged),
        ):
            if np.ma.isMaskedArray(column) and np.ma.is_masked(column):
                raise ValueError(f"{name} has masked values; leave those rows out")
        table = as_table(X)
        validate_data(self, X if hasattr(X, "columns") else table.cells, y, skip_check_array=True)
        for note in table.notes:
            warnings.warn(note, stacklevel=3)
        dataset = table.dataset()
        if hasattr(self, "feature_names_in_"):
            names = Texts(self.feature_names_in_)
            call(lib.rfms_dataset_set_names, dataset, *names.arguments())
        classes, order = set_labels(dataset, y)
        if sample_weight is not None:
            _set_column(lib.rfms_dataset_set_weights, dataset, as_weights(sample_weight))
        if groups is not None:
            _set_column(lib.rfms_dataset_set_groups, dataset, _group_indexes(groups))
        if forged is not None:
            _set_column(lib.rfms_dataset_set_forged, dataset, column_or_1d(forged, dtype=np.float64))
        return Training(dataset, table, classes, order)

    def _column_list(self, columns: Sequence[int | str]) -> str:
        """Columns as the library's options take them: places, since names may hold commas."""
        names = list(getattr(self, "feature_names_in_", ()))
        spellings = set(canonical(names)) if len(columns) else set()
        places = []
        for column in [columns] if isinstance(columns, str) else columns:
            if isinstance(column, str) and column not in names:
                raise ValueError(f"X has no column named {column!r}")
            place = str(names.index(column) if isinstance(column, str) else column)
            # The library looks for a name first, and one may be spelt like this number.
            while place in spellings:
                place = f"0{place}"
            places.append(place)
        return ",".join(places)

    def _run_options(self) -> dict[str, object]:
        return run_options(self.random_state, self.n_jobs)


def as_weights(sample_weight: ArrayLike) -> Array:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have one number a row, not the shape {weights.shape}")
    return weights


def set_labels(dataset: CData, y: ArrayLike) -> tuple[Array, Array | None]:
    """Labels the rows, and returns the `classes` and `order` of a `Training`."""
    labels = y if type(y) is np.ndarray and y.ndim == 1 else _as_labels(y)
    if labels.dtype.kind not in "iub":
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    if labels.dtype.kind in "iubf":
        classes = np.unique(labels)
        if classes.size == 0 or -(2**63) <= int(classes[0]) <= int(classes[-1]) < 2**63:
            _set_column(lib.rfms_dataset_set_labels, dataset, labels.astype(np.int64, copy=False))
            return classes, None
    spellings, indexes = np.unique(labels, return_inverse=True)
    names = [str(label) for label in spellings]
    given = Texts(names)
    call(lib.rfms_dataset_set_text_labels, dataset, *given.arguments(indexes))
    # The library sorts canonical texts, so "10" comes before "9". A class takes its first spelling.
    firsts = np.unique(canonical(names), return_index=True)[1]
    order = np.argsort(firsts)
    return spellings[firsts[order]], None if np.array_equal(order, np.arange(len(order))) else order


def _as_labels(y: Any) -> Array:
    """scikit-learn would make floats of pandas' nullable booleans and integers."""
    dtype = getattr(getattr(y, "dtype", None), "numpy_dtype", None)
    if dtype is not None and not y.isna().any():
        y = y.to_numpy(dtype)
    return np.asarray(column_or_1d(y, warn=True))


def _group_indexes(groups: ArrayLike) -> Array:
    values = without_na(_as_labels(groups))
    is_missing = (values != values) | (np.equal(values, np.array(None)) if values.dtype == object else False)
    if np.any(is_missing):
        raise ValueError(f"groups has no value for row {np.argmax(is_missing)}")
    distinct, indexes = np.unique(values, return_inverse=True)
    if distinct.size and isinstance(distinct[0], str):
        indexes = np.unique(canonical(distinct.tolist()), return_inverse=True)[1][indexes]
    return indexes


def _set_column(setter: CData, dataset: CData, values: Array) -> None:
    call(setter, dataset, matrix(values[:, None]))


def threads(n_jobs: int | None) -> int:
    return 0 if n_jobs == -1 else int(effective_n_jobs(n_jobs))


def run_options(random_state: int | np.random.RandomState | None, n_jobs: int | None) -> dict[str, object]:
    is_seed = isinstance(random_state, Integral)
    seed = random_state if is_seed else check_random_state(random_state).randint(2**31 - 1)
    return {"random_seed": seed, "threads": threads(n_jobs)}


def count(name: str, value: object, whole: int, rounding: Any = math.floor, least: int = 1) -> object:
    """A parameter that is a count or, as a float, a share of `whole`."""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return value
    if not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be an integer, or a share above 0 and at most 1, not {value}")
    return max(least, rounding(value * whole))


def growth_options(estimator: Estimator, rows: int, columns: int) -> dict[str, object]:
    """The library's options for the shape of the trees."""
    features, samples = estimator.max_features, estimator.max_samples
    named = {"sqrt": -1, "log2": max(1, int(math.log2(columns))), None: columns}
    return {
        "n_trees": estimator.n_estimators,
        "criterion": "entropy" if estimator.criterion == "log_loss" else estimator.criterion,
        "n_subfeatures": named.get(features, count("max_features", features, columns)),
        "partial_sampling": int(samples) / rows if isinstance(samples, Integral) else samples,
        "max_depth": -1 if estimator.max_depth is None else estimator.max_depth,
        "min_samples_leaf": count("min_samples_leaf", estimator.min_samples_leaf, rows, math.ceil),
        "min_samples_split": count("min_samples_split", estimator.min_samples_split, rows, math.ceil, 2),
        "min_purity_increase": estimator.min_purity_increase,
    }
