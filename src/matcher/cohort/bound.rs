//! The least score that the cohort lets a claim pass with.

use super::{Cohort, Enrolled, MOST_MEMBERS, Sample};
use crate::matcher::Matcher;
use crate::matcher::probe::Probe;

/// A claim ranks within this many times the target FMR of the cohort. A stranger does so that rarely whatever the
/// device, and a claim that passes a sound threshold nearly always.
const RANKS_IN_TARGETS: f64 = 3.0;
/// One person may have two ids.
const OWN_RANKS: usize = 2;
/// A tail is fitted to this share of the scores, and to no fewer than so many if the cohort has them.
pub(super) const TAIL: (f64, usize) = (0.1, 8);

/// What one probe's scores against the cohort ask of any claim.
pub(in crate::matcher) struct Bound {
    sample: Sample,
    scores: [f32; MOST_MEMBERS],
    /// The scores at the last rank that passes, and at the next.
    ranked: [f32; 2],
    tail: f64,
}

impl Bound {
    /// `slot` is the claimed person's, if they are enrolled.
    pub(in crate::matcher) fn least_score(&self, slot: Option<usize>) -> f64 {
        let member = slot.and_then(|slot| self.sample.member(slot));
        let is_among_the_best = member.is_some_and(|member| self.scores[member] >= self.ranked[0]);
        self.tail.max(self.ranked[usize::from(is_among_the_best)].next_up().into())
    }
}

impl Cohort {
    /// The bound at the target `fmr`, for claims that score `lowest` or more. Nothing is allocated.
    pub(in crate::matcher) fn bound(
        &self,
        matcher: &Matcher,
        people: &dyn Enrolled,
        probe: &Probe,
        (fmr, lowest): (f64, f64),
    ) -> Bound {
        let (sample, members) = (self.sample, self.sample.members);
        let mut bound = Bound { sample, scores: [0.0; MOST_MEMBERS], ranked: [f32::MIN; 2], tail: f64::MIN };
        let scores = self.score(matcher, probe, &mut bound.scores);
        let ranks = OWN_RANKS.max((RANKS_IN_TARGETS * fmr * members as f64).round() as usize);
        let fits_tail =
            members > OWN_RANKS + 1 && self.implied_fmr(matcher, people, probe.size, fmr).is_far_above;
        let tail = if fits_tail { TAIL.1.max((TAIL.0 * members as f64) as usize).max(ranks) } else { 0 };

        let (mut highest, mut count) = ([f32::MIN; MOST_MEMBERS], 0);
        for &score in scores.iter().filter(|&&score| fits_tail || f64::from(score) >= lowest) {
            highest[count] = score;
            count += 1;
        }
        let (falling, kept) = (|a: &f32, b: &f32| b.total_cmp(a), count.min(ranks.max(tail) + 1));
        if kept < count {
            highest[..count].select_nth_unstable_by(kept, falling);
        }
        highest[..kept].sort_unstable_by(falling);
        bound.ranked = [ranks - 1, ranks].map(|rank| highest[..kept].get(rank).copied().unwrap_or(f32::MIN));
        if fits_tail {
            bound.tail = beyond_tail(&highest[..kept], OWN_RANKS, fmr * members as f64);
        }
        bound
    }
}

/// The score that an `expected` number of some others reach, if those beyond the last of the `falling` highest are
/// exponential. The first few, which are `censored`, count only as being no lower than the next.
pub(super) fn beyond_tail(falling: &[f32], censored: usize, expected: f64) -> f64 {
    let above = falling.len() - 1;
    let excess = |place: usize| f64::from(falling[place.max(censored)] - falling[above]);
    let scale = (0..above).map(excess).sum::<f64>() / (above - censored) as f64;
    f64::from(falling[above]) + scale * libm::log(above as f64 / expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exponential_tail_gives_its_quantile_whatever_the_censored_scores() {
        let quantile = |place: f64| -3.0 * libm::log(place / 1000.0);
        let mut falling = Vec::from_iter((1..=101).map(|place| quantile(f64::from(place) - 0.5) as f32));
        falling[..2].fill(1e6);
        assert!((beyond_tail(&falling, 2, 0.01) - quantile(0.01)).abs() < 0.3);
    }
}
