//! The linear view of some columns: class means and covariances, the same bits on every machine.

use crate::Result;
use crate::data::ClassOrder;
use crate::exec::{Exec, buffer};
use crate::linalg::{WithinClasses, gram};

/// Standard deviations at which values are clipped, so that an outlier cannot pass for a class.
const CLIP: f64 = 4.0;

/// Added to every variance, so that a covariance from few rows is not trusted in its faintest directions.
pub(super) const RIDGE: f64 = 0.25;

/// How a column is standardised.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    /// Values are multiplied by this first, so that their squares neither overflow nor vanish.
    unit: f64,
    mean: f64,
    inverse_spread: f64,
}

impl Scale {
    /// Categories have no linear view, so they become zeros, as a constant does.
    pub(super) fn of(values: &[f64], is_category: bool) -> Self {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let (count, low, high) = finite()
            .fold((0.0, f64::MAX, f64::MIN), |all, value| (all.0 + 1.0, value.min(all.1), value.max(all.2)));
        if is_category || low >= high {
            return Self::default();
        }
        let unit = low.abs().max(high.abs()).max(f64::MIN_POSITIVE).recip();
        let mean = finite().map(|value| value * unit).sum::<f64>() / count;
        let squares: f64 = finite().map(|value| (value * unit - mean) * (value * unit - mean)).sum();
        Self { unit, mean, inverse_spread: libm::sqrt(count / squares) }
    }

    /// A missing value becomes the mean.
    pub(super) fn apply(self, values: &[f64]) -> Result<Vec<f32>> {
        buffer::collect(values.iter().map(|value| {
            let standard = (value * self.unit - self.mean) * self.inverse_spread;
            if standard.is_nan() { 0.0 } else { standard.clamp(-CLIP, CLIP) as f32 }
        }))
    }
}

/// The class means of standardised columns, and their covariance within classes.
pub(super) struct Moments {
    /// The columns' means in each class of the order.
    pub(super) means: Vec<f32>,
    pub(super) within: Vec<f64>,
}

impl Moments {
    /// `columns` and `weights` are in class order.
    pub(super) fn of(
        columns: &[&[f32]],
        weights: Option<&[f64]>,
        order: &ClassOrder,
        exec: &Exec,
    ) -> Result<Self> {
        let largest = weights.map_or(1.0, |weights| weights.iter().copied().fold(0.0, f64::max));
        let weight =
            |row: usize| weights.map_or(1.0, |weights| (weights[row] / largest).max(f64::MIN_POSITIVE));
        let cell = |position: usize, column: usize| columns[column][position];
        let WithinClasses { means, scatter, .. } =
            WithinClasses::of(order, columns.len(), cell, weight, true, exec)?;
        Ok(Self { means, within: scatter })
    }

    /// The covariance of all rows, if every class weighed the same.
    pub(super) fn balanced_total(&self, exec: &Exec) -> Result<Vec<f64>> {
        let columns = self.within.len().isqrt();
        let classes = self.means.len() / columns;
        let centre =
            |column: usize| self.means.iter().skip(column).step_by(columns).sum::<f32>() / classes as f32;
        let centres = buffer::collect((0..columns).map(centre))?;
        let factor = libm::sqrtf(1.0 / classes as f32);
        let offsets = |class: usize, cells: &mut [f32]| {
            for ((cell, mean), centre) in cells.iter_mut().zip(&self.means[class * columns..]).zip(&centres) {
                *cell = (mean - centre) * factor;
            }
        };
        let mut total = gram(classes, columns, &offsets, exec)?;
        for (total, within) in total.iter_mut().zip(&self.within) {
            *total += within;
        }
        Ok(total)
    }
}

/// A covariance from which columns are regressed out one at a time: a Cholesky factorisation whose
/// pivots the caller picks.
pub(super) struct Elimination<'a> {
    covariance: &'a [f64],
    /// Each column's variance that the pivots do not explain, plus the ridge.
    pub(super) variances: Vec<f64>,
    /// For each pivot, every column's share in it.
    factors: Vec<f64>,
}

impl<'a> Elimination<'a> {
    pub(super) fn new(covariance: &'a [f64]) -> Result<Self> {
        let columns = covariance.len().isqrt();
        let variances =
            buffer::collect(covariance.iter().step_by(columns + 1).map(|variance| variance + RIDGE))?;
        Ok(Self { covariance, variances, factors: Vec::new() })
    }

    /// Regresses `pivot` out of the other columns.
    pub(super) fn eliminate(&mut self, pivot: usize) -> Result<()> {
        let (columns, start) = (self.variances.len(), self.factors.len());
        buffer::reserve(&mut self.factors, columns)?;
        self.factors.extend_from_slice(&self.covariance[pivot * columns..][..columns]);
        let (earlier, factor) = self.factors.split_at_mut(start);
        for earlier in earlier.chunks_exact(columns) {
            let share = earlier[pivot];
            factor.iter_mut().zip(earlier).for_each(|(cell, earlier)| *cell -= share * earlier);
        }
        let spread = libm::sqrt(self.variances[pivot]);
        for (cell, variance) in factor.iter_mut().zip(&mut self.variances) {
            *cell /= spread;
            *variance = (*variance - *cell * *cell).max(RIDGE);
        }
        Ok(())
    }
}
