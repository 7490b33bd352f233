//! One row that is nearly all zeros, at a cost that follows its other cells.

use super::forest::Forest;
use super::node::key_of;
use super::zero_paths::Exit;
use crate::Result;
use crate::data::CELLS_A_FILLED;
use crate::exec::buffer;

/// Whether whole rows are quicker to walk as sparse ones.
pub(super) fn are_mostly_zeros(cells: &[f64]) -> bool {
    CELLS_A_FILLED * cells.iter().filter(|&&cell| cell != 0.0).count() <= cells.len()
}

pub(super) struct SparseRow {
    pub(super) cells: Vec<f64>,
    /// As a walker's, with both copies.
    pub(super) keys: Vec<u32>,
    /// For each tree, a node that the row reaches.
    pub(super) starts: Vec<u32>,
    filled: Vec<(u32, f64)>,
    exits: Vec<Exit>,
}

impl SparseRow {
    pub(super) fn new(forest: &Forest) -> Result<Self> {
        let mut keys = buffer::filled(key_of(0.0), 2 * forest.fields().missing_right() as usize)?;
        keys[0] = 0;
        Ok(Self {
            cells: buffer::filled(0.0, forest.columns)?,
            keys,
            starts: buffer::filled(0, forest.trees())?,
            filled: buffer::with_capacity(forest.columns)?,
            exits: buffer::filled(Exit::default(), forest.zero_paths().map_or(0, |paths| paths.count()))?,
        })
    }

    /// Becomes the row that has these `filled` cells, each with its column, and zeros elsewhere.
    #[inline]
    pub(super) fn set(&mut self, forest: &Forest, filled: impl Iterator<Item = (u32, f64)>) {
        let second_copy = self.keys.len() / 2;
        let mut write = |column: u32, value: f64| {
            let column = column as usize;
            self.cells[column] = value;
            [self.keys[column + 1], self.keys[second_copy + column + 1]] =
                if value.is_nan() { [0, u32::MAX] } else { [key_of(value); 2] };
        };
        self.filled.drain(..).for_each(|(column, _)| write(column, 0.0));
        filled.for_each(|(column, value)| {
            write(column, value);
            self.filled.push((column, value));
        });
        if let Some(paths) = forest.zero_paths() {
            paths.follow(&self.filled, &mut self.exits, &mut self.starts);
        }
    }

    /// The same, from every cell.
    pub(super) fn set_whole(&mut self, forest: &Forest, cells: &[f64]) {
        const AT_A_TIME: usize = 8;
        let runs = cells.chunks(AT_A_TIME).zip((0..).step_by(AT_A_TIME));
        let runs = runs.filter(|(cells, _)| cells.iter().fold(false, |any, &cell| any | (cell != 0.0)));
        let cells = runs.flat_map(|(cells, first)| (first..).zip(cells.iter().copied()));
        self.set(forest, cells.filter(|cell| cell.1 != 0.0));
    }
}
