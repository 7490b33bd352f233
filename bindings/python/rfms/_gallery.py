"""Enrolment, verification and identification."""

import copy
import os
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._ffi import (
    CData,
    c_path,
    c_text,
    call,
    ffi,
    items,
    lib,
    make,
    make_bytes,
    monitor,
    options,
    text,
    texts,
)
from ._matcher import Matcher
from ._rows import set_labels
from ._table import Array, Table, matrix


class Threshold(NamedTuple):
    """A score to accept from. With `people` below `people_needed`, it is extrapolated."""

    score: float
    fmr: float
    people: int
    people_needed: int


class Decision(NamedTuple):
    """The verdict on one comparison. It is true only if it accepts."""

    accepted: bool
    score: float
    threshold: Threshold

    def __bool__(self) -> bool:
        return self.accepted


class Gallery:
    """People enrolled with one fitted `Matcher`. It keeps templates, never rows. Any threads may share it.

    Rows and probes have all the columns that the matcher was fitted on. `target_fmr` is the share of false
    claims that `verify` accepts, and `target_fpir` the share of strangers for whom `identify` names somebody.
    """

    def __init__(self, matcher: Matcher, *, target_fmr: float = 0.001, target_fpir: float = 0.01) -> None:
        rates = options("gallery", {"target_fmr": target_fmr, "target_fpir": target_fpir})
        self._open(matcher, lib.rfms_gallery_new, rates)

    def _open(self, matcher: Matcher, function: CData, *arguments: object) -> Self:
        check_is_fitted(matcher)
        # A copy, so that fitting the caller's matcher again leaves the gallery as it is.
        self._matcher = copy.copy(matcher)
        self._handle = make("gallery", function, matcher._model.handle, *arguments)
        return self

    @classmethod
    def load(cls, matcher: Matcher, path: str | os.PathLike[str]) -> Self:
        """Reads a gallery file. One that was made with another matcher is refused."""
        return cls.__new__(cls)._open(matcher, lib.rfms_gallery_load, c_path(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the target rates and the people, without the matcher."""
        call(lib.rfms_gallery_save, self._handle, c_path(path))

    def __getstate__(self) -> tuple[Matcher, bytes]:
        return self._matcher, make_bytes(lib.rfms_gallery_to_bytes, self._handle)

    def __setstate__(self, state: tuple[Matcher, bytes]) -> None:
        matcher, data = state
        self._open(matcher, lib.rfms_gallery_from_bytes, data, len(data))

    @property
    def ids(self) -> list[str]:
        """Everyone's id, in ascending order."""
        info = make("gallery_info", lib.rfms_gallery_describe, self._handle)
        return texts(info.ids)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, person: str) -> bool:
        rows = ffi.new("uint64_t *")
        call(lib.rfms_gallery_rows, self._handle, _id(person), rows)
        return bool(rows[0])

    def enrol(self, person: str, X: ArrayLike) -> None:
        """Enrols a new person from one or more rows."""
        rows = self._rows(X)
        call(lib.rfms_gallery_enrol, self._handle, _id(person), matrix(rows))

    def enrol_with_forest(self, person: str, X: ArrayLike, others: ArrayLike, labels: ArrayLike) -> None:
        """Enrols a person with many rows, and grows trees that tell them from the labelled `others`."""
        rows, background = self._rows(X), Table(self._rows(others), {})
        dataset = background.dataset()
        set_labels(dataset, labels)
        run = options("train", self._matcher._run_options())
        function = lib.rfms_gallery_enrol_with_forest
        call(function, self._handle, _id(person), matrix(rows), dataset, run, monitor())

    def add_rows(self, person: str, X: ArrayLike) -> None:
        """Adds rows to a person, as if they had been enrolled from all their rows at once."""
        rows = self._rows(X)
        call(lib.rfms_gallery_add_rows, self._handle, _id(person), matrix(rows))

    def remove(self, person: str) -> None:
        """Removes a person, and overwrites their template in memory."""
        call(lib.rfms_gallery_remove, self._handle, _id(person))

    def verify(self, person: str, probe: ArrayLike) -> Decision:
        """Is `probe`, one row, this person?"""
        return self._decide(lib.rfms_gallery_verify, _id(person), *self._probe(probe))

    def identify(self, probe: ArrayLike, top: int = 1) -> list[tuple[str, Decision]]:
        """Up to `top` accepted people, best first. None at all means nobody."""
        return self._search(lib.rfms_gallery_identify, probe, top)

    def nearest(self, probe: ArrayLike, top: int = 1) -> list[tuple[str, Decision]]:
        """The `top` people who score highest, whether or not they are accepted."""
        return self._search(lib.rfms_gallery_nearest, probe, top)

    def make_template(self, X: ArrayLike) -> bytes:
        """A template of these rows, for a database of your own. Nobody is enrolled."""
        rows = self._rows(X)
        return make_bytes(lib.rfms_gallery_make_template, self._handle, matrix(rows))

    def export_template(self, person: str) -> bytes:
        """A person's template. It does not hold their id."""
        return make_bytes(lib.rfms_gallery_export_template, self._handle, _id(person))

    def import_template(self, person: str, template: bytes) -> None:
        """Enrols a new person from a template that was made with the same matcher."""
        call(lib.rfms_gallery_import_template, self._handle, _id(person), template, len(template))

    def verify_template(self, template: bytes, probe: ArrayLike) -> Decision:
        """Is `probe` the person of this template?"""
        return self._decide(lib.rfms_gallery_verify_template, template, len(template), *self._probe(probe))

    def _rows(self, X: Any) -> Array:
        """The columns that the matcher needs, of one row or several."""
        if np.ndim(X) == 1:
            X = X.to_frame().T if hasattr(X, "to_frame") else np.asanyarray(X)[None]
        table = self._matcher._table(X)
        needed = self._matcher._model.needed
        if table.categories and not table.categories.keys().isdisjoint(needed):
            raise ValueError("X holds categories where the matcher was trained on numbers")
        return table.dense(needed)

    def _probe(self, probe: ArrayLike) -> tuple[CData, int]:
        rows = np.ascontiguousarray(self._rows(probe), np.float64)
        if len(rows) != 1:
            raise ValueError(f"a probe is one row, not {len(rows)}")
        return ffi.from_buffer("double[]", rows), rows.size

    def _decide(self, function: CData, *arguments: object) -> Decision:
        decision = ffi.new("rfms_decision *")
        call(function, self._handle, *arguments, decision)
        return _decision(decision)

    def _search(self, function: CData, probe: ArrayLike, top: int) -> list[tuple[str, Decision]]:
        found = make("candidates", function, self._handle, *self._probe(probe), top)
        return [(text(it.id), _decision(it.decision)) for it in items(found.items, found.count)]


def _id(person: str) -> bytes:
    if not isinstance(person, str):
        raise TypeError(f"a person's id is a str, not {type(person).__name__}")
    return c_text(person)


def _decision(decision: CData) -> Decision:
    bar = decision.threshold
    threshold = Threshold(bar.score, bar.fmr, bar.people, bar.people_needed)
    return Decision(decision.accepted, decision.score, threshold)
