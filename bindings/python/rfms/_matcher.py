"""The biometric matcher."""

import copy
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._dataset import Dataset
from ._ffi import items, lib, make, monitor, texts
from ._lda import OnAxes
from ._model import Model
from ._table import Array
from ._training import threads


class HeldOutRates(NamedTuple):
    """A matcher's errors on people held out of its training. `fnmr` is at the default threshold."""

    enrol_rows: int
    probe_rows: int
    eer: float
    fnmr: float


class Matcher(OnAxes):
    """Probabilistic linear discriminant analysis (PLDA): the basis of a `Gallery`.

    The parameters are the options of `rfms train --classifier matcher`, with `n_components` for `--rank`.
    It holds no training person, so it does not predict: `LinearDiscriminant` does. Only one that release
    0.2.0 or earlier stored also classifies.
    """

    def __init__(
        self,
        n_components: Literal["auto"] | int = "auto",
        *,
        shrinkage: Literal["auto"] | float = "auto",
        threshold_people: Literal["auto", "off"] | int = "auto",
        screen: Literal["auto"] | int | None = None,
        keep: Sequence[int | str] = (),
        exclude: Sequence[int | str] = (),
        screen_params: Mapping[str, object] | None = None,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.threshold_people = threshold_people
        self.screen = screen
        self.keep = keep
        self.exclude = exclude
        self.screen_params = screen_params
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike | Dataset,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        forged: ArrayLike | None = None,
    ) -> Self:
        """Trains on rows labelled by person. `groups` are each person's sessions.

        `forged` is true where a row is somebody's imitation of the person in its label. Such rows never count
        as that person, and teach the matcher to reject forgeries.
        """
        return self._fit(self._training(X, y, sample_weight, groups, forged))

    def adapted(
        self,
        X: ArrayLike | Dataset,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        forged: ArrayLike | None = None,
    ) -> Self:
        """A new matcher for the device or site that recorded these rows. This one stays as it is.

        Unlabelled rows refit the columns. Labelled ones also refit the covariances, the calibration and the
        thresholds. `Gallery.converted` moves enrolled people to the new matcher.
        """
        check_is_fitted(self)
        field = Dataset._described(X, y, groups, forged)
        job = self._model.handle, field._handle, threads(self.n_jobs), monitor()
        model, new = Model(make("model", lib.rfms_model_adapt, *job)), copy.copy(self)
        new._model, new._for_arrays, new.notes_ = model, self._for_arrays and model, texts(model.info.notes)
        return new

    def _decision_options(self, classes: Array) -> Mapping[str, object]:
        return {}

    def _options(self, rows: int, columns: int) -> Mapping[str, object]:
        return {
            "classifier": "matcher",
            "rank": self.n_components,
            "shrinkage": self.shrinkage,
            "threshold_people": self.threshold_people,
        }

    @property
    def session_share_(self) -> float:
        """The share of a person's variance that the rows of one session are taken to have in common."""
        return float(self._model.info.session_share)

    @property
    def held_out_rates_(self) -> list[HeldOutRates]:
        """For attempts of one row and, if the held-out people had enough, of several."""
        found = items(self._model.info.matching_rates, self._model.info.matching_rates_count)
        return [HeldOutRates(it.enrol_rows, it.probe_rows, it.eer, it.fnmr) for it in found]
