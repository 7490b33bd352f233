//! How high strangers score, kept in enough detail to give a threshold for any rate.

use serde::{Deserialize, Serialize};

use super::are_moderate;
use super::likelihood::TRUSTED_ROWS;

/// The template sizes that are measured. Those between are interpolated.
pub(super) const MEASURED_ROWS: [u64; 6] = [1, 2, 3, 5, 8, TRUSTED_ROWS as u64];
/// Quantile `k` is the score that strangers reach at the rate e^(-k · `LOG_STEP`).
pub(super) const LOG_STEP: f64 = 0.25;
/// A rate is measurable once this many pairs of people are expected to match: the rule of three.
const FALSE_MATCHES_NEEDED: f64 = 3.0;
/// Fewer people than this may all happen to be unlike each other, so the aim is lowered in proportion.
const FEW_PEOPLE: u64 = 100;

/// A score to accept from, and the evidence behind it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// Scores from this one up are accepted.
    pub score: f64,
    /// The false match rate of one comparison that it aims at.
    pub fmr: f64,
    /// The held-out people that it was estimated on.
    pub people: u64,
    /// The fewest people who can show a rate so low.
    pub people_needed: u64,
}

impl Threshold {
    /// False when there were too few people for the rate, so that the score is extrapolated.
    pub fn is_measured(&self) -> bool {
        self.people >= self.people_needed
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Impostors {
    pub(super) people: u64,
    /// For each of [`MEASURED_ROWS`], quantiles as far out as the comparisons reach.
    pub(super) quantiles: [Vec<f32>; MEASURED_ROWS.len()],
}

impl Impostors {
    pub(super) fn is_valid(&self) -> bool {
        self.quantiles.iter().all(|scores| are_quantiles(scores))
    }

    pub(super) fn threshold(&self, fmr: f64, rows: u64) -> Threshold {
        let rarity = rarity_for(fmr, self.people);
        let rows = rows.min(TRUSTED_ROWS as u64);
        let above = MEASURED_ROWS.partition_point(|&measured| measured < rows).max(1);
        let [few, many] = [above - 1, above].map(|size| score_at(&self.quantiles[size], rarity));
        // Scores move with the noise left in a mean, which goes as one over its rows.
        let [from, at, to] =
            [MEASURED_ROWS[above - 1], rows, MEASURED_ROWS[above]].map(|rows| 1.0 / rows as f64);
        let measured = few + (many - few) * (at - from) / (to - from);
        // A true likelihood ratio of 1/fmr is reached by strangers at no more than that rate.
        let score = if self.people < FEW_PEOPLE { measured.max(rarity) } else { measured };
        let people_needed = (0.5 + (0.25 + FALSE_MATCHES_NEEDED / fmr).sqrt()).ceil() as u64;
        Threshold { score, fmr, people: self.people, people_needed }
    }
}

/// The threshold of one person's own verifier, from its scores of `people` others.
pub(super) fn personal_threshold(quantiles: &[f32], people: u64, fmr: f64) -> Threshold {
    let (rarity, people_needed) = (rarity_for(fmr, people), (FALSE_MATCHES_NEEDED / fmr).ceil() as u64);
    let measured = score_at(quantiles, rarity);
    let score = if people < people_needed { measured.max(rarity) } else { measured };
    Threshold { score, fmr, people, people_needed }
}

pub(super) fn are_quantiles(scores: &[f32]) -> bool {
    scores.is_sorted() && are_moderate(scores)
}

/// Minus the log of the rate to aim at.
fn rarity_for(fmr: f64, people: u64) -> f64 {
    libm::log((FEW_PEOPLE as f64 / people.max(1) as f64).max(1.0)) - libm::log(fmr)
}

/// The score reached at the rate e^-`rarity`.
fn score_at(quantiles: &[f32], rarity: f64) -> f64 {
    /// The steps that give the slope beyond the last quantile.
    const SPAN: usize = 12;
    let Some(last) = quantiles.len().checked_sub(1) else { return rarity };
    let (position, quantile) = (rarity / LOG_STEP, |step: usize| f64::from(quantiles[step]));
    let step = position as usize;
    if step < last {
        return quantile(step) + (quantile(step + 1) - quantile(step)) * position.fract();
    }
    // A normal tail rises with the root of the rarity. The rise in rarity itself is a floor, for
    // quantiles too few or too tied to show a slope.
    let (first, root) = (last.saturating_sub(SPAN), |step: usize| (step as f64).sqrt());
    let slope = (quantile(last) - quantile(first)) / (root(last) - root(first)).max(f64::EPSILON);
    quantile(last) + f64::max(slope * (position.sqrt() - root(last)), LOG_STEP * (position - last as f64))
}
