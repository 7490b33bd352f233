//! A fixed random rotation, which spreads any vector evenly over the axes.
//!
//! It is a few rounds of the Walsh-Hadamard transform with random signs (Ailon and Chazelle, 2009), in the
//! constant-geometry form that takes any even length.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};
use rand::RngExt;

use crate::exec::random;
use crate::plda::MAX_AXES;

/// A round takes one axis to all. After three, even a sparse vector has normal coordinates.
const ROUNDS: usize = 3;
const MOST_STAGES: usize = ROUNDS * MAX_AXES.ilog2() as usize;
/// A rotated vector's length is a multiple of this.
pub(super) const AXES_AT_ONCE: usize = 16;
/// Shorter vectors are padded, since the error of a sign code falls with the root of its length.
const FEWEST_AXES: usize = 64;

pub(super) struct Rotation {
    axes: usize,
    /// Each stage starts one further on.
    signs: [f32; MAX_AXES / 2 + MOST_STAGES + 1],
}

/// A vector as its length and its rotated direction.
pub(super) struct Rotated {
    pub(super) length: f32,
    direction: [f32; MAX_AXES],
    axes: usize,
}

impl Rotated {
    /// Of length 1, or all zeros.
    #[inline(always)]
    pub(super) fn direction(&self) -> &[f32] {
        &self.direction[..self.axes]
    }
}

impl Rotation {
    pub(super) fn new(axis_count: usize) -> Self {
        let random = &mut random::stream(0, &[]);
        Self {
            axes: axis_count.next_multiple_of(AXES_AT_ONCE).max(FEWEST_AXES),
            signs: std::array::from_fn(|_| if random.random() { 1.0 } else { -1.0 }),
        }
    }

    pub(super) fn axes(&self) -> usize {
        self.axes
    }

    /// Rotates the products of `values` and `scales`.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(&self, simd: S, values: &[f32], scales: &[f32]) -> Rotated {
        let (axes, scales) = (self.axes, &scales[..values.len()]);
        let mut rotated = Rotated { length: 0.0, direction: [0.0; MAX_AXES], axes };
        let (direction, spare) = (&mut rotated.direction[..axes], &mut [0.0; MAX_AXES][..axes]);
        for (at, x) in direction[..values.len()].iter_mut().enumerate() {
            *x = values[at] * scales[at];
        }
        // Squares of the values themselves could overflow or vanish.
        let largest = largest(direction).max(f32::MIN_POSITIVE);
        let unit = largest.recip();
        let length = sum_of(simd, direction, |x| (x * unit) * (x * unit)).sqrt();
        rotated.length = largest * length;

        // Two stages double the length.
        let doublings = (ROUNDS * axes.next_power_of_two().ilog2() as usize).div_ceil(2);
        let shrink = (length.max(1.0) * (1_u32 << doublings) as f32).recip();
        direction.iter_mut().for_each(|x| *x = *x * unit * shrink);
        for doubling in 0..doublings {
            stage(simd, direction, spare, &self.signs[2 * doubling..]);
            stage(simd, spare, direction, &self.signs[2 * doubling + 1..]);
        }
        rotated
    }
}

/// Pairs each value of the first half with one of the second, and writes their sum and difference side by side.
#[inline(always)]
fn stage<S: Simd>(simd: S, from: &[f32], to: &mut [f32], signs: &[f32]) {
    let to = to.as_chunks_mut::<AXES_AT_ONCE>().0;
    let (low, high) = from.as_chunks().0.split_at(to.len());
    let (high, signs) = (&high[..to.len()], &signs.as_chunks().0[..to.len()]);
    for (at, to) in to.iter_mut().enumerate() {
        let first = f32x8::load_array_ref(simd, &low[at]);
        let second = f32x8::load_array_ref(simd, &high[at]) * f32x8::load_array_ref(simd, &signs[at]);
        let (front, back) = (first + second).interleave(first - second);
        front.combine(back).store_array(to);
    }
}

/// The sum of `term` over whole chunks of [`AXES_AT_ONCE`] values, in one order for any width of vector.
#[inline(always)]
pub(super) fn sum_of<S: Simd>(simd: S, values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = f32x16::splat(simd, 0.0);
    for chunk in values.as_chunks::<AXES_AT_ONCE>().0 {
        let mut terms = *chunk;
        for value in &mut terms {
            *value = term(*value);
        }
        sums += f32x16::load_array_ref(simd, &terms);
    }
    sums.reduce_sum()
}

/// The largest magnitude.
#[inline(always)]
pub(super) fn largest(values: &[f32]) -> f32 {
    let mut largest = 0;
    for value in values {
        largest = value.abs().to_bits().max(largest);
    }
    f32::from_bits(largest)
}

/// The nearest whole number to a value within ±2²², without the checks of a cast.
#[inline(always)]
pub(super) fn rounded(value: f32) -> i32 {
    const SHIFT: f32 = (3 << 22) as f32;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;

    use super::*;

    #[test]
    fn dot_products_are_kept() {
        for axis_count in [1, 64, 70, 192, MAX_AXES] {
            let [a, b] = [0.7, 1.9]
                .map(|step| Vec::from_iter((1..=axis_count).map(|at| libm::sinf(at as f32 * step))));
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let rotation = Rotation::new(axis_count);
            let (huge, tiny) = (
                rotation.apply(Fallback::new(), &a, &[1e25; MAX_AXES]),
                rotation.apply(Fallback::new(), &b, &[1e-25; MAX_AXES]),
            );
            let found = huge.length * tiny.length * dot(huge.direction(), tiny.direction());
            assert!((found - dot(&a, &b)).abs() < 1e-5 * axis_count as f32, "{axis_count} axes");
            assert!((dot(huge.direction(), huge.direction()) - 1.0).abs() < 1e-5, "{axis_count} axes");
        }
    }
}
