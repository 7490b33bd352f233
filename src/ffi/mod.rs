//! The C interface. Each function checks its arguments, calls the safe API, and does nothing else.
//!
//! The doc comments of the public items here become `include/rfms.h`, and `conventions.h` its opening.

#![allow(non_camel_case_types, reason = "these are the names that C sees")]
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "entry points only hand their pointers to `args` and `record`, under the header's contract"
)]

mod args;
#[cfg(feature = "cli")]
mod command;
mod dataset;
mod dataset_info;
mod error;
mod evaluation;
mod explanation;
#[cfg(feature = "io")]
mod files;
mod found_columns;
mod gallery;
mod gallery_options;
mod library;
mod matching;
mod matrix;
mod metrics;
mod model;
mod model_info;
mod monitor;
mod options;
mod prediction;
mod predictor;
mod protocol;
mod ranking;
mod record;
#[cfg(feature = "io")]
mod report;
mod screen_options;
mod search;
mod synth;
#[cfg(feature = "io")]
mod text_column;
mod train_options;
mod upkeep;
