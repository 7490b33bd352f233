//! The kernel of a small node's search: from words of codes and of cuts to the best cut.
//!
//! As in [`lanes`](super::lanes), a byte lane counts the draws that go right of one cut. Here the counts are
//! kept after every entry, and a class's are the difference of two. So no loop ends with a class, which no
//! processor could foresee.

#![allow(
    clippy::needless_range_loop,
    reason = "loops over constant ranges unroll, and keep vectors in registers"
)]

use std::sync::LazyLock;

use fearless_simd::prelude::*;

use super::gather::byte_of_slot;
use super::lanes::{byte_of, half_of, halves, look_up};
use super::small_words::{GROUP, Word};
use super::tiles::EXHAUSTIVE;
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{MOST_LANES, load};
use crate::tree::Criterion;
use crate::tree::node::Node;

pub(super) const MOST_DRAWS: usize = u8::MAX as usize;
/// The smaller side of so many draws indexes a 16-entry shuffle.
const MOST_TABLED: usize = 31;
/// Vectors in flight, to cover the latency of counting.
const WAYS: usize = 2;
/// Entropy is a whole number of this many bytes, in steps of 2^-19 bits.
const DIGITS: usize = 3;
const STEPS_PER_BIT: f64 = (1 << 19) as f64;
const VECTOR: usize = 4 * MOST_LANES;

/// For so many draws, and each byte of the result: their entropy when this many are on the smaller side of a cut.
static ENTROPY: LazyLock<[[[u8; 16]; DIGITS]; MOST_TABLED + 1]> = LazyLock::new(|| {
    std::array::from_fn(|all| {
        let steps: [u32; 16] =
            std::array::from_fn(|few| if 2 * few <= all { split_entropy(few, all) } else { 0 });
        std::array::from_fn(|digit| steps.map(|steps| steps.to_le_bytes()[digit]))
    })
});

fn split_entropy(part: usize, all: usize) -> u32 {
    let term = |x: usize| libm::round(x as f64 * libm::log2(x.max(1) as f64) * STEPS_PER_BIT) as u32;
    term(all) - term(part) - term(all - part)
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Counts([u8; WAYS * VECTOR]);

pub(super) struct Kernel {
    /// After each entry, the draws so far that go right.
    counts: Vec<Counts>,
    scores: Vec<f32>,
}

pub(super) struct Cut {
    pub(super) score: f32,
    pub(super) slot: usize,
    /// Of its word among the cuts.
    pub(super) number: usize,
}

impl Kernel {
    pub(super) fn new() -> Result<Self> {
        let counts = buffer::filled(Counts([0; _]), MOST_DRAWS)?;
        Ok(Self { counts, scores: buffer::filled(0.0, EXHAUSTIVE * GROUP)? })
    }

    pub(super) fn takes(node: &Node, criterion: Criterion) -> bool {
        node.draws as usize <= if criterion == Criterion::Gini { MOST_DRAWS } else { MOST_TABLED }
    }

    /// A score that no cut can beat. The best divides no class, so of up to three it parts one from the rest.
    #[inline]
    pub(super) fn upper_bound<const GINI: bool>(node: &Node) -> f32 {
        if node.runs.len() > 3 {
            return f32::INFINITY;
        }
        let (all, squares) = (node.draws, node.runs.iter().map(|run| run.draws * run.draws).sum::<u32>());
        let score = |own: u32| match GINI {
            true => (own * (own * (all - own) + squares - own * own)) as f32 / (own * (all - own)) as f32,
            false => {
                let digits = &ENTROPY[all as usize];
                (0..DIGITS)
                    .map(|it| u32::from(digits[it][own.min(all - own) as usize]) << (8 * it))
                    .sum::<u32>() as f32
            }
        };
        node.runs.iter().map(|run| score(run.draws)).fold(0.0, f32::max)
    }

    /// The best of the first `count` words of `cuts`, if it scores above `to_beat`. Of equals, that of the first slot
    /// wins, and then its first. Later words, which fill the last vectors, may hold any cuts.
    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "a struct of them would be made for this call alone")]
    pub(super) fn best_cut<S: Simd, const GINI: bool>(
        &mut self,
        simd: S,
        node: &Node,
        words: &[Word],
        cuts: &[Word],
        count: usize,
        min_leaf: u32,
        to_beat: f32,
    ) -> Option<Cut> {
        let (bytes, lanes, cuts) = (S::u8s::LEN, S::f32s::LEN, cuts.as_flattened());
        let (vectors, mut best) = ((count * GROUP).div_ceil(bytes), S::f32s::splat(simd, f32::NEG_INFINITY));
        for first in (0..vectors).step_by(WAYS) {
            let vector =
                |number: usize| S::u8s::from_slice(simd, &cuts[number.min(vectors - 1) * bytes..][..bytes]);
            self.count(simd, node, words, [vector(first).bitcast(), vector(first + 1).bitcast()]);
            let sums = self.sum::<S, GINI>(simd, node);
            for way in 0..WAYS {
                if first + way == vectors {
                    break;
                }
                let scores = &mut self.scores[(first + way) * bytes..][..bytes];
                for byte in 0..4 {
                    let score = sums[way].score::<GINI>(simd, byte, node.draws, min_leaf);
                    score.store_slice(&mut scores[byte * lanes..][..lanes]);
                    best = best.max(score);
                }
            }
        }
        let score = best.reduce_max();
        if score <= to_beat {
            return None;
        }

        // A lane's label is its slot above its word's number. Two lanes of four bytes make a word.
        const LABELS: [i32; MOST_LANES] =
            [0, 1024, 1, 1025, 2, 1026, 3, 1027, 4, 1028, 5, 1029, 6, 1030, 7, 1031];
        let (mut labels, none) = (load(simd, &LABELS, 0), S::i32s::splat(simd, i32::MAX));
        let mut least = none;
        for scores in self.scores[..vectors * bytes].chunks_exact(bytes) {
            for byte in 0..4 {
                let is_best = S::f32s::from_slice(simd, &scores[byte * lanes..][..lanes]).simd_eq(score);
                least = least.min(is_best.select(labels + (byte_of_slot(byte) << 8) as i32, none));
            }
            labels += (bytes / GROUP) as i32;
        }
        let label = least.reduce_min() as usize;
        Some(Cut { score, slot: (label >> 8) % GROUP, number: label & 0xff })
    }

    #[inline(always)]
    fn count<S: Simd>(&mut self, simd: S, node: &Node, words: &[Word], cuts: [S::i8s; WAYS]) {
        let (zero, bytes) = (S::u8s::splat(simd, 0), S::u8s::LEN);
        let mut right = [zero; WAYS];
        for ((counts, &word), &weight) in self.counts[..node.len].iter_mut().zip(words).zip(node.weights) {
            let codes: S::i8s = S::u64s::splat(simd, u64::from_ne_bytes(word)).bitcast();
            let weight: S::u8s = S::i32s::splat(simd, weight).bitcast();
            for way in 0..WAYS {
                right[way] += codes.simd_gt(cuts[way]).select(weight, zero);
                right[way].store_slice(&mut counts.0[way * bytes..][..bytes]);
            }
        }
    }

    #[inline(always)]
    fn sum<S: Simd, const GINI: bool>(&self, simd: S, node: &Node) -> [Sums<S>; WAYS] {
        let (bytes, zero) = (S::u8s::LEN, [S::u16s::splat(simd, 0); 2]);
        let mut sums = [Sums::<S> { right: S::u8s::splat(simd, 0), terms: [zero; DIGITS] }; WAYS];
        for run in node.runs {
            let counts = &self.counts[run.end as usize - 1].0;
            for way in 0..WAYS {
                let sums = &mut sums[way];
                let so_far = S::u8s::from_slice(simd, &counts[way * bytes..][..bytes]);
                let right = so_far - std::mem::replace(&mut sums.right, so_far);
                if GINI {
                    let right = halves::<S>(right);
                    for half in 0..2 {
                        let left = S::u16s::splat(simd, run.draws as u16) - right[half];
                        sums.terms[0][half] += right[half] * right[half];
                        sums.terms[1][half] += left * left;
                    }
                } else {
                    let digits = entropy(simd, right, run.draws);
                    for digit in 0..DIGITS {
                        let [even, odd] = halves::<S>(digits[digit]);
                        sums.terms[digit] = [sums.terms[digit][0] + even, sums.terms[digit][1] + odd];
                    }
                }
            }
        }
        sums
    }
}

/// What the classes add up to, for a vector of cuts.
#[derive(Clone, Copy)]
struct Sums<S: Simd> {
    right: S::u8s,
    /// Gini: the squares of the classes' draws on the right, and on the left. Entropy: the digits of the classes'
    /// own. They take 16 bits, the even bytes apart from the odd.
    terms: [[S::u16s; 2]; DIGITS],
}

impl<S: Simd> Sums<S> {
    /// For one byte of each four.
    #[inline(always)]
    fn score<const GINI: bool>(&self, simd: S, byte: usize, draws: u32, min_leaf: u32) -> S::f32s {
        let right = byte_of::<S>(self.right, byte);
        let left = S::i32s::splat(simd, draws as i32) - right;
        let allowed = left.min(right).simd_gt(min_leaf as i32 - 1);
        let score = if GINI {
            let (left, right) = (left.to_float::<S::f32s>(), right.to_float::<S::f32s>());
            let on_right = half_of::<S>(self.terms[0][byte % 2], byte / 2).to_float::<S::f32s>();
            let on_left = half_of::<S>(self.terms[1][byte % 2], byte / 2).to_float::<S::f32s>();
            (on_right * left + on_left * right) / (left * right).max(1.0)
        } else {
            let (own, mut gain) = (entropy(simd, self.right, draws), S::i32s::splat(simd, 0));
            for digit in 0..DIGITS {
                let of_classes = half_of::<S>(self.terms[digit][byte % 2], byte / 2);
                gain += (byte_of::<S>(own[digit], byte) - of_classes) << (8 * digit as u32);
            }
            gain.to_float()
        };
        allowed.select(score, S::f32s::splat(simd, f32::NEG_INFINITY))
    }
}

/// The digits of the entropy of sending `right` of `all` draws right.
#[inline(always)]
fn entropy<S: Simd>(simd: S, right: S::u8s, all: u32) -> [S::u8s; DIGITS] {
    let (fewer, table) =
        (right.min(S::u8s::splat(simd, all as u8) - right), &ENTROPY[all as usize & MOST_TABLED]);
    let mut digits = [fewer; DIGITS];
    for digit in 0..DIGITS {
        digits[digit] = look_up(simd, &table[digit], fewer);
    }
    digits
}
