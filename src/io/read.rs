//! From a file to a dataset.

use std::path::Path;

use super::array::{hdf5, npy, npz};
use super::columnar::{self, ColumnarFile, Source};
use super::expected::Expected;
use super::input::{self, Input, in_file};
use super::options::ReadOptions;
use super::side_file::SideFile;
use super::table::{FileTable, Loaded};
use super::text;
use crate::exec::Exec;
use crate::{Monitor, Options, Result};

/// Reads a dataset to learn from. `-` is standard input.
///
/// The cells of a `.npy` or HDF5 matrix stay in the file until a job asks for them.
pub fn read(path: &Path, options: &ReadOptions, monitor: &Monitor) -> Result<Loaded> {
    load(path, options, None, monitor)
}

/// Reads rows to predict or to test on. Their columns get the expected kinds, and labels may be absent.
///
/// Where both sides have names, columns that are not expected are left out. The rest stay in the
/// file's order, each with the file's own list of categories.
pub fn read_for(path: &Path, expected: Expected, options: &ReadOptions, monitor: &Monitor) -> Result<Loaded> {
    load(path, options, Some(expected), monitor)
}

fn load(path: &Path, options: &ReadOptions, expected: Option<Expected>, monitor: &Monitor) -> Result<Loaded> {
    options.validate()?;
    let input = input::open(path).map_err(in_file(path))?;
    let sibling = npy::labels_path(path);
    let takes_sibling = matches!(input, Input::Npy(_))
        && options.labels.is_empty()
        && options.label.is_empty()
        && sibling.is_file();
    let open = |file: &Path, column: &str, noun| {
        let is_given = !file.as_os_str().is_empty();
        is_given.then(|| SideFile::open(file, column, noun).map_err(in_file(file))).transpose()
    };
    let labels =
        open(if takes_sibling { &sibling } else { Path::new(&options.labels) }, &options.label, "label")?;
    let groups = open(Path::new(&options.groups), &options.group, "group")?;
    let keys: Vec<String> = labels.iter().chain(&groups).flat_map(SideFile::headings).collect();
    let mut table = read_table(input, path, options, expected, &keys, monitor).map_err(in_file(path))?;
    if takes_sibling {
        table.columns.notes.push(format!("took the labels from {}", sibling.display()));
    }
    if let Some(file) = labels {
        table.lists.labels = Some(file.values_for(&mut table, monitor)?);
    }
    if let Some(file) = groups {
        table.lists.groups = Some(file.values_for(&mut table, monitor)?);
    }
    // Only a few columns are read here, but from a file by rows that is a pass over all of it.
    let work = if table.cells.is_stored_by_rows() { table.cells.size() } else { 0 };
    let loaded = Exec::run(options.threads, work, monitor, |exec| {
        let mut loaded = table.into_dataset(expected.is_some(), exec)?;
        if let Some(expected) = expected {
            loaded.notes.extend(expected.check_categories(&loaded.dataset, exec)?);
        }
        Ok(loaded)
    });
    loaded.map_err(in_file(path))
}

fn read_table(
    input: Input,
    path: &Path,
    options: &ReadOptions,
    expected: Option<Expected>,
    keys: &[String],
    monitor: &Monitor,
) -> Result<FileTable> {
    options.check_for(&input)?;
    let columnar = |source: Result<Source>| columnar::read(&source?, options, expected, keys, monitor);
    let reading = text::Reading { path, options, expected, keys, monitor };
    let arrays = match input {
        Input::Text(stream) => return reading.table(stream),
        Input::Arff(stream) => return reading.arff(stream),
        Input::Geo(stream) => return reading.geo(stream),
        Input::Parquet(binary) => {
            return columnar(Source::of_file(ColumnarFile::parquet(binary.into_file(0, path, monitor)?)?));
        }
        Input::Arrow(stream) => {
            return columnar(Source::of_file(ColumnarFile::arrow(stream, path, monitor)?));
        }
        Input::Folder => return columnar(Source::of_folder(path, monitor)),
        Input::Npy(binary) => npy::read(binary, path, options.transpose, monitor)?,
        Input::Npz(binary) => {
            npz::read(binary.into_file(0, path, monitor)?, path, options.transpose, monitor)?
        }
        Input::Hdf5(binary) => hdf5::read(binary.into_file(0, path, monitor)?, path, options.transpose)?,
    };
    arrays.into_table(options, expected)
}
