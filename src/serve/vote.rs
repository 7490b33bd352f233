//! From the leaves that a row reaches to its classes' shares.

use super::forest::Forest;
use super::node::{MIXED, WHOLE};
use super::tree::Tree;
use super::walk::{Leaves, Walker, find_lone_leaves};
use crate::Result;
use crate::data::Batch;
use crate::exec::buffer;

/// One row's share for each class.
#[derive(Clone, Copy)]
pub(crate) struct Shares<'a> {
    pub(crate) all: &'a [f64],
    /// In ascending order, where it is known that no other class has a vote.
    pub(crate) voted: Option<&'a [u32]>,
}

impl<'a> From<&'a [f64]> for Shares<'a> {
    fn from(all: &'a [f64]) -> Self {
        Self { all, voted: None }
    }
}

impl Shares<'_> {
    /// The first of the classes with the highest share, and that share.
    #[inline]
    pub(crate) fn most_probable(self, except: Option<usize>) -> (usize, f64) {
        let others = self.with_first(2).filter(|&(class, _)| Some(class) != except);
        others.fold((0, -1.0), |best, other| if other.1 > best.1 { other } else { best })
    }

    /// The classes and their shares in ascending order, perhaps without those that are not listed.
    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.with_first(0)
    }

    /// The same, with the first `count` classes whatever their shares.
    #[inline]
    pub(crate) fn with_first(self, count: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (count, voted) = self.voted.map_or((usize::MAX, &[][..]), |voted| (count, voted));
        let later = voted.iter().map(|&class| class as usize).filter(move |&class| class >= count);
        let first = self.all[..count.min(self.all.len())].iter().copied().enumerate();
        first.chain(later.map(move |class| (class, self.all[class])))
    }
}

/// The buffer for a row's [`Shares`].
pub(crate) struct Votes {
    shares: Vec<f64>,
    voted: Option<Vec<u32>>,
}

impl Votes {
    /// One that `lists` the classes with votes spends no time on the others.
    pub(crate) fn new(classes: usize, lists: bool) -> Result<Self> {
        let voted = (lists && classes > 2).then(|| buffer::with_capacity(classes)).transpose()?;
        Ok(Self { shares: buffer::filled(0.0, classes)?, voted })
    }

    #[inline]
    pub(crate) fn shares(&self) -> Shares<'_> {
        Shares { all: &self.shares, voted: self.voted.as_deref() }
    }

    /// Lists `classes` too, and lets the listed shares be changed. Without a list, all may be.
    pub(crate) fn also_listing(
        &mut self,
        classes: impl Iterator<Item = usize>,
    ) -> (&mut [f64], Option<&[u32]>) {
        if let Some(voted) = &mut self.voted {
            for class in classes.filter(|&class| class < self.shares.len()) {
                if let Err(place) = voted.binary_search(&(class as u32)) {
                    voted.insert(place, class as u32);
                }
            }
        }
        (&mut self.shares, self.voted.as_deref())
    }

    /// Sets the shares of some classes, which ascend, and the others' to 0.
    pub(crate) fn set(&mut self, shares: &[(u32, f64)]) {
        match &mut self.voted {
            Some(voted) => {
                voted.drain(..).for_each(|class| self.shares[class as usize] = 0.0);
                voted.extend(shares.iter().map(|&(class, _)| class));
            }
            None => self.shares.fill(0.0),
        }
        shares.iter().for_each(|&(class, share)| self.shares[class as usize] = share);
    }

    /// Sets the shares to the mean of the leaves that were not skipped, and says whether there were any.
    #[inline]
    fn count(&mut self, trees: &[Tree], leaves: impl Iterator<Item = u32>) -> bool {
        let shares = &mut self.shares[..];
        if let [first, second] = shares {
            [*first, *second] = mean_of_two_classes(leaves);
            return !first.is_nan();
        }
        let Some(voted) = &mut self.voted else {
            shares.fill(0.0);
            let all = add_votes(trees, leaves, |class, share| shares[class as usize] += share);
            for share in shares {
                *share /= all;
            }
            return all > 0.0;
        };
        for class in voted.drain(..) {
            shares[class as usize] = 0.0;
        }
        let all = add_votes(trees, leaves, |class, share| {
            if shares[class as usize] == 0.0 {
                voted.push(class);
            }
            shares[class as usize] += share;
        });
        voted.sort_unstable();
        for &class in &*voted {
            shares[class as usize] /= all;
        }
        all > 0.0
    }
}

/// NaN if every leaf was skipped.
#[inline]
fn mean_of_two_classes(leaves: impl Iterator<Item = u32>) -> [f64; 2] {
    shares_of(leaves.fold((0, 0), add_leaf))
}

/// The sums are of the second class, and of both.
#[inline]
fn add_leaf((sum, all): (i64, i64), leaf: u32) -> (i64, i64) {
    let (second, both) = if leaf == Walker::SKIPPED { (0, 0) } else { (leaf, WHOLE) };
    (sum + i64::from(second), all + i64::from(both))
}

#[inline]
fn shares_of((sum, all): (i64, i64)) -> [f64; 2] {
    [(all - sum) as f64 / all as f64, sum as f64 / all as f64]
}

/// Returns the total, which is summed and not assumed since mixed leaves hold rounded shares.
#[inline]
fn add_votes(trees: &[Tree], leaves: impl Iterator<Item = u32>, mut add: impl FnMut(u32, f64)) -> f64 {
    let mut all = 0.0;
    for (tree, leaf) in trees.iter().zip(leaves) {
        if leaf < MIXED {
            add(leaf, 1.0);
            all += 1.0;
        } else if leaf != Walker::SKIPPED {
            for &(class, share) in tree.mixture(leaf) {
                add(class, f64::from(share));
                all += f64::from(share);
            }
        }
    }
    all
}

/// The shares of one row, from a forest of two classes and at most [`super::MOST_LONE_COLUMNS`] columns.
/// It needs no buffer and allocates nothing.
pub(crate) fn predict_two_classes(forest: &Forest, cells: &[f64]) -> [f64; 2] {
    let mut sums = (0, 0);
    find_lone_leaves(forest, cells, |leaves| sums = leaves.iter().copied().fold(sums, add_leaf));
    shares_of(sums)
}

/// For each row of `batch`, sets `votes` to the mean of the trees' class shares and calls `each` with its number.
#[inline]
pub(crate) fn predict(
    forest: &Forest,
    walker: &mut Walker,
    batch: &Batch,
    votes: &mut Votes,
    mut each: impl FnMut(usize, &mut Votes) -> Result<()>,
) -> Result<()> {
    let count = |row: usize, leaves: Leaves| {
        votes.count(&forest.trees, leaves);
        each(row, votes)
    };
    walker.find_leaves(forest, batch, |_, _| true, count)
}

/// The same for each of as many equal runs of trees as there are `parts`, from just the trees that
/// `wanted(tree, row)` picks. `each` is not called if a part has no tree.
pub(crate) fn predict_in_parts(
    forest: &Forest,
    walker: &mut Walker,
    batch: &Batch,
    wanted: impl Fn(usize, usize) -> bool,
    parts: &mut [Votes],
    mut each: impl FnMut(usize, &[Votes]) -> Result<()>,
) -> Result<()> {
    let run = forest.trees() / parts.len();
    walker.find_leaves(forest, batch, wanted, |row, mut leaves| {
        let mut runs = parts.iter_mut().zip(forest.trees.chunks(run));
        let has_trees = runs.all(|(votes, trees)| votes.count(trees, leaves.by_ref().take(run)));
        if has_trees { each(row, parts) } else { Ok(()) }
    })
}
