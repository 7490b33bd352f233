//! The path that a row of zeros takes in each tree, which sparse rows follow far.
//!
//! A tree on sparse columns parts a few rows at a time from the rest, so that path can be thousands of nodes
//! long. A row leaves it only at a test of one of its filled cells, so it looks at no other test.

use super::node::key_of;
use super::tree::Tree;
use crate::Result;
use crate::data::SparseRows;
use crate::exec::buffer;

/// Paths that are shorter than this on average are as quickly walked.
const SHORTEST: usize = 24;

#[derive(Debug)]
pub(super) struct ZeroPaths {
    /// For each column, the trees that test it on their path.
    tests: SparseRows<Test>,
    /// For each tree, the leaf, or else the first test that is no comparison of keys.
    ends: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Test {
    position: u32,
    /// The key above which a row goes right.
    key: u32,
}

impl ZeroPaths {
    /// `None` where they are short.
    pub(super) fn of(trees: &[Tree], columns: usize) -> Result<Option<Self>> {
        fn path(tree: &Tree) -> impl Iterator<Item = usize> {
            std::iter::successors(Some(0), |&position| {
                Some(tree.compared_children(position)?[usize::from(tree.goes_right(position, 0.0))])
            })
        }
        if trees.iter().map(|tree| path(tree).count()).sum::<usize>() < SHORTEST * trees.len() {
            return Ok(None);
        }
        let tests = SparseRows::from_columns(columns, trees.len(), |index| {
            let tree = &trees[index];
            path(tree).filter_map(|position| {
                let column = tree.compared_children(position).and(tree.column(position))?;
                Some((column as u32, Test { position: position as u32, key: tree.memory()[position].test }))
            })
        })?;
        let ends = buffer::collect(trees.iter().map(|tree| path(tree).last().unwrap_or(0) as u32))?;
        Ok(Some(Self { tests, ends }))
    }

    /// Sets `starts` to a node of each tree that a row reaches, given its `filled` cells.
    #[inline]
    pub(super) fn follow(&self, filled: &[(u32, f64)], starts: &mut [u32]) {
        starts.copy_from_slice(&self.ends);
        for &(column, value) in filled {
            let key = key_of(value);
            for &(tree, test) in self.tests.row(column as usize) {
                let may_leave = value.is_nan() | ((key > test.key) != (key_of(0.0) > test.key));
                // A node comes after those above it.
                let start = &mut starts[tree as usize];
                *start = (*start).min(if may_leave { test.position } else { u32::MAX });
            }
        }
    }
}
