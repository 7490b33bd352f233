//! What a finalist adds to the columns that were chosen before it, in nats:
//!
//! ```text
//! value = belief × (gain + the gain of noise) + novelty² × nonlinear gain
//! ```
//!
//! - The *gain* is the fall in the logarithm of Wilks' lambda. A near-copy of a chosen column has none.
//! - The *belief* is 1 if that gain is significant, and otherwise grows with the forests' score. The gain of
//!   noise is added so that the belief also orders the columns that gain nothing.
//! - The *nonlinear gain* is the part of the forests' score that class means cannot explain. Interactions,
//!   categories and differences in spread show there.
//! - The *novelty* is the share of the column's variance that the chosen columns do not explain.

use super::constants::{EXPLAINED_FACTOR, HALF_BELIEVED, NOISE_CEILING, RIDGE, SIGNIFICANCE_MARGIN};
use super::loader::Candidate;
use crate::Result;
use crate::data::ClassOrder;
use crate::exec::buffer;

/// A standardised column's variances, given the chosen columns. Both include the ridge.
#[derive(Clone, Copy)]
pub(super) struct Variances {
    pub(super) within: f64,
    pub(super) total: f64,
}

impl Variances {
    fn gain(self) -> f64 {
        libm::log(self.total / self.within).max(0.0)
    }
}

/// The variance between classes that a column of noise has, as a share of that within them.
#[derive(Clone, Copy)]
pub(super) struct Chance {
    mean: f64,
    /// What the luckiest of all the columns is unlikely to reach.
    ceiling: f64,
}

impl Chance {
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
        let Variances { within, total } = variances;
        total - within > self.ceiling * (within - RIDGE) && variances.gain() > self.mean
    }
}

pub(super) struct Objective<'a> {
    finalists: &'a [Candidate],
    chance: Chance,
    nonlinear_gains: Vec<f64>,
}

impl<'a> Objective<'a> {
    /// `alone` gives a finalist's variances before any column is chosen.
    pub(super) fn new(
        finalists: &'a [Candidate],
        alone: impl Fn(usize) -> Variances,
        chance: Chance,
    ) -> Result<Self> {
        let gain = |place: usize| alone(place).gain().max(chance.mean);
        // The median ratio among the useful columns turns a score into a gain.
        let useful = (0..finalists.len()).filter(|&place| finalists[place].score > 0.0);
        let mut ratios = buffer::collect(useful.map(|place| gain(place) / finalists[place].score))?;
        ratios.sort_unstable_by(f64::total_cmp);
        let gain_a_point = ratios.get(ratios.len() / 2).copied().unwrap_or(0.0);
        let nonlinear_gains = finalists.iter().enumerate().map(|(place, finalist)| {
            ((finalist.score - NOISE_CEILING) * gain_a_point - EXPLAINED_FACTOR * gain(place)).max(0.0)
        });
        Ok(Self { finalists, chance, nonlinear_gains: buffer::collect(nonlinear_gains)? })
    }

    pub(super) fn value(&self, place: usize, variances: Variances) -> f64 {
        let Candidate { score, ranked, .. } = &self.finalists[place];
        let belief = if self.chance.is_exceeded_by(variances) { 1.0 } else { belief_from(*score) };
        // Categories have no linear view, so no chosen column can stand for them.
        let novelty = if ranked.categorical { 1.0 } else { (variances.total - RIDGE).min(1.0) };
        belief * (variances.gain() + self.chance.mean) + novelty * novelty * self.nonlinear_gains[place]
    }
}

/// Rises steeply from 0 at the noise level to 1.
fn belief_from(score: f64) -> f64 {
    let ratio = score.max(0.0) / HALF_BELIEVED;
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
        let Chance { mean, ceiling } = Chance::new(&ClassOrder::new(&labels).unwrap(), columns);
        assert!((simulated.iter().sum::<f64>() / columns as f64 / mean - 1.0).abs() < 0.05);
        let luckiest = simulated.into_iter().fold(0.0, f64::max);
        assert!(luckiest < ceiling && ceiling < 2.0 * luckiest, "{luckiest} and {ceiling}");
    }
}
