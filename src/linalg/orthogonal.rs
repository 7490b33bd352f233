//! Making vectors orthogonal, a vector at a time, so that a job can stop between any two.

use crate::Result;
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};

/// The columns, one after another, of the upper triangular U for which Uᵀ S U is the identity.
/// S is positive definite, and `cell` gives it.
pub(crate) fn whitening(size: usize, cell: &dyn Fn(usize, usize) -> f64, exec: &Exec) -> Result<Vec<f64>> {
    let (mut columns, mut of_s) = (buffer::table::<f64>(size, size)?, buffer::filled(0.0, size)?);
    for place in 0..size {
        let (earlier, rest) = columns.split_at_mut(place * size);
        of_s[..=place].iter_mut().enumerate().for_each(|(row, value)| *value = cell(row, place));
        let (column, mut unexplained) = (&mut rest[..=place], of_s[place]);
        column[place] = 1.0;
        for (last, other) in earlier.chunks_exact(size).enumerate() {
            let share = dot(&other[..=last], &of_s);
            subtract(column, share, &other[..=last]);
            unexplained -= share * share;
        }
        normalise(column, unexplained, 0.0);
        exec.advance(0)?;
    }
    Ok(columns)
}

/// Takes the earlier vectors out of each, and scales it to length 1. One that adds nothing becomes 0.
pub(crate) fn orthonormalise(vectors: &mut [f64], len: usize, exec: &Exec) -> Result<()> {
    /// A rest whose square is below this share of the vector's is rounding error.
    const NOTHING: f64 = 1e-22;
    for start in (0..vectors.len()).step_by(len) {
        let (earlier, vector) = vectors[..start + len].split_at_mut(start);
        let least = NOTHING * dot(vector, vector);
        earlier.chunks_exact(len).for_each(|other| subtract(vector, dot(other, vector), other));
        normalise(vector, dot(vector, vector), least);
        exec.advance(0)?;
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
    let mut sums = [0.0; SUMS];
    vectorized!(Kernels::chosen(), _simd => {
        for (a, b) in a.iter().zip(b) {
            (0..SUMS).for_each(|lane| sums[lane] += a[lane] * b[lane]);
        }
    });
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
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
