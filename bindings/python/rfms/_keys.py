"""Pairing the rows of pandas objects by their indexes."""

import warnings
from typing import Any

import numpy as np

from ._frames import is_a, is_pandas


def paired(X: Any, **columns: Any) -> list[Any]:
    """Each of `columns`, which have a value a row, in the order of `X` or else of the first with an index."""
    indexed = [(name, it) for name, it in {"X": X, **columns}.items() if _has_index(it)]
    for name, column in indexed[1:]:
        columns[name] = _in_order_of(indexed[0][0], indexed[0][1].index, name, column)
    return list(columns.values())


def _has_index(value: object) -> bool:
    return is_pandas(value) or is_a(value, "pandas", "Series")


def _in_order_of(first: str, keys: Any, name: str, column: Any) -> Any:
    own = column.index
    if len(own) != len(keys) or own.equals(keys) or own.nlevels != keys.nlevels:
        return column
    advice = f"give {name}.loc[{first}.index] to pair them by index, or {name}.to_numpy() by position"
    is_shared = keys.isin(own)
    if is_shared.all() and own.isin(keys).all():
        # Row numbers may be those of a shuffled table after `reset_index`, and then say nothing.
        if _counts_rows(keys) or _counts_rows(own):
            found = f"{first} and {name} have the same row numbers in another order"
            warnings.warn(f"{found}, and are paired by position; {advice}", stacklevel=2)
            return column
        if not keys.is_unique:
            raise ValueError(
                f"{first} and {name} have the same index in another order, and {keys[keys.duplicated()][0]} "
                f"repeats in it; put them in one order, or give {name}.to_numpy() to pair them by position"
            )
        return column.iloc[own.get_indexer(keys)]
    # So it is in each fold of a cross-validation, which has divided both by position.
    if _is_key(keys) and _is_key(own) and (is_shared & (keys.to_numpy(object) != own.to_numpy(object))).any():
        found = f"the indexes of {first} and {name} have some of the same keys in other rows"
        warnings.warn(f"{found}, and are paired by position; {advice}", stacklevel=2)
    return column


def _is_key(index: Any) -> bool:
    """Whether somebody chose it. Otherwise it may be row numbers, or a selection of those."""
    return index.name is not None or index.dtype.kind not in "iu"


def _counts_rows(index: Any) -> bool:
    return not _is_key(index) and np.array_equal(index, np.arange(len(index)))
