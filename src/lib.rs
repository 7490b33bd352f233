//! Random forest-based multiround screening, forests for imbalanced classes, and biometric matching.
//!
//! ```
//! use rfms::{Monitor, Options, Rows, ScreenOptions, TrainOptions, synth::SynthOptions};
//!
//! let monitor = Monitor::default();
//! let people = SynthOptions { n_classes: 10, n_features_out: 300, ..SynthOptions::default() };
//! let data = rfms::synth::synth(&people, &monitor)?.dataset;
//!
//! let options = ScreenOptions { reduced_size: Some(20), ..ScreenOptions::default() };
//! assert_eq!(rfms::screen(&data, &options, &monitor)?.kept.len(), 20);
//!
//! // Screening inside training keeps the reported rates honest.
//! let mut options = TrainOptions::default();
//! options.set("screen", "20")?;
//! let model = rfms::train(&data, &options, &monitor)?;
//! let labels = model.top(Rows::Table(&data), 1, 0, &monitor)?;
//! assert_eq!(labels[0].class, data.labels().unwrap().indexes()[0]);
//! # Ok::<(), rfms::Error>(())
//! ```

#[cfg(feature = "cli")]
pub mod cli;
pub mod data;
mod error;
pub mod evaluate;
mod exec;
mod ffi;
pub mod forest;
#[cfg(feature = "io")]
pub mod io;
mod lda;
mod linalg;
pub mod matcher;
pub mod metrics;
pub mod model;
pub mod options;
mod pipeline;
mod plda;
#[cfg(feature = "io")]
pub mod report;
pub mod screen;
mod serve;
mod shap;
pub mod store;
pub mod synth;
pub mod tree;

pub use data::{Dataset, Labels, Matrix, Order};
pub use error::{Error, Result};
pub use evaluate::{EvaluateOptions, TrainOptions, evaluate, train};
pub use exec::{Cancel, Monitor, Progress, Stage, simd_level};
pub use model::{Model, Rows};
pub use ndarray;
pub use options::Options;
pub use screen::{Ranking, ScreenOptions, screen};
