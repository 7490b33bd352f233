//! Training a matcher, and what its file holds.

use std::sync::Arc;

use rfms::data::Schema;
use rfms::matcher::{Gallery, GalleryOptions, MAX_COLUMNS, Matcher, MatcherOptions};
use rfms::options::{Count, RunOptions};
use rfms::{Cancel, Dataset, Error, Labels, Model, Monitor, Result, Rows};

use crate::matcher_support::{dataset, fit, matrix, row};
use crate::support::options;

fn bytes(matcher: &Matcher) -> Vec<u8> {
    postcard::to_allocvec(matcher).unwrap()
}

fn train(data: &Dataset, settings: &str) -> Result<Model> {
    rfms::train(data, &options(settings), &Monitor::default())
}

#[test]
fn options_are_obeyed_and_threads_change_nothing() {
    let data = dataset(0..300, 6, row);
    let fit = |options: &MatcherOptions, threads| {
        let run = RunOptions { threads, random_seed: 3, ..Default::default() };
        Matcher::fit(&data, options, &run, &Monitor::default()).unwrap()
    };
    assert_eq!(bytes(&fit(&MatcherOptions::default(), 1)), bytes(&fit(&MatcherOptions::default(), 3)));
    let fixed = MatcherOptions {
        shrinkage: Some(0.5),
        rank: Some(3),
        threshold_people: Count::Exactly(60),
        ..Default::default()
    };
    let fixed = fit(&fixed, 1);
    assert_eq!((fixed.shrinkage(), fixed.rank(), fixed.threshold(0.01, 1).unwrap().people), (0.5, 3, 60));
}

#[test]
fn refusals_name_their_cause() {
    let wide = dataset(0..2, 2, |_, _| vec![0.0; MAX_COLUMNS + 1]);
    assert!(fit(&wide).unwrap_err().to_string().contains("screen them first"));

    let mut schema = Schema::numbers(2);
    schema.set_names(vec!["speed".into(), "hand".into()]).unwrap();
    schema.set_categories(1, vec!["left".into()]).unwrap();
    let mixed = dataset(0..2, 2, |_, _| vec![0.0; 2]).with_schema(schema).unwrap();
    assert!(fit(&mixed).unwrap_err().to_string().starts_with("column 'hand' holds categories"));

    let (data, cancel) = (dataset(0..3, 4, row), Cancel::new());
    cancel.cancel();
    let monitor = Monitor { cancel: Some(&cancel), progress: None };
    let cancelled = Matcher::fit(&data, &MatcherOptions::default(), &RunOptions::default(), &monitor);
    assert!(matches!(cancelled, Err(Error::Cancelled)));

    let forged = dataset(0..20, 6, row).with_forged((0..120).map(|row| row % 6 > 3).collect()).unwrap();
    let refusal = train(&forged, "classifier=matcher threshold-people=off").unwrap_err();
    assert!(matches!(&refusal, Error::Option(cause) if cause.contains("forgeries")), "{refusal}");
}

#[test]
fn a_damaged_matcher_is_refused_or_safe() {
    let narrow = |person, take| row(person, take)[..3].to_vec();
    let unmeasured = MatcherOptions { threshold_people: Count::Off, ..Default::default() };
    let matcher =
        Matcher::fit(&dataset(0..16, 4, narrow), &unmeasured, &RunOptions::default(), &Monitor::default());
    let (stored, rows) = (bytes(&matcher.unwrap()), matrix(&[narrow(1, 0), narrow(1, 1)]));
    // Most of the file is curves, which are all checked alike.
    let places = (0..stored.len()).filter(|at| *at < 1200 || at % 61 == 0 || at + 100 > stored.len());
    let mut used = 0;
    for (at, byte) in places.flat_map(|at| [(at, 0), (at, 0x7f), (at, 0xff)]) {
        let mut damaged = stored.clone();
        damaged[at] = byte;
        let Ok(loaded) = postcard::from_bytes::<Matcher>(&damaged) else { continue };
        assert!(loaded.threshold(1e-3, 4).unwrap().score.is_finite());
        let gallery = Gallery::new(Arc::new(loaded), &GalleryOptions::default()).unwrap();
        if gallery.enrol("a", &rows).is_ok() {
            assert!(!gallery.verify_rows("a", &rows).unwrap().score.is_nan());
            used += 1;
        }
    }
    assert!(used > 100);
}

#[test]
fn a_matcher_holds_nobody_and_does_not_predict() {
    let named = |people: usize| {
        let names = Vec::from_iter((0..4 * people).map(|row| format!("Name {}", row / 4)));
        let data = dataset(0..people, 4, row).with_labels(Labels::from_text(&names).unwrap()).unwrap();
        train(&data, "classifier=matcher").unwrap()
    };
    let (few, many) = (named(100), named(1000).to_bytes().unwrap());
    assert!(!many.windows(5).any(|text| text == b"Name ") && many.len() < few.to_bytes().unwrap().len() + 50);
    let refusal = few.probabilities(Rows::Full(&matrix(&[row(0, 0)])), 1, &Monitor::default()).unwrap_err();
    assert!(refusal.to_string().contains("--classifier lda"), "{refusal}");
}

#[test]
fn a_model_never_replaces_one_of_another_kind() {
    let (folder, data) = (tempfile::tempdir().unwrap(), dataset(0..10, 6, row));
    let models =
        ["matcher", "forest", "lda"].map(|kind| train(&data, &format!("classifier={kind}")).unwrap());
    for (first, old) in models.iter().enumerate() {
        let path = folder.path().join(first.to_string());
        old.save(&path).unwrap();
        for (second, new) in models.iter().enumerate() {
            assert_eq!(new.save(&path).is_ok(), first == second);
        }
        assert_eq!(std::fs::read(&path).unwrap(), old.to_bytes().unwrap());
    }
}
