//! Files that release 0.2.0 wrote open, and give what they gave. Its command wrote the CSV files beside them.

use std::path::PathBuf;

use rfms::matcher::{Decision, Gallery};
use rfms::model::Target;
use rfms::{Model, Monitor, Rows};

use crate::matcher_support::{matrix, normals};
use crate::stored_version1::{number, read_records};

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "data", "v2", name].iter().collect()
}

pub fn probes() -> Vec<Vec<f64>> {
    let row = |cells: &Vec<String>| cells[..24].iter().map(|it| it.parse().unwrap_or(f64::NAN)).collect();
    read_records(&path("probes.csv")).iter().map(row).collect()
}

/// The model as it is read, and once it has been saved again.
fn both_forms(name: &str) -> [Model; 2] {
    let model = Model::load(path(name)).unwrap();
    [Model::from_bytes(&model.to_bytes().unwrap()).unwrap(), model]
}

fn galleries() -> [Gallery; 2] {
    let [saved, read] = both_forms("matcher.rfms").map(|model| model.matcher().unwrap().clone());
    let gallery = Gallery::load(read, &path("gallery.rfms")).unwrap();
    [Gallery::from_bytes(saved, &gallery.to_bytes().unwrap()).unwrap(), gallery]
}

/// `cells` start with `accepted,score,threshold`.
fn assert_decided(decision: Decision, cells: &[String]) {
    assert_eq!(decision.accepted.to_string(), cells[0], "{cells:?} {decision:?}");
    assert!((decision.score - number(&cells[1])).abs() < 1e-3, "{cells:?} {decision:?}");
    assert!((decision.threshold.score - number(&cells[2])).abs() < 1e-3, "{cells:?} {decision:?}");
}

fn assert_predicts(model: &Model, results: &str) {
    let guesses = model.top(Rows::Full(&matrix(&probes())), 1, 1, &Monitor::default()).unwrap();
    let records = read_records(&path(results));
    assert_eq!(records.len(), guesses.len());
    for (guess, cells) in guesses.iter().zip(records) {
        assert_eq!(model.classes().name(guess.class as usize), cells[0]);
        assert!((guess.probability - number(&cells[1])).abs() < 1e-5);
    }
}

#[test]
fn a_calibrated_forest_predicts_and_retargets_as_it_did() {
    for model in both_forms("forest.rfms") {
        assert!(model.is_calibrated() && model.report().estimate.is_some());
        assert_predicts(&model, "forest-predict.csv");
        assert_predicts(&model.with_target(Target::Tnr(0.8)).unwrap(), "forest-retargeted.csv");
    }
}

#[test]
fn a_matcher_classifies_as_it_did() {
    both_forms("matcher.rfms").iter().for_each(|model| assert_predicts(model, "predict.csv"));
}

#[test]
fn a_matcher_that_was_trained_with_a_target_retargets_as_it_did() {
    for model in both_forms("two-people.rfms") {
        let moved = model.with_target(Target::Tpr(0.9)).unwrap();
        assert!((moved.threshold().unwrap() - 0.372_081).abs() < 1e-6);
    }
}

#[test]
fn a_column_that_keeps_a_usual_value_still_enrols() {
    let first = &probes()[0];
    let near =
        |take| Vec::from_iter(first.iter().zip(normals(take)).map(|(value, noise)| value + 0.01 * noise));
    let mut rows = Vec::from_iter((0..100).map(near));
    rows.iter_mut().for_each(|row| row[0] = first[0]);
    for gallery in galleries() {
        gallery.enrol("steady", &matrix(&rows)).unwrap();
    }
}

#[test]
fn a_gallery_with_forgeries_and_a_forest_decides_as_it_did() {
    let (probes, claims) = (probes(), read_records(&path("verify.csv")));
    assert_eq!(claims.len(), 140);
    for gallery in galleries() {
        assert_eq!((gallery.rows("faded").unwrap(), gallery.options().forgery_rate()), (9, 0.2));
        for cells in &claims {
            let rows = &probes[number(&cells[0]) as usize - 1..][..number(&cells[1]) as usize];
            let decision = gallery.verify_rows(&cells[2], &matrix(rows)).unwrap();
            assert_decided(decision, &cells[3..]);
            let check = decision.forgery.unwrap();
            assert_eq!(decision.reason.name(), cells[6]);
            assert!((check.score - number(&cells[7])).abs() < 1e-3, "{cells:?} {check:?}");
            assert!((check.threshold.score - number(&cells[8])).abs() < 1e-3, "{cells:?} {check:?}");
        }
        for cells in read_records(&path("identify.csv")) {
            let found = gallery.nearest(&probes[number(&cells[0]) as usize - 1], 2).unwrap();
            assert_decided(found.iter().find(|it| it.id == cells[1]).unwrap().decision, &cells[2..]);
        }
    }
}

#[test]
fn templates_decide_as_their_people_do() {
    let [gallery, _] = galleries();
    for id in ["three", "forest"] {
        let template = std::fs::read(path(&format!("{id}.template"))).unwrap();
        for probe in probes() {
            assert_eq!(
                gallery.verify_template(&template, &probe).unwrap(),
                gallery.verify(id, &probe).unwrap()
            );
        }
    }
}
