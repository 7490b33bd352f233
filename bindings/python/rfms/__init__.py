"""Feature screening, forests for imbalanced classes, and biometric matching."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._ffi import IdInUseError, UnknownIdError
from ._ffi import lib as _lib
from ._ffi import text as _text

if TYPE_CHECKING:
    from ._classifier import Rates
    from ._dataset import Dataset
    from ._decision import Decision, Threshold
    from ._evaluate import (
        BiometricEvaluation,
        Evaluation,
        ForgeryRates,
        Interval,
        SubgroupRates,
        evaluate,
        evaluate_biometric,
    )
    from ._forests import ExtraTreesClassifier, RandomForestClassifier
    from ._gallery import Agreement, Conversion, Gallery, ImpliedFmr, OddRowsWarning
    from ._lda import LinearDiscriminant
    from ._load import load
    from ._matcher import HeldOutRates, Matcher
    from ._metrics import Det, Searches
    from ._screener import CurvePoint, Round, Screener
    from ._synth import synth

__all__ = [
    "Agreement",
    "BiometricEvaluation",
    "Conversion",
    "CurvePoint",
    "Dataset",
    "Decision",
    "Det",
    "Evaluation",
    "ExtraTreesClassifier",
    "ForgeryRates",
    "Gallery",
    "HeldOutRates",
    "IdInUseError",
    "ImpliedFmr",
    "Interval",
    "LinearDiscriminant",
    "Matcher",
    "OddRowsWarning",
    "RandomForestClassifier",
    "Rates",
    "Round",
    "Screener",
    "Searches",
    "SubgroupRates",
    "Threshold",
    "UnknownIdError",
    "evaluate",
    "evaluate_biometric",
    "load",
    "simd_level",
    "synth",
]
_MODULES = (
    "classifier",
    "forests",
    "gallery",
    "lda",
    "load",
    "matcher",
    "metrics",
    "screener",
    "synth",
    "evaluate",
)
__version__ = _text(_lib.rfms_version())


def simd_level() -> str:
    """The kernels in use: "avx512", "avx2", "neon" or "portable"."""
    return _text(_lib.rfms_simd_level())


if not TYPE_CHECKING:
    # The command lives in this package too, and must not wait for scikit-learn to load.
    def __getattr__(name: str) -> object:
        if name in __all__:
            for module in _MODULES:
                members = vars(import_module(f"._{module}", __name__))
                if name in members:
                    return globals().setdefault(name, members[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
