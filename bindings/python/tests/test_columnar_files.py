"""Parquet and Arrow as their writers leave them: lists, folders, streams and unusual types."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from rfms import Dataset


def cells(data):
    return np.nan_to_num(data.to_numpy(), nan=-1).tolist()


@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather])
@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.int8()), pa.list_(pa.float64(), 2)]
)
def test_each_place_in_a_list_is_a_column(write, kind, tmp_path):
    lists = pa.array([None, [1, 2], [3, None], [5, 6]], kind)
    write(pa.table({"x": [0.5] * 4, "y": list("abab"), "v": lists}), path := tmp_path / "t")
    data = Dataset.read(path)
    assert (data.names, data.y.tolist()) == (["x", "v_0", "v_1"], list("abab"))
    assert cells(data) == [[0.5, -1, -1], [0.5, 1, 2], [0.5, 3, -1], [0.5, 5, 6]]
    assert cells(Dataset.read(path, like=data.select(None, [2]))) == [[-1], [2], [-1], [6]]
    assert Dataset.read(path, ignore="v_0").names == ["x", "v_1"]
    assert Dataset.read(path, ignore="v").names == ["x"]
    with pytest.raises(ValueError, match="the last column, 'v', holds lists; name the labels"):
        Dataset.read(path, ignore="y")


def test_lists_of_unequal_length_are_refused(tmp_path):
    lists = [[0.5] * 300] * 2500 + [[0.5]]
    table = pa.table({"v": lists, "x": np.sin(np.arange(2501)), "y": np.arange(2501) % 2})
    pq.write_table(table, path := tmp_path / "t", row_group_size=1000)
    with pytest.raises(
        ValueError, match="column 'v' has a list of 1 in data row 2501, where others have 300"
    ):
        Dataset.read(path)
    assert Dataset.read(path, ignore=[0], label=2).names == ["x"]


def test_the_parts_of_a_folder_are_one_table(tmp_path):
    for part in range(12):
        town, x = None if part < 2 else "Pécs", part + 0.5 if part else 0
        table = pa.table({"town": [town], "x": [x], "v": [[part % 2] if part else None], "kind": [part % 3]})
        pq.write_table(table, tmp_path / f"part.{part}.parquet")
    for name in ("_SUCCESS", ".part.0.parquet.crc"):
        (tmp_path / name).touch()
    data = Dataset.read(tmp_path)
    assert cells(data) == [[-1, 0, -1], [-1, 1.5, 1], *([0, part + 0.5, part % 2] for part in range(2, 12))]
    assert (data.y.tolist(), data.categories) == ([0, 1, 2] * 4, {0: ["Pécs"]})

    for other, reason in [
        (table.drop_columns("x"), r"column 1 is 'x' in part\.0\.parquet, but 'v' in z"),
        (table.set_column(1, "x", pa.array(["one"])), "column 'x' holds Utf8 in z, but Int64"),
    ]:
        pq.write_table(other, tmp_path / "z")
        with pytest.raises(ValueError, match=reason):
            Dataset.read(tmp_path)
    (tmp_path / "z").write_text("a,b\n")
    with pytest.raises(ValueError, match="z: this is not Parquet"):
        Dataset.read(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        Dataset.read(tmp_path)


@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partitions_are_columns(writer, tmp_path):
    frame = pd.DataFrame(
        {"x": [0.5, 1.5, 2.5], "kind": list("aba"), "site": ["a/b c", "é", None], "year": 2024}
    )
    if writer == "pandas":
        frame.to_parquet(tmp_path, partition_cols=["site", "year"])
        with pytest.raises(ValueError, match="'year', comes from the folders' names; name the labels"):
            Dataset.read(tmp_path)
    else:
        pl.from_pandas(frame).write_parquet(tmp_path, partition_by=["site", "year"])
    data = Dataset.read(tmp_path, label="kind")
    assert (data.names, data.categories) == (["x", "site", "year"], {1: ["a/b c", "é"]})
    rows = sorted(zip(cells(data), data.y, strict=True))
    assert rows == [([0.5, 0, 2024], "a"), ([1.5, 1, 2024], "b"), ([2.5, -1, 2024], "a")]


@pytest.mark.parametrize("value", [int, "c{}".format])
def test_row_groups_may_have_different_dictionaries(value, tmp_path):
    def group(first):
        keys, values = pa.array(range(100), pa.int8()), [value(first + key) for key in range(100)]
        return pa.table({"c": pa.DictionaryArray.from_arrays(keys, values), "y": np.arange(100) % 2})

    with pq.ParquetWriter(path := tmp_path / "t", group(0).schema) as writer:
        for first in (0, 100, 200):
            writer.write_table(group(first))
    data = Dataset.read(path)
    assert [data.categories[0][int(code)] for (code,) in cells(data)] == [str(value(it)) for it in range(300)]


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_integers_of_128_bits_can_be_ignored(write, tmp_path):
    wide, codes = pl.Series([1, 2**100], dtype=pl.Int128), pl.Series(["1", "2"], dtype=pl.Categorical)
    getattr(pl.DataFrame({"hash": wide, "c": codes, "y": [0, 1]}), write)(path := tmp_path / "t")
    assert Dataset.read(path, ignore="hash").categories == {0: ["1", "2"]}
    with pytest.raises(ValueError, match=r"column 'hash' holds integers of 128 bits.*`ignore`"):
        Dataset.read(path)


@pytest.mark.parametrize("index", ["X", "1"])
def test_only_the_very_name_of_an_index_is_left_out(index, tmp_path):
    table = pa.table({"x": [0.5, 1], "z": [1.5, 1], "y": [0, 1]})
    pq.write_table(
        table.replace_schema_metadata({"pandas": json.dumps({"index_columns": [index]})}), tmp_path / "t"
    )
    assert Dataset.read(tmp_path / "t").names == ["x", "z"]


def test_an_arrow_stream_ends_where_its_file_does(tmp_path):
    batch, sink = pa.record_batch({"x": [0.5, 1.5], "y": [0, 1]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
        cut = sink.tell()
        writer.write(batch)
    whole, path = sink.getvalue().to_pybytes(), tmp_path / "t"
    for damaged, reason in [
        (whole[:cut], "no end marker after 2 rows"),
        (whole[: cut + 2], "no end marker after 2 rows"),
        (whole * 2, "ends after 4 rows, but the file goes on"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=reason):
            Dataset.read(path)


@pytest.mark.parametrize("key", ["sample", None])
def test_labels_are_joined_to_the_index_of_a_frame(key, tmp_path):
    frame = pd.DataFrame({"a,b": 1.5, "x": [0.5, 1.5, 2.5], "y": list("abc")}, pd.Index([2, 0, 1], name=key))
    frame[["a,b", "x"]].to_parquet(tmp_path / "t")
    frame["y"].sort_index().to_csv(tmp_path / "y.csv")
    data = Dataset.read(tmp_path / "t", labels=tmp_path / "y.csv", ignore=["a,b"])
    assert (data.names, data.y.tolist()) == (["x"], list("abc"))
