"""Screens of the generated sets, each run once however many parts use it."""

import csv
import hashlib
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import generated
from .bench import Array, Bench, MissingData, read_split
from .judges import svc
from .measure import Run, run
from .native import command
from .report import at_most, duration


class Screen(NamedTuple):
    """A run of `rfms screen`, and the columns that it kept, best first."""

    process: Run
    kept: Array


def screen_file(bench: Bench, *arguments: object, simd: str = "", released: bool = False) -> Screen:
    trees = bench.size((), ("--n-trees", 20))
    process = command(bench, "screen", *arguments, *trees, simd=simd, released=released)
    return Screen(
        process, np.array([row["column"] for row in csv.DictReader(process.output.splitlines())], int)
    )


def screen_folder(
    bench: Bench,
    folder: Path,
    method: str = "adaptive",
    size: int | str = 500,
    seed: int = 0,
    simd: str = "",
    released: bool = False,
) -> Screen:
    files = (folder / "train_x.npy", "--labels", folder / "train_y.npy")
    flags = ("--method", method, "-r", size, "--random-seed", seed)
    name = f"{folder.name}-{method}-{size}-{seed}-{simd}-{released}"
    return bench.once(name, lambda: screen_file(bench, *files, *flags, simd=simd, released=released))


def each_seed(
    bench: Bench, folder: Path, method: str = "adaptive", size: int | str = 500, released: bool = False
) -> list[Screen]:
    return [screen_folder(bench, folder, method, size, seed, released=released) for seed in bench.seeds]


def median_seconds(screens: list[Screen]) -> float:
    return float(np.median([screen.process.seconds for screen in screens]))


def mean_svc(bench: Bench, folder: Path, rankings: list[Array], first: int | None = None) -> float:
    """Each set of columns is judged once in a run."""

    def judge(kept: Array) -> float:
        return svc(read_split(folder).columns(kept))

    sets = [np.sort(ranking[:first]) for ranking in rankings]
    names = [f"{folder.name}-svc-{hashlib.sha256(kept.tobytes()).hexdigest()}" for kept in sets]
    return float(
        np.mean([bench.once(name, partial(judge, it)) for name, it in zip(names, sets, strict=True)])
    )


def share_of_prototype(bench: Bench, seconds: float, target: float) -> str:
    """Of the time that the prototype prints for the paper's screen, which leaves out reading and binning."""
    try:
        script = bench.file("../prototype/screen.py")
    except MissingData:
        return "skipped: the prototype is absent"
    words = (sys.executable, script, generated.paper(bench), bench.size(1000, 100))
    theirs = bench.once("prototype", lambda: float(run(*words).output.split()[0]))
    return f"{at_most(seconds / theirs, target)} of {duration(theirs)}"
