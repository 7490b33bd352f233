"""Columns as integer codes and the texts that those stand for. A column's own library makes them."""

import sys
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_CACHED = 10_000
"""Batch after batch declares the same categories. A column's are remembered, unless they are more."""


class Coded(NamedTuple):
    """A column that does not hold numbers."""

    codes: NDArray[np.signedinteger[Any]]
    """Each cell's index into `texts`, or -1 if it is missing."""
    texts: tuple[str, ...]
    is_declared: bool
    """Whether it holds categories, whatever they look like."""

    def counts(self) -> NDArray[np.intp]:
        """The number of rows with each text, and last that of the missing cells."""
        return _counts(self.codes, len(self.texts))

    def used(self) -> "Coded":
        """Without the texts that no row has. If that leaves none, it is of no kind."""
        codes, kept = _used(self.codes, len(self.texts))
        return Coded(codes, tuple(self.texts[at] for at in kept.tolist()), self.is_declared and len(kept) > 0)


def _counts(codes: NDArray[Any], texts: int) -> NDArray[np.intp]:
    return np.roll(np.bincount(np.add(codes, 1, dtype=np.intp), minlength=texts + 1), -1)


def _used(codes: NDArray[Any], texts: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The codes numbered anew without gaps, and the former number of each."""
    kept = np.flatnonzero(_counts(codes, texts)[:-1])
    return (codes if len(kept) == texts else _places_among(kept, codes, texts)), kept


def _places_among(kept: NDArray[Any], codes: NDArray[Any], texts: int) -> NDArray[np.int32]:
    places = np.full(texts + 1, -1, np.int32)
    places[kept] = np.arange(len(kept))
    return places.take(codes)


def category_text(value: object) -> str:
    """One missing value turns a column of integers into floats, so 1.0 and 1 are the same category."""
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


def of_numpy(column: NDArray[Any]) -> Coded:
    """A vector of any type as categories."""
    if column.dtype == object:
        seen: dict[object, int] = {}
        codes = np.array([seen.setdefault(cell, len(seen)) for cell in column], np.intp)
        values = list(seen)
    else:
        distinct, codes = np.unique(column, return_inverse=True)
        values = distinct.tolist()
    return Coded(codes, tuple("" if it is None or it != it else category_text(it) for it in values), True)


class _Same:
    """A key that equals only those of the very same object, and keeps that alive."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def __hash__(self) -> int:
        return id(self.target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.target is self.target


def _index_texts(index: Any) -> tuple[str, ...]:
    if index.inferred_type == "string":
        return tuple(index.to_numpy(object))
    return tuple(map(category_text, index.tolist()))


@lru_cache(maxsize=256)
def _shared_texts(categories: _Same) -> tuple[str, ...]:
    """pandas never changes a column's categories, and shares them with every selection of its rows."""
    return _index_texts(categories.target)


def of_pandas(column: Any, is_declared: bool) -> Coded:
    if column.dtype.name == "category":
        codes, values = column.array.codes, column.dtype.categories
        if len(values) <= MOST_CACHED:
            return Coded(codes, _shared_texts(_Same(values)), True)
        codes, kept = _used(codes, len(values))
        return Coded(codes, _index_texts(values[kept]), True)
    try:
        codes, values = column.factorize()
    except TypeError:
        # Lists and arrays cannot be hashed. The library knows them by their text.
        codes, values = column.map(str, na_action="ignore").factorize()
    return Coded(codes, _index_texts(values), is_declared)


def of_polars(column: Any, is_declared: bool) -> Coded:
    pl = sys.modules["polars"]
    if isinstance(column.dtype, pl.Categorical):
        # Its codes may be those of a list that the whole process shares, so a row with each gives its text.
        codes = _physical(column)
        rows = np.full(int(codes.max(initial=-1)) + 2, -1)
        rows[codes] = np.arange(len(codes))
        kept = np.flatnonzero(rows[:-1] >= 0)
        texts = column[rows[kept]].cast(pl.String).to_list()
        return Coded(_places_among(kept, codes, len(rows) - 1), tuple(texts), True)
    if isinstance(column.dtype, pl.Enum):
        codes, values, is_declared = _physical(column), column.dtype.categories, True
    else:
        if column.dtype == pl.Time:
            # The text that polars would make of a time lacks the fraction of a second.
            column = column.dt.to_string("%H:%M:%S%.6f").str.strip_suffix(".000000")
        column = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
        values = column.drop_nulls().unique().sort()
        codes = _physical(column.cast(pl.Enum(values)))
    if len(values) > MOST_CACHED:
        codes, used = _used(codes, len(values))
        values = values.gather(used)
    return Coded(codes, tuple(values.to_list()), is_declared)


def _physical(column: Any) -> NDArray[np.int32]:
    codes = column.to_physical()
    if codes.null_count():
        codes = codes.cast(sys.modules["polars"].Int32).fill_null(-1)
    return np.asarray(codes.to_numpy(), np.int32)


def is_dictionary(arrow_type: Any) -> bool:
    return bool(sys.modules["pyarrow"].types.is_dictionary(arrow_type))


def of_arrow(column: Any, is_declared: bool) -> Coded:
    """A chunked array. Each chunk may have its own dictionary, and the library merges their texts."""
    pa, is_coded = sys.modules["pyarrow"], is_dictionary(column.type)
    column = column if is_coded else column.dictionary_encode()
    parts, dictionaries, first = [np.empty(0, np.int32)], [pa.array([], column.type.value_type)], 0
    for chunk in column.chunks:
        if not chunk.dictionary.equals(dictionaries[-1]):
            first += len(dictionaries[-1])
            dictionaries.append(chunk.dictionary)
        codes = chunk.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        parts.append(np.where(codes < 0, codes, codes + first) if first else codes)
    codes, values = np.concatenate(parts), pa.chunked_array(dictionaries)
    if len(values) > MOST_CACHED:
        codes, kept = _used(codes, len(values))
        values = values.take(kept)
    if pa.types.is_time(values.type) or pa.types.is_floating(values.type):
        # Arrow would pad a time with zeros, and make a word of NaN.
        known = values.to_pylist()
        texts = ["" if it is None or it != it else category_text(it) for it in known]
    else:
        texts = values.cast(pa.large_string()).fill_null("").to_numpy()
    return Coded(codes, tuple(texts), is_declared or is_coded)
