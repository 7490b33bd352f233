//! NumPy's `.npy` format.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use ndarray_npy::npy::header::{Header, Layout};

use super::arrays::Arrays;
use super::encoding::Encoding;
use super::list::List;
use super::packed::PackedMatrix;
use crate::data::{Classes, Element, check_shape};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::input::Binary;
use crate::io::output::DataToWrite;
use crate::{Dataset, Error, Labels, Monitor, Order, Result};

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
const PIECE_BYTES: usize = 1 << 20;

/// What a header says about the bytes after it.
pub(super) struct Array {
    /// Such as `<f4`.
    descriptor: String,
    shape: Vec<usize>,
    order: Order,
    header_bytes: usize,
}

impl Array {
    pub(super) fn open(stream: &mut impl Read) -> Result<Self> {
        let mut bytes = vec![0; 12];
        stream.read_exact(&mut bytes).map_err(damaged)?;
        let header_bytes = match bytes[6..] {
            [1, _, a, b, ..] => 10 + usize::from(u16::from_le_bytes([a, b])),
            [_, _, a, b, c, d] => (u32::from_le_bytes([a, b, c, d]) as usize).saturating_add(12),
            _ => 0,
        };
        ensure!((12..=MAX_HEADER_BYTES).contains(&header_bytes), Format, "the array's header is damaged");
        bytes.resize(header_bytes, 0);
        stream.read_exact(&mut bytes[12..]).map_err(damaged)?;
        // A plain array's header nests one tuple in one dictionary; the parser recurses on any more.
        ensure!(
            bytes[10..].iter().skip(2).filter(|byte| b"([{".contains(byte)).count() <= 2,
            Format,
            "structured arrays are not supported; save a plain matrix"
        );
        let header = Header::from_reader(&mut bytes.as_slice()).map_err(damaged)?;
        let descriptor = header.type_descriptor.as_string().cloned().unwrap_or_default();
        ensure!(
            !descriptor.contains('O'),
            Format,
            "arrays of Python objects are not supported; save with .astype(float) or .astype(str)"
        );
        let order = if header.layout.is_fortran() { Order::ColumnMajor } else { Order::RowMajor };
        Ok(Self { descriptor, shape: header.shape, order, header_bytes })
    }

    /// The same bytes, with rows taken for columns if `transpose` is set.
    pub(super) fn oriented(mut self, transpose: bool) -> Self {
        if transpose {
            self.shape.reverse();
            self.order = self.order.flipped();
        }
        self
    }

    fn code(&self) -> &str {
        self.descriptor.trim_start_matches(['<', '>', '|', '='])
    }

    fn is_big_endian(&self) -> bool {
        self.descriptor.starts_with('>')
    }

    fn encoding(&self) -> Result<Encoding> {
        let element = match self.code() {
            "f2" | "f4" => Element::F32,
            "f8" => Element::F64,
            "i1" => Element::I8,
            "u1" | "b1" => Element::U8,
            "i2" => Element::I16,
            "u2" => Element::U16,
            "i4" => Element::I32,
            "u4" => Element::U32,
            "i8" => Element::I64,
            "u8" => Element::U64,
            _ => fail!(
                Format,
                "the array has the type '{}'; it must hold booleans, integers or floats of up to 64 bits",
                self.descriptor
            ),
        };
        let size = if self.code() == "f2" { 2 } else { element.size() };
        Ok(Encoding { element, size, big_endian: self.is_big_endian(), bits: None })
    }

    fn matrix_shape(&self) -> Result<[usize; 2]> {
        match self.shape[..] {
            [rows, columns] if rows > 0 && columns > 0 => {
                check_shape(rows, columns).map(|()| [rows, columns])
            }
            _ => fail!(Data, "the array has the shape {:?}; it must have rows and columns", self.shape),
        }
    }

    /// The matrix, left in `file`, where the header starts at `offset`.
    pub(super) fn stored(&self, file: File, path: &Path, offset: u64) -> Result<Dataset<'static>> {
        let offset = offset + self.header_bytes as u64;
        PackedMatrix::dataset(file, path, offset, self.encoding()?, self.matrix_shape()?, self.order)
    }

    pub(super) fn resident(&self, stream: &mut impl Read, exec: &Exec) -> Result<Dataset<'static>> {
        let (encoding, shape) = (self.encoding()?, self.matrix_shape()?);
        Dataset::new(encoding.matrix(self.bytes(stream, encoding.size, exec)?, shape, self.order)?)
    }

    /// Grows with what arrives, so a false header cannot claim memory.
    fn bytes(&self, stream: &mut impl Read, size: usize, exec: &Exec) -> Result<Vec<u8>> {
        let needed = self.shape.iter().fold(size, |all, &side| all.saturating_mul(side));
        let mut bytes = Vec::new();
        while bytes.len() < needed {
            let (held, piece) = (bytes.len(), PIECE_BYTES.min(needed - bytes.len()));
            buffer::grow(&mut bytes, held + piece)?;
            stream.read_exact(&mut bytes[held..]).map_err(damaged)?;
            exec.advance(piece)?;
        }
        // An archive compares its checksum when a read meets the end.
        stream.read(&mut [0]).map_err(damaged)?;
        bytes.shrink_to_fit();
        Ok(bytes)
    }

    fn list(&self, stream: &mut impl Read, exec: &Exec) -> Result<List> {
        let is_list = self.shape.iter().filter(|&&side| side != 1).count() <= 1;
        ensure!(is_list, Data, "an array of the shape {:?} is not a list of labels or names", self.shape);
        let wide = self.code().starts_with('U');
        let length = self.code().strip_prefix(['U', 'S']).and_then(|length| length.parse::<usize>().ok());
        let Some(length) = length.filter(|&length| length > 0) else {
            let encoding = self.encoding()?;
            return encoding.list(self.bytes(stream, encoding.size, exec)?);
        };
        let size = length.saturating_mul(if wide { 4 } else { 1 });
        let point = if self.is_big_endian() { u32::from_be_bytes } else { u32::from_le_bytes };
        let mut texts = Vec::new();
        for (index, item) in self.bytes(stream, size, exec)?.chunks_exact(size).enumerate() {
            let text: Option<String> = if wide {
                item.as_chunks().0.iter().map(|&bytes| char::from_u32(point(bytes))).collect()
            } else {
                std::str::from_utf8(item).ok().map(String::from)
            };
            let Some(text) = text else { fail!(Format, "item {index} of a text array is not Unicode") };
            buffer::push(&mut texts, text.trim_end_matches('\0').to_owned())?;
        }
        Ok(List::Texts(texts))
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Format(format!("the array is cut short or damaged: {cause}"))
}

/// Where the labels of a `.npy` matrix go: `data.labels.npy` for `data.npy`.
pub fn labels_path(matrix: &Path) -> PathBuf {
    matrix.with_extension("labels.npy")
}

pub(in crate::io) fn read(
    mut binary: Binary,
    path: &Path,
    transpose: bool,
    monitor: &Monitor,
) -> Result<Arrays> {
    let array = Array::open(&mut binary.stream)?.oriented(transpose);
    // Before a stream is copied to the disk.
    array.encoding().and(array.matrix_shape())?;
    let cells = array.stored(binary.into_file(array.header_bytes, path, monitor)?, path, 0)?;
    Ok(Arrays { cells, names: None, lists: Default::default() })
}

pub(in crate::io) fn read_list(stream: &mut impl Read) -> Result<List> {
    Exec::inline(|exec| Array::open(stream)?.list(stream, exec))
}

fn write_header(sink: &mut dyn Write, descriptor: &str, shape: &[usize]) -> std::io::Result<()> {
    let type_descriptor = py_literal::Value::String(descriptor.into());
    let header = Header { type_descriptor, layout: Layout::Standard, shape: shape.into() };
    sink.write_all(&header.to_bytes().map_err(std::io::Error::other)?)
}

/// In single precision if that loses nothing.
pub(in crate::io) fn write_matrix(sink: &mut dyn Write, output: &DataToWrite) -> Result<()> {
    let single = output.fits_f32()?;
    let shape = [output.dataset.rows(), output.dataset.columns()];
    write_header(sink, if single { "<f4" } else { "<f8" }, &shape).map_err(Error::io(output.path))?;
    output.write_rows(sink, |_, row, bytes| {
        buffer::reserve(bytes, size_of_val(row))?;
        if single {
            bytes.extend(row.iter().flat_map(|&value| (value as f32).to_le_bytes()));
        } else {
            bytes.extend(row.iter().flat_map(|value| value.to_le_bytes()));
        }
        Ok(())
    })
}

pub(in crate::io) fn write_labels(sink: &mut dyn Write, labels: &Labels) -> std::io::Result<()> {
    let rows = labels.indexes().iter().map(|&class| class as usize);
    match labels.classes() {
        Classes::Text(texts) => write_texts(sink, rows.map(|class| &texts[class])),
        Classes::Integers(numbers) => {
            write_header(sink, "<i8", &[rows.len()])?;
            rows.into_iter().try_for_each(|class| sink.write_all(&numbers[class].to_le_bytes()))
        }
    }
}

pub(super) fn write_numbers(sink: &mut dyn Write, numbers: &[f64]) -> std::io::Result<()> {
    write_header(sink, "<f8", &[numbers.len()])?;
    numbers.iter().try_for_each(|number| sink.write_all(&number.to_le_bytes()))
}

pub(super) fn write_texts<'a>(
    sink: &mut dyn Write,
    texts: impl ExactSizeIterator<Item = &'a String> + Clone,
) -> std::io::Result<()> {
    let length = texts.clone().map(|text| text.chars().count()).fold(1, usize::max);
    write_header(sink, &format!("<U{length}"), &[texts.len()])?;
    let mut points = texts.flat_map(|text| text.chars().chain(std::iter::repeat('\0')).take(length));
    points.try_for_each(|point| sink.write_all(&u32::from(point).to_le_bytes()))
}
