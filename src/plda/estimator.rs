//! From the statistics to axes: whiten the shrunk within-class covariance, then take the leading eigenvectors of
//! the between-class one.

use faer::{Mat, MatRef};

use super::eigen::{eigen, leading_eigen, matrix, product};
use super::projection::Axes;
use super::statistics::Statistics;
use super::transform::ColumnCurve;
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::linalg::{complete_basis, whitening};

/// The most axes whose between-class variance is estimated one by one; the rest share their mean.
pub(crate) const LEADING_AXES: usize = 256;
/// Between-class variance below this share of the largest is rounding error.
const NEGLIGIBLE: f64 = 1e-6;
/// A column is standardised by a within-class variance of at least this share of its between-class variance.
/// One that never varies within a person would decide every match alone.
const LEAST_WITHIN_SHARE: f64 = 1e-3;
/// Added to the within-class variance that normal scores are standardised by, so that a rare value cannot
/// outweigh a whole row.
const NORMAL_SCORE_VARIANCE_FLOOR: f64 = 1e-2;
/// Added to the diagonal of the standardised within-class covariance, which collinear columns make singular.
const RIDGE: f64 = 1e-2;
/// A smaller shrinkage takes the ridge down with it, to this much for each column: the rounding of a scatter.
const LEAST_RIDGE: f64 = 5e-6;

/// The within-class and between-class covariances, of columns scaled to a within-class variance of about 1.
pub(crate) struct Estimator {
    scales: Vec<f64>,
    within: Mat<f64>,
    between: Between,
    people: usize,
    centre: Vec<f64>,
    /// The sampling variance of a class mean, in within-class variances.
    mean_noise: f64,
    /// The share of the within-class variance that a session's rows have in common, if there are sessions.
    pub(crate) session_share: Option<f64>,
}

/// The covariance of the people's means.
enum Between {
    Whole(Mat<f64>),
    /// Of few people: their offsets from the centre, as columns, whose outer products sum to it.
    Offsets(Mat<f64>),
}

/// The eigendecomposition of the between-class covariance, after whitening the shrunk within-class one.
struct Spectrum {
    whitening: Mat<f64>,
    /// The leading eigenvalues, falling, and their eigenvectors.
    variances: Vec<f64>,
    directions: Mat<f64>,
    /// The sum of all the eigenvalues.
    total: f64,
    /// What the sampling noise of the class means adds to each.
    noise: f64,
}

impl Estimator {
    /// The columns of `statistics` followed `curve`.
    pub(crate) fn new(statistics: &Statistics, curve: ColumnCurve, exec: &Exec) -> Result<Self> {
        let Statistics { centre, means, class_weights, samples, session_variances, .. } = statistics;
        let columns = centre.len();
        let people = buffer::collect((0..samples.len()).filter(|&class| samples[class] > 0))?;
        let weight: f64 = class_weights.iter().sum();
        let within = |i: usize, j: usize| statistics.within[i * columns + j];
        let between = |i: usize, j: usize| statistics.between[i * columns + j];

        let own_variance = |j| within(j, j).max(LEAST_WITHIN_SHARE * between(j, j));
        let mean_variance = (0..columns).map(own_variance).sum::<f64>() / columns as f64;
        let floor = if curve == ColumnCurve::NormalScores { NORMAL_SCORE_VARIANCE_FLOOR } else { 0.0 };
        let scale_of = |j| {
            let variance = if curve == ColumnCurve::AsGiven { mean_variance } else { own_variance(j) };
            if variance > 1e-20 { (variance + floor).sqrt().recip() } else { 0.0 }
        };
        let scales: Vec<f64> = (0..columns).map(scale_of).collect();
        let standardised = |cell: &dyn Fn(usize, usize) -> f64, ridge: f64| {
            let scaled = |i, j| cell(j, i) * scales[i] * scales[j] + if i == j { ridge } else { 0.0 };
            exec.advance(0).and_then(|()| matrix(columns, columns, scaled))
        };
        let offset = |column: usize, place: usize| {
            let class = people[place];
            let offset = f64::from(means[class * columns + column]) - centre[column];
            offset * scales[column] * (class_weights[class] / weight).sqrt()
        };
        let total = |variance: &dyn Fn(usize) -> f64| {
            (0..columns).map(|j| variance(j) * scales[j] * scales[j]).sum::<f64>()
        };
        Ok(Self {
            within: standardised(&within, RIDGE)?,
            between: if people.len() < columns {
                Between::Offsets(matrix(columns, people.len(), offset)?)
            } else {
                Between::Whole(standardised(&between, 0.0)?)
            },
            people: people.len(),
            centre: centre.clone(),
            mean_noise: people.len() as f64 / samples.iter().sum::<u64>() as f64,
            session_share: (!session_variances.is_empty())
                .then(|| total(&|j| session_variances[j]) / total(&|j| within(j, j)).max(f64::MIN_POSITIVE)),
            scales,
        })
    }

    /// `shrinkage` is the weight of the identity in the standardised within-class covariance.
    fn spectrum(&self, shrinkage: f64, exec: &Exec) -> Result<Spectrum> {
        let columns = self.scales.len();
        let spare_ridge = (RIDGE - shrinkage.max(LEAST_RIDGE * columns as f64)).max(0.0);
        let diagonal = shrinkage - (1.0 - shrinkage) * spare_ridge;
        let shrunk = |i, j| (1.0 - shrinkage) * self.within[(i, j)] + if i == j { diagonal } else { 0.0 };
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
            // The offsets' Gram matrix has the same non-zero eigenvalues as their covariance, and is smaller.
            Between::Offsets(offsets) => {
                let whitened = product(whitening.transpose(), offsets.as_ref(), exec)?;
                let inner = product(whitened.transpose(), whitened.as_ref(), exec)?;
                let (variances, coefficients) = leading_eigen(inner.as_ref(), most, exec)?;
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
        Ok(Spectrum { whitening, variances, directions, total, noise: self.mean_noise * within })
    }

    /// Up to `most` axes for new people, who differ in more directions than the training people could show.
    pub(crate) fn basis(&self, shrinkage: f64, most: usize, exec: &Exec) -> Result<Basis> {
        let Spectrum { whitening, variances, directions, total, noise } = self.spectrum(shrinkage, exec)?;
        let (columns, leading) = (self.scales.len(), variances.len());
        if leading == 0 {
            return Ok(Basis { axes: self.no_axes(), mean_between: 0.0 });
        }
        let count = columns.min(most);
        let rest = (total - variances.iter().sum::<f64>()) / (columns - leading).max(1) as f64;
        let between = (0..count).map(|axis| (variances.get(axis).unwrap_or(&rest) - noise).max(0.0));
        let known = buffer::collect(directions.col_iter().take(count).flat_map(|it| it.iter().copied()))?;
        let cells = if count > leading { complete_basis(known, columns, count, exec)? } else { known };
        let basis =
            product(whitening.as_ref(), MatRef::from_column_major_slice(&cells, columns, count), exec)?;
        Ok(Basis {
            axes: self.axes(basis.as_ref(), between.collect())?,
            mean_between: total / columns as f64,
        })
    }

    /// The directions that tell the training people apart, best first.
    pub(crate) fn discriminant_subspace(&self, shrinkage: f64, exec: &Exec) -> Result<Subspace<'_>> {
        let Spectrum { whitening, variances, directions, .. } = self.spectrum(shrinkage, exec)?;
        // Scaled so that the people's means have the identity as their covariance.
        let coefficients =
            matrix(directions.nrows(), variances.len(), |i, j| directions[(i, j)] / variances[j].sqrt())?;
        let directions = product(whitening.as_ref(), coefficients.as_ref(), exec)?;
        Ok(Subspace { of: self, within: along(&self.within, directions.as_ref(), exec)?, directions })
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

/// Axes with the between-class variances that the training people show, falling.
pub(crate) struct Basis {
    pub(crate) axes: Axes,
    /// Over all directions, also those that are left out.
    mean_between: f64,
}

impl Basis {
    /// The origin and the between-class variances of the axes that are worth keeping. `shrinkage` moves each
    /// variance toward their mean. The origin is the training rows' centre, or else this transformed row.
    pub(crate) fn shrunk(&self, shrinkage: f64, origin: Option<&[f64]>) -> [Vec<f32>; 2] {
        /// An axis with less between-class variance than this adds next to nothing. If the best axis has less
        /// than 1, this is a share of that.
        const LEAST_BETWEEN: f64 = 0.05;
        /// These cost little, and even idle ones hold the correlations that missing values are imputed by.
        const FEWEST_AXES: usize = 128;
        let Axes { directions, origin: centre, between } = &self.axes;
        let place = |row: &[f64]| {
            let along =
                |weights: &[f32]| weights.iter().zip(row).map(|(&w, x)| f64::from(w) * x).sum::<f64>();
            directions.chunks(row.len()).map(|weights| along(weights) as f32).collect()
        };
        let mut origin: Vec<f32> = origin.map_or_else(|| centre.clone(), place);
        // Seen from another origin, people vary by the centre's distance too.
        let offset: f64 = origin.iter().zip(centre).map(|(a, b)| f64::from(a - b).powi(2)).sum();
        let mean = self.mean_between + offset / between.len() as f64;
        let shrunk = |axis: usize| (1.0 - shrinkage) * f64::from(between[axis]) + shrinkage * mean;
        let least = LEAST_BETWEEN * shrunk(0).min(1.0);
        let kept = (0..between.len()).take_while(|&axis| axis < FEWEST_AXES || shrunk(axis) >= least);
        let between: Vec<f32> = kept.map(|axis| shrunk(axis) as f32).collect();
        origin.truncate(between.len());
        [origin, between]
    }
}

/// The covariance C projected on the directions D: DᵀCD.
fn along(covariance: &Mat<f64>, directions: MatRef<f64>, exec: &Exec) -> Result<Mat<f64>> {
    product(directions.transpose(), product(covariance.transpose(), directions, exec)?.as_ref(), exec)
}

pub(crate) struct Subspace<'a> {
    of: &'a Estimator,
    directions: Mat<f64>,
    /// The within-class covariance, projected on the directions.
    within: Mat<f64>,
}

impl Subspace<'_> {
    pub(crate) fn axis_count(&self) -> usize {
        self.directions.ncols()
    }

    /// Axes for classifying, which span the best `axis_count` directions or all if there are fewer. Shrinkage
    /// chose that subspace. Within it the variances are measured again, so that scores rely on real ones.
    pub(crate) fn keep(&self, axis_count: usize, exec: &Exec) -> Result<Axes> {
        /// Each axis gets this much more between-class variance, times columns / (columns + people), so that an
        /// estimate from few people cannot switch it off.
        const UNSEEN_VARIANCE: f64 = 0.6;
        let Estimator { scales, people, mean_noise, .. } = self.of;
        let axis_count = axis_count.min(self.axis_count());
        if axis_count == 0 {
            return Ok(self.of.no_axes());
        }
        let (within, rotation) = eigen(self.within.submatrix(0, 0, axis_count, axis_count))?;
        let whitening = matrix(axis_count, axis_count, |i, j| rotation[(i, j)] / within[j].sqrt())?;
        let directions = product(self.directions.subcols(0, axis_count), whitening.as_ref(), exec)?;
        let unseen = UNSEEN_VARIANCE * scales.len() as f64 / (scales.len() + people) as f64;
        let between = within.iter().map(|within| (within.recip() - mean_noise).max(0.0) + unseen);
        self.of.axes(directions.as_ref(), between.collect())
    }
}

#[cfg(test)]
mod tests {
    use faer::linalg::solvers::DenseSolveCore;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::exec::random;

    const COLUMNS: usize = 4;

    /// The within-class and between-class covariances by expectation maximisation, as in Kaldi.
    fn maximum_likelihood(people: &[Vec<Mat<f64>>]) -> [Mat<f64>; 2] {
        let sum = |terms: &mut dyn Iterator<Item = Mat<f64>>| terms.reduce(|a, b| a + b).unwrap();
        let inverse = |matrix: &Mat<f64>| matrix.partial_piv_lu().inverse();
        let rows = people.iter().map(Vec::len).sum::<usize>() as f64;
        let centre = sum(&mut people.iter().flatten().cloned()) / rows;
        let [mut within, mut between] = [(); 2].map(|()| Mat::<f64>::identity(COLUMNS, COLUMNS));
        for _ in 0..20 {
            let (of_within, of_between) = (inverse(&within), inverse(&between));
            [within, between] = [(); 2].map(|()| Mat::zeros(COLUMNS, COLUMNS));
            for own in people {
                let doubt = inverse(&(&of_between + &of_within * own.len() as f64));
                let mean = &doubt * &of_within * sum(&mut own.iter().map(|row| row - &centre));
                between += (&doubt + &mean * mean.transpose()) / people.len() as f64;
                for residual in own.iter().map(|row| row - &centre - &mean) {
                    within += (&doubt + &residual * residual.transpose()) / rows;
                }
            }
        }
        [within, between]
    }

    #[test]
    fn the_axes_diagonalise_the_covariances_of_maximum_likelihood() {
        let mut random = random::stream(1, &[]);
        let mut normals = || Mat::from_fn(COLUMNS, 1, |_, _| random.sample::<f64, _>(StandardNormal));
        let [of_rows, of_people] = [(1.0, 0.3), (2.0, -0.3)].map(|(own, shared): (f64, f64)| {
            Mat::from_fn(COLUMNS, COLUMNS, |i, j| if i == j { own + i as f64 } else { shared * j as f64 })
        });
        let people = Vec::from_iter((0..200).map(|_| {
            let own = &of_people * normals();
            Vec::from_iter((0..4).map(|_| &own + &of_rows * normals()))
        }));
        let cells = people.iter().flatten().flat_map(|row| row.col(0).iter().map(|&cell| cell as f32));
        let (cells, labels) = (Vec::from_iter(cells), Vec::from_iter((0..800).map(|row| row / 4)));
        let basis = Exec::inline(|exec| {
            let statistics = Statistics::of_rows(&cells, &labels, 200, &[1.0; 800], exec)?;
            Estimator::new(&statistics, ColumnCurve::NEARLY_STRAIGHT, exec)?.basis(0.0, COLUMNS, exec)
        });
        let Axes { directions, between: variances, .. } = basis.unwrap().axes;
        let axes = Mat::from_fn(COLUMNS, COLUMNS, |i, j| f64::from(directions[j * COLUMNS + i]));
        let [within, between] = maximum_likelihood(&people).map(|it| axes.transpose() * it * &axes);
        for (i, j) in (0..COLUMNS).flat_map(|i| (0..COLUMNS).map(move |j| (i, j))) {
            let one = f64::from(i == j);
            assert!((within[(i, j)] - one).abs() < 0.04, "{within:?}");
            assert!(
                (between[(i, j)] - one * f64::from(variances[i])).abs() < 0.02,
                "{between:?} {variances:?}"
            );
        }
    }
}
