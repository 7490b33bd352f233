//! Why a forest scored rows as it did.

use super::engine::Classifying;
use super::predict::{Inference, Wanted};
use super::{Inputs, Rows};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::serve::Forest;
use crate::shap::{Explainer, LeafCounts, ROWS_AT_A_TIME};
use crate::{Monitor, Result, Stage};

/// Calls of fewer rows are worth the memory that saves listing the trees' edges each time.
const FEW_ROWS: usize = 32;
pub(super) const ONLY_A_FOREST: &str = "only a forest has SHAP values";

/// The SHAP values of some rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// For each row, the index of the class that is explained.
    pub classes: Vec<u32>,
    /// Row after row: a value for each [needed column](Inputs::columns), and then the base value. A row's
    /// sum is its uncalibrated probability of its class.
    pub values: Vec<f64>,
}

impl Explanation {
    /// For each row: its class, its columns' values, and its base value.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[f64], f64)> + Clone {
        let width = (self.values.len() / self.classes.len().max(1)).max(1);
        let rows = self.classes.iter().zip(self.values.chunks(width));
        rows.map(move |(&class, values)| (class as usize, &values[..width - 1], values[width - 1]))
    }
}

/// The SHAP values of `class`, or else of the positive class of two, or of each row's label.
pub(super) fn explain(
    model: Inference,
    counts: Option<&LeafCounts>,
    rows: Rows,
    class: Option<usize>,
    threads: usize,
    monitor: &Monitor,
) -> Result<Explanation> {
    let (forest, count) = (forest_of(model)?, model.classes);
    let Some(counts) = counts else {
        fail!(
            Argument,
            "the forest is from a file of format version 1 or 2, which lacks the counts of its nodes; give \
                 background rows, such as its training rows, to take them from"
        );
    };
    if let Some(class) = class {
        ensure!(class < count, Argument, "there is no class {class} among {count}");
    }
    let threads = if rows.count() == 1 { 1 } else { threads };
    Exec::run(threads, rows.count().saturating_mul(forest.nodes()), monitor, |exec| {
        let classes = match class.or((count == 2).then_some(model.decision.positive)) {
            Some(class) => buffer::filled(class as u32, rows.count())?,
            None => model.predict_rows(rows, Wanted::Top(1), 1, exec, |shares, label| {
                label[0] = model.decision.label(shares).class;
                Ok(())
            })?,
        };
        // Of more classes, the next row may well need another's edges.
        if count == 2 && (1..FEW_ROWS).contains(&classes.len()) {
            Explainer::new(forest, counts)?.keep_edges(classes[0], exec)?;
        }
        Ok(Explanation { values: shap_values(model, forest, counts, rows, &classes, exec)?, classes })
    })
}

/// How many of `rows` reach each leaf.
pub(super) fn count_background(
    model: Inference,
    rows: Rows,
    threads: usize,
    monitor: &Monitor,
) -> Result<LeafCounts> {
    let forest = forest_of(model)?;
    ensure!(rows.count() > 0, Data, "the background has no rows");
    Exec::run(threads, rows.count().saturating_mul(forest.trees() * 20), monitor, |exec| {
        let mut cells = buffer::table(rows.count(), forest.columns())?;
        model.bind(rows, exec)?.read_rows(0..rows.count(), &mut cells);
        LeafCounts::of_rows(forest, &cells, exec)
    })
}

fn forest_of(model: Inference<'_>) -> Result<&Forest> {
    let Classifying::Forest(forest) = model.classifying else { fail!(Argument, "{ONLY_A_FOREST}") };
    Ok(forest)
}

fn shap_values(
    model: Inference,
    forest: &Forest,
    counts: &LeafCounts,
    rows: Rows,
    classes: &[u32],
    exec: &Exec,
) -> Result<Vec<f64>> {
    let (bound, width) = (model.bind(rows, exec)?, model.inputs.columns().len() + 1);
    let tested = model.narrowed.map(|narrowed| &narrowed.of_needed).map(Inputs::columns);
    let mut values = buffer::table(rows.count(), width)?;
    // Rows of one class go together, since most of a tree does not bear on it.
    let mut results = buffer::collect(values.chunks_mut(width).enumerate())?;
    results.sort_unstable_by_key(|&(row, _)| (classes[row], row));
    let size = ROWS_AT_A_TIME.min(rows.count().div_ceil(exec.threads())).max(1);
    let runs = results.chunk_by_mut(|a, b| classes[a.0] == classes[b.0]);
    exec.stage(Stage::Predicting, rows.count())?;
    exec.for_each(
        runs.flat_map(|run| run.chunks_mut(size)),
        || Explainer::new(forest, counts),
        |explainer, batch| {
            let mut cells = buffer::table(batch.len(), forest.columns())?;
            for (&(row, _), cells) in batch.iter().zip(cells.chunks_mut(forest.columns())) {
                bound.read_rows(row..row + 1, cells);
            }
            let base = explainer.explain(&mut cells, classes[batch[0].0], exec)?;
            for ((_, result), values) in batch.iter_mut().zip(cells.chunks(forest.columns())) {
                for (column, &value) in values.iter().enumerate() {
                    result[tested.map_or(column, |tested| tested[column])] = value;
                }
                result[width - 1] = base;
            }
            exec.advance(batch.len())
        },
    )?;
    Ok(values)
}
