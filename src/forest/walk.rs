//! The prediction kernel: many walks at once, without a branch that depends on the data.
//!
//! One walk is a chain of dependent loads, and a branch on each comparison would be mispredicted
//! half the time. So a list of walks is swept repeatedly. Each sweep takes every walk a few steps
//! down by arithmetic alone and drops those that have arrived, and the processor overlaps them.

use super::Forest;
use super::tree::{FLAGS, Node, Tree};
use crate::Result;
use crate::exec::buffer;

/// Steps a sweep: more spread the bookkeeping, fewer waste less at the leaves.
const STEPS: usize = 4;
/// Walks under way at once: enough to overlap, few enough for the first-level cache.
const WALKS: usize = 512;

#[derive(Clone, Copy)]
struct Walk {
    node: *const Node,
    /// Where the row's cells begin.
    row: u32,
    /// Where the leaf goes: `row number × trees + tree`.
    slot: u32,
}

// SAFETY: a walk's pointer is followed only during the call that set it, while the forest is borrowed.
unsafe impl Send for Walk {}

/// One thread's buffers for finding the leaves of some rows.
pub(crate) struct Walker {
    walks: Vec<Walk>,
    /// For each row, each tree's leaf value.
    leaves: Vec<u32>,
}

impl Walker {
    /// The value of a leaf that was not looked for.
    pub(super) const SKIPPED: u32 = u32::MAX;

    pub(crate) fn new(forest: &Forest, rows: usize) -> Result<Self> {
        let idle = Walk { node: std::ptr::null(), row: 0, slot: 0 };
        Ok(Self {
            walks: buffer::filled(idle, WALKS + rows)?,
            leaves: buffer::table(rows, forest.trees.len())?,
        })
    }

    /// Finds the leaves of each row of `cells`, in the trees that `wanted(tree, row)` picks.
    #[inline]
    pub(super) fn find_leaves(
        &mut self,
        forest: &Forest,
        cells: &[f64],
        wanted: Option<impl Fn(usize, usize) -> bool>,
    ) -> impl Iterator<Item = &[u32]> {
        let (width, trees) = (forest.columns, forest.trees.len());
        let rows = cells.len() / width;
        assert!(cells.len().max(rows * trees) <= u32::MAX as usize);
        let leaves = &mut self.leaves[..rows * trees];
        if wanted.is_some() {
            leaves.fill(Self::SKIPPED);
        }
        let plain = !forest.has_categories && !cells.iter().fold(false, |any, cell| any | cell.is_nan());

        let mut active = 0;
        for (index, tree) in forest.trees.iter().enumerate() {
            for row in 0..rows {
                let slot = (row * trees + index) as u32;
                self.walks[active] = Walk { node: tree.nodes().as_ptr(), row: (row * width) as u32, slot };
                active += usize::from(wanted.as_ref().is_none_or(|wanted| wanted(index, row)));
            }
            // Stragglers go on beside the next tree's walks.
            let room = if index + 1 < trees { WALKS } else { 0 };
            while active > room {
                let walks = &mut self.walks[..active];
                // SAFETY: every walk starts at a root of the forest, on a row of its width, with a
                // slot in `leaves`.
                active = unsafe {
                    if plain {
                        sweep(walks, cells, leaves, |_, node, value| value > f64::from_bits(node.test))
                    } else {
                        sweep(walks, cells, leaves, |slot, node, value| {
                            Tree::goes_right(|| &forest.trees[slot as usize % trees], node, value)
                        })
                    }
                };
            }
        }
        leaves.chunks_exact(trees)
    }
}

/// Advances each walk, and moves the unfinished ones to the front. Returns their number.
///
/// # Safety
/// Each walk must be at a node of a [`Tree`] whose columns its row of `cells` has, and its slot must be
/// in `leaves`. `goes_right` must be false at a leaf.
#[inline(never)]
unsafe fn sweep(
    walks: &mut [Walk],
    cells: &[f64],
    leaves: &mut [u32],
    goes_right: impl Fn(u32, Node, f64) -> bool,
) -> usize {
    let mut unfinished = 0;
    for index in 0..walks.len() {
        let mut walk = walks[index];
        // SAFETY: the caller's promise; a tree's links stay inside it; `unfinished <= index`.
        unsafe {
            let row = cells.as_ptr().add(walk.row as usize);
            for _ in 0..STEPS {
                let node = *walk.node;
                let right = goes_right(walk.slot, node, *row.add(node.column as usize));
                walk.node = walk.node.byte_add((node.link & !FLAGS) as usize).add(usize::from(right));
            }
            *leaves.get_unchecked_mut(walk.slot as usize) = (*walk.node).test as u32;
            *walks.get_unchecked_mut(unfinished) = walk;
            unfinished += usize::from((*walk.node).link != 0);
        }
    }
    unfinished
}
