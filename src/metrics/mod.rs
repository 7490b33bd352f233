//! Figures of merit: predictions or scores in, rates and curves out.

mod classification;
mod identification;
mod roc;
mod standard_error;
mod verification;

pub use classification::{ClassRates, Classification};
pub use identification::Searches;
pub use roc::{Roc, RocPoint};
pub(crate) use standard_error::{are_enough_rows, standard_error};
pub use verification::{Comparisons, Det, DetPoint};

use crate::Result;
use crate::error::{ensure, fail};

/// The weight of each of `rows` rows: 1 where there are no weights.
fn row_weights(weights: Option<&[f64]>, rows: usize) -> Result<impl Fn(usize) -> f64> {
    if let Some(weights) = weights {
        ensure!(weights.len() == rows, Argument, "{} weights for {rows} rows", weights.len());
        if let Some(row) = weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
            fail!(Data, "the weight of row {row} is negative or not finite");
        }
    }
    Ok(move |row: usize| weights.map_or(1.0, |weights| weights[row]))
}

fn check_scores(scores: &[f64]) -> Result<()> {
    match scores.iter().position(|score| score.is_nan()) {
        Some(position) => fail!(Data, "score {position} is not a number"),
        None => Ok(()),
    }
}
