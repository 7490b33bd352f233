"""Enrolment, verification and identification."""

import copy
import math
import os
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._dataset import Dataset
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
from ._frames import as_frame, is_a
from ._keys import paired
from ._matcher import Matcher
from ._rows import group_indexes, set_labels
from ._search import Searchable
from ._table import Array, Table, is_plain, matrix
from ._training import threads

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


class ImpliedFmr(NamedTuple):
    """The false match rate of a gallery's people among each other, at the matcher's thresholds alone.

    It is None for fewer than two. If it `is_far_above` the target, the gallery asks more of each claim, and
    the matcher should be adapted.
    """

    fmr: float | None
    is_far_above: bool


class Conversion(NamedTuple):
    """What converting a gallery measured on so many held-out `people`, and who moved without their forest."""

    people: int
    old_eer: float
    converted_eer: float
    enrolled_again_eer: float
    lost_forests: list[str]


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

    An array of rows or probes has all the columns that the matcher was fitted on. A frame is matched by name,
    and needs only the matcher's `column_names_`. `target_fmr` is the share of false claims that `verify`
    accepts, and `target_fpir` the share of strangers for whom `identify` names somebody.
    `target_forgery_rate` is the share of skilled forgeries that pass, for a matcher that learnt from some.
    """

    target_fmr = _Target()
    target_fpir = _Target()
    target_forgery_rate = _Target()
    conversion: Conversion | None = None
    """What `converted` found, in the gallery that it returned."""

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
        info = self._audit(1)
        return {
            name: if_known(getattr(info, name))
            for name in ("target_fmr", "target_fpir", "target_forgery_rate")
        }

    def _open(self, matcher: Matcher, function: CData, *arguments: object) -> Self:
        check_is_fitted(matcher)
        self._adopt(matcher)
        self._handle = make("gallery", function, matcher._model.handle, *arguments)
        return self

    def _adopt(self, matcher: Matcher) -> None:
        # A copy, so that fitting the caller's matcher again leaves the gallery as it is.
        self._matcher, width = copy.copy(matcher), matcher.n_features_in_
        is_whole = matcher._for_arrays is not None and np.array_equal(matcher._model.needed, np.arange(width))
        self._plain_width = width if is_whole else -1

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
        return int(self._audit(1).people)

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

    def enrol(
        self, person: str, X: ArrayLike, *, groups: ArrayLike | None = None, replace: bool = False
    ) -> Agreement:
        """Enrols a new person from one or more rows or, with `replace`, starts a person anew in one step.

        `groups` are the rows' sessions; without them, all are of one. Rows of several people, or unlike the
        training rows, raise `ValueError`.
        """
        return self._put(person, X, groups, lib.RFMS_PUT_REPLACE if replace else lib.RFMS_PUT_NEW, math.inf)

    def enrol_with_forest(self, person: str, X: ArrayLike, others: ArrayLike, labels: ArrayLike) -> Agreement:
        """Enrols a person with many rows, and grows trees that tell them from the labelled `others`."""
        rows, background = self._rows(X), Table(self._rows(others), {})
        agreement = self._checked(rows, person, is_new=True)
        dataset = background.dataset()
        set_labels(dataset, *paired(others, labels=labels))
        run = options("train", self._matcher._run_options())
        function = lib.rfms_gallery_enrol_with_forest
        call(function, self._handle, _id(person), matrix(rows), dataset, run, monitor())
        return agreement

    def add_rows(
        self, person: str, X: ArrayLike, half_life: float = math.inf, *, groups: ArrayLike | None = None
    ) -> Agreement:
        """Adds rows to a person without a forest. `half_life` new rows halve the weight of the old ones.

        Rows that are more likely somebody else's raise `ValueError`.
        """
        return self._put(person, X, groups, lib.RFMS_PUT_ADD, half_life)

    def _put(
        self, person: str, X: ArrayLike, groups: ArrayLike | None, how: int, half_life: float
    ) -> Agreement:
        rows, sessions = self._rows(X), _sessions(X, groups)
        agreement = self._checked(rows, person, is_new=how != lib.RFMS_PUT_ADD, depth=4)
        call(lib.rfms_gallery_put, self._handle, _id(person), matrix(rows), _column(sessions), how, half_life)
        return agreement

    def converted(
        self,
        matcher: Matcher,
        X: ArrayLike | Dataset,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        forged: ArrayLike | None = None,
    ) -> Self:
        """A new gallery with the same people and targets, for a retrained or adapted `matcher`.

        The labelled rows have the columns of both matchers, and come from the device that enrolled this
        gallery. It raises `ValueError` if, among held-out people, converted templates are worse than the old
        ones or cannot keep the FMR. What cannot move, such as a forest, gives a warning.
        """
        check_is_fitted(matcher)
        rows, out, new = (
            Dataset._described(X, y, groups, forged),
            ffi.new("rfms_conversion **"),
            type(self).__new__(type(self)),
        )
        job = matcher._model.handle, rows._handle, threads(matcher.n_jobs), monitor(), out
        new._handle = make("gallery", lib.rfms_gallery_convert, self._handle, *job)
        found = ffi.gc(out[0], lib.rfms_conversion_free)
        rates = found.old_eer, found.converted_eer, found.enrolled_again_eer
        new._adopt(matcher)
        new.conversion = Conversion(found.people, *rates, texts(found.lost_forests))
        for note in texts(found.notes):
            warnings.warn(note, stacklevel=2)
        return new

    def remove(self, person: str) -> None:
        """Removes a person, and overwrites their template in memory."""
        call(lib.rfms_gallery_remove, self._handle, _id(person))

    def verify(self, person: str, probe: ArrayLike) -> Decision:
        """Is `probe` this person? It is one row, or several of one attempt."""
        rows = self._rows(probe)
        return self._decide(lib.rfms_gallery_verify_rows, _id(person), matrix(rows))

    def explain(self, person: str, X: ArrayLike) -> Array:
        """For each training column, its log likelihood ratio for this claim, given the other columns.

        The most negative speak most against the claim. A value that is impossible, or made a row unusual,
        gets -inf. It is for operators: never show it to a claimant, whom it would teach what to change.
        """
        rows, ratios = self._rows(X), np.empty(self._matcher._model.width)
        out = ffi.from_buffer("double[]", ratios)
        call(lib.rfms_gallery_explain, self._handle, _id(person), matrix(rows), out, len(ratios))
        return ratios

    @property
    def implied_fmr(self) -> ImpliedFmr:
        """What its own people imply for attempts of one row. Watch it for a change of device."""
        audit = self._audit(1)
        return ImpliedFmr(if_known(audit.implied_fmr), audit.far_above_target)

    def verify_threshold(self, rows: int) -> Threshold:
        """The threshold of `verify` for one probe row, and a person enrolled from so many rows."""
        audit = self._audit(rows)
        return as_threshold(audit.verify)

    def identify_threshold(self, rows: int) -> Threshold:
        """The threshold of `identify` likewise, at the gallery's present size."""
        audit = self._audit(rows)
        return as_threshold(audit.identify)

    def make_template(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> bytes:
        """A template of these rows, for a database of your own. Nobody is enrolled."""
        rows, sessions = self._rows(X), _sessions(X, groups)
        self._checked(rows, None, is_new=True)
        return make_bytes(lib.rfms_gallery_make_template, self._handle, matrix(rows), _column(sessions))

    def update_template(
        self, template: bytes, X: ArrayLike, half_life: float = math.inf, *, groups: ArrayLike | None = None
    ) -> bytes:
        """The template with these rows added, as by `add_rows`. Nobody is enrolled."""
        rows, sessions = self._rows(X), _sessions(X, groups)
        self._checked(rows, None, is_new=True)
        newer = matrix(rows), _column(sessions), half_life
        return make_bytes(lib.rfms_gallery_update_template, self._handle, template, len(template), *newer)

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
        if type(X) is np.ndarray:
            rows = X[None] if X.ndim == 1 else X
            if is_plain(rows) and rows.shape[1] == self._plain_width:
                return rows
        if is_a(X, "pandas", "Series"):
            X = X.to_frame().T
        elif not isinstance(X, Dataset) and as_frame(X) is None and np.ndim(X) == 1:
            X = np.asanyarray(X)[None]
        return self._matcher._model.needed_cells(self._matcher._rows(X, by_name=True))

    def _agreement(self, rows: Array, person: str | None) -> Agreement:
        known = ffi.NULL if person is None else _id(person)
        found = make("agreement", lib.rfms_gallery_agreement, self._handle, known, matrix(rows))
        return Agreement(
            found.share, if_known(found.spread), items(found.odd_rows.items, found.odd_rows.count)
        )

    def _checked(self, rows: Array, person: str | None, is_new: bool, depth: int = 3) -> Agreement:
        """It warns before anything changes, so that a caller who makes the warning an error enrols nobody."""
        agreement = self._agreement(rows, None if is_new else person)
        if agreement.share < _LEAST_QUIET_AGREEMENT:
            owner = "the others" if person is None else repr(person)
            message = f"the odd rows {agreement.odd_rows} of {len(rows)} do not look like {owner}"
            warnings.warn(message, OddRowsWarning, stacklevel=depth)
        return agreement

    def _audit(self, rows: int) -> CData:
        audit = ffi.new("rfms_audit *")
        call(lib.rfms_gallery_audit, self._handle, rows, audit)
        return audit

    def _decide(self, function: CData, *arguments: object) -> Decision:
        decision = ffi.new("rfms_decision *")
        call(function, self._handle, *arguments, decision)
        return as_decision(decision)


def _sessions(X: ArrayLike, groups: ArrayLike | None) -> Array | None:
    return None if groups is None else group_indexes(*paired(X, groups=groups))[:, None]


def _column(values: Array | None) -> CData:
    return ffi.NULL if values is None else matrix(values)


def _id(person: str) -> bytes:
    if not isinstance(person, str):
        raise TypeError(f"a person's id is a str, not {type(person).__name__}")
    return c_text(person)
