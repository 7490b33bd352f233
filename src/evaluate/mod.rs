//! Training and measuring whole pipelines. Whatever is chosen or tuned is chosen inside each fold.

mod biometric;
mod classification;
mod overlap;

pub use biometric::{
    BiometricEvaluation, ColumnErrors, ForgeryRates, Interval, ProtocolOptions, SubgroupRates,
    evaluate_biometric,
};
pub use classification::{EvaluateOptions, Evaluation, evaluate, evaluate_on};

pub use crate::pipeline::{Classifier, TrainOptions, train, train_on_columns};
