//! For `#[serde(with)]`: a list of `f32` as its little-endian bytes, which are copied whole and not one by one.

use serde::de::{Error, Visitor};
use serde::{Deserializer, Serializer};

pub(crate) fn serialize<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
    if cfg!(target_endian = "big") {
        return serializer
            .serialize_bytes(&Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())));
    }
    // SAFETY: every byte of an `f32` is initialised, and bytes need no alignment.
    serializer
        .serialize_bytes(unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) })
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
    deserializer.deserialize_bytes(Floats)
}

struct Floats;

impl Visitor<'_> for Floats {
    type Value = Vec<f32>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("four bytes for each number")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Vec<f32>, E> {
        let (values, []) = bytes.as_chunks() else { return Err(E::invalid_length(bytes.len(), &self)) };
        crate::exec::buffer::collect(values.iter().copied().map(f32::from_le_bytes)).map_err(E::custom)
    }
}
