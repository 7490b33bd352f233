//! A tree in the flat form that prediction walks.

use super::node::{
    Fields, FlatNode, IN_SET, MIXED, SLOW_TEST, Stored, WHOLE, WORD_COUNT_BITS, bit_of, key_of, value_of,
};
use crate::Result;
use crate::error::ensure;
use crate::exec::simd::SECOND_CACHE;

/// Every link stays inside `nodes`, points forward and names one of `columns`: the walk relies on that.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    pub(super) columns: usize,
    /// The `len` nodes, and then the words of their sets.
    pub(super) nodes: Vec<FlatNode>,
    pub(super) len: usize,
    pub(super) levels: usize,
    /// The classes and shares of the leaves that hold several, and where each leaf's begin and end.
    pub(super) shares: Vec<(u32, f32)>,
    pub(super) mixtures: Vec<(u32, u32)>,
    /// Thresholds that no `f32` can stand for, sets too large for bits, and tests too far from their children for a
    /// link. Each is with its distance to its left child.
    pub(super) slow_tests: Vec<(Stored<'static>, u32)>,
}

impl Tree {
    #[inline]
    pub(super) fn fields(&self) -> Fields {
        Fields::new(self.columns)
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn levels(&self) -> usize {
        self.levels
    }

    /// The nodes, root first, followed by the words of their sets.
    pub(super) fn memory(&self) -> &[FlatNode] {
        &self.nodes
    }

    /// Whether it takes much of the second-level cache.
    pub(super) fn is_large(&self) -> bool {
        size_of_val(self.memory()) > SECOND_CACHE
    }

    /// Whether every test is a comparison of keys.
    pub(super) fn is_plain(&self) -> bool {
        self.nodes.len() == self.len && self.slow_tests.is_empty()
    }

    /// The classes and shares of a leaf whose value has the `MIXED` bit.
    #[inline]
    pub(super) fn mixture(&self, leaf: u32) -> &[(u32, f32)] {
        let (start, end) = self.mixtures[(leaf ^ MIXED) as usize];
        &self.shares[start as usize..end as usize]
    }

    /// The share of `class` in a leaf, for a forest of `classes` classes.
    pub(crate) fn share_at(&self, leaf: usize, class: u32, classes: usize) -> f64 {
        match self.nodes[leaf].test {
            value if classes == 2 => {
                f64::from(if class == 1 { value } else { WHOLE - value }) / f64::from(WHOLE)
            }
            value if value < MIXED => f64::from(u8::from(value == class)),
            value => {
                self.mixture(value).iter().find(|share| share.0 == class).map_or(0.0, |share| share.1.into())
            }
        }
    }

    /// The classes that a leaf holds, with their shares. Of two classes, that is just the second.
    #[cfg(feature = "io")]
    pub(crate) fn shares_at(&self, leaf: usize, classes: usize) -> impl Iterator<Item = (usize, f64)> {
        let (only, mixture) = match self.nodes[leaf].test {
            _ if classes == 2 => (Some((1, self.share_at(leaf, 1, 2))), &[][..]),
            value if value < MIXED => (Some((value as usize, 1.0)), &[][..]),
            value => (None, self.mixture(value)),
        };
        only.into_iter().chain(mixture.iter().map(|&(class, share)| (class as usize, share.into())))
    }

    /// The distance from `node`, which is one of this tree's, to the child that `row` goes to.
    pub(super) fn step_slowly(&self, node: *const FlatNode, row: &[f64]) -> u32 {
        let position = (node.addr() - self.nodes.as_ptr().addr()) / size_of::<FlatNode>();
        self.path(position, |column| row[column]).nth(1).map_or(0, |child| (child - position) as u32)
    }

    /// The nodes from `start` down to a leaf, one step at a time.
    pub(crate) fn path(&self, start: usize, value: impl Fn(usize) -> f64) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), move |&position| {
            let right = self.column(position).map(|column| self.goes_right(position, value(column)))?;
            Some(self.children(position)[usize::from(right)])
        })
    }

    /// Those of a split, left and right.
    #[inline]
    pub(crate) fn children(&self, split: usize) -> [usize; 2] {
        let FlatNode { test, link } = self.nodes[split];
        let distance = if link & SLOW_TEST == 0 {
            self.fields().distance(link)
        } else {
            self.slow_tests[test as usize].1
        };
        let left = split + distance as usize;
        [left, left + 1]
    }

    /// Unless a split is by categories: the value up to which rows go left, and whether missing values do.
    #[inline]
    pub(crate) fn threshold(&self, split: usize) -> Option<(f64, bool)> {
        let FlatNode { test, link } = self.nodes[split];
        if link < SLOW_TEST {
            return Some((value_of(test).into(), link & self.fields().missing_right() == 0));
        }
        match self.slow_tests.get(test as usize).filter(|_| link & SLOW_TEST != 0)?.0 {
            Stored::Threshold { at, missing_left, .. } => Some((at.into(), missing_left)),
            Stored::FineThreshold { at, missing_left, .. } => Some((at, missing_left)),
            _ => None,
        }
    }

    /// The column that a node tests, unless it is a leaf.
    #[inline]
    pub(crate) fn column(&self, position: usize) -> Option<usize> {
        let node = self.nodes[position];
        (node.link != 0).then(|| self.fields().column(node) as usize)
    }

    /// The children of a node that tests by a comparison of keys.
    #[inline(always)]
    pub(super) fn compared_children(&self, position: usize) -> Option<[usize; 2]> {
        let link = self.nodes[position].link;
        let left = position + self.fields().distance(link) as usize;
        (1..SLOW_TEST).contains(&link).then_some([left, left + 1])
    }

    pub(super) fn has_bit(&self, position: usize, key: u32) -> bool {
        let (distance, bit) = bit_of(self.nodes[position].test, key);
        self.nodes[position + distance].word() >> bit & 1 == 1
    }

    /// Whether `value` goes right at a split.
    #[inline(always)]
    pub(crate) fn goes_right(&self, position: usize, value: f64) -> bool {
        let (node, fields) = (self.nodes[position], self.fields());
        match node.link {
            link if value.is_nan() => link & fields.missing_right() != 0,
            link if link & SLOW_TEST != 0 => self.slow_tests[node.test as usize].0.passes_right(value),
            link if link & IN_SET != 0 => self.has_bit(position, (value + 1.0) as u32),
            _ => key_of(value) > node.test,
        }
    }

    /// Checks a tree that came from a file against its forest.
    pub(super) fn validate(&self, columns: usize, classes: usize) -> Result<()> {
        let is_share =
            |&(class, share): &(u32, f32)| (class as usize) < classes && share > 0.0 && share <= 1.0;
        let is_sound = |leaf: &FlatNode| match leaf.test {
            value if classes == 2 => value <= WHOLE,
            value if value < MIXED => (value as usize) < classes,
            value => !self.mixture(value).is_empty() && self.mixture(value).iter().all(is_share),
        };
        let are_sound = self.nodes[..self.len].iter().filter(|node| node.link == 0).all(is_sound);
        ensure!(
            are_sound && self.columns == columns,
            Format,
            "a tree's columns or classes are not its forest's"
        );
        Ok(())
    }

    /// The node at `position`, as a file holds it.
    pub(super) fn stored(&self, position: usize) -> Stored<'_> {
        let (FlatNode { test, link }, fields) = (self.nodes[position], self.fields());
        let Some(column) = self.column(position).map(|column| column as u32) else {
            return if test < MIXED {
                Stored::Leaf(test)
            } else {
                Stored::Mixture(self.mixture(test).into())
            };
        };
        let missing_left = link & fields.missing_right() == 0;
        if link & SLOW_TEST != 0 {
            self.slow_tests[test as usize].0.clone()
        } else if link & IN_SET != 0 {
            let listed_left = self.has_bit(position, u32::MAX);
            let categories = 0..(test % (1 << WORD_COUNT_BITS) + 1) * u64::BITS;
            let listed =
                categories.filter(|category| self.has_bit(position, category + 1) != listed_left).collect();
            Stored::Categories { column, missing_left, listed_left, listed }
        } else {
            Stored::Threshold { column, missing_left, at: value_of(test) }
        }
    }
}
