import numpy as np
import pandas as pd
import pytest
import rfms


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_planted_columns_are_found(planted, method):
    X, y = planted
    screener = rfms.Screener(4, method=method).fit(X, y)
    assert sorted(screener.order_) == sorted(screener.stands_for_) == [5, 105, 205, 305]
    assert np.array_equal(np.isfinite(screener.scores_), screener.get_support())
    assert np.array_equal(screener.transform(X), X[:, 5::100])


def test_columns_are_kept_and_excluded_by_name_or_place(planted):
    X, y = planted
    named = pd.DataFrame(X, columns=["a, b", *map(str, range(399))])
    screener = rfms.Screener(4, keep=["a, b"], exclude=[5]).fit(named, y)
    assert list(screener.get_feature_names_out()) == ["a, b", "104", "204", "304"]
    with pytest.raises(ValueError, match="no column named 'c'"):
        rfms.Screener(keep=["c"]).fit(named, y)


def test_a_screen_of_generated_data_keeps_useful_columns():
    X, y, usefulness = rfms.synth(n_classes=10, n_true_features=10, n_fake_features=60, n_features_out=300)
    assert X.shape == (160, 300)
    assert usefulness[rfms.Screener(20).fit(X, y).order_].mean() > 1.5 * usefulness.mean()
