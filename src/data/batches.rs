//! The one loop that takes the rows of a panel a batch at a time.

use std::ops::Range;

use super::Panel;
use super::filled::SparseRows;
use crate::Result;
use crate::exec::{Exec, buffer};

/// Rows with fewer cells than this for each that is not zero are quicker to read whole.
pub(crate) const CELLS_A_FILLED: usize = 32;

/// Rows, cut into batches that threads take in turn.
pub(crate) struct Batches<'a> {
    panel: &'a Panel<'a>,
    size: usize,
    sparse: Option<SparseRows<f64>>,
}

/// Some consecutive rows.
pub(crate) struct Batch<'a> {
    pub(crate) rows: Range<usize>,
    /// Every cell, row after row. Empty if the batch is sparse.
    pub(crate) cells: &'a mut [f64],
    /// The cells other than zero, of all the panel's rows.
    pub(crate) sparse: Option<&'a SparseRows<f64>>,
}

/// One row, whole.
#[derive(Clone, Copy)]
pub(crate) struct WholeRow<'a> {
    pub(crate) cells: &'a [f64],
    filled: Option<&'a [(u32, f64)]>,
}

impl WholeRow<'_> {
    /// The cells with their columns, perhaps without the zeros.
    pub(crate) fn filled(self) -> impl Iterator<Item = (u32, f64)> {
        let dense = if self.filled.is_some() { &[] } else { self.cells };
        (0..).zip(dense.iter().copied()).chain(self.filled.unwrap_or_default().iter().copied())
    }
}

impl<'a> Batch<'a> {
    pub(crate) fn one_row(cells: &'a mut [f64]) -> Self {
        Self { rows: 0..1, cells, sparse: None }
    }

    /// Gives `each` every row with its number. A sparse one is written to `zeros`, which is left as it was.
    pub(crate) fn for_each_row(
        &self,
        zeros: &mut [f64],
        mut each: impl FnMut(usize, WholeRow) -> Result<()>,
    ) -> Result<()> {
        let Some(sparse) = self.sparse else {
            let mut rows = self.rows.clone().zip(self.cells.chunks(zeros.len()));
            return rows.try_for_each(|(row, cells)| each(row, WholeRow { cells, filled: None }));
        };
        for row in self.rows.clone() {
            let filled = sparse.row(row);
            filled.iter().for_each(|&(column, value)| zeros[column as usize] = value);
            each(row, WholeRow { cells: zeros, filled: Some(filled) })?;
            filled.iter().for_each(|&(column, _)| zeros[column as usize] = 0.0);
        }
        Ok(())
    }
}

impl<'a> Batches<'a> {
    /// Batches of `size` rows, whatever the threads.
    pub(crate) fn new(panel: &'a Panel, size: usize) -> Self {
        Self { panel, size, sparse: None }
    }

    /// Batches of at most `most` rows, and enough of them for every thread.
    pub(crate) fn for_threads(panel: &'a Panel, most: usize, exec: &Exec) -> Self {
        Self::new(panel, most.min(panel.rows().div_ceil(exec.threads())).max(1))
    }

    /// The same, but a matrix that is sparse enough is not expanded.
    pub(crate) fn or_sparse(self) -> Result<Self> {
        let Some(filled) =
            self.panel.filled()?.filter(|filled| filled.share() * CELLS_A_FILLED as f64 <= 1.0)
        else {
            return Ok(self);
        };
        let rows = SparseRows::from_columns(self.panel.rows(), self.panel.columns(), &|column, cells| {
            filled.read(column, cells)
        })?;
        Ok(Self { sparse: Some(rows), ..self })
    }

    /// The filled cells of all the rows, unless they are read whole.
    pub(crate) fn sparse(&self) -> Option<&SparseRows<f64>> {
        self.sparse.as_ref()
    }

    /// The rows in each batch but the last.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The most rows whose every cell a batch holds.
    pub(crate) fn dense_rows(&self) -> usize {
        if self.sparse.is_some() { 0 } else { self.size }
    }

    pub(crate) fn count(&self) -> usize {
        self.panel.rows().div_ceil(self.size)
    }

    /// Gives `work` each batch and its item of `outputs`. `init` makes a thread's state.
    pub(crate) fn run<S: Send, O>(
        &self,
        outputs: impl Iterator<Item = O> + Send,
        init: impl Fn() -> Result<S> + Sync,
        work: impl Fn(&mut S, Batch, O) -> Result<()> + Sync,
        exec: &Exec,
    ) -> Result<()> {
        let init = || Ok((init()?, self.room()?));
        exec.for_each(outputs.enumerate(), init, |(state, cells), (batch, output)| {
            work(state, self.read(batch, cells), output)
        })?;
        Ok(())
    }

    /// Gives `work` one batch after another, on this thread.
    pub(crate) fn in_turn(&self, mut work: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        let mut cells = self.room()?;
        (0..self.count()).try_for_each(|batch| work(self.read(batch, &mut cells)))
    }

    fn room(&self) -> Result<Vec<f64>> {
        buffer::table(self.dense_rows(), self.panel.columns())
    }

    fn read<'b>(&'b self, batch: usize, room: &'b mut [f64]) -> Batch<'b> {
        let rows = batch * self.size..self.panel.rows().min((batch + 1) * self.size);
        let cells = &mut room[..rows.len().min(self.dense_rows()) * self.panel.columns()];
        if self.sparse.is_none() {
            self.panel.read_rows(rows.clone(), cells);
        }
        Batch { rows, cells, sparse: self.sparse() }
    }
}
