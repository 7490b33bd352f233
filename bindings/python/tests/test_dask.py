import os

import dask.array as da
import numpy as np
import pytest
import rfms
from distributed import Client, LocalCluster
from rfms.dask import screen


def test_a_lost_worker_changes_nothing(planted, tmp_path):
    X, y = planted
    shards, marker = da.from_array(X, chunks=(100, 100)), tmp_path / "died"
    expected = screen(rfms.Screener(4), shards, y)
    assert sorted(expected.order_) == [5, 105, 205, 305]
    assert np.array_equal(expected.transform(X), X[:, 5::100])

    def die_once(block, block_id):
        if block_id == (2, 2) and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        found = screen(rfms.Screener(4), shards.map_blocks(die_once, meta=X[:0, :0]), y)
    assert marker.exists()
    np.testing.assert_array_equal(found.scores_, expected.scores_)


@pytest.mark.parametrize("screener", [rfms.Screener(), rfms.Screener(4, stability=5)])
def test_what_a_final_cannot_measure_is_refused(planted, screener):
    with pytest.raises(ValueError, match=r"integer|one machine"):
        screen(screener, da.from_array(planted[0]), planted[1])
