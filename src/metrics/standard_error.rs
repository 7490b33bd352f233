//! How precisely held-out rows measure a balanced accuracy.

/// No further fold is run once the [`worst_standard_error`] is down to this.
pub(crate) const ENOUGH_PRECISION: f64 = 0.0125;

/// Of a balanced accuracy from so many `rows` of each class, if every class has this `recall`.
pub(crate) fn standard_error(rows: impl Iterator<Item = u32> + Clone, recall: f64) -> f64 {
    let variances = rows.map(|rows| recall * (1.0 - recall) / f64::from(rows));
    libm::sqrt(variances.clone().sum()) / variances.count() as f64
}

/// The largest that any recalls could make it.
pub(crate) fn worst_standard_error(rows: impl Iterator<Item = u32> + Clone) -> f64 {
    standard_error(rows, 0.5)
}
