//! Regularised linear discriminant analysis. The only code that uses faer.
//!
//! Shrinkage decides which subspace is kept. Within it the axes are found again with next to none, so
//! that the variances that scores rely on are the real ones.

use faer::{Mat, MatRef, Side};

use crate::exec::{Exec, buffer};
use crate::linalg::{Packed, Scatter};
use crate::matcher::{Axes, MAX_RANK};
use crate::{Error, Result};

/// A column varies within people by at least this share of its whole variance.
const LEAST_WITHIN_SHARE: f64 = 1e-3;
/// Added to every variance of the standardised columns, for those that are sums of others.
const RIDGE: f64 = 1e-2;
/// Variance between people below this share of the largest is rounding error.
const NEGLIGIBLE: f64 = 1e-6;
/// Few people cannot show all the ways in which later ones will differ. Each axis gets this much
/// more variance between people, times columns / (columns + people).
const UNSEEN_VARIANCE: f64 = 0.6;

/// The scatter in a basis where standardised columns vary independently within people.
pub(super) struct Discriminant {
    /// From that basis to the columns.
    basis: Mat<f64>,
    within: Vec<f64>,
    /// F, where F Fᵀ is the covariance of the people's means.
    between_root: Mat<f64>,
    centre: Vec<f64>,
    /// The part of a mean's variance that is only the noise of its rows.
    mean_noise: f64,
    unseen_variance: f64,
}

impl Discriminant {
    /// `class_rows` counts the rows behind each class of `scatter`.
    pub(super) fn new(scatter: &Scatter, class_rows: &[u64], exec: &Exec) -> Result<Self> {
        let columns = scatter.centre.len();
        let people = class_rows.iter().filter(|&&rows| rows > 0).count();
        let rows = class_rows.iter().sum::<u64>() as f64;
        let weight: f64 = scatter.class_weights.iter().sum();
        let free_weight = weight * (rows - people as f64).max(1.0) / rows;
        let within = |i: usize, j: usize| scatter.within[i * columns + j] / free_weight;
        let between = |i: usize, j: usize| scatter.between[i * columns + j] / weight;

        check_room(columns)?;
        let scale_of = |j| {
            let variance = within(j, j).max(LEAST_WITHIN_SHARE * between(j, j));
            if variance > 1e-20 { variance.sqrt().recip() } else { 0.0 }
        };
        let scales: Vec<f64> = (0..columns).map(scale_of).collect();
        let standardised = |cell: &dyn Fn(usize, usize) -> f64| {
            exec.advance(0)?;
            eigen(Mat::from_fn(columns, columns, |i, j| cell(i, j) * scales[i] * scales[j]).as_ref())
        };
        let (variances, rotation) = standardised(&within)?;
        let (spreads, directions) = standardised(&between)?;
        let count = significant(&spreads).min(people - 1);
        let root = Mat::from_fn(columns, count, |i, j| directions[(i, j)] * spreads[j].sqrt());
        Ok(Self {
            basis: Mat::from_fn(columns, columns, |i, j| scales[i] * rotation[(i, j)]),
            within: variances.iter().map(|variance| variance.max(0.0) + RIDGE).collect(),
            between_root: product(rotation.transpose(), root.as_ref())?,
            centre: scatter.centre.clone(),
            mean_noise: people as f64 / rows,
            unseen_variance: UNSEEN_VARIANCE * columns as f64 / (columns + people) as f64,
        })
    }

    /// The directions that tell people apart, best first.
    pub(super) fn ranked(&self, shrinkage: f64) -> Result<Ranked<'_>> {
        let root = &self.between_root;
        check_room(root.nrows())?;
        let shrunk = |i: usize| (1.0 - shrinkage) * self.within[i] + shrinkage;
        let solved = Mat::from_fn(root.nrows(), root.ncols(), |i, j| root[(i, j)] / shrunk(i));
        let (ratios, mixes) = eigen(product(root.transpose(), solved.as_ref())?.as_ref())?;
        // Scaled so that the people's means have the identity as their covariance.
        let count = significant(&ratios).min(MAX_RANK);
        let mixes = Mat::from_fn(root.ncols(), count, |i, j| mixes[(i, j)] / ratios[j]);
        let directions = product(solved.as_ref(), mixes.as_ref())?;
        let weighted = Mat::from_fn(root.nrows(), count, |i, j| directions[(i, j)] * self.within[i]);
        Ok(Ranked {
            of: self,
            within: product(directions.transpose(), weighted.as_ref())?,
            directions: product(self.basis.as_ref(), directions.as_ref())?,
        })
    }
}

pub(super) struct Ranked<'a> {
    of: &'a Discriminant,
    directions: Mat<f64>,
    /// The covariance within people, along the directions.
    within: Mat<f64>,
}

impl Ranked<'_> {
    pub(super) fn rank(&self) -> usize {
        self.directions.ncols()
    }

    /// Axes that span the best `rank` directions, or all if there are fewer.
    pub(super) fn keep(&self, rank: usize) -> Result<Axes> {
        let Discriminant { centre, mean_noise, unseen_variance, .. } = self.of;
        let rank = rank.min(self.rank());
        if rank == 0 {
            // Nothing tells the people apart, so every score is 0.
            return Ok(Axes { directions: vec![0.0; centre.len()], origin: vec![0.0], between: vec![0.0] });
        }
        let (within, rotation) = eigen(self.within.submatrix(0, 0, rank, rank))?;
        let whitening = Mat::from_fn(rank, rank, |i, j| rotation[(i, j)] / within[j].sqrt());
        let axes = product(self.directions.subcols(0, rank), whitening.as_ref())?;
        let origin =
            |axis| axes.col_as_slice(axis).iter().zip(centre).map(|(a, b)| a * b).sum::<f64>() as f32;
        let between = |within: &f64| ((within.recip() - mean_noise).max(0.0) + unseen_variance) as f32;
        Ok(Axes {
            directions: (0..rank).flat_map(|axis| axes.col_as_slice(axis)).map(|&cell| cell as f32).collect(),
            origin: (0..rank).map(origin).collect(),
            between: within.iter().map(between).collect(),
        })
    }
}

/// A product in `f32`, the precision of the scatter itself, and several times as fast as faer's.
fn product(left: MatRef<f64>, right: MatRef<f64>) -> Result<Mat<f64>> {
    let (rows, depth, columns) = (left.nrows(), left.ncols(), right.ncols());
    let by_columns = |matrix: MatRef<f64>| {
        let mut cells = buffer::with_capacity(matrix.nrows() * matrix.ncols())?;
        matrix.col_iter().for_each(|column| cells.extend(column.iter().map(|&cell| cell as f32)));
        Ok::<_, Error>(cells)
    };
    let mut cells = buffer::table(columns, rows)?;
    if depth > 0 {
        Packed::from_columns(&by_columns(left.transpose())?, depth)?
            .multiply(&by_columns(right)?, &mut cells);
    }
    Ok(Mat::from_fn(rows, columns, |i, j| cells[j * rows + i].into()))
}

/// faer aborts when memory runs out, so each step first asks for the most that it can need.
fn check_room(columns: usize) -> Result<()> {
    const MATRICES: usize = 10;
    buffer::with_capacity::<f64>(MATRICES * columns * columns).map(|room| drop(std::hint::black_box(room)))
}

fn significant(falling: &[f64]) -> usize {
    falling.partition_point(|&value| value > NEGLIGIBLE * falling[0].max(NEGLIGIBLE))
}

/// The eigenvalues of a symmetric matrix, largest first, and its eigenvectors as columns.
fn eigen(matrix: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    if matrix.nrows() == 0 {
        return Ok((Vec::new(), Mat::new()));
    }
    let found = matrix
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| Error::Data("the columns' covariance could not be decomposed".into()))?;
    Ok((found.S().column_vector().iter().rev().copied().collect(), found.U().reverse_cols().to_owned()))
}
