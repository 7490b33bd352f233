//! HDF5 in the layout of FeatureScreening.jl: `features`, `labels`, `names`, `id` and `created_at`.
//!
//! Julia stores matrices by columns, so each of HDF5's rows is one feature.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use hdf5_pure::{DType, Datatype, DatatypeByteOrder, EnumMember, FileBuilder, Layout, ReadSeekSource};

use super::arrays::Arrays;
use super::encoding::{Bits, Encoding, moves};
use super::list::List;
use super::packed::PackedMatrix;
use crate::data::{Classes, Element, Store};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::input::in_file;
use crate::io::output::DataToWrite;
use crate::io::table::RowAnnotations;
use crate::{Dataset, Error, Matrix, Order, Result};

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Format(format!(
        "cannot read this HDF5 file ({cause}); if it is whole, save it again without compression"
    ))
}

pub(in crate::io) fn read(file: File, path: &Path, transpose: bool) -> Result<Arrays> {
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
    let [lines, line_cells] = shape[..] else {
        fail!(Data, "'features' has the shape {shape:?}; it must be features × rows");
    };
    let (rows, columns) = if transpose { (lines, line_cells) } else { (line_cells, lines) };
    let labels = open("labels")?.map(|labels| list(&labels, "labels", rows)?.labels()).transpose()?;
    let names = open("names")?.map(|names| list(&names, "names", columns)?.names()).transpose()?;
    let shape = [rows, columns].map(|side| usize::try_from(side).unwrap_or(usize::MAX));
    let encoding = encoding(&features.datatype().map_err(unreadable)?)?;
    let order = if transpose { Order::RowMajor } else { Order::ColumnMajor };
    let cells = match features.layout().map_err(unreadable)? {
        Layout::Contiguous { address: Some(offset), .. } => {
            PackedMatrix::dataset(file, path, offset, encoding, shape, order)?
        }
        _ => {
            let chunk = features.chunk_shape().map_err(unreadable)?.and_then(|chunk| chunk.first().copied());
            let band = chunk.unwrap_or(lines).max(1);
            let store = Chunked { features, path: path.into(), encoding, line_cells, band, order };
            Dataset::from_store(shape[0], shape[1], store)?
        }
    };
    Ok(Arrays { cells, names, lists: RowAnnotations { labels, ..RowAnnotations::default() } })
}

/// The HDF5 crate allocates what a chunk claims to need, and aborts if it cannot.
fn open(file: &hdf5_pure::File, name: &str, file_length: u64) -> Result<hdf5_pure::Dataset> {
    let set = file.dataset(name).map_err(unreadable)?;
    // Some kinds of chunk index cannot be listed, and a damaged one fails again when it is read.
    let fits = set.chunks().unwrap_or_default().iter().all(|chunk| chunk.storage_size <= file_length);
    ensure!(fits, Format, "'{name}' is damaged: a chunk is larger than the file");
    Ok(set)
}

fn encoding(datatype: &Datatype) -> Result<Encoding> {
    let unsupported = || {
        Error::Format(format!(
            "a data set has the type {datatype}, not integers or IEEE floats of 32 or 64 bits"
        ))
    };
    let (size, order, bits) = match datatype {
        Datatype::FixedPoint(number) => {
            let layout = number.layout();
            let (offset, precision) = (layout.bit_offset().into(), layout.bit_precision().into());
            (
                number.size().get(),
                number.byte_order(),
                Some(Bits { offset, precision, signed: layout.signed() }),
            )
        }
        // Booleans, as Julia stores them.
        Datatype::BitField(field) => {
            let (offset, precision) = (field.bit_offset().into(), field.bit_precision().get().into());
            (field.size().get(), field.byte_order(), Some(Bits { offset, precision, signed: false }))
        }
        // Booleans, as h5py stores them.
        Datatype::Enumeration { base_type, members, .. } if is_boolean(members) => {
            return encoding(base_type);
        }
        Datatype::FloatingPoint(number) => {
            let layout = number.layout();
            let fields =
                (layout.bit_offset(), layout.exponent_size(), layout.mantissa_size(), layout.exponent_bias());
            if ![(4, (0, 8, 23, 127)), (8, (0, 11, 52, 1023))].contains(&(number.size().get(), fields)) {
                return Err(unsupported());
            }
            (number.size().get(), number.byte_order(), None)
        }
        _ => return Err(unsupported()),
    };
    let element = match (size, bits.map(|bits| bits.signed)) {
        (4, None) => Element::F32,
        (8, None) => Element::F64,
        (1, Some(true)) => Element::I8,
        (1, Some(false)) => Element::U8,
        (2, Some(true)) => Element::I16,
        (2, Some(false)) => Element::U16,
        (4, Some(true)) => Element::I32,
        (4, Some(false)) => Element::U32,
        (8, Some(true)) => Element::I64,
        (8, Some(false)) => Element::U64,
        _ => return Err(unsupported()),
    };
    let big_endian = order == DatatypeByteOrder::BigEndian;
    let fits = bits.is_none_or(|bits| bits.precision > 0 && bits.offset + bits.precision <= size * 8);
    if !fits || !big_endian && order != DatatypeByteOrder::LittleEndian {
        return Err(unsupported());
    }
    Ok(Encoding {
        element,
        size: element.size(),
        big_endian,
        bits: bits.filter(|bits| bits.precision < size * 8),
    })
}

fn is_boolean(members: &[EnumMember]) -> bool {
    members.iter().map(|member| member.name.as_str()).eq(["FALSE", "TRUE"])
}

fn list(set: &hdf5_pure::Dataset, name: &str, length: u64) -> Result<List> {
    let found = set.shape().map_err(unreadable)?.iter().fold(1_u64, |all, &side| all.saturating_mul(side));
    ensure!(
        found == length,
        Format,
        "there are {found} {name}, not {length}; 'features' is features × rows, or the reverse with `transpose`"
    );
    if matches!(set.dtype().map_err(unreadable)?, DType::String | DType::VariableLengthString) {
        return set.read_string().map(List::Texts).map_err(unreadable);
    }
    match set.datatype().map_err(unreadable)? {
        Datatype::Enumeration { size: size @ 1.., members, .. } if !is_boolean(&members) => {
            let names: HashMap<&[u8], &String> =
                members.iter().map(|it| (it.value.as_slice(), &it.name)).collect();
            let mut texts = Vec::new();
            for (index, value) in set.read_raw().map_err(unreadable)?.chunks_exact(size as usize).enumerate()
            {
                let Some(&text) = names.get(value) else {
                    fail!(Format, "item {index} of '{name}' is no member of its enumeration");
                };
                buffer::push(&mut texts, text.clone())?;
            }
            Ok(List::Texts(texts))
        }
        numbers => encoding(&numbers)?.list(set.read_raw().map_err(unreadable)?),
    }
}

/// Features in chunks, which may be compressed. They are read a band of whole chunks at a time.
struct Chunked {
    features: hdf5_pure::Dataset,
    path: PathBuf,
    encoding: Encoding,
    /// The length of a *line*, which is one of HDF5's rows.
    line_cells: u64,
    /// The lines that a chunk spans.
    band: u64,
    /// `ColumnMajor` where a line is a feature.
    order: Order,
}

impl Store for Chunked {
    fn cell_size(&self) -> usize {
        self.encoding.size
    }

    fn order(&self) -> Order {
        // Scattered columns touch every band, as they touch every row of a row-major file.
        if self.band > 1 { Order::RowMajor } else { self.order }
    }

    fn load(&self, rows: &[u32], columns: &[u32], exec: &Exec) -> Result<Matrix<'static>> {
        let mut cells = self.encoding.room(rows.len(), columns.len())?;
        let (lines, wanted) = if self.order == Order::RowMajor { (rows, columns) } else { (columns, rows) };
        let targets = cells.chunks_exact_mut(wanted.len().max(1) * self.cell_size());
        let (wanted, line_bytes) = (moves(wanted)?, self.line_cells as usize * self.cell_size());
        let mut lines = buffer::collect(lines.iter().map(|&line| u64::from(line)).zip(targets))?;
        lines.sort_unstable_by_key(|(line, _)| *line);
        let bands = lines.chunk_by_mut(|a, b| a.0 / self.band == b.0 / self.band);
        let fill = |(): &mut (), band: &mut [(u64, &mut [u8])]| {
            let (first, count) = (band[0].0, band[band.len() - 1].0 - band[0].0 + 1);
            // Turns a lack of memory into an error, before the HDF5 crate would abort on it.
            std::hint::black_box(self.encoding.room(self.line_cells as usize, count as usize)?);
            let bytes = self.features.read_raw_rows(first, count).map_err(unreadable)?;
            ensure!(bytes.len() == count as usize * line_bytes, Format, "'features' is cut short");
            for (line, target) in band {
                self.encoding.gather(&bytes[(*line - first) as usize * line_bytes..], &wanted, target);
                self.encoding.decode(target);
            }
            Ok(())
        };
        exec.for_each(bands, || Ok(()), fill).map_err(in_file(&self.path))?;
        Matrix::reinterpret(cells, self.encoding.element, rows.len(), columns.len(), self.order)
    }
}

pub(in crate::io) fn write(sink: &mut dyn Write, output: &DataToWrite) -> Result<()> {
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
