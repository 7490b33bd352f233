//! Bounds from a gallery's own people, which hold where the matcher's thresholds no longer do.
//!
//! The *cohort* is a sample of the enrolled people. A probe's scores against them need no labels, and move with any
//! change of device. A claim must be near their top (`conformal`). And where an `audit` of the members
//! against each other shows that a threshold fails, a claim must also pass it by a margin.

mod audit;
mod codes;
mod conformal;

use std::sync::OnceLock;

pub use self::audit::ImpliedFmr;
use self::codes::MemberCodes;
use super::probe::Probe;
use super::sizes::SizeGrid;
use super::template::Template;
use super::{Matcher, Threshold};
use crate::Result;

/// So many show a rate of 0.1%, and are scored in microseconds.
const MOST_MEMBERS: usize = 1024;
/// An audit is repeated once this share of the people have changed.
const STALE_SHARE: f64 = 1.0 / 16.0;

/// Everyone who is enrolled, each in a slot that counts from 0.
pub(super) trait Templates {
    fn count(&self) -> usize;
    fn template(&self, slot: usize) -> &Template;
}

#[derive(Default)]
pub(super) struct Cohort {
    sample: SystematicSample,
    /// For each size of attempt.
    codes: [MemberCodes; SizeGrid::MOST_PROBES],
    /// The changes since the audits were last forgotten.
    changes: usize,
    /// What the audits found, for each size of attempt.
    claims: [OnceLock<(ImpliedFmr, f64)>; SizeGrid::MOST_PROBES],
    search_margins: [OnceLock<f64>; SizeGrid::MOST_PROBES],
}

/// A systematic sample: one of each run of `1 << shift` slots, so that early and late enrolments count alike.
#[derive(Clone, Copy, Default)]
struct SystematicSample {
    shift: u32,
    members: usize,
}

impl SystematicSample {
    fn of(people: usize) -> Self {
        let shift = people.div_ceil(MOST_MEMBERS).next_power_of_two().ilog2();
        let whole_runs = Self { shift, members: people >> shift };
        Self {
            shift,
            members: whole_runs.members + usize::from(whole_runs.slot(whole_runs.members) < people),
        }
    }

    /// The place in a run varies, lest ids that alternate, as for two hands, all be of one kind.
    fn slot(self, member: usize) -> usize {
        (member << self.shift) + member % (1 << self.shift)
    }

    fn member(self, slot: usize) -> Option<usize> {
        Some(slot >> self.shift).filter(|&member| member < self.members && self.slot(member) == slot)
    }
}

impl Cohort {
    /// Makes room for so many `people`, so that [`follow`](Self::follow) cannot fail.
    pub(super) fn reserve(&mut self, matcher: &Matcher, people: usize) -> Result<()> {
        let sizes = matcher.learnt.sizes.probes();
        sizes
            .zip(&mut self.codes)
            .try_for_each(|(_, it)| it.reserve(people.min(MOST_MEMBERS), matcher.axis_count()))
    }

    /// Catches up with `people`, who may have grown or shrunk at their end, and changed in the slot `changed`.
    pub(super) fn follow(&mut self, matcher: &Matcher, people: &dyn Templates, changed: Option<usize>) {
        let (old, new) = (self.sample, SystematicSample::of(people.count()));
        let kept = if old.shift == new.shift { old.members } else { 0 };
        let members = changed.and_then(|slot| new.member(slot)).filter(|&it| it < kept).into_iter();
        for (size, codes) in matcher.learnt.sizes.probes().zip(&mut self.codes) {
            (new.members..old.members).for_each(|member| codes.erase(member));
            for member in members.clone().chain(kept..new.members) {
                codes.set(
                    member,
                    matcher.likelihood(size),
                    matcher.reference(people.template(new.slot(member))),
                );
            }
        }
        self.sample = new;
        self.changes += 1;
        if self.changes as f64 >= STALE_SHARE * people.count() as f64 {
            self.forget_audits();
        }
    }

    /// They are of one target rate, so a new one needs this too.
    pub(super) fn forget_audits(&mut self) {
        (self.changes, self.claims, self.search_margins) = Default::default();
    }

    /// Whether the claim of a `probe` to be the person in `slot`, whose `score` has reached its `threshold`, passes both
    /// bounds. Nothing is allocated.
    pub(super) fn admits(
        &self,
        matcher: &Matcher,
        people: &dyn Templates,
        (probe, slot): (&Probe, Option<usize>),
        (score, threshold): (f64, Threshold),
    ) -> bool {
        score >= threshold.score + self.audit_claims(matcher, people, probe.size, threshold.fmr).1
            && score >= self.conformal_bound(matcher, probe, threshold.fmr, score).least_score(slot)
    }

    /// Each member's score, in the start of `scores`.
    fn score<'a>(
        &self,
        matcher: &Matcher,
        probe: &Probe,
        scores: &'a mut [f32; MOST_MEMBERS],
    ) -> &'a mut [f32] {
        let scores = &mut scores[..self.sample.members];
        self.codes[probe.size.0].score(matcher.likelihood(probe.size), probe.as_slices(), scores);
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_every_member_that_has_a_slot() {
        for people in (0..2100).chain([4096, 4097, 1_000_000]) {
            let sample = SystematicSample::of(people);
            let members = Vec::from_iter((0..people).filter_map(|slot| sample.member(slot)));
            assert_eq!(members, Vec::from_iter(0..sample.members));
            assert!((people.min(MOST_MEMBERS / 2)..=MOST_MEMBERS).contains(&sample.members));
        }
    }
}
