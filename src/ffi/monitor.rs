//! Progress and cancellation.

use std::ffi::CString;
use std::ops::ControlFlow;

use libc::{c_char, c_int, c_void};

use crate::{Cancel, Monitor, Progress};

/// A flag that stops the jobs that watch it. Any thread, or a signal handler, may set it. It stays set.
pub struct rfms_cancel(Cancel);

/// A flag that is not set.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_cancel_new() -> Box<rfms_cancel> {
    Box::new(rfms_cancel(Cancel::new()))
}

/// Makes every job that watches the flag return `RFMS_CANCELLED`. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_cancel_set(cancel: Option<&rfms_cancel>) {
    if let Some(cancel) = cancel {
        cancel.0.cancel();
    }
}

/// Frees a flag that no running job watches.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_cancel_free(cancel: Option<Box<rfms_cancel>>) {
    drop(cancel);
}

/// Told, on the thread that started the job, when a stage starts and about every 20 ms after that.
/// Return 0 to go on, or anything else to cancel.
///
/// `stage` lasts until you return, and is "reading", "generating", "screening", "ordering", "training",
/// "validating", "predicting" or "writing". A job may pass through a stage more than once.
/// `total` is 0 if it is not known.
pub type rfms_progress_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, stage: *const c_char, done: u64, total: u64) -> c_int>;

/// Your hold on a job. Any field may be NULL. Its layout is frozen.
#[repr(C)]
pub struct rfms_monitor {
    pub progress: rfms_progress_fn,
    /// Passed to `progress`.
    pub user: *mut c_void,
    pub cancel: *const rfms_cancel,
}

/// A callback's `user` pointer.
pub(super) struct User(pub(super) *mut c_void);

// SAFETY: the library never follows the pointer, and only hands it back on the thread that started a job.
unsafe impl Send for User {}
// SAFETY: as above.
unsafe impl Sync for User {}

impl User {
    pub(super) fn pointer(&self) -> *mut c_void {
        self.0
    }
}

/// Runs `job` under the caller's monitor.
pub(super) unsafe fn watched<R>(monitor: Option<&rfms_monitor>, job: impl FnOnce(&Monitor) -> R) -> R {
    let report = monitor.and_then(|monitor| Some((monitor.progress?, User(monitor.user))));
    let report = report.map(|(callback, user)| {
        move |Progress { stage, done, total }| {
            let stage = CString::new(stage.name()).unwrap_or_default();
            match callback(user.pointer(), stage.as_ptr(), done, total) {
                0 => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        }
    });
    let cancel = monitor.and_then(|monitor| monitor.cancel.as_ref()).map(|cancel| &cancel.0);
    job(&Monitor { progress: report.as_ref().map(|report| report as _), cancel })
}
