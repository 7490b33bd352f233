//! The score of two-covariance PLDA (Ioffe, 2006): the log likelihood ratio of a probe being mated with a
//! template, against its being non-mated.
//!
//! Both are means of points. The *weight* of a mean is the number of independent rows that it is worth. On an axis
//! with between-class variance ψ and within-class variance 1, take a template of weight n with the mean m. A mated
//! probe of weight k follows N(a·m, τ·(1/k + a/n)), where a = nψ / (nψ + 1) and τ is that person's own
//! within-class variance. A non-mated one follows N(0, 1/k + ψ). The log ratio is linear in the probe's values and
//! in their squares.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8};
use serde::{Deserialize, Serialize};

use super::MAX_AXES;
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::linalg::Packed;

/// The number of weights that a template can be scored with.
pub(crate) const TEMPLATE_SIZES: usize = 32;

/// A template's place in a rising list of weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TemplateSize(u8);

impl TemplateSize {
    /// The weights of 1 to 32 independent rows.
    pub(crate) const WHOLE_ROWS: [f32; TEMPLATE_SIZES] = {
        let (mut weights, mut index) = ([0.0; TEMPLATE_SIZES], 0);
        while index < TEMPLATE_SIZES {
            weights[index] = (index + 1) as f32;
            index += 1;
        }
        weights
    };

    /// The size among [`WHOLE_ROWS`](Self::WHOLE_ROWS).
    pub(crate) fn of_rows(rows: u64) -> Self {
        Self::at(rows.clamp(1, TEMPLATE_SIZES as u64) as usize - 1)
    }

    pub(crate) fn at(index: usize) -> Self {
        Self(index as u8)
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % TEMPLATE_SIZES
    }
}

/// The map from the model's own scores to calibrated ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CalibrationLine {
    /// It is above 0.
    pub(crate) slope: f32,
    pub(crate) offset: f32,
}

impl CalibrationLine {
    pub(crate) const IDENTITY: Self = Self { slope: 1.0, offset: 0.0 };

    pub(crate) fn apply(self, score: f64) -> f64 {
        f64::from(self.slope) * score + f64::from(self.offset)
    }
}

/// The template's side of a comparison.
#[derive(Clone, Copy)]
pub(crate) struct Reference<'a> {
    pub(crate) mean: &'a [f32],
    pub(crate) size: TemplateSize,
    /// τ: the person's within-class variance, relative to the pooled one.
    pub(crate) variance: f64,
}

/// The probe's side of a comparison: a value and a square for each axis, for one or more probes of one weight.
#[derive(Clone, Copy)]
pub(crate) struct Probes<'a> {
    pub(crate) values: &'a [f32],
    pub(crate) squares: &'a [f32],
}

/// The mated and the non-mated distribution of a probe on one axis.
#[derive(Clone, Copy)]
pub(crate) struct AxisDistributions {
    /// a: the posterior mean of the person is this times the template's mean.
    pub(crate) mean_weight: f64,
    pub(crate) mated_precision: f64,
    pub(crate) non_mated_precision: f64,
}

impl AxisDistributions {
    #[inline(always)]
    fn new(between: f32, template_weight: f32, probe_noise: f64) -> Self {
        let (between, weight) = (f64::from(between), f64::from(template_weight));
        let posterior_variance = between / (weight * between + 1.0);
        Self {
            mean_weight: weight * posterior_variance,
            mated_precision: 1.0 / (probe_noise + posterior_variance),
            non_mated_precision: 1.0 / (probe_noise + between),
        }
    }

    /// Twice this axis's part of a score, but for a constant. `precision` is 1/τ.
    #[inline(always)]
    pub(crate) fn term(self, mean: f32, precision: f64, value: f32, square: f32) -> f64 {
        let expected = self.mean_weight * f64::from(mean);
        let distance = f64::from(square) + expected * (expected - 2.0 * f64::from(value));
        self.non_mated_precision * f64::from(square) - precision * self.mated_precision * distance
    }
}

/// Scores probes of one weight against templates of any size.
#[derive(Clone, Debug)]
pub(crate) struct Likelihood {
    /// ψ for each axis.
    between: Vec<f32>,
    template_weights: [f32; TEMPLATE_SIZES],
    /// 1/k.
    probe_noise: f64,
    /// For each size, the log determinant of the non-mated covariance over the mated one.
    log_determinants: [f64; TEMPLATE_SIZES],
    /// For each axis, the weights of a probe's square in its [`ProbeTerms`].
    square_weights: Arc<Vec<([f32; TEMPLATE_SIZES], f32)>>,
    /// For each size.
    pub(crate) lines: [CalibrationLine; TEMPLATE_SIZES],
}

impl Likelihood {
    pub(crate) fn new(
        between: &[f32],
        template_weights: &[f32; TEMPLATE_SIZES],
        probe_weight: f64,
    ) -> Result<Self> {
        /// So many ratios can be multiplied without overflow, to share one logarithm.
        const FACTORS: usize = 16;
        let probe_noise = probe_weight.recip();
        let log_determinant = |weight: f32| {
            let ratio = |&between: &f32| {
                let axis = AxisDistributions::new(between, weight, probe_noise);
                axis.mated_precision / axis.non_mated_precision
            };
            between.chunks(FACTORS).map(|axes| libm::log(axes.iter().map(ratio).product())).sum()
        };
        let square_weights = |&between: &f32| {
            let axes = template_weights.map(|weight| AxisDistributions::new(between, weight, probe_noise));
            (
                axes.map(|axis| (-0.5 * axis.mated_precision) as f32),
                (0.5 * axes[0].non_mated_precision) as f32,
            )
        };
        Ok(Self {
            between: between.to_vec(),
            template_weights: *template_weights,
            probe_noise,
            log_determinants: template_weights.map(log_determinant),
            square_weights: Arc::new(buffer::collect(between.iter().map(square_weights))?),
            lines: [CalibrationLine::IDENTITY; TEMPLATE_SIZES],
        })
    }

    pub(crate) fn axis_count(&self) -> usize {
        self.between.len()
    }

    #[inline(always)]
    pub(crate) fn axes(&self, size: TemplateSize) -> impl Iterator<Item = AxisDistributions> + Clone {
        let weight = self.template_weights[size.index()];
        self.between.iter().map(move |&between| AxisDistributions::new(between, weight, self.probe_noise))
    }

    /// The expected mated score, if the model is true.
    pub(crate) fn expected_score(&self, size: TemplateSize) -> f64 {
        0.5 * self.log_determinants[size.index()]
    }

    /// The model's own score of one probe, in `f64`.
    pub(crate) fn raw_score(&self, person: Reference, probe: Probes) -> f64 {
        /// Partial sums, which make the order of additions the same for any width of vector.
        const SUMS: usize = 8;
        let axis_count = self.axis_count();
        let (mean, values, squares) =
            (&person.mean[..axis_count], &probe.values[..axis_count], &probe.squares[..axis_count]);
        let (weight, precision) = (self.template_weights[person.size.index()], person.variance.recip());
        let mut sums = [0.0; SUMS];
        vectorized!(Kernels::chosen(), _simd => {
            let mut terms = [0.0; 8 * SUMS];
            for first in (0..axis_count).step_by(terms.len()) {
                let axes = self.between[first..].iter().zip(&mean[first..]);
                let probe = values[first..].iter().zip(&squares[first..]);
                terms.fill(0.0);
                for ((term, (&between, &mean)), (&value, &square)) in terms.iter_mut().zip(axes).zip(probe) {
                    let axis = AxisDistributions::new(between, weight, self.probe_noise);
                    *term = axis.term(mean, precision, value, square);
                }
                for terms in terms.as_chunks::<SUMS>().0 {
                    for (sum, term) in sums.iter_mut().zip(terms) {
                        *sum += term;
                    }
                }
            }
        });
        0.5 * (sums.iter().sum::<f64>() + self.constant(person))
    }

    /// Writes the weights of a probe's values in the calibrated score against `person`, and returns the other
    /// terms that depend on the person.
    pub(crate) fn linear_form(&self, person: Reference, weights: &mut [f32]) -> PersonTerms {
        let (precision, line) = (person.variance.recip(), self.lines[person.size.index()]);
        let (weight, axis_count) = (self.template_weights[person.size.index()], self.axis_count());
        let (between, mean, weights) =
            (&self.between[..axis_count], &person.mean[..axis_count], &mut weights[..axis_count]);
        let mut terms = [0.0; MAX_AXES];
        let sum = vectorized!(Kernels::chosen(), simd => {
            let used = &mut terms[..axis_count];
            for at in 0..axis_count {
                let axis = AxisDistributions::new(between[at], weight, self.probe_noise);
                let expected = axis.mean_weight * f64::from(mean[at]);
                let exact = precision * axis.mated_precision * expected;
                (weights[at], used[at]) = (line.slope * exact as f32, exact * expected);
            }
            let mut sums = f64x8::splat(simd, 0.0);
            for terms in &terms.as_chunks().0[..axis_count.div_ceil(8)] {
                sums += f64x8::load_array_ref(simd, terms);
            }
            sums.reduce_sum()
        });
        let offset = self.constant(person) - sum;
        PersonTerms {
            offset: line.apply(0.5 * offset) as f32,
            precision: precision as f32,
            size: person.size,
        }
    }

    /// The terms of a calibrated score that depend on one probe's `squares`.
    pub(crate) fn probe_terms(&self, squares: &[f32]) -> ProbeTerms {
        vectorized!(Kernels::chosen(), simd => self.sum_squares(simd, squares))
    }

    #[inline(always)]
    fn sum_squares<S: Simd>(&self, simd: S, squares: &[f32]) -> ProbeTerms {
        let (mut mated, mut non_mated) = ([f32x16::splat(simd, 0.0); TEMPLATE_SIZES / 16], 0.0);
        for (&square, weights) in squares.iter().zip(&*self.square_weights) {
            for (sum, weights) in mated.iter_mut().zip(weights.0.as_chunks().0) {
                *sum += f32x16::load_array_ref(simd, weights) * square;
            }
            non_mated += weights.1 * square;
        }
        ProbeTerms {
            mated: std::array::from_fn(|size| self.lines[size].slope * mated[size / 16][size % 16]),
            non_mated: self.lines.map(|line| line.slope * non_mated),
        }
    }

    fn constant(&self, person: Reference) -> f64 {
        self.log_determinants[person.size.index()] - self.axis_count() as f64 * libm::log(person.variance)
    }
}

/// The part of a score that depends on the person alone, and what selects and scales the probe's part.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PersonTerms {
    pub(crate) offset: f32,
    /// 1/τ.
    pub(crate) precision: f32,
    pub(crate) size: TemplateSize,
}

/// For each size of template, the part of a score that depends on the probe's squares:
/// `non_mated + precision * mated`.
pub(crate) struct ProbeTerms {
    /// None is above 0.
    pub(crate) mated: [f32; TEMPLATE_SIZES],
    pub(crate) non_mated: [f32; TEMPLATE_SIZES],
}

impl ProbeTerms {
    /// All of a score but the product of the probe's values and the person's weights.
    #[inline(always)]
    pub(crate) fn with(&self, person: PersonTerms) -> f32 {
        let size = person.size.index();
        person.offset + person.precision * self.mated[size] + self.non_mated[size]
    }
}

/// A fixed set of people, laid out to score many probes of one weight against them all, in `f32`.
#[derive(Clone, Debug)]
pub(crate) struct TemplateMatrix {
    weights: Packed,
    people: Vec<PersonTerms>,
    likelihood: Likelihood,
}

impl TemplateMatrix {
    /// There is at least one person.
    pub(crate) fn new<'a>(
        likelihood: &Likelihood,
        people: impl ExactSizeIterator<Item = Reference<'a>>,
    ) -> Result<Self> {
        let axis_count = likelihood.axis_count();
        let mut weights = buffer::table(people.len(), axis_count)?;
        let forms = people.zip(weights.chunks_mut(axis_count));
        let people = buffer::collect(forms.map(|(person, out)| likelihood.linear_form(person, out)))?;
        Ok(Self {
            weights: Packed::from_columns(&weights, axis_count)?,
            people,
            likelihood: likelihood.clone(),
        })
    }

    pub(crate) fn people(&self) -> usize {
        self.people.len()
    }

    /// Writes each probe's calibrated score against each person, probe after probe.
    pub(crate) fn score(&self, probes: Probes, out: &mut [f64]) {
        self.weights.multiply_in_pieces(probes.values, &mut |probe, first, dots| {
            for (out, &dot) in out[probe * self.people() + first..].iter_mut().zip(dots) {
                *out = dot.into();
            }
        });
        for (squares, out) in
            probes.squares.chunks(self.likelihood.axis_count()).zip(out.chunks_mut(self.people()))
        {
            let terms = self.likelihood.probe_terms(squares);
            for (out, &person) in out.iter_mut().zip(&self.people) {
                *out += f64::from(terms.with(person));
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

    /// The raw score, once the matrix has agreed with the calibrated one.
    fn score(rows: u64, probe_weight: f64, variance: f64) -> f64 {
        let mut likelihood = Likelihood::new(&BETWEEN, &TemplateSize::WHOLE_ROWS, probe_weight).unwrap();
        likelihood.lines =
            std::array::from_fn(|size| CalibrationLine { slope: 1.0 / (size + 1) as f32, offset: 3.0 });
        let person = Reference { mean: &MEAN, size: TemplateSize::of_rows(rows), variance };
        let probe = Probes { values: &PROBE, squares: &PROBE.map(|x| x * x) };
        let mut fast = [0.0];
        TemplateMatrix::new(&likelihood, [person].into_iter()).unwrap().score(probe, &mut fast);
        assert!(
            (fast[0] - likelihood.lines[person.size.index()].apply(likelihood.raw_score(person, probe)))
                .abs()
                < 1e-4
        );
        likelihood.raw_score(person, probe)
    }

    #[test]
    fn the_score_is_the_ratio_of_joint_to_separate_densities() {
        for weight in [1.0, 1.54, 16.0] {
            let axis = |axis: usize| {
                let [shared, m, x] = [BETWEEN, MEAN, PROBE].map(|values| f64::from(values[axis]));
                let (of_mean, of_probe) = (shared + 1.0 / 3.0, shared + 1.0 / weight);
                let log_density = |covariance: f64| {
                    let determinant = of_mean * of_probe - covariance * covariance;
                    let form = (of_probe * m * m - 2.0 * covariance * m * x + of_mean * x * x) / determinant;
                    -0.5 * (form + determinant.ln())
                };
                log_density(shared) - log_density(0.0)
            };
            assert!((score(3, weight, 1.0) - axis(0) - axis(1)).abs() < 1e-12);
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
        assert!((score(4, 1.0, 1.2) - axis(0) - axis(1)).abs() < 1e-12);
    }
}
