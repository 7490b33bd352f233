//! A column of texts from a table in memory, read by the rules of text files.

use super::cell::quote;
use super::ids::{reason_of_name, reason_of_texts};
use super::kinds::{is_numeric, remark};
use super::number::Notation;
use crate::Result;
use crate::data::canonical_text;
use crate::data::text::truth_value;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::io::roles::{Role, sounds_like_id};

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
/// like.
pub fn read_column(name: &str, texts: &[&str], rows: Option<&[usize]>) -> Result<TextColumn> {
    let title = format!("column '{name}'");
    let role = if rows.is_some() { Role::Feature } else { Role::Category };
    if let Some(rows) = rows {
        ensure!(rows.len() == texts.len(), Argument, "{} counts for {} texts", rows.len(), texts.len());
    }
    let (cells, categories) = meanings(&title, texts, rows.unwrap_or_default(), role)?;
    let total = rows.map(|rows| rows.iter().fold(0_usize, |total, &rows| total.saturating_add(rows)));
    let (total, named_id) = (total.map(|total| total.min(crate::data::MAX_ROWS)), sounds_like_id(name));
    let Some(categories) = categories else {
        let present = cells.iter().zip(rows.unwrap_or_default()).filter(|&(_, &rows)| rows > 0);
        let are_whole = present.clone().all(|(cell, _)| cell.fract() == 0.0);
        let id_reason = total.and_then(|total| reason_of_name(named_id && are_whole, present.count(), total));
        return Ok(TextColumn { cells, categories: None, id_reason, note: None });
    };
    let id_reason = total.and_then(|total| reason_of_texts(named_id, categories.len(), total));
    let note = remark(&title, &categories, rows.is_some()).filter(|_| id_reason.is_none());
    Ok(TextColumn { cells, categories: Some(categories), id_reason, note })
}

/// The cell for each of the `texts` of a column with this role and, unless those are numbers, the sorted texts
/// that they are indexes into. The number of `rows` with each text decides the kind of a `Role::Feature`.
pub(in crate::io) fn meanings(
    title: &str,
    texts: &[&str],
    rows: &[usize],
    role: Role,
) -> Result<(Vec<f64>, Option<Vec<String>>)> {
    let texts = buffer::collect(texts.iter().map(|text| canonical_text(text)))?;
    let counted = texts.iter().map(|text| text.as_bytes()).zip(rows.iter().copied());
    if matches!(role, Role::Number | Role::Weight)
        || role == Role::Feature && is_numeric(counted, || title.into())?
    {
        let mut cells = buffer::with_capacity(texts.len())?;
        for text in texts.iter().map(|text| text.as_bytes()) {
            let truth = || truth_value(text).filter(|_| role == Role::Number).map(f64::from);
            let Some(number) = Notation::POINT.parse(text).or_else(truth) else {
                let advice =
                    if role == Role::Feature { ", or declare the column to hold categories" } else { "" };
                fail!(Data, "{title}: {} is not a plain number; correct it{advice}", quote(text));
            };
            cells.push(number);
        }
        return Ok((cells, None));
    }
    let mut order =
        buffer::collect((0..texts.len()).filter(|&at| !(role.is_feature() && texts[at].is_empty())))?;
    order.sort_unstable_by_key(|&at| &texts[at]);
    let (mut cells, mut sorted) = (buffer::filled(f64::NAN, texts.len())?, Vec::<String>::new());
    for at in order {
        if sorted.last().is_none_or(|last| *last != texts[at]) {
            buffer::push(&mut sorted, texts[at].to_string())?;
        }
        cells[at] = (sorted.len() - 1) as f64;
    }
    Ok((cells, Some(sorted)))
}
