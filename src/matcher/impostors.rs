//! How high strangers score, kept in enough detail to give a threshold for any rate.

use serde::{Deserialize, Serialize};

use super::are_moderate;
use super::likelihood::TRUSTED_ROWS;

/// The template sizes that are measured. Those between are interpolated.
pub(super) const MEASURED_ROWS: [u64; 6] = [1, 2, 3, 5, 8, TRUSTED_ROWS as u64];
/// Quantile `k` is the score that strangers reach at the rate e^(-k · `LOG_STEP`).
pub(super) const LOG_STEP: f64 = 0.25;
/// A rate is measurable once this many pairs of people are expected to match: the rule of three.
pub(super) const FALSE_MATCHES_NEEDED: f64 = 3.0;
/// Fewer people than this may all happen to be unlike each other, so they measure no rate at all.
const FEWEST_PEOPLE: u64 = 20;
/// Fewer people than this do not show the shape of the tail beyond the rates that they measure.
const FEW_PEOPLE: u64 = 100;
/// The most that a rate is divided by, for want of people. More would reject nearly everyone.
const MOST_CAUTION: f64 = 8.0;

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
    fn new(quantiles: &[f32], fmr: f64, people: u64, people_needed: f64) -> Self {
        let (rarity, people_needed) = (-libm::log(fmr), FEWEST_PEOPLE.max(people_needed.ceil() as u64));
        let score = if people >= people_needed.min(FEW_PEOPLE) {
            score_at(quantiles, rarity)
        } else {
            // Strangers reach a true likelihood ratio of 1/r at a rate of at most r. Ratios learnt from
            // few people are a little too sure, so the aim is lowered in proportion.
            let rarity = rarity + libm::log((FEW_PEOPLE as f64 / people as f64).min(MOST_CAUTION));
            score_at(quantiles, rarity).max(rarity)
        };
        Self { score, fmr, people, people_needed }
    }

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
        let people_needed = 0.5 + (0.25 + FALSE_MATCHES_NEEDED / fmr).sqrt();
        let rows = rows.min(TRUSTED_ROWS as u64);
        let above = MEASURED_ROWS.partition_point(|&measured| measured < rows).max(1);
        let [few, many] = [above - 1, above]
            .map(|size| Threshold::new(&self.quantiles[size], fmr, self.people, people_needed));
        // Scores move with the noise left in a mean, which goes as one over its rows.
        let [from, at, to] =
            [MEASURED_ROWS[above - 1], rows, MEASURED_ROWS[above]].map(|rows| 1.0 / rows as f64);
        Threshold { score: few.score + (many.score - few.score) * (at - from) / (to - from), ..few }
    }
}

/// The threshold of one person's own verifier, from its scores of `people` others.
pub(super) fn personal_threshold(quantiles: &[f32], people: u64, fmr: f64) -> Threshold {
    let found = Threshold::new(quantiles, fmr, people, FALSE_MATCHES_NEEDED / fmr);
    // One person's few look-alikes show no tail, however many others there are.
    if found.is_measured() { found } else { Threshold { score: found.score.max(-libm::log(fmr)), ..found } }
}

pub(super) fn are_quantiles(scores: &[f32]) -> bool {
    scores.is_sorted() && are_moderate(scores)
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
    let (first, root) = (last.saturating_sub(SPAN), |step: usize| (step as f64).sqrt());
    let slope = (quantile(last) - quantile(first)) / (root(last) - root(first)).max(f64::EPSILON);
    let normal_tail = quantile(last) + slope * (position.sqrt() - root(last));
    // The bulk is far steeper than the tail, where a log likelihood ratio stays below the rarity. That
    // bound is stretched by as much as the last quantile shows the scores to be too sure.
    let last_rarity = LOG_STEP * last as f64;
    let bound = rarity * (quantile(last) / last_rarity.max(1.0)).max(1.0);
    // The rise in rarity is a floor, for quantiles too few or too tied to show a slope.
    normal_tail.min(bound).max(quantile(last) + rarity - last_rarity)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Quantiles that start far below zero and rise steeply, as the bulk of strangers' scores does.
    const STEEP: [f32; 11] = [-150.0, -70.0, -55.0, -45.0, -40.0, -35.0, -31.0, -28.0, -25.0, -22.0, -20.0];

    fn threshold(quantiles: &[f32], people: u64, fmr: f64) -> Threshold {
        Impostors { people, quantiles: std::array::from_fn(|_| quantiles.to_vec()) }.threshold(fmr, 4)
    }

    #[test]
    fn a_measured_threshold_is_the_quantile() {
        let found = threshold(&STEEP, 25, libm::exp(-8.0 * LOG_STEP));
        assert!(found.is_measured() && (found.score + 25.0).abs() < 1e-9);
        assert!(!threshold(&STEEP, 10, 0.1).is_measured());
    }

    #[test]
    fn a_stricter_rate_raises_the_threshold_but_not_far_past_its_rarity() {
        for people in [0, 5, 25, 99, 100, 2000] {
            let rarities = (4..120).map(|step| f64::from(step) / 4.0);
            let score = |rarity: f64| threshold(&STEEP, people, libm::exp(-rarity)).score;
            assert!(rarities.clone().map(score).is_sorted());
            assert!(rarities.into_iter().all(|rarity| score(rarity) < rarity + 2.5));
        }
    }

    #[test]
    fn scores_that_are_too_sure_get_a_higher_threshold() {
        let thrice_the_rarity = Vec::from_iter((0..20).map(|step| 0.75 * step as f32));
        assert!(threshold(&thrice_the_rarity, 25, libm::exp(-7.0)).score > 18.0);
    }
}
