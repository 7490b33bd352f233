//! The columns that a model needs, and finding them in new rows.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{ColumnKind, Dataset, MAX_COLUMNS, Matrix, Panel, Schema};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};

/// Rows to predict. The caller says what their columns are; that is never guessed from the width.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// Columns are matched by name if both the dataset and the model have names, and categories by their
    /// text. Without names, the dataset must have all the columns of the training data.
    Table(&'a Dataset<'a>),
    /// All the columns of the training data, in its order.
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

    pub(super) fn check_full(&self, width: usize) -> Result<()> {
        let expected = self.full_width;
        ensure!(
            width == expected,
            Argument,
            "the rows have {width} columns, but the model was trained on {expected}"
        );
        Ok(())
    }

    pub(super) fn check_needed(&self, width: usize) -> Result<()> {
        let expected = self.columns.len();
        ensure!(width == expected, Argument, "the rows have {width} columns, but the model needs {expected}");
        Ok(())
    }

    pub(super) fn check_table(&self, theirs: &Schema) -> Result<()> {
        self.recode(&theirs.select(&self.locate(theirs)?)?).map(drop)
    }

    /// Makes a cell that is not the index of a known category missing.
    #[inline]
    pub(super) fn forget_unknown_categories(&self, row: &mut [f64]) {
        for (column, categories) in self.schema.categorical() {
            if category_index(row[column]).is_none_or(|index| index >= categories.len()) {
                row[column] = f64::NAN;
            }
        }
    }

    pub(crate) fn bind<'a>(&'a self, rows: Rows<'a>, exec: &Exec) -> Result<Bound<'a>> {
        let (panel, recoded) = match rows {
            Rows::Full(matrix) => {
                self.check_full(matrix.columns())?;
                (Panel::of_columns(matrix.clone(), &self.columns)?, Vec::new())
            }
            Rows::Needed(matrix) => {
                self.check_needed(matrix.columns())?;
                (Panel::whole(matrix.clone())?, Vec::new())
            }
            Rows::Table(data) => {
                let data = data.select_columns(&self.locate(data.schema())?)?;
                (data.panel(exec)?, self.recode(data.schema())?)
            }
        };
        Ok(Bound { inputs: self, panel, recoded })
    }

    fn locate(&self, theirs: &Schema) -> Result<Vec<usize>> {
        let (Some(needed), Some(names)) = (self.schema.names(), theirs.names()) else {
            let (width, expected) = (theirs.columns(), self.full_width);
            ensure!(
                width == expected,
                Data,
                "the data has {width} features and no names to match, but the model was trained on {expected}"
            );
            return buffer::collect(self.columns.iter().copied());
        };
        let places: HashMap<&String, usize> = names.iter().zip(0..).collect();
        if let Some(first) = needed.iter().find(|name| !places.contains_key(name)) {
            let others = needed.iter().filter(|name| !places.contains_key(name)).count() - 1;
            let others = if others > 0 { format!(", and {others} more") } else { String::new() };
            fail!(Data, "the data lacks the column '{first}', which the model needs{others}");
        }
        buffer::collect(needed.iter().map(|name| places[name]))
    }

    /// For each categorical column of `theirs`, the model's index of each of its categories.
    fn recode(&self, theirs: &Schema) -> Result<Vec<(usize, Vec<f64>)>> {
        let recode = |(column, categories): (usize, &[String])| {
            let ColumnKind::Category(known) = self.schema.kind(column) else {
                fail!(
                    Data,
                    "column '{}' holds categories, but the model was trained on numbers",
                    theirs.name(column)
                );
            };
            let indexes: HashMap<&String, u32> = known.iter().zip(0..).collect();
            let index = |category| indexes.get(category).map_or(f64::NAN, |&index| index.into());
            Ok((column, buffer::collect(categories.iter().map(index))?))
        };
        theirs.categorical().map(recode).collect()
    }
}

#[inline]
fn category_index(value: f64) -> Option<usize> {
    (f64::from(value as u32) == value).then_some(value as usize)
}

/// New rows, seen as a model's inputs.
pub(crate) struct Bound<'a> {
    inputs: &'a Inputs,
    panel: Panel<'a>,
    recoded: Vec<(usize, Vec<f64>)>,
}

impl Bound<'_> {
    pub(crate) fn read_rows(&self, rows: Range<usize>, cells: &mut [f64]) {
        self.panel.read_rows(rows, cells);
        if self.inputs.schema.categorical().next().is_none() {
            return;
        }
        for row in cells.chunks_exact_mut(self.panel.columns()) {
            for (column, indexes) in &self.recoded {
                row[*column] = category_index(row[*column])
                    .and_then(|index| indexes.get(index))
                    .map_or(f64::NAN, |&known| known);
            }
            self.inputs.forget_unknown_categories(row);
        }
    }
}
