"""Random forests and extra trees."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import compute_class_weight, compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from ._classifier import Classifier, label_text
from ._dataset import Dataset
from ._ffi import CData, c_path, call, ffi, items, lib, save_report, text, texts
from ._rows import as_weights
from ._table import Array
from ._training import growth_options, threads


class Forest(Classifier):
    """The parameters of both kinds of forest."""

    _kind: ClassVar[str]
    # A forest that an earlier release pickled lacks these.
    target_precision: float | None = None
    cost_ratio: float | None = None
    prevalence: float | None = None
    threshold: float | None = None

    def __init__(
        self,
        n_estimators: Literal["auto"] | int = "auto",
        *,
        criterion: Literal["auto", "gini", "entropy", "log_loss"] = "auto",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: Literal["auto"] | float = "auto",
        min_purity_increase: float = 0.0,
        max_features: Literal["auto", "sqrt", "log2"] | float | None = "auto",
        bootstrap: Literal["auto", "balanced"] | bool = "auto",
        max_samples: float | None = None,
        class_weight: Literal["balanced", "balanced_subsample"] | Mapping[Any, float] | None = None,
        imbalance_threshold: Literal["auto", "off"] | float = "auto",
        tree_features: float = 1.0,
        smoothing: Literal["auto"] | float = "auto",
        screen: Literal["auto"] | int | None = None,
        keep: Sequence[int | str] = (),
        exclude: Sequence[int | str] = (),
        screen_params: Mapping[str, object] | None = None,
        pos_label: object = None,
        target_tnr: float | None = None,
        target_tpr: float | None = None,
        balanced_accuracy: bool = False,
        target_precision: float | None = None,
        cost_ratio: float | None = None,
        prevalence: float | None = None,
        threshold: float | None = None,
        calibrate: bool = False,
        oob_score: bool = False,
        permutation_importance: bool = False,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_purity_increase = min_purity_increase
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.class_weight = class_weight
        self.imbalance_threshold = imbalance_threshold
        self.tree_features = tree_features
        self.smoothing = smoothing
        self.screen = screen
        self.keep = keep
        self.exclude = exclude
        self.screen_params = screen_params
        self.pos_label = pos_label
        self.target_tnr = target_tnr
        self.target_tpr = target_tpr
        self.balanced_accuracy = balanced_accuracy
        self.target_precision = target_precision
        self.cost_ratio = cost_ratio
        self.prevalence = prevalence
        self.threshold = threshold
        self.calibrate = calibrate
        self.oob_score = oob_score
        self.permutation_importance = permutation_importance
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _row_weights(
        self, X: ArrayLike | Dataset, y: ArrayLike | None, given: ArrayLike | None
    ) -> ArrayLike | None:
        # A class of weight 0 is absent. Other class weights shape the trees, and leave the rows as they are.
        if not isinstance(self.class_weight, Mapping) or 0 not in self.class_weight.values():
            return given
        if isinstance(X, Dataset):
            y = X.y if y is None else y
            given = X.sample_weight if given is None else given
        is_present = compute_sample_weight(dict(self.class_weight), y) != 0
        return np.asarray(is_present * as_weights(1 if given is None else given, len(is_present)))

    def _class_weights(self, classes: Array) -> str | None:
        if not isinstance(self.class_weight, Mapping):
            # Weights are the chances of being drawn, so "balanced" already holds for each tree's sample.
            return "balanced" if self.class_weight == "balanced_subsample" else self.class_weight
        weights = compute_class_weight(dict(self.class_weight), classes=classes, y=classes)
        pairs = zip(classes, weights, strict=True)
        entries = [
            f"{label_text(label, classes)}={weight}" for label, weight in pairs if weight not in (0, 1)
        ]
        return ",".join(entries) or None

    def _options(self, rows: int, columns: int) -> Mapping[str, object]:
        is_share = isinstance(self.max_features, float) and self.max_features < 1
        if self.screen == "auto" and (is_share or self.max_features == "log2"):
            raise ValueError(
                'with screen="auto" the number of columns is not known, so max_features cannot be '
                'a share of it or "log2"'
            )
        columns -= len({self.exclude} if isinstance(self.exclude, str) else set(self.exclude))
        kept = min(int(self.screen), columns) if isinstance(self.screen, Integral) else columns
        sampling: dict[object, str] = {True: "bootstrap", False: "all"}
        return {
            "classifier": self._kind,
            "sampling": sampling.get(self.bootstrap, self.bootstrap),
            "imbalance_threshold": self.imbalance_threshold,
            "tree_features": self.tree_features,
            "smoothing": self.smoothing,
            "permutation_importance": bool(self.permutation_importance),
            **growth_options(self, rows, max(kept, 1)),
        }

    def explain(
        self,
        X: ArrayLike | Dataset,
        background: ArrayLike | Dataset | None = None,
        *,
        label: object = None,
        report: str | os.PathLike[str] | None = None,
    ) -> Array:
        """Exact SHAP values: for each row, one for each column and then the base value.

        They sum to the uncalibrated probability of `label`. By default that is the positive class of two,
        or else each row's prediction. `background` takes the place of the training rows, and a forest that
        release 0.2.0 or an earlier one stored needs it. `report` names an HTML page to draw a summary on.
        """
        rows, model, jobs = self._rows(X), self._model, threads(self.n_jobs)
        if label is not None and label not in self.classes_.tolist():
            raise ValueError(f"label is {label!r}, which is not among classes_")
        if background is not None:
            model = model.with_background(self._rows(background), jobs)
        index = None if label is None else self.classes_.tolist().index(label)
        found = model.explain(rows, index, report is not None, jobs)
        if report is not None:
            save_report(text(found.html), report)
        values = np.zeros((found.rows, model.width + 1))
        if found.rows:
            of_needed = np.frombuffer(ffi.buffer(found.values, found.rows * found.width * values.itemsize))
            values[:, [*model.needed, model.width]] = of_needed.reshape(found.rows, found.width)
        return values

    def save_onnx(self, path: str | os.PathLike[str]) -> None:
        """Writes an ONNX model from `input`, full rows of float32, to `label` and `probabilities`."""
        check_is_fitted(self)
        call(lib.rfms_model_save_onnx, self._model.handle, c_path(path))

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity. It favours columns of many distinct values."""
        check_is_fitted(self)
        return self._by_column(self._model.info.importance_gain)

    @property
    def permutation_importances_(self) -> Array:
        """How much each column's values matter to out-of-bag rows."""
        check_is_fitted(self)
        if not self._model.info.importance_permutation:
            raise AttributeError("permutation_importances_ needs permutation_importance=True")
        return self._by_column(self._model.info.importance_permutation)

    def _by_column(self, of_needed: CData) -> Array:
        values = np.zeros(self.n_features_in_)
        values[self._model.needed] = items(of_needed, len(self._model.needed))
        return values

    @property
    def tree_kinds_(self) -> list[str]:
        """The kinds of tree that it chose for a decision threshold or calibration, in words."""
        return texts(self._model.info.tree_kinds)

    @property
    def n_nodes_(self) -> int:
        """The nodes of all the trees."""
        return int(self._model.info.nodes)

    @property
    def n_extended_nodes_(self) -> int:
        """The splits that only the imbalance rule allowed."""
        return int(self._model.info.extended_nodes)


class RandomForestClassifier(Forest):
    """A random forest that takes missing values and categories, and has means for imbalanced classes.

    Parameters that scikit-learn's forests have mean what they do there. The others are the options of
    `rfms train`, with `pos_label` for `--positive`. For two classes, the imbalance rule lets a node that is
    rich in the rarer class grow past `max_depth` and the other limits, unless `imbalance_threshold="off"`.
    """

    _kind = "forest"


class ExtraTreesClassifier(Forest):
    """A forest whose cuts are drawn at random. It has the parameters of `RandomForestClassifier`."""

    _kind = "extra-trees"
