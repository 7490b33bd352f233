//! Prediction: the flat layout of a forest, and the kernels that walk it.

mod builder;
mod forest;
mod node;
mod sparse_row;
mod stored;
mod top_levels;
mod tree;
mod vote;
mod walk;
mod zero_paths;

pub(crate) use builder::lay_out;
pub(crate) use forest::Forest;
#[cfg(feature = "io")]
pub(crate) use node::WHOLE;
pub(crate) use tree::Tree;
pub(crate) use vote::{Shares, Votes, predict, predict_in_parts, predict_two_classes};
pub(crate) use walk::{MOST_LONE_COLUMNS, Walker};
