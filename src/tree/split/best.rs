//! The search for the best cut: the kernel compares the candidates on one-byte codes, and the
//! winner's cut is then refined on its keys.

use rand::Rng;

use super::keys::View;
use super::kinds::{CutSearch, Split};
use super::lanes::{SLOTS, STEPS_PER_NAT};
use super::sorted;
use super::sparse::{SparseCut, Sweep};
use super::splitter::{Slot, Splitter};
use super::tiles::{EXHAUSTIVE, REFINEMENT_CUTS, TOO_COARSE};
use crate::Result;
use crate::data::ranks::shift_to_fit;
use crate::exec::buffer;
use crate::exec::random::Random;
use crate::tree::Criterion;
use crate::tree::candidates::ColumnPool;
use crate::tree::node::Node;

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

pub(super) fn best_cut(
    splitter: &mut Splitter,
    node: &Node,
    pool: &mut ColumnPool,
    mut count: usize,
    min_leaf: u32,
    random: &mut Random,
) -> Result<Option<Split>> {
    splitter.schedule.plan(node, splitter.criterion);
    let upper_bound = upper_bound(splitter, node);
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
        if !sort_candidates(splitter, candidates)? {
            continue;
        }
        load_stored(splitter, node, candidates.len())?;
        load_deferred(splitter, node, random)?;
        is_loaded = update_best(splitter, node, min_leaf, upper_bound, &mut best);
        if splitter.search == CutSearch::CoarseWithGains {
            record_gains(splitter, node)?;
        }
        at_a_time *= if splitter.tiles.tries_every_code(node) { 2 } else { 1 };
    }
    let to_beat = best.map_or(f64::NEG_INFINITY, |best| best.score);
    if !splitter.sparse.candidates.is_empty()
        && to_beat < upper_bound
        && let Some((column, SparseCut { view, cut, .. })) =
            best_sparse_cut(splitter, node, min_leaf, to_beat)?
    {
        return splitter.sparse_split(node, column, view, cut).map(Some);
    }
    best.map(|best| split_at(splitter, node, best, is_loaded, min_leaf)).transpose()
}

/// The best cut of the sparse candidates, and its column, if its score is above `to_beat`.
fn best_sparse_cut(
    splitter: &mut Splitter,
    node: &Node,
    min_leaf: u32,
    mut to_beat: f64,
) -> Result<Option<(u32, SparseCut)>> {
    splitter.sparse.load(node, splitter.block)?;
    // The kernel scores entropy by its gain, in steps of its own.
    let (zero, scale) = match splitter.criterion == Criterion::Entropy && !rescores(splitter, node) {
        true => (
            splitter.criterion.purity(splitter.criterion.side(node.runs.iter().map(|run| run.draws))),
            STEPS_PER_NAT,
        ),
        false => (0.0, 1.0),
    };
    let (mut sweep, mut best) = (Sweep::new(node, splitter.criterion, min_leaf, &mut splitter.left), None);
    for candidate in splitter.sparse.loaded(splitter.block) {
        let cut = sweep.best_cut(candidate);
        let score = (cut.purity - zero) * scale;
        if splitter.search == CutSearch::CoarseWithGains {
            buffer::push(&mut splitter.gains, (candidate.column, score as f32))?;
        }
        if score > to_beat {
            (to_beat, best) = (score, Some((candidate.column, cut)));
        }
    }
    Ok(best)
}

/// Sets the keys to the winning column's, and refines its cut. `is_loaded` says that it is still in the tiles.
fn split_at(
    splitter: &mut Splitter,
    node: &Node,
    best: BestCut,
    is_loaded: bool,
    min_leaf: u32,
) -> Result<Split> {
    let BestCut { slot, place, code, window, .. } = best;
    let column = splitter.block.column(slot.column);
    let from_codes = is_loaded && slot.view.is_none();
    match slot.view {
        Some(view) => splitter.keys.order(node, column, view)?,
        None if is_loaded => {
            splitter.keys.fill_with(node, |keys| splitter.tiles.unpack(node, place, slot.shift, keys))
        }
        None => splitter.keys.fetch(node, column),
    }
    // On tall data each rank is a cache miss, so only those near the cut replace their codes.
    let lacks_ranks = from_codes && slot.shift > 0 && splitter.search == CutSearch::Refined;
    let (low, high) = (slot.first_key(window.0), slot.last_key(window.1));
    let is_exhaustive = splitter.tiles.tries_every_code(node);
    let skipped_some = slot.shift > 0 || (!is_exhaustive && (window.0 < code || window.1 > code + 1));
    let mut cut = slot.last_key(code);
    if splitter.search == CutSearch::Refined && skipped_some {
        let near = node.find_within(&splitter.keys.keys, low, high, &mut splitter.listed);
        let count = near.len();
        if lacks_ranks {
            splitter.keys.fetch_some(node, column, near);
        }
        // Two entries of a small node have a code each, so the kernel has tried both cuts.
        if !(is_exhaustive && count == 2) {
            cut = refine(splitter, node, count, (low, high), min_leaf).unwrap_or(cut);
        }
    }
    let mut neighbours = node.keys_around(&splitter.keys.keys, cut);
    if lacks_ranks && (neighbours.0 < low || neighbours.1 > high) {
        let last = neighbours.1 | ((1 << slot.shift) - 1);
        let near = node.find_within(&splitter.keys.keys, neighbours.0, last, &mut splitter.listed);
        splitter.keys.fetch_some(node, column, near);
        neighbours = node.keys_around(&splitter.keys.keys, cut);
    }
    Ok(Split { column: slot.column, cut, neighbours, threshold: None })
}

/// An exact score that no cut can beat, where that is cheap to know. A split's information is
/// greatest when it divides no class, and then when its sides are closest in size.
fn upper_bound(splitter: &Splitter, node: &Node) -> f64 {
    if !rescores(splitter, node) || node.draws >= u64::BITS {
        return f64::INFINITY;
    }
    let possible_sizes = node.runs.iter().fold(1_u64, |sizes, run| sizes | sizes << run.draws);
    let smaller = (possible_sizes & ((2 << (node.draws / 2)) - 1)).ilog2();
    let purity =
        |classes: &mut dyn Iterator<Item = u32>| splitter.criterion.purity(splitter.criterion.side(classes));
    purity(&mut node.runs.iter().map(|run| run.draws))
        - purity(&mut [smaller, node.draws - smaller].into_iter())
}

/// Rounded tables can misrank close cuts. Where all were tried, the close ones are scored again, exactly.
fn rescores(splitter: &Splitter, node: &Node) -> bool {
    splitter.tiles.tries_every_code(node)
        && splitter.criterion == Criterion::Entropy
        && splitter.search != CutSearch::CoarseWithGains
}

fn record_gains(splitter: &mut Splitter, node: &Node) -> Result<()> {
    let (start, slots) = (splitter.gains.len(), slots(splitter));
    buffer::reserve(&mut splitter.gains, slots)?;
    let columns = splitter.stored.iter().copied().chain(splitter.recoded.iter().map(|slot| slot.column));
    splitter.gains.extend(columns.map(|column| (column, 0.0)));
    splitter.tiles.best_of_each(node, &mut splitter.gains[start..]);
    Ok(())
}

fn slot(splitter: &Splitter, place: usize) -> Slot {
    match splitter.stored.get(place) {
        Some(&column) => Slot { column, view: None, base: 0, shift: splitter.block.shift(column) },
        None => splitter.recoded[place - splitter.stored.len()],
    }
}

fn slots(splitter: &Splitter) -> usize {
    splitter.stored.len() + splitter.recoded.len()
}

/// Lists each candidate as stored, deferred or sparse. Returns whether any is not sparse.
fn sort_candidates(splitter: &mut Splitter, candidates: &[u32]) -> Result<bool> {
    splitter.block.prepare(candidates)?;
    if splitter.block.is_plain {
        splitter.stored.clear();
        splitter.deferred.clear();
        splitter.stored.extend_from_slice(candidates);
        return Ok(true);
    }
    buffer::reserve(&mut splitter.sparse.candidates, candidates.len())?;
    let mut any_is_dense = false;
    for &column in candidates {
        let Some(place) = splitter.block.place(column) else {
            splitter.sparse.candidates.push(column);
            continue;
        };
        // The tiles keep the columns before, until there are others.
        if !std::mem::replace(&mut any_is_dense, true) {
            [&mut splitter.stored, &mut splitter.places, &mut splitter.deferred]
                .into_iter()
                .for_each(Vec::clear);
        }
        if splitter.block.column(column).is_plain() {
            splitter.stored.push(column);
            splitter.places.push(place);
        } else {
            splitter.deferred.push(column);
        }
    }
    Ok(any_is_dense)
}

/// Gives slots to the stored ones of so many `candidates`, and defers those whose codes are too coarse.
fn load_stored(splitter: &mut Splitter, node: &Node, candidates: usize) -> Result<()> {
    splitter.tiles.reset(node, 2 * candidates)?;
    let places = if splitter.block.is_plain { &splitter.stored } else { &splitter.places };
    if !places.is_empty() {
        // SAFETY: only the grower makes nodes, from the positions of the block that it gave this splitter.
        unsafe { splitter.tiles.gather(node, splitter.block, places) };
    }

    if !splitter.tiles.tries_every_code(node) || splitter.search == CutSearch::Refined || candidates <= SLOTS
    {
        for (&column, &span) in splitter.stored.iter().zip(splitter.tiles.spans()) {
            // One branch that is seldom taken is cheaper than two that often are.
            if (span < TOO_COARSE) & (splitter.block.shift(column) > 0) {
                splitter.deferred.push(column);
            }
        }
    }
    Ok(())
}

/// Gives slots to the deferred candidates, coded from their keys in this node.
fn load_deferred(splitter: &mut Splitter, node: &Node, random: &mut Random) -> Result<()> {
    splitter.recoded.clear();
    for index in 0..splitter.deferred.len() {
        let column = splitter.deferred[index];
        let ranked = splitter.block.column(column);
        let view = if ranked.categorical { View::Shares(random.next_u64()) } else { View::Values };
        splitter.keys.order(node, ranked, view)?;
        add_slot(splitter, node, column, view);
        if let Some(missing) = splitter.keys.missing {
            splitter.keys.move_missing(node, missing, View::MissingFirst);
            add_slot(splitter, node, column, View::MissingFirst);
        }
    }
    if !splitter.recoded.is_empty() && !splitter.tiles.tries_every_code(node) {
        splitter.tiles.measure::<false>(node, splitter.stored.len() / SLOTS..slots(splitter).div_ceil(SLOTS));
    }
    Ok(())
}

fn add_slot(splitter: &mut Splitter, node: &Node, column: u32, view: View) {
    let (base, span) = (splitter.keys.low, splitter.keys.high - splitter.keys.low);
    if span > 0 {
        let (slot, shift) = (slots(splitter), shift_to_fit(span as u64, u8::BITS));
        splitter.tiles.quantize(node, slot..slot + 1, &splitter.keys.keys, (base, splitter.keys.high), shift);
        splitter.recoded.push(Slot { column, view: Some(view), base, shift });
    }
}

/// Scores the slots, and makes their best cut the `best` if it beats that. Returns whether it did.
fn update_best(
    splitter: &mut Splitter,
    node: &Node,
    min_leaf: u32,
    upper_bound: f64,
    best: &mut Option<BestCut>,
) -> bool {
    let (slots, rescore) = (slots(splitter), rescores(splitter, node));
    let top = splitter.tiles.score(node, &splitter.schedule, splitter.criterion, slots, min_leaf);
    let floor = (if rescore { top - splitter.schedule.tolerance } else { top }).max(f32::MIN);
    let (mut from, mut has_won) = (0, false);
    while let Some((place, mut cuts)) = splitter.tiles.find(node, from, slots, floor) {
        while cuts != 0 {
            let code = splitter.tiles.cut(place, cuts.trailing_zeros() as usize);
            let score = if rescore { exact_score(splitter, node, place, code) } else { top.into() };
            if best.is_none_or(|best| score > best.score) {
                let refined = splitter.search == CutSearch::Refined;
                let window = if refined { splitter.tiles.window(node, place, code) } else { (code, code) };
                (*best, has_won) =
                    (Some(BestCut { score, slot: slot(splitter, place), place, code, window }), true);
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

fn exact_score(splitter: &mut Splitter, node: &Node, slot: usize, code: u8) -> f64 {
    let mut before = [0; EXHAUSTIVE + 1];
    for entry in 0..node.len.min(EXHAUSTIVE) {
        before[entry + 1] =
            before[entry] + u32::from(splitter.tiles.cut(slot, entry) <= code) * node.weight(entry);
    }
    for (span, part) in node.spans().zip(&mut splitter.left) {
        part.draws = before[span.end] - before[span.start];
    }
    splitter.purity(node)
}

/// The best cut among the keys `low..=high`, whose `count` entries are listed. The kernel narrows them
/// until few enough are left to sort.
fn refine(
    splitter: &mut Splitter,
    node: &Node,
    mut count: usize,
    (mut low, mut high): (i32, i32),
    min_leaf: u32,
) -> Option<i32> {
    while count > sorted::MOST {
        let keys = splitter.listed[..count].iter().map(|&entry| splitter.keys.keys[entry as usize]);
        (low, high) = keys.fold((high, low), |(low, high), key| (low.min(key), high.max(key)));
        let shift = shift_to_fit((high - low) as u64, REFINEMENT_CUTS.ilog2());
        splitter.tiles.quantize(node, 0..SLOTS, &splitter.keys.keys, (low, high), shift);
        splitter.tiles.refinement_cuts();
        let top = splitter.tiles.score(node, &splitter.schedule, splitter.criterion, SLOTS, min_leaf);
        let (slot, cuts) = splitter.tiles.find(node, 0, SLOTS, top).filter(|_| top.is_finite())?;
        let code = splitter.tiles.cut(slot, cuts.trailing_zeros() as usize);
        let codes = Slot { column: 0, view: None, base: low, shift };
        if shift == 0 {
            return Some(codes.last_key(code));
        }
        (low, high) = (codes.first_key(code), codes.last_key(code + 1).min(high));
        count = node.find_within(&splitter.keys.keys, low, high, &mut splitter.listed).len();
    }
    node.count_up_to(&splitter.keys.keys, low - 1, &mut splitter.left);
    let left = &mut splitter.left[..node.runs.len()];
    sorted::best_cut(node, &splitter.keys.keys, &splitter.listed[..count], left, splitter.criterion, min_leaf)
}
