//! Binary matrices: NumPy and HDF5.

mod encoding;
pub(super) mod hdf5;
pub(super) mod npy;
pub(super) mod npz;
mod packed;

use std::collections::BTreeMap;

use super::read::Table;
use super::roles::Columns;
use super::{Expected, ReadOptions};
use crate::error::ensure;
use crate::{Dataset, Labels, Result};

/// A matrix, with what its file keeps beside it.
pub(super) struct Arrays {
    cells: Dataset<'static>,
    names: Option<Vec<String>>,
    labels: Option<Labels>,
    forged: Option<Labels>,
}

impl Arrays {
    pub(super) fn into_table(self, options: &ReadOptions, expected: Option<Expected>) -> Result<Table> {
        let (rows, count) = (self.cells.rows(), self.cells.columns());
        let names = self.names.as_ref().map_or(count, Vec::len);
        let labels = self.labels.as_ref().map_or(rows, |labels| labels.indexes().len());
        ensure!(names == count, Format, "there are {names} names for {count} columns");
        ensure!(labels == rows, Format, "there are {labels} labels for {rows} rows");
        let marks = self.forged.as_ref().map_or(rows, |marks| marks.indexes().len());
        ensure!(marks == rows, Format, "there are {marks} marks of forgery for {rows} rows");
        ensure!(options.categorical.is_empty(), Argument, "--categorical applies only to text tables");
        let columns = Columns::new(self.names, count, options, expected)?;
        Ok(Table {
            cells: self.cells,
            columns,
            texts: BTreeMap::new(),
            labels: self.labels,
            forged: self.forged,
        })
    }
}
