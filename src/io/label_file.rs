//! Labels in a file of their own.

use std::path::Path;

use super::array::npy;
use super::input::{self, Input};
use super::{labels, text};
use crate::data::text::plain_name;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Dataset, Labels, Result};

/// The labels of the rows of `table`. `column` picks one of a text table's columns, if it is not empty.
pub(super) fn read(path: &Path, column: &str, table: &Dataset) -> Result<Labels> {
    let rows = table.rows();
    let labels = match input::open(path)? {
        Input::Npy(mut binary) => {
            ensure!(column.is_empty(), Option, "`label` names a column, but this is a .npy vector");
            npy::read_list(&mut binary.stream)?.labels()?
        }
        Input::Text(stream) => {
            let records = without_comments(text::records(stream, path)?, rows);
            labels::from_text(&label_cells(records, column, rows)?)?
        }
        _ => fail!(Format, "labels must be a .npy vector, or text with one label a line"),
    };
    let found = labels.indexes().len();
    // A text table may have a column of names besides.
    let advice = if table.columns().abs_diff(found) <= 1 { "; see `transpose`" } else { "" };
    ensure!(found == rows, Data, "there are {found} labels for {rows} rows{advice}");
    Ok(labels)
}

/// Lines that start with `#` are comments if the other lines suffice, and labels otherwise.
fn without_comments(mut records: Vec<Vec<String>>, rows: usize) -> Vec<Vec<String>> {
    let is_comment = |record: &Vec<String>| record[0].starts_with('#');
    let others = records.iter().filter(|record| !is_comment(record)).count();
    let Some(first) = records.iter().position(|record| !is_comment(record)).filter(|_| others >= rows) else {
        return records;
    };
    // NumPy writes a header as a comment.
    let width = records[first].len();
    let header = records[..first].last().filter(|last| others == rows && last.len() == width).cloned();
    records.retain(|record| !is_comment(record));
    records.splice(..0, header);
    records
}

fn label_cells(records: Vec<Vec<String>>, name: &str, rows: usize) -> Result<Vec<String>> {
    let Some(first) = records.first() else { fail!(Data, "there are no labels") };
    let (width, has_spare_line) = (first.len(), records.len() == rows + 1);
    let named = first.iter().position(|cell| !name.is_empty() && plain_name(cell) == plain_name(name));
    let (column, has_header) = match (named, first.as_slice()) {
        (Some(column), _) => (column, true),
        (None, _) if !name.is_empty() => match name.parse().ok().filter(|&column| column < width) {
            Some(column) => (column, is_header(&records, column) && has_spare_line),
            None => fail!(
                Argument,
                "there is no column '{name}' for `label`; the first line has {}",
                first.join(", ")
            ),
        },
        (None, [row_names, _]) if row_names.is_empty() => (1, true),
        (None, [_]) => (0, is_header(&records, 0) && has_spare_line),
        _ => fail!(Data, "there are {width} columns; name the one with the labels with `label`"),
    };
    if let Some(uneven) = records.iter().find(|record| record.len() != width) {
        fail!(Format, "the row that starts with '{}' has {} cells, not {width}", uneven[0], uneven.len());
    }
    buffer::collect(records.into_iter().skip(has_header.into()).map(|mut record| record.swap_remove(column)))
}

/// One line too many is a header only if it cannot be a label.
fn is_header(records: &[Vec<String>], column: usize) -> bool {
    let top = &records[0][column];
    top.parse::<f64>().is_err() && !records[1..].iter().any(|record| record.get(column) == Some(top))
}
