"""Generated data with a known truth."""

import numpy as np

from ._ffi import call, ffi, items, lib, make, monitor, options
from ._table import Array
from ._training import run_options


def synth(
    *,
    paper: bool = False,
    n_jobs: int | None = -1,
    random_state: int | np.random.RandomState | None = 0,
    **settings: float | str,
) -> tuple[Array, Array, Array]:
    """Generates many weak, overlapping features: `X`, `y`, and each column's true usefulness from 0 to 1.

    `settings` are the flags of `rfms synth`, such as `n_classes=20`. `paper` starts from the regime of the
    RFMS paper's benchmark. The rows are sorted by class.
    """
    values = options("synth", {**settings, **run_options(random_state, n_jobs)}, "_paper" if paper else "")
    dataset = make("dataset", lib.rfms_synth, values, monitor())
    info = make("dataset_info", lib.rfms_dataset_describe, dataset)
    X = np.empty((info.rows, info.schema.columns))
    call(lib.rfms_dataset_cells, dataset, monitor(), ffi.from_buffer("double[]", X), X.size)
    return X, np.array(items(info.labels.indexes, info.rows)), np.array(items(info.usefulness, X.shape[1]))
