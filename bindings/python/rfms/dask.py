"""Screening on several machines. It needs the extra: `pip install "rfms[dask]"`."""

from numbers import Integral
from typing import Any

import numpy as np
from dask import delayed
from numpy.typing import ArrayLike
from sklearn.base import clone

from ._screener import Screener
from ._table import Array


def screen(
    screener: Screener,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Screener:
    """A copy of `screener`, fitted to the Dask array `X` on the current scheduler.

    Each chunk of columns is screened where it is, and the winners meet in a final. Tasks are pure, so the
    result depends on the chunks and the seed, but not on the workers or on which of them are lost.
    """
    if not isinstance(screener.n_features_to_select, Integral):
        raise ValueError(
            "n_features_to_select must be an integer: a final has no unseen rows to choose it on"
        )
    if screener.stability or screener.random_features or len(screener.keep) or len(screener.exclude):
        raise ValueError("stability, random_features, keep and exclude need all the columns on one machine")
    if screener.curve:
        raise ValueError("curve needs all the columns on one machine: a final has no unseen rows")
    if X.ndim != 2 or np.isnan(X.shape).any():
        raise ValueError(f"X must have two dimensions of known size, not the shape {X.shape}")

    screener = clone(screener).set_params(random_state=screener._run_options()["random_seed"])
    per_row = delayed([None if it is None else np.asarray(it) for it in (y, sample_weight, groups)])
    shards = X.rechunk({0: -1}).to_delayed().ravel()
    starts = np.cumsum((0, *X.chunks[1][:-1]))
    heats = [delayed(_heat)(screener, *shard, per_row) for shard in zip(shards, starts, strict=True)]
    fitted: Screener = delayed(_final)(screener, heats, X.shape[1], per_row).compute()
    return fitted


def _heat(screener: Screener, shard: Array, start: int, per_row: list[Any]) -> tuple[Array, Array]:
    """A shard's winners: their places in the whole array, and their cells."""
    if shard.shape[1] <= screener.n_features_to_select:
        return start + np.arange(shard.shape[1]), shard
    winners = clone(screener).fit(shard, *per_row).order_
    return start + winners, shard[:, winners]


def _final(screener: Screener, heats: list[tuple[Array, Array]], width: int, per_row: list[Any]) -> Screener:
    columns, cells = zip(*heats, strict=True)
    fitted: Screener = clone(screener).fit(np.hstack(cells), *per_row)
    fitted._widen(np.concatenate(columns), width)
    return fitted
