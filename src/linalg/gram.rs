//! The product of a tall matrix's transpose with itself.

use fearless_simd::Simd;

use super::strips::{STRIP, StripLine, TILE_ROWS, tile};
use crate::Result;
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};

/// Rows summed in `f32` before the sum moves to `f64`. Two strips of them fit the first-level cache.
const CHUNK: usize = 128;
/// Rows packed at a time.
const BATCH: usize = 8 * CHUNK;

/// XᵀX as a full, symmetric `columns` × `columns` table. `read_row` fills in one row of X.
pub(crate) fn gram(
    rows: usize,
    columns: usize,
    read_row: &(dyn Fn(usize, &mut [f32]) + Sync),
    exec: &Exec,
) -> Result<Vec<f64>> {
    gram_on(Kernels::chosen(), rows, columns, read_row, exec)
}

fn gram_on(
    kernels: Kernels,
    rows: usize,
    columns: usize,
    read_row: &(dyn Fn(usize, &mut [f32]) + Sync),
    exec: &Exec,
) -> Result<Vec<f64>> {
    let mut product = buffer::table(columns, columns)?;
    if rows == 0 || columns == 0 {
        return Ok(product);
    }
    let strips = columns.div_ceil(STRIP);
    let mut packed: Vec<StripLine> = buffer::table(rows.min(BATCH).next_multiple_of(CHUNK), strips)?;
    for first in (0..rows).step_by(BATCH) {
        let count = BATCH.min(rows - first);
        let depth = |chunk: usize| CHUNK.min(count - chunk * CHUNK);
        let chunks = packed.chunks_mut(CHUNK * strips).take(count.div_ceil(CHUNK)).enumerate();
        exec.for_each(
            chunks,
            || buffer::filled(0.0, strips * STRIP),
            |row, (chunk, lines)| {
                for k in 0..depth(chunk) {
                    read_row(first + chunk * CHUNK + k, &mut row[..columns]);
                    for (strip, cells) in row.as_chunks().0.iter().enumerate() {
                        lines[strip * CHUNK + k] = StripLine(*cells);
                    }
                }
                Ok(())
            },
        )?;
        // The longest bands of the lower triangle go first, so that the threads end together.
        let bands = product.chunks_mut(STRIP * columns).enumerate().rev();
        exec.for_each(
            bands,
            || Ok(()),
            |(), (band, out)| {
                for strip in 0..=band {
                    let mut sums = [[0.0; STRIP]; STRIP];
                    for chunk in 0..count.div_ceil(CHUNK) {
                        let lines = |strip| &packed[(chunk * strips + strip) * CHUNK..][..depth(chunk)];
                        let (down, across) = (lines(band), lines(strip));
                        vectorized!(kernels, simd => add_block(simd, down, across, &mut sums));
                    }
                    for (out, sums) in out.chunks_mut(columns).zip(&sums) {
                        out[strip * STRIP..].iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
                    }
                }
                Ok(())
            },
        )?;
    }
    for row in 0..columns {
        (0..row).for_each(|column| product[column * columns + row] = product[row * columns + column]);
    }
    Ok(product)
}

#[inline(always)]
fn add_block<S: Simd>(simd: S, down: &[StripLine], across: &[StripLine], sums: &mut [[f64; STRIP]; STRIP]) {
    for (group, sums) in sums.as_chunks_mut::<TILE_ROWS>().0.iter_mut().enumerate() {
        let factors = down.iter().map(|line| line.0.as_chunks::<TILE_ROWS>().0[group]);
        let part = tile(simd, factors, across);
        for (sums, part) in sums.iter_mut().zip(&part) {
            sums.iter_mut().zip(part).for_each(|(sum, &part)| *sum += f64::from(part));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Monitor;

    #[test]
    fn every_kernel_and_thread_count_gives_the_same_right_product() {
        let (rows, columns) = (BATCH + CHUNK + 7, 2 * STRIP + 5);
        let cell = |row: usize, column: usize| libm::sinf((row * 131 + column * column) as f32);
        let read = |row, out: &mut [f32]| out.iter_mut().zip(0..).for_each(|(x, j)| *x = cell(row, j));
        let run = |kernels, threads| {
            let job = |exec: &Exec| gram_on(kernels, rows, columns, &read, exec);
            Exec::run(threads, usize::MAX, &Monitor::default(), job).unwrap()
        };
        let product = run(Kernels::chosen(), 1);
        for (at, &found) in product.iter().enumerate() {
            let term = |row| f64::from(cell(row, at / columns)) * f64::from(cell(row, at % columns));
            assert!((found - (0..rows).map(term).sum::<f64>()).abs() < 1e-3);
        }
        Kernels::available().into_iter().for_each(|kernels| assert_eq!(run(kernels, 3), product));
    }
}
