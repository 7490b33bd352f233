//! The matcher as a classifier of the people that it was trained on.

use serde::{Deserialize, Serialize};

use super::likelihood::{Likelihood, ProbeSize, Probes, Reference, TemplateMatrix, TemplateSize};
use super::plda::Plda;
use super::sizes::{MAX_COLUMNS, MAX_RANK, are_moderate};
use crate::Result;
use crate::exec::buffer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct KnownClasses {
    /// Each class's mean point.
    pub(super) means: Vec<f32>,
    pub(super) rows: Vec<u64>,
    /// Each class's weight, which is in proportion to its prior probability.
    pub(super) weights: Vec<f64>,
    /// What scores are divided by, so that probabilities are as confident as validation allows.
    pub(super) temperature: f64,
}

impl KnownClasses {
    pub(super) fn is_valid(&self, rank: usize) -> bool {
        self.means.len() == self.rows.len() * rank
            && are_moderate(&self.means)
            && self.weights.len() == self.rows.len()
            && self.weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0)
            && self.weights.iter().any(|&weight| weight > 0.0)
            && (1e-3..=1e6).contains(&self.temperature)
    }
}

/// The classes whose `means` were made of so many `rows`, ready to be scored.
pub(super) fn class_matrix(likelihood: &Likelihood, means: &[f32], rows: &[u64]) -> Result<TemplateMatrix> {
    let class = |(mean, &rows)| Reference { mean, template_size: TemplateSize::of(rows), variance: 1.0 };
    TemplateMatrix::new(likelihood, means.chunks(likelihood.rank()).zip(rows).map(class), ProbeSize::ONE)
}

/// Writes each transformed row's score against each class. `scratch` holds two points for each row.
pub(super) fn score_classes(
    plda: &Plda,
    classes: &TemplateMatrix,
    rows: &[f32],
    scratch: &mut [f32],
    out: &mut [f64],
) {
    let len = rows.len() / plda.columns() * plda.rank();
    let (values, squares) = scratch[..2 * len].split_at_mut(len);
    plda.project(rows, values);
    for (square, value) in squares.iter_mut().zip(&*values) {
        *square = value * value;
    }
    classes.score(Probes { values, squares }, out);
}

#[derive(Clone, Debug)]
pub(super) struct Classifier {
    classes: TemplateMatrix,
    log_priors: Vec<f64>,
    temperature: f64,
}

impl Classifier {
    pub(super) fn new(classes: &KnownClasses, plda: &Plda) -> Result<Self> {
        Ok(Self {
            classes: class_matrix(&plda.likelihood, &classes.means, &classes.rows)?,
            log_priors: buffer::collect(classes.weights.iter().map(|&weight| libm::log(weight)))?,
            temperature: classes.temperature,
        })
    }

    pub(super) fn classes(&self) -> usize {
        self.classes.people()
    }

    /// Writes the probabilities of a few whole rows. One row allocates nothing.
    pub(super) fn probabilities(&self, plda: &Plda, cells: &[f64], out: &mut [f64]) -> Result<()> {
        let rows = cells.len() / plda.columns();
        let (mut on_stack, mut on_heap);
        let scratch: &mut [f32] = if rows == 1 {
            on_stack = [0.0; MAX_COLUMNS + 2 * MAX_RANK];
            &mut on_stack
        } else {
            on_heap = buffer::table(rows, plda.columns() + 2 * plda.rank())?;
            &mut on_heap
        };
        let (transformed, points) = scratch.split_at_mut(cells.len());
        plda.transform().apply(cells, transformed);
        score_classes(plda, &self.classes, transformed, points, out);
        for scores in out.chunks_mut(self.classes()) {
            posterior(scores, &self.log_priors, self.temperature);
        }
        Ok(())
    }
}

/// Turns scores into probabilities, in place.
pub(super) fn posterior(scores: &mut [f64], log_priors: &[f64], temperature: f64) {
    /// A term this far below the largest is lost in rounding the sum, so it need not cost an `exp`.
    const NEGLIGIBLE: f64 = -40.0;
    let sharpness = temperature.recip();
    scores.iter_mut().zip(log_priors).for_each(|(score, prior)| *score = *score * sharpness + prior);
    let best = scores.iter().fold(f64::MIN, |best, &score| if score > best { score } else { best });
    let mut total = 0.0;
    for score in scores.iter_mut() {
        *score = if *score - best > NEGLIGIBLE { libm::exp(*score - best) } else { 0.0 };
        total += *score;
    }
    scores.iter_mut().for_each(|score| *score /= total);
}
