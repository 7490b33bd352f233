//! Copying a node's codes out of the block and into tiles. At scale this waits on memory more than
//! anything else in the search does.

use fearless_simd::prelude::*;
use fearless_simd::{i32x4, u8x16};

use super::lanes::SLOTS;
use crate::exec::simd::{FIRST_CACHE, Kernels, LINE, SECOND_CACHE, prefetch, vectorized};
use crate::tree::{Block, STRIP};

/// Rows of up to this many strips are shuffled whole.
pub(super) const MOST_STRIPS: usize = LINE / STRIP;
/// A column of up to so many rows takes few cache lines, whichever rows a node has.
pub(super) const SHORT_COLUMN: usize = 8 * LINE;
const MOST_ROWS_AT_A_TIME: usize = 64;
const STRIPS_AT_A_TIME: usize = 8;
const TILES_A_STRIP: usize = STRIP / SLOTS;

/// Whether so many rows and columns lie in fewer cache lines of the columns than of the rows.
#[inline]
pub(super) fn is_quicker_by_column(block: &Block, rows: usize, columns: usize) -> bool {
    let width = block.dense_width().next_multiple_of(STRIP);
    let (lines_a_column, lines_a_row) = (block.rows().div_ceil(LINE), width.div_ceil(LINE));
    // Rows that fit the cache are fetched once for their whole subtree.
    let will_stay = block.rows() > SHORT_COLUMN
        && rows * width <= SECOND_CACHE
        && block.rows().saturating_mul(width) > SECOND_CACHE;
    !will_stay && lines_a_column.min(rows) * columns < lines_a_row.min(columns) * rows
}

/// Writes the code of column `slot` for entry `entry` to byte `slot % SLOTS` of `tiles[slot / SLOTS * stride + entry]`.
/// `columns` are given by their [places](Block::place).
///
/// # Safety
/// `rows` must be positions in the block.
pub(super) unsafe fn gather(
    kernels: Kernels,
    block: &Block,
    rows: &[i32],
    columns: &[u32],
    tiles: &mut [i32],
    stride: usize,
) {
    let (by_row, width) = (block.by_row.as_flattened(), block.dense_width().next_multiple_of(STRIP));
    let lines_a_row = width.div_ceil(LINE);
    let fewer_by_column = |columns: &[u32]| is_quicker_by_column(block, rows.len(), columns.len());
    if by_row.is_empty() || (width <= LINE && fewer_by_column(columns)) {
        // SAFETY: the caller's promise.
        return unsafe { from_columns(block, rows, columns, tiles, stride) };
    }
    if width <= LINE {
        for (columns, tiles) in columns.chunks(STRIP).zip(tiles.chunks_mut(TILES_A_STRIP * stride)) {
            // SAFETY: the caller's promise.
            vectorized!(kernels.without_gathers(), simd => unsafe {
                let tiles = Words::new(tiles, stride, columns.len(), rows.len());
                match width / STRIP {
                    1 => from_short_rows::<_, 1>(simd, block, rows, columns, tiles),
                    2 => from_short_rows::<_, 2>(simd, block, rows, columns, tiles),
                    3 => from_short_rows::<_, 3>(simd, block, rows, columns, tiles),
                    _ => from_short_rows::<_, 4>(simd, block, rows, columns, tiles),
                }
            });
        }
        return;
    }

    let is_one_strip = |columns: &&[u32]| {
        columns.iter().fold(true, |all, &column| all & (column / STRIP as u32 == columns[0] / STRIP as u32))
    };
    let (in_strips, columns) =
        columns.split_at(columns.chunks(STRIP).take_while(is_one_strip).map(<[u32]>::len).sum());
    let (strip_tiles, tiles) = tiles.split_at_mut(in_strips.len().div_ceil(SLOTS) * stride);
    let groups = in_strips.chunks(STRIPS_AT_A_TIME * STRIP);
    for (columns, tiles) in groups.zip(strip_tiles.chunks_mut(STRIPS_AT_A_TIME * TILES_A_STRIP * stride)) {
        let tiles = Words::new(tiles, stride, columns.len(), rows.len());
        // SAFETY: the caller's promise.
        vectorized!(kernels.without_gathers(), simd => unsafe { from_strips(simd, block, rows, columns, tiles) });
    }
    if columns.is_empty() || fewer_by_column(columns) {
        // SAFETY: the caller's promise.
        return unsafe { from_columns(block, rows, columns, tiles, stride) };
    }

    // A few rows at a time stay in the first-level cache for all of the columns, while the next few are fetched.
    let at_a_time = if rows.len() <= 16 { 16 } else { (FIRST_CACHE / width).clamp(8, MOST_ROWS_AT_A_TIME) };
    let fetch_ahead = rows.len() * width > SECOND_CACHE / 4 && lines_a_row <= columns.len().div_ceil(SLOTS);
    let start = |column: u32| by_row[..width][column as usize..].as_ptr();
    let mut offsets = [0; MOST_ROWS_AT_A_TIME];
    for first in (0..rows.len()).step_by(at_a_time) {
        let (now, later) = rows[first..].split_at(at_a_time.min(rows.len() - first));
        let next = if fetch_ahead { &later[..at_a_time.min(later.len())] } else { &[] };
        offsets.iter_mut().zip(now).for_each(|(offset, &row)| *offset = row as usize * width);
        for (tile, columns) in columns.chunks(SLOTS).enumerate() {
            if tile < lines_a_row {
                next.iter().for_each(|&row| {
                    prefetch(by_row.as_ptr().wrapping_add(row as usize * width + tile * LINE))
                });
            }
            // SAFETY: the caller's promise. Each position has a row of `width` codes, and `start` checks that
            // the column is one of them.
            unsafe {
                fill_tile(
                    columns,
                    start,
                    &offsets[..now.len()],
                    |&offset| offset,
                    &mut tiles[tile * stride + first..],
                )
            };
        }
    }
}

/// # Safety
/// As for [`gather`].
unsafe fn from_columns(block: &Block, rows: &[i32], columns: &[u32], tiles: &mut [i32], stride: usize) {
    for (columns, words) in columns.chunks(SLOTS).zip(tiles.chunks_mut(stride)) {
        let start = |column: u32| block.codes(column).as_ptr();
        // SAFETY: the caller's promise, and each column has a code for each position.
        unsafe { fill_tile(columns, start, rows, |&row| row as usize, words) };
    }
}

/// Takes four rows at a time: puts their codes in each strip in the order of `columns`, and transposes the
/// words into four tiles. Each [`STRIP`] of `columns` lie in one strip.
///
/// # Safety
/// As for [`gather`].
#[inline(always)]
unsafe fn from_strips<S: Simd>(simd: S, block: &Block, rows: &[i32], columns: &[u32], mut tiles: Words) {
    let mut strips = [(0, [0; STRIP]); STRIPS_AT_A_TIME];
    for ((strip, order), columns) in strips.iter_mut().zip(columns.chunks(STRIP)) {
        *strip = columns[0] as usize / STRIP;
        for (slot, &column) in columns.iter().enumerate() {
            order[byte_of_slot(slot)] = column as u8 % STRIP as u8;
        }
    }
    let (strips, strips_a_row) =
        (&strips[..columns.len().div_ceil(STRIP)], block.dense_width().div_ceil(STRIP));
    assert!(strips.iter().all(|&(strip, _)| strip < strips_a_row));

    let by_row = &block.by_row[..];
    in_fours(
        rows,
        #[inline(always)]
        |at, four| {
            for &row in rows.get(at + 8..at + 12).unwrap_or_default() {
                let row = by_row.as_ptr().wrapping_add(row as usize * strips_a_row);
                strips.iter().for_each(|&(strip, _)| prefetch(row.wrapping_add(strip)));
            }
            for (first_tile, (strip, order)) in (0..).step_by(TILES_A_STRIP).zip(strips) {
                let mut picked = [u8x16::splat(simd, 0); 4];
                for (picked, row) in picked.iter_mut().zip(four) {
                    // SAFETY: the caller's promise, and the strip is one of a row's.
                    let codes = unsafe { by_row.get_unchecked(row as usize * strips_a_row + strip) };
                    *picked = u8x16::load_array_ref(simd, codes).swizzle_dyn_within_blocks(*order);
                }
                // SAFETY: `at` is one of the entries.
                unsafe { tiles.store_transposed(picked, first_tile, at) };
            }
        },
    );
}

/// The same for up to [`STRIP`] columns anywhere in rows of so many strips.
///
/// # Safety
/// As for [`gather`].
#[inline(always)]
unsafe fn from_short_rows<S: Simd, const STRIPS: usize>(
    simd: S,
    block: &Block,
    rows: &[i32],
    columns: &[u32],
    mut tiles: Words,
) {
    let mut order = [0; STRIP];
    for (slot, &column) in columns.iter().enumerate() {
        order[byte_of_slot(slot)] = column as u8;
    }
    let (order, by_row) = (u8x16::load_array(simd, order), block.by_row.as_chunks::<STRIPS>().0);
    assert!(by_row.len() == block.rows());
    // Rows that are not cached are fetched this far ahead.
    let ahead = if size_of_val(by_row) > 2 * SECOND_CACHE { 32 } else { rows.len() };
    in_fours(
        rows,
        #[inline(always)]
        |at, four| {
            let mut picked = [u8x16::splat(simd, 0); 4];
            for (picked, row) in picked.iter_mut().zip(four) {
                // SAFETY: the caller's promise.
                *picked = pick_codes(simd, unsafe { by_row.get_unchecked(row as usize) }, order);
            }
            if let Some(later) = rows.get(at + ahead..at + ahead + 4) {
                for &row in later {
                    let codes = by_row.as_ptr().wrapping_add(row as usize).cast::<u8>();
                    prefetch(codes);
                    if STRIPS > 1 {
                        prefetch(codes.wrapping_add(STRIPS * STRIP - 1));
                    }
                }
            }
            // SAFETY: `at` is one of the entries.
            unsafe { tiles.store_transposed(picked, 0, at) };
        },
    );
}

/// A short row's codes in the columns that `order` lists.
#[inline(always)]
pub(super) fn pick_codes<S: Simd, const STRIPS: usize>(
    simd: S,
    row: &[[u8; STRIP]; STRIPS],
    order: u8x16<S>,
) -> u8x16<S> {
    let mut picked = u8x16::splat(simd, 0);
    for (strip, codes) in row.iter().enumerate() {
        // The columns of other strips are out of range, and give 0.
        picked |= u8x16::load_array_ref(simd, codes).swizzle_dyn_precise(order - (strip * STRIP) as u8);
    }
    picked
}

/// Gives `each` every fourth entry's number, and the rows from it on. The last row is repeated to make four.
#[inline(always)]
fn in_fours(rows: &[i32], mut each: impl FnMut(usize, [i32; 4])) {
    let (fours, rest) = rows.as_chunks::<4>();
    for (index, &four) in fours.iter().enumerate() {
        each(4 * index, four);
    }
    if !rest.is_empty() {
        let row = |place: usize| rest[place.min(rest.len() - 1)];
        each(4 * fours.len(), [row(0), row(1), row(2), row(2)]);
    }
}

/// Tiles with room for some columns and entries.
struct Words<'a> {
    words: &'a mut [i32],
    stride: usize,
    tiles: usize,
}

impl<'a> Words<'a> {
    #[inline(always)]
    fn new(words: &'a mut [i32], stride: usize, columns: usize, entries: usize) -> Self {
        let tiles = columns.div_ceil(SLOTS);
        assert!(entries.next_multiple_of(4) <= stride && tiles * stride <= words.len());
        Self { words, stride, tiles }
    }

    /// Stores four entries' first words in `first_tile`, and their later ones in the next tiles, if there are any.
    ///
    /// # Safety
    /// `at` must be one of the entries, and a multiple of four.
    #[inline(always)]
    unsafe fn store_transposed<S: Simd>(&mut self, codes: [u8x16<S>; 4], first_tile: usize, at: usize) {
        let words = |entry: usize| codes[entry].bitcast::<i32x4<S>>();
        let (even, odd) = (words(0).interleave(words(2)), words(1).interleave(words(3)));
        let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
        for (tile, words) in (first_tile..).zip([low.0, low.1, high.0, high.1]) {
            if tile >= self.tiles {
                return;
            }
            let start = tile * self.stride + at;
            // SAFETY: the caller's promise, and `new` has checked the room.
            words.store_slice(unsafe { self.words.get_unchecked_mut(start..start + 4) });
        }
    }
}

/// Where a slot's code lies in memory, if its word's low byte is to hold a tile's first slot.
#[inline(always)]
pub(super) fn byte_of_slot(slot: usize) -> usize {
    if cfg!(target_endian = "big") { slot ^ (SLOTS - 1) } else { slot }
}

/// # Safety
/// Each column's start must be readable at each entry's offset.
#[inline(always)]
unsafe fn fill_tile<T>(
    columns: &[u32],
    start: impl Fn(u32) -> *const u8,
    entries: &[T],
    offset: impl Fn(&T) -> usize,
    words: &mut [i32],
) {
    // SAFETY: the caller's promise.
    unsafe {
        match *columns {
            [a, b, c, d] => fill([start(a), start(b), start(c), start(d)], entries, offset, words),
            [a, b, c] => fill([start(a), start(b), start(c)], entries, offset, words),
            [a, b] => fill([start(a), start(b)], entries, offset, words),
            _ => fill([start(columns[0])], entries, offset, words),
        }
    }
}

/// # Safety
/// As for [`fill_tile`].
#[inline(always)]
unsafe fn fill<const N: usize, T>(
    starts: [*const u8; N],
    entries: &[T],
    offset: impl Fn(&T) -> usize,
    words: &mut [i32],
) {
    for (word, entry) in words[..entries.len()].iter_mut().zip(entries) {
        let (bytes, offset) = (std::ptr::from_mut(word).cast::<u8>(), offset(entry));
        for (slot, start) in starts.into_iter().enumerate() {
            // SAFETY: the caller's promise, and a word has `SLOTS` bytes. Volatile, because merging the
            // four stores into one takes more instructions than it saves.
            unsafe { bytes.add(byte_of_slot(slot)).write_volatile(*start.add(offset)) };
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::data::ClassOrder;
    use crate::data::ranker::Ranker;
    use crate::exec::{Exec, random};

    #[test]
    fn every_way_of_gathering_copies_each_cell() {
        let random = &mut random::stream(1, &[]);
        for (height, width) in [(5, 3), (700, 16), (700, 23), (900, 41), (700, 64), (300, 65), (2100, 300)] {
            let order = ClassOrder::new(&vec![0; height]).unwrap();
            let mut column = |_| {
                let values: Vec<f64> = (0..height).map(|_| random.random()).collect();
                Exec::inline(|exec| Ranker::default().rank(&values, false, false, exec)).unwrap()
            };
            let ranked: Vec<_> = (0..width).map(&mut column).collect();
            let block = Exec::inline(|exec| Block::new(&order, &ranked, exec)).unwrap();
            for case in 0..40 {
                let rows: Vec<i32> = (0..height as i32)
                    .filter(|&row| row == 2 || random.random_ratio(1, 1 + case * case))
                    .collect();
                let mut columns: Vec<u32> = (0..width).collect();
                if case % 2 == 0 {
                    columns.chunks_mut(STRIP).for_each(<[u32]>::reverse);
                } else {
                    rand::seq::SliceRandom::shuffle(&mut columns[..], random);
                }
                columns.truncate(random.random_range(1..=width as usize));
                let stride = rows.len().next_multiple_of(16);
                for kernels in Kernels::available() {
                    let mut tiles = vec![0; columns.len().div_ceil(SLOTS) * stride];
                    // SAFETY: the rows are below the block's height.
                    unsafe { gather(kernels, &block, &rows, &columns, &mut tiles, stride) };
                    for (slot, &column) in columns.iter().enumerate() {
                        let found = tiles[slot / SLOTS * stride..]
                            .iter()
                            .map(|word| word.to_le_bytes()[slot % SLOTS]);
                        let expected = rows.iter().map(|&row| ranked[column as usize].codes[row as usize]);
                        assert!(
                            found.take(rows.len()).eq(expected),
                            "width {width}, case {case}, slot {slot}"
                        );
                    }
                }
            }
        }
    }
}
