"""What every estimator does with its data and its scikit-learn parameters before the library takes over."""

import math
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, cast

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from ._dataset import Dataset
from ._ffi import CData
from ._frames import is_pandas
from ._keys import paired
from ._names import record_columns, refuse_mixed_names
from ._rows import describe_rows, set_times
from ._table import Array, Table, training_table


class Training(NamedTuple):
    """An `rfms_dataset *`, what it borrows from, and its sorted classes."""

    dataset: CData
    source: Table | Dataset
    classes: Array
    order: Array | None
    """Each class's index in the library, where that sorts them otherwise."""

    @property
    def ids(self) -> tuple[int, ...]:
        """The columns that no model may learn from."""
        return self.source.ids if isinstance(self.source, Table) else ()


class Estimator(BaseEstimator):
    """An estimator that learns from labelled rows, whose cells may be missing, infinite or categories."""

    n_features_in_: int
    n_jobs: int | None
    random_state: int | np.random.RandomState | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _training(
        self,
        X: ArrayLike | Dataset,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        forged: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Training:
        y, sample_weight, groups, forged, time = paired(
            X, y=y, sample_weight=sample_weight, groups=groups, forged=forged, time=time
        )
        source: Table | Dataset
        if isinstance(X, Dataset):
            # A subset has labels of its own, so the caller's dataset stays as it is.
            source = X.select()
            dataset = source._handle
            record_columns(self, X.names, X.shape[1])
        else:
            refuse_mixed_names(X)
            source = training_table(X)
            if y is None:
                kind = type(self).__name__
                raise ValueError(f"This {kind} estimator requires y to be passed, but the target y is None.")
            record_columns(self, source.names, source.cells.shape[1])
            for note in source.notes:
                warnings.warn(note, stacklevel=3)
            dataset = source.dataset()
            if is_pandas(X):
                self._check_places(cast(Any, X).columns)
        weights = self._row_weights(X, y, sample_weight)
        labelled = describe_rows(dataset, source.shape[0], y, weights, groups, forged)
        set_times(dataset, time)
        if labelled:
            return Training(dataset, source, *labelled)
        if not isinstance(X, Dataset) or X.classes is None:
            raise ValueError("the dataset has no labels; give y")
        return Training(dataset, source, X.classes, None)

    def _row_weights(
        self, X: ArrayLike | Dataset, y: ArrayLike | None, given: ArrayLike | None
    ) -> ArrayLike | None:
        return given

    def _check_places(self, labels: Any) -> None:
        """Refuses a number that is the place of one column of a pandas frame and the label of another."""
        for parameter in ("keep", "exclude"):
            for column in getattr(self, parameter):
                if isinstance(column, Integral) and column in labels:
                    place = list(labels).index(column)
                    if place != column:
                        raise ValueError(
                            f"{parameter}: {column} could be the column at place {column} or the one "
                            f"labelled {column}, which differ; give X names, as with X.rename(columns=str), "
                            "and name the column"
                        )

    def _excluded(self, training: Training) -> str:
        """The option `exclude`."""
        places = self._places(self.exclude)
        return self._column_list([*places, *sorted(set(training.ids).difference(places))])

    def _column_list(self, columns: Sequence[int | str]) -> str:
        """Columns as the library's options take them: places, since names may hold commas."""
        return ",".join(f"feature:{place}" for place in self._places(columns))

    def _places(self, columns: Sequence[int | str]) -> list[int]:
        names = list(getattr(self, "feature_names_in_", ()))
        places = []
        for column in [columns] if isinstance(columns, str) else columns:
            if isinstance(column, str) and column not in names:
                raise ValueError(f"X has no column named {column!r}")
            places.append(names.index(column) if isinstance(column, str) else column)
        return places

    def _run_options(self) -> dict[str, object]:
        return run_options(self.random_state, self.n_jobs)


def threads(n_jobs: int | None) -> int:
    return 0 if n_jobs == -1 else int(effective_n_jobs(n_jobs))


def run_options(random_state: int | np.random.RandomState | None, n_jobs: int | None) -> dict[str, object]:
    is_seed = isinstance(random_state, Integral)
    seed = random_state if is_seed else check_random_state(random_state).randint(2**31 - 1)
    return {"random_seed": seed, "threads": threads(n_jobs)}


def count(name: str, value: object, whole: int, rounding: Any = math.floor, least: int = 1) -> object:
    """A parameter that is a count or, as a float, a share of `whole`."""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return value
    if not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be an integer, or a share above 0 and at most 1, not {value}")
    return max(least, rounding(value * whole))


def growth_options(estimator: Estimator, rows: int, columns: int) -> dict[str, object]:
    """The library's options for the shape of the trees."""
    features, samples = estimator.max_features, estimator.max_samples
    named = {"sqrt": -1, "log2": max(1, int(math.log2(columns))), None: columns}
    return {
        "n_trees": estimator.n_estimators,
        "criterion": "entropy" if estimator.criterion == "log_loss" else estimator.criterion,
        "n_subfeatures": named.get(features, count("max_features", features, columns)),
        "partial_sampling": int(samples) / rows if isinstance(samples, Integral) else samples,
        "max_depth": -1 if estimator.max_depth is None else estimator.max_depth,
        "min_samples_leaf": count("min_samples_leaf", estimator.min_samples_leaf, rows, math.ceil),
        "min_samples_split": count("min_samples_split", estimator.min_samples_split, rows, math.ceil, 2),
        "min_purity_increase": estimator.min_purity_increase,
    }
