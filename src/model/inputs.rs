//! The columns that a model needs.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Dataset, MAX_COLUMNS, Matrix, Schema};
use crate::error::ensure;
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
}
