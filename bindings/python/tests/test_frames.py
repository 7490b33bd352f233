"""Categories, names and lists mean the same in every kind of frame."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import rfms
from rfms import Dataset, RandomForestClassifier, Screener
from sklearn.pipeline import make_pipeline

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def batch(frame):
    return pa.RecordBatch.from_pandas(frame, preserve_index=False)


def arrow_backed(frame):
    return arrow(frame).to_pandas(types_mapper=pd.ArrowDtype)


def enums(frame):
    declared = {
        name: pl.Enum(list(it.cat.categories)) for name, it in frame.select_dtypes("category").items()
    }
    return pl.from_pandas(frame).cast(declared)


def chunks(frame):
    """Each chunk has dictionaries of its own, in the order in which its values occur."""
    whole = arrow(frame)
    parts = [whole.slice(first, 100) for first in range(0, len(frame), 100)]
    columns = {
        name: pa.chunked_array(
            it[name].cast(pa.string()).combine_chunks().dictionary_encode() for it in parts
        )
        for name in frame.select_dtypes("category")
    }
    return pa.table({name: columns.get(name, whole[name]) for name in frame})


FRAMES = [pd.DataFrame.copy, arrow_backed, pl.from_pandas, arrow, batch]
CODED_FRAMES = [*FRAMES, enums, chunks]


def forest(**parameters):
    return RandomForestClassifier(5, **parameters)


def coded(rows, names=127):
    """Digits as categories: in no order, with gaps and an unused one, and as many as fit a byte."""
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, names - 1, rows)
    categories = [f"{it:05}" for it in rng.permutation(names)]
    X = pd.DataFrame({"zip": pd.Categorical.from_codes(codes, categories), "size": rng.random(rows)})
    return X.assign(town=rng.choice(["Győr", "Pécs"], rows)), codes % 2


@pytest.mark.parametrize("convert", CODED_FRAMES)
@pytest.mark.parametrize("names", [127, 12_000])
def test_categories_are_their_names_whatever_their_codes(convert, names):
    X, y = coded(400, names)
    expected = sorted(X.zip.dropna().unique())
    data = Dataset(convert(X))
    assert data.categories == {0: expected, 2: ["Győr", "Pécs"]}
    cells = [np.nan if pd.isna(it) else expected.index(it) for it in X.zip]
    assert np.array_equal(data.to_numpy()[:, :2].T, [cells, X["size"]], equal_nan=True)
    model = forest().fit(convert(X), y)
    probabilities = forest().fit(X, y).predict_proba(data)
    for rows in (400, 7):
        assert np.array_equal(model.predict_proba(convert(X[:rows])), probabilities[:rows])


@pytest.mark.parametrize("convert", CODED_FRAMES)
def test_only_a_category_that_a_row_has_is_unseen(convert):
    X, y = coded(400)
    model = forest().fit(X, y)
    X["zip"] = X.zip.cat.add_categories("new")
    model.predict(convert(X))
    X.loc[5, "zip"] = "new"
    with pytest.warns(UserWarning, match="column 'zip' has values that training never saw, such as 'new'"):
        assert model.missing_shares(convert(X))[5] == 1 / 3
    with pytest.warns(UserWarning, match="column 'ZIP' has values that training never saw"):
        model.predict(Dataset(convert(X.rename(columns=str.upper))))


@pytest.mark.parametrize("convert", CODED_FRAMES)
def test_categories_may_all_be_missing(convert):
    X, y = coded(400)
    empty = convert(X.assign(zip=X.zip.where(X["size"] > 1)))
    assert list(Dataset(empty).categories) == [2]
    assert np.all(forest().fit(X, y).missing_shares(empty) == 1 / 3)


def test_the_same_codes_with_other_names_are_other_categories():
    y = np.arange(40) % 2
    X, swapped = (pd.DataFrame({"c": pd.Categorical.from_codes(y, list(it))}) for it in ("ab", "ba"))
    model = forest().fit(X, y)
    assert [model.score(it, y) for it in (X, swapped, X)] == [1, 0, 1]


@pytest.mark.parametrize("convert", CODED_FRAMES[:-1])
def test_python_does_no_more_for_more_rows(convert):
    X, y = coded(8000)
    model, steps = forest(max_depth=2), []

    def trace(*_):
        steps[-1] += 1
        return trace

    for rows in (2000, 2000, 8000):
        frame, former = convert(X[:rows]), sys.gettrace()
        steps.append(0)
        sys.settrace(trace)
        try:
            model.fit(frame, y[:rows]).predict(frame)
        finally:
            sys.settrace(former)
    assert steps[2] < steps[1] + 1000


def test_numbers_beside_categories_keep_every_digit():
    X = pd.DataFrame({"c": pd.Categorical(["a", "b"]), "small": np.float32([0.1, 2])})
    for column in (np.int32([2**24 + 1, 0]), np.array([0.1, 0]), np.array(["0.1", "0"], object)):
        assert Dataset(X.assign(x=column)).to_numpy()[0].tolist() == [0, np.float32(0.1), float(column[0])]


@pytest.mark.parametrize("convert", FRAMES)
def test_every_frame_keeps_its_names(blobs, convert, tmp_path):
    X, y = pd.DataFrame(blobs[0], columns=list("abcdefgh")), blobs[1]
    model, screener = forest().fit(convert(X), y), Screener(2).fit(convert(X), y)
    assert model.column_names_ == list(screener.feature_names_in_) == list(X)
    assert np.array_equal(screener.transform(convert(X)), blobs[0][:, :2])
    reordered = convert(X.iloc[:, ::-1])
    for call in (model.predict, screener.transform):
        with pytest.raises(ValueError, match="must be in the same order"):
            call(reordered)
    model.save(tmp_path / "model")
    assert np.array_equal(rfms.load(tmp_path / "model").predict(reordered), model.predict(X))


@pytest.mark.parametrize("convert", FRAMES)
def test_the_library_says_which_names_are_those_of_ids(convert):
    names = ["Unnamed: 0", "a", "caseId", "paid", "site_id", "uuid"]
    X = pd.DataFrame(dict.fromkeys(names, np.arange(40) * 3)).assign(site_id=1, uuid=np.arange(40) / 7)
    data = Dataset(convert(X))
    assert data.names == ["a", "paid", "site_id", "uuid"]
    assert data.notes[0] == "left out column 'Unnamed: 0': it holds row names (another name keeps it)"


def test_names_and_numbers_do_not_mix(blobs):
    with pytest.raises(TypeError, match="string names"):
        forest().fit(pd.DataFrame(blobs[0], columns=["a", *range(7)]), blobs[1])


def fixed_size(frame):
    table = arrow(frame)
    return table.set_column(1, "v", table["v"].cast(pa.list_(pa.float32(), 6)))


def polars_arrays(frame):
    return pl.from_pandas(frame).cast({"v": pl.Array(pl.Float32, 6)})


def python_lists(frame):
    return frame.assign(v=[it if it is None else it.tolist() for it in frame.v])


def with_lists(cells):
    """A frame with a column of lists between two others, and the frame that it stands for."""
    lists = pd.DataFrame({"a": cells[:, 0], "v": list(cells[:, 1:7]), "z": cells[:, 7]})
    return lists, pd.DataFrame(cells, columns=["a", *(f"v_{at}" for at in range(6)), "z"])


@pytest.mark.parametrize("convert", [*FRAMES, fixed_size, polars_arrays, python_lists])
def test_a_column_of_lists_is_a_column_for_each_place(blobs, convert, tmp_path):
    (lists, plain), y = with_lists(blobs[0]), blobs[1]
    model, expected = forest().fit(convert(lists), y), forest().fit(plain, y).predict_proba(plain)
    assert list(model.feature_names_in_) == Dataset(convert(lists)).names == list(plain)
    model.save(tmp_path / "model")
    for fitted in (model, rfms.load(tmp_path / "model")):
        assert np.array_equal(fitted.predict_proba(convert(lists)[5:9]), expected[5:9])
        assert np.array_equal(fitted.predict_proba(plain), expected)
    steps = make_pipeline(Screener(2), forest()).set_output(transform="pandas").fit(convert(lists), y)
    assert (steps[-1].column_names_, steps.score(convert(lists), y)) == (["a", "v_0"], 1)
    assert rfms.evaluate(forest(), plain[::2], y[::2], test=(convert(lists[1::2]), y[1::2])).accuracy > 0.8


@pytest.mark.parametrize("convert", FRAMES)
def test_lists_may_be_missing_but_not_of_two_lengths(convert):
    X = pd.DataFrame({"v": [None, [1, None], [3, 4]]})
    assert np.array_equal(Dataset(convert(X)).to_numpy(), [[np.nan] * 2, [1, np.nan], [3, 4]], equal_nan=True)
    with pytest.raises(ValueError, match="column 'v' has a list of 2 in row 0, but one of 3 in row 2"):
        Dataset(convert(pd.DataFrame({"v": [[1, 2], None, [1, 2, 3]]})))
    with pytest.raises(ValueError, match="column 'v' need the name 'v_1'"):
        Dataset(convert(X.assign(v_1=0)))


def test_categories_with_parts_are_refused():
    parts = pa.DictionaryArray.from_arrays([0, 0], [{"left": 0, "right": 1}])
    with pytest.raises(TypeError, match="column 'c' has categories of struct"):
        Dataset(pa.table({"c": parts}))
    with pytest.raises(TypeError, match=r"column 'c' has categories of extension<pandas\.interval"):
        Dataset(arrow(pd.DataFrame({"c": pd.cut([1, 2], 2)})))


def test_lists_of_words_are_categories():
    assert Dataset(pd.DataFrame({"tags": [[], ["a"]]})).categories == {0: ["['a']", "[]"]}


def test_a_list_beside_a_word_is_refused():
    with pytest.raises(ValueError, match="column 'v' must hold a list of numbers in every row"):
        Dataset(pd.DataFrame({"v": [[1, 2], "no"]}))


@pytest.mark.parametrize("convert", FRAMES)
def test_a_gallery_matches_a_frames_columns_by_name(convert):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(60), 6)
    lists, plain = with_lists(3 * rng.standard_normal((60, 8))[y] + rng.standard_normal((360, 8)))
    matcher = rfms.Matcher(exclude=["z"]).fit(convert(lists[6:]), y[6:])
    gallery = rfms.Gallery(matcher, target_fmr=0.05)
    gallery.enrol("ann", convert(lists[["v", "a"]][:4]))
    expected = gallery.verify("ann", plain.iloc[4])
    assert expected.accepted
    others = lists.assign(tags=[[1] * row for row in range(360)])
    for probe in (lists, others, plain.iloc[:, ::-1], plain[matcher.column_names_].rename(columns=str.upper)):
        assert gallery.verify("ann", convert(probe[4:5])) == expected
    assert gallery.verify("ann", lists.iloc[4]) == expected
    with pytest.raises(ValueError, match="lacks the column 'a'"):
        gallery.identify(convert(lists[["v"]][4:5]))
