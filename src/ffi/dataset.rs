//! Making datasets and saying what their rows and columns are.

use std::sync::{Arc, Mutex, PoisonError};

use libc::{c_char, c_int, c_void};

use super::args::{Output, array, required, texts};
use super::error::{give, guard, rfms_error, rfms_status};
use super::matrix::{self, rfms_matrix};
use super::monitor::{User, rfms_monitor, watched};
use crate::data::ColumnSource;
use crate::error::ensure;
use crate::exec::buffer;
use crate::{Dataset, Labels, Matrix, Result};

/// Features, and optionally labels, groups, weights, names and categories.
/// Any threads may share one through `const` pointers; a setter needs it to itself.
pub struct rfms_dataset {
    pub(super) data: Dataset<'static>,
    pub(super) origin: Arc<Origin>,
    /// Empty unless the data was generated.
    pub(super) usefulness: Vec<f64>,
}

/// What a reader said about its file.
#[derive(Default)]
pub(super) struct Origin {
    pub(super) label_column: Option<String>,
    pub(super) summary: Option<String>,
    pub(super) notes: Vec<String>,
}

impl rfms_dataset {
    pub(super) fn new(data: Dataset<'static>, origin: Origin, usefulness: Vec<f64>) -> Box<Self> {
        Box::new(Self { data, origin: Arc::new(origin), usefulness })
    }
}

/// Unnamed numeric features. The cells are not copied: keep them alive and unchanged for as long as you
/// use this dataset or a subset of it. Models and records never refer to them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_new(
    features: Option<&rfms_matrix>,
    dataset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(dataset, error, || {
        let data = Dataset::new(matrix::view(features, "features")?)?;
        Ok(rfms_dataset::new(data, Origin::default(), Vec::new()))
    })
}

/// Unnamed features from compressed sparse columns, as SciPy and Eigen hold them. The three matrices have one
/// column each. Column c has the entries from `starts[c]` up to `starts[c + 1]`. An entry is a row from
/// `indexes`, ascending within its column, and a cell from `values`. All other cells are 0.
/// Only `values` is not copied: keep it as you would the cells of `rfms_dataset_new`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_from_sparse(
    rows: usize,
    starts: Option<&rfms_matrix>,
    indexes: Option<&rfms_matrix>,
    values: Option<&rfms_matrix>,
    dataset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(dataset, error, || {
        let (starts, indexes) = (matrix::column(starts, "starts")?, matrix::column(indexes, "indexes")?);
        let cells = Matrix::sparse(rows, &starts, &indexes, matrix::column(values, "values")?)?;
        Ok(rfms_dataset::new(Dataset::new(cells)?, Origin::default(), Vec::new()))
    })
}

/// Fills `values` with all `rows` cells of one column, the same every time. Return 0 on success. Anything
/// else ends the job with `RFMS_ERROR_CALLBACK`, and a message that gives the column and your code.
///
/// A job calls it on the thread that started the job, one column at a time, in any order. Jobs that share
/// the dataset, or subsets of it, take turns. A screen asks for each column once, and again for those that
/// go on to later rounds; folds and resamples each ask anew.
pub type rfms_column_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, column: usize, values: *mut f64, rows: usize) -> c_int>;

struct Callback {
    read: unsafe extern "C" fn(*mut c_void, usize, *mut f64, usize) -> c_int,
    /// Locked during a call, as jobs on several threads may share the dataset.
    user: Mutex<User>,
}

impl ColumnSource for Callback {
    fn read(&self, column: usize, values: &mut [f64]) -> Result<()> {
        let user = self.user.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller vouched for the function and its data while the dataset is in use.
        let code = unsafe { (self.read)(user.pointer(), column, values.as_mut_ptr(), values.len()) };
        ensure!(code == 0, Callback, "the column callback returned {code} for column {column}");
        Ok(())
    }
}

/// Features that `read` computes when a job needs them, so that the matrix never has to exist whole.
/// `read` and `user` must stay valid for as long as you use this dataset or a subset of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_from_callback(
    rows: usize,
    columns: usize,
    read: rfms_column_fn,
    user: *mut c_void,
    dataset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(dataset, error, || {
        let source = Callback { read: required(read, "read")?, user: Mutex::new(User(user)) };
        Ok(rfms_dataset::new(Dataset::from_source(rows, columns, source)?, Origin::default(), Vec::new()))
    })
}

/// Frees a dataset.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_dataset_free(dataset: Option<Box<rfms_dataset>>) {
    drop(dataset);
}

unsafe fn change(
    dataset: Option<&mut rfms_dataset>,
    error: *mut *mut rfms_error,
    changed: impl FnOnce(Dataset<'static>) -> Result<Dataset<'static>>,
) -> rfms_status {
    guard(error, || {
        let dataset = required(dataset, "dataset")?;
        dataset.data = changed(dataset.data.clone())?;
        Ok(())
    })
}

/// Gives each row its class, from one column of whole numbers of any element type. They are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_labels(
    dataset: Option<&mut rfms_dataset>,
    labels: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    change(dataset, error, |data| data.with_labels(matrix::labels(labels, "labels")?))
}

/// Gives each row its class, as text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_text_labels(
    dataset: Option<&mut rfms_dataset>,
    labels: *const *const c_char,
    count: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    change(dataset, error, |data| data.with_labels(Labels::from_text(&texts(labels, count, "labels")?)?))
}

/// Ties rows together, by one column of whole numbers, which are copied. The rows of one group (a day's
/// recordings, a patient) share every bootstrap, fold and hold-out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_groups(
    dataset: Option<&mut rfms_dataset>,
    groups: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    change(dataset, error, |data| data.with_groups(matrix::labels(groups, "groups")?))
}

/// Weights the rows, by one column of numbers, which are copied. A row of weight 0 counts as absent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_weights(
    dataset: Option<&mut rfms_dataset>,
    weights: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    change(dataset, error, |data| {
        let weights = matrix::column(weights, "weights")?;
        data.with_weights(buffer::collect((0..weights.rows()).map(|row| weights.get(row, 0)))?)
    })
}

/// Says when each row was recorded, by one column of numbers in any unit, which are copied. Every estimate and
/// threshold then comes from rows that are later than those trained on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_times(
    dataset: Option<&mut rfms_dataset>,
    times: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    change(dataset, error, |data| {
        let times = matrix::column(times, "times")?;
        data.with_times(buffer::collect((0..times.rows()).map(|row| times.get(row, 0)))?)
    })
}

/// Marks forgeries, by one column of numbers, which are copied: 1 where the row is somebody's imitation of the
/// person in its label, or else 0. No job counts such a row as that person, and a matcher learns to reject it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_forged(
    dataset: Option<&mut rfms_dataset>,
    forged: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    change(dataset, error, |data| {
        let column = matrix::column(forged, "forged")?;
        let mut marks = buffer::with_capacity(column.rows())?;
        for row in 0..column.rows() {
            let mark = column.get(row, 0);
            ensure!(mark == 0.0 || mark == 1.0, Data, "forged is {mark} for row {row}, not 0 or 1");
            marks.push(mark == 1.0);
        }
        data.with_forged(marks)
    })
}

/// Names the columns. The names must differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_names(
    dataset: Option<&mut rfms_dataset>,
    names: *const *const c_char,
    count: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let names = buffer::collect(texts(names, count, "names")?.into_iter().map(String::from))?;
        required(dataset, "dataset")?.data.schema_mut().set_names(names)
    })
}

/// Declares that a column's cells are indexes into `categories`, which have no order and must differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_set_categories(
    dataset: Option<&mut rfms_dataset>,
    column: usize,
    categories: *const *const c_char,
    count: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let names = buffer::collect(texts(categories, count, "categories")?.into_iter().map(String::from))?;
        required(dataset, "dataset")?.data.schema_mut().set_categories(column, names)
    })
}

/// These rows, in this order. No cell is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_select_rows(
    dataset: Option<&rfms_dataset>,
    rows: *const usize,
    count: usize,
    subset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(subset, error, || {
        let rfms_dataset { data, origin, usefulness } = required(dataset, "dataset")?;
        let data = data.select_rows(array(rows, count, "rows")?)?;
        let usefulness = buffer::collect(usefulness.iter().copied())?;
        Ok(Box::new(rfms_dataset { data, origin: origin.clone(), usefulness }))
    })
}

/// These columns, in this order. No cell is copied. Named columns cannot repeat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_select_columns(
    dataset: Option<&rfms_dataset>,
    columns: *const usize,
    count: usize,
    subset: *mut Box<rfms_dataset>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(subset, error, || {
        let rfms_dataset { data, origin, usefulness } = required(dataset, "dataset")?;
        let columns = array(columns, count, "columns")?;
        let data = data.select_columns(columns)?;
        let usefulness =
            buffer::collect(columns.iter().filter_map(|&column| usefulness.get(column).copied()))?;
        Ok(Box::new(rfms_dataset { data, origin: origin.clone(), usefulness }))
    })
}

/// Copies the cells, row after row. `length` is rows * columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_dataset_cells(
    dataset: Option<&rfms_dataset>,
    monitor: Option<&rfms_monitor>,
    cells: *mut f64,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let data = &required(dataset, "dataset")?.data;
        let cells = Output::new(cells, length, data.size(), "cells")?;
        cells.write(&watched(monitor, |monitor| data.to_rows(monitor))?);
        Ok(())
    })
}
