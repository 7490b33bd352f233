//! A forest, laid out for prediction.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::node::Fields;
use super::stored::on_columns;
use super::tree::Tree;
use super::zero_paths::ZeroPaths;
use crate::data::Batches;
use crate::error::ensure;
use crate::exec::buffer;
use crate::exec::simd::SECOND_CACHE;
use crate::tree::MAX_TREES;
use crate::{Error, Result};

/// Trees of equal weight. Every tree's columns and classes are within the forest's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub(crate) struct Forest {
    pub(super) columns: usize,
    classes: usize,
    pub(super) categorical: Vec<usize>,
    /// Shared, so that a model with another threshold costs no copy.
    pub(super) trees: Arc<[Tree]>,
    #[serde(skip)]
    pub(super) is_plain: bool,
    #[serde(skip)]
    pub(super) has_slow_tests: bool,
    /// Whether a tree takes much of the second-level cache.
    #[serde(skip)]
    pub(super) has_large_trees: bool,
    /// Of all trees together.
    #[serde(skip)]
    pub(super) levels: usize,
    /// Found for the first walker. Present if they are long, and every column holds numbers.
    #[serde(skip)]
    zero_paths: Arc<OnceLock<Option<ZeroPaths>>>,
}

#[derive(Deserialize)]
struct Unchecked {
    columns: usize,
    classes: usize,
    categorical: Vec<usize>,
    trees: Vec<Tree>,
}

impl TryFrom<Unchecked> for Forest {
    type Error = Error;

    fn try_from(Unchecked { columns, classes, categorical, trees }: Unchecked) -> Result<Self> {
        let is_sound = columns > 0
            && (1..=MAX_TREES).contains(&trees.len())
            && categorical.iter().all(|&column| column < columns);
        ensure!(is_sound, Format, "the forest's size is out of range");
        trees.iter().try_for_each(|tree| tree.validate(columns, classes))?;
        Ok(Self::new(columns, classes, categorical, trees))
    }
}

impl Forest {
    /// Each of `trees` was made for `columns` columns, which the walk relies on.
    pub(crate) fn new(columns: usize, classes: usize, categorical: Vec<usize>, trees: Vec<Tree>) -> Self {
        assert!(trees.iter().all(|tree| tree.columns == columns));
        let (is_plain, levels) = (trees.iter().all(Tree::is_plain), trees.iter().map(Tree::levels).sum());
        let has_slow_tests = trees.iter().any(|tree| !tree.slow_tests.is_empty());
        let has_large_trees = trees.iter().any(Tree::is_large);
        let (trees, zero_paths) = (trees.into(), Arc::default());
        Self {
            columns,
            classes,
            categorical,
            trees,
            is_plain,
            has_slow_tests,
            has_large_trees,
            levels,
            zero_paths,
        }
    }

    pub(super) fn find_zero_paths(&self) -> Result<()> {
        if self.zero_paths.get().is_none() && self.categorical.is_empty() {
            let paths = ZeroPaths::of(&self.trees, self.columns)?;
            // A thread that got there first has stored the same.
            self.zero_paths.get_or_init(|| paths);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn zero_paths(&self) -> Option<&ZeroPaths> {
        self.zero_paths.get()?.as_ref()
    }

    pub(super) fn fields(&self) -> Fields {
        Fields::new(self.columns)
    }

    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn classes(&self) -> usize {
        self.classes
    }

    pub(crate) fn trees(&self) -> usize {
        self.trees.len()
    }

    pub(crate) fn tree(&self, index: usize) -> &Tree {
        &self.trees[index]
    }

    pub(crate) fn nodes(&self) -> usize {
        self.nodes_in(0..self.trees())
    }

    pub(crate) fn nodes_in(&self, trees: std::ops::Range<usize>) -> usize {
        self.trees[trees].iter().map(Tree::len).sum()
    }

    /// If it tests at most half of its columns: those, and the same forest on them alone.
    pub(crate) fn narrowed(&self) -> Result<Option<(Vec<usize>, Self)>> {
        // Column 0 is always in, since a forest needs one.
        let (mut is_tested, mut tested) = (buffer::filled(false, self.columns)?, vec![0]);
        is_tested[0] = true;
        for tree in self.trees.iter() {
            for column in (0..tree.len()).filter_map(|position| tree.column(position)) {
                if !std::mem::replace(&mut is_tested[column], true) {
                    buffer::push(&mut tested, column)?;
                }
            }
            if 2 * tested.len() > self.columns {
                return Ok(None);
            }
        }
        tested.sort_unstable();
        let categorical = self.categorical.iter().filter_map(|column| tested.binary_search(column).ok());
        let trees = self.trees.iter().map(|tree| on_columns(tree, &tested)).collect::<Result<_>>()?;
        let forest = Self::new(tested.len(), self.classes, buffer::collect(categorical)?, trees);
        Ok(Some((tested, forest)))
    }

    /// `batches`, left sparse if they are and the forest can take them so.
    pub(crate) fn batches<'a>(&self, batches: Batches<'a>) -> Result<Batches<'a>> {
        if self.categorical.is_empty() { batches.or_sparse() } else { Ok(batches) }
    }

    /// The rows to walk at a time: enough to reuse each tree while it is cached, and if that allows, few
    /// enough that their cells and leaves are cached too.
    pub(crate) fn rows_at_a_time(&self) -> usize {
        /// A batch's keys and leaves take at most this, and its other buffers a few times the keys.
        const MOST_BYTES: usize = 12_000_000;
        let (row_bytes, tree_nodes) =
            (size_of::<u32>() * (self.columns + self.trees()), self.nodes() / self.trees());
        let cached = (SECOND_CACHE / row_bytes).min(tree_nodes / 4 + 500).clamp(8, 4000);
        // A large tree comes from memory for each batch. That takes longer than reading the rows in order.
        let repaying_a_tree = (tree_nodes / 6).min(MOST_BYTES / row_bytes).min(32_000);
        // Not a power of two, or one row's leaves would compete for the same few places in the cache.
        cached.max(repaying_a_tree) / 32 * 32 + 16
    }

    /// Whether its classes are so many that its votes gain by listing them.
    pub(crate) fn has_sparse_votes(&self) -> bool {
        self.classes() > 4 * self.trees()
    }
}
