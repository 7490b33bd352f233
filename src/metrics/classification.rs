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
        let mut totals = buffer::filled(ClassTotals::default(), classes)?;
        for (row, (&actual, &predicted_class)) in truth.iter().zip(predicted).enumerate() {
            let highest = actual.max(predicted_class) as usize;
            ensure!(highest < classes, Argument, "row {row} has class {highest}, but there are {classes}");
            totals[actual as usize].actual += weight(row);
            totals[predicted_class as usize].predicted_as += weight(row);
            if actual == predicted_class {
                totals[actual as usize].right += weight(row);
            }
        }
        let total: f64 = totals.iter().map(|class| class.actual).sum();
        ensure!(total > 0.0, Data, "there are no rows to score");
        let classes = buffer::collect(totals.iter().map(ClassTotals::rates))?;
        let recalls = classes.iter().filter_map(|class| class.recall);
        Ok(Self {
            accuracy: totals.iter().map(|class| class.right).sum::<f64>() / total,
            balanced_accuracy: recalls.clone().sum::<f64>() / recalls.count() as f64,
            classes,
        })
    }

    /// The same, where `mix` may give a class and its share of new rows. Supports stay those of these rows.
    pub(crate) fn at_prevalence(
        truth: &[u32],
        predicted: &[u32],
        classes: usize,
        weights: &[f64],
        mix: Option<(usize, f64)>,
    ) -> Result<Self> {
        let plain = Self::new(truth, predicted, classes, Some(weights))?;
        let Some((class, share)) = mix else { return Ok(plain) };
        let (own, all) = (plain.classes[class].support, weights.iter().sum::<f64>());
        let factor =
            |actual: u32| if actual as usize == class { share / own } else { (1.0 - share) / (all - own) };
        let weights =
            buffer::collect(truth.iter().zip(weights).map(|(&actual, weight)| weight * factor(actual)))?;
        let mut mixed = Self::new(truth, predicted, classes, Some(&weights))?;
        mixed.classes.iter_mut().zip(plain.classes).for_each(|(mixed, plain)| mixed.support = plain.support);
        Ok(mixed)
    }
}

/// The weight of the rows that are of one class, that were predicted as it, and both.
#[derive(Clone, Default)]
struct ClassTotals {
    actual: f64,
    predicted_as: f64,
    right: f64,
}

impl ClassTotals {
    fn rates(&self) -> ClassRates {
        let share_of = |whole: f64| (whole > 0.0).then(|| self.right / whole);
        ClassRates {
            support: self.actual,
            recall: share_of(self.actual),
            precision: share_of(self.predicted_as),
        }
    }
}
