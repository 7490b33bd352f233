//! What linear discriminant analysis needs of some columns: class means and covariances, the same bits on every machine.

use std::ops::Range;

use super::constants::{CLIP, RIDGE};
use crate::Result;
use crate::data::ClassOrder;
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};
use crate::linalg::{WithinClasses, gram};

/// How a column is standardised.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    /// Values are multiplied by this first, so that their squares neither overflow nor vanish.
    unit: f64,
    mean: f64,
    inverse_spread: f64,
}

impl Scale {
    /// Categories have no mean, so they become zeros, as a constant does.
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

    /// Those between classes weigh every class the same.
    pub(super) fn into_covariances(self, exec: &Exec) -> Result<Covariances> {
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
        let between = gram(classes, columns, &offsets, exec)?;
        let total =
            buffer::collect(between.iter().zip(&self.within).map(|(between, within)| between + within))?;
        Ok(Covariances { within: self.within, between, total })
    }
}

/// Each is columns × columns.
pub(super) struct Covariances {
    pub(super) within: Vec<f64>,
    pub(super) between: Vec<f64>,
    pub(super) total: Vec<f64>,
}

/// Some columns' partial variances: what is left of each once the pivots are regressed out. This is their
/// part of a Cholesky factorisation of the ridged covariance, whose pivots the caller picks.
pub(super) struct PartialVariances<'a> {
    /// Of all the columns.
    covariance: &'a [f64],
    width: usize,
    columns: Range<usize>,
    /// They include the ridge.
    variances: Vec<f32>,
    /// For each pivot, each column's loading on it.
    loadings: Vec<f32>,
}

/// A column to regress out.
pub(super) struct Pivot {
    column: usize,
    variance: f32,
    /// On the earlier pivots.
    loadings: Vec<f32>,
}

impl<'a> PartialVariances<'a> {
    pub(super) fn new(covariance: &'a [f64], columns: Range<usize>) -> Result<Self> {
        let width = covariance.len().isqrt();
        let variances = columns.clone().map(|column| (covariance[column * (width + 1)] + RIDGE) as f32);
        Ok(Self { covariance, width, variances: buffer::collect(variances)?, columns, loadings: Vec::new() })
    }

    /// `column` is one of these columns.
    pub(super) fn of(&self, column: usize) -> f64 {
        self.variances[column - self.columns.start].into()
    }

    /// The pivot for `column`, which is one of these.
    pub(super) fn pivot(&self, column: usize) -> Result<Pivot> {
        let place = column - self.columns.start;
        let loadings = self.loadings.chunks_exact(self.columns.len()).map(|loadings| loadings[place]);
        Ok(Pivot { column, variance: self.variances[place], loadings: buffer::collect(loadings)? })
    }

    /// Regresses `pivot` out of these columns.
    pub(super) fn eliminate(&mut self, pivot: &Pivot) -> Result<()> {
        let (len, start) = (self.columns.len(), self.loadings.len());
        buffer::reserve(&mut self.loadings, len)?;
        let covariances = &self.covariance[pivot.column * self.width..][self.columns.clone()];
        self.loadings.extend(covariances.iter().map(|&covariance| covariance as f32));
        let (earlier, loadings) = self.loadings.split_at_mut(start);
        let spread = libm::sqrtf(pivot.variance);
        vectorized!(Kernels::chosen(), _simd => {
            for (earlier, share) in earlier.chunks_exact(len).zip(&pivot.loadings) {
                for (loading, earlier) in loadings.iter_mut().zip(earlier) {
                    *loading -= share * earlier;
                }
            }
            for (loading, variance) in loadings.iter_mut().zip(&mut self.variances) {
                *loading /= spread;
                *variance = (*variance - *loading * *loading).max(RIDGE as f32);
            }
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use faer::Mat;
    use faer::linalg::solvers::Solve;

    use super::*;

    const WIDTH: usize = 7;
    const LABELS: [u32; 12] = [0, 0, 0, 0, 0, 0, 0, 1, 1, 4, 4, 4];

    fn cell(row: usize, column: usize) -> f64 {
        libm::sin((row * row + 3 * row * column + column) as f64) + f64::from(LABELS[row]) / 3.0
    }

    fn covariances(weights: &[f64]) -> Covariances {
        let columns: [[f32; 12]; WIDTH] =
            std::array::from_fn(|j| std::array::from_fn(|row| cell(row, j) as f32));
        Exec::inline(|exec| {
            let columns = columns.each_ref().map(|column| &column[..]);
            Moments::of(&columns, Some(weights), &ClassOrder::new(&LABELS)?, exec)?.into_covariances(exec)
        })
        .unwrap()
    }

    #[test]
    fn a_column_is_standardised_at_any_magnitude_without_its_gaps() {
        for unit in [1e-200, 1.0, 1e200] {
            let values = [1.0, f64::NAN, 3.0, 1.0, 3.0].map(|value| value * unit);
            assert_eq!(Scale::of(&values, false).apply(&values).unwrap(), [-1.0, 0.0, 1.0, -1.0, 1.0]);
            assert_eq!(Scale::of(&values, false).apply(&[1e9 * unit]).unwrap(), [CLIP as f32]);
            assert_eq!(Scale::of(&values, true).apply(&values).unwrap(), [0.0; 5]);
        }
    }

    #[test]
    fn covariances_agree_with_their_definitions() {
        let weights: [f64; 12] = std::array::from_fn(|row| 1.0 + (row % 3) as f64);
        let mean = |class: u32, j: usize| {
            let rows = || (0..12).filter(|&row| LABELS[row] == class);
            rows().map(|row| weights[row] * cell(row, j)).sum::<f64>()
                / rows().map(|row| weights[row]).sum::<f64>()
        };
        let offset =
            |class: u32, j: usize| mean(class, j) - [0, 1, 4].map(|it| mean(it, j)).iter().sum::<f64>() / 3.0;
        let Covariances { within, total, .. } = covariances(&weights);
        for (i, j) in (0..WIDTH).flat_map(|i| (0..WIDTH).map(move |j| (i, j))) {
            let residual = |row: usize, j: usize| cell(row, j) - mean(LABELS[row], j);
            let products = (0..12).map(|row| weights[row] * residual(row, i) * residual(row, j));
            let expected = products.sum::<f64>() / weights.iter().sum::<f64>();
            let between =
                [0, 1, 4].map(|class| offset(class, i) * offset(class, j)).iter().sum::<f64>() / 3.0;
            assert!((within[i * WIDTH + j] - expected).abs() < 1e-5);
            assert!((total[i * WIDTH + j] - expected - between).abs() < 1e-5);
        }
    }

    #[test]
    fn partial_variances_are_the_residuals_of_a_regression() {
        let (covariance, pivots) = (covariances(&[1.0; 12]).total, [5, 0, 3]);
        let mut parts = [0..4, 4..WIDTH].map(|columns| PartialVariances::new(&covariance, columns).unwrap());
        for column in pivots {
            let pivot = parts[column / 4].pivot(column).unwrap();
            parts.iter_mut().for_each(|part| part.eliminate(&pivot).unwrap());
        }
        let ridged = |i: usize, j: usize| covariance[i * WIDTH + j] + if i == j { RIDGE } else { 0.0 };
        let of_pivots = Mat::from_fn(3, 3, |i, j| ridged(pivots[i], pivots[j])).partial_piv_lu();
        for column in [1, 2, 4, 6] {
            let with_pivots = Mat::from_fn(3, 1, |i, _| ridged(pivots[i], column));
            let explained = (with_pivots.transpose() * of_pivots.solve(&with_pivots))[(0, 0)];
            assert!((parts[column / 4].of(column) - (ridged(column, column) - explained)).abs() < 1e-5);
        }
    }
}
