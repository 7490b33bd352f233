//! Users' text in a cell: written so that it stays text, and read back as it was.

use std::borrow::Cow;

use crate::Result;
use crate::data::canonical_text;
use crate::error::fail;

/// `text` as one cell of a CSV or TSV file, quoted if need be.
///
/// Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers such as `-3` do not.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    let guarded: Cow<str> = if needs_guard(text) { format!("'{text}").into() } else { text.into() };
    if guarded.contains([',', ';', '|', '\t', '"', '\n', '\r']) {
        return format!("\"{}\"", guarded.replace('"', "\"\"")).into();
    }
    guarded
}

/// Takes off the apostrophe that [`csv_cell`] puts before a formula.
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// Apostrophes are skipped so that text which looks guarded is guarded again, and comes back whole.
fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches(['\'', ' ']);
    bare.starts_with(['=', '+', '-', '@', '\t', '\r']) && !bare.parse().is_ok_and(f64::is_finite)
}

/// A cell's text in one form, however the file pads it or composes its accents.
pub(super) fn text(cell: &[u8], line: usize) -> Result<String> {
    let Ok(text) = std::str::from_utf8(cell) else {
        fail!(Format, "line {line}: {} is not UTF-8; save the file as UTF-8", quote(cell));
    };
    Ok(canonical_text(unguard(&canonical_text(text))).into())
}

/// Appends `text` to a line, in quotes.
pub(super) fn put_quoted(line: &mut Vec<u8>, text: &[u8]) {
    line.push(b'"');
    for &byte in text {
        line.extend(std::iter::repeat_n(byte, if byte == b'"' { 2 } else { 1 }));
    }
    line.push(b'"');
}

/// A cell as a message shows it.
pub(super) fn quote(cell: &[u8]) -> String {
    const SHOWN: usize = 60;
    let start = String::from_utf8_lossy(&cell[..cell.len().min(SHOWN)]).replace(char::is_control, " ");
    format!("'{start}{}'", if cell.len() > SHOWN { "..." } else { "" })
}
