//! The model. It takes a row of features to a *point*, on *axes* where the within-class covariance is the
//! identity and the between-class covariance is diagonal.

use serde::{Deserialize, Serialize, Serializer};

use super::capacity::{MAX_AXES, are_moderate};
use super::transform::Transform;
use crate::error::ensure;
use crate::exec::simd::{Kernels, vectorized};
use crate::linalg::Packed;
use crate::{Error, Result};

/// No coordinate counts as larger, so that no score overflows.
const FARTHEST: f32 = 1e9;

/// The PLDA basis: directions among the transformed columns that diagonalise both covariances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Axes {
    /// One weight a column, axis after axis.
    pub(crate) directions: Vec<f32>,
    /// Where the mean of all rows falls on each axis.
    pub(crate) origin: Vec<f32>,
    /// ψ: the between-class variance on each axis. The within-class variance is 1.
    pub(crate) between: Vec<f32>,
}

impl Axes {
    pub(crate) fn axis_count(&self) -> usize {
        self.between.len()
    }

    fn is_valid(&self, columns: usize) -> bool {
        (1..=MAX_AXES).contains(&self.axis_count())
            && self.directions.len() == self.axis_count() * columns
            && self.origin.len() == self.axis_count()
            && [&self.directions, &self.origin, &self.between].into_iter().all(|part| are_moderate(part))
            && self.between.iter().all(|&variance| variance >= 0.0)
    }
}

/// What training finds and a file stores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parameters {
    pub(crate) transform: Transform,
    pub(crate) axes: Axes,
    /// The shrinkage of the within-class covariance that the axes were found with.
    pub(crate) shrinkage: f64,
    /// Whether points are length-normalised (Garcia-Romero and Espy-Wilson, 2011).
    pub(crate) normalises_length: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Parameters")]
pub(crate) struct Plda {
    pub(crate) parameters: Parameters,
    directions: Packed,
    /// For each axis, one over the total variance: 1 / (ψ + 1).
    precisions: Vec<f32>,
}

impl TryFrom<Parameters> for Plda {
    type Error = Error;

    fn try_from(parameters: Parameters) -> Result<Self> {
        let Parameters { transform, axes, .. } = &parameters;
        let is_sound = transform.is_valid() && axes.is_valid(transform.columns());
        ensure!(is_sound, Format, "the model is damaged: its axes do not fit its columns");
        Ok(Self {
            directions: Packed::from_columns(&axes.directions, transform.columns())?,
            precisions: axes.between.iter().map(|between| (between + 1.0).recip()).collect(),
            parameters,
        })
    }
}

impl Serialize for Plda {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.parameters.serialize(serializer)
    }
}

impl Plda {
    pub(crate) fn transform(&self) -> &Transform {
        &self.parameters.transform
    }

    pub(crate) fn columns(&self) -> usize {
        self.transform().columns()
    }

    pub(crate) fn axis_count(&self) -> usize {
        self.precisions.len()
    }

    /// ψ for each axis.
    pub(crate) fn between(&self) -> &[f32] {
        &self.parameters.axes.between
    }

    /// How far a point moves on each axis when a transformed column grows by 1. Zeros may follow.
    pub(crate) fn direction_of(&self, column: usize) -> impl Iterator<Item = f32> {
        self.directions.row(column).flatten().copied()
    }

    /// Projects rows that are transformed already.
    pub(crate) fn project(&self, transformed: &[f32], points: &mut [f32]) {
        self.directions.multiply(transformed, points);
        for point in points.chunks_mut(self.axis_count()) {
            for (x, origin) in point.iter_mut().zip(&self.parameters.axes.origin) {
                *x = (*x - origin).clamp(-FARTHEST, FARTHEST);
            }
        }
    }

    /// A point's Mahalanobis distance from the origin, scaled to be about 1 for a training row.
    pub(crate) fn length(&self, point: &[f32]) -> f32 {
        Self::length_on(self.between(), point)
    }

    /// The same on axes with these `between`-class variances.
    pub(crate) fn length_on(between: &[f32], point: &[f32]) -> f32 {
        const LANES: usize = 16;
        let mut sums = [0.0; LANES];
        for (point, between) in point.chunks(LANES).zip(between.chunks(LANES)) {
            sums.iter_mut()
                .zip(point)
                .zip(between)
                .for_each(|((sum, x), between)| *sum += x * x / (between + 1.0));
        }
        (sum_by_halves(sums) / between.len() as f32).sqrt()
    }

    /// The within-class share of the total variance, averaged over the axes.
    pub(crate) fn within_share(&self) -> f32 {
        self.precisions.iter().sum::<f32>() / self.axis_count() as f32
    }

    /// How far a column's value lies from its conditional mean given the others.
    fn squared_deviations(&self, point: &[f32], column: usize) -> f32 {
        let axes = self.direction_of(column).zip(point).zip(&self.precisions);
        let terms =
            axes.map(|((weight, x), precision)| (weight * precision * x, weight * precision * weight));
        let (slope, curvature) =
            terms.fold((0.0, f32::MIN_POSITIVE), |sums, it| (sums.0 + it.0, sums.1 + it.1));
        slope * slope / curvature
    }

    /// The column, if any, whose value the others contradict: it is over five deviations from its conditional mean, and
    /// makes up over half of the point's squared length.
    pub(crate) fn outlying_column(&self, point: &[f32], length: f32) -> Option<usize> {
        let total = length * length * self.axis_count() as f32;
        let least = f32::max(25.0, total / 2.0);
        // The other columns of such a row are about as long as usual, so most rows need no search.
        if total < least.max(1.5 * self.axis_count() as f32) {
            return None;
        }
        let columns = (0..self.columns()).map(|column| (self.squared_deviations(point, column), column));
        columns
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|&(squared, _)| squared > least)
            .map(|(_, column)| column)
    }

    /// Moves the `missing` columns of a transformed row to their conditional mean given the others, and
    /// its point with them. A median in their place would break the columns' correlations, and everyone who
    /// lacks the same column would then look alike.
    ///
    /// The conditional mean makes the point shortest. Gauss-Seidel sweeps find it without allocating.
    pub(crate) fn impute(&self, missing: &[u16], transformed: &mut [f32], point: &mut [f32]) {
        const SWEEPS: usize = 4;
        const LANES: usize = Packed::PIECE;
        // The pull toward the median stands in for the axes that were dropped, and steadies the sweeps.
        let ridge = 0.1 + 4.0 * (self.columns() as f32 / self.axis_count() as f32 - 1.0).max(0.0);
        let mut padded = [[0.0; LANES]; MAX_AXES / LANES];
        let mut precisions = padded;
        padded.as_flattened_mut()[..self.axis_count()].copy_from_slice(point);
        precisions.as_flattened_mut()[..self.axis_count()].copy_from_slice(&self.precisions);
        vectorized!(Kernels::chosen(), _simd => {
            for column in (0..SWEEPS).flat_map(|_| missing).map(|&column| usize::from(column)) {
                let (mut slopes, mut curvatures) = ([0.0; LANES], [0.0; LANES]);
                for ((weights, point), precisions) in self.directions.row(column).zip(&padded).zip(&precisions) {
                    for lane in 0..LANES {
                        slopes[lane] += weights[lane] * precisions[lane] * point[lane];
                        curvatures[lane] += weights[lane] * precisions[lane] * weights[lane];
                    }
                }
                let curvature = sum_by_halves(curvatures).max(f32::MIN_POSITIVE);
                let step = -(sum_by_halves(slopes) / curvature + ridge * transformed[column]) / (1.0 + ridge);
                let step = step.clamp(-FARTHEST, FARTHEST);
                transformed[column] += step;
                for (weights, point) in self.directions.row(column).zip(&mut padded) {
                    for lane in 0..LANES {
                        point[lane] += step * weights[lane];
                    }
                }
            }
        });
        for (x, moved) in point.iter_mut().zip(padded.as_flattened()) {
            *x = if moved.is_nan() { 0.0 } else { moved.clamp(-FARTHEST, FARTHEST) };
        }
    }
}

/// A sum in a fixed order that vectors can follow. `N` is a power of two.
#[inline(always)]
fn sum_by_halves<const N: usize>(mut values: [f32; N]) -> f32 {
    for half in (0..N.ilog2()).rev().map(|power| 1 << power) {
        for lane in 0..half {
            values[lane] += values[lane + half];
        }
    }
    values[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_value_becomes_its_conditional_mean() {
        // Two columns of variance 1 and correlation 0.8, whose sum and difference are independent.
        let [sum, difference] = [3.6_f32, 0.4].map(|variance| variance.sqrt().recip());
        let plda = Plda::try_from(Parameters {
            transform: Transform { medians: vec![0.0; 2], scales: vec![1.0; 2], steps: Vec::new() },
            axes: Axes {
                directions: vec![sum, sum, difference, -difference],
                origin: vec![0.0; 2],
                between: vec![0.0; 2],
            },
            shrinkage: 0.0,
            normalises_length: false,
        });
        let (plda, mut row, mut point, mut expected) = (plda.unwrap(), [2.0, 0.0], [0.0; 2], [0.0; 2]);
        plda.project(&row, &mut point);
        plda.impute(&[1], &mut row, &mut point);
        assert!((row[1] - 0.8 * 2.0 / 1.1).abs() < 1e-5, "{row:?}");
        plda.project(&row, &mut expected);
        assert!(point.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5));
    }
}
