"""Feature screening."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._dataset import Dataset
from ._ffi import CData, items, lib, make, monitor, options, save_report, text, texts
from ._frames import as_frame, is_pandas, names_of
from ._lists import flat
from ._names import check_names, check_width
from ._table import Array, canonical, numbers
from ._training import Estimator, count, growth_options

Auto = Literal["auto"]


class CurvePoint(NamedTuple):
    """How well the first `columns` of a ranking classify rows that took no part in making it."""

    columns: int
    balanced_accuracy: float
    standard_error: float


class Round(NamedTuple):
    """A round's `columns`, best first, and their `scores`. Columns past the last are noise probes."""

    trees: int
    columns: Array
    scores: Array


class Screener(SelectorMixin, Estimator):
    """Picks the columns that tell the classes apart, by a tournament of forests.

    The parameters are the options of `rfms screen`, under scikit-learn's names where it has them, with
    `importance` for `--score`. "auto" leaves a value to the method.

    After `fit`, `order_` lists the kept columns, best first. `scores_` and `stability_` have a value for
    every column, which is NaN for a dropped one. `stands_for_` maps a kept column to its dropped near-copies.
    `curve_` is the validation curve, `probes_` the places of the noise probes, and `notes_` any warnings.
    `rounds_` has every round's scores, and `html_` the page that `save_report` writes.
    """

    def __init__(
        self,
        n_features_to_select: Auto | float = "auto",
        *,
        method: Literal["adaptive", "paper"] = "adaptive",
        keep: Sequence[int | str] = (),
        exclude: Sequence[int | str] = (),
        curve: bool = False,
        stability: int = 0,
        random_features: int = 0,
        step_size: Auto | int = "auto",
        importance: Literal["auto", "splits", "gain"] = "auto",
        n_estimators: Auto | int = "auto",
        criterion: Literal["auto", "gini", "entropy", "log_loss"] = "auto",
        max_features: Literal["auto", "sqrt"] | int = "auto",
        max_samples: Auto | float = "auto",
        max_depth: Auto | int | None = "auto",
        min_samples_split: Auto | float = "auto",
        min_samples_leaf: Auto | float = "auto",
        min_purity_increase: Auto | float = "auto",
        max_memory: int | str | None = None,
        n_jobs: int | None = -1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.method = method
        self.keep = keep
        self.exclude = exclude
        self.curve = curve
        self.stability = stability
        self.random_features = random_features
        self.step_size = step_size
        self.importance = importance
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_features = max_features
        self.max_samples = max_samples
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_purity_increase = min_purity_increase
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike | Dataset,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Screens the columns of `X`. The rows of one group share every bootstrap and hold-out.

        With each row's `time`, the validation curve comes from rows later than those screened.
        """
        training = self._training(X, y, sample_weight, groups, time=time)
        rows, columns = training.source.shape
        values = {
            "reduced_size": count("n_features_to_select", self.n_features_to_select, columns),
            "method": self.method,
            "keep": self._column_list(self.keep),
            "exclude": self._excluded(training),
            "curve": bool(self.curve),
            "stability": self.stability,
            "random_features": self.random_features,
            "step_size": self.step_size,
            "score": self.importance,
            "max_memory": self.max_memory,
            **growth_options(self, rows, columns),
            **self._run_options(),
        }
        self._read(make("ranking", lib.rfms_screen, training.dataset, options("screen", values), monitor()))
        self.notes_[:0] = training.source.notes
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns of `X`, in their order there. A masked array keeps its mask."""
        if isinstance(X, Dataset):
            names = getattr(self, "feature_names_in_", None)
            if X.names and names is not None and X.names != canonical(names).tolist():
                raise ValueError("the dataset's columns must be those of fit, in the same order")
            return X.select(columns=self.get_support())
        X = flat(X)
        if as_frame(X) is not None and not is_pandas(X):
            return self._kept_of_frame(X)
        if not np.ma.isMaskedArray(X):
            return super().transform(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return X[:, self.get_support()]

    def _kept_of_frame(self, frame: Any) -> Any:
        """scikit-learn keeps the types of a frame's columns, and always sees their names, only for pandas."""
        support = self.get_support(indices=True)
        check_names(self, names_of(frame))
        check_width(self, frame.shape[1])
        kept = nw.from_native(frame)[:, support.tolist()]
        output = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        return {"pandas": kept.to_pandas, "polars": kept.to_polars}.get(output, kept.to_numpy)()

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Writes the ranking and its curves as one HTML page."""
        check_is_fitted(self, "order_")
        if self.html_ is None:
            raise ValueError("a screen on several machines has no report")
        save_report(self.html_, path)

    def _read(self, ranking: CData) -> None:
        kept = items(ranking.columns, ranking.count)
        self.order_ = np.array(kept, np.intp)
        self.scores_ = self._by_column(items(ranking.scores, ranking.count))
        self.stability_ = self._by_column(items(ranking.stability, len(kept))) if ranking.stability else None
        copies = (items(it.items, it.count) for it in items(ranking.stands_for, ranking.count))
        self.stands_for_ = dict(zip(kept, copies, strict=True))
        self.probes_ = items(ranking.probes.items, ranking.probes.count)
        self.curve_ = [
            CurvePoint(point.columns, point.balanced_accuracy, point.standard_error)
            for point in items(ranking.curve, ranking.curve_count)
        ]
        self.rounds_ = [
            Round(it.trees, numbers(it.columns, it.count, np.intp), numbers(it.scores, it.count, np.float64))
            for it in items(ranking.rounds, ranking.round_count)
        ]
        self.notes_ = texts(ranking.notes)
        self.html_: str | None = text(ranking.html)

    def _by_column(self, of_kept: ArrayLike) -> Array:
        values = np.full(self.n_features_in_, np.nan)
        values[self.order_] = of_kept
        return values

    def _widen(self, columns: Array, width: int) -> None:
        """Renumbers the result of a fit on these `columns` of a table of `width`."""
        scores = self.scores_[self.order_]
        self.n_features_in_, self.order_ = width, columns[self.order_]
        self.scores_ = self._by_column(scores)
        self.rounds_ = [it._replace(columns=columns[it.columns]) for it in self.rounds_]
        self.html_ = None
        self.stands_for_ = {
            int(columns[kept]): columns[its].tolist() for kept, its in self.stands_for_.items()
        }

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "order_")
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.order_] = True
        return mask
