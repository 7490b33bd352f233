//! Selecting columns and fitting a learner to them.

use std::sync::OnceLock;

use super::applicable::Purpose;
use super::plan::{Learner, Plan, Selection, Validation};
use crate::data::{Classes, Dataset};
use crate::exec::{Exec, buffer};
use crate::forest::{self, ForestOptions, ImbalanceThreshold, OutOfBag, Recipe};
use crate::model::{Engine, Inputs, Model, Report};
use crate::screen::{ScreenOptions, screen_within};
use crate::tree::Depth;
use crate::{Result, lda, matcher};

const GIVEN_COLUMNS: &str = "If the columns were chosen on these people, the held-out rates flatter the matcher. \
                             Train with screen to be sure.";

/// A model that gives its raw class shares, with its out-of-bag scores if the plan wants them.
fn learn(plan: &Plan, data: &Dataset, forgeries: &Dataset, exec: &Exec) -> Result<(Model, OutOfBag)> {
    let mut report = Report {
        rows: data.rows(),
        options: plan.recorded.clone(),
        notes: plan.notes.clone(),
        ..Report::default()
    };
    // A matcher selects again for each fold of people, where a new search for the size would add nothing.
    let first_size = OnceLock::new();
    let select = |data: &Dataset| {
        let columns = select_columns(plan, data, first_size.get().copied().filter(|&size| size > 0), exec)?;
        first_size.get_or_init(|| columns.len());
        // A gallery tells full rows from needed ones by their width alone.
        let is_for_galleries = matches!(plan.learner, Learner::Matcher(_)) && plan.purpose == Purpose::Model;
        let columns = if is_for_galleries && columns.len() == data.columns() {
            buffer::collect(0..columns.len())?
        } else {
            columns
        };
        Ok(columns)
    };
    let mut classes = data.required_labels()?.classes().clone();
    let mut leaf_counts = None;
    let (engine, columns, out_of_bag) = match &plan.learner {
        Learner::Matcher(options) => {
            let trained = matcher::fit(data, forgeries, options, plan.seed, &select, exec)?;
            report.add_matcher_notes(&trained, data, &classes);
            if matches!(plan.selection, Selection::Given(_)) {
                report.notes.push(GIVEN_COLUMNS.into());
            }
            classes = Classes::Integers(Vec::new());
            (Engine::Matcher(trained.matcher.into(), None), trained.columns, OutOfBag::NotWanted)
        }
        Learner::Lda(options) => {
            let columns = select(data)?;
            let lda = lda::fit(data, buffer::collect(columns.iter().copied())?, options, plan.seed, exec)?;
            (Engine::Lda(lda.into()), columns, OutOfBag::NotWanted)
        }
        Learner::Forest { options, extra_trees, kinds } => {
            let mut columns = select(data)?;
            let mut options = options.clone();
            if columns.is_empty() {
                report.notes.push(
                    "The screen found no useful column, so the model gives every row the classes' shares."
                        .into(),
                );
                // A forest needs a column, even if it never looks at it.
                columns.push(data.columns_except(&plan.excluded)?[0]);
                forbid_splits(&mut options);
            }
            let recipe = Recipe {
                options: &options,
                extra_trees: *extra_trees,
                tuned: plan.fits_decision(),
                out_of_bag: plan.validation == Validation::OutOfBag,
                seed: plan.seed,
            };
            let fitted = forest::fit_like(&data.select_columns(&columns)?, recipe, kinds, exec)?;
            report.importance = Some(fitted.importance);
            report.extended_nodes = fitted.extended;
            report.tree_kinds = fitted.kinds;
            leaf_counts = Some(fitted.counts);
            (Engine::Forest(fitted.forest), columns, fitted.out_of_bag)
        }
    };
    let inputs = Inputs::new(data.schema(), columns)?;
    let mut model = Model::new(inputs, classes, report, engine)?;
    model.decision.positive = if model.matcher().is_some() { 0 } else { plan.positive };
    model.leaf_counts = leaf_counts;
    Ok((model, out_of_bag))
}

/// As [`learn`], with out-of-bag rows that come in the blocks of `data`, if it has any.
pub(super) fn learn_in_blocks(
    plan: &Plan,
    data: &Dataset,
    forgeries: &Dataset,
    exec: &Exec,
) -> Result<(Model, OutOfBag)> {
    let (Some(blocked), Learner::Forest { .. }, Selection::All) =
        (data.in_blocks()?, &plan.learner, &plan.selection)
    else {
        return learn(plan, data, forgeries, exec);
    };
    if plan.fits_decision() {
        return learn(plan, &blocked, forgeries, exec);
    }
    // Asking for rates must not change the model, so they come from a second forest.
    let (model, out_of_bag) = learn(plan, data, forgeries, exec)?;
    if !matches!(out_of_bag, OutOfBag::Scores(_)) {
        return Ok((model, out_of_bag));
    }
    let mut second = plan.for_fold(&model);
    second.validation = Validation::OutOfBag;
    Ok((model, learn(&second, &blocked, forgeries, exec)?.1))
}

/// `size` is for a screen that would choose its own.
fn select_columns(plan: &Plan, data: &Dataset, size: Option<usize>, exec: &Exec) -> Result<Vec<usize>> {
    match &plan.selection {
        Selection::All => data.columns_except(&plan.excluded),
        Selection::Given(columns) => buffer::collect(columns.iter().copied()),
        Selection::Screened(options) => {
            let options =
                ScreenOptions { reduced_size: options.reduced_size.or(size), ..(**options).clone() };
            Ok(screen_within(data, &options, exec)?.columns())
        }
    }
}

fn forbid_splits(options: &mut ForestOptions) {
    options.growth.max_depth = Some(Depth::AtMost(0));
    options.imbalance_threshold = ImbalanceThreshold::Off;
}
