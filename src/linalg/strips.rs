//! The layout and the inner loop that every matrix product shares.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// The columns in a strip: two vectors of the widest instruction set.
pub(super) const STRIP: usize = 32;
/// The output rows of one tile. With two vectors a row, that is enough sums to hide their latency.
pub(super) const TILE_ROWS: usize = 4;

/// One row of a strip of columns.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct StripLine(pub(super) [f32; STRIP]);

/// For each of `ROWS` rows, the sum over `k` of that row's `factors[k]` times `lines[k]`.
#[inline(always)]
pub(super) fn tile<S: Simd, const ROWS: usize>(
    simd: S,
    factors: impl Iterator<Item = [f32; ROWS]> + Clone,
    lines: &[StripLine],
) -> [[f32; STRIP]; ROWS] {
    let lanes = S::f32s::LEN;
    let mut out = [[0.0; STRIP]; ROWS];
    for pass in 0..STRIP / (2 * lanes) {
        let (low, high) = (2 * pass * lanes, (2 * pass + 1) * lanes);
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; ROWS];
        for (factors, line) in factors.clone().zip(lines) {
            let left = S::f32s::from_slice(simd, &line.0[low..low + lanes]);
            let right = S::f32s::from_slice(simd, &line.0[high..high + lanes]);
            for row in 0..ROWS {
                let factor = S::f32s::splat(simd, factors[row]);
                sums[row][0] += factor * left;
                sums[row][1] += factor * right;
            }
        }
        for row in 0..ROWS {
            sums[row][0].store_slice(&mut out[row][low..low + lanes]);
            sums[row][1].store_slice(&mut out[row][high..high + lanes]);
        }
    }
    out
}

/// As [`tile`] for one row, whose sums take two strips to hide their latency.
#[inline(always)]
pub(super) fn lone_row<S: Simd>(
    simd: S,
    factors: &[f32],
    left: &[StripLine],
    right: &[StripLine],
) -> [[[f32; 16]; 2]; 2] {
    let (left, right) = (&left[..factors.len()], &right[..factors.len()]);
    let [mut a, mut b, mut c, mut d] = [f32x16::splat(simd, 0.0); 4];
    for (at, &factor) in factors.iter().enumerate() {
        let (left, right) = (left[at].0.as_chunks().0, right[at].0.as_chunks().0);
        a += f32x16::load_array_ref(simd, &left[0]) * factor;
        b += f32x16::load_array_ref(simd, &left[1]) * factor;
        c += f32x16::load_array_ref(simd, &right[0]) * factor;
        d += f32x16::load_array_ref(simd, &right[1]) * factor;
    }
    [[a.into(), b.into()], [c.into(), d.into()]]
}
