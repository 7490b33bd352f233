//! The reader of HDF5.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = rfms_fuzz::read(bytes, ".h5");
});
