//! Fitting a model's decision to held-out scores, and the rates that it then has.

use super::calibrate::fit_calibration;
use super::plan::Plan;
use super::scored::{Scored, ScoredRow};
use super::threshold::{Score, Target};
use crate::Result;
use crate::data::{Dataset, Folds};
use crate::exec::{Exec, buffer, random};
use crate::metrics::Classification;
use crate::model::{Decision, Estimate, Model};

/// The parts of the scores that take turns to test a threshold which was optimised on the others.
const PARTS: usize = 5;

impl Plan {
    /// `scored` are rows of `data`.
    pub(super) fn tune(&self, model: &mut Model, data: &Dataset, scored: &Scored, exec: &Exec) -> Result<()> {
        let Model { decision, report, .. } = model;
        if self.calibrate {
            decision.calibration = Some(fit_calibration(scored, self.positive, exec)?);
        }
        if let Some(target) = self.target {
            let scores = scored.map(decision, exec, |row, probabilities| self.score(row, probabilities))?;
            decision.threshold = Some(target.threshold(scores, &mut report.notes)?);
        }
        let predicted = match self.target {
            Some(Target::Balanced) => self.cross_fitted_labels(decision, data, scored, exec)?,
            _ => scored.map(decision, exec, |_, probabilities| decision.label(probabilities).class)?,
        };
        let truth = buffer::collect(scored.rows().map(|(row, _)| row.truth as u32))?;
        let weights = buffer::collect(scored.rows().map(|(row, _)| row.weight * scored.mean_weight))?;
        let rates = Classification::new(&truth, &predicted, scored.classes(), Some(&weights))?;
        report.estimate =
            Some(Estimate { folds: scored.folds, unscored_rows: scored.unscored_rows(), rates });
        Ok(())
    }

    /// Labels each row by the most balanced threshold for other rows. The best of all thresholds flatters
    /// the rows that it was chosen on, by ten points for 20 positives of pure noise.
    fn cross_fitted_labels(
        &self,
        decision: &Decision,
        data: &Dataset,
        scored: &Scored,
        exec: &Exec,
    ) -> Result<Vec<u32>> {
        let count = Folds::most(data)?.min(PARTS);
        let parts = Folds::new(data, count, &mut random::stream(self.seed, &[u64::MAX]))?;
        let scores = scored.map(decision, exec, |row, it| (parts.of_row(row.row), self.score(row, it)))?;
        let mut decisions = vec![*decision; count];
        for (part, decision) in decisions.iter_mut().enumerate() {
            let others = buffer::collect(scores.iter().filter(|it| it.0 != part).map(|it| it.1))?;
            if Score::has_both_sides(&others) {
                decision.threshold = Some(Target::Balanced.threshold(others, &mut Vec::new())?);
            }
            exec.advance(0)?;
        }
        scored.map(decision, exec, |row, it| decisions[parts.of_row(row.row)].label(it).class)
    }

    fn score(&self, row: ScoredRow, probabilities: &[f64]) -> Score {
        Score {
            value: probabilities[self.positive],
            is_positive: row.truth == self.positive,
            weight: row.weight,
        }
    }
}
