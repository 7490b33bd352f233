//! The one test that rows are of one person: how far their points spread.
//!
//! A person's rows vary by the within-class variance. A row each of several people varies by the between-class
//! variance too, and copies of one row do not vary at all.

use serde::{Deserialize, Serialize};

use crate::matcher::sizes::{ProbeSize, SizeGrid};
use crate::plda::are_moderate;

/// Rows are mixed once they spread this far from a person's toward as many strangers'. Two people in equal parts
/// reach half way, and two habits that differ half as much reach a quarter.
const MIXED_SHARE: f32 = 0.4;
/// Rows that spread less than this share of the usual are partly copies of each other.
const COPIED_SHARE: f32 = 0.1;

/// The variance of some points about their mean, averaged over the axes as far as each tells people apart.
pub(in crate::matcher) fn spread_of(between: &[f32], variances: impl Iterator<Item = f32>) -> f32 {
    let (mut sum, mut total) = (0.0, f32::MIN_POSITIVE);
    for (between, variance) in between.iter().zip(variances) {
        let share = between / (between + 1.0);
        sum += share * variance;
        total += share;
    }
    sum / total
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::matcher) struct Spread {
    /// Of a usual person's rows.
    pub(in crate::matcher) usual: f32,
    /// Of rows that are each another person's.
    pub(super) strangers: f32,
    /// For each size of attempt, the spread that nearly all held-out people's rows keep within.
    pub(super) widest: Vec<f32>,
}

impl Spread {
    /// From the model and a `usual` spread alone. Real people differ in it by up to a factor of about three.
    pub(in crate::matcher) fn unmeasured(between: &[f32], usual: f32, sizes: &SizeGrid) -> Self {
        let strangers = spread_of(between, between.iter().map(|between| between + usual));
        // Few axes let a person's rows spread further by chance.
        let widest = 3.0 * usual * (1.0 + 8.0 / between.len() as f32);
        Self { usual, strangers, widest: sizes.probes().map(|_| widest).collect() }
    }

    pub(in crate::matcher) fn is_valid(&self, sizes: &SizeGrid) -> bool {
        self.widest.len() == sizes.probe_rows.len()
            && are_moderate(&self.widest)
            && are_moderate(&[self.usual, self.strangers])
            && self.usual > 0.0
    }

    /// Whether rows of this `size` and `spread` are of several people.
    pub(in crate::matcher) fn is_mixed(&self, spread: f32, size: ProbeSize) -> bool {
        self.exceeds(spread, size, MIXED_SHARE)
    }

    /// The same for a person's forest, which can hold two habits as unlike as two people.
    pub(in crate::matcher) fn is_mixed_for_forest(&self, spread: f32, size: ProbeSize) -> bool {
        self.exceeds(spread, size, 2.0 * MIXED_SHARE)
    }

    fn exceeds(&self, spread: f32, size: ProbeSize, share: f32) -> bool {
        spread > self.widest[size.0].max(self.usual + share * (self.strangers - self.usual))
    }

    /// From 1 for rows of this `spread` that are independent, to 0 for copies.
    pub(in crate::matcher) fn independence(&self, spread: f32) -> f64 {
        f64::from(spread / (COPIED_SHARE * self.usual)).min(1.0)
    }

    /// The number of rows that so many of this `spread` are worth. Averaging removes no variance that they lack.
    pub(in crate::matcher) fn distinct_rows(&self, spread: f32, rows: usize) -> f64 {
        let (rows, independence) = (rows as f64, self.independence(spread));
        rows / (rows - independence * (rows - 1.0))
    }
}
