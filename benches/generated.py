"""The generated data. It comes from rfms's generator or from NumPy, so anyone can make it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import rfms
from scipy import sparse

from .bench import FILES, Array, Bench


class Shape(NamedTuple):
    """Of a dense table."""

    rows: int
    columns: int
    classes: int = 2
    zeros: float = 0
    missing: float = 0
    categories: int = 0
    positives: float = 0


def generate(shape: Shape) -> tuple[Any, Array]:
    """Labels that cut a noisy sum of the first ten columns into ranges."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(shape[:2], np.float32)
    x[rng.random(x.shape) < shape.zeros] = 0
    signal = x[:, :10].sum(1)
    signal += 0.3 * signal.std() * rng.standard_normal(len(x))
    shares = [1 - shape.positives] if shape.positives else np.arange(1, shape.classes) / shape.classes
    y = np.digitize(signal, np.quantile(signal, shares))
    x[rng.random(x.shape) < shape.missing] = np.nan
    if not shape.categories:
        return x, y
    names = [f"c{number}" for number in rng.permutation(shape.categories)]
    columns = (pd.qcut(column, shape.categories, names).reorder_categories(sorted(names)) for column in x.T)
    return pd.DataFrame({f"x{place}": column for place, column in enumerate(columns)}), y


def paper(bench: Bench) -> Path:
    """The folder of data like the RFMS paper's: `rfms synth --paper`, with every fourth row held out."""
    folder = bench.scratch / "paper"
    if not (folder / FILES[-1]).exists():
        # Ten classes would all share their locations.
        small: dict[str, Any] = {"n_classes": 10, "n_features_out": 600, "location_sharing_extent": 0}
        x, y, _ = rfms.synth(paper=True, **bench.size({}, small))
        x, held = x.astype(np.float32), np.arange(len(y)) % 4 == 3
        folder.mkdir(exist_ok=True)
        for name, array in zip(FILES, (x[~held], y[~held], x[held], y[held]), strict=True):
            np.save(folder / name, array)
    return folder


def many_classes(bench: Bench) -> Path:
    """The folder of 10,000 people, each with seven training rows and a test row. It takes 3.2 GB.

    Of 400 hidden traits, 100 depend on the person. A column is a weighted geometric mean of four to eight
    traits and of noise.
    """
    folder = bench.size(bench.work, bench.scratch) / "many-classes"
    if (folder / FILES[-1]).exists():
        return folder
    rng, (people, columns) = np.random.default_rng(0), bench.size((10_000, 10_000), (100, 1000))
    traits, personal = 400, 100
    centres, wobble = rng.standard_normal((people, personal)), np.geomspace(0.3, 1.5, personal)
    strength, blends = rng.random(columns, np.float32), np.zeros((traits, columns), np.float32)
    for blend, share in zip(blends.T, strength, strict=True):
        used = rng.permutation(traits)[: rng.integers(4, 9)]
        blend[used] = share * rng.dirichlet(np.ones(len(used)))

    def log_size(values: Array) -> Array:
        return np.asarray(np.log(np.maximum(np.abs(values), 1e-9), dtype=np.float32))

    def rows_of(owners: Array) -> Array:
        hidden = rng.standard_normal((len(owners), traits))
        hidden[:, :personal] = (centres[owners] + wobble * hidden[:, :personal]) / np.hypot(1, wobble)
        noise = log_size(rng.standard_normal((len(owners), columns), np.float32))
        return np.asarray(np.exp(log_size(hidden) @ blends + (1 - strength) * noise))

    folder.mkdir(exist_ok=True)
    for (cells, labels), rows in ((FILES[:2], 7), (FILES[2:], 1)):
        y = rng.permutation(people * rows) % people
        x = np.lib.format.open_memmap(folder / cells, "w+", np.float32, (len(y), columns))
        for first in range(0, len(y), 1000):
            x[first : first + 1000] = rows_of(y[first : first + 1000])
        x.flush()
        np.save(folder / labels, y)
    return folder


def alike_people(count: int, columns: int) -> tuple[Array, Array]:
    """Eight rows of each, which mix 60 hidden traits with noise."""
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal((count, 1, 60)) + 1.2 * rng.standard_normal((count, 8, 60))
    x = hidden @ rng.standard_normal((60, columns)) + 8 * rng.standard_normal((count, 8, columns))
    return x.reshape(-1, columns).astype(np.float32), np.repeat(np.arange(count), 8)


def words(rows: int, columns: int, filled: float, seed: int = 0) -> tuple[Any, Array]:
    """Weights of words in texts of two classes, as CSR.

    A fifth of a text's words are among the first 1% of the columns, and nine in ten of those lean to its
    class. The others are noise.
    """
    rng, length = np.random.default_rng(seed), round(filled * columns)
    y, size = rng.integers(2, size=rows), (rows, length)
    leaning = 2 * rng.integers(columns // 200, size=size) + (y[:, None] ^ (rng.random(size) < 0.1))
    drawn = np.where(rng.random(size) < 0.2, leaning, rng.integers(columns, size=size))
    starts = np.arange(rows + 1, dtype=np.int32) * length
    weights = 1 - rng.random(rows * length, np.float32)
    x = sparse.csr_array((weights, drawn.ravel().astype(np.int32), starts), (rows, columns))
    x.sum_duplicates()
    return x, y


def planted_words(rows: int, columns: int) -> tuple[Any, Array]:
    """CSR noise that is 0.1% filled. The last ten columns are ten times as often filled in one class."""
    rng, y = np.random.default_rng(0), np.arange(rows) % 2
    noise = sparse.random_array((rows, columns - 10), density=0.001, format="csr", random_state=rng)
    planted = rng.random((rows, 10)) < np.where(y, 0.05, 0.005)[:, None]
    return sparse.hstack([noise, planted], "csr"), y
