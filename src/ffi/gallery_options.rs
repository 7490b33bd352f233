//! The options of a gallery.

use std::ffi::c_char;

use super::error::{rfms_error, rfms_status};
use super::options::{self, holds, rfms_option_list};
use crate::matcher::GalleryOptions;

/// How often a gallery may accept a stranger.
/// Any threads may share it through `const` pointers; a setter needs it to itself.
pub struct rfms_gallery_options(GalleryOptions);
holds!(rfms_gallery_options => GalleryOptions);

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_gallery_options_new() -> Box<rfms_gallery_options> {
    Box::new(rfms_gallery_options(GalleryOptions::default()))
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_gallery_options_free(options: Option<Box<rfms_gallery_options>>) {
    drop(options);
}

/// Sets any option from text. An unknown key or a value out of range is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_options_set(
    options: Option<&mut rfms_gallery_options>,
    key: *const c_char,
    value: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set(options, key, value, error)
}

/// Lists the keys, with their values and help.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_options_list(
    options: Option<&rfms_gallery_options>,
    list: *mut *mut rfms_option_list,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::list(options, list, error)
}

/// The share of false claims that verification accepts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_options_set_target_fmr(
    options: Option<&mut rfms_gallery_options>,
    rate: f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "target-fmr", rate, error)
}

/// The share of strangers for whom identification names somebody.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_options_set_target_fpir(
    options: Option<&mut rfms_gallery_options>,
    rate: f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set_number(options, "target-fpir", rate, error)
}
