"""What a dataset knows about each row: its label, weight, group and mark of forgery."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ._ffi import CData, call, items, lib, text
from ._table import Array, Texts, canonical, matrix, without_na


def describe_rows(
    dataset: CData,
    rows: int,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    forged: ArrayLike | None,
) -> tuple[Array, Array | None] | None:
    """Sets those that are given. With `y`, it returns what `set_labels` does."""
    for name, column in (("y", y), ("sample_weight", sample_weight), ("groups", groups), ("forged", forged)):
        if np.ma.isMaskedArray(column) and np.ma.is_masked(column):
            raise ValueError(f"{name} has masked values; leave those rows out")
    labelled = None if y is None else set_labels(dataset, y)
    if sample_weight is not None:
        _set_column(lib.rfms_dataset_set_weights, dataset, as_weights(sample_weight, rows))
    if groups is not None:
        _set_column(lib.rfms_dataset_set_groups, dataset, group_indexes(groups))
    if forged is not None:
        _set_column(lib.rfms_dataset_set_forged, dataset, column_or_1d(forged, dtype=np.float64))
    return labelled


def set_times(dataset: CData, time: ArrayLike | None) -> None:
    """Gives the rows their times, if there are any: numbers, dates, or texts as in "2024-12-31 23:59:59"."""
    if time is None:
        return
    values = np.asarray(time)
    if values.ndim != 1 or np.ma.is_masked(time):
        raise ValueError("time must have one value for each row")
    values = without_na(values)
    if values.dtype.kind in "SU" or (values.dtype == object and any(isinstance(it, str) for it in values)):
        try:
            values = values.astype("datetime64[us]")
        except ValueError as error:
            raise ValueError(f"time takes numbers, or dates as in 2024-12-31 23:59:59: {error}") from None
    # Only their order matters, and a double cannot hold nanoseconds.
    _set_column(lib.rfms_dataset_set_times, dataset, _distinct(values, "time")[1])


def classes_of(classes: CData) -> Array:
    """The labels in an `rfms_classes`."""
    if classes.integers:
        return np.array(items(classes.integers, classes.count), np.int64)
    return np.array([text(name) for name in items(classes.names, classes.count)])


def as_weights(sample_weight: ArrayLike, rows: int) -> Array:
    """One number a row. A scalar is that of every row."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight must have one number a row, not the shape {weights.shape}")
    return weights if weights.ndim else np.full(rows, weights)


def set_labels(dataset: CData, y: ArrayLike) -> tuple[Array, Array | None]:
    """Labels the rows, and returns the sorted classes, with their indexes in the library if those differ."""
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


def _distinct(values: Array, name: str) -> tuple[Array, Array]:
    """The different values in ascending order, and each row's index among them."""
    is_missing = (values != values) | (np.equal(values, np.array(None)) if values.dtype == object else False)
    if np.any(is_missing):
        raise ValueError(f"{name} has no value for row {np.argmax(is_missing)}")
    distinct, indexes = np.unique(values, return_inverse=True)
    return distinct, indexes


def group_indexes(groups: ArrayLike) -> Array:
    distinct, indexes = _distinct(without_na(_as_labels(groups)), "groups")
    if distinct.size and isinstance(distinct[0], str):
        indexes = np.unique(canonical(distinct.tolist()), return_inverse=True)[1][indexes]
    return indexes


def _set_column(setter: CData, dataset: CData, values: Array) -> None:
    call(setter, dataset, matrix(values[:, None]))
