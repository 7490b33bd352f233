//! Text tables. A sample from the top settles the layout; the rest is parsed in blocks, on threads.

mod blocks;
mod cell;
mod cursor;
mod header;
mod ids;
mod kinds;
mod number;
mod parse;
mod sample;
mod write;

use std::path::Path;

pub use cell::{csv_cell, unguard};
pub(super) use number::is_missing;
pub(super) use write::write;

use super::input::{self, Input, Stream, in_file};
use super::read::Table;
use super::roles::{Columns, Role};
use super::{Expected, ReadOptions};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::{Dataset, Matrix, Monitor, Order, Result, Stage};
use blocks::Blocks;
use cursor::Cursor;
use header::Header;
use number::Notation;
use parse::Parser;
use sample::{Row, Sample};

pub(super) fn read(
    stream: Stream,
    path: &Path,
    options: &ReadOptions,
    expected: Option<Expected>,
    monitor: &Monitor,
) -> Result<Table> {
    let mut blocks = Blocks::new(stream, path)?;
    let work = if blocks.is_exhausted() { blocks.head().len() } else { usize::MAX };
    let sample = Sample::new(&blocks, options.separator, true)?;
    let Header { names, width, data, notes } = Header::find(&sample, options, expected)?;
    let rows = &sample.rows[data..];
    ensure!(!rows.is_empty(), Data, "there are no rows of data");

    let mut columns = Columns::new(names, width, options, expected)?;
    columns.notes.extend(notes);
    assign_roles(&mut columns, rows, options, expected)?;
    let notation = Notation::choose(options.decimal, sample.separator, rows, &columns)?;
    let parser = Parser::new(&columns, rows, sample.separator, notation)?;
    let (start, line, separator) = (rows[0].start, rows[0].line, sample.separator);
    blocks.start_at(start, line, separator);

    let (mut parsed, texts) = Exec::run(options.threads, work, monitor, |exec| {
        exec.stage(Stage::Reading, 0)?;
        let mut parsed = parser.parse(blocks, exec)?;
        let texts = kinds::settle(&mut parsed, &columns, notation, exec)?;
        Ok((parsed, texts))
    })?;
    if parsed.empty_rows > 0 {
        columns.notes.push(format!("left out rows that hold only separators: {}", parsed.empty_rows));
    }
    parsed.cells.shrink_to_fit();
    let count = parsed.cells.len() / width;
    let matrix = Matrix::from_vec(parsed.cells, count, width, Order::RowMajor)?;
    ids::leave_out(&matrix, &texts, &mut columns, options, expected)?;
    for (&column, texts) in texts.iter().filter(|(column, _)| columns.roles[**column] != Role::LeftOut) {
        if let Some([one, other]) = kinds::lookalikes(texts) {
            let title = columns.title(column);
            columns.notes.push(format!("{title} holds both '{one}' and '{other}', which count as different"));
        }
    }
    Ok(Table { cells: Dataset::new(matrix)?, columns, texts, labels: None, forged: None })
}

fn assign_roles(
    columns: &mut Columns,
    rows: &[Row],
    options: &ReadOptions,
    expected: Option<Expected>,
) -> Result<()> {
    ids::leave_out_row_names(columns, rows, options);
    let wants_label = options.label.is_empty() && options.labels.is_empty();
    match expected {
        Some(expected) => columns.follow(expected, wants_label)?,
        None if wants_label => columns.choose_label()?,
        None => {}
    }
    Ok(())
}

/// The cells of a small CSV or TSV file, such as a ranking, with what [`csv_cell`] did to them undone.
pub fn read_records(path: &Path) -> Result<Vec<Vec<String>>> {
    let records = input::open(path, &Monitor::default()).and_then(|input| match input {
        Input::Text(stream) => records(stream, path),
        _ => fail!(Format, "this is not a CSV file"),
    });
    records.map_err(in_file(path))
}

pub(super) fn records(stream: Stream, path: &Path) -> Result<Vec<Vec<String>>> {
    let mut blocks = Blocks::new(stream, path)?;
    let Sample { separator, rows, .. } = Sample::new(&blocks, None, false)?;
    let (start, line) = (rows[0].start, rows[0].line);
    blocks.start_at(start, line, separator);
    let mut records = Vec::new();
    for block in blocks {
        let block = block?;
        let mut cursor = Cursor::new(&block.bytes, block.line, separator);
        while let Some(row) = Row::next(&mut cursor)? {
            buffer::push(&mut records, row.texts()?)?;
        }
    }
    Ok(records)
}
