"""Reading Parquet."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from .bench import Bench
from .measure import best_time
from .native import read_time
from .report import Table, at_most, duration


def parquet(bench: Bench) -> None:
    import polars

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
    table = Table(
        "Parquet",
        "As pandas writes it, read on every core.",
        "Table",
        "rfms",
        "polars",
        "pyarrow",
        "Ratio to pyarrow",
    )
    for name, frame in frames.items():
        frame.to_parquet(path := bench.scratch / "table.parquet")
        ours, theirs = read_time(path), best_time(pq.read_table, path, budget=1)
        other = best_time(polars.read_parquet, path, budget=1)
        table.row(name, *map(duration, (ours, other, theirs)), at_most(ours / theirs, 1.5))


PARTS = (parquet,)
