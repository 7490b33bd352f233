//! Brings each column to a common scale, and compresses its tails.
//!
//! A column is centred, scaled and *squashed* by a curve that is straight near the median and grows as a
//! fourth root far from it. Its *normal scores* (rank-based Gaussianisation) are a piecewise linear function
//! of that.

use serde::{Deserialize, Serialize};

use super::capacity::{BATCH, MAX_COLUMNS, are_moderate};
use crate::Result;
use crate::data::{Batch, Batches, Panel};
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};

/// The share of a column's values that lie beyond each of its extremes, so that one wild training value does not
/// make wild values usual.
const RAREST_VALUES: f64 = 0.002;
/// The share of the squashed value that a normal score keeps, so that the tails stay in order for trees.
const TAIL_SLOPE: f32 = 0.3;
/// Normal scores run from -1.8 to 1.8 in these steps, so that no one column can outweigh the others. Beyond, only
/// the slow [`TAIL_SLOPE`] term grows.
const SCORE_STEP: f32 = 0.3;
/// The share of a normal distribution below each step's end.
const LEVELS: [f64; 13] =
    [0.0359, 0.0668, 0.1151, 0.1841, 0.2743, 0.3821, 0.5, 0.6179, 0.7257, 0.8159, 0.8849, 0.9332, 0.9641];
const STEPS: usize = LEVELS.len() - 1;
/// A step at a tied value is this wide, so that rounding the value to `f32` cannot cross it.
const NARROWEST_STEP: f32 = 1e-3;
/// Scaled values count as no larger than this, infinite ones too.
const FARTHEST: f64 = 1e12;

/// What is done to each column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ColumnCurve {
    /// Squashing that bends this many middle ranges from the median.
    Squash(f64),
    /// The quantile of a normal distribution that has the value's rank.
    NormalScores,
    /// One scale for all columns, which keeps the angles between rows.
    AsGiven,
}

impl ColumnCurve {
    /// Keeps the shape of all but far outliers.
    pub(crate) const NEARLY_STRAIGHT: Self = Self::Squash(8.0);
}

/// The distribution of one column in the training rows.
#[derive(Clone, Debug)]
pub(crate) struct Marginal {
    /// At each of [`LEVELS`].
    quantiles: [f64; LEVELS.len()],
    /// The width of the middle two thirds, or some other scale where that is 0.
    pub(crate) middle_range: f64,
    /// The values that all but the rarest lie between.
    pub(crate) extremes: [f64; 2],
    pub(crate) least: f64,
    /// The share of the rows that have no value.
    pub(crate) missing: f64,
}

impl Marginal {
    /// Sorts `values`, which are the finite ones of so many `rows`.
    pub(crate) fn of(values: &mut [f64], rows: usize) -> Self {
        let Some(last) = values.len().checked_sub(1) else {
            return Self {
                quantiles: [0.0; LEVELS.len()],
                middle_range: 1.0,
                extremes: [0.0; 2],
                least: 0.0,
                missing: 1.0,
            };
        };
        values.sort_unstable_by(f64::total_cmp);
        let quantile = |level: f64| values[(level * last as f64).round() as usize];
        let median = quantile(0.5);
        let widest = f64::max(values[last] - median, median - values[0]);
        let ranges = [values[last - last / 6] - values[last / 6], widest];
        Self {
            quantiles: LEVELS.map(quantile),
            middle_range: ranges.into_iter().find(|range| range.recip().is_normal()).unwrap_or(1.0),
            extremes: [RAREST_VALUES, 1.0 - RAREST_VALUES].map(quantile),
            least: values[0],
            missing: 1.0 - values.len() as f64 / rows as f64,
        }
    }

    pub(crate) fn median(&self) -> f64 {
        self.quantiles[STEPS / 2]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Transform {
    pub(crate) medians: Vec<f64>,
    pub(crate) scales: Vec<f64>,
    /// The steps from squashed values to normal scores. Without any, the squashed values are the result.
    pub(crate) steps: Vec<Step>,
}

/// One step of the normal scores, in every column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    middles: Vec<f32>,
    /// One over the step's width.
    slopes: Vec<f32>,
}

impl Transform {
    pub(crate) fn new(marginals: &[Marginal], curve: ColumnCurve) -> Self {
        /// Values as given bend only this many of a typical column's middle ranges from their median.
        const STRAIGHT_RANGES: f64 = 32.0;
        let mut ranges = Vec::from_iter(marginals.iter().map(|marginal| marginal.middle_range));
        let typical = *ranges.select_nth_unstable_by(marginals.len() / 2, f64::total_cmp).1;
        let scale = |marginal: &Marginal| match curve {
            ColumnCurve::Squash(width) => marginal.middle_range.recip() / width,
            ColumnCurve::NormalScores => marginal.middle_range.recip(),
            ColumnCurve::AsGiven => typical.recip() / STRAIGHT_RANGES,
        };
        Self::with_scales(
            marginals,
            marginals.iter().map(scale).collect(),
            curve == ColumnCurve::NormalScores,
        )
    }

    /// The transform that gives other `marginals` the shapes that this one gave columns with these `middle_ranges`.
    pub(crate) fn refitted(&self, middle_ranges: &[f64], marginals: &[Marginal]) -> Self {
        let columns = self.scales.iter().zip(middle_ranges).zip(marginals);
        let scales = columns.map(|((scale, range), marginal)| scale * range / marginal.middle_range);
        Self::with_scales(marginals, scales.collect(), !self.steps.is_empty())
    }

    fn with_scales(marginals: &[Marginal], scales: Vec<f64>, has_normal_scores: bool) -> Self {
        let mut transform =
            Self { medians: marginals.iter().map(Marginal::median).collect(), scales, steps: Vec::new() };
        if has_normal_scores {
            let knots = |level: usize| {
                let columns = marginals.iter().zip(&transform.scales);
                columns.map(move |(it, &scale)| squash(it.quantiles[level], it.median(), scale))
            };
            let step = |level: usize| {
                let ends = knots(level).zip(knots(level + 1));
                let (middles, slopes) = ends
                    .map(|(low, high)| (low.midpoint(high), (high - low).max(NARROWEST_STEP).recip()))
                    .unzip();
                Step { middles, slopes }
            };
            transform.steps = (0..STEPS).map(step).collect();
        }
        transform
    }

    pub(crate) fn columns(&self) -> usize {
        self.medians.len()
    }

    /// Where a row of zeros would lie, if the squashing did not bend.
    pub(crate) fn zero(&self) -> Vec<f64> {
        self.medians.iter().zip(&self.scales).map(|(median, scale)| -median * scale).collect()
    }

    pub(crate) fn is_valid(&self) -> bool {
        let fits = |values: &[f32]| values.len() == self.columns() && are_moderate(values);
        (1..=MAX_COLUMNS).contains(&self.columns())
            && self.scales.len() == self.columns()
            && self.medians.iter().chain(&self.scales).all(|number| number.is_finite())
            && self.steps.iter().all(|step| fits(&step.middles) && fits(&step.slopes))
    }

    /// Transforms whole rows. A missing value counts as the median.
    pub(crate) fn apply(&self, rows: &[f64], out: &mut [f32]) {
        /// Columns whose squashed values are held while their steps are summed.
        const BLOCK: usize = 128;
        vectorized!(Kernels::chosen(), _simd => {
            for (row, out) in rows.chunks(self.columns()).zip(out.chunks_mut(self.columns())) {
                for (((out, &value), &median), &scale) in out.iter_mut().zip(row).zip(&self.medians).zip(&self.scales) {
                    *out = squash(value, median, scale);
                }
                if self.steps.is_empty() {
                    continue;
                }
                for (out, first) in out.chunks_mut(BLOCK).zip((0..).step_by(BLOCK)) {
                    let mut climbed = [0.0; BLOCK];
                    for step in &self.steps {
                        let columns = step.middles[first..].iter().zip(&step.slopes[first..]);
                        for ((sum, value), (middle, slope)) in climbed.iter_mut().zip(&*out).zip(columns) {
                            *sum += ((value - middle) * slope).clamp(-0.5, 0.5);
                        }
                    }
                    for (out, sum) in out.iter_mut().zip(climbed) {
                        *out = SCORE_STEP * sum + TAIL_SLOPE * *out;
                    }
                }
            }
        });
    }

    /// Every row of `cells`, transformed.
    pub(crate) fn table(&self, cells: &Panel, exec: &Exec) -> Result<Vec<f32>> {
        let columns = self.columns();
        let mut table = buffer::table(cells.rows(), columns)?;
        let batches = table.chunks_mut(BATCH * columns);
        let apply = |(): &mut (), raw: Batch, out| {
            self.apply(raw.cells, out);
            Ok(())
        };
        Batches::new(cells, BATCH).run(batches, || Ok(()), apply, exec)?;
        Ok(table)
    }
}

/// x / (1 + x²)^(3/8) of the scaled value x, and 0 for a missing one.
#[inline(always)]
fn squash(value: f64, median: f64, scale: f64) -> f32 {
    let scaled = ((value - median) * scale).clamp(-FARTHEST, FARTHEST) as f32;
    let scaled = if scaled.is_nan() { 0.0 } else { scaled };
    let fourth_root = (1.0 + scaled * scaled).sqrt().sqrt();
    scaled / (fourth_root * fourth_root.sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normal_scores(mut training: Vec<f64>, values: &[f64]) -> Vec<f32> {
        let rows = training.len();
        let marginal = [Marginal::of(&mut training, rows)];
        let [scores, squashed] = [ColumnCurve::NormalScores, ColumnCurve::Squash(1.0)].map(|curve| {
            let mut out = vec![0.0; values.len()];
            Transform::new(&marginal, curve).apply(values, &mut out);
            out
        });
        scores.iter().zip(squashed).map(|(score, squashed)| score - TAIL_SLOPE * squashed).collect()
    }

    #[test]
    fn a_normal_score_has_the_values_rank() {
        let value_at = |rank: f64| libm::exp(3.0 * rank);
        let training = Vec::from_iter((0..=4000).map(|at| value_at(f64::from(at) / 4000.0)));
        let ranks = [0.05, 0.2, 0.45, 0.5, 0.8, 0.95];
        for (score, rank) in normal_scores(training.clone(), &ranks.map(value_at)).into_iter().zip(ranks) {
            let share_below = 0.5 * libm::erfc(-f64::from(score) / std::f64::consts::SQRT_2);
            assert!((share_below - rank).abs() < 0.01, "{score} at {rank}");
        }
        let ends = normal_scores(training, &[f64::NEG_INFINITY, 1e6, f64::NAN]);
        assert!(
            ends.iter().zip([-1.8, 1.8, 0.0]).all(|(found, wanted)| (found - wanted).abs() < 1e-3),
            "{ends:?}"
        );
    }

    #[test]
    fn tied_values_share_their_middle_score_in_either_precision() {
        let training = [vec![0.1; 500], vec![0.3; 501]].concat();
        let scores = normal_scores(training, &[0.1, 0.1_f32.into(), 0.3]);
        assert!((scores[0] - scores[1]).abs() < 1e-3 && scores[0] < -0.9 && scores[2] > 0.8, "{scores:?}");
    }
}
