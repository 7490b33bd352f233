//! A model for another device or site: its covariances are a mixture of an old model's and of those that field rows
//! show on its axes (Garcia-Romero and McCree, 2014).

use faer::{Mat, MatRef};

use super::eigen::{eigen, matrix, product};
use super::projection::{Axes, Parameters, Plda};
use super::statistics::Statistics;
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::linalg::whitening;

/// `statistics` are of field rows' points, and get the weight `share`, which is below 1.
pub(crate) fn adapted(plda: &Plda, statistics: &Statistics, share: f64, exec: &Exec) -> Result<Plda> {
    let (axis_count, columns, Axes { directions, origin, between }) =
        (plda.axis_count(), plda.columns(), &plda.parameters.axes);
    let people = statistics.samples.iter().filter(|&&samples| samples > 0).count();
    let mean_noise = people as f64 / statistics.samples.iter().sum::<u64>() as f64;
    let mix = |old: f64, new: f64| (1.0 - share) * old + share * new;
    let within = |i: usize, j: usize| statistics.within[i * axis_count + j];
    let cells = whitening(axis_count, &|i, j| mix(f64::from(u8::from(i == j)), within(i, j)), exec)?;
    let whitening = MatRef::from_column_major_slice(&cells, axis_count, axis_count);
    let mixed_between = matrix(axis_count, axis_count, |i, j| {
        let old = if i == j { between[i].into() } else { 0.0 };
        mix(old, statistics.between[i * axis_count + j] - mean_noise * within(i, j))
    })?;
    let whitened =
        product(whitening.transpose(), product(mixed_between.as_ref(), whitening, exec)?.as_ref(), exec)?;
    let (variances, rotation) = eigen(whitened.as_ref())?;
    let change = product(whitening, rotation.as_ref(), exec)?;

    let moved = |rows: usize, cells: &[f32]| {
        let old: Mat<f64> = matrix(rows, axis_count, |i, axis| cells[axis * rows + i].into())?;
        let new = product(old.as_ref(), change.as_ref(), exec)?;
        buffer::collect(new.col_iter().flat_map(|axis| axis.iter().map(|&cell| cell as f32)))
    };
    let axes = Axes {
        directions: moved(columns, directions)?,
        origin: moved(1, origin)?,
        between: variances.iter().map(|variance| variance.max(0.0) as f32).collect(),
    };
    Parameters { axes, ..plda.parameters.clone() }.try_into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plda::Transform;

    #[test]
    fn the_new_axes_diagonalise_the_mixed_covariances() {
        let old = Plda::try_from(Parameters {
            transform: Transform { medians: vec![0.0; 2], scales: vec![1.0; 2], steps: Vec::new() },
            axes: Axes {
                directions: vec![1.0, 0.0, 0.0, 1.0],
                origin: vec![0.0; 2],
                between: vec![4.0, 2.0],
            },
            shrinkage: 0.0,
            normalises_length: false,
        });
        let statistics = Statistics {
            within: vec![3.0, 1.0, 1.0, 1.0],
            between: vec![2.3, -1.9, -1.9, 6.1],
            centre: vec![0.0; 2],
            means: Vec::new(),
            class_weights: Vec::new(),
            samples: vec![10; 5],
            session_variances: Vec::new(),
        };
        let new = Exec::inline(|exec| adapted(&old.unwrap(), &statistics, 0.5, exec)).unwrap();
        let axes = Vec::from_iter(new.parameters.axes.directions.chunks(2));
        let along = |[a, b, c]: [f32; 3], i: usize, j: usize| {
            let (x, y) = (axes[i], axes[j]);
            a * x[0] * y[0] + b * (x[0] * y[1] + x[1] * y[0]) + c * x[1] * y[1]
        };
        for (i, j) in [(0, 0), (0, 1), (1, 1)] {
            let on_diagonal = f32::from(u8::from(i == j));
            assert!((along([2.0, 0.5, 1.0], i, j) - on_diagonal).abs() < 1e-5);
            assert!((along([3.0, -1.0, 4.0], i, j) - on_diagonal * new.between()[i]).abs() < 1e-5);
        }
    }
}
