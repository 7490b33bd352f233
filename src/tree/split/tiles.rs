//! The kernel's input: a node's codes, four columns to a word, and the cuts to try on them.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i8x16, i32x4};

use super::gather::gather;
use super::lanes::{self, KernelInput, SLOTS, Schedule};
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{load, store, vectorized};
use crate::tree::node::{Node, SLACK, first_lanes};
use crate::tree::{Block, Criterion, CutSearch};

/// In a node of up to this many entries, every entry's code is a cut: the search is exhaustive.
pub(crate) const EXHAUSTIVE: usize = 32;
/// A column whose stored codes span fewer than this in a node is coded afresh from its ranks.
pub(super) const TOO_COARSE: u8 = 4;
/// The most cuts of a column in a larger node.
const SAMPLED: usize = 16;
/// Where a larger node's cuts lie, in 256ths of the way from its least code to the one before its
/// greatest. A search that refines its winner tries both ends; a coarse one tries the middle of each eighth.
pub(super) const PLACES: &[u16] = &[0, 17, 34, 51, 68, 85, 102, 119, 137, 154, 171, 188, 205, 222, 239, 256];
const COARSE_PLACES: &[u16] = &[16, 48, 80, 112, 144, 176, 208, 240];
/// The cuts of a closer look at one column: a tile's worth.
pub(super) const REFINEMENT_CUTS: usize = SAMPLED * SLOTS;
/// Codes are stored less 128, because AVX2 compares only signed bytes.
const BIAS: i32 = 0x8080_8080_u32 as i32;

/// The least and greatest code of each column in a tile.
type Ranges = [[u8; SLOTS]; 2];

#[derive(Default)]
pub(super) struct Tiles {
    /// The places of the sampled cuts, in both halves of a word, repeated to fill the array.
    places: [i32; SAMPLED],
    sampled: usize,
    words: Vec<i32>,
    stride: usize,
    sampled_cuts: Vec<i32>,
    /// For each tile, how far each slot's greatest code is from its least.
    spans: Vec<[u8; SLOTS]>,
    /// The most entries of a node whose every code is tried, and whether this is one.
    most_exhaustive: usize,
    exhaustive: bool,
    scores: Vec<f32>,
}

impl Tiles {
    pub(super) fn new(search: CutSearch) -> Self {
        let places = if search.is_coarse() { COARSE_PLACES } else { PLACES };
        let word = |cut: usize| i32::from(places[cut % places.len()]) * 0x1_0001;
        // Counting splits needs no better cuts in small nodes than in large ones.
        let most_exhaustive = if search == CutSearch::Coarse { places.len() } else { EXHAUSTIVE };
        Self { most_exhaustive, places: std::array::from_fn(word), sampled: places.len(), ..Self::default() }
    }

    #[inline]
    pub(super) fn tries_every_code(&self, node: &Node) -> bool {
        node.len <= self.most_exhaustive
    }

    /// Makes room for `slots` columns of `node`.
    pub(super) fn reset(&mut self, node: &Node, slots: usize) -> Result<()> {
        let tiles = slots.div_ceil(SLOTS);
        (self.stride, self.exhaustive) = (node.len.next_multiple_of(SLACK), self.tries_every_code(node));
        buffer::grow(&mut self.words, tiles * self.stride + SLACK)?;
        buffer::grow(&mut self.sampled_cuts, tiles * SAMPLED)?;
        buffer::grow(&mut self.spans, tiles)?;
        buffer::grow(&mut self.scores, tiles * SLOTS * EXHAUSTIVE)
    }

    /// Fills the first slots with the stored codes of `columns`, and [measures](Self::measure) them.
    ///
    /// # Safety
    /// The rows of `node` must be positions in `block`.
    pub(super) unsafe fn gather(&mut self, node: &Node, block: &Block, columns: &[u32]) {
        let words = &mut self.words[..columns.len().div_ceil(SLOTS) * self.stride];
        // SAFETY: the caller's promise.
        unsafe { gather(node.kernels, block, &node.rows[..node.len], columns, words, self.stride) };
        self.measure::<true>(node, 0..columns.len().div_ceil(SLOTS));
    }

    /// Fills one slot, or all of a tile's, with `(key - low) >> shift`. Lower keys get 0, and those above `high` 255.
    pub(super) fn quantize(
        &mut self,
        node: &Node,
        slots: Range<usize>,
        keys: &[i32],
        (low, high): (i32, i32),
        shift: u32,
    ) {
        let words = &mut self.words[slots.start / SLOTS * self.stride..][..self.stride];
        let ones = slots.fold(0, |ones, slot| ones | 1 << (8 * (slot % SLOTS)));
        vectorized!(node.kernels, simd => quantize(simd, keys, (low, high), shift, ones, words));
    }

    /// Sets `keys` to a slot's codes, shifted left.
    pub(super) fn unpack(&self, node: &Node, slot: usize, shift: u32, keys: &mut [i32]) {
        let words = &self.words[slot / SLOTS * self.stride..][..self.stride];
        vectorized!(node.kernels, simd => unpack(simd, words, slot, shift, keys));
    }

    /// Finds the spans of these tiles and, if the node is too large to try every code, their cuts.
    pub(super) fn measure<const ARE_RAW: bool>(&mut self, node: &Node, tiles: Range<usize>) {
        vectorized!(node.kernels, simd => {
            for tile in tiles {
                let [low, high] = ranges::<_, ARE_RAW>(simd, &mut self.words[tile * self.stride..][..self.stride], node.len);
                self.spans[tile] = (u32::from_le_bytes(high) - u32::from_le_bytes(low)).to_le_bytes();
                if !self.exhaustive {
                    sample_cuts(simd, low, high, &self.places, &mut self.sampled_cuts[tile * SAMPLED..][..SAMPLED]);
                }
            }
        });
    }

    /// For each slot that was measured, how far its greatest code is from its least.
    pub(super) fn spans(&self) -> &[u8] {
        self.spans.as_flattened()
    }

    /// Makes the first tile try every code below `REFINEMENT_CUTS`, on one column that fills its slots.
    pub(super) fn refinement_cuts(&mut self) {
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
        let input = KernelInput {
            tiles: &self.words,
            tile_stride: self.stride,
            cuts,
            cut_stride,
            cut_count,
            cut_period: if self.exhaustive { 0 } else { self.sampled },
            slots,
            min_leaf,
        };
        lanes::score(node, schedule, criterion, &input, &mut self.scores)
    }

    /// The first slot from `from` on with cuts that score at least `floor`, and those cuts as bits.
    pub(super) fn find(&self, node: &Node, from: usize, slots: usize, floor: f32) -> Option<(usize, u64)> {
        let (stride, count) = self.cut_shape(node);
        vectorized!(node.kernels, simd => {
            for tile in from / SLOTS..slots.div_ceil(SLOTS) {
                // Most tiles have none. Stale scores can only send one on to the closer look.
                let scores = &self.scores[tile * SLOTS * stride..][..SLOTS * stride];
                if !any_at_least(simd, scores, floor) {
                    continue;
                }
                for slot in from.max(tile * SLOTS)..slots.min((tile + 1) * SLOTS) {
                    let cuts = at_least(simd, &scores[slot % SLOTS * stride..][..stride], count, floor);
                    if cuts != 0 {
                        return Some((slot, cuts));
                    }
                }
            }
            None
        })
    }

    /// Sets each slot's gain to its best score.
    pub(super) fn best_of_each(&self, node: &Node, gains: &mut [(u32, f32)]) {
        let (stride, count) = self.cut_shape(node);
        vectorized!(node.kernels, simd => {
            for (gain, scores) in gains.iter_mut().zip(self.scores.chunks(stride)) {
                gain.1 = highest(simd, scores, count);
            }
        });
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
    pub(super) fn window(&self, node: &Node, slot: usize, code: u8) -> (u8, u8) {
        let (stride, _) = self.cut_shape(node);
        let cuts = &if self.exhaustive { &self.words } else { &self.sampled_cuts }[slot / SLOTS * stride..]
            [..stride];
        vectorized!(node.kernels, simd => window(simd, cuts, slot, code))
    }

    fn cut_shape(&self, node: &Node) -> (usize, usize) {
        if self.exhaustive { (self.stride, node.len) } else { (SAMPLED, self.sampled) }
    }
}

#[inline(always)]
fn codes_of<S: Simd>(words: S::i32s, slot: usize) -> S::i32s {
    ((words ^ BIAS) >> (8 * (slot % SLOTS) as u32)) & 0xff
}

#[inline(always)]
fn unpack<S: Simd>(simd: S, words: &[i32], slot: usize, shift: u32, keys: &mut [i32]) {
    for at in (0..words.len()).step_by(S::i32s::LEN) {
        store::<S>(codes_of::<S>(load(simd, words, at), slot) << shift, keys, at);
    }
}

#[inline(always)]
fn window<S: Simd>(simd: S, cuts: &[i32], slot: usize, code: u8) -> (u8, u8) {
    let code = S::i32s::splat(simd, code.into());
    let (mut first, mut last) = (S::i32s::splat(simd, 0), S::i32s::splat(simd, u8::MAX.into()));
    for at in (0..cuts.len()).step_by(S::i32s::LEN) {
        let cuts = codes_of::<S>(load(simd, cuts, at), slot);
        first = code.simd_gt(cuts).select(first.max(cuts + 1), first);
        last = cuts.simd_gt(code).select(last.min(cuts), last);
    }
    (first.reduce_max() as u8, last.reduce_min() as u8)
}

#[inline(always)]
fn sample_cuts<S: Simd>(simd: S, low: [u8; SLOTS], high: [u8; SLOTS], places: &[i32], cuts: &mut [i32]) {
    let low: S::u8s = S::i32s::splat(simd, i32::from_le_bytes(low)).bitcast();
    let high: S::u8s = S::i32s::splat(simd, i32::from_le_bytes(high)).bitcast();
    let spans: S::u16s = (high - low).saturating_sub(1).bitcast();
    for at in (0..SAMPLED).step_by(S::i32s::LEN) {
        let places: S::u16s = load(simd, places, at).bitcast();
        let (even, odd) = ((spans & 0xff) * places + 0x80, (spans >> 8) * places + 0x80);
        let codes = low + ((even >> 8) | (odd & 0xff00)).bitcast::<S::u8s>();
        store::<S>(codes.bitcast::<S::i32s>() ^ BIAS, cuts, at);
    }
}

/// `ones` has a 1 in each byte to be filled.
#[inline(always)]
fn quantize<S: Simd>(
    simd: S,
    keys: &[i32],
    (low, high): (i32, i32),
    shift: u32,
    ones: i32,
    words: &mut [i32],
) {
    for at in (0..words.len()).step_by(S::i32s::LEN) {
        let keys = load(simd, keys, at);
        let codes =
            keys.simd_gt(high).select(S::i32s::splat(simd, 0xff), ((keys - low) >> shift).max(0)) ^ 0x80;
        store::<S>(load(simd, words, at) & !ones.wrapping_mul(0xff) | (codes * ones), words, at);
    }
}

/// Raw words, as they were gathered, are first biased and filled up with the first, which adds no cut.
#[inline(always)]
fn ranges<S: Simd, const ARE_RAW: bool>(simd: S, words: &mut [i32], len: usize) -> Ranges {
    let (mut low, mut high) = (S::i8s::splat(simd, i8::MAX), S::i8s::splat(simd, i8::MIN));
    let padding = S::i32s::splat(simd, words[0]);
    for (at, words) in (0..).step_by(S::i32s::LEN).zip(words.chunks_exact_mut(S::i32s::LEN)) {
        let mut codes = load(simd, words, 0);
        if ARE_RAW {
            codes = first_lanes(simd, len.saturating_sub(at)).select(codes, padding) ^ BIAS;
            store::<S>(codes, words, 0);
        }
        (low, high) = (low.min(codes.bitcast::<S::i8s>()), high.max(codes.bitcast::<S::i8s>()));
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

/// The scores after `count`, to the end of their vector, repeat earlier ones.
#[inline(always)]
fn highest<S: Simd>(simd: S, scores: &[f32], count: usize) -> f32 {
    let mut highest = S::f32s::splat(simd, f32::NEG_INFINITY);
    for at in (0..count).step_by(S::f32s::LEN) {
        highest = highest.max(S::f32s::from_slice(simd, &scores[at..][..S::f32s::LEN]));
    }
    highest.reduce_max()
}

#[inline(always)]
fn any_at_least<S: Simd>(simd: S, scores: &[f32], floor: f32) -> bool {
    let mut highest = S::f32s::splat(simd, f32::NEG_INFINITY);
    for scores in scores.as_chunks::<{ SLOTS * SAMPLED }>().0 {
        for at in (0..SLOTS * SAMPLED).step_by(S::f32s::LEN) {
            highest = highest.max(S::f32s::from_slice(simd, &scores[at..][..S::f32s::LEN]));
        }
    }
    highest.simd_ge(floor).any_true()
}

#[inline(always)]
fn at_least<S: Simd>(simd: S, scores: &[f32], count: usize, floor: f32) -> u64 {
    let mut found = 0;
    for at in (0..count).step_by(S::f32s::LEN) {
        found |= S::f32s::from_slice(simd, &scores[at..][..S::f32s::LEN]).simd_ge(floor).to_bitmask() << at;
    }
    found & ((1 << count) - 1)
}
