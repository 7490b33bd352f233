//! Completing a basis.

use super::orthogonal::{BLOCK, dot, subtract};
use crate::Result;
use crate::exec::{Exec, buffer};

/// The first `count` of an orthonormal basis that starts with the orthonormal `vectors` of length `len`, up
/// to their signs. The later ones lie nearest the earliest coordinates. It is the Q of Householder's QR.
pub(crate) fn complete_basis(
    mut vectors: Vec<f64>,
    len: usize,
    count: usize,
    exec: &Exec,
) -> Result<Vec<f64>> {
    let reflect = |vector: &mut [f64], normal: &[f64]| subtract(vector, 2.0 * dot(vector, normal), normal);
    for first in (0..vectors.len() / len).step_by(BLOCK) {
        let end = vectors.len().min((first + BLOCK) * len);
        let (earlier, block) = vectors[..end].split_at_mut(first * len);
        let reflect_by = |normals: &[f64], first: usize, vector: &mut [f64]| {
            (first..)
                .zip(normals.chunks(len))
                .for_each(|(place, normal)| reflect(&mut vector[place..], &normal[place..]));
        };
        exec.for_each(
            block.chunks_mut(len),
            || Ok(()),
            |(), vector| {
                reflect_by(earlier, 0, vector);
                Ok(())
            },
        )?;
        for offset in 0..block.len() / len {
            let (earlier, vector) = block[..(offset + 1) * len].split_at_mut(offset * len);
            reflect_by(earlier, first, vector);
            let normal = &mut vector[first + offset..];
            normal[0] += dot(normal, normal).sqrt().copysign(normal[0]);
            let scale = dot(normal, normal).sqrt().max(f64::MIN_POSITIVE).recip();
            normal.iter_mut().for_each(|cell| *cell *= scale);
        }
    }
    let mut basis = buffer::table(count, len)?;
    exec.for_each(
        basis.chunks_mut(len).enumerate(),
        || Ok(()),
        |(), (axis, vector)| {
            vector[axis] = 1.0;
            for (place, normal) in vectors.chunks(len).enumerate().take(axis + 1).rev() {
                reflect(&mut vector[place..], &normal[place..]);
            }
            Ok(())
        },
    )?;
    Ok(basis)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_basis_is_orthonormal_and_starts_with_the_given_vectors() {
        let given = vec![0.6, 0.0, 0.8, 0.0, 0.0, 0.0, -0.28, 0.0, 0.96, 0.0];
        let basis = Exec::inline(|exec| complete_basis(given.clone(), 5, 5, exec)).unwrap();
        for (a, left) in basis.chunks(5).enumerate() {
            for (b, right) in basis.chunks(5).enumerate() {
                assert!((dot(left, right) - f64::from(a == b)).abs() < 1e-12);
            }
        }
        assert!(given.chunks(5).zip(basis.chunks(5)).all(|(a, b)| dot(a, b).abs() > 1.0 - 1e-12));
    }
}
