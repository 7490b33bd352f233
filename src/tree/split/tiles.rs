//! The kernel's input: a node's codes, four columns to a word, and the cuts to try on them.

use fearless_simd::prelude::*;
use fearless_simd::{i8x16, i32x4};

use super::lanes::{self, SLOTS, Schedule, Sheet};
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::vectorized;
use crate::tree::node::{Node, SLACK, load, store};
use crate::tree::{Block, Criterion};

/// In a node of up to this many entries, every entry's code is a cut: the search is exhaustive.
pub(crate) const EXHAUSTIVE: usize = 32;
/// In a larger node, this many cuts are spread evenly over the codes in it.
const SAMPLED: usize = 16;
/// The cuts of a closer look at one column: a tile's worth.
pub(super) const CLOSE_UP: usize = SAMPLED * SLOTS;
/// Codes are stored less 128, because AVX2 compares only signed bytes.
const BIAS: i32 = 0x8080_8080_u32 as i32;

/// The least and greatest code of each column in a tile.
pub(super) type Ranges = [[u8; SLOTS]; 2];

#[derive(Default)]
pub(super) struct Tiles {
    words: Vec<i32>,
    stride: usize,
    sampled_cuts: Vec<i32>,
    exhaustive: bool,
    scores: Vec<f32>,
}

impl Tiles {
    /// Makes room for `slots` columns of `node`.
    pub(super) fn reset(&mut self, node: &Node, slots: usize) -> Result<()> {
        let tiles = slots.div_ceil(SLOTS);
        (self.stride, self.exhaustive) = (node.len.next_multiple_of(SLACK), node.len <= EXHAUSTIVE);
        buffer::grow(&mut self.words, tiles * self.stride + SLACK)?;
        buffer::grow(&mut self.sampled_cuts, tiles * SAMPLED)?;
        buffer::grow(&mut self.scores, tiles * SLOTS * EXHAUSTIVE)
    }

    /// Fills the first slots with the stored codes of `columns`.
    pub(super) fn gather(&mut self, node: &Node, block: &Block, columns: &[u32]) {
        // Dense rows share the cache lines of a column; sparse ones do better with their own.
        let by_column = node.len * 8 >= block.rows();
        let step = if by_column { 1 } else { block.width() };
        let start = |column: u32| {
            let codes = &block.columns[column as usize].codes;
            if by_column { codes.as_ptr() } else { block.by_row[column as usize..].as_ptr() }
        };
        let rows = &node.rows[..node.len];
        for (tile, columns) in columns.chunks(SLOTS).enumerate() {
            let words = &mut self.words[tile * self.stride..];
            // SAFETY: a node's rows are positions in its block, and each start has a code for every
            // position, `step` bytes apart.
            unsafe {
                match *columns {
                    [a, b, c, d] => gather([start(a), start(b), start(c), start(d)], step, rows, words),
                    [a, b, c] => gather([start(a), start(b), start(c)], step, rows, words),
                    [a, b] => gather([start(a), start(b)], step, rows, words),
                    _ => gather([start(columns[0])], step, rows, words),
                }
            }
            let first = words[0];
            words[node.len..][..SLACK].fill(first);
        }
    }

    /// Fills one slot, or all of a tile's, with `(key - base) >> shift`, held to a byte.
    pub(super) fn quantize(
        &mut self,
        node: &Node,
        slots: std::ops::Range<usize>,
        keys: &[i32],
        base: i32,
        shift: u32,
    ) {
        let words = &mut self.words[slots.start / SLOTS * self.stride..][..self.stride];
        let ones = slots.fold(0, |ones, slot| ones | 1 << (8 * (slot % SLOTS)));
        vectorized!(node.kernels, simd => quantize(simd, keys, base, shift, ones, words));
    }

    pub(super) fn ranges(&self, node: &Node, tile: usize) -> Ranges {
        let words = &self.words[tile * self.stride..][..self.stride];
        vectorized!(node.kernels, simd => ranges(simd, words))
    }

    /// Chooses a large node's cuts: from the least code to the one before the greatest.
    pub(super) fn spread_cuts(&mut self, tile: usize, [low, high]: Ranges) {
        if self.exhaustive {
            return;
        }
        let spans = std::array::from_fn::<_, SLOTS, _>(|slot| (high[slot] - low[slot]).saturating_sub(1));
        let (low, spans) = (u32::from_le_bytes(low), u32::from_le_bytes(spans));
        for (cut, word) in self.sampled_cuts[tile * SAMPLED..][..SAMPLED].iter_mut().enumerate() {
            // Two slots to a multiplication, by the cut's place in 256ths.
            let place = ((cut * 256 + SAMPLED / 2) / (SAMPLED - 1)) as u32;
            let scale = |pair: u32| ((pair & 0x00ff_00ff) * place + 0x0080_0080) & 0xff00_ff00;
            *word = (low + (scale(spans) >> 8 | scale(spans >> 8))) as i32 ^ BIAS;
        }
    }

    /// Makes the first tile try every code below `CLOSE_UP`, on one column that fills its slots.
    pub(super) fn close_up_cuts(&mut self) {
        for (cut, word) in self.sampled_cuts[..SAMPLED].iter_mut().enumerate() {
            *word = i32::from_le_bytes(std::array::from_fn(|slot| (slot * SAMPLED + cut) as u8)) ^ BIAS;
        }
    }

    /// Scores every cut of the first `slots`, and returns the best score.
    pub(super) fn score(
        &mut self,
        node: &Node,
        schedule: &Schedule,
        criterion: Criterion,
        slots: usize,
        min_leaf: u32,
    ) -> f32 {
        let (cut_stride, cut_count) = self.cut_shape(node);
        let cuts = if self.exhaustive { &self.words } else { &self.sampled_cuts };
        let sheet = Sheet {
            tiles: &self.words,
            tile_stride: self.stride,
            cuts,
            cut_stride,
            cut_count,
            slots,
            min_leaf,
        };
        lanes::score(node, schedule, criterion, &sheet, &mut self.scores)
    }

    /// The first slot from `from` on with cuts that score at least `floor`, and those cuts as bits.
    pub(super) fn find(&self, node: &Node, from: usize, slots: usize, floor: f32) -> Option<(usize, u64)> {
        let (stride, count) = self.cut_shape(node);
        vectorized!(node.kernels, simd => {
            for slot in from..slots {
                let cuts = at_least(simd, &self.scores[slot * stride..][..stride], count, floor);
                if cuts != 0 {
                    return Some((slot, cuts));
                }
            }
            None
        })
    }

    /// The code of one of a slot's cuts. In a small node, that is the code of the entry with that number.
    #[inline]
    pub(super) fn cut(&self, slot: usize, cut: usize) -> u8 {
        let tile = slot / SLOTS;
        let word = if self.exhaustive {
            self.words[tile * self.stride + cut]
        } else {
            self.sampled_cuts[tile * SAMPLED + cut]
        };
        ((word ^ BIAS) >> (8 * (slot % SLOTS))) as u8
    }

    /// The codes after the cut before `code`, up to the cut after it: where a better cut could hide.
    pub(super) fn around(&self, node: &Node, slot: usize, code: u8) -> (u8, u8) {
        let cuts = (0..self.cut_shape(node).1).map(|cut| self.cut(slot, cut));
        cuts.fold((0, u8::MAX), |(first, last), cut| {
            (
                if cut < code { first.max(cut + 1) } else { first },
                if cut > code { last.min(cut) } else { last },
            )
        })
    }

    fn cut_shape(&self, node: &Node) -> (usize, usize) {
        if self.exhaustive { (self.stride, node.len) } else { (SAMPLED, SAMPLED) }
    }
}

/// # Safety
/// Each start must be readable at `row * step`, for each of `rows`.
#[inline(always)]
unsafe fn gather<const N: usize>(starts: [*const u8; N], step: usize, rows: &[i32], words: &mut [i32]) {
    for (word, &row) in words.iter_mut().zip(rows) {
        let mut codes = 0;
        for (slot, start) in starts.into_iter().enumerate() {
            // SAFETY: the caller's promise.
            codes |= i32::from(unsafe { *start.add(row as usize * step) }) << (8 * slot);
        }
        *word = codes ^ BIAS;
    }
}

/// `ones` has a 1 in each byte to be filled.
#[inline(always)]
fn quantize<S: Simd>(simd: S, keys: &[i32], base: i32, shift: u32, ones: i32, words: &mut [i32]) {
    for at in (0..words.len()).step_by(S::i32s::LEN) {
        let codes = ((load(simd, keys, at) - base) >> shift).max(0).min(0xff) ^ 0x80;
        store::<S>(load(simd, words, at) & !ones.wrapping_mul(0xff) | (codes * ones), words, at);
    }
}

#[inline(always)]
fn ranges<S: Simd>(simd: S, words: &[i32]) -> Ranges {
    let (mut low, mut high) = (S::i8s::splat(simd, i8::MAX), S::i8s::splat(simd, i8::MIN));
    for at in (0..words.len()).step_by(S::i32s::LEN) {
        let codes: S::i8s = load(simd, words, at).bitcast();
        (low, high) = (low.min(codes), high.max(codes));
    }
    // Complementing turns the maximum into a minimum, so one reduction serves both.
    [least_of_each_slot(simd, low) ^ BIAS, !least_of_each_slot(simd, !high) ^ BIAS].map(i32::to_le_bytes)
}

#[inline(always)]
fn least_of_each_slot<S: Simd>(simd: S, codes: S::i8s) -> i32 {
    let mut least = i8x16::splat(simd, i8::MAX);
    for block in codes.as_slice().chunks_exact(16) {
        least = least.min(i8x16::from_slice(simd, block));
    }
    least = least.min(least.slide::<8>(least));
    least.min(least.slide::<4>(least)).bitcast::<i32x4<S>>()[0]
}

#[inline(always)]
fn at_least<S: Simd>(simd: S, scores: &[f32], count: usize, floor: f32) -> u64 {
    let mut found = 0;
    for at in (0..count).step_by(S::f32s::LEN) {
        found |= S::f32s::from_slice(simd, &scores[at..][..S::f32s::LEN]).simd_ge(floor).to_bitmask() << at;
    }
    found & ((1 << count) - 1)
}
