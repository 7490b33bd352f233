//! The first rows of a table, and the separator that they reveal.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use super::blocks::Blocks;
use super::cell;
use super::cursor::{Cursor, whole_rows};
use crate::Result;
use crate::error::{ensure, fail};
use crate::exec::buffer;

/// In order of preference: a comma between digits may be a decimal mark, the others never are.
const SEPARATORS: &[u8] = b"\t;|,";
const ROWS_FOR_SEPARATOR: usize = 24;
const ROWS_FOR_KINDS: usize = 1000;

pub(super) struct Row<'a> {
    pub(super) cells: Vec<Cow<'a, [u8]>>,
    pub(super) start: usize,
    pub(super) line: usize,
    /// For each cell, whether it stood in quotes.
    pub(super) quoted: Vec<bool>,
}

impl<'a> Row<'a> {
    /// The next row that holds anything.
    pub(super) fn next(cursor: &mut Cursor<'a>) -> Result<Option<Self>> {
        while !cursor.rest().is_empty() {
            let mut row = Self { cells: Vec::new(), start: cursor.at, line: cursor.line, quoted: Vec::new() };
            while row.cells.is_empty() || !cursor.row_ended {
                buffer::push(&mut row.quoted, cursor.is_at_quote())?;
                buffer::push(&mut row.cells, cursor.cell()?)?;
            }
            if row.filled() > 0 {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Empty beyond the row's end.
    pub(super) fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |cell| cell)
    }

    pub(super) fn is_comment(&self) -> bool {
        self.cell(0).starts_with(b"#") && !self.quoted[0]
    }

    pub(super) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub(super) fn texts(&self) -> Result<Vec<String>> {
        let mut texts = buffer::with_capacity(self.cells.len())?;
        for cell in &self.cells {
            texts.push(cell::text(cell, self.line)?);
        }
        Ok(texts)
    }
}

/// At least one row.
pub(super) struct SampledRows<'a> {
    pub(super) separator: u8,
    pub(super) rows: Vec<Row<'a>>,
    /// The commonest number of cells in a row.
    pub(super) width: usize,
}

impl<'a> SampledRows<'a> {
    pub(super) fn new(blocks: &'a Blocks, given: Option<u8>, may_be_spaced: bool) -> Result<Self> {
        let declared = match blocks.head() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', mark, b'\r' | b'\n', ..] => Some(*mark),
            _ => None,
        };
        let separator = given.or(declared).unwrap_or_else(|| {
            let agreeing_rows = |separator| match first_rows(blocks, separator, ROWS_FOR_SEPARATOR) {
                Ok(rows) => {
                    Some(commonest_width(&rows)).filter(|&(width, _)| width > 1).map(|(_, rows)| rows)
                }
                Err(_) => None,
            };
            let scored = SEPARATORS.iter().rev().filter_map(|&mark| Some((mark, agreeing_rows(mark)?)));
            match scored.max_by_key(|&(_, rows)| rows) {
                Some((mark, _)) => mark,
                None if may_be_spaced && agreeing_rows(b' ').is_some() => b' ',
                None => b',',
            }
        });
        let mut rows = first_rows(blocks, separator, ROWS_FOR_KINDS)?;
        rows.retain(|row| declared.is_none() || row.line > 1);
        if rows.is_empty() {
            ensure!(blocks.is_exhausted(), Format, "no row ends near the top; a quote may never close");
            fail!(Data, "there are no rows of data");
        }
        Ok(Self { separator, width: commonest_width(&rows).0, rows })
    }

    /// Drops the comments above the table. NumPy writes its header as one, which stays if it fits the table.
    pub(super) fn drop_comments(&mut self, header_line: Option<usize>) {
        let Some(top) = self.rows.iter().position(|row| !row.is_comment()).filter(|&top| top > 0) else {
            return;
        };
        let width = commonest_width(&self.rows[top..]).0;
        // Rows whose first cell starts with the mark, such as a colour, fit the table too.
        let is_remark =
            |row: &Row| row.cell(0) == b"#" || row.cell(0).starts_with(b"# ") || row.cells.len() < width;
        let named = self.rows[..top].iter().position(|row| Some(row.line) == header_line);
        let header = named.unwrap_or(top - 1);
        let firsts: Vec<&[u8]> = self.rows[top..].iter().take(2).map(|row| row.cell(0)).collect();
        // The mark alone also names a column that counts the rows.
        let heads_counter =
            self.rows[header].cells.len() == width && matches!(firsts[..], [b"0", b"1"] | [b"1", b"2"]);
        let last = &mut self.rows[header];
        if !is_remark(last) {
            return;
        }
        let is_spaced = self.separator == b' ' && last.cell(0) == b"#";
        if is_spaced && last.cells.len() > 1 && !heads_counter {
            last.cells.remove(0);
            last.quoted.remove(0);
        }
        let fits = last.cells.len() == width || !is_spaced && last.filled() * 2 > width + 1;
        self.rows.drain(header + usize::from(named.is_some() || fits)..top);
        self.rows.drain(..header);
        self.width = commonest_width(&self.rows).0.max(width);
    }
}

/// Whether a column is written as R writes text: in quotes, so that a bare `NA` is a missing value.
pub(super) fn quotes_its_text(rows: &[Row], column: usize) -> bool {
    let is_quoted = |row: &Row| row.quoted.get(column) == Some(&true);
    rows.iter().any(is_quoted)
        && rows.iter().all(|row| is_quoted(row) || matches!(row.cell(column), b"" | b"NA"))
}

fn first_rows<'a>(blocks: &'a Blocks, separator: u8, most: usize) -> Result<Vec<Row<'a>>> {
    let head = blocks.head();
    let head = if blocks.is_exhausted() { head } else { &head[..whole_rows(head, separator)] };
    let mut cursor = Cursor::new(head, blocks.line(), separator);
    let mut rows = Vec::new();
    while rows.len() < most {
        match Row::next(&mut cursor) {
            Ok(Some(row)) => rows.push(row),
            Ok(None) => break,
            // The full pass meets the same fault, and reports it with the right separator.
            Err(crate::Error::Format(_)) if rows.len() > 1 => break,
            Err(error) => return Err(error),
        }
    }
    Ok(rows)
}

/// With the number of rows that have it. Titles are short, so a tie goes to the wider.
fn commonest_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}

pub(super) fn all_differ<'a>(mut cells: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut seen = HashSet::new();
    cells.all(|cell| seen.insert(cell))
}
