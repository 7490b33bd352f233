//! A table whose lines are features, as a stream of one whose lines are samples.
//!
//! Every rule for text tables then applies unchanged. The file's text is held in memory.

use std::io::{self, Read};

use super::blocks::Blocks;
use super::cell::put_quoted;
use super::cursor::Cursor;
use super::sample::{Row, SampledRows};
use crate::Result;
use crate::data::MAX_COLUMNS;
use crate::error::ensure;
use crate::exec::{Exec, buffer};

pub(super) struct Transposed {
    text: Vec<u8>,
    pub(super) separator: u8,
    /// For each of the file's lines, where its next cell starts in `text`.
    next_cells: Vec<usize>,
    /// Whether the first line lacks a cell above the features' names, as R writes it.
    lacks_corner: bool,
    lines_left: usize,
    line: io::Cursor<Vec<u8>>,
    /// The titles and comments that were left out.
    pub(super) notes: Vec<String>,
}

impl Transposed {
    pub(super) fn new(mut blocks: Blocks, separator: Option<u8>, exec: &Exec) -> Result<Self> {
        let mut sample = SampledRows::new(&blocks, separator, true)?;
        sample.drop_comments(None);
        let SampledRows { separator, rows, width } = sample;
        let is_title = |row: &Row| row.cells.len() + 1 < width || row.filled() == 1 && width > 2;
        let top = rows.iter().position(|row| !is_title(row)).unwrap_or(0);
        let notes =
            rows[..top].iter().map(|row| format!("left out line {}, above the data", row.line)).collect();
        let (start, line) = (rows[top].start, rows[top].line);
        blocks.start_at(start, line, separator);

        let (mut text, mut next_cells, mut lacks_corner) = (Vec::new(), Vec::new(), false);
        for block in blocks {
            let block = block?;
            let mut cursor = Cursor::new(&block.bytes, block.line, separator);
            while let Some(row) = Row::next(&mut cursor)? {
                let found = row.cells.len();
                let is_short_header = next_cells.is_empty() && found + 1 == width;
                lacks_corner |= is_short_header;
                ensure!(
                    is_short_header
                        || found >= width && row.cells[width..].iter().all(|cell| cell.is_empty()),
                    Format,
                    "line {} has {found} cells where the table has {width}",
                    row.line
                );
                ensure!(
                    next_cells.len() < MAX_COLUMNS,
                    Data,
                    "there are more features than the limit of {MAX_COLUMNS}"
                );
                buffer::push(&mut next_cells, text.len() + row.start)?;
            }
            buffer::reserve(&mut text, block.bytes.len())?;
            text.extend_from_slice(&block.bytes);
            exec.advance(block.bytes.len())?;
        }
        Ok(Self {
            text,
            separator,
            next_cells,
            lacks_corner,
            lines_left: width,
            line: io::Cursor::default(),
            notes,
        })
    }

    /// Takes the next cell from each of the file's lines.
    fn next_line(&mut self) -> Result<()> {
        self.line.set_position(0);
        let line = self.line.get_mut();
        line.clear();
        for start in &mut self.next_cells {
            let mut cursor = Cursor::new(&self.text[*start..], 0, self.separator);
            let is_corner = std::mem::take(&mut self.lacks_corner);
            let is_quoted = is_corner || cursor.is_at_quote();
            let cell = if is_corner { Default::default() } else { cursor.cell()? };
            *start += cursor.at;
            buffer::reserve(line, 2 * cell.len() + 3)?;
            if is_quoted {
                put_quoted(line, &cell);
            } else {
                line.extend_from_slice(&cell);
            }
            line.push(self.separator);
        }
        line.pop();
        line.push(b'\n');
        Ok(())
    }
}

impl Read for Transposed {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64 && self.lines_left > 0 {
            self.lines_left -= 1;
            self.next_line().map_err(io::Error::other)?;
        }
        self.line.read(out)
    }
}
