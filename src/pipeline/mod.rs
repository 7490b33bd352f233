//! The one path from a table and options to a model.

mod calibrate;
mod options;
mod threshold;
mod train;

pub use options::{Classifier, TrainOptions};
pub(crate) use train::{fit, positive_class, run};
pub use train::{train, train_on_columns};
