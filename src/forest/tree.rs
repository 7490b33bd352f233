//! A tree in the flat form that prediction walks, and the form that is stored.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};

use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::tree::{GrownNode, GrownTree, Rule};
use crate::{Error, Result};

/// In a forest of two classes a leaf is the second class's share, in steps of 1 / `WHOLE`.
pub(super) const WHOLE: u32 = 1 << 24;
/// With more classes a leaf is its one class or, with this bit, an index into the tree's mixtures.
pub(super) const MIXED: u32 = 1 << 31;

pub(super) const MISSING_RIGHT: u32 = 1;
/// `test` holds one bit for each category that goes right. Its last bit stands for all later ones.
pub(super) const SMALL_SET: u32 = 2;
/// `test` is an index into the tree's sets.
pub(super) const LARGE_SET: u32 = 4;
pub(super) const FLAGS: u32 = size_of::<Node>() as u32 - 1;

/// A leaf is its own left child, and its threshold is a NaN that carries its value. No number is
/// above that, so a walk may run past a leaf without a test for it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(super) struct Node {
    /// The bits of a threshold, unless a flag says otherwise.
    pub(super) test: u64,
    pub(super) column: u32,
    /// The bytes from here to the left child, which the right follows, plus the flags.
    pub(super) link: u32,
}

/// A node as it is stored. Nodes come level by level, which makes links needless.
#[derive(Serialize, Deserialize)]
enum Stored<'a> {
    Leaf(u32),
    Mixture(Cow<'a, [(u32, f32)]>),
    Threshold { column: u32, at: f64, missing_left: bool },
    Categories { column: u32, listed: Cow<'a, [u32]>, listed_left: bool, missing_left: bool },
}

/// Every link stays inside `nodes` and points forward: the walk relies on that.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<Stored>")]
pub(super) struct Tree {
    nodes: Vec<Node>,
    /// The classes and shares of the leaves that hold several, and where each leaf's begin and end.
    shares: Vec<(u32, f32)>,
    mixtures: Vec<(u32, u32)>,
    /// Sorted categories, and whether they are the ones that go left.
    sets: Vec<(Vec<u32>, bool)>,
    splits: usize,
}

impl Tree {
    /// `smoothing` is given for a forest of two classes, and only then.
    pub(super) fn from_grown(grown: &GrownTree, smoothing: Option<f64>) -> Result<Self> {
        let second_shares = smoothing.map(|smoothing| second_shares(grown, smoothing)).transpose()?;
        let mut tree = Self { nodes: buffer::with_capacity(grown.nodes.len())?, ..Self::default() };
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
                        Rule::Threshold { at, missing_left } => {
                            Stored::Threshold { column, at, missing_left }
                        }
                        Rule::Categories { ref listed, listed_left, missing_left } => {
                            let listed = Cow::Borrowed(&grown.categories[listed.clone()]);
                            Stored::Categories { column, listed, listed_left, missing_left }
                        }
                        Rule::Unrecorded => unreachable!("forests do not use the coarse search"),
                    }
                }
            };
            tree.push(node)?;
        }
        Ok(tree)
    }

    #[inline(always)]
    fn push(&mut self, node: Stored) -> Result<()> {
        let leaf = |value: u32| Node { test: f64::NAN.to_bits() | u64::from(value), column: 0, link: 0 };
        let node = match node {
            Stored::Leaf(value) => {
                ensure!(value < MIXED, Format, "a leaf has the value {value}");
                leaf(value)
            }
            Stored::Mixture(shares) => {
                let start = self.shares.len() as u32;
                buffer::reserve(&mut self.shares, shares.len())?;
                self.shares.extend_from_slice(&shares);
                buffer::push(&mut self.mixtures, (start, self.shares.len() as u32))?;
                leaf(MIXED | (self.mixtures.len() as u32 - 1))
            }
            Stored::Threshold { column, at, missing_left } => {
                self.split(column, at.to_bits(), 0, missing_left)?
            }
            Stored::Categories { column, listed, listed_left, missing_left } => {
                if listed.iter().all(|&category| category < u64::BITS - 1) {
                    let bits = listed.iter().fold(0, |bits, category| bits | 1 << category);
                    self.split(column, if listed_left { !bits } else { bits }, SMALL_SET, missing_left)?
                } else {
                    buffer::push(&mut self.sets, (buffer::collect(listed.iter().copied())?, listed_left))?;
                    self.split(column, self.sets.len() as u64 - 1, LARGE_SET, missing_left)?
                }
            }
        };
        buffer::push(&mut self.nodes, node)
    }

    /// The next node, linked to the next two free places.
    #[inline(always)]
    fn split(&mut self, column: u32, test: u64, kind: u32, missing_left: bool) -> Result<Node> {
        self.splits += 1;
        let distance = (2 * self.splits - 1).saturating_sub(self.nodes.len());
        match u32::try_from(distance * size_of::<Node>()) {
            Ok(0) => fail!(Format, "a tree has a node without a parent"),
            Ok(link) => {
                Ok(Node { test, column, link: link | kind | if missing_left { 0 } else { MISSING_RIGHT } })
            }
            Err(_) => fail!(Resources, "a tree has over 2^28 nodes on one level; raise min-samples-leaf"),
        }
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The classes and shares of a leaf whose value has the `MIXED` bit.
    #[inline]
    pub(super) fn mixture(&self, leaf: u32) -> &[(u32, f32)] {
        let (start, end) = self.mixtures[(leaf ^ MIXED) as usize];
        &self.shares[start as usize..end as usize]
    }

    /// Whether `value` goes right at `node`, whatever kind of node and value they are.
    /// The node's tree is asked for only if it is needed.
    #[inline(always)]
    pub(super) fn goes_right<'a>(tree: impl FnOnce() -> &'a Self, node: Node, value: f64) -> bool {
        use std::hint::select_unpredictable as select;
        let category = value as u32;
        let present = if node.link & LARGE_SET != 0 {
            let (listed, listed_left) = &tree().sets[node.test as usize];
            listed.binary_search(&category).is_ok() != *listed_left
        } else {
            let in_set = node.test >> category.min(u64::BITS - 1) & 1 != 0;
            select(node.link & SMALL_SET != 0, in_set, value > f64::from_bits(node.test))
        };
        select(value.is_nan(), node.link & MISSING_RIGHT != 0, present)
    }

    /// Checks a tree that came from a file against its forest.
    pub(super) fn validate(&self, columns: usize, classes: usize) -> Result<()> {
        let is_share =
            |&(class, share): &(u32, f32)| (class as usize) < classes && share > 0.0 && share <= 1.0;
        let is_sound = |node: &Node| match (node.link, node.test as u32) {
            (0, value) if classes == 2 => value <= WHOLE,
            (0, value) if value < MIXED => (value as usize) < classes,
            (0, value) => !self.mixture(value).is_empty() && self.mixture(value).iter().all(is_share),
            _ => (node.column as usize) < columns,
        };
        ensure!(
            self.nodes.iter().all(is_sound),
            Format,
            "a tree refers to a column or class that the model lacks"
        );
        Ok(())
    }

    fn stored(&self, node: &Node) -> Stored<'_> {
        let (column, missing_left) = (node.column, node.link & MISSING_RIGHT == 0);
        match node.link {
            0 if node.test as u32 >= MIXED => Stored::Mixture(self.mixture(node.test as u32).into()),
            0 => Stored::Leaf(node.test as u32),
            link if link & SMALL_SET != 0 => {
                let listed_left = node.test >> (u64::BITS - 1) == 1;
                let listed =
                    (0..u64::BITS).filter(|category| (node.test >> category & 1 == 1) != listed_left);
                Stored::Categories { column, listed: listed.collect(), listed_left, missing_left }
            }
            link if link & LARGE_SET != 0 => {
                let (listed, listed_left) = &self.sets[node.test as usize];
                Stored::Categories { column, listed: listed.into(), listed_left: *listed_left, missing_left }
            }
            _ => Stored::Threshold { column, at: f64::from_bits(node.test), missing_left },
        }
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.nodes.iter().map(|node| self.stored(node)))
    }
}

impl TryFrom<Vec<Stored<'_>>> for Tree {
    type Error = Error;

    fn try_from(nodes: Vec<Stored>) -> Result<Self> {
        let mut tree = Self { nodes: buffer::with_capacity(nodes.len())?, ..Self::default() };
        nodes.into_iter().try_for_each(|node| tree.push(node))?;
        ensure!(tree.nodes.len() == 2 * tree.splits + 1, Format, "a tree has a split without children");
        Ok(tree)
    }
}

/// The second class's share at each node. Each step down is damped by the parent's draws
/// (hierarchical shrinkage: Agarwal and others, 2022), which breaks the ties between pure leaves.
fn second_shares(grown: &GrownTree, smoothing: f64) -> Result<Vec<f64>> {
    let mut counts = buffer::filled((0, 0), grown.nodes.len())?;
    for (index, node) in grown.nodes.iter().enumerate().rev() {
        let add = |a: (u32, u32), b: (u32, u32)| (a.0 + b.0, a.1 + b.1);
        counts[index] = match node {
            GrownNode::Leaf(classes) => grown.classes[classes.clone()]
                .iter()
                .map(|&(class, draws)| (class * draws, draws))
                .fold((0, 0), add),
            &GrownNode::Split { left, .. } => add(counts[left as usize], counts[left as usize + 1]),
        };
    }
    let share = |index: usize| f64::from(counts[index].0) / f64::from(counts[index].1);
    let mut shares = buffer::collect((0..counts.len()).map(share))?;
    if smoothing > 0.0 {
        for (parent, node) in grown.nodes.iter().enumerate() {
            if let GrownNode::Split { left, draws, .. } = *node {
                let damping = 1.0 + smoothing / f64::from(draws);
                for child in [left as usize, left as usize + 1] {
                    shares[child] =
                        (shares[parent] + (share(child) - share(parent)) / damping).clamp(0.0, 1.0);
                }
            }
        }
    }
    Ok(shares)
}
