//! Training and measuring whole pipelines. Whatever is chosen or tuned is chosen inside each fold.

mod biometric;
mod calibrate;
mod classification;
mod options;
mod threshold;
mod train;

pub use biometric::{BiometricEvaluation, ProtocolOptions, evaluate_biometric};
pub use classification::{Evaluation, evaluate, evaluate_on};
pub use options::{Classifier, EvaluateOptions, TrainOptions};
pub use train::{train, train_on_columns};
