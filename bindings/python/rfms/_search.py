"""Searching a gallery."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import ArrayLike

from ._decision import Decision, as_decision
from ._ffi import CData, lib, make, text
from ._table import Array, matrix


class Searchable(ABC):
    """The searches of a `Gallery`."""

    _handle: CData

    @abstractmethod
    def _rows(self, X: Any) -> Array:
        """The columns that the matcher needs, of one row or several."""

    def identify(self, probe: ArrayLike, top: int = 1) -> list[tuple[str, Decision]]:
        """Up to `top` accepted people for one attempt, best first. None at all means nobody."""
        return self._search(lib.rfms_gallery_identify_rows, probe, top)

    def nearest(self, probe: ArrayLike, top: int = 1) -> list[tuple[str, Decision]]:
        """The `top` people who score highest, whether or not they are accepted."""
        return self._search(lib.rfms_gallery_nearest_rows, probe, top)

    def _search(self, function: CData, probe: ArrayLike, top: int) -> list[tuple[str, Decision]]:
        rows = self._rows(probe)
        found = make("candidates", function, self._handle, matrix(rows), top)
        return [(text(found.items[at].id), as_decision(found.verdicts[at])) for at in range(found.count)]
