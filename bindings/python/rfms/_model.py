"""A trained model: it predicts, and pickles as the bytes of a model file."""

from typing import Any, Self

import numpy as np

from ._ffi import CData, call, ffi, items, lib, make, make_bytes, monitor
from ._table import Array, Table, matrix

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

    def probabilities(self, table: Table, threads: int) -> Array:
        result = np.empty((len(table.cells), self.classes))
        function = lib.rfms_probabilities_dataset if table.categories else lib.rfms_probabilities_full
        out = ffi.from_buffer("double[]", result)
        call(function, self.handle, _rows(table), threads, monitor(), out, result.size)
        return result if self.order is None else _reordered(result, self.order)

    def labels(self, table: Table, threads: int) -> Array:
        """Each row's class index."""
        result = np.empty(len(table.cells), _GUESS)
        function = lib.rfms_predict_dataset if table.categories else lib.rfms_predict_full
        out = ffi.from_buffer("rfms_guess[]", result)
        call(function, self.handle, _rows(table), 1, threads, monitor(), out, result.size)
        return result["index"] if self.order is None else _reordered(result["index"], self.order)


def _rows(table: Table) -> CData:
    return table.dataset() if table.categories else matrix(table.cells)


def _reordered(result: Array, order: Array) -> Array:
    """Rows of probabilities, or a vector of class indexes, for the caller's classes."""
    return result[:, order] if result.ndim == 2 else np.argsort(order)[result]
