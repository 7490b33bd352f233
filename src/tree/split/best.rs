//! The search for the best cut: the kernel compares the candidates on one-byte codes, and the
//! winner's cut is then refined on its keys.

use rand::Rng;

use super::keys::View;
use super::lanes::SLOTS;
use super::tiles::{CLOSE_UP, EXHAUSTIVE};
use super::{Search, Split, Splitter, sorted};
use crate::Result;
use crate::data::ranks::shift_to_fit;
use crate::exec::buffer;
use crate::exec::random::Random;
use crate::tree::Criterion;
use crate::tree::node::Node;

/// A column whose stored codes span fewer than this in a node is coded afresh from its ranks.
const TOO_COARSE: u8 = 4;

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
struct Leader {
    score: f64,
    slot: Slot,
    code: u8,
    /// The codes between the neighbouring cuts.
    around: (u8, u8),
}

impl Splitter<'_> {
    pub(super) fn best_cut(
        &mut self,
        node: &Node,
        candidates: &[u32],
        min_leaf: u32,
        random: &mut Random,
    ) -> Result<Option<Split>> {
        self.schedule.plan(node, self.criterion);
        // As many tiles at a time as stay in the cache.
        let at_a_time = if node.len > 2048 { 2 * SLOTS } else { 32 * SLOTS };
        let mut leader = None;
        for candidates in candidates.chunks(at_a_time) {
            self.load_stored(node, candidates)?;
            self.load_deferred(node, random)?;
            self.challenge(node, min_leaf, &mut leader);
        }
        let Some(Leader { slot, code, around, .. }) = leader else { return Ok(None) };

        let column = self.block.columns[slot.column as usize];
        match slot.view {
            Some(view) => self.keys.order(node, column, view)?,
            None => self.keys.fetch(node, column),
        }
        let skipped_some =
            slot.shift > 0 || (node.len > EXHAUSTIVE && (around.0 < code || around.1 > code + 1));
        let cut = match self.search {
            Search::Refined if skipped_some => {
                self.refine(node, slot.first_key(around.0), slot.last_key(around.1), min_leaf)
            }
            _ => None,
        };
        Ok(Some(Split { column: slot.column, cut: cut.unwrap_or(slot.last_key(code)), threshold: None }))
    }

    /// Gives slots to the candidates whose stored codes serve, and defers the others.
    fn load_stored(&mut self, node: &Node, candidates: &[u32]) -> Result<()> {
        self.tiles.reset(node, 3 * candidates.len())?;
        self.slots.clear();
        self.deferred.clear();
        buffer::reserve(&mut self.slots, 3 * candidates.len())?;
        buffer::reserve(&mut self.deferred, 2 * candidates.len())?;
        for &column in candidates {
            let ranked = self.block.columns[column as usize];
            if ranked.has_missing || ranked.categorical {
                self.deferred.push(column);
            } else {
                self.slots.push(Slot { column, view: None, base: 0, shift: ranked.shift });
            }
        }
        let deferred = self.deferred.len();
        self.deferred.extend(self.slots.iter().map(|slot| slot.column));
        self.tiles.gather(node, self.block, &self.deferred[deferred..]);
        self.deferred.truncate(deferred);

        if node.len > EXHAUSTIVE || self.search == Search::Refined || candidates.len() <= SLOTS {
            for (tile, slots) in self.slots.chunks(SLOTS).enumerate() {
                let [low, high] = self.tiles.ranges(node, tile);
                self.tiles.spread_cuts(tile, [low, high]);
                for (index, slot) in slots.iter().enumerate() {
                    if slot.shift > 0 && high[index] - low[index] < TOO_COARSE {
                        self.deferred.push(slot.column);
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives slots to the deferred candidates, coded from their keys in this node.
    fn load_deferred(&mut self, node: &Node, random: &mut Random) -> Result<()> {
        let stored = self.slots.len();
        for index in 0..self.deferred.len() {
            let column = self.deferred[index];
            let ranked = self.block.columns[column as usize];
            let view = if ranked.categorical { View::Shares(random.next_u64()) } else { View::Values };
            self.keys.order(node, ranked, view)?;
            self.add_slot(node, column, view);
            if let Some(missing) = self.keys.missing {
                self.keys.move_missing(node, missing, View::MissingFirst);
                self.add_slot(node, column, View::MissingFirst);
            }
        }
        if self.slots.len() > stored && node.len > EXHAUSTIVE {
            for tile in stored / SLOTS..self.slots.len().div_ceil(SLOTS) {
                self.tiles.spread_cuts(tile, self.tiles.ranges(node, tile));
            }
        }
        Ok(())
    }

    fn add_slot(&mut self, node: &Node, column: u32, view: View) {
        let (base, span) = (self.keys.low, self.keys.high - self.keys.low);
        if span > 0 {
            let (slot, shift) = (self.slots.len(), shift_to_fit(span as u64, u8::BITS));
            self.tiles.quantize(node, slot..slot + 1, &self.keys.keys, base, shift);
            self.slots.push(Slot { column, view: Some(view), base, shift });
        }
    }

    /// Scores the slots, and makes their best cut the leader if it beats it.
    fn challenge(&mut self, node: &Node, min_leaf: u32, leader: &mut Option<Leader>) {
        let slots = self.slots.len();
        let top = self.tiles.score(node, &self.schedule, self.criterion, slots, min_leaf);
        if top == f32::NEG_INFINITY {
            return;
        }
        // Rounded tables can misrank close cuts. Where all were tried, the close ones are scored again, exactly.
        let rescore = node.len <= EXHAUSTIVE && self.criterion == Criterion::Entropy;
        let floor = if rescore { top - self.schedule.tolerance } else { top };
        let mut from = 0;
        while let Some((slot, mut cuts)) = self.tiles.find(node, from, slots, floor) {
            while cuts != 0 {
                let code = self.tiles.cut(slot, cuts.trailing_zeros() as usize);
                let score = if rescore { self.exact_score(node, slot, code) } else { top.into() };
                if leader.is_none_or(|leader| score > leader.score) {
                    let refined = self.search == Search::Refined;
                    let around = if refined { self.tiles.around(node, slot, code) } else { (code, code) };
                    *leader = Some(Leader { score, slot: self.slots[slot], code, around });
                }
                if !rescore {
                    return;
                }
                cuts &= cuts - 1;
            }
            from = slot + 1;
        }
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

    /// The best cut among the keys `low..=high`: the kernel narrows them until few enough are left to sort.
    fn refine(&mut self, node: &Node, mut low: i32, mut high: i32, min_leaf: u32) -> Option<i32> {
        let mut entries = [0; sorted::MOST];
        loop {
            if let Some(found) = node.find_within(&self.keys.keys, low, high, &mut entries) {
                node.count_up_to(&self.keys.keys, low - 1, &mut self.left);
                let left = &mut self.left[..node.runs.len()];
                return sorted::best_cut(
                    node,
                    &self.keys.keys,
                    &entries[..found],
                    left,
                    self.criterion,
                    min_leaf,
                );
            }
            (low, high) =
                (node.keys_around(&self.keys.keys, low - 1).1, node.keys_around(&self.keys.keys, high).0);
            let shift = shift_to_fit((high - low) as u64, CLOSE_UP.ilog2());
            self.tiles.quantize(node, 0..SLOTS, &self.keys.keys, low, shift);
            self.tiles.close_up_cuts();
            let top = self.tiles.score(node, &self.schedule, self.criterion, SLOTS, min_leaf);
            let (slot, cuts) = self.tiles.find(node, 0, SLOTS, top).filter(|_| top.is_finite())?;
            let code = self.tiles.cut(slot, cuts.trailing_zeros() as usize);
            let codes = Slot { column: 0, view: None, base: low, shift };
            if shift == 0 {
                return Some(codes.last_key(code));
            }
            (low, high) = (codes.first_key(code), codes.last_key(code + 1));
        }
    }
}
