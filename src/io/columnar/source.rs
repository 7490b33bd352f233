//! The two containers of Arrow's arrays, behind one way to read some of their columns.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReaderBuilder, StreamReader, read_footer_length};
use arrow_ipc::root_as_footer;
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::data::MAX_COLUMNS;
use crate::exec::{Exec, buffer};
use crate::io::input::{self, Stream};
use crate::{Error, Monitor, Result, Stage};

/// The cells that one thread decodes at a time, unless that leaves too few rows to be worth a call.
const BATCH_CELLS: usize = 1 << 18;
const FEWEST_BATCH_ROWS: usize = 1024;

pub(in crate::io) struct Source {
    schema: SchemaRef,
    rows: usize,
    contents: Contents,
}

enum Contents {
    /// Still encoded, so that threads can each decode some of the columns.
    Parquet(SharedFile, ArrowReaderMetadata),
    Batches(Vec<RecordBatch>),
}

impl Source {
    pub(in crate::io) fn parquet(file: File) -> Result<Self> {
        let length = file.metadata().map_err(unreadable)?.len();
        let file = SharedFile { file: file.into(), length, position: 0 };
        let stored = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(unreadable)?;
        let schema = stored.schema().clone();
        let coded = Schema::new(buffer::collect(schema.fields().iter().map(as_decoded))?);
        let options = ArrowReaderOptions::new().with_schema(coded.into());
        let metadata =
            ArrowReaderMetadata::try_new(stored.metadata().clone(), options).map_err(unreadable)?;
        let rows = metadata.metadata().file_metadata().num_rows().try_into().map_err(unreadable)?;
        Ok(Self { schema, rows, contents: Contents::Parquet(file, metadata) })
    }

    /// Arrow's file format, which is also Feather's second, or its stream format.
    pub(in crate::io) fn arrow(stream: Stream, path: &Path, monitor: &Monitor) -> Result<Self> {
        let bytes = Cursor::new(read_whole(stream, path, monitor)?);
        let reader: Box<dyn RecordBatchReader> = if bytes.get_ref().starts_with(b"ARROW1") {
            check_blocks(bytes.get_ref())?;
            let builder = FileReaderBuilder::new().with_max_footer_fb_tables(4 * MAX_COLUMNS);
            Box::new(builder.build(bytes).map_err(unreadable)?)
        } else {
            Box::new(StreamReader::try_new(bytes, None).map_err(unreadable)?)
        };
        let (schema, mut batches) = (reader.schema(), Vec::new());
        Exec::run(1, 0, monitor, |exec| {
            for batch in reader {
                buffer::push(&mut batches, batch.map_err(unreadable)?)?;
                exec.advance(0)?;
            }
            Ok(())
        })?;
        let rows = batches.iter().map(RecordBatch::num_rows).fold(0, usize::saturating_add);
        Ok(Self { schema, rows, contents: Contents::Batches(batches) })
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    /// Shows `take` these ascending `columns`, a run of rows at a time.
    pub(super) fn for_batches(
        &self,
        columns: &[usize],
        mut take: impl FnMut(&[ArrayRef]) -> Result<()>,
    ) -> Result<()> {
        match &self.contents {
            Contents::Batches(batches) => {
                for batch in batches {
                    take(&buffer::collect(columns.iter().map(|&column| batch.column(column).clone()))?)?;
                }
            }
            Contents::Parquet(file, metadata) => {
                let reader =
                    ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone())
                        .with_projection(ProjectionMask::roots(
                            metadata.parquet_schema(),
                            columns.iter().copied(),
                        ))
                        .with_batch_size((BATCH_CELLS / columns.len()).max(FEWEST_BATCH_ROWS));
                for batch in reader.build().map_err(unreadable)? {
                    take(batch.map_err(unreadable)?.columns())?;
                }
            }
        }
        Ok(())
    }
}

/// A file that threads read side by side, each at a position of its own.
#[derive(Clone)]
struct SharedFile {
    file: Arc<File>,
    length: u64,
    position: u64,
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

/// The reader trusts the lengths in a file's footer, and panics at a negative one.
fn check_blocks(file: &[u8]) -> Result<()> {
    let no_footer = || unreadable("it has no footer");
    let (rest, &end) = file.split_last_chunk().ok_or_else(no_footer)?;
    let start = rest.len().checked_sub(read_footer_length(end).map_err(unreadable)?).ok_or_else(no_footer)?;
    // A footer with too many columns for the default limits is left to the reader.
    let Ok(footer) = root_as_footer(&rest[start..]) else { return Ok(()) };
    let fits = |length: i64| usize::try_from(length).is_ok_and(|length| length <= start);
    let mut blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    match blocks.all(|block| fits(block.bodyLength()) && fits(block.metaDataLength().into())) {
        true => Ok(()),
        false => Err(unreadable("a block is longer than the file")),
    }
}

/// Parquet mostly stores texts as indexes into a dictionary. Reading them so spares spelling out each cell.
/// The reader cannot make a dictionary of every other type, so those come as plain values.
fn as_decoded(field: &FieldRef) -> FieldRef {
    let kind = match field.data_type() {
        kind if kind.is_string() => DataType::Dictionary(DataType::Int32.into(), DataType::LargeUtf8.into()),
        DataType::Dictionary(_, values) if !values.is_string() && !values.is_integer() => (**values).clone(),
        _ => return field.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(kind))
}

fn read_whole(mut stream: Stream, path: &Path, monitor: &Monitor) -> Result<Vec<u8>> {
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
