//! Columns that are ranked when they are first asked for.

use std::sync::OnceLock;

use super::ranker::rank_columns;
use super::ranks::Ranked;
use super::{Panel, Schema};
use crate::Result;
use crate::exec::{Exec, buffer};

/// Columns of numbers, shared by all threads.
pub(crate) struct OnDemand<'a> {
    panel: Panel<'a>,
    columns: Vec<OnceLock<Ranked>>,
}

impl<'a> OnDemand<'a> {
    pub(crate) fn new(panel: Panel<'a>) -> Result<Self> {
        Ok(Self { columns: buffer::collect((0..panel.columns()).map(|_| OnceLock::new()))?, panel })
    }

    pub(crate) fn panel(&self) -> &Panel<'a> {
        &self.panel
    }

    /// Ranks those of `columns` that are not ranked yet.
    pub(crate) fn rank(&self, columns: &[u32]) -> Result<()> {
        let columns = columns.iter().map(|&column| column as usize);
        let new = buffer::collect(columns.filter(|&column| self.columns[column].get().is_none()))?;
        let (panel, schema) = (self.panel.select_columns(&new)?, Schema::numbers(new.len()));
        let ranked = Exec::inline(|exec| rank_columns(&panel, &schema, true, exec))?;
        // A thread that got there first has stored the same.
        new.into_iter().zip(ranked).for_each(|(column, ranked)| drop(self.columns[column].set(ranked)));
        Ok(())
    }

    /// A column that was given to [`rank`](Self::rank).
    #[inline]
    pub(crate) fn get(&self, column: usize) -> &Ranked {
        self.columns[column].get().expect("the column has been ranked")
    }
}
