//! Polars writes integers of 128 bits, which Arrow's format lacks, and its reader refuses the whole schema.
//!
//! They are declared as 64 bits here, so that the other fields can be read. Each function returns the fields
//! that it changed, whose values must not be used. A schema that does not parse is left to the reader.

use arrow_ipc::{Field, Int, Schema, root_as_footer, root_as_message};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::file::metadata::KeyValue;

/// In the footer of an Arrow file.
pub(super) fn narrow_footer(footer: &mut [u8]) -> Vec<usize> {
    let widths = wide_widths(root_as_footer(footer).ok().and_then(|footer| footer.schema()));
    narrow(footer, widths)
}

/// In the message that starts an Arrow stream, after its marker and its length.
pub(super) fn narrow_message(stream: &mut [u8]) -> Vec<usize> {
    let message = stream.get_mut(8..).unwrap_or_default();
    let widths = wide_widths(root_as_message(message).ok().and_then(|message| message.header_as_schema()));
    narrow(message, widths)
}

/// In the copy of that message among a Parquet file's metadata.
pub(super) fn narrow_parquet(entries: &mut [KeyValue]) -> Vec<usize> {
    let entry = entries.iter_mut().find(|entry| entry.key == ARROW_SCHEMA_META_KEY);
    let Some(text) = entry.and_then(|entry| entry.value.as_mut()) else { return Vec::new() };
    let Ok(mut message) = BASE64_STANDARD.decode(&text) else { return Vec::new() };
    let fields = narrow_message(&mut message);
    *text = BASE64_STANDARD.encode(message);
    fields
}

/// Each field that has such integers, with the place of their width in the schema's bytes.
fn wide_widths(schema: Option<Schema>) -> Vec<(usize, usize)> {
    let fields = schema.and_then(|schema| schema.fields()).into_iter().flatten();
    let mut pending: Vec<(usize, Field)> = fields.enumerate().collect();
    let mut widths = Vec::new();
    while let Some((root, field)) = pending.pop() {
        if let Some(Int { _tab: table }) = field.type_as_int().filter(|int| int.bitWidth() == 128) {
            widths.push((root, table.loc() + usize::from(table.vtable().get(Int::VT_BITWIDTH))));
        }
        pending.extend(field.children().into_iter().flatten().map(|child| (root, child)));
    }
    widths
}

fn narrow(bytes: &mut [u8], widths: Vec<(usize, usize)>) -> Vec<usize> {
    // The lowest byte of a width comes first.
    widths.iter().for_each(|&(_, place)| bytes[place] = 64);
    widths.into_iter().map(|(field, _)| field).collect()
}
