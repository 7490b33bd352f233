"""The verdict on one comparison."""

import math
from typing import Literal, NamedTuple, TypeAlias

from ._ffi import CData, lib

Reason: TypeAlias = Literal["accepted", "score", "forgery", "unusual", "mixed"]
_REASONS: dict[int, Reason] = {
    lib.RFMS_REASON_ACCEPTED: "accepted",
    lib.RFMS_REASON_SCORE: "score",
    lib.RFMS_REASON_FORGERY: "forgery",
    lib.RFMS_REASON_UNUSUAL: "unusual",
    lib.RFMS_REASON_MIXED: "mixed",
}


class Threshold(NamedTuple):
    """A score to accept from. With `people` below `people_needed`, it is extrapolated."""

    score: float
    fmr: float
    people: int
    people_needed: int


class Decision(NamedTuple):
    """The verdict on one comparison. It is true only if it accepts.

    `reason` names the check that failed: the `score`, the `forgery_score` (higher is more genuine; None if
    the matcher learnt from no forgeries), or that the probe is unusual: unlike the training rows.
    """

    accepted: bool
    score: float
    threshold: Threshold
    reason: Reason
    forgery_score: float | None
    forgery_threshold: Threshold | None

    def __bool__(self) -> bool:
        return self.accepted


def if_known(figure: float) -> float | None:
    return None if math.isnan(figure) else figure


def as_threshold(threshold: CData) -> Threshold:
    return Threshold(threshold.score, threshold.fmr, threshold.people, threshold.people_needed)


def as_decision(verdict: CData) -> Decision:
    decision, forgery_score = verdict.decision, if_known(verdict.forgery_score)
    return Decision(
        decision.accepted,
        decision.score,
        as_threshold(decision.threshold),
        _REASONS[verdict.reason],
        forgery_score,
        None if forgery_score is None else as_threshold(verdict.forgery_threshold),
    )
