"""One run's data, and the results that its parts share."""

import pickle
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .measure import run
from .report import say

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")

ROOT = Path(__file__).parents[1]


class MissingData(Exception):
    """A part cannot run without this file."""


class Split(NamedTuple):
    """Training and test rows."""

    x: Array
    y: Array
    test_x: Array
    test_y: Array

    def columns(self, kept: Array) -> "Split":
        return Split(self.x[:, kept], self.y, self.test_x[:, kept], self.test_y)


FILES = ("train_x.npy", "train_y.npy", "test_x.npy", "test_y.npy")


def read_split(folder: Path) -> Split:
    return Split(*(np.asarray(np.load(folder / name, mmap_mode="r")) for name in FILES))


@dataclass(frozen=True)
class Bench:
    """`work` keeps generated data between runs; `scratch` lasts for one. `release` is 0.2.0's Python."""

    data: Path | None
    work: Path
    scratch: Path
    quick: bool
    release: Path | None = None

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    @property
    def seeds(self) -> range:
        return range(self.size(3, 1))

    def once(self, name: str, compute: Callable[[], T]) -> T:
        """A result that several parts need, each in its own process."""
        path = self.scratch / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(compute()))
        result: T = pickle.loads(path.read_bytes())
        return result

    def file(self, *names: str) -> Path:
        """The first of these that the data folder has."""
        for name in names:
            if self.data and (self.data / name).exists():
                return self.data / name
        raise MissingData(names[0])

    def present(self, names: Iterable[str]) -> dict[str, Path]:
        """The files of those real sets that exist."""
        found, absent = {}, []
        for name in names:
            try:
                found[name] = self.file(f"{name}.npz", f"{name}.csv.gz")
            except MissingData:
                absent.append(name)
        if not found:
            raise MissingData("each of its sets")
        if absent:
            say(f"Skipped, as they are absent: {', '.join(absent)}.")
        return found

    def frame(self, name: str) -> tuple[Any, Array]:
        """A real set's features, with text as categories, and its labels."""
        path = self.file(f"{name}.csv.gz", f"{name}.npz")
        if path.suffix == ".npz":
            with np.load(path) as arrays:
                return pd.DataFrame(arrays["X"][:, : self.size(None, 120)]), arrays["y"].ravel()
        table = pd.read_csv(path, keep_default_na=False, nrows=self.size(None, 6000))
        # The keystroke table numbers its recordings.
        x = table.iloc[:, :-1].drop(columns=["sessionIndex", "rep"], errors="ignore")
        text = x.select_dtypes(exclude="number")
        return x.astype(dict.fromkeys(text, "category")), np.array(table.iloc[:, -1].tolist())

    def arrays(self, name: str) -> tuple[Array, Array]:
        """A real set as every peer takes it: float32 with categories as codes, and classes from 0."""
        x, y = self.frame(name)
        return as_numbers(x), np.unique(y, return_inverse=True)[1]

    def blender(self) -> Path:
        """The folder of one run of BiometricBlender, the generator that the RFMS paper used."""
        script, folder = self.file("blender.py"), self.work / "blender"
        if not (folder / FILES[-1]).exists():
            run(sys.executable, script, folder)
        if not self.quick:
            return folder
        small, full = self.scratch / "blender", read_split(folder).columns(np.arange(600))
        small.mkdir(exist_ok=True)
        for name, array, labels in zip(FILES, full, (full.y, full.y, full.test_y, full.test_y), strict=True):
            np.save(small / name, array[labels % 10 == 0])
        return small


def as_numbers(frame: Any) -> Array:
    codes = {name: column.cat.codes for name, column in frame.select_dtypes("category").items()}
    return np.ascontiguousarray(frame.assign(**codes), np.float32)
