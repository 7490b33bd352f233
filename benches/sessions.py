"""The matcher on real people who enrol in one session and return in others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import rfms

from .bench import Array, Bench
from .report import Table, at_most
from .trials import TUNED_ON, Rates, cosine_eer, enrol, load_script, marked, measure

# Release 0.2.0 on the same splits: EER and FNMR in percent, by set and rows of an attempt.
RELEASED = {
    "hapt_gait": {1: (9.44, 48.2), 4: (12.50, 53.7)},
    "keystroke": {1: (17.56, 85.1), 4: (16.19, 80.8)},
    "lfw_dlib": {1: (1.22, 6.7)},
    "librispeech_dvector": {1: (7.12, 45.2), 4: (8.87, 33.3)},
    "librispeech_ecapa": {1: (0.68, 5.9), 4: (0.72, 4.9)},
    "librispeech_mfcc": {1: (15.31, 53.2), 4: (16.67, 37.8)},
    "mobikey_easy": {1: (14.74, 78.4), 4: (14.49, 58.2)},
    "sapimouse_fcn": {1: (16.55, 92.6), 4: (10.44, 88.3)},
    "touchalytics": {1: (23.65, 97.1), 4: (22.85, 95.6)},
}


class Division(NamedTuple):
    """A set, and one division of its people. The last three hold row numbers."""

    x: Array
    y: Array
    session: Array
    training: Array
    enrolments: list[Array]
    attempts: dict[int, Array]

    def owners(self, rows: int) -> Array:
        enrolled = [self.y[own[0]] for own in self.enrolments]
        return np.asarray(np.argmax(self.y[self.attempts[rows][:, :1]] == enrolled, 1))

    def known(self) -> tuple[Array, Array, Array]:
        return self.x[self.training], self.y[self.training], self.session[self.training]


class Compared(NamedTuple):
    """On one set, for one size of attempt."""

    name: str
    cosine: float
    released_eer: float
    released_fnmr: float
    prototype: Rates
    ours: Rates


def sets(bench: Bench) -> Iterator[tuple[str, list[Division]]]:
    script = load_script(bench, "sessions.py")
    for name, x, y, session in script.sets():
        divisions = []
        for training, new, enrolments in list(script.splits(y, session))[: bench.size(4, 1)]:
            attempts = {rows: script.attempts(y, session, new, rows) for rows in RELEASED[name]}
            divisions.append(Division(x, y, session, training, enrolments, attempts))
        yield name, divisions


def rates_of_rfms(it: Division) -> dict[int, Rates]:
    x, y, session = it.known()
    gallery = enrol(rfms.Matcher().fit(x, y, groups=session), [it.x[rows] for rows in it.enrolments])
    return {
        rows: measure(gallery, len(it.enrolments), it.x[attempts], it.owners(rows))
        for rows, attempts in it.attempts.items()
    }


def rates_of_prototype(bench: Bench, it: Division) -> dict[int, Rates]:
    score, threshold = load_script(bench, "../prototype/session_matcher.py").train(*it.known())
    found = {}
    for rows, attempts in it.attempts.items():
        scores = score(it.x, it.enrolments, attempts)
        mated = it.owners(rows)[:, None] == np.arange(len(it.enrolments))
        found[rows] = Rates.of(scores, scores >= threshold, mated)
    return found


def eer_of_cosine(it: Division, rows: int) -> float:
    x = np.nan_to_num(it.x.astype(float))
    templates = np.array([x[own].mean(0) for own in it.enrolments])
    return cosine_eer(templates, x[it.attempts[rows]].mean(1), it.owners(rows))


def cells(it: Compared, is_embedding: bool) -> list[str]:
    ours, theirs = it.ours, it.prototype
    eer = min(1.05 * it.released_eer, 1.15 * it.cosine + 0.001 if is_embedding else 1)
    fnmr = min(it.released_fnmr, theirs.fnmr)
    return [
        *(f"{rate:.2%}" for rate in (it.cosine, it.released_eer, theirs.eer)),
        at_most(ours.eer, eer, ".2%"),
        *(f"{rate:.1%}" for rate in (it.released_fnmr, theirs.fnmr)),
        at_most(ours.fnmr, fnmr, ".1%") if is_embedding else f"{ours.fnmr:.1%}",
        at_most(ours.fmr, 0.0025, ".2%"),
        at_most(ours.cllr, 0.7),
        at_most(ours.refused, 0.02, ".1%"),
        at_most(ours.bound, 0.02, ".1%"),
    ]


def means(some: list[Compared]) -> list[str]:
    eers = [(it.cosine, it.released_eer, it.prototype.eer, it.ours.eer) for it in some]
    # A rate of 0 counts as half an error among 600 attempts.
    *others, eer = np.exp(np.log(np.maximum(eers, 0.5 / 600)).mean(0))
    *theirs, fnmr = np.mean([(it.released_fnmr, it.prototype.fnmr, it.ours.fnmr) for it in some], 0)
    return [
        *(f"{rate:.2%}" for rate in others),
        at_most(eer, others[2], ".2%"),
        *(f"{rate:.1%}" for rate in theirs),
        at_most(fnmr, theirs[0], ".1%"),
    ]


def across_sessions(bench: Bench) -> None:
    table = Table(
        "Across sessions",
        "New people enrol from 3, 10 or 30 rows of their first session, and probe from later ones; the mean "
        "of four divisions. FMR and FNMR are at each method's own threshold for 0.1%. FNMR counts the "
        "refused enrolments and attempts, and the claims that the gallery's bound rejects. The mean EER is "
        "geometric. † marks the sets that constants were chosen on.",
        *("Set", "Rows", "EER, cosine", "0.2.0", "prototype", "rfms", "FNMR, 0.2.0", "prototype", "rfms"),
        *("FMR", "Cllr", "Refused", "Bound"),
    )
    embeddings, found = load_script(bench, "sessions.py").EMBEDDINGS, []
    for name, divisions in sets(bench):
        each = [rates_of_prototype(bench, it) for it in divisions], [rates_of_rfms(it) for it in divisions]
        for rows, (eer, fnmr) in RELEASED[name].items():
            cosine = float(np.mean([eer_of_cosine(it, rows) for it in divisions]))
            rates = (Rates.mean(it[rows] for it in method) for method in each)
            found.append(Compared(name, cosine, eer / 100, fnmr / 100, *rates))
            table.row(marked(name), rows, *cells(found[-1], name in embeddings))
    for title, kinds in (
        ("Mean of those with †", {True}),
        ("Of the others", {False}),
        ("Of all", {True, False}),
    ):
        table.row(title, "", *means([it for it in found if (it.name in TUNED_ON) in kinds]), *[""] * 4)


PARTS = (across_sessions,)
