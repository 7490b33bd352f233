"""Random forests and extra trees."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from ._classifier import Classifier
from ._ffi import items
from ._table import Array
from ._training import Training, as_weights, growth_options


class Forest(Classifier):
    """The parameters of both kinds of forest."""

    _kind: ClassVar[str]

    def __init__(
        self,
        n_estimators: Literal["auto"] | int = "auto",
        *,
        criterion: Literal["gini", "entropy", "log_loss"] = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_purity_increase: float = 0.0,
        max_features: Literal["sqrt", "log2"] | float | None = "sqrt",
        bootstrap: Literal["auto", "balanced"] | bool = "auto",
        max_samples: float | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        imbalance_threshold: Literal["auto", "off"] | float = "auto",
        tree_features: float = 1.0,
        smoothing: Literal["auto"] | float = "auto",
        screen: Literal["auto"] | int | None = None,
        pos_label: object = None,
        target_tnr: float | None = None,
        target_tpr: float | None = None,
        balanced_accuracy: bool = False,
        calibrate: bool = False,
        oob_score: bool = False,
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
        self.pos_label = pos_label
        self.target_tnr = target_tnr
        self.target_tpr = target_tpr
        self.balanced_accuracy = balanced_accuracy
        self.calibrate = calibrate
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _training(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Training:
        if isinstance(self.class_weight, Mapping):
            factors = compute_sample_weight(dict(self.class_weight), y)
            sample_weight = factors if sample_weight is None else factors * as_weights(sample_weight)
        return super()._training(X, y, sample_weight, groups)

    def _options(self, rows: int, columns: int) -> Mapping[str, object]:
        sampling: dict[object, str] = {True: "bootstrap", False: "all"}
        return {
            "classifier": self._kind,
            "sampling": sampling.get(self.bootstrap, self.bootstrap),
            "class_weights": None if isinstance(self.class_weight, Mapping) else self.class_weight,
            "imbalance_threshold": self.imbalance_threshold,
            "tree_features": self.tree_features,
            "smoothing": self.smoothing,
            **growth_options(self, rows, self.screen if isinstance(self.screen, int) else columns),
        }

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the fall in impurity. It favours columns of many distinct values."""
        check_is_fitted(self)
        importances = np.zeros(self.n_features_in_)
        importances[self._model.needed] = items(self._model.info.importance_gain, len(self._model.needed))
        return importances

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
