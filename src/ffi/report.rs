//! The HTML pages that records carry.

use libc::c_char;

use super::args::{self, text};
use super::dataset::rfms_dataset;
use super::error::{guard, rfms_error, rfms_status};
use crate::io::Loaded;
use crate::model::Explanation;
use crate::report::{self, Page, Reasons};
use crate::{Model, Result, Rows};

pub(super) fn html(page: &Page, about: &rfms_dataset) -> String {
    let loaded =
        Loaded { dataset: about.data.clone(), label: about.origin.label_column.clone(), notes: Vec::new() };
    page.html(None, &loaded.summary())
}

pub(super) fn of_explanation(model: &Model, rows: Rows, explanation: &Explanation) -> Result<String> {
    let mut reasons = Reasons::new(model, rows.count())?;
    reasons.add(explanation, &model.inputs().cells(rows)?)?;
    Ok(Page::of_reasons(&reasons).html(None, &format!("{} rows", rows.count())))
}

/// Writes the `html` of a ranking, an evaluation or an explanation, replacing any older page atomically.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_report_save(
    html: *const c_char,
    path: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || report::save(text(html, "html")?, args::path(path)?))
}
