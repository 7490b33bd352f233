//! Predicting many rows at a time.

use std::mem::offset_of;

use super::args::{Output, required};
use super::dataset::rfms_dataset;
use super::error::{guard, rfms_error, rfms_status};
use super::matrix::{rfms_matrix, view};
use super::model::rfms_model;
use super::monitor::{rfms_monitor, watched};
use crate::model::Guess;
use crate::options::RunOptions;
use crate::{Result, Rows};

/// A class and its probability. Its layout is frozen.
#[repr(C)]
pub struct rfms_guess {
    /// The class's index in `rfms_model_info.classes`.
    pub index: u32,
    pub probability: f64,
}

// The library writes its own guesses straight into the caller's.
const _: () = assert!(
    size_of::<rfms_guess>() == size_of::<Guess>()
        && offset_of!(rfms_guess, probability) == offset_of!(Guess, probability)
);

pub(super) fn checked(threads: usize) -> Result<usize> {
    RunOptions::check_threads(threads).map(|()| threads)
}

unsafe fn write_guesses(
    model: Option<&rfms_model>,
    rows: Rows,
    top: usize,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    guesses: *mut rfms_guess,
    length: usize,
) -> Result<()> {
    let (model, threads) = (&required(model, "model")?.0, checked(threads)?);
    let guesses = Output::new(guesses.cast::<Guess>(), length, rows.count().saturating_mul(top), "guesses")?;
    guesses.write(&watched(monitor, |monitor| model.top(rows, top, threads, monitor))?);
    Ok(())
}

unsafe fn write_probabilities(
    model: Option<&rfms_model>,
    rows: Rows,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    probabilities: *mut f64,
    length: usize,
) -> Result<()> {
    let (model, threads) = (&required(model, "model")?.0, checked(threads)?);
    let classes = model.classes().count();
    let mut output =
        Output::new(probabilities, length, rows.count().saturating_mul(classes), "probabilities")?;
    // The result waits here until the job has succeeded, so it is kept as small as it can be.
    if model.is_sparse() {
        let sparse = watched(monitor, |monitor| model.sparse_probabilities(rows, threads, monitor))?;
        for (row, held) in output.filled(0.0).chunks_mut(classes).zip(sparse) {
            held.into_iter().for_each(|(class, probability)| row[class] = probability);
        }
    } else {
        output.write(&watched(monitor, |monitor| model.probabilities(rows, threads, monitor))?);
    }
    Ok(())
}

/// Predicts rows that have all the columns of the training data. Each gets `top` guesses: its label, then
/// the most probable other classes. `length` is rows * `top`. `threads` of 0 is one a core.
///
/// The label is the most probable class or, if the model has a decision threshold, the class that it gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predict_full(
    model: Option<&rfms_model>,
    rows: Option<&rfms_matrix>,
    top: usize,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    guesses: *mut rfms_guess,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        write_guesses(model, Rows::Full(&view(rows, "rows")?), top, threads, monitor, guesses, length)
    })
}

/// As `rfms_predict_full`, for rows of just the columns that the model needs, in its order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predict_needed(
    model: Option<&rfms_model>,
    rows: Option<&rfms_matrix>,
    top: usize,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    guesses: *mut rfms_guess,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        write_guesses(model, Rows::Needed(&view(rows, "rows")?), top, threads, monitor, guesses, length)
    })
}

/// As `rfms_predict_full`, for a dataset. Where it and the model both have names, columns are matched by
/// name; otherwise it must have all the columns of the training data. Categories are matched by their text.
/// Where the dataset has numbers in their place, those are the categories' values: 3 is the category "3".
/// If all of the model's categories there are words, numbers are refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_predict_dataset(
    model: Option<&rfms_model>,
    rows: Option<&rfms_dataset>,
    top: usize,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    guesses: *mut rfms_guess,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        write_guesses(
            model,
            Rows::Table(&required(rows, "rows")?.data),
            top,
            threads,
            monitor,
            guesses,
            length,
        )
    })
}

/// Each class's probability, row after row, for rows that have all the columns of the training data.
/// `length` is rows * classes. `threads` of 0 is one a core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_probabilities_full(
    model: Option<&rfms_model>,
    rows: Option<&rfms_matrix>,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    probabilities: *mut f64,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        write_probabilities(model, Rows::Full(&view(rows, "rows")?), threads, monitor, probabilities, length)
    })
}

/// As `rfms_probabilities_full`, for rows of just the columns that the model needs, in its order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_probabilities_needed(
    model: Option<&rfms_model>,
    rows: Option<&rfms_matrix>,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    probabilities: *mut f64,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        write_probabilities(
            model,
            Rows::Needed(&view(rows, "rows")?),
            threads,
            monitor,
            probabilities,
            length,
        )
    })
}

/// As `rfms_probabilities_full`, for a dataset, whose columns are matched as in `rfms_predict_dataset`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_probabilities_dataset(
    model: Option<&rfms_model>,
    rows: Option<&rfms_dataset>,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    probabilities: *mut f64,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        write_probabilities(
            model,
            Rows::Table(&required(rows, "rows")?.data),
            threads,
            monitor,
            probabilities,
            length,
        )
    })
}

/// Copies the columns that the model needs out of a dataset, row after row, as a gallery takes them.
/// They are matched as in `rfms_predict_dataset`. `length` is rows * needed columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_needed_cells(
    model: Option<&rfms_model>,
    rows: Option<&rfms_dataset>,
    cells: *mut f64,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let (inputs, data) = (required(model, "model")?.0.inputs(), &required(rows, "rows")?.data);
        let cells = Output::new(cells, length, data.rows().saturating_mul(inputs.columns().len()), "cells")?;
        cells.write(&inputs.cells(Rows::Table(data))?);
        Ok(())
    })
}
