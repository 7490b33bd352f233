//! The busy nodes of a tree, which a batch of rows passes in vectors.
//!
//! Where many rows meet the same test, it is cheaper to apply it to every row of the batch, from keys
//! that lie cell by cell, than to walk those rows singly. A *pass* does so for a node and the two levels
//! below it. Passes go on wherever many rows are left, so they reach far down a lopsided tree.

#![allow(
    clippy::needless_range_loop,
    reason = "loops over constant ranges unroll, and keep vectors in registers"
)]

use fearless_simd::prelude::*;

use super::tree::Tree;
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, MOST_LANES, load, store, vectorized};

/// The tests of a pass, and the nodes where it can leave a row.
const TESTS: usize = 7;
const EXITS: usize = TESTS + 1;
/// Fewer rows do not repay setting up a pass.
const FEWEST_ROWS: usize = 48;
/// With fewer levels of trees a cell than this, laying the keys out again costs more than the passes save.
const FEWEST_LEVELS_A_CELL: usize = 3;
/// A node is busy if a vector holds this many of its rows on average: walking them would cost more than a pass.
const FEWEST_A_VECTOR: u32 = 2;
/// About this many vectors are looked at to judge whether a node is busy.
const SAMPLE: usize = 6;
/// Busy nodes that can wait their turn. Any more are left to the walks.
const WAITING: usize = 64;
/// Keys are stored less 2^31, because AVX2 compares only signed numbers.
const BIAS: u32 = 1 << 31;
/// The position of a lane that holds no row.
const NOWHERE: i32 = -1;

pub(super) struct TopLevels {
    /// For each cell, each row's key, from `start` on. That is where a cache line begins.
    keys: Vec<i32>,
    start: usize,
    /// Rows of more keys than this take no passes.
    most_cells: usize,
    /// The rows of the batch and its padding, or 0 if it takes no passes.
    lanes: usize,
    rows: usize,
    /// The node that each row has reached.
    positions: Vec<i32>,
}

impl TopLevels {
    /// For batches of up to `rows` rows, with up to `cells` keys each, and trees of `levels` levels in all.
    pub(super) fn new(rows: usize, cells: usize, levels: usize) -> Result<Self> {
        let lanes = rows.next_multiple_of(MOST_LANES);
        let most_cells = if rows < FEWEST_ROWS { 0 } else { cells.min(levels / FEWEST_LEVELS_A_CELL) };
        let keys: Vec<i32> =
            buffer::with_capacity(if most_cells == 0 { 0 } else { lanes * (most_cells + 1) })?;
        let start = keys.as_ptr().addr().wrapping_neg() / size_of::<i32>() % MOST_LANES;
        Ok(Self { keys, start, most_cells, lanes: 0, rows: 0, positions: buffer::filled(0, lanes)? })
    }

    /// Takes a batch: rows of `cells` keys.
    pub(super) fn load(&mut self, keys: &[u32], cells: usize) {
        self.rows = keys.len() / cells;
        if self.rows < FEWEST_ROWS || cells > self.most_cells {
            self.lanes = 0;
            return self.positions[..self.rows].fill(0);
        }
        self.lanes = self.rows.next_multiple_of(MOST_LANES);
        self.keys.resize(self.start + cells * self.lanes, 0);
        for (group, rows) in keys.chunks(MOST_LANES * cells).enumerate() {
            for (cell, column) in self.keys[self.start..].chunks_exact_mut(self.lanes).enumerate() {
                let lanes = column[group * MOST_LANES..].iter_mut();
                for (lane, row) in lanes.zip(rows.chunks_exact(cells)) {
                    *lane = (row[cell] ^ BIAS) as i32;
                }
            }
        }
    }

    /// For each row, a node of `tree` on its path, as far down as passes pay.
    pub(super) fn descend(&mut self, tree: &Tree, cell_mask: u32) -> &[i32] {
        if self.lanes > 0 {
            let positions = &mut self.positions[..self.lanes];
            positions[..self.rows].fill(0);
            positions[self.rows..].fill(NOWHERE);
            let keys = &self.keys[self.start..];
            vectorized!(Kernels::chosen(), simd => descend_busy_nodes(simd, tree, cell_mask, keys, positions));
        }
        &self.positions[..self.rows]
    }
}

#[inline(always)]
fn descend_busy_nodes<S: Simd>(simd: S, tree: &Tree, cell_mask: u32, keys: &[i32], positions: &mut [i32]) {
    let (mut busy, mut waiting) = ([0; WAITING], usize::from(tree.compared_children(0).is_some()));
    while waiting > 0 {
        waiting -= 1;
        let pass = Pass::from(tree, busy[waiting], cell_mask);
        pass.run(simd, keys, positions);
        let (exit_counts, vectors) = pass.exit_counts(simd, positions);
        for (&exit, count) in pass.exits().iter().zip(exit_counts) {
            if count >= FEWEST_A_VECTOR * vectors
                && waiting < WAITING
                && tree.compared_children(exit).is_some()
            {
                busy[waiting] = exit;
                waiting += 1;
            }
        }
    }
}

/// Three levels of a tree, made complete: a node that is no comparison is both of its own children.
struct Pass {
    /// Level by level, and then the exits.
    nodes: [usize; TESTS + EXITS],
    cells: [usize; TESTS],
    tests: [i32; TESTS],
}

impl Pass {
    #[inline(always)]
    fn from(tree: &Tree, top: usize, cell_mask: u32) -> Self {
        let mut pass = Self { nodes: [top; TESTS + EXITS], cells: [0; TESTS], tests: [0; TESTS] };
        for place in 0..TESTS {
            let position = pass.nodes[place];
            let node = tree.memory()[position];
            (pass.cells[place], pass.tests[place]) =
                ((node.link & cell_mask) as usize, (node.test ^ BIAS) as i32);
            [pass.nodes[2 * place + 1], pass.nodes[2 * place + 2]] =
                tree.compared_children(position).unwrap_or([position; 2]);
        }
        pass
    }

    fn exits(&self) -> &[usize] {
        &self.nodes[TESTS..]
    }

    /// Moves the rows that are at the top to their exits.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, keys: &[i32], positions: &mut [i32]) {
        let lanes = positions.len();
        let mut columns = [&keys[..lanes]; TESTS];
        for place in 0..TESTS {
            columns[place] = &keys[self.cells[place] * lanes..][..lanes];
        }
        for vector in 0..lanes / S::i32s::LEN {
            let at = vector * S::i32s::LEN;
            let mut ends = [S::i32s::splat(simd, 0); TESTS + EXITS];
            for place in TESTS..TESTS + EXITS {
                ends[place] = S::i32s::splat(simd, self.nodes[place] as i32);
            }
            for place in (0..TESTS).rev() {
                let goes_right = load(simd, columns[place], at).simd_gt(self.tests[place]);
                ends[place] = goes_right.select(ends[2 * place + 2], ends[2 * place + 1]);
            }
            let before = load(simd, positions, at);
            store::<S>(before.simd_eq(self.nodes[0] as i32).select(ends[0], before), positions, at);
        }
    }

    /// The rows at each exit in a sample of the vectors, and the number of those.
    #[inline(always)]
    fn exit_counts<S: Simd>(&self, simd: S, positions: &[i32]) -> ([u32; EXITS], u32) {
        let step = (positions.len() / S::i32s::LEN).div_ceil(SAMPLE) * S::i32s::LEN;
        let (mut exit_counts, mut vectors) = ([0; EXITS], 0);
        for at in (0..positions.len()).step_by(step) {
            let sample = load(simd, positions, at);
            for (count, &exit) in exit_counts.iter_mut().zip(self.exits()) {
                *count += sample.simd_eq(exit as i32).to_bitmask().count_ones();
            }
            vectors += 1;
        }
        (exit_counts, vectors)
    }
}
