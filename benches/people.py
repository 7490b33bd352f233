"""The matcher on real people whom its training never saw, beside a cosine and the NumPy prototype."""

import contextlib
import importlib.util
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

import numpy as np
import rfms

from .bench import Array, Bench
from .measure import run
from .report import Table, at_most

COLUMNS = 500
FORGED = 3
TARGET_FMR = 0.001
# Release 0.1.0 on the same splits. It refused rows with gaps.
FIRST_RELEASE_EER = {
    "svc2004_task1": 0.0180,
    "svc2004_task2": 0.0104,
    "sigcomp2009_nfi": 0.0163,
    "omniglot": 0.0160,
    "orl": 0.1171,
    "leaf": 0.0155,
    "aalto": 0.0574,
    "aalto_gaps": None,
    "keystroke": 0.1204,
    "keystroke_mobile": 0.0980,
}
FORGERY_EER_TARGETS = {"svc2004_task1": 0.145, "svc2004_task2": 0.105, "sigcomp2009_nfi": 0.028}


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


def load_script(bench: Bench, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("script", bench.file(name))
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_set(bench: Bench, name: str) -> tuple[Array, Array, Array]:
    folder = bench.work / "people"
    if not (folder / "keystroke_mobile.npz").exists():
        run(sys.executable, bench.file("people.py"), folder)
    with np.load(folder / f"{name}.npz") as arrays:
        return arrays["X"], arrays["y"], arrays["role"]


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


def enrol(matcher: rfms.Matcher, people: list[Array]) -> rfms.Gallery:
    """Each person's id is their place. Those who are refused stay out."""
    gallery = rfms.Gallery(matcher)
    with warnings.catch_warnings(action="ignore", category=rfms.OddRowsWarning):
        for place, rows in enumerate(people):
            with contextlib.suppress(ValueError):
                gallery.enrol(str(place), rows)
    return gallery


def compare(gallery: rfms.Gallery, people: int, attempts: Array) -> tuple[Array, Array]:
    """Scores and verdicts of verification, attempts by people. Unusual input has the lowest score."""
    scores, accepted = np.full((len(attempts), people), -1e30), np.zeros((len(attempts), people), bool)
    ids = gallery.ids
    for row, attempt in enumerate(attempts):
        # Everyone has as many rows, so one threshold serves all.
        threshold = gallery.verify(ids[0], attempt).threshold.score
        for person, decision in gallery.nearest(attempt, len(ids)):
            if decision.reason != "unusual":
                scores[row, int(person)], accepted[row, int(person)] = (
                    decision.score,
                    decision.score >= threshold,
                )
    return scores, accepted


def equal_error_rate(genuine: Array, false: Array) -> float:
    """The lowest rate that one threshold keeps both errors within."""
    genuine = np.sort(genuine)
    fmr = 1 - np.searchsorted(np.sort(false), genuine) / len(false)
    return float(np.min(np.maximum(fmr, np.searchsorted(genuine, genuine) / len(genuine))))


def cosines(x: Array, people: People) -> Array:
    """Of standardised columns, between each probe and each person's mean."""
    z = np.nan_to_num((x - np.nanmean(x[people.training], 0)) / (np.nanstd(x[people.training], 0) + 1e-12))
    means, probes = np.array([z[rows].mean(0) for rows in people.enrolments]), z[people.probes]
    return np.asarray(
        probes @ means.T / np.outer(np.linalg.norm(probes, axis=1), np.linalg.norm(means, axis=1))
    )


def rates(people: People, prototype: ModuleType) -> dict[str, float]:
    matcher = fit(people, people.training)
    gallery = enrol(matcher, [people.x[rows] for rows in people.enrolments])
    scores, accepted = compare(gallery, len(people.enrolments), people.x[people.probes])
    mated = people.owners(people.probes)[:, None] == np.arange(len(people.enrolments))

    x = people.x[:, matcher.columns_].astype(float)
    training = x[people.training], people.y[people.training]
    theirs = prototype.Scorer(*training).scores([x[rows] for rows in people.enrolments], x[people.probes])
    their_threshold = prototype.threshold(*training, len(people.enrolments[0]), TARGET_FMR)
    compared = {"eer": scores, "prototype": theirs, "cosine": cosines(x, people)}
    return {
        **{name: equal_error_rate(it[mated], it[~mated]) for name, it in compared.items()},
        "fmr": float(accepted[~mated].mean()),
        "fnmr": float(1 - accepted[mated].mean()),
        "prototype's fnmr": float(np.mean(theirs[mated] < their_threshold)),
    }


def new_people(bench: Bench) -> None:
    prototype = load_script(bench, "../prototype/matcher.py")
    table = Table(
        "Real people whom the training never saw",
        "Half the people train, and the others enrol and probe; the mean of four such divisions. Sets above "
        "500 columns are screened to 500, and all three methods get those. FMR and FNMR are at the default "
        "target of 0.1%, and count unusual input as rejected.",
        *("Set", "EER, cosine", "EER, prototype", "EER", "FMR", "FNMR, prototype", "FNMR"),
    )
    ratios = defaultdict(list)
    for name, first in FIRST_RELEASE_EER.items():
        found = [rates(people, prototype) for people in divisions(bench, name)]
        mean = {key: float(np.mean([it[key] for it in found])) for key in found[0]}
        theirs = mean["prototype's fnmr"]
        table.row(
            name,
            f"{mean['cosine']:.2%}",
            f"{mean['prototype']:.2%}",
            at_most(mean["eer"], first, ".2%") if first else f"{mean['eer']:.2%}",
            at_most(mean["fmr"], 0.0025, ".3%"),
            f"{theirs:.1%}",
            at_most(mean["fnmr"], theirs + 0.03, ".1%"),
        )
        for method in ("cosine", "prototype", "eer") if first else ():
            ratios[method].append(mean[method] / (first or 1))
    cosine, theirs, ours = (float(np.exp(np.mean(np.log(np.maximum(it, 1e-9))))) for it in ratios.values())
    table.row(
        "Geometric mean, over 0.1.0's", f"{cosine:.2f}", f"{theirs:.2f}", at_most(ours, 0.39), "", "", ""
    )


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
        *("Set", "EER of the match score", "EER of the forgery score", "Forgeries accepted", "FNMR"),
    )
    for name, target in FORGERY_EER_TARGETS.items():
        plain, eer, accepted, fnmr = np.mean([forgery_rates(it) for it in divisions(bench, name)], 0)
        table.row(name, f"{plain:.1%}", at_most(eer, target, ".1%"), f"{accepted:.1%}", f"{fnmr:.1%}")


def error_rates(matcher: rfms.Matcher, people: Array, rows: int) -> tuple[float, float]:
    """FMR and FNMR of `people`, who enrol from 7 rows and make one attempt of the next `rows`."""
    gallery, mated = enrol(matcher, list(people[:, :7])), np.eye(len(people), dtype=bool)
    accepted = compare(gallery, len(people), people[:, 7 : 7 + rows])[1] if len(gallery) else mated & False
    return float(accepted[~mated].mean()), float(1 - accepted[mated].mean())


def several_rows(bench: Bench) -> None:
    x, y, _ = load_set(bench, "aalto_all")
    matcher = rfms.Matcher().fit(x[y < 1000], y[y < 1000])
    people = x[y >= 1000][np.argsort(y[y >= 1000], kind="stable")].reshape(-1, 15, x.shape[1])
    table = Table(
        "Several probe rows, and a stuck column",
        "aalto_all: 1,000 people train, and the 1,303 others enrol from 7 sentences. For the last row, each "
        "column in turn is stuck just above or just below its range, at enrolment and after, in 250 people.",
        *("Probe", "FMR", "FNMR"),
    )
    for rows in (1, 3, 8):
        fmr, fnmr = error_rates(matcher, people[: bench.size(None, 100)], rows)
        table.row(
            f"{rows} of them",
            at_most(fmr, 0.002, ".3%"),
            at_most(fnmr, 0.15, ".1%") if rows == 8 else f"{fnmr:.1%}",
        )
    found = []
    for column in range(bench.size(x.shape[1], 2)):
        stuck = people[:250].copy()
        stuck[..., column] = np.nanmax(x[:, column]) + 1 if column % 2 else np.nanmin(x[:, column]) - 1
        found.append(error_rates(matcher, stuck, 8))
    fmr, fnmr = np.max(found, 0)
    table.row("8, with the worst stuck column", at_most(fmr, 0.003, ".3%"), f"{fnmr:.1%}")


PARTS = (new_people, skilled_forgeries, several_rows)
