//! An 8-bit copy of every template, which bounds its score from above.
//!
//! A search reads a quarter of the bytes of an `f32` scan, and scores exactly only the people whose
//! bound reaches the best found so far. With weights w and a probe x rounded to ŵ and x̂,
//! w·x ≤ ŵ·x̂ + |w − ŵ||x| + |ŵ||x − x̂|.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, i32x16};
use zeroize::{DefaultIsZeroes, Zeroize};

use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::plda::{Likelihood, MAX_RANK, PersonTerms, ProbeTerms, Probes, Reference, TemplateSize};

/// The people in a block, one a lane.
const LANES: usize = 32;
const CODE_RANGE: f32 = i8::MAX as f32;
/// [`MAX_RANK`] products of this and a code fit an `i32`.
const PROBE_RANGE: f32 = i16::MAX as f32;
/// Exceeds |x − x̂| / |x|, which is at most √[`MAX_RANK`] / 2 / [`PROBE_RANGE`], together with the
/// relative error of any `f32` sum here.
const ROUNDING: f32 = 4.5e-4;

/// Two axes of each person in a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Codes([i8; 2 * LANES]);

impl Default for Codes {
    fn default() -> Self {
        Self([0; 2 * LANES])
    }
}

impl DefaultIsZeroes for Codes {}

/// Each block has its own allocation, so that growth neither moves codes nor leaves copies of them.
#[derive(Default)]
struct CodeBlock {
    codes: Vec<Codes>,
    steps: [f32; LANES],
    offsets: [f32; LANES],
    /// The most that the dot product can be off by, for a probe of length 1.
    error_bounds: [f32; LANES],
    precisions: [f32; LANES],
    template_sizes: [TemplateSize; LANES],
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        self.codes.zeroize();
    }
}

#[derive(Default)]
pub(super) struct Index {
    blocks: Vec<CodeBlock>,
    len: usize,
}

impl Index {
    pub(super) fn push(&mut self, likelihood: &Likelihood, person: Reference) -> Result<()> {
        if self.len.is_multiple_of(LANES) {
            let mut block = CodeBlock::default();
            block.codes = buffer::filled(Codes::default(), likelihood.rank().div_ceil(2))?;
            buffer::push(&mut self.blocks, block)?;
        }
        self.len += 1;
        self.set(self.len - 1, likelihood, person);
        Ok(())
    }

    pub(super) fn set(&mut self, slot: usize, likelihood: &Likelihood, person: Reference) {
        let (block, lane) = (&mut self.blocks[slot / LANES], slot % LANES);
        let weights = &mut [0.0; MAX_RANK][..likelihood.rank()];
        let terms = likelihood.linear_form(person, weights);
        let step = step_for(weights, CODE_RANGE);
        let code = |weight: f32| (weight / step).round() as i8;
        for (axis, &weight) in weights.iter().enumerate() {
            block.codes[axis / 2].0[2 * lane + axis % 2] = code(weight);
        }
        let error = length(weights.iter().map(|&weight| weight - step * f32::from(code(weight))));
        block.steps[lane] = step;
        block.offsets[lane] = raised(terms.offset);
        block.error_bounds[lane] = error + ROUNDING * (length(weights.iter().copied()) + error);
        block.precisions[lane] = terms.precision;
        block.template_sizes[lane] = terms.size;
    }

    /// Erases the last slot.
    pub(super) fn pop(&mut self) {
        self.len -= 1;
        let (block, lane) = (&mut self.blocks[self.len / LANES], self.len % LANES);
        block.codes.iter_mut().for_each(|codes| codes.0[2 * lane..][..2].fill(0));
        (block.steps[lane], block.offsets[lane], block.error_bounds[lane]) = (0.0, 0.0, 0.0);
        (block.precisions[lane], block.template_sizes[lane]) = (0.0, TemplateSize::default());
        self.blocks.truncate(self.len.div_ceil(LANES));
    }

    /// Calls `visit`, in order, with every slot that might score `cutoff` against a probe of one row.
    /// What it returns is the new cutoff.
    pub(super) fn scan(
        &self,
        kernels: Kernels,
        likelihood: &Likelihood,
        probe: Probes,
        cutoff: f64,
        visit: &mut dyn FnMut(usize) -> f64,
    ) {
        let probe = QuantisedProbe::new(likelihood, probe);
        let mut cutoff = (cutoff as f32).next_down();
        vectorized!(kernels, simd => {
            for (block, first) in self.blocks.iter().zip((0..).step_by(LANES)) {
                let bounds = block.bounds(simd, &probe);
                if bounds.iter().fold(false, |any, &bound| any | (bound >= cutoff)) {
                    for (slot, bound) in (first..self.len).zip(bounds) {
                        if bound >= cutoff {
                            cutoff = (visit(slot) as f32).next_down();
                        }
                    }
                }
            }
        });
    }
}

struct QuantisedProbe {
    /// Two 16-bit axes in each.
    pairs: [i32; MAX_RANK / 2],
    step: f32,
    length: f32,
    terms: ProbeTerms,
}

impl QuantisedProbe {
    fn new(likelihood: &Likelihood, Probes { values: probe, squares }: Probes) -> Self {
        let ProbeTerms { mated, non_mated } = likelihood.probe_terms(squares);
        let step = step_for(probe, PROBE_RANGE);
        let mut pairs = [0; MAX_RANK / 2];
        for (pair, axes) in pairs.iter_mut().zip(probe.chunks(2)) {
            let [[a, b], [c, d]] =
                [0, 1].map(|at| axes.get(at).map_or(0, |x| (x / step).round() as i16).to_ne_bytes());
            *pair = i32::from_ne_bytes([a, b, c, d]);
        }
        Self {
            pairs,
            step,
            length: length(probe.iter().copied()),
            terms: ProbeTerms { mated: mated.map(raised), non_mated: non_mated.map(raised) },
        }
    }
}

impl CodeBlock {
    #[inline(always)]
    fn bounds<S: Simd>(&self, simd: S, probe: &QuantisedProbe) -> [f32; LANES] {
        let mut sums = [i32x16::splat(simd, 0); 2];
        for (codes, &pair) in self.codes.iter().zip(&probe.pairs) {
            let pair = i32x16::splat(simd, pair).bitcast();
            let (low, high) = simd.widen_i8x64(i8x64::from_slice(simd, &codes.0));
            sums[0] += simd.pairwise_dot_product_i16x32(low, pair);
            sums[1] += simd.pairwise_dot_product_i16x32(high, pair);
        }
        let mut dots = [0; LANES];
        sums[0].store_slice(&mut dots[..LANES / 2]);
        sums[1].store_slice(&mut dots[LANES / 2..]);
        let mut bounds = [0.0; LANES];
        for (lane, bound) in bounds.iter_mut().enumerate() {
            let dot = dots[lane] as f32 * probe.step * self.steps[lane];
            let (offset, precision, size) =
                (self.offsets[lane], self.precisions[lane], self.template_sizes[lane]);
            let rest = probe.terms.with(PersonTerms { offset, precision, size });
            *bound = dot + probe.length * self.error_bounds[lane] + rest;
        }
        bounds
    }
}

/// The step at which the largest of `values` is `range` steps from 0.
fn step_for(values: &[f32], range: f32) -> f32 {
    (values.iter().fold(0.0, |largest, value| value.abs().max(largest)) / range).max(f32::MIN_POSITIVE)
}

fn length(values: impl Iterator<Item = f32>) -> f32 {
    values.map(|value| f64::from(value) * f64::from(value)).sum::<f64>().sqrt() as f32
}

/// A term plus a bound on its rounding error.
fn raised(term: f32) -> f32 {
    term + ROUNDING * (term.abs() + 1.0)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::exec::random;

    #[test]
    fn bounds_are_above_exact_scores_and_close_on_every_kernel() {
        let random = &mut random::stream(1, &[]);
        for (rank, reach) in [(1, 1.0), (37, 1e-6), (100, 3.0), (MAX_RANK, 1e5)] {
            let mut point =
                |reach: f32| (0..rank).map(|_| random.random_range(-reach..reach)).collect::<Vec<_>>();
            let between = Vec::from_iter(point(4.0).iter().map(|x| x.abs()));
            let likelihood = Likelihood::new(&between, &TemplateSize::WHOLE_ROWS, 1.0).unwrap();
            let means: Vec<_> = (0..LANES).map(|_| point(reach)).collect();
            let person = |at: usize| Reference {
                mean: &means[at],
                size: TemplateSize::of_rows(at as u64),
                variance: 0.9 + at as f64 / 100.0,
            };
            let mut index = Index::default();
            (0..LANES).for_each(|at| index.push(&likelihood, person(at)).unwrap());
            for values in [point(reach), point(1.0), means[5].clone(), vec![0.0; rank]] {
                let probe =
                    Probes { values: &values, squares: &Vec::from_iter(values.iter().map(|x| x * x)) };
                let quantised = QuantisedProbe::new(&likelihood, probe);
                for kernels in Kernels::available() {
                    let bounds = vectorized!(kernels, simd => index.blocks[0].bounds(simd, &quantised));
                    for (at, bound) in bounds.into_iter().enumerate() {
                        let gap = f64::from(bound) - likelihood.raw_score(person(at), probe);
                        let size = rank as f32 * reach.max(1.0).powi(2);
                        assert!((0.0..0.01 * f64::from(size)).contains(&gap), "rank {rank}: {gap}");
                    }
                }
            }
        }
    }
}
