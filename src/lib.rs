//! Random forest-based multiround screening, forests for imbalanced classes, and biometric matching.

pub mod data;
mod error;
mod exec;
#[cfg(feature = "io")]
pub mod io;
mod linalg;
pub mod matcher;
pub mod metrics;
pub mod options;
pub mod store;
pub mod synth;
mod tree;

pub use data::{Dataset, Labels, Matrix, Order};
pub use error::{Error, Result};
pub use exec::{Cancel, Monitor, Progress, Stage, simd_level};
pub use options::Options;
