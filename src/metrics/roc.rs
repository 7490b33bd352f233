//! How well scores rank one class above another.

use serde::{Deserialize, Serialize};

use super::{check_scores, row_weights};
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;

/// The result of calling a row positive when its score is at least `threshold`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RocPoint {
    /// One of the scores.
    pub threshold: f64,
    /// The share of the negatives called positive.
    pub false_positive_rate: f64,
    /// The share of the positives called positive.
    pub true_positive_rate: f64,
    /// The share of the rows called positive that are.
    pub precision: f64,
}

/// The receiver operating characteristic of two classes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roc {
    /// One point for each distinct score, highest first. The curve's origin is left out.
    pub points: Vec<RocPoint>,
    /// The chance that a positive outscores a negative, a tie counting half.
    pub auc: f64,
    /// The precision at each point, weighted by the recall that it adds.
    pub average_precision: f64,
}

impl Roc {
    /// Takes one score a row, higher for positives. Both classes must have rows.
    pub fn new(is_positive: &[bool], scores: &[f64], weights: Option<&[f64]>) -> Result<Self> {
        let rows = is_positive.len();
        ensure!(scores.len() == rows, Argument, "{} scores for {rows} rows", scores.len());
        check_scores(scores)?;
        let weight = row_weights(weights, rows)?;
        let mut ranked =
            buffer::collect(scores.iter().copied().zip(0..).filter(|&(_, row)| weight(row) > 0.0))?;
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let add = |mut sums: [f64; 2], &(_, row): &(f64, usize)| {
            sums[usize::from(is_positive[row])] += weight(row);
            sums
        };
        let [negatives, positives] = ranked.iter().fold([0.0; 2], add);
        ensure!(negatives > 0.0 && positives > 0.0, Data, "a ROC curve needs rows of both classes");

        let mut roc = Self { points: Vec::new(), auc: 0.0, average_precision: 0.0 };
        let (mut called, mut last_fpr, mut last_tpr) = ([0.0; 2], 0.0, 0.0);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            called = tied.iter().fold(called, add);
            let (fpr, tpr) = (called[0] / negatives, called[1] / positives);
            let precision = called[1] / (called[0] + called[1]);
            roc.auc += (fpr - last_fpr) * (tpr + last_tpr) / 2.0;
            roc.average_precision += (tpr - last_tpr) * precision;
            let point = RocPoint {
                threshold: tied[0].0,
                false_positive_rate: fpr,
                true_positive_rate: tpr,
                precision,
            };
            buffer::push(&mut roc.points, point)?;
            (last_fpr, last_tpr) = (fpr, tpr);
        }
        Ok(roc)
    }
}
