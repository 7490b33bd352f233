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
    gallery.enrol("p0", people[0, :6])
    assert gallery.verify("p0", people[0, 7]) == before
    gallery.enrol("p0", people[40, :3], replace=True)
    assert [bool(gallery.verify("p0", people[it, 7])) for it in (0, 40)] == [False, True]


def test_groups_are_sessions(gallery, people):
    days = ["Mon"] * 3 + ["Tue"] * 3
    gallery.enrol("in turn", people[40, :3])
    gallery.add_rows("in turn", people[40, 3:6])
    gallery.enrol("at once", people[40, :6], groups=days)
    in_turn, at_once = (gallery.verify(it, people[40, 7]).score for it in ("in turn", "at once"))
    assert in_turn == pytest.approx(at_once, rel=1e-4)
    assert gallery.make_template(people[40, :6], groups=days) == gallery.export_template("at once")
    assert gallery.make_template(people[40, :6]) != gallery.export_template("at once")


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
        ("p0", people[0, :0], "at least one row|0 sample"),
        ("p0", np.zeros(20), "20 features"),
        ("p0\0other", people[0, 7], "NUL"),
        ("nobody", people[0, 7], "nobody"),
    ]:
        with pytest.raises(ValueError, match=message):
            gallery.verify(person, probe)


def test_decisions_give_their_reasons(gallery, people):
    probes = [people[0, 7], people[0, 6:], people[1, 6:], np.zeros(30), np.full(30, np.nan)]
    assert [gallery.verify("p0", it).reason for it in probes] == ["accepted"] * 2 + ["score"] + [
        "unusual"
    ] * 2
    assert gallery.verify("p0", people[0, 7]).forgery_score is None
    assert gallery.identify(people[3, 6:])[0][0] == "p3"
    with pytest.raises(ValueError, match="unlike the training rows"):
        gallery.enrol("blank", np.zeros((3, 30)))
    with pytest.raises(rfms.IdInUseError):
        gallery.enrol("p0", people[0])
    with pytest.raises(rfms.UnknownIdError):
        gallery.remove("blank")


def test_enrolment_names_odd_rows(gallery, people):
    assert gallery.enrol("alone", people[40]).odd_rows == []
    assert gallery.agreement(np.r_[people[41, :4], people[42, :3]]).odd_rows == [4, 5, 6]
    with pytest.warns(rfms.OddRowsWarning, match=r"\[7\]"):
        assert gallery.enrol("nearly", np.r_[people[41, :7], people[42, :1]]).share == 7 / 8


@pytest.mark.filterwarnings("ignore::rfms.OddRowsWarning")
def test_other_peoples_rows_are_refused(gallery, people):
    assert gallery.verify("p0", people[30:40, 0]).reason == "mixed"
    with pytest.raises(ValueError, match="not of one person"):
        gallery.enrol("crowd", people[30:40, 0])
    with pytest.raises(ValueError, match="somebody else's"):
        gallery.add_rows("p0", people[50])
    with pytest.raises(ValueError, match="somebody else's"):
        gallery.update_template(gallery.export_template("p0"), people[50], half_life=1)


def test_a_matcher_reports_its_rates_and_does_not_predict(matcher, people):
    assert [it.probe_rows for it in matcher.held_out_rates_] == [1, 4]
    assert 0 < matcher.session_share_ < 1
    assert len(matcher.classes_) == 0
    with pytest.raises(ValueError, match="LinearDiscriminant"):
        matcher.predict(people[0])


def test_an_explanation_follows_the_training_columns(gallery, people):
    probe = people[0, 7].copy()
    probe[17] -= np.copysign(7, probe[17])
    ratios = gallery.explain("p0", probe)
    assert (ratios.shape, ratios.argmin()) == ((30,), 17)
    assert not ratios[:10].any()


def test_another_device_is_noticed_adapted_to_and_converted_for(matcher, people):
    moved = people / 2 + 5 * np.sin(np.arange(30) ** 2) * (np.arange(30) >= 10)
    X, y = moved[60:].reshape(-1, 30), np.repeat(np.arange(200), 8)
    gallery = rfms.Gallery(matcher, target_fmr=0.002)
    for person in range(60):
        gallery.enrol(str(person), moved[person, :6])
    assert gallery.implied_fmr.is_far_above
    assert "cohort" in {gallery.verify("0", row).reason for row in X}
    assert matcher.adapted(X).held_out_rates_ == []

    converted = pickle.loads(pickle.dumps(gallery.converted(matcher.adapted(X, y), X, y)))
    assert (len(converted), converted.target_fmr, converted.implied_fmr.is_far_above) == (60, 0.002, False)
    assert sum(bool(converted.verify(str(it), moved[it, 7])) for it in range(60)) > 55


def test_setting_a_target_takes_effect(gallery):
    gallery.target_fmr = 0.1
    assert (gallery.target_fmr, gallery.target_fpir, gallery.target_forgery_rate) == (0.1, 0.01, None)
    assert gallery.verify_threshold(6).fmr == 0.1
    with pytest.raises(ValueError, match="forged rows"):
        gallery.target_forgery_rate = 0.2


def test_forgeries_are_learnt_from(people):
    imitated = people.copy()
    imitated[:, 6:, :10] += 2
    forged = np.tile(np.arange(8) >= 6, 100)
    matcher = rfms.Matcher().fit(imitated[160:].reshape(-1, 30), np.repeat(range(100), 8), forged=forged)
    gallery = pickle.loads(pickle.dumps(rfms.Gallery(matcher)))
    for person in range(40):
        gallery.enrol(str(person), people[person, :5])
    genuine, imitations = (
        [gallery.verify(str(it), rows[it, 7]) for it in range(40)] for rows in (people, imitated)
    )
    assert sum(map(bool, genuine)) > 35
    assert sum(it.reason == "forgery" for it in imitations) > 25
    assert all(it.forgery_score > it.forgery_threshold.score for it in genuine if it)
