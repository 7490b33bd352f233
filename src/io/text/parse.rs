//! Blocks of text to rows of numbers.
//!
//! A column that the sample shows to be numeric is parsed at once. Any other keeps its texts in a
//! dictionary, and its cells hold their codes until the whole column has been seen.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::blocks::{Blocks, TextBlock};
use super::cursor::Cursor;
use super::gaps::Gaps;
use super::number::{CellKind, Notation, cell_kind, stray};
use super::sample::Row;
use crate::data::text::truth_value;
use crate::data::{MAX_CLASSES, MAX_ROWS};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::roles::{FileColumns, Role};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Number,
    /// With the index of the column's dictionary.
    Text(usize),
    /// The same, in a column where `NA` without quotes is a missing value.
    QuotedText(usize),
    /// The same, in a column where the format has words for a missing value.
    TextWithGaps(usize),
    Skip,
}

/// One of a column's different texts.
#[derive(Clone, Copy)]
pub(super) struct DictionaryEntry {
    pub(super) code: usize,
    pub(super) count: usize,
    pub(super) first_line: usize,
}

pub(super) type Dictionary = foldhash::HashMap<Box<[u8]>, DictionaryEntry>;

/// A thread's own dictionaries, one a text column.
pub(super) struct Worker {
    pub(super) id: usize,
    pub(super) dictionaries: Vec<Dictionary>,
}

struct ParsedBlock {
    cells: Vec<f64>,
    worker: usize,
    empty_rows: usize,
    last_empty_rows: usize,
}

#[derive(Default)]
pub(super) struct Parsed {
    /// Row after row.
    pub(super) cells: Vec<f64>,
    /// For each block in turn, its number of cells and the worker whose codes they hold.
    pub(super) runs: Vec<(usize, usize)>,
    /// In the order of their `id`.
    pub(super) workers: Vec<Worker>,
    pub(super) text_columns: Vec<usize>,
    pub(super) empty_rows: usize,
    /// Where those are kept, how many of them end the table.
    pub(super) last_empty_rows: usize,
}

pub(super) struct Parser<'a> {
    columns: &'a FileColumns,
    modes: Vec<Mode>,
    text_columns: Vec<usize>,
    separator: u8,
    notation: Notation,
    gaps: Gaps,
    keeps_empty_rows: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn new(
        columns: &'a FileColumns,
        sample: &[Row],
        separator: u8,
        notation: Notation,
        gaps: Gaps,
        keeps_empty_rows: bool,
    ) -> Result<Self> {
        let is_numeric = |column| {
            let mut cells = sample.iter().map(|row| row.cell(column));
            cells.clone().all(|cell| notation.parse(cell).is_some() || gaps.words(column).contains(&cell))
                && cells.any(|cell| cell_kind(cell) == CellKind::Number)
        };
        let (mut modes, mut text_columns) = (buffer::with_capacity(columns.roles.len())?, Vec::new());
        for (column, role) in columns.roles.iter().enumerate() {
            modes.push(match role {
                Role::LeftOut => Mode::Skip,
                Role::Number | Role::Weight => Mode::Number,
                Role::Feature if is_numeric(column) => Mode::Number,
                _ => {
                    buffer::push(&mut text_columns, column)?;
                    let mode = match gaps.words(column) {
                        [] if gaps.go_by_quotes(sample, column) => Mode::QuotedText,
                        [] => Mode::Text,
                        _ => Mode::TextWithGaps,
                    };
                    mode(text_columns.len() - 1)
                }
            });
        }
        Ok(Self { columns, modes, text_columns, separator, notation, gaps, keeps_empty_rows })
    }

    pub(super) fn parse(self, blocks: Blocks, exec: &Exec) -> Result<Parsed> {
        let ids = AtomicUsize::new(0);
        let new_worker = || {
            let dictionaries = buffer::filled(Dictionary::default(), self.text_columns.len())?;
            Ok(Worker { id: ids.fetch_add(1, Ordering::Relaxed), dictionaries })
        };
        // Pieces join in the file's order, so the error that comes out is the file's first.
        let joined = Mutex::new((Parsed::default(), BTreeMap::new()));
        let mut workers = exec.for_each(blocks.enumerate(), new_worker, |worker, (index, block)| {
            let length = block.as_ref().map_or(0, |block| block.bytes.len());
            let piece = block.and_then(|block| self.parse_block(&block, worker));
            let mut joined = joined.lock().unwrap_or_else(PoisonError::into_inner);
            let (parsed, waiting) = &mut *joined;
            waiting.insert(index, piece);
            while let Some(piece) = waiting.remove(&parsed.runs.len()) {
                self.append(parsed, piece?)?;
            }
            drop(joined);
            exec.advance(length)
        })?;
        workers.sort_by_key(|worker| worker.id);
        let (parsed, _) = joined.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Parsed { workers, text_columns: self.text_columns, ..parsed })
    }

    fn append(&self, parsed: &mut Parsed, piece: ParsedBlock) -> Result<()> {
        let rows = (parsed.cells.len() + piece.cells.len()) / self.modes.len();
        ensure!(rows <= MAX_ROWS, Data, "there are more rows than the limit of {MAX_ROWS}");
        buffer::reserve(&mut parsed.cells, piece.cells.len())?;
        parsed.cells.extend_from_slice(&piece.cells);
        parsed.empty_rows += piece.empty_rows;
        let is_all_empty = piece.cells.len() == piece.last_empty_rows * self.modes.len();
        parsed.last_empty_rows =
            piece.last_empty_rows + if is_all_empty { parsed.last_empty_rows } else { 0 };
        buffer::push(&mut parsed.runs, (piece.cells.len(), piece.worker))
    }

    fn parse_block(&self, block: &TextBlock, worker: &mut Worker) -> Result<ParsedBlock> {
        let mut cursor = Cursor::new(&block.bytes, block.line, self.separator);
        let mut piece =
            ParsedBlock { cells: Vec::new(), worker: worker.id, empty_rows: 0, last_empty_rows: 0 };
        while !cursor.rest().is_empty() {
            buffer::reserve(&mut piece.cells, self.modes.len())?;
            match cursor.skip_empty_row() {
                None => {
                    self.parse_row(&mut cursor, &mut piece.cells, &mut worker.dictionaries)?;
                    piece.last_empty_rows = 0;
                }
                // A blank line is a row only in a table of one column.
                Some(cells) if self.keeps_empty_rows && (cells > 1 || self.modes.len() == 1) => {
                    self.empty_row(cursor.line, &mut piece.cells, &mut worker.dictionaries)?;
                    piece.empty_rows += 1;
                    piece.last_empty_rows += 1;
                }
                Some(cells) => piece.empty_rows += usize::from(cells > 1),
            }
        }
        Ok(piece)
    }

    fn parse_row(
        &self,
        cursor: &mut Cursor,
        out: &mut Vec<f64>,
        dictionaries: &mut [Dictionary],
    ) -> Result<()> {
        let (start, has_point) = (cursor.clone(), self.notation.has_point());
        for (column, &mode) in self.modes.iter().enumerate() {
            if column > 0 && cursor.row_ended {
                return self.check_width(start);
            }
            out.push(match mode {
                Mode::Number => match has_point.then(|| cursor.number()).flatten() {
                    Some(number) => number,
                    None => {
                        let cell = cursor.cell()?;
                        // A column of booleans is one of numbers in Python and in arrays.
                        let is_expected = self.columns.roles[column] == Role::Number;
                        let truth = || truth_value(&cell).filter(|_| is_expected).map(f64::from);
                        let gap = || self.gaps.words(column).contains(&&*cell).then_some(f64::NAN);
                        let Some(number) = self.notation.parse(&cell).or_else(truth).or_else(gap) else {
                            self.check_width(start.clone())?;
                            return Err(stray(&cell, start.line, column, self.columns));
                        };
                        number
                    }
                },
                Mode::Text(slot) => {
                    self.code(&mut dictionaries[slot], &cursor.cell()?, column, start.line)?
                }
                Mode::QuotedText(slot) => {
                    let is_bare = !cursor.is_at_quote();
                    let cell = cursor.cell()?;
                    let text = if is_bare && *cell == *b"NA" { b"" } else { &*cell };
                    self.code(&mut dictionaries[slot], text, column, start.line)?
                }
                Mode::TextWithGaps(slot) => {
                    let cell = cursor.cell()?;
                    let text = if self.gaps.words(column).contains(&&*cell) { b"" } else { &*cell };
                    self.code(&mut dictionaries[slot], text, column, start.line)?
                }
                Mode::Skip => cursor.cell().map(|_| f64::NAN)?,
            });
        }
        while !cursor.row_ended {
            if !cursor.cell()?.is_empty() {
                return self.check_width(start);
            }
        }
        Ok(())
    }

    fn empty_row(&self, line: usize, out: &mut Vec<f64>, dictionaries: &mut [Dictionary]) -> Result<()> {
        for (column, &mode) in self.modes.iter().enumerate() {
            out.push(match mode {
                Mode::Number | Mode::Skip => f64::NAN,
                Mode::Text(slot) | Mode::QuotedText(slot) | Mode::TextWithGaps(slot) => {
                    self.code(&mut dictionaries[slot], b"", column, line)?
                }
            });
        }
        Ok(())
    }

    /// Fails if the row at `cursor` has too few cells, or values beyond the last column.
    #[cold]
    fn check_width(&self, mut cursor: Cursor) -> Result<()> {
        let (line, width) = (cursor.line, self.modes.len());
        let cells = Row::next(&mut cursor)?.map(|row| row.cells).unwrap_or_default();
        if cells.len() < width || cells[width..].iter().any(|cell| !cell.is_empty()) {
            let start = super::cell::quote(cells.first().map_or(&[], |cell| cell));
            let found = if cells.len() == 1 { "1 cell".into() } else { format!("{} cells", cells.len()) };
            fail!(Format, "line {line}, which starts with {start}, has {found} where the table has {width}");
        }
        Ok(())
    }

    #[inline(always)]
    fn code(&self, dictionary: &mut Dictionary, cell: &[u8], column: usize, line: usize) -> Result<f64> {
        match dictionary.get_mut(cell) {
            Some(entry) => {
                entry.count += 1;
                Ok(entry.code as f64)
            }
            None => self.new_code(dictionary, cell, column, line),
        }
    }

    fn new_code(&self, dictionary: &mut Dictionary, cell: &[u8], column: usize, line: usize) -> Result<f64> {
        let code = dictionary.len();
        ensure!(
            code < MAX_CLASSES,
            Data,
            "{} has over {MAX_CLASSES} different values; leave it out with `ignore`",
            self.columns.title(column)
        );
        dictionary
            .try_reserve(1)
            .map_err(|_| Error::Resources("out of memory for a column's texts".into()))?;
        let text = buffer::collect(cell.iter().copied())?.into();
        dictionary.insert(text, DictionaryEntry { code, count: 1, first_line: line });
        Ok(code as f64)
    }
}
