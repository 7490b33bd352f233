//! From a dataset to a model: screen, fit, and tune the decision on rows that were held out.

use super::applicable::Purpose;
use super::options::TrainOptions;
use super::plan::{Learner, Plan, Selection, Validation};
use crate::data::{Dataset, Derived};
use crate::error::fail;
use crate::exec::{Exec, buffer};
use crate::forest::OutOfBag;
use crate::model::{Model, Target};
use crate::options::Count;
use crate::screen::share_ranks;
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
    /// The rows to learn from, with their copies and other dependence known, so that they can be divided. `is_divided` says
    /// that the caller will fit several subsets of them.
    pub(crate) fn prepare<'a>(
        &self,
        data: &Dataset<'a>,
        is_divided: bool,
        exec: &Exec,
    ) -> Result<Dataset<'a>> {
        let data = data.learnable()?;
        let data = match (&self.selection, &self.learner) {
            // Other columns must not be computed, and only a matcher holds rows out.
            (Selection::Given(columns), Learner::Matcher(_)) => {
                return data.examined_as_people(&data.columns_except(columns)?, exec);
            }
            (Selection::Given(_), _) => return Ok(data),
            (Selection::All, Learner::Forest { .. }) if self.excluded.is_empty() => data.resident(exec)?,
            (Selection::Screened(options), _) if is_divided || self.screens_folds() => {
                share_ranks(data, options, exec)?
            }
            _ => data,
        };
        if matches!(self.learner, Learner::Matcher(_)) {
            return data.examined_as_people(&self.excluded, exec);
        }
        if is_divided || self.validation != Validation::None {
            return data.examined(&self.excluded, exec);
        }
        data.with_copies_found(&self.excluded, exec)
    }

    /// Whether a training screens again for folds of rows or of people.
    fn screens_folds(&self) -> bool {
        self.validation != Validation::None
            || matches!(&self.learner, Learner::Matcher(options) if options.threshold_people != Count::Off)
    }

    /// As [`learn`](Self::learn), with out-of-bag rows that come in the blocks of `data`, if it has any.
    pub(super) fn learn_in_blocks(
        &self,
        data: &Dataset,
        forgeries: &Dataset,
        exec: &Exec,
    ) -> Result<(Model, OutOfBag)> {
        let (Some(blocked), Learner::Forest { .. }, Selection::All) =
            (data.in_blocks()?, &self.learner, &self.selection)
        else {
            return self.learn(data, forgeries, exec);
        };
        if self.fits_decision() {
            return self.learn(&blocked, forgeries, exec);
        }
        // Asking for rates must not change the model, so they come from a second forest.
        let (model, out_of_bag) = self.learn(data, forgeries, exec)?;
        if !matches!(out_of_bag, OutOfBag::Scores(_)) {
            return Ok((model, out_of_bag));
        }
        let mut second = self.for_fold(&model);
        second.validation = Validation::OutOfBag;
        Ok((model, second.learn(&blocked, forgeries, exec)?.1))
    }

    /// Trains on `data`: all or some of the rows that the plan was made for, with any forgeries among them.
    pub(crate) fn fit(&self, data: &Dataset, exec: &Exec) -> Result<Model> {
        let genuine = self.prepare(data, false, exec)?;
        let mut plan = self.with_final_positive(&genuine)?;
        if plan.fits_decision() {
            genuine.refuse_derived("a threshold or calibration", "train")?;
        }
        if let Some(found) = genuine.derived().filter(|_| plan.validation != Validation::None) {
            plan.validation = Validation::None;
            plan.notes
                .push(format!("No rates are reported: {found}. To get them, train {}.", Derived::ADVICE));
        }
        plan.notes.extend(genuine.blocks_note().filter(|_| plan.validation != Validation::None));
        let (mut model, out_of_bag) = plan.learn_in_blocks(&genuine, &data.forgeries()?, exec)?;
        if let Some(Target::Threshold(value)) = plan.target {
            model.decision.threshold = Some(value);
        }
        match plan.held_out(&genuine, out_of_bag, &mut model, exec)? {
            Some(scored) => plan.tune(&mut model, &genuine, &scored, exec)?,
            None if plan.fits_decision() => {
                fail!(Data, "no row could be held out, so no threshold or calibration can be fitted")
            }
            None => {}
        }
        if !model.held_out_scores.is_empty() && genuine.rows() < data.rows() {
            let mut scores = buffer::filled(f64::NAN, data.rows())?;
            for (row, &score) in data.places_of_weighted(false)?.into_iter().zip(&model.held_out_scores) {
                scores[row] = score;
            }
            model.held_out_scores = scores;
        }
        Ok(model)
    }
}
