//! The search kernel: many cuts of many columns at once, at no cost per absent class.
//!
//! A *tile* holds one word for each of a node's entries, with the signed one-byte codes of four
//! columns in it. Each byte lane of a vector holds one cut of one of those columns. Broadcasting an
//! entry's word, comparing and adding its weight then counts the entry for every cut at once. Entries
//! come class by class, so when a class ends its counts turn into that class's term of the impurity.
//! Nothing is sorted, and there is no table of bins by classes.
//!
//! Lanes never mix, so every vector width computes the same scores.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::vectorized;
use crate::tree::Criterion;
use crate::tree::node::{Node, load};

/// Columns in a tile.
pub(super) const SLOTS: usize = 4;
/// Vectors in flight, to cover the latency of counting.
const WAYS: usize = 2;
/// The draws that a byte can count.
const BYTE: u32 = u8::MAX as u32;
/// The largest class whose entropy comes from a 16-entry shuffle.
const TABLED: u32 = 31;
/// Entropy is scored in eighths of a bit, in which the commonest small classes are nearly whole.
const STEPS_PER_BIT: f32 = 8.0;

/// For a class of some size: its entropy when this many draws are on the smaller side of a cut.
struct Mixing {
    steps: [u8; 16],
    /// The spread of the rounding errors in `steps`.
    error: f32,
}

static MIXING: LazyLock<[Mixing; TABLED as usize + 1]> = LazyLock::new(|| {
    let x_log_x = |x: usize| x as f32 * libm::log2f(x.max(1) as f32) * STEPS_PER_BIT;
    std::array::from_fn(|all| {
        let exact: [f32; 16] = std::array::from_fn(|few| {
            if 2 * few <= all { x_log_x(all) - x_log_x(few) - x_log_x(all - few) } else { 0.0 }
        });
        let errors = exact.map(|steps| libm::roundf(steps) - steps);
        let error = errors.into_iter().fold(0.0, f32::max) - errors.into_iter().fold(0.0, f32::min);
        Mixing { steps: exact.map(|steps| libm::roundf(steps) as u8), error }
    })
});

#[derive(Clone, Copy, Default)]
struct Class {
    start: u32,
    end: u32,
    draws: u32,
}

/// Consecutive light classes whose draws together fit a byte.
#[derive(Clone, Copy, Default)]
struct Batch {
    end: usize,
    squares: u32,
}

/// A node's classes, sorted by how the kernel counts them.
#[derive(Default)]
pub(super) struct Schedule {
    light: Vec<Class>,
    batches: Vec<Batch>,
    heavy: Vec<Class>,
    /// Two scores that differ by more than this are in the right order.
    pub(super) tolerance: f32,
}

impl Schedule {
    pub(super) fn with_capacity(classes: usize) -> Result<Self> {
        let (light, heavy) = (buffer::with_capacity(classes)?, buffer::with_capacity(classes)?);
        Ok(Self { light, heavy, batches: buffer::with_capacity(classes)?, tolerance: 0.0 })
    }

    pub(super) fn plan(&mut self, node: &Node, criterion: Criterion) {
        self.light.clear();
        self.batches.clear();
        self.heavy.clear();
        let largest_light = if criterion == Criterion::Gini { BYTE } else { TABLED };
        let (mut draws, mut squares) = (0, 0);
        for (span, run) in node.spans().zip(node.runs) {
            let class = Class { start: span.start as u32, end: run.end, draws: run.draws };
            if run.draws > largest_light {
                self.heavy.push(class);
                continue;
            }
            if draws + run.draws > BYTE {
                self.batches.push(Batch { end: self.light.len(), squares });
                (draws, squares) = (0, 0);
            }
            self.light.push(class);
            draws += run.draws;
            squares += run.draws * run.draws;
        }
        if draws > 0 {
            self.batches.push(Batch { end: self.light.len(), squares });
        }
        self.tolerance = match criterion {
            // Whole numbers and one division: equal splits score the same, and order is kept.
            Criterion::Gini => 0.0,
            Criterion::Entropy => {
                let tables = &*MIXING;
                let mixed = self.light.iter().filter(|class| class.end - class.start > 1);
                mixed.map(|class| tables[class.draws as usize].error).sum::<f32>() + 1e-4 * node.draws as f32
            }
        };
    }
}

/// Tiles and their cuts, with room for the scores.
pub(super) struct Sheet<'a> {
    pub(super) tiles: &'a [i32],
    pub(super) tile_stride: usize,
    /// For each tile, words that hold one cut of each of its columns.
    pub(super) cuts: &'a [i32],
    pub(super) cut_stride: usize,
    /// The cuts of each column. Any after them, up to the stride, repeat earlier ones.
    pub(super) cut_count: usize,
    pub(super) slots: usize,
    pub(super) min_leaf: u32,
}

/// Writes the score of each slot's cuts to `scores[slot * cut_stride + cut]`, and returns the best.
/// A cut sends the codes above it right. One that leaves too few draws on a side scores −∞.
pub(super) fn score(
    node: &Node,
    schedule: &Schedule,
    criterion: Criterion,
    sheet: &Sheet,
    scores: &mut [f32],
) -> f32 {
    match criterion {
        Criterion::Gini => {
            vectorized!(node.kernels, simd => score_sheet::<_, true>(simd, node, schedule, sheet, scores))
        }
        Criterion::Entropy => {
            vectorized!(node.kernels, simd => score_sheet::<_, false>(simd, node, schedule, sheet, scores))
        }
    }
}

#[inline(always)]
fn score_sheet<S: Simd, const GINI: bool>(
    simd: S,
    node: &Node,
    schedule: &Schedule,
    sheet: &Sheet,
    scores: &mut [f32],
) -> f32 {
    let lanes = S::i32s::LEN;
    let (tiles, covered) = (sheet.slots.div_ceil(SLOTS), sheet.cut_count.next_multiple_of(lanes));
    let after =
        |(tile, cut): (usize, usize)| if cut + lanes < covered { (tile, cut + lanes) } else { (tile + 1, 0) };
    let mut best = S::f32s::splat(simd, f32::NEG_INFINITY);
    let mut next = (0, 0);
    while next.0 < tiles {
        let places = [next, after(next)];
        next = after(places[1]);
        let ways = if places[1].0 < tiles { WAYS } else { 1 };
        let [(first, first_cut), (last, last_cut)] = [places[0], places[ways - 1]];
        let counter = Counter::<S> {
            simd,
            words: [
                &sheet.tiles[first * sheet.tile_stride..][..node.len],
                &sheet.tiles[last * sheet.tile_stride..][..node.len],
            ],
            weights: &node.weights[..node.len],
            cuts: [
                load(simd, sheet.cuts, first * sheet.cut_stride + first_cut).bitcast(),
                load(simd, sheet.cuts, last * sheet.cut_stride + last_cut).bitcast(),
            ],
        };
        let mut totals = [[Totals::<S>::zero(simd); SLOTS]; WAYS];
        counter.add_light::<GINI>(schedule, &mut totals);
        counter.add_heavy::<GINI>(schedule, (BYTE / node.heaviest) as usize, &mut totals);

        for (&(tile, cut), totals) in places[..ways].iter().zip(&totals) {
            for (slot, totals) in (tile * SLOTS..sheet.slots).zip(totals) {
                let score = totals.score::<GINI>(simd, node.draws, sheet.min_leaf);
                score.store_slice(&mut scores[slot * sheet.cut_stride + cut..][..lanes]);
                best = best.max(score);
            }
        }
    }
    best.reduce_max()
}

/// What the classes add up to, for some cuts of one column.
#[derive(Clone, Copy)]
struct Totals<S: Simd> {
    right: S::i32s,
    /// Gini: the squares of the classes' draws on the right. Entropy: the classes' mixing.
    terms: S::f32s,
    /// Gini: the squares on the left.
    left_terms: S::f32s,
}

impl<S: Simd> Totals<S> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        let zero = S::f32s::splat(simd, 0.0);
        Self { right: S::i32s::splat(simd, 0), terms: zero, left_terms: zero }
    }

    #[inline(always)]
    fn score<const GINI: bool>(&self, simd: S, draws: u32, min_leaf: u32) -> S::f32s {
        let left = S::i32s::splat(simd, draws as i32) - self.right;
        let allowed = left.min(self.right).simd_gt(min_leaf as i32 - 1);
        let (left, right) = (left.to_float::<S::f32s>(), self.right.to_float::<S::f32s>());
        let score = if GINI {
            (self.terms * left + self.left_terms * right) / (left * right).max(1.0)
        } else {
            mixing(simd, left, right, draws) - self.terms
        };
        allowed.select(score, S::f32s::splat(simd, f32::NEG_INFINITY))
    }
}

struct Counter<'a, S: Simd> {
    simd: S,
    words: [&'a [i32]; WAYS],
    weights: &'a [i32],
    cuts: [S::i8s; WAYS],
}

impl<S: Simd> Counter<'_, S> {
    /// The draws of `entries` that go right of each cut. They must fit a byte.
    #[inline(always)]
    fn count(&self, entries: std::ops::Range<usize>) -> [S::u8s; WAYS] {
        let zero = S::u8s::splat(self.simd, 0);
        let mut counts = [zero; WAYS];
        let [first, second] = self.words;
        let words = first[entries.clone()].iter().zip(&second[entries.clone()]);
        for ((&first, &second), &weight) in words.zip(&self.weights[entries]) {
            let weight: S::u8s = S::i32s::splat(self.simd, weight).bitcast();
            for (way, word) in [first, second].into_iter().enumerate() {
                let codes: S::i8s = S::i32s::splat(self.simd, word).bitcast();
                counts[way] += codes.simd_gt(self.cuts[way]).select(weight, zero);
            }
        }
        counts
    }

    /// Sums the terms of the classes that fit a byte in 16-bit lanes, the even slots apart from the odd.
    #[inline(always)]
    fn add_light<const GINI: bool>(&self, schedule: &Schedule, totals: &mut [[Totals<S>; SLOTS]; WAYS]) {
        let (simd, tables) = (self.simd, &*MIXING);
        let mut start = 0;
        for batch in &schedule.batches {
            let mut right = [S::u8s::splat(simd, 0); WAYS];
            let mut terms = [[S::u16s::splat(simd, 0); 2]; WAYS];
            let mut products = terms;
            for class in &schedule.light[start..batch.end] {
                let counts = self.count(class.start as usize..class.end as usize);
                for way in 0..WAYS {
                    right[way] += counts[way];
                    if GINI {
                        let counts = even_and_odd::<S>(counts[way]);
                        for half in 0..2 {
                            terms[way][half] += counts[half] * counts[half];
                            products[way][half] += counts[half] * class.draws as u16;
                        }
                    } else {
                        let fewer = counts[way].min(S::u8s::splat(simd, class.draws as u8) - counts[way]);
                        let table =
                            u8x16::load_array_ref(simd, &tables[(class.draws & TABLED) as usize].steps);
                        let steps =
                            even_and_odd::<S>(S::u8s::block_splat(table).swizzle_dyn_within_blocks(fewer));
                        terms[way] = [terms[way][0] + steps[0], terms[way][1] + steps[1]];
                    }
                }
            }
            start = batch.end;
            for way in 0..WAYS {
                for (slot, totals) in totals[way].iter_mut().enumerate() {
                    let terms = half_of::<S>(terms[way][slot % 2], slot / 2);
                    totals.right += byte_of::<S>(right[way], slot);
                    totals.terms += terms.to_float::<S::f32s>();
                    if GINI {
                        // Σ(all − right)² = Σ all² − 2 Σ all·right + Σ right²
                        let products = half_of::<S>(products[way][slot % 2], slot / 2);
                        totals.left_terms +=
                            (terms - products - products + batch.squares as i32).to_float::<S::f32s>();
                    }
                }
            }
        }
    }

    /// Counts the larger classes `chunk` entries at a time, which a byte can hold.
    #[inline(always)]
    fn add_heavy<const GINI: bool>(
        &self,
        schedule: &Schedule,
        chunk: usize,
        totals: &mut [[Totals<S>; SLOTS]; WAYS],
    ) {
        for class in &schedule.heavy {
            let mut rights = [[S::i32s::splat(self.simd, 0); SLOTS]; WAYS];
            let (mut start, end) = (class.start as usize, class.end as usize);
            while start < end {
                let counts = self.count(start..end.min(start + chunk));
                start += chunk;
                for way in 0..WAYS {
                    for (slot, right) in rights[way].iter_mut().enumerate() {
                        *right += byte_of::<S>(counts[way], slot);
                    }
                }
            }
            for (totals, &right) in totals.as_flattened_mut().iter_mut().zip(rights.as_flattened()) {
                totals.right += right;
                let left = (S::i32s::splat(self.simd, class.draws as i32) - right).to_float::<S::f32s>();
                let right = right.to_float::<S::f32s>();
                if GINI {
                    totals.terms += right * right;
                    totals.left_terms += left * left;
                } else {
                    totals.terms += mixing(self.simd, left, right, class.draws);
                }
            }
        }
    }
}

#[inline(always)]
fn even_and_odd<S: Simd>(bytes: S::u8s) -> [S::u16s; 2] {
    let pairs: S::u16s = bytes.bitcast();
    [pairs & 0xff, pairs >> 8]
}

/// One byte of each word.
#[inline(always)]
fn byte_of<S: Simd>(bytes: S::u8s, byte: usize) -> S::i32s {
    ((bytes.bitcast::<S::u32s>() >> (8 * byte as u32)) & 0xff).bitcast()
}

/// One half of each word.
#[inline(always)]
fn half_of<S: Simd>(halves: S::u16s, half: usize) -> S::i32s {
    ((halves.bitcast::<S::u32s>() >> (16 * half as u32)) & 0xffff).bitcast()
}

/// The entropy, times `all`, of sending `left` draws one way and `right` the other.
#[inline(always)]
fn mixing<S: Simd>(simd: S, left: S::f32s, right: S::f32s, all: u32) -> S::f32s {
    let share = 1.0 / all as f32;
    (left * log2(simd, left * share) + right * log2(simd, right * share)) * -STEPS_PER_BIT
}

/// Within 3e-6, and finite at 0.
#[inline(always)]
fn log2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // A least-squares fit of log2(1 + t) / t for 1 + t from √½ to √2.
    const SERIES: [f32; 6] =
        [-0.205_298_29, 0.322_085_5, -0.367_703_97, 0.479_324_37, -0.721_122_56, 1.442_715_8];
    let bits: S::i32s = x.bitcast();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let t = (bits - (exponent << 23)).bitcast::<S::f32s>() - 1.0;
    let mut sum = S::f32s::splat(simd, SERIES[0]);
    for coefficient in &SERIES[1..] {
        sum = sum * t + *coefficient;
    }
    sum * t + exponent.to_float::<S::f32s>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log2_is_as_close_as_stated() {
        let simd = fearless_simd::Fallback::new();
        for step in 1..=10_000 {
            let x = step as f32 / 10_000.0;
            let estimate = log2(simd, fearless_simd::f32x4::splat(simd, x))[0];
            assert!((f64::from(estimate) - f64::from(x).log2()).abs() < 3e-6, "{x}");
        }
    }
}
