//! Training forests, with their out-of-bag scores and importance.

mod fit;
mod importance;
mod options;
mod out_of_bag;
mod smoothing;

pub(crate) use fit::Recipe;
pub use importance::Importance;
pub use options::{ClassWeights, ForestOptions, ImbalanceThreshold, Sampling};
pub(crate) use out_of_bag::{HeldOut, OutOfBag};

pub(crate) use crate::serve::{Forest, Walker};
