//! Cells, with what a job needs to know about their rows and columns.

use std::collections::HashSet;
use std::sync::Arc;

use ndarray::Array2;

use super::arrays::shaped;
use super::findings::{Copies, Dependence, Derived};
use super::matrix::check_shape;
use super::panel::{Picks, all, pick};
use super::ranks::SharedRanks;
use super::source::Computed;
use super::text::{canonical_text, plain_name};
use super::{ColumnSource, Labels, Matrix, Order, Panel, Schema, Store};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::{Error, Monitor, Result};

#[derive(Clone)]
enum Cells<'a> {
    Resident(Matrix<'a>),
    Stored(Arc<dyn Store + 'a>),
}

/// Features, and optionally labels, weights, groups, times and marks of forgery. Clones and subsets never copy cells.
#[derive(Clone)]
pub struct Dataset<'a> {
    cells: Cells<'a>,
    rows: Picks,
    columns: Picks,
    schema: Arc<Schema>,
    labels: Option<Labels>,
    groups: Option<Labels>,
    weights: Option<Arc<Vec<f64>>>,
    forged: Option<Arc<Vec<bool>>>,
    times: Option<Arc<Vec<f64>>>,
    copies: Copies,
    /// `None` until somebody has looked.
    dependence: Option<Dependence>,
    shared_ranks: Option<Arc<SharedRanks>>,
    /// The features from this one on had other positions in their file, which has columns between them.
    first_moved: usize,
    /// The plain names of the file's columns that are neither features nor the label.
    left_out: Arc<HashSet<String>>,
}

impl<'a> Dataset<'a> {
    /// Unnamed numeric features, without labels.
    pub fn new(matrix: Matrix<'a>) -> Result<Self> {
        Self::of(matrix.rows(), matrix.columns(), Cells::Resident(matrix))
    }

    /// Features that `source` computes when a job needs them.
    pub fn from_source(rows: usize, columns: usize, source: impl ColumnSource + 'a) -> Result<Self> {
        Self::from_store(rows, columns, Computed { source, rows })
    }

    pub(crate) fn from_store(rows: usize, columns: usize, store: impl Store + 'a) -> Result<Self> {
        Self::of(rows, columns, Cells::Stored(Arc::new(store)))
    }

    fn of(rows: usize, columns: usize, cells: Cells<'a>) -> Result<Self> {
        check_shape(rows, columns)?;
        let schema = Arc::new(Schema::numbers(columns));
        Ok(Self {
            cells,
            rows: all(rows)?,
            columns: all(columns)?,
            schema,
            labels: None,
            groups: None,
            weights: None,
            forged: None,
            times: None,
            copies: Copies::Unknown,
            dependence: None,
            shared_ranks: None,
            first_moved: usize::MAX,
            left_out: Arc::default(),
        })
    }

    /// Gives each row its class.
    pub fn with_labels(self, labels: Labels) -> Result<Self> {
        self.check_one_a_row(labels.indexes().len(), "labels")?;
        Ok(Self { labels: Some(labels), ..self })
    }

    /// Ties rows together: those of one group share every bootstrap, fold and hold-out.
    pub fn with_groups(self, groups: Labels) -> Result<Self> {
        self.check_one_a_row(groups.indexes().len(), "groups")?;
        Ok(Self { groups: Some(groups), ..self })
    }

    /// Weights the rows. A row of weight 0 counts as absent.
    pub fn with_weights(self, weights: Vec<f64>) -> Result<Self> {
        self.check_one_a_row(weights.len(), "weights")?;
        if let Some(row) = weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
            fail!(Data, "row {row} has the weight {}; weights must be finite and at least 0", weights[row]);
        }
        Ok(Self { weights: Some(Arc::new(weights)), ..self })
    }

    /// Says when each row was recorded, in any unit. Every estimate and threshold then comes from rows that are
    /// later than those trained on.
    pub fn with_times(self, times: Vec<f64>) -> Result<Self> {
        self.check_one_a_row(times.len(), "times")?;
        if let Some(row) = times.iter().position(|time| !time.is_finite()) {
            fail!(Data, "row {row} has the time {}; times must be finite", times[row]);
        }
        Ok(Self { times: Some(Arc::new(times)), ..self })
    }

    /// Marks the rows that are somebody's imitation of the person in their label. No job counts them as
    /// that person. A matcher learns from them to reject forgeries.
    pub fn with_forged(self, forged: Vec<bool>) -> Result<Self> {
        self.check_one_a_row(forged.len(), "marks of forgery")?;
        Ok(Self { forged: Some(Arc::new(forged)), ..self })
    }

    /// Names the columns and says which hold categories.
    pub fn with_schema(self, schema: Schema) -> Result<Self> {
        let (described, columns) = (schema.columns(), self.columns());
        ensure!(described == columns, Argument, "a schema of {described} columns for {columns} columns");
        Ok(Self { schema: Arc::new(schema), ..self })
    }

    /// The same rows, without their labels and groups.
    #[cfg(feature = "cli")]
    pub(crate) fn without_labels(self) -> Self {
        Self { labels: None, groups: None, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The number of feature columns.
    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    /// The columns' names and kinds.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The same, to change in place: a copy for each of many columns would take quadratic time.
    pub(crate) fn schema_mut(&mut self) -> &mut Schema {
        Arc::make_mut(&mut self.schema)
    }

    /// The rows' classes.
    pub fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// The rows' groups.
    pub fn groups(&self) -> Option<&Labels> {
        self.groups.as_ref()
    }

    /// The rows' weights.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_ref().map(|weights| weights.as_slice())
    }

    /// The rows' times.
    pub fn times(&self) -> Option<&[f64]> {
        self.times.as_ref().map(|times| times.as_slice())
    }

    /// The rows in the order of their times, or else as they stand.
    pub(super) fn rows_in_time(&self) -> Result<Vec<usize>> {
        let mut rows = buffer::collect(0..self.rows())?;
        if let Some(times) = self.times() {
            rows.sort_unstable_by(|&a, &b| (times[a] + 0.0).total_cmp(&(times[b] + 0.0)).then(a.cmp(&b)));
        }
        Ok(rows)
    }

    /// For each row, whether it is a forgery.
    pub fn forged(&self) -> Option<&[bool]> {
        self.forged.as_ref().map(|forged| forged.as_slice())
    }

    /// These rows, in this order.
    pub fn select_rows(&self, rows: &[usize]) -> Result<Self> {
        check_positions(rows, self.rows(), "row")?;
        let mut dependence = self.dependence.clone();
        if let Some(Dependence { blocks: Some(blocks), .. }) = &mut dependence {
            *blocks = blocks.select(rows)?;
        }
        Ok(Self {
            dependence,
            times: self.times().map(|times| pick(times, rows)).transpose()?,
            rows: pick(&self.rows, rows)?,
            labels: self.labels().map(|labels| labels.select(rows)).transpose()?,
            groups: self.groups().map(|groups| groups.select(rows)).transpose()?,
            weights: self.weights().map(|weights| pick(weights, rows)).transpose()?,
            forged: self.forged().map(|forged| pick(forged, rows)).transpose()?,
            copies: match &self.copies {
                Copies::Sets(sets) => Copies::Sets(pick(sets, rows)?),
                other => other.clone(),
            },
            ..self.clone()
        })
    }

    /// These columns, in this order.
    pub fn select_columns(&self, columns: &[usize]) -> Result<Self> {
        check_positions(columns, self.columns(), "column")?;
        let schema = Arc::new(self.schema.select(columns)?);
        Ok(Self { columns: pick(&self.columns, columns)?, schema, first_moved: usize::MAX, ..self.clone() })
    }

    /// A copy of the cells, row after row.
    pub fn to_rows(&self, monitor: &Monitor) -> Result<Vec<f64>> {
        let panel = Exec::run(0, self.size(), monitor, |exec| self.panel(exec))?;
        let mut cells = buffer::table(self.rows(), self.columns())?;
        panel.read_rows(0..self.rows(), &mut cells);
        Ok(cells)
    }

    /// Records each feature's position in its file, by which a user may know it too.
    #[cfg(feature = "io")]
    pub(crate) fn with_file_positions(self, positions: &[usize]) -> Self {
        let first_moved = positions.iter().enumerate().position(|(feature, &position)| feature != position);
        Self { first_moved: first_moved.unwrap_or(usize::MAX), ..self }
    }

    /// Records the names of the file's columns that are neither features nor the label.
    #[cfg(feature = "io")]
    pub(crate) fn with_left_out<'n>(self, names: impl Iterator<Item = &'n str>) -> Self {
        Self { left_out: Arc::new(names.map(plain_name).collect()), ..self }
    }

    /// The features that `option` lists: by name, as `feature:N`, or by a number that can mean only one column.
    pub(crate) fn find_columns(&self, option: &str, names: &[String]) -> Result<Vec<usize>> {
        // To exclude a column that the reader has left out asks for nothing more.
        let is_gone = |name: &str| {
            option == "exclude"
                && self.left_out.contains(&plain_name(name))
                && !self.schema.names().unwrap_or_default().iter().any(|it| *it == canonical_text(name))
        };
        let names: Vec<String> = names.iter().filter(|name| !is_gone(name)).cloned().collect();
        let explicit =
            |name: &str| name.strip_prefix("feature:")?.parse().ok().filter(|&at| at < self.columns());
        let others: Vec<String> = names.iter().filter(|name| explicit(name).is_none()).cloned().collect();
        let found =
            self.schema.find_all(&others).map_err(|cause| Error::Option(format!("{option}: {cause}")))?;
        for (name, &column) in others.iter().zip(&found) {
            let is_its_name = self.schema.names().is_some_and(|known| known[column] == *name);
            ensure!(
                column < self.first_moved || is_its_name || name.parse() != Ok(column),
                Option,
                "{option}: {name} could be the file's column {name} or its feature {name}, which differ; \
                 give the column's name, or write feature:{name}"
            );
        }
        let mut found = found.into_iter();
        Ok(names.iter().filter_map(|name| explicit(name).or_else(|| found.next())).collect())
    }

    /// Every column but `excluded`, ascending.
    pub(crate) fn columns_except(&self, excluded: &[usize]) -> Result<Vec<usize>> {
        let mut is_kept = buffer::filled(true, self.columns())?;
        for &column in excluded {
            is_kept[column] = false;
        }
        buffer::collect((0..self.columns()).filter(|&column| is_kept[column]))
    }

    pub(super) fn copies(&self) -> &Copies {
        &self.copies
    }

    pub(super) fn with_copies(&self, copies: Copies) -> Self {
        Self { copies, ..self.clone() }
    }

    pub(super) fn dependence(&self) -> Option<&Dependence> {
        self.dependence.as_ref()
    }

    pub(super) fn with_dependence(self, dependence: Dependence) -> Self {
        Self { dependence: Some(dependence), ..self }
    }

    pub(super) fn shared_ranks(&self) -> Option<&SharedRanks> {
        self.shared_ranks.as_deref()
    }

    pub(super) fn with_shared_ranks(&self, ranks: Arc<SharedRanks>) -> Self {
        Self { shared_ranks: Some(ranks), ..self.clone() }
    }

    /// What the check for dependent rows found that no division of the rows puts right.
    pub(crate) fn derived(&self) -> Option<&Derived> {
        self.dependence()?.derived.as_ref()
    }

    /// Fails if that would flatter `what`, which the user would `act` to get.
    pub(crate) fn refuse_derived(&self, what: &str, act: &str) -> Result<()> {
        match self.derived() {
            Some(found) => fail!(Data, "{found}, which would flatter {what}; {act} {}", Derived::ADVICE),
            None => Ok(()),
        }
    }

    /// The same rows with their blocks as groups, if they have blocks.
    pub(crate) fn in_blocks(&self) -> Result<Option<Self>> {
        let blocks = self.dependence().and_then(|found| found.blocks.clone());
        blocks.map(|blocks| self.clone().with_groups(blocks)).transpose()
    }

    /// A note, if held-out rows come in blocks.
    pub(crate) fn blocks_note(&self) -> Option<String> {
        self.dependence()?.blocks.as_ref().filter(|_| self.times().is_none())?;
        let note = "Neighbouring rows are alike, so they were held out in consecutive blocks. To test on later \
                    rows alone, give their time.";
        Some(note.into())
    }

    pub(crate) fn are_copies_known(&self) -> bool {
        !matches!(self.copies(), Copies::Unknown)
    }

    pub(crate) fn shares_ranks(&self) -> bool {
        self.shared_ranks().is_some()
    }

    /// The rows' and the columns' positions in the matrix or store.
    pub(super) fn positions(&self) -> (&[u32], &[u32]) {
        (&self.rows, &self.columns)
    }

    /// The number of cells.
    pub(crate) fn size(&self) -> usize {
        self.rows().saturating_mul(self.columns())
    }

    /// The labels, for a job that cannot do without.
    pub(crate) fn required_labels(&self) -> Result<&Labels> {
        self.labels().ok_or_else(|| Error::Argument("the dataset has no labels".into()))
    }

    /// The rows that count, checked to be something to learn from.
    pub(crate) fn learnable(&self) -> Result<Self> {
        self.required_labels()?;
        ensure!(self.columns() > 0, Data, "the dataset has no feature columns");
        ensure!(self.rows() > 0, Data, "the dataset has no rows");
        if self.weights.is_none() && self.forged.is_none() {
            return Ok(self.clone());
        }
        let genuine = self.weighted_rows(false)?;
        let reason = if self.forged.is_some() { "is a forgery, or has" } else { "has" };
        ensure!(genuine.rows() > 0, Data, "every row {reason} a weight of zero");
        Ok(genuine)
    }

    /// The forgeries that count, which [`learnable`](Self::learnable) leaves out.
    pub(crate) fn forgeries(&self) -> Result<Self> {
        self.weighted_rows(true)
    }

    /// The forged or the genuine rows whose weight is above zero.
    fn weighted_rows(&self, forged: bool) -> Result<Self> {
        Ok(Self { forged: None, ..self.select_rows(&self.places_of_weighted(forged)?)? })
    }

    /// The places of those rows.
    pub(crate) fn places_of_weighted(&self, forged: bool) -> Result<Vec<usize>> {
        let counts = |&row: &usize| {
            self.forged().is_some_and(|marks| marks[row]) == forged
                && self.weights().is_none_or(|weights| weights[row] > 0.0)
        };
        buffer::collect((0..self.rows()).filter(counts))
    }

    /// The store behind cells that are not in memory yet.
    pub(crate) fn store(&self) -> Option<&dyn Store> {
        match &self.cells {
            Cells::Resident(_) => None,
            Cells::Stored(store) => Some(store.as_ref()),
        }
    }

    pub(super) fn is_sparse(&self) -> bool {
        matches!(&self.cells, Cells::Resident(matrix) if matrix.as_sparse().is_some())
    }

    /// Whether fetching a few columns costs as much reading as fetching many.
    pub(crate) fn is_stored_by_rows(&self) -> bool {
        self.store().is_some_and(|store| store.order() == Order::RowMajor)
    }

    /// The cells, loaded if they have to be.
    pub(crate) fn panel(&self, exec: &Exec) -> Result<Panel<'a>> {
        self.load(self.rows.clone(), self.columns.clone(), exec)
    }

    /// The cells at `rows` × `columns`.
    pub(super) fn panel_at(&self, rows: &[usize], columns: &[usize], exec: &Exec) -> Result<Panel<'a>> {
        self.load(pick(&self.rows, rows)?, pick(&self.columns, columns)?, exec)
    }

    fn load(&self, rows: Picks, columns: Picks, exec: &Exec) -> Result<Panel<'a>> {
        match &self.cells {
            Cells::Resident(matrix) => Ok(Panel { matrix: matrix.clone(), rows, columns }),
            Cells::Stored(store) => Panel::whole(store.load(&rows, &columns, exec)?),
        }
    }

    /// The same dataset with its cells in memory, for a job that reads them more than once.
    pub(crate) fn resident(&self, exec: &Exec) -> Result<Self> {
        let Panel { matrix, rows, columns } = self.panel(exec)?;
        // Cells that were loaded have new positions.
        let shared_ranks = self.shared_ranks.clone().filter(|_| self.store().is_none());
        Ok(Self { cells: Cells::Resident(matrix), rows, columns, shared_ranks, ..self.clone() })
    }

    fn check_one_a_row(&self, len: usize, what: &str) -> Result<()> {
        ensure!(len == self.rows(), Argument, "{len} {what} for {} rows", self.rows());
        Ok(())
    }

    /// Unnamed numeric features from an `Array2`, a reference to one, or a view.
    ///
    /// ```
    /// use rfms::ndarray::{Array1, Array2};
    /// use rfms::{Dataset, Labels, Monitor, Rows, TrainOptions};
    ///
    /// let y = Array1::from_shape_fn(40, |row| row as i32 % 2);
    /// let x = Array2::from_shape_fn((40, 3), |(row, column)| (100 * (row % 2) + row + column) as f32);
    /// let data = Dataset::from_ndarray(&x)?.with_labels(Labels::from_ndarray(y.view())?)?;
    /// let model = rfms::train(&data, &TrainOptions::default(), &Monitor::default())?;
    ///
    /// let probabilities = model.probabilities_ndarray(Rows::Full(&x.view().try_into()?), 0, &Monitor::default())?;
    /// assert_eq!(probabilities.dim(), (40, 2));
    /// assert!(probabilities[[1, 1]] > 0.9);
    /// # Ok::<(), rfms::Error>(())
    /// ```
    pub fn from_ndarray(features: impl TryInto<Matrix<'a>, Error = Error>) -> Result<Self> {
        Self::new(features.try_into()?)
    }

    /// A copy of the cells.
    pub fn to_ndarray(&self, monitor: &Monitor) -> Result<Array2<f64>> {
        shaped(self.to_rows(monitor)?, self.rows(), self.columns())
    }
}

fn check_positions(positions: &[usize], len: usize, what: &str) -> Result<()> {
    match positions.iter().find(|&&position| position >= len) {
        Some(position) => fail!(Argument, "there is no {what} {position} among {len}"),
        None => Ok(()),
    }
}
