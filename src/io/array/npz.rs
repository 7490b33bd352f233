//! NumPy's `.npz` archives: the matrix `X`, and optionally the rows' `y`, `groups`, `sample_weight` and `forged`,
//! and the columns' `names`.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::arrays::Arrays;
use super::list::List;
use super::npy::{self, Array};
use crate::error::fail;
use crate::exec::{Exec, buffer};
use crate::io::foreign::zip_refusal;
use crate::io::input::extension;
use crate::io::output::DataToWrite;
use crate::io::table::RowAnnotations;
use crate::{Error, Labels, Monitor, Result, Stage};

pub(in crate::io) fn read(file: File, path: &Path, transpose: bool, monitor: &Monitor) -> Result<Arrays> {
    let damaged = |cause| Error::Format(format!("the archive is cut short or damaged: {cause}"));
    let mut archive = ZipArchive::new(&file).map_err(damaged)?;
    let members = archive.file_names().collect::<std::result::Result<Vec<_>, _>>().map_err(damaged)?;
    let arrays: Vec<String> =
        members.iter().filter_map(|name| Some(name.strip_suffix(".npy")?.into())).collect();
    let member = |wanted: &str| {
        let other_case = || arrays.iter().find(|name| name.eq_ignore_ascii_case(wanted));
        arrays.iter().find(|name| *name == wanted).or_else(other_case).map(|name| format!("{name}.npy"))
    };
    let matrix = match member("X") {
        Some(matrix) => matrix,
        None if arrays.is_empty() => return Err(zip_refusal(&members, &extension(path))),
        None => fail!(Format, "there is no array 'X', only {}; save with X=..., y=...", arrays.join(", ")),
    };
    let mut list = |name| {
        let read = |name: String| npy::read_list(&mut archive.by_name(&name).map_err(damaged)?);
        member(name).map(read).transpose()
    };
    let names = list("names")?.map(List::names).transpose()?;
    let lists = RowAnnotations {
        labels: list("y")?.map(List::labels).transpose()?,
        groups: list("groups")?.map(List::labels).transpose()?,
        weights: list("sample_weight")?.map(List::weights).transpose()?,
        forged: list("forged")?.map(List::labels).transpose()?,
    };

    let mut matrix = archive.by_name(&matrix).map_err(damaged)?;
    let array = Array::open(&mut matrix)?.oriented(transpose);
    let cells = Exec::run(1, 0, monitor, |exec| {
        exec.stage(Stage::Reading, 0)?;
        match matrix.data_start().filter(|_| matrix.compression() == CompressionMethod::Stored) {
            Some(offset) => {
                read_to_checksum(&mut matrix, exec)?;
                array.stored(file.try_clone().map_err(Error::io(path))?, path, offset)
            }
            None => array.resident(&mut matrix, exec),
        }
    })?;
    Ok(Arrays { cells, names, lists })
}

/// An archive compares a member's checksum when a read meets its end.
fn read_to_checksum(member: &mut impl Read, exec: &Exec) -> Result<()> {
    let mut piece = vec![0; 1 << 18];
    while let read @ 1.. = member.read(&mut piece).map_err(npy::damaged)? {
        exec.advance(read)?;
    }
    Ok(())
}

/// Uncompressed, as `numpy.savez` does, so that the matrix can be read in parts.
pub(in crate::io) fn write(sink: &mut dyn Write, output: &DataToWrite) -> Result<()> {
    let refused = Error::io(output.path);
    let mut archive = ZipWriter::new_stream(sink);
    let mut add = |name: &str, fill: &dyn Fn(&mut dyn Write) -> Result<()>| {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file(name, options.large_file(true)).map_err(|cause| refused(cause.into()))?;
        let mut member = BufWriter::new(&mut archive);
        fill(&mut member)?;
        member.flush().map_err(&refused)
    };
    add("X.npy", &|member| npy::write_matrix(member, output))?;
    if let Some(labels) = output.dataset.labels() {
        add("y.npy", &|member| npy::write_labels(member, labels).map_err(&refused))?;
    }
    if let Some((_, groups)) = output.groups() {
        add("groups.npy", &|member| npy::write_labels(member, groups).map_err(&refused))?;
    }
    if let Some((_, weights)) = output.weights() {
        add("sample_weight.npy", &|member| npy::write_numbers(member, weights).map_err(&refused))?;
    }
    if let Some(forged) = output.dataset.forged() {
        let marks = Labels::from_integers(&buffer::collect(forged.iter().map(|&mark| i64::from(mark)))?)?;
        add("forged.npy", &|member| npy::write_labels(member, &marks).map_err(&refused))?;
    }
    if let Some(names) = output.dataset.schema().names() {
        add("names.npy", &|member| npy::write_texts(member, names.iter()).map_err(&refused))?;
    }
    archive.finish().map(drop).map_err(|cause| refused(cause.into()))
}
