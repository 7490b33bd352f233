//! Making, filling and storing galleries.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::args::{self, array, required, text};
use super::dataset::rfms_dataset;
use super::error::{give, guard, rfms_error, rfms_status};
use super::gallery_options::rfms_gallery_options;
use super::matrix::{rfms_matrix, view};
use super::model::rfms_model;
use super::monitor::{rfms_monitor, watched};
use super::options::or_default;
use super::record::{self, free, record, rfms_bytes, rfms_strings};
use super::train_options::rfms_train_options;
use crate::matcher::{Gallery, Matcher};
use crate::{Error, Result, TrainOptions};

/// People enrolled with one matcher. It keeps templates, never rows.
///
/// Its rows and probes are the columns that the model needs, in the model's order. One with a missing or
/// infinite value is refused. Any threads may share it, and match while others enrol, remove or save; only
/// `rfms_gallery_set_options` needs it to itself.
pub struct rfms_gallery(Gallery);

pub(super) fn inside(gallery: Option<&rfms_gallery>) -> Result<&Gallery> {
    Ok(&required(gallery, "gallery")?.0)
}

unsafe fn open(
    model: Option<&rfms_model>,
    gallery: *mut Box<rfms_gallery>,
    error: *mut *mut rfms_error,
    make: impl FnOnce(Arc<Matcher>) -> Result<Gallery>,
) -> rfms_status {
    give(gallery, error, || {
        let matcher = required(model, "model")?.0.matcher().ok_or_else(|| {
            Error::Argument("a gallery needs a model that was trained with classifier set to matcher".into())
        })?;
        Ok(Box::new(rfms_gallery(make(matcher.clone())?)))
    })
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
    gallery: Option<&mut rfms_gallery>,
    options: Option<&rfms_gallery_options>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || required(gallery, "gallery")?.0.set_options(&or_default(options)))
}

/// Enrols a new person from one or more rows. The id has 1 to 1,024 bytes and is not in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_enrol(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || inside(gallery)?.enrol(text(id, "id")?, &view(rows, "rows")?))
}

/// Enrols a new person with many rows, and grows extra trees that verify them better than a mean does.
///
/// `background` holds the needed columns of at least four other people, labelled, and as like real impostors
/// as can be. Of `options`, those of a forest, the seed and the threads apply. The trees reveal more about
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
        let TrainOptions { forest, run, .. } = or_default(options);
        watched(monitor, |monitor| gallery.enrol_with_forest(id, &rows, background, &forest, &run, monitor))
    })
}

/// Adds rows to a person, as if they had been enrolled from all their rows at once. For a person with a
/// forest, they serve identification only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_add_rows(
    gallery: Option<&rfms_gallery>,
    id: *const c_char,
    rows: Option<&rfms_matrix>,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || inside(gallery)?.add_rows(text(id, "id")?, &view(rows, "rows")?))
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
}

/// Describes a gallery as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_describe(
    gallery: Option<&rfms_gallery>,
    info: *mut *mut rfms_gallery_info,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(info, error, || {
        let gallery = inside(gallery)?;
        record(|parts| {
            Ok(rfms_gallery_info {
                ids: parts.strings(gallery.ids()?)?,
                width: gallery.matcher().columns(),
                target_fmr: gallery.options().target_fmr,
                target_fpir: gallery.options().target_fpir,
            })
        })
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_info_free(info: *mut rfms_gallery_info) {
    free(info);
}

/// A template of `rows`, for a product that keeps its own database. Nobody is enrolled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_gallery_make_template(
    gallery: Option<&rfms_gallery>,
    rows: Option<&rfms_matrix>,
    bytes: *mut *mut rfms_bytes,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(bytes, error, || record::bytes(inside(gallery)?.make_template(&view(rows, "rows")?)?))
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
