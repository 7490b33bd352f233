//! Columns that name rows rather than describe them. A forest would learn the file's order from one.

use std::collections::BTreeMap;

use super::number::{CellKind, cell_kind};
use super::sample::{Row, all_differ};
use crate::data::ColumnKind;
use crate::data::text::is_missing;
use crate::error::ensure;
use crate::exec::buffer;
use crate::io::expected::Expected;
use crate::io::labels;
use crate::io::options::ReadOptions;
use crate::io::roles::{FileColumns, Role, is_nameless, sounds_like_id};
use crate::{Matrix, Result};

/// With fewer rows, values that all differ prove nothing.
const ENOUGH_ROWS: usize = 10;
/// What stands above the features' names, and before the samples', in a table whose rows are features.
const CORNERS: [&str; 8] = ["gene", "genes", "symbol", "probe", "id_ref", "feature", "name", "sample"];
const NAMED_LIKE_ID: &str = "it is named like an ID and most of its values differ";

/// Leaves out what R and pandas write before the first column, and spacer columns.
pub(super) fn leave_out_row_names(columns: &mut FileColumns, sample: &[Row], options: &ReadOptions) {
    let Some(names) = &columns.names else { return };
    let leading = names.iter().take_while(|name| is_nameless(name)).count();
    let spacers = (0..names.len())
        .filter(|&column| names[column].is_empty() && sample.iter().all(|row| row.cell(column).is_empty()));
    // Samples may be too few for their names to be known by their differing.
    let is_corner = |name: &String| CORNERS.iter().any(|corner| name.eq_ignore_ascii_case(corner));
    let has_sample_names = options.transpose
        && all_differ(sample.iter().map(|row| row.cell(0)))
        && (is_corner(&names[0]) || sample.iter().all(|row| cell_kind(row.cell(0)) == CellKind::Word));
    let leading = leading.max(has_sample_names.into());
    for column in spacers.collect::<Vec<_>>() {
        columns.leave_out_unless_kept(column, "it has no name and starts empty", options);
    }
    (0..leading).for_each(|column| columns.leave_out_row_names(column, options));
}

/// Leaves out named columns that are IDs. Without names a later file could not be lined up with the
/// remaining columns, so there the user has to choose.
pub(super) fn leave_out(
    cells: &Matrix,
    texts: &BTreeMap<usize, Vec<String>>,
    columns: &mut FileColumns,
    options: &ReadOptions,
    expected: Option<Expected>,
) -> Result<()> {
    if let Some(expected) = expected {
        return check_guessed_label(cells, texts, columns, options, expected);
    }
    let mut suspects = columns.features()?;
    suspects.retain(|&column| columns.roles[column] == Role::Feature);
    for name in &options.not_id {
        let kept = columns.require(name, "not-id")?;
        suspects.retain(|&column| column != kept);
    }
    for column in suspects {
        let named_id = columns.name(column).is_some_and(sounds_like_id);
        let values = Values { cells, column, texts: texts.get(&column).map(Vec::len) };
        let Some(reason) = values.reason(named_id, columns.names.is_none())? else {
            if named_id {
                let title = columns.title(column);
                columns.notes.push(format!("kept {title}, named like an ID; see `ignore` and `group`"));
            }
            continue;
        };
        ensure!(
            columns.names.is_some(),
            Data,
            "column {column} looks like an ID, as {reason}; give `ignore={column}`, \
             or `not-id={column}` to use it"
        );
        columns.leave_out(column, &format!("{reason} (`not-id` keeps it)"));
        // Its cells have been read.
        columns.roles[column] = Role::Key;
    }
    Ok(())
}

/// One column too many was taken for a label at the end, but may be an ID at the start. Every feature
/// would then be read from its neighbour.
fn check_guessed_label(
    cells: &Matrix,
    texts: &BTreeMap<usize, Vec<String>>,
    columns: &mut FileColumns,
    options: &ReadOptions,
    expected: Expected,
) -> Result<()> {
    let Some(last) = columns.with_role(Role::Label).filter(|_| columns.label_is_guessed) else {
        return Ok(());
    };
    let given = texts.get(&last).into_iter().flatten().filter(|text| !is_missing(text.as_bytes()));
    let given = labels::from_text(&buffer::collect(given.cloned())?)?;
    let count = given.classes().count();
    let given = || (0..count).map(|class| given.classes().name(class));
    let is_fraction = |text: &str| text.replace(',', ".").parse().is_ok_and(|it: f64| it.fract() != 0.0);
    let could_be_label = match expected.classes {
        Some(classes) => 2 * given().filter(|label| classes.find(label).is_some()).count() >= count,
        None => !given().any(|label| is_fraction(&label)),
    };
    let could_be_feature = match expected.kinds().find(|&(place, _)| place + 1 == expected.width()) {
        Some((_, ColumnKind::Category(known))) => given().any(|text| known.iter().any(|it| *it == text)),
        _ => given().all(|text| cell_kind(text.as_bytes()) != CellKind::Word),
    };
    let first = columns.features()?[0];
    let values = Values { cells, column: first, texts: texts.get(&first).map(Vec::len) };
    let is_vouched_for =
        !options.ignore.is_empty() || options.not_id.iter().any(|it| columns.find(it) == Some(first));
    let could_be_id = !is_vouched_for
        && (columns.name(first).is_some_and(sounds_like_id) || 10 * values.different()? >= 9 * cells.rows());
    ensure!(
        could_be_label && !(could_be_feature && could_be_id),
        Data,
        "there is one column more than expected; give `ignore={first}` if the first is an ID, \
         or `label={last}` if the last is the label"
    );
    columns.notes.push("there is one column more than expected; the last is taken as the label".into());
    Ok(())
}

/// Why a column with this many different texts is one of IDs, if it is.
pub(super) fn reason_of_texts(named_id: bool, distinct: usize, rows: usize) -> Option<&'static str> {
    let by_name = reason_of_name(named_id, distinct, rows);
    by_name.or(nearly_all(distinct, rows).then_some("nearly every row has its own text"))
}

pub(super) fn reason_of_name(named_id: bool, distinct: usize, rows: usize) -> Option<&'static str> {
    (named_id && distinct * 2 > rows).then_some(NAMED_LIKE_ID)
}

fn nearly_all(distinct: usize, rows: usize) -> bool {
    rows >= ENOUGH_ROWS && distinct * 10 >= rows * 9
}

#[derive(Clone, Copy)]
struct Values<'a> {
    cells: &'a Matrix<'a>,
    column: usize,
    /// The number of different texts, in a column of them.
    texts: Option<usize>,
}

impl Values<'_> {
    fn reason(self, named_id: bool, headerless: bool) -> Result<Option<&'static str>> {
        let rows = self.cells.rows();
        let nearly_all = |distinct| nearly_all(distinct, rows);
        if let Some(texts) = self.texts {
            return Ok(reason_of_texts(named_id, texts, rows));
        }
        if named_id && self.different_integers()? * 2 > rows {
            return Ok(Some(NAMED_LIKE_ID));
        }
        if rows >= ENOUGH_ROWS && self.counts_rows()? {
            return Ok(Some("it counts the rows"));
        }
        let stands_out = headerless
            && self.column == 0
            && self.cells.columns() > 2
            && nearly_all(self.different_integers()?)
            && !nearly_all(Self { column: 1, ..self }.different_integers()?)
            && self.iter().all(|value| value >= 1000.0);
        Ok(stands_out.then_some("nearly every row has its own large whole number"))
    }

    fn iter(self) -> impl Iterator<Item = f64> {
        (0..self.cells.rows()).map(move |row| self.cells.get(row, self.column))
    }

    /// The different texts, or whole numbers.
    fn different(self) -> Result<usize> {
        self.texts.map_or_else(|| self.different_integers(), Ok)
    }

    /// 0 unless every value is a whole number.
    fn different_integers(self) -> Result<usize> {
        if !self.iter().all(|value| value.fract() == 0.0) {
            return Ok(0);
        }
        let mut values = buffer::collect(self.iter().map(|value| value as i64))?;
        values.sort_unstable();
        values.dedup();
        Ok(values.len())
    }

    /// Whether the values are consecutive whole numbers, in any order. Most columns fail within a few rows.
    fn counts_rows(self) -> Result<bool> {
        let (rows, mut seen) = (self.cells.rows() as f64, foldhash::HashSet::default());
        if !self.iter().take(1000).all(|value| value.fract() == 0.0 && seen.insert(value.to_bits())) {
            return Ok(false);
        }
        let span = self.iter().fold(f64::MIN, f64::max) - self.iter().fold(f64::MAX, f64::min);
        Ok(span + 1.0 == rows && self.different_integers()? == self.cells.rows())
    }
}
