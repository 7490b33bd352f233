//! Measuring verification and identification on people whom the training never saw.

use std::ffi::c_char;

use super::args::required;
use super::dataset::rfms_dataset;
use super::error::{give, rfms_error, rfms_status};
use super::matching::rfms_threshold;
use super::metrics::rfms_det;
use super::monitor::{rfms_monitor, watched};
use super::options::{self, holds, or_default, rfms_option_list};
use super::record::{free, or_nan, page, record, rfms_strings};
use super::train_options::rfms_train_options;
use crate::evaluate::{ForgeryRates, Interval, ProtocolOptions, evaluate_biometric};

/// How a biometric evaluation divides people and their rows, and the rates that it aims at.
/// Any threads may share it through `const` pointers; a setter needs it to itself.
pub struct rfms_protocol_options(ProtocolOptions);
holds!(rfms_protocol_options => ProtocolOptions);

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_protocol_options_new() -> Box<rfms_protocol_options> {
    Box::new(rfms_protocol_options(ProtocolOptions::default()))
}

/// Frees the options.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_protocol_options_free(options: Option<Box<rfms_protocol_options>>) {
    drop(options);
}

/// Sets any option from text. An unknown key or a value out of range is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_protocol_options_set(
    options: Option<&mut rfms_protocol_options>,
    key: *const c_char,
    value: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::set(options, key, value, error)
}

/// Lists the keys, with their values and help.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_protocol_options_list(
    options: Option<&rfms_protocol_options>,
    list: *mut *mut rfms_option_list,
    error: *mut *mut rfms_error,
) -> rfms_status {
    options::list(options, list, error)
}

/// The range that holds a rate with a confidence of 95%, from resampling the tested people.
#[repr(C)]
pub struct rfms_interval {
    pub low: f64,
    pub high: f64,
}

impl From<Interval> for rfms_interval {
    fn from(Interval { low, high }: Interval) -> Self {
        Self { low, high }
    }
}

/// How skilled forgeries of the enrolled people fare.
#[repr(C)]
pub struct rfms_forgery_rates {
    /// The forged attempts.
    pub count: usize,
    /// Of true claims against forged ones: by the forgery score if the matcher has one.
    pub eer: f64,
    pub eer_interval: rfms_interval,
    /// The share that the model's own thresholds accept.
    pub acceptance_rate: f64,
    pub acceptance_interval: rfms_interval,
}

impl From<&ForgeryRates> for rfms_forgery_rates {
    fn from(rates: &ForgeryRates) -> Self {
        Self {
            count: rates.count,
            eer: rates.eer,
            eer_interval: rates.eer_interval.into(),
            acceptance_rate: rates.acceptance_rate,
            acceptance_interval: rates.acceptance_interval.into(),
        }
    }
}

/// The errors of a matcher of a screen's first `columns`.
#[repr(C)]
pub struct rfms_column_errors {
    pub columns: usize,
    pub eer: f64,
    /// The lowest false non-match rate of any threshold that keeps the target false match rate.
    pub fnmr: f64,
}

/// The rates among the tested people of one subgroup. Each is NaN without trials.
#[repr(C)]
pub struct rfms_subgroup_rates {
    pub name: *const c_char,
    pub people: usize,
    /// Of their claims to be each other.
    pub fmr: f64,
    pub fnmr: f64,
}

/// A record: how a way of training a matcher does on new people.
#[repr(C)]
pub struct rfms_biometric_evaluation {
    /// The people who trained the screen, the matcher and its thresholds.
    pub training_people: usize,
    /// The people in the gallery, and the length of `cmc`.
    pub enrolled_people: usize,
    /// The people who only probed.
    pub strangers: usize,
    /// The errors of verification at every threshold.
    pub det: *const rfms_det,
    /// The share of completed false claims that a gallery accepts. One with a failure to enrol or to acquire is not
    /// completed.
    pub fmr: f64,
    /// The share of completed true claims that it rejects.
    pub fnmr: f64,
    /// The share of strangers' searches that name somebody.
    pub fpir: f64,
    /// The share of enrolled people's searches that do not name them first.
    pub fnir: f64,
    /// The share of enrolled people's searches that find them within each rank, from 1.
    pub cmc: *const f64,
    /// The thresholds for the median number of enrolment rows.
    pub verify_threshold: rfms_threshold,
    pub identify_threshold: rfms_threshold,
    /// Things that your user should know.
    pub notes: rfms_strings,
    /// Of the enrolled people, those whose rows were refused.
    pub failures_to_enrol: usize,
    /// The true claims whose attempts were unusual or mixed.
    pub unusual_probes: usize,
    pub eer_interval: rfms_interval,
    pub fmr_interval: rfms_interval,
    pub fnmr_interval: rfms_interval,
    /// The false match rate of each enrolled person's template, in ascending order.
    pub template_fmrs: *const f64,
    /// NULL if no enrolled person was forged.
    pub forgeries: *const rfms_forgery_rates,
    /// With a screen, the errors against the number of columns kept, fewest first.
    pub by_columns_count: usize,
    pub by_columns: *const rfms_column_errors,
    /// A page with the figures and their curves, which needs no other file. NULL in the embedded build.
    pub html: *const c_char,
    /// The rates of failure to enrol and to acquire.
    pub fte: f64,
    pub fta: f64,
    /// As `fmr` and `fnmr`, but of all claims, completed or not.
    pub far: f64,
    pub frr: f64,
    /// With the option "by", the rates within each subgroup.
    pub subgroups_count: usize,
    pub subgroups: *const rfms_subgroup_rates,
}

/// Trains a matcher, whatever "classifier" says, on some of the people that the labels name. Then enrols
/// and probes the others. Memory grows with the probes, not with the comparisons.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_evaluate_biometric(
    dataset: Option<&rfms_dataset>,
    protocol: Option<&rfms_protocol_options>,
    options: Option<&rfms_train_options>,
    monitor: Option<&rfms_monitor>,
    evaluation: *mut *mut rfms_biometric_evaluation,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(evaluation, error, || {
        let dataset = required(dataset, "dataset")?;
        let (protocol, options) = (or_default(protocol), or_default(options));
        let found =
            watched(monitor, |monitor| evaluate_biometric(&dataset.data, &protocol, &options, monitor))?;
        let html = page!(dataset, of_people(&found, &protocol, &options));
        record(|parts| {
            Ok(rfms_biometric_evaluation {
                training_people: found.training_people,
                enrolled_people: found.enrolled_people,
                strangers: found.strangers,
                det: parts.nested([&found.det], |parts, det| rfms_det::of(det, parts))?,
                fmr: found.fmr,
                fnmr: found.fnmr,
                fpir: or_nan(found.fpir),
                fnir: found.fnir,
                cmc: parts.keep(found.cmc)?,
                verify_threshold: found.verify_threshold.into(),
                identify_threshold: found.identify_threshold.into(),
                notes: parts.strings(&found.notes)?,
                failures_to_enrol: found.failures_to_enrol,
                unusual_probes: found.unusual_probes,
                eer_interval: found.eer_interval.into(),
                fmr_interval: found.fmr_interval.into(),
                fnmr_interval: found.fnmr_interval.into(),
                template_fmrs: parts.keep(found.template_fmrs)?,
                forgeries: parts.array(found.forgeries.as_ref().map(Into::into))?,
                html: parts.optional_text(html.as_deref())?,
                fte: found.fte,
                fta: found.fta,
                far: found.far,
                frr: found.frr,
                subgroups_count: found.subgroups.len(),
                subgroups: parts.nested(&found.subgroups, |parts, it| {
                    let (fmr, fnmr) = (or_nan(it.fmr), or_nan(it.fnmr));
                    Ok(rfms_subgroup_rates { name: parts.text(&it.name)?, people: it.people, fmr, fnmr })
                })?,
                by_columns_count: found.by_columns.len(),
                by_columns: parts.array(found.by_columns.iter().map(|it| rfms_column_errors {
                    columns: it.columns,
                    eer: it.eer,
                    fnmr: it.fnmr,
                }))?,
            })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_biometric_evaluation_free(evaluation: *mut rfms_biometric_evaluation) {
    free(evaluation);
}
