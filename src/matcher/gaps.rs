//! Leaving the columns that a probe or a template lacks out of their comparison.
//!
//! An imputed value is as uncertain as people are different. Among many columns a few such errors matter no more
//! than the loss of the columns, but among few they outweigh a person's own variance. So a narrow matcher
//! integrates both densities over the missing values.

use crate::Result;
use crate::exec::buffer;
use crate::plda::{AxisDistributions, Likelihood, Plda, Probes, Reference};

const MOST_COLUMNS: usize = u64::BITS as usize;

/// A value for each axis, and then zeros.
type Vector = [f32; MOST_COLUMNS];

/// The columns whose bits are set.
pub(super) fn columns_in(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let column = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(column)
    })
}

/// The model's own score of `probe` against `person`, without the columns in `gaps`. The model has an axis for each
/// column.
pub(super) fn raw_score_without(
    gaps: u64,
    plda: &Plda,
    likelihood: &Likelihood,
    person: Reference,
    probe: Probes,
) -> f64 {
    let axes = || likelihood.axes(person.size).zip(probe.values.iter().zip(person.mean));
    let mated = axes().map(|(axis, (&value, &mean)): (AxisDistributions, _)| {
        (axis.mated_precision / person.variance, f64::from(value) - axis.mean_weight * f64::from(mean))
    });
    let non_mated = axes().map(|(axis, (&value, _))| (axis.non_mated_precision, f64::from(value)));
    likelihood.raw_score(person, probe) + log_gain(gaps, plda, mated) - log_gain(gaps, plda, non_mated)
}

/// How much integrating over `gaps` raises the log of a normal density, but for a constant. `axes` has its precision
/// on each, and the probe's offset from its mean.
fn log_gain(gaps: u64, plda: &Plda, axes: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut roots, mut offset) = ([0.0; MOST_COLUMNS], [0.0; MOST_COLUMNS]);
    for ((root, offset), (precision, value)) in roots.iter_mut().zip(&mut offset).zip(axes) {
        *root = precision.sqrt() as f32;
        *offset = *root * value as f32;
    }
    let basis = &mut [[0.0; MOST_COLUMNS]; MOST_COLUMNS][..gaps.count_ones() as usize];
    let log_volume = fill_basis(gaps, plda, &roots, basis);
    basis.iter().map(|direction| 0.5 * f64::from(dot(direction, &offset)).powi(2)).sum::<f64>() - log_volume
}

/// Gram-Schmidt on the directions of the columns in `gaps`, whitened by `roots`. Returns the log of their volume.
fn fill_basis(gaps: u64, plda: &Plda, roots: &Vector, basis: &mut [Vector]) -> f64 {
    let mut log_volume = 0.0;
    for (count, column) in columns_in(gaps).enumerate() {
        let (earlier, [direction, ..]) = basis.split_at_mut(count) else { break };
        for ((cell, weight), root) in direction.iter_mut().zip(plda.direction_of(column)).zip(roots) {
            *cell = weight * root;
        }
        for other in earlier {
            let share = dot(direction, other);
            direction.iter_mut().zip(other).for_each(|(cell, other)| *cell -= share * *other);
        }
        let length = dot(direction, direction).sqrt().max(1e-9);
        direction.iter_mut().for_each(|cell| *cell /= length);
        log_volume += libm::log(length.into());
    }
    log_volume
}

/// In one order of additions, which vectors can follow.
#[inline(always)]
fn dot(a: &Vector, b: &Vector) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum()
}

/// One probe's squared Mahalanobis distance from a person, without the columns that it lacks. Against complete
/// templates of one size and the pooled variance, the model's own score is a constant less half of it.
pub(super) struct Distance {
    /// Both are whitened.
    probe: Vector,
    mean_weights: Vector,
    length_squared: f32,
    basis: Vec<Vector>,
}

impl Distance {
    pub(super) fn new(
        gaps: u64,
        plda: &Plda,
        axes: impl Iterator<Item = AxisDistributions>,
        values: &[f32],
    ) -> Result<Self> {
        let [mut roots, mut probe, mut mean_weights] = [[0.0; MOST_COLUMNS]; 3];
        for (at, (axis, value)) in axes.zip(values).enumerate() {
            roots[at] = axis.mated_precision.sqrt() as f32;
            (probe[at], mean_weights[at]) = (roots[at] * value, roots[at] * axis.mean_weight as f32);
        }
        let mut basis = buffer::filled([0.0; MOST_COLUMNS], gaps.count_ones() as usize)?;
        fill_basis(gaps, plda, &roots, &mut basis);
        Ok(Self { probe, mean_weights, length_squared: dot(&probe, &probe), basis })
    }

    /// The least and the most that it can be for a template's `mean`, given the rounding.
    #[inline(always)]
    pub(super) fn range(&self, mean: &[f32]) -> [f64; 2] {
        /// Far above the relative error of any `f32` sum here.
        const ROUNDING: f32 = 1e-4;
        let mut offset = self.probe;
        offset
            .iter_mut()
            .zip(&self.mean_weights)
            .zip(mean)
            .for_each(|((offset, weight), mean)| *offset -= weight * mean);
        let (whole, mut left_out) = (dot(&offset, &offset), 0.0);
        for direction in &self.basis {
            left_out += dot(direction, &offset).powi(2);
        }
        let error = ROUNDING * (whole + self.length_squared);
        [whole - left_out - error, whole - left_out + error].map(f64::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plda::{Axes, Parameters, TemplateSize, Transform};

    #[test]
    fn the_score_is_that_of_a_model_of_the_other_column() {
        // Two columns whose sum and difference are the axes. Alone, each has variances 0.5 within and 2.5 between.
        let between = vec![8.0, 2.0];
        let plda = Plda::try_from(Parameters {
            transform: Transform { medians: vec![0.0; 2], scales: vec![1.0; 2], steps: Vec::new() },
            axes: Axes { directions: vec![1.0, 1.0, 1.0, -1.0], origin: vec![0.0; 2], between },
            shrinkage: 0.0,
            normalises_length: false,
        });
        let plda = plda.unwrap();
        let score = |between: &[f32], mean: &[f32], values: &[f32], gaps| {
            let likelihood = Likelihood::new(between, &TemplateSize::WHOLE_ROWS, 1.0).unwrap();
            let person = Reference { mean, size: TemplateSize::of_rows(3), variance: 1.0 };
            let squares = Vec::from_iter(values.iter().map(|x| x * x));
            raw_score_without(gaps, &plda, &likelihood, person, Probes { values, squares: &squares })
        };
        // The person has 2 in the first column, and in the second its conditional mean. The probe has 1.5.
        let second = 2.0 * 6.0 / (10.0 + 2.0 / 3.0);
        let root = 2.0_f32.sqrt();
        let alone = score(&[5.0], &[2.0 * root], &[1.5 * root], 0);
        for any in [-7.0, 0.0, 4.0] {
            let found = score(plda.between(), &[2.0 + second, 2.0 - second], &[1.5 + any, 1.5 - any], 0b10);
            assert!((found - alone).abs() < 0.02, "{found} against {alone}");
        }
    }
}
