"""Parquet files and sparse matrices."""

import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import rfms
from scipy import sparse

from .bench import Bench
from .measure import best_time, run
from .native import read_time
from .report import Table, at_most, duration, verdict

# Ten columns are ten times as often filled in the rows of one class.
SCREEN_SPARSE = """
import sys
import numpy as np, rfms
from scipy import sparse
rows, columns = map(int, sys.argv[1:])
rng, y = np.random.default_rng(0), np.arange(rows) % 2
noise = sparse.random_array((rows, columns - 10), density=0.001, format="csr", random_state=rng)
planted = rng.random((rows, 10)) < np.where(y, 0.05, 0.005)[:, None]
screener = rfms.Screener(100).fit(sparse.hstack([noise, planted], "csr"), y)
print((screener.order_ >= columns - 10).sum())
"""


def parquet(bench: Bench) -> None:
    rng = np.random.default_rng(0)

    def measurements(rows: int, columns: int) -> Any:
        cells = pd.DataFrame(rng.standard_normal((rows, columns))).add_prefix("c")
        return cells.assign(label=np.arange(rows) % 2)

    frames = {
        "100 columns": measurements(bench.size(200_000, 200), 100),
        "10,000 columns": measurements(1000, bench.size(10_000, 20)),
    }
    if bench.data and (census := bench.data / "census.csv.gz").exists():
        frames["census"] = pd.read_csv(census, nrows=bench.size(None, 6000))
    table = Table("Parquet", "As pandas writes it.", "Table", "rfms", "pyarrow", "Ratio")
    for name, frame in frames.items():
        frame.to_parquet(path := bench.scratch / "table.parquet")
        ours, theirs = read_time(path), best_time(pq.read_table, path, budget=1)
        table.row(name, duration(ours), duration(theirs), at_most(ours / theirs, 1.5))


def sparse_words(bench: Bench) -> None:
    with np.load(bench.file("basehock.npz")) as arrays:
        x, y = arrays["X"][:, : bench.size(None, 120)], arrays["y"].ravel()
    dense, compressed = (rfms.Screener(100).fit(cells, y) for cells in (x, sparse.csr_array(x)))
    is_same = np.array_equal(dense.order_, compressed.order_)
    is_same &= np.array_equal(dense.scores_, compressed.scores_, equal_nan=True)
    table = Table("basehock", f"Counts of words, {np.count_nonzero(x) / x.size:.1%} filled.")
    table.row("Rankings, dense and sparse", verdict("equal" if is_same else "different", "equal", is_same))


def sparse_wide(bench: Bench) -> None:
    rows, columns = bench.size((20_000, 200_000), (1000, 3000))
    screened = run(sys.executable, "-c", SCREEN_SPARSE, rows, columns)
    table = Table("A wide sparse matrix", f"{rows:,} rows, {columns:,} columns, 0.1% filled; 100 are kept.")
    table.row("Time", duration(screened.seconds))
    table.row("Planted columns found, of 10", screened.output.strip())
    table.row("Peak memory of the process, GB", at_most(screened.megabytes / 1000, 2))


PARTS = (parquet, sparse_words, sparse_wide)
