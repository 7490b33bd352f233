//! Making vectors orthogonal, a vector at a time, so that a job can stop between any two.

use crate::Result;
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};

/// Vectors that have the earlier blocks taken out of them side by side.
pub(super) const BLOCK: usize = 32;

/// The columns, one after another, of the upper triangular U for which Uᵀ S U is the identity.
/// S is positive definite, and `cell` gives it.
pub(crate) fn whitening(
    size: usize,
    cell: &(dyn Fn(usize, usize) -> f64 + Sync),
    exec: &Exec,
) -> Result<Vec<f64>> {
    let mut columns = buffer::table::<f64>(size, size)?;
    for first in (0..size).step_by(BLOCK) {
        let (earlier, rest) = columns.split_at_mut(first * size);
        let block = &mut rest[..BLOCK.min(size - first) * size];
        let mut progress =
            buffer::collect((first..size).take(BLOCK).map(|place| (Vec::new(), cell(place, place))))?;
        exec.for_each(
            (first..).zip(block.chunks_mut(size)).zip(&mut progress),
            || Ok(()),
            |(), ((place, column), (of_s, unexplained))| {
                *of_s = buffer::collect((0..=place).map(|row| cell(row, place)))?;
                column[place] = 1.0;
                take_out(earlier, 0, column, of_s, unexplained);
                Ok(())
            },
        )?;
        for (offset, (of_s, mut unexplained)) in progress.into_iter().enumerate() {
            let (earlier, column) = block[..(offset + 1) * size].split_at_mut(offset * size);
            take_out(earlier, first, column, &of_s, &mut unexplained);
            normalise(&mut column[..=first + offset], unexplained, 0.0);
        }
    }
    Ok(columns)
}

/// Gram–Schmidt steps in the inner product S, against `earlier` columns of U that begin at its column `first`.
fn take_out(earlier: &[f64], first: usize, column: &mut [f64], of_s: &[f64], unexplained: &mut f64) {
    for (last, other) in (first..).zip(earlier.chunks_exact(column.len())) {
        let share = dot(&other[..=last], of_s);
        subtract(column, share, &other[..=last]);
        *unexplained -= share * share;
    }
}

/// Takes the earlier vectors out of each, and scales it to length 1. One that adds nothing becomes 0.
pub(crate) fn orthonormalise(vectors: &mut [f64], len: usize, exec: &Exec) -> Result<()> {
    /// A rest whose square is below this share of the vector's is rounding error.
    const NOTHING: f64 = 1e-22;
    let take_out = |earlier: &[f64], vector: &mut [f64]| {
        earlier.chunks_exact(len).for_each(|other| subtract(vector, dot(other, vector), other));
    };
    for first in (0..vectors.len()).step_by(BLOCK * len) {
        let end = vectors.len().min(first + BLOCK * len);
        let (earlier, block) = vectors[..end].split_at_mut(first);
        let squares = Vec::from_iter(block.chunks(len).map(|vector| dot(vector, vector)));
        exec.for_each(
            block.chunks_mut(len),
            || Ok(()),
            |(), vector| {
                take_out(earlier, vector);
                Ok(())
            },
        )?;
        for (start, square) in (0..).step_by(len).zip(squares) {
            let (earlier, vector) = block[..start + len].split_at_mut(start);
            take_out(earlier, vector);
            normalise(vector, dot(vector, vector), NOTHING * square);
        }
    }
    Ok(())
}

fn normalise(vector: &mut [f64], square: f64, least: f64) {
    let scale = if square > least { square.sqrt().recip() } else { 0.0 };
    vector.iter_mut().for_each(|cell| *cell *= scale);
}

/// `b` is at least as long as `a`.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    const SUMS: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<SUMS>(), b[..a.len()].as_chunks::<SUMS>());
    vectorized!(Kernels::chosen(), _simd => {
        let mut sums = [0.0; SUMS];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..SUMS {
                sums[lane] += a[lane] * b[lane];
            }
        }
        let mut rest = 0.0;
        for (a, b) in a_rest.iter().zip(b_rest) {
            rest += a * b;
        }
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                sums[lane] += sums[lane + half];
            }
        }
        sums[0] + rest
    })
}

pub(super) fn subtract(from: &mut [f64], share: f64, other: &[f64]) {
    vectorized!(Kernels::chosen(), _simd => {
        for (cell, other) in from.iter_mut().zip(other) {
            *cell -= share * other;
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 37;

    #[test]
    fn whitening_turns_a_covariance_into_the_identity() {
        let cell = |i: usize, j: usize| 0.9_f64.powi(i.abs_diff(j) as i32) * ((i + 1) * (j + 1)) as f64;
        let u = Exec::inline(|exec| whitening(SIZE, &cell, exec)).unwrap();
        let pairs = || (0..SIZE).flat_map(|i| (0..SIZE).map(move |j| (i, j)));
        for (a, b) in pairs() {
            let found: f64 = pairs().map(|(i, j)| u[a * SIZE + i] * cell(i, j) * u[b * SIZE + j]).sum();
            assert!((found - f64::from(a == b)).abs() < 1e-10);
        }
    }

    #[test]
    fn a_repeated_vector_becomes_zero_and_the_others_orthonormal() {
        let vector = |seed: usize| (0..SIZE).map(move |at| libm::sin((seed * at * at + 1) as f64));
        let mut vectors: Vec<f64> = [1, 2, 1, 3].into_iter().flat_map(vector).collect();
        Exec::inline(|exec| orthonormalise(&mut vectors, SIZE, exec)).unwrap();
        for (a, left) in vectors.chunks(SIZE).enumerate() {
            for (b, right) in vectors.chunks(SIZE).enumerate() {
                let found: f64 = left.iter().zip(right).map(|(x, y)| x * y).sum();
                assert!((found - f64::from(a == b && a != 2)).abs() < 1e-12);
            }
        }
    }
}
