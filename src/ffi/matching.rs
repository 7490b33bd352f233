//! A gallery's decisions about probes.

use std::ffi::{c_char, c_void};

use super::args::{array, text};
use super::error::{give, rfms_error, rfms_status};
use super::gallery::{inside, rfms_gallery};
use super::matrix::{rfms_matrix, view};
use super::record::or_nan;
use crate::matcher::{Decision, Reason, Threshold};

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
    /// Whether it passed every check. `rfms_verdict` says which one failed.
    pub accepted: bool,
    /// Higher is more alike: the log likelihood ratio, plus the vote of the person's forest if they have one.
    pub score: f64,
    pub threshold: rfms_threshold,
}

impl From<Decision> for rfms_decision {
    fn from(Decision { accepted, score, threshold, .. }: Decision) -> Self {
        Self { accepted, score, threshold: threshold.into() }
    }
}

/// Why a comparison ended as it did.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum rfms_reason {
    /// It passed every check.
    RFMS_REASON_ACCEPTED = 0,
    /// The score is below its threshold.
    RFMS_REASON_SCORE = 1,
    /// The score passed, but the forgery score did not.
    RFMS_REASON_FORGERY = 2,
    /// The probe is unlike the training rows: blank, constant, in other units or mostly missing.
    RFMS_REASON_UNUSUAL = 3,
    /// The rows of the attempt are not of one person.
    RFMS_REASON_MIXED = 4,
}

/// A decision, with its reason and its check for forgery. Its layout is frozen.
#[repr(C)]
pub struct rfms_verdict {
    pub decision: rfms_decision,
    pub reason: rfms_reason,
    /// Higher is more genuine. NaN if the matcher learnt from no forgeries, as is the threshold's score.
    pub forgery_score: f64,
    pub forgery_threshold: rfms_threshold,
}

impl From<Decision> for rfms_verdict {
    fn from(decision: Decision) -> Self {
        let none = Threshold { score: f64::NAN, fmr: f64::NAN, people: 0, people_needed: 0 };
        Self {
            decision: decision.into(),
            reason: match decision.reason {
                Reason::Accepted => rfms_reason::RFMS_REASON_ACCEPTED,
                Reason::Score => rfms_reason::RFMS_REASON_SCORE,
                Reason::Forgery => rfms_reason::RFMS_REASON_FORGERY,
                Reason::Unusual => rfms_reason::RFMS_REASON_UNUSUAL,
                Reason::Mixed => rfms_reason::RFMS_REASON_MIXED,
            },
            forgery_score: or_nan(decision.forgery.map(|check| check.score)),
            forgery_threshold: decision.forgery.map_or(none, |check| check.threshold).into(),
        }
    }
}

/// One verdict from the one or more `rows` of an attempt, at a threshold that holds for their number.
/// A call that succeeds allocates nothing and starts no thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_verify_rows(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    verdict: *mut rfms_verdict,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(verdict, error, || Ok(inside(gallery)?.verify_rows(text(id, "id")?, &view(rows, "rows")?)?.into()))
}

/// As `rfms_gallery_verify_rows`, against the template in `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_verify_template_rows(
    gallery: Option<&rfms_gallery>,
    data: *const c_void,
    size: usize,
    rows: Option<&rfms_matrix>,
    verdict: *mut rfms_verdict,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(verdict, error, || {
        let template = array(data.cast(), size, "data")?;
        Ok(inside(gallery)?.verify_template_rows(template, &view(rows, "rows")?)?.into())
    })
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
