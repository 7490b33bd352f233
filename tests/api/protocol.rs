//! The biometric evaluation, from outside.

use std::ops::ControlFlow;

use rfms::evaluate::{BiometricEvaluation, ProtocolOptions, evaluate_biometric};
use rfms::synth::{SynthOptions, synth};
use rfms::{Dataset, Error, Labels, Matrix, Monitor, Options, Order, Progress, Stage, TrainOptions};

/// Six rows a person.
fn people(count: usize, min_noise: f64) -> Dataset<'static> {
    let shape = SynthOptions {
        n_classes: count,
        n_samples_per_class: 6,
        n_features_out: 60,
        min_noise,
        ..Default::default()
    };
    synth(&shape, &Monitor::default()).unwrap().dataset
}

fn evaluate(data: &Dataset, settings: &[(&str, &str)]) -> rfms::Result<BiometricEvaluation> {
    let mut options = TrainOptions::default();
    settings.iter().for_each(|(key, value)| options.set(key, value).unwrap());
    evaluate_biometric(data, &ProtocolOptions::default(), &options, &Monitor::default())
}

fn grouped<'a>(data: &Dataset<'a>, group: impl Fn(i64) -> i64) -> Dataset<'a> {
    let groups = Vec::from_iter((0..data.rows() as i64).map(group));
    data.clone().with_groups(Labels::from_integers(&groups).unwrap()).unwrap()
}

#[test]
fn every_probe_meets_every_template_on_any_number_of_threads() {
    let data = people(160, 0.0);
    let found = evaluate(&data, &[("threads", "1")]).unwrap();
    assert_eq!((found.training_people, found.enrolled_people, found.strangers), (80, 60, 20));
    assert_eq!((found.det.mated, found.det.non_mated), (60 * 3, 60 * 3 * 59 + 20 * 6 * 60));
    assert!(found.det.eer() < 0.2 && found.cmc[59] == 1.0, "{}", found.det.eer());
    assert_eq!(found, evaluate(&data, &[("threads", "3")]).unwrap());
}

#[test]
fn screened_noise_is_at_chance() {
    let found = evaluate(&people(160, 1.0), &[("screen", "10"), ("n-trees", "20")]).unwrap();
    assert!(found.det.eer() > 0.4 && found.cmc[0] < 0.08, "{} {}", found.det.eer(), found.cmc[0]);
}

#[test]
fn groups_stay_on_one_side() {
    let data = people(16, 0.0);
    assert_eq!(evaluate(&grouped(&data, |row| row % 6 / 2), &[]).unwrap().det.mated, 6 * 2);
    let refusal = evaluate(&grouped(&data, |row| row / 6), &[]).unwrap_err();
    assert!(refusal.to_string().contains("two groups"), "{refusal}");
}

#[test]
fn unusual_rows_are_failures_to_acquire() {
    let data = people(80, 0.0);
    let mut cells = data.to_rows(&Monitor::default()).unwrap();
    for person in cells.chunks_mut(6 * 60) {
        person[0] = f64::NAN;
        person[5 * 60..].fill(f64::NAN);
    }
    let holed = Dataset::new(Matrix::from_vec(cells, 480, 60, Order::RowMajor).unwrap()).unwrap();
    let found = evaluate(&holed.with_labels(data.labels().unwrap().clone()).unwrap(), &[]).unwrap();
    assert_eq!((found.det.mated, found.unusual_probes, found.failures_to_enrol), (60, 30, 0));
    assert_eq!((found.fta, found.fte, found.det.non_mated), (1.0 / 3.0, 0.0, 60 * 29 + 10 * 5 * 30));
    assert!(
        (found.frr - (found.fta + (1.0 - found.fta) * found.fnmr)).abs() < 1e-12 && found.det.eer() < 0.25
    );
    assert!(
        (found.far * f64::from(90 * 29 + 10 * 6 * 30) - found.fmr * found.det.non_mated as f64).abs() < 1e-9
    );
    assert!(found.fnmr_interval.high >= 3.0 / 30.0);
}

#[test]
fn forgeries_intervals_and_fewer_columns_are_reported() {
    let data = people(120, 0.0);
    // Everyone's last row passes for a forgery, and a perfect one.
    let marked = data.clone().with_forged((0..720).map(|row| row % 6 == 5).collect()).unwrap();
    let found = evaluate(&marked, &[("screen", "40"), ("n-trees", "16")]).unwrap();
    let forgeries = found.forgeries.as_ref().unwrap();
    assert_eq!((forgeries.count, found.det.mated), (45, 45 * 3));
    assert!((0.3..0.7).contains(&forgeries.eer) && forgeries.acceptance_rate < 0.3, "{forgeries:?}");
    for (rate, interval) in [
        (found.det.eer(), found.eer_interval),
        (found.fmr, found.fmr_interval),
        (found.fnmr, found.fnmr_interval),
        (forgeries.eer, forgeries.eer_interval),
    ] {
        assert!(
            interval.low <= rate
                && rate <= interval.high
                && (1e-9..0.35).contains(&(interval.high - interval.low)),
            "{interval:?}"
        );
    }
    assert!(found.template_fmrs.len() == 45 && found.template_fmrs.is_sorted());
    assert!((found.template_fmrs.iter().sum::<f64>() / 45.0 - found.fmr).abs() < 1e-9);
    assert_eq!(Vec::from_iter(found.by_columns.iter().map(|it| it.columns)), [2, 5, 10, 25, 40]);
    assert!(found.by_columns[0].eer > found.by_columns[4].eer && found.by_columns[4].eer == found.det.eer());

    let protocol = ProtocolOptions { probe_rows: 3, ..Default::default() };
    let several = evaluate_biometric(&data, &protocol, &Default::default(), &Monitor::default()).unwrap();
    assert!(several.det.mated == 45 && several.forgeries.is_none() && several.by_columns.is_empty());
}

#[test]
fn comparing_can_be_cancelled() {
    let probes = 6 * 3 + 2 * 6;
    let progress = |at: Progress| match (at.stage, at.total == probes) {
        (Stage::Validating, true) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let monitor = Monitor { progress: Some(&progress), cancel: None };
    let result = evaluate_biometric(&people(16, 0.0), &Default::default(), &Default::default(), &monitor);
    assert!(matches!(result, Err(Error::Cancelled)));
}
