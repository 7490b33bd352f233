//! What every format's reader yields, and the way from there to a dataset.

use std::collections::BTreeMap;

use super::labels;
use super::roles::{FileColumns, Role};
use crate::data::moment::seconds_of;
use crate::data::text::{exact_integer, numeric_value};
use crate::data::{Classes, Schema};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::{Dataset, Error, Labels, Result};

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
        let parts = parts.chain(data.times().map(|_| "timed".into()));
        parts.chain(data.weights().map(|_| "weighted".into())).collect::<Vec<_>>().join(", ")
    }
}

/// All of a file's columns, before the features are parted from the rest.
pub(super) struct FileTable {
    pub(super) cells: Dataset<'static>,
    pub(super) columns: FileColumns,
    /// The columns whose cells are indexes into a list of texts.
    pub(super) texts: BTreeMap<usize, Vec<String>>,
    pub(super) lists: RowAnnotations,
}

/// What a file keeps about its rows apart from its columns.
#[derive(Default)]
pub(super) struct RowAnnotations {
    pub(super) labels: Option<Labels>,
    pub(super) groups: Option<Labels>,
    pub(super) weights: Option<Vec<f64>>,
    pub(super) forged: Option<Labels>,
}

impl FileTable {
    pub(super) fn into_dataset(mut self, labels_are_optional: bool, exec: &Exec) -> Result<Loaded> {
        let features = self.columns.features()?;
        ensure!(self.cells.rows() > 0, Data, "there are no rows of data");
        ensure!(labels_are_optional || !features.is_empty(), Data, "there are no feature columns");
        let is_left_out = |role: Role| !role.is_feature() && role != Role::Label;
        let mut dataset = self
            .cells
            .select_columns(&features)?
            .with_schema(self.schema(&features)?)?
            .with_file_positions(&features);
        let left_out =
            (0..self.columns.roles.len()).filter(|&column| is_left_out(self.columns.roles[column]));
        dataset = dataset.with_left_out(left_out.filter_map(|column| self.columns.name(column)));

        let groups = match self.columns.with_role(Role::Group) {
            Some(column) => Some((self.as_labels(column, exec)?, self.columns.title(column))),
            None => self.lists.groups.take().map(|groups| (groups, "the list of groups".into())),
        };
        if let Some((groups, source)) = groups {
            if let Some(row) = labels::first_missing(&groups) {
                fail!(Data, "{source} has no group for data row {}", row + 1);
            }
            dataset = dataset.with_groups(groups)?;
        }
        if let Some(column) = self.columns.with_role(Role::Time) {
            dataset = dataset.with_times(self.times(column, exec)?)?;
        }
        let weights =
            self.columns.with_role(Role::Weight).map(|column| self.values(column, exec)).transpose()?;
        if let Some(weights) = weights.or(self.lists.weights.take()) {
            dataset = dataset.with_weights(weights)?;
        }
        let forged = match self.columns.with_role(Role::Forged) {
            Some(column) => Some((self.as_labels(column, exec)?, self.columns.title(column))),
            None => self.lists.forged.take().map(|marks| (marks, "the array 'forged'".into())),
        };
        if let Some((marks, source)) = forged {
            dataset = dataset.with_forged(labels::marks(&marks, &source)?)?;
        }
        let column = self.columns.with_role(Role::Label);
        let (labels, source) = match column {
            Some(column) => (Some(self.as_labels(column, exec)?), self.columns.title(column)),
            None => (self.lists.labels.take(), "the list of labels".into()),
        };
        if let Some(labels) = labels {
            let (rows, classes) = (self.cells.rows(), labels.classes().count());
            if !labels_are_optional && rows > 1 && (classes == 1 || classes == rows) {
                let class = if classes == 1 { "the same class" } else { "a class of its own" };
                self.columns.notes.push(format!("{source} gives every row {class}; see `label`"));
            }
            if let Some(last) = column.filter(|_| self.columns.label_is_last) {
                self.check_for_class_column(&labels, last, &features)?;
                self.check_for_features_in_rows(&labels, last, &features, exec)?;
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

    /// A feature may well be called `class`, so that takes the `last` column's place only if it holds no labels.
    fn check_for_class_column(&mut self, labels: &Labels, last: usize, features: &[usize]) -> Result<()> {
        const FEW_CLASSES: usize = 20;
        let is_class =
            |&&column: &&usize| self.columns.name(column).is_some_and(|it| it.eq_ignore_ascii_case("class"));
        let Some(&rival) = features.iter().find(is_class) else { return Ok(()) };
        let (rival, last, classes) =
            (self.columns.title(rival), self.columns.title(last), labels.classes().count());
        let is_scattered = classes > FEW_CLASSES && singles(labels)? * 4 >= classes;
        ensure!(
            classes > 1 && !is_scattered && labels::check(labels, &last).is_ok(),
            Data,
            "the label could be {rival} or the last one, {last}; name it with `label`"
        );
        self.columns
            .notes
            .push(format!("took the last column as the label, and {rival} as a feature; see `label`"));
        Ok(())
    }

    /// The labels may be the last sample of a table of counts whose rows are features: whole numbers, as its
    /// neighbours have. Many different ones are refused, given rare ones among them or a name for each row.
    /// A few may be true labels, and get a note.
    fn check_for_features_in_rows(
        &mut self,
        labels: &Labels,
        last: usize,
        features: &[usize],
        exec: &Exec,
    ) -> Result<()> {
        const MANY_CLASSES: usize = 50;
        const SEVERAL_CLASSES: usize = 8;
        const NEIGHBOURS: usize = 3;
        let classes = labels.classes().count();
        let has_row_names =
            matches!(self.columns.roles[0], Role::LeftOut | Role::Key) && !labels.indexes().is_sorted();
        let stem =
            |column| Some(self.columns.name(column)?.trim_end_matches(|mark: char| mark.is_ascii_digit()));
        let is_numbered =
            stem(last).is_some() && features.last().is_some_and(|&before| stem(before) == stem(last));
        let is_refused = classes >= MANY_CLASSES && (has_row_names || singles(labels)? * 10 >= classes);
        let is_doubted = has_row_names && (is_numbered || classes >= SEVERAL_CLASSES);
        if !matches!(labels.classes(), Classes::Integers(_)) || !(is_refused || is_doubted) {
            return Ok(());
        }
        for &column in features.iter().rev().take(NEIGHBOURS) {
            let values = self.values(column, exec)?;
            let is_alike = values.iter().all(|&value| exact_integer(value).is_some())
                && (classes / 2..=classes * 2).contains(&labels::from_numbers(&values)?.classes().count());
            if !is_alike {
                return Ok(());
            }
        }
        let doubt = format!(
            "{} holds {classes} different numbers, much like the columns before it; \
             give `transpose` if each row is a feature, or name the labels with `label`",
            self.columns.title(last)
        );
        ensure!(!is_refused, Data, "{doubt}");
        self.columns.notes.push(doubt);
        Ok(())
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

    pub(super) fn values(&self, column: usize, exec: &Exec) -> Result<Vec<f64>> {
        let mut values = buffer::filled(0.0, self.cells.rows())?;
        self.cells.select_columns(&[column])?.panel(exec)?.read_columns(0..1, &mut values);
        Ok(values)
    }

    fn times(&self, column: usize, exec: &Exec) -> Result<Vec<f64>> {
        let mut times = self.values(column, exec)?;
        for (time, row) in times.iter_mut().zip(1..) {
            let text = self
                .texts
                .get(&column)
                .and_then(|texts| texts.get(*time as usize).filter(|_| !time.is_nan()));
            *time = text
                .map_or(*time, |text| numeric_value(text).or_else(|| seconds_of(text)).unwrap_or(f64::NAN));
            ensure!(
                time.is_finite(),
                Data,
                "{} has '{}' in data row {row}; a time is a number, or a date as in 2024-12-31 23:59:59",
                self.columns.title(column),
                text.map_or("", String::as_str)
            );
        }
        Ok(times)
    }

    fn as_labels(&self, column: usize, exec: &Exec) -> Result<Labels> {
        let values = self.values(column, exec)?;
        match self.texts.get(&column) {
            // Only the padding below the data may have had the empty text, which sorts first.
            Some(texts) if texts.first().is_some_and(String::is_empty) && !values.contains(&0.0) => {
                labels::from_codes(&texts[1..], values.iter().map(|&code| code as usize - 1))
            }
            Some(texts) => labels::from_codes(texts, values.iter().map(|&code| code as usize)),
            None => labels::from_numbers(&values),
        }
    }
}

/// The classes that have one row.
fn singles(labels: &Labels) -> Result<usize> {
    Ok(labels.counts()?.into_iter().filter(|&rows| rows == 1).count())
}
