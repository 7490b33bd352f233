//! The prediction kernel: many walks at once, without a branch that depends on the data.
//!
//! One walk is a chain of dependent loads, and a branch on each comparison would be mispredicted
//! half the time. So a list of walks is swept repeatedly. Each sweep takes the walks in turn a few
//! steps down by arithmetic alone, which the processor overlaps, and drops those that have arrived.

use std::hint::select_unpredictable;

use super::Forest;
use super::tree::{Node, bit_of, key_of};
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, prefetch, vectorized};

/// Steps a sweep: more spread the bookkeeping, fewer waste less at the leaves.
const STEPS: usize = 6;
/// Walks that take their steps in turn: their loads are in flight together, and their rows stay cached.
const ABREAST: usize = 64;
/// Walks under way at once: enough to overlap, few enough for the first-level cache.
const WALKS: usize = 256;

#[derive(Clone, Copy)]
struct Walk {
    node: *const Node,
    /// Where the row's keys begin.
    row: u32,
    /// Where the leaf goes: `tree × rows + row number`.
    slot: u32,
}

// SAFETY: a walk's pointer is followed only during the call that set it, while the forest is borrowed.
unsafe impl Send for Walk {}

/// One thread's buffers for finding the leaves of some rows.
pub(crate) struct Walker {
    walks: Vec<Walk>,
    /// For each row, a 0 and then the keys of its cells, with missing values lowest. If any is missing, a
    /// second copy with those highest follows, where a link's `missing_right` flag points.
    keys: Vec<u32>,
    /// For each tree, each row's leaf value.
    leaves: Vec<u32>,
}

/// One row's leaf in each tree.
pub(super) type Leaves<'a> = std::iter::Copied<std::iter::StepBy<std::slice::Iter<'a, u32>>>;

impl Walker {
    /// The value of a leaf that was not looked for.
    pub(super) const SKIPPED: u32 = u32::MAX;

    pub(crate) fn new(forest: &Forest, rows: usize) -> Result<Self> {
        Ok(Self {
            walks: buffer::filled(Walk { node: std::ptr::null(), row: 0, slot: 0 }, WALKS + rows)?,
            keys: buffer::table(rows, 2 * forest.fields().missing_right() as usize)?,
            leaves: buffer::table(rows, forest.trees())?,
        })
    }

    /// Finds the leaves of each row of `cells`, in the trees that `wanted(tree, row)` picks.
    pub(super) fn find_leaves(
        &mut self,
        forest: &Forest,
        cells: &[f64],
        wanted: Option<impl Fn(usize, usize) -> bool>,
    ) -> impl Iterator<Item = Leaves<'_>> {
        let (rows, trees) = (cells.len() / forest.columns, forest.trees());
        assert!(
            self.keys.len().max(self.leaves.len()) <= u32::MAX as usize && rows * trees <= self.leaves.len()
        );
        let (stride, cell_mask) = self.make_keys(forest, cells);
        let ground = Ground { forest, cells, keys: &self.keys[..rows * stride], rows, cell_mask };
        let leaves = &mut self.leaves[..rows * trees];
        if wanted.is_some() {
            leaves.fill(Self::SKIPPED);
        }

        let mut active = 0;
        for (index, tree) in forest.trees.iter().enumerate() {
            // With rows enough to visit much of a tree, it is quicker fetched in order than on demand.
            if 16 * rows > tree.len() {
                tree.memory().iter().step_by(8).for_each(|node| prefetch(node));
            }
            for row in 0..rows {
                let slot = (index * rows + row) as u32;
                self.walks[active] = Walk { node: tree.memory().as_ptr(), row: (row * stride) as u32, slot };
                active += usize::from(wanted.as_ref().is_none_or(|wanted| wanted(index, row)));
            }
            // Stragglers go on beside the next tree's walks.
            while active > if index + 1 < trees { WALKS } else { 0 } {
                // SAFETY: every walk started at a root of the forest, on a row of its keys, with a slot in `leaves`.
                active = unsafe { ground.sweep(&mut self.walks[..active], leaves) };
            }
        }
        let leaves = &*leaves;
        (0..rows).map(move |row| leaves[row..].iter().step_by(rows).copied())
    }

    /// Returns the distance between rows, and the bits of a link that give a key's place in its row.
    fn make_keys(&mut self, forest: &Forest, cells: &[f64]) -> (usize, u32) {
        let (columns, second_copy) = (forest.columns, forest.fields().missing_right() as usize);
        vectorized!(Kernels::chosen(), _simd => {
            let any_missing = cells.iter().fold(false, |any, cell| any | cell.is_nan());
            let stride = columns + 1 + if any_missing { second_copy } else { 0 };
            for (row, keys) in cells.chunks_exact(columns).zip(self.keys.chunks_exact_mut(stride)) {
                keys[0] = 0;
                for (key, &cell) in keys[1..].iter_mut().zip(row) {
                    *key = if cell.is_nan() { 0 } else { key_of(cell) };
                }
                for &column in &forest.categorical {
                    keys[column + 1] = (row[column] + 1.0) as u32;
                }
                if any_missing {
                    let (lowest, highest) = keys.split_at_mut(second_copy);
                    highest.iter_mut().zip(lowest).for_each(|(to, from)| *to = if *from == 0 { u32::MAX } else { *from });
                    forest.categorical.iter().for_each(|&column| keys[second_copy + column + 1] = keys[column + 1]);
                }
            }
            (stride, if any_missing { 2 * second_copy - 1 } else { second_copy - 1 } as u32)
        })
    }
}

/// What walks read.
struct Ground<'a> {
    forest: &'a Forest,
    cells: &'a [f64],
    keys: &'a [u32],
    rows: usize,
    cell_mask: u32,
}

impl Ground<'_> {
    /// Advances each walk, and moves the unfinished ones to the front. Returns their number.
    ///
    /// # Safety
    /// Each walk must be at a node of the forest, on a row of the keys, with a slot in `leaves`.
    unsafe fn sweep(&self, walks: &mut [Walk], leaves: &mut [u32]) -> usize {
        let fields = self.forest.fields();
        let any_test = |node: *const Node, slot: u32, key: u32| {
            // SAFETY: the caller's promise, and a set's word lies within its tree.
            let (here, in_set) = unsafe { (*node, (*node).link & fields.in_set() != 0) };
            if here.link & fields.rare() != 0 {
                let (tree, row) = (slot as usize / self.rows, slot as usize % self.rows);
                return self.forest.trees[tree]
                    .goes_right_rarely(node, &self.cells[row * self.forest.columns..]);
            }
            let (distance, bit) = bit_of(here.test, key);
            // SAFETY: as above.
            let word = unsafe { *node.add(select_unpredictable(in_set, distance, 0)) }.word();
            select_unpredictable(in_set, word >> bit & 1 != 0, key > here.test)
        };
        let kernels = Kernels::chosen().without_gathers();
        // SAFETY: the caller's promise.
        unsafe {
            if self.forest.is_plain {
                vectorized!(kernels, _simd => self.advance(walks, leaves, |node, _, key| key > (*node).test))
            } else {
                vectorized!(kernels, _simd => self.advance(walks, leaves, any_test))
            }
        }
    }

    /// # Safety
    /// As for [`sweep`](Self::sweep).
    #[inline(always)]
    unsafe fn advance(
        &self,
        walks: &mut [Walk],
        leaves: &mut [u32],
        goes_right: impl Fn(*const Node, u32, u32) -> bool,
    ) -> usize {
        let (keys, cell_mask, distance_shift) =
            (self.keys.as_ptr(), self.cell_mask, self.forest.fields().distance_shift());
        let mut unfinished = 0;
        for start in (0..walks.len()).step_by(ABREAST) {
            let group = start..walks.len().min(start + ABREAST);
            // SAFETY: the caller's promise; a tree's links stay inside it and its rows; `unfinished` never
            // passes the walk that is being read.
            unsafe {
                for _ in 0..STEPS {
                    for Walk { node, row, slot } in &mut walks[group.clone()] {
                        let link = (**node).link;
                        let key = *keys.add(((link & cell_mask) + *row) as usize);
                        let right = goes_right(*node, *slot, key);
                        *node = node.add(((link >> distance_shift) + u32::from(right)) as usize);
                    }
                }
                for place in group {
                    let (walk, here) = (walks[place], *walks[place].node);
                    *leaves.get_unchecked_mut(walk.slot as usize) = here.test;
                    *walks.get_unchecked_mut(unfinished) = walk;
                    unfinished += usize::from(here.link != 0);
                }
            }
        }
        unfinished
    }
}
