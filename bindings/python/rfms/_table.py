"""Arrays and DataFrames, as the C library's matrices and datasets."""

import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array

from ._ffi import CData, c_text, call, ffi, lib, make, text, texts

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
    ids: tuple[int, ...] = ()
    """The columns of texts that name rows rather than describe them. No model may learn from those."""
    notes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and the columns to learn from."""
        return len(self.cells), self.cells.shape[1] - len(self.ids)

    def dataset(self) -> CData:
        """An `rfms_dataset *` that borrows the cells. Keep the table alive while it is in use."""
        dataset = make("dataset", lib.rfms_dataset_new, matrix(self.cells))
        for column, categories in self.categories.items():
            names = Texts(categories)
            call(lib.rfms_dataset_set_categories, dataset, column, *names.arguments())
        return dataset


def as_table(X: ArrayLike, categorical: Collection[int] = ()) -> Table:
    """`X`, copied only if it must be. The `categorical` columns are read as such, whatever their type."""
    if categorical or ("pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)):
        import pandas as pd

        return _from_frame(pd.DataFrame(X, copy=False), categorical)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(np.ma.asarray(X, dtype=np.float64), np.nan)
    try:
        cells: Array = X if is_plain(X) else check_array(X, ensure_all_finite=False, input_name="X")  # type: ignore[assignment]
    except TypeError:
        cells = check_array(without_na(X), ensure_all_finite=False, input_name="X")
    return Table(cells if cells.dtype in _ELEMENTS else cells.astype(np.float64), {})


def without_na(X: Any) -> Any:
    """`X`, with NaN for each `pd.NA` among Python objects, which has no value as a float."""
    is_objects = isinstance(X, list) or (type(X) is np.ndarray and X.dtype == object)
    if not is_objects or "pandas" not in sys.modules:
        return X
    is_missing = sys.modules["pandas"].isna(X)
    return np.where(is_missing, np.nan, np.asarray(X, object)) if is_missing.any() else X


def _from_frame(frame: Any, categorical: Collection[int]) -> Table:
    from pandas.api.types import infer_dtype

    if not categorical and all(dtype in _ELEMENTS for dtype in set(frame.dtypes)):
        return as_table(frame.to_numpy(np.result_type(np.bool_, *set(frame.dtypes))))
    cells, categories, ids, notes = np.empty(frame.shape, order="F"), {}, [], []
    for place, (name, column) in enumerate(frame.items()):
        if column.dtype.kind in "cmM":
            raise TypeError(f"column {name!r} holds {column.dtype}; convert it to real numbers")
        is_declared = place in categorical or column.dtype.name == "category"
        if place not in categorical and (infer_dtype(column) in _NUMBERS or column.isna().all()):
            cells[:, place] = column.to_numpy(np.float64, na_value=np.nan)
            continue
        codes, values = _coded(column)
        # A missing cell has the code -1, which picks the last text.
        rows = None if is_declared else np.roll(np.bincount(codes + 1, minlength=len(values) + 1), -1)
        meanings, read = _read_texts(str(name), [*values, ""], rows)
        cells[:, place] = meanings[codes]
        if read.is_categorical:
            categories[place] = texts(read.categories)
        if read.id_reason:
            ids.append(place)
            notes.append(f'left out column {name!r}: {text(read.id_reason)} (the dtype "category" keeps it)')
        if read.note:
            notes.append(text(read.note))
    return Table(cells, categories, tuple(ids), tuple(notes))


def _coded(column: Any) -> tuple[Array, list[str]]:
    """Each cell's index into the column's different values, and those as text."""
    try:
        coded = (column if column.dtype.name == "category" else column.astype("category")).array
    except TypeError:
        # Lists and arrays cannot be hashed. The library knows them by their text.
        return _coded(column.map(str, na_action="ignore"))
    values = coded.categories.tolist()
    is_text = coded.categories.inferred_type == "string"
    return coded.codes.astype(np.intp), values if is_text else list(map(category_text, values))


def _read_texts(name: str, values: Sequence[str], rows: Array | None) -> tuple[Array, CData]:
    """The cell that each of a column's different texts stands for, and their `rfms_text_column *`."""
    given = Texts(values)
    counts = ffi.NULL if rows is None else ffi.from_buffer("size_t[]", rows.astype(np.uintp))
    read = make("text_column", lib.rfms_text_column_read, c_text(name), *given.arguments(), counts)
    return np.frombuffer(ffi.buffer(read.cells, 8 * len(values))).copy(), read


def canonical(values: Sequence[str]) -> Array:
    """Each text as the library knows it: without outer spaces, and with its accents composed."""
    indexes, read = _read_texts("", [*values, ""], None)
    known = np.array([*texts(read.categories), ""], object)
    return known[np.nan_to_num(indexes[:-1], nan=-1).astype(np.intp)]


def category_text(value: object) -> str:
    """One missing value turns a column of integers into floats, so 1.0 and 1 are the same category."""
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)
