//! Labels from text, from numbers, and from a file of their own.

use std::path::Path;

use super::array::npy;
use super::input::{self, Input};
use super::text::{self, is_missing};
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Labels, Monitor, Result};

/// The most different decimals that still pass for grades.
const MOST_GRADES: usize = 20;

/// The labels of rows that hold indexes into `values`.
pub(super) fn from_codes(values: &[String], codes: impl Iterator<Item = usize>) -> Result<Labels> {
    let integers = buffer::collect(values.iter().map_while(|value| whole_number(value)))?;
    if integers.len() == values.len() {
        Labels::from_integers(&buffer::collect(codes.map(|code| integers[code]))?)
    } else {
        Labels::from_text(&buffer::collect(codes.map(|code| &values[code]))?)
    }
}

pub(super) fn from_text(values: &[String]) -> Result<Labels> {
    from_codes(values, 0..values.len())
}

/// `12`, or `12.0` and `1.2e+01` as pandas and NumPy write it. But `012`, `+12` and `12e1` are names.
fn whole_number(text: &str) -> Option<i64> {
    let Some((whole, fraction)) = text.split_once('.') else {
        return text.parse().ok().filter(|number: &i64| number.to_string() == text);
    };
    whole_number(whole).filter(|_| !fraction.is_empty())?;
    exact_integer(text.parse().ok()?)
}

fn exact_integer(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64).then_some(value as i64)
}

pub(super) fn from_numbers(values: &[f64]) -> Result<Labels> {
    let integers = buffer::collect(values.iter().map_while(|&value| exact_integer(value)))?;
    if integers.len() == values.len() {
        return Labels::from_integers(&integers);
    }
    Labels::from_text(&buffer::collect(values.iter().map(f64::to_string))?)
}

/// The first row without a value. Among words, `NA` and `?` are values.
pub(super) fn first_missing(labels: &Labels) -> Option<usize> {
    let classes = labels.classes();
    let numeric = names(labels).all(|name| is_missing(name.as_bytes()) || name.parse::<f64>().is_ok());
    let missing = |name: &str| name.is_empty() || numeric && is_missing(name.as_bytes());
    if !names(labels).any(|name| missing(&name)) {
        return None;
    }
    labels.indexes().iter().position(|&class| missing(&classes.name(class as usize)))
}

fn names(labels: &Labels) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    (0..labels.classes().count()).map(|class| labels.classes().name(class))
}

/// Refuses gaps, and measurements in the place of classes.
pub(super) fn check(labels: &Labels, source: &str) -> Result<()> {
    if let Some(row) = first_missing(labels) {
        fail!(Data, "{source} has no label for data row {}", row + 1);
    }
    let (count, rows) = (labels.classes().count(), labels.indexes().len());
    let number = |name: &str| name.replace(',', ".").parse::<f64>().ok();
    let measured = names(labels).all(|name| number(&name).is_some())
        && names(labels).any(|name| number(&name).is_some_and(|number| number.fract() != 0.0));
    ensure!(
        !measured || count <= MOST_GRADES.min(rows / 2),
        Data,
        "{source} holds {count} different decimal numbers, which are not classes; \
         name the labels with --label or --labels"
    );
    Ok(())
}

/// The labels in a file. `column` picks one of a text table's, if it is not empty.
pub(super) fn read(path: &Path, column: &str, rows: usize, monitor: &Monitor) -> Result<Labels> {
    let labels = match input::open(path, monitor)? {
        Input::Npy(mut file) => npy::read_labels(&mut file)?,
        Input::Text(stream) => from_text(&label_cells(text::records(stream, path)?, column, rows)?)?,
        _ => fail!(Format, "labels must be a .npy vector, or text with one label a line"),
    };
    let found = labels.indexes().len();
    ensure!(found == rows, Data, "there are {found} labels for {rows} rows");
    Ok(labels)
}

fn label_cells(records: Vec<Vec<String>>, name: &str, rows: usize) -> Result<Vec<String>> {
    let Some(first) = records.first() else { fail!(Data, "there are no labels") };
    let named = first.iter().position(|cell| !name.is_empty() && cell.to_lowercase() == name.to_lowercase());
    let (column, has_header) = match (named, first.as_slice()) {
        (Some(column), _) => (column, true),
        (None, [row_names, _]) if row_names.is_empty() => (1, true),
        (None, [top]) => {
            // One line too many is a header only if it cannot be a label.
            let like_a_label = top.parse::<f64>().is_ok() || records[1..].contains(first);
            (0, !like_a_label && records.len() == rows + 1)
        }
        _ => fail!(Data, "there are {} columns; name the one with the labels with --label", first.len()),
    };
    let width = first.len();
    if let Some(uneven) = records.iter().find(|record| record.len() != width) {
        fail!(Format, "the row that starts with '{}' has {} cells, not {width}", uneven[0], uneven.len());
    }
    buffer::collect(records.into_iter().skip(has_header.into()).map(|mut record| record.swap_remove(column)))
}

/// Yes or no for each row, from marks that were read like labels.
pub(super) fn marks(labels: &Labels, source: &str) -> Result<Vec<bool>> {
    let meanings = buffer::collect(names(labels).map(|name| match name.to_lowercase().as_str() {
        "1" | "true" | "yes" => Some(true),
        "0" | "false" | "no" => Some(false),
        _ => None,
    }))?;
    let mut marks = buffer::with_capacity(labels.indexes().len())?;
    for (row, &class) in labels.indexes().iter().enumerate() {
        let Some(mark) = meanings[class as usize] else {
            let value = labels.classes().name(class as usize);
            fail!(
                Data,
                "{source} has '{value}' for data row {}; it takes 1 for a forgery, or else 0",
                row + 1
            );
        };
        marks.push(mark);
    }
    Ok(marks)
}

/// Each row's label as text, for lists of names that were read like labels.
pub(super) fn texts(labels: &Labels) -> Result<Vec<String>> {
    buffer::collect(labels.indexes().iter().map(|&class| labels.classes().name(class as usize).into_owned()))
}
