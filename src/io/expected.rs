//! What is known beforehand about a file of rows to predict or to test on.

use crate::Model;
use crate::data::{Classes, ColumnKind, Schema};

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
}

impl<'a> Expected<'a> {
    /// Rows of just these features, with any labels.
    pub fn new(schema: &'a Schema, label: Option<&'a str>) -> Self {
        Self { schema, label, classes: None, places: None }
    }

    /// Rows like those that `model` was trained on.
    pub fn by(model: &'a Model) -> Self {
        let inputs = model.inputs();
        let places = Some((inputs.full_width(), inputs.columns()));
        Self { classes: Some(model.classes()), places, ..Self::new(inputs.schema(), inputs.label_column()) }
    }

    /// The features in a row that is matched by position.
    pub(super) fn width(self) -> usize {
        self.places.map_or(self.schema.columns(), |(width, _)| width)
    }

    /// The places in such a row whose kinds are known.
    pub(super) fn kinds(self) -> impl Iterator<Item = (usize, ColumnKind<'a>)> {
        let place = move |column: usize| self.places.map_or(column, |(_, places)| places[column]);
        (0..self.schema.columns()).map(move |column| (place(column), self.schema.kind(column)))
    }
}
