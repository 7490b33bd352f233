//! Generated data.

use std::ffi::c_char;

use super::dataset::{Origin, rfms_dataset};
use super::error::{give, rfms_error, rfms_status};
use super::monitor::{rfms_monitor, watched};
use super::options::{self, holds, or_default, rfms_option_list};
use crate::synth::{SynthOptions, synth};

/// The shape and the difficulty of generated data.
/// Any threads may share it through `const` pointers; a setter needs it to itself.
pub struct rfms_synth_options(SynthOptions);
holds!(rfms_synth_options => SynthOptions);

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_synth_options_new() -> Box<rfms_synth_options> {
    Box::new(rfms_synth_options(SynthOptions::default()))
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_synth_options_free(options: Option<Box<rfms_synth_options>>) {
    drop(options);
}

/// Sets any option from text. An unknown key or a value out of range is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_synth_options_set(
    options: Option<&mut rfms_synth_options>,
    key: *const c_char,
    value: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set(options, key, value, error)
}

/// Lists the keys, with their values and help.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_synth_options_list(
    options: Option<&rfms_synth_options>,
    list: *mut *mut rfms_option_list,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::list(options, list, error)
}

/// The regime of the RFMS paper's benchmark: 6,400 rows of 100 classes, and 10,000 columns.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_synth_options_new_paper() -> Box<rfms_synth_options> {
    Box::new(rfms_synth_options(SynthOptions::paper()))
}

/// Generates many weak, overlapping features, with the rows of class 0 first, then those of class 1, and
/// so on. `rfms_dataset_describe` gives each column's true usefulness.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_synth(
    options: Option<&rfms_synth_options>,
    monitor: Option<&rfms_monitor>,
    dataset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(dataset, error, || {
        let made = watched(monitor, |monitor| synth(&or_default(options), monitor))?;
        Ok(rfms_dataset::new(made.dataset, Origin::default(), made.usefulness))
    })
}
