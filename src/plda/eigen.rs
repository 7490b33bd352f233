//! Symmetric eigendecomposition. faer cannot be interrupted, so it gets only small matrices: a large one is
//! first reduced by randomised subspace iteration.

use faer::{Mat, MatRef, Side};
use rand::RngExt;

use crate::exec::{Exec, buffer, random};
use crate::linalg::{Packed, orthonormalise};
use crate::{Error, Result};

/// Directions that a subspace has beyond those wanted, so that the last of those converge too.
const OVERSAMPLING: usize = 48;
const ITERATIONS: usize = 4;

/// `Mat::from_fn`, but running out of memory is an error.
pub(super) fn matrix(rows: usize, columns: usize, cell: impl FnMut(usize, usize) -> f64) -> Result<Mat<f64>> {
    let mut matrix = Mat::new();
    matrix
        .try_reserve(rows, columns)
        .map_err(|_| buffer::out_of_memory(rows * columns * size_of::<f64>()))?;
    matrix.resize_with(rows, columns, cell);
    Ok(matrix)
}

/// The eigenvalues of a small symmetric matrix, largest first, and its eigenvectors as columns.
pub(super) fn eigen(matrix: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    // faer aborts when memory runs out, so the most that it can need is asked for first.
    let (matrices, packing) = (10 * matrix.nrows() * matrix.nrows() * size_of::<f64>(), 4 << 20);
    std::hint::black_box(buffer::with_capacity::<u8>(matrices + packing)?);
    let found = matrix
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| Error::Data("the columns' covariance could not be decomposed".into()))?;
    Ok((found.S().column_vector().iter().rev().copied().collect(), found.U().reverse_cols().to_owned()))
}

/// As [`eigen`] for a covariance of any size, of which only the first `wanted` can be relied on.
pub(super) fn leading_eigen(matrix: MatRef<f64>, wanted: usize, exec: &Exec) -> Result<(Vec<f64>, Mat<f64>)> {
    let (size, width) = (matrix.nrows(), wanted + OVERSAMPLING);
    if size <= width {
        return eigen(matrix);
    }
    let mut random = random::stream(0, &[]);
    let mut cells = buffer::collect((0..size * width).map(|_| random.random::<f64>() - 0.5))?;
    // Its transpose is itself, and is the quicker to read.
    let stretch = |cells: &[f64]| {
        product(matrix.transpose(), MatRef::from_column_major_slice(cells, size, width), exec)
    };
    for _ in 0..ITERATIONS {
        let stretched = stretch(&cells)?;
        cells.chunks_mut(size).zip(0..).for_each(|(to, j)| to.copy_from_slice(stretched.col_as_slice(j)));
        orthonormalise(&mut cells, size, exec)?;
    }
    let basis = MatRef::from_column_major_slice(&cells, size, width);
    let (values, coefficients) =
        eigen(product(basis.transpose(), stretch(&cells)?.as_ref(), exec)?.as_ref())?;
    Ok((values, product(basis, coefficients.as_ref(), exec)?))
}

/// A product in `f32`, the precision of a scatter, and several times as fast as faer's.
pub(super) fn product(left: MatRef<f64>, right: MatRef<f64>, exec: &Exec) -> Result<Mat<f64>> {
    let (rows, depth, columns) = (left.nrows(), left.ncols(), right.ncols());
    let by_columns = |matrix: MatRef<f64>| {
        let mut cells = buffer::with_capacity(matrix.nrows() * matrix.ncols())?;
        matrix.col_iter().for_each(|column| cells.extend(column.iter().map(|&cell| cell as f32)));
        exec.advance(0).map(|()| cells)
    };
    let mut cells = buffer::table(columns, rows)?;
    if !cells.is_empty() && depth > 0 {
        let packed = Packed::from_columns(&by_columns(left.transpose())?, depth)?;
        packed.multiply_on_threads(&by_columns(right)?, &mut cells, exec)?;
    }
    matrix(rows, columns, |i, j| cells[j * rows + i].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subspace_gives_the_leading_pairs_of_the_whole_decomposition() {
        for axis_count in [5, 150] {
            let root = Mat::from_fn(150, axis_count, |i, j| {
                libm::sin((i * i + 7 * i * j + j * j * j) as f64) / (j + 1) as f64
            });
            let matrix = &root * root.transpose();
            let (values, vectors) = Exec::inline(|exec| leading_eigen(matrix.as_ref(), 5, exec)).unwrap();
            let (all_values, all_vectors) = eigen(matrix.as_ref()).unwrap();
            for pair in 0..5 {
                assert!((values[pair] / all_values[pair] - 1.0).abs() < 1e-4);
                assert!((vectors.col(pair).transpose() * all_vectors.col(pair)).abs() > 0.9999);
            }
        }
    }
}
