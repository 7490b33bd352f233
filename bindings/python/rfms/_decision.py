"""The verdict on one comparison."""

import math
from typing import Literal, NamedTuple, TypeAlias

from ._ffi import CData, lib

Reason: TypeAlias = Literal["accepted", "score", "forgery", "unusual", "mixed", "cohort"]
_REASONS: dict[int, Reason] = {
    lib.RFMS_REASON_ACCEPTED: "accepted",
    lib.RFMS_REASON_SCORE: "score",
    lib.RFMS_REASON_FORGERY: "forgery",
    lib.RFMS_REASON_UNUSUAL: "unusual",
    lib.RFMS_REASON_MIXED: "mixed",
    lib.RFMS_REASON_COHORT: "cohort",
}


class Threshold(NamedTuple):
    """A score to accept from. With `people` below `people_needed`, it is extrapolated."""

    score: float
    fmr: float
    people: int
    people_needed: int


class Decision(NamedTuple):
    """The verdict on one comparison. It is true only if it accepts.

    `reason` names the check that failed: the `score`; the `forgery_score` (higher is more genuine; None if
    the matcher learnt from no forgeries); `cohort`, if too many other people score as well; `unusual`, if
    the probe is unlike the training rows; or `mixed`, if its rows are not of one person.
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


# A named tuple's own constructor takes twice as long as the tuple's, which shows in a search's time.
def as_threshold(threshold: CData) -> Threshold:
    fields = threshold.score, threshold.fmr, threshold.people, threshold.people_needed
    return tuple.__new__(Threshold, fields)


def as_decision(decision: CData) -> Decision:
    forgery_score = decision.forgery_score
    forgery = (
        (None, None)
        if math.isnan(forgery_score)
        else (forgery_score, as_threshold(decision.forgery_threshold))
    )
    threshold, reason = as_threshold(decision.threshold), _REASONS[decision.reason]
    return tuple.__new__(Decision, (decision.accepted, decision.score, threshold, reason, *forgery))
