"""The linear classifier."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from ._classifier import Classifier


class OnAxes(Classifier):
    """A model that projects rows on the axes that tell classes apart."""

    @property
    def n_components_(self) -> int:
        """The number of axes."""
        return int(self._model.info.rank)

    @property
    def shrinkage_(self) -> float:
        """The shrinkage in use."""
        return float(self._model.info.shrinkage)


class LinearDiscriminant(OnAxes):
    """Linear discriminant analysis (LDA) with shrinkage, for up to many thousands of classes with few rows.

    The parameters are the options of `rfms train --classifier lda`, with `n_components` for `--rank`,
    `pos_label` for `--positive` and `oob_score` for `--estimate`.
    """

    def __init__(
        self,
        n_components: Literal["auto"] | int = "auto",
        *,
        shrinkage: Literal["auto"] | float = "auto",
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
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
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
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _options(self, rows: int, columns: int) -> Mapping[str, object]:
        return {"classifier": "lda", "rank": self.n_components, "shrinkage": self.shrinkage}
