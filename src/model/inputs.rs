//! The columns that a model needs.

use std::borrow::Cow;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::binding::{BoundRows, Recoding, cells_at, locate, shown_name, unseen_categories};
use crate::Result;
use crate::data::{ColumnKind, Dataset, Element, MAX_COLUMNS, Matrix, Panel, Schema, shaped};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};

/// Rows to predict. The caller says what their columns are; that is never guessed from the width.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// Columns are matched by name if both the dataset and the model have names, and categories by their
    /// text or value. Without names, the dataset must have all the columns of the training data.
    Table(&'a Dataset<'a>),
    /// All the columns of the training data, in its order. A category is its index in [`Inputs::schema`].
    Full(&'a Matrix<'a>),
    /// Just the columns that the model needs, in the order of [`Inputs::columns`].
    Needed(&'a Matrix<'a>),
}

impl Rows<'_> {
    /// The number of rows.
    pub fn count(&self) -> usize {
        match self {
            Self::Table(data) => data.rows(),
            Self::Full(matrix) | Self::Needed(matrix) => matrix.rows(),
        }
    }
}

/// The columns that a model needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    full_width: usize,
    columns: Vec<usize>,
    schema: Schema,
    pub(super) label_column: Option<String>,
}

impl Inputs {
    pub(crate) fn new(full: &Schema, columns: Vec<usize>) -> Result<Self> {
        Ok(Self { full_width: full.columns(), schema: full.select(&columns)?, columns, label_column: None })
    }

    /// The needed columns at these places.
    pub(super) fn select(&self, places: &[usize]) -> Result<Self> {
        let columns = buffer::collect(places.iter().map(|&place| self.columns[place]))?;
        Ok(Self {
            full_width: self.full_width,
            columns,
            schema: self.schema.select(places)?,
            label_column: None,
        })
    }

    /// The number of columns in the training data.
    pub fn full_width(&self) -> usize {
        self.full_width
    }

    /// The places of the needed columns in the training data, in the order that the model takes them.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// The names and kinds of the needed columns, in that order.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The name of the needed column at `place` or, where there are none, its number in the training data.
    pub fn name(&self, place: usize) -> Cow<'_, str> {
        self.schema
            .names()
            .map_or_else(|| self.columns[place].to_string().into(), |names| names[place].as_str().into())
    }

    /// The name of the table column that held the labels, if it was recorded.
    pub fn label_column(&self) -> Option<&str> {
        self.label_column.as_deref()
    }

    /// The needed cells of `rows`, row after row, as a gallery takes them.
    pub fn cells(&self, rows: Rows) -> Result<Vec<f64>> {
        let bound = Exec::inline(|exec| self.bind(rows, exec))?;
        let mut cells = buffer::table(rows.count(), self.columns.len())?;
        bound.read_rows(0..rows.count(), &mut cells);
        Ok(cells)
    }

    /// For each row, the share of the needed columns that are missing, or hold an unknown category.
    pub fn missing_shares(&self, rows: Rows) -> Result<Vec<f64>> {
        let mut shares = buffer::filled(0.0, rows.count())?;
        Exec::inline(|exec| {
            self.bind(rows, exec)?.for_each_row(exec, &mut |row, own| {
                shares[row] =
                    own.filled().filter(|cell| cell.1.is_nan()).count() as f64 / self.columns.len() as f64;
                Ok(())
            })
        })?;
        Ok(shares)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let fits =
            self.full_width <= MAX_COLUMNS && self.columns.iter().all(|&column| column < self.full_width);
        ensure!(
            fits && self.schema.columns() == self.columns.len(),
            Format,
            "its list of columns is inconsistent"
        );
        self.schema.validate()
    }

    /// [`cells`](Self::cells), with a column for each needed one.
    pub fn cells_ndarray(&self, rows: Rows) -> Result<Array2<f64>> {
        shaped(self.cells(rows)?, rows.count(), self.columns().len())
    }

    /// A note for each needed column in which rows of `table` have categories that training never saw.
    pub fn unseen_categories(&self, table: &Dataset) -> Result<Vec<String>> {
        let layout = (self.full_width(), Some(self.columns()));
        Exec::inline(|exec| unseen_categories(self.schema(), layout, table, exec))
    }

    /// A table of just the needed columns, in their order, as one that [`Rows::Table`] takes.
    pub fn spread<'a>(&self, needed: &Dataset<'a>) -> Result<Dataset<'a>> {
        self.check_needed(needed.columns())?;
        // Each column goes to its place in a full row. The other places are never read.
        let mut sources = buffer::filled(0, self.full_width())?;
        for (source, &place) in self.columns().iter().enumerate() {
            sources[place] = source;
        }
        let schema = needed.schema().spread(self.full_width(), self.columns());
        needed
            .clone()
            .with_schema(Schema::numbers(needed.columns()))?
            .select_columns(&sources)?
            .with_schema(schema)
    }

    pub(crate) fn check_full(&self, width: usize) -> Result<()> {
        let expected = self.full_width();
        ensure!(
            width == expected,
            Argument,
            "the rows have {width} columns, but the model was trained on {expected}"
        );
        Ok(())
    }

    pub(crate) fn check_needed(&self, width: usize) -> Result<()> {
        let expected = self.columns().len();
        ensure!(width == expected, Argument, "the rows have {width} columns, but the model needs {expected}");
        Ok(())
    }

    /// Fails if a table of this schema lacks a needed column, or has words in the place of numbers.
    pub(crate) fn check_table(&self, table: &Schema) -> Result<()> {
        self.recodings(table, &self.places_in(table)?, Element::F64).map(drop)
    }

    pub(crate) fn bind<'a>(&'a self, rows: Rows<'a>, exec: &Exec) -> Result<BoundRows<'a>> {
        let (panel, recodings) = match rows {
            Rows::Full(matrix) => {
                self.check_full(matrix.columns())?;
                (Panel::of_columns(matrix.clone(), self.columns())?, Vec::new())
            }
            Rows::Needed(matrix) => {
                self.check_needed(matrix.columns())?;
                (Panel::whole(matrix.clone())?, Vec::new())
            }
            Rows::Table(data) => {
                let places = self.places_in(data.schema())?;
                let panel = cells_at(data, &places, exec)?;
                let recodings = self.recodings(data.schema(), &places, panel.element())?;
                for (column, recoding) in &recodings {
                    if let ColumnKind::Category(known) = self.schema().kind(*column) {
                        let name = shown_name(self.schema(), *column, data.schema(), places[*column]);
                        recoding.check(known, &name, &panel, *column)?;
                    }
                }
                (panel, recodings)
            }
        };
        Ok(BoundRows { schema: &self.schema, panel, recodings })
    }

    /// The place in `table` of each needed column, as [`Rows::Table`] finds it.
    pub fn places_in(&self, table: &Schema) -> Result<Vec<usize>> {
        let places = locate(self.schema(), (self.full_width(), Some(self.columns())), table)?;
        if let Some(first) = places.iter().position(Option::is_none) {
            let (width, expected) = (table.columns(), self.full_width());
            ensure!(
                self.schema().names().and(table.names()).is_some(),
                Data,
                "the data has {width} features and no names to match, but the model was trained on {expected}"
            );
            let others = places.iter().filter(|place| place.is_none()).count() - 1;
            let others = if others > 0 { format!(", and {others} more") } else { String::new() };
            let name = self.schema().name(first);
            fail!(Data, "the data lacks the column '{name}', which the model needs{others}");
        }
        buffer::collect(places.into_iter().flatten())
    }

    fn recodings(
        &self,
        table: &Schema,
        places: &[usize],
        element: Element,
    ) -> Result<Vec<(usize, Recoding)>> {
        let mut recodings = Vec::new();
        if self.schema().categorical().chain(table.categorical()).next().is_none() {
            return Ok(recodings);
        }
        for (column, &place) in places.iter().enumerate() {
            let (ours, theirs) = (self.schema().kind(column), table.kind(place));
            let name = shown_name(self.schema(), column, table, place);
            if let Some(recoding) = Recoding::new(ours, theirs, element, &name)? {
                buffer::push(&mut recodings, (column, recoding))?;
            }
        }
        Ok(recodings)
    }
}
