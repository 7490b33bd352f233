import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from rfms import RandomForestClassifier, Screener


def forest(**parameters):
    return RandomForestClassifier(10, **parameters)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([5, 2**63 + 1, 2**64 - 1], np.uint64),
        np.array([9, 10, 100], "timedelta64[s]"),
        np.array([" z", "e\u0301", "f"]),
    ],
)
def test_labels_come_back_as_given(blobs, classes):
    X, y = blobs
    # Only the last class is hard to tell, so that the rates show their order.
    y = np.where((y == 0) & (np.arange(len(y)) % 4 == 0), 2, y)
    model = pickle.loads(
        pickle.dumps(forest(oob_score=True, max_depth=2, max_features=None).fit(X, classes[y]))
    )
    assert np.array_equal(model.classes_, classes)
    assert np.array_equal(model.predict(X), classes[blobs[1]])
    assert np.array_equal(model.predict_proba(X).argmax(1), blobs[1])
    assert model.predict(X[:1]) == classes[blobs[1][0]]
    assert model.predict_proba(X[:1]).argmax() == blobs[1][0]
    assert model.rates_.recall.argmin() == 2


def test_texts_that_look_alike_are_one_label_and_one_group(blobs):
    X, y = blobs
    spellings = np.array([["a", " a"], ["\xe9", "e\u0301"], ["b", "b "]])[y, np.arange(300) % 2]
    assert len(forest().fit(X, spellings).classes_) == 3
    groups = np.array([f"{row // 4}{' ' * (row % 2)}" for row in range(300)])
    fits = [forest().fit(X, y, groups=it).predict_proba(X) for it in (groups, np.char.strip(groups))]
    assert np.array_equal(*fits)
    with pytest.raises(ValueError, match="groups has no value for row 1"):
        forest().fit(X, y, groups=[1, None, *range(298)])


def test_numbers_held_as_text_are_numbers(blobs):
    X, y = pd.DataFrame(blobs[0]), blobs[1]
    X.iloc[3, 0] = np.nan
    as_text = X.astype(str).fillna("nan").replace("nan", "n/a")
    expected = forest().fit(X, y).predict_proba(X + 0.25)
    model = forest().fit(as_text, y)
    assert np.array_equal(model.predict_proba(X + 0.25), expected)
    assert np.array_equal(model.predict_proba(as_text), model.predict_proba(X))
    with pytest.raises(ValueError, match="column '0': 'low' is not a plain number"):
        forest().fit(as_text.replace("n/a", "low"), y)
    with pytest.raises(ValueError, match="column 'v' holds a list of numbers"):
        forest().fit(pd.DataFrame({"v": list(map(str, blobs[0].tolist()))}), y)


@pytest.mark.parametrize("own", ["p{}".format, lambda row: datetime.date.fromordinal(730_000 + row)])
def test_a_column_that_names_the_rows_is_left_out(blobs, own):
    X, y = pd.DataFrame(blobs[0], columns=list("abcdefgh")), blobs[1]
    named = X.assign(who=[own(row) for row in range(300)])[["who", *X]]
    with pytest.warns(UserWarning, match="left out column 'who'"):
        model, screener = forest(max_features=None).fit(named, y), Screener(8).fit(named, y)
    assert np.array_equal(model.predict_proba(named), forest(max_features=None).fit(X, y).predict_proba(X))
    assert 0 not in screener.order_
    assert "'who'" in model.notes_[0]
    assert 0 in forest().fit(named.astype({"who": "category"}), y).columns_


def test_dates_that_repeat_are_said_to_be_categories(blobs):
    days = pd.DataFrame({"day": [datetime.date(2024, 1, 1 + label) for label in blobs[1]]})
    with pytest.warns(UserWarning, match="column 'day' holds dates"):
        assert forest().fit(days, blobs[1]).score(days, blobs[1]) == 1


def test_every_kind_of_missing_value_is_one(blobs):
    X, y = blobs
    masked = np.ma.masked_greater(X, 40)
    holes = masked.filled(np.nan)
    screener = Screener(2).fit(masked, y)
    assert np.array_equal(screener.transform(masked).filled(np.nan), holes[:, :2], equal_nan=True)
    objects = np.where(masked.mask, pd.NA, X.astype(object))
    assert np.array_equal(
        forest().fit(objects, y).predict_proba(objects), forest().fit(holes, y).predict_proba(holes)
    )
    with pytest.raises(ValueError, match="y has masked values"):
        forest().fit(X, np.ma.masked_equal(y, 2))


def test_nullable_booleans_are_booleans(blobs):
    X, y = blobs[0], pd.Series(blobs[1] > 0, dtype="boolean")
    model = forest(pos_label=True, target_tpr=0.9).fit(X, y)
    assert model.classes_.dtype == bool
    assert np.array_equal(
        model.predict(X), forest(pos_label=True, target_tpr=0.9).fit(X, blobs[1] > 0).predict(X)
    )


def test_a_number_that_is_a_place_and_another_columns_label_is_refused(blobs):
    X = pd.DataFrame(blobs[0], columns=range(1, 9))
    with pytest.raises(ValueError, match="exclude: 2 could be the column at place 2 or the one labelled 2"):
        forest(exclude=[2]).fit(X, blobs[1])
    assert 1 not in forest(exclude=["2"]).fit(X.rename(columns=str), blobs[1]).columns_
    assert 2 not in forest(exclude=[2]).fit(pd.DataFrame(blobs[0]), blobs[1]).columns_


def test_a_category_that_training_never_saw_gives_a_warning(frame):
    X, y = frame
    model = forest().fit(X, y)
    with pytest.warns(UserWarning, match="column 'town' has values that training never saw, such as 'Eger'"):
        found = model.predict_proba(X.assign(town="Eger"))
    assert np.array_equal(found, model.predict_proba(X.assign(town=None)))
