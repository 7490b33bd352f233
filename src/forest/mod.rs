//! Forests: training, out-of-bag scores, importance, and the flat layout that predicts.

mod crown;
mod fit;
mod importance;
mod options;
mod out_of_bag;
mod smoothing;
mod tree;
mod walk;

pub(crate) use fit::Recipe;
pub use importance::Importance;
pub use options::{ClassWeights, ForestOptions, ImbalanceThreshold, Sampling};
pub(crate) use out_of_bag::{HeldOut, OutOfBag};
use serde::{Deserialize, Serialize};
use tree::{Fields, MIXED, Tree, WHOLE};
use walk::Leaves;
pub(crate) use walk::Walker;

use crate::error::ensure;
use crate::exec::buffer;
use crate::tree::MAX_TREES;
use crate::{Error, Result};

/// Trees of equal weight. Every tree's columns and classes are within the forest's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub(crate) struct Forest {
    columns: usize,
    classes: usize,
    categorical: Vec<usize>,
    trees: Vec<Tree>,
    #[serde(skip)]
    is_plain: bool,
    /// Of all trees together.
    #[serde(skip)]
    levels: usize,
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
    fn new(columns: usize, classes: usize, categorical: Vec<usize>, trees: Vec<Tree>) -> Self {
        let (is_plain, levels) = (trees.iter().all(Tree::is_plain), trees.iter().map(Tree::levels).sum());
        Self { columns, classes, categorical, trees, is_plain, levels }
    }

    fn fields(&self) -> Fields {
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

    pub(crate) fn nodes(&self) -> usize {
        self.trees.iter().map(Tree::len).sum()
    }

    /// If it tests at most half of its columns: those, and the same forest on them alone.
    pub(crate) fn narrowed(&self) -> Result<Option<(Vec<usize>, Self)>> {
        // Column 0 is always in, since a forest needs one.
        let (mut is_tested, mut tested) = (buffer::filled(false, self.columns)?, vec![0]);
        is_tested[0] = true;
        for tree in &self.trees {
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
        let trees = self.trees.iter().map(|tree| tree.on_columns(&tested)).collect::<Result<_>>()?;
        let forest = Self::new(tested.len(), self.classes, buffer::collect(categorical)?, trees);
        Ok(Some((tested, forest)))
    }

    /// The rows to walk at a time: enough to reuse each tree while it is cached, few enough that
    /// their cells and leaves are cached too.
    pub(crate) fn rows_at_a_time(&self) -> usize {
        let fit_the_cache = 500_000 / (size_of::<u32>() * (self.columns + self.trees()));
        // Not a power of two, or one row's leaves would compete for the same few places in the cache.
        fit_the_cache.min(self.nodes() / self.trees() / 4 + 500).clamp(8, 4000) / 32 * 32 + 16
    }

    /// For each row of `cells`, sets `shares` to the mean of the trees' class shares and calls `each`.
    #[inline]
    pub(crate) fn predict<E>(
        &self,
        walker: &mut Walker,
        cells: &[f64],
        shares: &mut [f64],
        mut each: impl FnMut(&mut [f64]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        for leaves in walker.find_leaves(self, cells, |_, _| true) {
            self.tally(leaves, shares);
            each(shares)?;
        }
        Ok(())
    }

    /// Sets `shares` to the mean of the leaves that were not skipped, and says whether there were any.
    #[inline]
    fn tally(&self, leaves: Leaves, shares: &mut [f64]) -> bool {
        if let [first, second] = shares {
            let counted = |leaf: u32| if leaf == Walker::SKIPPED { (0, 0) } else { (leaf, WHOLE) };
            let (sum, all) = leaves
                .map(counted)
                .fold((0, 0), |sums, leaf| (sums.0 + i64::from(leaf.0), sums.1 + i64::from(leaf.1)));
            (*first, *second) = ((all - sum) as f64 / all as f64, sum as f64 / all as f64);
            return all > 0;
        }
        shares.fill(0.0);
        // Mixed leaves hold rounded shares, so the total is summed and not assumed.
        let mut all = 0.0;
        for (tree, leaf) in self.trees.iter().zip(leaves) {
            if leaf < MIXED {
                shares[leaf as usize] += 1.0;
                all += 1.0;
            } else if leaf != Walker::SKIPPED {
                for &(class, share) in tree.mixture(leaf) {
                    shares[class as usize] += f64::from(share);
                    all += f64::from(share);
                }
            }
        }
        shares.iter_mut().for_each(|share| *share /= all);
        all > 0.0
    }
}
