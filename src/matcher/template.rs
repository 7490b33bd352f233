//! A person's template: the mean and the spread (variance) of their embedded enrolment rows.

use serde::{Deserialize, Serialize};
use zeroize::Zeroize;

use super::constants::{OWN_SPREAD_WEIGHT, SPREAD_RATIOS};
use super::embedding::Embedding;
use super::likelihood::{Reference, TemplateSize};
use super::sizes::are_moderate;
use crate::Result;
use crate::exec::buffer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Template {
    /// The number of rows that it was ever given.
    pub(super) rows: u64,
    /// The effective number of rows, after the exponential forgetting of [`absorb`](Self::absorb).
    pub(super) weight: f64,
    pub(super) mean: Vec<f32>,
    /// The variance of the points about their mean, averaged over the axes.
    pub(super) spread: f32,
    /// The transformed columns, which only a check for forgeries needs. Otherwise it is empty.
    pub(super) columns: Moments,
}

/// The mean and the variance of each of a row's values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Moments {
    pub(super) means: Vec<f32>,
    pub(super) variances: Vec<f32>,
}

impl Moments {
    /// There is at least one row.
    pub(super) fn of<'a>(rows: impl Iterator<Item = &'a [f32]> + Clone) -> Result<Self> {
        let width = rows.clone().next().map_or(0, <[f32]>::len);
        let mut moments = Self { means: buffer::filled(0.0, width)?, variances: buffer::filled(0.0, width)? };
        for (row, count) in rows.zip(1_u32..) {
            let share = (count as f32).recip();
            for ((mean, variance), &value) in moments.means.iter_mut().zip(&mut moments.variances).zip(row) {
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
    /// There is at least one row.
    pub(super) fn of<'a>(
        rows: impl Iterator<Item = Embedding<'a>> + Clone,
        keeps_columns: bool,
    ) -> Result<Self> {
        let count = rows.clone().count();
        let mut points = Moments::of(rows.clone().map(|row| row.point))?;
        Ok(Self {
            rows: count as u64,
            weight: count as f64,
            spread: points.variances.iter().sum::<f32>() / points.variances.len() as f32,
            mean: std::mem::take(&mut points.means),
            columns: if keeps_columns {
                Moments::of(rows.map(|row| row.columns))?
            } else {
                Moments::default()
            },
        })
    }

    /// Whether one from a file has so many axes and columns.
    pub(super) fn is_valid(&self, rank: usize, columns: usize) -> bool {
        let Moments { means, variances } = &self.columns;
        self.rows > 0
            && (1.0..=1e20).contains(&self.weight)
            && [self.mean.len(), means.len(), variances.len()] == [rank, columns, columns]
            && are_moderate(&self.mean)
            && are_moderate(means)
            && variances.iter().chain([&self.spread]).all(|variance| (0.0..f32::MAX).contains(variance))
    }

    /// Adds the rows of `newer`. `half_life` new rows halve the weight of the old ones.
    pub(super) fn absorb(&mut self, newer: &Self, half_life: f64) {
        let kept = libm::exp2(-newer.weight / half_life);
        self.rows = self.rows.saturating_add(newer.rows);
        self.weight = kept * self.weight + newer.weight;
        let share = (newer.weight / self.weight) as f32;

        let mut spread = 0.0;
        for (mean, &other) in self.mean.iter_mut().zip(&newer.mean) {
            let (moved, variance) = pooled((*mean, self.spread), (other, newer.spread), share);
            *mean = moved;
            spread += variance;
        }
        self.spread = spread / self.mean.len() as f32;
        let Moments { means, variances } = &mut self.columns;
        let others = newer.columns.means.iter().zip(&newer.columns.variances);
        for ((mean, variance), (&other_mean, &other_variance)) in means.iter_mut().zip(variances).zip(others)
        {
            (*mean, *variance) = pooled((*mean, *variance), (other_mean, other_variance), share);
        }
    }

    pub(super) fn size(&self) -> TemplateSize {
        TemplateSize::of(self.weight.round() as u64)
    }

    /// An unbiased estimate of the variance that [`spread`](Self::spread) measures, if there are rows for one.
    pub(super) fn own_spread(&self) -> Option<f64> {
        (self.weight >= 2.0).then(|| f64::from(self.spread) * self.weight / (self.weight - 1.0))
    }

    /// The template as it is scored. τ moves from 1 a little toward the person's own spread over the
    /// `usual_spread`, if both are known.
    pub(super) fn reference(&self, usual_spread: Option<f64>) -> Reference<'_> {
        let variance = self.own_spread().zip(usual_spread).map_or(1.0, |(own, usual)| {
            let share = OWN_SPREAD_WEIGHT * (self.weight - 1.0) / (self.weight + 0.5);
            1.0 + share * ((own / usual).clamp(SPREAD_RATIOS.0, SPREAD_RATIOS.1) - 1.0)
        });
        Reference { mean: &self.mean, template_size: self.size(), variance }
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        self.mean.zeroize();
    }
}

impl Drop for Moments {
    fn drop(&mut self) {
        self.means.zeroize();
        self.variances.zeroize();
    }
}
