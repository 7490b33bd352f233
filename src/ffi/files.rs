//! Datasets in files.

use libc::c_char;

use super::args::{self, required, text};
use super::dataset::{Origin, rfms_dataset};
use super::error::{give, guard, rfms_error, rfms_status};
use super::model::rfms_model;
use super::monitor::{rfms_monitor, watched};
use super::options::{self, holds, or_default, rfms_option_list};
use crate::Result;
use crate::io::{self, Expected, Headings, ReadOptions};

/// How to read a dataset.
/// Any threads may share it through `const` pointers; a setter needs it to itself.
pub struct rfms_read_options(ReadOptions);
holds!(rfms_read_options => ReadOptions);

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_read_options_new() -> Box<rfms_read_options> {
    Box::new(rfms_read_options(ReadOptions::default()))
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_read_options_free(options: Option<Box<rfms_read_options>>) {
    drop(options);
}

/// Sets any option from text. An unknown key or a value out of range is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_read_options_set(
    options: Option<&mut rfms_read_options>,
    key: *const c_char,
    value: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set(options, key, value, error)
}

/// Lists the keys, with their values and help.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_read_options_list(
    options: Option<&rfms_read_options>,
    list: *mut *mut rfms_option_list,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::list(options, list, error)
}

unsafe fn read(
    path: *const c_char,
    expected: Option<Expected>,
    options: Option<&rfms_read_options>,
    monitor: Option<&rfms_monitor>,
) -> Result<Box<rfms_dataset>> {
    let (path, options) = (args::path(path)?, or_default(options));
    let loaded = watched(monitor, |monitor| match expected {
        Some(expected) => io::read_for(path, expected, &options, monitor),
        None => io::read(path, &options, monitor),
    })?;
    let origin = Origin { summary: Some(loaded.summary()), label_column: loaded.label, notes: loaded.notes };
    Ok(rfms_dataset::new(loaded.dataset, origin, Vec::new()))
}

/// Reads a dataset to learn from: CSV, TSV, ARFF, KEEL, Parquet, Arrow, .npy, .npz or HDF5, gzipped or not.
/// A folder is read as the parts of one Parquet table, and "-" is standard input.
/// The cells of .npy and HDF5 files stay there until a job asks for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_read(
    path: *const c_char,
    options: Option<&rfms_read_options>,
    monitor: Option<&rfms_monitor>,
    dataset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(dataset, error, || read(path, None, options, monitor))
}

/// Reads rows for `model` to predict. Their columns get the kinds that it expects, and labels may be absent.
/// A row of empty cells above the last row of data keeps its place, with every value missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_read_for_model(
    path: *const c_char,
    model: Option<&rfms_model>,
    options: Option<&rfms_read_options>,
    monitor: Option<&rfms_monitor>,
    dataset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(dataset, error, || {
        read(path, Some(Expected::to_predict(&required(model, "model")?.0)), options, monitor)
    })
}

/// Reads test rows, whose columns get the kinds that they have in `training`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_read_like(
    path: *const c_char,
    training: Option<&rfms_dataset>,
    options: Option<&rfms_read_options>,
    monitor: Option<&rfms_monitor>,
    dataset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(dataset, error, || {
        let rfms_dataset { data, origin, .. } = required(training, "training")?;
        let expected = Expected::new(data.schema(), origin.label_column.as_deref());
        read(path, Some(expected), options, monitor)
    })
}

/// Writes the features and labels in the format that the extension names, replacing any older file
/// atomically. `label_column` heads the labels in CSV and TSV.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_write(
    dataset: Option<&rfms_dataset>,
    path: *const c_char,
    label_column: *const c_char,
    monitor: Option<&rfms_monitor>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let data = &required(dataset, "dataset")?.data;
        let (path, label) = (args::path(path)?, text(label_column, "label_column")?);
        watched(monitor, |monitor| io::write(path, data, label, monitor))
    })
}

/// `rfms_dataset_write` with the rows' groups, weights and marks of forgery too, each unless its heading is
/// NULL. An .npz has fixed names for them; .npy and HDF5 refuse them. `threads` of 0 is one a core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_write_with(
    dataset: Option<&rfms_dataset>,
    path: *const c_char,
    label_column: *const c_char,
    group_column: *const c_char,
    weight_column: *const c_char,
    forged_column: *const c_char,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let (data, path) = (&required(dataset, "dataset")?.data, args::path(path)?);
        let optional =
            |heading: *const c_char, name| (!heading.is_null()).then(|| text(heading, name)).transpose();
        let headings = Headings {
            label: text(label_column, "label_column")?,
            group: optional(group_column, "group_column")?,
            weight: optional(weight_column, "weight_column")?,
            forged: optional(forged_column, "forged_column")?,
        };
        watched(monitor, |monitor| io::write_with(path, data, headings, threads, monitor))
    })
}
