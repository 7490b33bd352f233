//! A matrix laid out to be multiplied by many rows, or by one.

use fearless_simd::Simd;

use super::strips::{STRIP, StripLine, TILE_ROWS, lone_row, tile};
use crate::Result;
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};

/// The right-hand factor of a product.
#[derive(Clone, Debug)]
pub(crate) struct Packed {
    lines: Vec<StripLine>,
    depth: usize,
    width: usize,
}

impl Packed {
    /// The cells in each piece of a [`row`](Self::row).
    pub(crate) const PIECE: usize = STRIP;

    /// From columns of `depth` cells, one after another. `depth` is at least 1.
    pub(crate) fn from_columns(cells: &[f32], depth: usize) -> Result<Self> {
        let width = cells.len() / depth;
        let mut lines: Vec<StripLine> = buffer::table(width.div_ceil(STRIP), depth)?;
        for (column, cells) in cells.chunks_exact(depth).enumerate() {
            let strip = &mut lines[column / STRIP * depth..];
            strip.iter_mut().zip(cells).for_each(|(line, &cell)| line.0[column % STRIP] = cell);
        }
        Ok(Self { lines, depth, width })
    }

    /// One row of this matrix, in pieces. The last is padded with zeros.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = &[f32; STRIP]> {
        self.lines[row..].iter().step_by(self.depth).map(|line| &line.0)
    }

    /// Writes `rows` × this matrix to `out`, row after row. A row's result is the same in any batch.
    pub(crate) fn multiply(&self, rows: &[f32], out: &mut [f32]) {
        self.multiply_in_pieces(rows, &mut |row, column, cells| {
            out[row * self.width + column..][..cells.len()].copy_from_slice(cells);
        });
    }

    /// The same, on threads.
    pub(crate) fn multiply_on_threads(&self, rows: &[f32], out: &mut [f32], exec: &Exec) -> Result<()> {
        const ROWS_A_TASK: usize = 32;
        let tasks = rows.chunks(ROWS_A_TASK * self.depth).zip(out.chunks_mut(ROWS_A_TASK * self.width));
        let multiply = |(): &mut (), (rows, out)| {
            self.multiply(rows, out);
            Ok(())
        };
        exec.for_each(tasks, || Ok(()), multiply).map(drop)
    }

    /// Hands `take` each piece of the product: its row, its first column and its cells.
    pub(crate) fn multiply_in_pieces(&self, rows: &[f32], take: &mut dyn FnMut(usize, usize, &[f32])) {
        vectorized!(Kernels::chosen(), simd => self.pieces(simd, rows, take));
    }

    #[inline(always)]
    fn pieces<S: Simd>(&self, simd: S, rows: &[f32], take: &mut dyn FnMut(usize, usize, &[f32])) {
        let depth = self.depth;
        let count = rows.len() / depth;
        let tiled = count - count % TILE_ROWS;
        let row_of = |row: usize| &rows[row * depth..][..depth];
        for (lines, column) in self.lines.chunks_exact(depth).zip((0..).step_by(STRIP)) {
            let used = STRIP.min(self.width - column);
            for first in (0..tiled).step_by(TILE_ROWS) {
                let [a, b, c, d] = std::array::from_fn::<_, TILE_ROWS, _>(|row| row_of(first + row));
                let sums = tile(simd, (0..depth).map(|k| [a[k], b[k], c[k], d[k]]), lines);
                sums.iter().zip(first..).for_each(|(sums, row)| take(row, column, &sums[..used]));
            }
        }
        for (lines, first) in self.lines.chunks(2 * depth).zip((0..).step_by(2 * STRIP)) {
            // An odd strip stands in for its own partner.
            let (left, right) = (&lines[..depth], &lines[lines.len() - depth..]);
            for row in tiled..count {
                let sums = lone_row(simd, row_of(row), left, right);
                take(row, first, &sums.as_flattened().as_flattened()[..(2 * STRIP).min(self.width - first)]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_product_has_the_bits_of_a_plain_loop() {
        let (rows, depth, width) = (TILE_ROWS + 3, 19, STRIP + 9);
        let cells = |len, step| (0..len).map(|at| libm::sinf(at as f32 * step)).collect::<Vec<_>>();
        let (left, right) = (cells(rows * depth, 0.7), cells(width * depth, 1.3));
        let mut product = vec![0.0; rows * width];
        Packed::from_columns(&right, depth).unwrap().multiply(&left, &mut product);
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let plain =
            left.chunks(depth).flat_map(|row| right.chunks(depth).map(move |column| dot(row, column)));
        assert_eq!(product, plain.collect::<Vec<_>>());
    }
}
