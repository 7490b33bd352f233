//! From an attempt and a template to a verdict.

use serde::{Deserialize, Serialize};

use super::embedding::Embedding;
use super::probe::Attempt;
use super::sizes::ProbeSize;
use super::template::Template;
use super::{Matcher, Reason, Threshold, comparison};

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

pub(super) fn check_forgery(
    matcher: &Matcher,
    template: &Template,
    attempt: &Attempt,
    rate: f64,
) -> Option<ForgeryCheck> {
    check_forgery_by(matcher, template, |score| attempt.mean_score(score), rate)
}

/// `mean` averages a score over some rows.
pub(super) fn check_forgery_by(
    matcher: &Matcher,
    template: &Template,
    mean: impl FnOnce(&dyn Fn(Embedding) -> f64) -> f64,
    rate: f64,
) -> Option<ForgeryCheck> {
    let detector = matcher.learnt.forgery.as_ref()?;
    let score = mean(&|row| {
        detector.forest.vote(template, row.columns)
            + f64::from(detector.match_weight) * comparison::raw_score_of_row(matcher, template, row)
    });
    let threshold =
        detector.thresholds.threshold(&matcher.learnt.sizes, rate, matcher.size_of(template), ProbeSize::ONE);
    Some(ForgeryCheck { score, threshold })
}

/// The verdict on an `attempt` that has this `score` against `template`. `passes_cohort` says whether the score
/// passes the gallery's own bound, and is asked only if that matters.
pub(super) fn decide(
    matcher: &Matcher,
    template: &Template,
    attempt: &Attempt,
    (score, threshold): (f64, Threshold),
    forgery_rate: f64,
    passes_cohort: impl FnOnce() -> bool,
) -> Decision {
    let forgery = check_forgery(matcher, template, attempt, forgery_rate);
    let reason = if let Some(fault) = attempt.fault {
        fault
    } else if score < threshold.score {
        Reason::Score
    } else if forgery.is_some_and(|check| !check.passes()) {
        Reason::Forgery
    } else if !passes_cohort() {
        Reason::Cohort
    } else {
        Reason::Accepted
    };
    // A caller who compares the two must come to the same verdict.
    let score = if attempt.fault.is_some() { score.min(threshold.score.next_down()) } else { score };
    Decision { accepted: reason == Reason::Accepted, reason, score, threshold, forgery }
}
