//! A matrix that lies packed in a file and is read by position, since a mapped file that shrinks
//! would kill the host.
//!
//! A *line* is a row of a row-major file, or a column of a column-major one.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::encoding::{Encoding, moves};
use crate::data::Store;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::input;
use crate::{Dataset, Error, Matrix, Order, Result};

/// The most that one read fetches, so that it is still in the cache when its cells are picked.
const READ_BYTES: usize = 1 << 18;
/// Reading through a gap this long costs about as much as another system call.
const GAP_BYTES: usize = 4096;
const TASK_BYTES: usize = 1 << 21;
const BATCH_LINES: usize = 1 << 18;

pub(super) struct PackedMatrix {
    file: File,
    path: PathBuf,
    offset: u64,
    encoding: Encoding,
    order: Order,
    line_bytes: u64,
}

/// Wanted cells that lie close enough in a line to be read at once.
struct Stretch<'a> {
    start: u64,
    bytes: usize,
    /// Counted from the stretch's first cell.
    moves: &'a [(u32, u32)],
    /// Whether the cells follow each other both in the file and in the result.
    solid: bool,
}

/// A line of the file, and its part of the result.
type LineToRead<'a> = (u32, &'a mut [u8]);

impl PackedMatrix {
    /// The matrix whose cells start at `offset`.
    pub(super) fn dataset(
        file: File,
        path: &Path,
        offset: u64,
        encoding: Encoding,
        [rows, columns]: [usize; 2],
        order: Order,
    ) -> Result<Dataset<'static>> {
        let found = file.metadata().map_err(Error::io(path))?.len();
        let needed =
            [rows, columns, encoding.size].iter().fold(1_u64, |all, &n| all.saturating_mul(n as u64));
        let needed = needed.saturating_add(offset);
        ensure!(found >= needed, Format, "the file is cut short: it has {found} of its {needed} bytes");
        ensure!(rows > 0 && columns > 0, Data, "the matrix has {rows} rows and {columns} columns");
        let line_bytes = if order == Order::RowMajor { columns } else { rows } as u64 * encoding.size as u64;
        Dataset::from_store(
            rows,
            columns,
            Self { file, path: path.into(), offset, encoding, order, line_bytes },
        )
    }

    fn stretches<'a>(&self, mut moves: &'a mut [(u32, u32)]) -> Result<Vec<Stretch<'a>>> {
        let (size, mut stretches) = (self.encoding.size, Vec::new());
        while let Some(&(first, place)) = moves.first() {
            let near = |pair: &&[(u32, u32)]| {
                (pair[1].0 - pair[0].0) as usize <= GAP_BYTES / size
                    && ((pair[1].0 - first) as usize) < READ_BYTES / size
            };
            let count = 1 + moves.windows(2).take_while(near).count();
            let (own, rest) = moves.split_at_mut(count);
            own.iter_mut().for_each(|(from, _)| *from -= first);
            let solid = own.iter().zip(0..).all(|(&cell, step)| cell == (step, place + step));
            let (start, bytes) = (u64::from(first) * size as u64, (own[count - 1].0 as usize + 1) * size);
            buffer::push(&mut stretches, Stretch { start, bytes, moves: own, solid })?;
            moves = rest;
        }
        Ok(stretches)
    }

    /// Fills one stretch of `lines`, which ascend. Lines that lie close together share a read.
    fn fill(&self, stretch: &Stretch, mut lines: &mut [LineToRead], scratch: &mut [u8]) -> Result<()> {
        let place = stretch.moves[0].1 as usize * self.encoding.size;
        while let Some(&(first, _)) = lines.first() {
            let distance = |from: u32, to: u32| u64::from(to - from) * self.line_bytes;
            let near = |pair: &&[LineToRead]| {
                distance(pair[0].0, pair[1].0) <= (stretch.bytes + GAP_BYTES) as u64
                    && distance(first, pair[1].0) <= (READ_BYTES - stretch.bytes) as u64
            };
            let count = 1 + lines.windows(2).take_while(near).count();
            let (run, rest) = lines.split_at_mut(count);
            lines = rest;
            let position = self.offset + distance(0, first) + stretch.start;
            if stretch.solid && count == 1 {
                self.read_at(&mut run[0].1[place..][..stretch.bytes], position)?;
                continue;
            }
            self.read_at(
                &mut scratch[..distance(first, run[count - 1].0) as usize + stretch.bytes],
                position,
            )?;
            for (line, target) in run {
                let source = &scratch[distance(first, *line) as usize..][..stretch.bytes];
                if stretch.solid {
                    target[place..][..stretch.bytes].copy_from_slice(source);
                } else {
                    self.encoding.gather(source, stretch.moves, target);
                }
            }
        }
        Ok(())
    }

    fn read_at(&self, mut target: &mut [u8], mut position: u64) -> Result<()> {
        while !target.is_empty() {
            match input::read_at(&self.file, target, position) {
                Ok(0) => fail!(Format, "{}: the file shrank while it was being read", self.path.display()),
                Ok(read) => (target, position) = (&mut target[read..], position + read as u64),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(Error::io(&self.path)(cause)),
            }
        }
        Ok(())
    }
}

impl Store for PackedMatrix {
    fn cell_size(&self) -> usize {
        self.encoding.element.size()
    }

    fn order(&self) -> Order {
        self.order
    }

    fn load(&self, rows: &[u32], columns: &[u32], exec: &Exec) -> Result<Matrix<'static>> {
        let (lines, wanted) = if self.order == Order::RowMajor { (rows, columns) } else { (columns, rows) };
        let mut cells = self.encoding.room(rows.len(), columns.len())?;
        let mut moves = moves(wanted)?;
        let stretches = self.stretches(&mut moves)?;
        let line_cost: usize = stretches.iter().map(|stretch| stretch.bytes + GAP_BYTES / 16).sum();
        let task_lines = TASK_BYTES.div_ceil(line_cost.max(1));
        // Lines out of order are sorted all at once, to keep to one pass over the file.
        let batch_lines = if lines.is_sorted() { BATCH_LINES } else { lines.len() };
        let mut targets = cells.chunks_exact_mut(wanted.len().max(1) * self.cell_size());
        for batch in lines.chunks(batch_lines) {
            let mut batch: Vec<LineToRead> = buffer::collect(batch.iter().copied().zip(&mut targets))?;
            batch.sort_unstable_by_key(|(line, _)| *line);
            exec.for_each(
                batch.chunks_mut(task_lines),
                || buffer::filled(0, READ_BYTES),
                |scratch, lines| {
                    for stretch in &stretches {
                        self.fill(stretch, lines, scratch)?;
                        exec.check()?;
                    }
                    lines.iter_mut().for_each(|(_, target)| self.encoding.decode(target));
                    Ok(())
                },
            )?;
        }
        Matrix::reinterpret(cells, self.encoding.element, rows.len(), columns.len(), self.order)
    }
}
