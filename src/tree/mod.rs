//! The one tree grower, for screening and for classification.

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
pub(crate) use split::{Rule, Search};
