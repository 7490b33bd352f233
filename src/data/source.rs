//! Cells that are not in memory until a job asks for them.

use super::{Matrix, Order};
use crate::Result;
use crate::exec::{Exec, buffer};

/// Columns that the caller computes on demand, so that the matrix never has to exist whole.
pub trait ColumnSource: Send + Sync {
    /// Fills `values`, one a row, with a column. It must give the same values every time.
    ///
    /// It is called on the thread that started the job, one column at a time.
    fn read(&self, column: usize, values: &mut [f64]) -> Result<()>;
}

/// A file or a [`ColumnSource`].
pub(crate) trait Store: Send + Sync {
    /// The bytes that one loaded cell takes.
    fn cell_size(&self) -> usize;

    /// `RowMajor` if fetching any columns costs a pass over everything.
    fn order(&self) -> Order;

    /// The cells at `rows` × `columns`, in the order given. Called on the job's calling thread.
    fn load(&self, rows: &[u32], columns: &[u32], exec: &Exec) -> Result<Matrix<'static>>;
}

pub(super) struct Computed<S> {
    pub(super) source: S,
    pub(super) rows: usize,
}

impl<S: ColumnSource> Store for Computed<S> {
    fn cell_size(&self) -> usize {
        size_of::<f64>()
    }

    fn order(&self) -> Order {
        Order::ColumnMajor
    }

    fn load(&self, rows: &[u32], columns: &[u32], exec: &Exec) -> Result<Matrix<'static>> {
        let mut whole = buffer::filled(f64::NAN, self.rows)?;
        let mut cells = buffer::with_capacity(rows.len().saturating_mul(columns.len()))?;
        for &column in columns {
            self.source.read(column as usize, &mut whole)?;
            cells.extend(rows.iter().map(|&row| whole[row as usize]));
            exec.advance(0)?;
        }
        Matrix::from_vec(cells, rows.len(), columns.len(), Order::ColumnMajor)
    }
}
