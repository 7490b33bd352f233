"""Frames, sparse matrices and files of every format hold the same tables."""

import datetime
import decimal
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rfms
from rfms import Dataset, RandomForestClassifier, Screener
from scipy import sparse
from sklearn.pipeline import make_pipeline

COMMAND = Path(sysconfig.get_path("scripts"), "rfms")


@pytest.fixture
def table():
    """Numbers, integers and words, each with gaps, and a column that names the rows."""
    rng = np.random.default_rng(3)
    y = rng.integers(3, size=240)
    table = pd.DataFrame(rng.standard_normal((240, 20)) + np.linspace(0, 0.8, 20) * y[:, None]).add_prefix(
        "x"
    )
    table.loc[::17, "x19"] = np.nan
    table["count"] = pd.array(np.where(np.arange(240) % 11, rng.integers(4, size=240) + y, None), "Int64")
    table["town"] = np.array(["Pécs", "it's, here", None, "Győr"])[(y + rng.integers(2, size=240)) % 4]
    table["who"] = [f"p{row}" for row in range(240)]
    return table.assign(kind=np.array(["b", "a", "c"])[y])


def write_arff(table, path):
    def cell(value):
        return "?" if pd.isna(value) else repr(value) if isinstance(value, str) else str(value)

    kinds = {"town": "{'Pécs', 'it\\'s, here', Győr}", "who": "string", "kind": "{a,b,c}"}
    header = [f"@attribute {name} {kinds.get(name, 'numeric')}" for name in table]
    rows = [",".join(map(cell, row)) for row in table.itertuples(index=False)]
    path.write_text("\n".join(["@relation t", *header, "@data", *rows]), encoding="utf-8")


WRITERS = {
    "t.csv": lambda table, path: table.to_csv(path, index=False),
    "t.tsv": lambda table, path: table.T.to_csv(path, sep="\t"),
    "t.arff": write_arff,
    "pandas.parquet": lambda table, path: table.to_parquet(path, row_group_size=100),
    "indexed.parquet": lambda table, path: table.set_axis(np.arange(240) % 7).to_parquet(path),
    "gzip.parquet": lambda table, path: table.to_parquet(path, compression="gzip", use_dictionary=False),
    "polars.parquet": lambda table, path: pl.from_pandas(table).write_parquet(path),
    "pandas.feather": lambda table, path: table.astype({"town": "category"}).to_feather(path, chunksize=100),
    "polars.arrow": lambda table, path: pl.from_pandas(table).write_ipc(path),
    "polars.arrows": lambda table, path: pl.from_pandas(table).write_ipc_stream(path, compression="zstd"),
}


def test_one_table_gives_one_ranking_in_every_format(table, tmp_path):
    rankings = {}
    for name, write in WRITERS.items():
        write(table, tmp_path / name)
        flags = ["--transpose"] if name.endswith(".tsv") else []
        printed = subprocess.check_output([COMMAND, "screen", tmp_path / name, "-r", "8", *flags], text=True)
        lines = [line.split(",") for line in printed.splitlines()[1:]]
        rankings[name] = [(name, float(score)) for _, _, name, score in lines]
    X = table.drop(columns=["who", "kind"])
    for frame in (X, pl.from_pandas(X), pa.Table.from_pandas(X)):
        screener = Screener(8).fit(frame, table["kind"])
        rankings[type(frame)] = [(X.columns[at], screener.scores_[at]) for at in screener.order_]
    assert "town" in dict(rankings["t.csv"])
    assert rankings == dict.fromkeys(rankings, rankings["t.csv"])


TYPED = {
    "flag": pa.array([True, None, False, True]),
    "half": pa.array(np.array([0.5, 1, 2, 1], np.float16)),
    "price": pa.array([decimal.Decimal("0.10"), None, decimal.Decimal("-3.30"), decimal.Decimal(7)]),
    "digits": pa.array(["1.5", "n/a", None, "2"]),
    "nothing": pa.nulls(4),
    "day": pa.array([datetime.date(2024, 1, 31), None, datetime.date(2023, 5, 1), None]),
    "code": pa.array(["3", "1", None, "3"]).dictionary_encode(),
}


@pytest.mark.parametrize("form", ["parquet", "arrow", "polars"])
def test_each_type_of_column_is_read(form, tmp_path):
    table, labels = pa.table(TYPED), [2**60, 2**60 + 1, 5, 5]
    if form == "parquet":
        pq.write_table(table.append_column("y", pa.array(labels)), tmp_path / "t")
        data = Dataset.read(tmp_path / "t")
    else:
        table = table.set_column(1, "half", table["half"].cast(pa.float32()))
        data = Dataset(table if form == "arrow" else pl.from_arrow(table), labels)
    gap = np.nan
    columns = [[1, gap, 0, 1], [0.5, 1, 2, 1], [0.1, gap, -3.3, 7], [1.5, gap, gap, 2], [gap] * 4]
    assert np.array_equal(data.to_numpy().T, [*columns, [1, gap, 0, gap], [1, 0, gap, 1]], equal_nan=True)
    assert data.categories == {5: ["2023-05-01", "2024-01-31"], 6: ["1", "3"]}
    assert (data.names, data.y.tolist()) == (list(TYPED), labels)


def test_a_parquet_file_takes_the_options_of_a_table(tmp_path):
    columns = {"y": [True, False], "v": [[[1.0]], [[2.0]]], "day": [7, 8], "w": [1, 0.5], "zip": [10, 9]}
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=r"column 'v' holds List.*`ignore`"):
        Dataset.read(path, label="y")
    with pytest.raises(ValueError, match="`transpose` applies only"):
        Dataset.read(path, transpose=True)
    data = Dataset.read(path, label="y", ignore=["v"], group="day", weight="w", categorical="zip")
    assert (data.y.tolist(), data.groups.tolist()) == (["True", "False"], [7, 8])
    assert (data.sample_weight.tolist(), data.categories) == ([1, 0.5], {0: ["10", "9"]})
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match=r"t\.parquet: the file is cut short"):
        Dataset.read(path)


def test_an_arrow_file_with_a_damaged_footer_is_refused(tmp_path):
    pl.DataFrame({"x": np.arange(1000.0), "y": np.arange(1000) % 2}).write_ipc(path := tmp_path / "t.arrow")
    before, length, after = path.read_bytes().rpartition((16_000).to_bytes(8, "little"))
    assert length
    path.write_bytes(before + b"\xff" * 8 + after)
    with pytest.raises(ValueError, match="a block is longer than the file"):
        Dataset.read(path)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_any_frame_trains_and_predicts_as_pandas_does(frame, convert):
    X, y = frame
    ours, theirs = (RandomForestClassifier(10).fit(it, y) for it in (convert(X), X))
    assert list(ours.feature_names_in_) == list(X)
    few = X[X["colour"] != "blue"].reset_index(drop=True)
    for model in (ours, theirs):
        assert np.array_equal(model.predict_proba(convert(few)), theirs.predict_proba(few))
    with pytest.raises(TypeError, match="column 'at' holds Datetime"):
        ours.fit(convert(X.assign(at=pd.Timestamp(0))), y)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_matrix_gives_what_its_dense_form_does(planted, layout):
    X, y = np.where(planted[0] > 1, planted[0], 0).astype(np.float32), planted[1]
    rankings = [Screener(10).fit(it, y) for it in (layout(X), X)]
    assert np.array_equal(rankings[0].scores_, rankings[1].scores_, equal_nan=True)
    assert sparse.issparse(rankings[0].transform(layout(X)))
    for model in (RandomForestClassifier(10), rfms.LinearDiscriminant(screen=10)):
        assert np.array_equal(
            model.fit(layout(X), y).predict_proba(layout(X)), model.fit(X, y).predict_proba(X)
        )


def test_repeated_entries_of_a_sparse_matrix_add_up_and_stay_as_given():
    X = sparse.csc_array(([1, 2, 4], [1, 0, 1], [0, 3, 3]), shape=(2, 2))
    assert Dataset(X).to_numpy().tolist() == [[2, 0], [5, 0]]
    assert X.data.tolist() == [1, 2, 4]


def test_a_dataset_is_written_read_and_fitted_with_all_that_its_rows_have(blobs, tmp_path):
    X, y = blobs
    weights, groups = np.arange(300) % 3 / 2, np.arange(300) // 4
    expected = RandomForestClassifier(10).fit(X, y, weights, groups).predict_proba(X)
    for name, settings in (("t.npz", {}), ("t.csv", {"group": "group", "weight": "weight"})):
        Dataset(X, y, weights, groups).write(tmp_path / name, threads=1)
        data = Dataset.read(tmp_path / name, **settings)
        model = RandomForestClassifier(10).fit(data)
        assert np.array_equal(model.predict_proba(X), expected)
        assert np.array_equal(
            model.predict_proba(Dataset.read(tmp_path / name, like=model, **settings)), expected
        )
    assert np.array_equal(data.select(y == 1, [2, 0]).to_numpy(), X[y == 1][:, [2, 0]])


def test_columns_are_computed_on_demand_and_their_exceptions_come_through(planted):
    X, y = planted
    data = Dataset.from_columns(*X.shape, lambda column: X[:, column])
    assert np.array_equal(Screener(4).fit_transform(data, y).to_numpy(), X[:, 5::100])
    with pytest.raises(ZeroDivisionError):
        Screener(4).fit(Dataset.from_columns(*X.shape, lambda column: [column / 0]), y)


def test_an_index_or_an_id_number_is_no_feature():
    rng = np.random.default_rng(0)
    y, ids = np.arange(120) // 60, np.sort(rng.choice(9999, 120, replace=False))
    X = pd.DataFrame({"a": rng.random(120), "grid": rng.permutation(ids), "user_id": np.arange(120) % 5}, ids)
    arrow = pa.Table.from_pandas(X)
    for frame in (arrow, pl.from_arrow(arrow), pa.Table.from_pandas(X.rename_axis("key")), X.assign(id=ids)):
        with pytest.warns(UserWarning, match="left out column"):
            assert RandomForestClassifier(5).fit(frame, y).column_names_ == list(X)
        assert Dataset(frame).names == list(X)
    with pytest.warns(UserWarning, match="left out column 'id'"):
        assert sorted(Screener(3, exclude=["id"]).fit(X.assign(id=ids), y).order_) == [0, 1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [
        [False, True],
        [decimal.Decimal("1.50"), decimal.Decimal("2.50")],
        pd.to_datetime(["2020-01-01", "2020-01-02"]),
        pd.to_datetime(["2020-01-01 00:00", "2020-01-01 10:00"]),
        pd.to_datetime(["2020-01-01 00:00", "2020-07-01 10:00"]).tz_localize("Europe/Berlin"),
        [datetime.time(1), datetime.time(2, 0, 0, 500_000)],
    ],
)
def test_a_category_of_any_type_is_the_same_in_every_container(values, tmp_path):
    y = np.arange(40) % 2
    X = pd.DataFrame({"x": 0.5, "c": pd.Categorical.from_codes(y, values)})
    model = RandomForestClassifier(5).fit(X, y)
    X.to_csv(tmp_path / "t.csv", index=False)
    X.to_parquet(tmp_path / "t.parquet")
    files = [Dataset.read(tmp_path / name, like=model) for name in ("t.csv", "t.parquet")]
    for rows in (*files, pa.Table.from_pandas(X), pl.from_pandas(X), pd.read_parquet(tmp_path / "t.parquet")):
        assert model.score(rows, y) == 1


def test_numbers_in_a_file_are_not_taken_for_words(tmp_path):
    y = np.arange(40) % 2
    model = RandomForestClassifier(5).fit(pd.DataFrame({"hue": np.where(y, "red", "blue")}), y)
    np.save(tmp_path / "t.npy", y[:, None])
    with pytest.raises(ValueError, match="holds numbers, but training had categories such as 'blue'"):
        model.predict(Dataset.read(tmp_path / "t.npy"))


@pytest.mark.parametrize("output", ["polars", "pandas"])
def test_a_polars_frame_keeps_its_words_through_a_pipeline(output):
    y = np.arange(60) % 2
    X = pl.DataFrame({"noise": np.sin(np.arange(60.0) ** 2), "hue": np.where(y, "red", "blue")})
    steps = make_pipeline(Screener(1), RandomForestClassifier(5)).set_output(transform=output).fit(X, y)
    assert (steps[-1].column_names_, steps.score(X, y)) == (["hue"], 1)
