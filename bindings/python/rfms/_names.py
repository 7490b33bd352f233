"""scikit-learn's rules for the names and the number of an estimator's columns, in its words.

Its own `validate_data` finds no names in some frames, and in which ones depends on its version.
"""

import warnings
from typing import Any

import numpy as np

from ._frames import is_pandas

_MOST_LISTED = 5


def record_columns(estimator: Any, names: list[str] | None, width: int) -> None:
    estimator.n_features_in_ = width
    estimator.__dict__.pop("feature_names_in_", None)
    if names:
        estimator.feature_names_in_ = np.array(names, object)


def refuse_mixed_names(X: Any) -> None:
    if is_pandas(X) and len({isinstance(label, str) for label in X.columns}) > 1:
        raise TypeError(
            "Feature names are only supported if all input features have string names; "
            "give X such names, as with X.rename(columns=str)"
        )


def check_names(estimator: Any, names: list[str] | None) -> None:
    fitted, kind = getattr(estimator, "feature_names_in_", None), type(estimator).__name__
    if fitted is None:
        if names:
            warnings.warn(f"X has feature names, but {kind} was fitted without feature names", stacklevel=2)
    elif not names:
        message = f"X does not have valid feature names, but {kind} was fitted with feature names"
        warnings.warn(message, stacklevel=2)
    elif names != fitted.tolist():
        unseen = _listed("Feature names unseen at fit time", set(names).difference(fitted))
        missing = _listed("Feature names seen at fit time, yet now missing", set(fitted).difference(names))
        cause = unseen + missing or "Feature names must be in the same order as they were in fit.\n"
        raise ValueError(f"The feature names should match those that were passed during fit.\n{cause}")


def _listed(title: str, names: set[str]) -> str:
    shown = sorted(names)[:_MOST_LISTED] + ["..."] * (len(names) > _MOST_LISTED)
    return "".join([f"{title}:\n", *(f"- {name}\n" for name in shown)]) if names else ""


def check_width(estimator: Any, width: int) -> None:
    if width != estimator.n_features_in_:
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
