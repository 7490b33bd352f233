"""Arrays, sparse matrices and frames, as the C library's matrices and datasets."""

import sys
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from ._ffi import CData, c_text, call, ffi, items, lib, make, text, texts
from ._frames import Coded, as_frame, coded_objects, columns_of, index_columns, is_pandas, names_of

Array: TypeAlias = NDArray[Any]

_MOST_CACHED = 10_000
_MATRIX = ffi.typeof("rfms_matrix *")
_ELEMENTS = {
    np.dtype(f"{kind}{bits // 8}"): getattr(lib, f"RFMS_{kind.upper()}{bits}")
    for kind, widths in (("f", (32, 64)), ("i", (8, 16, 32, 64)), ("u", (8, 16, 32, 64)))
    for bits in widths
} | {np.dtype(bool): lib.RFMS_U8}


def matrix(cells: Array) -> CData:
    """An `rfms_matrix *` that views a 2-D array. Keep the array alive while the view is in use."""
    # Asking for a buffer is far quicker than asking for an address, but needs packed cells.
    address = ffi.from_buffer(cells) if cells.flags.c_contiguous else ffi.cast("void *", cells.ctypes.data)
    return ffi.new(_MATRIX, (address, _ELEMENTS[cells.dtype], *cells.shape, *cells.strides))


def row_matrix(X: object, width: int) -> CData:
    """As `matrix`, in half the time, if `X` is one packed row of this width. Otherwise None."""
    if type(X) is np.ndarray and X.shape == (width,) and (element := _ELEMENTS.get(X.dtype)) is not None:
        size = X.itemsize
        if X.strides == (size,):
            return ffi.new(_MATRIX, (ffi.from_buffer(X), element, 1, width, 0, size))
    return None


def index_list(places: Array) -> tuple[CData, int]:
    """A `const size_t *` and its length."""
    return ffi.from_buffer("size_t[]", places.astype(np.uintp)), len(places)


def numbers(pointer: CData, count: int, dtype: DTypeLike) -> Array:
    """A copy of an array in a record."""
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer(ffi.buffer(pointer, size) if size else b"", dtype).copy()


def records(struct: str, pointer: CData, count: int) -> Array:
    """A copy of an array of structs whose fields are each a `double` or a `size_t`."""
    fields = [
        (name, "f8" if it.type.cname == "double" else np.uintp) for name, it in ffi.typeof(struct).fields
    ]
    return numbers(pointer, count, np.dtype(fields, align=True))


def names_in(schema: CData) -> list[str] | None:
    """The names in an `rfms_schema`."""
    return [text(name) for name in items(schema.names, schema.columns)] or None


def categories_of(schema: CData) -> dict[int, list[str]]:
    """The categories in an `rfms_schema`, by column."""
    return {it.column: texts(it.categories) for it in items(schema.categorical, schema.categorical_count)}


class Texts:
    """Texts in one buffer, for a `const char *const *`. Keep them alive while the pointers are in use."""

    def __init__(self, values: Iterable[str]) -> None:
        ended = [*values, ""]
        self._buffer = np.frombuffer("\0".join(ended).encode(), np.uint8)
        starts = np.append(0, np.flatnonzero(self._buffer == 0) + 1)[:-1]
        if len(starts) != len(ended) - 1:
            c_text(next(value for value in ended if "\0" in value))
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

    cells: Any
    """An array, or a sparse matrix of compressed columns."""
    categories: dict[int, list[str]]
    ids: tuple[int, ...] = ()
    """The columns that name rows rather than describe them. No model may learn from those."""
    notes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and the columns to learn from."""
        return self.cells.shape[0], self.cells.shape[1] - len(self.ids)

    def dense(self, columns: Array) -> Array:
        """A copy of these columns' cells."""
        cells = self.cells[:, columns]
        return np.asarray(cells.toarray() if issparse(cells) else cells)

    def dataset(self, names: Iterable[str] | None = None) -> CData:
        """An `rfms_dataset *` that borrows the cells. Keep the table alive while it is in use."""
        cells = self.cells
        if issparse(cells):
            lists = (matrix(it[:, None]) for it in (cells.indptr, cells.indices, cells.data))
            dataset = make("dataset", lib.rfms_dataset_from_sparse, cells.shape[0], *lists)
        else:
            dataset = make("dataset", lib.rfms_dataset_new, matrix(cells))
        for column, categories in self.categories.items():
            given = Texts(categories)
            call(lib.rfms_dataset_set_categories, dataset, column, *given.arguments())
        if names is not None:
            given = Texts(names)
            call(lib.rfms_dataset_set_names, dataset, *given.arguments())
        return dataset


def as_table(X: Any, categorical: Collection[int] = ()) -> Table:
    """`X`, copied only if it must be. The `categorical` columns are read as such, whatever their type."""
    if issparse(X):
        return _from_sparse(X)
    if is_pandas(X):
        if not categorical and all(dtype in _ELEMENTS for dtype in set(X.dtypes)):
            return as_table(X.to_numpy(np.result_type(np.bool_, *set(X.dtypes))))
        return _from_frame(X, categorical)
    if (frame := as_frame(X)) is not None:
        return _from_frame(frame, categorical)
    if categorical:
        return _from_rows(X, categorical)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(np.ma.asarray(X, dtype=np.float64), np.nan)
    try:
        cells: Array = X if is_plain(X) else check_array(X, ensure_all_finite=False, input_name="X")
    except TypeError:
        cells = check_array(without_na(X), ensure_all_finite=False, input_name="X")
    return Table(cells if cells.dtype in _ELEMENTS else cells.astype(np.float64), {})


def training_table(X: Any) -> Table:
    """`X` as a table to learn from. Its `ids` include a former index, and columns of ID numbers."""
    table, names = as_table(X), names_of(X) or []
    reasons = dict.fromkeys(index_columns(X, names), "it holds row names")
    for place, name in enumerate(names):
        # Only such a name can be one of IDs, and a wide frame has too many others to ask about.
        if name.rstrip().lower().endswith(("id", "index", "rownames")) and place not in table.categories:
            values, rows = np.unique(table.cells[:, place], return_counts=True)
            if reason := _text_column(name, [str(float(value)) for value in values], rows).id_reason:
                reasons[place] = reason
    ids = sorted(reasons.keys() - table.ids)
    notes = (f"left out column {names[at]!r}: {reasons[at]} (another name keeps it)" for at in ids)
    return table._replace(ids=(*table.ids, *ids), notes=(*table.notes, *notes))


def without_na(X: Any) -> Any:
    """`X`, with NaN for each `pd.NA` among Python objects, which has no value as a float."""
    is_objects = isinstance(X, list) or (type(X) is np.ndarray and X.dtype == object)
    if not is_objects or "pandas" not in sys.modules:
        return X
    is_missing = sys.modules["pandas"].isna(X)
    return np.where(is_missing, np.nan, np.asarray(X, object)) if is_missing.any() else X


def _from_sparse(X: Any) -> Table:
    cells = check_array(X, accept_sparse="csc", ensure_all_finite=False, input_name="X")
    if not cells.has_canonical_format:
        cells = cells.copy()
        cells.sum_duplicates()
    return Table(cells if cells.dtype in _ELEMENTS else cells.astype(np.float64), {})


def _from_rows(X: Any, categorical: Collection[int]) -> Table:
    """An array or lists that hold categories among their numbers."""
    rows = np.asarray(without_na(X), object)
    if rows.ndim != 2:
        raise ValueError(f"X must have two dimensions, not the shape {rows.shape}")
    columns = ((str(at), coded_objects(it) if at in categorical else it) for at, it in enumerate(rows.T))
    return _from_columns(columns, rows.shape)


def _from_frame(frame: Any, categorical: Collection[int]) -> Table:
    return _from_columns(columns_of(frame, categorical), frame.shape)


def _from_columns(columns: Iterable[tuple[str, Array | Coded]], shape: tuple[int, ...]) -> Table:
    cells, categories, ids, notes = np.empty(shape, order="F"), {}, [], []
    for place, (name, column) in enumerate(columns):
        if not isinstance(column, Coded):
            cells[:, place] = column
            continue
        # A missing cell has the code -1, which picks the last text.
        codes, values = column.codes, [*column.texts, ""]
        if column.is_declared:
            reader = _cached_column if len(values) <= _MOST_CACHED else _text_column
            read = reader(name, tuple(values), None)
        else:
            read = _text_column(name, values, np.roll(np.bincount(codes + 1, minlength=len(values)), -1))
        cells[:, place] = read.meanings.take(codes)
        if read.categories is not None:
            categories[place] = list(read.categories)
        if read.id_reason:
            ids.append(place)
            notes.append(f"left out column {name!r}: {read.id_reason} (a categorical dtype keeps it)")
        if read.note:
            notes.append(read.note)
    return Table(cells, categories, tuple(ids), tuple(notes))


class _TextColumn(NamedTuple):
    """An `rfms_text_column`."""

    meanings: Array
    """The cell that each of the column's different texts stands for."""
    categories: list[str] | None
    id_reason: str
    note: str


def _text_column(name: str, values: Sequence[str], rows: Array | None) -> _TextColumn:
    given = Texts(values)
    counts = ffi.NULL if rows is None else ffi.from_buffer("size_t[]", rows.astype(np.uintp))
    read = make("text_column", lib.rfms_text_column_read, c_text(name), *given.arguments(), counts)
    return _TextColumn(
        numbers(read.cells, len(values), np.float64),
        texts(read.categories) if read.is_categorical else None,
        text(read.id_reason) if read.id_reason else "",
        text(read.note) if read.note else "",
    )


# Batch after batch declares the same categories, and reading them can take longer than predicting.
_cached_column = lru_cache(maxsize=128)(_text_column)


def canonical(values: Sequence[str]) -> Array:
    """Each text as the library knows it: without outer spaces, and with its accents composed."""
    read = _text_column("", [*values, ""], None)
    known = np.array([*(read.categories or ()), ""], object)
    return known[np.nan_to_num(read.meanings[:-1], nan=-1).astype(np.intp)]
