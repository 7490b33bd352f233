//! A gallery's decisions about probes.

use std::ffi::{c_char, c_void};

use super::args::{array, text};
use super::error::{give, rfms_error, rfms_status};
use super::gallery::{inside, rfms_gallery};
use super::record::{free, record};
use crate::Result;
use crate::matcher::{Candidate, Decision, Threshold};

/// A score to accept from, and the evidence behind it. Its layout is frozen.
#[repr(C)]
pub struct rfms_threshold {
    pub score: f64,
    /// The false match rate of one comparison that it aims at.
    pub fmr: f64,
    /// The held-out people that it was estimated on.
    pub people: u64,
    /// The fewest people who can show a rate so low. With fewer than that, the score is extrapolated.
    pub people_needed: u64,
}

impl From<Threshold> for rfms_threshold {
    fn from(Threshold { score, fmr, people, people_needed }: Threshold) -> Self {
        Self { score, fmr, people, people_needed }
    }
}

/// The verdict on one comparison. Its layout is frozen.
#[repr(C)]
pub struct rfms_decision {
    /// Whether the score reaches the threshold.
    pub accepted: bool,
    /// Higher is more alike: the log likelihood ratio, plus the vote of the person's forest if they have one.
    pub score: f64,
    pub threshold: rfms_threshold,
}

impl From<Decision> for rfms_decision {
    fn from(Decision { accepted, score, threshold }: Decision) -> Self {
        Self { accepted, score, threshold: threshold.into() }
    }
}

/// Is `probe` this person? `RFMS_OK` says only that there is a decision: read `accepted`.
/// A call that succeeds allocates nothing and starts no thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_verify(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    probe: *const f64,
    width: usize,
    decision: *mut rfms_decision,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(decision, error, || {
        Ok(inside(gallery)?.verify(text(id, "id")?, array(probe, width, "probe")?)?.into())
    })
}

/// Is `probe` the person of the template in `data`?
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_verify_template(
    gallery: Option<&rfms_gallery>,
    data: *const c_void,
    size: usize,
    probe: *const f64,
    width: usize,
    decision: *mut rfms_decision,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(decision, error, || {
        let (template, probe) = (array(data.cast(), size, "data")?, array(probe, width, "probe")?);
        Ok(inside(gallery)?.verify_template(template, probe)?.into())
    })
}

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
}

fn publish(found: &[Candidate]) -> Result<*mut rfms_candidates> {
    record(|parts| {
        let items = parts.nested(found, |parts, Candidate { id, decision }| {
            Ok(rfms_candidate { id: parts.text(id)?, decision: (*decision).into() })
        })?;
        Ok(rfms_candidates { count: found.len(), items })
    })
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
    give(candidates, error, || publish(&inside(gallery)?.identify(array(probe, width, "probe")?, top)?))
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
    give(candidates, error, || publish(&inside(gallery)?.nearest(array(probe, width, "probe")?, top)?))
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_candidates_free(candidates: *mut rfms_candidates) {
    free(candidates);
}

/// The threshold of verification, for a person enrolled from `rows` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_verify_threshold(
    gallery: Option<&rfms_gallery>,
    rows: u64,
    threshold: *mut rfms_threshold,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(threshold, error, || Ok(inside(gallery)?.verify_threshold(rows)?.into()))
}

/// The threshold of identification for such a person, at the gallery's present size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_identify_threshold(
    gallery: Option<&rfms_gallery>,
    rows: u64,
    threshold: *mut rfms_threshold,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(threshold, error, || Ok(inside(gallery)?.identify_threshold(rows)?.into()))
}
