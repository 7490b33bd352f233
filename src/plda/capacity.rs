//! How large a model and its numbers may be.

/// The most columns that a matcher or a linear classifier takes. Its training time grows with their cube.
pub const MAX_COLUMNS: usize = 2_000;
/// The most axes that either keeps.
pub const MAX_AXES: usize = 512;
/// Rows handled together: enough to reuse a matrix, few enough to stay in the cache.
pub(crate) const BATCH: usize = 32;

/// Whether stored numbers are small enough that no score made from them overflows.
pub(crate) fn are_moderate(values: &[f32]) -> bool {
    // Without an early end, the loop is vectorised.
    values.iter().fold(true, |all, value| all & (value.abs() <= 1e12))
}
