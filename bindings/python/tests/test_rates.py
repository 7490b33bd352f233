import pickle

import numpy as np
import pandas as pd
import pytest
import rfms
from rfms import ExtraTreesClassifier, RandomForestClassifier

from benches.dependence import smote


def population(rows, seed):
    y = np.arange(rows) % 4 == 0
    return np.random.default_rng(seed).standard_normal((rows, 4)) + 0.7 * y[:, None], y


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (0.0, 1.0), ("a, b", "c=1d, e")])
def test_class_weights_shape_the_trees_and_not_the_population(labels):
    (X, y), new = population(2000, 0), population(4000, 1)[0]
    weighted = RandomForestClassifier(100, class_weight=dict(zip(labels, (1, 3), strict=True)))
    y = np.array(labels)[y.astype(int)]
    assert weighted.fit(X, y).predict_proba(new)[:, 1].mean() > 0.3
    weighted.set_params(calibrate=True)
    assert weighted.fit(X, y).predict_proba(new)[:, 1].mean() == pytest.approx(0.25, abs=0.02)


def test_a_class_weight_of_zero_leaves_the_class_out(blobs):
    assert set(RandomForestClassifier(10, class_weight={0: 0, 1: 2}).fit(*blobs).predict(blobs[0])) == {1, 2}


def test_extra_trees_have_an_oob_score():
    model = ExtraTreesClassifier(oob_score=True).fit(*population(1000, 0))
    assert model.oob_score_ == pytest.approx(model.score(*population(4000, 1)), abs=0.04)


def test_what_would_have_no_effect_raises():
    data = population(100, 0)
    with pytest.raises(AttributeError, match="target_tnr"):
        RandomForestClassifier(5).fit(*data).threshold_ = 0.5
    for parameters, reason in [
        ({"oob_score": lambda y, predicted: 0.0}, "oob_score"),
        ({"bootstrap": "balanced", "class_weight": {True: 2}}, "class-weights"),
        ({"screen": "auto", "max_features": 0.5}, "max_features"),
    ]:
        with pytest.raises(ValueError, match=reason):
            RandomForestClassifier(5, **parameters).fit(*data)


def test_a_threshold_moves_and_the_held_out_scores_bear_it_out():
    (X, y), (new, truth) = population(2000, 0), population(4000, 1)
    strict = pickle.loads(pickle.dumps(RandomForestClassifier(100, target_tnr=0.99).fit(X, y)))
    lenient = strict.with_target(target_tpr=0.9)
    assert (lenient.target_tnr, lenient.target_tpr, strict.target_tnr) == (None, 0.9, 0.99)
    assert lenient.predict(new)[truth].mean() == pytest.approx(0.9, abs=0.04)
    assert lenient.predict(new[:1])[0] == lenient.predict(new)[0]
    assert strict.predict(new)[~truth].mean() < 0.02
    flagged = lenient.held_out_scores_ > lenient.threshold_
    assert lenient.rates_.recall == pytest.approx([1 - flagged[~y].mean(), flagged[y].mean()])
    assert all("min-samples-leaf 25" in kind or "min-samples-leaf 5" in kind for kind in strict.tree_kinds_)
    assert strict.tree_kinds_
    with pytest.raises(ValueError, match="give one of"):
        strict.with_target()


@pytest.mark.parametrize("kind", [RandomForestClassifier, rfms.LinearDiscriminant])
def test_a_precision_holds_and_moves_to_a_cost_or_a_value(kind, tmp_path):
    (X, y), (new, truth) = population(8000, 0), population(8000, 1)
    precise = kind(target_precision=0.6).fit(X, y)
    assert precise.prevalence_ == 0.25
    assert truth[precise.predict(new)].mean() == pytest.approx(0.6, abs=0.06)
    assert precise.precision_recall_[-1]["true_positive_rate"] == 1
    precise.with_target(cost_ratio=4, prevalence=0.01).save(tmp_path / "model.rfms")
    cheap = rfms.load(tmp_path / "model.rfms")
    assert (cheap.target_precision, cheap.cost_ratio, cheap.prevalence_) == (None, 4, 0.01)
    assert cheap.threshold_ > precise.threshold_
    assert np.array_equal(cheap.with_target(threshold=0.2).predict(new), cheap.predict_proba(new)[:, 1] > 0.2)
    with pytest.raises(ValueError, match="cannot be reached"):
        precise.with_target(target_precision=0.9, prevalence=0.001)


def test_interpolated_rows_get_a_warning_in_place_of_rates():
    X, y = population(600, 0)
    X, y = np.r_[X, smote(X[y], 3, np.random.default_rng(0))], np.r_[y, [True] * 300]
    with pytest.warns(UserWarning, match="SMOTE"):
        assert RandomForestClassifier(5, oob_score=True).fit(X, y).rates_ is None
    with pytest.raises(ValueError, match="original rows"):
        RandomForestClassifier(5, target_tpr=0.9).fit(X, y)


def test_times_may_be_numbers_dates_or_texts():
    (X, y), days = population(300, 0), pd.date_range("2024-01-01", periods=300)[::-1]
    forest = RandomForestClassifier(5, oob_score=True)
    scores = forest.fit(X, y, time=-np.arange(300)).held_out_scores_
    assert np.isnan(scores).tolist() == [False] * 200 + [True] * 100
    for time in days, days.astype(str), pd.Series(days.tz_localize("UTC")):
        assert np.array_equal(forest.fit(X, y, time=time).held_out_scores_, scores, equal_nan=True)
    assert rfms.evaluate(RandomForestClassifier(5), X, y, time=days).rows == 200
    for time, reason in (days.where(~y), "no value for row 0"), (["soon"] * 300, "time takes"):
        with pytest.raises(ValueError, match=reason):
            forest.fit(X, y, time=time)
    with pytest.raises(ValueError, match="none can be tested"):
        rfms.Screener().fit(X, y, time=np.zeros(300))
