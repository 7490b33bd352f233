//! The generator against the statistics that its model implies.

use rfms::synth::{SynthOptions, Synthetic, synth};
use rfms::{Monitor, Options, Result};

const CLASSES: usize = 100;
const ROWS_A_CLASS: usize = 16;

fn generate(settings: &str) -> Result<Synthetic> {
    let mut options = SynthOptions { n_features_out: 200, ..SynthOptions::default() };
    for (key, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        options.set(key, value)?;
    }
    synth(&options, &Monitor::default())
}

fn columns(data: &Synthetic) -> Vec<Vec<f64>> {
    let column = |at| data.dataset.select_columns(&[at]).unwrap().to_rows(&Monitor::default()).unwrap();
    (0..data.dataset.columns()).map(column).collect()
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.into_iter().collect();
    values.iter().sum::<f64>() / values.len() as f64
}

/// The mean square within classes.
fn scatter(column: &[f64]) -> f64 {
    let squares = column.chunks(ROWS_A_CLASS).flat_map(|class| {
        let centre = mean(class.iter().copied());
        class.iter().map(move |value| (value - centre).powi(2))
    });
    squares.sum::<f64>() / (column.len() - CLASSES) as f64
}

fn variance(column: &[f64]) -> f64 {
    mean(column.iter().map(|value| value * value)) - mean(column.iter().copied()).powi(2)
}

#[test]
fn the_seed_decides_the_data_and_the_threads_do_not() {
    for mode in ["blending-mode=linear polynomial=true", "blending-mode=logarithmic"] {
        let cells = |run: &str| columns(&generate(&format!("{mode} {run}")).unwrap());
        assert!(cells("threads=1") == cells("threads=3"));
        assert!(cells("threads=1") != cells("random-seed=1"));
    }
}

#[test]
fn a_lone_hidden_feature_has_the_spread_of_its_usefulness() {
    for distribution in ["norm", "uniform"] {
        let data = generate(&format!(
            "min-count=1 max-count=1 max-noise=0 min-usefulness=0.75 max-usefulness=0.75 \
             location-distribution={distribution} sampling-distribution={distribution}"
        ))
        .unwrap();
        assert!(data.usefulness.iter().all(|usefulness| (usefulness - 0.75).abs() < 1e-12));
        // The squared width is 0.1, and the mean square of U(0.5, 1.5) is 13/12.
        let within = 0.1 * 13.0 / 12.0 / 1.1;
        let columns = columns(&data);
        assert!((mean(columns.iter().map(|column| scatter(column))) / within - 1.0).abs() < 0.05);
        assert!((mean(columns.iter().map(|column| variance(column))) - within - 1.0 / 1.1).abs() < 0.08);
    }
}

#[test]
fn useful_columns_separate_the_classes_and_useless_ones_do_not() {
    for mode in ["linear", "logarithmic"] {
        let data = generate(&format!("blending-mode={mode} n-fake-features=120 max-count=5")).unwrap();
        let separation = |wanted: fn(f64) -> bool| {
            let chosen =
                columns(&data).into_iter().zip(&data.usefulness).filter(|(_, truth)| wanted(**truth));
            mean(chosen.map(|(column, _)| 1.0 - scatter(&column) / variance(&column)))
        };
        assert!(separation(|truth| truth == 0.0).abs() < 0.01);
        assert!(separation(|truth| truth > 0.25) > 0.25);
    }
}

#[test]
fn options_that_contradict_each_other_are_named() {
    let refusal = |settings| generate(settings).err().unwrap().to_string();
    assert_eq!(refusal("min-noise=0.8 max-noise=0.2"), "min-noise is 0.8, above max-noise, which is 0.2");
    assert_eq!(refusal("n-true-features=2"), "min-count is 5, but only 2 features can be blended");
}
