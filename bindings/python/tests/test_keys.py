"""Rows of pandas objects are paired by their indexes."""

import numpy as np
import pandas as pd
import pytest
import rfms
from rfms import RandomForestClassifier
from sklearn.model_selection import cross_val_score, train_test_split

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

KEYS = {
    "texts": pd.Index([f"s{row}" for row in range(300)]),
    "named numbers": pd.RangeIndex(300, name="sample_id"),
    "numbers": pd.Index(np.arange(300) * 3),
    "pairs": pd.MultiIndex.from_product([range(30), range(10)]),
}


def shuffled(column, seed=0):
    return column.sample(frac=1, random_state=seed)


def indexed(blobs, index=None):
    return pd.DataFrame(blobs[0], index), pd.Series(blobs[1], index)


def forest(**parameters):
    return RandomForestClassifier(5, **parameters)


@pytest.mark.parametrize("keys", KEYS)
def test_the_same_keys_in_another_order_are_joined(blobs, keys):
    X, y = indexed(blobs, KEYS[keys])
    rows = pd.Series(np.arange(300), X.index)
    others = {"y": y, "sample_weight": rows % 3 + 1, "groups": rows // 4, "time": rows // 4}
    mixed = {name: shuffled(it, seed) for seed, (name, it) in enumerate(others.items())}
    joined, ordered = (forest(class_weight={0: 0}, oob_score=True).fit(X, **it) for it in (mixed, others))
    assert np.array_equal(joined.predict_proba(X), ordered.predict_proba(X))
    assert joined.oob_score_ == ordered.oob_score_
    assert joined.score(X, mixed["y"]) == joined.score(X, y)
    assert np.array_equal(rfms.Dataset(X, mixed["y"]).y, y)
    assert np.array_equal(rfms.Dataset(blobs[0], y, groups=mixed["groups"]).groups, others["groups"])
    assert rfms.evaluate(forest(), X[::2], y[::2], test=(X[1::2], shuffled(y[1::2]))).accuracy > 0.9


def test_keys_that_repeat_cannot_be_joined(blobs):
    X, y = indexed(blobs, [f"s{row // 2}" for row in range(300)])
    forest().fit(X, y)
    with pytest.raises(ValueError, match="X and y have the same index in another order, and s0 repeats"):
        forest().fit(X, shuffled(y))


def test_row_numbers_are_no_keys(blobs):
    X, y = map(shuffled, indexed(blobs))
    for pair in ((X.reset_index(drop=True), y), (X, y.reset_index(drop=True))):
        with pytest.warns(UserWarning, match=r"paired by position; give y\.loc\[X\.index\]"):
            assert np.array_equal(rfms.Dataset(*pair).y, y)
    X, _, y, _ = train_test_split(X, y, random_state=0)
    assert np.array_equal(rfms.Dataset(X.reset_index(drop=True), y).y, y)
    assert cross_val_score(forest(), X.reset_index(drop=True), y, cv=2).min() > 0.9


def test_folds_that_were_cut_by_position_give_a_warning(blobs):
    X, y = indexed(blobs, KEYS["texts"])
    with pytest.warns(UserWarning, match="some of the same keys in other rows"):
        cross_val_score(forest(), X, shuffled(y), cv=2)
