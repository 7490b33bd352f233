//! Why a forest scored rows as it did.

use super::{Inputs, Model, Rows, Wanted};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::serve::Forest;
use crate::shap::{Explainer, LeafCounts, ROWS_AT_A_TIME};
use crate::{Monitor, Result, Stage};

/// Calls of fewer rows are worth the memory that saves listing the trees' edges each time.
const FEW_ROWS: usize = 32;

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

impl Model {
    /// A forest's exact SHAP values, for the class of this index. By default that is the positive class of two,
    /// or else each row's label. `threads` of 0 is one a core. For two classes, the first call with a few rows leaves
    /// about 40 bytes a node with the model, which make later ones faster.
    pub fn explain(
        &self,
        rows: Rows,
        class: Option<usize>,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Explanation> {
        let (forest, count) = (self.explained_forest()?, self.classes.count());
        let Some(counts) = &self.leaf_counts else {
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
            let classes = match class.or((count == 2).then_some(self.positive())) {
                Some(class) => buffer::filled(class as u32, rows.count())?,
                None => self.predict_rows(rows, Wanted::Top(1), 1, exec, |shares, label| {
                    label[0] = self.decision.label(shares).class;
                    Ok(())
                })?,
            };
            // Of more classes, the next row may well need another's edges.
            if count == 2 && (1..FEW_ROWS).contains(&classes.len()) {
                Explainer::new(forest, counts)?.keep_edges(classes[0], exec)?;
            }
            Ok(Explanation { values: self.shap_values(forest, counts, rows, &classes, exec)?, classes })
        })
    }

    /// The same forest, explained against these rows in place of its trees' own samples. One from a file of format
    /// version 1 or 2 needs them. `threads` of 0 is one a core.
    pub fn with_background(&self, rows: Rows, threads: usize, monitor: &Monitor) -> Result<Self> {
        let forest = self.explained_forest()?;
        ensure!(rows.count() > 0, Data, "the background has no rows");
        let counts = Exec::run(threads, rows.count().saturating_mul(forest.trees() * 20), monitor, |exec| {
            let mut cells = buffer::table(rows.count(), forest.columns())?;
            self.bind(rows, exec)?.read_rows(0..rows.count(), &mut cells);
            LeafCounts::of_rows(forest, &cells, exec)
        })?;
        Ok(Self { leaf_counts: Some(counts), ..self.clone() })
    }

    fn explained_forest(&self) -> Result<&Forest> {
        let Some(forest) = self.forest() else { fail!(Argument, "only a forest has SHAP values") };
        Ok(self.as_walked(forest))
    }

    fn shap_values(
        &self,
        forest: &Forest,
        counts: &LeafCounts,
        rows: Rows,
        classes: &[u32],
        exec: &Exec,
    ) -> Result<Vec<f64>> {
        let (bound, width) = (self.bind(rows, exec)?, self.inputs.columns().len() + 1);
        let tested = self.narrowed.as_ref().map(|narrowed| &narrowed.of_needed).map(Inputs::columns);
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
}
