//! Finding a node's split.
//!
//! The search is chosen by the node's shape and the job, never by the instruction set.

mod best;
mod gather;
mod keys;
mod kinds;
mod lanes;
mod random;
mod small;
mod small_kernel;
mod small_words;
mod sorted;
mod sparse;
mod tiles;

pub(super) use keys::threshold;
use keys::{Keys, View};
pub(crate) use kinds::{Rule, Search};
use lanes::Schedule;
use small::SmallSearch;
use small_kernel::Kernel;
use sparse::SparseSearch;
#[cfg(test)]
pub(super) use tiles::EXHAUSTIVE;
use tiles::Tiles;

use super::candidates::ColumnPool;
use super::criterion::Side;
use super::node::{Node, Part, SLACK};
use super::{Block, Criterion};
use crate::Result;
use crate::exec::buffer;
use crate::exec::random::Random;

/// A column, and the key up to which entries go left.
#[derive(Clone, Copy, Debug)]
pub(super) struct Split {
    pub(super) column: u32,
    pub(super) cut: i32,
    /// The greatest key on the left, and the least on the right.
    neighbours: (i32, i32),
    /// Set where the search chose a value and not just a place between ranks.
    threshold: Option<f64>,
}

/// One thread's buffers for searching.
pub(super) struct Splitter<'a> {
    block: &'a Block<'a>,
    criterion: Criterion,
    search: Search,
    schedule: Schedule,
    tiles: Tiles,
    keys: Keys,
    sparse: SparseSearch,
    /// Present if small nodes have a search of their own.
    small: Option<SmallSearch>,
    /// The kernel's first columns, which keep their stored codes, and those after, which were coded for this node.
    stored: Vec<u32>,
    recoded: Vec<best::Slot>,
    /// The stored columns' places in the block.
    places: Vec<u32>,
    /// Candidates whose stored codes do not serve in this node.
    deferred: Vec<u32>,
    /// Room for a list of the node's entries.
    listed: Vec<i32>,
    /// In a search that keeps gains: each candidate with the score of its best cut, or −∞ if it has none.
    pub(super) gains: Vec<(u32, f32)>,
    /// After [`find`](Self::find), each run's entries that go left.
    pub(super) left: Vec<Part>,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(block: &'a Block<'a>, criterion: Criterion, search: Search) -> Result<Self> {
        let classes = block.order.ends.len();
        Ok(Self {
            block,
            criterion,
            search,
            schedule: Schedule::with_capacity(classes)?,
            tiles: Tiles::new(search),
            keys: Keys::new(),
            sparse: SparseSearch::default(),
            small: (search == Search::Refined && block.is_plain).then(SmallSearch::new).transpose()?,
            places: Vec::new(),
            stored: Vec::new(),
            recoded: Vec::new(),
            deferred: Vec::new(),
            listed: Vec::new(),
            gains: Vec::new(),
            left: buffer::filled(Part::default(), classes)?,
        })
    }

    /// The best split on `count` more of the `pool` that leaves `min_leaf` draws on each side. Of equals, the first wins.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        node: &Node,
        pool: &mut ColumnPool,
        count: usize,
        min_leaf: u32,
        random: &mut Random,
    ) -> Result<Option<Split>> {
        buffer::grow(&mut self.keys.keys, node.len + SLACK)?;
        buffer::grow(&mut self.listed, node.len + SLACK)?;
        if self.small.is_some() && Kernel::takes(node, self.criterion) {
            return Ok(self.find_in_small_node(node, pool, count, min_leaf, random));
        }
        self.find_in_any_node(node, pool, count, min_leaf, random)
    }

    fn find_in_any_node(
        &mut self,
        node: &Node,
        pool: &mut ColumnPool,
        count: usize,
        min_leaf: u32,
        random: &mut Random,
    ) -> Result<Option<Split>> {
        self.sparse.candidates.clear();
        let split = match self.search {
            Search::Random => self.best_random_cut(node, pool.draw(count, random), min_leaf, random)?,
            _ => self.best_cut(node, pool, count, min_leaf, random)?,
        };
        let Some(mut split) = split else { return Ok(None) };
        // "Missing or not" is stored with the missing values last, where no threshold has to lie below −∞.
        if let Some(missing) = self.keys.missing.filter(|&key| split.neighbours.0 == key) {
            self.keys.order(node, self.block.column(split.column), View::Values)?;
            split.cut = self.keys.missing.unwrap_or(missing) - 1;
            split.neighbours = node.keys_around(self.keys(), split.cut);
        }
        node.count_up_to(&self.keys.keys, split.cut, &mut self.left);
        Ok(Some(split))
    }

    /// Sets the keys to those of a sparse candidate that is loaded, and makes the split at `cut`.
    fn sparse_split(&mut self, node: &Node, column: u32, view: View, cut: i32) -> Result<Split> {
        let candidate = self.sparse.loaded(self.block).find(|it| it.column == column).expect("it is loaded");
        self.keys.fill_with(node, |keys| candidate.write_ranks(node, keys));
        if candidate.ranked.has_missing {
            self.keys.order_ranks(node, candidate.ranked, view)?;
        }
        Ok(Split { column, cut, neighbours: node.keys_around(self.keys(), cut), threshold: None })
    }

    /// After [`find`](Self::find), each entry's key in the winning column.
    pub(super) fn keys(&self) -> &[i32] {
        &self.keys.keys
    }

    /// The rule of the split just found. Its categories, if any, are appended to `categories`.
    #[inline(always)]
    pub(super) fn rule(&self, split: Split, left_is_larger: bool, categories: &mut Vec<u32>) -> Result<Rule> {
        if self.search.is_coarse() {
            return Ok(Rule::Unrecorded);
        }
        let column = self.block.column(split.column);
        self.keys.rule(column, split, left_is_larger, categories)
    }

    /// The node's two sides, when `left` holds each run's draws on the left, and the node whole.
    #[inline]
    pub(super) fn sides(&self, node: &Node) -> [Side; 3] {
        let mut sides = [Side::default(); 3];
        for (part, run) in self.left.iter().zip(node.runs) {
            for (side, draws) in sides.iter_mut().zip([part.draws, run.draws - part.draws, run.draws]) {
                self.criterion.add(side, draws);
            }
        }
        sides
    }

    /// The exact purity of the two sides.
    fn purity(&self, node: &Node) -> f64 {
        let [left, right, _] = self.sides(node);
        self.criterion.purity(left) + self.criterion.purity(right)
    }
}
