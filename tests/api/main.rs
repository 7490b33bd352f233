//! The Rust API, from outside. It is one program, so that the library is linked once.

mod applicable;
mod binding;
mod dependence;
mod forest;
mod gallery;
mod header;
#[cfg(feature = "io")]
mod io_arrays;
#[cfg(feature = "io")]
mod io_formats;
#[cfg(feature = "io")]
mod io_side_files;
#[cfg(feature = "io")]
mod io_text;
mod lda;
mod matcher;
mod matcher_support;
mod matching;
mod metrics;
mod metrics_biometric;
mod new_people;
mod one_person;
mod protocol;
mod rates;
mod screen;
mod search;
mod service;
mod sessions;
mod stored_version1;
mod stored_version2;
mod support;
mod synth;
mod targets;
mod wrappers;
