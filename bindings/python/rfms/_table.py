"""Arrays, sparse matrices and frames, as the C library's matrices and datasets."""

import sys
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from ._codes import MOST_CACHED, Coded, of_numpy
from ._ffi import CData, c_text, call, ffi, items, lib, make, text, texts
from ._frames import as_frame, columns_of, index_columns, is_pandas, names_of
from ._lists import flat

Array: TypeAlias = NDArray[Any]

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
    names: list[str] | None = None
    ids: tuple[int, ...] = ()
    """The columns that name rows rather than describe them. No model may learn from those."""
    notes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and the columns to learn from."""
        return self.cells.shape[0], self.cells.shape[1] - len(self.ids)

    def dataset(self) -> CData:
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
        if self.names is not None:
            given = Texts(self.names)
            call(lib.rfms_dataset_set_names, dataset, *given.arguments())
        return dataset


def as_cells(X: Any, has_texts: bool = False) -> Any:
    """What is no frame as an array or a sparse matrix: of numbers or, if it `has_texts`, of any values."""
    if issparse(X):
        return _from_sparse(X)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(np.ma.asarray(X, dtype=object if has_texts else np.float64), np.nan)
    if is_plain(X):
        return X
    if has_texts:
        cells = np.asarray(without_na(X), None if isinstance(X, np.ndarray) else object)
        if cells.ndim != 2:
            raise ValueError(f"X must have two dimensions, not the shape {cells.shape}")
        return cells
    try:
        cells = check_array(X, ensure_all_finite=False, input_name="X")
    except TypeError:
        cells = check_array(without_na(X), ensure_all_finite=False, input_name="X")
    return cells if cells.dtype in _ELEMENTS else cells.astype(np.float64)


def as_table(X: Any, categorical: Collection[int] = ()) -> Table:
    """`X`, copied only if it must be. The `categorical` columns are read as such, whatever their type."""
    X = flat(X)
    X = as_cells(X, bool(categorical)) if as_frame(X) is None else X
    if (issparse(X) or not categorical) and (cells := _as_numbers(X)) is not None:
        return Table(cells, {}, names_of(X))
    places = range(X.shape[1])
    columns = _columns(X, ((place, place in categorical) for place in places))
    used = ((name, it.used() if isinstance(it, Coded) else it) for name, it in columns)
    return _from_columns(zip(places, used, strict=True), X.shape)._replace(names=names_of(X))


def placed_table(X: Any, sources: Array, places: Array, width: int, categorical: Collection[int]) -> Table:
    """A table of `width`, whose `places` hold the columns `sources` of `X`. Other columns are never read.

    `X` comes from `flat` or `as_cells`. The `categorical` places may list categories that no row has.
    """
    is_in_place = X.shape[1] == width and np.array_equal(sources, places)
    if issparse(X) or (not categorical and is_in_place):
        if (cells := _as_numbers(X)) is not None:
            return Table(cells, {})
    elif not categorical and is_pandas(X) and (cells := _as_numbers(X.take(sources, axis=1))) is not None:
        full = np.zeros((len(cells), width), cells.dtype, order="F")
        full[:, places] = cells
        return Table(full, {})
    is_coded = [place in categorical for place in places.tolist()]
    columns = _columns(X, zip(sources.tolist(), is_coded, strict=True))
    used = (
        (name, it.used() if isinstance(it, Coded) and not is_known else it)
        for (name, it), is_known in zip(columns, is_coded, strict=True)
    )
    return _from_columns(zip(places.tolist(), used, strict=True), (X.shape[0], width))


def training_table(X: Any) -> Table:
    """`X` as a table to learn from. Its `ids` include a former index, and columns of ID numbers."""
    X = flat(X)
    table = as_table(X)
    if table.names is None:
        return table
    index = index_list(np.array(index_columns(X)))
    found = make("found_columns", lib.rfms_dataset_find_ids, table.dataset(), *index)
    noted = zip(items(found.columns.items, found.columns.count), texts(found.notes), strict=True)
    notes = {place: note for place, note in noted if place not in table.ids}
    return table._replace(ids=(*table.ids, *notes), notes=(*table.notes, *notes.values()))


def without_na(X: Any) -> Any:
    """`X`, with NaN for each `pd.NA` among Python objects, which has no value as a float."""
    is_objects = isinstance(X, list) or (type(X) is np.ndarray and X.dtype == object)
    if not is_objects or "pandas" not in sys.modules:
        return X
    is_missing = sys.modules["pandas"].isna(X)
    return np.where(is_missing, np.nan, np.asarray(X, object)) if is_missing.any() else X


def _from_sparse(X: Any) -> Any:
    cells = check_array(X, accept_sparse="csc", ensure_all_finite=False, input_name="X")
    if not cells.has_canonical_format:
        cells = cells.copy()
        cells.sum_duplicates()
    return cells if cells.dtype in _ELEMENTS else cells.astype(np.float64)


def _as_numbers(X: Any) -> Any:
    """The cells of `X`, if they need not be read a column at a time. Otherwise None."""
    if is_pandas(X):
        dtypes = X.dtypes.tolist()
        if all(isinstance(dtype, np.dtype) and dtype in _ELEMENTS for dtype in dtypes):
            return as_cells(X.to_numpy(np.result_type(np.bool_, *set(dtypes))))
    return X if issparse(X) or is_plain(X) else None


def _columns(X: Any, wanted: Iterable[tuple[int, bool]]) -> Iterable[tuple[str, Array | Coded]]:
    """As `columns_of`, for an array too."""
    if isinstance(X, np.ndarray):
        return ((str(at), of_numpy(X[:, at]) if is_coded else X[:, at]) for at, is_coded in wanted)
    return columns_of(X, wanted)


def _from_columns(columns: Iterable[tuple[int, tuple[str, Array | Coded]]], shape: tuple[int, ...]) -> Table:
    """The one copy of a table whose columns differ in type. Each comes with its place and its name."""
    categories, ids, notes, is_single = {}, [], [], True
    parts: list[tuple[int, Array, Array | None]] = []
    for place, (name, column) in columns:
        if not isinstance(column, Coded):
            parts.append((place, column, None))
            is_single &= np.can_cast(column.dtype, np.float32)
            continue
        if column.is_declared:
            reader = _cached_column if len(column.texts) <= MOST_CACHED else _text_column
            read = reader(name, column.texts, None)
        else:
            read = _text_column(name, column.texts, column.counts())
        parts.append((place, read.meanings, column.codes))
        # Single precision holds the index of any category.
        is_single &= read.categories is not None
        if read.categories is not None:
            categories[place] = read.categories
        if read.id_reason:
            ids.append(place)
            notes.append(f"left out column {name!r}: {read.id_reason} (a categorical dtype keeps it)")
        if read.note:
            notes.append(read.note)
    # The pages of places without a column are never touched, so they take no memory.
    cells = np.zeros(shape, np.float32 if is_single else np.float64, order="F")
    for place, values, codes in parts:
        if codes is None:
            cells[:, place] = values
        else:
            # The code -1 wraps to the last meaning, and this mode writes without a buffer.
            values.astype(cells.dtype).take(codes, out=cells[:, place], mode="wrap")
    return Table(cells, categories, None, tuple(ids), tuple(notes))


class _TextColumn(NamedTuple):
    """An `rfms_text_column`."""

    meanings: Array
    """The cell that each of the column's different texts stands for, and last that of a missing one."""
    categories: list[str] | None
    id_reason: str
    note: str


def _text_column(name: str, values: Sequence[str], rows: Array | None) -> _TextColumn:
    given = Texts([*values, ""])
    counts = ffi.NULL if rows is None else ffi.from_buffer("size_t[]", rows.astype(np.uintp))
    read = make("text_column", lib.rfms_text_column_read, c_text(name), *given.arguments(), counts)
    return _TextColumn(
        numbers(read.cells, len(values) + 1, np.float64),
        texts(read.categories) if read.is_categorical else None,
        text(read.id_reason) if read.id_reason else "",
        text(read.note) if read.note else "",
    )


# Reading a batch's categories can take longer than predicting its rows.
_cached_column = lru_cache(maxsize=256)(_text_column)


def canonical(values: Sequence[str]) -> Array:
    """Each text as the library knows it: without outer spaces, and with its accents composed."""
    read = _text_column("", values, None)
    known = np.array([*(read.categories or ()), ""], object)
    return known[np.nan_to_num(read.meanings[:-1], nan=-1).astype(np.intp)]
