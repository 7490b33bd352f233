"""Searching a gallery."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from ._decision import Decision, as_decision
from ._ffi import CData, call, ffi, items, lib, make, monitor, text
from ._matcher import Matcher
from ._table import Array, matrix, row_matrix
from ._training import threads

_CANDIDATES = ffi.typeof("rfms_candidates **")
_search, _free, _NULL = lib.rfms_gallery_search, lib.rfms_candidates_free, ffi.NULL


class Searchable(ABC):
    """The searches of a `Gallery`.

    Scores are exact. A search passes over at most 1 in 10,000 of the people whom scoring everyone would list.
    The first one makes an index, and so takes longer.
    """

    _handle: CData
    _matcher: Matcher
    _plain_width: int
    """The width of the arrays that are their own needed columns, or -1 if none are."""

    @abstractmethod
    def _rows(self, X: Any) -> Array:
        """The columns that the matcher needs, of one row or several."""

    def identify(self, probe: ArrayLike, top: int = 1) -> list[tuple[str, Decision]]:
        """Up to `top` accepted people for one attempt, best first. None at all means nobody."""
        return self._search(probe, top, False)

    def nearest(self, probe: ArrayLike, top: int = 1) -> list[tuple[str, Decision]]:
        """The `top` people who score highest, whether or not they are accepted."""
        return self._search(probe, top, True)

    def identify_each(self, X: ArrayLike, top: int = 1) -> list[list[tuple[str, Decision]]]:
        """What `identify` gives for each row on its own. It runs on the matcher's `n_jobs` threads."""
        rows, jobs = self._rows(X), threads(self._matcher.n_jobs)
        function = lib.rfms_gallery_identify_each
        found = make("identified", function, self._handle, matrix(rows), top, jobs, monitor())
        return [_candidates(search) for search in items(found.items, found.count)]

    def duplicates(self, false_pairs: float = 0.1) -> list[tuple[str, str, float]]:
        """The pairs of ids that look like one person, with their scores, best first.

        `false_pairs` is how many pairs of different people to expect in the list, over the whole gallery. It
        takes a search for each person, on the matcher's `n_jobs` threads, so its time grows with the square
        of their number.
        """
        jobs = threads(self._matcher.n_jobs)
        found = make("duplicates", lib.rfms_gallery_duplicates, self._handle, false_pairs, jobs, monitor())
        return [(text(it.first), text(it.second), it.score) for it in items(found.items, found.count)]

    def _search(self, probe: ArrayLike, top: int, nearest: bool) -> list[tuple[str, Decision]]:
        view, out = row_matrix(probe, self._plain_width), ffi.new(_CANDIDATES)
        if view is None:
            rows = self._rows(probe)
            view = matrix(rows)
        # Room for an error costs time, so only a search that has failed is repeated with it.
        if _search(self._handle, view, top, nearest, out, _NULL):
            call(_search, self._handle, view, top, nearest, out)
        found = out[0]
        try:
            return _candidates(found)
        finally:
            _free(found)


def _candidates(found: CData) -> list[tuple[str, Decision]]:
    candidates, listed = found.items, []
    for at in range(found.count):
        candidate = candidates[at]
        listed.append((text(candidate.id), as_decision(candidate.decision)))
    return listed
