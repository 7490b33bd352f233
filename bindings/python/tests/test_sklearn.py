import numpy as np
import pytest
import rfms
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

ESTIMATORS = [
    rfms.RandomForestClassifier(10),
    rfms.ExtraTreesClassifier(10),
    rfms.LinearDiscriminant(),
    rfms.Screener(2, n_estimators=10),
]


def expected_failures(_estimator):
    reason = "Weights and repeated rows give different random draws, as in scikit-learn's forests."
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda it: type(it).__name__)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_a_grid_search_tunes_a_pipeline(planted):
    pipeline = make_pipeline(rfms.Screener(), rfms.RandomForestClassifier(30))
    search = GridSearchCV(pipeline, {"screener__n_features_to_select": [1, 4]}, cv=3).fit(*planted)
    assert search.best_params_ == {"screener__n_features_to_select": 4}
    assert search.best_score_ > 0.8


def test_categories_pass_through_a_pipeline(frame):
    X, y = frame
    pipeline = make_pipeline(rfms.Screener(1), rfms.RandomForestClassifier(10)).set_output(transform="pandas")
    assert np.array_equal(pipeline.fit(X, y).predict(X), y)
    assert list(pipeline[-1].feature_names_in_) == ["colour"]
