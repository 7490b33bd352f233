import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import rfms
from sklearn.base import clone

MODELS = [
    rfms.RandomForestClassifier(7, max_depth=3, max_samples=1.0, class_weight={1: 2.0}, keep=(7,), screen=4),
    rfms.RandomForestClassifier(5, screen=3, screen_params={"step_size": 4}, bootstrap="balanced"),
    rfms.ExtraTreesClassifier(5, exclude=(2, 3), max_features=2, oob_score=True, random_state=4),
    rfms.LinearDiscriminant(2, shrinkage=0.5),
]


def reloaded(model, folder):
    model.save(folder / "model.rfms")
    return rfms.load(folder / "model.rfms")


@pytest.mark.parametrize("model", MODELS)
def test_a_loaded_model_is_the_one_that_was_saved(model, blobs, tmp_path):
    X, y = blobs
    model = clone(model).fit(X, y)
    loaded = pickle.loads(pickle.dumps(reloaded(model, tmp_path)))
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.predict(X[:1]), model.predict(X[:1]))
    with pytest.raises(ValueError, match="X has 7 features"):
        loaded.predict(X[:, 1:])


def test_a_loaded_model_matches_a_frames_columns_by_name(frame, tmp_path):
    X, y = frame
    model = rfms.RandomForestClassifier(10, screen=2, keep=["town"], target_tpr=0.9, pos_label="yes").fit(
        X, y
    )
    loaded, expected = reloaded(model, tmp_path), model.predict(X)
    assert (sorted(loaded.column_names_), loaded.threshold_) == (["colour", "town"], model.threshold_)
    few = X[["town", "colour"]]
    for rows in (X, few, few.rename(columns=str.upper), pl.from_pandas(few), X.to_numpy()):
        assert np.array_equal(loaded.predict(rows), expected)
    with pytest.raises(ValueError, match="lacks the column 'colour'"):
        loaded.predict(X[["town"]])


def test_a_loaded_matcher_opens_its_gallery(tmp_path):
    X, y, _ = rfms.synth(n_classes=40, n_features_out=60)
    matcher = rfms.Matcher().fit(X[y > 0], y[y > 0])
    gallery = rfms.Gallery(matcher, target_fmr=0.05)
    gallery.enrol("ann", X[:8])
    gallery.save(tmp_path / "people")
    opened = rfms.Gallery.load(reloaded(matcher, tmp_path), tmp_path / "people")
    assert opened.verify("ann", X[9]) == gallery.verify("ann", X[9])
    with pytest.raises(ValueError, match="gallery"):
        rfms.load(tmp_path / "people")


def test_labels_and_names_may_hold_commas(blobs, tmp_path):
    X, y = pl.DataFrame(blobs[0], [f"x,{at}" for at in range(8)]), np.array(["a,b", "<=5", "c"])[blobs[1]]
    model = rfms.RandomForestClassifier(5, class_weight={"a,b": 2, "<=5": 0.5}, exclude=["x,3"]).fit(X, y)
    loaded = reloaded(model, tmp_path)
    assert (loaded.class_weight, loaded.exclude) == (model.class_weight, (3,))
    assert np.array_equal(loaded.predict(X), model.predict(X))


def test_a_matcher_of_release_0_2_0_still_classifies():
    loaded = rfms.load(Path(__file__).parents[3] / "tests/data/v2/matcher.rfms")
    X = np.random.default_rng(0).standard_normal((5, loaded.n_features_in_))
    expected = loaded.classes_[loaded.predict_proba(X).argmax(1)]
    # That release's pickles hold parameters that a matcher no longer has.
    vars(loaded).update(pos_label=None, target_tnr=None, calibrate=True, oob_score=True, _categories={})
    opened = pickle.loads(pickle.dumps(loaded))
    assert np.array_equal(opened.predict(X), expected)
    assert "calibrate" not in opened.get_params()
    X, y, _ = rfms.synth(n_classes=40, n_features_out=20)
    assert rfms.Gallery(opened.set_params(screen=None, n_components="auto").fit(X, y)).ids == []
