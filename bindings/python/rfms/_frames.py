"""The columns of pandas, polars and Arrow frames, as numbers or as coded texts."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from . import _codes
from ._codes import Coded

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")


def is_a(value: object, module: str, kind: str) -> bool:
    """`isinstance`, for a library that need not be installed."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def is_pandas(X: object) -> bool:
    return is_a(X, "pandas", "DataFrame")


def is_polars(X: object) -> bool:
    return is_a(X, "polars", "DataFrame")


def as_frame(X: Any) -> Any:
    """`X` as a pandas frame, a polars frame or an Arrow table, or None if it is no frame."""
    if X is None or type(X) is np.ndarray:
        return None
    if is_pandas(X) or is_polars(X) or is_a(X, "pyarrow", "Table"):
        return X
    if is_a(X, "pyarrow", "RecordBatch"):
        return sys.modules["pyarrow"].Table.from_batches([X])
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first")
    return frame.to_arrow() if isinstance(frame, nw.DataFrame) else None


def labels_of(frame: Any) -> list[Any]:
    """What a frame calls its columns. pandas takes any value for that."""
    if is_pandas(frame):
        return list(frame.columns.to_numpy(object))
    return list(frame.columns if is_polars(frame) else frame.column_names)


def names_of(X: Any) -> list[str] | None:
    """The names of a frame's columns, if they are all texts."""
    frame = as_frame(X)
    names = [] if frame is None else labels_of(frame)
    return names if names and all(isinstance(name, str) for name in names) else None


def index_columns(frame: Any) -> list[int]:
    """The places of the columns that an Arrow table records as a pandas frame's index."""
    described = frame.schema.pandas_metadata if is_a(frame, "pyarrow", "Table") else None
    if not described:
        return []
    return [at for at, name in enumerate(frame.column_names) if name in described.get("index_columns", ())]


def arrow_type(dtype: Any) -> Any:
    """The Arrow type behind a pandas type, or None."""
    return getattr(dtype, "pyarrow_dtype", None)


def arrow_column(column: Any) -> Any:
    """The chunked array behind a pandas column that has an `arrow_type`."""
    return column.array.__arrow_array__()


def columns_of(frame: Any, wanted: Iterable[tuple[int, bool]]) -> Iterator[tuple[str, NDArray[Any] | Coded]]:
    """The name and cells of each wanted column: its place, and whether to code it whatever its type."""
    labels = labels_of(frame)
    for place, is_categorical in wanted:
        name = labels[place]
        if is_pandas(frame):
            # pandas finds a column sooner by its label than by its place.
            column = frame[name] if frame.columns.is_unique else frame.iloc[:, place]
            yield str(name), _of_pandas(name, column, is_categorical)
        elif is_polars(frame):
            yield name, _of_typed(name, frame.to_series(place), is_categorical)
        else:
            yield name, _of_typed(name, frame.column(place), is_categorical)


def _of_typed(name: str, native: Any, is_categorical: bool) -> NDArray[Any] | Coded:
    """A column of polars or Arrow."""
    if is_a(native, "polars", "Series"):
        pl, coded = sys.modules["polars"], _codes.of_polars
        is_coded = isinstance(native.dtype, pl.Categorical | pl.Enum)
    else:
        coded, is_coded = _codes.of_arrow, _codes.is_dictionary(native.type)
        kind = native.type.value_type if is_coded else native.type
        if is_coded and getattr(kind, "storage_type", kind).num_fields:
            raise TypeError(f"column {name!r} has categories of {kind}; convert them to texts")
    if is_coded:
        return coded(native, True)
    column = nw.from_native(native, series_only=True)
    dtype = column.dtype
    if column.null_count() == len(column):
        return np.full(len(column), np.nan, np.float32)
    if dtype.is_nested():
        raise ValueError(f"column {name!r} holds {dtype}; give each value a column of its own")
    if dtype in (nw.Duration, nw.Binary, nw.Object, nw.Unknown) or (
        dtype == nw.Datetime and not is_categorical
    ):
        raise TypeError(f"column {name!r} holds {dtype}; convert it to real numbers")
    if not is_categorical and (dtype.is_numeric() or dtype == nw.Boolean):
        # Through its digits, a decimal becomes the number that a text table would give.
        exact = column.cast(nw.String).cast(nw.Float64) if dtype == nw.Decimal else column
        return np.asarray(exact.to_numpy())
    return coded(native, is_categorical)


def _of_pandas(name: object, column: Any, is_categorical: bool) -> NDArray[Any] | Coded:
    dtype = column.dtype
    if dtype.kind in ("cm" if is_categorical else "cmM"):
        raise TypeError(f"column {name!r} holds {dtype}; convert it to real numbers")
    if (arrow := arrow_type(dtype)) is not None and _codes.is_dictionary(arrow):
        return _of_typed(str(name), arrow_column(column), True)
    if is_categorical or dtype.name == "category" or not _holds_numbers(column):
        return _codes.of_pandas(column, is_categorical)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return np.asarray(column.to_numpy())
    return np.asarray(column.to_numpy(np.float64, na_value=np.nan))


def _holds_numbers(column: Any) -> bool:
    # Only pandas knows what its columns of Python objects hold.
    return column.dtype.kind in "biuf" or sys.modules["pandas"].api.types.infer_dtype(column) in _NUMBERS
