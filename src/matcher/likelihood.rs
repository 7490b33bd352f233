//! The score of two-covariance PLDA (Ioffe, 2006): the log likelihood ratio of a probe being mated with a
//! template, against its being non-mated.
//!
//! On an axis with between-class variance ψ and within-class variance 1, take a template of n rows with the
//! mean m. The mean of k mated probe rows follows N(a·m, τ·(1/k + a/n)), where a = nψ / (nψ + 1) and τ is
//! that person's own within-class variance. A non-mated one follows N(0, 1/k + ψ). The log ratio is linear in
//! the probe's values and in their squares.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::linalg::Packed;

/// Further rows still improve a template's mean, but it is scored as if it had this many.
pub(super) const MAX_TEMPLATE_SIZE: usize = 32;

/// n: the number of rows that a template is scored as, up to [`MAX_TEMPLATE_SIZE`]. It holds n - 1, to index
/// tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct TemplateSize(u8);

impl TemplateSize {
    pub(super) fn of(rows: u64) -> Self {
        Self(rows.clamp(1, MAX_TEMPLATE_SIZE as u64) as u8 - 1)
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        usize::from(self.0) % MAX_TEMPLATE_SIZE
    }

    pub(super) fn rows(self) -> usize {
        self.index() + 1
    }
}

/// k: the number of rows that a probe is scored as. It is a power of two, and each has its own thresholds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ProbeSize(u8);

impl ProbeSize {
    pub(super) const ONE: Self = Self(0);
    pub(super) const ALL: [Self; 5] = [Self(0), Self(1), Self(2), Self(3), Self(4)];

    /// The largest size that `rows` fill.
    pub(super) fn within(rows: usize) -> Self {
        Self::ALL[(rows.max(1).ilog2() as usize).min(Self::ALL.len() - 1)]
    }

    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    pub(super) fn rows(self) -> usize {
        1 << self.0
    }
}

/// The template's side of a comparison.
#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    pub(super) mean: &'a [f32],
    pub(super) template_size: TemplateSize,
    /// τ: the person's within-class variance, relative to the pooled one.
    pub(super) variance: f64,
}

/// The probe's side of a comparison: a value and a square for each axis, for one or more probes of one size.
#[derive(Clone, Copy)]
pub(super) struct Probes<'a> {
    pub(super) values: &'a [f32],
    pub(super) squares: &'a [f32],
}

/// The mated and the non-mated distribution of a probe on one axis.
#[derive(Clone, Copy)]
struct Axis {
    /// a: the posterior mean of the person is this times the template's mean.
    mean_weight: f64,
    mated_precision: f64,
    non_mated_precision: f64,
}

impl Axis {
    #[inline(always)]
    fn new(between: f32, template_size: TemplateSize, size: ProbeSize) -> Self {
        let between = f64::from(between);
        let rows = template_size.rows() as f64;
        let probe_noise = 1.0 / size.rows() as f64;
        let posterior_variance = between / (rows * between + 1.0);
        Self {
            mean_weight: rows * posterior_variance,
            mated_precision: 1.0 / (probe_noise + posterior_variance),
            non_mated_precision: 1.0 / (probe_noise + between),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Likelihood {
    /// ψ for each axis.
    between: Vec<f32>,
    /// For each probe size and template size, the log determinant of the non-mated covariance over the mated
    /// one.
    log_determinants: [[f64; MAX_TEMPLATE_SIZE]; ProbeSize::ALL.len()],
}

impl Likelihood {
    pub(super) fn new(between: &[f32]) -> Self {
        /// So many ratios can be multiplied without overflow, to share one logarithm.
        const FACTORS: usize = 16;
        let log_determinant = |template_size: TemplateSize, size: ProbeSize| {
            let ratio = |&between: &f32| {
                let axis = Axis::new(between, template_size, size);
                axis.mated_precision / axis.non_mated_precision
            };
            between.chunks(FACTORS).map(|axes| libm::log(axes.iter().map(ratio).product())).sum()
        };
        let by_template_size = |size| {
            std::array::from_fn(|template_size| log_determinant(TemplateSize(template_size as u8), size))
        };
        Self { between: between.to_vec(), log_determinants: ProbeSize::ALL.map(by_template_size) }
    }

    pub(super) fn rank(&self) -> usize {
        self.between.len()
    }

    /// The expected mated score of a one-row probe, if the model is true.
    pub(super) fn expected_score(&self, template_size: TemplateSize) -> f64 {
        0.5 * self.log_determinants[0][template_size.index()]
    }

    /// The score of one probe, in `f64`.
    pub(super) fn score(&self, person: Reference, probe: Probes, size: ProbeSize) -> f64 {
        /// Partial sums, which make the order of additions the same for any width of vector.
        const SUMS: usize = 8;
        let rank = self.rank();
        let (mean, values, squares) = (&person.mean[..rank], &probe.values[..rank], &probe.squares[..rank]);
        let precision = person.variance.recip();
        let mut sums = [0.0; SUMS];
        vectorized!(Kernels::chosen(), _simd => {
            let mut terms = [0.0; 8 * SUMS];
            for first in (0..rank).step_by(terms.len()) {
                let axes = self.between[first..].iter().zip(&mean[first..]);
                let probe = values[first..].iter().zip(&squares[first..]);
                terms.fill(0.0);
                for ((term, (&between, &mean)), (&value, &square)) in terms.iter_mut().zip(axes).zip(probe) {
                    let axis = Axis::new(between, person.template_size, size);
                    let expected = axis.mean_weight * f64::from(mean);
                    let distance = f64::from(square) + expected * (expected - 2.0 * f64::from(value));
                    *term = axis.non_mated_precision * f64::from(square) - precision * axis.mated_precision * distance;
                }
                for terms in terms.as_chunks::<SUMS>().0 {
                    for (sum, term) in sums.iter_mut().zip(terms) {
                        *sum += term;
                    }
                }
            }
        });
        0.5 * (sums.iter().sum::<f64>() + self.constant(person, size))
    }

    /// Writes the weights of a probe's values in the score against `person`, and returns the other terms that
    /// depend on the person.
    pub(super) fn linear_form(&self, person: Reference, size: ProbeSize, weights: &mut [f32]) -> PersonTerms {
        let precision = person.variance.recip();
        let mut offset = self.constant(person, size);
        for ((&between, &mean), weight) in self.between.iter().zip(person.mean).zip(weights) {
            let axis = Axis::new(between, person.template_size, size);
            let expected = axis.mean_weight * f64::from(mean);
            let exact = precision * axis.mated_precision * expected;
            *weight = exact as f32;
            offset -= exact * expected;
        }
        PersonTerms {
            offset: (0.5 * offset) as f32,
            precision: precision as f32,
            template_size: person.template_size,
        }
    }

    fn constant(&self, person: Reference, size: ProbeSize) -> f64 {
        self.log_determinants[size.index()][person.template_size.index()]
            - self.rank() as f64 * libm::log(person.variance)
    }
}

/// The part of a score that depends on the person alone, and what selects and scales the probe's part.
#[derive(Clone, Copy, Debug)]
pub(super) struct PersonTerms {
    pub(super) offset: f32,
    /// 1/τ.
    pub(super) precision: f32,
    pub(super) template_size: TemplateSize,
}

/// The part of a score that depends on the probe's squares: `non_mated + precision * mated[template_size]`.
pub(super) struct ProbeTerms {
    /// None is above 0.
    pub(super) mated: [f32; MAX_TEMPLATE_SIZE],
    pub(super) non_mated: f32,
}

/// For each axis, the weights of a probe's square in its [`ProbeTerms`].
#[derive(Clone, Debug)]
pub(super) struct SquareWeights(Vec<([f32; MAX_TEMPLATE_SIZE], f32)>);

impl SquareWeights {
    pub(super) fn new(likelihood: &Likelihood, size: ProbeSize) -> Result<Self> {
        let weights = |&between: &f32| {
            let mated = |template_size| {
                (-0.5 * Axis::new(between, TemplateSize(template_size as u8), size).mated_precision) as f32
            };
            (
                std::array::from_fn(mated),
                (0.5 * Axis::new(between, TemplateSize(0), size).non_mated_precision) as f32,
            )
        };
        buffer::collect(likelihood.between.iter().map(weights)).map(Self)
    }

    pub(super) fn apply(&self, squares: &[f32]) -> ProbeTerms {
        vectorized!(Kernels::chosen(), simd => self.sums(simd, squares))
    }

    #[inline(always)]
    fn sums<S: Simd>(&self, simd: S, squares: &[f32]) -> ProbeTerms {
        let (mut mated, mut non_mated) = ([f32x16::splat(simd, 0.0); MAX_TEMPLATE_SIZE / 16], 0.0);
        for (&square, weights) in squares.iter().zip(&self.0) {
            for (sum, weights) in mated.iter_mut().zip(weights.0.as_chunks().0) {
                *sum += f32x16::load_array_ref(simd, weights) * square;
            }
            non_mated += weights.1 * square;
        }
        ProbeTerms {
            mated: std::array::from_fn(|template_size| mated[template_size / 16][template_size % 16]),
            non_mated,
        }
    }
}

/// A fixed set of people, laid out to score many probes of one size against them all, in `f32`.
#[derive(Clone, Debug)]
pub(super) struct TemplateMatrix {
    rank: usize,
    weights: Packed,
    people: Vec<PersonTerms>,
    square_weights: SquareWeights,
}

impl TemplateMatrix {
    /// There is at least one person.
    pub(super) fn new<'a>(
        likelihood: &Likelihood,
        people: impl ExactSizeIterator<Item = Reference<'a>>,
        size: ProbeSize,
    ) -> Result<Self> {
        let rank = likelihood.rank();
        let mut weights = buffer::table(people.len(), rank)?;
        let forms = people.zip(weights.chunks_mut(rank));
        let people = buffer::collect(forms.map(|(person, out)| likelihood.linear_form(person, size, out)))?;
        Ok(Self {
            rank,
            weights: Packed::from_columns(&weights, rank)?,
            people,
            square_weights: SquareWeights::new(likelihood, size)?,
        })
    }

    pub(super) fn people(&self) -> usize {
        self.people.len()
    }

    /// Writes each probe's score against each person, probe after probe.
    pub(super) fn score(&self, probes: Probes, out: &mut [f64]) {
        self.weights.multiply_in_pieces(probes.values, &mut |probe, first, dots| {
            for (out, &dot) in out[probe * self.people() + first..].iter_mut().zip(dots) {
                *out = dot.into();
            }
        });
        for (squares, out) in probes.squares.chunks(self.rank).zip(out.chunks_mut(self.people())) {
            let terms = self.square_weights.apply(squares);
            for (out, person) in out.iter_mut().zip(&self.people) {
                let rest = person.offset + person.precision * terms.mated[person.template_size.index()];
                *out += f64::from(rest + terms.non_mated);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BETWEEN: [f32; 2] = [2.5, 0.25];
    const MEAN: [f32; 2] = [1.5, -0.5];
    const PROBE: [f32; 2] = [0.75, 2.0];

    /// The exact score, once the matrix has agreed with it.
    fn score(rows: u64, size: ProbeSize, variance: f64) -> f64 {
        let likelihood = Likelihood::new(&BETWEEN);
        let person = Reference { mean: &MEAN, template_size: TemplateSize::of(rows), variance };
        let probe = Probes { values: &PROBE, squares: &PROBE.map(|x| x * x) };
        let mut fast = [0.0];
        TemplateMatrix::new(&likelihood, [person].into_iter(), size).unwrap().score(probe, &mut fast);
        let exact = likelihood.score(person, probe, size);
        assert!((fast[0] - exact).abs() < 1e-4);
        exact
    }

    #[test]
    fn the_score_is_the_ratio_of_joint_to_separate_densities() {
        for size in ProbeSize::ALL {
            let axis = |axis: usize| {
                let [shared, m, x] = [BETWEEN, MEAN, PROBE].map(|values| f64::from(values[axis]));
                let (of_mean, of_probe) = (shared + 1.0 / 3.0, shared + 1.0 / size.rows() as f64);
                let log_density = |covariance: f64| {
                    let determinant = of_mean * of_probe - covariance * covariance;
                    let form = (of_probe * m * m - 2.0 * covariance * m * x + of_mean * x * x) / determinant;
                    -0.5 * (form + determinant.ln())
                };
                log_density(shared) - log_density(0.0)
            };
            assert!((score(3, size, 1.0) - axis(0) - axis(1)).abs() < 1e-12);
        }
    }

    #[test]
    fn a_persons_own_variance_widens_their_density() {
        let log_normal = |x: f64, variance: f64| -0.5 * (x * x / variance + variance.ln());
        let axis = |axis: usize| {
            let [between, m, x] = [BETWEEN, MEAN, PROBE].map(|values| f64::from(values[axis]));
            let mean_weight = 4.0 * between / (4.0 * between + 1.0);
            log_normal(x - mean_weight * m, 1.2 * (1.0 + mean_weight / 4.0)) - log_normal(x, 1.0 + between)
        };
        assert!((score(4, ProbeSize::ONE, 1.2) - axis(0) - axis(1)).abs() < 1e-12);
    }
}
