//! The files of a table that Spark, Hive, Dask or pyarrow wrote as a folder.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Error, Result};

/// What Hive and its followers write for a null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
/// The logs of tables whose folders also keep deleted and replaced rows.
const LOGS: [(&str, &str); 2] = [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")];

/// The paths of the data files within `folder`, in the order of their rows.
pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    if let Some((_, format)) = LOGS.iter().find(|(log, _)| folder.join(log).is_dir()) {
        fail!(
            Format,
            "this is a {format} table, whose files may hold deleted rows; export it as plain Parquet"
        );
    }
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by(by_numbers).into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(holds_data) {
        let entry = entry.map_err(|cause| Error::io(folder)(cause.into()))?;
        if entry.file_type().is_file() {
            buffer::push(&mut files, entry.path().strip_prefix(folder).unwrap_or(entry.path()).into())?;
        }
    }
    ensure!(!files.is_empty(), Format, "this folder holds no Parquet files");
    Ok(files)
}

/// Not `_SUCCESS`, `_metadata`, checksums and the like.
fn holds_data(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !name.starts_with('.') && (!name.starts_with('_') || name.contains('='))
}

/// Puts `part.9` before `part.10`.
fn by_numbers(one: &DirEntry, other: &DirEntry) -> Ordering {
    let runs = |entry: &DirEntry| -> Vec<(usize, Vec<u8>)> {
        let name = entry.file_name().as_encoded_bytes();
        let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.into())).collect()
    };
    runs(one).cmp(&runs(other))
}

/// The key and the value of each `key=value` folder above `file`. A null is the empty text.
pub(super) fn partitions(file: &Path) -> Vec<(String, String)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let partition = |name: &str| {
        let (key, value) = name.split_once('=')?;
        Some((decoded(key), decoded(if value == NULL_PARTITION { "" } else { value })))
    };
    file.parent().into_iter().flatten().filter_map(|name| partition(&name.to_string_lossy())).collect()
}
