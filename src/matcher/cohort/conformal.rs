//! The conformal bound: a claim must lie near the top of its probe's scores against the cohort. Whatever the device,
//! a stranger is as likely to have any place as the members are.

use super::members::{MOST_MEMBERS, Members, SystematicSample};
use crate::matcher::Matcher;
use crate::matcher::probe::Probe;

/// A claim's place is within this many times the target FMR of the cohort's top, as that of nearly all
/// that pass a sound threshold is.
const PLACES_IN_TARGETS: f64 = 3.0;
/// One person may have two ids.
const OWN_PLACES: usize = 2;

/// The bound for one probe, from its scores against the cohort.
pub(in crate::matcher) struct ConformalBound {
    sample: SystematicSample,
    scores: [f32; MOST_MEMBERS],
    /// The scores at the last place that passes, and at the next.
    at_cutoff: [f32; 2],
}

impl ConformalBound {
    /// Scores under `lowest` are not sorted, since no claim is that low.
    pub(super) fn new(members: &Members, matcher: &Matcher, probe: &Probe, fmr: f64, lowest: f64) -> Self {
        let mut bound =
            Self { sample: members.sample, scores: [0.0; MOST_MEMBERS], at_cutoff: [f32::MIN; 2] };
        let scores = members.score(matcher, probe, &mut bound.scores);
        let places = OWN_PLACES.max((PLACES_IN_TARGETS * fmr * scores.len() as f64).round() as usize);
        let (mut highest, mut count) = ([0.0; MOST_MEMBERS], 0);
        for &score in scores.iter().filter(|&&score| f64::from(score) >= lowest) {
            highest[count] = score;
            count += 1;
        }
        highest[..count].sort_unstable_by(|a, b| b.total_cmp(a));
        bound.at_cutoff =
            [places - 1, places].map(|place| highest[..count].get(place).copied().unwrap_or(f32::MIN));
        bound
    }

    /// The least score that lies high enough. `slot` is the claimed person's. A template has none, and may be any
    /// member's.
    pub(in crate::matcher) fn least_score(&self, slot: Option<usize>) -> f64 {
        let is_high = |member: usize| self.scores[member] >= self.at_cutoff[0];
        let is_among_the_best = slot.is_none_or(|slot| self.sample.member(slot).is_some_and(is_high));
        // The claimed person's own score must not count against them, so the bound moves down a place.
        self.at_cutoff[usize::from(is_among_the_best)].next_up().into()
    }
}
