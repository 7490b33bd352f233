//! What an edge does to the polynomials, at four points.
//!
//! A column's factor at the point t is z(1 − t) + ot. There z is the share of the rows that follow all of the
//! column's edges so far, and o is 1 if this row does and else 0. Going down, a node gets the product of the
//! factors. Going up, it gets the sum of those products times the changes at and below it, and the edge's
//! column gains that sum times (o − z) / factor, less what the column's previous edge will give for it.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::edges::Edge;
use super::quadrature::QuadraturePoints;

pub(super) const POINTS_A_VECTOR: usize = 4;

/// Each is for a row that leaves its column's path at the edge, and then for one that follows it.
pub(super) struct EdgeFactors<S: Simd> {
    /// Of the column's new factor to its old one.
    pub(super) ratios: [f64x4<S>; 2],
    /// What the column gains for each unit of the sum, times the point's weight.
    pub(super) gains: [f64x4<S>; 2],
}

impl<S: Simd> EdgeFactors<S> {
    /// At the points of this `vector`.
    #[inline(always)]
    pub(super) fn of(simd: S, edge: &Edge, points: &QuadraturePoints, vector: usize) -> Self {
        let lanes = vector * POINTS_A_VECTOR..(vector + 1) * POINTS_A_VECTOR;
        let t = f64x4::from_slice(simd, &points.places[lanes.clone()]);
        let weight = f64x4::from_slice(simd, &points.weights[lanes.clone()]);
        let per_rest = f64x4::from_slice(simd, &points.per_rest[lanes]);
        let (one, above) = (f64x4::splat(simd, 1.0), f64x4::splat(simd, edge.share_above));
        let (here, rest) = (above * edge.share, one - t);
        let (old, left) = (above * rest + t, here * rest);
        let new = left + t;
        // One division serves for both.
        let inverse = one / (old * new);
        let per_old = inverse * new;
        let given = (one - above) * per_old;
        Self {
            ratios: [left * per_old, new * per_old],
            gains: [-weight * (per_rest + given), weight * ((one - here) * inverse * old - given)],
        }
    }
}
