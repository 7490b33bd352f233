//! From a file to a dataset.

use std::collections::BTreeMap;
use std::path::Path;

use super::array::{hdf5, npy, npz};
use super::input::{self, Input, in_file};
use super::roles::{Columns, Role};
use super::{Expected, ReadOptions, labels, labels_path, text};
use crate::data::Schema;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Dataset, Error, Labels, Monitor, Options, Result};

/// A dataset from a file, and what its user should be told about it.
#[derive(Clone)]
pub struct Loaded {
    /// The features, with labels, groups and weights if the file has them.
    pub dataset: Dataset<'static>,
    /// The name of the column that the labels came from, if it has one.
    pub label: Option<String>,
    /// What was left out or assumed, and why.
    pub notes: Vec<String>,
}

impl Loaded {
    /// What was read, in one line.
    pub fn summary(&self) -> String {
        let count = |n: usize, one: &str, many: &str| format!("{n} {}", if n == 1 { one } else { many });
        let data = &self.dataset;
        let kinds = match data.schema().categorical().count() {
            0 => "numeric".into(),
            categorical => format!("{} numeric, {categorical} categorical", data.columns() - categorical),
        };
        let labels = data.labels().map(|labels| count(labels.classes().count(), "class", "classes"));
        let labels = match (labels, &self.label) {
            (Some(classes), Some(name)) => format!("label '{name}' with {classes}"),
            (classes, _) => classes.unwrap_or("no labels".into()),
        };
        let groups = data.groups().map(|groups| count(groups.classes().count(), "group", "groups"));
        let columns = format!("{} ({kinds})", count(data.columns(), "column", "columns"));
        let parts = [count(data.rows(), "row", "rows"), columns, labels].into_iter().chain(groups);
        let forged = data.forged().map(|marks| marks.iter().filter(|&&is_forged| is_forged).count());
        let parts = parts.chain(forged.map(|forged| count(forged, "forgery", "forgeries")));
        parts.chain(data.weights().map(|_| "weighted".into())).collect::<Vec<_>>().join(", ")
    }
}

/// All of a file's columns, before the features are parted from the rest.
pub(super) struct Table {
    pub(super) cells: Dataset<'static>,
    pub(super) columns: Columns,
    /// The columns whose cells are indexes into a list of texts.
    pub(super) texts: BTreeMap<usize, Vec<String>>,
    /// Labels that the file keeps apart from its columns.
    pub(super) labels: Option<Labels>,
    /// Marks of forgery that it keeps so.
    pub(super) forged: Option<Labels>,
}

/// Reads a dataset to learn from. `-` is standard input.
///
/// The cells of a `.npy` or HDF5 matrix stay in the file until a job asks for them.
pub fn read(path: &Path, options: &ReadOptions, monitor: &Monitor) -> Result<Loaded> {
    load(path, options, None, monitor)
}

/// Reads rows to predict or to test on. Their columns get the expected kinds, and labels may be absent.
///
/// Where both sides have names, columns that are not expected are left out. The rest stay in the
/// file's order, each with the file's own list of categories.
pub fn read_for(path: &Path, expected: Expected, options: &ReadOptions, monitor: &Monitor) -> Result<Loaded> {
    let mut loaded = load(path, options, Some(expected), monitor)?;
    loaded.notes.extend(expected.unseen_categories(loaded.dataset.schema()));
    Ok(loaded)
}

fn load(path: &Path, options: &ReadOptions, expected: Option<Expected>, monitor: &Monitor) -> Result<Loaded> {
    options.validate()?;
    let mut labels_file = Some(options.labels.clone().into()).filter(|_| !options.labels.is_empty());
    let table = input::open(path, monitor).and_then(|input| match input {
        Input::Text(stream) => text::read(stream, path, options, expected, monitor),
        Input::Npz(file) => npz::read(file, path, monitor)?.into_table(options, expected),
        Input::Hdf5(file) => hdf5::read(file, path)?.into_table(options, expected),
        Input::Npy(file) => {
            let mut table = npy::read(file, path)?.into_table(options, expected)?;
            let sibling = labels_path(path);
            if labels_file.is_none() && options.label.is_empty() && sibling.is_file() {
                table.columns.notes.push(format!("took the labels from {}", sibling.display()));
                labels_file = Some(sibling);
            }
            Ok(table)
        }
    });
    let mut table = table.map_err(in_file(path))?;
    if let Some(file) = &labels_file {
        let labels = labels::read(file, &options.label, table.cells.rows(), monitor);
        table.labels = Some(labels.map_err(in_file(file))?);
    }
    table.into_dataset(expected.is_some(), monitor).map_err(in_file(path))
}

impl Table {
    fn into_dataset(mut self, labels_are_optional: bool, monitor: &Monitor) -> Result<Loaded> {
        let features = self.columns.features()?;
        ensure!(self.cells.rows() > 0, Data, "there are no rows of data");
        ensure!(labels_are_optional || !features.is_empty(), Data, "there are no feature columns");
        let mut dataset = self
            .cells
            .select_columns(&features)?
            .with_schema(self.schema(&features)?)?
            .with_file_positions(&features);

        if let Some(column) = self.columns.with_role(Role::Group) {
            let groups = self.as_labels(column, monitor)?;
            if let Some(row) = labels::first_missing(&groups) {
                fail!(Data, "{} has no group for data row {}", self.columns.title(column), row + 1);
            }
            dataset = dataset.with_groups(groups)?;
        }
        if let Some(column) = self.columns.with_role(Role::Weight) {
            dataset = dataset.with_weights(self.values(column, monitor)?)?;
        }
        let forged = match self.columns.with_role(Role::Forged) {
            Some(column) => Some((self.as_labels(column, monitor)?, self.columns.title(column))),
            None => self.forged.take().map(|marks| (marks, "the array 'forged'".into())),
        };
        if let Some((marks, source)) = forged {
            dataset = dataset.with_forged(labels::marks(&marks, &source)?)?;
        }
        let column = self.columns.with_role(Role::Label);
        let (labels, source) = match column {
            Some(column) => (Some(self.as_labels(column, monitor)?), self.columns.title(column)),
            None => (self.labels.take(), "the list of labels".into()),
        };
        if let Some(labels) = labels {
            let (rows, classes) = (self.cells.rows(), labels.classes().count());
            if !labels_are_optional && rows > 1 && (classes == 1 || classes == rows) {
                let class = if classes == 1 { "the same class" } else { "a class of its own" };
                self.columns.notes.push(format!("{source} gives every row {class}; see --label"));
            }
            match labels::check(&labels, &source) {
                Ok(()) => dataset = dataset.with_labels(labels)?,
                Err(Error::Data(reason)) if labels_are_optional => {
                    self.columns.notes.push(format!("read no labels: {reason}"));
                }
                Err(error) => return Err(error),
            }
        }
        let label = dataset.labels().and(column).and_then(|column| self.columns.name(column));
        Ok(Loaded { label: label.map(String::from), dataset, notes: self.columns.notes })
    }

    fn schema(&mut self, features: &[usize]) -> Result<Schema> {
        let mut schema = Schema::numbers(features.len());
        if self.columns.names.is_some() {
            let name = |&column: &usize| self.columns.name(column).map_or(column.to_string(), String::from);
            schema.set_names(buffer::collect(features.iter().map(name))?)?;
        }
        for (feature, column) in features.iter().enumerate() {
            if let Some(categories) = self.texts.remove(column) {
                schema.set_categories(feature, categories)?;
            }
        }
        Ok(schema)
    }

    fn values(&self, column: usize, monitor: &Monitor) -> Result<Vec<f64>> {
        self.cells.select_columns(&[column])?.to_rows(monitor)
    }

    fn as_labels(&self, column: usize, monitor: &Monitor) -> Result<Labels> {
        let values = self.values(column, monitor)?;
        match self.texts.get(&column) {
            Some(texts) => labels::from_codes(texts, values.iter().map(|&code| code as usize)),
            None => labels::from_numbers(&values),
        }
    }
}
