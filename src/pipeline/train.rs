//! From a dataset to a model: screen, fit, and tune the decision on rows that were held out.

use super::applicable::Purpose;
use super::calibrate::fit_calibration;
use super::options::TrainOptions;
use super::plan::{Learner, Plan, Selection};
use super::scored::Scored;
use super::threshold::Score;
use crate::data::Dataset;
use crate::error::fail;
use crate::exec::{Exec, buffer};
use crate::metrics::Classification;
use crate::model::{Estimate, Model};
use crate::{Monitor, Result};

/// Trains a model. With [`screen`](TrainOptions::screen) set, this is the way from wide data to a model:
/// its threshold, calibration and reported rates then come from folds that each screen anew.
pub fn train(data: &Dataset, options: &TrainOptions, monitor: &Monitor) -> Result<Model> {
    let plan = Plan::new(data, None, options, Purpose::Model)?;
    plan.run(data, monitor, |exec| plan.fit(data, exec))
}

/// Trains a model on `columns`, such as those of a [`Ranking`](crate::Ranking).
///
/// They may have been chosen on these very rows, which would flatter any figure measured on them.
/// So no rates are reported, and a decision threshold or calibration is refused.
pub fn train_on_columns(
    data: &Dataset,
    columns: &[usize],
    options: &TrainOptions,
    monitor: &Monitor,
) -> Result<Model> {
    let plan = Plan::new(data, Some(columns), options, Purpose::Model)?;
    plan.run(data, monitor, |exec| plan.fit(data, exec))
}

impl Plan {
    /// The rows to learn from, with their copies known, so that they can be divided.
    pub(crate) fn prepare<'a>(&self, data: &Dataset<'a>, exec: &Exec) -> Result<Dataset<'a>> {
        let data = data.learnable()?;
        let data = match (&self.selection, &self.learner) {
            // No row is held out, and other columns must not be computed.
            (Selection::Given(_), _) => return Ok(data),
            (Selection::All, Learner::Forest { .. }) if self.excluded.is_empty() => data.resident(exec)?,
            _ => data,
        };
        data.with_copies_found(&self.excluded, exec)
    }

    /// Trains on `data`: all or some of the rows that the plan was made for, with any forgeries among them.
    pub(crate) fn fit(&self, data: &Dataset, exec: &Exec) -> Result<Model> {
        let genuine = self.prepare(data, exec)?;
        let (mut model, out_of_bag) = self.learn(&genuine, &data.forgeries()?, exec)?;
        match self.held_out(&genuine, out_of_bag, &mut model.report.notes, exec)? {
            Some(scored) => self.tune(&mut model, &scored, exec)?,
            None if self.is_tuned() => {
                fail!(Data, "no row could be held out, so no threshold or calibration can be fitted")
            }
            None => {}
        }
        Ok(model)
    }

    /// Fits the model's decision to `scored`, and reports the rates that it then has.
    fn tune(&self, model: &mut Model, scored: &Scored, exec: &Exec) -> Result<()> {
        let Model { decision, report, .. } = model;
        if self.calibrate {
            decision.calibration = Some(fit_calibration(scored, self.positive, exec)?);
        }
        if let Some(target) = self.target {
            let score = |truth, weight, row: &[f64]| Score {
                value: row[self.positive],
                is_positive: truth == self.positive,
                weight,
            };
            decision.threshold =
                Some(target.threshold(scored.map(decision, exec, score)?, &mut report.notes)?);
        }
        let truth = buffer::collect(scored.rows().map(|(truth, ..)| truth as u32))?;
        let weights = buffer::collect(scored.rows().map(|(_, weight, _)| weight * scored.mean_weight))?;
        let predicted = scored.map(decision, exec, |_, _, row| decision.label(row).class)?;
        let rates = Classification::new(&truth, &predicted, scored.classes(), Some(&weights))?;
        report.estimate =
            Some(Estimate { folds: scored.folds, unscored_rows: scored.unscored_rows(), rates });
        Ok(())
    }
}
