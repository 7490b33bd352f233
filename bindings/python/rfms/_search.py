"""Searching a gallery."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from ._decision import Decision, as_decision
from ._ffi import CData, call, ffi, items, lib, make, monitor, text
from ._matcher import Matcher
from ._table import Array, matrix
from ._training import threads

_CANDIDATES = ffi.typeof("rfms_candidates **")


class Searchable(ABC):
    """The searches of a `Gallery`.

    Scores are exact. A search passes over at most 1 in 10,000 of the people whom scoring everyone would list.
    The first one makes an index, and so takes longer.
    """

    _handle: CData
    _matcher: Matcher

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
        rows, out = self._rows(probe), ffi.new(_CANDIDATES)
        call(lib.rfms_gallery_search, self._handle, matrix(rows), top, nearest, out)
        try:
            return _candidates(out[0])
        finally:
            lib.rfms_candidates_free(out[0])


def _candidates(found: CData) -> list[tuple[str, Decision]]:
    return [(text(found.items[at].id), as_decision(found.items[at].decision)) for at in range(found.count)]
