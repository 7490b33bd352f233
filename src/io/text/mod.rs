//! Text tables. A sample from the top settles the layout; the rest is parsed in blocks, on threads.

mod arff;
mod blocks;
mod cell;
mod column;
mod cursor;
mod gaps;
mod geo;
mod header;
mod ids;
mod kinds;
mod named_ids;
mod number;
mod orange;
mod parse;
mod plink;
mod sample;
mod transpose;
mod write;

use std::collections::BTreeMap;
use std::path::Path;

pub use blocks::MAX_LINE_BYTES;
pub use cell::{csv_cell, unguard};
pub(super) use column::meanings;
pub use column::{TextColumn, read_column};
pub use named_ids::find_ids;
pub(super) use write::write;

use super::expected::Expected;
use super::input::{self, ByteStream, Input, in_file};
use super::options::{ReadOptions, Separator};
use super::roles::{FileColumns, Role};
use super::table::{FileTable, RowAnnotations};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::options::Count;
use crate::{Dataset, Error, Matrix, Monitor, Order, Result, Stage};
use arff::Arff;
use blocks::Blocks;
use cursor::Cursor;
use gaps::Gaps;
use geo::Series;
use header::TextHeader;
use number::{CellKind, Notation, cell_kind};
use parse::Parser;
use sample::{Row, SampledRows, all_differ, quotes_its_text};
use transpose::Transposed;

/// A file to read, and all that is asked of it.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub(super) path: &'a Path,
    pub(super) options: &'a ReadOptions,
    pub(super) expected: Option<Expected<'a>>,
    /// The names by which another file may refer to the rows.
    pub(super) keys: &'a [String],
    pub(super) monitor: &'a Monitor<'a>,
}

impl Reading<'_> {
    pub(super) fn table(self, stream: ByteStream) -> Result<FileTable> {
        let Self { options, expected, .. } = self;
        let (blocks, separator) = (Blocks::new(stream, self.path)?, options.separator.map(Separator::byte));
        let header = |sample: &mut SampledRows| {
            sample.drop_comments(if let Count::Exactly(line) = options.header { Some(line) } else { None });
            TextHeader::find(sample, options, expected)
        };
        match options.transpose {
            true => self.transposed(blocks, separator, header),
            false => read_blocks(blocks, separator, header, self),
        }
    }

    pub(super) fn arff(self, stream: ByteStream) -> Result<FileTable> {
        let arff = Arff::new(stream, self.path)?;
        let (header, line) =
            (TextHeader::declared(arff.names()?, arff.roles()?, 0, Gaps::Empty), arff.line + 1);
        read_blocks(Blocks::from_line(Box::new(arff), self.path, line)?, Some(b','), |_| Ok(header), self)
    }

    pub(super) fn geo(self, stream: ByteStream) -> Result<FileTable> {
        let series = Series::new(stream, self.path)?;
        series.check(self.options, self.expected.is_some())?;
        let (traits, line) = (series.traits.len(), series.first_line());
        let header = |sample: &mut SampledRows| {
            let names = sample.rows[0].texts()?;
            let role = |column| if (1..=traits).contains(&column) { Role::LeftOut } else { Role::Feature };
            let roles = buffer::collect((0..names.len()).map(role))?;
            Ok(TextHeader::declared(names, roles, 1, Gaps::Empty))
        };
        self.transposed(Blocks::from_line(Box::new(series), self.path, line)?, Some(b'\t'), header)
    }

    fn transposed(
        self,
        blocks: Blocks,
        separator: Option<u8>,
        header: impl FnOnce(&mut SampledRows) -> Result<TextHeader>,
    ) -> Result<FileTable> {
        let mut transposed = Exec::run(1, 0, self.monitor, |exec| {
            exec.stage(Stage::Reading, 0)?;
            Transposed::new(blocks, separator, exec)
        })?;
        let (separator, notes) = (Some(transposed.separator), std::mem::take(&mut transposed.notes));
        let table = Blocks::new(Box::new(transposed), self.path)
            .and_then(|blocks| read_blocks(blocks, separator, header, self));
        let mut table = table.map_err(|error| match error {
            Error::Data(cause) => Error::Data(format!("once transposed, {cause}")),
            Error::Format(cause) => Error::Format(format!("once transposed, {cause}")),
            other => other,
        })?;
        table.columns.notes.splice(..0, notes);
        Ok(table)
    }
}

fn read_blocks(
    mut blocks: Blocks,
    separator: Option<u8>,
    header: impl FnOnce(&mut SampledRows) -> Result<TextHeader>,
    Reading { options, expected, keys, monitor, .. }: Reading,
) -> Result<FileTable> {
    let work = if blocks.is_exhausted() { blocks.head().len() } else { usize::MAX };
    let mut sample = SampledRows::new(&blocks, separator, true)?;
    let TextHeader { names, width, data, notes, roles, gaps } = header(&mut sample)?;
    let rows = &sample.rows[data..];
    ensure!(!rows.is_empty(), Data, "there are no rows of data");

    let mut columns = FileColumns::new(names, width, options, expected)?;
    columns.notes.extend(notes);
    ids::leave_out_row_names(&mut columns, rows, options);
    columns.assign(&roles, options, expected)?;
    columns.keep_keys(0..width, keys);
    let notation = Notation::choose(options.decimal, sample.separator, rows, &columns)?;
    let keeps_gaps =
        expected.is_some_and(|expected| expected.keeps_empty_rows) && can_have_gaps(&columns, options);
    let parser = Parser::new(&columns, rows, sample.separator, notation, gaps, keeps_gaps)?;
    let advises_transposing = columns.label_is_last && !options.transpose && may_be_transposed(rows);
    let (separator, first) = (sample.separator, &rows[0]);
    let (bytes, lines) =
        if keeps_gaps { empty_rows_before(&blocks.head()[..first.start], separator) } else { (0, 0) };
    let (start, line) = (first.start - bytes, first.line - lines);
    blocks.start_at(start, line, separator);

    let (mut parsed, texts) = Exec::run(options.threads, work, monitor, |exec| {
        exec.stage(Stage::Reading, 0)?;
        let mut parsed = parser.parse(blocks, exec)?;
        let texts = kinds::settle(&mut parsed, &columns, notation, exec)?;
        Ok((parsed, texts))
    })
    .map_err(|error| match error {
        Error::Data(cause) if advises_transposing => {
            Error::Data(format!("{cause}; or give `transpose` if each row is a feature"))
        }
        other => other,
    })?;
    let (kept, dropped) = match keeps_gaps {
        true => (parsed.empty_rows - parsed.last_empty_rows, parsed.last_empty_rows),
        false => (0, parsed.empty_rows),
    };
    if keeps_gaps {
        parsed.cells.truncate(parsed.cells.len() - dropped * width);
    }
    if kept > 0 {
        columns.notes.push(format!(
            "rows whose cells are all empty keep their place, with every value missing: {kept}"
        ));
    }
    if dropped > 0 {
        let place = if keeps_gaps { " below the data" } else { "" };
        columns.notes.push(format!("left out rows{place} that hold only separators: {dropped}"));
    }
    parsed.cells.shrink_to_fit();
    let count = parsed.cells.len() / width;
    table(Matrix::from_vec(parsed.cells, count, width, Order::RowMajor)?, texts, columns, options, expected)
}

/// The table of these cells, without its IDs. Those of a column that has `texts` are indexes into them.
pub(super) fn table(
    cells: Matrix<'static>,
    texts: BTreeMap<usize, Vec<String>>,
    mut columns: FileColumns,
    options: &ReadOptions,
    expected: Option<Expected>,
) -> Result<FileTable> {
    ids::leave_out(&cells, &texts, &mut columns, options, expected)?;
    for (&column, texts) in &texts {
        if matches!(columns.roles[column], Role::LeftOut | Role::Key) {
            continue;
        }
        let remark = kinds::remark(&columns.title(column), texts, columns.roles[column] == Role::Feature);
        columns.notes.extend(remark);
    }
    Ok(FileTable { cells: Dataset::new(cells)?, columns, texts, lists: RowAnnotations::default() })
}

/// Whether no option asks for a value in every row.
fn can_have_gaps(columns: &FileColumns, options: &ReadOptions) -> bool {
    let is_required = |role: &Role| matches!(role, Role::Group | Role::Time | Role::Weight | Role::Forged);
    options.labels.is_empty() && options.groups.is_empty() && !columns.roles.iter().any(is_required)
}

/// The bytes and the lines at the end of `text` that hold no value.
fn empty_rows_before(text: &[u8], separator: u8) -> (usize, usize) {
    let is_empty =
        |line: &&[u8]| line.iter().all(|byte| [separator, b' ', b'"', b'\r', b'\n'].contains(byte));
    let lines = text.split_inclusive(|&byte| byte == b'\n').rev().take_while(is_empty);
    let bytes: usize = lines.map(<[u8]>::len).sum();
    (bytes, cursor::line_breaks(&text[text.len() - bytes..]))
}

/// Whether the rows are a name each and then numbers alone, as where each line is a feature.
fn may_be_transposed(rows: &[Row]) -> bool {
    let is_feature = |row: &&Row| {
        cell_kind(row.cell(0)) == CellKind::Word
            && row.cells[1..].iter().all(|cell| cell_kind(cell) != CellKind::Word)
    };
    let rows = &rows[..rows.len().min(32)];
    rows[0].cells.len() > 3
        && rows.iter().filter(is_feature).count() * 2 > rows.len()
        && all_differ(rows.iter().map(|row| row.cell(0)))
}

/// The cells of a small CSV or TSV file, such as a ranking, with what [`csv_cell`] did to them undone.
pub fn read_records(path: &Path) -> Result<Vec<Vec<String>>> {
    let records = input::open(path).and_then(|input| match input {
        Input::Text(stream) => records(stream, path, None),
        _ => fail!(Format, "this is not a CSV file"),
    });
    records.map_err(in_file(path))
}

pub(super) fn records(stream: ByteStream, path: &Path, separator: Option<u8>) -> Result<Vec<Vec<String>>> {
    let mut blocks = Blocks::new(stream, path)?;
    let SampledRows { separator, rows, .. } = SampledRows::new(&blocks, separator, false)?;
    let (start, line) = (rows[0].start, rows[0].line);
    let is_quoted = buffer::collect((0..rows[0].cells.len()).map(|column| quotes_its_text(&rows, column)))?;
    blocks.start_at(start, line, separator);
    let mut records = Vec::new();
    for block in blocks {
        let block = block?;
        let mut cursor = Cursor::new(&block.bytes, block.line, separator);
        while let Some(mut row) = Row::next(&mut cursor)? {
            for ((cell, in_quotes), should_be) in row.cells.iter_mut().zip(&row.quoted).zip(&is_quoted) {
                if *should_be && !in_quotes && **cell == *b"NA" {
                    *cell = Default::default();
                }
            }
            buffer::push(&mut records, row.texts()?)?;
        }
    }
    Ok(records)
}
