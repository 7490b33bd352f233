//! A series matrix of the Gene Expression Omnibus, as a stream of TSV with a line for each feature.
//!
//! Lines that start with `!` describe the series and its samples. The samples' traits become lines of the table.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::blocks::MAX_LINE_BYTES;
use super::cell::put_quoted;
use super::cursor::Cursor;
use super::sample::Row;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::io::input::ByteStream;
use crate::io::options::ReadOptions;
use crate::options::Count;
use crate::{Error, Result};

const BEGIN: &[u8] = b"!series_matrix_table_begin";
const END: &[u8] = b"!series_matrix_table_end";

pub(super) struct Series {
    lines: BufReader<ByteStream>,
    line: usize,
    /// The name of each, and its value for each sample.
    pub(super) traits: Vec<(String, Vec<String>)>,
    pending: io::Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Series {
    /// Reads up to the samples' names.
    pub(super) fn new(stream: ByteStream, path: &Path) -> Result<Self> {
        let (lines, pending) = (BufReader::new(stream), Default::default());
        let mut series = Self { lines, line: 0, traits: Vec::new(), pending, has_ended: false };
        loop {
            let text = series.next_line().map_err(Error::io(path))?;
            ensure!(!text.is_empty(), Format, "the GEO series matrix is cut short: it has no table");
            if text.starts_with(BEGIN) {
                break;
            }
            series.describe(&text)?;
        }
        let mut top = series.next_line().map_err(Error::io(path))?;
        let cells = Row::next(&mut Cursor::new(&top, series.line, b'\t'))?.map_or(0, |row| row.cells.len());
        ensure!(cells > 1, Format, "line {}: the table of the GEO series matrix has no samples", series.line);
        for (name, values) in &mut series.traits {
            values.resize(cells - 1, String::new());
            for cell in std::iter::once(&*name).chain(&*values) {
                put_quoted(&mut top, cell.as_bytes());
                top.push(b'\t');
            }
            top.pop();
            top.push(b'\n');
        }
        series.pending = io::Cursor::new(top);
        Ok(series)
    }

    /// The number for the stream's first line that gives the lines of measurements theirs in the file.
    pub(super) fn first_line(&self) -> usize {
        self.line.saturating_sub(self.traits.len()).max(1)
    }

    pub(super) fn check(&self, options: &ReadOptions, labels_are_optional: bool) -> Result<()> {
        let traits: Vec<&str> = self.traits.iter().map(|(name, _)| name.as_str()).collect();
        let has_labels = labels_are_optional || !options.label.is_empty() || !options.labels.is_empty();
        let choice = if traits.is_empty() {
            String::new()
        } else {
            format!(", or `label` with one of {}", traits.join(", "))
        };
        match (options.transpose, has_labels) {
            (true, true) => {}
            (false, true) => {
                fail!(Data, "a GEO series matrix has a column for each sample; give `transpose`")
            }
            (_, false) => {
                fail!(Data, "a GEO series matrix needs `transpose`, and its labels: give `labels`{choice}")
            }
        }
        ensure!(options.header == Count::Auto, Option, "`header` does not apply to a GEO series matrix");
        Ok(())
    }

    /// Takes the traits from a line above the table. A characteristic is a name, a colon and a value, and need not
    /// be on the same line for every sample.
    fn describe(&mut self, text: &[u8]) -> Result<()> {
        let Some(text) = text.strip_prefix(b"!Sample_") else { return Ok(()) };
        let is_characteristic = text.starts_with(b"characteristics");
        if !(is_characteristic || text.starts_with(b"title") || text.starts_with(b"source_name")) {
            return Ok(());
        }
        let Some(row) = Row::next(&mut Cursor::new(text, self.line, b'\t'))? else { return Ok(()) };
        let cells = row.texts()?;
        let channel = if cells[0].ends_with("_ch2") { "_ch2" } else { "" };
        for (sample, cell) in cells[1..].iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let (name, value) = match cell.split_once(':').filter(|_| is_characteristic) {
                Some((name, value)) => (format!("{}{channel}", name.trim()), value.trim()),
                None => (cells[0].clone(), cell.as_str()),
            };
            let place = self.traits.iter().position(|(known, _)| *known == name).unwrap_or(self.traits.len());
            if place == self.traits.len() {
                buffer::push(&mut self.traits, (name, Vec::new()))?;
            }
            let values = &mut self.traits[place].1;
            buffer::grow(values, values.len().max(sample + 1))?;
            if !values[sample].is_empty() {
                values[sample] += "; ";
            }
            values[sample] += value;
        }
        Ok(())
    }

    /// Empty at the end of the file.
    fn next_line(&mut self) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        self.line += 1;
        self.lines.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut text)?;
        Ok(text)
    }
}

impl Read for Series {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.pending.position() == self.pending.get_ref().len() as u64 && !self.has_ended {
            let text = self.next_line()?;
            if text.is_empty() {
                let cause = "the GEO series matrix is cut short: its table has no end line";
                return Err(io::Error::other(Error::Format(cause.into())));
            }
            self.has_ended = text.starts_with(END);
            self.pending = io::Cursor::new(if self.has_ended { Vec::new() } else { text });
        }
        self.pending.read(out)
    }
}
