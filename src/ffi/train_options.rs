//! The options of training and evaluation.

use std::ffi::c_char;

use super::error::{rfms_error, rfms_status};
use super::options::{self, holds, rfms_option_list};
use crate::TrainOptions;

/// How a model is trained, alone or in the folds of an evaluation.
/// Any threads may share it through `const` pointers; a setter needs it to itself.
pub struct rfms_train_options(TrainOptions);
holds!(rfms_train_options => TrainOptions);

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_train_options_new() -> Box<rfms_train_options> {
    Box::new(rfms_train_options(TrainOptions::default()))
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_train_options_free(options: Option<Box<rfms_train_options>>) {
    drop(options);
}

/// Sets any option from text. An unknown key or a value out of range is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_set(
    options: Option<&mut rfms_train_options>,
    key: *const c_char,
    value: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set(options, key, value, error)
}

/// Lists the keys, with their values and help.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_list(
    options: Option<&rfms_train_options>,
    list: *mut *mut rfms_option_list,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::list(options, list, error)
}

/// The number of trees in a forest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_set_n_trees(
    options: Option<&mut rfms_train_options>,
    trees: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "n-trees", trees, error)
}

/// Screens first, and keeps this many columns. As text, "screen" also takes "auto" and "off".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_set_screen(
    options: Option<&mut rfms_train_options>,
    columns: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "screen", columns, error)
}

/// Lets a node grow past the limits where the rarest class's share of it is above `share`, from 0 to 1.
/// As text, "imbalance-threshold" also takes "off", and the default "auto": for two classes, the square
/// root of that class's share of all rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_set_imbalance_threshold(
    options: Option<&mut rfms_train_options>,
    share: f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "imbalance-threshold", share, error)
}

/// Sets the decision threshold so that this share of the other classes' rows is not flagged as positive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_set_target_tnr(
    options: Option<&mut rfms_train_options>,
    rate: f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "target-tnr", rate, error)
}

/// Seeds every random choice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_set_random_seed(
    options: Option<&mut rfms_train_options>,
    seed: u64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "random-seed", seed, error)
}

/// The threads to use; 0, the default, is one a core. The result does not depend on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_train_options_set_threads(
    options: Option<&mut rfms_train_options>,
    threads: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "threads", threads, error)
}
