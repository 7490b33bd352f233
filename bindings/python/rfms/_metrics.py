"""Biometric error rates from scores, as ISO/IEC 19795-1 defines them. Higher scores are more alike."""

import threading
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ._ffi import CData, ask, call, ffi, lib, make
from ._table import Array, records


def _scores(name: str, values: ArrayLike) -> tuple[CData, int]:
    scores = np.require(values, np.float64, ["C", "A"])
    if scores.ndim != 1:
        raise ValueError(f"{name} must be a vector of scores, not of the shape {scores.shape}")
    return ffi.from_buffer("double[]", scores), len(scores)


class Det:
    """The detection error trade-off of people's scores against their own templates, and against others'.

    `thresholds` has each distinct mated score, lowest first. `fmr` and `fnmr` are the rates of false matches
    and false non-matches where scores from that one up match. `mated` and `non_mated` count the comparisons.
    """

    def __init__(self, mated: ArrayLike, non_mated: ArrayLike) -> None:
        self._read(make("det", lib.rfms_det_new, *_scores("mated", mated), *_scores("non_mated", non_mated)))

    def _read(self, det: CData) -> Self:
        self._points = records("rfms_det_point", det.points, det.count)
        self.thresholds, self.fmr, self.fnmr = (self._points[it] for it in ("threshold", "fmr", "fnmr"))
        self.mated: int = det.mated
        self.non_mated: int = det.non_mated
        self.eer: float = det.eer
        return self

    def fnmr_at(self, fmr: float) -> float:
        """The lowest false non-match rate of any threshold whose false match rate is at most `fmr`."""
        points = ffi.from_buffer("rfms_det_point[]", self._points)
        det = ffi.new("rfms_det *", (self.mated, self.non_mated, self.eer, len(points), points))
        return ask(lib.rfms_det_fnmr_at, det, fmr)

    def __repr__(self) -> str:
        return f"<rfms.Det of {self.mated} mated and {self.non_mated} other comparisons, EER {self.eer:.4g}>"


class Searches:
    """A tally of one-to-many searches. A mate ranks behind everyone that it ties with."""

    def __init__(self) -> None:
        self._handle = ffi.gc(lib.rfms_searches_new(), lib.rfms_searches_free)
        # The library lets no other call overlap one that adds.
        self._lock = threading.Lock()

    def add(self, scores: ArrayLike, mate: int | None) -> None:
        """Counts one probe's scores against a whole gallery. `mate` is its person's place, or None."""
        if mate is not None and mate < 0:
            raise ValueError(f"mate must be a place from 0, or None for a stranger, not {mate}")
        with self._lock:
            call(
                lib.rfms_searches_add, self._handle, *_scores("scores", scores), -1 if mate is None else mate
            )

    def cmc(self, ranks: int) -> Array:
        """The cumulative match characteristic: the share of mates within each rank from 1 to `ranks`."""
        shares = np.empty(ranks)
        with self._lock:
            call(lib.rfms_searches_cmc, self._handle, ffi.from_buffer("double[]", shares), ranks)
        return shares

    def fpir(self, threshold: float) -> float:
        """The share of strangers' searches that return anybody at `threshold`."""
        with self._lock:
            return ask(lib.rfms_searches_fpir, self._handle, threshold)

    def fnir(self, threshold: float, rank: int = 1) -> float:
        """The share of mated searches whose mate is below `threshold` or beyond `rank`."""
        with self._lock:
            return ask(lib.rfms_searches_fnir, self._handle, threshold, rank)
