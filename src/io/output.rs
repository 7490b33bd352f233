//! A dataset on its way to a file, in blocks of rows that are encoded on threads.

use std::io::Write;
use std::path::Path;

use crate::data::Panel;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::{Dataset, Error, Labels, Result};

const BLOCK_CELLS: usize = 1 << 16;

/// The headings of the columns that are no features. Groups and weights are written only if they have one.
///
/// An `.npz` has fixed names for these arrays, and takes marks of forgery with or without a heading.
#[derive(Clone, Copy, Debug)]
pub struct Headings<'a> {
    /// Above the labels, which come last.
    pub label: &'a str,
    /// Above the groups.
    pub group: Option<&'a str>,
    /// Above the weights.
    pub weight: Option<&'a str>,
    /// Above the marks of forgery.
    pub forged: Option<&'a str>,
}

impl<'a> Headings<'a> {
    /// For the features and the labels alone.
    pub fn new(label: &'a str) -> Self {
        Self { label, group: None, weight: None, forged: None }
    }
}

/// What each format's writer works from.
pub(super) struct DataToWrite<'a> {
    pub(super) path: &'a Path,
    pub(super) dataset: &'a Dataset<'a>,
    pub(super) headings: Headings<'a>,
    pub(super) panel: Panel<'a>,
    pub(super) exec: &'a Exec<'a>,
}

impl DataToWrite<'_> {
    /// The groups to write, with their heading.
    pub(super) fn groups(&self) -> Option<(&str, &Labels)> {
        self.headings.group.zip(self.dataset.groups())
    }

    /// The weights to write, with their heading.
    pub(super) fn weights(&self) -> Option<(&str, &[f64])> {
        self.headings.weight.zip(self.dataset.weights())
    }

    /// Runs `work` on each block of rows, given its first row and its cells, and passes the results to
    /// `take` in order.
    fn for_blocks<R: Send>(
        &self,
        work: impl Fn(usize, &[f64]) -> Result<R> + Sync,
        mut take: impl FnMut(R, usize) -> Result<()>,
    ) -> Result<()> {
        let (rows, columns) = (self.panel.rows(), self.panel.columns());
        ensure!(columns > 0, Data, "there are no columns to write");
        let height = BLOCK_CELLS.div_ceil(columns);
        let starts = buffer::collect((0..rows).step_by(height))?;
        for batch in starts.chunks(self.exec.threads() * 8) {
            let results = self.exec.map(
                batch.len(),
                || buffer::table(height, columns),
                |cells, index| {
                    let block = batch[index]..rows.min(batch[index] + height);
                    let cells = &mut cells[..block.len() * columns];
                    self.panel.read_rows(block.clone(), cells);
                    Ok((work(block.start, cells)?, block.len()))
                },
            )?;
            results.into_iter().try_for_each(|(result, rows)| take(result, rows))?;
        }
        Ok(())
    }

    pub(super) fn fits_f32(&self) -> Result<bool> {
        let fits = |&value: &f64| f64::from(value as f32) == value || value.is_nan();
        let mut all_fit = true;
        self.for_blocks(
            |_, cells| Ok(cells.iter().all(fits)),
            |block_fits, _| {
                all_fit &= block_fits;
                Ok(())
            },
        )?;
        Ok(all_fit)
    }

    /// Writes what `encode` appends for each row, given its number and its values.
    pub(super) fn write_rows(
        &self,
        sink: &mut dyn Write,
        encode: impl Fn(usize, &[f64], &mut Vec<u8>) -> Result<()> + Sync,
    ) -> Result<()> {
        let encode_block = |first: usize, cells: &[f64]| {
            let mut bytes = Vec::new();
            for (values, row) in cells.chunks_exact(self.panel.columns()).zip(first..) {
                encode(row, values, &mut bytes)?;
            }
            Ok(bytes)
        };
        self.for_blocks(encode_block, |bytes, rows| {
            sink.write_all(&bytes).map_err(Error::io(self.path))?;
            self.exec.advance(rows)
        })
    }
}
