"""Tables that the library holds: read from a file, or computed a column at a time."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._ffi import CData, c_path, c_text, call, ffi, items, lib, make, monitor, options, raise_in_caller, texts
from ._keys import paired
from ._rows import classes_of, describe_rows
from ._table import Array, as_table, categories_of, index_list, names_in, training_table

if TYPE_CHECKING:
    from ._classifier import Classifier


class Dataset:
    """Features with their labels, groups, weights and marks of forgery. Estimators take one as `X`.

    It borrows an array's cells. Those of a `.npy` or HDF5 file stay there until a job asks for them.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        forged: ArrayLike | None = None,
    ) -> None:
        table = training_table(X)
        handle = table.dataset()
        columns = paired(X, y=y, sample_weight=sample_weight, groups=groups, forged=forged)
        describe_rows(handle, table.shape[0], *columns)
        features = np.setdiff1d(np.arange(table.cells.shape[1]), table.ids)
        handle = make("dataset", lib.rfms_dataset_select_columns, handle, *index_list(features))
        self._open(handle, table, table.notes)

    def _open(self, handle: CData, source: object, notes: Sequence[str] = ()) -> Self:
        # The handle borrows from `source`.
        self._handle, self._source = handle, source
        self._info = make("dataset_info", lib.rfms_dataset_describe, handle)
        self.shape: tuple[int, int] = (self._info.rows, self._info.schema.columns)
        self.notes = [*notes, *texts(self._info.notes)]
        return self

    @classmethod
    def _described(
        cls,
        X: "ArrayLike | Dataset",
        y: ArrayLike | None,
        groups: ArrayLike | None,
        forged: ArrayLike | None = None,
    ) -> "Dataset":
        """All the columns of `X`, with those of the others that are given."""
        if isinstance(X, Dataset):
            found = X.select()
        else:
            table = as_table(X)
            found = cls.__new__(cls)._open(table.dataset(), table)
        y, groups, forged = paired(X, y=y, groups=groups, forged=forged)
        describe_rows(found._handle, len(found), y, None, groups, forged)
        return found

    @classmethod
    def read(
        cls, path: str | os.PathLike[str], *, like: "Dataset | Classifier | None" = None, **settings: object
    ) -> Self:
        """Reads any file that the command reads. `settings` are its flags, such as `label="class"`.

        For new rows, `like` is the training set or the fitted classifier. It decides each column's kind.
        """
        reading = options("read", settings), monitor()
        if like is None:
            handle = make("dataset", lib.rfms_dataset_read, c_path(path), *reading)
        elif isinstance(like, Dataset):
            handle = make("dataset", lib.rfms_dataset_read_like, c_path(path), like._handle, *reading)
        else:
            check_is_fitted(like)
            handle = make(
                "dataset", lib.rfms_dataset_read_for_model, c_path(path), like._model.handle, *reading
            )
        return cls.__new__(cls)._open(handle, None)

    @classmethod
    def from_columns(cls, rows: int, columns: int, column: Callable[[int], ArrayLike]) -> Self:
        """Features that `column(index)` computes when a job needs them, the same every time."""

        def fill(_user: CData, index: int, cells: CData, count: int) -> int:
            values = np.asarray(column(index), np.float64)
            if values.shape != (count,):
                raise ValueError(f"column {index} has the shape {values.shape}, not ({count},)")
            np.frombuffer(ffi.buffer(cells, values.nbytes))[:] = values
            return 0

        try:
            callback = ffi.callback("rfms_column_fn", fill, error=1, onerror=raise_in_caller)
        except MemoryError as error:
            raise RuntimeError(
                "Dataset.from_columns needs a callback, and this process may not have the writable and "
                "executable memory for one; write the columns to a .npy file and use Dataset.read"
            ) from error
        handle = make("dataset", lib.rfms_dataset_from_callback, rows, columns, callback, ffi.NULL)
        return cls.__new__(cls)._open(handle, callback)

    def write(self, path: str | os.PathLike[str], *, label: str = "label", threads: int = 0) -> None:
        """Writes the extension's format. In text, other columns are named `group`, `weight` and `forged`."""
        headings = map(c_text, (label, "group", "weight", "forged"))
        call(lib.rfms_dataset_write_with, self._handle, c_path(path), *headings, threads, monitor())

    def select(self, rows: ArrayLike | slice | None = None, columns: ArrayLike | slice | None = None) -> Self:
        """These rows and columns, each given as places, a mask or a slice. No cell is copied."""
        handle = self._handle
        functions = lib.rfms_dataset_select_rows, lib.rfms_dataset_select_columns
        for function, chosen, count in zip(functions, (rows, columns), self.shape, strict=True):
            index: Any = slice(None) if chosen is None else chosen
            handle = make("dataset", function, handle, *index_list(np.arange(count)[index]))
        return type(self).__new__(type(self))._open(handle, self._source)

    def to_numpy(self) -> Array:
        """A copy of the cells. Those of a categorical column are indexes into its `categories`."""
        cells = np.empty(self.shape)
        call(lib.rfms_dataset_cells, self._handle, monitor(), ffi.from_buffer("double[]", cells), cells.size)
        return cells

    @cached_property
    def names(self) -> list[str] | None:
        """The features' names, if they have any."""
        return names_in(self._info.schema)

    @cached_property
    def categories(self) -> dict[int, list[str]]:
        """The categories of each column that has them."""
        return categories_of(self._info.schema)

    @property
    def classes(self) -> Array | None:
        """The different labels, in ascending order."""
        return classes_of(self._info.labels.classes) if self._info.labels.indexes else None

    @property
    def y(self) -> Array | None:
        """Each row's label."""
        return self._labels(self._info.labels)

    @property
    def groups(self) -> Array | None:
        """Each row's group."""
        return self._labels(self._info.groups)

    @property
    def sample_weight(self) -> Array | None:
        """Each row's weight."""
        return self._one_a_row(self._info.weights)

    @property
    def forged(self) -> Array | None:
        """For each row, whether it is a forgery."""
        return self._one_a_row(self._info.forged)

    def _labels(self, labels: CData) -> Array | None:
        return classes_of(labels.classes)[self._one_a_row(labels.indexes)] if labels.indexes else None

    def _one_a_row(self, values: CData) -> Array | None:
        return np.array(items(values, self.shape[0])) if values else None

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<rfms.Dataset of {self.shape[0]} rows and {self.shape[1]} columns>"
