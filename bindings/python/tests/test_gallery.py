import pickle

import numpy as np
import pytest
import rfms


@pytest.fixture(scope="module")
def people():
    """260 people, with 8 rows of 30 columns each. The last 20 columns tell them apart."""
    rng = np.random.default_rng(0)
    return 4 * rng.standard_normal((260, 1, 30)) * (np.arange(30) >= 10) + rng.standard_normal((260, 8, 30))


@pytest.fixture(scope="module")
def matcher(people):
    return rfms.Matcher(screen=20).fit(people[60:].reshape(-1, 30), np.repeat(np.arange(200), 8))


@pytest.fixture
def gallery(matcher, people):
    gallery = rfms.Gallery(matcher)
    for person in range(30):
        gallery.enrol(f"p{person}", people[person, :6])
    return gallery


def test_people_are_told_from_strangers(gallery, people):
    assert all(gallery.verify(f"p{person}", people[person, 7]) for person in range(30))
    assert not any(gallery.verify("p0", probe) for probe in people[30:40, 7])
    assert [person for person, _ in gallery.identify(people[4, 7], top=3)] == ["p4"]
    assert gallery.identify(people[40, 7]) == []
    assert len(gallery.nearest(people[40, 7], top=3)) == 3


def test_people_come_and_go(gallery, people):
    before = gallery.verify("p0", people[0, 7])
    gallery.remove("p0")
    assert "p0" not in gallery
    assert len(gallery) == 29
    gallery.enrol("p0", people[0, 0])
    gallery.add_rows("p0", people[0, 1:6])
    assert gallery.verify("p0", people[0, 7]).score == pytest.approx(before.score, rel=1e-4)


def test_files_pickles_and_templates_keep_the_decision(gallery, matcher, people, tmp_path):
    probe = people[0, 7]
    expected = gallery.verify("p0", probe)
    gallery.save(tmp_path / "gallery")
    gallery.import_template("twin", gallery.export_template("p0"))
    assert rfms.Gallery.load(matcher, tmp_path / "gallery").verify("p0", probe) == expected
    assert pickle.loads(pickle.dumps(gallery)).verify("twin", probe) == expected
    assert gallery.verify_template(gallery.make_template(people[0, :6]), probe) == expected


def test_a_forest_verifies_its_person(gallery, people):
    gallery.enrol_with_forest("x", people[30, :7], people[60:80].reshape(-1, 30), np.repeat(range(20), 8))
    assert gallery.verify("x", people[30, 7]).score > gallery.verify("x", people[31, 7]).score


def test_bad_probes_and_ids_are_refused(gallery, people):
    for person, probe, message in [
        ("p0", np.full(30, np.nan), "missing or infinite"),
        ("p0", people[0], "one row"),
        ("p0", np.zeros(20), "20 features"),
        ("p0\0other", people[0, 7], "NUL"),
        ("nobody", people[0, 7], "nobody"),
    ]:
        with pytest.raises(ValueError, match=message):
            gallery.verify(person, probe)
