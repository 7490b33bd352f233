//! What every job runs on: threads, progress, cancellation, fallible buffers, vector levels and
//! random streams.

pub(crate) mod buffer;
mod monitor;
mod pool;
pub(crate) mod random;
pub(crate) mod simd;

pub use monitor::{Cancel, Monitor, Progress, Stage};
pub(crate) use pool::Exec;
pub use simd::simd_level;
