//! A person's template: the mean of their embedded enrolment rows, and what that is worth.

use serde::{Deserialize, Serialize};
use zeroize::Zeroize;

use super::embedding::Embedding;
use super::points::PointMoments;
use crate::Result;
use crate::exec::buffer;
use crate::plda::are_moderate;
use crate::store::floats;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Template {
    /// The number of rows that it was ever given.
    pub(super) rows: u64,
    /// That number after the exponential forgetting of [`absorb`](Self::absorb).
    pub(super) recent_rows: f64,
    /// The number of independent rows that its mean is worth.
    pub(super) weight: f64,
    #[serde(with = "floats")]
    pub(super) mean: Vec<f32>,
    /// The variance of the points about their mean, averaged over the axes.
    pub(super) variance: f32,
    /// A bit for each column that its rows lacked, among those that nearly all training rows had.
    pub(super) gaps: u64,
    /// The transformed columns, which only a check for forgeries needs. Otherwise it is empty.
    pub(super) columns: ColumnMoments,
}

/// The mean and the variance of each of a row's values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ColumnMoments {
    #[serde(with = "floats")]
    pub(super) means: Vec<f32>,
    #[serde(with = "floats")]
    pub(super) variances: Vec<f32>,
}

impl ColumnMoments {
    /// Of the transformed columns of at least one row.
    pub(super) fn of<'a>(rows: impl Iterator<Item = Embedding<'a>> + Clone) -> Result<Self> {
        let width = rows.clone().next().map_or(0, |row| row.columns.len());
        let mut moments = Self { means: buffer::filled(0.0, width)?, variances: buffer::filled(0.0, width)? };
        for (row, count) in rows.zip(1_u32..) {
            let share = (count as f32).recip();
            let columns = moments.means.iter_mut().zip(&mut moments.variances);
            for ((mean, variance), &value) in columns.zip(row.columns) {
                (*mean, *variance) = pooled((*mean, *variance), (value, 0.0), share);
            }
        }
        Ok(moments)
    }
}

/// The mean and variance of a mixture that has this `share` of the second part.
#[inline]
fn pooled((mean, variance): (f32, f32), (other_mean, other_variance): (f32, f32), share: f32) -> (f32, f32) {
    let step = other_mean - mean;
    (mean + share * step, (1.0 - share) * (variance + share * step * step) + share * other_variance)
}

impl Template {
    /// Of one session's `points`, whose mean has this `weight`.
    pub(super) fn new(points: &PointMoments, weight: f64, columns: ColumnMoments) -> Result<Self> {
        let deviations = points.deviations();
        Ok(Self {
            rows: points.rows as u64,
            recent_rows: points.rows as f64,
            weight,
            mean: buffer::collect(points.mean().iter().copied())?,
            variance: deviations.iter().sum::<f32>() / (deviations.len() * points.rows) as f32,
            gaps: points.gaps,
            columns,
        })
    }

    /// Whether one from a file has so many axes and columns.
    pub(super) fn is_valid(&self, axis_count: usize, columns: usize) -> bool {
        let ColumnMoments { means, variances } = &self.columns;
        self.rows > 0
            && (1.0..=1e20).contains(&self.recent_rows)
            && (1e-3..=1e20).contains(&self.weight)
            && [self.mean.len(), means.len(), variances.len()] == [axis_count, columns, columns]
            && are_moderate(&self.mean)
            && are_moderate(means)
            && variances.iter().chain([&self.variance]).all(|variance| (0.0..f32::MAX).contains(variance))
    }

    /// Adds the sessions of `newer`. `half_life` new rows halve the weight of the old ones. `independence` is 1,
    /// or less as far as the new rows are copies of the old. They move the mean by at most `leverage` times their share
    /// of the rows, which may be infinite.
    pub(super) fn absorb(&mut self, newer: &Self, half_life: f64, independence: f64, leverage: f64) {
        /// The gaps of a part that has less of the weight than this hardly move the mean.
        const TELLING_SHARE: f32 = 0.25;
        let kept = libm::exp2(-newer.recent_rows / half_life);
        let old_weight = kept * self.weight;
        self.rows = self.rows.saturating_add(newer.rows);
        self.recent_rows = (kept * self.recent_rows + newer.recent_rows).max(1.0);
        let share = f64::min(
            newer.weight / (old_weight + newer.weight),
            leverage * newer.recent_rows / self.recent_rows,
        );
        let if_independent = ((1.0 - share).powi(2) / old_weight.max(f64::MIN_POSITIVE)
            + share * share / newer.weight)
            .recip();
        let if_copies = old_weight.max(newer.weight).min(if_independent);
        self.weight = if_copies + independence * (if_independent - if_copies);
        let share = share as f32;
        let gaps = |gaps: u64, share: f32| if share < TELLING_SHARE { 0 } else { gaps };
        self.gaps = gaps(self.gaps, 1.0 - share) | gaps(newer.gaps, share);

        let mut sum = 0.0;
        for (mean, &other) in self.mean.iter_mut().zip(&newer.mean) {
            let (moved, variance) = pooled((*mean, self.variance), (other, newer.variance), share);
            *mean = moved;
            sum += variance;
        }
        self.variance = sum / self.mean.len() as f32;
        let ColumnMoments { means, variances } = &mut self.columns;
        let share = (newer.recent_rows / self.recent_rows) as f32;
        let others = newer.columns.means.iter().zip(&newer.columns.variances);
        for ((mean, variance), (&other_mean, &other_variance)) in means.iter_mut().zip(variances).zip(others)
        {
            (*mean, *variance) = pooled((*mean, *variance), (other_mean, other_variance), share);
        }
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        self.mean.zeroize();
    }
}

impl Drop for ColumnMoments {
    fn drop(&mut self) {
        self.means.zeroize();
        self.variances.zeroize();
    }
}
