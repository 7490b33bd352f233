//! Prediction: the flat layout of a forest, the kernels that walk it, and the one loop over batches of rows.

mod batch;
mod builder;
mod forest;
mod node;
mod stored;
mod top_levels;
mod tree;
mod vote;
mod walk;

pub(crate) use batch::Batches;
pub(crate) use forest::Forest;
#[cfg(feature = "io")]
pub(crate) use node::WHOLE;
pub(crate) use tree::Tree;
pub(crate) use vote::{Shares, Votes};
pub(crate) use walk::Walker;
