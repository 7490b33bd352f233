//! Predicting one row at a time.

use std::sync::Arc;

use super::args::{Output, array, required};
use super::error::{give, guard, rfms_error, rfms_status};
use super::model::rfms_model;
use super::prediction::rfms_guess;
use crate::error::ensure;
use crate::model::{Guess, Prediction, Predictor};
use crate::{Model, Result};

/// The means to predict single rows: a call that succeeds allocates nothing, takes no lock and starts no
/// thread. One thread at a time may use it, so make one for each thread.
pub struct rfms_predictor {
    /// Borrows from `model`, so it is declared, and dropped, first.
    predictor: Predictor<'static>,
    model: Arc<Model>,
}

/// Prepares a predictor. It shares the model, and keeps it alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predictor_new(
    model: Option<&rfms_model>,
    predictor: *mut Box<rfms_predictor>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(predictor, error, || {
        let model = required(model, "model")?.0.clone();
        // SAFETY: the model stays in place until the handle's `Arc` goes, which is after the predictor.
        let borrowed: &'static Model = unsafe { &*Arc::as_ptr(&model) };
        Ok(Box::new(rfms_predictor { predictor: borrowed.predictor()?, model }))
    })
}

/// Frees a predictor.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_predictor_free(predictor: Option<Box<rfms_predictor>>) {
    drop(predictor);
}

#[inline(always)]
unsafe fn predict(
    handle: Option<&mut rfms_predictor>,
    (guesses, top): (*mut rfms_guess, usize),
    (probabilities, room): (*mut f64, usize),
    run: impl for<'a> FnOnce(&'a mut Predictor<'static>) -> Result<Prediction<'a>>,
) -> Result<()> {
    let rfms_predictor { predictor, model } = required(handle, "predictor")?;
    let classes = model.classes().count();
    ensure!(top <= classes, Argument, "the top {top} of {classes} classes were asked for");
    let mut guesses = Output::new(guesses.cast::<Guess>(), top, top, "guesses")?;
    let probabilities =
        Output::new(probabilities, room, if room == 0 { 0 } else { classes }, "probabilities")?;
    let prediction = run(predictor)?;
    probabilities.write(prediction.probabilities());
    if top == 0 { Ok(()) } else { prediction.top(guesses.filled(Guess::default())) }
}

/// Predicts a row that has all the columns of the training data. `guesses` gets the label, then the
/// `top` - 1 most probable other classes; `probabilities` gets one for each class. Pass NULL and 0 for
/// an output that you do not want.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predictor_full_f64(
    predictor: Option<&mut rfms_predictor>,
    row: *const f64,
    width: usize,
    guesses: *mut rfms_guess,
    top: usize,
    probabilities: *mut f64,
    classes: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let row = array(row, width, "row")?;
        predict(predictor, (guesses, top), (probabilities, classes), |it| it.full_row(row))
    })
}

/// As `rfms_predictor_full_f64`, in single precision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predictor_full_f32(
    predictor: Option<&mut rfms_predictor>,
    row: *const f32,
    width: usize,
    guesses: *mut rfms_guess,
    top: usize,
    probabilities: *mut f64,
    classes: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let row = array(row, width, "row")?;
        predict(predictor, (guesses, top), (probabilities, classes), |it| it.full_row(row))
    })
}

/// As `rfms_predictor_full_f64`, for a row of just the columns that the model needs, in its order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predictor_needed_f64(
    predictor: Option<&mut rfms_predictor>,
    row: *const f64,
    width: usize,
    guesses: *mut rfms_guess,
    top: usize,
    probabilities: *mut f64,
    classes: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let row = array(row, width, "row")?;
        predict(predictor, (guesses, top), (probabilities, classes), |it| it.needed_row(row))
    })
}

/// As `rfms_predictor_needed_f64`, in single precision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predictor_needed_f32(
    predictor: Option<&mut rfms_predictor>,
    row: *const f32,
    width: usize,
    guesses: *mut rfms_guess,
    top: usize,
    probabilities: *mut f64,
    classes: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let row = array(row, width, "row")?;
        predict(predictor, (guesses, top), (probabilities, classes), |it| it.needed_row(row))
    })
}
