//! Who is in the cohort, and a probe's scores against them. Members are numbered from 0, apart from their slots.

use super::codes::MemberCodes;
use crate::Result;
use crate::matcher::Matcher;
use crate::matcher::probe::Probe;
use crate::matcher::sizes::SizeGrid;
use crate::matcher::template::Template;

/// So many show a rate of 0.1%, and are scored in microseconds.
pub(super) const MOST_MEMBERS: usize = 1024;

/// Everyone who is enrolled, each in a slot that counts from 0.
pub(in crate::matcher) trait Templates {
    fn count(&self) -> usize;
    fn template(&self, slot: usize) -> &Template;
}

/// A systematic sample: one of each run of `1 << shift` slots, so that early and late enrolments count alike.
#[derive(Clone, Copy, Default)]
pub(super) struct SystematicSample {
    shift: u32,
    pub(super) members: usize,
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
    pub(super) fn slot(self, member: usize) -> usize {
        (member << self.shift) + member % (1 << self.shift)
    }

    pub(super) fn member(self, slot: usize) -> Option<usize> {
        Some(slot >> self.shift).filter(|&member| member < self.members && self.slot(member) == slot)
    }
}

#[derive(Default)]
pub(super) struct Members {
    pub(super) sample: SystematicSample,
    /// For each size of attempt.
    codes: [MemberCodes; SizeGrid::MOST_PROBES],
}

impl Members {
    pub(super) fn reserve(&mut self, matcher: &Matcher, people: usize) -> Result<()> {
        let sizes = matcher.learnt.sizes.probes();
        sizes
            .zip(&mut self.codes)
            .try_for_each(|(_, it)| it.reserve(people.min(MOST_MEMBERS), matcher.axis_count()))
    }

    /// Codes the new members, and the one in the slot `changed`. If the sample's step changes, all are new.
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
    }

    /// Each member's score, in the start of `scores`.
    pub(super) fn score<'a>(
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
