//! Ridge regression from the points of one model to those of another.

use super::eigen::{matrix, product};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::linalg::{Packed, whitening};

/// The prior on the coefficients is worth this many rows for each input, at a within-class variance of 1.
const PRIOR_ROWS: f64 = 0.05;

pub(crate) struct Regression {
    coefficients: Packed,
    intercepts: Vec<f32>,
}

impl Regression {
    /// Each of the two has rows of so many values, and `rows` lists those to learn from.
    pub(crate) fn fit(
        inputs: (&[f32], usize),
        outputs: (&[f32], usize),
        rows: &[usize],
        exec: &Exec,
    ) -> Result<Self> {
        let centred = |(cells, width): (&[f32], usize)| {
            let cell = |row: usize, column: usize| f64::from(cells[row * width + column]);
            let mean = |column| rows.iter().map(|&row| cell(row, column)).sum::<f64>() / rows.len() as f64;
            let means = Vec::from_iter((0..width).map(mean));
            matrix(rows.len(), width, |i, j| cell(rows[i], j) - means[j]).map(|table| (table, means))
        };
        let ((x, x_means), (y, y_means), width) = (centred(inputs)?, centred(outputs)?, inputs.1);
        let (gram, ridge) = (product(x.transpose(), x.as_ref(), exec)?, PRIOR_ROWS * width as f64);
        // The products are rounded to `f32`, which the second term outweighs.
        let ridged = |i, j| gram[(i, j)] + if i == j { ridge + 1e-5 * gram[(i, i)] } else { 0.0 };
        let root = whitening(width, &ridged, exec)?;
        let root = faer::MatRef::from_column_major_slice(&root, width, width);
        let whitened = product(root.transpose(), product(x.transpose(), y.as_ref(), exec)?.as_ref(), exec)?;
        let coefficients = product(root, whitened.as_ref(), exec)?;

        let at_mean = |output: usize| (0..width).map(|i| coefficients[(i, output)] * x_means[i]).sum::<f64>();
        let cells =
            buffer::collect(coefficients.col_iter().flat_map(|it| it.iter().map(|&cell| cell as f32)))?;
        Ok(Self {
            coefficients: Packed::from_columns(&cells, width)?,
            intercepts: y_means
                .iter()
                .enumerate()
                .map(|(output, mean)| (mean - at_mean(output)) as f32)
                .collect(),
        })
    }

    /// Writes the outputs of whole rows of `inputs`.
    pub(crate) fn predict(&self, inputs: &[f32], out: &mut [f32]) {
        self.coefficients.multiply(inputs, out);
        out.iter_mut().zip(self.intercepts.iter().cycle()).for_each(|(out, intercept)| *out += intercept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linear_map_is_recovered() {
        let map = |x: &[f32]| [2.0 * x[0] - x[1] + 5.0, 0.5 * x[1], -1.0];
        let inputs = Vec::from_iter((0..2000).map(|at| 3.0 * libm::sinf((at * at) as f32) + 1.0));
        let outputs = Vec::from_iter(inputs.chunks(2).flat_map(map));
        let rows = Vec::from_iter(0..1000);
        let fitted = Exec::inline(|exec| Regression::fit((&inputs, 2), (&outputs, 3), &rows, exec)).unwrap();
        let mut found = [0.0; 3];
        fitted.predict(&[7.0, -2.0], &mut found);
        assert!(found.iter().zip(map(&[7.0, -2.0])).all(|(a, b)| (a - b).abs() < 0.01), "{found:?}");
    }
}
