//! The claim that some rows are of one person. A verification makes it, and so does an update of their template.

use super::person::Enrolment;
use super::roster::Roster;
use crate::Result;
use crate::error::ensure;
use crate::matcher::enrolment::EnrolmentRows;
use crate::matcher::probe::{Attempt, Probe};
use crate::matcher::{Decision, GalleryOptions, Matcher, Threshold, comparison, decision};

/// The claimed person, and the gallery that judges the claim.
pub(super) struct IdentityClaim<'a> {
    pub(super) matcher: &'a Matcher,
    pub(super) roster: &'a Roster,
    pub(super) targets: GalleryOptions,
    pub(super) enrolment: &'a Enrolment,
    /// `None` for a template that the caller keeps.
    pub(super) slot: Option<usize>,
}

impl IdentityClaim<'_> {
    pub(super) fn decide(&self, attempt: &Attempt) -> Decision {
        let Enrolment { template, forest } = self.enrolment;
        let (matcher, probe, fmr) = (self.matcher, &attempt.probe, self.targets.target_fmr);
        let score = comparison::score(matcher, template, probe);
        let threshold = comparison::threshold(matcher, template, probe, fmr);
        let scored = forest.as_ref().map_or((score, threshold), |forest| forest.score(matcher, attempt, fmr));
        decision::decide(matcher, template, attempt, scored, self.targets.forgery_rate(), || {
            // A forest may accept a row that the template does not. It then counts as one that just passes.
            self.passes_cohort(probe, (score.max(threshold.score), threshold))
        })
    }

    /// The enrolment with the `newer` rows added, unless they are somebody else's.
    pub(super) fn updated(&self, newer: &EnrolmentRows, half_life: f64) -> Result<Enrolment> {
        ensure!(
            self.enrolment.forest.is_none(),
            Argument,
            "a person's forest cannot learn from more rows; remove them and enrol them again, from the old rows and the new"
        );
        ensure!(half_life > 0.0, Argument, "a half-life is a number of rows above 0, not {half_life}");
        let mut template = self.enrolment.template.clone();
        newer.check_owner(&template, &self.targets, |probe, scored| self.passes_cohort(probe, scored))?;
        newer.update(&mut template, half_life, self.targets.target_fmr)?;
        Ok(Enrolment { template, forest: None })
    }

    fn passes_cohort(&self, probe: &Probe, scored: (f64, Threshold)) -> bool {
        self.roster.cohort.admits(self.matcher, self.roster, (probe, self.slot), scored)
    }
}
