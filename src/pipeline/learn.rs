//! Selecting columns and fitting a learner to them.

use std::sync::OnceLock;

use super::applicable::Purpose;
use super::plan::{Learner, Plan, Selection, Validation};
use crate::data::{Classes, Dataset};
use crate::exec::{Exec, buffer};
use crate::forest::{Forest, ForestOptions, ImbalanceThreshold, OutOfBag, Recipe};
use crate::model::{Engine, Inputs, Model, Report};
use crate::screen::{ScreenOptions, screen_within};
use crate::tree::Depth;
use crate::{Result, lda, matcher};

const GIVEN_COLUMNS: &str = "If the columns were chosen on these people, the held-out rates flatter the matcher. \
                             Train with screen to be sure.";

impl Plan {
    /// A model that gives its raw class shares, with its out-of-bag scores if the plan wants them.
    pub(super) fn learn(
        &self,
        data: &Dataset,
        forgeries: &Dataset,
        exec: &Exec,
    ) -> Result<(Model, OutOfBag)> {
        let mut report = Report {
            rows: data.rows(),
            options: self.recorded.clone(),
            notes: self.notes.clone(),
            ..Report::default()
        };
        // A matcher selects again for each fold of people, where a new search for the size would add nothing.
        let first_size = OnceLock::new();
        let select = |data: &Dataset| {
            let columns = self.select(data, first_size.get().copied().filter(|&size| size > 0), exec)?;
            first_size.get_or_init(|| columns.len());
            // A gallery tells full rows from needed ones by their width alone.
            let is_for_galleries =
                matches!(self.learner, Learner::Matcher(_)) && self.purpose == Purpose::Model;
            let columns = if is_for_galleries && columns.len() == data.columns() {
                buffer::collect(0..columns.len())?
            } else {
                columns
            };
            Ok(columns)
        };
        let mut classes = data.required_labels()?.classes().clone();
        let mut leaf_counts = None;
        let (engine, columns, out_of_bag) = match &self.learner {
            Learner::Matcher(options) => {
                let trained = matcher::fit(data, forgeries, options, self.seed, &select, exec)?;
                report.add_matcher_notes(&trained, data, &classes);
                if matches!(self.selection, Selection::Given(_)) {
                    report.notes.push(GIVEN_COLUMNS.into());
                }
                classes = Classes::Integers(Vec::new());
                (Engine::Matcher(trained.matcher.into(), None), trained.columns, OutOfBag::NotWanted)
            }
            Learner::Lda(options) => {
                let columns = select(data)?;
                let lda =
                    lda::fit(data, buffer::collect(columns.iter().copied())?, options, self.seed, exec)?;
                (Engine::Lda(lda.into()), columns, OutOfBag::NotWanted)
            }
            Learner::Forest { options, extra_trees, kinds } => {
                let mut columns = select(data)?;
                let mut options = options.clone();
                if columns.is_empty() {
                    report.notes.push(
                        "The screen found no useful column, so the model gives every row the classes' shares.".into(),
                    );
                    // A forest needs a column, even if it never looks at it.
                    columns.push(data.columns_except(&self.excluded)?[0]);
                    forbid_splits(&mut options);
                }
                let recipe = Recipe {
                    options: &options,
                    extra_trees: *extra_trees,
                    tuned: self.fits_decision(),
                    out_of_bag: self.validation == Validation::OutOfBag,
                    seed: self.seed,
                };
                let fitted = Forest::fit_like(&data.select_columns(&columns)?, recipe, kinds, exec)?;
                report.importance = Some(fitted.importance);
                report.extended_nodes = fitted.extended;
                report.tree_kinds = fitted.kinds;
                leaf_counts = Some(fitted.counts);
                (Engine::Forest(fitted.forest), columns, fitted.out_of_bag)
            }
        };
        let inputs = Inputs::new(data.schema(), columns)?;
        let mut model = Model::new(inputs, classes, report, engine)?;
        model.decision.positive = if model.matcher().is_some() { 0 } else { self.positive };
        model.leaf_counts = leaf_counts;
        Ok((model, out_of_bag))
    }

    /// `size` is for a screen that would choose its own.
    fn select(&self, data: &Dataset, size: Option<usize>, exec: &Exec) -> Result<Vec<usize>> {
        match &self.selection {
            Selection::All => data.columns_except(&self.excluded),
            Selection::Given(columns) => buffer::collect(columns.iter().copied()),
            Selection::Screened(options) => {
                let options =
                    ScreenOptions { reduced_size: options.reduced_size.or(size), ..(**options).clone() };
                Ok(screen_within(data, &options, exec)?.columns())
            }
        }
    }
}

fn forbid_splits(options: &mut ForestOptions) {
    options.growth.max_depth = Some(Depth::AtMost(0));
    options.imbalance_threshold = ImbalanceThreshold::Off;
}
