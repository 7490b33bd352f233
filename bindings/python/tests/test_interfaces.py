"""A random table gives the same answers whichever interface and format trains, and whichever predicts."""

import csv
import subprocess
import sysconfig
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
from rfms import RandomForestClassifier
from rfms._ffi import c_path, call, ffi, lib, make, options
from rfms._table import Texts, matrix

COMMAND = Path(sysconfig.get_path("scripts"), "rfms")
ROWS, TREES = 90, 8

# Each kind of column: three or more values, and the dtype in which a frame holds them.
NUMBERS = [
    ([-1.5, 0.1, 1e30, np.inf, None], "float64"),
    ([-3, 0, 7, None], "Int64"),
    ([True, False, True], "bool"),
    ([True, False, None], "boolean"),
    (["1.5", "-2", "1e3", "n/a"], "object"),
]
CODES = [([3, 1, 2], "category"), ([2.0, 0.5, 10.0, None], "category"), ([True, False, None], "category")]
WORDS = [
    ([" Oslo", "Oslo ", "Gyo\u030br", "Gy\u0151r", "New\xa0York", None], "object"),
    (["a,b", 'say "hi"', "NA", "=1+1", "x\ny"], "category"),
]
NAMES = ["size", " padded ", "e\u0301te\u0301", "a, b", "400.0", "Two Words"]
LABELS = [[-3, 0, 4], ["b ", " c", "a"], ["e\u0301", "f", "z"]]


def plain(value):
    return normalize("NFC", str(value).strip())


def random_table(rng, kinds):
    picked = [kinds[at] for at in rng.permutation(len(kinds))[: len(NAMES)]]
    codes = [rng.permutation(np.arange(ROWS) % len(values)) for values, _ in picked]
    columns = [
        pd.Series([values[at] for at in its], dtype=dtype)
        for (values, dtype), its in zip(picked, codes, strict=True)
    ]
    frame = pd.DataFrame(dict(zip(rng.permutation(NAMES).tolist(), columns, strict=False)))
    return frame, np.array(LABELS[rng.integers(len(LABELS))])[sum(codes[:3]) % 3]


def as_numbers(frame):
    """What an array of the table holds, or None if it has words."""
    try:
        return (
            frame.astype(object).where(frame.notna() & (frame.astype(str) != "n/a"), np.nan).to_numpy(float)
        )
    except ValueError:
        return None


def files(frame, y, rng):
    """The table in each format that can hold it, with the flags that the format needs."""
    table = frame.assign(label=y)
    table.to_csv("t.csv", index=False)
    table.to_csv("t.tsv.gz", sep="\t", quoting=csv.QUOTE_NONNUMERIC)
    table.rename(index="s{}".format).T.to_csv("turned.csv")
    yield from [("t.csv",), ("t.tsv.gz",), ("turned.csv", "--transpose")]
    if (cells := as_numbers(frame)) is not None:
        np.save("t.npy", np.asfortranarray(cells) if rng.random() < 0.5 else cells)
        np.save("t.labels.npy", y)
        np.savez("t.npz", X=cells, y=y, names=np.array(frame.columns, str))
        call(lib.rfms_dataset_write, c_read("t.npz"), b"t.h5", b"label", ffi.NULL)
        yield from [("t.npy",), ("t.npz",), ("t.h5",)]


def run(*arguments):
    done = subprocess.run([COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "never saw" not in done.stderr
    return done.stdout


def c_read(path, *flags, model=None):
    reading = options("read", {"transpose": bool(flags)})
    if model is None:
        return make("dataset", lib.rfms_dataset_read, c_path(path), reading, ffi.NULL)
    return make("dataset", lib.rfms_dataset_read_for_model, c_path(path), model, reading, ffi.NULL)


def c_table(frame):
    """The table as a C program would declare it: with its columns reversed, and each a list of texts."""
    cells, lists = np.empty(frame.shape), []
    for place, name in enumerate(frame.columns[::-1]):
        codes, values = pd.factorize(frame[name].astype(object).map(plain, na_action="ignore"))
        cells[:, place] = np.where(codes < 0, np.nan, codes)
        lists.append(Texts(f" {value}" for value in values))
    dataset, names = make("dataset", lib.rfms_dataset_new, matrix(cells)), Texts(frame.columns[::-1])
    call(lib.rfms_dataset_set_names, dataset, *names.arguments())
    for place, texts in enumerate(lists):
        call(lib.rfms_dataset_set_categories, dataset, place, *texts.arguments())
    return dataset, cells


def c_probabilities(model, dataset):
    result = np.empty((ROWS, 3))
    out = ffi.from_buffer("double[]", result)
    call(lib.rfms_probabilities_dataset, model, dataset, 1, ffi.NULL, out, result.size)
    return result


def check_model(path, frame, y, sources, rng, fitted=None):
    """Predicts through the command, and through C from every file and from memory."""
    printed = run("predict", path, *sources[rng.integers(len(sources))], "--probabilities")
    header, *lines = csv.reader(printed.splitlines())
    found = np.array([line[2:] for line in lines], float)
    assert np.mean([line[0] == plain(label) for line, label in zip(lines, y, strict=True)]) > 0.8
    if fitted is not None:
        order = [header.index(f"p_{plain(label)}") - 2 for label in fitted.classes_]
        assert np.array_equal(found[:, order], fitted.predict_proba(frame))
    model = make("model", lib.rfms_model_load, c_path(path))
    for source in sources:
        assert np.array_equal(c_probabilities(model, c_read(*source, model=model)), found), source
    if make("model_info", lib.rfms_model_describe, model).schema.names:
        dataset, _cells = c_table(frame)
        assert np.array_equal(c_probabilities(model, dataset), found)


@pytest.mark.parametrize("seed", range(6))
def test_any_interface_trains_and_any_other_predicts(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(seed)
    frame, y = random_table(rng, NUMBERS + CODES + (WORDS if seed % 2 else []))
    sources = list(files(frame, y, rng))

    fitted = RandomForestClassifier(TREES).fit(frame, y)
    fitted.save("python.rfms")
    check_model("python.rfms", frame, y, sources, rng, fitted)

    places = [str(place) for place, dtype in enumerate(frame.dtypes) if dtype == "category"]
    categorical = ["--categorical", ",".join(places)] if places else []
    run("train", "t.csv", "--model", "command.rfms", "--n-trees", str(TREES), *categorical)
    check_model("command.rfms", frame, y, sources, rng)

    dataset, training = c_read(*sources[rng.integers(1, len(sources))]), options("train", {"n_trees": TREES})
    call(lib.rfms_model_save, make("model", lib.rfms_train, dataset, training, ffi.NULL), b"c.rfms")
    check_model("c.rfms", frame, y, sources, rng)
