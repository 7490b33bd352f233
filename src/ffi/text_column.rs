//! Columns of texts, for bindings whose tables have them.

use libc::c_char;

use super::args::{array, text, texts as text_array};
use super::error::{give, rfms_error, rfms_status};
use super::record::{free, record, rfms_strings};
use crate::io::read_column;

/// A record: what the different texts of a column mean.
#[repr(C)]
pub struct rfms_text_column {
    /// The cell for each text: its number, its index into `categories`, or NaN for a missing value.
    pub cells: *const f64,
    /// Whether the column holds categories, for `rfms_dataset_set_categories`, rather than numbers.
    pub is_categorical: bool,
    pub categories: rfms_strings,
    /// Why the column is taken for IDs, which a model should not learn from. NULL if it is not.
    pub id_reason: *const c_char,
    /// What to tell your user, or NULL.
    pub note: *const c_char,
}

/// Reads a column of your own table by the rules of CSV files, given its `count` different `texts` and the
/// number of `rows` with each. Where `rows` is NULL, the texts are categories whatever they look like.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_text_column_read(
    name: *const c_char,
    texts: *const *const c_char,
    count: usize,
    rows: *const usize,
    column: *mut *mut rfms_text_column,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(column, error, || {
        let rows = if rows.is_null() { None } else { Some(array(rows, count, "rows")?) };
        let read = read_column(text(name, "name")?, &text_array(texts, count, "texts")?, rows)?;
        record(|parts| {
            Ok(rfms_text_column {
                cells: parts.keep(read.cells)?,
                is_categorical: read.categories.is_some(),
                categories: parts.strings(read.categories.unwrap_or_default())?,
                id_reason: parts.optional_text(read.id_reason)?,
                note: parts.optional_text(read.note.as_deref())?,
            })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_text_column_free(column: *mut rfms_text_column) {
    free(column);
}
