//! Generated data, and training on it, for the tests of forests and screens.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rfms::{Dataset, Labels, Matrix, Model, Monitor, Options, Order, Rows};

pub fn seeded(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// Options from `key=value` pairs with spaces between them.
pub fn options<O: Options>(settings: &str) -> O {
    let mut options = O::default();
    for (key, value) in settings.split_whitespace().map(|setting| setting.split_once('=').unwrap()) {
        options.set(key, value).unwrap();
    }
    options
}

pub fn dataset(
    rows: usize,
    columns: usize,
    label: impl FnMut(usize) -> i64,
    mut cell: impl FnMut(usize, usize) -> f64,
) -> Dataset<'static> {
    let cells = (0..rows * columns).map(|place| cell(place / columns, place % columns)).collect();
    let labels = Labels::from_integers(&(0..rows).map(label).collect::<Vec<_>>()).unwrap();
    Dataset::new(Matrix::from_vec(cells, rows, columns, Order::RowMajor).unwrap())
        .unwrap()
        .with_labels(labels)
        .unwrap()
}

/// Standard normal columns, of which the first `useful` are shifted by `shift` times the label.
pub fn planted(
    seed: u64,
    rows: usize,
    columns: usize,
    useful: usize,
    shift: f64,
    label: impl Fn(usize) -> i64,
) -> Dataset<'static> {
    let mut random = seeded(seed);
    let mean = |row, column| if column < useful { shift * label(row) as f64 } else { 0.0 };
    dataset(rows, columns, &label, |row, column| mean(row, column) + random.sample::<f64, _>(StandardNormal))
}

/// Two classes that no column knows anything about.
pub fn noise(seed: u64, rows: usize, columns: usize, positives: f64) -> Dataset<'static> {
    planted(seed, rows, columns, 0, 0.0, |row| i64::from((row as f64) < positives * rows as f64))
}

/// A weak signal of two values, then ten noise columns of two values and ten of a thousand.
pub fn weak_signal_among_noise() -> Dataset<'static> {
    let mut random = seeded(3);
    dataset(
        1500,
        21,
        |row| row as i64 % 2,
        |row, column| match column {
            0 => ((row + usize::from(random.random_bool(0.4))) % 2) as f64,
            1..=10 => f64::from(random.random_range(0..2)),
            _ => f64::from(random.random_range(0..1000)),
        },
    )
}

pub fn train(data: &Dataset, settings: &str) -> Model {
    rfms::train(data, &options(settings), &Monitor::default()).unwrap()
}

/// The TNR and the TPR.
pub fn recalls(model: &Model, data: &Dataset) -> [f64; 2] {
    let guesses = model.top(Rows::Table(data), 1, 0, &Monitor::default()).unwrap();
    [0, 1].map(|class| {
        let own = guesses.iter().zip(data.labels().unwrap().indexes()).filter(|(_, truth)| **truth == class);
        own.clone().filter(|(guess, _)| guess.class == class).count() as f64 / own.count() as f64
    })
}

pub fn reported_recalls(model: &Model) -> [f64; 2] {
    [0, 1].map(|class| model.report().estimate.as_ref().unwrap().rates.classes[class].recall.unwrap())
}
