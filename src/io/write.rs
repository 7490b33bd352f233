//! From a dataset to a file, in the format that the file's extension names.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::array::{hdf5, npy, npz};
use super::input::{extension, in_file};
use super::text;
use crate::data::Panel;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::store::replace_atomically;
use crate::{Dataset, Error, Monitor, Result, Stage};

const BLOCK_CELLS: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Format {
    Text { separator: u8, gzip: bool },
    Npy,
    Npz,
    Hdf5,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let gzip = extension(path) == "gz";
        let inner = if gzip { extension(&path.with_extension("")) } else { extension(path) };
        Ok(match (inner.as_str(), gzip) {
            ("csv", _) => Self::Text { separator: b',', gzip },
            ("tsv", _) => Self::Text { separator: b'\t', gzip },
            ("npy", false) => Self::Npy,
            ("npz", false) => Self::Npz,
            ("h5" | "hdf5", false) => Self::Hdf5,
            _ => fail!(
                Argument,
                "{}: the name must end in .csv, .tsv, .csv.gz, .tsv.gz, .npy, .npz, .h5 or .hdf5",
                path.display()
            ),
        })
    }
}

/// Checks, before a long job, that `path` names a format that [`write`] knows, in a folder that exists.
pub fn check_output(path: &Path) -> Result<()> {
    Format::of(path)?;
    let folder = path.with_file_name(".");
    folder.metadata().map(drop).map_err(Error::io(path))
}

/// Where the labels of a `.npy` matrix go: `data.labels.npy` for `data.npy`.
pub fn labels_path(matrix: &Path) -> PathBuf {
    matrix.with_extension("labels.npy")
}

/// Writes the features and the labels. An older file stays whole until the new one is.
///
/// `label` heads the labels' column in CSV and TSV, the only formats that can hold categories.
/// The labels of a `.npy` matrix go to [`labels_path`].
pub fn write(path: &Path, dataset: &Dataset, label: &str, monitor: &Monitor) -> Result<()> {
    let format = Format::of(path)?;
    if let Some((column, _)) = dataset.schema().categorical().next() {
        let (name, path) = (dataset.schema().name(column), path.display());
        ensure!(
            matches!(format, Format::Text { .. }),
            Argument,
            "{path}: column '{name}' holds categories, which only CSV and TSV can store"
        );
    }
    ensure!(
        matches!(format, Format::Npz) || !dataset.forged().is_some_and(|marks| marks.contains(&true)),
        Argument,
        "{}: some rows are forgeries, which only .npz can mark",
        path.display()
    );
    let written = Exec::run(0, dataset.size(), monitor, |exec| {
        exec.stage(Stage::Writing, dataset.rows())?;
        let output = Output { path, dataset, panel: dataset.panel(exec)?, exec };
        replace(path, |sink| match format {
            Format::Text { separator, gzip: false } => text::write(sink, &output, label, separator),
            Format::Text { separator, gzip: true } => {
                let mut sink = GzEncoder::new(sink, Compression::new(2));
                text::write(&mut sink, &output, label, separator)?;
                sink.try_finish().map_err(Error::io(path))
            }
            Format::Npy => write_npy_pair(sink, &output),
            Format::Npz => npz::write(sink, &output),
            Format::Hdf5 => hdf5::write(sink, &output),
        })
    });
    written.map_err(in_file(path))
}

/// Replaces the labels only once the whole matrix has found room.
fn write_npy_pair(sink: &mut dyn Write, output: &Output) -> Result<()> {
    let (labels, sibling) = (output.dataset.labels(), labels_path(output.path));
    ensure!(
        labels.is_some() || !sibling.exists(),
        Argument,
        "{} would pass for the labels of these rows; remove it or choose another name",
        sibling.display()
    );
    npy::write_matrix(sink, output)?;
    sink.flush().map_err(Error::io(output.path))?;
    let Some(labels) = labels else { return Ok(()) };
    replace(&sibling, |sink| npy::write_labels(sink, labels).map_err(Error::io(&sibling)))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace_atomically(path, |file| {
        let mut sink = BufWriter::new(file);
        write(&mut sink)?;
        sink.flush().map_err(Error::io(path))
    })
}

/// What each format's writer works from.
pub(super) struct Output<'a> {
    pub(super) path: &'a Path,
    pub(super) dataset: &'a Dataset<'a>,
    pub(super) panel: Panel<'a>,
    pub(super) exec: &'a Exec<'a>,
}

impl Output<'_> {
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
