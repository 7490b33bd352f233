//! From a dataset to a model: screen, fit, and tune the decision on rows that were held out.

use super::applicable::Purpose;
use super::held_out::score_held_out;
use super::learn::learn_in_blocks;
use super::options::TrainOptions;
use super::plan::{Learner, Plan, Selection, Validation};
use super::tune::tune;
use crate::data::{Dataset, Derived, copies, dependence};
use crate::error::fail;
use crate::exec::{Exec, buffer};
use crate::model::{Model, Target};
use crate::options::Count;
use crate::screen::share_ranks;
use crate::{Monitor, Result};

/// Trains a model. With [`screen`](TrainOptions::screen) set, this is the way from wide data to a model:
/// its threshold, calibration and reported rates then come from folds that each screen anew.
pub fn train(data: &Dataset, options: &TrainOptions, monitor: &Monitor) -> Result<Model> {
    let plan = Plan::new(data, None, options, Purpose::Model)?;
    plan.run(data, monitor, |exec| fit(&plan, data, exec))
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
    plan.run(data, monitor, |exec| fit(&plan, data, exec))
}

/// The rows to learn from, with their copies and other dependence known, so that they can be divided. `is_divided` says
/// that the caller will fit several subsets of them.
pub(crate) fn prepare<'a>(
    plan: &Plan,
    data: &Dataset<'a>,
    is_divided: bool,
    exec: &Exec,
) -> Result<Dataset<'a>> {
    let data = data.learnable()?;
    let data = match (&plan.selection, &plan.learner) {
        // Other columns must not be computed, and only a matcher holds rows out.
        (Selection::Given(columns), Learner::Matcher(_)) => {
            return dependence::examined_as_people(&data, &data.columns_except(columns)?, exec);
        }
        (Selection::Given(_), _) => return Ok(data),
        (Selection::All, Learner::Forest { .. }) if plan.excluded.is_empty() => data.resident(exec)?,
        (Selection::Screened(options), _) if is_divided || screens_folds(plan) => {
            share_ranks(data, options, exec)?
        }
        _ => data,
    };
    if matches!(plan.learner, Learner::Matcher(_)) {
        return dependence::examined_as_people(&data, &plan.excluded, exec);
    }
    if is_divided || plan.validation != Validation::None {
        return dependence::examined(&data, &plan.excluded, exec);
    }
    copies::marked(&data, &plan.excluded, exec)
}

/// Whether a training screens again for folds of rows or of people.
fn screens_folds(plan: &Plan) -> bool {
    plan.validation != Validation::None
        || matches!(&plan.learner, Learner::Matcher(options) if options.threshold_people != Count::Off)
}

/// Trains on `data`: all or some of the rows that the plan was made for, with any forgeries among them.
pub(crate) fn fit(plan: &Plan, data: &Dataset, exec: &Exec) -> Result<Model> {
    let genuine = prepare(plan, data, false, exec)?;
    let mut plan = plan.with_final_positive(&genuine)?;
    if plan.fits_decision() {
        genuine.refuse_derived("a threshold or calibration", "train")?;
    }
    if let Some(found) = genuine.derived().filter(|_| plan.validation != Validation::None) {
        plan.validation = Validation::None;
        plan.notes.push(format!("No rates are reported: {found}. To get them, train {}.", Derived::ADVICE));
    }
    plan.notes.extend(genuine.blocks_note().filter(|_| plan.validation != Validation::None));
    let (mut model, out_of_bag) = learn_in_blocks(&plan, &genuine, &data.forgeries()?, exec)?;
    if let Some(Target::Threshold(value)) = plan.target {
        model.decision.threshold = Some(value);
    }
    match score_held_out(&plan, &genuine, out_of_bag, &mut model, exec)? {
        Some(scored) => tune(&plan, &mut model, &genuine, &scored, exec)?,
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
