//! The pass down and up a tree for a block of rows, with a row in each lane.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use super::edges::{Edge, Edges};
use super::factors::{EdgeFactors, POINTS_A_VECTOR};
use super::quadrature::{MOST_POINTS, QuadraturePoints};
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::serve::Tree;

/// The rows of one pass, each a bit in a mask.
pub(super) const BLOCK: usize = u64::BITS as usize;
const LANES: usize = 8;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct RowLanes([f64; LANES]);

impl RowLanes {
    #[inline(always)]
    fn get<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::from_slice(simd, &self.0)
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, vector: f64x8<S>) {
        vector.store_slice(&mut self.0);
    }
}

/// Some rows' cells and values, column after column.
pub(super) struct RowBlock {
    rows: usize,
    /// The vectors that a column takes.
    vectors: usize,
    cells: Vec<RowLanes>,
    missing: Vec<u64>,
    values: Vec<RowLanes>,
}

impl RowBlock {
    pub(super) fn new(by_row: &[f64], columns: usize) -> Result<Self> {
        let rows = by_row.len() / columns;
        let vectors = rows.div_ceil(LANES);
        let (mut cells, mut missing) =
            (buffer::table::<RowLanes>(columns, vectors)?, buffer::filled(0, columns)?);
        for (row, own) in by_row.chunks(columns).enumerate() {
            for (column, &cell) in own.iter().enumerate() {
                cells[column * vectors + row / LANES].0[row % LANES] = cell;
                missing[column] |= u64::from(cell.is_nan()) << row;
            }
        }
        Ok(Self { rows, vectors, cells, missing, values: buffer::table(columns, vectors)? })
    }

    pub(super) fn value(&self, row: usize, column: usize) -> f64 {
        self.values[column * self.vectors + row / LANES].0[row % LANES]
    }

    /// Those of `rows` that take `edge` at its split.
    #[inline(always)]
    fn taking<S: Simd>(&self, simd: S, tree: &Tree, edge: &Edge, rows: u64) -> u64 {
        let (split, column) = (edge.split as usize, edge.column as usize);
        let cells = &self.cells[column * self.vectors..][..self.vectors];
        let mut right = 0;
        if let Some((at, missing_left)) = tree.threshold(split) {
            for (vector, cells) in cells.iter().enumerate() {
                right |= cells.get(simd).simd_gt(f64x8::splat(simd, at)).to_bitmask() << (vector * LANES);
            }
            right |= if missing_left { 0 } else { self.missing[column] };
        } else {
            for row in 0..self.rows {
                right |= u64::from(tree.goes_right(split, cells[row / LANES].0[row % LANES])) << row;
            }
        }
        rows & if edge.is_right { right } else { !right }
    }
}

/// A number at each point, for the rows that leave a column's path at an edge and for those that follow it.
type ByOutcome = [[f64; MOST_POINTS]; 2];

/// An edge that the pass has gone down, and not yet up.
#[derive(Clone, Copy, Default)]
struct Level {
    column: usize,
    /// The rows that follow the column's edges above, and those that follow this one too.
    arriving: u64,
    following: u64,
    gains: ByOutcome,
}

impl Level {
    /// Sets the gains, and returns the ratios of the column's new factor to its old one.
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, edge: &Edge, points: &QuadraturePoints) -> ByOutcome {
        let mut ratios = ByOutcome::default();
        for vector in 0..points.count.div_ceil(POINTS_A_VECTOR) {
            let factors = EdgeFactors::of(simd, edge, points, vector);
            for (outcome, ratios) in ratios.iter_mut().enumerate() {
                let lanes = vector * POINTS_A_VECTOR..(vector + 1) * POINTS_A_VECTOR;
                factors.ratios[outcome].store_slice(&mut ratios[lanes.clone()]);
                factors.gains[outcome].store_slice(&mut self.gains[outcome][lanes]);
            }
        }
        ratios
    }
}

/// The state of a pass: for each level, its products and its sums.
#[derive(Default)]
pub(super) struct BlockPass {
    levels: Vec<Level>,
    products: Vec<RowLanes>,
    sums: Vec<RowLanes>,
}

impl BlockPass {
    /// Adds the part of `tree` and `points` to the values of `block`.
    pub(super) fn add_values(
        &mut self,
        kernels: Kernels,
        (tree, edges): (&Tree, &Edges),
        points: &QuadraturePoints,
        block: &mut RowBlock,
    ) -> Result<()> {
        let width = block.vectors * points.count;
        buffer::grow(&mut self.levels, edges.levels + 1)?;
        buffer::grow(&mut self.products, (edges.levels + 1) * width)?;
        buffer::grow(&mut self.sums, (edges.levels + 1) * width)?;
        self.levels[0].following = u64::MAX;
        self.products[..width].fill(RowLanes([1.0; LANES]));
        vectorized!(kernels, simd => {
            let mut depth = 0;
            for index in 0..=edges.all.len() {
                let edge = edges.all.get(index);
                while depth >= edge.map_or(1, |edge| edge.level as usize) {
                    self.up(simd, depth, width, points.count, block);
                    depth -= 1;
                }
                if let Some(edge) = edge {
                    self.down(simd, tree, edge, width, points, block);
                    depth += 1;
                }
            }
        });
        Ok(())
    }

    #[inline(always)]
    fn down<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        edge: &Edge,
        width: usize,
        points: &QuadraturePoints,
        block: &RowBlock,
    ) {
        let arriving = self.levels[edge.previous as usize].following;
        let following = block.taking(simd, tree, edge, arriving);
        let level = &mut self.levels[edge.level as usize];
        (level.column, level.arriving, level.following) = (edge.column as usize, arriving, following);
        let ratios = level.weigh(simd, edge, points);
        let (share, change) = (f64x8::splat(simd, edge.share), f64x8::splat(simd, edge.change));
        let start = edge.level as usize * width;
        let (above, products) = self.products[start - width..start + width].split_at_mut(width);
        let sums = &mut self.sums[start..start + width];
        let count = points.count.min(MOST_POINTS);
        for vector in 0..block.vectors {
            let arrives = mask64x8::from_bitmask(simd, arriving >> (vector * LANES));
            let follows = mask64x8::from_bitmask(simd, following >> (vector * LANES));
            let above = &above[vector * count..][..count];
            let (products, sums) =
                (&mut products[vector * count..][..count], &mut sums[vector * count..][..count]);
            for point in 0..count {
                let leaving = arrives.select(f64x8::splat(simd, ratios[0][point]), share);
                let product =
                    above[point].get(simd) * follows.select(f64x8::splat(simd, ratios[1][point]), leaving);
                products[point].set(product);
                sums[point].set(product * change);
            }
        }
    }

    #[inline(always)]
    fn up<S: Simd>(&mut self, simd: S, depth: usize, width: usize, count: usize, block: &mut RowBlock) {
        let Level { column, arriving, following, ref gains } = self.levels[depth];
        let (above, sums) = self.sums[(depth - 1) * width..(depth + 1) * width].split_at_mut(width);
        let values = &mut block.values[column * block.vectors..][..block.vectors];
        let count = count.min(MOST_POINTS);
        for (vector, values) in values.iter_mut().enumerate() {
            let arrives = mask64x8::from_bitmask(simd, arriving >> (vector * LANES));
            let follows = mask64x8::from_bitmask(simd, following >> (vector * LANES));
            let (above, sums) = (&mut above[vector * count..][..count], &sums[vector * count..][..count]);
            let (mut gain, value) = (f64x8::splat(simd, 0.0), values.get(simd));
            for point in 0..count {
                let (sum, before) = (sums[point].get(simd), above[point].get(simd));
                gain += sum
                    * follows
                        .select(f64x8::splat(simd, gains[1][point]), f64x8::splat(simd, gains[0][point]));
                above[point].set(before + sum);
            }
            values.set(arrives.select(value + gain, value));
        }
    }
}
