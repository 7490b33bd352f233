//! Measuring a way of training a classifier.

use libc::c_char;

use super::args::{array, required};
use super::dataset::rfms_dataset;
use super::error::{give, rfms_error, rfms_status};
use super::monitor::{rfms_monitor, watched};
use super::options::or_default;
use super::record::{Parts, free, or_nan, page, record, rfms_strings};
use super::train_options::rfms_train_options;
use crate::evaluate::{Evaluation, evaluate_on};
use crate::metrics::{Classification, RocPoint};
use crate::{EvaluateOptions, Result, evaluate};

/// How one class fares.
#[repr(C)]
pub struct rfms_class_rates {
    /// The weight of its rows.
    pub support: f64,
    /// The share of its rows that were found.
    pub recall: f64,
    /// The share of its predictions that were right.
    pub precision: f64,
}

/// The rates of a set of predictions.
#[repr(C)]
pub struct rfms_rates {
    pub accuracy: f64,
    /// The mean recall of the classes that have rows.
    pub balanced_accuracy: f64,
    /// One for each class.
    pub classes: *const rfms_class_rates,
}

impl rfms_rates {
    pub(super) fn of(rates: &Classification, parts: &mut Parts) -> Result<Self> {
        let classes = parts.array(rates.classes.iter().map(|class| rfms_class_rates {
            support: class.support,
            recall: or_nan(class.recall),
            precision: or_nan(class.precision),
        }))?;
        Ok(Self { accuracy: rates.accuracy, balanced_accuracy: rates.balanced_accuracy, classes })
    }
}

/// The result of calling a row positive when its probability is at least `threshold`.
#[repr(C)]
pub struct rfms_roc_point {
    pub threshold: f64,
    pub false_positive_rate: f64,
    pub true_positive_rate: f64,
    pub precision: f64,
}

impl rfms_roc_point {
    pub(super) fn of(
        &RocPoint { threshold, false_positive_rate, true_positive_rate, precision }: &RocPoint,
    ) -> Self {
        Self { threshold, false_positive_rate, true_positive_rate, precision }
    }
}

/// A record: how a way of training does on rows that it did not see. Folds are pooled.
#[repr(C)]
pub struct rfms_evaluation {
    /// The rows that were predicted.
    pub rows: usize,
    /// The labels: those of the training data, then any that only the test rows have.
    pub classes: rfms_strings,
    /// The index of the class to detect.
    pub positive: usize,
    pub rates: rfms_rates,
    /// The share of the positive rows that were flagged. This, and the rest up to `roc`, need two classes.
    pub tpr: f64,
    /// The share of the other rows that were not flagged.
    pub tnr: f64,
    pub roc_auc: f64,
    pub average_precision: f64,
    pub roc_count: usize,
    /// One point for each distinct probability, highest first. The origin is left out.
    pub roc: *const rfms_roc_point,
    /// Things that your user should know.
    pub notes: rfms_strings,
    /// A page with the figures and their curves, which needs no other file. NULL in the embedded build.
    pub html: *const c_char,
    /// The rows of a test set that were left out, being copies of training rows.
    pub repeated_rows: usize,
}

fn publish(evaluation: &Evaluation, html: Option<String>) -> Result<*mut rfms_evaluation> {
    let roc = evaluation.roc.as_ref();
    let points = roc.map_or(&[][..], |roc| &roc.points);
    record(|parts| {
        Ok(rfms_evaluation {
            rows: evaluation.rows,
            classes: parts.strings(&evaluation.classes)?,
            positive: evaluation.positive,
            rates: rfms_rates::of(&evaluation.rates, parts)?,
            tpr: or_nan(evaluation.tpr()),
            tnr: or_nan(evaluation.tnr()),
            roc_auc: or_nan(roc.map(|roc| roc.auc)),
            average_precision: or_nan(roc.map(|roc| roc.average_precision)),
            roc_count: points.len(),
            roc: parts.array(points.iter().map(rfms_roc_point::of))?,
            notes: parts.strings(&evaluation.notes)?,
            html: parts.optional_text(html.as_deref())?,
            repeated_rows: evaluation.repeated_rows,
        })
    })
}

/// Cross-validates over `folds` folds, which keep the classes' shares and never divide a group.
/// Screening and every tuning step happen inside each fold.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_evaluate(
    dataset: Option<&rfms_dataset>,
    folds: usize,
    options: Option<&rfms_train_options>,
    monitor: Option<&rfms_monitor>,
    evaluation: *mut *mut rfms_evaluation,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(evaluation, error, || {
        let dataset = required(dataset, "dataset")?;
        let options = EvaluateOptions { folds, train: or_default(options), ..EvaluateOptions::default() };
        let found = watched(monitor, |monitor| evaluate(&dataset.data, &options, monitor))?;
        publish(&found, page!(dataset, of_rows(&found, &format!("{folds} folds"), &options)))
    })
}

/// Trains on `training` and predicts `test`. Unless `columns` is NULL, it trains on just those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_evaluate_on(
    training: Option<&rfms_dataset>,
    columns: *const usize,
    count: usize,
    test: Option<&rfms_dataset>,
    options: Option<&rfms_train_options>,
    monitor: Option<&rfms_monitor>,
    evaluation: *mut *mut rfms_evaluation,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(evaluation, error, || {
        let (training, test) = (required(training, "training")?, &required(test, "test")?.data);
        let columns = Some(array(columns, count, "columns")?).filter(|_| !columns.is_null());
        let options = or_default(options);
        let found =
            watched(monitor, |monitor| evaluate_on(&training.data, columns, test, &options, monitor))?;
        publish(&found, page!(training, of_rows(&found, "a test set", &options)))
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_evaluation_free(evaluation: *mut rfms_evaluation) {
    free(evaluation);
}
