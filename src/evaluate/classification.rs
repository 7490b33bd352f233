//! Measuring a way of training, over folds or on a test set.

use std::collections::HashMap;

use crate::data::{Dataset, Folds};
use crate::exec::{Exec, buffer, random};
use crate::metrics::{Classification, Roc};
use crate::model::{Model, Rows};
use crate::options::{Options, options};
use crate::pipeline::{TrainOptions, fit, positive_class, run};
use crate::{Monitor, Result};

options! {
    /// How a way of training is evaluated.
    pub struct EvaluateOptions {
        /// The number of folds. They keep the classes' shares, and never divide a group.
        folds: usize = 5, 2.0..=1e6;
    }
    include {
        /// What each fold trains.
        train: TrainOptions;
    }
}

/// How a way of training does on rows that it did not see. Folds are pooled.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// The rows that were predicted.
    pub rows: usize,
    /// The labels: those of the training data, then any that only the test rows have.
    pub classes: Vec<String>,
    /// The index of the class to detect.
    pub positive: usize,
    /// Accuracy, and each class's rates.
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
    run(data, &options.train, monitor, |exec| {
        let data = data.learnable()?;
        let folds = Folds::new(
            &data,
            options.folds,
            &mut random::stream(options.train.run.random_seed, &[u64::MAX - 1]),
        )?;
        let mut trials = Trials::new(&data, &options.train)?;
        for fold in 0..folds.count() {
            let (outside, inside) = folds.split(fold)?;
            let model = fit(&data.select_rows(&outside)?, None, &trials.options, exec)?;
            trials.test(&model, &data.select_rows(&inside)?, exec)?;
        }
        trials.finish()
    })
}

/// Trains on `training`, or on the given `columns` of it, and predicts `test`.
pub fn evaluate_on(
    training: &Dataset,
    columns: Option<&[usize]>,
    test: &Dataset,
    options: &TrainOptions,
    monitor: &Monitor,
) -> Result<Evaluation> {
    run(training, options, monitor, |exec| {
        let (training, test) = (training.learnable()?, test.learnable()?);
        let mut trials = Trials::new(&training, options)?;
        let mut model = fit(&training, columns, &trials.options, exec)?;
        model.report.notes.retain(|_| columns.is_none());
        trials.test(&model, &test, exec)?;
        trials.finish()
    })
}

/// The predictions so far.
struct Trials {
    options: TrainOptions,
    classes: Vec<String>,
    positive: usize,
    truth: Vec<u32>,
    predicted: Vec<u32>,
    scores: Vec<f64>,
    weights: Vec<f64>,
    notes: Vec<String>,
}

impl Trials {
    fn new(training: &Dataset, options: &TrainOptions) -> Result<Self> {
        let labels = training.required_labels()?;
        let classes = buffer::collect(
            (0..labels.classes().count()).map(|class| labels.classes().name(class).into_owned()),
        )?;
        // Settled once, so that every fold detects the same class.
        let positive = positive_class(labels, &options.positive)?;
        let options = TrainOptions { positive: classes[positive].clone(), ..options.for_classifying() };
        let (truth, predicted, scores, weights, notes) = Default::default();
        Ok(Self { options, classes, positive, truth, predicted, scores, weights, notes })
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
        let results = model.predict_rows(Rows::Table(test), 1, exec, |probabilities, result| {
            result[0] = (model.decision.label(probabilities).class, probabilities[self.positive]);
            Ok(())
        })?;
        for (row, (predicted, score)) in results.into_iter().enumerate() {
            buffer::push(&mut self.truth, indexes[labels.indexes()[row] as usize])?;
            buffer::push(&mut self.predicted, predicted)?;
            buffer::push(&mut self.scores, score)?;
            buffer::push(&mut self.weights, test.weights().map_or(1.0, |weights| weights[row]))?;
        }
        let fresh: Vec<String> =
            model.report.notes.iter().filter(|note| !self.notes.contains(note)).cloned().collect();
        self.notes.extend(fresh);
        Ok(())
    }

    fn finish(mut self) -> Result<Evaluation> {
        let rates =
            Classification::new(&self.truth, &self.predicted, self.classes.len(), Some(&self.weights))?;
        let is_positive = buffer::collect(self.truth.iter().map(|&class| class as usize == self.positive))?;
        let has_both = self.classes.len() == 2 && is_positive.contains(&true) && is_positive.contains(&false);
        let roc = has_both.then(|| Roc::new(&is_positive, &self.scores, Some(&self.weights))).transpose()?;
        let unmet = self.classes.iter().zip(&rates.classes).filter(|(_, rates)| rates.recall.is_none());
        if let (Some((label, _)), 2) = (unmet.into_iter().next(), self.classes.len()) {
            self.notes.push(format!("No test row has the label '{label}', so its rate is unknown."));
        }
        Ok(Evaluation {
            rows: self.truth.len(),
            classes: self.classes,
            positive: self.positive,
            rates,
            roc,
            notes: self.notes,
        })
    }
}
