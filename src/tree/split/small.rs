//! The whole search of a small node in one function, for a forest on plain columns.
//!
//! Most of a tree's nodes are small, and there the general search spends more on starting its many passes than on
//! running them. Here an entry's codes in eight candidates are one *word*, and a vector holds a few cuts of each.
//! A node is small if bytes can count its draws.

#![allow(
    clippy::needless_range_loop,
    reason = "loops over constant ranges unroll, and keep vectors in registers"
)]

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{i8x16, u8x16};

use super::gather::{MOST_STRIPS, is_quicker_by_column};
use super::small_kernel::{Cut, GROUP, Kernel, MOST_DRAWS, Word};
use super::tiles::{EXHAUSTIVE, PLACES, TOO_COARSE};
use super::{Split, Splitter};
use crate::Result;
use crate::data::ranks::shift_to_fit;
use crate::exec::buffer;
use crate::exec::random::Random;
use crate::exec::simd::vectorized;
use crate::tree::candidates::ColumnPool;
use crate::tree::node::{Node, Part};
use crate::tree::{Block, Criterion, STRIP};

/// Codes are stored less 128, because AVX2 compares only signed bytes.
const BIAS: u8 = 0x80;
/// The cuts of a closer look at one column, on each side of the best so far.
const NEARBY: i32 = (GROUP * GROUP / 2) as i32;

/// One thread's buffers.
pub(super) struct SmallSearch {
    kernel: Kernel,
    /// One for each entry, and some spare.
    words: Vec<Word>,
    /// For each entry, the entries and the draws before it that go left, in the two halves.
    left_before: Vec<u32>,
}

/// A candidate, whose codes are `(rank - base) >> shift`.
#[derive(Clone, Copy)]
struct Coding {
    base: i32,
    shift: u32,
}

#[derive(Clone, Copy)]
struct Winner {
    score: f32,
    column: u32,
    /// The rank up to which entries go left.
    cut: i32,
    /// How far from there a better cut may lie, in ranks.
    reach: i32,
}

impl SmallSearch {
    pub(super) fn new() -> Result<Self> {
        let words = buffer::filled(Word::default(), MOST_DRAWS + EXHAUSTIVE)?;
        Ok(Self { kernel: Kernel::new()?, words, left_before: buffer::filled(0, MOST_DRAWS + 1)? })
    }
}

impl Splitter<'_> {
    /// As [`find`](Self::find).
    pub(super) fn find_in_small_node(
        &mut self,
        node: &Node,
        pool: &mut ColumnPool,
        count: usize,
        min_leaf: u32,
        random: &mut Random,
    ) -> Option<Split> {
        let winner = match self.criterion {
            Criterion::Gini => {
                vectorized!(node.kernels, simd => self.search::<_, true>(simd, node, pool, count, min_leaf, random))
            }
            Criterion::Entropy => {
                vectorized!(node.kernels, simd => self.search::<_, false>(simd, node, pool, count, min_leaf, random))
            }
        };
        winner.map(|Winner { column, cut, .. }| Split {
            column,
            cut,
            neighbours: self.divide(node, cut),
            threshold: None,
        })
    }

    /// Leaves the winner's ranks in the keys.
    #[inline(always)]
    fn search<S: Simd, const GINI: bool>(
        &mut self,
        simd: S,
        node: &Node,
        pool: &mut ColumnPool,
        mut count: usize,
        min_leaf: u32,
        random: &mut Random,
    ) -> Option<Winner> {
        let small = self.small.as_mut()?;
        let upper_bound = if count > GROUP { Kernel::upper_bound::<GINI>(node) } else { f32::INFINITY };
        let mut best = None::<Winner>;
        while count > 0 && best.is_none_or(|best| best.score < upper_bound) {
            let drawn = pool.draw(count.min(GROUP), random);
            count -= drawn.len();
            // A repeated candidate never wins, since the first of equals does.
            let columns: [u32; GROUP] = std::array::from_fn(|slot| drawn[slot.min(drawn.len() - 1)]);
            let [mut low, mut spans] = gather(simd, self.block, node, columns, &mut small.words[..node.len]);
            let mut codings = columns.map(|column| Coding { base: 0, shift: self.block.shift(column) });
            let is_coarse = |slot: usize| (spans[slot] < TOO_COARSE) & (codings[slot].shift > 0);
            let mut coarse = (0..GROUP).fold(0_u32, |bits, slot| bits | u32::from(is_coarse(slot)) << slot);
            coarse &= (1 << drawn.len()) - 1;
            while coarse != 0 {
                let slot = coarse.trailing_zeros() as usize % GROUP;
                self.keys.fetch(node, self.block.column(columns[slot]));
                (codings[slot], spans[slot]) = recode(&self.keys.keys[..node.len], slot, &mut small.words);
                (low[slot], coarse) = (0, coarse & (coarse - 1));
            }

            let mut sampled = [Word::default(); PLACES.len()];
            let (cuts, cut_count) = if node.len <= EXHAUSTIVE {
                (&small.words[..], node.len)
            } else {
                sample_cuts(low, spans, &mut sampled);
                (&sampled[..], PLACES.len())
            };
            let to_beat = best.map_or(f32::NEG_INFINITY, |best| best.score);
            let found = small.kernel.best_cut::<S, GINI>(
                simd,
                node,
                &small.words,
                cuts,
                cut_count,
                min_leaf,
                to_beat,
            );
            if let Some(Cut { score, slot, number }) = found {
                let (Coding { base, shift }, span) = (codings[slot], usize::from(spans[slot]));
                let codes_apart = if node.len <= EXHAUSTIVE {
                    // Entries are likely to share a code only where they have few to choose from.
                    usize::from(span < node.len)
                } else {
                    span.div_ceil(PLACES.len())
                };
                let cut = base + ((i32::from(cuts[number][slot] ^ BIAS) + 1) << shift) - 1;
                best =
                    Some(Winner { score, column: columns[slot], cut, reach: (codes_apart as i32) << shift });
            }
        }

        let mut winner = best?;
        self.keys.fetch(node, self.block.column(winner.column));
        if winner.reach > 1 {
            // The winner fills every slot, so that all the lanes hold cuts of it.
            let shift = shift_to_fit(winner.reach as u64 - 1, NEARBY.ilog2());
            for (word, key) in small.words.iter_mut().zip(&self.keys.keys[..node.len]) {
                *word = [((key - winner.cut - 1) >> shift).clamp(-NEARBY, NEARBY) as u8; GROUP];
            }
            const CUTS: [Word; GROUP] = nearby_cuts();
            let found = small.kernel.best_cut::<S, GINI>(
                simd,
                node,
                &small.words,
                &CUTS,
                GROUP,
                min_leaf,
                winner.score,
            );
            if let Some(Cut { slot, number, .. }) = found {
                winner.cut += (i32::from(CUTS[number][slot] as i8) + 1) << shift;
            }
        }
        Some(winner)
    }

    /// Sets each run's entries whose key is at most `cut`. Returns the greatest such key, and the least other.
    fn divide(&mut self, node: &Node, cut: i32) -> (i32, i32) {
        let Some(SmallSearch { left_before, .. }) = &mut self.small else { return (cut, cut) };
        let (mut below, mut above, mut left) = (i32::MIN, i32::MAX, 0);
        let entries = self.keys.keys[..node.len].iter().zip(node.weights);
        for (sum, (&key, &weight)) in left_before[1..].iter_mut().zip(entries) {
            let goes_left = key <= cut;
            below = below.max(select_unpredictable(goes_left, key, i32::MIN));
            above = above.min(select_unpredictable(goes_left, i32::MAX, key));
            left += select_unpredictable(goes_left, 1 << 16 | u32::from(weight as u8), 0);
            *sum = left;
        }
        let mut before = 0;
        for (part, run) in self.left.iter_mut().zip(node.runs) {
            let sum = left_before[run.end as usize];
            (*part, before) = (Part { entries: (sum - before) >> 16, draws: (sum - before) & 0xffff }, sum);
        }
        (below, above)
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

/// Fills each entry's word. Returns each column's least code, and how far its greatest is from that.
#[inline(always)]
fn gather<S: Simd>(
    simd: S,
    block: &Block,
    node: &Node,
    columns: [u32; GROUP],
    words: &mut [Word],
) -> [Word; 2] {
    let (mut low, mut high) = (i8x16::splat(simd, i8::MAX), i8x16::splat(simd, i8::MIN));
    let mut keep = |word: &mut Word, codes: u8x16<S>| {
        let codes = codes ^ BIAS;
        (low, high) = (low.min(codes.bitcast::<i8x16<S>>()), high.max(codes.bitcast::<i8x16<S>>()));
        word.copy_from_slice(&codes.as_slice()[..GROUP]);
    };
    let (entries, strips) = (words.iter_mut().zip(node.rows), block.width().div_ceil(STRIP));
    if strips <= MOST_STRIPS {
        let order = u8x16::load_array(simd, std::array::from_fn(|slot| columns[slot % GROUP] as u8));
        for (word, &row) in entries {
            let mut codes = u8x16::splat(simd, 0);
            for (strip, own) in block.by_row[row as usize * strips..][..strips].iter().enumerate() {
                // The columns of other strips are out of range, and give 0.
                codes |= u8x16::load_array_ref(simd, own).swizzle_dyn_precise(order - (strip * STRIP) as u8);
            }
            keep(word, codes);
        }
    } else {
        let by_column = is_quicker_by_column(block, node.len, GROUP);
        let cells = block.by_row.as_flattened();
        let (starts, step) = match by_column {
            true => (columns.map(|column| block.codes(column).as_ptr()), 1),
            false => {
                (columns.map(|column| cells[..strips * STRIP][column as usize..].as_ptr()), strips * STRIP)
            }
        };
        for (word, &row) in entries {
            assert!((row as usize) < block.rows());
            let mut codes = [0; 2 * GROUP];
            for slot in 0..GROUP {
                // SAFETY: each of the block's rows has a code in each column, `step` after that of the row before.
                codes[slot] = unsafe { *starts[slot].add(row as usize * step) };
            }
            keep(word, u8x16::load_array(simd, codes));
        }
    }
    let (low, spans) = (low.bitcast::<u8x16<S>>() ^ BIAS, (high - low).bitcast::<u8x16<S>>());
    [std::array::from_fn(|slot| low[slot]), std::array::from_fn(|slot| spans[slot])]
}

/// Codes a slot afresh from its `ranks`. Returns how, and the greatest code.
fn recode(ranks: &[i32], slot: usize, words: &mut [Word]) -> (Coding, u8) {
    let (base, top) = ranks.iter().fold((i32::MAX, 0), |(low, high), &rank| (rank.min(low), rank.max(high)));
    let shift = shift_to_fit((top - base) as u64, u8::BITS);
    if top > base {
        words
            .iter_mut()
            .zip(ranks)
            .for_each(|(word, rank)| word[slot] = ((rank - base) >> shift) as u8 ^ BIAS);
    }
    (Coding { base, shift }, ((top - base) >> shift) as u8)
}

#[inline(always)]
fn sample_cuts(low: Word, spans: Word, cuts: &mut [Word; PLACES.len()]) {
    for (cut, &place) in cuts.iter_mut().zip(PLACES) {
        for slot in 0..GROUP {
            let offset = (u16::from(spans[slot].saturating_sub(1)) * place + 0x80) >> 8;
            cut[slot] = low[slot].wrapping_add(offset as u8) ^ BIAS;
        }
    }
}
