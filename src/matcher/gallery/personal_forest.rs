//! A verifier for one person with many rows: extra trees against a background, joined with the template.
//!
//! The trees learn the shape of this person's rows, which a mean cannot hold. The template's score
//! orders the probes that lie far from every row that the trees saw.

use serde::{Deserialize, Serialize};

use crate::data::people;
use crate::error::ensure;
use crate::exec::{Exec, random};
use crate::forest::ForestOptions;
use crate::matcher::constants::VOTE_WEIGHT;
use crate::matcher::embedding::Embedding;
use crate::matcher::enrolment::EnrolmentRows;
use crate::matcher::histogram::Histogram;
use crate::matcher::probe::Attempt;
use crate::matcher::template::Template;
use crate::matcher::thresholds::{Evidence, ThresholdCurve};
use crate::matcher::voter::{Examples, Voter};
use crate::matcher::{Matcher, Threshold};
use crate::tree::Subfeatures;
use crate::{Dataset, Result};

/// The folds of background people. Each in turn is held out of a forest, to give it impostor scores.
const FOLDS: usize = 4;
/// A quantile is kept while at least this many background rows lie beyond it.
const FEWEST_BEYOND: f64 = 3.0;

#[derive(Serialize, Deserialize)]
pub(super) struct PersonalForest {
    voter: Voter,
    /// The template that the thresholds were measured with.
    template: Template,
    evidence: Evidence,
    thresholds: ThresholdCurve,
}

impl PersonalForest {
    /// `quantiles` are those of the scores of so many other `people`.
    pub(super) fn new(voter: Voter, template: Template, quantiles: &[f32], people: u64) -> Self {
        let evidence = Evidence::People(people);
        Self {
            voter,
            template,
            evidence,
            thresholds: ThresholdCurve::of_likelihood_ratios(quantiles, evidence),
        }
    }

    pub(super) fn fit(
        matcher: &Matcher,
        own: &EnrolmentRows,
        background: &Dataset,
        options: &ForestOptions,
        seed: u64,
        exec: &Exec,
    ) -> Result<Self> {
        let background = background.learnable()?;
        matcher.embedder().plda.check_width(background.columns())?;
        let labels = background.required_labels()?;
        let impostors = people::shuffled(labels, &mut random::stream(seed, &[u64::MAX]))?;
        let count = impostors.len();
        ensure!(count >= FOLDS, Data, "a background needs at least {FOLDS} people, not {count}");
        let others = matcher.embedder().many(&background.panel(exec)?, exec)?;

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
            for (row, is_genuine) in against.iter().map(|&row| (others.get(row), false)).chain(genuine) {
                row.columns.clone_into(&mut values);
                // The trees must not learn that this person is whoever lacks these columns.
                for &column in &own.lost_columns {
                    values[column] = 0.0;
                }
                examples.push(&values, is_genuine)?;
            }
            Voter::fit(&examples, &options, seed, exec)
        };

        let template = Template::of(own.usual(), false)?;
        let mut histogram = Histogram::new()?;
        for held in people::deal(&impostors, FOLDS)? {
            let [known, unknown] = people::split_rows(labels, &held)?;
            let voter = grow(&known)?;
            for row in unknown {
                histogram.add(score(matcher, &voter, &template, others.get(row)));
                exec.advance(0)?;
            }
        }
        let [everyone, _] = people::split_rows(labels, &[])?;
        Ok(Self::new(grow(&everyone)?, template, &histogram.quantiles(FEWEST_BEYOND), count as u64))
    }

    /// Whether one from a file fits the matcher.
    pub(super) fn is_valid(&self, matcher: &Matcher) -> bool {
        self.voter.takes(matcher.columns())
            && self.template.is_valid(matcher.rank(), 0)
            && self.thresholds.is_valid()
    }

    pub(super) fn score(&self, matcher: &Matcher, attempt: &Attempt, fmr: f64) -> (f64, Threshold) {
        let score = attempt.mean_score(|row| score(matcher, &self.voter, &self.template, row));
        (score, self.evidence.threshold(self.thresholds.at(fmr), fmr))
    }
}

fn score(matcher: &Matcher, voter: &Voter, template: &Template, row: Embedding) -> f64 {
    VOTE_WEIGHT * voter.vote(row.columns) + matcher.score_row(template, row)
}
