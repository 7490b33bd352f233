"""A frame's column of equally long lists of numbers, such as embeddings, as a column for each place."""

import sys
from collections import Counter
from collections.abc import Container
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._frames import arrow_column, arrow_type, as_frame, is_pandas, is_polars, labels_of, names_of

_LISTS = (list, tuple, np.ndarray)


def flat(X: Any, only: Container[str] | None = None) -> Any:
    """`X`, with `name_0`, `name_1` and so on in the place of each column of lists, or `only` of those named.

    A frame comes back as `as_frame` gives it.
    """
    frame = as_frame(X)
    if frame is None:
        return X
    places = _places(frame)
    labels = labels_of(frame) if places else []
    blocks = {at: _block(labels[at], frame, at) for at in places if only is None or labels[at] in only}
    if not blocks:
        return frame
    names = [
        [f"{label}_{place}" for place in range(blocks[at].shape[1])] if at in blocks else [label]
        for at, label in enumerate(labels)
    ]
    counts = Counter(name for its in names for name in its)
    for at in blocks:
        if taken := next((name for name in names[at] if counts[name] > 1), None):
            raise ValueError(f"the lists of column {labels[at]!r} need the name {taken!r}, which another has")
    return _joined(frame, blocks, names)


def _joined(frame: Any, blocks: dict[int, NDArray[Any]], names: list[list[Any]]) -> Any:
    all_names = [name for its in names for name in its]
    if is_pandas(frame):
        pd, parts, first = sys.modules["pandas"], [], 0
        for at, block in blocks.items():
            parts += [frame.iloc[:, first:at], pd.DataFrame(block, frame.index, copy=False)]
            first = at + 1
        joined = pd.concat([*parts, frame.iloc[:, first:]], axis=1, ignore_index=True)
        # A frame without names stays one.
        joined.columns = all_names if names_of(frame) else joined.columns
        return joined
    given = frame.get_columns() if is_polars(frame) else frame.columns
    columns = [it for at, own in enumerate(given) for it in (blocks[at].T if at in blocks else [own])]
    if is_polars(frame):
        return sys.modules["polars"].DataFrame(dict(zip(all_names, columns, strict=True)))
    return sys.modules["pyarrow"].table(columns, all_names, metadata=frame.schema.metadata)


def _places(frame: Any) -> list[int]:
    """The columns whose cells are lists of numbers."""
    if is_polars(frame):
        return [at for at, dtype in enumerate(frame.dtypes) if _is_polars_list(dtype)]
    if not is_pandas(frame):
        return [at for at, dtype in enumerate(frame.schema.types) if _is_arrow_list(dtype)]
    return [
        at
        for at, dtype in enumerate(frame.dtypes.tolist())
        if (
            dtype.kind == "O" and _starts_with_list(frame.iloc[:, at])
            if isinstance(dtype, np.dtype)
            else _is_arrow_list(arrow_type(dtype))
        )
    ]


def _is_polars_list(dtype: Any) -> bool:
    pl = sys.modules["polars"]
    return isinstance(dtype, pl.List | pl.Array) and (dtype.inner.is_numeric() or dtype.inner == pl.Boolean)


def _is_arrow_list(dtype: Any) -> bool:
    if dtype is None:
        return False
    types = sys.modules["pyarrow"].types
    if not (types.is_list(dtype) or types.is_large_list(dtype) or types.is_fixed_size_list(dtype)):
        return False
    kinds = types.is_floating, types.is_integer, types.is_boolean, types.is_decimal
    return any(is_kind(dtype.value_type) for is_kind in kinds)


def _starts_with_list(column: Any) -> bool:
    """Whether its first cell that is not missing is a list of numbers."""
    cells = column.to_numpy()
    first = cells[0] if len(cells) else ""
    if not isinstance(first, (str, *_LISTS)):
        first = cells[column.notna().to_numpy().argmax()]
    if isinstance(first, np.ndarray) and first.dtype != object:
        return first.ndim == 1 and first.dtype.kind in "biuf"
    items = first if isinstance(first, _LISTS) else ()
    return len(items) > 0 and all(it is None or isinstance(it, Real | Decimal) for it in items)


def _block(name: object, frame: Any, at: int) -> NDArray[Any]:
    """The lists as rows. A missing list is a row of missing values."""
    if is_polars(frame):
        column = frame.to_series(at)
        column = column.arr.to_list() if column.dtype == sys.modules["polars"].Array else column
        lengths, values = column.list.len().to_numpy(), column.drop_nulls().explode().to_numpy()
    elif is_pandas(frame) and arrow_type(frame.dtypes.iloc[at]) is None:
        lengths, values = _of_objects(name, frame.iloc[:, at])
    else:
        import pyarrow.compute as pc

        column = arrow_column(frame.iloc[:, at]) if is_pandas(frame) else frame.column(at)
        lengths, values = pc.list_value_length(column).to_numpy(), pc.list_flatten(column).to_numpy()
    rows = np.flatnonzero(~np.isnan(lengths))
    width = int(lengths[rows[0]]) if len(rows) else 0
    if len(others := rows[lengths[rows] != width]):
        raise ValueError(
            f"column {name!r} has a list of {width} in row {rows[0]}, but one of {int(lengths[others[0]])} "
            f"in row {others[0]}; its lists must be equally long"
        )
    if not width:
        raise ValueError(f"column {name!r} holds lists, but no row has a number")
    values = (values if values.dtype == np.float32 else values.astype(np.float64, copy=False)).reshape(
        -1, width
    )
    if len(rows) == len(lengths):
        return np.asarray(values)
    block = np.full((len(lengths), width), np.nan, values.dtype)
    block[rows] = values
    return block


def _of_objects(name: object, column: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each list's length, or NaN for none, and all their values."""
    is_present = column.notna().to_numpy()
    lists, lengths = column.to_numpy()[is_present], np.full(len(column), np.nan)
    try:
        values = np.concatenate(lists)
        lengths[is_present] = list(map(len, lists))
        return lengths, values if values.dtype.kind == "f" else values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name!r} must hold a list of numbers in every row: {error}") from None
