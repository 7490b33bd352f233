//! Random forest-based multiround screening, forests for imbalanced classes, and biometric matching.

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
mod linalg;
pub mod matcher;
pub mod metrics;
pub mod model;
pub mod options;
pub mod screen;
pub mod store;
pub mod synth;
pub mod tree;

pub use data::{Dataset, Labels, Matrix, Order};
pub use error::{Error, Result};
pub use evaluate::{EvaluateOptions, TrainOptions, evaluate, train};
pub use exec::{Cancel, Monitor, Progress, Stage, simd_level};
pub use model::{Model, Rows};
pub use options::Options;
pub use screen::{Ranking, ScreenOptions, screen};
