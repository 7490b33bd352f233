//! Copying a node's codes out of the block and into tiles. At scale this waits on memory more than
//! anything else in the search does.

use super::lanes::SLOTS;
use crate::exec::simd::prefetch;
use crate::tree::Block;

/// The bytes of a cache line, and those that a core can count on in its first- and second-level caches.
const LINE: usize = 64;
const FIRST_CACHE: usize = 24_000;
const SECOND_CACHE: usize = 600_000;
const MOST_ROWS_AT_A_TIME: usize = 64;

/// Writes the code of column `slot` for entry `entry` to byte `slot % SLOTS` of `tiles[slot / SLOTS * stride + entry]`.
///
/// # Safety
/// `rows` must be positions in the block.
pub(super) unsafe fn gather(block: &Block, rows: &[i32], columns: &[u32], tiles: &mut [i32], stride: usize) {
    let width = block.width();
    let (lines_a_column, lines_a_row) = (block.rows().div_ceil(LINE), width.div_ceil(LINE));
    // Rows that fit the cache are fetched once for their whole subtree. Otherwise take the layout with fewer lines.
    let will_stay = rows.len() * width <= SECOND_CACHE && block.rows() * width > SECOND_CACHE;
    let fewer_by_column =
        lines_a_column.min(rows.len()) * columns.len() < lines_a_row.min(columns.len()) * rows.len();
    if block.by_row.is_empty() || (!will_stay && fewer_by_column) {
        for (columns, words) in columns.chunks(SLOTS).zip(tiles.chunks_mut(stride)) {
            let start = |column: u32| block.column(column).codes.as_ptr();
            // SAFETY: the caller's promise, and each column has a code for each position.
            unsafe { fill_tile(columns, start, rows, |&row| row as usize, words) };
        }
        return;
    }

    // A few rows at a time stay in the first-level cache for all of the columns, while the next few are fetched.
    let at_a_time = if rows.len() <= 16 { 16 } else { (FIRST_CACHE / width).clamp(8, MOST_ROWS_AT_A_TIME) };
    let fetch_ahead = rows.len() * width > SECOND_CACHE / 4 && lines_a_row <= columns.len().div_ceil(SLOTS);
    let start = |column: u32| block.by_row[..width][column as usize..].as_ptr();
    let mut offsets = [0; MOST_ROWS_AT_A_TIME];
    for first in (0..rows.len()).step_by(at_a_time) {
        let (now, later) = rows[first..].split_at(at_a_time.min(rows.len() - first));
        let next = if fetch_ahead { &later[..at_a_time.min(later.len())] } else { &[] };
        offsets.iter_mut().zip(now).for_each(|(offset, &row)| *offset = row as usize * width);
        for (tile, columns) in columns.chunks(SLOTS).enumerate() {
            if tile < lines_a_row {
                next.iter().for_each(|&row| {
                    prefetch(block.by_row.as_ptr().wrapping_add(row as usize * width + tile * LINE))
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
            let byte = if cfg!(target_endian = "big") { SLOTS - 1 - slot } else { slot };
            // SAFETY: the caller's promise, and a word has `SLOTS` bytes. Volatile, because merging the
            // four stores into one takes more instructions than it saves.
            unsafe { bytes.add(byte).write_volatile(*start.add(offset)) };
        }
    }
}
