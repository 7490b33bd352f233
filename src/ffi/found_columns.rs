//! Finding columns in a table, for bindings that make datasets of their own tables.

use super::args::required;
use super::dataset::rfms_dataset;
use super::error::{give, rfms_error, rfms_status};
use super::model::rfms_model;
use super::record::{free, record, rfms_indexes, rfms_strings};
use crate::Result;

/// A record: some columns of a dataset.
#[repr(C)]
pub struct rfms_found_columns {
    pub columns: rfms_indexes,
    /// Show these to your user.
    pub notes: rfms_strings,
}

fn found_columns(columns: &[usize], notes: &[String]) -> Result<*mut rfms_found_columns> {
    record(|parts| Ok(rfms_found_columns { columns: parts.indexes(columns)?, notes: parts.strings(notes)? }))
}

/// Finds the columns that the model needs, in its order, as `rfms_predict_dataset` does. There is a note for
/// each with categories that training never saw. To match names alone, give a dataset of no rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_find_columns(
    model: Option<&rfms_model>,
    rows: Option<&rfms_dataset>,
    found: *mut *mut rfms_found_columns,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(found, error, || {
        let (inputs, data) = (required(model, "model")?.0.inputs(), &required(rows, "rows")?.data);
        found_columns(&inputs.places_in(data.schema())?, &inputs.unseen_categories(data)?)
    })
}

/// Finds the columns that no model should learn from, in ascending order, with a note for each: the `count`
/// that your table has as its `index`, row names, and ID numbers. `rfms_text_column_read` judges texts.
#[cfg(feature = "io")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_find_ids(
    dataset: Option<&rfms_dataset>,
    index: *const usize,
    count: usize,
    found: *mut *mut rfms_found_columns,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(found, error, || {
        let (data, index) = (&required(dataset, "dataset")?.data, super::args::array(index, count, "index")?);
        let (columns, notes): (Vec<_>, Vec<_>) = crate::io::find_ids(data, index)?.into_iter().unzip();
        found_columns(&columns, &notes)
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_found_columns_free(found: *mut rfms_found_columns) {
    free(found);
}
