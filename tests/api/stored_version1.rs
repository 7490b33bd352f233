//! Files that release 0.1.0 wrote open, and score as they did. Its command wrote the CSV files beside them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rfms::matcher::{Gallery, Matcher, Reason};
use rfms::{Model, Monitor, Rows};

use crate::matcher_support::matrix;

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "data", "v1", name].iter().collect()
}

fn records(name: &str) -> Vec<Vec<String>> {
    read_records(&path(name))
}

pub fn read_records(path: &Path) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

pub fn number(text: &str) -> f64 {
    text.parse().unwrap()
}

fn probes() -> Vec<Vec<f64>> {
    records("probes.csv").iter().map(|cells| cells[..12].iter().map(|cell| number(cell)).collect()).collect()
}

fn matcher() -> Arc<Matcher> {
    Model::load(path("matcher.rfms")).unwrap().matcher().unwrap().clone()
}

fn gallery() -> Gallery {
    Gallery::load(matcher(), &path("gallery.rfms")).unwrap()
}

fn assert_decides_as_released(gallery: &Gallery) {
    let probes = probes();
    for (name, count) in [("verify.csv", 60), ("identify.csv", 24)] {
        assert_eq!(records(name).len(), count);
        for cells in records(name) {
            let (probe, id) = (&probes[number(&cells[0]) as usize - 1], &cells[1]);
            let decision = match name {
                "verify.csv" => gallery.verify(id, probe).unwrap(),
                _ => gallery.nearest(probe, 2).unwrap().iter().find(|it| it.id == *id).unwrap().decision,
            };
            assert_eq!(decision.accepted.to_string(), cells[2], "{cells:?}");
            assert!((decision.score - number(&cells[3])).abs() < 1e-3, "{cells:?} {decision:?}");
            assert!((decision.threshold.score - number(&cells[4])).abs() < 0.05, "{cells:?} {decision:?}");
        }
    }
}

#[test]
fn a_gallery_decides_as_it_did_and_again_once_saved() {
    let old = gallery();
    assert_decides_as_released(&old);
    assert_eq!((old.rows("many").unwrap(), old.rows("grown").unwrap()), (40, 40));

    let saved = Model::from_bytes(&Model::load(path("matcher.rfms")).unwrap().to_bytes().unwrap()).unwrap();
    let saved = saved.matcher().unwrap();
    assert_decides_as_released(&Gallery::from_bytes(saved.clone(), &old.to_bytes().unwrap()).unwrap());
    assert_decides_as_released(&Gallery::load(saved.clone(), &path("gallery.rfms")).unwrap());
}

#[test]
fn templates_decide_as_their_people_do() {
    let gallery = gallery();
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

#[test]
fn a_matcher_classifies_as_it_did() {
    let model = Model::load(path("matcher.rfms")).unwrap();
    let guesses = model.top(Rows::Full(&matrix(&probes())), 1, 1, &Monitor::default()).unwrap();
    for (guess, cells) in guesses.iter().zip(records("predict.csv")) {
        assert_eq!(model.classes().name(guess.class as usize), cells[0]);
        assert!((guess.probability - number(&cells[1])).abs() < 1e-4);
    }
}

#[test]
fn they_get_the_guards_and_the_calls_of_new_ones() {
    let (gallery, probes) = (gallery(), probes());
    let in_other_units: Vec<f64> = probes[2].iter().map(|value| value * 1000.0).collect();
    for odd in [vec![0.0; 12], vec![f64::NAN; 12], in_other_units] {
        assert_eq!(gallery.verify("three", &odd).unwrap().reason, Reason::Unusual);
        assert!(gallery.enrol("new", &matrix(&[odd])).is_err());
    }
    for lost in [f64::NAN, 1e9] {
        let mut gappy = probes[3].clone();
        gappy[7] = lost;
        assert!(gallery.verify("three", &gappy).unwrap().accepted);
    }
    let both = matrix(&probes[2..4]);
    let singly = [2, 3].map(|row| gallery.verify("three", &probes[row]).unwrap().score);
    assert!(
        (gallery.verify_rows("three", &both).unwrap().score - singly[0].midpoint(singly[1])).abs() < 1e-3
    );
    gallery.update("three", &both, 10.0).unwrap();
    assert!(gallery.verify("three", &probes[2]).unwrap().score > singly[0]);
}
