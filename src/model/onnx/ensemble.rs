//! The trees, as the attributes of a `TreeEnsembleRegressor`.
//!
//! It sums in single precision, where a tie with the threshold or another class could go either way. So each
//! share is split into a coarse part, whose sum is exact, and a remainder with a target of its own.

use bytes::Bytes;

use super::proto::AttributeProto;
use crate::Result;
use crate::data::{ColumnKind, Schema};
use crate::exec::buffer;
use crate::serve::{Forest, Tree};

/// Goes to `if_true` where the column is at most `at`. A leaf has no `if_false`.
#[derive(Clone, Copy, Default)]
struct EnsembleNode {
    tree: usize,
    id: usize,
    column: usize,
    at: f32,
    missing_is_true: bool,
    if_true: usize,
    if_false: usize,
}

struct Vote {
    tree: usize,
    leaf: usize,
    target: usize,
    weight: f32,
}

pub(super) struct Ensemble {
    nodes: Vec<EnsembleNode>,
    votes: Vec<Vote>,
    /// The classes that are summed: the second of two, or else all.
    pub(super) summed: usize,
    /// Whether as many targets follow for the remainders.
    pub(super) has_remainders: bool,
}

impl Ensemble {
    /// `schema` is that of the forest's columns.
    pub(super) fn new(forest: &Forest, schema: &Schema) -> Result<Self> {
        let summed = if forest.classes() == 2 { 1 } else { forest.classes() };
        let mut ensemble = Self { nodes: Vec::new(), votes: Vec::new(), summed, has_remainders: false };
        let steps = (1 << f32::MANTISSA_DIGITS) / forest.trees().next_power_of_two();
        for index in 0..forest.trees() {
            ensemble.add_nodes(index, forest.tree(index), schema)?;
            ensemble.add_votes(index, forest.tree(index), forest.classes(), steps as f64)?;
        }
        Ok(ensemble)
    }

    fn add_nodes(&mut self, index: usize, tree: &Tree, schema: &Schema) -> Result<()> {
        let first = self.nodes.len();
        buffer::reserve(&mut self.nodes, tree.len())?;
        self.nodes.extend((0..tree.len()).map(|id| EnsembleNode {
            tree: index,
            id,
            ..EnsembleNode::default()
        }));
        for split in 0..tree.len() {
            let Some(column) = tree.column(split) else { continue };
            let (children, missing_right) = (tree.children(split), tree.goes_right(split, f64::NAN));
            let cuts = match (tree.threshold(split), schema.kind(column)) {
                (Some((at, _)), _) => vec![(rounded_down(at), false)],
                (None, ColumnKind::Category(names)) => category_cuts(tree, split, names.len())?,
                (None, ColumnKind::Number) => category_cuts(tree, split, 1)?,
            };
            // A chain of cuts shares its true sides, as runtimes allow. The last leads to the other child.
            let mut id = split;
            for (place, &(at, is_right)) in cuts.iter().enumerate() {
                let (next, is_last) = (self.nodes.len() - first, place + 1 == cuts.len());
                self.nodes[first + id] = EnsembleNode {
                    tree: index,
                    id,
                    column,
                    at,
                    missing_is_true: is_right == missing_right,
                    if_true: children[usize::from(is_right)],
                    if_false: if is_last { children[usize::from(!is_right)] } else { next },
                };
                if !is_last {
                    buffer::push(&mut self.nodes, EnsembleNode::default())?;
                    id = next;
                }
            }
        }
        Ok(())
    }

    /// Coarse parts are multiples of 1 / `steps`.
    fn add_votes(&mut self, index: usize, tree: &Tree, classes: usize, steps: f64) -> Result<()> {
        for leaf in (0..tree.len()).filter(|&position| tree.column(position).is_none()) {
            for (class, share) in tree.shares_at(leaf, classes) {
                let (target, coarse) =
                    (if classes == 2 { 0 } else { class }, (share * steps).floor() / steps);
                buffer::push(&mut self.votes, Vote { tree: index, leaf, target, weight: coarse as f32 })?;
                if share > coarse {
                    let (target, weight) = (self.summed + target, (share - coarse) as f32);
                    buffer::push(&mut self.votes, Vote { tree: index, leaf, target, weight })?;
                    self.has_remainders = true;
                }
            }
        }
        Ok(())
    }

    pub(super) fn attributes(&self) -> Result<Vec<AttributeProto>> {
        let of_nodes = |name, field: fn(&EnsembleNode) -> usize| {
            buffer::collect(self.nodes.iter().map(|it| field(it) as i64))
                .map(|it| AttributeProto::ints(name, it))
        };
        let of_votes = |name, field: fn(&Vote) -> usize| {
            buffer::collect(self.votes.iter().map(|it| field(it) as i64))
                .map(|it| AttributeProto::ints(name, it))
        };
        let mode = |node: &EnsembleNode| {
            Bytes::from_static(if node.if_false == 0 { b"LEAF" } else { b"BRANCH_LEQ" })
        };
        Ok(vec![
            AttributeProto::int("n_targets", (self.summed << usize::from(self.has_remainders)) as i64),
            of_nodes("nodes_treeids", |node| node.tree)?,
            of_nodes("nodes_nodeids", |node| node.id)?,
            of_nodes("nodes_featureids", |node| node.column)?,
            of_nodes("nodes_missing_value_tracks_true", |node| node.missing_is_true.into())?,
            of_nodes("nodes_truenodeids", |node| node.if_true)?,
            of_nodes("nodes_falsenodeids", |node| node.if_false)?,
            AttributeProto::strings("nodes_modes", buffer::collect(self.nodes.iter().map(mode))?),
            AttributeProto::floats("nodes_values", buffer::collect(self.nodes.iter().map(|node| node.at))?),
            of_votes("target_treeids", |vote| vote.tree)?,
            of_votes("target_nodeids", |vote| vote.leaf)?,
            of_votes("target_ids", |vote| vote.target)?,
            AttributeProto::floats("target_weights", buffer::collect(self.votes.iter().map(|it| it.weight))?),
        ])
    }
}

/// An `f32` is at most `at` just if it is at most this.
fn rounded_down(at: f64) -> f32 {
    let nearest = at as f32;
    if f64::from(nearest) > at { nearest.next_down() } else { nearest }
}

/// The last of each run of categories that go one way, and whether that is right. The final run needs no cut,
/// unless it is the only one.
fn category_cuts(tree: &Tree, split: usize, categories: usize) -> Result<Vec<(f32, bool)>> {
    let is_right = |category: usize| tree.goes_right(split, category as f64);
    let ends = (1..categories).filter(|&next| is_right(next) != is_right(next - 1));
    let cuts = buffer::collect(ends.map(|next| ((next - 1) as f32, is_right(next - 1))))?;
    Ok(if cuts.is_empty() { vec![(f32::INFINITY, is_right(0))] } else { cuts })
}
