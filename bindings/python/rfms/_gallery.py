"""Enrolment, verification and identification."""

import copy
import math
import os
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._decision import Decision, Threshold, as_decision, as_threshold, if_known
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
    texts,
)
from ._matcher import Matcher
from ._rows import set_labels
from ._search import Searchable
from ._table import Array, Table, matrix

# Now and then one of a person's own rows is odd, so a long enrolment may have a few without a warning.
_LEAST_QUIET_AGREEMENT = 0.9


class Agreement(NamedTuple):
    """How well one person's rows agree.

    `share` of them look like the same person, and `odd_rows`, counted from 0, do not. `spread` is their
    variance relative to a usual person's, or None for one row.
    """

    share: float
    spread: float | None
    odd_rows: list[int]


class OddRowsWarning(UserWarning):
    """Some of the rows that were enrolled look like somebody else's."""


class _Target:
    """One of a gallery's target rates. Setting it takes effect at once."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, gallery: "Gallery | None", _owner: type) -> Any:
        return self if gallery is None else gallery._targets()[self.name]

    def __set__(self, gallery: "Gallery", rate: float | None) -> None:
        rates = options("gallery", {**gallery._targets(), self.name: rate})
        call(lib.rfms_gallery_set_options, gallery._handle, rates)


class Gallery(Searchable):
    """People enrolled with one fitted `Matcher`. It keeps templates, never rows. Any threads may share it.

    Rows and probes have all the columns that the matcher was fitted on. `target_fmr` is the share of false
    claims that `verify` accepts, and `target_fpir` the share of strangers for whom `identify` names somebody.
    `target_forgery_rate` is the share of skilled forgeries that pass, for a matcher that learnt from some.
    """

    target_fmr = _Target()
    target_fpir = _Target()
    target_forgery_rate = _Target()

    def __init__(
        self,
        matcher: Matcher,
        *,
        target_fmr: float = 0.001,
        target_fpir: float = 0.01,
        target_forgery_rate: float | None = None,
    ) -> None:
        rates = {
            "target_fmr": target_fmr,
            "target_fpir": target_fpir,
            "target_forgery_rate": target_forgery_rate,
        }
        self._open(matcher, lib.rfms_gallery_new, options("gallery", rates))

    def _targets(self) -> dict[str, float | None]:
        info = make("gallery_info", lib.rfms_gallery_summarise, self._handle)
        return {
            name: if_known(getattr(info, name))
            for name in ("target_fmr", "target_fpir", "target_forgery_rate")
        }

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
        return int(make("gallery_info", lib.rfms_gallery_summarise, self._handle).people)

    def __contains__(self, person: str) -> bool:
        return self.rows(person) > 0

    def rows(self, person: str) -> int:
        """The number of rows that a person is enrolled from, or 0 if nobody has this id."""
        rows = ffi.new("uint64_t *")
        call(lib.rfms_gallery_rows, self._handle, _id(person), rows)
        return int(rows[0])

    def agreement(self, X: ArrayLike, person: str | None = None) -> Agreement:
        """How well rows agree with an enrolled `person` or, without one, with each other. Nothing changes."""
        return self._agreement(self._rows(X), person)

    def enrol(self, person: str, X: ArrayLike) -> Agreement:
        """Enrols a new person from one or more rows. Rows unlike the training rows raise `ValueError`."""
        rows = self._rows(X)
        agreement = self._checked(rows, person, is_new=True)
        call(lib.rfms_gallery_enrol, self._handle, _id(person), matrix(rows))
        return agreement

    def enrol_with_forest(self, person: str, X: ArrayLike, others: ArrayLike, labels: ArrayLike) -> Agreement:
        """Enrols a person with many rows, and grows trees that tell them from the labelled `others`."""
        rows, background = self._rows(X), Table(self._rows(others), {})
        agreement = self._checked(rows, person, is_new=True)
        dataset = background.dataset()
        set_labels(dataset, labels)
        run = options("train", self._matcher._run_options())
        function = lib.rfms_gallery_enrol_with_forest
        call(function, self._handle, _id(person), matrix(rows), dataset, run, monitor())
        return agreement

    def add_rows(self, person: str, X: ArrayLike, half_life: float = math.inf) -> Agreement:
        """Adds rows to a person without a forest. `half_life` new rows halve the weight of the old ones."""
        rows = self._rows(X)
        agreement = self._checked(rows, person, is_new=False)
        call(lib.rfms_gallery_update, self._handle, _id(person), matrix(rows), half_life)
        return agreement

    def remove(self, person: str) -> None:
        """Removes a person, and overwrites their template in memory."""
        call(lib.rfms_gallery_remove, self._handle, _id(person))

    def verify(self, person: str, probe: ArrayLike) -> Decision:
        """Is `probe` this person? It is one row, or several of one attempt."""
        rows = self._rows(probe)
        return self._decide(lib.rfms_gallery_verify_rows, _id(person), matrix(rows))

    def verify_threshold(self, rows: int) -> Threshold:
        """The threshold of `verify` for one probe row, and a person enrolled from so many rows."""
        return self._ask_threshold(lib.rfms_gallery_verify_threshold, rows)

    def identify_threshold(self, rows: int) -> Threshold:
        """The threshold of `identify` likewise, at the gallery's present size."""
        return self._ask_threshold(lib.rfms_gallery_identify_threshold, rows)

    def make_template(self, X: ArrayLike) -> bytes:
        """A template of these rows, for a database of your own. Nobody is enrolled."""
        rows = self._rows(X)
        return make_bytes(lib.rfms_gallery_make_template, self._handle, matrix(rows))

    def update_template(self, template: bytes, X: ArrayLike, half_life: float = math.inf) -> bytes:
        """The template with these rows added, as by `add_rows`. Nobody is enrolled."""
        rows = self._rows(X)
        function = lib.rfms_gallery_update_template
        return make_bytes(function, self._handle, template, len(template), matrix(rows), half_life)

    def export_template(self, person: str) -> bytes:
        """A person's template. It does not hold their id."""
        return make_bytes(lib.rfms_gallery_export_template, self._handle, _id(person))

    def import_template(self, person: str, template: bytes) -> None:
        """Enrols a new person from a template that was made with the same matcher."""
        call(lib.rfms_gallery_import_template, self._handle, _id(person), template, len(template))

    def verify_template(self, template: bytes, probe: ArrayLike) -> Decision:
        """Is `probe` the person of this template?"""
        rows = self._rows(probe)
        return self._decide(lib.rfms_gallery_verify_template_rows, template, len(template), matrix(rows))

    def _rows(self, X: Any) -> Array:
        """The columns that the matcher needs, of one row or several."""
        if np.ndim(X) == 1:
            X = X.to_frame().T if hasattr(X, "to_frame") else np.asanyarray(X)[None]
        table = self._matcher._table(X)
        needed = self._matcher._model.needed
        if table.categories and not table.categories.keys().isdisjoint(needed):
            raise ValueError("X holds categories where the matcher was trained on numbers")
        return table.dense(needed)

    def _agreement(self, rows: Array, person: str | None) -> Agreement:
        known = ffi.NULL if person is None else _id(person)
        found = make("agreement", lib.rfms_gallery_agreement, self._handle, known, matrix(rows))
        return Agreement(
            found.share, if_known(found.spread), items(found.odd_rows.items, found.odd_rows.count)
        )

    def _checked(self, rows: Array, person: str, is_new: bool) -> Agreement:
        """It warns before anything changes, so that a caller who makes the warning an error enrols nobody."""
        agreement = self._agreement(rows, None if is_new else person)
        if agreement.share < _LEAST_QUIET_AGREEMENT:
            message = f"the odd rows {agreement.odd_rows} of {len(rows)} do not look like {person!r}"
            warnings.warn(message, OddRowsWarning, stacklevel=3)
        return agreement

    def _ask_threshold(self, function: CData, rows: int) -> Threshold:
        threshold = ffi.new("rfms_threshold *")
        call(function, self._handle, rows, threshold)
        return as_threshold(threshold)

    def _decide(self, function: CData, *arguments: object) -> Decision:
        verdict = ffi.new("rfms_verdict *")
        call(function, self._handle, *arguments, verdict)
        return as_decision(verdict)


def _id(person: str) -> bytes:
    if not isinstance(person, str):
        raise TypeError(f"a person's id is a str, not {type(person).__name__}")
    return c_text(person)
