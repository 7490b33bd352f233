//! The options of a screen.

use std::ffi::c_char;

use super::error::{rfms_error, rfms_status};
use super::options::{self, holds, rfms_option_list};
use crate::ScreenOptions;

/// How columns are screened.
/// Any threads may share it through `const` pointers; a setter needs it to itself.
pub struct rfms_screen_options(ScreenOptions);
holds!(rfms_screen_options => ScreenOptions);

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_screen_options_new() -> Box<rfms_screen_options> {
    Box::new(rfms_screen_options(ScreenOptions::default()))
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_screen_options_free(options: Option<Box<rfms_screen_options>>) {
    drop(options);
}

/// Sets any option from text. An unknown key or a value out of range is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_screen_options_set(
    options: Option<&mut rfms_screen_options>,
    key: *const c_char,
    value: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set(options, key, value, error)
}

/// Lists the keys, with their values and help.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_screen_options_list(
    options: Option<&rfms_screen_options>,
    list: *mut *mut rfms_option_list,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::list(options, list, error)
}

/// Keeps this many columns. By default the screen chooses the number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_screen_options_set_reduced_size(
    options: Option<&mut rfms_screen_options>,
    columns: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "reduced-size", columns, error)
}

/// Seeds every random choice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_screen_options_set_random_seed(
    options: Option<&mut rfms_screen_options>,
    seed: u64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "random-seed", seed, error)
}

/// The threads to use; 0, the default, is one a core. The result does not depend on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_screen_options_set_threads(
    options: Option<&mut rfms_screen_options>,
    threads: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "threads", threads, error)
}
