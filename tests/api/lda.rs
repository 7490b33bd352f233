//! The linear classifier of the training classes.

use rfms::{Dataset, Labels, Model, Monitor, Result, Rows};

use crate::matcher_support::{COLUMNS, TELLING, dataset, matrix, row};
use crate::support::options;

/// A take that no training set holds.
const FRESH: usize = 1000;

fn fit(data: &Dataset) -> Result<Model> {
    rfms::train(data, &options("classifier=lda estimate=false"), &Monitor::default())
}

fn probabilities(model: &Model, row: &[f64]) -> Vec<f64> {
    let out = model.probabilities(Rows::Full(&matrix(&[row.to_vec()])), 1, &Monitor::default()).unwrap();
    assert!((out.iter().sum::<f64>() - 1.0).abs() < 1e-12, "{out:?}");
    out
}

fn accuracy(model: &Model, row: impl Fn(usize, usize) -> Vec<f64>) -> f64 {
    let is_right = |&trial: &usize| {
        let person = trial % model.classes().count();
        probabilities(model, &row(person, FRESH + trial))[person] > 0.5
    };
    (0..200).filter(is_right).count() as f64 / 200.0
}

#[test]
fn it_sees_through_a_shared_nuisance() {
    for people in [2, 3, 50] {
        let model = fit(&dataset(0..people, 20, row)).unwrap();
        assert!(accuracy(&model, row) > 0.97, "{people} people");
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
    assert!((probabilities(&fit(&data).unwrap(), &[9.0, 3.0])[0] - 0.75).abs() < 1e-12);
    assert_eq!(probabilities(&fit(&dataset(0..1, 1, row)).unwrap(), &row(5, 0)), [1.0]);
}

#[test]
fn classes_of_one_row_are_recognised() {
    let model = fit(&dataset(0..20, 1, row)).unwrap();
    assert_eq!(accuracy(&model, |person, _| row(person, 0)), 1.0);
}

#[test]
fn missing_and_infinite_values_give_probabilities() {
    let gappy = |person, take| {
        let mut row = row(person, take);
        row[COLUMNS - 1] = [f64::NAN, f64::INFINITY, -f64::MAX, row[COLUMNS - 1]][take % 4];
        row
    };
    assert!(accuracy(&fit(&dataset(0..20, 12, gappy)).unwrap(), gappy) > 0.9);
    let model = fit(&dataset(0..20, 12, row)).unwrap();
    for odd in [f64::NAN, f64::INFINITY, f64::MIN] {
        assert!(probabilities(&model, &[odd; COLUMNS]).iter().all(|p| (0.0..=1.0).contains(p)));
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
    assert_eq!(probabilities(&weighted(0.0), &row(0, FRESH)), probabilities(&absent, &row(0, FRESH)));
    assert_eq!(probabilities(&absent, &row(2, 0))[2], 0.0);
    let blank = dataset(0..2, 2, |_, _| vec![0.0]).with_weights(vec![4e300, 4e300, 1e300, 1e300]).unwrap();
    assert!((probabilities(&fit(&blank).unwrap(), &[0.0])[0] - 0.8).abs() < 1e-12);
}

#[test]
fn copies_of_a_row_do_not_inflate_confidence() {
    let noise =
        |person, take: usize| (0..3).flat_map(|k| row(k, person * 100 + take / 5)).collect::<Vec<_>>();
    let data = dataset(0..2, 100, noise);
    let groups = Labels::from_integers(&(0..200).map(|row| row / 5).collect::<Vec<_>>()).unwrap();
    let confidence = |model: Model| {
        (0..100).map(|take| (probabilities(&model, &noise(7, 5 * take))[0] - 0.5).abs()).sum::<f64>() / 100.0
    };
    let [found, grouped] =
        [data.clone(), data.with_groups(groups).unwrap()].map(|data| confidence(fit(&data).unwrap()));
    assert!(found < 0.1 && grouped < 0.1, "{found} and {grouped}");
}

#[test]
fn a_stored_one_gives_the_same_bits() {
    let (model, probe) = (fit(&dataset(0..16, 4, row)).unwrap(), row(1, FRESH));
    let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(probabilities(&loaded, &probe), probabilities(&model, &probe));
    assert!(loaded.matcher().is_none());
}
