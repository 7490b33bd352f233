"""Evaluations and their pages are the command's."""

import json
import pickle
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rfms
from sklearn.metrics import recall_score, roc_auc_score

COMMAND = Path(sysconfig.get_path("scripts"), "rfms")


def by_command(data, folder, *flags):
    """What `rfms evaluate` prints, and its page from the figures to the last chart."""
    data.write(folder / "data.npz")
    words = [COMMAND, "evaluate", folder / "data.npz", "--json", "--report", folder / "page.html", *flags]
    return json.loads(subprocess.check_output(words)), figures((folder / "page.html").read_text("utf-8"))


def figures(html):
    return html[html.index("<dl>") : html.rindex("</figure>")]


def test_folds_give_what_the_command_does(planted, tmp_path):
    X, y = planted[0][:, :10], np.array(["no", "yes"])[planted[1]]
    found = pickle.loads(pickle.dumps(rfms.evaluate(rfms.RandomForestClassifier(10), X, y, folds=3)))
    printed, page = by_command(rfms.Dataset(X, y), tmp_path, "--folds", "3", "--n-trees", "10")
    assert (found.accuracy, found.roc_auc, found.pos_label) == tuple(
        printed[key] for key in ("accuracy", "roc_auc", "positive")
    )
    assert found.recall.tolist() == [it["recall"] for it in printed["classes"]]
    assert figures(found.html) == page


def test_a_test_set_gives_what_scikit_learn_measures(frame):
    X, y = frame[0], (frame[1] == "yes") ^ (np.arange(400) % 7 == 0)
    model = rfms.RandomForestClassifier(10, pos_label=True)
    found = rfms.evaluate(model, X[:300], y[:300], test=(X[300:].iloc[:, ::-1], y[300:]))
    assert not hasattr(model, "n_features_in_")
    model.fit(X[:300], y[:300])
    assert found.classes.tolist() == [False, True]
    assert found.recall == pytest.approx(recall_score(y[300:], model.predict(X[300:]), average=None))
    assert found.roc_auc == pytest.approx(roc_auc_score(y[300:], model.predict_proba(X[300:])[:, 1]))
    assert found.roc["true_positive_rate"][-1] == 1
    with pytest.raises(TypeError, match="must be a classifier"):
        rfms.evaluate(X, y)


def test_people_give_what_the_command_does(tmp_path):
    X, y, _ = rfms.synth(n_classes=60, n_features_out=40)
    forged = np.arange(len(y)) % 16 > 12
    X[forged] += np.random.default_rng(0).normal(0, X.std(), X[forged].shape)
    found = rfms.evaluate_biometric(rfms.Matcher(), X, y, forged=forged, target_fmr=0.05, enrol_rows=4)
    flags = ["--biometric", "--target-fmr", "0.05", "--enrol-rows", "4"]
    printed, page = by_command(rfms.Dataset(X, y, forged=forged), tmp_path, *flags)
    for key in ("eer", "fmr", "fnmr", "fpir", "fnir", "strangers"):
        assert getattr(found, key) == printed[key]
    assert found.eer_interval._asdict() == printed["eer_interval"]
    assert (found.forgeries.eer, found.cmc.tolist()) == (printed["forgeries"]["eer"], printed["cmc"])
    assert found.det.fnmr_at(0.1) == printed["fnmr_at_fmr"][0]["fnmr"]
    assert figures(found.html) == page


def test_rates_come_from_anybodys_scores():
    det = pickle.loads(pickle.dumps(rfms.Det([2, 4, 5, 6], [0, 1, 1, 3])))
    assert (det.thresholds.tolist(), det.fnmr.tolist()) == ([2, 4, 5, 6], [0, 0.25, 0.5, 0.75])
    assert (det.fmr[0], det.eer, det.fnmr_at(0)) == (0.25, 0.25, 0.25)
    searches = rfms.Searches()
    for scores, mate in (([3, 1], 0), ([3, 1], 1), ([2, 0], None), ([1, 0], None)):
        searches.add(scores, mate)
    assert searches.cmc(2).tolist() == [0.5, 1]
    assert (searches.fpir(2), searches.fnir(2), searches.fnir(0, rank=2)) == (0.5, 0.5, 0)


def test_a_screens_page_keeps_names_as_text_and_replaces_no_model(blobs, tmp_path):
    X = pd.DataFrame(blobs[0]).add_prefix("<script>")
    screener = rfms.Screener(2, curve=True).fit(X, blobs[1])
    screener.save_report(path := tmp_path / "page.html")
    page = path.read_text("utf-8")
    assert "<td>&lt;script&gt;0</td>" in page
    assert "<script" not in page
    assert "Accuracy against the number of features" in page
    assert set(screener.order_) <= set(screener.rounds_[-1].columns)
    rfms.RandomForestClassifier(1).fit(*blobs).save(path := tmp_path / "model.rfms")
    with pytest.raises(ValueError, match="model"):
        screener.save_report(path)
