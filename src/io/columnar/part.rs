//! One Parquet or Arrow file, behind one way to read some of its fields.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader, StringArray};
use arrow_ipc::reader::{FileReaderBuilder, StreamReader, read_footer_length};
use arrow_ipc::root_as_footer;
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_schema};
use parquet::basic::ConvertedType;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::reader::{ChunkReader, Length};

use super::wide_integers;
use crate::data::MAX_COLUMNS;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::input::{self, ByteStream};
use crate::{Error, Monitor, Result, Stage};

/// The cells that one thread decodes at a time, unless that leaves too few rows to be worth a call.
const BATCH_CELLS: usize = 1 << 18;
const FEWEST_BATCH_ROWS: usize = 1024;

pub(in crate::io) struct ColumnarFile {
    schema: SchemaRef,
    rows: usize,
    /// The fields that hold integers of 128 bits.
    too_wide: Vec<usize>,
    contents: ColumnarData,
}

enum ColumnarData {
    /// Still encoded, so that threads can each decode some of the columns.
    Parquet(ParquetHandle, ArrowReaderMetadata),
    Batches(Vec<RecordBatch>),
}

enum ParquetHandle {
    Open(SharedFile),
    /// A folder may have more files than a process can keep open.
    Closed(PathBuf),
}

impl ColumnarFile {
    pub(in crate::io) fn parquet(file: File) -> Result<Self> {
        let file = SharedFile::new(file)?;
        Self::described_by(&file.clone(), ParquetHandle::Open(file))
    }

    /// A Parquet file that is open only while it is read.
    pub(super) fn parquet_at(path: &Path) -> Result<Self> {
        Self::described_by(&SharedFile::open(path)?, ParquetHandle::Closed(path.into()))
    }

    fn described_by(file: &SharedFile, origin: ParquetHandle) -> Result<Self> {
        let stored = ParquetMetaDataReader::new().parse_and_finish(file).map_err(unreadable)?;
        let (tree, mut entries) =
            (stored.file_metadata().schema_descr(), stored.file_metadata().key_value_metadata().cloned());
        let too_wide = wide_integers::narrow_parquet(entries.as_deref_mut().unwrap_or_default());
        let schema = parquet_to_arrow_schema(tree, entries.as_ref()).map_err(unreadable)?;
        let coded = Schema::new(buffer::collect(schema.fields().iter().map(as_decoded))?);

        let fields = schema.fields().iter().zip(tree.root_schema().get_fields()).map(|(field, node)| {
            let is_enum = node.get_basic_info().converted_type() == ConvertedType::ENUM;
            match field.data_type() {
                DataType::Binary if is_enum => retyped(field, DataType::Utf8),
                _ => field.clone(),
            }
        });
        let schema = Schema::new_with_metadata(buffer::collect(fields)?, schema.metadata().clone()).into();
        let rows = stored.file_metadata().num_rows().try_into().map_err(unreadable)?;
        let options = ArrowReaderOptions::new().with_schema(coded.into());
        let metadata = ArrowReaderMetadata::try_new(stored.into(), options).map_err(unreadable)?;
        Ok(Self { schema, rows, too_wide, contents: ColumnarData::Parquet(origin, metadata) })
    }

    /// Arrow's file format, which is also Feather's second, or its stream format.
    pub(in crate::io) fn arrow(stream: ByteStream, path: &Path, monitor: &Monitor) -> Result<Self> {
        let mut bytes = read_whole(stream, path, monitor)?;
        if bytes.starts_with(b"ARROW1") {
            let footer = checked_footer(&bytes)?;
            let too_wide = wide_integers::narrow_footer(&mut bytes[footer..]);
            let builder = FileReaderBuilder::new().with_max_footer_fb_tables(4 * MAX_COLUMNS);
            let mut reader = builder.build(Cursor::new(bytes)).map_err(unreadable)?;
            return Self::of_batches(&mut reader, too_wide, monitor);
        }
        let too_wide = wide_integers::narrow_message(&mut bytes);
        let mut reader = StreamReader::try_new(Watched::new(&bytes), None).map_err(unreadable)?;
        let part = Self::of_batches(&mut reader, too_wide, monitor)?;
        // The format lets a stream just stop, but then one that was cut after a batch looks whole.
        let Watched { rest, has_run_out } = reader.get_ref();
        ensure!(
            !has_run_out,
            Format,
            "the Arrow stream has no end marker after {} rows: it is cut short, or its writer was not closed",
            part.rows
        );
        ensure!(
            rest.iter().all(|&byte| byte == 0),
            Format,
            "the Arrow stream ends after {} rows, but the file goes on; write all rows as one stream",
            part.rows
        );
        Ok(part)
    }

    fn of_batches(
        reader: &mut dyn RecordBatchReader,
        too_wide: Vec<usize>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (schema, mut batches) = (reader.schema(), Vec::new());
        Exec::run(1, 0, monitor, |exec| {
            for batch in reader {
                buffer::push(&mut batches, batch.map_err(unreadable)?)?;
                exec.advance(0)?;
            }
            Ok(())
        })?;
        let rows = batches.iter().map(RecordBatch::num_rows).fold(0, usize::saturating_add);
        Ok(Self { schema, rows, too_wide, contents: ColumnarData::Batches(batches) })
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn is_too_wide(&self, field: usize) -> bool {
        self.too_wide.contains(&field)
    }

    /// Shows `take` these ascending `fields`, a run of rows at a time, for as long as it returns true.
    /// `width` is their cells in one row.
    pub(super) fn for_batches(
        &self,
        fields: &[usize],
        width: usize,
        mut take: impl FnMut(&[ArrayRef]) -> Result<bool>,
    ) -> Result<()> {
        if let Some(&field) = fields.iter().find(|&&field| self.is_too_wide(field)) {
            fail!(
                Data,
                "column '{}' holds integers of 128 bits; convert it to 64 bits or text, or leave it out with `ignore`",
                self.schema.field(field).name()
            );
        }
        match &self.contents {
            ColumnarData::Batches(batches) => {
                for batch in batches {
                    if !take(&buffer::collect(fields.iter().map(|&field| batch.column(field).clone()))?)? {
                        break;
                    }
                }
            }
            ColumnarData::Parquet(origin, metadata) => {
                let file = match origin {
                    ParquetHandle::Open(file) => file.clone(),
                    ParquetHandle::Closed(path) => SharedFile::open(path)?,
                };
                let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone())
                    .with_projection(ProjectionMask::roots(metadata.parquet_schema(), fields.iter().copied()))
                    .with_batch_size((BATCH_CELLS / width).max(FEWEST_BATCH_ROWS));
                for batch in reader.build().map_err(unreadable)? {
                    let (_, mut arrays, _) = batch.map_err(unreadable)?.into_parts();
                    for (array, &field) in arrays.iter_mut().zip(fields) {
                        // The names of an ENUM come as bytes.
                        let is_text = self.schema.field(field).data_type().is_string();
                        if let Some(names) = array.as_binary_opt::<i32>().filter(|_| is_text) {
                            *array =
                                Arc::new(StringArray::try_from_binary(names.clone()).map_err(unreadable)?);
                        }
                    }
                    if !take(&arrays)? {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Bytes that know whether their reader has asked for more than there are.
struct Watched<'a> {
    rest: &'a [u8],
    has_run_out: bool,
}

impl<'a> Watched<'a> {
    fn new(rest: &'a [u8]) -> Self {
        Self { rest, has_run_out: false }
    }
}

impl Read for Watched<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.has_run_out |= self.rest.is_empty() && !target.is_empty();
        self.rest.read(target)
    }
}

/// A file that threads read side by side, each at a position of its own.
#[derive(Clone)]
struct SharedFile {
    file: Arc<File>,
    length: u64,
    position: u64,
}

impl SharedFile {
    fn new(file: File) -> Result<Self> {
        Ok(Self { length: file.metadata().map_err(unreadable)?.len(), file: file.into(), position: 0 })
    }

    fn open(path: &Path) -> Result<Self> {
        Self::new(File::open(path).map_err(Error::io(path))?)
    }
}

impl Read for SharedFile {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        input::read_at(&self.file, target, self.position).inspect(|&read| self.position += read as u64)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    /// For the header of a page, which is short.
    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(512, Self { position, ..self.clone() }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if length as u64 > self.length.saturating_sub(position) {
            return Err(ParquetError::EOF("a page is longer than the file".into()));
        }
        let mut bytes = buffer::filled(0, length).map_err(io::Error::other)?;
        Self { position, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Where a file's footer starts. The reader trusts the lengths in it, and panics at a negative one.
fn checked_footer(file: &[u8]) -> Result<usize> {
    let no_footer = || unreadable("it has no footer");
    let (rest, &end) = file.split_last_chunk().ok_or_else(no_footer)?;
    let start = rest.len().checked_sub(read_footer_length(end).map_err(unreadable)?).ok_or_else(no_footer)?;
    // A footer with too many columns for the default limits is left to the reader.
    let Ok(footer) = root_as_footer(&rest[start..]) else { return Ok(start) };
    let fits = |length: i64| usize::try_from(length).is_ok_and(|length| length <= start);
    let mut blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    match blocks.all(|block| fits(block.bodyLength()) && fits(block.metaDataLength().into())) {
        true => Ok(start),
        false => Err(unreadable("a block is longer than the file")),
    }
}

/// Parquet mostly stores texts as indexes into a dictionary. Reading them so spares spelling out each cell.
/// The reader cannot make a dictionary of every other type, so those come as plain values. A field's own
/// indexes may be too narrow for a batch that spans row groups, each with its own dictionary.
fn as_decoded(field: &FieldRef) -> FieldRef {
    let values = match field.data_type() {
        DataType::Dictionary(_, values) => values,
        kind => kind,
    };
    let kind = match values {
        kind if kind.is_string() => DataType::Dictionary(DataType::Int32.into(), DataType::LargeUtf8.into()),
        DataType::List(item) => DataType::List(as_decoded(item)),
        DataType::LargeList(item) => DataType::LargeList(as_decoded(item)),
        DataType::FixedSizeList(item, length) => DataType::FixedSizeList(as_decoded(item), *length),
        kind => kind.clone(),
    };
    retyped(field, kind)
}

fn retyped(field: &FieldRef, kind: DataType) -> FieldRef {
    if kind == *field.data_type() {
        field.clone()
    } else {
        field.as_ref().clone().with_data_type(kind).into()
    }
}

fn read_whole(mut stream: ByteStream, path: &Path, monitor: &Monitor) -> Result<Vec<u8>> {
    const PIECE: usize = 1 << 22;
    Exec::run(1, 0, monitor, |exec| {
        exec.stage(Stage::Reading, 0)?;
        let mut bytes = Vec::new();
        loop {
            buffer::reserve(&mut bytes, PIECE)?;
            match stream.by_ref().take(PIECE as u64).read_to_end(&mut bytes).map_err(Error::io(path))? {
                0 => return Ok(bytes),
                read => exec.advance(read)?,
            }
        }
    })
}

pub(super) fn unreadable(cause: impl Display) -> Error {
    Error::Format(format!("the file is cut short, damaged, or in an encoding that rfms lacks: {cause}"))
}
