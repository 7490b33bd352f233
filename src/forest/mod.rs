//! Training forests, with their out-of-bag scores and importance.

mod fit;
mod grow;
mod importance;
mod kinds;
mod options;
mod out_of_bag;
mod smoothing;
mod trial;

pub(crate) use fit::{Recipe, fit, fit_like};
pub use importance::Importance;
pub use kinds::TreeKind;
pub use options::{ClassWeights, ForestOptions, ImbalanceThreshold, Sampling};
pub(crate) use out_of_bag::{HeldOutShares, OutOfBag};

pub(crate) use crate::serve::Forest;
