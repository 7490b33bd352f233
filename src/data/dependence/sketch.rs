//! Some columns of every different row.

use crate::Result;
use crate::data::{Batch, Batches, ColumnKind, Dataset, Labels, hash_of_row};
use crate::exec::{Exec, buffer, random};

const MOST_COLUMNS: usize = 128;
/// Many rows get fewer columns, down to `FEWEST_COLUMNS`.
const MOST_CELLS: usize = 16_000_000;
const FEWEST_COLUMNS: usize = 16;
const CELLS_A_TASK: usize = 16_384;
/// The rows that show how fine a column's values are.
const SAMPLED_ROWS: usize = 512;
/// In standard deviations. Single precision hides smaller differences.
pub(super) const FINEST: f32 = 1e-5;
/// Beyond this a square would overflow.
const LARGEST: f64 = 1e17;

/// Evenly spread places among so many columns.
pub(crate) fn spread_columns(rows: usize, columns: usize) -> impl Iterator<Item = usize> {
    let count = (MOST_CELLS / rows.max(1)).clamp(FEWEST_COLUMNS, MOST_COLUMNS).min(columns);
    (0..count).map(move |place| (place as u64 * columns as u64 / count as u64) as usize)
}

pub(super) struct Column {
    pub(super) deviation: f32,
    /// The least difference between values, or more where rounding hides it. Closer values are no coincidence.
    pub(super) step: f32,
    pub(super) is_category: bool,
    /// Whether it says nothing of a row, being constant or its number.
    pub(super) is_idle: bool,
}

pub(super) struct Sketch {
    /// Row after row. A missing value is about the column's mean.
    cells: Vec<f32>,
    pub(super) columns: Vec<Column>,
    pub(super) labels: Labels,
    /// Each class's rows, in their order, without those that repeat an earlier one.
    pub(super) members: Vec<Vec<usize>>,
}

impl Sketch {
    pub(super) fn of(data: &Dataset, ignored: &[usize], exec: &Exec) -> Result<Self> {
        let (rows, allowed) = (data.rows(), data.columns_except(ignored)?);
        let chosen = Vec::from_iter(spread_columns(rows, allowed.len()).map(|place| allowed[place]));
        let (panel, width) = (data.select_columns(&chosen)?.panel(exec)?, chosen.len());
        let (mut cells, mut hashes) = (buffer::table(rows, width)?, buffer::filled(0, rows)?);
        let size = (CELLS_A_TASK / width).min(rows);
        let outputs = cells.chunks_mut(size * width).zip(hashes.chunks_mut(size));
        Batches::new(&panel, size).run(
            outputs,
            || Ok(()),
            |(), Batch { cells: given, .. }, (cells, hashes)| {
                cells
                    .iter_mut()
                    .zip(&*given)
                    .for_each(|(cell, given)| *cell = given.clamp(-LARGEST, LARGEST) as f32);
                for (hash, row) in hashes.iter_mut().zip(given.chunks(width)) {
                    *hash = hash_of_row((0..).zip(row.iter().copied()));
                }
                Ok(())
            },
            exec,
        )?;

        let labels = data.required_labels()?.clone();
        let mut members = labels.members()?;
        for rows in &mut members {
            rows.sort_unstable_by_key(|&row| (hashes[row], row));
            rows.dedup_by_key(|row| hashes[*row]);
            rows.sort_unstable();
        }
        let deviations = fill_in_and_measure(&mut cells, width);
        let sample = match rows > SAMPLED_ROWS {
            true => rand::seq::index::sample(&mut random::stream(0, &[]), rows, SAMPLED_ROWS).into_vec(),
            false => Vec::from_iter(0..rows),
        };
        let column = |(place, deviation): (usize, f32)| {
            let mut values = Vec::from_iter(sample.iter().map(|&row| cells[row * width + place]));
            values.sort_unstable_by(f32::total_cmp);
            let gaps = values.windows(2).map(|pair| pair[1] - pair[0]);
            let is_counter = gaps.clone().all(|gap| gap >= 1.0 && gap.fract() == 0.0)
                && values[values.len() - 1] - values[0] < 2.0 * rows as f32;
            Column {
                deviation,
                step: gaps
                    .filter(|&gap| gap > 0.0)
                    .reduce(f32::min)
                    .unwrap_or(deviation)
                    .max(FINEST * deviation),
                is_category: data.schema().kind(chosen[place]) != ColumnKind::Number,
                is_idle: is_counter || !(deviation * deviation).is_normal(),
            }
        };
        let columns = deviations.into_iter().enumerate().map(column).collect();
        Ok(Self { cells, columns, labels, members })
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.columns.len()..][..self.columns.len()]
    }
}

/// Returns each column's standard deviation. Missing values are put midway between the two values around the mean:
/// the mean itself may be so close to a common value that the rows would look like near-copies.
fn fill_in_and_measure(cells: &mut [f32], width: usize) -> Vec<f32> {
    let (mut sums, mut counts, mut squares) = (vec![0.0; width], vec![0.0; width], vec![0.0; width]);
    for row in cells.chunks(width) {
        for ((sum, count), &cell) in sums.iter_mut().zip(&mut counts).zip(row) {
            *sum += if cell.is_nan() { 0.0 } else { f64::from(cell) };
            *count += if cell.is_nan() { 0.0 } else { 1.0 };
        }
    }
    let means =
        Vec::from_iter(sums.iter().zip(&counts).map(|(sum, count): (_, &f64)| (sum / count.max(1.0)) as f32));
    let mut around = vec![(f32::MIN, f32::MAX); width];
    for row in cells.chunks(width) {
        for (((square, (below, above)), &mean), &cell) in
            squares.iter_mut().zip(&mut around).zip(&means).zip(row)
        {
            *square += if cell.is_nan() { 0.0 } else { f64::from((cell - mean) * (cell - mean)) };
            *below = if cell <= mean && cell > *below { cell } else { *below };
            *above = if cell > mean && cell < *above { cell } else { *above };
        }
    }
    for (place, cell) in cells.iter_mut().enumerate().filter(|(_, cell)| cell.is_nan()) {
        let (below, above) = around[place % width];
        *cell =
            if below > f32::MIN && above < f32::MAX { below.midpoint(above) } else { means[place % width] };
    }
    squares.iter().zip(counts).map(|(square, count)| libm::sqrt(square / count.max(1.0)) as f32).collect()
}
