//! What C can read about a dataset.

use libc::c_char;

use super::args::required;
use super::dataset::rfms_dataset;
use super::error::{give, rfms_error, rfms_status};
use super::record::{Parts, free, record, rfms_strings};
use crate::data::{Classes, Schema};
use crate::{Labels, Result};

/// The distinct labels, in ascending order: by value for integers, by bytes for text.
/// A class's index here is its position in every list of probabilities or rates.
#[repr(C)]
pub struct rfms_classes {
    pub count: usize,
    /// Each label as text.
    pub names: *const *const c_char,
    /// Each label as a number. NULL if the labels are text.
    pub integers: *const i64,
}

impl rfms_classes {
    pub(super) fn of(classes: &Classes, parts: &mut Parts) -> Result<Self> {
        let integers = if let Classes::Integers(integers) = classes { integers.as_slice() } else { &[] };
        Ok(Self {
            count: classes.count(),
            names: parts.strings((0..classes.count()).map(|class| classes.name(class)))?.items,
            integers: parts.array(integers.iter().copied())?,
        })
    }
}

/// The rows' labels or groups. Empty if there are none.
#[repr(C)]
pub struct rfms_labels {
    pub classes: rfms_classes,
    /// Each row's index into `classes`.
    pub indexes: *const u32,
}

impl rfms_labels {
    fn of(labels: Option<&Labels>, parts: &mut Parts) -> Result<Self> {
        Ok(Self {
            classes: rfms_classes::of(labels.map_or(&Classes::Text(Vec::new()), Labels::classes), parts)?,
            indexes: parts.array(labels.map_or(&[][..], Labels::indexes).iter().copied())?,
        })
    }
}

/// A column whose cells are indexes into `categories`.
#[repr(C)]
pub struct rfms_categorical {
    pub column: usize,
    pub categories: rfms_strings,
}

/// The names and kinds of columns.
#[repr(C)]
pub struct rfms_schema {
    pub columns: usize,
    /// One a column, or NULL if they have none.
    pub names: *const *const c_char,
    pub categorical_count: usize,
    /// The columns that hold categories, in ascending order. The others hold numbers.
    pub categorical: *const rfms_categorical,
}

impl rfms_schema {
    pub(super) fn of(schema: &Schema, parts: &mut Parts) -> Result<Self> {
        Ok(Self {
            columns: schema.columns(),
            names: parts.strings(schema.names().unwrap_or_default())?.items,
            categorical_count: schema.categorical().count(),
            categorical: parts.nested(schema.categorical(), |parts, (column, categories)| {
                Ok(rfms_categorical { column, categories: parts.strings(categories)? })
            })?,
        })
    }
}

/// A record: everything about a dataset but its cells.
#[repr(C)]
pub struct rfms_dataset_info {
    pub rows: usize,
    pub schema: rfms_schema,
    pub labels: rfms_labels,
    pub groups: rfms_labels,
    /// One a row, or NULL.
    pub weights: *const f64,
    /// For generated data, each column's true usefulness, from 0 to 1. Otherwise NULL.
    pub usefulness: *const f64,
    /// The name of the file's column that held the labels, or NULL.
    pub label_column: *const c_char,
    /// What was read from the file, in one line, or NULL.
    pub summary: *const c_char,
    /// What the reader left out or assumed. Show these to your user.
    pub notes: rfms_strings,
    /// For each row, whether it is a forgery. NULL if the rows are not marked.
    pub forged: *const bool,
}

/// Describes a dataset as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_describe(
    dataset: Option<&rfms_dataset>,
    info: *mut *mut rfms_dataset_info,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(info, error, || {
        let rfms_dataset { data, origin, usefulness } = required(dataset, "dataset")?;
        record(|parts| {
            Ok(rfms_dataset_info {
                rows: data.rows(),
                schema: rfms_schema::of(data.schema(), parts)?,
                labels: rfms_labels::of(data.labels(), parts)?,
                groups: rfms_labels::of(data.groups(), parts)?,
                weights: parts.array(data.weights().unwrap_or_default().iter().copied())?,
                usefulness: parts.array(usefulness.iter().copied())?,
                label_column: parts.optional_text(origin.label_column.as_deref())?,
                summary: parts.optional_text(origin.summary.as_deref())?,
                notes: parts.strings(&origin.notes)?,
                forged: parts.array(data.forged().unwrap_or_default().iter().copied())?,
            })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_info_free(info: *mut rfms_dataset_info) {
    free(info);
}
