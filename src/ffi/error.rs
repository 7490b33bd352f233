//! Statuses, error objects, and the guard that every fallible call runs in.

use std::any::Any;
use std::ffi::CString;
use std::panic::{self, AssertUnwindSafe};

use libc::{c_char, c_int};

use super::args::null;
use super::record::without_nul;
use crate::{Error, Result};

/// How a call ended. Later releases may add statuses: take any but `RFMS_OK` for a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum rfms_status {
    /// It succeeded.
    RFMS_OK = 0,
    /// The call itself is wrong: a NULL, a length or an index.
    RFMS_ERROR_ARGUMENT = 1,
    /// An option is unknown, malformed or out of range.
    RFMS_ERROR_OPTION = 2,
    /// The data cannot serve for the job.
    RFMS_ERROR_DATA = 3,
    /// A file or buffer is damaged, or in a format that this release does not read.
    RFMS_ERROR_FORMAT = 4,
    /// The system refused to read or write a file.
    RFMS_ERROR_IO = 5,
    /// The job needs more memory or threads than it may have.
    RFMS_ERROR_RESOURCES = 6,
    /// Your column callback reported a failure.
    RFMS_ERROR_CALLBACK = 7,
    /// You cancelled the job.
    RFMS_CANCELLED = 8,
    /// A fault in the library.
    RFMS_ERROR_INTERNAL = 9,
    /// Nobody is enrolled under that id.
    RFMS_ERROR_UNKNOWN_ID = 10,
    /// Somebody is enrolled under that id already.
    RFMS_ERROR_ID_IN_USE = 11,
}

/// Why a call failed. Any threads may read it.
pub struct rfms_error {
    message: CString,
    system_code: c_int,
}

/// The cause and its place. The text lasts as long as the error, and is empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_error_message(error: Option<&rfms_error>) -> *const c_char {
    error.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// The `errno` (on Windows, `GetLastError`) behind an `RFMS_ERROR_IO`, or 0 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_error_system_code(error: Option<&rfms_error>) -> c_int {
    error.map_or(0, |error| error.system_code)
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_error_free(error: Option<Box<rfms_error>>) {
    drop(error);
}

/// Runs `call`, and turns its error or panic into a status and, unless `error` is NULL, an error object.
///
/// It sets no panic hook, which a Rust host would share.
#[inline]
pub(super) unsafe fn guard(error: *mut *mut rfms_error, call: impl FnOnce() -> Result<()>) -> rfms_status {
    match panic::catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => rfms_status::RFMS_OK,
        Ok(Err(cause)) => report_error(error, cause),
        Err(payload) => report_panic(error, payload),
    }
}

/// [`guard`] for a call with one result, which goes to `result` on success.
#[inline]
pub(super) unsafe fn give<T>(
    result: *mut T,
    error: *mut *mut rfms_error,
    call: impl FnOnce() -> Result<T>,
) -> rfms_status {
    guard(error, || {
        if result.is_null() {
            return Err(null("the pointer for the result"));
        }
        result.write(call()?);
        Ok(())
    })
}

#[cold]
unsafe fn report_error(error: *mut *mut rfms_error, cause: Error) -> rfms_status {
    let system_code = if let Error::Io { source, .. } = &cause { source.raw_os_error() } else { None };
    store(error, || cause.to_string(), system_code.unwrap_or(0));
    match cause {
        Error::Argument(_) => rfms_status::RFMS_ERROR_ARGUMENT,
        Error::Option(_) => rfms_status::RFMS_ERROR_OPTION,
        Error::Data(_) => rfms_status::RFMS_ERROR_DATA,
        Error::Format(_) => rfms_status::RFMS_ERROR_FORMAT,
        Error::Io { .. } => rfms_status::RFMS_ERROR_IO,
        Error::Resources(_) => rfms_status::RFMS_ERROR_RESOURCES,
        Error::Callback(_) => rfms_status::RFMS_ERROR_CALLBACK,
        Error::UnknownId(_) => rfms_status::RFMS_ERROR_UNKNOWN_ID,
        Error::IdInUse(_) => rfms_status::RFMS_ERROR_ID_IN_USE,
        Error::Cancelled => rfms_status::RFMS_CANCELLED,
    }
}

#[cold]
unsafe fn report_panic(error: *mut *mut rfms_error, payload: Box<dyn Any + Send>) -> rfms_status {
    let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    store(error, || format!("a fault in rfms: {}", cause.unwrap_or("unknown")), 0);
    rfms_status::RFMS_ERROR_INTERNAL
}

unsafe fn store(error: *mut *mut rfms_error, message: impl FnOnce() -> String, system_code: c_int) {
    if !error.is_null() {
        let message = CString::new(without_nul(&message()).as_bytes()).unwrap_or_default();
        error.write(Box::into_raw(Box::new(rfms_error { message, system_code })));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let (mut error, mut result) = (std::ptr::null_mut(), 7);
        // SAFETY: both pointers are to locals.
        let status = unsafe { give(&raw mut result, &raw mut error, || panic!("row\0")) };
        assert_eq!((status, result), (rfms_status::RFMS_ERROR_INTERNAL, 7));
        // SAFETY: a failed call stored a box there.
        let error = unsafe { Box::from_raw(error) };
        assert_eq!(error.message.to_str(), Ok("a fault in rfms: row\u{fffd}"));
    }

    #[test]
    fn a_rust_host_keeps_its_panic_hook() {
        thread_local!(static HOOK_RAN: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        let harness = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            HOOK_RAN.set(true);
            harness(info);
        }));
        // SAFETY: the error pointer may be NULL.
        assert_eq!(unsafe { guard(std::ptr::null_mut(), || Ok(())) }, rfms_status::RFMS_OK);
        assert!(panic::catch_unwind(|| panic!("the host's own")).is_err() && HOOK_RAN.get());
    }
}
