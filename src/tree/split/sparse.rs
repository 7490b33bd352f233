//! The search in sparse columns, which looks only at the cells that differ from a column's common value.
//!
//! Those are found through the columns in a large node, and through the rows in a small one. Every cut is tried.

use super::keys::View;
use crate::Result;
use crate::data::SparseRows;
use crate::data::ranks::Ranked;
use crate::exec::buffer;
use crate::exec::simd::{LINE, prefetch};
use crate::tree::criterion::Side;
use crate::tree::node::{MAX_WEIGHT, Node, Part};
use crate::tree::{Block, Criterion};

/// The key of a missing value in [`View::MissingFirst`].
const FIRST: i32 = -1;
/// A cell that is found through its column takes about as long as this many through their rows.
const COLUMN_COST: u64 = 2;

/// An entry that does not have a candidate's common value.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    /// The candidate's place in the list.
    slot: u32,
    rank: u32,
    entry: u32,
}

/// One thread's buffers for finding a node's cells.
#[derive(Default)]
pub(super) struct SparseSearch {
    /// The columns to search.
    pub(super) candidates: Vec<u32>,
    /// The first `found` are the candidates' cells, by slot and then by rank.
    cells: Vec<Cell>,
    found: usize,
    /// By row: `base` plus its entry if it is in the node, and something less otherwise.
    entries: Vec<u32>,
    base: u32,
    /// By column: whether it is a candidate, which is false between uses, and then its slot.
    is_candidate: Vec<bool>,
    slots: Vec<u32>,
}

/// A candidate that has cells in the node.
#[derive(Clone, Copy)]
pub(super) struct SparseCandidate<'a> {
    pub(super) column: u32,
    pub(super) ranked: &'a Ranked,
    cells: &'a [Cell],
}

impl SparseSearch {
    /// Finds the candidates' cells.
    pub(super) fn load(&mut self, node: &Node, block: &Block) -> Result<()> {
        self.found = 0;
        // By row, the node's share of the rows is read; by column, the candidates' share of the columns.
        let is_quicker = |_: &_| {
            node.len as u64 * (block.sparse_width() as u64)
                < COLUMN_COST * (self.candidates.len() as u64) * block.rows() as u64
        };
        match block.sparse_by_row.as_ref().filter(is_quicker) {
            Some(by_row) => self.load_by_row(node, by_row, block.width()),
            None => self.load_by_column(node, block),
        }
    }

    fn load_by_row(&mut self, node: &Node, by_row: &SparseRows<u32>, width: usize) -> Result<()> {
        const ROWS_AHEAD: usize = 4;
        buffer::grow(&mut self.slots, width)?;
        buffer::grow(&mut self.is_candidate, width)?;
        for (&column, slot) in self.candidates.iter().zip(0..) {
            (self.is_candidate[column as usize], self.slots[column as usize]) = (true, slot);
        }
        self.cells.clear();
        let (rows, is_candidate) = (&node.rows[..node.len], &self.is_candidate[..]);
        for (entry, &row) in rows.iter().enumerate() {
            if let Some(&later) = rows.get(entry + ROWS_AHEAD) {
                prefetch_start(by_row.row(later as usize));
            }
            for &(column, rank) in
                by_row.row(row as usize).iter().filter(|cell| is_candidate[cell.0 as usize])
            {
                buffer::push(
                    &mut self.cells,
                    Cell { slot: self.slots[column as usize], rank, entry: entry as u32 },
                )?;
            }
        }
        self.candidates.iter().for_each(|&column| self.is_candidate[column as usize] = false);
        self.found = self.cells.len();
        self.sort();
        Ok(())
    }

    fn load_by_column(&mut self, node: &Node, block: &Block) -> Result<()> {
        let len = node.len as u32;
        if self.entries.is_empty() || self.base.checked_add(len).is_none() {
            (self.entries, self.base) = (buffer::filled(0, block.rows())?, 1);
        }
        let (base, entries) = (self.base, &mut self.entries[..]);
        node.rows[..node.len].iter().zip(base..).for_each(|(&row, entry)| entries[row as usize] = entry);
        self.base += len;
        for (slot, &column) in (0..).zip(&self.candidates) {
            if let Some(&next) = self.candidates.get(slot as usize + 1) {
                prefetch_start(block.column(next).other_cells());
            }
            let cells = block.column(column).other_cells();
            buffer::grow(&mut self.cells, self.found + cells.len())?;
            // Without a branch: a cell of another node is overwritten by the next.
            let (kept, mut count) = (&mut self.cells[self.found..], 0);
            for &(rank, row) in cells {
                let entry = entries[row as usize].wrapping_sub(base);
                kept[count] = Cell { slot, rank, entry };
                count += usize::from(entry < len);
            }
            self.found += count;
        }
        if node.heaviest == MAX_WEIGHT {
            // Only the last entry of a heavy row has been found.
            self.cells.truncate(self.found);
            for place in 0..self.found {
                let last = self.cells[place];
                let is_same = |&entry: &u32| node.rows[entry as usize] == node.rows[last.entry as usize];
                for entry in (0..last.entry).rev().take_while(is_same) {
                    buffer::push(&mut self.cells, Cell { entry, ..last })?;
                }
            }
            self.found = self.cells.len();
            self.sort();
        }
        Ok(())
    }

    fn sort(&mut self) {
        self.cells[..self.found]
            .sort_unstable_by_key(|cell| u64::from(cell.slot) << 32 | u64::from(cell.rank));
    }

    /// Those that were loaded, in the order of the list.
    pub(super) fn loaded<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = SparseCandidate<'a>> {
        self.cells[..self.found].chunk_by(|a, b| a.slot == b.slot).map(|cells| {
            let column = self.candidates[cells[0].slot as usize];
            SparseCandidate { column, ranked: block.column(column), cells }
        })
    }
}

/// Asks for the start of a list of cells. The processor foresees the rest.
#[inline]
fn prefetch_start(cells: &[(u32, u32)]) {
    cells.iter().step_by(LINE / size_of::<(u32, u32)>()).take(8).for_each(|cell| prefetch(cell));
}

impl SparseCandidate<'_> {
    /// Sets each entry's key to its rank.
    pub(super) fn write_ranks(&self, node: &Node, keys: &mut [i32]) {
        keys[..node.len].fill(self.ranked.common_rank() as i32);
        self.cells.iter().for_each(|cell| keys[cell.entry as usize] = cell.rank as i32);
    }

    /// The ranks that the node has, some of them more than once.
    pub(super) fn ranks(&self, node: &Node) -> impl Iterator<Item = u32> + Clone {
        let common = (self.cells.len() < node.len).then(|| self.ranked.common_rank());
        self.cells.iter().map(|cell| cell.rank).chain(common)
    }

    fn key(&self, rank: u32, view: View) -> i32 {
        if view == View::MissingFirst && rank == self.ranked.distinct { FIRST } else { rank as i32 }
    }

    /// Sets each run's draws whose key is at most `cut`.
    pub(super) fn count_up_to(&self, node: &Node, view: View, cut: i32, left: &mut [Part]) {
        let goes_left = |rank: u32| u32::from(self.key(rank, view) <= cut);
        let common = goes_left(self.ranked.common_rank());
        left.iter_mut().zip(node.runs).for_each(|(part, run)| part.draws = common * run.draws);
        for cell in self.cells {
            let (weight, draws) =
                (node.weight(cell.entry as usize), &mut left[node.run_of(cell.entry)].draws);
            *draws = *draws + goes_left(cell.rank) * weight - common * weight;
        }
    }
}

/// Moves a candidate's cells from the rest of the node to a side of their own, one at a time.
pub(super) struct Sweep<'a> {
    node: &'a Node<'a>,
    criterion: Criterion,
    min_leaf: u32,
    whole: Side,
    /// Each run's draws that have been moved. All zero between sweeps.
    moved: &'a mut [Part],
}

/// A cut, and the exact purity of its two sides.
#[derive(Clone, Copy)]
pub(super) struct SparseCut {
    pub(super) purity: f64,
    pub(super) view: View,
    pub(super) cut: i32,
}

impl<'a> Sweep<'a> {
    pub(super) fn new(node: &'a Node, criterion: Criterion, min_leaf: u32, moved: &'a mut [Part]) -> Self {
        moved[..node.runs.len()].fill(Part::default());
        Self {
            node,
            criterion,
            min_leaf,
            whole: criterion.side(node.runs.iter().map(|run| run.draws)),
            moved,
        }
    }

    /// Its purity is −∞ if the candidate has no cut.
    pub(super) fn best_cut(&mut self, candidate: SparseCandidate) -> SparseCut {
        let SparseCandidate { ranked, cells, .. } = candidate;
        let mut best = SparseCut { purity: f64::NEG_INFINITY, view: View::Values, cut: 0 };
        let before = |rank: u32| cells.partition_point(|cell| cell.rank < rank);
        // The cells on each side of the common value are swept towards it.
        let common = if cells.len() < self.node.len { ranked.common_rank() } else { u32::MAX };
        let (below, above) = cells.split_at(before(common));
        self.sweep(candidate, View::Values, below.iter(), &mut best);
        self.sweep(candidate, View::Values, above.iter().rev(), &mut best);

        let (present, missing) = cells.split_at(before(ranked.distinct));
        if common == ranked.distinct {
            self.sweep(candidate, View::MissingFirst, present.iter().rev(), &mut best);
        } else if !missing.is_empty() {
            let (below, above) = present.split_at(below.len().min(present.len()));
            self.sweep(candidate, View::MissingFirst, missing.iter().chain(below), &mut best);
            self.sweep(candidate, View::MissingFirst, above.iter().rev(), &mut best);
        }
        best
    }

    #[inline]
    fn sweep<'c>(
        &mut self,
        candidate: SparseCandidate,
        view: View,
        cells: impl Iterator<Item = &'c Cell> + Clone,
        best: &mut SparseCut,
    ) {
        let Self { node, criterion, min_leaf, whole, .. } = *self;
        let (mut own, mut rest) = (Side::default(), whole);
        let next_ranks = cells.clone().skip(1).map(|cell| cell.rank).chain([candidate.ranked.common_rank()]);
        for (cell, next) in cells.clone().zip(next_ranks) {
            let (run, weight) = (node.run_of(cell.entry), node.weight(cell.entry as usize));
            let (all, moved) = (node.runs[run].draws, &mut self.moved[run].draws);
            criterion.update(&mut own, *moved, *moved + weight);
            criterion.update(&mut rest, all - *moved, all - *moved - weight);
            *moved += weight;
            if next != cell.rank && own.draws.min(rest.draws) >= min_leaf {
                let purity = criterion.purity(own) + criterion.purity(rest);
                let cut = candidate.key(cell.rank, view).min(candidate.key(next, view));
                // "Missing or not" is a cut of the other view too.
                if purity > best.purity && cut != FIRST {
                    *best = SparseCut { purity, view, cut };
                }
            }
        }
        cells.for_each(|cell| self.moved[node.run_of(cell.entry)].draws = 0);
    }
}
