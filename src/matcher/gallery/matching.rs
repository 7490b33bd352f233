//! Verifying and identifying.

use serde::{Deserialize, Serialize};

use super::Gallery;
use super::roster::{Enrolment, Person};
use crate::error::ensure;
use crate::exec::buffer;
use crate::matcher::probe::Attempt;
use crate::matcher::{Decision, Reason, Threshold};
use crate::plda::{TEMPLATE_SIZES, TemplateSize};
use crate::{Matrix, Order, Result};

/// A person that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Who.
    pub id: String,
    /// The verdict, at the threshold for identification.
    pub decision: Decision,
}

/// The result of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// Whether the probe is unlike the training rows, so that nobody is accepted.
    pub is_unusual: bool,
    /// Whether its rows are not of one person, so that nobody is accepted.
    pub is_mixed: bool,
}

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

    /// Who is `probe`? Up to `count` accepted people, best first; none means nobody.
    pub fn identify(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        Ok(self.identify_rows(&one_row(probe)?, count)?.candidates)
    }

    /// As [`identify`](Self::identify), from the several `rows` of one attempt.
    pub fn identify_rows(&self, rows: &Matrix, count: usize) -> Result<Search> {
        self.search(rows, count, true)
    }

    /// The `count` people who score highest, best first, whether or not they are accepted.
    pub fn nearest(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        Ok(self.nearest_rows(&one_row(probe)?, count)?.candidates)
    }

    /// As [`nearest`](Self::nearest), from the several `rows` of one attempt.
    pub fn nearest_rows(&self, rows: &Matrix, count: usize) -> Result<Search> {
        self.search(rows, count, false)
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

    fn search(&self, rows: &Matrix, count: usize, only_accepted: bool) -> Result<Search> {
        ensure!(count > 0, Argument, "a search needs room for at least one candidate");
        let attempt = Attempt::new(&self.matcher, rows)?;
        let [is_unusual, is_mixed] = [Reason::Unusual, Reason::Mixed].map(|it| attempt.fault == Some(it));
        if only_accepted && attempt.fault.is_some() {
            return Ok(Search { candidates: Vec::new(), is_unusual, is_mixed });
        }
        let roster = self.read();
        let targets = self.options();
        let fmr = targets.fmr_among(roster.people().len());
        let decide = |score: f64, person: &Person| {
            let template = &person.enrolment.template;
            let threshold = self.matcher.threshold_for(template, &attempt.probe, fmr);
            self.matcher.decide(template, &attempt, (score, threshold), targets.forgery_rate())
        };
        // Thresholds differ by person, so the best who are accepted need not be the best.
        let threshold = |size| self.matcher.threshold_at(fmr, TemplateSize::at(size), attempt.probe.size).score;
        let floor = if only_accepted { (0..TEMPLATE_SIZES).map(threshold).fold(f64::MAX, f64::min) } else { f64::NEG_INFINITY };
        let admit = |score, person: &Person| !only_accepted || decide(score, person).accepted;
        let best = roster.best(&self.matcher, &attempt.probe, count, floor, admit)?;
        let candidate = |(score, person): (f64, &Person)| Candidate {
            id: person.id.clone(),
            decision: decide(score, person),
        };
        Ok(Search {
            candidates: buffer::collect(best.into_iter().map(candidate))?,
            is_unusual, is_mixed
        })
    }
}

fn one_row(probe: &[f64]) -> Result<Matrix<'_>> {
    Matrix::new(probe, 1, probe.len(), Order::RowMajor)
}
