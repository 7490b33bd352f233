"""SHAP values against shap's, and ONNX models against onnxruntime."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import rfms
import shap
from rfms import ExtraTreesClassifier, RandomForestClassifier

from benches import trees


def table(rows, classes, seed):
    """Numbers with gaps and infinities, among them some that only a double can tell apart."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    X = rng.standard_normal((rows, 7)) + 0.6 * y[:, None]
    X[:, 1] = 1 + 1e-7 * X[:, 1]
    X[rng.random(X.shape) < 0.1] = np.nan
    X[::50, 2] = np.inf
    return X, y


def with_categories(X):
    """The last two columns become 5 and 80 categories, whose names sort as their codes do."""
    frame = pd.DataFrame(X).rename(columns=str)
    for name, count in ("5", 5), ("6", 80):
        codes = np.nan_to_num(np.floor(X[:, int(name)] * count / 3) % count, nan=-1).astype(int)
        frame[name] = pd.Categorical.from_codes(codes, [f"c{it:02}" for it in range(count)])
    return frame


def test_values_are_those_of_shap_on_the_same_trees(tmp_path):
    X, y = table(400, 2, 0)
    X = X.astype("f4")
    forest = RandomForestClassifier(8, bootstrap=False, smoothing=2).fit(X, y)
    forest.save_onnx(tmp_path / "forest.onnx")
    explainer = shap.TreeExplainer({"trees": trees.read(tmp_path / "forest.onnx", X)})
    values = forest.explain(X[:70], label=1)
    assert values[:, :-1] == pytest.approx(explainer.shap_values(X[:70]), abs=1e-12)
    assert values[:, -1] == pytest.approx(np.full(70, explainer.expected_value), abs=1e-12)
    assert np.array_equal(forest.explain(X[:70], X, label=1), values)
    assert not np.allclose(forest.explain(X[:70], X[y == 1], label=1), values)


@pytest.mark.parametrize("classes", [2, 4])
def test_values_sum_to_the_probability_of_the_right_class(classes, tmp_path):
    X, y = table(300, classes, 1)
    X, y = with_categories(X).rename(columns={"0": "<b>"}), np.array(["10", "9", "8", "7"], object)[y]
    forest = RandomForestClassifier(10, min_samples_leaf=3, exclude=["3"], pos_label="10").fit(X, y)
    forest, probabilities = pickle.loads(pickle.dumps(forest)), forest.predict_proba(X)
    values = forest.explain(X, report=tmp_path / "page.html")
    assert values.shape == (300, 8)
    assert not values[:, 3].any()
    assert values.sum(1) == pytest.approx(
        probabilities[:, 0] if classes == 2 else probabilities.max(1), abs=1e-7
    )
    assert forest.explain(X, label="9").sum(1) == pytest.approx(probabilities[:, -1], abs=1e-7)
    assert np.array_equal(forest.set_params(n_jobs=1).explain(X[:1]), values[:1])
    assert "&lt;b&gt;" in (tmp_path / "page.html").read_text()
    with pytest.raises(ValueError, match="not among classes_"):
        forest.explain(X, label="6")


@pytest.mark.filterwarnings("ignore:column")
def test_an_older_forest_needs_a_background():
    forest = rfms.load(Path(__file__).parents[3] / "tests/data/forest-v1.rfms")
    X = np.random.default_rng(0).uniform(-5, 20, (50, forest.n_features_in_)).round()
    with pytest.raises(ValueError, match="background"):
        forest.explain(X)
    values = np.array([forest.explain(X, X, label=label) for label in forest.classes_])
    assert values[:, :, :-1].any()
    assert values.sum((0, 2)) == pytest.approx(np.ones(50))
    assert values[:, 0, -1] == pytest.approx(values.sum(2).mean(1))


def test_missing_shares_count_gaps_and_unseen_categories(frame):
    forest = RandomForestClassifier(3).fit(*frame)
    rows = frame[0][:2].assign(colour=[None, "red"], town=["Eger", "Pécs"])
    with pytest.warns(UserWarning, match="Eger"):
        assert forest.missing_shares(rows).tolist() == [0.75, 0]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "forest",
    [
        RandomForestClassifier(4),
        RandomForestClassifier(6, min_samples_leaf=2, exclude=["0"]),
        RandomForestClassifier(3, max_depth=0, imbalance_threshold="off"),
        RandomForestClassifier(12, target_tpr=0.9, pos_label="a"),
        ExtraTreesClassifier(12, calibrate=True),
        RandomForestClassifier(6, calibrate=True, target_tnr=0.6, max_depth=2, screen=3),
        RandomForestClassifier(6, calibrate=True, target_tpr=0.6, min_samples_leaf=1),
    ],
)
def test_onnxruntime_gives_the_same_labels_and_probabilities(forest, classes, tmp_path):
    X, y = table(400, classes, 2)
    forest.fit(with_categories(X), np.array(list("abc"))[y] if forest.pos_label else 5 * y - 1)
    forest.save_onnx(tmp_path / "forest.onnx")
    model = onnx.load(tmp_path / "forest.onnx")
    onnx.checker.check_model(model, full_check=True)

    frame = with_categories(table(2000, classes, 3)[0].astype("f4"))
    rows = frame.assign(**{"5": np.nan, "6": np.nan}).to_numpy("f4")
    stored = json.loads({it.key: it.value for it in model.metadata_props}["categories"])
    for column, names in stored.items():
        codes = frame[column].cat.set_categories(names).cat.codes
        rows[:, int(column)] = np.where(codes < 0, np.resize([np.nan, -1, 0.5, len(names)], len(rows)), codes)
        frame[column] = frame[column].cat.set_categories(names)
    session = onnxruntime.InferenceSession(tmp_path / "forest.onnx")
    labels, probabilities = session.run(["label", "probabilities"], {"input": rows})
    assert labels.tolist() == forest.predict(frame).tolist()
    assert np.abs(probabilities - forest.predict_proba(frame)).max() < 1e-6
