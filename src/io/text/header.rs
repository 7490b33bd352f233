//! Where the data starts, and which of the rows above it names the columns.

use std::collections::HashSet;

use super::gaps::Gaps;
use super::number::{CellKind, cell_kind};
use super::sample::{Row, SampledRows, all_differ};
use super::{orange, plink};
use crate::Result;
use crate::data::ColumnKind;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::io::expected::Expected;
use crate::io::options::ReadOptions;
use crate::io::roles::Role;
use crate::options::Count;

pub(super) struct TextHeader {
    pub(super) names: Option<Vec<String>>,
    /// Without empty columns at the right.
    pub(super) width: usize,
    /// The first row of data in the sample.
    pub(super) data: usize,
    pub(super) notes: Vec<String>,
    /// The roles that the file itself gives its columns, if any.
    pub(super) roles: Vec<Role>,
    pub(super) gaps: Gaps,
}

impl TextHeader {
    pub(super) fn declared(names: Vec<String>, roles: Vec<Role>, data: usize, gaps: Gaps) -> Self {
        Self { width: names.len(), names: Some(names), data, notes: Vec::new(), roles, gaps }
    }

    pub(super) fn find(
        sample: &SampledRows,
        options: &ReadOptions,
        expected: Option<Expected>,
    ) -> Result<Self> {
        let (rows, detector) = (&sample.rows, HeaderDetector::new(sample)?);
        let declared = orange::declarations(sample)
            .filter(|_| matches!(options.header, Count::Auto | Count::Exactly(1)));
        if let Some((roles, data)) = declared {
            return Ok(Self::declared(rows[0].texts()?, roles, data, Gaps::Orange));
        }
        let (header, data) = match options.header {
            Count::Off => (None, 0),
            Count::Exactly(line) => {
                let Some(header) = rows.iter().position(|row| row.line == line) else {
                    fail!(Argument, "`header` names line {line}, but no row starts there");
                };
                let units = rows[header + 1..].iter().take_while(|row| detector.headings(row) > 1);
                (Some(header), header + 1 + units.count())
            }
            Count::Auto => detector.locate(options, expected)?,
        };
        let skipped = (0..data).filter(|&row| Some(row) != header);
        let notes = skipped.map(|row| format!("left out line {}, above the data", rows[row].line)).collect();

        let body = &rows[data..];
        let mut names = header.map(|header| rows[header].texts()).transpose()?;
        let mut width = names.as_ref().map_or(sample.width, Vec::len);
        let is_used = |column| body.iter().any(|row| !row.cell(column).is_empty());
        if let Some(names) = &mut names {
            // NumPy starts a header with the mark of a comment. But "# of rooms" is a name.
            if let Some(name) = names[0].strip_prefix("# ").filter(|name| !name.starts_with("of ")) {
                names[0] = name.trim_start().into();
            }
            // R writes no heading over its row names, which all differ.
            if width + 1 == sample.width && is_used(width) && all_differ(body.iter().map(|row| row.cell(0))) {
                names.insert(0, String::new());
                width += 1;
            }
        }
        let least = if names.is_none() { expected.map_or(1, Expected::width) } else { 1 };
        let is_named = |column: usize| names.as_ref().is_some_and(|names| !names[column].is_empty());
        while width > least.max(1) && !is_named(width - 1) && !is_used(width - 1) {
            width -= 1;
        }
        names.iter_mut().for_each(|names| names.truncate(width));
        let declared = match &mut names {
            Some(names) => plink::declarations(names, options, expected.is_some())?
                .or_else(|| Some((orange::take_prefixes(names, expected)?, Gaps::Orange))),
            None => None,
        };
        let (roles, gaps) = declared.unwrap_or((Vec::new(), Gaps::Usual));
        Ok(Self { names, width, data, notes, roles, gaps })
    }
}

struct HeaderDetector<'a> {
    rows: &'a [Row<'a>],
    width: usize,
    /// The columns that hold numbers in the lower half of the sample.
    numeric: Vec<usize>,
}

impl<'a> HeaderDetector<'a> {
    fn new(sample: &'a SampledRows) -> Result<Self> {
        let lower = &sample.rows[sample.rows.len() / 2..];
        let count = |column, kind| lower.iter().filter(|row| cell_kind(row.cell(column)) == kind).count();
        let numeric = (0..sample.width).filter(|&column| match count(column, CellKind::Number) {
            0 => false,
            numbers => numbers * 2 > lower.len() || numbers >= count(column, CellKind::Word),
        });
        Ok(Self { rows: &sample.rows, width: sample.width, numeric: buffer::collect(numeric)? })
    }

    /// How many of the numeric columns look like `kind` in this row.
    fn count(&self, row: &Row, kind: CellKind) -> usize {
        self.numeric.iter().filter(|&&column| cell_kind(row.cell(column)) == kind).count()
    }

    fn spans_table(&self, row: &Row) -> bool {
        row.cells.len() + 1 >= self.width
    }

    /// The words over numeric columns, in a row that has no numbers there.
    fn headings(&self, row: &Row) -> usize {
        if self.count(row, CellKind::Number) > 0 { 0 } else { self.count(row, CellKind::Word) }
    }

    /// The header's row, if there is one, and the first row of data.
    fn locate(&self, options: &ReadOptions, expected: Option<Expected>) -> Result<(Option<usize>, usize)> {
        let rows = self.rows;
        let is_full = |row: &Row| self.spans_table(row) && row.filled() * 2 > self.width;
        let numbers = rows.iter().position(|row| is_full(row) && self.count(row, CellKind::Number) > 0);
        let above = 0..numbers.unwrap_or(rows.len());
        let is_heading = |&row: &usize| self.spans_table(&rows[row]) && self.headings(&rows[row]) > 0;
        let mut headings: Vec<usize> = above.filter(is_heading).collect();
        let distinct = |row: usize| names_in(&rows[row]).len();
        // A row with one word alone is a title, padded with separators.
        let best = headings.iter().copied().rev().max_by_key(|&row| distinct(row));
        let Some(best) = best.filter(|&row| distinct(row) > 1 || self.width <= 2) else {
            let is_title = |row: &Row| !self.spans_table(row) || !is_full(row) && row.filled() <= 2;
            let first = rows.iter().position(|row| !is_title(row)).unwrap_or(0);
            if self.is_unusual_header(first, options, expected)? {
                return Ok((Some(first), first + 1));
            }
            let below_titles = headings.last().map(|title| title + 1);
            return Ok((
                None,
                below_titles.or(rows.iter().position(|row| self.spans_table(row))).unwrap_or(0),
            ));
        };
        // Below the names, a single word is a stray value rather than a row of units.
        headings.retain(|&row| row <= best || self.headings(&rows[row]) > 1);
        let last = headings[headings.len() - 1];
        if let Some(&rival) = headings.iter().find(|&&row| row != best && distinct(row) == distinct(best)) {
            let (first, second) = (rows[best].line, rows[rival].line);
            fail!(Format, "lines {first} and {second} could each name the columns; say which with `header`");
        }
        let data = (best + 1..=last).find(|row| !headings.contains(row));
        Ok((Some(best), data.unwrap_or(last + 1)))
    }

    /// Judges a first row when words over numbers do not: names may be numbers, and data may be words.
    fn is_unusual_header(
        &self,
        at: usize,
        options: &ReadOptions,
        expected: Option<Expected>,
    ) -> Result<bool> {
        let (row, below) = (&self.rows[at], &self.rows[at + 1..]);
        let names = names_in(row);
        let is_new = |column| !below.iter().any(|other| other.cell(column) == row.cell(column));
        let words = (0..row.cells.len()).filter(|&column| cell_kind(row.cell(column)) == CellKind::Word);
        let words = buffer::collect(words)?;
        if let Some(expected) = expected {
            let known = expected.schema.names().unwrap_or_default();
            let shared = known.iter().filter(|name| names.contains(name.as_bytes())).count();
            if shared * 2 > known.len().min(names.len()) && names.len() == row.filled() && !below.is_empty() {
                return Ok(true);
            }
            let is_category = |(column, kind)| match kind {
                ColumnKind::Category(known) => known.iter().any(|name| name.as_bytes() == row.cell(column)),
                ColumnKind::Number => false,
            };
            if expected.kinds().filter(|(column, _)| words.binary_search(column).is_ok()).any(is_category) {
                return Ok(false);
            }
        }
        let Some(next) = below.first() else { return Ok(words.len() == row.filled()) };
        let numbers = row.cells.iter().filter_map(|cell| fast_float2::parse(cell).ok());
        let numbers: Vec<f64> = buffer::collect(numbers)?;
        let counts_columns = numbers.len() > 3 && numbers.iter().zip(0..).all(|(&n, at)| n == f64::from(at));
        let alone_quoted = row.quoted[0] && !next.quoted[0] && cell_kind(row.cell(0)) == CellKind::Number;
        // pandas leaves the corner above its index empty.
        let is_index = |cell: &[u8]| !cell.is_empty() && !cell.contains(&b'.');
        let heads_index = row.cell(0).is_empty()
            && names.len() + 1 == self.width
            && below.len() > 2
            && below.iter().all(|row| is_index(row.cell(0)))
            && all_differ(below.iter().map(|row| row.cell(0)));
        if counts_columns || alone_quoted || heads_index {
            return Ok(true);
        }
        let new_words = !words.is_empty() && words.iter().all(|&column| is_new(column));
        let names_label = words.iter().any(|&column| {
            let usual = [options.label.as_str(), "label", "class", "target"];
            usual.iter().any(|name| row.cell(column).eq_ignore_ascii_case(name.as_bytes()))
        });
        if new_words && (words.len() == row.filled() || names_label) {
            return Ok(true);
        }
        // Wavelengths and years rise from left to right, which data seldom does in one row alone.
        let rises = |row: &Row| {
            let values =
                self.numeric.iter().filter_map(|&at| fast_float2::parse::<f64, _>(row.cell(at)).ok());
            values.is_sorted_by(|a, b| a < b)
        };
        let alone_rising = numbers.len() > 2 && rises(row) && !below.iter().any(rises);
        // So are whole numbers that all differ, above measurements that are never whole.
        let is_whole = |cell: &[u8]| !cell.is_empty() && cell.iter().all(u8::is_ascii_digit);
        let is_fraction = |cell: &[u8]| fast_float2::parse(cell).is_ok_and(|it: f64| it.fract().abs() > 0.0);
        let stands_out = |&&column: &&usize| {
            is_whole(row.cell(column)) && below.iter().all(|row| is_fraction(row.cell(column)))
        };
        let alone_whole = below.len() >= 10
            && names.len() == row.cells.len()
            && self.numeric.iter().filter(stands_out).count() >= (self.numeric.len() / 2).max(2);
        if (alone_rising || alone_whole) && new_words {
            return Ok(true);
        }
        ensure!(
            self.count(row, CellKind::Word) == 0 && !alone_whole && !(alone_rising && numbers.len() > 11),
            Format,
            "line {0} could hold names or data; give `header={0}` or `header=off`",
            row.line
        );
        Ok(false)
    }
}

fn names_in<'a>(row: &'a Row) -> HashSet<&'a [u8]> {
    row.cells.iter().map(|cell| cell.as_ref()).filter(|cell| !cell.is_empty()).collect()
}
