//! What C can read about a model.

use std::ffi::c_char;

use super::args::required;
use super::dataset_info::{rfms_classes, rfms_schema};
use super::error::{give, rfms_error, rfms_status};
use super::evaluation::{rfms_rates, rfms_roc_point};
use super::model::rfms_model;
use super::record::{Parts, free, or_nan, record, rfms_indexes, rfms_strings};
use crate::matcher::HeldOutRates;
use crate::{Model, Result};

/// A record: what a model needs, how it decides, and what training found out.
#[repr(C)]
pub struct rfms_model_info {
    /// The number of columns in the training data: the width of a full row.
    pub full_width: usize,
    /// The places of the needed columns in a full row, in the order that a needed row has them.
    pub needed: rfms_indexes,
    /// The names and kinds of the needed columns, in that order.
    pub schema: rfms_schema,
    /// The name of the file's column that held the labels, or NULL.
    pub label_column: *const c_char,
    /// A matcher has none.
    pub classes: rfms_classes,
    /// The index of the class to detect.
    pub positive: usize,
    /// The probability above which that class is the label. NaN if the label is the most probable class.
    pub threshold: f64,
    /// Whether the probabilities were calibrated on held-out rows.
    pub calibrated: bool,
    /// 0 unless it is a forest.
    pub trees: usize,
    pub nodes: usize,
    /// The splits that only the imbalance rule allowed.
    pub extended_nodes: usize,
    /// The axes of a linear classifier or of a matcher, whose templates have as many values. 0 for a forest.
    pub rank: usize,
    /// The shrinkage that those were found with.
    pub shrinkage: f64,
    /// The rows trained on.
    pub rows: usize,
    /// The options of training: their keys, and the value of each.
    pub option_keys: rfms_strings,
    pub option_values: rfms_strings,
    /// The rates on rows that the model did not see, or NULL where they were not measured.
    pub estimate: *const rfms_rates,
    /// The folds behind the estimate, or 0 if it comes from out-of-bag rows.
    pub estimate_folds: usize,
    /// The rows left out of the estimate because every tree saw them, or because it had enough.
    pub unscored_rows: usize,
    /// For each needed column, the splits that use it. Favours many distinct values. NULL unless it is a forest.
    pub importance_splits: *const u64,
    /// Its share of the fall in impurity. Favours many distinct values. NULL unless it is a forest.
    pub importance_gain: *const f64,
    /// How much its values matter to out-of-bag rows. Unbiased. NULL without "permutation-importance".
    pub importance_permutation: *const f64,
    /// Things that your user should know.
    pub notes: rfms_strings,
    /// In words, each kind of tree that a forest chose for a decision threshold or calibration.
    pub tree_kinds: rfms_strings,
    /// For each training row, the positive class's probability from trees or folds that did not see it, or NaN.
    /// NULL and 0 without an estimate, and for a loaded model.
    pub held_out_scores: *const f64,
    pub held_out_count: usize,
    /// The share of positive rows that a threshold for a precision or a cost assumes. Otherwise NaN.
    pub prevalence: f64,
    /// The held-out rows' precision against their recall, highest threshold first. NULL and 0 unless the model
    /// was trained with a target or with "calibrate".
    pub precision_recall: *const rfms_roc_point,
    pub precision_recall_count: usize,
    /// The share of a person's variance that a matcher takes a session's rows to have in common. Otherwise NaN.
    pub session_share: f64,
    /// A matcher's errors on held-out people: for attempts of one row and, if they had enough, of several.
    pub matching_rates: *const rfms_matching_rates,
    pub matching_rates_count: usize,
}

/// A matcher's errors on people who were held out of its training. Its layout is frozen.
#[repr(C)]
pub struct rfms_matching_rates {
    /// The rows of an enrolment, all of one session.
    pub enrol_rows: usize,
    /// The rows of an attempt, all of another.
    pub probe_rows: usize,
    pub eer: f64,
    /// At the threshold for the default false match rate.
    pub fnmr: f64,
}

impl rfms_model_info {
    fn of(model: &Model, parts: &mut Parts) -> Result<Self> {
        let (inputs, report) = (model.inputs(), model.report());
        let (trees, nodes) = model.forest_size().unwrap_or_default();
        let (estimate, importance) = (report.estimate.as_ref(), report.importance.iter());
        let matching_rates = model.matcher().map_or(&[][..], |matcher| matcher.held_out_rates());
        let curve = model.precision_recall()?;
        Ok(Self {
            full_width: inputs.full_width(),
            needed: parts.indexes(inputs.columns())?,
            schema: rfms_schema::of(inputs.schema(), parts)?,
            label_column: parts.optional_text(inputs.label_column())?,
            classes: rfms_classes::of(model.classes(), parts)?,
            positive: model.positive(),
            threshold: or_nan(model.threshold()),
            calibrated: model.is_calibrated(),
            trees,
            nodes,
            extended_nodes: report.extended_nodes,
            rank: model.axes().map_or(0, |(rank, _)| rank),
            shrinkage: or_nan(model.axes().map(|(_, shrinkage)| shrinkage)),
            rows: report.rows,
            option_keys: parts.strings(report.options.iter().map(|(key, _)| key))?,
            option_values: parts.strings(report.options.iter().map(|(_, value)| value))?,
            estimate: parts.nested(estimate, |parts, estimate| rfms_rates::of(&estimate.rates, parts))?,
            estimate_folds: estimate.and_then(|estimate| estimate.folds).unwrap_or(0),
            unscored_rows: estimate.map_or(0, |estimate| estimate.unscored_rows),
            importance_splits: parts.array(importance.clone().flat_map(|it| &it.splits).copied())?,
            importance_gain: parts.array(importance.clone().flat_map(|it| &it.gain).copied())?,
            importance_permutation: parts
                .array(importance.flat_map(|it| &it.permutation).flatten().copied())?,
            notes: parts.strings(&report.notes)?,
            tree_kinds: parts.strings(report.tree_kinds.iter().map(ToString::to_string))?,
            held_out_scores: parts.array(model.held_out_scores().iter().copied())?,
            held_out_count: model.held_out_scores().len(),
            prevalence: or_nan(report.prevalence),
            precision_recall: parts.array(curve.iter().map(rfms_roc_point::of))?,
            precision_recall_count: curve.len(),
            session_share: or_nan(model.matcher().map(|matcher| matcher.session_share())),
            matching_rates: parts.array(matching_rates.iter().map(
                |&HeldOutRates { enrol_rows, probe_rows, eer, fnmr }| rfms_matching_rates {
                    enrol_rows,
                    probe_rows,
                    eer,
                    fnmr,
                },
            ))?,
            matching_rates_count: matching_rates.len(),
        })
    }
}

/// Describes a model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_describe(
    model: Option<&rfms_model>,
    info: *mut *mut rfms_model_info,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(info, error, || record(|parts| rfms_model_info::of(&required(model, "model")?.0, parts)))
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_info_free(info: *mut rfms_model_info) {
    free(info);
}
