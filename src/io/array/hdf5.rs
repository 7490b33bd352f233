//! HDF5 in the layout of FeatureScreening.jl: `features`, `labels`, `names`, `id` and `created_at`.
//!
//! Julia stores matrices by columns, so each of HDF5's rows is one feature.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use hdf5_pure::{DType, Datatype, DatatypeByteOrder, FileBuilder, Layout, ReadSeekSource};

use super::Arrays;
use super::encoding::{Encoding, moves};
use super::packed::Packed;
use crate::data::{Classes, Element, Store};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::input::in_file;
use crate::io::labels;
use crate::io::write::Output;
use crate::{Dataset, Error, Labels, Matrix, Order, Result};

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Format(format!(
        "cannot read this HDF5 file ({cause}); if it is whole, save it again without compression"
    ))
}

pub(in crate::io) fn read(file: File, path: &Path) -> Result<Arrays> {
    let source = ReadSeekSource::new(file.try_clone().map_err(Error::io(path))?).map_err(unreadable)?;
    let hdf5 = hdf5_pure::File::from_source(source).map_err(unreadable)?;
    let present = hdf5.root().datasets().map_err(unreadable)?;
    let length = file.metadata().map_err(Error::io(path))?.len();
    let open =
        |name: &str| present.iter().any(|known| known == name).then(|| open(&hdf5, name, length)).transpose();
    let Some(features) = open("features")? else {
        fail!(Format, "there is no data set 'features' among [{}]", present.join(", "));
    };
    let shape = features.shape().map_err(unreadable)?;
    let [columns, rows] = shape[..] else {
        fail!(Data, "'features' has the shape {shape:?}; it must be features × rows");
    };
    let labels = open("labels")?.map(|labels| list(&labels, "labels", rows)).transpose()?;
    let names = open("names")?.map(|names| labels::texts(&list(&names, "names", columns)?)).transpose()?;
    let shape = [rows, columns].map(|side| usize::try_from(side).unwrap_or(usize::MAX));
    let encoding = encoding(&features)?;
    let cells = match features.layout().map_err(unreadable)? {
        Layout::Contiguous { address: Some(offset), .. } => {
            Packed::dataset(file, path, offset, encoding, shape, Order::ColumnMajor)?
        }
        _ => {
            let chunk = features.chunk_shape().map_err(unreadable)?.and_then(|chunk| chunk.first().copied());
            let band = chunk.unwrap_or(columns).max(1);
            Dataset::from_store(
                shape[0],
                shape[1],
                Chunked { features, path: path.into(), encoding, rows, band },
            )?
        }
    };
    Ok(Arrays { cells, names, labels, forged: None })
}

/// The HDF5 crate allocates what a chunk claims to need, and aborts if it cannot.
fn open(file: &hdf5_pure::File, name: &str, file_length: u64) -> Result<hdf5_pure::Dataset> {
    let set = file.dataset(name).map_err(unreadable)?;
    // Some kinds of chunk index cannot be listed, and a damaged one fails again when it is read.
    let fits = set.chunks().unwrap_or_default().iter().all(|chunk| chunk.storage_size <= file_length);
    ensure!(fits, Format, "'{name}' is damaged: a chunk is larger than the file");
    Ok(set)
}

fn encoding(set: &hdf5_pure::Dataset) -> Result<Encoding> {
    let element = match set.dtype().map_err(unreadable)? {
        DType::F32 => Element::F32,
        DType::F64 => Element::F64,
        DType::I8 => Element::I8,
        DType::U8 => Element::U8,
        DType::I16 => Element::I16,
        DType::U16 => Element::U16,
        DType::I32 => Element::I32,
        DType::U32 => Element::U32,
        DType::I64 => Element::I64,
        DType::U64 => Element::U64,
        // Booleans, as h5py stores them.
        DType::Enum(members) if members == ["FALSE", "TRUE"] => Element::U8,
        other => fail!(Format, "a data set has the type {other}, not integers or 32- or 64-bit floats"),
    };
    let big_endian = match set.datatype().map_err(unreadable)? {
        Datatype::FixedPoint(number) => number.byte_order() == DatatypeByteOrder::BigEndian,
        Datatype::FloatingPoint(number) => number.byte_order() == DatatypeByteOrder::BigEndian,
        _ => false,
    };
    Ok(Encoding { element, size: element.size(), big_endian })
}

fn list(set: &hdf5_pure::Dataset, name: &str, length: u64) -> Result<Labels> {
    let found = set.shape().map_err(unreadable)?.iter().fold(1_u64, |all, &side| all.saturating_mul(side));
    ensure!(
        found == length,
        Format,
        "there are {found} {name}, not {length}; 'features' must be features × rows"
    );
    match set.dtype().map_err(unreadable)? {
        DType::String | DType::VariableLengthString => {
            labels::from_text(&set.read_string().map_err(unreadable)?)
        }
        _ => encoding(set)?.labels(set.read_raw().map_err(unreadable)?),
    }
}

/// Features in chunks, which may be compressed. They are read a band of whole chunks at a time.
struct Chunked {
    features: hdf5_pure::Dataset,
    path: PathBuf,
    encoding: Encoding,
    rows: u64,
    /// The features that a chunk spans.
    band: u64,
}

impl Store for Chunked {
    fn cell_size(&self) -> usize {
        self.encoding.size
    }

    fn order(&self) -> Order {
        // Scattered columns touch every band, as they touch every row of a row-major file.
        if self.band > 1 { Order::RowMajor } else { Order::ColumnMajor }
    }

    fn load(&self, rows: &[u32], columns: &[u32], exec: &Exec) -> Result<Matrix<'static>> {
        let mut cells = self.encoding.room(rows.len(), columns.len())?;
        let (wanted, line_bytes) = (moves(rows)?, self.rows as usize * self.cell_size());
        let targets = cells.chunks_exact_mut(rows.len().max(1) * self.cell_size());
        let mut lines = buffer::collect(columns.iter().map(|&column| u64::from(column)).zip(targets))?;
        lines.sort_unstable_by_key(|(column, _)| *column);
        let bands = lines.chunk_by_mut(|a, b| a.0 / self.band == b.0 / self.band);
        let fill = |(): &mut (), band: &mut [(u64, &mut [u8])]| {
            let (first, count) = (band[0].0, band[band.len() - 1].0 - band[0].0 + 1);
            // Turns a lack of memory into an error, before the HDF5 crate would abort on it.
            std::hint::black_box(self.encoding.room(self.rows as usize, count as usize)?);
            let bytes = self.features.read_raw_rows(first, count).map_err(unreadable)?;
            ensure!(bytes.len() == count as usize * line_bytes, Format, "'features' is cut short");
            for (column, target) in band {
                self.encoding.gather(&bytes[(*column - first) as usize * line_bytes..], &wanted, target);
                self.encoding.decode(target);
            }
            Ok(())
        };
        exec.for_each(bands, || Ok(()), fill).map_err(in_file(&self.path))?;
        Matrix::reinterpret(cells, self.encoding.element, rows.len(), columns.len(), Order::ColumnMajor)
    }
}

pub(in crate::io) fn write(sink: &mut dyn Write, output: &Output) -> Result<()> {
    let (dataset, mut builder) = (output.dataset, FileBuilder::new());
    let (rows, columns) = (dataset.rows(), dataset.columns());
    let mut cells = buffer::table(rows, columns)?;
    for (index, band) in cells.chunks_mut(rows.max(1) * 64).enumerate() {
        output.panel.read_columns(index * 64..columns.min(index * 64 + 64), band);
        output.exec.advance(0)?;
    }
    builder.create_dataset("features").with_f64_data(&cells).with_shape(&[columns as u64, rows as u64]);
    drop(cells);

    if let Some(labels) = dataset.labels() {
        let (set, rows) = (builder.create_dataset("labels"), labels.indexes().iter().map(|&at| at as usize));
        match labels.classes() {
            Classes::Integers(numbers) => set.with_i64_data(&buffer::collect(rows.map(|at| numbers[at]))?),
            Classes::Text(texts) => set.with_vlen_strings(&buffer::collect(rows.map(|at| &*texts[at]))?),
        };
    }
    let names = buffer::collect((0..columns).map(|column| dataset.schema().name(column)))?;
    builder.create_dataset("names").with_vlen_strings(&buffer::collect(names.iter().map(AsRef::as_ref))?);
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.3f").to_string();
    for (name, text) in [("id", uuid::Uuid::new_v4().to_string()), ("created_at", now)] {
        builder.create_dataset(name).with_vlen_strings(&[&text]).with_shape(&[]);
    }
    builder.finish_to(sink).map_err(|cause| Error::io(output.path)(std::io::Error::other(cause)))?;
    output.exec.advance(rows)
}
