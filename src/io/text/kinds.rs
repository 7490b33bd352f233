//! Decides, with every value known, whether a column of texts holds numbers or categories.

use std::collections::{BTreeMap, HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::cell;
use super::number::{CellKind, Notation, cell_kind, is_date, is_list, stray};
use super::parse::{Dictionary, DictionaryEntry, Parsed};
use crate::Result;
use crate::error::fail;
use crate::exec::{Exec, buffer};
use crate::io::roles::{FileColumns, Role};

/// For each worker, the value that each of its codes stands for.
type CodeValues = Vec<Vec<f64>>;

/// Turns the workers' codes into numbers, or into indexes into the sorted texts that come back.
pub(super) fn settle(
    parsed: &mut Parsed,
    columns: &FileColumns,
    notation: Notation,
    exec: &Exec,
) -> Result<BTreeMap<usize, Vec<String>>> {
    let (mut texts, mut recodings) = (BTreeMap::new(), buffer::with_capacity(parsed.text_columns.len())?);
    for (slot, &column) in parsed.text_columns.iter().enumerate() {
        let seen =
            ColumnDictionaries(parsed.workers.iter().map(|worker| &worker.dictionaries[slot]).collect());
        let role = columns.roles[column];
        recodings.push(if role == Role::Feature && seen.holds_numbers(notation, column, columns)? {
            seen.numbers(notation)?
        } else {
            let (recoding, distinct) = seen.texts(role.is_feature())?;
            texts.insert(column, distinct);
            recoding
        });
        exec.advance(0)?;
    }
    let mut rest = parsed.cells.as_mut_slice();
    let runs = parsed.runs.iter().filter_map(|&(cells, worker)| Some((rest.split_off_mut(..cells)?, worker)));
    exec.for_each(
        runs,
        || Ok(()),
        |(), (cells, worker)| {
            for row in cells.chunks_exact_mut(columns.roles.len()) {
                for (&column, recoding) in parsed.text_columns.iter().zip(&recodings) {
                    row[column] = recoding[worker][row[column] as u32 as usize];
                }
            }
            Ok(())
        },
    )?;
    Ok(texts)
}

/// Whether a column is meant to hold numbers, judged by its texts, each with its number of rows.
pub(super) fn is_numeric<'a>(
    texts: impl Iterator<Item = (&'a [u8], usize)>,
    title: impl Fn() -> String,
) -> Result<bool> {
    // Many different numbers beside a word or two, such as "<LOD", are measurements however often those occur.
    const MANY_NUMBERS: usize = 10;
    const FEW_WORDS: usize = 3;
    let (mut number_rows, mut word_rows, mut list_rows) = (0, 0, 0);
    let (mut numbers, mut words) = (HashSet::new(), HashSet::new());
    for (text, rows) in texts {
        let (count, distinct) = match cell_kind(text) {
            CellKind::Number => (&mut number_rows, &mut numbers),
            CellKind::Word if is_list(text) => (&mut list_rows, &mut words),
            CellKind::Word => (&mut word_rows, &mut words),
            CellKind::Missing => continue,
        };
        *count += rows;
        if distinct.len() < MANY_NUMBERS {
            distinct.insert(text);
        }
    }
    if list_rows > 9 * (number_rows + word_rows) {
        fail!(
            Data,
            "{} holds a list of numbers in each cell; give each number a column of its own, or declare the column to hold categories",
            title()
        );
    }
    Ok(word_rows + list_rows <= number_rows || numbers.len() >= MANY_NUMBERS && words.len() <= FEW_WORDS)
}

/// What a user should know about a column of these categories.
pub(super) fn remark(title: &str, texts: &[String], is_undeclared_feature: bool) -> Option<String> {
    if is_undeclared_feature && texts.len() > 2 && texts.iter().all(|text| is_date(text)) {
        return Some(format!(
            "{title} holds dates, which count as categories; to use their order, give them as numbers"
        ));
    }
    let [one, other] = lookalikes(texts)?;
    Some(format!("{title} holds both '{one}' and '{other}', which count as different"))
}

/// Two texts that may be one value typed in two ways. They stay apart, as `a` and `A` may well be two classes.
fn lookalikes(texts: &[String]) -> Option<[&String; 2]> {
    const COMPARED: usize = 20_000;
    let mut seen = HashMap::new();
    texts.iter().take(COMPARED).find_map(|text| {
        let plain: String = text.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect();
        Some([seen.insert(plain, text)?, text])
    })
}

/// Every worker's dictionary of one column.
struct ColumnDictionaries<'a>(Vec<&'a Dictionary>);

impl ColumnDictionaries<'_> {
    fn entries(&self) -> impl Iterator<Item = (usize, &[u8], DictionaryEntry)> {
        let of_workers = self.0.iter().enumerate();
        of_workers
            .flat_map(|(worker, texts)| texts.iter().map(move |(text, entry)| (worker, &**text, *entry)))
    }

    /// Fails if most cells look like numbers but some cannot be read as one.
    fn holds_numbers(&self, notation: Notation, column: usize, columns: &FileColumns) -> Result<bool> {
        let texts = self.entries().map(|(_, text, entry)| (text, entry.count));
        if !is_numeric(texts, || columns.title(column))? {
            return Ok(false);
        }
        let strays = self.entries().filter(|(_, text, _)| notation.parse(text).is_none());
        match strays.min_by_key(|(_, _, entry)| entry.first_line) {
            Some((_, text, entry)) => Err(stray(text, entry.first_line, column, columns)),
            None => Ok(true),
        }
    }

    fn all_missing(&self) -> Result<CodeValues> {
        self.0.iter().map(|texts| buffer::filled(f64::NAN, texts.len())).collect()
    }

    fn numbers(&self, notation: Notation) -> Result<CodeValues> {
        let mut recoding = self.all_missing()?;
        for (worker, text, entry) in self.entries() {
            recoding[worker][entry.code] = notation.parse(text).unwrap_or(f64::NAN);
        }
        Ok(recoding)
    }

    fn texts(&self, empty_is_missing: bool) -> Result<(CodeValues, Vec<String>)> {
        let mut entries = buffer::collect(self.entries())?;
        // In the file's order, so that a fault is reported where it first occurs.
        entries.sort_unstable_by_key(|(_, _, entry)| entry.first_line);
        let mut cleaned = buffer::with_capacity(entries.len())?;
        for (worker, text, entry) in entries {
            cleaned.push((cell::text(text, entry.first_line)?, worker, entry.code));
        }
        cleaned.retain(|(text, ..)| !(empty_is_missing && text.is_empty()));
        cleaned.sort_unstable();
        let (mut recoding, mut distinct) = (self.all_missing()?, Vec::new());
        for (text, worker, code) in cleaned {
            if distinct.last() != Some(&text) {
                buffer::push(&mut distinct, text)?;
            }
            recoding[worker][code] = (distinct.len() - 1) as f64;
        }
        Ok((recoding, distinct))
    }
}
