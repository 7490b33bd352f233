"""What forests and matchers share."""

import copy
import math
import os
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ._codes import category_text
from ._dataset import Dataset
from ._ffi import CData, c_path, call, items, lib, make, monitor, options, texts
from ._frames import as_frame, names_of
from ._keys import paired
from ._lists import flat
from ._model import Model, Rows
from ._names import check_names, check_width, refuse_mixed_names
from ._table import Array, Table, as_cells, is_plain, records
from ._training import Estimator, Training, threads

SCREEN_PARAMETERS = {
    "method": "method",
    "step_size": "step_size",
    "importance": "score",
    "max_memory": "max_memory",
}
"""The parameters of `Screener` that `screen_params` takes, and the library's options for them."""

TARGET_PARAMETERS = ("target_tnr", "target_tpr", "target_precision", "cost_ratio", "prevalence", "threshold")
"""With `balanced_accuracy`, the parameters that describe a decision threshold."""


class Rates(NamedTuple):
    """How a model does on rows that it did not see. The arrays follow `classes_`."""

    accuracy: float
    balanced_accuracy: float
    recall: Array
    precision: Array


class Classifier(ClassifierMixin, Estimator):
    """A classifier over an `rfms_model`."""

    classes_: Array
    _model: Model
    # The model again, if bare arrays need no check but that of their width: it has no names or categories.
    _for_arrays: Model | None = None
    # Whether the library matches a frame's columns by name, in the place of scikit-learn's stricter rule.
    _matches_names = False

    def _options(self, rows: int, columns: int) -> Mapping[str, object]:
        """The library's options for this kind of model."""
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike | Dataset,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Trains the model. The rows of one group share every bootstrap, fold and hold-out.

        With each row's `time`, every estimate and threshold comes from rows later than those trained on.
        """
        return self._fit(self._training(X, y, sample_weight, groups, time=time))

    def _fit(self, training: Training) -> Self:
        handle = make("model", lib.rfms_train, training.dataset, self._train_options(training), monitor())
        source = training.source
        self._adopt(
            Model(handle, training.order), training.classes, source if isinstance(source, Table) else None
        )
        if getattr(self, "oob_score", False) and self.rates_ is None:
            for note in (note for note in self.notes_ if note.startswith("No rates")):
                warnings.warn(note, stacklevel=3)
        self.notes_[:0] = source.notes
        return self

    def _adopt(self, model: Model, classes: Array, table: Table | None) -> Self:
        """Becomes fitted. `table` is what it was fitted on, if that came from Python."""
        self._model, self._matches_names = model, table is None
        # The places where an array of new rows may hold texts.
        self._categories = list(model.categories if table is None else table.categories)
        checks_names = table is not None and hasattr(self, "feature_names_in_")
        self._for_arrays = None if model.categories or checks_names else model
        # A matcher holds no classes.
        self.classes_ = classes = classes[: model.classes]
        self.n_classes_ = len(classes)
        self.columns_ = model.needed.copy()
        self.rates_ = _rates(model)
        self.notes_ = texts(model.info.notes)
        scores, count = model.info.held_out_scores, model.info.held_out_count
        self.held_out_scores_ = np.array(items(scores, count)) if count else None
        return self

    def with_target(
        self,
        *,
        target_tnr: float | None = None,
        target_tpr: float | None = None,
        balanced_accuracy: bool = False,
        target_precision: float | None = None,
        cost_ratio: float | None = None,
        prevalence: float | None = None,
        threshold: float | None = None,
    ) -> Self:
        """A fitted copy whose threshold and `rates_` are those of one other target, without training again.

        Except for a plain `threshold`, it must have been fitted with a target or `calibrate=True`.
        """
        check_is_fitted(self)
        values = target_tnr, target_tpr, target_precision, cost_ratio, prevalence, threshold
        target = {
            "balanced_accuracy": bool(balanced_accuracy),
            **dict(zip(TARGET_PARAMETERS, values, strict=True)),
        }
        handle = make("model", lib.rfms_model_retarget, self._model.handle, options("train", target))
        model, moved = Model(handle, self._model.order), copy.copy(self)
        moved.set_params(**{name: target[name] for name in target.keys() & self.get_params().keys()})
        moved._model, moved._for_arrays = model, self._for_arrays and model
        moved.rates_ = _rates(model)
        outdated = texts(self._model.info.notes)
        moved.notes_ = [note for note in self.notes_ if note not in outdated] + texts(model.info.notes)
        return moved

    def _train_options(self, training: Training, **overrides: object) -> CData:
        """An `rfms_train_options *`."""
        screening = self.screen_params or {}
        if unknown := screening.keys() - SCREEN_PARAMETERS.keys():
            raise ValueError(f"screen_params takes {', '.join(SCREEN_PARAMETERS)}, not {min(unknown)}")
        values = {
            "screen": self.screen,
            **{SCREEN_PARAMETERS[name]: value for name, value in screening.items()},
            "keep": self._column_list(self.keep) or None,
            "exclude": self._excluded(training) or None,
            **self._decision_options(training.classes),
            **self._run_options(),
            **self._options(*training.source.shape),
        }
        return options("train", values | overrides)

    def _decision_options(self, classes: Array) -> Mapping[str, object]:
        """The library's options for deciding among the classes, and for measuring that."""
        if callable(self.oob_score):
            raise ValueError(
                "oob_score must be True or False; `rates_` has each class's recall and precision"
            )
        return {
            "positive": None if self.pos_label is None else label_text(self.pos_label, classes),
            "class_weights": self._class_weights(classes),
            **{name: getattr(self, name) for name in TARGET_PARAMETERS},
            "balanced_accuracy": bool(self.balanced_accuracy),
            "calibrate": bool(self.calibrate),
            "estimate": bool(self.oob_score),
        }

    def _class_weights(self, classes: Array) -> str | None:
        """The option `class-weights`, for a model that has it."""
        return None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @property
    def threshold_(self) -> float | None:
        """The probability above which the positive class is the label. It is the model's, and read-only."""
        check_is_fitted(self)
        threshold = float(self._model.info.threshold)
        return None if math.isnan(threshold) else threshold

    @threshold_.setter
    def threshold_(self, _threshold: float) -> None:
        raise AttributeError(
            "threshold_ is fitted and cannot be set; fit with threshold or with a target such as target_tnr, "
            "or move it with with_target"
        )

    @property
    def prevalence_(self) -> float | None:
        """The share of positive rows that the threshold and `rates_` assume, for a precision or a cost."""
        check_is_fitted(self)
        share = float(self._model.info.prevalence)
        return None if math.isnan(share) else share

    @property
    def precision_recall_(self) -> Array:
        """The held-out rows' curve, as in `Evaluation.roc`. Empty without a target or calibration."""
        check_is_fitted(self)
        info = self._model.info
        return records("rfms_roc_point", info.precision_recall, info.precision_recall_count)

    @property
    def column_names_(self) -> list[str] | None:
        """The names of `columns_`, if training had any."""
        check_is_fitted(self)
        return self._model.names

    @property
    def oob_score_(self) -> float:
        """The accuracy on rows that the model did not see."""
        if self.rates_ is None:
            raise AttributeError("oob_score_ needs oob_score=True, and rows that can be held out")
        return self.rates_.accuracy

    def predict(self, X: ArrayLike | Dataset) -> Array:
        """The most probable class or, with a decision threshold, the class that it gives."""
        model = self._for_arrays
        if model is None or (indexes := model.one_row(X, True)) is None:
            rows = self._rows(X)
            indexes = self._model.labels(rows, threads(self.n_jobs))
        return self.classes_.take(indexes)

    def predict_proba(self, X: ArrayLike | Dataset) -> Array:
        """Each row's probabilities, in the order of `classes_`."""
        model = self._for_arrays
        if model is None or (probabilities := model.one_row(X, False)) is None:
            rows = self._rows(X)
            probabilities = self._model.probabilities(rows, threads(self.n_jobs))
        return probabilities

    def predict_log_proba(self, X: ArrayLike | Dataset) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def score(self, X: ArrayLike | Dataset, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows whose prediction is their label."""
        return float(super().score(X, *paired(X, y=y, sample_weight=sample_weight)))

    def missing_shares(self, X: ArrayLike | Dataset) -> Array:
        """For each row, the share of `columns_` that are missing, or hold an unseen category."""
        rows = self._rows(X)
        return self._model.missing_shares(rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, which the C library and the command read."""
        check_is_fitted(self)
        call(lib.rfms_model_save, self._model.handle, c_path(path))

    def _rows(self, X: Any, by_name: bool = False) -> Rows:
        """New rows, checked against those of `fit`. With `by_name`, a frame's columns may have any order."""
        if self._for_arrays is not None and is_plain(X) and X.shape[1] == self.n_features_in_:
            return Rows.full(X)
        check_is_fitted(self)
        model, frame = self._model, as_frame(X)
        if isinstance(X, Dataset):
            return model.rows_of(X)
        if (by_name or self._matches_names) and model.names and names_of(frame):
            return model.rows_by_name(frame)
        frame = flat(frame)
        if not self._matches_names:
            if (names := names_of(frame)) is None:
                refuse_mixed_names(frame)
            check_names(self, names)
        X = as_cells(X, bool(self._categories)) if frame is None else frame
        check_width(self, X.shape[1])
        return model.rows_at(X, model.needed)


def label_text(label: Any, classes: Array) -> str:
    """One of `classes`, as the library's options name it."""
    return str(int(label)) if classes.dtype.kind == "b" else category_text(label)


def _rates(model: Model) -> Rates | None:
    estimate = model.info.estimate
    if not estimate:
        return None
    classes = items(estimate.classes, model.classes)
    if model.order is not None:
        classes = [classes[index] for index in model.order]
    recall, precision = np.array([(rates.recall, rates.precision) for rates in classes]).T
    return Rates(estimate.accuracy, estimate.balanced_accuracy, recall, precision)
