//! The columns that a set of trees grows on.

use crate::Result;
use crate::data::ranks::Ranked;
use crate::data::{ClassOrder, OnDemand};
use crate::exec::{Exec, buffer};

/// Ranked columns over rows in class order.
pub(crate) struct Block<'a> {
    pub(crate) order: &'a ClassOrder,
    columns: Columns<'a>,
    /// The codes again, row after row. A small node's rows then fit the cache, where its scattered
    /// cells in the columns would not. Empty where columns are ranked on demand.
    pub(super) by_row: Vec<u8>,
    /// Whether it is known that no column has categories or missing values, which need more than their stored codes.
    pub(super) is_plain: bool,
}

enum Columns<'a> {
    Ranked(Vec<&'a Ranked>),
    OnDemand(&'a OnDemand<'a>),
}

impl<'a> Block<'a> {
    pub(crate) fn new(
        order: &'a ClassOrder,
        columns: impl IntoIterator<Item = &'a Ranked>,
        exec: &Exec,
    ) -> Result<Self> {
        const ROWS_A_TASK: usize = 512;
        let columns = buffer::collect(columns)?;
        let (rows, width) = (order.rows.len(), columns.len());
        // The gather kernel reads without checks.
        assert!(width > 0 && columns.iter().all(|column| column.codes.len() == rows));
        let mut by_row = buffer::table(rows, width)?;
        exec.for_each(
            by_row.chunks_mut(ROWS_A_TASK * width).enumerate(),
            || Ok(()),
            |(), (task, cells)| {
                transpose(&columns, task * ROWS_A_TASK, cells);
                Ok(())
            },
        )?;
        let is_plain = columns.iter().all(|column| column.is_plain());
        Ok(Self { order, columns: Columns::Ranked(columns), by_row, is_plain })
    }

    /// For trees that will never look at many of the columns. They grow just as on ranked ones.
    pub(crate) fn on_demand(order: &'a ClassOrder, columns: &'a OnDemand) -> Self {
        assert!(columns.panel().rows() == order.rows.len());
        Self { order, columns: Columns::OnDemand(columns), by_row: Vec::new(), is_plain: false }
    }

    /// Must come before any [`column`](Self::column) of these.
    #[inline]
    pub(super) fn prepare(&self, columns: &[u32]) -> Result<()> {
        if let Columns::OnDemand(on_demand) = self.columns { on_demand.rank(columns) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn column(&self, column: u32) -> &'a Ranked {
        match &self.columns {
            Columns::Ranked(columns) => columns[column as usize],
            Columns::OnDemand(columns) => columns.get(column as usize),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        self.order.rows.len()
    }

    pub(crate) fn width(&self) -> usize {
        match &self.columns {
            Columns::Ranked(columns) => columns.len(),
            Columns::OnDemand(columns) => columns.panel().columns(),
        }
    }
}

/// Fills whole rows from `first_row` on, eight columns to a store.
fn transpose(columns: &[&Ranked], first_row: usize, cells: &mut [u8]) {
    let width = columns.len();
    let rows = first_row..first_row + cells.len() / width;
    let (eights, rest) = columns.as_chunks::<8>();
    for (group, eight) in eights.iter().enumerate() {
        let codes = eight.map(|column| &column.codes[rows.clone()]);
        for (row, cells) in cells.chunks_exact_mut(width).enumerate() {
            cells[group * 8..][..8].copy_from_slice(&codes.map(|codes| codes[row]));
        }
    }
    for (offset, column) in rest.iter().enumerate() {
        let cells = cells[eights.len() * 8 + offset..].iter_mut().step_by(width);
        cells.zip(&column.codes[rows.clone()]).for_each(|(cell, &code)| *cell = code);
    }
}
