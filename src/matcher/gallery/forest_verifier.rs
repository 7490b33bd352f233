//! A verifier for one person with many rows: extra trees against a background, joined with the template.
//!
//! The trees learn the shape of this person's rows, which a mean cannot hold. The template's score
//! orders the probes that lie far from every row that the trees saw.

use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::Decision;
use super::template::Template;
use crate::data::Panel;
use crate::error::ensure;
use crate::exec::{Exec, buffer, random};
use crate::forest::{Forest, ForestOptions, Recipe, Walker};
use crate::matcher::histogram::Histogram;
use crate::matcher::impostors::{are_quantiles, personal_threshold};
use crate::matcher::{MAX_COLUMNS, Matcher};
use crate::tree::Subfeatures;
use crate::{Dataset, Error, Labels, Matrix, Order, Result};

const TREES: usize = 200;
/// What the trees' log odds count for, beside the template's log likelihood ratio.
const FOREST_WEIGHT: f64 = 10.0;
/// Added to both shares of the vote, so that a unanimous one has finite odds.
const DOUBT: f64 = 0.01;
/// Background people take turns in this many parts to be strangers to a forest.
const FOLDS: usize = 4;
/// A quantile is kept while at least this many background rows lie beyond it.
const FEWEST_BEYOND: f64 = 3.0;

#[derive(Serialize, Deserialize)]
#[serde(try_from = "Trained")]
pub(super) struct ForestVerifier {
    trained: Trained,
    /// Made beforehand, so that verifying allocates nothing.
    #[serde(skip_serializing)]
    walker: Mutex<Walker>,
}

#[derive(Serialize, Deserialize)]
struct Trained {
    forest: Forest,
    /// The template that the quantiles were measured with. Later rows do not move it.
    template: Template,
    people: u64,
    quantiles: Vec<f32>,
}

impl TryFrom<Trained> for ForestVerifier {
    type Error = Error;

    fn try_from(trained: Trained) -> Result<Self> {
        Ok(Self { walker: Mutex::new(Walker::new(&trained.forest, 1)?), trained })
    }
}

impl ForestVerifier {
    /// `template` was made of `rows`.
    pub(super) fn fit(
        matcher: &Matcher,
        template: &Template,
        rows: &Matrix,
        background: &Dataset,
        options: &ForestOptions,
        seed: u64,
        exec: &Exec,
    ) -> Result<Self> {
        let background = background.learnable()?;
        matcher.projection.check_width(background.columns())?;
        let mut people = background.required_labels()?.members()?;
        people.retain(|rows| !rows.is_empty());
        ensure!(
            people.len() >= FOLDS,
            Data,
            "a background needs at least {FOLDS} people, not {}",
            people.len()
        );

        let (others, squash) = (background.panel(exec)?, &matcher.learnt.squash);
        let points = matcher.projection.points(&others, exec)?;
        let (mut cells, own) =
            (squash.table(&others, exec)?, squash.table(&Panel::whole(rows.clone())?, exec)?);
        buffer::reserve(&mut cells, own.len())?;
        cells.extend(own);
        let (all_rows, columns) = (others.rows() + rows.rows(), matcher.columns());
        let is_own = buffer::collect((0..all_rows).map(|row| i64::from(row >= others.rows())))?;
        let data = Dataset::new(Matrix::new(&cells, all_rows, columns, Order::RowMajor)?)?;
        let data = data.with_labels(Labels::from_integers(&is_own)?)?;

        let mut folds = buffer::filled(FOLDS, all_rows)?;
        let order = random::permutation(&mut random::stream(seed, &[u64::MAX]), people.len())?;
        for (turn, person) in order.into_iter().enumerate() {
            people[person].iter().for_each(|&row| folds[row] = turn % FOLDS);
        }
        let mut options = options.clone();
        options.growth.n_trees.get_or_insert(TREES);
        // Half a forest's usual candidates make the trees differ more, which suits impostors never seen.
        options.growth.n_subfeatures.get_or_insert(Subfeatures::Count(columns.isqrt().div_ceil(2)));
        let recipe = Recipe { options: &options, extra_trees: true, tuned: false, out_of_bag: false, seed };
        let mut histogram = Histogram::new()?;
        for fold in 0..FOLDS {
            let known = buffer::collect((0..all_rows).filter(|&row| folds[row] != fold))?;
            let forest = Forest::fit(&data.select_rows(&known)?, recipe, exec)?.forest;
            let mut walker = Walker::new(&forest, 1)?;
            for row in (0..all_rows).filter(|&row| folds[row] == fold) {
                let point = &points[row * matcher.rank()..][..matcher.rank()];
                let vote = vote(&forest, &mut walker, &cells[row * columns..][..columns]);
                histogram.add(vote + template.score(matcher, point));
                exec.advance(0)?;
            }
        }
        let (forest, quantiles) =
            (Forest::fit(&data, recipe, exec)?.forest, histogram.quantiles(FEWEST_BEYOND));
        Trained { forest, template: template.clone(), people: people.len() as u64, quantiles }.try_into()
    }

    /// Checks a verifier that came from a file.
    pub(super) fn validate(&self, matcher: &Matcher) -> Result<()> {
        let Trained { forest, template, quantiles, .. } = &self.trained;
        let sound =
            forest.columns() == matcher.columns() && forest.classes() == 2 && are_quantiles(quantiles);
        ensure!(sound, Format, "a person's forest is damaged: it does not fit the matcher");
        template.validate(matcher)
    }

    /// `point` is the projection of `probe`.
    pub(super) fn decide(&self, matcher: &Matcher, probe: &[f64], point: &[f32], fmr: f64) -> Decision {
        let Trained { forest, template, people, quantiles } = &self.trained;
        let squashed = &mut [0.0; MAX_COLUMNS][..probe.len()];
        matcher.learnt.squash.apply(probe, squashed);
        let vote = vote(forest, &mut self.walker.lock().unwrap_or_else(PoisonError::into_inner), squashed);
        Decision::new(vote + template.score(matcher, point), personal_threshold(quantiles, *people, fmr))
    }
}

/// The trees' part of a score.
fn vote(forest: &Forest, walker: &mut Walker, squashed: &[f32]) -> f64 {
    let cells = &mut [0.0; MAX_COLUMNS][..squashed.len()];
    cells.iter_mut().zip(squashed).for_each(|(cell, &value)| *cell = value.into());
    let mut shares = [0.0; 2];
    let Ok(()) = forest.predict(walker, cells, &mut shares, |_| Ok::<_, std::convert::Infallible>(()));
    FOREST_WEIGHT * libm::log((shares[1] + DOUBT) / (shares[0] + DOUBT))
}
