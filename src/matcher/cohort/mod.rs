//! Bounds from a gallery's own people, which hold where the matcher's thresholds no longer do.
//!
//! The *cohort* is a sample of the enrolled people, its `members`. A probe's scores against them need no labels,
//! and move with any change of device. A claim must be near their top (`conformal`). And where an `audit` of the
//! members against each other shows that a threshold fails, a claim must also pass it by a margin.

mod audit;
mod codes;
mod conformal;
mod members;

use std::sync::OnceLock;

use self::audit::FindNearest;
pub use self::audit::ImpliedFmr;
use self::conformal::ConformalBound;
use self::members::Members;
pub(super) use self::members::Templates;
use super::probe::Probe;
use super::sizes::{ProbeSize, SizeGrid};
use super::{GalleryOptions, Matcher, Threshold};
use crate::Result;

/// An audit is repeated once this share of the people have changed.
const STALE_SHARE: f64 = 1.0 / 16.0;

#[derive(Default)]
pub(super) struct Cohort {
    members: Members,
    /// The changes since the audits were last forgotten.
    changes: usize,
    /// What the audits found, for each size of attempt.
    claims: [OnceLock<(ImpliedFmr, f64)>; SizeGrid::MOST_PROBES],
    search_margins: [OnceLock<f64>; SizeGrid::MOST_PROBES],
}

impl Cohort {
    /// Makes room for so many `people`, so that [`follow`](Self::follow) cannot fail.
    pub(super) fn reserve(&mut self, matcher: &Matcher, people: usize) -> Result<()> {
        self.members.reserve(matcher, people)
    }

    /// Catches up with `people`, who may have grown or shrunk at their end, and changed in the slot `changed`.
    pub(super) fn follow(&mut self, matcher: &Matcher, people: &dyn Templates, changed: Option<usize>) {
        self.members.follow(matcher, people, changed);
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

    /// For attempts of one `size`: the FMR at the thresholds for `target`, and how far beyond them a claim's score must
    /// lie, which is 0 unless that is far above. Nothing is allocated.
    pub(super) fn audit_claims(
        &self,
        matcher: &Matcher,
        people: &dyn Templates,
        size: ProbeSize,
        target: f64,
    ) -> (ImpliedFmr, f64) {
        *self.claims[size.0].get_or_init(|| audit::claims(&self.members, matcher, people, size, target))
    }

    /// How far beyond its threshold a search's score must lie, for attempts of one `size`.
    pub(super) fn search_margin(
        &self,
        matcher: &Matcher,
        people: &dyn Templates,
        size: ProbeSize,
        targets: &GalleryOptions,
        nearest: FindNearest,
    ) -> Result<f64> {
        if let Some(&margin) = self.search_margins[size.0].get() {
            return Ok(margin);
        }
        let margin = audit::search_margin(&self.members, matcher, people, size, targets, nearest)?;
        Ok(*self.search_margins[size.0].get_or_init(|| margin))
    }

    /// At the target `fmr`, for claims that score `lowest` or more. Nothing is allocated.
    pub(super) fn conformal_bound(
        &self,
        matcher: &Matcher,
        probe: &Probe,
        fmr: f64,
        lowest: f64,
    ) -> ConformalBound {
        ConformalBound::new(&self.members, matcher, probe, fmr, lowest)
    }
}
