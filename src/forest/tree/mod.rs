//! A tree in the flat form that prediction walks.
//!
//! A walk compares 32-bit *keys*: a number's key orders as the number does once it is rounded up to
//! an `f32`. Thresholds are `f32` values wherever one separates the two sides, and against those the
//! rounding changes nothing, so `f32` and `f64` rows take the same eight-byte nodes, exactly.

mod stored;

use std::borrow::Cow;

use serde::Deserialize;
use stored::Stored;

use super::smoothing::{Smoothing, second_shares};
use crate::Result;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::tree::{GrownNode, GrownTree, Rule};

/// In a forest of two classes a leaf is the second class's share, in steps of 1 / `WHOLE`.
pub(super) const WHOLE: u32 = 1 << 24;
/// With more classes a leaf is its one class or, with this bit, an index into the tree's mixtures.
pub(super) const MIXED: u32 = 1 << 31;
/// A set of categories has a bit for each key that goes right. The first is for missing values, and the
/// last stands for all later keys too. Its node's test is the distance to it, above its words less one.
const WORD_COUNT_BITS: u32 = 4;
/// Categories below this fit such a set.
const IN_A_SET: u32 = (u64::BITS << WORD_COUNT_BITS) - 2;

/// Where a set's bit for `key` is: the distance to its word, and its place in that.
#[inline(always)]
pub(super) fn bit_of(test: u32, key: u32) -> (usize, u32) {
    let key = key.min(test % (1 << WORD_COUNT_BITS) * u64::BITS + (u64::BITS - 1));
    (((test >> WORD_COUNT_BITS) + key / u64::BITS) as usize, key % u64::BITS)
}

/// The key of a number that is not NaN. It is neither 0 nor `u32::MAX`, which stand for missing values.
#[inline(always)]
pub(super) fn key_of(value: f64) -> u32 {
    let nearest = value as f32 + 0.0;
    let bits = nearest.to_bits();
    (bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)) + u32::from(f64::from(nearest) < value)
}

/// A leaf has no link, so it is its own left child, and it reads cell 0, whose key is always 0 and
/// above nothing. A walk may therefore run past a leaf without a test for it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub(super) struct Node {
    /// A leaf's value, the key above which a row goes right, or what the link's flags say.
    pub(super) test: u32,
    /// See [`Fields`].
    pub(super) link: u32,
}

/// In a link: the test is an index into the tree's rare tests.
pub(super) const RARE: u32 = 1 << 30;
/// In a link: the test leads to a set of categories.
pub(super) const IN_SET: u32 = 1 << 31;

/// The parts of a link below those flags, from its low bits up: the cell (the column plus 1), where missing
/// values go, and the distance to the left child, which the right child follows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fields {
    cell_bits: u32,
}

impl Fields {
    pub(super) fn new(columns: usize) -> Self {
        Self { cell_bits: usize::BITS - columns.leading_zeros() }
    }

    pub(super) fn missing_right(self) -> u32 {
        1 << self.cell_bits
    }

    pub(super) fn distance_shift(self) -> u32 {
        self.cell_bits + 1
    }

    /// To the left child.
    #[inline(always)]
    pub(super) fn distance(self, link: u32) -> u32 {
        (link & !(RARE | IN_SET)) >> self.distance_shift()
    }

    pub(super) fn column(self, node: Node) -> u32 {
        (node.link & (self.missing_right() - 1)) - 1
    }
}

/// Every link stays inside `nodes`, points forward and names one of `columns`: the walk relies on that.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "(usize, Vec<Stored>)")]
pub(super) struct Tree {
    columns: usize,
    /// The `len` nodes, and then the words of their sets.
    nodes: Vec<Node>,
    len: usize,
    splits: usize,
    /// The number of levels, and the position after the last.
    levels: usize,
    level_end: usize,
    /// The classes and shares of the leaves that hold several, and where each leaf's begin and end.
    shares: Vec<(u32, f32)>,
    mixtures: Vec<(u32, u32)>,
    /// Thresholds that no `f32` can stand for, and sets too large for bits.
    rare: Vec<Stored<'static>>,
}

impl Tree {
    /// `smoothing` is given for a forest of two classes, and only then.
    pub(super) fn from_grown(
        grown: &GrownTree,
        columns: usize,
        smoothing: Option<Smoothing>,
    ) -> Result<Self> {
        let second_shares = smoothing.map(|smoothing| second_shares(grown, smoothing)).transpose()?;
        let mut tree = Self::blank(columns, grown.nodes.len())?;
        let mut queue = buffer::filled(0, grown.nodes.len())?;
        let mut mixture = Vec::new();
        for position in 0..queue.len() {
            let index = queue[position] as usize;
            let node = match (&grown.nodes[index], &second_shares) {
                (GrownNode::Leaf(_), Some(shares)) => {
                    Stored::Leaf((shares[index] * f64::from(WHOLE) + 0.5) as u32)
                }
                (GrownNode::Leaf(classes), None) => match &grown.classes[classes.clone()] {
                    &[(class, _)] => Stored::Leaf(class),
                    classes => {
                        let all: u32 = classes.iter().map(|&(_, draws)| draws).sum();
                        mixture.clear();
                        buffer::reserve(&mut mixture, classes.len())?;
                        mixture
                            .extend(classes.iter().map(|&(class, draws)| (class, draws as f32 / all as f32)));
                        Stored::Mixture(Cow::Borrowed(&mixture))
                    }
                },
                (&GrownNode::Split { column, left, ref rule, .. }, _) => {
                    queue[2 * tree.splits + 1..][..2].copy_from_slice(&[left, left + 1]);
                    match *rule {
                        Rule::Threshold { at, missing_left } if f64::from(at as f32) == at => {
                            Stored::Threshold { column, missing_left, at: at as f32 }
                        }
                        Rule::Threshold { at, missing_left } => {
                            Stored::FineThreshold { column, missing_left, at }
                        }
                        Rule::Categories { ref listed, listed_left, missing_left } => {
                            let listed = Cow::Borrowed(&grown.categories[listed.clone()]);
                            Stored::Categories { column, missing_left, listed_left, listed }
                        }
                        Rule::Unrecorded => unreachable!("forests do not use the coarse search"),
                    }
                }
            };
            tree.set(position, node)?;
        }
        Ok(tree)
    }

    fn blank(columns: usize, len: usize) -> Result<Self> {
        Ok(Self { columns, nodes: buffer::filled(Node { test: 0, link: 0 }, len)?, len, ..Self::default() })
    }

    /// Sets the next node.
    #[inline(always)]
    fn set(&mut self, position: usize, node: Stored) -> Result<()> {
        if position == self.level_end {
            (self.levels, self.level_end) = (self.levels + 1, 2 * self.splits + 1);
        }
        let fields = self.fields();
        let (column, missing_left, flags, test) = match node {
            Stored::Leaf(value) => {
                ensure!(value < MIXED, Format, "a leaf has the value {value}");
                self.nodes[position].test = value;
                return Ok(());
            }
            Stored::Mixture(shares) => {
                let start = self.shares.len() as u32;
                buffer::reserve(&mut self.shares, shares.len())?;
                self.shares.extend_from_slice(&shares);
                self.nodes[position].test = MIXED | self.mixtures.len() as u32;
                return buffer::push(&mut self.mixtures, (start, self.shares.len() as u32));
            }
            Stored::Threshold { column, missing_left, at } => {
                ensure!(!at.is_nan(), Format, "a threshold is not a number");
                (column, missing_left, 0, key_of(at.into()))
            }
            Stored::FineThreshold { column, missing_left, at } => (
                column,
                missing_left,
                RARE,
                self.add_rare(Stored::FineThreshold { column, missing_left, at })?,
            ),
            Stored::Categories { column, missing_left, listed_left, listed }
                if listed.iter().any(|&it| it >= IN_A_SET)
                    || self.nodes.len() >> (u32::BITS - WORD_COUNT_BITS) > 0 =>
            {
                let listed = buffer::collect(listed.iter().copied())?.into();
                (
                    column,
                    missing_left,
                    RARE,
                    self.add_rare(Stored::Categories { column, missing_left, listed_left, listed })?,
                )
            }
            Stored::Categories { column, missing_left, listed_left, listed } => {
                let mut words = [if listed_left { u64::MAX } else { 0 }; 1 << WORD_COUNT_BITS];
                listed
                    .iter()
                    .for_each(|category| words[(category + 1) as usize / 64] ^= 1 << ((category + 1) % 64));
                words[0] = words[0] & !1 | u64::from(!missing_left);
                let last = listed.iter().max().map_or(0, |category| (category + 2) / u64::BITS);
                let test = ((self.nodes.len() - position) as u32) << WORD_COUNT_BITS | last;
                for &word in &words[..=last as usize] {
                    buffer::push(&mut self.nodes, Node { test: word as u32, link: (word >> 32) as u32 })?;
                }
                (column, missing_left, IN_SET, test)
            }
        };
        self.splits += 1;
        let distance = (2 * self.splits - 1).saturating_sub(position) as u64;
        ensure!(
            distance > 0 && (column as usize) < self.columns,
            Format,
            "a tree has a split without a parent or a column"
        );
        let Ok(distance @ ..RARE) = u32::try_from(distance << fields.distance_shift()) else {
            fail!(
                Resources,
                "a tree on {} columns is too wide to lay out; screen them, or raise min-samples-leaf",
                self.columns
            );
        };
        let missing = if missing_left { 0 } else { fields.missing_right() };
        self.nodes[position] = Node { test, link: distance | flags | missing | (column + 1) };
        Ok(())
    }

    fn add_rare(&mut self, test: Stored<'static>) -> Result<u32> {
        buffer::push(&mut self.rare, test).map(|()| self.rare.len() as u32 - 1)
    }

    pub(super) fn fields(&self) -> Fields {
        Fields::new(self.columns)
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn levels(&self) -> usize {
        self.levels
    }

    /// The nodes, root first, followed by the words of their sets.
    pub(super) fn memory(&self) -> &[Node] {
        &self.nodes
    }

    /// Whether every test is a comparison of keys.
    pub(super) fn is_plain(&self) -> bool {
        self.nodes.len() == self.len && self.rare.is_empty()
    }

    /// The classes and shares of a leaf whose value has the `MIXED` bit.
    #[inline]
    pub(super) fn mixture(&self, leaf: u32) -> &[(u32, f32)] {
        let (start, end) = self.mixtures[(leaf ^ MIXED) as usize];
        &self.shares[start as usize..end as usize]
    }

    /// Whether `row` goes right at `node`, which is one of this tree's.
    pub(super) fn goes_right_rarely(&self, node: *const Node, row: &[f64]) -> bool {
        let position = (node.addr() - self.nodes.as_ptr().addr()) / size_of::<Node>();
        self.column(position).is_some_and(|column| self.goes_right(position, row[column]))
    }

    /// The nodes from `start` down to a leaf, one step at a time.
    pub(super) fn path(&self, start: usize, value: impl Fn(usize) -> f64) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), move |&position| {
            let right = self.column(position).map(|column| self.goes_right(position, value(column)))?;
            Some(position + self.fields().distance(self.nodes[position].link) as usize + usize::from(right))
        })
    }

    /// The column that a node tests, unless it is a leaf.
    pub(super) fn column(&self, position: usize) -> Option<usize> {
        let node = self.nodes[position];
        (node.link != 0).then(|| self.fields().column(node) as usize)
    }

    /// The children of a node that tests by a comparison of keys.
    #[inline(always)]
    pub(super) fn compared_children(&self, position: usize) -> Option<[usize; 2]> {
        let link = self.nodes[position].link;
        let left = position + self.fields().distance(link) as usize;
        (1..RARE).contains(&link).then_some([left, left + 1])
    }

    fn has_bit(&self, position: usize, key: u32) -> bool {
        let (distance, bit) = bit_of(self.nodes[position].test, key);
        self.nodes[position + distance].word() >> bit & 1 == 1
    }

    /// Whether `value` goes right at a split.
    fn goes_right(&self, position: usize, value: f64) -> bool {
        let (node, fields) = (self.nodes[position], self.fields());
        match node.link {
            link if value.is_nan() => link & fields.missing_right() != 0,
            link if link & RARE != 0 => self.rare[node.test as usize].passes_right(value),
            link if link & IN_SET != 0 => self.has_bit(position, (value + 1.0) as u32),
            _ => key_of(value) > node.test,
        }
    }
}

impl Node {
    /// The set that is kept in this place.
    #[inline(always)]
    pub(super) fn word(self) -> u64 {
        u64::from(self.link) << 32 | u64::from(self.test)
    }
}
