"""Reading CSV."""

import gzip
import sys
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


def compare(title: str, path: Path) -> None:
    rows, columns = pd.read_csv(path).shape
    table = Table(
        title, f"{rows:,} rows, {columns:,} columns, {path.stat().st_size / 1e6:.0f} MB of plain text."
    )
    ours, theirs = read_time(path), best_time(pd.read_csv, path)
    table.row("rfms, pandas", f"{duration(ours)}, {duration(theirs)}")
    table.row("Speed-up", at_least(theirs / ours, 1, ".1f"))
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
