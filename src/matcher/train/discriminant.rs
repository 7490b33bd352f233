//! Regularised linear discriminant analysis (LDA): whiten the within-class covariance, then take the leading
//! eigenvectors of the between-class covariance.

use faer::{Mat, MatRef};

use super::spectrum::{eigen, leading_eigen, matrix, product};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::linalg::{Scatter, complete_basis, whitening};
use crate::matcher::constants::{
    FEWEST_AXES, LEADING_AXES, LEAST_BETWEEN, LEAST_WITHIN_SHARE, NORMAL_SCORE_VARIANCE_FLOOR, RIDGE,
    UNSEEN_VARIANCE,
};
use crate::matcher::plda::Axes;
use crate::matcher::transform::Curve;

/// Between-class variance below this share of the largest is rounding error.
const NEGLIGIBLE: f64 = 1e-6;

/// The within-class and between-class covariances, of columns scaled to a within-class variance of about 1.
pub(super) struct Discriminant {
    scales: Vec<f64>,
    within: Mat<f64>,
    between: Between,
    people: usize,
    centre: Vec<f64>,
    /// The sampling variance of a class mean, in within-class variances: one over the mean rows a person.
    mean_noise: f64,
}

/// The covariance of the people's means.
enum Between {
    Whole(Mat<f64>),
    /// Of few people: their offsets from the centre, as columns, whose outer products sum to it.
    Offsets(Mat<f64>),
}

/// The eigendecomposition of the between-class covariance, after whitening the shrunk within-class one.
pub(super) struct Spectrum {
    whitening: Mat<f64>,
    /// The leading eigenvalues, falling, and their eigenvectors.
    variances: Vec<f64>,
    directions: Mat<f64>,
    /// The sum of all the eigenvalues.
    total: f64,
    /// What the sampling noise of the class means adds to each.
    noise: f64,
    /// As many directions among the columns as were asked for so far: the leading ones, and then others.
    basis: Mat<f64>,
}

impl Discriminant {
    /// `class_rows` counts the rows behind each class of `scatter`, whose columns followed `curve`.
    pub(super) fn new(scatter: &Scatter, class_rows: &[u64], curve: Curve, exec: &Exec) -> Result<Self> {
        let columns = scatter.centre.len();
        let people = buffer::collect((0..class_rows.len()).filter(|&class| class_rows[class] > 0))?;
        let rows = class_rows.iter().sum::<u64>() as f64;
        let weight: f64 = scatter.class_weights.iter().sum();
        let free_weight = weight * (rows - people.len() as f64).max(1.0) / rows;
        let within = |i: usize, j: usize| scatter.within[i * columns + j] / free_weight;
        let between = |i: usize, j: usize| scatter.between[i * columns + j] / weight;

        let floor = if curve == Curve::NormalScores { NORMAL_SCORE_VARIANCE_FLOOR } else { 0.0 };
        let scale_of = |j| {
            let variance = within(j, j).max(LEAST_WITHIN_SHARE * between(j, j));
            if variance > 1e-20 { (variance + floor).sqrt().recip() } else { 0.0 }
        };
        let scales: Vec<f64> = (0..columns).map(scale_of).collect();
        let standardised = |cell: &dyn Fn(usize, usize) -> f64, ridge: f64| {
            let scaled = |i, j| cell(j, i) * scales[i] * scales[j] + if i == j { ridge } else { 0.0 };
            exec.advance(0).and_then(|()| matrix(columns, columns, scaled))
        };
        let offset = |column: usize, place: usize| {
            let class = people[place];
            let offset = f64::from(scatter.means[class * columns + column]) - scatter.centre[column];
            offset * scales[column] * (scatter.class_weights[class] / weight).sqrt()
        };
        Ok(Self {
            within: standardised(&within, RIDGE)?,
            between: if people.len() < columns.min(LEADING_AXES + 48) {
                Between::Offsets(matrix(columns, people.len(), offset)?)
            } else {
                Between::Whole(standardised(&between, 0.0)?)
            },
            people: people.len(),
            centre: scatter.centre.clone(),
            mean_noise: people.len() as f64 / rows,
            scales,
        })
    }

    /// `shrinkage` is the weight of the identity in the standardised within-class covariance.
    pub(super) fn spectrum(&self, shrinkage: f64, exec: &Exec) -> Result<Spectrum> {
        let columns = self.scales.len();
        let shrunk = |i, j| (1.0 - shrinkage) * self.within[(i, j)] + if i == j { shrinkage } else { 0.0 };
        let cells = whitening(columns, &shrunk, exec)?;
        let whitening = matrix(columns, columns, |i, j| cells[j * columns + i])?;
        let most = LEADING_AXES.min(self.people - 1);
        let trace = |square: &Mat<f64>| (0..square.nrows()).map(|at| square[(at, at)]).sum::<f64>();
        let significant = |falling: &[f64]| {
            falling.partition_point(|&value| value > NEGLIGIBLE * falling[0].max(NEGLIGIBLE)).min(most)
        };
        let (total, mut variances, directions) = match &self.between {
            Between::Whole(between) => {
                let whitened = along(between, whitening.as_ref(), exec)?;
                let (variances, vectors) = leading_eigen(whitened.as_ref(), most, exec)?;
                let directions = matrix(columns, significant(&variances), |i, j| vectors[(i, j)])?;
                (trace(&whitened), variances, directions)
            }
            // The offsets' Gram matrix has the same non-zero eigenvalues as their covariance, and is far
            // smaller.
            Between::Offsets(offsets) => {
                let whitened = product(whitening.transpose(), offsets.as_ref(), exec)?;
                let inner = product(whitened.transpose(), whitened.as_ref(), exec)?;
                let (variances, coefficients) = eigen(inner.as_ref())?;
                let coefficients = matrix(self.people, significant(&variances), |i, j| {
                    coefficients[(i, j)] / variances[j].sqrt()
                })?;
                (trace(&inner), variances, product(whitened.as_ref(), coefficients.as_ref(), exec)?)
            }
        };
        variances.truncate(directions.ncols());
        // The whitening turns the shrunk covariance into the identity, which gives the real one's trace.
        let from_shrinkage = shrinkage * cells.iter().map(|cell| cell * cell).sum::<f64>() / columns as f64;
        let within = if shrinkage < 0.99 { (1.0 - from_shrinkage) / (1.0 - shrinkage) } else { 1.0 };
        Ok(Spectrum {
            whitening,
            variances,
            directions,
            total,
            noise: self.mean_noise * within,
            basis: Mat::new(),
        })
    }

    /// Axes for new people, who differ in more directions than the training people could show. `shrinkage`
    /// moves the between-class variance of each toward the mean over all directions.
    pub(super) fn shrunk_axes(
        &self,
        spectrum: &mut Spectrum,
        shrinkage: f64,
        most: usize,
        exec: &Exec,
    ) -> Result<Axes> {
        let Spectrum { whitening, variances, directions, total, noise, basis } = spectrum;
        let (columns, leading) = (self.scales.len(), variances.len());
        if leading == 0 {
            return Ok(self.no_axes());
        }
        let rest = (*total - variances.iter().sum::<f64>()) / (columns - leading).max(1) as f64;
        let shrunk = |axis: usize| {
            let measured = (variances.get(axis).unwrap_or(&rest) - *noise).max(0.0);
            (1.0 - shrinkage) * measured + shrinkage * *total / columns as f64
        };
        let least = LEAST_BETWEEN * shrunk(0).min(1.0);
        let kept = (0..columns.min(most)).take_while(|&axis| axis < FEWEST_AXES || shrunk(axis) >= least);
        let between: Vec<f64> = kept.map(shrunk).collect();
        if basis.ncols() < between.len() {
            let known =
                buffer::collect(directions.col_iter().take(between.len()).flat_map(|it| it.iter().copied()))?;
            let count = between.len();
            let cells = if count > leading { complete_basis(known, columns, count, exec)? } else { known };
            *basis =
                product(whitening.as_ref(), MatRef::from_column_major_slice(&cells, columns, count), exec)?;
        }
        self.axes(basis.subcols(0, between.len()), between)
    }

    /// The directions that tell the training people apart, best first.
    pub(super) fn ranked(&self, shrinkage: f64, exec: &Exec) -> Result<Ranked<'_>> {
        let Spectrum { whitening, variances, directions, .. } = self.spectrum(shrinkage, exec)?;
        // Scaled so that the people's means have the identity as their covariance.
        let coefficients =
            matrix(directions.nrows(), variances.len(), |i, j| directions[(i, j)] / variances[j].sqrt())?;
        let directions = product(whitening.as_ref(), coefficients.as_ref(), exec)?;
        Ok(Ranked { of: self, within: along(&self.within, directions.as_ref(), exec)?, directions })
    }

    /// From `directions` among the standardised columns.
    fn axes(&self, directions: MatRef<f64>, between: Vec<f64>) -> Result<Axes> {
        let mut weights = buffer::with_capacity(directions.nrows() * directions.ncols())?;
        let mut origin = Vec::new();
        for direction in directions.col_iter() {
            let scaled = || direction.iter().zip(&self.scales).map(|(weight, scale)| weight * scale);
            origin
                .push(scaled().zip(&self.centre).map(|(weight, centre)| weight * centre).sum::<f64>() as f32);
            weights.extend(scaled().map(|weight| weight as f32));
        }
        Ok(Axes { directions: weights, origin, between: between.into_iter().map(|it| it as f32).collect() })
    }

    /// Where nothing tells the people apart, every score is 0.
    fn no_axes(&self) -> Axes {
        Axes { directions: vec![0.0; self.scales.len()], origin: vec![0.0], between: vec![0.0] }
    }
}

/// The covariance C projected on the directions D: DᵀCD.
fn along(covariance: &Mat<f64>, directions: MatRef<f64>, exec: &Exec) -> Result<Mat<f64>> {
    product(directions.transpose(), product(covariance.transpose(), directions, exec)?.as_ref(), exec)
}

pub(super) struct Ranked<'a> {
    of: &'a Discriminant,
    directions: Mat<f64>,
    /// The within-class covariance, projected on the directions.
    within: Mat<f64>,
}

impl Ranked<'_> {
    pub(super) fn rank(&self) -> usize {
        self.directions.ncols()
    }

    /// Axes for classifying, which span the best `rank` directions or all if there are fewer. Shrinkage
    /// chose that subspace. Within it the variances are measured again, so that scores rely on real ones.
    pub(super) fn keep(&self, rank: usize, exec: &Exec) -> Result<Axes> {
        let Discriminant { scales, people, mean_noise, .. } = self.of;
        let rank = rank.min(self.rank());
        if rank == 0 {
            return Ok(self.of.no_axes());
        }
        let (within, rotation) = eigen(self.within.submatrix(0, 0, rank, rank))?;
        let whitening = matrix(rank, rank, |i, j| rotation[(i, j)] / within[j].sqrt())?;
        let directions = product(self.directions.subcols(0, rank), whitening.as_ref(), exec)?;
        let unseen = UNSEEN_VARIANCE * scales.len() as f64 / (scales.len() + people) as f64;
        let between = within.iter().map(|within| (within.recip() - mean_noise).max(0.0) + unseen);
        self.of.axes(directions.as_ref(), between.collect())
    }
}
