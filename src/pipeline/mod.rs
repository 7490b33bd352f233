//! The one path from a table and options to a model: options become a [`Plan`], and that a model.
//!
//! `applicable` refuses the options that would do nothing, and `plan` resolves the rest. `train` then takes the steps in
//! turn: `learn` selects columns and fits the learner, `held_out` gets
//! out-of-bag or cross-validated scores, and `tune` fits the calibration and the threshold to those and reports rates.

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
pub(crate) use train::{fit, prepare};
pub use train::{train, train_on_columns};
