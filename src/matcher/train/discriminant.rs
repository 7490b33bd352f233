//! Regularised linear discriminant analysis.
//!
//! Shrinkage decides which subspace is kept. Within it the axes are found again with next to none, so
//! that the variances that scores rely on are the real ones.

use faer::{Mat, MatRef};

use super::spectrum::{eigen, leading_eigen, matrix, product};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::linalg::{Scatter, whitening};
use crate::matcher::{Axes, MAX_RANK};

/// A column varies within people by at least this share of its whole variance.
const LEAST_WITHIN_SHARE: f64 = 1e-3;
/// Added to every variance of the standardised columns, for those that are sums of others.
const RIDGE: f64 = 1e-2;
/// Variance between people below this share of the largest is rounding error.
const NEGLIGIBLE: f64 = 1e-6;
/// Few people cannot show all the ways in which later ones will differ. Each axis gets this much
/// more variance between people, times columns / (columns + people).
const UNSEEN_VARIANCE: f64 = 0.6;

/// The scatter of the columns, scaled to a variance of 1 within people.
pub(super) struct Discriminant {
    scales: Vec<f64>,
    within: Mat<f64>,
    /// The covariance of the people's means.
    between: Mat<f64>,
    people: usize,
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

        let scale_of = |j| {
            let variance = within(j, j).max(LEAST_WITHIN_SHARE * between(j, j));
            if variance > 1e-20 { variance.sqrt().recip() } else { 0.0 }
        };
        let scales: Vec<f64> = (0..columns).map(scale_of).collect();
        let standardised = |cell: &dyn Fn(usize, usize) -> f64, ridge: f64| {
            let scaled = |i, j| cell(j, i) * scales[i] * scales[j] + if i == j { ridge } else { 0.0 };
            exec.advance(0).and_then(|()| matrix(columns, columns, scaled))
        };
        Ok(Self {
            within: standardised(&within, RIDGE)?,
            between: standardised(&between, 0.0)?,
            scales,
            people,
            centre: scatter.centre.clone(),
            mean_noise: people as f64 / rows,
            unseen_variance: UNSEEN_VARIANCE * columns as f64 / (columns + people) as f64,
        })
    }

    /// The directions that tell people apart, best first.
    pub(super) fn ranked(&self, shrinkage: f64, exec: &Exec) -> Result<Ranked<'_>> {
        let (columns, most) = (self.scales.len(), MAX_RANK.min(self.people - 1));
        let shrunk = |i, j| (1.0 - shrinkage) * self.within[(i, j)] + if i == j { shrinkage } else { 0.0 };
        let whitening = whitening(columns, &shrunk, exec)?;
        let whitening = MatRef::from_column_major_slice(&whitening, columns, columns);
        let along = |covariance: &Mat<f64>, directions: MatRef<f64>| {
            product(directions.transpose(), product(covariance.transpose(), directions, exec)?.as_ref(), exec)
        };
        let (ratios, mixes) = leading_eigen(along(&self.between, whitening)?.as_ref(), most, exec)?;
        // Scaled so that the people's means have the identity as their covariance.
        let count = significant(&ratios).min(most);
        let mixes = matrix(columns, count, |i, j| mixes[(i, j)] / ratios[j].sqrt())?;
        let directions = product(whitening, mixes.as_ref(), exec)?;
        Ok(Ranked {
            of: self,
            within: along(&self.within, directions.as_ref())?,
            directions: matrix(columns, count, |i, j| directions[(i, j)] * self.scales[i])?,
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
    pub(super) fn keep(&self, rank: usize, exec: &Exec) -> Result<Axes> {
        let Discriminant { centre, mean_noise, unseen_variance, .. } = self.of;
        let rank = rank.min(self.rank());
        if rank == 0 {
            // Nothing tells the people apart, so every score is 0.
            return Ok(Axes { directions: vec![0.0; centre.len()], origin: vec![0.0], between: vec![0.0] });
        }
        let (within, rotation) = eigen(self.within.submatrix(0, 0, rank, rank))?;
        let whitening = matrix(rank, rank, |i, j| rotation[(i, j)] / within[j].sqrt())?;
        let axes = product(self.directions.subcols(0, rank), whitening.as_ref(), exec)?;
        let origin =
            |axis| axes.col_as_slice(axis).iter().zip(centre).map(|(a, b)| a * b).sum::<f64>() as f32;
        let between = |within: &f64| ((within.recip() - mean_noise).max(0.0) + unseen_variance) as f32;
        Ok(Axes {
            directions: buffer::collect(
                axes.col_iter().flat_map(|axis| axis.iter()).map(|&cell| cell as f32),
            )?,
            origin: (0..rank).map(origin).collect(),
            between: within.iter().map(between).collect(),
        })
    }
}

fn significant(falling: &[f64]) -> usize {
    falling.partition_point(|&value| value > NEGLIGIBLE * falling[0].max(NEGLIGIBLE))
}
