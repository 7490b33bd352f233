//! Exact SHAP values of a forest: each column's part in a row's share of one class.
//!
//! The game is TreeSHAP's (Lundberg and others, 2020). A column that is left out sends a row down both sides of
//! its splits, in proportion to the rows that went there. A node's part in a Shapley value is then the integral
//! over t from 0 to 1 of a polynomial with a factor for each column on its path. As in Linear TreeSHAP (Yu and
//! others, 2022), one pass down and up a tree serves all nodes. The polynomials are kept as their values at
//! Gauss-Legendre points, which integrate them exactly and, unlike coefficients, stay accurate at any depth.

mod block;
mod counts;
mod edges;
mod factors;
mod quadrature;
mod row;
#[cfg(test)]
mod tests;

use block::{BLOCK, BlockPass, RowBlock};
pub(crate) use counts::LeafCounts;
use edges::{Edges, Lister};
use quadrature::Quadratures;
use row::RowPass;

use crate::Result;
use crate::exec::simd::Kernels;
use crate::exec::{Exec, buffer};
use crate::serve::Forest;

/// The rows that share the work of listing a tree's edges.
pub(crate) const ROWS_AT_A_TIME: usize = 4 * BLOCK;
/// Fewer rows than this leave so many lanes of a block empty that they go one by one.
const FEWEST_IN_A_BLOCK: usize = 4;

/// One thread's means to explain rows.
pub(crate) struct Explainer<'a> {
    forest: &'a Forest,
    counts: &'a LeafCounts,
    kernels: Kernels,
    lister: Lister,
    quadratures: Quadratures,
    block_pass: BlockPass,
    row_pass: RowPass,
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(forest: &'a Forest, counts: &'a LeafCounts) -> Result<Self> {
        Ok(Self {
            forest,
            counts,
            kernels: Kernels::chosen(),
            lister: Lister::new(forest.columns())?,
            quadratures: Quadratures::default(),
            block_pass: BlockPass::default(),
            row_pass: RowPass::default(),
        })
    }

    /// Keeps the edges of `class` with the counts, unless some class's are kept. Listing them takes a call of one
    /// row ten times as long as the rest.
    pub(crate) fn keep_edges(&mut self, class: u32, exec: &Exec) -> Result<()> {
        if self.counts.kept.get().is_some() {
            return Ok(());
        }
        let mut all = buffer::with_capacity(self.forest.trees())?;
        for index in 0..self.forest.trees() {
            let mut edges = Edges::default();
            self.list(index, class, &mut edges)?;
            edges.all.shrink_to_fit();
            edges.ascents.shrink_to_fit();
            all.push(edges);
            exec.advance(0)?;
        }
        // Another thread may have been first.
        _ = self.counts.kept.set((class, all));
        Ok(())
    }

    fn list(&mut self, index: usize, class: u32, edges: &mut Edges) -> Result<()> {
        let tree = self.forest.tree(index);
        let share = |leaf| tree.share_at(leaf, class, self.forest.classes());
        self.lister.list(tree, self.counts.of_tree(index), share, edges)
    }

    /// Replaces each of the rows in `cells` by its SHAP values for `class`, and returns the base value.
    pub(crate) fn explain(&mut self, cells: &mut [f64], class: u32, exec: &Exec) -> Result<f64> {
        let (columns, trees) = (self.forest.columns(), self.forest.trees());
        let left_over = cells.len() / columns % BLOCK;
        let singly = if left_over < FEWEST_IN_A_BLOCK { left_over * columns } else { 0 };
        let (in_blocks, single_values) = cells.split_at_mut(cells.len() - singly);
        let single_rows = buffer::collect(single_values.iter().copied())?;
        single_values.fill(0.0);
        let mut blocks = Vec::new();
        for rows in in_blocks.chunks(BLOCK * columns) {
            buffer::push(&mut blocks, RowBlock::new(rows, columns)?)?;
        }

        let kept = self.counts.kept.get().filter(|kept| kept.0 == class);
        let (mut listed, mut base) = (Edges::default(), 0.0);
        for index in 0..trees {
            let edges = match kept {
                Some((_, kept)) => &kept[index],
                None => self.list(index, class, &mut listed).map(|()| &listed)?,
            };
            let tree = (self.forest.tree(index), edges);
            base += edges.base;
            for points in self.quadratures.exact_for(edges.most_columns)? {
                for block in &mut blocks {
                    self.block_pass.add_values(self.kernels, tree, points, block)?;
                    exec.advance(0)?;
                }
                for (row, values) in single_rows.chunks(columns).zip(single_values.chunks_mut(columns)) {
                    self.row_pass.add_values(self.kernels, tree, points, row, values)?;
                }
            }
            exec.advance(0)?;
        }
        for (block, rows) in blocks.iter().zip(in_blocks.chunks_mut(BLOCK * columns)) {
            rows.iter_mut()
                .enumerate()
                .for_each(|(at, value)| *value = block.value(at / columns, at % columns));
        }
        cells.iter_mut().for_each(|value| *value /= trees as f64);
        Ok(base / trees as f64)
    }
}
