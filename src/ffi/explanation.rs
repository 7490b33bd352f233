//! Why a forest scored rows as it did, and how much of them it had to go on.

use libc::c_char;

use super::args::{Output, required};
use super::dataset::rfms_dataset;
use super::error::{give, guard, rfms_error, rfms_status};
use super::matrix::{rfms_matrix, view};
use super::model::rfms_model;
use super::monitor::{rfms_monitor, watched};
use super::prediction::checked;
use super::record::{free, record};
use crate::error::{ensure, fail};
use crate::{Result, Rows};

/// Rows for a model, in one of three forms. Set that one, and leave the others NULL. Its layout is frozen.
#[repr(C)]
pub struct rfms_rows {
    /// All the columns of the training data.
    pub full: *const rfms_matrix,
    /// Just the columns that the model needs, in its order.
    pub needed: *const rfms_matrix,
    /// Matched as in `rfms_predict_dataset`.
    pub dataset: *const rfms_dataset,
}

unsafe fn with_rows<T>(rows: Option<&rfms_rows>, job: &mut dyn FnMut(Rows) -> Result<T>) -> Result<T> {
    let rfms_rows { full, needed, dataset } = required(rows, "rows")?;
    match (full.as_ref(), needed.as_ref(), dataset.as_ref()) {
        (full @ Some(_), None, None) => job(Rows::Full(&view(full, "rows")?)),
        (None, needed @ Some(_), None) => job(Rows::Needed(&view(needed, "rows")?)),
        (None, None, Some(dataset)) => job(Rows::Table(&dataset.data)),
        _ => fail!(Argument, "rows must have exactly one of full, needed and dataset"),
    }
}

/// A record: the SHAP values of some rows.
#[repr(C)]
pub struct rfms_explanation {
    pub rows: usize,
    /// The number of columns that the model needs, plus 1.
    pub width: usize,
    /// Row after row: a value for each needed column, and then the base value. A row's sum is its
    /// uncalibrated probability of its class.
    pub values: *const f64,
    /// For each row, the index of the class that is explained.
    pub classes: *const u32,
    /// A page that draws their summary, if one was asked for. NULL in the embedded build.
    pub html: *const c_char,
}

/// A forest's exact SHAP values, for the class of this index. With -1 that is the positive class of two, or
/// else each row's label. `threads` of 0 is one a core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_explain(
    model: Option<&rfms_model>,
    rows: Option<&rfms_rows>,
    class_index: isize,
    with_page: bool,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    explanation: *mut *mut rfms_explanation,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(explanation, error, || {
        let (model, threads) = (&required(model, "model")?.0, checked(threads)?);
        ensure!(class_index >= -1, Argument, "there is no class {class_index}");
        with_rows(rows, &mut |rows| {
            let class = usize::try_from(class_index).ok();
            let found = watched(monitor, |monitor| model.explain(rows, class, threads, monitor))?;
            #[cfg(feature = "io")]
            let html = with_page.then(|| super::report::of_explanation(model, rows, &found)).transpose()?;
            #[cfg(not(feature = "io"))]
            let html = None::<String>.filter(|_| with_page);
            record(|parts| {
                Ok(rfms_explanation {
                    rows: rows.count(),
                    width: model.inputs().columns().len() + 1,
                    values: parts.keep(found.values)?,
                    classes: parts.keep(found.classes)?,
                    html: parts.optional_text(html.as_deref())?,
                })
            })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_explanation_free(explanation: *mut rfms_explanation) {
    free(explanation);
}

/// A new model that shares the forest, and is explained against `rows` in place of its trees' own samples.
/// A forest from a file of format version 1 or 2 needs that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_with_background(
    model: Option<&rfms_model>,
    rows: Option<&rfms_rows>,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    counted: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(counted, error, || {
        let (model, threads) = (&required(model, "model")?.0, checked(threads)?);
        with_rows(rows, &mut |rows| watched(monitor, |monitor| model.with_background(rows, threads, monitor)))
            .map(rfms_model::new)
    })
}

/// For each row, the share of the needed columns that are missing, or hold a category that the model does not
/// know. `length` is the number of rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_missing_shares(
    model: Option<&rfms_model>,
    rows: Option<&rfms_rows>,
    shares: *mut f64,
    length: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let inputs = required(model, "model")?.0.inputs();
        with_rows(rows, &mut |rows| {
            Output::new(shares, length, rows.count(), "shares")?.write(&inputs.missing_shares(rows)?);
            Ok(())
        })
    })
}
