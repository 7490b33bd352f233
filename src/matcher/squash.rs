//! Centres and scales each column, and draws in its tails.
//!
//! The curve is straight near the median and grows as a fourth root far from it. One slow keystroke
//! then cannot outweigh the rest of a row, while well-behaved columns keep their shape.

use serde::{Deserialize, Serialize};

use super::{BATCH, MAX_COLUMNS};
use crate::Result;
use crate::data::Panel;
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer, random};

/// The rows that medians and spreads are taken from.
const SAMPLE: usize = 4096;
/// Scaled values count as no larger than this, infinite ones too.
const FARTHEST: f64 = 1e12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Squash {
    medians: Vec<f64>,
    scales: Vec<f64>,
}

impl Squash {
    /// A curve that bends at about the range of each column's middle two thirds.
    pub(super) fn fit(cells: &Panel, random: &mut random::Random, exec: &Exec) -> Result<Self> {
        let mut rows = random::permutation(random, cells.rows())?;
        rows.truncate(SAMPLE);
        rows.sort_unstable();
        let sample = cells.select_rows(&rows)?;
        let describe = |values: &mut Vec<f64>, column: usize| {
            values.resize(rows.len(), 0.0);
            sample.read_columns(column..column + 1, values);
            values.retain(|value| value.is_finite());
            Ok(median_and_scale(values))
        };
        let (medians, scales) = exec.map(cells.columns(), || Ok(Vec::new()), describe)?.into_iter().unzip();
        Ok(Self { medians, scales })
    }

    /// The same curve, bending `factor` times as far out.
    pub(super) fn widened(&self, factor: f64) -> Self {
        Self {
            medians: self.medians.clone(),
            scales: self.scales.iter().map(|scale| scale / factor).collect(),
        }
    }

    pub(super) fn columns(&self) -> usize {
        self.medians.len()
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = &f64> {
        self.medians.iter().chain(&self.scales)
    }

    pub(super) fn is_valid(&self) -> bool {
        (1..=MAX_COLUMNS).contains(&self.columns())
            && self.scales.len() == self.columns()
            && self.numbers().all(|number| number.is_finite())
    }

    /// Squashes whole rows. A missing value becomes the median, which is 0.
    pub(super) fn apply(&self, rows: &[f64], out: &mut [f32]) {
        vectorized!(Kernels::chosen(), _simd => {
            for (row, out) in rows.chunks(self.columns()).zip(out.chunks_mut(self.columns())) {
                for (((out, value), median), scale) in out.iter_mut().zip(row).zip(&self.medians).zip(&self.scales) {
                    let scaled = ((value - median) * scale).clamp(-FARTHEST, FARTHEST) as f32;
                    let scaled = if scaled.is_nan() { 0.0 } else { scaled };
                    let fourth_root = (1.0 + scaled * scaled).sqrt().sqrt();
                    *out = scaled / (fourth_root * fourth_root.sqrt());
                }
            }
        });
    }

    /// Every row of `cells`, squashed.
    pub(super) fn table(&self, cells: &Panel, exec: &Exec) -> Result<Vec<f32>> {
        let columns = self.columns();
        let mut table = buffer::table(cells.rows(), columns)?;
        let batches = table.chunks_mut(BATCH * columns).enumerate();
        exec.for_each(
            batches,
            || buffer::table(BATCH, columns),
            |raw, (batch, out)| {
                cells.read_rows(batch * BATCH..batch * BATCH + out.len() / columns, raw);
                self.apply(raw, out);
                Ok(())
            },
        )?;
        Ok(table)
    }
}

fn median_and_scale(values: &mut [f64]) -> (f64, f64) {
    let Some(last) = values.len().checked_sub(1) else { return (0.0, 1.0) };
    let [low, median, high] =
        [last / 6, last / 2, last - last / 6].map(|at| *values.select_nth_unstable_by(at, f64::total_cmp).1);
    // A column that mostly holds one value has no middle range.
    let widest = values.iter().fold(0.0, |widest, value| f64::max(widest, (value - median).abs()));
    let scales = [high - low, widest].map(f64::recip);
    (median, scales.into_iter().find(|scale| scale.is_normal()).unwrap_or(1.0))
}
