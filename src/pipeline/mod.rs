//! The one path from a table and options to a model: options become a [`Plan`], and that a model.

mod applicable;
mod calibrate;
mod held_out;
mod learn;
mod options;
mod plan;
mod scored;
mod train;
mod tune;

pub(crate) use applicable::Purpose;
pub use options::{Classifier, TrainOptions};
pub(crate) use plan::Plan;
pub use train::{train, train_on_columns};
