//! How many rows reached each leaf.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::edges::Edges;
use crate::Result;
use crate::exec::{Exec, Stage, buffer};
use crate::serve::Forest;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LeafCounts {
    /// For each tree, a count for each leaf, level by level.
    of_trees: Arc<Vec<Vec<u32>>>,
    /// A class, and the edges that these counts give each tree for it.
    #[serde(skip)]
    pub(super) kept: Arc<OnceLock<(u32, Vec<Edges>)>>,
}

impl LeafCounts {
    pub(crate) fn new(of_trees: Vec<Vec<u32>>) -> Self {
        Self { of_trees: Arc::new(of_trees), kept: Arc::default() }
    }

    /// From the rows in `cells`.
    pub(crate) fn of_rows(forest: &Forest, cells: &[f64], exec: &Exec) -> Result<Self> {
        exec.stage(Stage::Predicting, forest.trees())?;
        let count = |(): &mut (), index| {
            let tree = forest.tree(index);
            let mut ended = buffer::filled(0, tree.len())?;
            for (step, row) in cells.chunks(forest.columns()).enumerate() {
                exec.check_at(step)?;
                ended[tree.path(0, |column| row[column]).last().unwrap_or(0)] += 1;
            }
            exec.advance(1)?;
            let leaves = (0..tree.len()).filter(|&position| tree.column(position).is_none());
            buffer::collect(leaves.map(|leaf| ended[leaf]))
        };
        exec.map(forest.trees(), || Ok(()), count).map(Self::new)
    }

    pub(super) fn of_tree(&self, index: usize) -> &[u32] {
        &self.of_trees[index]
    }

    /// Whether counts that came from a file can be those of `forest`.
    pub(crate) fn fit(&self, forest: &Forest) -> bool {
        let fits = |(index, counts): (usize, &Vec<u32>)| {
            counts.len() == forest.tree(index).len().div_ceil(2) && counts.iter().any(|&count| count > 0)
        };
        self.of_trees.len() == forest.trees() && self.of_trees.iter().enumerate().all(fits)
    }
}
