//! The prediction kernel: many walks at once, without a branch that depends on the data.
//!
//! One walk is a chain of dependent loads, and a branch on each comparison would be mispredicted
//! half the time. So a list of walks is swept repeatedly. Each sweep takes the walks in turn a few
//! steps down by arithmetic alone, which the processor overlaps, and drops those that have arrived.
//! In a batch, walks start where the [`TopLevels`] have left their rows.

use std::hint::select_unpredictable;

use super::forest::Forest;
use super::node::{FlatNode, IN_SET, SLOW_TEST, bit_of, key_of};
use super::sparse_row::{SparseRow, are_mostly_zeros};
use super::top_levels::TopLevels;
use super::tree::Tree;
use crate::Result;
use crate::data::Batch;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, prefetch, vectorized};

/// Steps a sweep: more spread the bookkeeping, fewer waste less at the leaves.
const STEPS: usize = 4;
/// Walks that take their steps in turn: their loads are in flight together, and their rows stay cached.
const INTERLEAVED: usize = 64;
/// Walks under way at once: enough to overlap, few enough for the first-level cache.
const WALKS: usize = 256;

#[derive(Clone, Copy)]
struct Walk {
    node: *const FlatNode,
    /// Where the row's keys begin.
    row: u32,
    /// Where the leaf goes: `tree × rows + row number`.
    slot: u32,
}

// SAFETY: a walk's pointer is followed only during the call that set it, while the forest is borrowed.
unsafe impl Send for Walk {}

/// One thread's buffers for finding the leaves of some rows.
pub(crate) struct Walker {
    top_levels: TopLevels,
    walks: Vec<Walk>,
    /// For each row, a 0 and then the keys of its cells, with missing values lowest. If any is missing, a
    /// second copy with those highest follows, where a link's `missing_right` flag points.
    keys: Vec<u32>,
    /// For each tree, each row's leaf value.
    leaves: Vec<u32>,
    /// Present if rows may come as their filled cells, or are worth turning into those.
    sparse: Option<Box<SparseRow>>,
}

/// One row's leaf in each tree.
pub(super) type Leaves<'a> = std::iter::Copied<std::iter::StepBy<std::slice::Iter<'a, u32>>>;

impl Walker {
    /// The value of a leaf that was not looked for.
    pub(super) const SKIPPED: u32 = u32::MAX;

    /// For batches of up to so many whole `rows`, or for sparse ones if that is 0.
    pub(crate) fn new(forest: &Forest, rows: usize) -> Result<Self> {
        forest.find_zero_paths()?;
        let most_cells = 2 * forest.fields().missing_right() as usize;
        Ok(Self {
            top_levels: TopLevels::new(rows, most_cells, forest.levels)?,
            walks: buffer::filled(Walk { node: std::ptr::null(), row: 0, slot: 0 }, WALKS + rows)?,
            keys: buffer::table(rows, most_cells)?,
            leaves: buffer::table(rows.max(1), forest.trees())?,
            sparse: (rows == 0 || forest.zero_paths().is_some())
                .then(|| SparseRow::new(forest).map(Box::new))
                .transpose()?,
        })
    }

    /// Gives `each` the number and the leaves of each row of `batch`, in the trees that `wanted(tree, row)` picks.
    #[inline]
    pub(super) fn find_leaves(
        &mut self,
        forest: &Forest,
        batch: &Batch,
        wanted: impl Fn(usize, usize) -> bool,
        mut each: impl FnMut(usize, Leaves) -> Result<()>,
    ) -> Result<()> {
        let Batch { rows, cells, sparse } = batch;
        if sparse.is_none() && !(forest.zero_paths().is_some() && are_mostly_zeros(cells)) {
            let mut leaves = self.find_dense(forest, cells, wanted).enumerate();
            return leaves.try_for_each(|(row, leaves)| each(row, leaves));
        }
        (0..rows.len()).try_for_each(|row| {
            let own = self.sparse.as_mut().expect("the walker was made for sparse rows");
            match sparse {
                Some(sparse) => own.set(forest, sparse.row(rows.start + row).iter().copied()),
                None => own.set_whole(forest, &cells[row * forest.columns..][..forest.columns]),
            }
            let leaves = &mut self.leaves[..forest.trees()];
            find_sparse(forest, own, &mut self.walks, leaves, &|tree| wanted(tree, row));
            each(row, leaves.iter().step_by(1).copied())
        })
    }

    fn find_dense(
        &mut self,
        forest: &Forest,
        cells: &[f64],
        wanted: impl Fn(usize, usize) -> bool,
    ) -> impl Iterator<Item = Leaves<'_>> {
        let (rows, trees) = (cells.len() / forest.columns, forest.trees());
        assert!(
            self.keys.len().max(self.leaves.len()) <= u32::MAX as usize && rows * trees <= self.leaves.len()
        );
        let (stride, cell_mask) = Self::make_keys(forest, cells, &mut self.keys);
        let inputs = WalkInputs {
            forest,
            trees: &forest.trees,
            cells,
            keys: &self.keys[..rows * stride],
            rows,
            cell_mask,
        };
        let leaves = &mut self.leaves[..rows * trees];
        if rows != 1 {
            self.top_levels.load(inputs.keys, stride);
        }

        let (walks, mut active) = (&mut self.walks[..], 0);
        for (index, tree) in forest.trees.iter().enumerate() {
            let (nodes, first_slot) = (tree.memory(), index * rows);
            if rows == 1 {
                // A lone row cannot afford to look at a node before its walk does.
                (walks[active], leaves[index]) =
                    (Walk { node: nodes.as_ptr(), row: 0, slot: index as u32 }, Self::SKIPPED);
                active += usize::from(wanted(index, 0));
            } else {
                let next = forest.trees.get(index + 1).unwrap_or(tree).memory();
                let starts = self.top_levels.descend(tree, cell_mask);
                for (row, (&start, leaf)) in starts.iter().zip(&mut leaves[first_slot..]).enumerate() {
                    // A line of the next tree for each row. Asking for all of it at once is slower.
                    prefetch(next.as_ptr().wrapping_add((8 * row).min(next.len() - 1)));
                    if forest.has_large_trees {
                        // Such a batch's keys do not fit the cache either.
                        prefetch(inputs.keys.as_ptr().wrapping_add(row * stride));
                        prefetch(inputs.keys.as_ptr().wrapping_add(row * stride + stride / 2));
                    }
                    let (here, is_wanted) = (nodes[start as usize], wanted(index, row));
                    *leaf = select_unpredictable(is_wanted, here.test, Self::SKIPPED);
                    let node = nodes.as_ptr().wrapping_add(start as usize);
                    walks[active] =
                        Walk { node, row: (row * stride) as u32, slot: (first_slot + row) as u32 };
                    active += usize::from(is_wanted & (here.link != 0));
                }
            }
            // Unfinished walks go on beside the next tree's walks.
            while active > if index + 1 < trees { WALKS } else { 0 } {
                // SAFETY: every walk started at a node of the forest, on a row of its keys, with a slot in `leaves`.
                active = unsafe { inputs.sweep(&mut walks[..active], leaves) };
            }
        }
        let leaves = &*leaves;
        (0..rows).map(move |row| leaves[row..].iter().step_by(rows).copied())
    }

    /// Returns the distance between rows, and the bits of a link that give a key's place in its row.
    fn make_keys(forest: &Forest, cells: &[f64], keys: &mut [u32]) -> (usize, u32) {
        let (columns, second_copy) = (forest.columns, forest.fields().missing_right() as usize);
        vectorized!(Kernels::chosen(), _simd => {
            let any_missing = cells.iter().fold(false, |any, cell| any | cell.is_nan());
            let stride = columns + 1 + if any_missing { second_copy } else { 0 };
            for (row, keys) in cells.chunks_exact(columns).zip(keys.chunks_exact_mut(stride)) {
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

/// Sets `leaves` to those of one row, in the trees that are `wanted`.
fn find_sparse(
    forest: &Forest,
    row: &SparseRow,
    walks: &mut [Walk],
    leaves: &mut [u32],
    wanted: &dyn Fn(usize) -> bool,
) {
    let SparseRow { cells, keys, starts, .. } = row;
    assert!(keys.len() == 2 * forest.fields().missing_right() as usize && leaves.len() == forest.trees());
    let inputs =
        WalkInputs { forest, trees: &forest.trees, cells, keys, rows: 1, cell_mask: keys.len() as u32 - 1 };
    let mut active = 0;
    for (index, (tree, &start)) in forest.trees.iter().zip(starts).enumerate() {
        let node = tree.memory()[start as usize..].as_ptr();
        (walks[active], leaves[index]) = (Walk { node, row: 0, slot: index as u32 }, Walker::SKIPPED);
        active += usize::from(wanted(index));
        while active > if index + 1 < leaves.len() { WALKS - 1 } else { 0 } {
            // SAFETY: every walk started at a node of the forest, on the row of keys, with a slot in `leaves`.
            active = unsafe { inputs.sweep(&mut walks[..active], leaves) };
        }
    }
}

/// The most columns whose keys are kept on the stack.
pub(crate) const MOST_LONE_COLUMNS: usize = 2047;

/// Hands `take` one row's leaves, a run of trees at a time. All that it needs is on the stack.
pub(super) fn find_lone_leaves(forest: &Forest, cells: &[f64], mut take: impl FnMut(&[u32])) {
    assert!(cells.len() == forest.columns && forest.columns <= MOST_LONE_COLUMNS);
    let mut keys = [0; 2 * (MOST_LONE_COLUMNS + 1)];
    let (stride, cell_mask) = Walker::make_keys(forest, cells, &mut keys);
    let (mut walks, mut leaves) = ([Walk { node: std::ptr::null(), row: 0, slot: 0 }; WALKS], [0; WALKS]);
    for trees in forest.trees.chunks(WALKS) {
        let inputs = WalkInputs { forest, trees, cells, keys: &keys[..stride], rows: 1, cell_mask };
        for ((walk, tree), slot) in walks.iter_mut().zip(trees).zip(0..) {
            *walk = Walk { node: tree.memory().as_ptr(), row: 0, slot };
        }
        let mut active = trees.len();
        while active > 0 {
            // SAFETY: every walk started at a node of the forest, on the row of keys, with a slot in `leaves`.
            active = unsafe { inputs.sweep(&mut walks[..active], &mut leaves) };
        }
        take(&leaves[..trees.len()]);
    }
}

/// What walks read.
struct WalkInputs<'a> {
    forest: &'a Forest,
    /// Those of the forest's that slots count.
    trees: &'a [Tree],
    cells: &'a [f64],
    keys: &'a [u32],
    rows: usize,
    cell_mask: u32,
}

impl WalkInputs<'_> {
    /// Advances each walk, and moves the unfinished ones to the front. Returns their number.
    ///
    /// # Safety
    /// Each walk must be at a node of the forest, on a row of the keys, with a slot in `leaves`.
    unsafe fn sweep(&self, walks: &mut [Walk], leaves: &mut [u32]) -> usize {
        let fields = self.forest.fields();
        let plain_step = move |node: *const FlatNode, _: &u32, key: u32| {
            // SAFETY: the caller's promise.
            let FlatNode { test, link } = unsafe { *node };
            (link >> fields.distance_shift()) + u32::from(key > test)
        };
        let set_step = move |node: *const FlatNode, _: &u32, key: u32| {
            // SAFETY: as above.
            let FlatNode { test, link } = unsafe { *node };
            let (in_set, (distance, bit)) = (link & IN_SET != 0, bit_of(test, key));
            // SAFETY: a set's word lies within its tree.
            let word = unsafe { *node.add(select_unpredictable(in_set, distance, 0)) }.word();
            fields.distance(link)
                + select_unpredictable(in_set, (word >> bit) as u32 & 1, u32::from(key > test))
        };
        let any_step = |node: *const FlatNode, slot: &u32, key: u32| {
            // SAFETY: as above.
            match unsafe { *node }.link {
                link if link & SLOW_TEST == 0 => set_step(node, slot, key),
                _ => self.step_slowly(node, *slot),
            }
        };
        let kernels = Kernels::chosen().without_gathers();
        // SAFETY: the caller's promise.
        unsafe {
            match (self.forest.is_plain, self.forest.has_large_trees) {
                (true, false) => {
                    vectorized!(kernels, _simd => self.advance::<false>(walks, leaves, plain_step))
                }
                (true, true) => {
                    vectorized!(kernels, _simd => self.advance::<true>(walks, leaves, plain_step))
                }
                _ if !self.forest.has_slow_tests => {
                    vectorized!(kernels, _simd => self.advance::<false>(walks, leaves, set_step))
                }
                _ => vectorized!(kernels, _simd => self.advance::<false>(walks, leaves, any_step)),
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn step_slowly(&self, node: *const FlatNode, slot: u32) -> u32 {
        let (tree, row) = (slot as usize / self.rows, slot as usize % self.rows);
        self.trees[tree].step_slowly(node, &self.cells[row * self.forest.columns..])
    }

    /// `step` gives the distance from a node to the child that a slot's key leads to.
    ///
    /// # Safety
    /// As for [`sweep`](Self::sweep).
    #[inline(always)]
    unsafe fn advance<const FETCH_AHEAD: bool>(
        &self,
        walks: &mut [Walk],
        leaves: &mut [u32],
        step: impl Fn(*const FlatNode, &u32, u32) -> u32,
    ) -> usize {
        let (keys, cell_mask) = (self.keys.as_ptr(), self.cell_mask);
        let mut unfinished = 0;
        for start in (0..walks.len()).step_by(INTERLEAVED) {
            let group = start..walks.len().min(start + INTERLEAVED);
            // SAFETY: the caller's promise; a tree's links stay inside it and its rows; `unfinished` never
            // passes the walk that is being read.
            unsafe {
                for _ in 0..STEPS {
                    for Walk { node, row, slot } in &mut walks[group.clone()] {
                        let key = *keys.add((((**node).link & cell_mask) + *row) as usize);
                        *node = node.add(step(*node, slot, key) as usize);
                        if FETCH_AHEAD {
                            prefetch(*node);
                        }
                    }
                }
                for place in group {
                    let Walk { node, row, slot } = *walks.get_unchecked(place);
                    let here = *node;
                    *walks.get_unchecked_mut(unfinished) = Walk { node, row, slot };
                    *leaves.get_unchecked_mut(slot as usize) = here.test;
                    unfinished += usize::from(here.link != 0);
                }
            }
        }
        unfinished
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::data::SparseRows;
    use crate::exec::{Exec, random};
    use crate::forest::{ForestOptions, Recipe};
    use crate::{Dataset, Labels, Matrix, Order};

    #[test]
    fn walks_end_where_single_steps_do() {
        const COLUMNS: usize = 6;
        let mut random = random::stream(2, &[]);
        let cells: Vec<f64> = (0..600 * COLUMNS)
            .map(|_| match random.random_range(0..10) {
                0 => f64::NAN,
                1..=4 => random.random(),
                _ => 0.0,
            })
            .collect();
        let labels = Labels::from_integers(&(0..600).map(|row| row % 5).collect::<Vec<_>>()).unwrap();
        let data = Dataset::new(Matrix::new(&cells, 600, COLUMNS, Order::RowMajor).unwrap()).unwrap();
        let options = &ForestOptions::default();
        let recipe = Recipe { options, extra_trees: false, tuned: false, out_of_bag: false, seed: 1 };
        let forest =
            Exec::inline(|exec| crate::forest::fit(&data.with_labels(labels)?, recipe, exec)).unwrap().forest;

        // One walker for all, so that nothing may linger from the batch before.
        let mut walker = Walker::new(&forest, 600).unwrap();
        let wanted = |tree: usize, row: usize| !(tree + row).is_multiple_of(3);
        for rows in [600, 1, 75, 9] {
            let cells = &cells[cells.len() - rows * COLUMNS..];
            for (row, leaves) in walker.find_dense(&forest, cells, wanted).enumerate() {
                let expected = forest.trees.iter().enumerate().map(|(index, tree)| {
                    let leaf = tree.path(0, |column| cells[row * COLUMNS + column]).last().unwrap();
                    if wanted(index, row) { tree.memory()[leaf].test } else { Walker::SKIPPED }
                });
                assert!(leaves.eq(expected), "row {row} of {rows}");
            }
        }
        for row in cells.chunks(COLUMNS) {
            let mut lone = Vec::new();
            find_lone_leaves(&forest, row, |leaves| lone.extend_from_slice(leaves));
            assert!(walker.find_dense(&forest, row, |_, _| true).flatten().eq(lone));
        }
    }

    #[test]
    fn sparse_rows_end_where_single_steps_do() {
        const ROWS: usize = 900;
        const COLUMNS: usize = 300;
        let mut random = random::stream(3, &[]);
        let mut cell = |_| match random.random_range(0..1000) {
            0 => f64::NAN,
            // No `f32` lies between these.
            1..3 => 1.0 + f64::from(random.random_range(0..4)) * 1e-12,
            3..12 => random.random_range(-1.0..2.0),
            _ => 0.0,
        };
        let mut cells: Vec<f64> = (0..ROWS * COLUMNS).map(&mut cell).collect();
        let labels = Labels::from_integers(&(0..ROWS as i64).map(|row| row % 3).collect::<Vec<_>>()).unwrap();
        let data =
            Dataset::new(Matrix::from_vec(cells.clone(), ROWS, COLUMNS, Order::RowMajor).unwrap()).unwrap();
        let options = &ForestOptions::default();
        let recipe = Recipe { options, extra_trees: false, tuned: false, out_of_bag: false, seed: 1 };
        let forest =
            Exec::inline(|exec| crate::forest::fit(&data.with_labels(labels)?, recipe, exec)).unwrap().forest;
        forest.find_zero_paths().unwrap();
        assert!(forest.zero_paths().is_some());

        let wanted = |tree: usize, row: usize| !(tree + row).is_multiple_of(3);
        let leaf = |index: usize, row: usize| {
            let tree = forest.tree(index);
            let leaf = tree.path(0, |column| cells[row * COLUMNS + column]).last().unwrap();
            if wanted(index, row) { tree.memory()[leaf].test } else { Walker::SKIPPED }
        };
        let expected =
            Vec::from_iter((0..ROWS).map(|row| Vec::from_iter((0..100).map(|tree| leaf(tree, row)))));
        let filled = SparseRows::from_columns(ROWS, COLUMNS, &|column, filled| {
            *filled = (0..)
                .zip(cells[column..].iter().step_by(COLUMNS).copied())
                .filter(|cell| cell.1 != 0.0)
                .collect();
            Ok(())
        });
        let whole = Batch { rows: 0..ROWS, cells: &mut cells, sparse: None };
        let sparse = Batch { rows: 0..ROWS, cells: &mut [], sparse: filled.as_ref().ok() };
        for (batch, whole_rows) in [(whole, ROWS), (sparse, 0)] {
            let mut found = Vec::new();
            let keep = |_, leaves: Leaves| buffer::push(&mut found, Vec::from_iter(leaves));
            Walker::new(&forest, whole_rows).unwrap().find_leaves(&forest, &batch, wanted, keep).unwrap();
            assert!(found == expected);
        }
    }
}
