//! Adapting matchers, and converting galleries.

use super::args::required;
use super::dataset::rfms_dataset;
use super::error::{give, rfms_error, rfms_status};
use super::gallery::{inside, matcher_of, rfms_gallery};
use super::model::rfms_model;
use super::monitor::{rfms_monitor, watched};
use super::record::{free, record, rfms_strings};
use crate::matcher::{Conversion, ConversionRates};
use crate::options::RunOptions;

/// A matcher for the device or site that recorded the `field` rows, whose columns are matched as in prediction.
///
/// Unlabelled rows refit the columns. Labelled ones, whose groups are sessions, also refit the covariances, the
/// calibration and the thresholds. `threads` 0 is one a core. Galleries of `model` must be converted to serve it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_model_adapt(
    model: Option<&rfms_model>,
    field: Option<&rfms_dataset>,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    adapted: *mut Box<rfms_model>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(adapted, error, || {
        let (model, field) = (&required(model, "model")?.0, &required(field, "field")?.data);
        let run = RunOptions { threads, ..RunOptions::default() };
        watched(monitor, |monitor| model.adapted(field, &run, monitor)).map(rfms_model::new)
    })
}

/// A record: what converting a gallery measured, and what it could not move.
#[repr(C)]
pub struct rfms_conversion {
    /// The held-out people who were tested.
    pub people: usize,
    /// The equal error rates of the old templates, of the converted ones, and of enrolling again.
    pub old_eer: f64,
    pub converted_eer: f64,
    pub enrolled_again_eer: f64,
    /// The people who moved without their forests, which fit only the old model. Enrol them again.
    pub lost_forests: rfms_strings,
    /// Things that your user should know.
    pub notes: rfms_strings,
}

/// A new gallery with the same people and targets, for a retrained or adapted `model`.
///
/// `rows` are labelled, and have the columns of both models as in their training data. They must come from the device
/// that enrolled `gallery`, but need not be of its people. It fails (`RFMS_ERROR_DATA`) if, among held-out people,
/// converted templates are worse than the old ones, or cannot keep the false match rate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_convert(
    gallery: Option<&rfms_gallery>,
    model: Option<&rfms_model>,
    rows: Option<&rfms_dataset>,
    threads: usize,
    monitor: Option<&rfms_monitor>,
    conversion: *mut *mut rfms_conversion,
    converted: *mut Box<rfms_gallery>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(converted, error, || {
        let out = required(conversion.as_mut(), "conversion")?;
        let (gallery, matcher, rows) = (inside(gallery)?, matcher_of(model)?, &required(rows, "rows")?.data);
        let (new, Conversion { rates, lost_forests, notes }) =
            watched(monitor, |monitor| gallery.converted(matcher, rows, threads, monitor))?;
        let ConversionRates { people, old_eer, converted_eer, enrolled_again_eer } = rates;
        *out = record(|parts| {
            let (lost_forests, notes) = (parts.strings(&lost_forests)?, parts.strings(&notes)?);
            Ok(rfms_conversion { people, old_eer, converted_eer, enrolled_again_eer, lost_forests, notes })
        })?;
        Ok(Box::new(rfms_gallery(new)))
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_conversion_free(conversion: *mut rfms_conversion) {
    free(conversion);
}
