//! Exact SHAP values of a forest: each column's part in a row's share of one class.
//!
//! The game is TreeSHAP's (Lundberg and others, 2020). A column that is left out sends a row down both sides of
//! its splits, in proportion to the rows that went there. A node's part in a Shapley value is then the integral
//! over t from 0 to 1 of a polynomial with a factor for each column on its path. As in Linear TreeSHAP (Yu and
//! others, 2022), one pass down and up a tree serves all nodes. The polynomials are kept as their values at
//! Gauss-Legendre points, which integrate them exactly and, unlike coefficients, stay accurate at any depth.

mod counts;
mod edges;
mod kernel;
mod quadrature;
#[cfg(test)]
mod tests;

pub(crate) use counts::LeafCounts;
use edges::Edges;
use kernel::{BLOCK, Block, Path};
use quadrature::Quadratures;

use crate::Result;
use crate::exec::simd::Kernels;
use crate::exec::{Exec, buffer};
use crate::serve::Forest;

/// The rows that share the work of listing a tree's edges.
pub(crate) const ROWS_AT_A_TIME: usize = 4 * BLOCK;

/// One thread's means to explain rows.
pub(crate) struct Explainer<'a> {
    forest: &'a Forest,
    counts: &'a LeafCounts,
    kernels: Kernels,
    edges: Edges,
    quadratures: Quadratures,
    path: Path,
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(forest: &'a Forest, counts: &'a LeafCounts) -> Result<Self> {
        let (edges, kernels) = (Edges::new(forest.columns())?, Kernels::chosen());
        Ok(Self {
            forest,
            counts,
            kernels,
            edges,
            quadratures: Quadratures::default(),
            path: Path::default(),
        })
    }

    /// Replaces each of the rows in `cells` by its SHAP values for `class`, and returns the base value.
    pub(crate) fn explain(&mut self, cells: &mut [f64], class: u32, exec: &Exec) -> Result<f64> {
        let (columns, trees) = (self.forest.columns(), self.forest.trees());
        let mut blocks = Vec::new();
        for rows in cells.chunks(BLOCK * columns) {
            buffer::push(&mut blocks, Block::new(rows, columns)?)?;
        }
        let mut base = 0.0;
        for index in 0..trees {
            let tree = self.forest.tree(index);
            let share = |leaf| tree.share_at(leaf, class, self.forest.classes());
            base += self.edges.list(tree, self.counts.of_tree(index), share)?;
            for points in self.quadratures.exact_for(self.edges.most_columns)? {
                for block in &mut blocks {
                    self.path.add_values(self.kernels, tree, &self.edges, points, block)?;
                    exec.advance(0)?;
                }
            }
        }
        for (block, rows) in blocks.iter().zip(cells.chunks_mut(BLOCK * columns)) {
            for (row, values) in rows.chunks_mut(columns).enumerate() {
                for (column, value) in values.iter_mut().enumerate() {
                    *value = block.value(row, column) / trees as f64;
                }
            }
        }
        Ok(base / trees as f64)
    }
}
