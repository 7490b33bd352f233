//! The one loop that takes many rows through a model.

use std::ops::Range;

use crate::Result;
use crate::exec::{Exec, Stage, buffer};

/// Rows, cut into batches that threads take in turn.
pub(crate) struct Batches<'a> {
    rows: usize,
    columns: usize,
    size: usize,
    read_rows: &'a (dyn Fn(Range<usize>, &mut [f64]) + Sync),
}

impl<'a> Batches<'a> {
    /// Batches of at most `most` rows, and enough of them for every thread.
    pub(crate) fn new(
        rows: usize,
        columns: usize,
        most: usize,
        read_rows: &'a (dyn Fn(Range<usize>, &mut [f64]) + Sync),
        exec: &Exec,
    ) -> Self {
        Self { rows, columns, size: most.min(rows.div_ceil(exec.threads())).max(1), read_rows }
    }

    /// The rows in each batch but the last.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn count(&self) -> usize {
        self.rows.div_ceil(self.size)
    }

    /// Gives `work` each batch's rows, their cells, and its item of `outputs`. `init` makes a thread's state.
    pub(crate) fn run<S: Send, O>(
        &self,
        stage: Stage,
        outputs: impl Iterator<Item = O> + Send,
        init: impl Fn() -> Result<S> + Sync,
        work: impl Fn(&mut S, Range<usize>, &[f64], O) -> Result<()> + Sync,
        exec: &Exec,
    ) -> Result<()> {
        exec.stage(stage, self.rows)?;
        exec.for_each(
            outputs.enumerate(),
            || Ok((init()?, buffer::table(self.size, self.columns)?)),
            |(state, cells), (batch, output)| {
                let rows = batch * self.size..self.rows.min((batch + 1) * self.size);
                let (count, cells) = (rows.len(), &mut cells[..rows.len() * self.columns]);
                (self.read_rows)(rows.clone(), cells);
                work(state, rows, cells, output)?;
                exec.advance(count)
            },
        )?;
        Ok(())
    }
}
