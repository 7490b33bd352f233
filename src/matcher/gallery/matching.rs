//! Verifying a claim.

use super::Gallery;
use super::roster::Enrolment;
use crate::matcher::probe::Attempt;
use crate::matcher::{Decision, Threshold};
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
        Ok(self.judge(self.read().get(id)?, &attempt))
    }

    /// Is `probe` the person of this template?
    pub fn verify_template(&self, template: &[u8], probe: &[f64]) -> Result<Decision> {
        self.verify_template_rows(template, &one_row(probe)?)
    }

    /// As [`verify_rows`](Self::verify_rows), against a template.
    pub fn verify_template_rows(&self, template: &[u8], rows: &Matrix) -> Result<Decision> {
        Ok(self.judge(&self.decode_template(template)?, &Attempt::new(&self.matcher, rows)?))
    }

    /// The threshold of [`verify`](Self::verify) for a person enrolled from `rows` rows.
    pub fn verify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options().target_fmr, rows)
    }

    /// The threshold of [`identify`](Self::identify) for such a person, at the gallery's present size.
    pub fn identify_threshold(&self, rows: u64) -> Result<Threshold> {
        self.matcher.threshold(self.options().fmr_among(self.len()), rows)
    }

    fn judge(&self, Enrolment { template, forest }: &Enrolment, attempt: &Attempt) -> Decision {
        let (matcher, targets) = (&self.matcher, self.options());
        let fmr = targets.target_fmr;
        let scored = match forest {
            Some(forest) => forest.score(matcher, attempt, fmr),
            None => (
                matcher.score(template, &attempt.probe),
                matcher.threshold_for(template, &attempt.probe, fmr),
            ),
        };
        matcher.decide(template, attempt, scored, targets.forgery_rate())
    }
}

pub(super) fn one_row(probe: &[f64]) -> Result<Matrix<'_>> {
    Matrix::new(probe, 1, probe.len(), Order::RowMajor)
}
