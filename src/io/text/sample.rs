//! The first rows of a table, and the separator that they reveal.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::blocks::Blocks;
use super::cell;
use super::cursor::{Cursor, whole_rows};
use crate::Result;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::io::Separator;

/// In order of preference: a comma between digits may be a decimal mark, the others never are.
const SEPARATORS: &[u8] = b"\t;|,";
const ROWS_FOR_SEPARATOR: usize = 24;
const ROWS_FOR_KINDS: usize = 1000;

pub(super) struct Row<'a> {
    pub(super) cells: Vec<Cow<'a, [u8]>>,
    pub(super) start: usize,
    pub(super) line: usize,
    pub(super) starts_quoted: bool,
}

impl<'a> Row<'a> {
    /// The next row that holds anything.
    pub(super) fn next(cursor: &mut Cursor<'a>) -> Result<Option<Self>> {
        while let Some(&first) = cursor.rest().first() {
            let mut row =
                Self { cells: Vec::new(), start: cursor.at, line: cursor.line, starts_quoted: first == b'"' };
            while row.cells.is_empty() || !cursor.row_ended {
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
pub(super) struct Sample<'a> {
    pub(super) separator: u8,
    pub(super) rows: Vec<Row<'a>>,
    /// The commonest number of cells in a row.
    pub(super) width: usize,
}

impl<'a> Sample<'a> {
    pub(super) fn new(blocks: &'a Blocks, given: Option<Separator>, may_be_spaced: bool) -> Result<Self> {
        let declared = match blocks.head() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', mark, b'\r' | b'\n', ..] => Some(*mark),
            _ => None,
        };
        let separator = given.map(Separator::byte).or(declared).unwrap_or_else(|| {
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
}

fn first_rows<'a>(blocks: &'a Blocks, separator: u8, most: usize) -> Result<Vec<Row<'a>>> {
    let head = blocks.head();
    let head = if blocks.is_exhausted() { head } else { &head[..whole_rows(head, separator)] };
    let mut cursor = Cursor::new(head, 1, separator);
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
