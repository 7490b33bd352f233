//! From an attempt and a template to a verdict.

use serde::{Deserialize, Serialize};

use super::embedding::Embedding;
use super::gaps::raw_score_without;
use super::probe::{Attempt, Probe};
use super::sizes::ProbeSize;
use super::template::Template;
use super::{Matcher, Threshold};

/// Why a comparison ended as it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reason {
    /// It passed every check.
    Accepted,
    /// The score is below its threshold.
    Score,
    /// The score passed, but the forgery score did not.
    Forgery,
    /// The probe is unlike the training rows: blank, constant, in other units or mostly missing.
    Unusual,
    /// The rows of the attempt are not of one person.
    Mixed,
    /// The score passed, but too many other enrolled people score as well.
    Cohort,
}

impl Reason {
    /// The reason in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Score => "score",
            Self::Forgery => "forgery",
            Self::Unusual => "unusual",
            Self::Mixed => "mixed",
            Self::Cohort => "cohort",
        }
    }
}

/// The check for skilled forgeries.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForgeryCheck {
    /// Higher is more genuine.
    pub score: f64,
    /// What it has to reach.
    pub threshold: Threshold,
}

impl ForgeryCheck {
    pub(crate) fn passes(&self) -> bool {
        self.score >= self.threshold.score
    }
}

/// The verdict on one comparison.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// Whether it passed every check.
    pub accepted: bool,
    /// Which check it failed, if any.
    pub reason: Reason,
    /// Higher is more alike: the log likelihood ratio, plus the vote of the person's forest if they have one.
    /// An unusual or mixed attempt's is kept below the threshold.
    pub score: f64,
    /// The threshold for this person, and this number of probe rows.
    pub threshold: Threshold,
    /// `None` if the matcher learnt from no forgeries.
    pub forgery: Option<ForgeryCheck>,
}

impl Matcher {
    /// The log likelihood ratio.
    pub(super) fn score(&self, template: &Template, probe: &Probe) -> f64 {
        let line = self.likelihood(probe.size).lines[self.size_of(template).index()];
        // The line's offset makes up for what the model gets wrong in each column.
        line.apply(self.raw_score(template, probe))
            - self.share_left_out(template, probe) * f64::from(line.offset)
    }

    /// The model's own score of one row, which the forests' votes are joined with.
    pub(super) fn raw_score_of_row(&self, template: &Template, row: Embedding) -> f64 {
        self.raw_score(template, &self.probe_of(row))
    }

    fn raw_score(&self, template: &Template, probe: &Probe) -> f64 {
        let (likelihood, person) = (self.likelihood(probe.size), self.reference(template));
        match template.gaps | probe.gaps {
            0 => likelihood.raw_score(person, probe.get()),
            gaps => raw_score_without(gaps, &self.embedder().plda, likelihood, person, probe.get()),
        }
    }

    /// The threshold of that score for the rate `fmr`.
    pub(super) fn threshold_for(&self, template: &Template, probe: &Probe, fmr: f64) -> Threshold {
        let mut threshold = self.threshold_at(fmr, self.size_of(template), probe.size);
        // It was measured with every column. With half of them it becomes ln(1 / FMR), which holds for any
        // likelihood ratio by Markov's inequality.
        let share = (2.0 * self.share_left_out(template, probe)).min(1.0);
        if share > 0.0 {
            threshold.score += share * (-libm::log(fmr) - threshold.score).max(0.0);
        }
        threshold
    }

    fn share_left_out(&self, template: &Template, probe: &Probe) -> f64 {
        f64::from((template.gaps | probe.gaps).count_ones()) / self.columns() as f64
    }

    pub(super) fn check_forgery(
        &self,
        template: &Template,
        attempt: &Attempt,
        rate: f64,
    ) -> Option<ForgeryCheck> {
        self.check_forgery_by(template, |score| attempt.mean_score(score), rate)
    }

    /// `mean` averages a score over some rows.
    pub(super) fn check_forgery_by(
        &self,
        template: &Template,
        mean: impl FnOnce(&dyn Fn(Embedding) -> f64) -> f64,
        rate: f64,
    ) -> Option<ForgeryCheck> {
        let detector = self.learnt.forgery.as_ref()?;
        let score = mean(&|row| {
            detector.forest.vote(template, row.columns)
                + f64::from(detector.match_weight) * self.raw_score_of_row(template, row)
        });
        let threshold =
            detector.thresholds.threshold(&self.learnt.sizes, rate, self.size_of(template), ProbeSize::ONE);
        Some(ForgeryCheck { score, threshold })
    }

    /// The verdict on an `attempt` that has this `score` against `template`. `stands_out` says whether the score
    /// passes the gallery's own bound, and is asked only if that matters.
    pub(super) fn decide(
        &self,
        template: &Template,
        attempt: &Attempt,
        (score, threshold): (f64, Threshold),
        forgery_rate: f64,
        stands_out: impl FnOnce() -> bool,
    ) -> Decision {
        let forgery = self.check_forgery(template, attempt, forgery_rate);
        let reason = if let Some(fault) = attempt.fault {
            fault
        } else if score < threshold.score {
            Reason::Score
        } else if forgery.is_some_and(|check| !check.passes()) {
            Reason::Forgery
        } else if !stands_out() {
            Reason::Cohort
        } else {
            Reason::Accepted
        };
        // A caller who compares the two must come to the same verdict.
        let score = if attempt.fault.is_some() { score.min(threshold.score.next_down()) } else { score };
        Decision { accepted: reason == Reason::Accepted, reason, score, threshold, forgery }
    }
}
