//! Generated people whom a matcher never saw, and their error rates.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rfms::matcher::{Gallery, Matcher};
use rfms::{Dataset, Matrix};

use crate::matcher_support::{dataset, fit, matrix, normals};
use crate::support::options;

/// A take that nobody is enrolled from.
pub const FRESH: usize = 1000;
pub const NEW: usize = 10_000;

/// A person has a standard normal mean in each column, and each row adds normal `noise`.
pub fn gaussian(person: usize, take: usize, columns: usize, noise: f64) -> Vec<f64> {
    normals(person)
        .zip(normals((person + 1) << 20 | take))
        .take(columns)
        .map(|(own, it)| own + noise * it)
        .collect()
}

pub fn embedding(person: usize, take: usize) -> Vec<f64> {
    gaussian(person, take, 64, 1.0)
}

/// Skewed durations in milliseconds. Neighbouring columns are strongly correlated.
pub fn typing(person: usize, take: usize) -> Vec<f64> {
    let hidden = gaussian(person, take, 25, 0.8);
    (0..24).map(|column| 100.0 * (0.3 * hidden[column / 3 * 3] + 0.08 * hidden[column + 1]).exp()).collect()
}

pub static EMBEDDINGS: LazyLock<Arc<Matcher>> = LazyLock::new(|| trained(&dataset(0..300, 4, embedding)));
pub static TYPING: LazyLock<Arc<Matcher>> = LazyLock::new(|| trained(&dataset(0..300, 10, typing)));

pub fn trained(data: &Dataset) -> Arc<Matcher> {
    Arc::new(fit(data).unwrap())
}

pub type Row<'a> = &'a dyn Fn(usize, usize) -> Vec<f64>;

pub fn takes(row: Row, person: usize, takes: Range<usize>) -> Matrix<'static> {
    matrix(&takes.map(|take| row(NEW + person, take)).collect::<Vec<_>>())
}

/// New people under their numbers, at an FMR of 1%.
pub fn enrolled(matcher: &Arc<Matcher>, row: Row, people: usize, rows: usize) -> Gallery {
    let gallery = Gallery::new(matcher.clone(), &options("target-fmr=0.01")).unwrap();
    for person in 0..people {
        gallery.enrol(&person.to_string(), &takes(row, person, 0..rows)).unwrap();
    }
    gallery
}

/// The FMR and the FNMR of attempts of so many rows.
pub fn rates(gallery: &Gallery, row: Row, rows: usize) -> (f64, f64) {
    rates_of(gallery, gallery.len(), &|person| takes(row, person, FRESH..FRESH + rows))
}

/// The same for each of so many `people`'s one `attempt`.
pub fn rates_of(gallery: &Gallery, people: usize, attempt: &dyn Fn(usize) -> Matrix<'static>) -> (f64, f64) {
    let (ids, mut false_matches, mut hits) = (gallery.ids().unwrap(), 0, 0);
    for person in 0..people {
        let (attempt, own) = (attempt(person), person.to_string());
        for id in ids.iter().filter(|id| gallery.verify_rows(id, &attempt).unwrap().accepted) {
            *(if *id == own { &mut hits } else { &mut false_matches }) += 1;
        }
    }
    (
        f64::from(false_matches) / ((people - 1) * ids.len()).max(1) as f64,
        1.0 - f64::from(hits) / people as f64,
    )
}
