//! The edges of a tree that bear on one class, in the order of a walk around it.
//!
//! Each split takes the value of one child, so a tree is its root's value plus the change along each edge that
//! a row follows. An edge that changes nothing and leads to no other change is left out. That is a third of
//! them or, where the class is one of many, nearly all.

use crate::Result;
use crate::exec::buffer;
use crate::serve::Tree;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Edge {
    /// The split that it leaves, and that split's column.
    pub(super) split: u32,
    pub(super) column: u32,
    pub(super) is_right: bool,
    /// From 1, at the root.
    pub(super) level: u32,
    /// The level of the last edge above that tests the same column, or 0.
    pub(super) previous: u32,
    /// The share of the split's rows that took it.
    pub(super) share: f64,
    /// The product of those shares over the column's edges above.
    pub(super) share_above: f64,
    pub(super) change: f64,
}

#[derive(Clone, Copy, Default)]
struct Subtree {
    rows: f64,
    value: f64,
    /// Whether its leaves differ.
    varies: bool,
}

#[derive(Debug, Default)]
pub(super) struct Edges {
    pub(super) all: Vec<Edge>,
    /// The places of the edges, from 1, in the order in which the walk goes back up them. Each is with that of
    /// the edge above it, or 0.
    pub(super) ascents: Vec<[u32; 2]>,
    pub(super) levels: usize,
    /// The most different columns on one path.
    pub(super) most_columns: usize,
    /// The rows' mean value.
    pub(super) base: f64,
}

/// The means to list one tree's edges after another's.
pub(super) struct Lister {
    subtrees: Vec<Subtree>,
    /// For each column, the level of its last edge on the current path, or 0.
    latest: Vec<u32>,
}

impl Lister {
    pub(super) fn new(columns: usize) -> Result<Self> {
        Ok(Self { latest: buffer::filled(0, columns)?, subtrees: Vec::new() })
    }

    /// Sets `edges` to those of `tree`, whose leaves have these `counts` and `value`s.
    pub(super) fn list(
        &mut self,
        tree: &Tree,
        counts: &[u32],
        value: impl Fn(usize) -> f64,
        edges: &mut Edges,
    ) -> Result<()> {
        buffer::grow(&mut self.subtrees, tree.len())?;
        let (mut leaves, mut sum) = (counts.len(), 0.0);
        for position in (0..tree.len()).rev() {
            self.subtrees[position] = if tree.column(position).is_some() {
                let [left, right] = tree.children(position).map(|child| self.subtrees[child]);
                Subtree {
                    rows: left.rows + right.rows,
                    value: if left.varies { right.value } else { left.value },
                    varies: left.varies | right.varies | (left.value != right.value),
                }
            } else {
                leaves -= 1;
                let leaf = Subtree { rows: counts[leaves].into(), value: value(position), varies: false };
                sum += leaf.rows * leaf.value;
                leaf
            };
        }
        edges.base = sum / self.subtrees[0].rows;
        self.walk(tree, edges)
    }

    fn walk(&mut self, tree: &Tree, edges: &mut Edges) -> Result<()> {
        let Edges { all, ascents, levels, most_columns, .. } = edges;
        all.clear();
        ascents.clear();
        buffer::reserve(all, tree.len())?;
        buffer::reserve(ascents, tree.len())?;
        (*levels, *most_columns) = (0, 0);
        // The places of the edges down to the current one, from 1.
        let mut path: Vec<u32> = buffer::with_capacity(tree.levels())?;
        // Splits, each with its edges' level and the side to take.
        let mut pending = buffer::with_capacity(tree.levels() + 2)?;
        if self.subtrees[0].varies {
            pending.extend([(0, 1, true), (0, 1, false)]);
        }
        let mut columns = 0;
        loop {
            let (split, level, is_right) = pending.pop().unwrap_or((usize::MAX, 1, false));
            while let Some(place) = (path.len() >= level).then(|| path.pop()).flatten() {
                let edge = &all[place as usize - 1];
                ascents.push([place, path.last().copied().unwrap_or(0)]);
                self.latest[edge.column as usize] = edge.previous;
                columns -= usize::from(edge.previous == 0);
            }
            let Some(&above) = self.subtrees.get(split) else { return Ok(()) };
            let child = tree.children(split)[usize::from(is_right)];
            let below = self.subtrees[child];
            if below.varies {
                pending.extend([(child, level + 1, true), (child, level + 1, false)]);
            } else if below.value == above.value {
                continue;
            }
            let column = tree.column(split).unwrap_or(0);
            let previous = std::mem::replace(&mut self.latest[column], level as u32);
            let earlier =
                path.get((previous as usize).wrapping_sub(1)).map(|&place| &all[place as usize - 1]);
            let edge = Edge {
                split: split as u32,
                column: column as u32,
                is_right,
                level: level as u32,
                previous,
                // A background may never reach a split.
                share: if above.rows > 0.0 { below.rows / above.rows } else { 0.5 },
                share_above: earlier.map_or(1.0, |edge| edge.share_above * edge.share),
                change: below.value - above.value,
            };
            columns += usize::from(previous == 0);
            (*levels, *most_columns) = (level.max(*levels), columns.max(*most_columns));
            all.push(edge);
            path.push(all.len() as u32);
        }
    }
}
