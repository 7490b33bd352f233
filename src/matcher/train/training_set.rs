//! The rows that one model learns from, and what their columns look like.

use super::draw::Draw;
use crate::data::Panel;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer, random};
use crate::linalg::Scatter;
use crate::matcher::constants::{
    INCOMPLETE_ROW_RATE, MARGINAL_ROWS, REPEATING_PEOPLE, TAIL_STRETCH, TIE_TOLERANCE,
};
use crate::matcher::limits::{Limits, Repeats};
use crate::matcher::sizes::BATCH;
use crate::matcher::sizes::MAX_COLUMNS;
use crate::matcher::transform::Marginal;
use crate::{Dataset, Labels, Result, Stage};

/// Rows to learn from, in memory.
#[derive(Clone)]
pub(super) struct TrainingSet<'a> {
    /// The places of its columns in the training data.
    pub(super) columns: Vec<usize>,
    pub(super) data: Dataset<'a>,
    pub(super) cells: Panel<'a>,
    pub(super) labels: Labels,
    pub(super) weights: Vec<f64>,
    /// The classes that have rows.
    pub(super) people: usize,
    pub(super) marginals: Vec<Marginal>,
    least_present: f32,
}

impl<'a> TrainingSet<'a> {
    pub(super) fn load(data: &Dataset<'a>, columns: Vec<usize>, seed: u64, exec: &Exec) -> Result<Self> {
        let count = columns.len();
        ensure!(count > 0, Data, "no column is left for the matcher to learn from");
        ensure!(
            count <= MAX_COLUMNS,
            Data,
            "a matcher takes at most {MAX_COLUMNS} columns, not {count}; screen them first"
        );
        let data = data.select_columns(&columns)?;
        if let Some((column, _)) = data.schema().categorical().next() {
            let name = data
                .schema()
                .names()
                .map_or_else(|| columns[column].to_string(), |names| names[column].clone());
            fail!(Data, "column '{name}' holds categories, and a matcher takes only numbers; leave it out");
        }
        let data = data.resident(exec)?;
        let cells = data.panel(exec)?;
        exec.stage(Stage::Training, 0)?;

        let mut rows = random::permutation(&mut Draw::Marginals.stream(seed), cells.rows())?;
        rows.truncate(MARGINAL_ROWS);
        rows.sort_unstable();
        let some = cells.select_rows(&rows)?;
        let marginal = |finite: &mut Vec<f64>, _, values: &[f64]| {
            finite.clear();
            finite.extend(values.iter().filter(|value| value.is_finite()));
            Ok(Marginal::of(finite))
        };
        let labels = data.required_labels()?.clone();
        Ok(Self {
            columns,
            marginals: some.map_columns(exec, Vec::new, marginal)?,
            least_present: least_present(&some, exec)?,
            people: labels.counts()?.iter().filter(|&&rows| rows > 0).count(),
            weights: relative_weights(&data)?,
            labels,
            cells,
            data,
        })
    }

    /// The scatter of `transformed` under `weights`, and each class's rows that have any weight.
    pub(super) fn scatter(
        &self,
        transformed: &[f32],
        weights: &[f64],
        exec: &Exec,
    ) -> Result<(Scatter, Vec<u64>)> {
        let (labels, classes) = (self.labels.indexes(), self.labels.classes().count());
        let mut rows = buffer::filled(0, classes)?;
        for (&class, &weight) in labels.iter().zip(weights) {
            rows[class as usize] += u64::from(weight > 0.0);
        }
        Ok((Scatter::of(transformed, self.cells.columns(), labels, classes, Some(weights), exec)?, rows))
    }

    /// The limits on single values and on missing ones. Those on repeats, rare values and length are left
    /// open.
    pub(super) fn limits(&self) -> Limits {
        let stretch = TAIL_STRETCH.0 + TAIL_STRETCH.1 / self.people as f64;
        let margin = |it: &Marginal, side: usize| {
            let tail = (it.extremes[side] - it.median()).abs().max(0.1 * (it.extremes[1] - it.extremes[0]));
            // The floor lets a constant pass in either precision.
            (stretch * tail).max(1e-6 * it.median().abs())
        };
        // A size or a duration is never 0, which is what a dead sensor reads.
        let floor = |it: &Marginal| if it.least > 0.0 { 0.1 * it.least / stretch } else { f64::MIN };
        let possible =
            |it: &Marginal| [(it.extremes[0] - margin(it, 0)).max(floor(it)), it.extremes[1] + margin(it, 1)];
        let common = |&Marginal { extremes: [low, high], .. }: &Marginal| {
            [low - 1e-6 * low.abs(), high + 1e-6 * high.abs()]
        };
        Limits {
            possible: self.marginals.iter().map(possible).collect(),
            common: self.marginals.iter().map(common).collect(),
            most_rare: 1.0,
            repeats: self.unlimited_repeats(),
            least_present: self.least_present,
            lengths: [0.0, f32::MAX],
        }
    }

    fn unlimited_repeats(&self) -> Vec<Repeats> {
        self.marginals
            .iter()
            .map(|it| Repeats { tolerance: TIE_TOLERANCE * it.middle_range, most: u32::MAX })
            .collect()
    }

    /// For each column, the number of equal values that all but a few people's rows start with.
    pub(super) fn repeats(&self) -> Result<Vec<Repeats>> {
        const PEOPLE: usize = 1000;
        const ROWS: usize = 8;
        let (width, mut repeats) = (self.cells.columns(), self.unlimited_repeats());
        // For each column, the people by the length of their run. The last counts runs that never ended.
        let mut runs = buffer::filled([0_u32; ROWS + 1], width)?;
        let mut cells = buffer::table(ROWS, width)?;
        for rows in self.labels.members()?.iter().filter(|rows| rows.len() > 1).take(PEOPLE) {
            let count = rows.len().min(ROWS);
            self.cells.select_rows(&rows[..count])?.read_rows(0..count, &mut cells);
            for (column, (runs, repeats)) in runs.iter_mut().zip(&repeats).enumerate() {
                let mut values =
                    (0..count).map(|row| cells[row * width + column]).filter(|value| value.is_finite());
                let (Some(first), 1..) = (values.next(), values.clone().count()) else { continue };
                runs[values.position(|value| (value - first).abs() > repeats.tolerance).unwrap_or(ROWS)] += 1;
            }
        }
        for (repeats, runs) in repeats.iter_mut().zip(runs) {
            let allowed = REPEATING_PEOPLE * f64::from(runs.iter().sum::<u32>());
            let is_usual = |&run: &usize| f64::from(runs[run..].iter().sum::<u32>()) <= allowed;
            repeats.most = (1..=ROWS).find(is_usual).map_or(u32::MAX, |run| run as u32);
        }
        Ok(repeats)
    }

    /// Fails if there are people to tell apart, and none of them has two different rows.
    pub(super) fn check_variation(&self) -> Result<()> {
        let (mut first, mut other) = (vec![0.0; self.cells.columns()], vec![0.0; self.cells.columns()]);
        for rows in self.labels.members()?.iter().filter(|rows| rows.len() > 1) {
            self.cells.read_rows(rows[0]..rows[0] + 1, &mut first);
            for &row in &rows[1..] {
                self.cells.read_rows(row..row + 1, &mut other);
                if first.iter().zip(&other).any(|(a, b)| (a - b).abs() > 0.0) {
                    return Ok(());
                }
            }
        }
        ensure!(
            self.people < 2,
            Data,
            "nothing shows how a person varies: nobody has two different rows. Give each person several, \
             or set threshold-people to off for a matcher that only classifies"
        );
        Ok(())
    }
}

/// The share of values that are present in the least complete rows, a few outliers aside.
fn least_present(rows: &Panel, exec: &Exec) -> Result<f32> {
    let mut counts = buffer::filled(0, rows.rows())?;
    rows.for_each_batch(
        BATCH,
        counts.chunks_mut(BATCH),
        || Ok(()),
        exec,
        |(), cells, counts| {
            for (count, row) in counts.iter_mut().zip(cells.chunks(rows.columns())) {
                *count = row.iter().filter(|value| value.is_finite()).count();
            }
        },
    )?;
    // Blank training rows must not make blank probes usual.
    counts.retain(|&count| count > 0);
    counts.sort_unstable();
    let least = counts.get((INCOMPLETE_ROW_RATE * counts.len() as f64).ceil() as usize).or(counts.first());
    Ok(least.map_or(1.0, |&count| count as f32 / rows.columns() as f32))
}

/// Each row's weight as a share of the largest, which keeps `f32` sums in range.
pub(super) fn relative_weights(data: &Dataset) -> Result<Vec<f64>> {
    let Some(weights) = data.weights() else { return buffer::filled(1.0, data.rows()) };
    let largest = weights.iter().copied().fold(0.0, f64::max);
    buffer::collect(weights.iter().map(|weight| weight / largest))
}
