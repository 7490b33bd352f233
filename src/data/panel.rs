//! A selection of cells that is in memory, ready to be read from any thread.

use std::ops::Range;
use std::sync::Arc;

use super::filled::FilledColumns;
use super::{Element, Matrix, Order, Value, with_element};
use crate::Result;
use crate::exec::{Exec, buffer};

/// The most columns that are read side by side.
const COLUMNS_AT_A_TIME: usize = 16;
const LINES_AHEAD: usize = 16;

/// Positions in something larger. Shared, so that a subset costs one list.
pub(super) type Picks = Arc<Vec<u32>>;

pub(super) fn all(len: usize) -> Result<Picks> {
    Ok(Arc::new(buffer::collect(0..len as u32)?))
}

pub(super) fn pick<T: Copy>(items: &[T], positions: &[usize]) -> Result<Arc<Vec<T>>> {
    Ok(Arc::new(buffer::collect(positions.iter().map(|&position| items[position]))?))
}

#[derive(Clone)]
pub(crate) struct Panel<'a> {
    pub(super) matrix: Matrix<'a>,
    pub(super) rows: Picks,
    pub(super) columns: Picks,
}

impl<'a> Panel<'a> {
    pub(crate) fn whole(matrix: Matrix<'a>) -> Result<Self> {
        Ok(Self { rows: all(matrix.rows())?, columns: all(matrix.columns())?, matrix })
    }

    pub(crate) fn of_columns(matrix: Matrix<'a>, columns: &[usize]) -> Result<Self> {
        let columns = Arc::new(buffer::collect(columns.iter().map(|&column| column as u32))?);
        Ok(Self { rows: all(matrix.rows())?, columns, matrix })
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn columns(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn element(&self) -> Element {
        self.matrix.element()
    }

    pub(crate) fn select_rows(&self, rows: &[usize]) -> Result<Self> {
        Ok(Self { rows: pick(&self.rows, rows)?, ..self.clone() })
    }

    pub(crate) fn select_columns(&self, columns: &[usize]) -> Result<Self> {
        Ok(Self { columns: pick(&self.columns, columns)?, ..self.clone() })
    }

    /// `None` unless the matrix is sparse.
    pub(crate) fn filled(&self) -> Result<Option<FilledColumns<'_>>> {
        FilledColumns::of(&self.matrix, &self.rows, &self.columns)
    }

    /// Copies whole columns to `out`, one after another.
    pub(crate) fn read_columns(&self, columns: Range<usize>, out: &mut [f64]) {
        self.copy(&self.rows, &self.columns[columns], out, 1, self.rows());
    }

    /// The results of `work` on each column's number and values, in order.
    pub(crate) fn map_columns<S: Send, R: Send>(
        &self,
        exec: &Exec,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize, &[f64]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (rows, filled) = (self.rows().max(1), self.filled()?);
        // Neighbours in a row share a cache line, so they are fetched together.
        let together =
            (4_000_000 / rows).min(self.columns().div_ceil(2 * exec.threads())).clamp(1, COLUMNS_AT_A_TIME);
        let mut results = buffer::collect((0..self.columns()).map(|_| None))?;
        exec.for_each(
            results.chunks_mut(together).enumerate(),
            || Ok((init(), buffer::table(together, rows)?)),
            |(state, cells), (chunk, results)| {
                let first = chunk * together;
                match &filled {
                    None => self.read_columns(first..first + results.len(), cells),
                    Some(filled) => {
                        let mut listed = Vec::new();
                        for (column, values) in (first..).zip(cells.chunks_mut(rows).take(results.len())) {
                            filled.read(column, &mut listed)?;
                            values.fill(0.0);
                            listed.iter().for_each(|&(row, value)| values[row as usize] = value);
                        }
                    }
                }
                for (offset, (result, values)) in results.iter_mut().zip(cells.chunks(rows)).enumerate() {
                    exec.check_for(rows)?;
                    *result = Some(work(state, first + offset, &values[..self.rows()])?);
                }
                Ok(())
            },
        )?;
        buffer::collect(results.into_iter().flatten())
    }

    /// Copies whole rows to `out`, one after another.
    pub(crate) fn read_rows(&self, rows: Range<usize>, out: &mut [f64]) {
        self.copy(&self.rows[rows], &self.columns, out, self.columns(), 1);
    }

    fn copy(&self, rows: &[u32], columns: &[u32], out: &mut [f64], down: usize, across: usize) {
        if let Some((pattern, values)) = self.matrix.as_sparse() {
            out[..rows.len() * columns.len()].fill(0.0);
            let are_ascending = rows.is_sorted_by(|a, b| a < b);
            for (place, &column) in columns.iter().enumerate() {
                pattern.find_each(rows, are_ascending, column as usize, |to, entry| {
                    out[place * across + to * down] = values.get(entry, 0);
                });
            }
            return;
        }
        with_element!(self.matrix.element(), T => copy::<T>(&self.matrix, rows, columns, out, down, across));
    }
}

/// Walks the matrix the way it lies in memory.
fn copy<T: Value>(
    matrix: &Matrix,
    rows: &[u32],
    columns: &[u32],
    out: &mut [f64],
    down: usize,
    across: usize,
) {
    let order = matrix.order();
    let (lines, wanted, line_step, step) =
        if order == Order::RowMajor { (rows, columns, down, across) } else { (columns, rows, across, down) };
    let Some(&first) = wanted.first() else { return };
    let is_run = wanted.iter().zip(first..).fold(true, |is_run, (&at, next)| is_run & (at == next));
    // A few cells from each of many long lines are a cache miss apiece, which no hardware prefetcher foresees.
    let fetches_ahead = step > 1 && wanted.len() <= COLUMNS_AT_A_TIME;
    let cells_to_fetch = if is_run { &[first, wanted[wanted.len() - 1]][..] } else { wanted };
    for (place, &line) in lines.iter().enumerate() {
        if fetches_ahead && let Some(&later) = lines.get(place + LINES_AHEAD) {
            let later = matrix.line::<T>(order, later as usize);
            cells_to_fetch.iter().for_each(|&at| later.prefetch(at as usize));
        }
        let (line, out) = (matrix.line::<T>(order, line as usize), &mut out[place * line_step..]);
        match line.packed() {
            Some(cells) if is_run && step == 1 => {
                let cells = &cells[first as usize..][..wanted.len()];
                out.iter_mut().zip(cells).for_each(|(to, cell)| *to = cell.to_f64());
            }
            Some(cells) if is_run => {
                let cells = &cells[first as usize..][..wanted.len()];
                cells.iter().enumerate().for_each(|(to, cell)| out[to * step] = cell.to_f64());
            }
            Some(cells) => {
                wanted.iter().enumerate().for_each(|(to, &at)| out[to * step] = cells[at as usize].to_f64())
            }
            None => wanted
                .iter()
                .enumerate()
                .for_each(|(to, &at)| out[to * step] = line.get(at as usize).to_f64()),
        }
    }
}
