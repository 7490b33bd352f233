"""Reading CSV."""

import gzip
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from .bench import Bench
from .measure import best_time, run
from .native import read_time
from .report import Table, at_least, at_most, duration

READ = """
import sys
from rfms._ffi import ffi, lib, make
for path in sys.argv[1:]:
    make("dataset", lib.rfms_dataset_read, path.encode(), ffi.NULL, ffi.NULL)
"""


def peer_times(path: Path) -> dict[str, float]:
    import polars
    from pyarrow import csv

    readers: dict[str, Callable[[Path], object]] = {
        "pandas": pd.read_csv,
        "polars": polars.read_csv,
        "pyarrow, blocks of 1 MB": csv.read_csv,
        "pyarrow, blocks of 16 MB": partial(csv.read_csv, read_options=csv.ReadOptions(block_size=2**24)),
    }
    return {name: best_time(read, path, budget=1) for name, read in readers.items()}


def compare(title: str, path: Path) -> None:
    rows, columns = pd.read_csv(path).shape
    table = Table(
        title,
        f"{rows:,} rows, {columns:,} columns, {path.stat().st_size / 1e6:.0f} MB of plain text. All infer "
        "the types, and all but pandas use every core. rfms also turns text into categories, which the "
        "peers leave as strings.",
    )
    ours = read_time(path)
    table.row("rfms", duration(ours))
    for name, theirs in peer_times(path).items():
        speed_up = at_least(theirs / ours, 1, ".1f") if name == "pandas" else f"{theirs / ours:.1f}"
        table.row(name, f"{duration(theirs)}; rfms's speed-up: {speed_up}")
    megabytes = run(sys.executable, "-c", READ, path).megabytes - run(sys.executable, "-c", READ).megabytes
    table.row("Peak memory, to a float64 matrix's", at_most(megabytes / (8e-6 * rows * columns), 2))


def census_csv(bench: Bench) -> None:
    with gzip.open(bench.file("census.csv.gz")) as packed:
        (path := bench.scratch / "census.csv").write_bytes(b"".join(packed.readlines(bench.size(-1, 10**6))))
    compare("census", path)


def wide_csv(bench: Bench) -> None:
    cells = np.random.default_rng(0).standard_normal((bench.size(1000, 20), 10_001))
    cells[:, -1] = cells[:, -1] > 0
    names = ",".join(f"c{column}" for column in range(cells.shape[1]))
    np.savetxt(path := bench.scratch / "wide.csv", cells, "%.6g", ",", header=names, comments="")
    compare("10,000 columns", path)


PARTS = (census_csv, wide_csv)
