"""Enrolling real people, comparing their attempts with everyone, and the rates that result."""

import contextlib
import importlib.util
import sys
import warnings
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np
import rfms

from .bench import Array, Bench
from .measure import run

# The sets that the matcher's constants were chosen on. The others only report.
TUNED_ON = frozenset(
    {"hapt_gait", "lfw_dlib", "librispeech_dvector", "librispeech_mfcc", "keystroke"}
    | {"svc2004_task1", "orl", "aalto", "aalto_gaps"}
)
REFUSED = -1e30


class Rates(NamedTuple):
    """FNMR counts what was refused. `bound` is the part of it that the gallery's own people added."""

    eer: float
    fmr: float
    fnmr: float
    cllr: float
    refused: float = 0.0
    bound: float = 0.0

    @classmethod
    def of(cls, scores: Array, accepted: Array, mated: Array) -> Self:
        completed = scores > REFUSED
        genuine, false = scores[mated & completed], scores[~mated & completed]
        cllr = (np.logaddexp(0, -genuine).mean() + np.logaddexp(0, false).mean()) / np.log(4)
        eer = equal_error_rate(scores[mated], scores[~mated])
        return cls(eer, accepted[~mated].mean(), 1 - accepted[mated].mean(), cllr)

    @classmethod
    def mean(cls, each: Iterable[Self]) -> Self:
        return cls(*map(float, np.mean(list(each), 0)))


def marked(name: str) -> str:
    return f"{name} †" if name in TUNED_ON else name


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


def enrol(matcher: rfms.Matcher, people: Iterable[Array], target_fmr: float = 0.001) -> rfms.Gallery:
    """Each person's id is their place. Those who are refused stay out."""
    gallery = rfms.Gallery(matcher, target_fmr=target_fmr)
    with warnings.catch_warnings(action="ignore", category=rfms.OddRowsWarning):
        for place, rows in enumerate(people):
            with contextlib.suppress(ValueError):
                gallery.enrol(str(place), rows)
    return gallery


def measure(gallery: rfms.Gallery, people: int, attempts: Sequence[Array] | Array, owners: Array) -> Rates:
    """Compares each attempt with each of so many people. `owners` has the place of each attempt's own."""
    ids, shape = gallery.ids, (len(attempts), people)
    scores, reasons = np.full(shape, REFUSED), np.full(shape, "", "U8")
    # Only a score near its threshold needs a verdict. That differs a little between attempts.
    near = {person: gallery.verify(person, attempts[0]).threshold.score - 2 for person in ids}
    for row, attempt in enumerate(attempts if ids else ()):
        for person, found in gallery.nearest(attempt, len(ids)):
            if found.reason in ("unusual", "mixed"):
                break
            scores[row, int(person)] = found.score
            if found.score >= near[person]:
                reasons[row, int(person)] = gallery.verify(person, attempt).reason
    mated = owners[:, None] == np.arange(people)
    refused = max(1 - len(ids) / people, float(np.mean(scores.max(1) == REFUSED)))
    rates = Rates.of(scores, reasons == "accepted", mated)
    return rates._replace(refused=refused, bound=np.mean(reasons[mated] == "cohort"))


def equal_error_rate(genuine: Array, false: Array) -> float:
    """The lowest rate that one threshold keeps both errors within."""
    genuine = np.sort(genuine)
    fmr = 1 - np.searchsorted(np.sort(false), genuine) / len(false)
    return float(np.min(np.maximum(fmr, np.searchsorted(genuine, genuine) / len(genuine))))


def cosine_eer(templates: Array, probes: Array, owners: Array) -> float:
    lengths = np.outer(np.linalg.norm(probes, axis=1), np.linalg.norm(templates, axis=1))
    scores, mated = probes @ templates.T / lengths, owners[:, None] == np.arange(len(templates))
    return equal_error_rate(scores[mated], scores[~mated])
