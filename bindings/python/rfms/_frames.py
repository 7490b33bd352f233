"""The columns of pandas, polars and Arrow frames, as numbers or as coded texts."""

import sys
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")


class Coded(NamedTuple):
    """A column that does not hold numbers."""

    codes: NDArray[np.intp]
    """Each cell's index into `texts`, or -1 if it is missing."""
    texts: list[str]
    is_declared: bool
    """Whether it holds categories, whatever they look like."""


def is_pandas(X: object) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def as_frame(X: Any) -> Any:
    """`X` as narwhals sees it, or None if it is no frame."""
    frame = None if type(X) is np.ndarray else nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first")
    return frame if isinstance(frame, nw.DataFrame) else None


def names_of(X: Any) -> list[str] | None:
    """The names of a frame's columns, if they are all texts."""
    frame = X if is_pandas(X) else as_frame(X)
    names = [] if frame is None else list(frame.columns)
    return names if names and all(isinstance(name, str) for name in names) else None


def index_columns(X: Any, names: list[str]) -> set[int]:
    """The places of the columns that were the index of a pandas frame."""
    described = getattr(None if is_pandas(X) else getattr(X, "schema", None), "pandas_metadata", None) or {}
    index = described.get("index_columns", ())
    leading = len(list(takewhile(lambda name: not name or name.startswith("Unnamed: "), names)))
    return {
        place
        for place, name in enumerate(names)
        if place < leading or name in index or name.startswith("__index_level_")
    }


def columns_of(frame: Any, categorical: Collection[int]) -> Iterator[tuple[str, NDArray[Any] | Coded]]:
    """Each column's name and cells. The `categorical` ones are coded, whatever their type."""
    if is_pandas(frame):
        # Only pandas knows what its columns of Python objects hold.
        for place, (name, column) in enumerate(frame.items()):
            yield str(name), _of_pandas(name, column, place in categorical)
    else:
        for place, column in enumerate(frame.iter_columns()):
            yield column.name, _of_narwhals(column, place in categorical)


def _of_narwhals(column: Any, is_categorical: bool) -> NDArray[Any] | Coded:
    dtype = column.dtype
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    if dtype.is_nested():
        raise ValueError(f"column {column.name!r} holds {dtype}; give each value a column of its own")
    if dtype in (nw.Duration, nw.Binary, nw.Object, nw.Unknown) or (
        dtype == nw.Datetime and not is_categorical
    ):
        raise TypeError(f"column {column.name!r} holds {dtype}; convert it to real numbers")
    if not is_categorical and (dtype.is_numeric() or dtype == nw.Boolean):
        # Through its digits, a decimal becomes the number that a text table would give.
        exact = column.cast(nw.String).cast(nw.Float64) if dtype == nw.Decimal else column
        return np.asarray(exact.to_numpy(), np.float64)
    cells = column.fill_nan(None) if dtype.is_float() else column
    # The text that polars makes of a time lacks the fraction of a second.
    cells = cells if dtype == nw.Time else cells.cast(nw.String)
    values = cells.drop_nulls().unique().to_list()
    texts = list(map(str, values))
    codes = cells.replace_strict(values, list(range(len(values))), return_dtype=nw.Int64).fill_null(-1)
    return Coded(
        codes.to_numpy().astype(np.intp), texts, is_categorical or dtype in (nw.Categorical, nw.Enum)
    )


def _of_pandas(name: object, column: Any, is_categorical: bool) -> NDArray[Any] | Coded:
    from pandas.api.types import infer_dtype

    if column.dtype.kind in ("cm" if is_categorical else "cmM"):
        raise TypeError(f"column {name!r} holds {column.dtype}; convert it to real numbers")
    is_category = column.dtype.name == "category"
    is_numbers = not (is_categorical or is_category) and infer_dtype(column) in _NUMBERS
    if is_numbers or (not is_categorical and column.array.isna().all()):
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    try:
        coded = column.array if is_category else column.astype("category").array
    except TypeError:
        # Lists and arrays cannot be hashed. The library knows them by their text.
        coded = column.map(str, na_action="ignore").astype("category").array
    codes, categories = coded.codes.astype(np.intp), coded.categories
    # `remove_unused_categories` would sort the rows.
    is_used = np.bincount(codes + 1, minlength=len(categories) + 1)[1:] > 0
    if not is_used.all():
        codes, categories = np.append(np.cumsum(is_used) - 1, -1)[codes], categories[is_used]
    values = categories.tolist()
    texts = values if categories.inferred_type == "string" else list(map(category_text, values))
    return Coded(codes, texts, is_categorical or is_category)


def coded_objects(column: NDArray[Any]) -> Coded:
    """A vector of Python objects as categories."""
    cells = ["" if cell is None or cell != cell else category_text(cell) for cell in column]
    texts, codes = np.unique(np.array(cells, object), return_inverse=True)
    return Coded(codes, texts.tolist(), True)


def category_text(value: object) -> str:
    """One missing value turns a column of integers into floats, so 1.0 and 1 are the same category."""
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)
