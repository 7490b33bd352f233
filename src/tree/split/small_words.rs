//! The input of a small node's search: an entry's codes in eight candidates are one *word*.

#![allow(
    clippy::needless_range_loop,
    reason = "loops over constant ranges unroll, and keep vectors in registers"
)]

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use super::gather::{MOST_STRIPS, pick_codes};
use super::tiles::PLACES;
use crate::data::ranks::shift_to_fit;
use crate::tree::node::Node;
use crate::tree::{Block, STRIP};

/// The candidates that are searched together.
pub(super) const GROUP: usize = 8;
/// A signed code, or a cut, in each of them.
pub(super) type Word = [u8; GROUP];
/// Codes are stored less 128, because AVX2 compares only signed bytes.
pub(super) const BIAS: u8 = 0x80;

/// Fills each entry's word. Returns each column's least code, and how far its greatest is from that.
#[inline(always)]
pub(super) fn gather<S: Simd>(
    simd: S,
    block: &Block,
    node: &Node,
    columns: [u32; GROUP],
    by_column: bool,
    words: &mut [Word],
) -> [Word; 2] {
    let (rows, strips) = (&node.rows[..words.len()], block.width().div_ceil(STRIP));
    match strips {
        1 => from_short_rows::<S, 1>(simd, block, rows, columns, words),
        2 => from_short_rows::<S, 2>(simd, block, rows, columns, words),
        3 => from_short_rows::<S, 3>(simd, block, rows, columns, words),
        MOST_STRIPS => from_short_rows::<S, MOST_STRIPS>(simd, block, rows, columns, words),
        _ => {
            let (by_row, mut starts) = (block.by_row.as_flattened(), [std::ptr::null::<u8>(); GROUP]);
            for slot in 0..GROUP {
                let column = columns[slot];
                assert!((column as usize) < block.width());
                starts[slot] =
                    if by_column { block.codes(column).as_ptr() } else { by_row[column as usize..].as_ptr() };
            }
            let step = if by_column { 1 } else { strips * STRIP };
            fill_words(
                simd,
                rows,
                words,
                #[inline(always)]
                |row| {
                    assert!(row < block.rows());
                    let mut codes = [0; 2 * GROUP];
                    for slot in 0..GROUP {
                        // SAFETY: each of the block's rows has a code in each column, `step` after that of the row before.
                        codes[slot] = unsafe { *starts[slot].add(row * step) };
                    }
                    u8x16::load_array(simd, codes)
                },
            )
        }
    }
}

#[inline(always)]
fn from_short_rows<S: Simd, const STRIPS: usize>(
    simd: S,
    block: &Block,
    rows: &[i32],
    columns: [u32; GROUP],
    words: &mut [Word],
) -> [Word; 2] {
    let mut order = [0; STRIP];
    for slot in 0..GROUP {
        order[slot] = columns[slot] as u8;
    }
    let (order, by_row) = (u8x16::load_array(simd, order), block.by_row.as_chunks::<STRIPS>().0);
    fill_words(
        simd,
        rows,
        words,
        #[inline(always)]
        |row| pick_codes(simd, &by_row[row], order),
    )
}

/// `codes_of` gives a row's codes, in the first lanes.
#[inline(always)]
fn fill_words<S: Simd>(
    simd: S,
    rows: &[i32],
    words: &mut [Word],
    codes_of: impl Fn(usize) -> u8x16<S>,
) -> [Word; 2] {
    let (mut low, mut high) = (u8x16::splat(simd, u8::MAX), u8x16::splat(simd, 0));
    for (word, &row) in words.iter_mut().zip(rows) {
        let codes = codes_of(row as usize);
        (low, high) = (low.min(codes), high.max(codes));
        word.copy_from_slice(&(codes ^ BIAS).as_slice()[..GROUP]);
    }
    let mut range = [Word::default(); 2];
    range[0].copy_from_slice(&low.as_slice()[..GROUP]);
    range[1].copy_from_slice(&(high - low).as_slice()[..GROUP]);
    range
}

/// Codes a slot afresh from its `ranks`. Returns its base, its shift and its greatest code.
pub(super) fn recode(ranks: &[i32], slot: usize, words: &mut [Word]) -> (i32, u8, u8) {
    let (base, top) = ranks.iter().fold((i32::MAX, 0), |(low, high), &rank| (rank.min(low), rank.max(high)));
    let shift = shift_to_fit((top - base) as u64, u8::BITS);
    if top > base {
        words
            .iter_mut()
            .zip(ranks)
            .for_each(|(word, rank)| word[slot] = ((rank - base) >> shift) as u8 ^ BIAS);
    }
    (base, shift as u8, ((top - base) >> shift) as u8)
}

#[inline(always)]
pub(super) fn sample_cuts(low: Word, spans: Word, cuts: &mut [Word; PLACES.len()]) {
    for (cut, &place) in cuts.iter_mut().zip(PLACES) {
        for slot in 0..GROUP {
            let offset = (u16::from(spans[slot].saturating_sub(1)) * place + 0x80) >> 8;
            cut[slot] = low[slot].wrapping_add(offset as u8) ^ BIAS;
        }
    }
}
