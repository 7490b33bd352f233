//! The cells other than zero of a selection from a sparse matrix, by column and by row.

use super::Matrix;
use super::sparse::Pattern;
use crate::Result;
use crate::exec::buffer;

const NOWHERE: u32 = u32::MAX;

/// For each position, its places in a list of positions, which may repeat.
pub(super) struct Places {
    first: Vec<u32>,
    next: Vec<u32>,
}

impl Places {
    /// Every position that is listed, or will be asked for, is below `len`.
    pub(super) fn new(list: &[u32], len: usize) -> Result<Self> {
        let (mut first, mut next) = (buffer::filled(NOWHERE, len)?, buffer::filled(NOWHERE, list.len())?);
        for (place, &position) in list.iter().enumerate().rev() {
            next[place] = std::mem::replace(&mut first[position as usize], place as u32);
        }
        Ok(Self { first, next })
    }

    #[inline]
    pub(super) fn of(&self, position: u32) -> impl Iterator<Item = u32> {
        let listed = |place: u32| (place != NOWHERE).then_some(place);
        std::iter::successors(listed(self.first[position as usize]), move |&place| {
            listed(self.next[place as usize])
        })
    }
}

/// A selection's filled cells, column by column.
pub(crate) struct FilledColumns<'a> {
    pattern: &'a Pattern,
    values: &'a Matrix<'a>,
    columns: &'a [u32],
    rows: Places,
}

impl<'a> FilledColumns<'a> {
    /// `None` unless `matrix` is sparse.
    pub(super) fn of(matrix: &'a Matrix, rows: &[u32], columns: &'a [u32]) -> Result<Option<Self>> {
        let Some((pattern, values)) = matrix.as_sparse() else { return Ok(None) };
        let rows = Places::new(rows, matrix.rows())?;
        Ok(Some(Self { pattern, values, columns, rows }))
    }

    /// Sets `cells` to each one's row in the selection, and its value. They come in no fixed order.
    pub(crate) fn read(&self, column: usize, cells: &mut Vec<(u32, f64)>) -> Result<()> {
        cells.clear();
        let (entries, rows) = self.pattern.entries(self.columns[column] as usize);
        let mut values = [0.0; 64];
        for (first, rows) in entries.step_by(values.len()).zip(rows.chunks(values.len())) {
            self.values.read_down(first, &mut values[..rows.len()]);
            for (&row, &value) in rows.iter().zip(&values).filter(|cell| *cell.1 != 0.0) {
                self.rows.of(row).try_for_each(|row| buffer::push(cells, (row, value)))?;
            }
        }
        Ok(())
    }

    /// The share of the cells that the matrix stores in these columns.
    pub(crate) fn share(&self) -> f64 {
        let entries: usize = self.columns.iter().map(|&it| self.pattern.entries(it as usize).1.len()).sum();
        entries as f64 / (self.rows.first.len() as f64 * self.columns.len() as f64)
    }
}

/// Sets a list to the row and the value of each cell of a column, the same every time.
type ReadColumn<'a, T> = dyn Fn(usize, &mut Vec<(u32, T)>) -> Result<()> + 'a;

/// Compressed sparse rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct SparseRows<T> {
    /// Where each row's cells start, and where the last one's end.
    starts: Vec<usize>,
    cells: Vec<(u32, T)>,
}

impl<T: Copy + Default> SparseRows<T> {
    pub(crate) fn from_columns(rows: usize, columns: usize, read: &ReadColumn<T>) -> Result<Self> {
        // A row's count is put two places on, so that filling it moves its start to the place between.
        let mut starts = buffer::filled(0, rows + 2)?;
        let mut column = Vec::new();
        for number in 0..columns {
            read(number, &mut column)?;
            column.iter().for_each(|&(row, _)| starts[row as usize + 2] += 1);
        }
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut cells = buffer::filled((0, T::default()), starts.pop().unwrap_or(0))?;
        for number in 0..columns {
            read(number, &mut column)?;
            column.iter().for_each(|&(row, value)| {
                let next = &mut starts[row as usize + 1];
                cells[*next] = (number as u32, value);
                *next += 1;
            });
        }
        Ok(Self { starts, cells })
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> T {
        let cells = self.row(row);
        cells
            .binary_search_by_key(&(column as u32), |cell| cell.0)
            .map_or(T::default(), |place| cells[place].1)
    }

    /// Its cells' columns, ascending, and their values.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> &[(u32, T)] {
        &self.cells[self.starts[row]..self.starts[row + 1]]
    }
}
