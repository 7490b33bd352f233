//! Finding who a probe is.

use serde::{Deserialize, Serialize};

use super::Gallery;
use super::matching::one_row;
use super::roster::Person;
use crate::error::ensure;
use crate::exec::buffer;
use crate::matcher::probe::Attempt;
use crate::matcher::{Decision, Reason};
use crate::plda::{TEMPLATE_SIZES, TemplateSize};
use crate::{Matrix, Result};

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
        let threshold =
            |size| self.matcher.threshold_at(fmr, TemplateSize::at(size), attempt.probe.size).score;
        let floor = if only_accepted {
            (0..TEMPLATE_SIZES).map(threshold).fold(f64::MAX, f64::min)
        } else {
            f64::NEG_INFINITY
        };
        let admit = |score, person: &Person| !only_accepted || decide(score, person).accepted;
        let best = roster.best(&self.matcher, &attempt.probe, count, floor, admit)?;
        let candidate = |(score, person): (f64, &Person)| Candidate {
            id: person.id.clone(),
            decision: decide(score, person),
        };
        Ok(Search { candidates: buffer::collect(best.into_iter().map(candidate))?, is_unusual, is_mixed })
    }
}
