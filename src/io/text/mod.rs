//! Text tables. A sample from the top settles the layout; the rest is parsed in blocks, on threads.

mod blocks;
mod cell;
mod column;
mod cursor;
mod header;
mod ids;
mod kinds;
mod number;
mod orange;
mod parse;
mod sample;
mod transpose;
mod write;

use std::path::Path;

pub use blocks::MAX_LINE_BYTES;
pub use cell::{csv_cell, unguard};
pub use column::{TextColumn, read_column};
pub(super) use write::write;

use super::expected::Expected;
use super::input::{self, Input, Stream, in_file};
use super::options::{ReadOptions, Separator};
use super::roles::{Columns, Role};
use super::table::Table;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::options::Count;
use crate::{Dataset, Error, Matrix, Monitor, Order, Result, Stage};
use blocks::Blocks;
use cursor::Cursor;
use header::Header;
use number::{Looks, Notation, looks};
use parse::Parser;
use sample::{Row, Sample, all_differ, quotes_its_text};
use transpose::Transposed;

pub(super) fn read(
    stream: Stream,
    path: &Path,
    options: &ReadOptions,
    expected: Option<Expected>,
    monitor: &Monitor,
) -> Result<Table> {
    let (blocks, separator) = (Blocks::new(stream, path)?, options.separator.map(Separator::byte));
    if !options.transpose {
        return read_blocks(blocks, separator, options, expected, monitor);
    }
    let mut transposed = Exec::run(1, 0, monitor, |exec| {
        exec.stage(Stage::Reading, 0)?;
        Transposed::new(blocks, separator, exec)
    })?;
    let (separator, notes) = (Some(transposed.separator), std::mem::take(&mut transposed.notes));
    let table = Blocks::new(Box::new(transposed), path)
        .and_then(|blocks| read_blocks(blocks, separator, options, expected, monitor));
    let mut table = table.map_err(|error| match error {
        Error::Data(cause) => Error::Data(format!("once transposed, {cause}")),
        Error::Format(cause) => Error::Format(format!("once transposed, {cause}")),
        other => other,
    })?;
    table.columns.notes.splice(..0, notes);
    Ok(table)
}

fn read_blocks(
    mut blocks: Blocks,
    separator: Option<u8>,
    options: &ReadOptions,
    expected: Option<Expected>,
    monitor: &Monitor,
) -> Result<Table> {
    let work = if blocks.is_exhausted() { blocks.head().len() } else { usize::MAX };
    let mut sample = Sample::new(&blocks, separator, true)?;
    sample.drop_comments(if let Count::Exactly(line) = options.header { Some(line) } else { None });
    let Header { names, width, data, notes, roles } = Header::find(&sample, options, expected)?;
    let rows = &sample.rows[data..];
    ensure!(!rows.is_empty(), Data, "there are no rows of data");

    let mut columns = Columns::new(names, width, options, expected)?;
    columns.notes.extend(notes);
    assign_roles(&mut columns, &roles, rows, options, expected)?;
    let notation = Notation::choose(options.decimal, sample.separator, rows, &columns)?;
    let parser = Parser::new(&columns, rows, sample.separator, notation)?;
    let advises_transposing = columns.label_is_last && !options.transpose && may_be_transposed(rows);
    let (start, line, separator) = (rows[0].start, rows[0].line, sample.separator);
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
    if parsed.empty_rows > 0 {
        columns.notes.push(format!("left out rows that hold only separators: {}", parsed.empty_rows));
    }
    parsed.cells.shrink_to_fit();
    let count = parsed.cells.len() / width;
    let matrix = Matrix::from_vec(parsed.cells, count, width, Order::RowMajor)?;
    ids::leave_out(&matrix, &texts, &mut columns, options, expected)?;
    for (&column, texts) in texts.iter().filter(|(column, _)| columns.roles[**column] != Role::LeftOut) {
        let remark = kinds::remark(&columns.title(column), texts, columns.roles[column] == Role::Feature);
        columns.notes.extend(remark);
    }
    Ok(Table { cells: Dataset::new(matrix)?, columns, texts, labels: None, forged: None })
}

fn assign_roles(
    columns: &mut Columns,
    declared: &[Role],
    rows: &[Row],
    options: &ReadOptions,
    expected: Option<Expected>,
) -> Result<()> {
    ids::leave_out_row_names(columns, rows, options);
    let wants_label = options.label.is_empty() && options.labels.is_empty();
    if let Some(expected) = expected {
        return columns.follow(expected, wants_label);
    }
    columns.declare(declared, wants_label, options);
    if wants_label && columns.with_role(Role::Label).is_none() { columns.choose_label() } else { Ok(()) }
}

/// Whether the rows are a name each and then numbers alone, as where each line is a feature.
fn may_be_transposed(rows: &[Row]) -> bool {
    let is_feature = |row: &&Row| {
        looks(row.cell(0)) == Looks::Word && row.cells[1..].iter().all(|cell| looks(cell) != Looks::Word)
    };
    let rows = &rows[..rows.len().min(32)];
    rows[0].cells.len() > 3
        && rows.iter().filter(is_feature).count() * 2 > rows.len()
        && all_differ(rows.iter().map(|row| row.cell(0)))
}

/// The cells of a small CSV or TSV file, such as a ranking, with what [`csv_cell`] did to them undone.
pub fn read_records(path: &Path) -> Result<Vec<Vec<String>>> {
    let records = input::open(path).and_then(|input| match input {
        Input::Text(stream) => records(stream, path),
        _ => fail!(Format, "this is not a CSV file"),
    });
    records.map_err(in_file(path))
}

pub(super) fn records(stream: Stream, path: &Path) -> Result<Vec<Vec<String>>> {
    let mut blocks = Blocks::new(stream, path)?;
    let Sample { separator, rows, .. } = Sample::new(&blocks, None, false)?;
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
