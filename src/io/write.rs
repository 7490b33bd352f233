//! From a dataset to a file, in the format that the file's extension names.

use std::io::{BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::array::{hdf5, npy, npz};
use super::input::{extension, in_file};
use super::output::{DataToWrite, Headings};
use super::text;
use crate::error::{ensure, fail};
use crate::exec::Exec;
use crate::store::{check_replaceable, replace_atomically};
use crate::{Dataset, Error, Monitor, Result, Stage};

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

/// Checks, before a long job, that `path` names a format that [`write()`] knows, in a folder that exists.
pub fn check_output(path: &Path) -> Result<()> {
    Format::of(path)?;
    let folder = path.with_file_name(".");
    folder.metadata().map(drop).map_err(Error::io(path))
}

/// Writes the features and the labels. An older file stays whole until the new one is.
///
/// `label` heads the labels' column in CSV and TSV, the only formats that can hold categories.
/// The labels of a `.npy` matrix go to [`labels_path`](super::labels_path).
pub fn write(path: &Path, dataset: &Dataset, label: &str, monitor: &Monitor) -> Result<()> {
    write_with(path, dataset, Headings::new(label), 0, monitor)
}

/// Checks, before a long job, that the format of `path` can hold what [`write_with`] would write about each row.
pub fn check_holds(path: &Path, dataset: &Dataset, headings: Headings) -> Result<()> {
    let format = Format::of(path)?;
    let (is_npz, is_text) = (matches!(format, Format::Npz), matches!(format, Format::Text { .. }));
    let name = path.display();
    let has_forgeries = dataset.forged().is_some_and(|marks| marks.contains(&true));
    ensure!(
        !has_forgeries || is_npz || is_text && headings.forged.is_some(),
        Argument,
        "{name}: some rows are forgeries, which only .npz can mark, or a column of CSV or TSV"
    );
    let has_more =
        headings.group.and(dataset.groups()).is_some() || headings.weight.and(dataset.weights()).is_some();
    ensure!(
        !has_more || is_npz || is_text,
        Argument,
        "{name}: the rows have groups or weights, which only .npz, CSV and TSV can store"
    );
    Ok(())
}

/// [`write()`] with more columns, on at most this many threads. 0 is one a core.
pub fn write_with(
    path: &Path,
    dataset: &Dataset,
    headings: Headings,
    threads: usize,
    monitor: &Monitor,
) -> Result<()> {
    check_holds(path, dataset, headings)?;
    let format = Format::of(path)?;
    check_replaceable(path, None)?;
    if let Some((column, _)) = dataset.schema().categorical().next() {
        let (name, path) = (dataset.schema().name(column), path.display());
        ensure!(
            matches!(format, Format::Text { .. }),
            Argument,
            "{path}: column '{name}' holds categories, which only CSV and TSV can store"
        );
    }
    let written = Exec::run(threads, dataset.size(), monitor, |exec| {
        exec.stage(Stage::Writing, dataset.rows())?;
        let output = DataToWrite { path, dataset, headings, panel: dataset.panel(exec)?, exec };
        replace(path, |sink| match format {
            Format::Text { separator, gzip: false } => text::write(sink, &output, separator),
            Format::Text { separator, gzip: true } => {
                let mut sink = GzEncoder::new(sink, Compression::new(2));
                text::write(&mut sink, &output, separator)?;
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
fn write_npy_pair(sink: &mut dyn Write, output: &DataToWrite) -> Result<()> {
    let (labels, sibling) = (output.dataset.labels(), npy::labels_path(output.path));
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
