//! The exact search over a few entries, which settles a cut that coarse codes found.

use crate::exec::simd::vectorized;
use crate::tree::Criterion;
use crate::tree::node::{Node, Part};

/// The most entries that are sorted. Narrowing the range with the kernel is faster above it.
pub(super) const MOST: usize = super::tiles::EXHAUSTIVE;

/// The best cut at the key of one of `entries`, which are all those in some range of keys.
/// `left` holds each run's entries below that range, and is used up.
pub(super) fn best_cut(
    node: &Node,
    keys: &[i32],
    entries: &[i32],
    left: &mut [Part],
    criterion: Criterion,
    min_leaf: u32,
) -> Option<i32> {
    // An entry's place is the number of smaller keys, and of equal ones before it. Counting them has no branch.
    let (mut own_keys, mut places) = ([i32::MAX; MOST], [0; MOST]);
    for (key, &entry) in own_keys.iter_mut().zip(entries) {
        *key = keys[entry as usize];
    }
    vectorized!(node.kernels, _simd => {
        for (other, &other_key) in (0..).zip(&own_keys[..entries.len()]) {
            for own in 0..MOST {
                places[own] += i32::from(other_key - i32::from(other < own as i32) < own_keys[own]);
            }
        }
    });
    // Each entry's key, weight and run.
    let (mut sorted, mut run) = ([(0, 0, 0); MOST], 0);
    for ((&entry, key), place) in entries.iter().zip(own_keys).zip(places) {
        run += node.runs[run..].iter().take_while(|run| run.end <= entry as u32).count();
        sorted[place as usize] = (key, node.weight(entry as usize), run as u32);
    }
    let sorted = &sorted[..entries.len()];

    let mut below = criterion.side(left.iter().map(|part| part.draws));
    let mut above = criterion.side(left.iter().zip(node.runs).map(|(part, run)| run.draws - part.draws));
    let mut best = (f64::NEG_INFINITY, None);
    for (position, &(key, weight, run)) in sorted.iter().enumerate() {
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
