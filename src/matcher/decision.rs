//! From an attempt and a template to a verdict.

use serde::{Deserialize, Serialize};

use super::embedding::Embedding;
use super::likelihood::ProbeSize;
use super::probe::{Attempt, Probe};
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
}

impl Reason {
    /// The reason in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Score => "score",
            Self::Forgery => "forgery",
            Self::Unusual => "unusual",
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
    /// An unusual probe's is kept below the threshold.
    pub score: f64,
    /// The threshold for this person, and this number of probe rows.
    pub threshold: Threshold,
    /// `None` if the matcher learnt from no forgeries.
    pub forgery: Option<ForgeryCheck>,
}

impl Matcher {
    /// The log likelihood ratio.
    pub(super) fn score(&self, template: &Template, probe: &Probe) -> f64 {
        self.likelihood().score(self.reference(template), probe.get(), probe.size)
    }

    pub(super) fn score_row(&self, template: &Template, row: Embedding) -> f64 {
        self.score(template, &Probe::of([row]))
    }

    pub(super) fn check_forgery(
        &self,
        template: &Template,
        attempt: &Attempt,
        rate: f64,
    ) -> Option<ForgeryCheck> {
        let detector = self.learnt.forgery.as_ref()?;
        let score = attempt.mean_score(|row| {
            detector.forest.vote(template, row.columns)
                + f64::from(detector.match_weight) * self.score_row(template, row)
        });
        Some(ForgeryCheck { score, threshold: detector.thresholds.at(rate, template.size(), ProbeSize::ONE) })
    }

    /// The verdict on an `attempt` that has this `score` against `template`.
    pub(super) fn decide(
        &self,
        template: &Template,
        attempt: &Attempt,
        (score, threshold): (f64, Threshold),
        forgery_rate: f64,
    ) -> Decision {
        let forgery = self.check_forgery(template, attempt, forgery_rate);
        let reason = if attempt.is_unusual {
            Reason::Unusual
        } else if score < threshold.score {
            Reason::Score
        } else if forgery.is_some_and(|check| !check.passes()) {
            Reason::Forgery
        } else {
            Reason::Accepted
        };
        // A caller who compares the two must come to the same verdict.
        let score = if attempt.is_unusual { score.min(threshold.score.next_down()) } else { score };
        Decision { accepted: reason == Reason::Accepted, reason, score, threshold, forgery }
    }
}
