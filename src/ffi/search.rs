//! Searching a gallery.

use std::ffi::c_char;

use super::args::array;
use super::error::{give, rfms_error, rfms_status};
use super::gallery::{inside, rfms_gallery};
use super::matching::{rfms_decision, rfms_threshold};
use super::matrix::{rfms_matrix, view};
use super::monitor::{rfms_monitor, watched};
use super::record::{Parts, free, record};
use crate::matcher::{Candidate, Duplicate, Listing, Search};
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
    /// Whether the probe is unlike the training rows, so that nobody is accepted.
    pub unusual: bool,
    /// Whether its rows are not of one person, so that nobody is accepted.
    pub mixed: bool,
}

fn describe(
    parts: &mut Parts,
    Search { candidates, is_unusual, is_mixed }: Search,
) -> Result<rfms_candidates> {
    let items = parts.nested(&candidates, |parts, Candidate { id, decision }| {
        Ok(rfms_candidate { id: parts.text(id)?, decision: (*decision).into() })
    })?;
    Ok(rfms_candidates { count: candidates.len(), items, unusual: is_unusual, mixed: is_mixed })
}

fn publish(search: Search) -> Result<*mut rfms_candidates> {
    record(|parts| describe(parts, search))
}

/// Who is `probe`? Gives up to `top` accepted people; none means nobody.
///
/// Scores are exact. Every search passes over at most 1 in 10,000 of the people whom scoring everyone would list.
/// The first search of a gallery makes its index, and so takes longer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_identify(
    gallery: Option<&rfms_gallery>,
    probe: *const f64,
    width: usize,
    top: usize,
    candidates: *mut *mut rfms_candidates,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(candidates, error, || {
        let row = Matrix::new(array(probe, width, "probe")?, 1, width, Order::RowMajor)?;
        publish(inside(gallery)?.identify_rows(&row, top)?)
    })
}

/// As `rfms_gallery_identify`, from the one or more `rows` of an attempt. With `nearest`, it gives the `top` people
/// who score highest, whether or not they are accepted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_search(
    gallery: Option<&rfms_gallery>,
    rows: Option<&rfms_matrix>,
    top: usize,
    nearest: bool,
    candidates: *mut *mut rfms_candidates,
    error: *mut *mut rfms_error,
) -> rfms_status {
    let listing = if nearest { Listing::Nearest } else { Listing::Accepted };
    give(candidates, error, || publish(inside(gallery)?.search(&view(rows, "rows")?, top, listing)?))
}

/// As `rfms_gallery_identify`, for each of `rows` on its own, on `threads` threads (0 is one a core).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_identify_each(
    gallery: Option<&rfms_gallery>,
    rows: Option<&rfms_matrix>,
    top: usize,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    identified: *mut *mut rfms_identified,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(identified, error, || {
        let (gallery, rows) = (inside(gallery)?, view(rows, "rows")?);
        let searches = watched(monitor, |monitor| gallery.identify_each(&rows, top, threads, monitor))?;
        record(|parts| {
            Ok(rfms_identified { count: searches.len(), items: parts.nested(searches, describe)? })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_candidates_free(candidates: *mut rfms_candidates) {
    free(candidates);
}

/// A record: what was found for each row of a batch.
#[repr(C)]
pub struct rfms_identified {
    pub count: usize,
    /// They belong to this record, and are not freed on their own.
    pub items: *const rfms_candidates,
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_identified_free(identified: *mut rfms_identified) {
    free(identified);
}

/// Two ids that look like one person.
#[repr(C)]
pub struct rfms_duplicate {
    /// The lesser of the two.
    pub first: *const c_char,
    pub second: *const c_char,
    /// The log likelihood ratio of their being one person.
    pub score: f64,
    /// What it had to reach. Its rate is that of one pair.
    pub threshold: rfms_threshold,
}

/// A record: pairs of ids, best first.
#[repr(C)]
pub struct rfms_duplicates {
    pub count: usize,
    pub items: *const rfms_duplicate,
}

/// The pairs of ids that look like one person.
///
/// `false_pairs`, such as 0.1, is how many pairs of different people to expect among them, over the whole gallery. It
/// takes a search for each person, on `threads` threads (0 is one a core), so its time grows with the square of their
/// number. Other threads may use the gallery meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_duplicates(
    gallery: Option<&rfms_gallery>,
    false_pairs: f64,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    duplicates: *mut *mut rfms_duplicates,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(duplicates, error, || {
        let gallery = inside(gallery)?;
        let pairs = watched(monitor, |monitor| gallery.duplicates(false_pairs, threads, monitor))?;
        record(|parts| {
            let items = parts.nested(&pairs, |parts, Duplicate { ids, score, threshold }| {
                let (first, second) = (parts.text(&ids[0])?, parts.text(&ids[1])?);
                Ok(rfms_duplicate { first, second, score: *score, threshold: (*threshold).into() })
            })?;
            Ok(rfms_duplicates { count: pairs.len(), items })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_duplicates_free(duplicates: *mut rfms_duplicates) {
    free(duplicates);
}
