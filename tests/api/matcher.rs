//! Training a matcher, and using it as a classifier.

use crate::matcher_support::{COLUMNS, TELLING, dataset, fit, fit_classifier, row};
use rfms::data::Schema;
use rfms::matcher::{MAX_COLUMNS, Matcher, MatcherOptions};
use rfms::options::{Count, RunOptions};
use rfms::{Cancel, Error, Labels, Monitor};

/// A take that no training set holds.
const FRESH: usize = 1000;

fn probabilities(matcher: &Matcher, row: &[f64]) -> Vec<f64> {
    let mut out = vec![f64::NAN; matcher.classes()];
    matcher.probabilities(row, &mut out).unwrap();
    assert!((out.iter().sum::<f64>() - 1.0).abs() < 1e-12, "{out:?}");
    out
}

fn accuracy(matcher: &Matcher, row: impl Fn(usize, usize) -> Vec<f64>) -> f64 {
    let is_right = |&trial: &usize| {
        let person = trial % matcher.classes();
        probabilities(matcher, &row(person, FRESH + trial))[person] > 0.5
    };
    (0..200).filter(is_right).count() as f64 / 200.0
}

fn bytes(matcher: &Matcher) -> Vec<u8> {
    postcard::to_allocvec(matcher).unwrap()
}

#[test]
fn it_sees_through_a_shared_nuisance() {
    for people in [2, 3, 50] {
        let matcher = fit(&dataset(0..people, 20, row)).unwrap();
        assert!(accuracy(&matcher, row) > 0.97, "{people} people");
    }
}

#[test]
fn units_and_offsets_do_not_matter() {
    for (scale, offset) in [(2_f64.powi(-27), 0.0), (1.0, 1.7e9), (1e200, 0.0)] {
        let moved = |person, take| row(person, take).iter().map(|x| x * scale + offset).collect();
        assert!(accuracy(&fit(&dataset(0..20, 10, moved)).unwrap(), moved) > 0.97);
    }
}

#[test]
fn constant_copied_and_surplus_columns_are_harmless() {
    let wide = |person, take| {
        let telling =
            (0..10).flat_map(|part| row(person + 10 * part, take)[..TELLING].to_vec()).collect::<Vec<_>>();
        let contrasts: Vec<f64> = telling.chunks(2).map(|pair| pair[0] - pair[1]).collect();
        [&contrasts[..], &contrasts[..5], &[7.0, f64::NAN]].concat()
    };
    assert!(accuracy(&fit(&dataset(0..5, 4, wide)).unwrap(), wide) > 0.97);
}

#[test]
fn a_column_that_is_the_label_is_used() {
    let leaky = |person, take| vec![row(0, take)[0], person as f64];
    assert_eq!(accuracy(&fit(&dataset(0..4, 10, leaky)).unwrap(), leaky), 1.0);
}

#[test]
fn without_information_it_gives_the_class_shares() {
    let data = dataset(0..2, 4, |_, _| vec![3.0, 3.0]).select_rows(&[0, 1, 2, 4]).unwrap();
    assert!((probabilities(&fit_classifier(&data).unwrap(), &[9.0, 3.0])[0] - 0.75).abs() < 1e-12);
    assert_eq!(probabilities(&fit(&dataset(0..1, 1, row)).unwrap(), &row(5, 0)), [1.0]);
}

#[test]
fn classes_of_one_row_are_recognised() {
    let matcher = fit_classifier(&dataset(0..20, 1, row)).unwrap();
    assert_eq!(accuracy(&matcher, |person, _| row(person, 0)), 1.0);
}

#[test]
fn missing_and_infinite_values_give_probabilities() {
    let gappy = |person, take| {
        let mut row = row(person, take);
        row[COLUMNS - 1] = [f64::NAN, f64::INFINITY, -f64::MAX, row[COLUMNS - 1]][take % 4];
        row
    };
    assert!(accuracy(&fit(&dataset(0..20, 12, gappy)).unwrap(), gappy) > 0.9);
    let matcher = fit(&dataset(0..20, 12, row)).unwrap();
    for odd in [f64::NAN, f64::INFINITY, f64::MIN] {
        assert!(probabilities(&matcher, &[odd; COLUMNS]).iter().all(|p| (0.0..=1.0).contains(p)));
    }
}

#[test]
fn weights_set_priors_and_zero_means_absent() {
    let data = dataset(0..3, 10, row);
    let weighted = |of_last: f64| {
        let weights = (0..30).map(|row| if row < 20 { 1.0 } else { of_last }).collect();
        fit(&data.clone().with_weights(weights).unwrap()).unwrap()
    };
    let absent = fit(&data.select_rows(&(0..20).collect::<Vec<_>>()).unwrap()).unwrap();
    assert_eq!(bytes(&weighted(0.0)), bytes(&absent));
    assert_eq!(probabilities(&absent, &row(2, 0))[2], 0.0);
    let blank = dataset(0..2, 2, |_, _| vec![0.0]).with_weights(vec![4e300, 4e300, 1e300, 1e300]).unwrap();
    assert!((probabilities(&fit_classifier(&blank).unwrap(), &[0.0])[0] - 0.8).abs() < 1e-12);
}

#[test]
fn groups_keep_copies_of_a_row_from_inflating_confidence() {
    let noise =
        |person, take: usize| (0..3).flat_map(|k| row(k, person * 100 + take / 5)).collect::<Vec<_>>();
    let data = dataset(0..2, 100, noise);
    let groups = Labels::from_integers(&(0..200).map(|row| row / 5).collect::<Vec<_>>()).unwrap();
    let confidence = |matcher: Matcher| {
        (0..100).map(|take| (probabilities(&matcher, &noise(7, 5 * take))[0] - 0.5).abs()).sum::<f64>()
            / 100.0
    };
    let [leaky, honest] =
        [data.clone(), data.with_groups(groups).unwrap()].map(|data| confidence(fit(&data).unwrap()));
    assert!(honest < 0.1 && leaky > 3.0 * honest, "{honest} and {leaky}");
}

#[test]
fn options_are_obeyed_and_threads_change_nothing() {
    let data = dataset(0..300, 6, row);
    let fit = |options: &MatcherOptions, threads| {
        Matcher::fit(
            &data,
            options,
            &RunOptions { threads, random_seed: 3, ..Default::default() },
            &Monitor::default(),
        )
        .unwrap()
    };
    assert_eq!(bytes(&fit(&MatcherOptions::default(), 1)), bytes(&fit(&MatcherOptions::default(), 3)));
    let fixed = fit(
        &MatcherOptions {
            shrinkage: Some(0.5),
            rank: Some(3),
            threshold_people: Count::Exactly(60),
            ..Default::default()
        },
        1,
    );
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
    let matcher = fit(&data).unwrap();
    assert!(matcher.probabilities(&[0.0], &mut [0.0; 3]).is_err());
    assert!(matcher.probabilities(&row(0, 0), &mut [0.0; 2]).is_err());
    cancel.cancel();
    let monitor = Monitor { cancel: Some(&cancel), progress: None };
    let cancelled = Matcher::fit(&data, &MatcherOptions::default(), &RunOptions::default(), &monitor);
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}

#[test]
fn a_stored_matcher_gives_the_same_bits_and_a_damaged_one_is_safe() {
    let matcher = fit_classifier(&dataset(0..16, 4, row)).unwrap();
    let (stored, probe) = (bytes(&matcher), row(1, FRESH));
    let loaded: Matcher = postcard::from_bytes(&stored).unwrap();
    assert_eq!(probabilities(&loaded, &probe), probabilities(&matcher, &probe));
    assert_eq!(loaded.fingerprint(), matcher.fingerprint());
    for (at, byte) in (0..stored.len()).flat_map(|at| [(at, 0), (at, 0x7f), (at, 0xff)]) {
        let mut damaged = stored.clone();
        damaged[at] = byte;
        if let Ok(loaded) = postcard::from_bytes::<Matcher>(&damaged) {
            probabilities(&loaded, &probe);
            assert!(loaded.threshold(1e-3, 4).unwrap().score.is_finite());
        }
    }
}
