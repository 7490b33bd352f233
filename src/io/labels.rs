//! Labels from a file's texts or numbers.

use crate::data::canonical_text;
use crate::data::text::{exact_integer, is_missing, whole_number};
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Labels, Result};

/// The most different decimals that still pass for grades.
const MOST_GRADES: usize = 20;

/// The labels of rows that hold indexes into `values`.
pub(super) fn from_codes(values: &[String], codes: impl Iterator<Item = usize>) -> Result<Labels> {
    let integers = buffer::collect(values.iter().map_while(|value| whole_number(&canonical_text(value))))?;
    if integers.len() == values.len() {
        Labels::from_integers(&buffer::collect(codes.map(|code| integers[code]))?)
    } else {
        Labels::from_text(&buffer::collect(codes.map(|code| &values[code]))?)
    }
}

pub(super) fn from_text(values: &[String]) -> Result<Labels> {
    from_codes(values, 0..values.len())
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
    // A line of sample names or classes leaves a few words among the measurements of a transposed table.
    let measured = names(labels).filter(|name| number(name).is_some()).count() * 10 >= count * 9
        && names(labels).any(|name| number(&name).is_some_and(|number| number.fract() != 0.0));
    ensure!(
        !measured || count <= MOST_GRADES.min(rows / 2),
        Data,
        "{source} holds {count} different decimal numbers, which are not classes; \
         name the labels with `label` or `labels`, or give `transpose` if each row is a feature"
    );
    Ok(())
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
