import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import rfms
from rfms import RandomForestClassifier
from sklearn.model_selection import TimeSeriesSplit

KINDS = [RandomForestClassifier, rfms.ExtraTreesClassifier, rfms.LinearDiscriminant]
LAYOUTS = {
    "column-major": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "list": np.ndarray.tolist,
    **{name: lambda X, name=name: X.astype(name) for name in ("f2", "f4", ">f8", "i1", "u2", "i4", "u8")},
}


def rare_positives(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.15
    return rng.standard_normal((rows, 4)) + y[:, None], y


@pytest.mark.parametrize("layout", LAYOUTS)
def test_type_and_layout_change_nothing(blobs, layout):
    X, y = blobs
    expected, other = RandomForestClassifier(10).fit(X, y).predict_proba(X), LAYOUTS[layout](X)
    model = RandomForestClassifier(10).fit(other, y)
    assert np.array_equal(model.predict_proba(other), expected)
    assert np.array_equal(model.predict_proba(other[3:4]), expected[3:4])


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_cells_are_not_copied(wrap):
    cells = np.random.default_rng(0).integers(9, size=(2000, 1000), dtype=np.int16)[::-1, ::2]
    X, y, model = wrap(cells), cells[:, 0] > 4, RandomForestClassifier(2)
    model.fit(X, y)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cells.nbytes / 4


@pytest.mark.parametrize("kind", KINDS)
def test_single_rows_on_many_threads_match_the_batch(blobs, kind):
    X, y = blobs
    model = pickle.loads(pickle.dumps(kind().fit(X, y)))
    with ThreadPoolExecutor(8) as pool:
        probabilities = np.vstack(list(pool.map(model.predict_proba, X[:, None])))
        labels = np.hstack(list(pool.map(model.predict, X[:, None])))
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)
    assert np.array_equal(labels, y)


def test_a_row_of_the_wrong_width_gets_scikit_learns_error(blobs):
    with pytest.raises(ValueError, match="X has 7 features, but RandomForestClassifier is expecting 8"):
        RandomForestClassifier(2).fit(*blobs).predict_proba(np.zeros((1, 7)))


def test_categories_are_matched_by_value(frame):
    X, y = frame
    model = RandomForestClassifier(30).fit(X, y)
    assert np.array_equal(model.predict(X), y)
    reordered = X.assign(colour=X.colour.cat.set_categories(["red", "pink", "green", "blue"]))
    for other in (reordered, X.astype(object)):
        assert np.array_equal(model.predict_proba(other), model.predict_proba(X))
    unseen, missing = X.assign(colour="pink"), X.assign(colour=None)
    with pytest.warns(UserWarning, match="'pink'"):
        assert np.array_equal(model.predict_proba(unseen), model.predict_proba(missing))


def test_numbered_categories_are_not_taken_for_codes():
    values = np.tile([30, 1, 0], 20)
    model = RandomForestClassifier(10).fit(pd.DataFrame({0: pd.Categorical(values)}), values)
    for X in (values[:, None], pd.DataFrame(values.astype(float))):
        assert np.array_equal(model.predict(X), values)


def test_masked_cells_are_missing(blobs):
    X, y = blobs
    model = RandomForestClassifier(10).fit(X, y)
    masked, missing = np.ma.masked_greater(X, 15), np.where(X > 15, np.nan, X)
    assert np.array_equal(model.predict_proba(masked), model.predict_proba(missing))


@pytest.mark.parametrize("kind", KINDS)
def test_a_class_of_weight_zero_is_never_predicted(blobs, kind):
    X, y = blobs
    model = kind().fit(X, y, sample_weight=y != 0)
    assert model.predict_proba(X).shape == (300, 3)
    assert set(model.predict(X)) == {1, 2}


@pytest.mark.parametrize(
    "remedy", [{"class_weight": "balanced"}, {"class_weight": {True: 6}}, {"bootstrap": "balanced"}]
)
def test_weighting_finds_more_of_a_rare_class(remedy):
    training, (X, y) = rare_positives(1000, 0), rare_positives(2000, 1)
    plain, weighted = (RandomForestClassifier(**it).fit(*training).predict(X[y]) for it in ({}, remedy))
    assert weighted.mean() > plain.mean() + 0.05


def test_a_target_rate_holds_on_new_rows():
    model = RandomForestClassifier(target_tnr=0.8, pos_label=True).fit(*rare_positives(2000, 0))
    X, y = rare_positives(4000, 1)
    assert 1 - model.predict(X[~y]).mean() == pytest.approx(0.8, abs=0.04)
    assert np.array_equal(model.predict(X), model.predict_proba(X)[:, 1] > model.threshold_)


def test_the_imbalance_rule_can_be_turned_off():
    data = rare_positives(500, 0)
    assert RandomForestClassifier(max_depth=1).fit(*data).n_extended_nodes_ > 0
    assert RandomForestClassifier(max_depth=1, imbalance_threshold="off").fit(*data).n_nodes_ == 300


def test_groups_keep_near_copies_out_of_the_estimate():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 5)
    X, y = rng.random((150, 4))[groups] + rng.random((750, 4)) / 1000, rng.integers(2, size=150)[groups]
    model = RandomForestClassifier(oob_score=True)
    order = rng.permutation(750)
    X, y, groups = X[order], y[order], groups[order]
    with pytest.warns(UserWarning, match="near-copies"):
        assert not hasattr(model.fit(X, y), "oob_score_")
    assert model.fit(X, y, groups=groups.astype(str)).oob_score_ < 0.65
    assert not hasattr(RandomForestClassifier().fit(X, y), "oob_score_")


def test_a_screen_inside_training_keeps_the_planted_columns(planted):
    model = RandomForestClassifier(screen=4).fit(*planted)
    assert sorted(model.columns_) == list(np.flatnonzero(model.feature_importances_)) == [5, 105, 205, 305]


def test_only_the_seed_changes_the_forest(blobs):
    first, threaded, reseeded = (
        RandomForestClassifier(**it).fit(*blobs).predict_proba(blobs[0])
        for it in ({"n_jobs": None}, {"n_jobs": 3}, {"random_state": None})
    )
    assert np.array_equal(first, threaded)
    assert not np.array_equal(first, reseeded)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"n_estimators": 0}, "n-trees"), ({"max_features": 1.5}, "max_features"), ({"pos_label": 7}, "'7'")],
)
def test_a_wrong_parameter_is_named(blobs, parameters, message):
    with pytest.raises(ValueError, match=message):
        RandomForestClassifier(**parameters).fit(*blobs)


def test_a_failed_save_is_an_os_error(blobs, tmp_path):
    with pytest.raises(FileNotFoundError):
        RandomForestClassifier(1).fit(*blobs).save(tmp_path / "absent" / "model.rfms")


def test_probabilities_of_many_classes_are_the_trees_votes():
    y = np.arange(600) % 200
    X = (y + np.random.default_rng(0).random(600))[:, None]
    forest = RandomForestClassifier(4).fit(X, y)
    probabilities = forest.predict_proba(X)
    assert set(np.unique(probabilities)) == {0, 0.25, 0.5, 0.75, 1}
    assert np.all(probabilities.sum(1) == 1)
    assert np.array_equal(probabilities.argmax(1), forest.predict(X))


def test_a_target_rate_gets_the_librarys_larger_forest():
    X, y = rare_positives(100, 0)
    auto, given = (RandomForestClassifier(trees, target_tnr=0.9).fit(X, y) for trees in ("auto", 500))
    assert RandomForestClassifier().n_estimators == "auto"
    assert np.array_equal(auto.predict_proba(X), given.predict_proba(X))


def test_scikit_learns_common_values_are_taken(blobs):
    def fitted(weight=None, **parameters):
        return RandomForestClassifier(10, **parameters).fit(*blobs, weight).predict_proba(blobs[0])

    assert np.array_equal(fitted(class_weight="balanced_subsample"), fitted(class_weight="balanced"))
    assert np.array_equal(fitted(2), fitted(np.full(300, 2)))


def test_columns_are_kept_excluded_and_weighed(blobs):
    model = RandomForestClassifier(10, screen=2, keep=[7], exclude=[0]).fit(*blobs)
    assert sorted(model.columns_) == [1, 7]
    model = RandomForestClassifier(20, exclude=[2], max_features=None, permutation_importance=True).fit(
        *blobs
    )
    assert 2 not in model.columns_
    assert sorted(model.permutation_importances_.argsort()[-2:]) == [0, 1]


def test_what_scikit_learn_alone_takes_is_refused_in_its_own_terms(blobs):
    with pytest.raises(
        ValueError, match="bootstrap=False cannot serve row or class weights; use bootstrap=True"
    ):
        RandomForestClassifier(bootstrap=False).fit(*blobs, np.arange(300))
    with pytest.raises(ValueError, match="folds must be a number from 2, not TimeSeriesSplit; give time"):
        rfms.evaluate(RandomForestClassifier(), *blobs, folds=TimeSeriesSplit(3))
