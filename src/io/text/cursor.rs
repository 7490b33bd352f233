//! The syntax of CSV: cells, quotes and line ends.
//!
//! It is RFC 4180 with any line end and with spaces allowed around quotes. It is written here
//! because blocks must be cut between rows without parsing them, by the same rules.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr3, memrchr2};

use crate::Result;
use crate::error::{ensure, fail};

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    separator: u8,
    pub(super) at: usize,
    pub(super) line: usize,
    /// Whether the last cell ended its row.
    pub(super) row_ended: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(bytes: &'a [u8], line: usize, separator: u8) -> Self {
        Self { bytes, separator, at: 0, line, row_ended: true }
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// Whether the next cell starts with a quote.
    #[inline]
    pub(super) fn is_at_quote(&self) -> bool {
        self.rest().iter().find(|&&byte| byte != b' ') == Some(&b'"')
    }

    /// Passes the row that starts here if it holds nothing, and gives its number of cells.
    pub(super) fn skip_empty_row(&mut self) -> Option<usize> {
        if self.rest().first().is_some_and(u8::is_ascii_alphanumeric) {
            return None;
        }
        let (mut ahead, mut cells) = (self.clone(), 0);
        while cells == 0 || !ahead.row_ended {
            ahead.cell().ok().filter(|cell| cell.is_empty())?;
            cells += 1;
        }
        *self = ahead;
        Some(cells)
    }

    /// The next cell if it is a bare number, which spares looking for its end first.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Option<f64> {
        let rest = self.rest();
        let (number, length) = fast_float2::parse_partial(rest).ok()?;
        rest.get(length).is_none_or(|&next| next == self.separator || next == b'\n' || next == b'\r').then(
            || {
                self.end_cell(length);
                number
            },
        )
    }

    /// The next cell, without its quotes and padding.
    #[inline(always)]
    pub(super) fn cell(&mut self) -> Result<Cow<'a, [u8]>> {
        self.skip_spaces();
        let rest = self.rest();
        if rest.first() == Some(&b'"') {
            return self.quoted_cell();
        }
        let length = self.unquoted_length(rest);
        self.end_cell(length);
        Ok(rest[..length].trim_ascii().into())
    }

    fn quoted_cell(&mut self) -> Result<Cow<'a, [u8]>> {
        let (rest, line) = (self.rest(), self.line);
        let Some(close) = closing_quote(rest, 0) else {
            fail!(Format, "line {line}: a quote opens and never closes");
        };
        let (inside, length) = (&rest[1..close], close + 1 + self.unquoted_length(&rest[close + 1..]));
        let breaks = line_breaks(inside);
        self.line += breaks;
        self.end_cell(length);
        if !rest[close + 1..length].trim_ascii().is_empty() {
            ensure!(breaks == 0, Format, "line {line}: a quote opens and does not close with its cell");
            return Ok(rest[..length].trim_ascii().into());
        }
        if !inside.contains(&b'"') {
            return Ok(inside.trim_ascii().into());
        }
        let pieces: Vec<_> = inside.trim_ascii().split_inclusive(|&byte| byte == b'"').step_by(2).collect();
        Ok(pieces.concat().into())
    }

    #[inline(always)]
    fn unquoted_length(&self, rest: &[u8]) -> usize {
        memchr3(self.separator, b'\n', b'\r', rest).unwrap_or(rest.len())
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        while self.bytes.get(self.at) == Some(&b' ') {
            self.at += 1;
        }
    }

    #[inline(always)]
    fn end_cell(&mut self, length: usize) {
        self.at += length;
        if self.separator == b' ' {
            self.skip_spaces();
        }
        let (mark, row_ended) = match self.rest() {
            [next, ..] if *next == self.separator => (1, false),
            [b'\r', b'\n', ..] => (2, true),
            [b'\r' | b'\n', ..] => (1, true),
            rest => (0, rest.is_empty()),
        };
        self.at += mark;
        self.line += usize::from(row_ended);
        self.row_ended = row_ended;
    }
}

fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

pub(super) fn line_breaks(bytes: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}

/// The length of the whole rows at the start of `bytes`.
pub(super) fn whole_rows(bytes: &[u8], separator: u8) -> usize {
    // A final return may be half of a line end.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let starts_cell = |&quote: &usize| {
        let before = bytes[..quote].iter().rfind(|&&byte| byte != b' ' || separator == b' ');
        before.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte))
    };
    let (mut at, mut length) = (0, 0);
    loop {
        let open = memchr_iter(b'"', &bytes[at..]).map(|found| at + found).find(starts_cell);
        if let Some(end) = memrchr2(b'\n', b'\r', &bytes[at..open.unwrap_or(bytes.len())]) {
            length = at + end + 1;
        }
        let Some(close) = open.and_then(|open| closing_quote(bytes, open)) else { return length };
        at = close + 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cells(bytes: &[u8], line: usize, separator: u8) -> Option<Vec<(Vec<u8>, usize)>> {
        let mut cursor = Cursor::new(bytes, line, separator);
        let mut cells = Vec::new();
        while !(cursor.rest().is_empty() && cursor.row_ended) {
            cells.push((cursor.cell().ok()?.into_owned(), cursor.line));
        }
        Some(cells)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn cutting_between_rows_changes_no_cell(text in "[a,\" \r\n]{0,24}", seen in 0..25_usize, spaced: bool) {
            let (bytes, separator) = (text.as_bytes(), if spaced { b' ' } else { b',' });
            let (top, bottom) = bytes.split_at(whole_rows(&bytes[..seen.min(bytes.len())], separator));
            let parts = cells(top, 1, separator).zip(cells(bottom, 1 + line_breaks(top), separator));
            prop_assert_eq!(parts.map(|(top, bottom)| [top, bottom].concat()), cells(bytes, 1, separator));
        }
    }
}
