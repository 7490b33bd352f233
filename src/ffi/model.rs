//! Training, saving and loading models.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::args::{self, array, required};
use super::dataset::rfms_dataset;
use super::error::{give, guard, rfms_error, rfms_status};
use super::monitor::{rfms_monitor, watched};
use super::options::or_default;
use super::record::{self, rfms_bytes};
use super::train_options::rfms_train_options;
use crate::evaluate::train_on_columns;
use crate::model::Target;
use crate::{Model, train};

/// A trained forest, linear classifier or matcher. It never changes, so any threads may share it.
pub struct rfms_model(pub(super) Arc<Model>);

impl rfms_model {
    pub(super) fn new(model: Model) -> Box<Self> {
        Box::new(Self(Arc::new(model)))
    }
}

/// Trains a model. With the option "screen", this is the way from wide data to a model: its threshold,
/// calibration and reported rates then come from folds that each screen anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train(
    dataset: Option<&rfms_dataset>,
    options: Option<&rfms_train_options>,
    monitor: Option<&rfms_monitor>,
    model: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(model, error, || {
        let rfms_dataset { data, origin, .. } = required(dataset, "dataset")?;
        let model = watched(monitor, |monitor| train(data, &or_default(options), monitor))?;
        Ok(rfms_model::new(model.with_label_column(origin.label_column.clone())))
    })
}

/// Trains a model on `columns`, such as a ranking's. They may have been chosen on these very rows, which
/// would flatter any figure, so no rates are reported and a decision threshold or calibration is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_on_columns(
    dataset: Option<&rfms_dataset>,
    columns: *const usize,
    count: usize,
    options: Option<&rfms_train_options>,
    monitor: Option<&rfms_monitor>,
    model: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(model, error, || {
        let rfms_dataset { data, origin, .. } = required(dataset, "dataset")?;
        let columns = array(columns, count, "columns")?;
        let model =
            watched(monitor, |monitor| train_on_columns(data, columns, &or_default(options), monitor))?;
        Ok(rfms_model::new(model.with_label_column(origin.label_column.clone())))
    })
}

/// A new model with the decision threshold moved, and its reported rates with it. It shares the classifier.
/// Give one target, as in the options of these names, and 0 or false for the others. `model` must have been
/// trained with a target or with "calibrate", and not come from a file of format version 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_with_target(
    model: Option<&rfms_model>,
    target_tnr: f64,
    target_tpr: f64,
    balanced_accuracy: bool,
    moved: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(moved, error, || {
        let given = |rate: f64| (rate != 0.0).then_some(rate);
        let target = Target::required(given(target_tnr), given(target_tpr), balanced_accuracy)?;
        required(model, "model")?.0.with_target(target).map(rfms_model::new)
    })
}

/// As `rfms_model_with_target`, for any target. `target` sets one of "target-tnr", "target-tpr",
/// "balanced-accuracy", "target-precision", "cost-ratio" and "threshold", perhaps "prevalence", and nothing else.
/// Any classifier takes a "threshold".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_retarget(
    model: Option<&rfms_model>,
    target: Option<&rfms_train_options>,
    moved: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(moved, error, || {
        required(model, "model")?.0.with_target(or_default(target).target_alone()?).map(rfms_model::new)
    })
}

/// Frees a model. Its predictors and galleries go on working.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_model_free(model: Option<Box<rfms_model>>) {
    drop(model);
}

/// Writes a model file, replacing any other atomically.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_save(
    model: Option<&rfms_model>,
    path: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || required(model, "model")?.0.save(args::path(path)?))
}

/// Writes a forest as an ONNX model, replacing any older one atomically. Its `input` is full rows of floats,
/// and its outputs are `label` and `probabilities`.
#[cfg(feature = "io")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_save_onnx(
    model: Option<&rfms_model>,
    path: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || required(model, "model")?.0.save_onnx(args::path(path)?))
}

/// Reads a model file, and checks it throughout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_load(
    path: *const c_char,
    model: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(model, error, || Model::load(args::path(path)?).map(rfms_model::new))
}

/// The bytes of a model file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_to_bytes(
    model: Option<&rfms_model>,
    bytes: *mut *mut rfms_bytes,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(bytes, error, || record::bytes(required(model, "model")?.0.to_bytes()?))
}

/// The model in the bytes of a model file, which need not outlast the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_from_bytes(
    data: *const c_void,
    size: usize,
    model: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(model, error, || Model::from_bytes(array(data.cast(), size, "data")?).map(rfms_model::new))
}
