//! Laying a tree out, a node at a time and level by level.

use std::borrow::Cow;

use super::node::{FlatNode, IN_A_SET, IN_SET, MIXED, SLOW_TEST, Stored, WHOLE, WORD_COUNT_BITS, key_of};
use super::tree::Tree;
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;
use crate::tree::{GrownNode, GrownTree, Rule};

/// `second_shares` is given for a forest of two classes, and only then: the second class's share at each node.
/// Returns the leaves' draws too, level by level.
pub(crate) fn lay_out(
    grown: &GrownTree,
    columns: usize,
    second_shares: Option<&[f64]>,
) -> Result<(Tree, Vec<u32>)> {
    let mut counts = buffer::with_capacity(grown.nodes.len().div_ceil(2))?;
    let mut builder = Builder::new(columns, grown.nodes.len())?;
    let mut queue = buffer::filled(0, grown.nodes.len())?;
    let mut mixture = Vec::new();
    for position in 0..queue.len() {
        let index = queue[position] as usize;
        if let GrownNode::Leaf(classes) = &grown.nodes[index] {
            counts.push(grown.classes[classes.clone()].iter().map(|&(_, draws)| draws).sum());
        }
        let node = match (&grown.nodes[index], second_shares) {
            (GrownNode::Leaf(_), Some(shares)) => {
                Stored::Leaf((shares[index] * f64::from(WHOLE) + 0.5) as u32)
            }
            (GrownNode::Leaf(classes), None) => match &grown.classes[classes.clone()] {
                &[(class, _)] => Stored::Leaf(class),
                classes => {
                    let all: u32 = counts[counts.len() - 1];
                    mixture.clear();
                    buffer::reserve(&mut mixture, classes.len())?;
                    mixture.extend(classes.iter().map(|&(class, draws)| (class, draws as f32 / all as f32)));
                    Stored::Mixture(Cow::Borrowed(&mixture))
                }
            },
            (&GrownNode::Split { column, left, ref rule, .. }, _) => {
                queue[2 * builder.splits + 1..][..2].copy_from_slice(&[left, left + 1]);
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
                    Rule::Unrecorded | Rule::Between { .. } => {
                        unreachable!("a forest's trees have every rule")
                    }
                }
            }
        };
        builder.set(position, node)?;
    }
    Ok((builder.finish()?, counts))
}

pub(super) struct Builder {
    tree: Tree,
    splits: usize,
    /// The position after the level that is being filled.
    level_end: usize,
}

impl Builder {
    pub(super) fn new(columns: usize, len: usize) -> Result<Self> {
        let nodes = buffer::filled(FlatNode { test: 0, link: 0 }, len)?;
        Ok(Self { tree: Tree { columns, nodes, len, ..Tree::default() }, splits: 0, level_end: 0 })
    }

    /// The tree, once every node is set.
    pub(super) fn finish(self) -> Result<Tree> {
        ensure!(self.tree.len == 2 * self.splits + 1, Format, "a tree has a split without children");
        Ok(self.tree)
    }

    /// Sets the next node.
    #[inline(always)]
    pub(super) fn set(&mut self, position: usize, node: Stored) -> Result<()> {
        if position == self.level_end {
            (self.tree.levels, self.level_end) = (self.tree.levels + 1, 2 * self.splits + 1);
        }
        let fields = self.tree.fields();
        let distance = (2 * self.splits + 1).saturating_sub(position) as u32;
        let is_near = distance < SLOW_TEST >> fields.distance_shift();
        let (column, missing_left, flags, test) = match node {
            Stored::Leaf(value) => {
                ensure!(value < MIXED, Format, "a leaf has the value {value}");
                self.tree.nodes[position].test = value;
                return Ok(());
            }
            Stored::Mixture(shares) => {
                let start = self.tree.shares.len() as u32;
                buffer::reserve(&mut self.tree.shares, shares.len())?;
                self.tree.shares.extend_from_slice(&shares);
                self.tree.nodes[position].test = MIXED | self.tree.mixtures.len() as u32;
                return buffer::push(&mut self.tree.mixtures, (start, self.tree.shares.len() as u32));
            }
            Stored::Threshold { column, missing_left, at } => {
                ensure!(!at.is_nan(), Format, "a threshold is not a number");
                match is_near {
                    true => (column, missing_left, 0, key_of(at.into())),
                    false => (
                        column,
                        missing_left,
                        SLOW_TEST,
                        self.add_slow_test(Stored::Threshold { column, missing_left, at }, distance)?,
                    ),
                }
            }
            Stored::FineThreshold { column, missing_left, at } => {
                let test = Stored::FineThreshold { column, missing_left, at };
                (column, missing_left, SLOW_TEST, self.add_slow_test(test, distance)?)
            }
            Stored::Categories { column, missing_left, listed_left, listed }
                if !is_near
                    || listed.iter().any(|&it| it >= IN_A_SET)
                    || self.tree.nodes.len() >> (u32::BITS - WORD_COUNT_BITS) > 0 =>
            {
                let listed = buffer::collect(listed.iter().copied())?.into();
                let test = Stored::Categories { column, missing_left, listed_left, listed };
                (column, missing_left, SLOW_TEST, self.add_slow_test(test, distance)?)
            }
            Stored::Categories { column, missing_left, listed_left, listed } => {
                let mut words = [if listed_left { u64::MAX } else { 0 }; 1 << WORD_COUNT_BITS];
                for category in listed.iter() {
                    words[(category + 1) as usize / 64] ^= 1 << ((category + 1) % 64);
                }
                words[0] = words[0] & !1 | u64::from(!missing_left);
                let last = listed.iter().max().map_or(0, |category| (category + 2) / u64::BITS);
                let test = ((self.tree.nodes.len() - position) as u32) << WORD_COUNT_BITS | last;
                for &word in &words[..=last as usize] {
                    buffer::push(
                        &mut self.tree.nodes,
                        FlatNode { test: word as u32, link: (word >> 32) as u32 },
                    )?;
                }
                (column, missing_left, IN_SET, test)
            }
        };
        self.splits += 1;
        ensure!(
            distance > 0 && (column as usize) < self.tree.columns,
            Format,
            "a tree has a split without a parent or a column"
        );
        let distance = if flags == SLOW_TEST { 0 } else { distance << fields.distance_shift() };
        let missing = if missing_left { 0 } else { fields.missing_right() };
        self.tree.nodes[position] = FlatNode { test, link: distance | flags | missing | (column + 1) };
        Ok(())
    }

    fn add_slow_test(&mut self, test: Stored<'static>, distance: u32) -> Result<u32> {
        buffer::push(&mut self.tree.slow_tests, (test, distance))
            .map(|()| self.tree.slow_tests.len() as u32 - 1)
    }
}
