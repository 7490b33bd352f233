//! A column of texts from a table in memory, read by the rules of text files.

use std::collections::HashMap;

use super::cell::quote;
use super::ids::{reason_of_texts, sounds_like_id};
use super::kinds::{is_numeric, remark};
use super::number::Notation;
use crate::Result;
use crate::data::canonical_text;
use crate::error::{ensure, fail};
use crate::exec::buffer;

/// What the different texts of a column mean.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TextColumn {
    /// The cell for each text: its number, the index of its category, or NaN if it stands for a missing value.
    pub cells: Vec<f64>,
    /// `None` for a column of numbers.
    pub categories: Option<Vec<String>>,
    /// If the column holds IDs, why it is taken to. A model should not learn from it.
    pub id_reason: Option<&'static str>,
    /// What its user should be told.
    pub note: Option<String>,
}

/// Reads the different `texts` of the column `name` as those of a CSV file would be read.
///
/// `rows` has the number of rows with each text. Without it the texts are categories, whatever they look
/// like, and keep their order.
pub fn read_column(name: &str, texts: &[&str], rows: Option<&[usize]>) -> Result<TextColumn> {
    let title = format!("column '{name}'");
    let texts = buffer::collect(texts.iter().map(|text| canonical_text(text)))?;
    let mut order = buffer::collect(0..texts.len())?;
    if let Some(rows) = rows {
        ensure!(rows.len() == texts.len(), Argument, "{} counts for {} texts", rows.len(), texts.len());
        let counted = texts.iter().map(|text| text.as_bytes()).zip(rows.iter().copied());
        if is_numeric(counted, || title.clone())? {
            let mut cells = buffer::with_capacity(texts.len())?;
            for text in texts.iter().map(|text| text.as_bytes()) {
                let Some(number) = Notation::POINT.parse(text) else {
                    fail!(
                        Data,
                        "{title}: {} is not a plain number; correct it, or declare the column to hold categories",
                        quote(text)
                    );
                };
                cells.push(number);
            }
            return Ok(TextColumn { cells, categories: None, id_reason: None, note: None });
        }
        order.sort_unstable_by_key(|&at| &texts[at]);
    }

    let (mut cells, mut categories, mut indexes) =
        (buffer::filled(f64::NAN, texts.len())?, Vec::new(), HashMap::new());
    for at in order.into_iter().filter(|&at| !texts[at].is_empty()) {
        let index = *indexes.entry(&texts[at]).or_insert(categories.len());
        if index == categories.len() {
            buffer::push(&mut categories, texts[at].to_string())?;
        }
        cells[at] = index as f64;
    }
    let total = rows.map(|rows| rows.iter().fold(0_usize, |total, &rows| total.saturating_add(rows)));
    let id_reason = total.and_then(|total| {
        reason_of_texts(sounds_like_id(name), categories.len(), total.min(crate::data::MAX_ROWS))
    });
    let note = remark(&title, &categories, rows.is_some()).filter(|_| id_reason.is_none());
    Ok(TextColumn { cells, categories: Some(categories), id_reason, note })
}
