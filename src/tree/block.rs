//! The columns that a set of trees grows on.

use std::mem::MaybeUninit;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use crate::Result;
use crate::data::ranks::Ranked;
use crate::data::{ClassOrder, OnDemand};
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};

/// A *strip* is this many neighbouring columns, whose codes in one row fill a 128-bit vector.
pub(crate) const STRIP: usize = 16;

/// Ranked columns over rows in class order.
pub(crate) struct Block<'a> {
    pub(crate) order: &'a ClassOrder,
    columns: Columns<'a>,
    /// The codes again, row after row, each in whole strips. A small node's rows then fit the cache, where
    /// its scattered cells in the columns would not. Empty where columns are ranked on demand.
    pub(super) by_row: Vec<[u8; STRIP]>,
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
        const ROWS_A_TASK: usize = 256;
        let columns = buffer::collect(columns)?;
        let (rows, strips) = (order.rows.len(), columns.len().div_ceil(STRIP));
        // The gather kernels read without checks.
        assert!(strips > 0 && columns.iter().all(|column| column.codes.len() == rows));
        // Left unset, so that the threads share the first touch of its pages.
        let mut by_row = buffer::with_capacity(rows.saturating_mul(strips))?;
        exec.for_each(
            by_row.spare_capacity_mut()[..rows * strips].chunks_mut(ROWS_A_TASK * strips).enumerate(),
            || Ok(()),
            |(), (task, cells)| {
                let rows = task * ROWS_A_TASK..task * ROWS_A_TASK + cells.len() / strips;
                for (strip, columns) in columns.chunks(STRIP).enumerate() {
                    transpose(columns, rows.clone(), &mut cells[strip..], strips);
                }
                Ok(())
            },
        )?;
        // SAFETY: the tasks have written every strip of every row.
        unsafe { by_row.set_len(rows * strips) };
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

/// Writes each row's codes in `columns` to every `stride`th of `cells`. The last column fills up a short strip.
fn transpose(columns: &[&Ranked], rows: Range<usize>, cells: &mut [MaybeUninit<[u8; STRIP]>], stride: usize) {
    let codes: [_; STRIP] =
        std::array::from_fn(|place| &columns[place.min(columns.len() - 1)].codes[rows.clone()]);
    let whole = rows.len() / STRIP * STRIP;
    vectorized!(Kernels::chosen().without_gathers(), simd => {
        for first in (0..whole).step_by(STRIP) {
            let mut lines = [u8x16::splat(simd, 0); STRIP];
            for (line, codes) in lines.iter_mut().zip(codes) {
                *line = u8x16::from_slice(simd, &codes[first..first + STRIP]);
            }
            // Each perfect shuffle moves one bit of a cell's column number into its row number.
            for _ in 0..STRIP.ilog2() {
                let before = lines;
                for pair in 0..STRIP / 2 {
                    (lines[2 * pair], lines[2 * pair + 1]) = before[pair].interleave(before[pair + STRIP / 2]);
                }
            }
            for (row, line) in (first..).zip(lines) {
                cells[row * stride].write(line.to_array());
            }
        }
    });
    for row in whole..rows.len() {
        cells[row * stride].write(codes.map(|codes| codes[row]));
    }
}
