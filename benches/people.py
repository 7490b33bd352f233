"""The matcher on real people whom its training never saw, beside a cosine and release 0.2.0."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import rfms

from .bench import Array, Bench
from .report import Table, at_most, say
from .trials import (
    TUNED_ON,
    Rates,
    cosine_eer,
    enrol,
    equal_error_rate,
    load_script,
    load_set,
    marked,
    measure,
)

COLUMNS = 500
FORGED = 3
# Release 0.2.0 on the same splits, in percent: EER and FNMR, and the EER of skilled forgeries.
RELEASED = {
    "svc2004_task1": (0.15, 1.1),
    "svc2004_task2": (0.17, 0.2),
    "sigcomp2009_nfi": (0.18, 0.9),
    "omniglot": (1.08, 9.0),
    "orl": (4.67, 62.0),
    "leaf": (0.57, 8.8),
    "aalto": (4.66, 64.4),
    "aalto_gaps": (4.77, 65.0),
    "keystroke": (9.61, 69.4),
    "keystroke_mobile": (6.52, 79.8),
}
RELEASED_FORGERY_EER = {"svc2004_task1": 12.9, "svc2004_task2": 8.6, "sigcomp2009_nfi": 2.1}


class People(NamedTuple):
    """A set, and one division of its people. The last four are row numbers."""

    x: Array
    y: Array
    role: Array
    training: Array
    enrolments: list[Array]
    probes: Array
    forgeries: Array

    def owners(self, rows: Array) -> Array:
        """For each of `rows`, the place of its person's enrolment."""
        return np.asarray(np.argmax(self.y[rows, None] == [self.y[own[0]] for own in self.enrolments], 1))


def divisions(bench: Bench, name: str) -> Iterator[People]:
    x, y, role = load_set(bench, name)
    splits = list(load_script(bench, "people.py").splits(y, role))[: bench.size(4, 1)]
    for training, _, enrolments, probes in splits:
        yield People(
            x, y, role, training, enrolments, probes[role[probes] != FORGED], probes[role[probes] == FORGED]
        )


def fit(people: People, rows: Array) -> rfms.Matcher:
    matcher = rfms.Matcher(screen=COLUMNS if people.x.shape[1] > COLUMNS else None)
    return matcher.fit(people.x[rows], people.y[rows], forged=people.role[rows] == FORGED)


def rates(people: People) -> tuple[float, Rates]:
    """The EER of the cosine of the matcher's columns, standardised, and the matcher's own rates."""
    matcher, owners = fit(people, people.training), people.owners(people.probes)
    gallery = enrol(matcher, [people.x[rows] for rows in people.enrolments])
    x = people.x[:, matcher.columns_].astype(float)
    z = np.nan_to_num((x - np.nanmean(x[people.training], 0)) / (np.nanstd(x[people.training], 0) + 1e-12))
    cosine = cosine_eer(np.array([z[rows].mean(0) for rows in people.enrolments]), z[people.probes], owners)
    return cosine, measure(gallery, len(people.enrolments), people.x[people.probes], owners)


def new_people(bench: Bench) -> None:
    table = Table(
        "Real people whom the training never saw",
        "Half the people train, and the others enrol and probe; the mean of four such divisions. Sets above "
        "500 columns are screened to 500. FMR and FNMR are at the default target of 0.1%. FNMR counts the "
        "refused enrolments and attempts, and the claims that the gallery's bound rejects. † marks the sets "
        "that constants were chosen on.",
        *("Set", "EER, cosine", "0.2.0", "rfms", "FNMR, 0.2.0", "rfms", "FMR", "Refused", "Bound"),
    )
    found = {}
    for name, (eer, fnmr) in RELEASED.items():
        cosines, each = zip(*map(rates, divisions(bench, name)), strict=True)
        ours = Rates.mean(each)
        found[name] = np.mean(cosines), eer / 100, ours.eer, fnmr / 100, ours.fnmr
        limits = at_most(ours.refused, 0.02, ".1%"), at_most(ours.bound, 0.02, ".1%")
        table.row(
            marked(name), *(f"{it:.2%}" for it in found[name]), at_most(ours.fmr, 0.0025, ".2%"), *limits
        )
    for title, kinds in (
        ("Mean of those with †", {True}),
        ("Of the others", {False}),
        ("Of all", {True, False}),
    ):
        some = [it for name, it in found.items() if (name in TUNED_ON) in kinds]
        cosine, old_eer, eer, old_fnmr, fnmr = np.mean(some, 0)
        eers = f"{cosine:.2%}", f"{old_eer:.2%}", at_most(eer, 1.05 * old_eer, ".2%")
        table.row(title, *eers, f"{old_fnmr:.2%}", at_most(fnmr, 1.05 * old_fnmr, ".2%"), "", "", "")


def own_rates(people: People) -> Rates:
    matcher = fit(people, np.concatenate(people.enrolments))
    gallery = enrol(matcher, [people.x[rows] for rows in people.enrolments])
    return measure(gallery, len(people.enrolments), people.x[people.probes], people.owners(people.probes))


def training_people(bench: Bench) -> None:
    table = Table(
        "The training people themselves",
        "The first division. The matcher trains on nothing but the enrolments, and their people's other rows "
        "probe.",
        *("Set", "People", "Training rows", "EER", "FNMR", "FMR", "Refused"),
    )
    for name in RELEASED:
        people = next(divisions(bench, name))
        found, sizes = own_rates(people), (len(people.enrolments), sum(map(len, people.enrolments)))
        shares = (f"{it:.2%}" for it in (found.eer, found.fnmr, found.fmr, found.refused))
        table.row(marked(name), *(f"{it:,}" for it in sizes), *shares)


def forgery_rates(people: People) -> list[float]:
    is_known = np.isin(people.y, people.y[people.training])
    gallery = enrol(fit(people, np.flatnonzero(is_known)), [people.x[rows] for rows in people.enrolments])
    genuine, forged = (
        [
            gallery.verify(str(owner), people.x[row])
            for row, owner in zip(rows, people.owners(rows), strict=True)
        ]
        for rows in (people.probes, people.forgeries)
    )
    eers = [
        equal_error_rate(*(np.array([getattr(it, score) for it in kind]) for kind in (genuine, forged)))
        for score in ("score", "forgery_score")
    ]
    accepted = [float(np.mean([it.accepted for it in kind])) for kind in (genuine, forged)]
    return [*eers, accepted[1], 1 - accepted[0]]


def skilled_forgeries(bench: Bench) -> None:
    table = Table(
        "Skilled forgeries",
        "The same divisions. The matcher also learns from the training people's forgeries. The last two are "
        "at the default targets: 10% of forgeries, and an FMR of 0.1%.",
        *("Set", "EER of the match score", "EER of the forgery score, 0.2.0", "rfms", "Accepted", "FNMR"),
    )
    found = []
    for name, released in RELEASED_FORGERY_EER.items():
        plain, eer, accepted, fnmr = np.mean([forgery_rates(it) for it in divisions(bench, name)], 0)
        found.append([plain, released / 100, eer, accepted, fnmr])
        table.row(marked(name), *(f"{it:.1%}" for it in found[-1]))
    plain, released, eer, *_ = np.mean(found, 0)
    table.row("Mean", f"{plain:.1%}", f"{released:.1%}", at_most(eer, 1.05 * released, ".1%"), "", "")


def error_rates(matcher: rfms.Matcher, people: Array, rows: int) -> tuple[float, float] | None:
    """FMR and FNMR of `people`, who enrol from 7 rows and make one attempt of the next `rows`.

    There are none if every enrolment is refused.
    """
    gallery = enrol(matcher, people[:, :7])
    if not len(gallery):
        return None
    found = measure(gallery, len(people), people[:, 7 : 7 + rows], np.arange(len(people)))
    return found.fmr, found.fnmr


def several_rows(bench: Bench) -> None:
    x, y, _ = load_set(bench, "aalto_all")
    matcher = rfms.Matcher().fit(x[y < 1000], y[y < 1000])
    people = x[y >= 1000][np.argsort(y[y >= 1000], kind="stable")].reshape(-1, 15, x.shape[1])
    table = Table(
        "Several probe rows, and a stuck column",
        "aalto_all: 1,000 people train, and the 1,303 others enrol from 7 sentences. For the last row, each "
        "column in turn is stuck at its median and just beyond each end of its range, at enrolment and "
        "after, in 250 people.",
        *("Probe", "FMR", "FNMR"),
    )
    for rows in (1, 3, 8):
        fmr, fnmr = error_rates(matcher, people[: bench.size(None, 100)], rows) or (0, 1)
        table.row(
            f"{rows} of them",
            at_most(fmr, 0.002, ".3%"),
            at_most(fnmr, 0.15, ".1%") if rows == 8 else f"{fnmr:.1%}",
        )
    found = []
    for column in range(bench.size(x.shape[1], 2)):
        for value in (np.nanmin(x[:, column]) - 1, np.nanmedian(x[:, column]), np.nanmax(x[:, column]) + 1):
            stuck = people[:250].copy()
            stuck[..., column] = value
            found.append(error_rates(matcher, stuck, 8))
    admitted = [rates for rates in found if rates]
    fmr, fnmr = np.max(admitted or [(0, 0)], 0)
    table.row("8, with the worst stuck column that enrols", at_most(fmr, 0.003, ".3%"), f"{fnmr:.1%}")
    costly = sum(fnmr > 0.25 for _, fnmr in admitted)
    say(
        f"Of {len(found)} stuck columns, {len(found) - len(admitted)} are refused by name, and {costly} "
        "raise the FNMR above 25%."
    )


PARTS = (new_people, training_people, skilled_forgeries, several_rows)
