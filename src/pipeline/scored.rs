//! Held-out scores, with the truth about their rows.

use crate::Result;
use crate::data::{Dataset, Labels};
use crate::exec::{Exec, buffer};
use crate::forest::HeldOut;
use crate::model::Decision;

pub(super) struct Scored {
    held_out: HeldOut,
    labels: Labels,
    /// Each row's weight relative to the mean. Copies are one piece of evidence, so the original has all of theirs.
    weights: Vec<f64>,
    pub(super) mean_weight: f64,
    /// The folds that the scores came from; `None` for out-of-bag trees.
    pub(super) folds: Option<usize>,
}

impl Scored {
    pub(super) fn new(data: &Dataset, held_out: HeldOut, folds: Option<usize>) -> Result<Self> {
        let mean_weight = data
            .weights()
            .map_or(1.0, |weights| weights.iter().map(|weight| weight / weights.len() as f64).sum());
        let mut weights = buffer::filled(0.0, data.rows())?;
        for (row, original) in data.originals()?.into_iter().enumerate() {
            weights[original] += data.weights().map_or(1.0, |weights| weights[row] / mean_weight);
        }
        Ok(Self { held_out, labels: data.required_labels()?.clone(), weights, mean_weight, folds })
    }

    pub(super) fn classes(&self) -> usize {
        self.labels.classes().count()
    }

    pub(super) fn unscored_rows(&self) -> usize {
        self.weights.len() - self.held_out.len()
    }

    /// Each row's true class, its weight relative to the mean, and its classes' shares.
    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, f64, &[(u32, f64)])> {
        self.held_out
            .iter()
            .map(|(row, shares)| (self.labels.indexes()[row] as usize, self.weights[row], shares))
            .filter(|&(_, weight, _)| weight > 0.0)
    }

    /// The results of `each` on every row's true class, weight and probabilities.
    pub(super) fn map<T>(
        &self,
        decision: &Decision,
        exec: &Exec,
        each: impl Fn(usize, f64, &[f64]) -> T,
    ) -> Result<Vec<T>> {
        let mut probabilities = buffer::filled(0.0, self.classes())?;
        let mut results = buffer::with_capacity(self.held_out.len())?;
        for (truth, weight, shares) in self.rows() {
            exec.check_at(results.len())?;
            probabilities.fill(0.0);
            for &(class, share) in shares {
                probabilities[class as usize] = share;
            }
            decision.calibrate(&mut probabilities);
            results.push(each(truth, weight, &probabilities));
        }
        Ok(results)
    }
}
