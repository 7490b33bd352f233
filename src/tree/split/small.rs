//! The whole search of a small node in one function, for a forest on plain columns.
//!
//! Most of a tree's nodes are small, and there the general search spends more on starting its many passes than on
//! running them. Here a vector holds a few cuts of each of eight candidates.
//! A node is small if bytes can count its draws or, for entropy, one shuffle can look them up.

#![allow(
    clippy::needless_range_loop,
    reason = "loops over constant ranges unroll, and keep vectors in registers"
)]

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::gather::{MOST_STRIPS, SHORT_COLUMN, is_quicker_by_column};
use super::kinds::Split;
use super::small_kernel::{Cut, Kernel, MOST_DRAWS};
use super::small_words::{BIAS, GROUP, Word, gather, recode, sample_cuts};
use super::tiles::{EXHAUSTIVE, PLACES, TOO_COARSE};
use crate::Result;
use crate::data::ranks::shift_to_fit;
use crate::exec::buffer;
use crate::exec::simd::{LINE, prefetch, vectorized};
use crate::tree::node::{Node, Part, find_within, keys_around};
use crate::tree::{Block, Criterion, STRIP};

/// The cuts of a closer look at one column, on each side of the best so far.
const NEARBY: i32 = (GROUP * GROUP / 2) as i32;

/// One thread's buffers.
pub(super) struct SmallSearch {
    kernel: Kernel,
    /// One for each entry, and some spare.
    words: Vec<Word>,
    /// Those of a candidate that is coded afresh.
    ranks: Vec<i32>,
    /// For each entry, the entries and the draws before it that go left, in the two halves.
    left_before: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Winner {
    score: f32,
    column: u32,
    /// The rank up to which entries go left.
    cut: i32,
    /// How far from there a better cut may lie, in ranks.
    reach: i32,
    /// That of its codes.
    shift: u32,
}

/// The splitter's buffers that the search writes to.
pub(super) struct Buffers<'a> {
    pub(super) keys: &'a mut [i32],
    /// Room for a list of the node's entries.
    pub(super) listed: &'a mut [i32],
    /// Each run's entries that go left.
    pub(super) left: &'a mut [Part],
}

#[inline(always)]
fn rows_of<'a>(node: &'a Node, entries: &'a [i32]) -> impl Iterator<Item = (usize, usize)> {
    entries.iter().map(|&entry| (entry as usize, node.rows[entry as usize] as usize))
}

impl SmallSearch {
    pub(super) fn new() -> Result<Self> {
        let words = buffer::filled(Word::default(), MOST_DRAWS + EXHAUSTIVE)?;
        Ok(Self {
            kernel: Kernel::new()?,
            words,
            ranks: buffer::filled(0, MOST_DRAWS)?,
            left_before: buffer::filled(0, MOST_DRAWS + 1)?,
        })
    }

    /// The best split on the `candidates` that leaves `min_leaf` draws on each side.
    #[inline]
    pub(super) fn find(
        &mut self,
        block: &Block,
        criterion: Criterion,
        node: &Node,
        candidates: &[u32],
        min_leaf: u32,
        buffers: Buffers,
    ) -> Option<Split> {
        let kernels = node.kernels.without_gathers();
        match criterion {
            Criterion::Gini => {
                vectorized!(kernels, simd => self.split::<_, true>(simd, block, node, candidates, min_leaf, buffers))
            }
            Criterion::Entropy => {
                vectorized!(kernels, simd => self.split::<_, false>(simd, block, node, candidates, min_leaf, buffers))
            }
        }
    }

    #[inline(always)]
    fn split<S: Simd, const GINI: bool>(
        &mut self,
        simd: S,
        block: &Block,
        node: &Node,
        candidates: &[u32],
        min_leaf: u32,
        Buffers { keys, listed, left }: Buffers,
    ) -> Option<Split> {
        let Winner { score, column, mut cut, reach, shift } =
            self.best_coded_cut::<S, GINI>(simd, block, node, candidates, min_leaf, keys)?;
        // On tall data each rank is a cache miss, so only those near the cut replace their codes.
        let (ranked, in_a_code) = (block.column(column), (1 << shift) - 1);
        if reach > 1 {
            let step = shift_to_fit(reach as u64 - 1, NEARBY.ilog2());
            if shift > 0 {
                let count = find_within(
                    simd,
                    keys,
                    node.len,
                    cut - (NEARBY << step) - in_a_code,
                    cut + (NEARBY << step),
                    listed,
                );
                ranked
                    .for_each_rank(rows_of(node, &listed[..count]), |entry, rank| keys[entry] = rank as i32);
            }
            // The winner fills every slot, so that all the lanes hold cuts of it.
            for (word, key) in self.words.iter_mut().zip(&keys[..node.len]) {
                let code = ((key - cut - 1) >> step).clamp(-NEARBY, NEARBY) as u8;
                *word = (u64::from(code) * (u64::MAX / 0xff)).to_ne_bytes();
            }
            const CUTS: [Word; GROUP] = nearby_cuts();
            let found =
                self.kernel.best_cut::<S, GINI>(simd, node, &self.words, &CUTS, GROUP, min_leaf, score);
            if let Some(Cut { slot, number, .. }) = found {
                cut += (i32::from(CUTS[number][slot] as i8) + 1) << step;
            }
        }
        let mut neighbours = self.divide(simd, node, keys, cut, left);
        if shift > 0 {
            let count = find_within(simd, keys, node.len, neighbours.0, neighbours.1, listed);
            let (below, above) = &mut neighbours;
            *above = i32::MAX;
            ranked.for_each_rank(rows_of(node, &listed[..count]), |_, rank| {
                let (rank, goes_left) = (rank as i32, rank as i32 <= cut);
                *below = (*below).max(select_unpredictable(goes_left, rank, i32::MIN));
                *above = (*above).min(select_unpredictable(goes_left, i32::MAX, rank));
            });
        }
        Some(Split { column, cut, neighbours, threshold: None })
    }

    /// Sets each of `keys` to the first rank of its entry's code in the winner.
    #[inline(always)]
    fn best_coded_cut<S: Simd, const GINI: bool>(
        &mut self,
        simd: S,
        block: &Block,
        node: &Node,
        candidates: &[u32],
        min_leaf: u32,
        keys: &mut [i32],
    ) -> Option<Winner> {
        let upper_bound =
            if candidates.len() > GROUP { Kernel::upper_bound::<GINI>(node) } else { f32::INFINITY };
        let by_column =
            block.width() > MOST_STRIPS * STRIP && is_quicker_by_column(block, node.len, candidates.len());
        let mut best = None::<Winner>;
        for (group, drawn) in candidates.chunks(GROUP).enumerate() {
            if best.is_some_and(|best| best.score >= upper_bound) {
                break;
            }
            if by_column && block.rows() <= SHORT_COLUMN {
                let next = candidates.iter().skip((group + 1) * GROUP).take(GROUP);
                next.for_each(|&column| {
                    block.codes(column).iter().step_by(LINE).for_each(|code| prefetch(code))
                });
            }
            // A slot's codes are `(rank - base) >> shift`.
            let (mut columns, mut bases, mut shifts) = ([0; GROUP], [0; GROUP], 0_u64);
            for slot in 0..GROUP {
                // A short group repeats its last candidate.
                columns[slot] = drawn[slot.min(drawn.len() - 1)];
                shifts |= u64::from(block.shift(columns[slot])) << (8 * slot);
            }
            let mut shifts = shifts.to_le_bytes();
            let [mut low, mut spans] =
                gather(simd, block, node, columns, by_column, &mut self.words[..node.len]);
            let is_coarse = |slot: usize| (spans[slot] < TOO_COARSE) & (shifts[slot] > 0);
            let mut coarse = (0..GROUP).fold(0_u32, |bits, slot| bits | u32::from(is_coarse(slot)) << slot);
            coarse &= (1 << drawn.len()) - 1;
            while coarse != 0 {
                let slot = coarse.trailing_zeros() as usize % GROUP;
                let (ranks, rows) = (&mut self.ranks[..node.len], node.rows.iter().map(|&row| row as usize));
                block
                    .column(columns[slot])
                    .for_each_rank(ranks.iter_mut().zip(rows), |to, rank| *to = rank as i32);
                (bases[slot], shifts[slot], spans[slot]) = recode(ranks, slot, &mut self.words);
                (low[slot], coarse) = (0, coarse & (coarse - 1));
            }

            let mut sampled = [Word::default(); PLACES.len()];
            let (cuts, cut_count) = if node.len <= EXHAUSTIVE {
                (&self.words[..], node.len)
            } else {
                sample_cuts(low, spans, &mut sampled);
                (&sampled[..], PLACES.len())
            };
            let to_beat = best.map_or(f32::NEG_INFINITY, |best| best.score);
            let found = if node.len == 2 && min_leaf == 1 {
                // Any candidate that parts two entries is as good as the next.
                let lower = |slot: usize| usize::from(self.words[0][slot] ^ BIAS != low[slot]);
                let slot = spans.iter().position(|&span| span > 0);
                slot.map(|slot| Cut { score: f32::INFINITY, slot, number: lower(slot) })
            } else {
                self.kernel.best_cut::<S, GINI>(simd, node, &self.words, cuts, cut_count, min_leaf, to_beat)
            };
            if let Some(Cut { score, slot, number }) = found {
                let (base, shift, span) = (bases[slot], u32::from(shifts[slot]), usize::from(spans[slot]));
                let codes_apart = if node.len <= EXHAUSTIVE {
                    // Entries are likely to share a code only where they have few to choose from.
                    usize::from(span < node.len)
                } else {
                    span.div_ceil(PLACES.len())
                };
                let cut = base + ((i32::from(cuts[number][slot] ^ BIAS) + 1) << shift) - 1;
                best = Some(Winner {
                    score,
                    column: columns[slot],
                    cut,
                    reach: (codes_apart as i32) << shift,
                    shift,
                });
                for (key, word) in keys.iter_mut().zip(&self.words[..node.len]) {
                    let code = (u64::from_le_bytes(*word) >> (8 * slot)) as u8 ^ BIAS;
                    *key = base + (i32::from(code) << shift);
                }
            }
        }
        best
    }

    /// Sets each run's entries whose key is at most `cut`. Returns the greatest such key, and the least other.
    #[inline(always)]
    fn divide<S: Simd>(
        &mut self,
        simd: S,
        node: &Node,
        keys: &[i32],
        cut: i32,
        parts: &mut [Part],
    ) -> (i32, i32) {
        let left_before = &mut self.left_before[..];
        let mut left = 0;
        let entries = keys[..node.len].iter().zip(node.weights);
        for (sum, (&key, &weight)) in left_before[1..].iter_mut().zip(entries) {
            left += select_unpredictable(key <= cut, 1 << 16 | u32::from(weight as u8), 0);
            *sum = left;
        }
        let mut before = 0;
        for (part, run) in parts.iter_mut().zip(node.runs) {
            let sum = left_before[run.end as usize];
            (*part, before) = (Part { entries: (sum - before) >> 16, draws: (sum - before) & 0xffff }, sum);
        }
        keys_around(simd, keys, node.len, cut)
    }
}

/// Every cut from `-NEARBY` on, ascending by slot and then by word.
const fn nearby_cuts() -> [Word; GROUP] {
    let (mut cuts, mut cut) = ([[0; GROUP]; GROUP], 0);
    while cut < GROUP * GROUP {
        cuts[cut % GROUP][cut / GROUP] = (cut as i32 - NEARBY) as u8;
        cut += 1;
    }
    cuts
}
