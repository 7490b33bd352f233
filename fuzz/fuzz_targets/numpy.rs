//! The readers of .npy and .npz.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = rfms_fuzz::read(bytes, if bytes.starts_with(b"PK") { ".npz" } else { ".npy" });
});
