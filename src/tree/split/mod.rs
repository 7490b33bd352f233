//! Finding a node's split.
//!
//! The search is chosen by the node's shape and the job, never by the instruction set.

mod best;
mod gather;
mod keys;
mod kinds;
mod lanes;
mod random;
mod small;
mod small_kernel;
mod small_words;
mod sorted;
mod sparse;
mod splitter;
mod tiles;

use keys::View;
pub(super) use keys::threshold;
pub(super) use kinds::Split;
pub(crate) use kinds::{CutSearch, Rule};
use small_kernel::Kernel;
pub(super) use splitter::Splitter;
#[cfg(test)]
pub(super) use tiles::EXHAUSTIVE;

use super::candidates::ColumnPool;
use super::node::{Node, SLACK};
use crate::Result;
use crate::exec::buffer;
use crate::exec::random::Random;

/// The best split on `count` more of the `pool` that leaves `min_leaf` draws on each side. Of equals, the first wins.
#[inline(always)]
pub(super) fn find(
    splitter: &mut Splitter,
    node: &Node,
    pool: &mut ColumnPool,
    count: usize,
    min_leaf: u32,
    random: &mut Random,
) -> Result<Option<Split>> {
    buffer::grow(&mut splitter.keys.keys, node.len + SLACK)?;
    buffer::grow(&mut splitter.listed, node.len + SLACK)?;
    let Splitter { small, block, criterion, keys, listed, left, .. } = splitter;
    if let Some(small) = small.as_mut().filter(|_| Kernel::takes(node, *criterion)) {
        let buffers = small::Buffers { keys: keys.by_value(), listed, left };
        return Ok(small.find(block, *criterion, node, pool.draw(count, random), min_leaf, buffers));
    }
    find_in_any_node(splitter, node, pool, count, min_leaf, random)
}

fn find_in_any_node(
    splitter: &mut Splitter,
    node: &Node,
    pool: &mut ColumnPool,
    count: usize,
    min_leaf: u32,
    random: &mut Random,
) -> Result<Option<Split>> {
    splitter.sparse.candidates.clear();
    let split = match splitter.search {
        CutSearch::Random => random::best_cut(splitter, node, pool.draw(count, random), min_leaf, random)?,
        _ => best::best_cut(splitter, node, pool, count, min_leaf, random)?,
    };
    let Some(mut split) = split else { return Ok(None) };
    // "Missing or not" is stored with the missing values last, where no threshold has to lie below −∞.
    if let Some(missing) = splitter.keys.missing.filter(|&key| split.neighbours.0 == key) {
        splitter.keys.order(node, splitter.block.column(split.column), View::Values)?;
        split.cut = splitter.keys.missing.unwrap_or(missing) - 1;
        split.neighbours = node.keys_around(splitter.keys(), split.cut);
    }
    node.count_up_to(&splitter.keys.keys, split.cut, &mut splitter.left);
    Ok(Some(split))
}
