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
    // A key, above the entry's place in `entries`.
    let (mut sorted, mut runs, mut run) = ([0_u64; MOST], [0; MOST], 0);
    for (place, &entry) in entries.iter().enumerate() {
        run += node.runs[run..].iter().take_while(|run| run.end <= entry).count();
        (sorted[place], runs[place]) =
            (u64::from((keys[entry as usize] ^ i32::MIN) as u32) << 32 | place as u64, run);
    }
    let sorted = &mut sorted[..entries.len()];
    sorted.sort_unstable();

    let mut below = criterion.side(left.iter().map(|part| part.draws));
    let mut above = criterion.side(left.iter().zip(node.runs).map(|(part, run)| run.draws - part.draws));
    let mut best = (f64::NEG_INFINITY, None);
    for (position, &item) in sorted.iter().enumerate() {
        let (entry, run) = (entries[item as u32 as usize] as usize, runs[item as u32 as usize]);
        let (key, weight) = (keys[entry], node.weight(entry));
        let (all, moved) = (node.runs[run].draws, &mut left[run].draws);
        criterion.update(&mut below, *moved, *moved + weight);
        criterion.update(&mut above, all - *moved, all - *moved - weight);
        *moved += weight;
        let ends_its_key = sorted.get(position + 1).is_none_or(|next| next >> 32 != item >> 32);
        if ends_its_key && below.draws.min(above.draws) >= min_leaf {
            let purity = criterion.purity(below) + criterion.purity(above);
            best = if purity > best.0 { (purity, Some(key)) } else { best };
        }
    }
    best.1
}
