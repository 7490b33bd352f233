"""A reader of stored files that uses nothing but docs/model-file.md, to keep that page complete."""

import struct
import zlib

import numpy as np
import pytest
import rfms

# Each type is a function that takes one value from a stream of bytes.


def number(code):
    return lambda stream: struct.unpack(code, bytes(next(stream) for _ in range(struct.calcsize(code))))[0]


byte, flag, f32, f64 = map(number, ["<B", "<?", "<f", "<d"])


def count(stream):
    first = next(stream)
    return first if first < 128 else first - 128 + 128 * count(stream)


def integer(stream):
    zigzag = count(stream)
    return (zigzag >> 1) ^ -(zigzag & 1)


def listed(item):
    return lambda stream: [item(stream) for _ in range(count(stream))]


def text(stream):
    return bytes(listed(byte)(stream)).decode()


def optional(item):
    return lambda stream: item(stream) if flag(stream) else None


def row(*items):
    return lambda stream: [item(stream) for item in items]


def fields(**items):
    return lambda stream: {name: item(stream) for name, item in items.items()}


def one_of(*cases):
    return lambda stream: (tag := count(stream), cases[tag](stream))


def packed_floats(stream):
    return np.frombuffer(bytes(listed(byte)(stream)), "<f4")


counts, f32s, f64s, texts = map(listed, [count, f32, f64, text])

NODE = one_of(
    count,
    listed(row(count, f32)),
    row(count, flag, f32),
    row(count, flag, f64),
    row(count, flag, flag, counts),
)
FOREST = fields(columns=count, classes=count, categorical=counts, trees=listed(row(count, listed(NODE))))
PLDA = fields(
    transform=row(f64s, f64s, listed(row(f32s, f32s))),
    axes=fields(weights=f32s, origin=f32s, between=f32s),
    settings=row(f64, flag),
)
LINEAR = row(PLDA, f32s, counts, f64s, f64)
EVIDENCE = one_of(count, row(count, f64))
CALIBRATION = row(EVIDENCE, listed(byte), listed(listed(row(f32, f32, f32s))), flag)
MATCHER = fields(
    fingerprint=count,
    model=PLDA,
    limits=row(f64s, f64s, f64s, f64s, f32, counts, f32, f32, f32, f32, count, flag, f32),
    spread=row(f32, f32, f32s),
    sizes=row(f64, row(*[f32] * 32), counts),
    calibration=CALIBRATION,
    odd_rows=f32s,
    forgeries=optional(row(f32s, FOREST, f32, CALIBRATION)),
    rates=listed(row(count, count, f64, f64)),
    middle_ranges=f64s,
    earlier_scoring=optional(optional(f64)),
)
POINT = row(f64, f64, f64)
MODEL = fields(
    inputs=fields(
        width=count,
        positions=counts,
        count=count,
        names=optional(texts),
        categories=listed(row(count, texts)),
        label=optional(text),
    ),
    classes=one_of(listed(integer), texts),
    decision=fields(positive=count, threshold=optional(f64), calibration=optional(row(f64, f64))),
    report=fields(
        rows=count,
        options=listed(row(text, text)),
        rates=optional(row(optional(count), count, f64, f64, listed(row(f64, optional(f64), optional(f64))))),
        importances=optional(row(counts, f64s, optional(f64s))),
        extended_nodes=count,
        notes=texts,
    ),
    engine=one_of(FOREST, row(MATCHER, optional(LINEAR)), LINEAR),
    kinds=listed(row(count, count, count, flag)),
    points=optional(row(row(count, f64, f64), row(count, f64, f64), listed(POINT), listed(POINT), POINT)),
    draws=optional(listed(counts)),
    prevalences=row(optional(f64), optional(f64)),
)
STATISTICS = row(count, f64, f64, packed_floats, f32, count, packed_floats, packed_floats)
PERSON = fields(statistics=STATISTICS, forest=optional(row(FOREST, STATISTICS, EVIDENCE, f32s)))
GALLERY = fields(fingerprint=count, targets=row(f64, f64, optional(f64)), people=listed(row(text, PERSON)))
TEMPLATE = row(count, PERSON)


def parse(data):
    magic, kind, version, length = struct.unpack_from("<4sHHQ", data)
    assert (magic, version, length) == (b"RFMS", 3, len(data) - 20)
    assert zlib.crc32(data[:-4]).to_bytes(4, "little") == data[-4:]
    stream = iter(data[16:-4])
    payload = {1: MODEL, 2: GALLERY, 3: TEMPLATE}[kind](stream)
    assert not list(stream)
    return payload


@pytest.fixture
def stored(tmp_path):
    def save_and_parse(thing):
        path = tmp_path / type(thing).__name__
        thing.save(path)
        return parse(path.read_bytes())

    return save_and_parse


def leaf_shares(nodes, cells, classes):
    place = 0
    while nodes[place][0] >= 2:
        tag, (column, missing_goes_left, *test) = nodes[place]
        if np.isnan(cells[column]):
            goes_left = missing_goes_left
        else:
            goes_left = (cells[column] in test[1]) == test[0] if tag == 4 else cells[column] <= test[0]
        earlier_splits = sum(tag >= 2 for tag, _ in nodes[:place])
        place = 2 * earlier_splits + (1 if goes_left else 2)
    tag, leaf = nodes[place]
    if tag == 1:
        return [dict(leaf).get(it, 0) for it in range(classes)]
    return [1 - leaf / 2**24, leaf / 2**24] if classes == 2 else np.eye(classes)[leaf]


def predict(model, record):
    """The label and the probabilities of a row, which maps names to values."""
    cells = [record[name] for name in model["inputs"]["names"]]
    for column, categories in model["inputs"]["categories"]:
        cells[column] = categories.index(cells[column]) if cells[column] in categories else None
    cells = np.array(cells, dtype=float)
    (_, forest), (_, labels) = model["engine"], model["classes"]
    shares = np.mean([leaf_shares(nodes, cells, len(labels)) for _, nodes in forest["trees"]], axis=0)

    positive, threshold, calibration = model["decision"].values()
    if calibration:
        power, bias = calibration
        shares = (shares + 0.002) ** power
        shares[positive] *= np.exp(bias)
        shares /= shares.sum()
    votes = shares.copy()
    if threshold is not None:
        votes[positive] = np.inf if shares[positive] > threshold else -np.inf
    return labels[votes.argmax()], shares


@pytest.mark.parametrize("labels", [["no", "yes"], [-7, 0, 300]])
@pytest.mark.parametrize(
    "options",
    [
        {"permutation_importance": True},
        {"calibrate": True, "target_tnr": 0.8},
        {"exclude": ["town"], "cost_ratio": 2},
    ],
)
def test_a_forest_predicts_from_its_file(frame, stored, labels, options):
    X, y = frame
    rng = np.random.default_rng(0)
    X["weight"] = np.where(rng.random(len(X)) < 0.1, np.nan, 1 + 1e-9 * rng.random(len(X)))
    y = np.array(labels)[
        np.where(rng.random(len(X)) < 0.4, rng.integers(len(labels), size=len(X)), y == "yes")
    ]
    forest = rfms.RandomForestClassifier(12, max_depth=4, oob_score=True, **options).fit(X, y)
    model = stored(forest)

    records = X.astype(object).where(X.notna(), None).to_dict("records")
    predicted, probabilities = zip(*(predict(model, record) for record in records), strict=True)
    assert np.array(probabilities) == pytest.approx(forest.predict_proba(X), abs=1e-6)
    assert list(predicted) == list(forest.predict(X))
    assert (model["report"]["rows"], model["report"]["rates"][2]) == (len(X), forest.oob_score_)
    leaves = [sum(tag < 2 for tag, _ in nodes) for _, nodes in model["engine"][1]["trees"]]
    assert [len(draws) for draws in model["draws"]] == leaves


def test_a_linear_classifier_is_read_to_its_end(blobs, stored):
    tag, (_, _, rows, *_) = stored(rfms.LinearDiscriminant().fit(*blobs))["engine"]
    assert (tag, rows) == (2, list(np.bincount(blobs[1])))


@pytest.mark.filterwarnings("ignore::rfms.OddRowsWarning")
def test_a_matcher_and_its_people_are_read_to_their_ends(stored):
    rng = np.random.default_rng(0)
    people = 4 * rng.standard_normal((30, 1, 6)) + rng.standard_normal((30, 8, 6))
    X, y = people[2:].reshape(-1, 6), np.repeat(np.arange(28), 8)
    matcher = rfms.Matcher().fit(X, y, forged=np.arange(len(y)) % 8 == 7)
    gallery = rfms.Gallery(matcher, target_fmr=0.02)
    gallery.enrol("Ann", people[0])
    gallery.enrol_with_forest("Béla", people[1], X[:40], y[:40])

    (_, (parts, _)), file = stored(matcher)["engine"], stored(gallery)
    assert (file["fingerprint"], file["targets"][0]) == (parts["fingerprint"], 0.02)
    assert len(parts["model"]["axes"]["between"]) == matcher.n_components_
    assert parts["forgeries"]
    assert [(name, bool(it["forest"])) for name, it in file["people"]] == [("Ann", False), ("Béla", True)]
    _, person = parse(gallery.export_template("Ann"))
    assert (person["statistics"][0], len(person["statistics"][3])) == (8, matcher.n_components_)
