//! The conformal bound: a claim must rank near the top of its probe's scores against the cohort. Whatever the device,
//! a stranger is as likely to have any rank as the members are.

use super::{Cohort, MOST_MEMBERS, Sample};
use crate::matcher::Matcher;
use crate::matcher::probe::Probe;

/// A claim ranks within this many times the target FMR of the cohort, as nearly all do that pass a sound threshold.
const RANKS_IN_TARGETS: f64 = 3.0;
/// One person may have two ids.
const OWN_RANKS: usize = 2;

/// One probe's scores against the cohort.
pub(in crate::matcher) struct Rivals {
    sample: Sample,
    scores: [f32; MOST_MEMBERS],
    /// The scores at the last rank that passes, and at the next.
    ranked: [f32; 2],
}

impl Rivals {
    /// The least score that ranks high enough. `slot` is the claimed person's. A template has none, and may be any
    /// member's.
    pub(in crate::matcher) fn least_score(&self, slot: Option<usize>) -> f64 {
        let is_high = |member: usize| self.scores[member] >= self.ranked[0];
        let is_among_the_best = slot.is_none_or(|slot| self.sample.member(slot).is_some_and(is_high));
        self.ranked[usize::from(is_among_the_best)].next_up().into()
    }
}

impl Cohort {
    /// At the target `fmr`, for claims that score `lowest` or more. Nothing is allocated.
    pub(in crate::matcher) fn rivals(
        &self,
        matcher: &Matcher,
        probe: &Probe,
        fmr: f64,
        lowest: f64,
    ) -> Rivals {
        let mut rivals = Rivals { sample: self.sample, scores: [0.0; MOST_MEMBERS], ranked: [f32::MIN; 2] };
        let scores = self.score(matcher, probe, &mut rivals.scores);
        let ranks = OWN_RANKS.max((RANKS_IN_TARGETS * fmr * scores.len() as f64).round() as usize);
        let (mut highest, mut count) = ([0.0; MOST_MEMBERS], 0);
        for &score in scores.iter().filter(|&&score| f64::from(score) >= lowest) {
            highest[count] = score;
            count += 1;
        }
        highest[..count].sort_unstable_by(|a, b| b.total_cmp(a));
        rivals.ranked =
            [ranks - 1, ranks].map(|rank| highest[..count].get(rank).copied().unwrap_or(f32::MIN));
        rivals
    }
}
