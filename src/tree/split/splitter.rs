//! What the searches of one thread share.

use super::keys::{Keys, View};
use super::kinds::{CutSearch, Rule, Split};
use super::lanes::Schedule;
use super::small::SmallSearch;
use super::sparse::SparseSearch;
use super::tiles::Tiles;
use crate::Result;
use crate::exec::buffer;
use crate::tree::criterion::Side;
use crate::tree::node::{Node, Part};
use crate::tree::{Block, Criterion};

/// A column in the kernel's input, whose codes are `(key - base) >> shift`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) column: u32,
    /// `None` for the column's stored codes.
    pub(super) view: Option<View>,
    pub(super) base: i32,
    pub(super) shift: u32,
}

impl Slot {
    pub(super) fn first_key(&self, code: u8) -> i32 {
        self.base + (i32::from(code) << self.shift)
    }

    pub(super) fn last_key(&self, code: u8) -> i32 {
        self.first_key(code) + ((1 << self.shift) - 1)
    }
}

/// One thread's buffers for searching.
pub(in crate::tree) struct Splitter<'a> {
    pub(super) block: &'a Block<'a>,
    pub(super) criterion: Criterion,
    pub(super) search: CutSearch,
    pub(super) schedule: Schedule,
    pub(super) tiles: Tiles,
    pub(super) keys: Keys,
    pub(super) sparse: SparseSearch,
    /// Present if small nodes have a search of their own.
    pub(super) small: Option<SmallSearch>,
    /// The kernel's first columns, which keep their stored codes, and those after, which were coded for this node.
    pub(super) stored: Vec<u32>,
    pub(super) recoded: Vec<Slot>,
    /// The stored columns' places in the block.
    pub(super) places: Vec<u32>,
    /// Candidates whose stored codes do not serve in this node.
    pub(super) deferred: Vec<u32>,
    /// Room for a list of the node's entries.
    pub(super) listed: Vec<i32>,
    /// In a search that keeps gains: each candidate with the score of its best cut, or −∞ if it has none.
    pub(in crate::tree) gains: Vec<(u32, f32)>,
    /// After [`find`](super::find), each run's entries that go left.
    pub(in crate::tree) left: Vec<Part>,
}

impl<'a> Splitter<'a> {
    pub(in crate::tree) fn new(
        block: &'a Block<'a>,
        criterion: Criterion,
        search: CutSearch,
    ) -> Result<Self> {
        let classes = block.order.ends.len();
        Ok(Self {
            block,
            criterion,
            search,
            schedule: Schedule::with_capacity(classes)?,
            tiles: Tiles::new(search),
            keys: Keys::new(),
            sparse: SparseSearch::default(),
            small: (search == CutSearch::Refined && block.is_plain).then(SmallSearch::new).transpose()?,
            places: Vec::new(),
            stored: Vec::new(),
            recoded: Vec::new(),
            deferred: Vec::new(),
            listed: Vec::new(),
            gains: Vec::new(),
            left: buffer::filled(Part::default(), classes)?,
        })
    }

    /// Sets the keys to those of a sparse candidate that is loaded, and makes the split at `cut`.
    pub(super) fn sparse_split(&mut self, node: &Node, column: u32, view: View, cut: i32) -> Result<Split> {
        let candidate = self.sparse.loaded(self.block).find(|it| it.column == column).expect("it is loaded");
        self.keys.fill_with(node, |keys| candidate.write_ranks(node, keys));
        if candidate.ranked.has_missing {
            self.keys.order_ranks(node, candidate.ranked, view)?;
        }
        Ok(Split { column, cut, neighbours: node.keys_around(self.keys(), cut), threshold: None })
    }

    /// After [`find`](super::find), each entry's key in the winning column.
    pub(in crate::tree) fn keys(&self) -> &[i32] {
        &self.keys.keys
    }

    /// The rule of the split just found. Its categories, if any, are appended to `categories`.
    #[inline(always)]
    pub(in crate::tree) fn rule(
        &self,
        split: Split,
        left_is_larger: bool,
        categories: &mut Vec<u32>,
    ) -> Result<Rule> {
        if self.search.is_coarse() {
            return Ok(Rule::Unrecorded);
        }
        let column = self.block.column(split.column);
        self.keys.rule(column, split, left_is_larger, categories)
    }

    /// The node's two sides, when `left` holds each run's draws on the left, and the node whole.
    #[inline]
    pub(in crate::tree) fn sides(&self, node: &Node) -> [Side; 3] {
        let mut sides = [Side::default(); 3];
        for (part, run) in self.left.iter().zip(node.runs) {
            for (side, draws) in sides.iter_mut().zip([part.draws, run.draws - part.draws, run.draws]) {
                self.criterion.add(side, draws);
            }
        }
        sides
    }

    /// The exact purity of the two sides.
    pub(super) fn purity(&self, node: &Node) -> f64 {
        let [left, right, _] = self.sides(node);
        self.criterion.purity(left) + self.criterion.purity(right)
    }
}
