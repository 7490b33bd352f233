//! The cohort's templates in 8 bits an axis, so that all of them stay in the cache.

use fearless_simd::prelude::*;
use fearless_simd::{i8x64, i32x16};
use zeroize::Zeroize;

use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::plda::{Likelihood, MAX_AXES, PersonTerms, Probes, Reference};

/// The members in a block, one a lane.
const LANES: usize = 32;

/// Each has its own allocation, so that growth leaves no copies behind.
#[derive(Default)]
struct MemberBlock {
    /// For each pair of axes, both of every member.
    pairs: Vec<[i8; 2 * LANES]>,
    steps: [f32; LANES],
    terms: [PersonTerms; LANES],
}

impl Drop for MemberBlock {
    fn drop(&mut self) {
        self.pairs.zeroize();
    }
}

/// For probes of one size.
#[derive(Default)]
pub(super) struct MemberCodes(Vec<MemberBlock>);

impl MemberCodes {
    pub(super) fn reserve(&mut self, members: usize, axis_count: usize) -> Result<()> {
        while self.0.len() * LANES < members {
            let mut block = MemberBlock::default();
            block.pairs = buffer::filled([0; 2 * LANES], axis_count.div_ceil(2))?;
            buffer::push(&mut self.0, block)?;
        }
        Ok(())
    }

    pub(super) fn set(&mut self, member: usize, likelihood: &Likelihood, person: Reference) {
        let (block, lane, mut weights) = (&mut self.0[member / LANES], member % LANES, [0.0; MAX_AXES]);
        block.terms[lane] = likelihood.linear_form(person, &mut weights);
        let (step, codes) = quantise(&weights[..likelihood.axis_count()], i8::MAX.into());
        block.steps[lane] = step;
        for (pair, codes) in block.pairs.iter_mut().zip(codes) {
            pair[2 * lane..][..2].copy_from_slice(&codes.map(|code| code as i8));
        }
    }

    pub(super) fn erase(&mut self, member: usize) {
        let (block, lane) = (&mut self.0[member / LANES], member % LANES);
        block.pairs.iter_mut().for_each(|pair| pair[2 * lane..][..2].fill(0));
        (block.steps[lane], block.terms[lane]) = Default::default();
    }

    /// Writes the first members' scores. The sums are of integers, so all kernels agree.
    pub(super) fn score(&self, likelihood: &Likelihood, probe: Probes, scores: &mut [f32]) {
        // `MAX_AXES` products of 16 bits and 8 fit an `i32`.
        let (step, pairs) = quantise(probe.values, i16::MAX);
        let terms = likelihood.probe_terms(probe.squares);
        vectorized!(Kernels::chosen(), simd => {
            for (block, scores) in self.0.iter().zip(scores.chunks_mut(LANES)) {
                let mut sums = [i32x16::splat(simd, 0); 2];
                for (codes, pair) in block.pairs.iter().zip(&pairs) {
                    let [[a, b], [c, d]] = pair.map(i16::to_ne_bytes);
                    let pair = i32x16::splat(simd, i32::from_ne_bytes([a, b, c, d])).bitcast();
                    let (low, high) = simd.widen_i8x64(i8x64::from_slice(simd, codes));
                    sums[0] += simd.pairwise_dot_product_i16x32(low, pair);
                    sums[1] += simd.pairwise_dot_product_i16x32(high, pair);
                }
                let mut dots = [0; LANES];
                sums[0].store_slice(&mut dots[..LANES / 2]);
                sums[1].store_slice(&mut dots[LANES / 2..]);
                for (lane, score) in scores.iter_mut().enumerate() {
                    *score = dots[lane] as f32 * step * block.steps[lane] + terms.with(block.terms[lane]);
                }
            }
        });
    }
}

/// The step at which the largest of `values` is `range` steps from 0, and their nearest steps in pairs.
fn quantise(values: &[f32], range: i16) -> (f32, [[i16; 2]; MAX_AXES / 2]) {
    let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let (step, mut pairs) = ((largest / f32::from(range)).max(f32::MIN_POSITIVE), [[0; 2]; MAX_AXES / 2]);
    for (code, value) in pairs.as_flattened_mut().iter_mut().zip(values) {
        *code = (value / step + 0.5_f32.copysign(*value)) as i16;
    }
    (step, pairs)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::exec::random;
    use crate::plda::TemplateSize;

    #[test]
    fn scores_are_near_the_exact_ones() {
        let random = &mut random::stream(1, &[]);
        for axis_count in [1, 37, MAX_AXES] {
            let mut point = || Vec::from_iter((0..axis_count).map(|_| random.random_range(-2.0..2.0_f32)));
            let between = Vec::from_iter(point().iter().map(|it| it.abs()));
            let likelihood = Likelihood::new(&between, &TemplateSize::WHOLE_ROWS, 1.0).unwrap();
            let (means, values) = (Vec::from_iter((0..40).map(|_| point())), point());
            let person = |at: usize| Reference {
                mean: &means[at],
                size: TemplateSize::of_rows(at as u64),
                variance: 1.0,
            };
            let (mut codes, mut scores) = (MemberCodes::default(), [0.0; 40]);
            codes.reserve(40, axis_count).unwrap();
            (0..40).for_each(|at| codes.set(at, &likelihood, person(at)));
            let probe = Probes { values: &values, squares: &Vec::from_iter(values.iter().map(|x| x * x)) };
            codes.score(&likelihood, probe, &mut scores);
            for (at, score) in scores.into_iter().enumerate() {
                assert!(
                    (f64::from(score) - likelihood.raw_score(person(at), probe)).abs()
                        < 0.015 * (axis_count as f64).sqrt()
                );
            }
        }
    }
}
