//! The columns that a set of trees grows on.

use std::mem::MaybeUninit;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use crate::Result;
use crate::data::ranks::Ranked;
use crate::data::{ClassOrder, OnDemand, SparseRows};
use crate::exec::simd::{Kernels, LINE, vectorized};
use crate::exec::{Exec, buffer};

/// A *strip* is this many neighbouring columns, whose codes in one row fill a 128-bit vector.
pub(crate) const STRIP: usize = 16;
/// The place of a column that has no codes.
const SPARSE: u32 = u32::MAX;

/// Ranked columns over rows in class order.
pub(crate) struct Block<'a> {
    pub(crate) order: &'a ClassOrder,
    columns: Columns<'a>,
    /// The codes of the columns that have any, and each column's place among those and its shift. A wide block's
    /// columns themselves are too large for the cache. All are empty where columns are ranked on demand.
    dense: Vec<&'a [u8]>,
    places: Vec<u32>,
    shifts: Vec<u8>,
    /// The sparse columns' other cells again, row after row, as their columns and ranks.
    pub(super) sparse_by_row: Option<SparseRows<u32>>,
    /// The codes again, row after row, each in whole strips. A small node's rows then fit the cache, where
    /// its scattered cells in the columns would not. Empty where columns are ranked on demand.
    pub(super) by_row: Vec<[u8; STRIP]>,
    /// Whether it is known that no column has categories, missing values or sparse cells, which need more than their stored codes.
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
        const CELLS_A_TASK: usize = 500_000;
        let all = buffer::collect(columns)?;
        let columns = buffer::collect(all.iter().copied().filter(|column| !column.is_sparse()))?;
        let mut dense_places = 0..;
        let places = all.iter().map(|column| (!column.is_sparse()).then(|| dense_places.next()).flatten());
        let places = buffer::collect(places.map(|place| place.unwrap_or(SPARSE)))?;
        let (rows, strips) = (order.rows.len(), columns.len().div_ceil(STRIP));
        // The gather kernels read without checks.
        assert!(columns.iter().all(|column| column.codes.len() == rows));
        let rows_a_task = (CELLS_A_TASK / (strips * STRIP).max(1)).clamp(LINE, 4 * LINE) / LINE * LINE;
        // Left unset, so that the threads share the first touch of its pages.
        let mut by_row = buffer::with_capacity(rows.saturating_mul(strips))?;
        exec.for_each(
            by_row.spare_capacity_mut()[..rows * strips].chunks_mut(rows_a_task * strips.max(1)).enumerate(),
            || Ok(()),
            |(), (task, cells)| {
                let rows = task * rows_a_task..task * rows_a_task + cells.len() / strips;
                for (strip, columns) in columns.chunks(STRIP).enumerate() {
                    transpose(columns, rows.clone(), &mut cells[strip..], strips);
                }
                Ok(())
            },
        )?;
        // SAFETY: the tasks have written every strip of every row.
        unsafe { by_row.set_len(rows * strips) };
        let cells_of = |column: usize, cells: &mut Vec<_>| {
            cells.clear();
            all[column].other_cells().iter().try_for_each(|&(rank, row)| buffer::push(cells, (row, rank)))
        };
        let sparse_by_row = (columns.len() < all.len())
            .then(|| SparseRows::from_columns(rows, all.len(), &cells_of))
            .transpose()?;
        let dense = buffer::collect(columns.iter().map(|column| &column.codes[..]))?;
        let shifts = buffer::collect(all.iter().map(|column| column.shift as u8))?;
        let is_plain = all.iter().all(|column| column.is_plain());
        Ok(Self {
            order,
            columns: Columns::Ranked(all),
            dense,
            shifts,
            places,
            sparse_by_row,
            by_row,
            is_plain,
        })
    }

    /// For trees that will never look at many of the columns.
    pub(crate) fn on_demand(order: &'a ClassOrder, columns: &'a OnDemand) -> Self {
        assert!(columns.panel().rows() == order.rows.len());
        let (dense, places, shifts, by_row) = Default::default();
        Self {
            order,
            columns: Columns::OnDemand(columns),
            dense,
            shifts,
            places,
            sparse_by_row: None,
            by_row,
            is_plain: false,
        }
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

    /// A column's place among those that have codes, unless it is sparse.
    #[inline]
    pub(super) fn place(&self, column: u32) -> Option<u32> {
        match self.places.get(column as usize) {
            Some(&place) => (place != SPARSE).then_some(place),
            None => (!self.column(column).is_sparse()).then_some(column),
        }
    }

    /// The codes of the column at this [`place`](Self::place), one a row.
    #[inline]
    pub(super) fn codes(&self, place: u32) -> &'a [u8] {
        &self.dense.get(place as usize).copied().unwrap_or_else(|| &self.column(place).codes)[..self.rows()]
    }

    #[inline]
    pub(super) fn shift(&self, column: u32) -> u32 {
        self.shifts.get(column as usize).map_or_else(|| self.column(column).shift, |&shift| shift.into())
    }

    /// The codes in a row of `by_row`, without those that fill its last strip.
    pub(super) fn dense_width(&self) -> usize {
        self.dense.len()
    }

    pub(super) fn sparse_width(&self) -> usize {
        self.places.len() - self.dense.len()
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
