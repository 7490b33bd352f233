//! The search of extra trees (Geurts, Ernst and Wehenkel, 2006): one random cut for each candidate.

use rand::{Rng, RngExt};

use super::keys::View;
use super::kinds::Split;
use super::splitter::Splitter;
use crate::Result;
use crate::data::ranks::Ranked;
use crate::exec::buffer;
use crate::exec::random::{Random, below};
use crate::tree::node::Node;

pub(super) fn best_cut(
    splitter: &mut Splitter,
    node: &Node,
    candidates: &[u32],
    min_leaf: u32,
    random: &mut Random,
) -> Result<Option<Split>> {
    splitter.block.prepare(candidates)?;
    let mut best: Option<(f64, Split, View)> = None;
    let mut offer = |purity: Option<f64>, column: u32, (cut, threshold), view: View| {
        if let Some(purity) = purity.filter(|&purity| best.is_none_or(|(best, ..)| purity > best)) {
            best = Some((purity, Split { column, cut, neighbours: (cut, cut), threshold }, view));
        }
    };
    for &column in candidates {
        if splitter.block.place(column).is_none() {
            buffer::push(&mut splitter.sparse.candidates, column)?;
            continue;
        }
        let ranked = splitter.block.column(column);
        let view = random_view(ranked, random);
        splitter.keys.order(node, ranked, view)?;
        if splitter.keys.low < splitter.keys.high {
            let cut = random_cut(splitter, node, ranked, random);
            node.count_up_to(&splitter.keys.keys, cut.0, &mut splitter.left);
            offer(purity_if_allowed(splitter, node, min_leaf), column, cut, view);
        }
    }
    if !splitter.sparse.candidates.is_empty() {
        splitter.sparse.load(node, splitter.block)?;
        for candidate in splitter.sparse.loaded(splitter.block) {
            let present = candidate.ranks(node).filter(|&rank| rank < candidate.ranked.distinct);
            let (Some(low), Some(high)) = (present.clone().min(), present.max()) else { continue };
            let (low, high) = (low as i32, high as i32);
            // One value can only be parted from the missing ones.
            let (view, cut) = match low == high {
                true => (View::Values, (low, None)),
                false => {
                    let by_value = cut_by_value(candidate.ranked, low, high, random);
                    (
                        random_view(candidate.ranked, random),
                        by_value.unwrap_or_else(|| cut_by_key(low, high, random)),
                    )
                }
            };
            candidate.count_up_to(node, view, cut.0, &mut splitter.left);
            offer(purity_if_allowed(splitter, node, min_leaf), candidate.column, cut, view);
        }
    }

    let Some((_, split, view)) = best else { return Ok(None) };
    let ranked = splitter.block.column(split.column);
    if ranked.is_sparse() {
        return Ok(Some(Split {
            threshold: split.threshold,
            ..splitter.sparse_split(node, split.column, view, split.cut)?
        }));
    }
    splitter.keys.order(node, ranked, view)?;
    Ok(Some(Split { neighbours: node.keys_around(splitter.keys(), split.cut), ..split }))
}

fn purity_if_allowed(splitter: &Splitter, node: &Node, min_leaf: u32) -> Option<f64> {
    let left: u32 = splitter.left[..node.runs.len()].iter().map(|part| part.draws).sum();
    (left.min(node.draws - left) >= min_leaf).then(|| splitter.purity(node))
}

/// Uniform in the node's values where they have a finite range, and in its keys otherwise.
fn random_cut(splitter: &Splitter, node: &Node, ranked: &Ranked, random: &mut Random) -> Cut {
    let (mut low, mut high) = (splitter.keys.low, splitter.keys.high);
    match splitter.keys.missing {
        _ if ranked.categorical => return cut_by_key(low, high, random),
        Some(missing) if missing == low => low = node.keys_around(&splitter.keys.keys, low).1,
        Some(_) => high = node.keys_around(&splitter.keys.keys, high - 1).0,
        None => {}
    }
    cut_by_value(ranked, low, high, random)
        .unwrap_or_else(|| cut_by_key(splitter.keys.low, splitter.keys.high, random))
}

/// The key up to which entries go left, and the value that was drawn, if one was.
type Cut = (i32, Option<f64>);

fn random_view(ranked: &Ranked, random: &mut Random) -> View {
    match ranked {
        Ranked { categorical: true, .. } => View::Shuffled(random.next_u64()),
        Ranked { has_missing: true, .. } if random.random() => View::MissingFirst,
        _ => View::Values,
    }
}

fn cut_by_key(low: i32, high: i32, random: &mut Random) -> Cut {
    (low + below(random, (high - low) as usize) as i32, None)
}

/// `None` unless the values of these ranks differ by a finite amount.
fn cut_by_value(ranked: &Ranked, low: i32, high: i32, random: &mut Random) -> Option<Cut> {
    let values = &ranked.values[low as usize..=high as usize];
    let (least, greatest) = (values[0], values[values.len() - 1]);
    let at = least + (greatest - least) * random.random::<f64>();
    let cut = low + values.partition_point(|&value| value <= at) as i32 - 1;
    (least..greatest).contains(&at).then_some((cut, Some(at)))
}
