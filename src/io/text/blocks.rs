//! A stream of text, cut between rows into blocks that can be parsed apart.

use std::io::Read;
use std::path::Path;

use memchr::{memchr_iter, memchr2_iter};

use super::cursor::{line_breaks, whole_rows};
use crate::data::MAX_COLUMNS;
use crate::error::ensure;
use crate::exec::buffer;
use crate::io::input::ByteStream;
use crate::{Error, Result};

/// The most bytes in one row of a text table.
pub const MAX_LINE_BYTES: usize = 256 << 20;

/// Small enough that a block and its numbers stay in the cache.
const BLOCK_BYTES: usize = 1 << 18;
/// The head grows to this many lines, unless they are enormous.
const HEAD_LINES: usize = 32;
const HEAD_BYTES: usize = 32 << 20;

pub(super) struct TextBlock {
    pub(super) bytes: Vec<u8>,
    pub(super) line: usize,
}

pub(super) struct Blocks<'a> {
    stream: ByteStream,
    path: &'a Path,
    pending: Vec<u8>,
    exhausted: bool,
    line: usize,
    separator: u8,
}

impl<'a> Blocks<'a> {
    /// Reads the head of the stream.
    pub(super) fn new(stream: ByteStream, path: &'a Path) -> Result<Self> {
        Self::from_line(stream, path, 1)
    }

    /// The same for a stream that starts at this line of its file.
    pub(super) fn from_line(stream: ByteStream, path: &'a Path, line: usize) -> Result<Self> {
        let mut blocks = Self { stream, path, pending: Vec::new(), exhausted: false, line, separator: b',' };
        while !blocks.exhausted {
            let lines = line_breaks(&blocks.pending);
            if lines >= HEAD_LINES || lines >= 2 && blocks.pending.len() >= HEAD_BYTES {
                break;
            }
            blocks.read_more()?;
        }
        Ok(blocks)
    }

    pub(super) fn head(&self) -> &[u8] {
        &self.pending
    }

    /// The line at which the head starts.
    pub(super) fn line(&self) -> usize {
        self.line
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.exhausted
    }

    /// Drops the head's bytes before `offset`, which is the start of `line`.
    pub(super) fn start_at(&mut self, offset: usize, line: usize, separator: u8) {
        self.pending.drain(..offset);
        (self.line, self.separator) = (line, separator);
    }

    /// Doubles what is pending, so that a long row is scanned only a few times over.
    fn read_more(&mut self) -> Result<()> {
        let held = self.pending.len();
        ensure!(
            held < MAX_LINE_BYTES,
            Format,
            "line {}: a row is longer than the limit of {} MiB, or a quote never closes",
            self.line,
            MAX_LINE_BYTES >> 20
        );
        let wanted = held.max(BLOCK_BYTES).min(MAX_LINE_BYTES - held);
        buffer::reserve(&mut self.pending, wanted)?;
        let read = self.stream.by_ref().take(wanted as u64).read_to_end(&mut self.pending);
        // A stream that converts another layout wraps its own errors.
        self.exhausted =
            read.map_err(|cause| cause.downcast().unwrap_or_else(Error::io(self.path)))? < wanted;
        self.check_width()
    }

    /// Counts separators, as taking a row of too many cells apart would take gigabytes.
    fn check_width(&self) -> Result<()> {
        // Beside the features there may be labels, IDs and the like.
        const MOST_CELLS: usize = MAX_COLUMNS + 1000;
        if self.pending.len() < MOST_CELLS {
            return Ok(());
        }
        let mut start = 0;
        for end in memchr2_iter(b'\n', b'\r', &self.pending).chain([self.pending.len()]) {
            let line = &self.pending[start..end];
            let exceeds = |&mark: &u8| memchr_iter(mark, line).count() >= MOST_CELLS;
            let words = || line.windows(2).filter(|pair| pair[0] == b' ' && pair[1] != b' ').count();
            ensure!(
                line.len() < MOST_CELLS
                    || !(b",;|\t".iter().any(exceeds) || exceeds(&b' ') && words() >= MOST_CELLS),
                Data,
                "line {}: there are more columns than the limit of {MAX_COLUMNS}",
                self.line + line_breaks(&self.pending[..start])
            );
            start = end + 1;
        }
        Ok(())
    }

    fn next_block(&mut self) -> Result<TextBlock> {
        let length = loop {
            match whole_rows(&self.pending, self.separator) {
                _ if self.exhausted => break self.pending.len(),
                0 => self.read_more()?,
                length => break length,
            }
        };
        let rest = buffer::collect(self.pending.drain(length..))?;
        let block = TextBlock { bytes: std::mem::replace(&mut self.pending, rest), line: self.line };
        self.line += line_breaks(&block.bytes);
        Ok(block)
    }
}

impl Iterator for Blocks<'_> {
    type Item = Result<TextBlock>;

    fn next(&mut self) -> Option<Result<TextBlock>> {
        if self.exhausted && self.pending.is_empty() {
            return None;
        }
        Some(self.next_block().inspect_err(|_| (self.exhausted, self.pending) = (true, Vec::new())))
    }
}
