//! From the leaves that a row reaches to its classes' shares.

use super::forest::Forest;
use super::node::{MIXED, WHOLE};
use super::walk::{Leaves, Walker};
use crate::Result;

impl Forest {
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
            self.mean_shares(leaves, shares);
            each(shares)?;
        }
        Ok(())
    }

    /// The same from just the trees that `wanted(tree, row)` picks. `each` gets the row's number too, and
    /// is not called for a row without trees.
    pub(crate) fn predict_with_some(
        &self,
        walker: &mut Walker,
        cells: &[f64],
        wanted: impl Fn(usize, usize) -> bool,
        shares: &mut [f64],
        mut each: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        for (row, leaves) in walker.find_leaves(self, cells, wanted).enumerate() {
            if self.mean_shares(leaves, shares) {
                each(row, shares)?;
            }
        }
        Ok(())
    }

    /// Sets `shares` to the mean of the leaves that were not skipped, and says whether there were any.
    #[inline]
    fn mean_shares(&self, leaves: Leaves, shares: &mut [f64]) -> bool {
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
        for share in shares {
            *share /= all;
        }
        all > 0.0
    }
}
