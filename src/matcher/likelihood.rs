//! The score: the log of how much likelier a probe is to come from a given person than from anyone.
//!
//! On an axis where people differ with variance ψ, a person whose n rows have the mean m gives probes
//! from N(a·m, 1 + a/n), where a = nψ / (nψ + 1). Strangers give N(0, 1 + ψ). The log ratio is a dot
//! product of the probe with weights, plus a term of the person, plus a term of the probe.

use crate::Result;
use crate::exec::buffer;
use crate::linalg::Packed;

/// Further rows improve a person's mean, but no longer change how far it is trusted.
pub(super) const TRUSTED_ROWS: usize = 32;

/// How far a mean is trusted: its rows, up to [`TRUSTED_ROWS`], less one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Trust(u8);

impl Trust {
    pub(super) fn of(rows: u64) -> Self {
        Self(rows.clamp(1, TRUSTED_ROWS as u64) as u8 - 1)
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        usize::from(self.0) % TRUSTED_ROWS
    }
}

/// The coefficients of one axis.
#[derive(Clone, Copy, Debug)]
struct Terms {
    cross: f64,
    mean_squared: f64,
    probe_squared: f64,
    constant: f64,
}

impl Terms {
    fn new(between: f64, rows: f64) -> Self {
        let reliance = rows * between / (rows * between + 1.0);
        let (own, anyone) = (1.0 + reliance / rows, 1.0 + between);
        Self {
            cross: reliance / own,
            mean_squared: -0.5 * reliance * reliance / own,
            probe_squared: 0.5 * (1.0 / anyone - 1.0 / own),
            constant: 0.5 * libm::log(anyone / own),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Likelihood {
    /// For each trust, the terms of each axis.
    terms: [Vec<Terms>; TRUSTED_ROWS],
    /// For each axis, `probe_squared` at each trust.
    probe_squared: Vec<[f32; TRUSTED_ROWS]>,
}

impl Likelihood {
    pub(super) fn new(between: &[f32]) -> Self {
        let terms: [Vec<Terms>; TRUSTED_ROWS] = std::array::from_fn(|trust| {
            between.iter().map(|&variance| Terms::new(variance.into(), (trust + 1) as f64)).collect()
        });
        let by_trust = |axis: usize| terms.each_ref().map(|terms| terms[axis].probe_squared as f32);
        Self { probe_squared: (0..between.len()).map(by_trust).collect(), terms }
    }

    pub(super) fn rank(&self) -> usize {
        self.probe_squared.len()
    }

    /// The exact score.
    pub(super) fn score(&self, mean: &[f32], trust: Trust, probe: &[f32]) -> f64 {
        let axis = |((terms, &mean), &probe): ((&Terms, &f32), &f32)| {
            let (m, x) = (f64::from(mean), f64::from(probe));
            x * (terms.cross * m + terms.probe_squared * x) + (terms.mean_squared * m * m + terms.constant)
        };
        self.terms[trust.index()].iter().zip(mean).zip(probe).map(axis).sum()
    }

    /// Writes a person's weights, and returns the person's term.
    pub(super) fn linear_form(&self, mean: &[f32], trust: Trust, weights: &mut [f32]) -> f32 {
        let mut offset = 0.0;
        for ((terms, &mean), weight) in self.terms[trust.index()].iter().zip(mean).zip(weights) {
            let mean = f64::from(mean);
            *weight = (terms.cross * mean) as f32;
            offset += terms.mean_squared * mean * mean + terms.constant;
        }
        offset as f32
    }

    /// The probe's term, at each trust. None is above 0.
    pub(super) fn probe_terms(&self, probe: &[f32]) -> [f32; TRUSTED_ROWS] {
        let mut sums = [0.0; TRUSTED_ROWS];
        for (x, factors) in probe.iter().zip(&self.probe_squared) {
            sums.iter_mut().zip(factors).for_each(|(sum, factor)| *sum += factor * (x * x));
        }
        sums
    }
}

/// A fixed set of people, laid out to score many probes against them all, in `f32`.
#[derive(Clone, Debug)]
pub(super) struct Lineup {
    weights: Packed,
    offsets: Vec<f32>,
    trusts: Vec<Trust>,
}

impl Lineup {
    /// `means` holds a point for each of `rows`, of which there is at least one.
    pub(super) fn new(likelihood: &Likelihood, means: &[f32], rows: &[u64]) -> Result<Self> {
        let rank = likelihood.rank();
        let trusts = buffer::collect(rows.iter().map(|&rows| Trust::of(rows)))?;
        let mut weights = buffer::table(rows.len(), rank)?;
        let people = means.chunks(rank).zip(&trusts).zip(weights.chunks_mut(rank));
        let offsets =
            buffer::collect(people.map(|((mean, &trust), out)| likelihood.linear_form(mean, trust, out)))?;
        Ok(Self { weights: Packed::from_columns(&weights, rank)?, offsets, trusts })
    }

    pub(super) fn people(&self) -> usize {
        self.offsets.len()
    }

    /// Writes each probe's score against each person, probe after probe.
    pub(super) fn score(&self, likelihood: &Likelihood, probes: &[f32], out: &mut [f64]) {
        self.weights.multiply_in_pieces(probes, &mut |probe, first, dots| {
            let out = out[probe * self.people() + first..].iter_mut().zip(dots).zip(&self.offsets[first..]);
            out.for_each(|((out, dot), offset)| *out = f64::from(dot + offset));
        });
        for (probe, out) in probes.chunks(likelihood.rank()).zip(out.chunks_mut(self.people())) {
            let terms = likelihood.probe_terms(probe).map(f64::from);
            out.iter_mut().zip(&self.trusts).for_each(|(out, trust)| *out += terms[trust.index()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_score_is_the_ratio_of_joint_to_separate_densities() {
        let (between, mean, probe, rows) = ([2.5_f32, 0.25], [1.5_f32, -0.5], [0.75_f32, 2.0], 3);
        let axis = |axis: usize| {
            let (shared, m, x) = (f64::from(between[axis]), f64::from(mean[axis]), f64::from(probe[axis]));
            let (of_mean, of_probe) = (shared + 1.0 / rows as f64, shared + 1.0);
            let log_density = |covariance: f64| {
                let determinant = of_mean * of_probe - covariance * covariance;
                let form = (of_probe * m * m - 2.0 * covariance * m * x + of_mean * x * x) / determinant;
                -0.5 * (form + determinant.ln())
            };
            log_density(shared) - log_density(0.0)
        };
        let likelihood = Likelihood::new(&between);
        let exact = likelihood.score(&mean, Trust::of(rows), &probe);
        assert!((exact - axis(0) - axis(1)).abs() < 1e-12);
        let mut fast = [0.0];
        Lineup::new(&likelihood, &mean, &[rows]).unwrap().score(&likelihood, &probe, &mut fast);
        assert!((fast[0] - exact).abs() < 1e-5);
    }
}
