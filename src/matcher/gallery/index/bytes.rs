//! Eight bits an axis: the second bound on a dot product, which always holds.
//!
//! With unit vectors w and x rounded to ŵ and x̂, w·x ≤ ŵ·x̂ + |w − ŵ| + |ŵ||x − x̂|.

use fearless_simd::prelude::*;
use fearless_simd::{i8x16, i16x16, i32x8};

use super::rotation::{AXES_AT_ONCE, Rotated, largest, rounded, sum_of};
use crate::plda::MAX_AXES;

const CODE_RANGE: f32 = i8::MAX as f32;
/// [`MAX_AXES`] products of this and a code fit an `i32`.
const PROBE_RANGE: f32 = i16::MAX as f32;
/// Exceeds |x − x̂|, which is at most √[`MAX_AXES`] / 2 / [`PROBE_RANGE`], together with the relative error of any
/// `f32` sum in the index.
pub(super) const ROUNDING: f32 = 4.5e-4;

pub(super) type ByteCodes = [i8; AXES_AT_ONCE];

/// What one person's codes mean.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ByteScale {
    step: f32,
    /// The most that the dot product can be off by, for a probe of length 1.
    error: f32,
}

impl ByteScale {
    /// Writes the `codes` of `weights`.
    #[inline(always)]
    pub(super) fn encode<S: Simd>(simd: S, weights: &Rotated, codes: &mut [ByteCodes]) -> Self {
        let direction = weights.direction();
        let steps = CODE_RANGE / largest(direction).max(f32::EPSILON);
        codes
            .as_flattened_mut()
            .iter_mut()
            .zip(direction)
            .for_each(|(code, x)| *code = rounded(x * steps) as i8);
        let miss = |x: f32| x * steps - rounded(x * steps) as f32;
        let error = sum_of(simd, direction, |x| miss(x) * miss(x)).sqrt() / steps;
        Self { step: weights.length / steps, error: weights.length * (error + ROUNDING * (1.0 + error)) }
    }
}

/// A probe in 16 bits an axis.
pub(super) struct QuantisedProbe {
    values: [[i16; AXES_AT_ONCE]; MAX_AXES / AXES_AT_ONCE],
    step: f32,
    length: f32,
}

impl QuantisedProbe {
    #[inline(always)]
    pub(super) fn new(probe: &Rotated) -> Self {
        let steps = PROBE_RANGE / largest(probe.direction()).max(f32::EPSILON);
        let mut values = [[0; AXES_AT_ONCE]; MAX_AXES / AXES_AT_ONCE];
        for (value, x) in values.as_flattened_mut().iter_mut().zip(probe.direction()) {
            *value = rounded(x * steps) as i16;
        }
        Self { values, step: probe.length / steps, length: probe.length }
    }

    #[inline(always)]
    pub(super) fn bound<S: Simd>(&self, simd: S, codes: &[ByteCodes], scale: ByteScale) -> f32 {
        let mut sums = i32x8::splat(simd, 0);
        let all = &self.values[..codes.len()];
        for (at, codes) in codes.iter().enumerate() {
            let (low, high) = simd.widen_i8x16(i8x16::load_array_ref(simd, codes));
            sums +=
                simd.pairwise_dot_product_i16x16(low.combine(high), i16x16::load_array_ref(simd, &all[at]));
        }
        sums.reduce_sum() as f32 * self.step * scale.step + self.length * scale.error
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use rand::RngExt;

    use super::super::rotation::Rotation;
    use super::*;
    use crate::exec::random;
    use crate::exec::simd::{Kernels, vectorized};

    #[test]
    fn bounds_are_above_exact_products_and_close_on_every_kernel() {
        let random = &mut random::stream(1, &[]);
        for (axis_count, reach) in [(1, 1.0), (37, 1e-6), (100, 3.0), (MAX_AXES, 1e5)] {
            let rotate =
                |values: &[f32]| Rotation::new(axis_count).apply(Fallback::new(), values, &[1.0; MAX_AXES]);
            let mut point = || Vec::from_iter((0..axis_count).map(|_| random.random_range(-reach..reach)));
            let (weights, mut codes) =
                (point(), vec![ByteCodes::default(); Rotation::new(axis_count).axes() / AXES_AT_ONCE]);
            let scale = ByteScale::encode(Fallback::new(), &rotate(&weights), &mut codes);
            for probe in [point(), weights.clone(), vec![0.0; axis_count]] {
                let exact: f64 = weights.iter().zip(&probe).map(|(&w, &x)| f64::from(w) * f64::from(x)).sum();
                let quantised = QuantisedProbe::new(&rotate(&probe));
                for kernels in Kernels::available() {
                    let gap =
                        f64::from(vectorized!(kernels, simd => quantised.bound(simd, &codes, scale))) - exact;
                    assert!(
                        (0.0..0.01 * f64::from(axis_count as f32 * reach * reach)).contains(&gap),
                        "{axis_count} axes: {gap}"
                    );
                }
            }
        }
    }
}
