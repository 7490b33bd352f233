import numpy as np
import pandas as pd
import pytest
import rfms
from scipy.sparse import csr_array

pytestmark = pytest.mark.filterwarnings("ignore::rfms.OddRowsWarning")


@pytest.fixture(scope="module")
def people():
    """500 people, with 8 rows of 24 columns each."""
    rng = np.random.default_rng(0)
    return 6 * rng.standard_normal((500, 1, 24)) + rng.standard_normal((500, 8, 24))


@pytest.fixture(scope="module", params=[None, 20, 24], ids=["every column", "fewer", "reordered"])
def matcher(request, people):
    return rfms.Matcher(screen=request.param).fit(people[300:].reshape(-1, 24), np.repeat(np.arange(200), 8))


@pytest.fixture
def gallery(matcher, people):
    gallery = rfms.Gallery(matcher)
    for person in range(200):
        gallery.enrol(str(person), people[person, :4])
    return gallery


def test_every_form_of_a_row_finds_the_same(gallery, people):
    row = people[7, 7].astype(np.float32)
    fixed = row.copy()
    fixed.flags.writeable = False
    expected = gallery.identify(row.tolist())
    assert [(person, it.score) for person, it in expected] == [("7", gallery.verify("7", row).score)]
    assert type(expected[0][1]) is rfms.Decision
    assert type(expected[0][1].threshold) is rfms.Threshold
    strided, backwards = np.repeat(row, 2)[::2], row[::-1].copy()[::-1]
    for form in (row, fixed, strided, backwards, row[None], row.astype(">f8"), pd.Series(row)):
        assert gallery.identify(form) == gallery.nearest(form) == expected
    with pytest.raises(ValueError, match="23 features"):
        gallery.identify(row[1:])
    with pytest.raises(ValueError, match="at least one candidate"):
        gallery.identify(row, top=0)


def test_a_batch_gives_what_its_rows_give_alone(gallery, people):
    rows = people[150:250, 7].copy()
    rows[3], rows[4, 0] = 0, np.nan
    alone = [gallery.identify(row, top=2) for row in rows]
    assert 40 < sum(map(bool, alone)) < 55
    for form in (rows, np.asfortranarray(rows), pd.DataFrame(rows), csr_array(rows)):
        assert gallery.identify_each(form, top=2) == alone


def test_second_ids_are_listed_best_first(gallery, people):
    gallery.enrol("b", people[5, 4:])
    gallery.enrol("a", people[120, 4:])
    pairs = gallery.duplicates(false_pairs=0.01)
    assert {pair[:2] for pair in pairs} == {("5", "b"), ("120", "a")}
    assert pairs[0][2] >= pairs[1][2] > 0
    assert {it[0]: it[2] for it in pairs}["5"] == pytest.approx(
        gallery.verify("5", people[5, 4:]).score, 1e-2
    )
    assert pairs == gallery.duplicates()[:2]
    assert len(gallery) == len(gallery.ids) == 202
    with pytest.raises(ValueError, match="false pairs"):
        gallery.duplicates(0)
