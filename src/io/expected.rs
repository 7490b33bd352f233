//! What is known beforehand about a file of rows to predict or to test on.

use crate::data::{Classes, ColumnKind, Schema};
use crate::exec::Exec;
use crate::model::binding::unseen_categories;
use crate::{Dataset, Model, Result};

/// What a model or a training set expects of another file.
#[derive(Clone, Copy, Debug)]
pub struct Expected<'a> {
    /// The feature columns.
    pub schema: &'a Schema,
    /// The name of the label column, if that is known.
    pub label: Option<&'a str>,
    /// The labels that the rows should have, if they have any.
    pub classes: Option<&'a Classes>,
    /// Where the schema has only some of a row's features: how many those are in all, and its columns' places.
    pub places: Option<(usize, &'a [usize])>,
    /// Whether a row of empty cells above the last row of data is a row, so that results line up with the file.
    pub keeps_empty_rows: bool,
}

impl<'a> Expected<'a> {
    /// Rows of just these features, with any labels.
    pub fn new(schema: &'a Schema, label: Option<&'a str>) -> Self {
        Self { schema, label, classes: None, places: None, keeps_empty_rows: false }
    }

    /// Rows like those that `model` was trained on.
    pub fn by(model: &'a Model) -> Self {
        let inputs = model.inputs();
        let places = Some((inputs.full_width(), inputs.columns()));
        Self { classes: Some(model.classes()), places, ..Self::new(inputs.schema(), inputs.label_column()) }
    }

    /// The same, with a result wanted for every row.
    pub fn to_predict(model: &'a Model) -> Self {
        Self { keeps_empty_rows: true, ..Self::by(model) }
    }

    /// The features in a row that is matched by position.
    pub(super) fn width(self) -> usize {
        self.places.map_or(self.schema.columns(), |(width, _)| width)
    }

    /// A note for each column of `found` with categories that training never saw.
    pub(super) fn check_categories(self, found: &Dataset, exec: &Exec) -> Result<Vec<String>> {
        unseen_categories(self.schema, (self.width(), self.places.map(|(_, places)| places)), found, exec)
    }

    fn place(self, column: usize) -> usize {
        self.places.map_or(column, |(_, places)| places[column])
    }

    /// The places in a row whose kinds are known.
    pub(super) fn kinds(self) -> impl Iterator<Item = (usize, ColumnKind<'a>)> {
        (0..self.schema.columns()).map(move |column| (self.place(column), self.schema.kind(column)))
    }
}
