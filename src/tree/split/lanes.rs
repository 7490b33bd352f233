//! The search kernel: many cuts of many columns at once, at no cost per absent class.
//!
//! A *tile* holds one word for each of a node's entries, with the signed one-byte codes of four
//! columns in it. Each byte lane of a vector holds one cut of one of those columns. Broadcasting an
//! entry's word, comparing and adding its weight then counts the entry for every cut at once. Entries
//! come class by class, so when a class ends its counts turn into that class's term of the impurity.
//! Nothing is sorted, and there is no table of bins by classes.
//!
//! Lanes never mix, so every vector width computes the same scores.

#![allow(
    clippy::needless_range_loop,
    reason = "loops over constant ranges unroll, and keep vectors in registers"
)]

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{MOST_LANES, load, vectorized};
use crate::tree::Criterion;
use crate::tree::node::{Node, first_lanes};

/// Columns in a tile.
pub(super) const SLOTS: usize = 4;
/// Vectors in flight, to cover the latency of counting.
const WAYS: usize = 2;
/// The draws that a byte can count.
const BYTE: u32 = u8::MAX as u32;
/// The entries of a table that one shuffle looks up.
const SHUFFLE: usize = 16;
/// Entropy is scored in eighths of a bit, in which the commonest small classes are nearly whole.
const STEPS_PER_BIT: f32 = 8.0;
pub(super) const STEPS_PER_NAT: f64 = STEPS_PER_BIT as f64 * std::f64::consts::LOG2_E;

/// For a class or a node of some size: its entropy when this many draws are on the smaller side of a cut.
struct EntropyTable {
    /// The low and the high bytes, a shuffle's worth at a time.
    steps: [[[u8; SHUFFLE]; 2]; BYTE as usize / 2 / SHUFFLE + 1],
    /// The spread of the rounding errors in `steps`.
    error: f32,
}

/// One for each size that a byte can count.
type Tables = [EntropyTable];

static ENTROPY_TABLES: LazyLock<Vec<EntropyTable>> = LazyLock::new(|| {
    let x_log_x =
        Vec::from_iter((0..=BYTE).map(|x| f64::from(x) * libm::log(x.max(1).into()) * STEPS_PER_NAT));
    let table = |all: usize| {
        let (mut steps, mut errors) = (<[[[u8; SHUFFLE]; 2]; _]>::default(), (0.0, 0.0));
        for few in 0..=all / 2 {
            let exact = x_log_x[all] - x_log_x[few] - x_log_x[all - few];
            let rounded = (exact + 0.5) as u16;
            let [low, high] = &mut steps[few / SHUFFLE];
            [low[few % SHUFFLE], high[few % SHUFFLE]] = rounded.to_le_bytes();
            let error = (f64::from(rounded) - exact) as f32;
            errors = (error.min(errors.0), error.max(errors.1));
        }
        EntropyTable { steps, error: errors.1 - errors.0 }
    };
    (0..x_log_x.len()).map(table).collect()
});

#[derive(Clone, Copy, Default)]
struct Class {
    start: u32,
    end: u32,
    draws: u32,
}

/// Consecutive light classes whose draws together fit a byte.
#[derive(Clone, Copy, Default)]
struct ClassBatch {
    end: usize,
    singles_end: usize,
    squares: u32,
}

/// A node's classes, sorted by how the kernel counts them.
#[derive(Default)]
pub(super) struct Schedule {
    light: Vec<Class>,
    /// For entropy, the entries that are a class by themselves. No cut mixes those.
    singles: Vec<u32>,
    batches: Vec<ClassBatch>,
    heavy: Vec<Class>,
    /// The entries of the node. The classes above list no others.
    entries: usize,
    /// Two scores that differ by more than this are in the right order.
    pub(super) tolerance: f32,
}

impl Schedule {
    pub(super) fn with_capacity(classes: usize) -> Result<Self> {
        Ok(Self {
            light: buffer::filled(Class::default(), classes + 1)?,
            singles: buffer::filled(0, classes + 1)?,
            batches: buffer::with_capacity(classes)?,
            heavy: buffer::with_capacity(classes)?,
            entries: 0,
            tolerance: 0.0,
        })
    }

    pub(super) fn plan(&mut self, node: &Node, criterion: Criterion) {
        self.batches.clear();
        self.heavy.clear();
        self.entries = node.runs.last().map_or(0, |run| run.end as usize);
        let is_gini = criterion == Criterion::Gini;
        let (mut batch, mut draws) = (ClassBatch::default(), 0);
        for (span, run) in node.spans().zip(node.runs) {
            let class = Class { start: span.start as u32, end: run.end, draws: run.draws };
            if run.draws > BYTE {
                self.heavy.push(class);
                continue;
            }
            if draws + run.draws > BYTE {
                self.batches.push(batch);
                (draws, batch.squares) = (0, 0);
            }
            let is_single = !is_gini & (span.len() == 1);
            (self.light[batch.end], self.singles[batch.singles_end]) = (class, class.start);
            batch.end += usize::from(!is_single);
            batch.singles_end += usize::from(is_single);
            batch.squares += run.draws * run.draws;
            draws += run.draws;
        }
        if draws > 0 {
            self.batches.push(batch);
        }
        // Gini takes whole numbers and one division: equal splits score the same, and order is kept.
        if !is_gini {
            let tables = &ENTROPY_TABLES[..];
            let of_classes: f32 =
                self.light[..batch.end].iter().map(|class| tables[class.draws as usize].error).sum();
            self.tolerance = of_classes
                + tables.get(node.draws as usize).map_or(1e-4 * node.draws as f32, |table| table.error);
        }
    }
}

/// Tiles and their cuts, with room for the scores.
pub(super) struct KernelInput<'a> {
    pub(super) tiles: &'a [i32],
    pub(super) tile_stride: usize,
    /// For each tile, words that hold one cut of each of its columns.
    pub(super) cuts: &'a [i32],
    pub(super) cut_stride: usize,
    /// The cuts of each column. Any after them, up to the stride, repeat earlier ones.
    pub(super) cut_count: usize,
    /// The same cuts come again after so many, or 0 if they do not.
    pub(super) cut_period: usize,
    pub(super) slots: usize,
    pub(super) min_leaf: u32,
}

/// Writes the score of each slot's cuts to `scores[slot * cut_stride + cut]`, and returns the best.
/// A cut sends the codes above it right. One that leaves too few draws on a side scores −∞.
pub(super) fn score(
    node: &Node,
    schedule: &Schedule,
    criterion: Criterion,
    input: &KernelInput,
    scores: &mut [f32],
) -> f32 {
    // The counter reads the entries of the schedule without checks.
    assert!(schedule.entries <= node.len);
    match criterion {
        Criterion::Gini => {
            vectorized!(node.kernels, simd => score_tiles::<_, true>(simd, node, schedule, input, scores))
        }
        Criterion::Entropy => {
            vectorized!(node.kernels, simd => score_tiles::<_, false>(simd, node, schedule, input, scores))
        }
    }
}

#[inline(always)]
fn score_tiles<S: Simd, const GINI: bool>(
    simd: S,
    node: &Node,
    schedule: &Schedule,
    input: &KernelInput,
    scores: &mut [f32],
) -> f32 {
    let (lanes, tiles) = (S::i32s::LEN, input.slots.div_ceil(SLOTS));
    let tile = |tile: usize| &input.tiles[tile * input.tile_stride..][..node.len];
    let cuts = |tile: usize, cut: usize| load(simd, input.cuts, tile * input.cut_stride + cut);
    let (weights, tables) = (&node.weights[..node.len], &ENTROPY_TABLES[..]);
    let mut best = S::f32s::splat(simd, f32::NEG_INFINITY);
    let mut next = (0, 0);

    // Where a tile's cuts fill half a vector and repeat in the other half, two tiles can share one.
    while !GINI
        && lanes == MOST_LANES
        && input.cut_period == lanes / 2
        && (next.0 + 2 * WAYS) * SLOTS <= input.slots
    {
        let (first, low) = (next.0, first_lanes(simd, lanes / 2));
        let counter = Counter::<S, 2> {
            simd,
            words: [[tile(first), tile(first + 1)], [tile(first + 2), tile(first + 3)]],
            weights,
            tables,
            cuts: [
                low.select(cuts(first, 0), cuts(first + 1, 0)).bitcast(),
                low.select(cuts(first + 2, 0), cuts(first + 3, 0)).bitcast(),
            ],
        };
        let places = &[(first, 0), (first + 2, 0)];
        counter.score::<GINI>(node, schedule, ScoreSink { scores, input, places, best: &mut best });
        next.0 += 2 * WAYS;
    }

    let covered = input.cut_count.next_multiple_of(lanes);
    let after =
        |(tile, cut): (usize, usize)| if cut + lanes < covered { (tile, cut + lanes) } else { (tile + 1, 0) };
    while next.0 < tiles {
        let places = [next, after(next)];
        next = after(places[1]);
        let ways = if places[1].0 < tiles { WAYS } else { 1 };
        let [(first, first_cut), (last, last_cut)] = [places[0], places[ways - 1]];
        let counter = Counter::<S, 1> {
            simd,
            words: [[tile(first)], [tile(last)]],
            weights,
            tables,
            cuts: [cuts(first, first_cut).bitcast(), cuts(last, last_cut).bitcast()],
        };
        counter.score::<GINI>(
            node,
            schedule,
            ScoreSink { scores, input, places: &places[..ways], best: &mut best },
        );
    }
    best.reduce_max()
}

/// Where the scores of the vectors in flight go.
struct ScoreSink<'a, S: Simd, const TILES: usize> {
    scores: &'a mut [f32],
    input: &'a KernelInput<'a>,
    /// Each vector's tile and first cut.
    places: &'a [(usize, usize)],
    best: &'a mut S::f32s,
}

impl<S: Simd, const TILES: usize> ScoreSink<'_, S, TILES> {
    #[inline(always)]
    fn all(&mut self, score: impl Fn(usize, usize) -> S::f32s) {
        for way in 0..WAYS {
            let Some(&(tile, cut)) = self.places.get(way) else { break };
            for slot in 0..SLOTS {
                if tile * SLOTS + slot >= self.input.slots {
                    continue;
                }
                let (score, lanes) = (score(way, slot), S::f32s::LEN);
                *self.best = self.best.max(score);
                for part in 0..TILES {
                    let start = ((tile + part) * SLOTS + slot) * self.input.cut_stride + cut;
                    for copy in self.scores[start..][..lanes].chunks_exact_mut(lanes / TILES) {
                        copy.copy_from_slice(&score.as_slice()[part * lanes / TILES..][..lanes / TILES]);
                    }
                }
            }
        }
    }
}

/// What one batch adds up to. Sums of terms take 16 bits, the even slots apart from the odd.
#[derive(Clone, Copy)]
struct BatchSums<S: Simd> {
    right: S::u8s,
    terms: [S::u16s; 2],
    /// Gini: each class's draws times its draws on the right.
    products: [S::u16s; 2],
}

impl<S: Simd> BatchSums<S> {
    #[inline(always)]
    fn totals(&self, slot: usize, batch: ClassBatch) -> Totals<S> {
        let (terms, products) =
            (half_of::<S>(self.terms[slot % 2], slot / 2), half_of::<S>(self.products[slot % 2], slot / 2));
        // Σ(all − right)² = Σ all² − 2 Σ all·right + Σ right²
        let left_terms = terms - products - products + batch.squares as i32;
        Totals {
            right: byte_of::<S>(self.right, slot),
            terms: terms.to_float(),
            left_terms: left_terms.to_float(),
        }
    }

    /// The entropy scores of a node so small that its own entropy is in the tables too.
    #[inline(always)]
    fn tabled_scores(&self, simd: S, tables: &Tables, draws: u32, min_leaf: u32) -> [S::f32s; SLOTS] {
        let (fewer, steps) = tabled_entropy(simd, tables, self.right, draws);
        let mut scores = [S::f32s::splat(simd, f32::NEG_INFINITY); SLOTS];
        for slot in 0..SLOTS {
            // A rounded gain can be below 0.
            let gains: S::i32s = (steps[slot % 2] - self.terms[slot % 2]).bitcast();
            let gain = (if slot < 2 { gains << 16 } else { gains }) >> 16;
            let allowed = byte_of::<S>(fewer, slot).simd_gt(min_leaf as i32 - 1);
            scores[slot] = allowed.select(gain.to_float::<S::f32s>(), scores[slot]);
        }
        scores
    }
}

/// What the classes add up to, for some cuts of one column.
#[derive(Clone, Copy)]
struct Totals<S: Simd> {
    right: S::i32s,
    /// Gini: the squares of the classes' draws on the right. Entropy: the classes' split entropies.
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
            split_entropy(simd, left, right, draws) - self.terms
        };
        allowed.select(score, S::f32s::splat(simd, f32::NEG_INFINITY))
    }
}

/// Counts entries for the vectors in flight, each of which holds the cuts of one tile or of two.
struct Counter<'a, S: Simd, const TILES: usize> {
    simd: S,
    words: [[&'a [i32]; TILES]; WAYS],
    weights: &'a [i32],
    cuts: [S::i8s; WAYS],
    tables: &'a Tables,
}

impl<S: Simd, const TILES: usize> Counter<'_, S, TILES> {
    #[inline(always)]
    fn score<const GINI: bool>(&self, node: &Node, schedule: &Schedule, mut record: ScoreSink<S, TILES>) {
        let (simd, tables, input) = (self.simd, self.tables, record.input);
        match schedule.batches[..] {
            [batch] if !GINI && schedule.heavy.is_empty() => {
                let [first, second] = self.sum::<GINI>(schedule, ClassBatch::default(), batch);
                let scores = [
                    first.tabled_scores(simd, tables, node.draws, input.min_leaf),
                    second.tabled_scores(simd, tables, node.draws, input.min_leaf),
                ];
                record.all(
                    #[inline(always)]
                    |way, slot| scores[way][slot],
                );
            }
            [batch] if GINI && schedule.heavy.is_empty() => {
                let sums = self.sum::<GINI>(schedule, ClassBatch::default(), batch);
                record.all(
                    #[inline(always)]
                    |way, slot| sums[way].totals(slot, batch).score::<GINI>(simd, node.draws, input.min_leaf),
                );
            }
            _ => {
                let mut totals = [[Totals::<S>::zero(simd); SLOTS]; WAYS];
                self.add_light::<GINI>(schedule, &mut totals);
                self.add_heavy::<GINI>(schedule, BYTE / node.heaviest, &mut totals);
                record.all(
                    #[inline(always)]
                    |way, slot| totals[way][slot].score::<GINI>(simd, node.draws, input.min_leaf),
                );
            }
        }
    }

    /// Adds the draws of `entries` that go right of each cut to `counts`. They must fit a byte.
    ///
    /// # Safety
    /// `entries` must be of the node that the counter was made for.
    #[inline(always)]
    unsafe fn count(&self, entries: impl Iterator<Item = u32>, mut counts: [S::u8s; WAYS]) -> [S::u8s; WAYS] {
        let zero = S::u8s::splat(self.simd, 0);
        for entry in entries {
            // SAFETY: the caller's promise, and these slices have one item for each entry of the node.
            let item = |items: &[i32]| unsafe { *items.get_unchecked(entry as usize) };
            let weight: S::u8s = S::i32s::splat(self.simd, item(self.weights)).bitcast();
            for way in 0..WAYS {
                let mut words = S::i32s::splat(self.simd, item(self.words[way][TILES - 1]));
                if TILES == 2 {
                    let first = S::i32s::splat(self.simd, item(self.words[way][0]));
                    words = first_lanes(self.simd, S::i32s::LEN / 2).select(first, words);
                }
                let codes: S::i8s = words.bitcast();
                counts[way] += codes.simd_gt(self.cuts[way]).select(weight, zero);
            }
        }
        counts
    }

    /// Sums the classes of `batch`, which follows `before`.
    #[inline(always)]
    fn sum<const GINI: bool>(
        &self,
        schedule: &Schedule,
        before: ClassBatch,
        batch: ClassBatch,
    ) -> [BatchSums<S>; WAYS] {
        let (none, zero) = ([S::u8s::splat(self.simd, 0); WAYS], [S::u16s::splat(self.simd, 0); 2]);
        let singles = if GINI { &[] } else { &schedule.singles[before.singles_end..batch.singles_end] };
        // SAFETY: `score` has checked that the schedule fits the node.
        let [first, second] = unsafe { self.count(singles.iter().copied(), none) };
        let mut sums = [
            BatchSums { right: first, terms: zero, products: zero },
            BatchSums { right: second, terms: zero, products: zero },
        ];
        for class in &schedule.light[before.end..batch.end] {
            // SAFETY: `score` has checked that the schedule fits the node.
            let counts = unsafe { self.count(class.start..class.end, none) };
            for way in 0..WAYS {
                let sums: &mut BatchSums<S> = &mut sums[way];
                sums.right += counts[way];
                let halves = if GINI {
                    halves::<S>(counts[way])
                } else {
                    tabled_entropy(self.simd, self.tables, counts[way], class.draws).1
                };
                for half in 0..2 {
                    sums.terms[half] += if GINI { halves[half] * halves[half] } else { halves[half] };
                    if GINI {
                        sums.products[half] += halves[half] * class.draws as u16;
                    }
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn add_light<const GINI: bool>(&self, schedule: &Schedule, totals: &mut [[Totals<S>; SLOTS]; WAYS]) {
        let mut before = ClassBatch::default();
        for &batch in &schedule.batches {
            let sums = self.sum::<GINI>(schedule, std::mem::replace(&mut before, batch), batch);
            for way in 0..WAYS {
                for slot in 0..SLOTS {
                    let (totals, more) = (&mut totals[way][slot], sums[way].totals(slot, batch));
                    totals.right += more.right;
                    totals.terms += more.terms;
                    if GINI {
                        totals.left_terms += more.left_terms;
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
        chunk: u32,
        totals: &mut [[Totals<S>; SLOTS]; WAYS],
    ) {
        for class in &schedule.heavy {
            let mut rights = [[S::i32s::splat(self.simd, 0); SLOTS]; WAYS];
            let (mut start, end) = (class.start, class.end);
            while start < end {
                // SAFETY: `score` has checked that the schedule fits the node.
                let counts =
                    unsafe { self.count(start..end.min(start + chunk), [S::u8s::splat(self.simd, 0); WAYS]) };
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
                    totals.terms += split_entropy(self.simd, left, right, class.draws);
                }
            }
        }
    }
}

/// The draws on the smaller side, and the entropy as [`halves`], when `right` of `all` draws go right.
#[inline(always)]
fn tabled_entropy<S: Simd>(simd: S, tables: &Tables, right: S::u8s, all: u32) -> (S::u8s, [S::u16s; 2]) {
    let (fewer, steps) = (right.min(S::u8s::splat(simd, all as u8) - right), &tables[all as usize].steps);
    if (all as usize) < 2 * SHUFFLE {
        return (fewer, halves::<S>(look_up(simd, &steps[0][0], fewer)));
    }
    let places = fewer & (SHUFFLE as u8 - 1);
    let mut bytes = [look_up(simd, &steps[0][0], places), look_up(simd, &steps[0][1], places)];
    for (part, steps) in steps[..=all as usize / 2 / SHUFFLE].iter().enumerate().skip(1) {
        let is_reached = fewer.bitcast::<S::i8s>().simd_gt((part * SHUFFLE - 1) as i8);
        for byte in 0..2 {
            bytes[byte] = is_reached.select(look_up(simd, &steps[byte], places), bytes[byte]);
        }
    }
    let [low, high]: [S::u16s; 2] = [bytes[0].bitcast(), bytes[1].bitcast()];
    (fewer, [(low & 0xff) | (high << 8), (low >> 8) | (high & 0xff00)])
}

/// Each of `places` is below the table's length.
#[inline(always)]
pub(super) fn look_up<S: Simd>(simd: S, table: &[u8; SHUFFLE], places: S::u8s) -> S::u8s {
    S::u8s::block_splat(u8x16::load_array_ref(simd, table)).swizzle_dyn_within_blocks(places)
}

/// The even bytes, and the odd.
#[inline(always)]
pub(super) fn halves<S: Simd>(bytes: S::u8s) -> [S::u16s; 2] {
    let pairs: S::u16s = bytes.bitcast();
    [pairs & 0xff, pairs >> 8]
}

/// One byte of each word.
#[inline(always)]
pub(super) fn byte_of<S: Simd>(bytes: S::u8s, byte: usize) -> S::i32s {
    ((bytes.bitcast::<S::u32s>() >> (8 * byte as u32)) & 0xff).bitcast()
}

/// One half of each word.
#[inline(always)]
pub(super) fn half_of<S: Simd>(halves: S::u16s, half: usize) -> S::i32s {
    ((halves.bitcast::<S::u32s>() >> (16 * half as u32)) & 0xffff).bitcast()
}

/// The entropy, times `all`, of sending `left` draws one way and `right` the other.
#[inline(always)]
fn split_entropy<S: Simd>(simd: S, left: S::f32s, right: S::f32s, all: u32) -> S::f32s {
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
