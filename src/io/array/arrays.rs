//! What the array formats hold, as a table.

use std::collections::BTreeMap;

use crate::data::text::make_canonical;
use crate::error::ensure;
use crate::io::expected::Expected;
use crate::io::options::ReadOptions;
use crate::io::roles::FileColumns;
use crate::io::table::{FileTable, RowAnnotations};
use crate::{Dataset, Result};

/// A matrix, with what its file keeps beside it.
pub(in crate::io) struct Arrays {
    pub(super) cells: Dataset<'static>,
    pub(super) names: Option<Vec<String>>,
    pub(super) lists: RowAnnotations,
}

impl Arrays {
    pub(in crate::io) fn into_table(
        mut self,
        options: &ReadOptions,
        expected: Option<Expected>,
    ) -> Result<FileTable> {
        let (rows, count) = (self.cells.rows(), self.cells.columns());
        let names = self.names.as_ref().map_or(count, Vec::len);
        let labels = self.lists.labels.as_ref().map_or(rows, |labels| labels.indexes().len());
        let advice = |fits: bool| if fits { "; see `transpose`" } else { "" };
        ensure!(
            names == count,
            Format,
            "there are {names} names for {count} columns{}",
            advice(names == rows)
        );
        ensure!(
            labels == rows,
            Format,
            "there are {labels} labels for {rows} rows{}",
            advice(labels == count)
        );
        let marks = self.lists.forged.as_ref().map_or(rows, |marks| marks.indexes().len());
        ensure!(marks == rows, Format, "there are {marks} marks of forgery for {rows} rows");
        ensure!(
            options.categorical.is_empty() || expected.is_some(),
            Option,
            "`categorical` applies only to text tables, and this file holds arrays"
        );
        make_canonical(self.names.as_deref_mut().unwrap_or_default());
        let mut columns = FileColumns::new(self.names, count, options, expected)?;
        if let Some(expected) = expected {
            columns.follow(expected, false)?;
        }
        Ok(FileTable { cells: self.cells, columns, texts: BTreeMap::new(), lists: self.lists })
    }
}
