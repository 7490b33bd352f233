"""What Python adds to the library's time, and screening through Dask."""

import numpy as np
import rfms

from . import generated, peers
from .bench import Bench, read_split
from .measure import best_time, timed
from .native import batch_time, fit_time
from .prediction import row_time
from .report import Table, at_least, at_most, duration
from .screens import each_seed, mean_svc


def overhead(bench: Bench) -> None:
    x, y = bench.arrays("spambase")
    trees = bench.size(100, 5)
    table = Table(
        "Python's overhead",
        "100 trees on spambase. Python and C take turns, and each has its best time.",
        *("Job", "Python", "Beside", "Ratio"),
    )
    forest = rfms.RandomForestClassifier(trees)

    def turn() -> tuple[float, ...]:
        fits = timed(forest.fit, x, y)[0], fit_time(x, y, trees, 0)
        return *fits, best_time(forest.predict_proba, x, budget=0.02), batch_time(forest, x, 0, 0.02)

    fit, c_fit, batch, c_batch = np.min([turn() for _ in range(bench.size(60, 1))], axis=0)
    row = row_time(forest.predict_proba, x)
    onnx = peers.onnx_runtime(peers.onnx_model(peers.scikit_learn(trees).fit(x, y)))
    for job, ours, other, theirs, target in (
        ("`fit`", fit, "C", c_fit, 1.1),
        ("`predict_proba`, all rows", batch, "C", c_batch, 1.1),
        ("`predict_proba`, one row", row, "ONNX Runtime", row_time(onnx, x), 1),
    ):
        table.row(job, duration(ours), f"{other}: {duration(theirs)}", at_most(ours / theirs, target))


def dask_screen(bench: Bench) -> None:
    import dask.array
    from distributed import Client, LocalCluster
    from rfms.dask import screen

    split = read_split(folder := generated.paper(bench))
    table = Table(
        "Dask", "`rfms synth --paper` in four shards, on two local workers. SVC, means of three seeds."
    )
    alone = mean_svc(bench, folder, [it.kept for it in each_seed(bench, folder)])
    table.row("One machine", f"{alone:.1%}")
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        scattered = client.scatter(np.array_split(split.x, 4, axis=1))
        shape = (len(split.x), split.x.shape[1] // 4)
        shards = dask.array.hstack([dask.array.from_delayed(it, shape, split.x.dtype) for it in scattered])
        screeners = (rfms.Screener(bench.size(500, 50), random_state=seed) for seed in bench.seeds)
        runs = [timed(screen, screener, shards, split.y) for screener in screeners]
    accuracy = mean_svc(bench, folder, [screener.order_ for _, screener in runs])
    table.row("Four shards", f"{at_least(accuracy, alone - 0.01, '.1%')} in {duration(runs[-1][0])}")


PARTS = (overhead, dask_screen)
