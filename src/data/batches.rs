//! The one loop that takes the rows of a panel a batch at a time.

use std::ops::Range;

use super::Panel;
use super::filled::SparseRows;
use crate::Result;
use crate::exec::{Exec, buffer};

/// A sparse matrix that is fuller than this is quicker to read whole.
const FULLEST: f64 = 1.0 / 32.0;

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

impl<'a> Batch<'a> {
    pub(crate) fn one_row(cells: &'a mut [f64]) -> Self {
        Self { rows: 0..1, cells, sparse: None }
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

    /// The same, but a sparse matrix is not expanded.
    pub(crate) fn or_sparse(self) -> Result<Self> {
        let Some(filled) = self.panel.filled()?.filter(|filled| filled.share() <= FULLEST) else {
            return Ok(self);
        };
        let rows = SparseRows::from_columns(self.panel.rows(), self.panel.columns(), &|column, cells| {
            filled.read(column, cells)
        })?;
        Ok(Self { sparse: Some(rows), ..self })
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
        let Self { panel, size, ref sparse } = *self;
        exec.for_each(
            outputs.enumerate(),
            || Ok((init()?, buffer::table(self.dense_rows(), panel.columns())?)),
            |(state, cells), (batch, output)| {
                let rows = batch * size..panel.rows().min((batch + 1) * size);
                let cells = &mut cells[..rows.len().min(self.dense_rows()) * panel.columns()];
                if sparse.is_none() {
                    panel.read_rows(rows.clone(), cells);
                }
                work(state, Batch { rows, cells, sparse: sparse.as_ref() }, output)
            },
        )?;
        Ok(())
    }
}
