//! Making, filling and storing galleries.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;

use super::args::{self, array, required, text};
use super::dataset::rfms_dataset;
use super::error::{give, guard, rfms_error, rfms_status};
use super::gallery_options::rfms_gallery_options;
use super::matrix::{labels, rfms_matrix, view};
use super::model::rfms_model;
use super::monitor::{rfms_monitor, watched};
use super::options::or_default;
use super::record::{self, free, or_nan, record, rfms_bytes, rfms_indexes, rfms_strings};
use super::train_options::rfms_train_options;
use crate::error::{ensure, fail};
use crate::matcher::{Gallery, Matcher, Sessions};
use crate::{Error, Labels, Options, Result, TrainOptions};

/// People enrolled with one matcher. It keeps templates, never rows.
///
/// Its rows and probes have the columns that the model needs, in the model's order, or all those of the training
/// data. A few may be missing. Rows unlike the training rows are refused for enrolment (`RFMS_ERROR_DATA`), and
/// rejected as probes. Any threads may share it, and match while others enrol, remove or save.
pub struct rfms_gallery(pub(super) Gallery);

pub(super) fn inside(gallery: Option<&rfms_gallery>) -> Result<&Gallery> {
    Ok(&required(gallery, "gallery")?.0)
}

unsafe fn open(
    model: Option<&rfms_model>,
    gallery: *mut Box<rfms_gallery>,
    error: *mut *mut rfms_error,
    make: impl FnOnce(Arc<Matcher>) -> Result<Gallery>,
) -> rfms_status {
    give(gallery, error, || Ok(Box::new(rfms_gallery(make(matcher_of(model)?)?))))
}

pub(super) fn matcher_of(model: Option<&rfms_model>) -> Result<Arc<Matcher>> {
    required(model, "model")?.0.matcher().cloned().ok_or_else(|| {
        Error::Argument("a gallery needs a model that was trained with classifier set to matcher".into())
    })
}

/// One column of whole numbers, unless it is NULL.
unsafe fn sessions(groups: Option<&rfms_matrix>) -> Result<Option<Labels>> {
    groups.map(|groups| labels(Some(groups), "groups")).transpose()
}

/// An empty gallery, for a model that was trained with "classifier" set to "matcher".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_new(
    model: Option<&rfms_model>,
    options: Option<&rfms_gallery_options>,
    gallery: *mut Box<rfms_gallery>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    open(model, gallery, error, |matcher| Gallery::new(matcher, &or_default(options)))
}

/// Frees a gallery.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_gallery_free(gallery: Option<Box<rfms_gallery>>) {
    drop(gallery);
}

/// Changes the target rates. Nobody needs enrolling again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_set_options(
    gallery: Option<&rfms_gallery>,
    options: Option<&rfms_gallery_options>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || inside(gallery)?.set_options(&or_default(options)))
}

/// Enrols a new person from one or more rows of one session. The id has 1 to 1,024 bytes and is not in use.
/// Rows of several people are refused, and `rfms_gallery_agreement` names single odd ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_enrol(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || inside(gallery)?.enrol(text(id, "id")?, &view(rows, "rows")?))
}

/// A record: how well one person's rows agree.
#[repr(C)]
pub struct rfms_agreement {
    /// The share of the rows that look like the same person: 1 if none is odd.
    pub share: f64,
    /// The variance of the rows, relative to a usual person's. NaN for one row.
    pub spread: f64,
    /// The rows, counted from 0, that look like somebody else's or like nobody's. Record those again.
    pub odd_rows: rfms_indexes,
}

/// How well `rows` agree with the person `id` or, if that is NULL, with each other. Nothing changes, so ask
/// before you enrol or add them. Unusual rows that enrolment would refuse give the same error here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_agreement(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    agreement: *mut *mut rfms_agreement,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(agreement, error, || {
        let id = (!id.is_null()).then(|| text(id, "id")).transpose()?;
        let found = inside(gallery)?.agreement(id, &view(rows, "rows")?)?;
        record(|parts| {
            Ok(rfms_agreement {
                share: found.share,
                spread: or_nan(found.spread),
                odd_rows: parts.indexes(&found.odd_rows)?,
            })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_agreement_free(agreement: *mut rfms_agreement) {
    free(agreement);
}

/// Enrols a new person with many rows, and grows extra trees that verify them better than a mean does.
///
/// `background` holds labelled rows of at least four other people, and as like real impostors
/// as can be. Of `options`, those of a forest, the seed and the threads apply, and others are refused. The trees reveal more about
/// the rows than a mean does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_enrol_with_forest(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    background: Option<&rfms_dataset>,
    options: Option<&rfms_train_options>,
    monitor: Option<&rfms_monitor>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let (gallery, id, rows) = (inside(gallery)?, text(id, "id")?, view(rows, "rows")?);
        let background = &required(background, "background")?.data;
        let options: TrainOptions = or_default(options);
        let (forest, run) = (options.forest.clone(), options.run.clone());
        let others = TrainOptions { forest: Default::default(), run: Default::default(), ..options };
        if let Some(key) = others.given().first() {
            fail!(Option, "{key} does not apply to a person's forest");
        }
        watched(monitor, |monitor| gallery.enrol_with_forest(id, &rows, background, &forest, &run, monitor))
    })
}

/// What `rfms_gallery_put` does with a person's rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum rfms_put {
    /// Enrols a new person.
    RFMS_PUT_NEW = 1,
    /// Enrols them in the place of whoever has the id, in one step. If the rows are refused, that person stays.
    RFMS_PUT_REPLACE = 2,
    /// Adds the rows to an enrolled person. Those that are more likely somebody else's are refused
    /// (`RFMS_ERROR_DATA`), and so are any for a person with a forest.
    RFMS_PUT_ADD = 3,
}

/// Enrols, replaces or updates a person: `how` is an `rfms_put`.
///
/// `groups` is one column of whole numbers that are equal within a session, or NULL for one session. When rows are
/// added, `half_life` new ones halve the weight of the old, so that the template follows a person whose habits
/// change. Otherwise it must be INFINITY, with which nothing fades.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_put(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    groups: Option<&rfms_matrix>,
    how: c_int,
    half_life: f64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || {
        let (gallery, id, rows, groups) =
            (inside(gallery)?, text(id, "id")?, view(rows, "rows")?, sessions(groups)?);
        let (rows, is) = (Sessions::new(&rows, groups.as_ref()), |it: rfms_put| how == it as c_int);
        if is(rfms_put::RFMS_PUT_ADD) {
            return gallery.update(id, rows, half_life);
        }
        ensure!(
            is(rfms_put::RFMS_PUT_NEW) || is(rfms_put::RFMS_PUT_REPLACE),
            Argument,
            "how: {how} is not an rfms_put"
        );
        ensure!(
            half_life == f64::INFINITY,
            Argument,
            "half_life must be INFINITY where there are no older rows to fade"
        );
        if is(rfms_put::RFMS_PUT_NEW) { gallery.enrol(id, rows) } else { gallery.replace(id, rows) }
    })
}

/// Removes a person, and overwrites their id and template in memory. Save to remove them from a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_remove(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || inside(gallery)?.remove(text(id, "id")?))
}

/// The number of rows that a person is enrolled from, or 0 if nobody has this id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_rows(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: *mut u64,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(rows, error, || Ok(inside(gallery)?.rows(text(id, "id")?).unwrap_or(0)))
}

/// A record: who is in a gallery, and its target rates.
#[repr(C)]
pub struct rfms_gallery_info {
    /// Everyone's id, in ascending order.
    pub ids: rfms_strings,
    /// The number of values in a row or probe.
    pub width: usize,
    pub target_fmr: f64,
    pub target_fpir: f64,
    /// NaN if the matcher learnt from no forgeries.
    pub target_forgery_rate: f64,
}

/// Describes a gallery as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_describe(
    gallery: Option<&rfms_gallery>,
    info: *mut *mut rfms_gallery_info,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(info, error, || {
        let (gallery, targets) = (inside(gallery)?, inside(gallery)?.options());
        record(|parts| {
            Ok(rfms_gallery_info {
                ids: parts.strings(gallery.ids()?)?,
                width: gallery.matcher().columns(),
                target_fmr: targets.target_fmr,
                target_fpir: targets.target_fpir,
                target_forgery_rate: forgery_rate(gallery),
            })
        })
    })
}

pub(super) fn forgery_rate(gallery: &Gallery) -> f64 {
    or_nan(gallery.matcher().checks_forgeries().then(|| gallery.options().forgery_rate()))
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_info_free(info: *mut rfms_gallery_info) {
    free(info);
}

/// A template of `rows`, for a product that keeps its own database. Nobody is enrolled. `groups` are their
/// sessions, as in `rfms_gallery_put`, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_make_template(
    gallery: Option<&rfms_gallery>,
    rows: Option<&rfms_matrix>,
    groups: Option<&rfms_matrix>,
    bytes: *mut *mut rfms_bytes,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(bytes, error, || {
        let (rows, groups) = (view(rows, "rows")?, sessions(groups)?);
        record::bytes(inside(gallery)?.make_template(Sessions::new(&rows, groups.as_ref()))?)
    })
}

/// The template in `data` with `rows` added, as by `rfms_gallery_put`. Nobody is enrolled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_update_template(
    gallery: Option<&rfms_gallery>,
    data: *const c_void,
    size: usize,
    rows: Option<&rfms_matrix>,
    groups: Option<&rfms_matrix>,
    half_life: f64,
    bytes: *mut *mut rfms_bytes,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(bytes, error, || {
        let (gallery, rows, groups) = (inside(gallery)?, view(rows, "rows")?, sessions(groups)?);
        let (template, rows) = (array(data.cast(), size, "data")?, Sessions::new(&rows, groups.as_ref()));
        record::bytes(gallery.update_template(template, rows, half_life)?)
    })
}

/// A person's template. It does not hold their id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_export_template(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    bytes: *mut *mut rfms_bytes,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(bytes, error, || record::bytes(inside(gallery)?.export_template(text(id, "id")?)?))
}

/// Enrols a new person from a template that was made with the same model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_import_template(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    data: *const c_void,
    size: usize,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || inside(gallery)?.import_template(text(id, "id")?, array(data.cast(), size, "data")?))
}

/// Writes the target rates and the people, without the model. A crash leaves the old file whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_save(
    gallery: Option<&rfms_gallery>,
    path: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || inside(gallery)?.save(args::path(path)?))
}

/// Reads a gallery file. One that was made with another model is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_load(
    model: Option<&rfms_model>,
    path: *const c_char,
    gallery: *mut Box<rfms_gallery>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    open(model, gallery, error, |matcher| Gallery::load(matcher, args::path(path)?))
}

/// The bytes of a gallery file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_to_bytes(
    gallery: Option<&rfms_gallery>,
    bytes: *mut *mut rfms_bytes,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(bytes, error, || record::bytes(inside(gallery)?.to_bytes()?))
}

/// The gallery in the bytes of a gallery file, which need not outlast the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_from_bytes(
    model: Option<&rfms_model>,
    data: *const c_void,
    size: usize,
    gallery: *mut Box<rfms_gallery>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    open(model, gallery, error, |matcher| Gallery::from_bytes(matcher, array(data.cast(), size, "data")?))
}
