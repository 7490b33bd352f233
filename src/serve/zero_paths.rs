//! The long paths that zeros take in a tree, which sparse rows follow far.
//!
//! A tree on sparse columns parts a few rows at a time from the rest, so such a path can be thousands of nodes
//! long. A row leaves it only at a test of one of its filled cells, so it looks at no other test.

use super::node::key_of;
use super::tree::Tree;
use crate::Result;
use crate::data::SparseRows;
use crate::exec::buffer;

/// A shorter path is as quickly walked.
const SHORTEST: usize = 24;
const NO_PATH: u32 = u32::MAX;

/// The first paths start at the trees' roots. The others start where a row leaves an earlier one.
#[derive(Debug)]
pub(super) struct ZeroPaths {
    /// For each column, the paths that test it.
    tests: SparseRows<Test>,
    /// For each path, its leaf, or else its first test that is no comparison of keys.
    ends: Vec<Exit>,
}

/// Where a row leaves a path. A node comes after those above it, so the least of these is the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exit(u64);

impl Exit {
    /// `next` is the path that the row goes on with, or [`NO_PATH`].
    fn new(position: usize, next: u32) -> Self {
        Self((position as u64) << 32 | u64::from(next))
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Test {
    /// The key above which a row goes right.
    key: u32,
    position: u32,
    next: u32,
}

/// The nodes that zeros reach from `start`, each with the child that they pass by.
fn path(tree: &Tree, start: usize) -> impl Iterator<Item = (usize, Option<usize>)> {
    let mut next = Some(start);
    std::iter::from_fn(move || {
        let position = next?;
        let children = tree
            .compared_children(position)
            .map(|[left, right]| if tree.goes_right(position, 0.0) { (right, left) } else { (left, right) });
        next = children.map(|(taken, _)| taken);
        Some((position, children.map(|(_, other)| other)))
    })
}

impl ZeroPaths {
    /// `None` where those from the roots are short.
    pub(super) fn of(trees: &[Tree], columns: usize) -> Result<Option<Self>> {
        if trees.iter().map(|tree| path(tree, 0).count()).sum::<usize>() < SHORTEST * trees.len() {
            return Ok(None);
        }
        // Each path's tree and first node, and its tests with their columns.
        let mut starts = buffer::collect(trees.iter().map(|tree| (tree, 0)))?;
        let (mut tests, mut ends) = (Vec::new(), Vec::new());
        while let Some(&(tree, start)) = starts.get(ends.len()) {
            let mut own = Vec::new();
            for (position, other) in path(tree, start) {
                let (Some(other), Some(column)) = (other, tree.column(position)) else {
                    buffer::push(&mut ends, Exit::new(position, NO_PATH))?;
                    break;
                };
                let mut test =
                    Test { key: tree.memory()[position].test, position: position as u32, next: NO_PATH };
                if path(tree, other).nth(SHORTEST).is_some() {
                    test.next = starts.len() as u32;
                    buffer::push(&mut starts, (tree, other))?;
                }
                buffer::push(&mut own, (column as u32, test))?;
            }
            buffer::push(&mut tests, own)?;
        }
        let read =
            |path: usize, own: &mut Vec<_>| buffer::collect(tests[path].iter().copied()).map(|it| *own = it);
        Ok(Some(Self { tests: SparseRows::from_columns(columns, tests.len(), &read)?, ends }))
    }

    pub(super) fn count(&self) -> usize {
        self.ends.len()
    }

    /// Sets `starts` to a node of each tree that a row reaches, given its `filled` cells. `exits` has room for each path.
    #[inline]
    pub(super) fn follow(&self, filled: &[(u32, f64)], exits: &mut [Exit], starts: &mut [u32]) {
        exits.copy_from_slice(&self.ends);
        for &(column, value) in filled {
            let key = key_of(value);
            for &(path, test) in self.tests.row(column as usize) {
                // The walk decides where a missing value goes.
                let exit =
                    Exit::new(test.position as usize, if value.is_nan() { NO_PATH } else { test.next });
                let leaves = value.is_nan() | ((key > test.key) != (key_of(0.0) > test.key));
                let first = &mut exits[path as usize];
                *first = exit.min(*first).max(if leaves { Exit(0) } else { *first });
            }
        }
        for (tree, start) in starts.iter_mut().enumerate() {
            let mut exit = exits[tree];
            while let Some(&next) = exits.get(exit.0 as u32 as usize) {
                exit = next;
            }
            *start = (exit.0 >> 32) as u32;
        }
    }
}
