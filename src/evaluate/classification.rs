//! Measuring a way of training, over folds or on a test set.

use std::collections::HashMap;

use super::overlap::unseen_rows;
use crate::data::{Dataset, Folds};
use crate::exec::{Exec, buffer, random};
use crate::metrics::{Classification, Roc};
use crate::model::{Inputs, Model, Rows, Wanted};
use crate::options::{Options, options};
use crate::pipeline::{self, Plan, Purpose, TrainOptions};
use crate::{Monitor, Result};

options! {
    /// How a way of training is evaluated.
    pub struct EvaluateOptions {
        /// The number of folds. They keep the classes' shares, and never divide a group. Rows with times are
        /// tested in so many periods after their first third.
        folds: usize = 5, 2.0..=1e6;
    }
    include {
        /// What each fold trains.
        train: TrainOptions;
    }
}

/// How a way of training does on rows that it did not see. Folds are pooled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The rows that were predicted.
    pub rows: usize,
    /// The rows of a test set that were left out, being copies of training rows.
    pub repeated_rows: usize,
    /// The labels: those of the training data, then any that only the test rows have.
    pub classes: Vec<String>,
    /// The index of the class to detect.
    pub positive: usize,
    /// Accuracy, and each class's rates. The balanced accuracy is NaN if just one of the classes was tested.
    pub rates: Classification,
    /// For two classes that both have test rows, the curve of the positive class's probability.
    pub roc: Option<Roc>,
    /// The notes of the models that were trained, each once.
    pub notes: Vec<String>,
}

impl Evaluation {
    /// For two classes, the share of the positive rows that were flagged.
    pub fn tpr(&self) -> Option<f64> {
        (self.classes.len() == 2).then(|| self.rates.classes[self.positive].recall)?
    }

    /// For two classes, the share of the other rows that were not flagged.
    pub fn tnr(&self) -> Option<f64> {
        (self.classes.len() == 2).then(|| self.rates.classes[1 - self.positive].recall)?
    }
}

/// Cross-validates. Screening and every tuning step happen inside each fold.
pub fn evaluate(data: &Dataset, options: &EvaluateOptions, monitor: &Monitor) -> Result<Evaluation> {
    options.validate()?;
    let plan = Plan::new(data, None, &options.train, Purpose::Classification)?;
    plan.run(data, monitor, |exec| {
        let data = pipeline::prepare(&plan, data, true, exec)?;
        data.refuse_derived("every rate", "evaluate")?;
        let plan = plan.with_final_positive(&data)?;
        let mut random = random::stream(options.train.run.random_seed, &[u64::MAX - 1]);
        let folds = Folds::for_estimate(&data, options.folds, &mut random)?;
        let mut pooled = PooledPredictions::new(&data, plan.positive)?;
        pooled.notes.extend(folds.note().or(data.blocks_note()));
        for fold in 0..folds.count() {
            let (training, test) = folds.split(fold)?;
            let model = pipeline::fit(&plan, &data.select_rows(&training)?, exec)?;
            pooled.test(&model, &data.select_rows(&test)?, exec)?;
        }
        pooled.finish()
    })
}

/// Trains on `training`, or on the given `columns` of it, and predicts the rows of `test` that are not among those.
pub fn evaluate_on(
    training: &Dataset,
    columns: Option<&[usize]>,
    test: &Dataset,
    options: &TrainOptions,
    monitor: &Monitor,
) -> Result<Evaluation> {
    let plan = Plan::new(training, columns, options, Purpose::Classification)?;
    plan.run(training, monitor, |exec| {
        let test = test.learnable()?;
        let prepared = pipeline::prepare(&plan, training, false, exec)?;
        let plan = plan.with_final_positive(&prepared)?;
        let mut pooled = PooledPredictions::new(training, plan.positive)?;
        let model = pipeline::fit(&plan, &prepared, exec)?;
        // Rows may agree by chance in the few columns that a screen keeps.
        let all = Inputs::new(prepared.schema(), prepared.columns_except(&plan.excluded)?)?;
        let inputs =
            if columns.is_none() && all.check_table(test.schema()).is_ok() { &all } else { model.inputs() };
        let unseen = unseen_rows(&prepared, &test, inputs, exec)?;
        let repeated_rows = test.rows() - unseen.len();
        if repeated_rows > 0 {
            let rows = test.rows();
            pooled.notes.push(format!(
                "{repeated_rows} of the {rows} test rows are training rows, and were left out."
            ));
        }
        pooled.test(&model, &test.select_rows(&unseen)?, exec)?;
        Ok(Evaluation { repeated_rows, ..pooled.finish()? })
    })
}

/// The predictions so far.
#[derive(Default)]
struct PooledPredictions {
    classes: Vec<String>,
    positive: usize,
    truth: Vec<u32>,
    predicted: Vec<u32>,
    scores: Vec<f64>,
    weights: Vec<f64>,
    notes: Vec<String>,
}

impl PooledPredictions {
    fn new(training: &Dataset, positive: usize) -> Result<Self> {
        let labels = training.required_labels()?;
        let classes = buffer::collect(
            (0..labels.classes().count()).map(|class| labels.classes().name(class).into_owned()),
        )?;
        Ok(Self { classes, positive, ..Self::default() })
    }

    fn test(&mut self, model: &Model, test: &Dataset, exec: &Exec) -> Result<()> {
        let labels = test.required_labels()?;
        let mut places: HashMap<String, u32> = self.classes.iter().cloned().zip(0..).collect();
        let indexes = buffer::collect((0..labels.classes().count()).map(|class| {
            *places.entry(labels.classes().name(class).into_owned()).or_insert_with_key(|label| {
                self.classes.push(label.clone());
                self.classes.len() as u32 - 1
            })
        }))?;
        let results = model.inference()?.predict_rows(
            Rows::Table(test),
            Wanted::Top(1),
            1,
            exec,
            |probabilities, result| {
                result[0] = (model.decision.label(probabilities).class, probabilities.all[self.positive]);
                Ok(())
            },
        )?;
        for (row, (predicted, score)) in results.into_iter().enumerate() {
            buffer::push(&mut self.truth, indexes[labels.indexes()[row] as usize])?;
            buffer::push(&mut self.predicted, predicted)?;
            buffer::push(&mut self.scores, score)?;
            buffer::push(&mut self.weights, test.weights().map_or(1.0, |weights| weights[row]))?;
        }
        // Where each fold's own rates came from would be mistaken for the evaluation's.
        let is_fresh =
            |note: &&String| !self.notes.contains(note) && !note.starts_with("The rates come from");
        let fresh: Vec<String> = model.report.notes.iter().filter(is_fresh).cloned().collect();
        self.notes.extend(fresh);
        Ok(())
    }

    fn finish(mut self) -> Result<Evaluation> {
        let mut rates =
            Classification::new(&self.truth, &self.predicted, self.classes.len(), Some(&self.weights))?;
        let is_positive = buffer::collect(self.truth.iter().map(|&class| class as usize == self.positive))?;
        let has_both = self.classes.len() == 2 && is_positive.contains(&true) && is_positive.contains(&false);
        let roc = has_both.then(|| Roc::new(&is_positive, &self.scores, Some(&self.weights))).transpose()?;
        let untested = self.classes.iter().zip(&rates.classes).filter(|(_, rates)| rates.recall.is_none());
        let (missing, first) = (untested.clone().count(), untested.map(|(label, _)| label).next());
        if let Some(label) = first {
            let tested = self.classes.len() - missing;
            self.notes.push(if tested == 1 {
                // One class's recall says nothing of how the classes are told apart.
                rates.balanced_accuracy = f64::NAN;
                format!(
                    "No test row has the label '{label}', so its rate and the balanced accuracy are unknown."
                )
            } else {
                format!(
                    "The rates cover {tested} of the {} classes: no test row has the label '{label}'{}.",
                    self.classes.len(),
                    if missing > 1 { ", among others" } else { "" }
                )
            });
        }
        Ok(Evaluation {
            rows: self.truth.len(),
            repeated_rows: 0,
            classes: self.classes,
            positive: self.positive,
            rates,
            roc,
            notes: self.notes,
        })
    }
}
