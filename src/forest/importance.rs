//! How much a forest relies on each column.

use serde::{Deserialize, Serialize};

use super::out_of_bag::Bag;
use crate::Result;
use crate::data::{Batches, ClassOrder, Panel};
use crate::exec::{Exec, Stage, buffer, random};
use crate::serve::Forest;
use crate::tree::{GrownNode, GrownTree};

/// Sums across threads are integers in these steps, so that their order cannot matter.
const STEPS: f64 = (1_u64 << 36) as f64;

/// One value for each column that the model needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Importance {
    /// The splits that use the column. Favours columns with many distinct values.
    pub splits: Vec<u64>,
    /// The column's share of the fall in impurity. Favours columns with many distinct values.
    pub gain: Vec<f64>,
    /// How far the true class's probability falls, for a tree's out-of-bag rows, when the column's value
    /// comes from another row; a mean over classes. Unbiased. Present if it was asked for.
    pub permutation: Option<Vec<f64>>,
}

/// One thread's totals over its trees.
#[derive(Default)]
pub(super) struct Usage {
    /// Splits and gain.
    columns: Vec<(u64, u64)>,
    pub(super) extended: usize,
}

impl Usage {
    pub(super) fn new(columns: usize) -> Result<Self> {
        Ok(Self { columns: buffer::filled((0, 0), columns)?, extended: 0 })
    }

    pub(super) fn add(&mut self, tree: &GrownTree) {
        let GrownNode::Split { draws, .. } = tree.nodes[0] else { return };
        let steps = STEPS / f64::from(draws);
        for node in &tree.nodes {
            if let GrownNode::Split { column, gain, .. } = *node {
                let (splits, total) = &mut self.columns[column as usize];
                (*splits, *total) = (*splits + 1, *total + (gain * steps) as i64 as u64);
            }
        }
        self.extended += tree.extended;
    }

    pub(super) fn sum(parts: impl Iterator<Item = Self>) -> Self {
        let add = |mut sum: Self, part: Self| {
            sum.columns
                .iter_mut()
                .zip(part.columns)
                .for_each(|(sum, part)| *sum = (sum.0 + part.0, sum.1 + part.1));
            Self { extended: sum.extended + part.extended, ..sum }
        };
        parts.reduce(add).unwrap_or_default()
    }

    pub(super) fn importance(&self, permutation: Option<Vec<f64>>) -> Result<Importance> {
        let all_gain = self.columns.iter().map(|column| column.1).sum::<u64>().max(1) as f64;
        Ok(Importance {
            splits: buffer::collect(self.columns.iter().map(|column| column.0))?,
            gain: buffer::collect(self.columns.iter().map(|column| column.1 as f64 / all_gain))?,
            permutation,
        })
    }
}

/// Breiman's measure. Only the columns on a row's path can change its leaf, so the cost does not grow
/// with the number of columns. `panel` is in class order.
pub(super) fn permutation_importance(
    forest: &Forest,
    bags: &[Bag],
    panel: &Panel,
    order: &ClassOrder,
    seed: u64,
    exec: &Exec,
) -> Result<Vec<f64>> {
    exec.stage(Stage::Validating, bags.len())?;
    let batches = Batches::new(panel, 1).or_sparse()?;
    let mut cells = Vec::new();
    if batches.sparse().is_none() {
        buffer::reserve(&mut cells, panel.rows().saturating_mul(panel.columns()))?;
        batches.in_turn(|batch| {
            cells.extend_from_slice(batch.cells);
            exec.advance(0)
        })?;
    }
    let cell = |position: usize, column: usize| match batches.sparse() {
        Some(sparse) => sparse.get(position, column),
        None => cells[position * panel.columns() + column],
    };

    let threads = exec.for_each(
        bags.iter().enumerate(),
        || Ok((buffer::filled(0_i64, forest.columns())?, buffer::filled(usize::MAX, forest.columns())?, 0)),
        |(falls, last_visit, visit), (index, bag)| {
            let tree = forest.tree(index);
            let mut random = random::stream(seed, &[index as u64, 1]);
            for (class, span) in order.spans() {
                let unseen = buffer::collect(span.filter(|&position| bag.lacks(position)))?;
                let steps = STEPS / (unseen.len() * order.ends.len()) as f64;
                for own in unseen {
                    exec.check_at(*visit)?;
                    *visit += 1;
                    let share_from = |node, value: &dyn Fn(usize) -> f64| {
                        tree.path(node, value)
                            .last()
                            .map_or(0.0, |leaf| tree.share_at(leaf, class, forest.classes()))
                    };
                    let intact = share_from(0, &|column| cell(own, column));
                    for (node, swapped) in tree
                        .path(0, |column| cell(own, column))
                        .filter_map(|node| Some((node, tree.column(node)?)))
                    {
                        if std::mem::replace(&mut last_visit[swapped], *visit) != *visit {
                            let donor = random::below(&mut random, panel.rows());
                            // That is nearly always so in a sparse column, whose trees are deep.
                            if cell(donor, swapped) == cell(own, swapped) {
                                continue;
                            }
                            let damaged = share_from(node, &|column| {
                                cell(if column == swapped { donor } else { own }, column)
                            });
                            falls[swapped] += ((intact - damaged) * steps) as i64;
                        }
                    }
                }
            }
            exec.advance(1)
        },
    )?;
    let total = |column: usize| threads.iter().map(|(falls, ..)| falls[column]).sum::<i64>();
    buffer::collect((0..forest.columns()).map(|column| total(column) as f64 / STEPS / bags.len() as f64))
}
