//! A gallery's decisions about probes.

use std::ffi::{c_char, c_void};

use super::args::{Output, array, text};
use super::error::{give, guard, rfms_error, rfms_status};
use super::gallery::{forgery_rate, inside, rfms_gallery};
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
    /// The score passed, but too many other enrolled people score as well.
    RFMS_REASON_COHORT = 5,
}

/// The verdict on one comparison. Its layout is frozen.
#[repr(C)]
pub struct rfms_decision {
    /// Whether it passed every check.
    pub accepted: bool,
    /// Higher is more alike: the log likelihood ratio, plus the vote of the person's forest if they have one.
    pub score: f64,
    pub threshold: rfms_threshold,
    /// Which check it failed, if any.
    pub reason: rfms_reason,
    /// Higher is more genuine. NaN if the matcher learnt from no forgeries, as is the threshold's score.
    pub forgery_score: f64,
    pub forgery_threshold: rfms_threshold,
}

impl From<Decision> for rfms_decision {
    fn from(decision: Decision) -> Self {
        let none = Threshold { score: f64::NAN, fmr: f64::NAN, people: 0, people_needed: 0 };
        Self {
            accepted: decision.accepted,
            score: decision.score,
            threshold: decision.threshold.into(),
            reason: match decision.reason {
                Reason::Accepted => rfms_reason::RFMS_REASON_ACCEPTED,
                Reason::Score => rfms_reason::RFMS_REASON_SCORE,
                Reason::Forgery => rfms_reason::RFMS_REASON_FORGERY,
                Reason::Unusual => rfms_reason::RFMS_REASON_UNUSUAL,
                Reason::Mixed => rfms_reason::RFMS_REASON_MIXED,
                Reason::Cohort => rfms_reason::RFMS_REASON_COHORT,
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
    decision: *mut rfms_decision,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(decision, error, || Ok(inside(gallery)?.verify_rows(text(id, "id")?, &view(rows, "rows")?)?.into()))
}

/// As `rfms_gallery_verify_rows`, against the template in `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_verify_template_rows(
    gallery: Option<&rfms_gallery>,
    data: *const c_void,
    size: usize,
    rows: Option<&rfms_matrix>,
    decision: *mut rfms_decision,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(decision, error, || {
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

/// Writes what each column of the training data says about the claim that `rows` are this person: its log likelihood
/// ratio given the other columns. `count` is the model's `full_width`. The most negative speak most against the claim.
/// A value that is impossible, or made a row unusual, gets -INFINITY, and a column that is missing or not needed gets 0.
///
/// It is for operators. Never show it to a claimant, whom it would teach what to change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_explain(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    ratios: *mut f64,
    count: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let found = inside(gallery)?.explain(text(id, "id")?, &view(rows, "rows")?)?;
        Output::new(ratios, count, found.len(), "ratios")?.write(&found);
        Ok(())
    })
}

/// A gallery's size, targets and thresholds, and whether they hold among its own people. Its layout is frozen.
#[repr(C)]
pub struct rfms_audit {
    pub people: usize,
    pub target_fmr: f64,
    pub target_fpir: f64,
    /// NaN if the matcher learnt from no forgeries.
    pub target_forgery_rate: f64,
    pub verify: rfms_threshold,
    /// At the gallery's present size.
    pub identify: rfms_threshold,
    /// The false match rate of its people among each other, at the thresholds alone. NaN for fewer than two.
    pub implied_fmr: f64,
    /// Whether that is over twice the target, beyond chance. The gallery then asks more of each claim, and the
    /// matcher should be adapted.
    pub far_above_target: bool,
}

/// For attempts of one row, and a person who was enrolled from one session of so many `rows`. Its time does not
/// grow with the gallery.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_audit(
    gallery: Option<&rfms_gallery>,
    rows: u64,
    audit: *mut rfms_audit,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(audit, error, || {
        let gallery = inside(gallery)?;
        let (implied, targets) = (gallery.implied_fmr(), gallery.options());
        Ok(rfms_audit {
            people: gallery.len(),
            target_fmr: targets.target_fmr,
            target_fpir: targets.target_fpir,
            target_forgery_rate: forgery_rate(gallery),
            verify: gallery.verify_threshold(rows)?.into(),
            identify: gallery.identify_threshold(rows)?.into(),
            implied_fmr: or_nan(implied.fmr),
            far_above_target: implied.is_far_above,
        })
    })
}
