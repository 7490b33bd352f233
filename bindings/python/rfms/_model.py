"""A trained model: it predicts, and pickles as the bytes of a model file."""

import warnings
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ._dataset import Dataset
from ._ffi import CData, call, ffi, items, lib, make, make_bytes, monitor, texts
from ._frames import names_of
from ._lists import flat
from ._table import Array, Table, categories_of, matrix, names_in, numbers, placed_table

_GUESS = np.dtype([("index", np.uint32), ("probability", np.float64)], align=True)
_ROW_CALLS = {
    np.dtype(np.float32): (lib.rfms_predictor_full_f32, ffi.typeof("float[]")),
    np.dtype(np.float64): (lib.rfms_predictor_full_f64, ffi.typeof("double[]")),
}
_PROBABILITIES = {"full": lib.rfms_probabilities_full, "dataset": lib.rfms_probabilities_dataset}
_LABELS = {"full": lib.rfms_predict_full, "dataset": lib.rfms_predict_dataset}
_NULL, _from_buffer = ffi.NULL, ffi.from_buffer


class Rows(NamedTuple):
    """New rows, in one of the forms of an `rfms_rows`."""

    form: Literal["full", "dataset"]
    target: CData
    size: int
    source: Any
    """What `target` borrows from: for full rows, their array."""

    @classmethod
    def full(cls, cells: Array) -> Self:
        return cls("full", matrix(cells), len(cells), cells)

    def as_struct(self) -> CData:
        return ffi.new("rfms_rows *", {self.form: self.target})


class _Predictor:
    """An `rfms_predictor *` and its outputs, for one thread at a time."""

    def __init__(self, model: CData, classes: int) -> None:
        self.handle = make("predictor", lib.rfms_predictor_new, model)
        self.probabilities = np.empty((1, classes))
        self.label = np.empty(1, _GUESS)
        self.for_probabilities = (_NULL, 0, ffi.from_buffer("double[]", self.probabilities), classes, _NULL)
        self.for_label = (ffi.from_buffer("rfms_guess[]", self.label), 1, _NULL, 0, _NULL)


class Model:
    """An `rfms_model *`. Any threads may share it.

    `order` has the library's index of each of the caller's classes, where the two sort them differently.
    """

    def __init__(self, handle: CData, order: Array | None = None) -> None:
        self.handle = handle
        self.order = order
        self.info = make("model_info", lib.rfms_model_describe, handle)
        self.width: int = self.info.full_width
        self.classes: int = self.info.classes.count
        self.needed = np.array(items(self.info.needed.items, self.info.needed.count), np.intp)
        self._row_shape = (1, self.width)
        self._idle: list[_Predictor] = []
        self._last_match: tuple[list[str] | None, Array] = (None, self.needed)

    @classmethod
    def from_bytes(cls, data: bytes, order: Array | None = None) -> Self:
        return cls(make("model", lib.rfms_model_from_bytes, data, len(data)), order)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (make_bytes(lib.rfms_model_to_bytes, self.handle), self.order)

    @cached_property
    def names(self) -> list[str] | None:
        """The names of the needed columns."""
        return names_in(self.info.schema)

    @cached_property
    def categories(self) -> dict[int, list[str]]:
        """The categories of the needed columns that have them, by their places in a full row."""
        return {int(self.needed[column]): its for column, its in categories_of(self.info.schema).items()}

    @cached_property
    def _list_names(self) -> set[str]:
        """The names of the columns of lists that needed columns could come from."""
        return {name.rpartition("_")[0] for name in self.names or ()}

    def rows_by_name(self, frame: Any) -> Rows:
        """The rows of a frame with names. Columns that the model does not need may hold anything."""
        frame = flat(frame, self._list_names)
        names, (last_names, sources) = names_of(frame), self._last_match
        if names != last_names:
            header = Table(np.empty((0, frame.shape[1])), {}, names)
            found = self._find_columns(header.dataset())
            sources = numbers(found.columns.items, found.columns.count, np.intp)
            self._last_match = names, sources
        return self.rows_at(frame, sources)

    def rows_at(self, X: Any, sources: Array) -> Rows:
        """The rows of `X`, which has the needed columns at `sources`, and comes from `flat` or `as_cells`."""
        table = placed_table(X, sources, self.needed, self.width, self.categories)
        # With the categories of training, the cells already hold the model's indexes.
        if table.categories == self.categories and isinstance(table.cells, np.ndarray):
            return Rows.full(table.cells)
        return self._checked(Rows("dataset", table.dataset(), table.shape[0], table))

    def rows_of(self, data: Dataset) -> Rows:
        return self._checked(Rows("dataset", data._handle, len(data), data))

    def _checked(self, rows: Rows) -> Rows:
        if self.categories:
            found = self._find_columns(rows.target)
            for note in texts(found.notes):
                warnings.warn(note, stacklevel=2)
        return rows

    def _find_columns(self, dataset: CData) -> CData:
        return make("found_columns", lib.rfms_model_find_columns, self.handle, dataset)

    def needed_cells(self, rows: Rows) -> Array:
        if rows.form == "full":
            return np.asarray(rows.source[:, self.needed])
        cells = np.empty((rows.size, len(self.needed)))
        out = _from_buffer("double[]", cells)
        call(lib.rfms_model_needed_cells, self.handle, rows.target, out, cells.size)
        return cells

    def one_row(self, X: object, label: bool) -> Array | None:
        """The class index or the probabilities of `X`, or None unless it is one packed row of floats."""
        if type(X) is not np.ndarray or X.shape != self._row_shape:
            return None
        row_call = _ROW_CALLS.get(X.dtype)
        if row_call is None or not (X.flags.c_contiguous and X.flags.aligned):
            return None
        # A list's pop and append are atomic, so no two threads hold the same predictor.
        try:
            predictor = self._idle.pop()
        except IndexError:
            predictor = _Predictor(self.handle, self.classes)
        function, cells = row_call
        outputs = predictor.for_label if label else predictor.for_probabilities
        failed = function(predictor.handle, _from_buffer(cells, X), self.width, *outputs)
        result = (predictor.label["index"] if label else predictor.probabilities).copy()
        self._idle.append(predictor)
        if failed:
            return None
        return result if self.order is None else _reordered(result, self.order)

    def probabilities(self, rows: Rows, threads: int) -> Array:
        result = np.empty((rows.size, self.classes))
        out = ffi.from_buffer("double[]", result)
        call(_PROBABILITIES[rows.form], self.handle, rows.target, threads, monitor(), out, result.size)
        return result if self.order is None else _reordered(result, self.order)

    def labels(self, rows: Rows, threads: int) -> Array:
        """Each row's class index."""
        result = np.empty(rows.size, _GUESS)
        out = ffi.from_buffer("rfms_guess[]", result)
        call(_LABELS[rows.form], self.handle, rows.target, 1, threads, monitor(), out, result.size)
        return result["index"] if self.order is None else _reordered(result["index"], self.order)

    def with_background(self, rows: Rows, threads: int) -> "Model":
        job = self.handle, rows.as_struct(), threads, monitor()
        return Model(make("model", lib.rfms_model_with_background, *job), self.order)

    def explain(self, rows: Rows, index: int | None, with_page: bool, threads: int) -> CData:
        """An `rfms_explanation *`, for the class at `index` among the caller's."""
        index = -1 if index is None else index if self.order is None else int(self.order[index])
        job = self.handle, rows.as_struct(), index, with_page, threads, monitor()
        return make("explanation", lib.rfms_explain, *job)

    def missing_shares(self, rows: Rows) -> Array:
        shares = np.empty(rows.size)
        out = _from_buffer("double[]", shares)
        call(lib.rfms_model_missing_shares, self.handle, rows.as_struct(), out, shares.size)
        return shares


def _reordered(result: Array, order: Array) -> Array:
    """Rows of probabilities, or a vector of class indexes, for the caller's classes."""
    return result[:, order] if result.ndim == 2 else np.argsort(order)[result]
