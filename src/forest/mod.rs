//! Forests: training, out-of-bag scores, importance, and the flat layout that predicts.

mod fit;
mod importance;
mod options;
mod out_of_bag;
mod tree;
mod walk;

pub(crate) use fit::{Fitted, Recipe};
pub use importance::Importance;
pub use options::{ClassWeights, ForestOptions, ImbalanceThreshold, Sampling};
pub(crate) use out_of_bag::HeldOut;
use serde::{Deserialize, Serialize};
use tree::{LARGE_SET, MIXED, SMALL_SET, Tree, WHOLE};
pub(crate) use walk::Walker;

use crate::error::ensure;
use crate::{Error, Result};

/// Trees of equal weight. Every tree's columns and classes are within the forest's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub(crate) struct Forest {
    columns: usize,
    classes: usize,
    trees: Vec<Tree>,
    #[serde(skip)]
    has_categories: bool,
}

#[derive(Deserialize)]
struct Unchecked {
    columns: usize,
    classes: usize,
    trees: Vec<Tree>,
}

impl TryFrom<Unchecked> for Forest {
    type Error = Error;

    fn try_from(Unchecked { columns, classes, trees }: Unchecked) -> Result<Self> {
        ensure!(columns > 0 && !trees.is_empty(), Format, "the forest is empty");
        trees.iter().try_for_each(|tree| tree.validate(columns, classes))?;
        let has_categories =
            trees.iter().flat_map(Tree::nodes).any(|node| node.link & (SMALL_SET | LARGE_SET) != 0);
        Ok(Self { columns, classes, trees, has_categories })
    }
}

impl Forest {
    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn classes(&self) -> usize {
        self.classes
    }

    pub(crate) fn trees(&self) -> usize {
        self.trees.len()
    }

    pub(crate) fn nodes(&self) -> usize {
        self.trees.iter().map(|tree| tree.nodes().len()).sum()
    }

    /// The rows to walk at a time: enough to reuse each tree while it is cached, few enough that
    /// their cells and leaves are cached too.
    pub(crate) fn rows_at_a_time(&self) -> usize {
        (300_000 / (self.columns * size_of::<f64>() + self.trees() * size_of::<u32>())).clamp(8, 512)
    }

    /// For each row of `cells`, sets `shares` to the mean of the trees' class shares and calls `each`.
    #[inline]
    pub(crate) fn predict(
        &self,
        walker: &mut Walker,
        cells: &[f64],
        shares: &mut [f64],
        mut each: impl FnMut(&mut [f64]),
    ) {
        for leaves in walker.find_leaves(self, cells, None::<fn(usize, usize) -> bool>) {
            self.tally(leaves, shares);
            each(shares);
        }
    }

    /// Sets `shares` to the mean of the leaves that were not skipped, and says whether there were any.
    #[inline]
    fn tally(&self, leaves: &[u32], shares: &mut [f64]) -> bool {
        let found = leaves.iter().filter(|&&leaf| leaf != Walker::SKIPPED).count();
        if let [first, second] = shares {
            let sum: u64 =
                leaves.iter().map(|&leaf| if leaf == Walker::SKIPPED { 0 } else { u64::from(leaf) }).sum();
            let all = found as u64 * u64::from(WHOLE);
            (*first, *second) = ((all - sum) as f64 / all as f64, sum as f64 / all as f64);
            return found > 0;
        }
        shares.fill(0.0);
        let mut all = found as f64;
        for (tree, &leaf) in self.trees.iter().zip(leaves) {
            if leaf < MIXED {
                shares[leaf as usize] += 1.0;
            } else if leaf != Walker::SKIPPED {
                // Shares are stored as f32, so they are summed here to keep their rounding out of the total.
                all -= 1.0;
                for &(class, share) in tree.mixture(leaf) {
                    shares[class as usize] += f64::from(share);
                    all += f64::from(share);
                }
            }
        }
        shares.iter_mut().for_each(|share| *share /= all);
        found > 0
    }
}
