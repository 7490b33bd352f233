//! Biometric error rates from the caller's own scores.

use super::args::{Output, array, required};
use super::error::{give, guard, rfms_error, rfms_status};
use super::record::{Parts, free, or_nan, record};
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;
use crate::metrics::{Det, DetPoint, Searches};

/// The error rates of verification at one threshold, as ISO/IEC 19795-1 defines them.
#[repr(C)]
pub struct rfms_det_point {
    /// Scores from this one up match.
    pub threshold: f64,
    /// The share of non-mated comparisons that match.
    pub fmr: f64,
    /// The share of mated comparisons that do not.
    pub fnmr: f64,
}

/// A record: the detection error trade-off.
#[repr(C)]
pub struct rfms_det {
    /// The numbers of comparisons.
    pub mated: u64,
    pub non_mated: u64,
    /// The equal error rate. Where no threshold makes the two rates equal, it is the higher of them.
    pub eer: f64,
    pub count: usize,
    /// One for each distinct mated score, lowest first.
    pub points: *const rfms_det_point,
}

impl rfms_det {
    pub(super) fn of(det: &Det, parts: &mut Parts) -> Result<Self> {
        let point = |&DetPoint { threshold, fmr, fnmr }| rfms_det_point { threshold, fmr, fnmr };
        let (count, points) = (det.points.len(), parts.array(det.points.iter().map(point))?);
        Ok(Self { mated: det.mated, non_mated: det.non_mated, eer: det.eer(), count, points })
    }
}

/// The trade-off of people's scores against their own templates (`mated`) and against others'.
/// Higher scores are more alike.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_det_new(
    mated: *const f64,
    mated_count: usize,
    non_mated: *const f64,
    non_mated_count: usize,
    det: *mut *mut rfms_det,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(det, error, || {
        let det =
            Det::new(array(mated, mated_count, "mated")?, array(non_mated, non_mated_count, "non_mated")?)?;
        record(|parts| rfms_det::of(&det, parts))
    })
}

/// The lowest false non-match rate of any threshold whose false match rate is at most `fmr`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_det_fnmr_at(
    det: Option<&rfms_det>,
    fmr: f64,
    fnmr: *mut f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(fnmr, error, || {
        let &rfms_det { mated, non_mated, count, points, .. } = required(det, "det")?;
        ensure!((0.0..=1.0).contains(&fmr), Argument, "fmr must lie from 0 to 1, unlike {fmr}");
        let point = |&rfms_det_point { threshold, fmr, fnmr }| DetPoint { threshold, fmr, fnmr };
        let points = buffer::collect(array(points, count, "points")?.iter().map(point))?;
        Ok(Det { mated, non_mated, points }.fnmr_at(fmr))
    })
}

/// Frees a record that `rfms_det_new` made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_det_free(det: *mut rfms_det) {
    free(det);
}

/// The results of one-to-many searches. A score equal to the threshold makes a candidate, and a mate ranks
/// behind everyone it ties with.
/// Any threads may share it through `const` pointers; adding to it needs it to itself.
pub struct rfms_searches(Searches);

/// No searches yet.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_searches_new() -> Box<rfms_searches> {
    Box::new(rfms_searches(Searches::default()))
}

/// Frees the results.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_searches_free(searches: Option<Box<rfms_searches>>) {
    drop(searches);
}

/// Counts one probe's scores against a whole gallery. `mate` is its own person's place, or -1 for a stranger.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_searches_add(
    searches: Option<&mut rfms_searches>,
    scores: *const f64,
    count: usize,
    mate: isize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        ensure!(mate >= -1, Argument, "mate must be a place or -1, not {mate}");
        required(searches, "searches")?.0.add(array(scores, count, "scores")?, mate.try_into().ok())
    })
}

/// The cumulative match characteristic: the share of mates within each rank from 1 to `ranks`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_searches_cmc(
    searches: Option<&rfms_searches>,
    cmc: *mut f64,
    ranks: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let (searches, cmc) = (&required(searches, "searches")?.0, Output::new(cmc, ranks, ranks, "cmc")?);
        ensure!(!searches.mated.is_empty(), Data, "a CMC curve needs at least one mated search");
        cmc.write(&searches.cmc(ranks)?);
        Ok(())
    })
}

/// The share of strangers' searches that return anybody at `threshold`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_searches_fpir(
    searches: Option<&rfms_searches>,
    threshold: f64,
    fpir: *mut f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(fpir, error, || Ok(or_nan(required(searches, "searches")?.0.fpir(comparable(threshold)?))))
}

/// The share of mated searches whose mate is below `threshold` or beyond `rank`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_searches_fnir(
    searches: Option<&rfms_searches>,
    threshold: f64,
    rank: usize,
    fnir: *mut f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(fnir, error, || Ok(or_nan(required(searches, "searches")?.0.fnir(comparable(threshold)?, rank))))
}

/// No score compares with NaN, which would make both rates look perfect.
fn comparable(threshold: f64) -> Result<f64> {
    ensure!(!threshold.is_nan(), Argument, "the threshold is not a number");
    Ok(threshold)
}
