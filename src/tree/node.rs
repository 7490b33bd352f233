//! A node's rows, and the vector passes over them.
//!
//! A row that was drawn several times is one entry with a weight. A *key* is an entry's place in
//! the order that a candidate column gives the node.

use fearless_simd::prelude::*;

use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, MOST_LANES, load, store, vectorized};

/// Spare entries after a node's own, so that kernels may read and write whole vectors.
pub(super) const SLACK: usize = MOST_LANES;
/// A heavier row is entered several times, so that a byte can count many entries.
pub(super) const MAX_WEIGHT: u32 = 15;

/// The entries of one class, which end at `end` and begin where the run before ends.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub(super) class: u32,
    pub(super) end: u32,
    pub(super) draws: u32,
}

/// Some of a run's entries.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Part {
    pub(super) entries: u32,
    pub(super) draws: u32,
}

/// A weight as it is stored: once in each byte, ready to be broadcast.
pub(super) fn splat_bytes(weight: u32) -> i32 {
    (weight * 0x0101_0101) as i32
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) len: usize,
    pub(super) draws: u32,
    /// Positions in the block, ascending. Followed by slack.
    pub(super) rows: &'a [i32],
    /// Weights, as [`splat_bytes`] makes them. Followed by slack.
    pub(super) weights: &'a [i32],
    /// No entry weighs more.
    pub(super) heaviest: u32,
    pub(super) runs: &'a [Run],
    pub(super) kernels: Kernels,
}

impl Node<'_> {
    #[inline]
    pub(super) fn weight(&self, entry: usize) -> u32 {
        u32::from(self.weights[entry] as u8)
    }

    /// The number of an entry's run.
    #[inline]
    pub(super) fn run_of(&self, entry: u32) -> usize {
        match self.runs {
            [first, _] => usize::from(entry >= first.end),
            runs => runs.partition_point(|run| run.end <= entry),
        }
    }

    /// Each run's entries.
    #[inline(always)]
    pub(super) fn spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.runs
            .iter()
            .scan(0, |start, run| Some(std::mem::replace(start, run.end as usize)..run.end as usize))
    }

    /// Sets `parts` to each run's entries whose key is at most `cut`.
    pub(super) fn count_up_to(&self, keys: &[i32], cut: i32, parts: &mut [Part]) {
        vectorized!(self.kernels, simd => {
            for (span, part) in self.spans().zip(parts) {
                *part = count_up_to(simd, &keys[span.start..], &self.weights[span.start..], span.len(), cut);
            }
        });
    }

    /// The greatest key that is at most `cut`, and the least above it. `i32::MIN` and `i32::MAX` stand for none.
    pub(super) fn keys_around(&self, keys: &[i32], cut: i32) -> (i32, i32) {
        vectorized!(self.kernels, simd => keys_around(simd, keys, self.len, cut))
    }

    /// The least key, and the greatest that is below `limit`.
    pub(super) fn key_range(&self, keys: &[i32], limit: i32) -> (i32, i32) {
        vectorized!(self.kernels, simd => {
            (keys_around(simd, keys, self.len, i32::MIN).1, keys_around(simd, keys, self.len, limit - 1).0)
        })
    }

    /// Lists the entries whose key is in `low..=high`. `found` has room for all entries, and slack.
    pub(super) fn find_within<'f>(
        &self,
        keys: &[i32],
        low: i32,
        high: i32,
        found: &'f mut [i32],
    ) -> &'f [i32] {
        let count = vectorized!(self.kernels, simd => find_within(simd, keys, self.len, low, high, found));
        &found[..count]
    }
}

const LANES: [i32; SLACK] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// The first `count` lanes.
#[inline(always)]
pub(super) fn first_lanes<S: Simd>(simd: S, count: usize) -> S::mask32s {
    S::i32s::splat(simd, count as i32).simd_gt(load(simd, &LANES, 0))
}

#[inline(always)]
fn count_up_to<S: Simd>(simd: S, keys: &[i32], weights: &[i32], len: usize, cut: i32) -> Part {
    let zero = S::i32s::splat(simd, 0);
    let (mut entries, mut draws) = (0, zero);
    for at in (0..len).step_by(S::i32s::LEN) {
        let counted =
            S::i32s::splat(simd, cut + 1).simd_gt(load(simd, keys, at)) & first_lanes(simd, len - at);
        entries += counted.to_bitmask().count_ones();
        draws += counted.select(load(simd, weights, at) & 0xff, zero);
    }
    Part { entries, draws: draws.reduce_sum() as u32 }
}

#[inline(always)]
pub(super) fn keys_around<S: Simd>(simd: S, keys: &[i32], len: usize, cut: i32) -> (i32, i32) {
    let (least, greatest) = (S::i32s::splat(simd, i32::MIN), S::i32s::splat(simd, i32::MAX));
    let (mut below, mut above) = (least, greatest);
    for at in (0..len).step_by(S::i32s::LEN) {
        let keys = load(simd, keys, at);
        let (is_above, is_entry) = (keys.simd_gt(cut), first_lanes(simd, len - at));
        below = below.max((is_entry & !is_above).select(keys, least));
        above = above.min((is_entry & is_above).select(keys, greatest));
    }
    (below.reduce_max(), above.reduce_min())
}

#[inline(always)]
pub(super) fn find_within<S: Simd>(
    simd: S,
    keys: &[i32],
    len: usize,
    low: i32,
    high: i32,
    found: &mut [i32],
) -> usize {
    let mut count = 0;
    for at in (0..len).step_by(S::i32s::LEN) {
        let keys = load(simd, keys, at);
        let within = keys.simd_gt(low - 1) & !keys.simd_gt(high) & first_lanes(simd, len - at);
        store::<S>((load(simd, &LANES, 0) + at as i32).compress(within), found, count);
        count += within.to_bitmask().count_ones() as usize;
    }
    count
}

/// The lists that nodes' entries are slices of.
#[derive(Default)]
pub(super) struct Entries {
    pub(super) rows: Vec<i32>,
    pub(super) weights: Vec<i32>,
}

impl Entries {
    pub(super) fn grow(&mut self, len: usize) -> Result<()> {
        buffer::grow(&mut self.rows, len)?;
        buffer::grow(&mut self.weights, len)
    }

    /// Takes the entries of `node` in their order: from `left` on those whose key is at most `cut`, and from `right`
    /// on the others. Each side overwrites the slack after it.
    pub(super) fn partition(&mut self, node: &Node, keys: &[i32], cut: i32, [left, right]: [usize; 2]) {
        let (rows, weights) = (&mut self.rows[..], &mut self.weights[..]);
        vectorized!(node.kernels, simd => partition(simd, node, keys, cut, [left, right], [rows, weights]));
    }
}

#[inline(always)]
fn partition<S: Simd>(
    simd: S,
    node: &Node,
    keys: &[i32],
    cut: i32,
    [mut left, mut right]: [usize; 2],
    [rows, weights]: [&mut [i32]; 2],
) {
    let lanes = S::i32s::LEN;
    let end = node.len.next_multiple_of(lanes);
    let given = node.rows[..end].chunks_exact(lanes).zip(node.weights[..end].chunks_exact(lanes));
    for (at, (keys, (own_rows, own_weights))) in
        (0..).step_by(lanes).zip(keys[..end].chunks_exact(lanes).zip(given))
    {
        let goes_left =
            S::i32s::splat(simd, cut + 1).simd_gt(load(simd, keys, 0)) & first_lanes(simd, node.len - at);
        let (own_rows, own_weights) = (load(simd, own_rows, 0), load(simd, own_weights, 0));
        store::<S>(own_rows.compress(goes_left), rows, left);
        store::<S>(own_weights.compress(goes_left), weights, left);
        store::<S>(own_rows.compress(!goes_left), rows, right);
        store::<S>(own_weights.compress(!goes_left), weights, right);
        let count = goes_left.to_bitmask().count_ones() as usize;
        (left, right) = (left + count, right + lanes - count);
    }
}
