//! Verifying a claim.

use super::Gallery;
use super::roster::{Enrolment, Roster};
use crate::matcher::probe::Attempt;
use crate::matcher::sizes::ProbeSize;
use crate::matcher::{Decision, ImpliedFmr, Threshold};
use crate::{Matrix, Order, Result};

impl Gallery {
    /// Is `probe` this person? Unless it fails, it allocates nothing.
    pub fn verify(&self, id: &str, probe: &[f64]) -> Result<Decision> {
        self.verify_rows(id, &one_row(probe)?)
    }

    /// One decision from the several `rows` of one attempt, at a threshold that holds for their number.
    /// Unless it fails, it allocates nothing.
    pub fn verify_rows(&self, id: &str, rows: &Matrix) -> Result<Decision> {
        let attempt = Attempt::new(&self.matcher, rows)?;
        let roster = self.read();
        let slot = roster.slot(id)?;
        Ok(self.judge(&roster, (&roster.people()[slot].enrolment, Some(slot)), &attempt))
    }

    /// Is `probe` the person of this template? The gallery's people, if it has any, bound the claim as in
    /// [`verify`](Self::verify).
    pub fn verify_template(&self, template: &[u8], probe: &[f64]) -> Result<Decision> {
        self.verify_template_rows(template, &one_row(probe)?)
    }

    /// As [`verify_rows`](Self::verify_rows), against a template.
    pub fn verify_template_rows(&self, template: &[u8], rows: &Matrix) -> Result<Decision> {
        let (enrolment, attempt) = (self.decode_template(template)?, Attempt::new(&self.matcher, rows)?);
        Ok(self.judge(&self.read(), (&enrolment, None), &attempt))
    }

    /// For each column of the training data, what it says about the claim that `rows` are this person: its log
    /// likelihood ratio given the other columns. The most negative speak most against the claim. A value that is
    /// impossible, or made a row unusual, gets -∞, and a column that is missing or not needed gets 0.
    ///
    /// It is for operators. Never show it to a claimant, whom it would teach what to change.
    pub fn explain(&self, id: &str, rows: &Matrix) -> Result<Vec<f64>> {
        self.matcher.explain(&self.read().get(id)?.template, rows)
    }

    /// The false match rate that its people imply for attempts of one row. It is measured again whenever a sixteenth
    /// of them have changed.
    pub fn implied_fmr(&self) -> ImpliedFmr {
        let roster = self.read();
        roster.cohort.audit_claims(&self.matcher, &*roster, ProbeSize::ONE, self.options().target_fmr).0
    }

    /// The threshold of [`verify`](Self::verify) for a person enrolled from `rows` rows.
    pub fn verify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options().target_fmr, rows)
    }

    /// The threshold of [`identify`](Self::identify) for such a person, at the gallery's present size.
    pub fn identify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options().fmr_among(self.len()), rows)
    }

    /// `slot` is the claimed person's, if they are enrolled.
    fn judge(
        &self,
        roster: &Roster,
        (claimed, slot): (&Enrolment, Option<usize>),
        attempt: &Attempt,
    ) -> Decision {
        let (Enrolment { template, forest }, probe) = (claimed, &attempt.probe);
        let (matcher, targets) = (&*self.matcher, self.options());
        let fmr = targets.target_fmr;
        let (score, threshold) =
            (matcher.score(template, probe), matcher.threshold_for(template, probe, fmr));
        let scored = forest.as_ref().map_or((score, threshold), |forest| forest.score(matcher, attempt, fmr));
        matcher.decide(template, attempt, scored, targets.forgery_rate(), || {
            // A forest may accept a row that the template does not. It then counts as one that just passes.
            roster.cohort.admits(matcher, roster, (probe, slot), (score.max(threshold.score), threshold))
        })
    }
}

pub(super) fn one_row(probe: &[f64]) -> Result<Matrix<'_>> {
    Matrix::new(probe, 1, probe.len(), Order::RowMajor)
}
