"""Sparse matrices give the results of their dense form, and are not expanded."""

import numpy as np
import pytest
import rfms
from scipy import sparse


def words(rows, columns, length, classes=2):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % classes
    drawn = rng.integers(columns, size=(rows, length))
    drawn[:, 0] = classes * rng.integers(50, size=rows) + y
    values = rng.integers(-2, 6, drawn.size).astype(float)
    values[rng.random(drawn.size) < 0.02] = np.nan
    places = np.arange(rows).repeat(length), drawn.ravel()
    return sparse.coo_array((values, places), (rows, columns)).tocsr(), y


@pytest.mark.parametrize("kind", [rfms.RandomForestClassifier, rfms.ExtraTreesClassifier])
def test_a_forest_is_that_of_the_dense_form(kind):
    x, y = words(900, 600, 4)
    x = sparse.vstack([x, x[:30], sparse.csr_array((20, 600))], "csr")
    y = np.r_[y, y[:30], np.arange(20) % 2]
    settings = {"n_estimators": 12, "oob_score": True, "permutation_importance": True, "random_state": 0}
    ours, dense = (kind(**settings).fit(cells, y) for cells in (x, x.toarray()))
    assert ours.oob_score_ == dense.oob_score_ > 0.7
    np.testing.assert_array_equal(ours.permutation_importances_, dense.permutation_importances_)
    np.testing.assert_array_equal(ours.predict_proba(x), dense.predict_proba(x.toarray()))
    np.testing.assert_array_equal(ours.missing_shares(x), np.isnan(x.toarray()).mean(axis=1))


def test_a_screen_is_that_of_the_dense_form():
    x, y = words(900, 600, 4)
    ours, dense = (rfms.Screener(20, random_state=0).fit(cells, y) for cells in (x, x.toarray()))
    np.testing.assert_array_equal(ours.order_, dense.order_)
    assert np.mean(ours.order_ < 100) > 0.9


def test_a_forest_takes_ten_billion_cells():
    x, y = words(10_000, 2**20, 10)
    forest = rfms.RandomForestClassifier(1, permutation_importance=True, random_state=0)
    assert forest.fit(x, y).score(x, y) > 0.7
    assert forest.missing_shares(x).max() < 1e-5
