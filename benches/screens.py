"""Screens of the generated sets, each run once however many parts use it."""

import csv
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .bench import Array, Bench
from .measure import Run, run
from .native import command


class Screen(NamedTuple):
    """A run of `rfms screen`, and the columns that it kept, best first."""

    process: Run
    kept: Array


def screen_file(bench: Bench, *arguments: object, simd: str = "") -> Screen:
    process = command(bench, "screen", *arguments, *bench.size((), ("--n-trees", 20)), simd=simd)
    return Screen(
        process, np.array([row["column"] for row in csv.DictReader(process.output.splitlines())], int)
    )


def screen_folder(
    bench: Bench, folder: Path, method: str = "adaptive", size: int | str = 500, seed: int = 0, simd: str = ""
) -> Screen:
    files = (folder / "train_x.npy", "--labels", folder / "train_y.npy")
    flags = ("--method", method, "-r", size, "--random-seed", seed)
    name = f"{folder.name}-{method}-{size}-{seed}-{simd}"
    return bench.once(name, lambda: screen_file(bench, *files, *flags, simd=simd))


def blender_screens(bench: Bench, method: str) -> list[Screen]:
    """500 columns, for each seed."""
    return [screen_folder(bench, bench.blender(), method, seed=seed) for seed in bench.seeds]


def median_seconds(screens: list[Screen]) -> float:
    return float(np.median([screen.process.seconds for screen in screens]))


def prototype_seconds(bench: Bench) -> float:
    """The time that the prototype prints for the paper's screen, which leaves out reading and binning."""
    words = (sys.executable, bench.file("../prototype/screen.py"), bench.blender(), bench.size(1000, 10))
    return bench.once("prototype", lambda: float(run(*words).output.split()[0]))
