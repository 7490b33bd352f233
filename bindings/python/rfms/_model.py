"""A trained model: it predicts, and pickles as the bytes of a model file."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import numpy as np

from ._dataset import Dataset
from ._ffi import CData, call, ffi, items, lib, make, make_bytes, monitor
from ._frames import as_frame, names_of
from ._table import Array, Table, as_table, categories_of, matrix, names_in

_GUESS = np.dtype([("index", np.uint32), ("probability", np.float64)], align=True)
_ROW_CALLS = {
    np.dtype(np.float32): (lib.rfms_predictor_full_f32, ffi.typeof("float[]")),
    np.dtype(np.float64): (lib.rfms_predictor_full_f64, ffi.typeof("double[]")),
}
_NULL, _from_buffer = ffi.NULL, ffi.from_buffer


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

    def bound(self, X: Any) -> Table:
        """Full rows that hold the needed columns of a dataset or a frame, as the library matches them."""
        if isinstance(X, Dataset):
            dataset, rows = X._handle, len(X)
            self.warn_of_unseen(X.categories, X.names)
        else:
            names, needed = names_of(X) or [], self.names or []
            # Other columns may hold anything. A name without an exact match is left to the library.
            if set(needed) <= set(names):
                X, names = as_frame(X).select(needed).to_native(), needed
            categorical = {needed[column] for column in categories_of(self.info.schema)}
            table = as_table(X, {place for place, name in enumerate(names) if name in categorical})
            dataset, rows = table.dataset(names), table.shape[0]
            self.warn_of_unseen(table.categories, names)
        # The pages of the other columns are never touched, so they take no memory.
        full = np.zeros((rows, self.width), order="F")
        full[:, self.needed] = self._needed_cells(dataset, rows)
        return Table(full, {})

    def warn_of_unseen(self, categories: Mapping[int, list[str]], names: Sequence[str] | None = None) -> None:
        """Warns of each column of new rows with `categories` that the model takes for missing values."""
        if not self.categories:
            return
        if names and self.names:
            places = dict(zip(self.names, self.needed.tolist(), strict=True))
            categories = {places[names[at]]: its for at, its in categories.items() if names[at] in places}
        others = {
            place: sorted(texts)
            for place, known in self.categories.items()
            if (texts := set(categories.get(place, ())).difference(known))
        }
        if not others:
            return
        # The library knows other spellings of a category, so it gets rows that hold each of these texts.
        probe = Table(
            np.zeros((max(map(len, others.values())), self.width), order="F"), self.categories | others
        )
        for place, its in others.items():
            probe.cells[: len(its), place] = np.arange(len(its))
        is_unseen = np.isnan(self._needed_cells(probe.dataset(), len(probe.cells)))
        for column, place in enumerate(self.needed.tolist()):
            if place in others and is_unseen[:, column].any():
                name = self.names[column] if self.names else place
                warnings.warn(
                    f"column {name!r} has values that training never saw, such as "
                    f"{others[place][is_unseen[:, column].argmax()]!r}; they count as missing",
                    stacklevel=2,
                )

    def _needed_cells(self, dataset: CData, rows: int) -> Array:
        cells = np.empty((rows, len(self.needed)))
        call(lib.rfms_model_needed_cells, self.handle, dataset, _from_buffer("double[]", cells), cells.size)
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

    def probabilities(self, rows: Table | Dataset, threads: int) -> Array:
        result = np.empty((rows.shape[0], self.classes))
        function, argument = _call_for(rows, lib.rfms_probabilities_full, lib.rfms_probabilities_dataset)
        out = ffi.from_buffer("double[]", result)
        call(function, self.handle, argument, threads, monitor(), out, result.size)
        return result if self.order is None else _reordered(result, self.order)

    def labels(self, rows: Table | Dataset, threads: int) -> Array:
        """Each row's class index."""
        result = np.empty(rows.shape[0], _GUESS)
        function, argument = _call_for(rows, lib.rfms_predict_full, lib.rfms_predict_dataset)
        out = ffi.from_buffer("rfms_guess[]", result)
        call(function, self.handle, argument, 1, threads, monitor(), out, result.size)
        return result["index"] if self.order is None else _reordered(result["index"], self.order)

    def with_background(self, rows: Table | Dataset, threads: int) -> "Model":
        with _c_rows(rows) as given:
            handle = make("model", lib.rfms_model_with_background, self.handle, given, threads, monitor())
        return Model(handle, self.order)

    def explain(self, rows: Table | Dataset, index: int | None, with_page: bool, threads: int) -> CData:
        """An `rfms_explanation *`, for the class at `index` among the caller's."""
        index = -1 if index is None else index if self.order is None else int(self.order[index])
        with _c_rows(rows) as given:
            return make(
                "explanation", lib.rfms_explain, self.handle, given, index, with_page, threads, monitor()
            )

    def missing_shares(self, rows: Table | Dataset) -> Array:
        shares = np.empty(rows.shape[0])
        with _c_rows(rows) as given:
            call(
                lib.rfms_model_missing_shares,
                self.handle,
                given,
                _from_buffer("double[]", shares),
                shares.size,
            )
        return shares


@contextmanager
def _c_rows(rows: Table | Dataset) -> Iterator[CData]:
    """An `rfms_rows *`, whose target lives as long as the context."""
    field, target = _call_for(rows, "full", "dataset")
    yield ffi.new("rfms_rows *", {field: target})


def _call_for(rows: Table | Dataset, of_matrix: CData, of_dataset: CData) -> tuple[CData, CData]:
    """The function that takes these rows, and its argument."""
    if isinstance(rows, Dataset):
        return of_dataset, rows._handle
    if rows.categories or not isinstance(rows.cells, np.ndarray):
        return of_dataset, rows.dataset()
    return of_matrix, matrix(rows.cells)


def _reordered(result: Array, order: Array) -> Array:
    """Rows of probabilities, or a vector of class indexes, for the caller's classes."""
    return result[:, order] if result.ndim == 2 else np.argsort(order)[result]
