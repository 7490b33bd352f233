//! A verifier for one person with many rows: extra trees against a background, joined with the template.
//!
//! The trees learn the shape of this person's rows, which a mean cannot hold. The template's score
//! orders the probes that lie far from every row that the trees saw.

use serde::{Deserialize, Serialize};

use crate::data::people;
use crate::error::ensure;
use crate::exec::{Exec, buffer, random};
use crate::forest::ForestOptions;
use crate::matcher::calibration::{Evidence, NonMated, ThresholdCurve};
use crate::matcher::embedding::Embedding;
use crate::matcher::enrolment::EnrolmentRows;
use crate::matcher::probe::Attempt;
use crate::matcher::template::{ColumnMoments, Template};
use crate::matcher::voter::{Examples, Voter};
use crate::matcher::{Matcher, Threshold, comparison};
use crate::tree::Subfeatures;
use crate::{Dataset, Result};

/// The folds of background people. Each in turn is held out of a forest, to give it impostor scores.
const FOLDS: usize = 4;
/// The weight of the trees' log odds beside the template's score. Votes span a far narrower range.
const VOTE_WEIGHT: f64 = 10.0;

#[derive(Serialize, Deserialize)]
pub(super) struct PersonalForest {
    pub(super) voter: Voter,
    /// The template that the thresholds were measured with.
    pub(super) template: Template,
    pub(super) evidence: Evidence,
    pub(super) thresholds: ThresholdCurve,
}

impl PersonalForest {
    pub(super) fn fit(
        matcher: &Matcher,
        own: &EnrolmentRows,
        background: &Dataset,
        options: &ForestOptions,
        seed: u64,
        exec: &Exec,
    ) -> Result<Self> {
        let background = background.learnable()?;
        matcher.check_width(background.columns())?;
        let is_needed = background.columns() == matcher.columns();
        let background =
            if is_needed { background } else { background.select_columns(&matcher.layout.places)? };
        let others = matcher.embedder().many(&background.panel(exec)?, exec)?;
        // An unusual row is rejected before any score, so it is no impostor to learn from.
        let usual =
            buffer::collect((0..background.rows()).filter(|&row| others.get(row).quality.unusual.is_none()))?;
        let (labels, other) =
            (&background.required_labels()?.select(&usual)?, |row: usize| others.get(usual[row]));
        let impostors = people::shuffled(labels, &mut random::stream(seed, &[u64::MAX]))?;
        let count = impostors.len();
        ensure!(
            count >= FOLDS,
            Data,
            "a background needs at least {FOLDS} people with usual rows, not {count}"
        );

        let mut options = options.clone();
        // Half the usual candidate features at a split make the trees differ more, which suits unseen
        // impostors.
        options
            .growth
            .n_subfeatures
            .get_or_insert(Subfeatures::Count((matcher.columns().isqrt() / 2).max(1)));
        let grow = |against: &[usize]| {
            let (mut examples, mut values) = (Examples::default(), Vec::new());
            let genuine = own.usual().map(|row| (row, true));
            for (row, is_genuine) in against.iter().map(|&row| (other(row), false)).chain(genuine) {
                row.columns.clone_into(&mut values);
                // The trees must not learn that this person is whoever lacks these columns.
                for &column in &own.lost_columns {
                    values[column] = 0.0;
                }
                examples.push(&values, is_genuine)?;
            }
            Voter::fit(&examples, &options, seed, exec)
        };

        let mut template = own.template(true)?;
        template.columns = ColumnMoments::default();
        let mut scores = NonMated::default();
        for held in people::deal(&impostors, FOLDS)? {
            let [known, unknown] = people::split_rows(labels, &held)?;
            let voter = grow(&known)?;
            for row in unknown {
                scores.push(
                    score(matcher, &voter, &template, other(row)),
                    [labels.indexes()[row] as usize; 2],
                )?;
                exec.advance(0)?;
            }
        }
        let [everyone, _] = people::split_rows(labels, &[])?;
        let (evidence, measured) =
            (Evidence::People(count as u64), scores.ranked()?.thresholds(count as u64)?);
        // One person's few look-alikes show no tail. Where the background is too small for a rate, the score must
        // also reach what a likelihood ratio would have to. It never favours a stranger.
        let thresholds = ThresholdCurve::from_fn(|surprisal| {
            let rate = libm::exp(-surprisal);
            measured.at(rate).max(if evidence.threshold(0.0, rate).is_measured() { 0.0 } else { surprisal })
        });
        Ok(Self { voter: grow(&everyone)?, template, evidence, thresholds })
    }

    /// Whether one from a file fits the matcher.
    pub(super) fn is_valid(&self, matcher: &Matcher) -> bool {
        self.voter.takes(matcher.columns())
            && self.template.is_valid(matcher.axis_count(), 0)
            && self.thresholds.is_valid()
    }

    pub(super) fn score(&self, matcher: &Matcher, attempt: &Attempt, fmr: f64) -> (f64, Threshold) {
        let score = attempt.mean_score(|row| score(matcher, &self.voter, &self.template, row));
        (score, self.evidence.threshold(self.thresholds.at(fmr), fmr))
    }
}

fn score(matcher: &Matcher, voter: &Voter, template: &Template, row: Embedding) -> f64 {
    /// A mean is like neither of two habits, so its score against a row grows only slowly beyond this.
    const TELLING_SCORE: f64 = 5.0;
    let raw = comparison::raw_score_of_row(matcher, template, row);
    let is_softened = raw < 0.0 && matcher.learnt.earlier_scoring.is_none();
    VOTE_WEIGHT * voter.vote(row.columns)
        + if is_softened { -TELLING_SCORE * libm::log1p(-raw / TELLING_SCORE) } else { raw }
}
