//! Held-out scores, with the truth about their rows.

use crate::Result;
use crate::data::{Dataset, Labels, copies};
use crate::exec::{Exec, buffer};
use crate::forest::HeldOutShares;
use crate::model::DecisionRule;
use crate::serve::{Shares, Votes};

pub(super) struct Scored {
    held_out: HeldOutShares,
    labels: Labels,
    /// Each row's weight relative to the mean. Copies are one piece of evidence, so the original has all of theirs.
    weights: Vec<f64>,
    pub(super) mean_weight: f64,
    /// The folds that the scores came from; `None` for out-of-bag trees.
    pub(super) folds: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct ScoredRow {
    pub(super) row: usize,
    /// The index of its class.
    pub(super) truth: usize,
    /// Relative to the mean.
    pub(super) weight: f64,
}

impl Scored {
    pub(super) fn new(data: &Dataset, held_out: HeldOutShares, folds: Option<usize>) -> Result<Self> {
        let mean_weight = data
            .weights()
            .map_or(1.0, |weights| weights.iter().map(|weight| weight / weights.len() as f64).sum());
        let mut weights = buffer::filled(0.0, data.rows())?;
        for (row, original) in copies::originals(data)?.into_iter().enumerate() {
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

    /// The scored rows, without copies.
    pub(super) fn rows(&self) -> impl Iterator<Item = (ScoredRow, &[(u32, f64)])> {
        self.rows_and_copies().filter(|(row, _)| row.weight > 0.0)
    }

    fn rows_and_copies(&self) -> impl Iterator<Item = (ScoredRow, &[(u32, f64)])> {
        let describe = |row: usize| ScoredRow {
            row,
            truth: self.labels.indexes()[row] as usize,
            weight: self.weights[row],
        };
        self.held_out.iter().map(move |(row, shares)| (describe(row), shares))
    }

    /// Each row's probability of the positive class, or NaN if it has no score.
    pub(super) fn positive_scores(&self, decision: &DecisionRule, exec: &Exec) -> Result<Vec<f64>> {
        let mut scores = buffer::filled(f64::NAN, self.weights.len())?;
        self.visit(decision, exec, |row, probabilities| {
            scores[row.row] = probabilities.all[decision.positive]
        })?;
        Ok(scores)
    }

    /// The results of `each` on every row that is no copy, with its probabilities.
    pub(super) fn map<T>(
        &self,
        decision: &DecisionRule,
        exec: &Exec,
        each: impl Fn(ScoredRow, Shares) -> T,
    ) -> Result<Vec<T>> {
        let mut results = buffer::with_capacity(self.held_out.len())?;
        self.visit(decision, exec, |row, probabilities| {
            if row.weight > 0.0 {
                results.push(each(row, probabilities));
            }
        })?;
        Ok(results)
    }

    fn visit(
        &self,
        decision: &DecisionRule,
        exec: &Exec,
        mut each: impl FnMut(ScoredRow, Shares),
    ) -> Result<()> {
        let mut votes = Votes::new(self.classes(), true)?;
        for (step, (row, shares)) in self.rows_and_copies().enumerate() {
            exec.check_at(step)?;
            votes.set(shares);
            decision.calibrate_votes(&mut votes, 1);
            each(row, votes.shares());
        }
        Ok(())
    }
}
