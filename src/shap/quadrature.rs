//! Gauss-Legendre quadrature on [0, 1].

use std::f64::consts::PI;

use crate::Result;
use crate::exec::buffer;

/// The points that one pass over a tree takes, which bounds its memory however deep the tree is.
pub(super) const MOST_POINTS: usize = 16;

/// Some of a rule's points. The places beyond `count` are padding.
#[derive(Clone)]
pub(super) struct QuadraturePoints {
    pub(super) count: usize,
    pub(super) places: [f64; MOST_POINTS],
    pub(super) weights: [f64; MOST_POINTS],
    /// 1 / (1 − place).
    pub(super) per_rest: [f64; MOST_POINTS],
}

/// The rules that were needed so far, by their number of points.
#[derive(Default)]
pub(super) struct Quadratures(Vec<Vec<QuadraturePoints>>);

impl Quadratures {
    /// The rule that integrates a polynomial of so many terms exactly.
    pub(super) fn exact_for(&mut self, terms: usize) -> Result<&[QuadraturePoints]> {
        let count = terms.div_ceil(2);
        buffer::grow(&mut self.0, count + 1)?;
        if self.0[count].is_empty() {
            self.0[count] = buffer::collect((0..count).step_by(MOST_POINTS).map(|first| {
                let (mut places, mut weights) = ([0.5; MOST_POINTS], [0.0; MOST_POINTS]);
                let own = MOST_POINTS.min(count - first);
                for at in 0..own {
                    (places[at], weights[at]) = point(first + at, count);
                }
                QuadraturePoints {
                    count: own,
                    places,
                    weights,
                    per_rest: places.map(|place| (1.0 - place).recip()),
                }
            }))?;
        }
        Ok(&self.0[count])
    }
}

/// A root of the Legendre polynomial of degree `count`, by Newton's method, and its weight.
fn point(index: usize, count: usize) -> (f64, f64) {
    const STEPS: usize = 6;
    let degree = count as f64;
    let (mut root, mut slope) = (libm::cos(PI * (index as f64 + 0.75) / (degree + 0.5)), 1.0);
    for _ in 0..STEPS {
        let (value, before) = (0..count).map(|k| k as f64).fold((1.0, 0.0), |(value, before), k| {
            (((2.0 * k + 1.0) * root * value - k * before) / (k + 1.0), value)
        });
        slope = degree * (root * value - before) / (root * root - 1.0);
        root -= value / slope;
    }
    ((1.0 - root) / 2.0, 1.0 / ((1.0 - root * root) * slope * slope))
}
