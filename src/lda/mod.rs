//! Linear discriminant analysis (LDA): a classifier of the training classes, which may be thousands.
//!
//! It scores a row against each class's mean on the leading axes of a [`plda`](crate::plda) model.

mod train;

use serde::{Deserialize, Serialize, Serializer};

pub(crate) use self::train::fit;
use crate::error::ensure;
use crate::exec::buffer;
use crate::plda::{
    Likelihood, MAX_AXES, MAX_COLUMNS, Plda, Probes, Reference, TemplateMatrix, TemplateSize, are_moderate,
};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KnownClasses {
    /// Each class's mean point.
    means: Vec<f32>,
    rows: Vec<u64>,
    /// Each class's weight, which is in proportion to its prior probability.
    weights: Vec<f64>,
    /// What scores are divided by, so that probabilities are as confident as validation allows.
    temperature: f64,
}

impl KnownClasses {
    fn is_valid(&self, axis_count: usize) -> bool {
        self.means.len() == self.rows.len() * axis_count
            && are_moderate(&self.means)
            && self.weights.len() == self.rows.len()
            && self.weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0)
            && self.weights.iter().any(|&weight| weight > 0.0)
            && (1e-3..=1e6).contains(&self.temperature)
    }
}

/// The classes whose `means` were made of so many `rows`, ready to be scored.
fn class_matrix(plda: &Plda, means: &[f32], rows: &[u64]) -> Result<TemplateMatrix> {
    let likelihood = Likelihood::new(plda.between(), &TemplateSize::WHOLE_ROWS, 1.0)?;
    let class = |(mean, &rows)| Reference { mean, size: TemplateSize::of_rows(rows), variance: 1.0 };
    TemplateMatrix::new(&likelihood, means.chunks(plda.axis_count()).zip(rows).map(class))
}

/// Writes each transformed row's score against each class. `scratch` holds two points for each row.
fn score_classes(plda: &Plda, classes: &TemplateMatrix, rows: &[f32], scratch: &mut [f32], out: &mut [f64]) {
    let len = rows.len() / plda.columns() * plda.axis_count();
    let (values, squares) = scratch[..2 * len].split_at_mut(len);
    plda.project(rows, values);
    for (square, value) in squares.iter_mut().zip(&*values) {
        *square = value * value;
    }
    classes.score(Probes { values, squares }, out);
}

/// A trained classifier. Deserialising one checks it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(Plda, KnownClasses)")]
pub(crate) struct Lda {
    pub(crate) plda: Plda,
    known: KnownClasses,
    matrix: TemplateMatrix,
    log_priors: Vec<f64>,
}

impl TryFrom<(Plda, KnownClasses)> for Lda {
    type Error = Error;

    fn try_from((plda, known): (Plda, KnownClasses)) -> Result<Self> {
        ensure!(
            known.is_valid(plda.axis_count()),
            Format,
            "the model is damaged: its classes do not fit its axes"
        );
        Ok(Self {
            matrix: class_matrix(&plda, &known.means, &known.rows)?,
            log_priors: buffer::collect(known.weights.iter().map(|&weight| libm::log(weight)))?,
            plda,
            known,
        })
    }
}

impl Serialize for Lda {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.plda, &self.known).serialize(serializer)
    }
}

impl Lda {
    pub(crate) fn classes(&self) -> usize {
        self.matrix.people()
    }

    /// Writes the probabilities of a few whole rows. One row allocates nothing. A missing value counts as its
    /// column's median, and an infinite one as very large.
    pub(crate) fn probabilities(&self, cells: &[f64], out: &mut [f64]) -> Result<()> {
        let plda = &self.plda;
        let rows = cells.len() / plda.columns();
        let (mut on_stack, mut on_heap);
        let scratch: &mut [f32] = if rows == 1 {
            on_stack = [0.0; MAX_COLUMNS + 2 * MAX_AXES];
            &mut on_stack
        } else {
            on_heap = buffer::table(rows, plda.columns() + 2 * plda.axis_count())?;
            &mut on_heap
        };
        let (transformed, points) = scratch.split_at_mut(cells.len());
        plda.transform().apply(cells, transformed);
        score_classes(plda, &self.matrix, transformed, points, out);
        for scores in out.chunks_mut(self.classes()) {
            posterior(scores, &self.log_priors, self.known.temperature);
        }
        Ok(())
    }
}

/// Turns scores into probabilities, in place.
fn posterior(scores: &mut [f64], log_priors: &[f64], temperature: f64) {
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
