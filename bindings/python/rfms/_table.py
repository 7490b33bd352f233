"""Arrays and DataFrames, as the C library's matrices and datasets."""

import sys
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array

from ._ffi import CData, c_text, call, ffi, lib, make

Array: TypeAlias = NDArray[Any]

_ELEMENTS = {
    np.dtype(f"{kind}{bits // 8}"): getattr(lib, f"RFMS_{kind.upper()}{bits}")
    for kind, widths in (("f", (32, 64)), ("i", (8, 16, 32, 64)), ("u", (8, 16, 32, 64)))
    for bits in widths
} | {np.dtype(bool): lib.RFMS_U8}
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")


def matrix(cells: Array) -> CData:
    """An `rfms_matrix *` that views a 2-D array. Keep the array alive while the view is in use."""
    address = ffi.cast("void *", cells.ctypes.data)
    return ffi.new("rfms_matrix *", (address, _ELEMENTS[cells.dtype], *cells.shape, *cells.strides))


class Texts:
    """Texts in one buffer, for a `const char *const *`. Keep them alive while the pointers are in use."""

    def __init__(self, values: Iterable[str]) -> None:
        self._buffer = np.frombuffer(b"\0".join([*map(c_text, values), b""]), np.uint8)
        starts = np.append(0, np.flatnonzero(self._buffer == 0) + 1)[:-1]
        self._addresses = starts.astype(np.uintp) + np.uintp(self._buffer.ctypes.data)

    def arguments(self, order: Array | slice = slice(None)) -> tuple[CData, int]:
        """The pointers, in this order, and their number."""
        addresses = self._addresses[order]
        return ffi.from_buffer("char *[]", addresses), len(addresses)


def is_plain(X: object) -> bool:
    """Whether `X` can go to the library as it is."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _ELEMENTS


class Table(NamedTuple):
    """Numbers, some of whose columns hold indexes into a list of categories."""

    cells: Array
    categories: dict[int, list[str]]

    def dataset(self) -> CData:
        """An `rfms_dataset *` that borrows the cells. Keep the table alive while it is in use."""
        dataset = make("dataset", lib.rfms_dataset_new, matrix(self.cells))
        for column, categories in self.categories.items():
            texts = Texts(categories)
            call(lib.rfms_dataset_set_categories, dataset, column, *texts.arguments())
        return dataset


def as_table(X: ArrayLike, categorical: Collection[int] = ()) -> Table:
    """`X`, copied only if it must be. The `categorical` columns are read as such, whatever their type."""
    if categorical or ("pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)):
        import pandas as pd

        return _from_frame(pd.DataFrame(X, copy=False), categorical)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(np.ma.asarray(X, dtype=np.float64), np.nan)
    cells: Array = X if is_plain(X) else check_array(X, ensure_all_finite=False, input_name="X")  # type: ignore[assignment]
    return Table(cells if cells.dtype in _ELEMENTS else cells.astype(np.float64), {})


def _from_frame(frame: Any, categorical: Collection[int]) -> Table:
    from pandas.api.types import infer_dtype

    if not categorical and all(dtype in _ELEMENTS for dtype in set(frame.dtypes)):
        return as_table(frame.to_numpy(np.result_type(np.bool_, *set(frame.dtypes))))
    table = Table(np.empty(frame.shape, order="F"), {})
    for place, (name, column) in enumerate(frame.items()):
        if column.dtype.kind in "cmM":
            raise TypeError(f"column {name!r} holds {column.dtype}; convert it to real numbers")
        if place not in categorical and (infer_dtype(column) in _NUMBERS or column.isna().all()):
            table.cells[:, place] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            coded = (column if column.dtype.name == "category" else column.astype("category")).array
            table.cells[:, place] = np.where(coded.codes < 0, np.nan, coded.codes)
            values = coded.categories.tolist()
            is_text = coded.categories.inferred_type == "string"
            table.categories[place] = values if is_text else list(map(category_text, values))
    return table


def category_text(value: object) -> str:
    """One missing value turns a column of integers into floats, so 1.0 and 1 are the same category."""
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)
