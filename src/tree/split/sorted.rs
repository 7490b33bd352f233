//! The exact search over a few entries, which settles a cut that coarse codes found.

use crate::tree::Criterion;
use crate::tree::node::{Node, Part};

/// The most entries that are sorted. Narrowing the range with the kernel is faster above it.
pub(super) const MOST: usize = super::tiles::EXHAUSTIVE;

/// The best cut at the key of one of `entries`, which are all those in some range of keys.
/// `left` holds each run's entries below that range, and is used up.
pub(super) fn best_cut(
    node: &Node,
    keys: &[i32],
    entries: &[u32],
    left: &mut [Part],
    criterion: Criterion,
    min_leaf: u32,
) -> Option<i32> {
    let mut sorted = [(0, 0, 0); MOST];
    let mut run = 0;
    for (slot, &entry) in sorted.iter_mut().zip(entries) {
        run += node.runs[run..].iter().take_while(|run| run.end <= entry).count();
        *slot = (keys[entry as usize], run as u32, node.weight(entry as usize));
    }
    let sorted = &mut sorted[..entries.len()];
    sorted.sort_unstable_by_key(|&(key, ..)| key);

    let mut below = criterion.side(left.iter().map(|part| part.draws));
    let mut above = criterion.side(left.iter().zip(node.runs).map(|(part, run)| run.draws - part.draws));
    let mut best = (f64::NEG_INFINITY, None);
    for (position, &(key, run, weight)) in sorted.iter().enumerate() {
        let (all, moved) = (node.runs[run as usize].draws, &mut left[run as usize].draws);
        criterion.update(&mut below, *moved, *moved + weight);
        criterion.update(&mut above, all - *moved, all - *moved - weight);
        *moved += weight;
        let ends_its_key = sorted.get(position + 1).is_none_or(|next| next.0 != key);
        if ends_its_key && below.draws.min(above.draws) >= min_leaf {
            let purity = criterion.purity(below) + criterion.purity(above);
            best = if purity > best.0 { (purity, Some(key)) } else { best };
        }
    }
    best.1
}
