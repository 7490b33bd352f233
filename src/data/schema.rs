//! What the columns are called and what they hold.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::MAX_CLASSES;
use super::text::{canonical_text, make_canonical, plain_name};
use crate::Result;
use crate::error::{ensure, fail};
use crate::exec::buffer;

/// What a column's numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind<'a> {
    /// Ordered values.
    Number,
    /// Unordered categories: a cell is an index into these names.
    Category(&'a [String]),
}

/// The names and kinds of a table's columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    columns: usize,
    names: Option<Vec<String>>,
    categories: BTreeMap<usize, Vec<String>>,
}

impl Schema {
    /// Unnamed columns of numbers.
    pub fn numbers(columns: usize) -> Self {
        Self { columns, names: None, categories: BTreeMap::new() }
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// A column's name or, where there are none, its number.
    pub fn name(&self, column: usize) -> Cow<'_, str> {
        self.names().map_or_else(|| column.to_string().into(), |names| names[column].as_str().into())
    }

    /// What a column holds.
    pub fn kind(&self, column: usize) -> ColumnKind<'_> {
        self.categories.get(&column).map_or(ColumnKind::Number, |names| ColumnKind::Category(names))
    }

    /// The columns that hold categories, with the categories' names.
    pub fn categorical(&self) -> impl Iterator<Item = (usize, &[String])> {
        self.categories.iter().map(|(&column, names)| (column, names.as_slice()))
    }

    /// For each name, the column that has it or, failing that, has it as its number, or is the only one
    /// that has it in another letter case or with other marks between its words.
    pub fn find_all(&self, names: &[String]) -> Result<Vec<usize>> {
        let known = self.names().filter(|_| !names.is_empty()).unwrap_or_default();
        let places: HashMap<&str, usize> = known.iter().map(String::as_str).zip(0..).collect();
        let respelled = LazyCell::new(|| {
            let mut places = HashMap::new();
            for (column, name) in known.iter().enumerate() {
                places.entry(plain_name(name)).and_modify(|shared| *shared = None).or_insert(Some(column));
            }
            places
        });
        let find = |name: &String| {
            let number = || name.parse().ok().filter(|&column| column < self.columns);
            let column = places.get(&*canonical_text(name)).copied().or_else(number);
            match column.or_else(|| *respelled.get(&plain_name(name))?) {
                Some(column) => Ok(column),
                None => fail!(Argument, "there is no column '{name}' among the {} features", self.columns),
            }
        };
        names.iter().map(find).collect()
    }

    /// Names the columns. The names are put in [canonical form](canonical_text), and must then differ.
    pub fn set_names(&mut self, mut names: Vec<String>) -> Result<()> {
        make_canonical(&mut names);
        self.check_names(&names)?;
        self.names = Some(names);
        Ok(())
    }

    /// Declares that a column holds indexes into `categories`. They are put in
    /// [canonical form](canonical_text), and must then differ.
    pub fn set_categories(&mut self, column: usize, mut categories: Vec<String>) -> Result<()> {
        make_canonical(&mut categories);
        self.check_categories(column, &categories)?;
        self.categories.insert(column, categories);
        Ok(())
    }

    /// Checks a schema that came from a file.
    pub(crate) fn validate(&self) -> Result<()> {
        self.names().map_or(Ok(()), |names| self.check_names(names))?;
        self.categorical().try_for_each(|(column, categories)| self.check_categories(column, categories))
    }

    pub(crate) fn select(&self, columns: &[usize]) -> Result<Self> {
        if self.names.is_some() && !columns.is_sorted_by(|a, b| a < b) {
            let mut sorted = buffer::collect(columns.iter().copied())?;
            sorted.sort_unstable();
            if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
                fail!(Argument, "column '{}' is selected twice, and names must differ", self.name(pair[0]));
            }
        }
        let names = self.names().map(|names| buffer::collect(columns.iter().map(|&old| names[old].clone())));
        let categories = columns
            .iter()
            .enumerate()
            .filter_map(|(new, old)| Some((new, self.categories.get(old)?.clone())));
        Ok(Self { columns: columns.len(), names: names.transpose()?, categories: categories.collect() })
    }

    /// A schema without names, of `columns` columns, that has these kinds at `places`.
    pub(crate) fn spread(&self, columns: usize, places: &[usize]) -> Self {
        let categories = self.categories.iter().map(|(&column, names)| (places[column], names.clone()));
        Self { columns, names: None, categories: categories.collect() }
    }

    fn check_names(&self, names: &[String]) -> Result<()> {
        ensure!(names.len() == self.columns, Argument, "{} names for {} columns", names.len(), self.columns);
        if let Some(name) = first_repeat(names) {
            fail!(Data, "two columns are named '{name}'");
        }
        Ok(())
    }

    fn check_categories(&self, column: usize, categories: &[String]) -> Result<()> {
        ensure!(column < self.columns, Argument, "there is no column {column} among {}", self.columns);
        let name = self.name(column);
        ensure!(categories.len() <= MAX_CLASSES, Data, "column '{name}' has over {MAX_CLASSES} categories");
        if let Some(category) = first_repeat(categories) {
            fail!(Data, "column '{name}' lists the category '{category}' twice");
        }
        Ok(())
    }
}

fn first_repeat(names: &[String]) -> Option<&String> {
    // Categories mostly come sorted, and anew with each batch to predict.
    if names.is_sorted_by(|a, b| a < b) {
        return None;
    }
    let mut seen = HashSet::new();
    names.iter().find(|&name| !seen.insert(name))
}
