//! The rules by which `Inputs` matches a table's columns, kinds and categories to a model's.
//!
//! A table means the same whichever interface or format brought it: one has `3` where another has the
//! category "3.0", and one has 1 where another has "True".

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use crate::Result;
use crate::data::moment::plain_moment;
use crate::data::names::{match_names, unique_places};
use crate::data::text::{is_missing, numeric_value, plain_number};
use crate::data::{Batches, ColumnKind, Dataset, Element, Panel, Schema, WholeRow, canonical_text};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};

/// How the cells of a table's column become those of a model's.
pub(crate) enum Recoding {
    /// The table has categories. This is the model's cell for each.
    Categories(Vec<f64>),
    /// The table has numbers, which are the values of the model's categories. These are the values in
    /// ascending order, each with its category's index.
    Values(Vec<(f64, f64)>),
}

impl Recoding {
    /// `None` if both sides have numbers. `element` is the type of the table's cells.
    pub(crate) fn new(
        model: ColumnKind,
        table: ColumnKind,
        element: Element,
        name: &str,
    ) -> Result<Option<Self>> {
        Ok(Some(match (model, table) {
            (ColumnKind::Number, ColumnKind::Number) => return Ok(None),
            (ColumnKind::Number, ColumnKind::Category(given)) => Self::Categories(as_numbers(given, name)?),
            (ColumnKind::Category(known), ColumnKind::Category(given)) => {
                Self::Categories(match_categories(known, given)?)
            }
            (ColumnKind::Category(known), ColumnKind::Number) => Self::Values(values_of(known, element)?),
        }))
    }

    /// Refuses numbers in the place of categories that are all words. They are somebody's codes for the
    /// words, and the table does not say which is which.
    pub(crate) fn check(&self, known: &[String], name: &str, cells: &Panel, column: usize) -> Result<()> {
        let (Self::Values(values), Some(first)) = (self, known.first()) else { return Ok(()) };
        if values.is_empty() {
            let mut numbers = buffer::filled(0.0, cells.rows())?;
            cells.read_columns(column..column + 1, &mut numbers);
            ensure!(
                numbers.iter().all(|number| number.is_nan()),
                Data,
                "column '{name}' holds numbers, but training had categories such as '{first}'; \
                 give these rows as a text table, or declare the column's categories"
            );
        }
        Ok(())
    }

    /// NaN for a category that the model does not know.
    #[inline]
    pub(crate) fn apply(&self, cell: f64) -> f64 {
        let known = match self {
            Self::Categories(cells) => category_index(cell).and_then(|index| cells.get(index)),
            Self::Values(values) => {
                let found = values.get(values.partition_point(|&(value, _)| value < cell));
                found.filter(|(value, _)| *value == cell).map(|(_, index)| index)
            }
        };
        known.copied().unwrap_or(f64::NAN)
    }
}

fn as_numbers(categories: &[String], name: &str) -> Result<Vec<f64>> {
    let mut numbers = buffer::with_capacity(categories.len())?;
    for category in categories {
        let number = if is_missing(category.as_bytes()) { Some(f64::NAN) } else { numeric_value(category) };
        let Some(number) = number else {
            fail!(Data, "column '{name}' holds '{category}', but the model was trained on numbers");
        };
        numbers.push(number);
    }
    Ok(numbers)
}

/// The index among `known` of each of the `given` categories: by its text or, failing that, as the same
/// number, truth value, date or time.
fn match_categories(known: &[String], given: &[String]) -> Result<Vec<f64>> {
    if known == given {
        return buffer::collect((0..known.len()).map(|index| index as f64));
    }
    let exact: HashMap<&str, usize> = known.iter().map(String::as_str).zip(0..).collect();
    let mut indexes = buffer::collect(given.iter().map(|category| exact.get(category.as_str()).copied()))?;
    if indexes.contains(&None) {
        // The texts in a stored model need not be canonical.
        let key = |category: &str| {
            let text = canonical_text(category);
            plain_number(&text).or_else(|| plain_moment(&text)).unwrap_or_else(|| text.into())
        };
        let respelled = unique_places(known.iter().map(|category| key(category)).zip(0..));
        for (index, category) in indexes.iter_mut().zip(given) {
            *index = index.or_else(|| *respelled.get(&key(category))?);
        }
    }
    buffer::collect(indexes.into_iter().map(|index| index.map_or(f64::NAN, |index| index as f64)))
}

/// Of two categories with one value, such as "7" and "007", a number means the shorter.
fn values_of(categories: &[String], element: Element) -> Result<Vec<(f64, f64)>> {
    let rounded = |value: f64| if element == Element::F32 { f64::from(value as f32) } else { value };
    let value = |category: &str| numeric_value(&canonical_text(category)).map(rounded);
    let values =
        categories.iter().zip(0..).filter_map(|(text, index)| Some((value(text)?, text.len(), index)));
    let mut values = buffer::collect(values)?;
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then((a.1, a.2).cmp(&(b.1, b.2))));
    buffer::collect(values.into_iter().map(|(value, _, index): (_, _, u32)| (value, index.into())))
}

#[inline]
fn category_index(value: f64) -> Option<usize> {
    (f64::from(value as u32) == value).then_some(value as usize)
}

/// For each column of `needed`, its place in `table`, if it is there.
///
/// Where either side has no names, `table` must be `full_width` wide, and the columns are at `places`.
pub(crate) fn locate(
    needed: &Schema,
    (full_width, places): (usize, Option<&[usize]>),
    table: &Schema,
) -> Result<Vec<Option<usize>>> {
    if let (Some(needed), Some(given)) = (needed.names(), table.names()) {
        return match_names(needed, given);
    }
    let place = |column| places.map_or(column, |places| places[column]);
    buffer::collect(
        (0..needed.columns()).map(|column| (table.columns() == full_width).then(|| place(column))),
    )
}

/// A note for each column in which rows of `table` have categories that `needed` lacks. `layout` is as for
/// [`locate`].
pub(crate) fn unseen_categories(
    needed: &Schema,
    layout: (usize, Option<&[usize]>),
    table: &Dataset,
    exec: &Exec,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if needed.categorical().next().is_none() {
        return Ok(notes);
    }
    let places = locate(needed, layout, table.schema())?;
    let shared = needed.categorical().filter_map(|(column, known)| Some((column, places[column]?, known)));
    let shared = buffer::collect(shared)?;
    let panel = cells_at(table, &buffer::collect(shared.iter().map(|&(_, place, _)| place))?, exec)?;
    for (at, (column, place, known)) in shared.into_iter().enumerate() {
        let (name, kind) = (shown_name(needed, column, table.schema(), place), table.schema().kind(place));
        let Some(recoding) = Recoding::new(ColumnKind::Category(known), kind, panel.element(), &name)? else {
            continue;
        };
        recoding.check(known, &name, &panel, at)?;
        let knows_all =
            matches!(&recoding, Recoding::Categories(cells) if !cells.iter().any(|it| it.is_nan()));
        if knows_all || known.is_empty() {
            continue;
        }
        // A table may declare categories that none of its rows has.
        let mut cells = buffer::filled(0.0, table.rows())?;
        panel.read_columns(at..at + 1, &mut cells);
        let mut unseen = cells.into_iter().filter(|&cell| !cell.is_nan() && recoding.apply(cell).is_nan());
        let example = unseen.find_map(|cell| match kind {
            ColumnKind::Category(given) => given.get(category_index(cell)?).cloned(),
            ColumnKind::Number if panel.element() == Element::F32 => Some((cell as f32).to_string()),
            ColumnKind::Number => Some(cell.to_string()),
        });
        if let Some(example) = example {
            let found = format!("column '{name}' has values that training never saw, such as '{example}'");
            buffer::push(&mut notes, format!("{found}; they count as missing"))?;
        }
    }
    Ok(notes)
}

/// The table's name for a column or, if only training had names, that one.
pub(super) fn shown_name<'a>(
    needed: &'a Schema,
    column: usize,
    table: &'a Schema,
    place: usize,
) -> Cow<'a, str> {
    if table.names().is_none() && needed.names().is_some() { needed.name(column) } else { table.name(place) }
}

/// The cells of these columns. To select them with their schema would copy every category's name.
pub(super) fn cells_at<'a>(table: &Dataset<'a>, places: &[usize], exec: &Exec) -> Result<Panel<'a>> {
    table.clone().with_schema(Schema::numbers(table.columns()))?.select_columns(places)?.panel(exec)
}

/// In whole rows, makes each cell that is not the index of a known category missing.
#[inline]
pub(crate) fn forget_unknown_categories(schema: &Schema, rows: &mut [f64]) {
    for (column, categories) in schema.categorical() {
        for row in rows.chunks_exact_mut(schema.columns()) {
            if category_index(row[column]).is_none_or(|index| index >= categories.len()) {
                row[column] = f64::NAN;
            }
        }
    }
}

/// New rows, seen as a model's inputs.
pub(crate) struct BoundRows<'a> {
    pub(super) schema: &'a Schema,
    pub(super) panel: Panel<'a>,
    pub(super) recodings: Vec<(usize, Recoding)>,
}

impl BoundRows<'_> {
    pub(crate) fn read_rows(&self, rows: Range<usize>, cells: &mut [f64]) {
        self.panel.read_rows(rows, cells);
        self.recode(cells);
    }

    /// Gives `each` every row in turn, with its number.
    pub(crate) fn for_each_row(
        &self,
        exec: &Exec,
        each: &mut dyn FnMut(usize, WholeRow) -> Result<()>,
    ) -> Result<()> {
        const CELLS_AT_A_TIME: usize = 16_384;
        let batches = self
            .sparse_if_possible(Batches::new(&self.panel, CELLS_AT_A_TIME.div_ceil(self.panel.columns())))?;
        let mut zeros = buffer::filled(0.0, self.panel.columns())?;
        batches.in_turn(|batch| {
            self.recode(batch.cells);
            batch.for_each_row(&mut zeros, &mut *each).and_then(|()| exec.advance(0))
        })
    }

    /// `batches`, left sparse unless a zero might be recoded or be an unknown category.
    pub(super) fn sparse_if_possible<'a>(&self, batches: Batches<'a>) -> Result<Batches<'a>> {
        let are_numbers = self.recodings.is_empty() && self.schema.categorical().next().is_none();
        if are_numbers { batches.or_sparse() } else { Ok(batches) }
    }

    /// Turns whole rows of the panel into the model's.
    pub(super) fn recode(&self, cells: &mut [f64]) {
        let width = self.panel.columns();
        for (column, recoding) in &self.recodings {
            for row in cells.chunks_exact_mut(width) {
                row[*column] = recoding.apply(row[*column]);
            }
        }
        forget_unknown_categories(self.schema, cells);
    }
}
