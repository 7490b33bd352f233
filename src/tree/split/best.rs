//! The search for the best cut: the kernel compares the candidates on one-byte codes, and the
//! winner's cut is then refined on its keys.

use rand::Rng;

use super::keys::View;
use super::lanes::{SLOTS, STEPS_PER_NAT};
use super::sparse::{SparseCut, Sweep};
use super::tiles::{EXHAUSTIVE, REFINEMENT_CUTS, TOO_COARSE};
use super::{Search, Split, Splitter, sorted};
use crate::Result;
use crate::data::ranks::shift_to_fit;
use crate::exec::buffer;
use crate::exec::random::Random;
use crate::tree::Criterion;
use crate::tree::candidates::ColumnPool;
use crate::tree::node::Node;

/// A column in the kernel's input, whose codes are `(key - base) >> shift`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    column: u32,
    /// `None` for the column's stored codes.
    view: Option<View>,
    base: i32,
    shift: u32,
}

impl Slot {
    fn first_key(&self, code: u8) -> i32 {
        self.base + (i32::from(code) << self.shift)
    }

    fn last_key(&self, code: u8) -> i32 {
        self.first_key(code) + ((1 << self.shift) - 1)
    }
}

#[derive(Clone, Copy)]
struct BestCut {
    score: f64,
    slot: Slot,
    /// The slot's number.
    place: usize,
    code: u8,
    /// The codes between the neighbouring cuts.
    window: (u8, u8),
}

impl Splitter<'_> {
    pub(super) fn best_cut(
        &mut self,
        node: &Node,
        pool: &mut ColumnPool,
        mut count: usize,
        min_leaf: u32,
        random: &mut Random,
    ) -> Result<Option<Split>> {
        self.schedule.plan(node, self.criterion);
        let upper_bound = self.upper_bound(node);
        // As many tiles at a time as stay in the cache, or a few at first if those may well end the search.
        let mut at_a_time = match node.len {
            ..=10 if upper_bound.is_finite() => 4 * SLOTS,
            ..=4096 => 32 * SLOTS,
            _ => 4 * SLOTS,
        };
        let (mut best, mut is_loaded) = (None::<BestCut>, false);
        while count > 0 && best.is_none_or(|best| best.score < upper_bound) {
            let candidates = pool.draw(at_a_time.min(count), random);
            count -= candidates.len();
            if !self.sort_candidates(candidates)? {
                continue;
            }
            self.load_stored(node, candidates.len())?;
            self.load_deferred(node, random)?;
            is_loaded = self.update_best(node, min_leaf, upper_bound, &mut best);
            if self.search == Search::CoarseWithGains {
                self.record_gains(node)?;
            }
            at_a_time *= if self.tiles.tries_every_code(node) { 2 } else { 1 };
        }
        let to_beat = best.map_or(f64::NEG_INFINITY, |best| best.score);
        if !self.sparse.candidates.is_empty()
            && to_beat < upper_bound
            && let Some((column, SparseCut { view, cut, .. })) =
                self.best_sparse_cut(node, min_leaf, to_beat)?
        {
            return self.sparse_split(node, column, view, cut).map(Some);
        }
        best.map(|best| self.split_at(node, best, is_loaded, min_leaf)).transpose()
    }

    /// The best cut of the sparse candidates, and its column, if its score is above `to_beat`.
    fn best_sparse_cut(
        &mut self,
        node: &Node,
        min_leaf: u32,
        mut to_beat: f64,
    ) -> Result<Option<(u32, SparseCut)>> {
        self.sparse.load(node, self.block)?;
        // The kernel scores entropy by its gain, in steps of its own.
        let (zero, scale) = match self.criterion == Criterion::Entropy && !self.rescores(node) {
            true => (
                self.criterion.purity(self.criterion.side(node.runs.iter().map(|run| run.draws))),
                STEPS_PER_NAT,
            ),
            false => (0.0, 1.0),
        };
        let (mut sweep, mut best) = (Sweep::new(node, self.criterion, min_leaf, &mut self.left), None);
        for candidate in self.sparse.loaded(self.block) {
            let cut = sweep.best_cut(candidate);
            let score = (cut.purity - zero) * scale;
            if self.search == Search::CoarseWithGains {
                buffer::push(&mut self.gains, (candidate.column, score as f32))?;
            }
            if score > to_beat {
                (to_beat, best) = (score, Some((candidate.column, cut)));
            }
        }
        Ok(best)
    }

    /// Sets the keys to the winning column's, and refines its cut. `is_loaded` says that it is still in the tiles.
    fn split_at(&mut self, node: &Node, best: BestCut, is_loaded: bool, min_leaf: u32) -> Result<Split> {
        let BestCut { slot, place, code, window, .. } = best;
        let column = self.block.column(slot.column);
        let from_codes = is_loaded && slot.view.is_none();
        match slot.view {
            Some(view) => self.keys.order(node, column, view)?,
            None if is_loaded => {
                self.keys.fill_with(node, |keys| self.tiles.unpack(node, place, slot.shift, keys))
            }
            None => self.keys.fetch(node, column),
        }
        // On tall data each rank is a cache miss, so only those near the cut replace their codes.
        let lacks_ranks = from_codes && slot.shift > 0 && self.search == Search::Refined;
        let (low, high) = (slot.first_key(window.0), slot.last_key(window.1));
        let is_exhaustive = self.tiles.tries_every_code(node);
        let skipped_some = slot.shift > 0 || (!is_exhaustive && (window.0 < code || window.1 > code + 1));
        let mut cut = slot.last_key(code);
        if self.search == Search::Refined && skipped_some {
            let near = node.find_within(&self.keys.keys, low, high, &mut self.listed);
            let count = near.len();
            if lacks_ranks {
                self.keys.fetch_some(node, column, near);
            }
            // Two entries of a small node have a code each, so the kernel has tried both cuts.
            if !(is_exhaustive && count == 2) {
                cut = self.refine(node, count, (low, high), min_leaf).unwrap_or(cut);
            }
        }
        let mut neighbours = node.keys_around(&self.keys.keys, cut);
        if lacks_ranks && (neighbours.0 < low || neighbours.1 > high) {
            let last = neighbours.1 | ((1 << slot.shift) - 1);
            let near = node.find_within(&self.keys.keys, neighbours.0, last, &mut self.listed);
            self.keys.fetch_some(node, column, near);
            neighbours = node.keys_around(&self.keys.keys, cut);
        }
        Ok(Split { column: slot.column, cut, neighbours, threshold: None })
    }

    /// An exact score that no cut can beat, where that is cheap to know. A split's information is
    /// greatest when it divides no class, and then when its sides are closest in size.
    fn upper_bound(&self, node: &Node) -> f64 {
        if !self.rescores(node) || node.draws >= u64::BITS {
            return f64::INFINITY;
        }
        let possible_sizes = node.runs.iter().fold(1_u64, |sizes, run| sizes | sizes << run.draws);
        let smaller = (possible_sizes & ((2 << (node.draws / 2)) - 1)).ilog2();
        let purity =
            |classes: &mut dyn Iterator<Item = u32>| self.criterion.purity(self.criterion.side(classes));
        purity(&mut node.runs.iter().map(|run| run.draws))
            - purity(&mut [smaller, node.draws - smaller].into_iter())
    }

    /// Rounded tables can misrank close cuts. Where all were tried, the close ones are scored again, exactly.
    fn rescores(&self, node: &Node) -> bool {
        self.tiles.tries_every_code(node)
            && self.criterion == Criterion::Entropy
            && self.search != Search::CoarseWithGains
    }

    fn record_gains(&mut self, node: &Node) -> Result<()> {
        let (start, slots) = (self.gains.len(), self.slots());
        buffer::reserve(&mut self.gains, slots)?;
        let columns = self.stored.iter().copied().chain(self.recoded.iter().map(|slot| slot.column));
        self.gains.extend(columns.map(|column| (column, 0.0)));
        self.tiles.best_of_each(node, &mut self.gains[start..]);
        Ok(())
    }

    fn slot(&self, place: usize) -> Slot {
        match self.stored.get(place) {
            Some(&column) => Slot { column, view: None, base: 0, shift: self.block.shift(column) },
            None => self.recoded[place - self.stored.len()],
        }
    }

    fn slots(&self) -> usize {
        self.stored.len() + self.recoded.len()
    }

    /// Lists each candidate as stored, deferred or sparse. Returns whether any is not sparse.
    fn sort_candidates(&mut self, candidates: &[u32]) -> Result<bool> {
        self.block.prepare(candidates)?;
        if self.block.is_plain {
            self.stored.clear();
            self.deferred.clear();
            self.stored.extend_from_slice(candidates);
            return Ok(true);
        }
        buffer::reserve(&mut self.sparse.candidates, candidates.len())?;
        let mut any_is_dense = false;
        for &column in candidates {
            let Some(place) = self.block.place(column) else {
                self.sparse.candidates.push(column);
                continue;
            };
            // The tiles keep the columns before, until there are others.
            if !std::mem::replace(&mut any_is_dense, true) {
                [&mut self.stored, &mut self.places, &mut self.deferred].into_iter().for_each(Vec::clear);
            }
            if self.block.column(column).is_plain() {
                self.stored.push(column);
                self.places.push(place);
            } else {
                self.deferred.push(column);
            }
        }
        Ok(any_is_dense)
    }

    /// Gives slots to the stored ones of so many `candidates`, and defers those whose codes are too coarse.
    fn load_stored(&mut self, node: &Node, candidates: usize) -> Result<()> {
        self.tiles.reset(node, 2 * candidates)?;
        let places = if self.block.is_plain { &self.stored } else { &self.places };
        if !places.is_empty() {
            // SAFETY: only the grower makes nodes, from the positions of the block that it gave this splitter.
            unsafe { self.tiles.gather(node, self.block, places) };
        }

        if !self.tiles.tries_every_code(node) || self.search == Search::Refined || candidates <= SLOTS {
            for (&column, &span) in self.stored.iter().zip(self.tiles.spans()) {
                // One branch that is seldom taken is cheaper than two that often are.
                if (span < TOO_COARSE) & (self.block.shift(column) > 0) {
                    self.deferred.push(column);
                }
            }
        }
        Ok(())
    }

    /// Gives slots to the deferred candidates, coded from their keys in this node.
    fn load_deferred(&mut self, node: &Node, random: &mut Random) -> Result<()> {
        self.recoded.clear();
        for index in 0..self.deferred.len() {
            let column = self.deferred[index];
            let ranked = self.block.column(column);
            let view = if ranked.categorical { View::Shares(random.next_u64()) } else { View::Values };
            self.keys.order(node, ranked, view)?;
            self.add_slot(node, column, view);
            if let Some(missing) = self.keys.missing {
                self.keys.move_missing(node, missing, View::MissingFirst);
                self.add_slot(node, column, View::MissingFirst);
            }
        }
        if !self.recoded.is_empty() && !self.tiles.tries_every_code(node) {
            self.tiles.measure::<false>(node, self.stored.len() / SLOTS..self.slots().div_ceil(SLOTS));
        }
        Ok(())
    }

    fn add_slot(&mut self, node: &Node, column: u32, view: View) {
        let (base, span) = (self.keys.low, self.keys.high - self.keys.low);
        if span > 0 {
            let (slot, shift) = (self.slots(), shift_to_fit(span as u64, u8::BITS));
            self.tiles.quantize(node, slot..slot + 1, &self.keys.keys, (base, self.keys.high), shift);
            self.recoded.push(Slot { column, view: Some(view), base, shift });
        }
    }

    /// Scores the slots, and makes their best cut the `best` if it beats that. Returns whether it did.
    fn update_best(
        &mut self,
        node: &Node,
        min_leaf: u32,
        upper_bound: f64,
        best: &mut Option<BestCut>,
    ) -> bool {
        let (slots, rescore) = (self.slots(), self.rescores(node));
        let top = self.tiles.score(node, &self.schedule, self.criterion, slots, min_leaf);
        let floor = (if rescore { top - self.schedule.tolerance } else { top }).max(f32::MIN);
        let (mut from, mut has_won) = (0, false);
        while let Some((place, mut cuts)) = self.tiles.find(node, from, slots, floor) {
            while cuts != 0 {
                let code = self.tiles.cut(place, cuts.trailing_zeros() as usize);
                let score = if rescore { self.exact_score(node, place, code) } else { top.into() };
                if best.is_none_or(|best| score > best.score) {
                    let refined = self.search == Search::Refined;
                    let window = if refined { self.tiles.window(node, place, code) } else { (code, code) };
                    (*best, has_won) =
                        (Some(BestCut { score, slot: self.slot(place), place, code, window }), true);
                }
                if !rescore || score >= upper_bound {
                    return has_won;
                }
                cuts &= cuts - 1;
            }
            from = place + 1;
        }
        has_won
    }

    fn exact_score(&mut self, node: &Node, slot: usize, code: u8) -> f64 {
        let mut before = [0; EXHAUSTIVE + 1];
        for entry in 0..node.len.min(EXHAUSTIVE) {
            before[entry + 1] =
                before[entry] + u32::from(self.tiles.cut(slot, entry) <= code) * node.weight(entry);
        }
        for (span, part) in node.spans().zip(&mut self.left) {
            part.draws = before[span.end] - before[span.start];
        }
        self.purity(node)
    }

    /// The best cut among the keys `low..=high`, whose `count` entries are listed. The kernel narrows them
    /// until few enough are left to sort.
    fn refine(
        &mut self,
        node: &Node,
        mut count: usize,
        (mut low, mut high): (i32, i32),
        min_leaf: u32,
    ) -> Option<i32> {
        while count > sorted::MOST {
            let keys = self.listed[..count].iter().map(|&entry| self.keys.keys[entry as usize]);
            (low, high) = keys.fold((high, low), |(low, high), key| (low.min(key), high.max(key)));
            let shift = shift_to_fit((high - low) as u64, REFINEMENT_CUTS.ilog2());
            self.tiles.quantize(node, 0..SLOTS, &self.keys.keys, (low, high), shift);
            self.tiles.refinement_cuts();
            let top = self.tiles.score(node, &self.schedule, self.criterion, SLOTS, min_leaf);
            let (slot, cuts) = self.tiles.find(node, 0, SLOTS, top).filter(|_| top.is_finite())?;
            let code = self.tiles.cut(slot, cuts.trailing_zeros() as usize);
            let codes = Slot { column: 0, view: None, base: low, shift };
            if shift == 0 {
                return Some(codes.last_key(code));
            }
            (low, high) = (codes.first_key(code), codes.last_key(code + 1).min(high));
            count = node.find_within(&self.keys.keys, low, high, &mut self.listed).len();
        }
        node.count_up_to(&self.keys.keys, low - 1, &mut self.left);
        let left = &mut self.left[..node.runs.len()];
        sorted::best_cut(node, &self.keys.keys, &self.listed[..count], left, self.criterion, min_leaf)
    }
}
