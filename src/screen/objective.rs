//! What a finalist adds to the columns that were chosen before it, in nats:
//!
//! ```text
//! value = weight × (linear gain + that of noise + separation) + nonlinear gain
//! ```
//!
//! - The *linear gain* is the fall in the logarithm of Wilks' lambda. A near-copy of a chosen column has none.
//! - The *separation* is the logarithm of the variance between classes that the column adds. It counts once there
//!   is a column for each class: Wilks' lambda alone would go on to columns that only cancel noise, which serve a
//!   discriminant and mislead every classifier that goes by distance.
//! - The *weight* is 1 if the linear gain is significant, and otherwise grows with the forests' score. The gain of
//!   noise is added so that the weight also orders the columns that gain nothing, such as those of an exclusive or.
//! - The *nonlinear gain* is the part of the forests' score that class means cannot explain. Interactions,
//!   categories and differences in variance show there.

use super::constants::{
    EXPLAINED_FACTOR, HALF_WEIGHT_SCORE, NOISE_CEILING, RIDGE, SEPARATION_WEIGHT, SIGNIFICANCE_MARGIN,
};
use super::loader::Entrant;
use crate::Result;
use crate::data::ClassOrder;
use crate::exec::buffer;

/// A standardised column's variances, given the chosen columns. Each includes the ridge.
#[derive(Clone, Copy)]
pub(super) struct Variances {
    pub(super) within: f64,
    pub(super) between: f64,
    pub(super) total: f64,
}

impl Variances {
    fn linear_gain(self) -> f64 {
        libm::log(self.total / self.within).max(0.0)
    }
}

/// The variance between classes that a column of noise has, as a share of that within them.
#[derive(Clone, Copy)]
pub(super) struct NullDistribution {
    mean: f64,
    /// What none of all the columns is likely to reach.
    ceiling: f64,
}

impl NullDistribution {
    pub(super) fn new(classes: &ClassOrder, columns: usize) -> Self {
        let count = classes.ends.len() as f64;
        let freedom = (count - 1.0).max(1.0);
        let inverse_sizes: f64 = classes.spans().map(|(_, span)| 1.0 / span.len() as f64).sum();
        let mean = inverse_sizes * freedom / (count * count);
        // The largest of n normal values is below √(2 ln n) deviations. The 20 keeps a narrow table's bar high.
        let deviations = libm::sqrt(2.0 * libm::log(columns as f64 + 20.0)) + SIGNIFICANCE_MARGIN;
        // The share is about χ², whose cube root is about normal (Wilson and Hilferty, 1931).
        let variance = 2.0 / (9.0 * freedom);
        let root = 1.0 - variance + deviations * libm::sqrt(variance);
        Self { mean, ceiling: mean * root * root * root }
    }

    fn is_exceeded_by(self, variances: Variances) -> bool {
        let Variances { within, total, .. } = variances;
        total - within > self.ceiling * (within - RIDGE) && variances.linear_gain() > self.mean
    }
}

pub(super) struct Objective<'a> {
    finalists: &'a [Entrant],
    null: NullDistribution,
    nonlinear_gains: Vec<f64>,
}

impl<'a> Objective<'a> {
    /// `alone` gives a finalist's variances before any column is chosen.
    pub(super) fn new(
        finalists: &'a [Entrant],
        alone: impl Fn(usize) -> Variances,
        null: NullDistribution,
    ) -> Result<Self> {
        let gain = |place: usize| alone(place).linear_gain().max(null.mean);
        // The median ratio among the useful columns turns a score into a gain.
        let useful = (0..finalists.len()).filter(|&place| finalists[place].score > 0.0);
        let mut ratios = buffer::collect(useful.map(|place| gain(place) / finalists[place].score))?;
        ratios.sort_unstable_by(f64::total_cmp);
        let gain_a_point = ratios.get(ratios.len() / 2).copied().unwrap_or(0.0);
        let nonlinear_gains = finalists.iter().enumerate().map(|(place, finalist)| {
            ((finalist.score - NOISE_CEILING) * gain_a_point - EXPLAINED_FACTOR * gain(place)).max(0.0)
        });
        Ok(Self { finalists, null, nonlinear_gains: buffer::collect(nonlinear_gains)? })
    }

    pub(super) fn value(&self, place: usize, variances: Variances, with_separation: bool) -> f64 {
        let score = self.finalists[place].score;
        let weight = if self.null.is_exceeded_by(variances) { 1.0 } else { weight_from(score) };
        let separation =
            if with_separation { SEPARATION_WEIGHT * libm::log(variances.between / RIDGE) } else { 0.0 };
        let linear = variances.linear_gain() + self.null.mean + separation;
        weight * linear + self.nonlinear_gains[place]
    }
}

/// Rises steeply from 0 at the noise level to 1.
fn weight_from(score: f64) -> f64 {
    let ratio = score.max(0.0) / HALF_WEIGHT_SCORE;
    let odds = ratio * ratio * ratio;
    // The last term keeps the columns below the noise level in the order of their scores.
    odds / (1.0 + odds) + 1e-4 * (1.0 + score.min(0.0))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::exec::random::stream;

    #[test]
    fn chance_agrees_with_simulated_noise() {
        let (sizes, columns) = ([30, 8, 15, 60, 15], 2000);
        let labels: Vec<u32> = (0..).zip(sizes).flat_map(|(class, rows)| vec![class; rows]).collect();
        let random = &mut stream(1, &[]);
        let mut variance_of_means = || {
            let means = sizes.map(|rows| random.sample::<f64, _>(StandardNormal) / (rows as f64).sqrt());
            let centre = means.iter().sum::<f64>() / 5.0;
            means.iter().map(|mean| (mean - centre).powi(2)).sum::<f64>() / 5.0
        };
        let simulated: Vec<f64> = (0..columns).map(|_| variance_of_means()).collect();
        let NullDistribution { mean, ceiling } =
            NullDistribution::new(&ClassOrder::new(&labels).unwrap(), columns);
        assert!((simulated.iter().sum::<f64>() / columns as f64 / mean - 1.0).abs() < 0.05);
        let largest = simulated.into_iter().fold(0.0, f64::max);
        assert!(largest < ceiling && ceiling < 2.0 * largest, "{largest} and {ceiling}");
    }
}
