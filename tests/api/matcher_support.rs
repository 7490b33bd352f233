//! Simulated people, for the tests of matchers and galleries.

use std::ops::Range;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};
use rfms::matcher::{Matcher, MatcherOptions};
use rfms::options::RunOptions;
use rfms::{Dataset, Labels, Matrix, Monitor, Order, Result};

/// The columns that carry the person. Those after them carry only noise.
pub const TELLING: usize = 12;
pub const COLUMNS: usize = 16;

pub fn normals(seed: usize) -> impl Iterator<Item = f64> {
    StandardNormal.sample_iter(Xoshiro256PlusPlus::seed_from_u64(seed as u64))
}

/// A person's row number `take`. A strong nuisance, shared by all columns, hides them from plain distances.
pub fn row(person: usize, take: usize) -> Vec<f64> {
    let mut noise = normals((person + 1) << 20 | take);
    let nuisance = 5.0 * noise.next().unwrap();
    let traits = normals(person).take(TELLING).chain([0.0; COLUMNS - TELLING]);
    traits.zip(noise).map(|(own, noise)| own + 0.3 * noise + nuisance).collect()
}

pub fn matrix(rows: &[Vec<f64>]) -> Matrix<'static> {
    Matrix::from_vec(rows.concat(), rows.len(), rows[0].len(), Order::RowMajor).unwrap()
}

/// `takes` rows of each of `people`, made by `row`.
pub fn dataset(
    people: Range<usize>,
    takes: usize,
    row: impl Fn(usize, usize) -> Vec<f64>,
) -> Dataset<'static> {
    let pairs = people.flat_map(|person| (0..takes).map(move |take| (person, take)));
    let (labels, rows): (Vec<_>, Vec<_>) =
        pairs.map(|(person, take)| (person as i64, row(person, take))).unzip();
    Dataset::new(matrix(&rows)).unwrap().with_labels(Labels::from_integers(&labels).unwrap()).unwrap()
}

pub fn fit(data: &Dataset) -> Result<Matcher> {
    Matcher::fit(data, &MatcherOptions::default(), &RunOptions::default(), &Monitor::default())
}

pub fn share(trials: usize, happens: impl Fn(usize) -> bool) -> f64 {
    (0..trials).filter(|&trial| happens(trial)).count() as f64 / trials as f64
}
