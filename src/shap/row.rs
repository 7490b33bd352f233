//! The pass down and up a tree for one row, with a point in each lane.
//!
//! It goes down every edge and then up every edge, so that no branch depends on the tree's shape. Its sums have the
//! order of a [block's](super::block), so a row's values are the same in any batch.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, mask64x4};

use super::edges::Edges;
use super::factors::{EdgeFactors, POINTS_A_VECTOR};
use super::quadrature::{MOST_POINTS, QuadraturePoints};
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::serve::Tree;

type PointLanes = [f64; POINTS_A_VECTOR];

#[derive(Default)]
pub(super) struct RowPass {
    /// For each level: whether the row follows its edge and the column's edges above, and the products.
    follows: Vec<bool>,
    products: Vec<PointLanes>,
    /// For the root, and then for each edge: its sums, and then its gains.
    terms: Vec<PointLanes>,
}

impl RowPass {
    /// Adds the part of `tree` and `points` to the `values` of `row`.
    pub(super) fn add_values(
        &mut self,
        kernels: Kernels,
        (tree, edges): (&Tree, &Edges),
        points: &QuadraturePoints,
        row: &[f64],
        values: &mut [f64],
    ) -> Result<()> {
        let vectors = points.count.div_ceil(POINTS_A_VECTOR);
        buffer::grow(&mut self.follows, edges.levels + 1)?;
        buffer::grow(&mut self.products, (edges.levels + 1) * vectors)?;
        buffer::grow(&mut self.terms, (edges.all.len() + 1) * 2 * vectors)?;
        self.follows[0] = true;
        self.products[..vectors].fill([1.0; POINTS_A_VECTOR]);
        vectorized!(kernels, simd => match vectors {
            1 => self.pass::<_, 1>(simd, (tree, edges), points, row, values),
            2 => self.pass::<_, 2>(simd, (tree, edges), points, row, values),
            3 => self.pass::<_, 3>(simd, (tree, edges), points, row, values),
            _ => self.pass::<_, { MOST_POINTS / POINTS_A_VECTOR }>(simd, (tree, edges), points, row, values),
        });
        Ok(())
    }

    #[inline(always)]
    fn pass<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        (tree, edges): (&Tree, &Edges),
        points: &QuadraturePoints,
        row: &[f64],
        values: &mut [f64],
    ) {
        let (follows, products) = (&mut self.follows[..], self.products.as_chunks_mut::<VECTORS>().0);
        let terms = self.terms.as_chunks_mut::<VECTORS>().0.as_chunks_mut::<2>().0;
        for (place, edge) in edges.all.iter().enumerate() {
            let (arrives, level) = (follows[edge.previous as usize], edge.level as usize);
            let takes = tree.goes_right(edge.split as usize, row[edge.column as usize]) == edge.is_right;
            follows[level] = arrives & takes;
            let (arrives, takes) = (mask64x4::splat(simd, arrives), mask64x4::splat(simd, takes));
            let [sums, gains] = &mut terms[place + 1];
            for vector in 0..VECTORS {
                let factors = EdgeFactors::of(simd, edge, points, vector);
                let ratio = takes.select(factors.ratios[1], factors.ratios[0]);
                let gain = takes.select(factors.gains[1], factors.gains[0]);
                let product = f64x4::simd_from(simd, products[level - 1][vector])
                    * arrives.select(ratio, f64x4::splat(simd, edge.share));
                products[level][vector] = product.into();
                sums[vector] = (product * edge.change).into();
                gains[vector] = arrives.select(gain, f64x4::splat(simd, 0.0)).into();
            }
        }
        for &[place, above] in &edges.ascents {
            let ([sums, gains], mut gain) = (terms[place as usize], 0.0);
            let above = &mut terms[above as usize][0];
            for vector in 0..VECTORS {
                // The padding has no weight, and adds nothing.
                for lane in 0..POINTS_A_VECTOR {
                    above[vector][lane] += sums[vector][lane];
                    gain += sums[vector][lane] * gains[vector][lane];
                }
            }
            values[edges.all[place as usize - 1].column as usize] += gain;
        }
    }
}
