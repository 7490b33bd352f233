//! The one tree grower, for screening and for classification.
//!
//! A value's *rank* is its place among its column's distinct values, and its *code* the top byte of that. The search
//! compares codes, and then refines the best cut on *keys*: ranks, or the order that a node gives categories.
//!
//! A tree's sample is a number of *draws* of each row. In a node, a drawn row is an *entry* with its draws as its
//! weight, and the entries of one class form a *run*.

mod block;
mod candidates;
mod criterion;
mod grow;
mod node;
mod options;
mod sample;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use block::{Block, STRIP};
pub use criterion::Criterion;
pub(crate) use grow::{Extension, Grower, GrownNode, GrownTree, GrowthPlan};
pub use options::{Depth, GrowthOptions, Subfeatures};
pub(crate) use options::{Limits, MAX_TREES};
pub(crate) use sample::{Draw, Sampler};
pub(crate) use split::{CutSearch, Rule};
