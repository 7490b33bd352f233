//! The threshold for any target rate.

use serde::{Deserialize, Serialize};

use crate::plda::are_moderate;

/// The *surprisal* of a rate r is -ln r. Quantiles and thresholds are kept at these steps of it.
pub(in crate::matcher) const SURPRISAL_STEP: f64 = 0.25;
/// Thresholds are kept down to a rate of about 1e-10.
const STEPS: usize = 93;

/// The threshold at each step of surprisal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::matcher) struct ThresholdCurve(Vec<f32>);

impl ThresholdCurve {
    /// From the `score` for each surprisal.
    pub(in crate::matcher) fn from_fn(score: impl Fn(f64) -> f64) -> Self {
        let rising = |highest: &mut f32, step: usize| {
            *highest = highest.max(score(SURPRISAL_STEP * step as f64).clamp(-1e12, 1e12) as f32);
            Some(*highest)
        };
        Self((0..STEPS).scan(f32::MIN, rising).collect())
    }

    /// Moves this `share` of the way to `other`.
    pub(in crate::matcher) fn pool(&mut self, other: &Self, share: f64) {
        let pooled = |rate: f64| (1.0 - share) * self.at(rate) + share * other.at(rate);
        *self = Self::from_fn(|surprisal| pooled(libm::exp(-surprisal)));
    }

    pub(in crate::matcher) fn is_valid(&self) -> bool {
        self.0.len() == STEPS && self.0.is_sorted() && are_moderate(&self.0)
    }

    /// Rates beyond the last step follow its slope.
    pub(in crate::matcher) fn at(&self, rate: f64) -> f64 {
        let position = -libm::log(rate) / SURPRISAL_STEP;
        let step = (position as usize).min(STEPS - 2);
        let [from, to] = [step, step + 1].map(|step| f64::from(self.0[step]));
        from + (to - from) * (position - step as f64)
    }
}

/// The upper tail of some scores: their quantile at each step of surprisal, as far out as was measured.
pub(in crate::matcher) struct Tail<'a>(pub(in crate::matcher) &'a [f32]);

impl Tail<'_> {
    /// Beyond the last quantile the tail is taken to be normal: it grows with the root of the surprisal, at the
    /// slope of so many last steps.
    pub(in crate::matcher) fn score(&self, surprisal: f64, steps_of_slope: usize) -> f64 {
        let Some(last) = self.0.len().checked_sub(1) else { return surprisal };
        let quantile = |step: usize| f64::from(self.0[step]);
        let position = surprisal / SURPRISAL_STEP;
        let step = position as usize;
        if step < last {
            return quantile(step) + (quantile(step + 1) - quantile(step)) * position.fract();
        }
        let first = last.saturating_sub(steps_of_slope);
        let root = |step: usize| (step as f64).sqrt();
        let slope = (quantile(last) - quantile(first)) / (root(last) - root(first)).max(f64::EPSILON);
        (quantile(last) + slope * (position.sqrt() - root(last))).max(self.least_rise(surprisal))
    }

    /// A floor for quantiles that are too few or too tied to show a slope.
    pub(in crate::matcher) fn least_rise(&self, surprisal: f64) -> f64 {
        self.0.last().map_or(0.0, |&last| f64::from(last)) + surprisal - self.last_surprisal()
    }

    pub(in crate::matcher) fn last_surprisal(&self) -> f64 {
        SURPRISAL_STEP * self.0.len().saturating_sub(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_normal_tail_is_extrapolated_to_its_true_quantile() {
        let rate_above = |score: f64| 0.5 * libm::erfc(score / 100.0 / std::f64::consts::SQRT_2);
        let quantile =
            |step: i32| (-999..999).find(|&it| rate_above(it.into()) < libm::exp(-0.25 * f64::from(step)));
        let quantiles = Vec::from_iter((0..24).map(|step| quantile(step).unwrap() as f32));
        let curve = ThresholdCurve::from_fn(|surprisal| Tail(&quantiles).score(surprisal, 8));
        assert!((1e-7..3e-6).contains(&rate_above(curve.at(1e-6))), "{}", rate_above(curve.at(1e-6)));
    }
}
