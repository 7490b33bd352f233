//! How precisely held-out rows measure a balanced accuracy.

/// Of a balanced accuracy from so many `rows` of each class, if every class has this `recall`.
pub(crate) fn standard_error(rows: impl Iterator<Item = u32> + Clone, recall: f64) -> f64 {
    let variances = rows.map(|rows| recall * (1.0 - recall) / f64::from(rows));
    libm::sqrt(variances.clone().sum()) / variances.count() as f64
}

/// Whether further folds can be left out: the `rows` held out so far of each class, of which there must be
/// `classes`, measure a balanced accuracy well whatever the recalls are.
pub(crate) fn are_enough_rows(rows: &[u32], classes: usize) -> bool {
    const STANDARD_ERROR: f64 = 0.0125;
    let tested = rows.iter().copied().filter(|&rows| rows > 0);
    tested.clone().count() >= classes && standard_error(tested, 0.5) <= STANDARD_ERROR
}
