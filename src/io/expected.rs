//! What is known beforehand about a file of rows to predict or to test on.

use std::collections::{HashMap, HashSet};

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

    /// A note for each column of `found` with categories that training never saw.
    pub(super) fn unseen_categories(self, found: &Schema) -> Vec<String> {
        let by_name = found.names().and(self.schema.names()).is_some();
        let key = |schema: &Schema, column, place: usize| {
            if by_name { schema.name(column).into() } else { place.to_string() }
        };
        let expected = self.schema.categorical();
        let known: HashMap<String, _> =
            expected.map(|(column, known)| (key(self.schema, column, self.place(column)), known)).collect();
        let note = |(column, categories): (usize, &[String])| {
            let known: HashSet<_> = known.get(&key(found, column, column))?.iter().collect();
            let (unseen, name) = (categories.iter().find(|it| !known.contains(it))?, found.name(column));
            Some(format!(
                "column '{name}' has values that training never saw, such as '{unseen}'; they count as missing"
            ))
        };
        found.categorical().filter_map(note).collect()
    }

    fn place(self, column: usize) -> usize {
        self.places.map_or(column, |(_, places)| places[column])
    }

    /// The places in a row whose kinds are known.
    pub(super) fn kinds(self) -> impl Iterator<Item = (usize, ColumnKind<'a>)> {
        (0..self.schema.columns()).map(move |column| (self.place(column), self.schema.kind(column)))
    }
}
