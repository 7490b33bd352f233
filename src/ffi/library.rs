//! What concerns the library as a whole.

use libc::c_char;

/// The release that is loaded, such as "1.2.3". `RFMS_VERSION` is that of the header.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The same as a number, to compare with `RFMS_VERSION_NUMBER`.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_version_number() -> u32 {
    let parts =
        [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    parts.iter().fold(0, |number, part| number * 1000 + part.parse::<u32>().unwrap_or(0))
}

/// The kernels in use: "avx512", "avx2", "neon" or "portable". The environment variable `RFMS_SIMD`
/// caps the choice, which is made once a process.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_simd_level() -> *const c_char {
    let is_chosen = |name: &&std::ffi::CStr| name.to_bytes() == crate::simd_level().as_bytes();
    [c"avx512", c"avx2", c"neon"].into_iter().find(is_chosen).unwrap_or(c"portable").as_ptr()
}
