//! The command, for programs that have only the library.

use std::ffi::{CStr, OsString};
use std::io::Write;

use libc::{c_char, c_int};

use super::args::array;

const WRONG_CALL: c_int = 2;
const FAILED: c_int = 1;

/// Runs the `rfms` command with the arguments of `main`, and returns its exit status.
///
/// Unlike every other call, it prints and takes over Ctrl-C, on which it may end the process.
/// On Windows the arguments must be UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_cli_main(argc: c_int, argv: *const *const c_char) -> c_int {
    let Some(arguments) = arguments(argc, argv) else { return WRONG_CALL };
    let status = std::panic::catch_unwind(|| crate::cli::main(arguments)).unwrap_or(FAILED);
    // C's `exit` knows nothing of Rust's buffer.
    let _ = std::io::stdout().flush();
    status
}

unsafe fn arguments(argc: c_int, argv: *const *const c_char) -> Option<Vec<OsString>> {
    let argv = array(argv, argc.try_into().ok()?, "argv").ok()?;
    argv.iter().map(|&text| if text.is_null() { None } else { native(CStr::from_ptr(text)) }).collect()
}

#[cfg(unix)]
fn native(text: &CStr) -> Option<OsString> {
    Some(std::os::unix::ffi::OsStringExt::from_vec(text.to_bytes().into()))
}

#[cfg(not(unix))]
fn native(text: &CStr) -> Option<OsString> {
    text.to_str().ok().map(OsString::from)
}
