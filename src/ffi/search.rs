//! Searching a gallery.

use std::ffi::c_char;

use super::args::array;
use super::error::{give, rfms_error, rfms_status};
use super::gallery::{inside, rfms_gallery};
use super::matching::{rfms_decision, rfms_verdict};
use super::matrix::{rfms_matrix, view};
use super::record::{free, record};
use crate::matcher::{Candidate, Search};
use crate::{Matrix, Order, Result};

/// A person that a search found.
#[repr(C)]
pub struct rfms_candidate {
    pub id: *const c_char,
    /// The verdict, at the threshold for identification.
    pub decision: rfms_decision,
}

/// A record: the people that a search found, best first.
#[repr(C)]
pub struct rfms_candidates {
    pub count: usize,
    pub items: *const rfms_candidate,
    /// The whole verdict on each.
    pub verdicts: *const rfms_verdict,
    /// Whether the probe is unlike the training rows, so that nobody is accepted.
    pub unusual: bool,
    /// Whether its rows are not of one person, so that nobody is accepted.
    pub mixed: bool,
}

fn publish(Search { candidates, is_unusual, is_mixed }: Search) -> Result<*mut rfms_candidates> {
    record(|parts| {
        let items = parts.nested(&candidates, |parts, Candidate { id, decision }| {
            Ok(rfms_candidate { id: parts.text(id)?, decision: (*decision).into() })
        })?;
        let verdicts = parts.array(candidates.iter().map(|candidate| candidate.decision.into()))?;
        Ok(rfms_candidates { count: candidates.len(), items, verdicts, unusual: is_unusual, mixed: is_mixed })
    })
}

unsafe fn one_row<'a>(probe: *const f64, width: usize) -> Result<Matrix<'a>> {
    Matrix::new(array(probe, width, "probe")?, 1, width, Order::RowMajor)
}

/// Who is `probe`? Gives up to `top` accepted people; none means nobody.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_identify(
    gallery: Option<&rfms_gallery>,
    probe: *const f64,
    width: usize,
    top: usize,
    candidates: *mut *mut rfms_candidates,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(candidates, error, || publish(inside(gallery)?.identify_rows(&one_row(probe, width)?, top)?))
}

/// The `top` people who score highest, whether or not they are accepted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_nearest(
    gallery: Option<&rfms_gallery>,
    probe: *const f64,
    width: usize,
    top: usize,
    candidates: *mut *mut rfms_candidates,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(candidates, error, || publish(inside(gallery)?.nearest_rows(&one_row(probe, width)?, top)?))
}

/// As `rfms_gallery_identify`, from the one or more `rows` of an attempt.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_identify_rows(
    gallery: Option<&rfms_gallery>,
    rows: Option<&rfms_matrix>,
    top: usize,
    candidates: *mut *mut rfms_candidates,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(candidates, error, || publish(inside(gallery)?.identify_rows(&view(rows, "rows")?, top)?))
}

/// As `rfms_gallery_nearest`, from the one or more `rows` of an attempt.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_nearest_rows(
    gallery: Option<&rfms_gallery>,
    rows: Option<&rfms_matrix>,
    top: usize,
    candidates: *mut *mut rfms_candidates,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(candidates, error, || publish(inside(gallery)?.nearest_rows(&view(rows, "rows")?, top)?))
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_candidates_free(candidates: *mut rfms_candidates) {
    free(candidates);
}
