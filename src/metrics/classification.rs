//! How often predicted classes are the true ones.

use serde::{Deserialize, Serialize};

use super::row_weights;
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;

/// How one class fares.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassRates {
    /// The weight of its rows.
    pub support: f64,
    /// The share of its rows that were found. `None` if it has no rows.
    pub recall: Option<f64>,
    /// The share of its predictions that were right. `None` if it was never predicted.
    pub precision: Option<f64>,
}

/// The rates of a set of predictions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classification {
    /// The share of rows predicted rightly.
    pub accuracy: f64,
    /// The mean recall of the classes that have rows.
    pub balanced_accuracy: f64,
    /// Each class's rates, by class index.
    pub classes: Vec<ClassRates>,
}

impl Classification {
    /// Compares class indexes, which are below `classes`.
    pub fn new(truth: &[u32], predicted: &[u32], classes: usize, weights: Option<&[f64]>) -> Result<Self> {
        let rows = truth.len();
        ensure!(predicted.len() == rows, Argument, "{} predictions for {rows} rows", predicted.len());
        let weight = row_weights(weights, rows)?;
        let mut tallies = buffer::filled(Tally::default(), classes)?;
        for (row, (&actual, &guess)) in truth.iter().zip(predicted).enumerate() {
            let highest = actual.max(guess) as usize;
            ensure!(highest < classes, Argument, "row {row} has class {highest}, but there are {classes}");
            tallies[actual as usize].actual += weight(row);
            tallies[guess as usize].guessed += weight(row);
            if actual == guess {
                tallies[actual as usize].right += weight(row);
            }
        }
        let total: f64 = tallies.iter().map(|tally| tally.actual).sum();
        ensure!(total > 0.0, Data, "there are no rows to score");
        let classes = buffer::collect(tallies.iter().map(Tally::rates))?;
        let recalls = classes.iter().filter_map(|class| class.recall);
        Ok(Self {
            accuracy: tallies.iter().map(|tally| tally.right).sum::<f64>() / total,
            balanced_accuracy: recalls.clone().sum::<f64>() / recalls.count() as f64,
            classes,
        })
    }
}

#[derive(Clone, Default)]
struct Tally {
    actual: f64,
    guessed: f64,
    right: f64,
}

impl Tally {
    fn rates(&self) -> ClassRates {
        let share_of = |whole: f64| (whole > 0.0).then(|| self.right / whole);
        ClassRates { support: self.actual, recall: share_of(self.actual), precision: share_of(self.guessed) }
    }
}
