//! The rows that one model learns from, and what their columns look like.

use super::capacity::MAX_COLUMNS;
use super::statistics::Statistics;
use super::transform::Marginal;
use crate::data::Panel;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer, random};
use crate::{Dataset, Labels, Result, Stage};

/// The most rows that the columns' quantiles are taken from. The standard error of a rank is then under 1%.
const MARGINAL_ROWS: usize = 4096;

/// The random streams of a training.
#[derive(Clone, Copy)]
pub(crate) enum RandomStream {
    People,
    Marginals,
    Rows,
}

impl RandomStream {
    pub(crate) fn stream(self, seed: u64) -> random::Random {
        random::stream(seed, &[u64::from_le_bytes(*b"matcher\0"), self as u64])
    }
}

/// Rows to learn from, in memory.
#[derive(Clone)]
pub(crate) struct TrainingSet<'a> {
    /// The places of its columns in the training data.
    pub(crate) columns: Vec<usize>,
    pub(crate) data: Dataset<'a>,
    pub(crate) cells: Panel<'a>,
    pub(crate) labels: Labels,
    pub(crate) weights: Vec<f64>,
    /// The classes that have rows.
    pub(crate) people: usize,
    pub(crate) marginals: Vec<Marginal>,
    /// The random rows that the marginals were taken from.
    pub(crate) sample: Panel<'a>,
}

impl<'a> TrainingSet<'a> {
    pub(crate) fn load(data: &Dataset<'a>, columns: Vec<usize>, seed: u64, exec: &Exec) -> Result<Self> {
        let count = columns.len();
        ensure!(count > 0, Data, "no column is left to learn from");
        ensure!(
            count <= MAX_COLUMNS,
            Data,
            "a matcher or lda takes at most {MAX_COLUMNS} columns, not {count}; screen them first"
        );
        let data = data.select_columns(&columns)?;
        if let Some((column, _)) = data.schema().categorical().next() {
            let name = data
                .schema()
                .names()
                .map_or_else(|| columns[column].to_string(), |names| names[column].clone());
            fail!(
                Data,
                "column '{name}' holds categories, and a matcher or lda takes only numbers; leave it out"
            );
        }
        let data = data.resident(exec)?;
        let cells = data.panel(exec)?;
        exec.stage(Stage::Training, 0)?;

        let mut rows = random::permutation(&mut RandomStream::Marginals.stream(seed), cells.rows())?;
        rows.truncate(MARGINAL_ROWS);
        rows.sort_unstable();
        let some = cells.select_rows(&rows)?;
        let marginal = |finite: &mut Vec<f64>, _, values: &[f64]| {
            finite.clear();
            finite.extend(values.iter().filter(|value| value.is_finite()));
            Ok(Marginal::of(finite, values.len()))
        };
        let labels = data.required_labels()?.clone();
        Ok(Self {
            columns,
            marginals: some.map_columns(exec, Vec::new, marginal)?,
            sample: some,
            people: labels.counts()?.iter().filter(|&&rows| rows > 0).count(),
            weights: relative_weights(&data)?,
            labels,
            cells,
            data,
        })
    }

    /// Of a `table` that has a row for each of these. With `has_sessions`, the groups are sessions.
    pub(crate) fn statistics(&self, table: &[f32], has_sessions: bool, exec: &Exec) -> Result<Statistics> {
        let (labels, classes) = (self.labels.indexes(), self.labels.classes().count());
        match self.data.groups().filter(|_| has_sessions) {
            Some(groups) => {
                Statistics::of_sessions(table, (labels, groups.indexes()), classes, &self.weights, exec)
            }
            None => Statistics::of_rows(table, labels, classes, &self.weights, exec),
        }
    }
}

/// Each row's weight as a share of the largest, which keeps `f32` sums in range.
fn relative_weights(data: &Dataset) -> Result<Vec<f64>> {
    let Some(weights) = data.weights() else { return buffer::filled(1.0, data.rows()) };
    let largest = weights.iter().copied().fold(0.0, f64::max);
    buffer::collect(weights.iter().map(|weight| weight / largest))
}
