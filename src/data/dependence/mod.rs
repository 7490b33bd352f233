//! The one check for rows that depend on each other, and would flatter whatever is measured on held-out rows.
//!
//! It looks at a [`Sketch`] of some columns, within each class. Rows that are like those next to them can be held
//! out in blocks. Rows that were made from others cannot be told from their originals, so they are only reported.

mod blocks;
mod derived;
mod neighbours;
mod sketch;

use sketch::Sketch;
pub(crate) use sketch::spread_columns;

use super::findings::{Dependence, Derived};
use super::{Dataset, Labels, copies};
use crate::error::fail;
use crate::exec::{Exec, buffer};
use crate::{Matrix, Order, Result};

/// The same rows, with their copies and any other dependence known. `ignored` columns do not count.
pub(crate) fn examined<'a>(data: &Dataset<'a>, ignored: &[usize], exec: &Exec) -> Result<Dataset<'a>> {
    if data.dependence().is_some() {
        return Ok(data.clone());
    }
    let data = copies::marked(data, ignored, exec)?;
    let sketch = Sketch::of(&data, ignored, exec)?;
    // The user's groups say what belongs together.
    let blocks = if data.groups().is_none() { blocks::find(&data, &sketch)? } else { None };
    let derived = derived::find(&sketch, data.groups().or(blocks.as_ref()), 0, exec)?;
    Ok(data.with_dependence(Dependence { blocks, derived }))
}

/// The same, for a job that holds out whole classes. Blocks do not matter to it, and groups excuse nothing.
pub(crate) fn examined_as_people<'a>(
    data: &Dataset<'a>,
    ignored: &[usize],
    exec: &Exec,
) -> Result<Dataset<'a>> {
    if data.dependence().is_some() {
        return Ok(data.clone());
    }
    let derived = derived::find(&Sketch::of(data, ignored, exec)?, None, 0, exec)?;
    if let Some(found) = derived {
        fail!(Data, "{found}, which would flatter a matcher's thresholds; train on the original rows");
    }
    Ok(copies::marked(data, ignored, exec)?.with_dependence(Dependence::default()))
}

/// Whether the last `tested` of the rows in `cells` were made from those before them, or those from these.
pub(crate) fn find_derived_across(
    cells: Vec<f64>,
    labels: Labels,
    tested: usize,
    exec: &Exec,
) -> Result<Option<Derived>> {
    let (rows, trained) = (labels.indexes().len(), labels.indexes().len() - tested);
    let columns = cells.len() / rows;
    let data = Dataset::new(Matrix::from_vec(cells, rows, columns, Order::RowMajor)?)?.with_labels(labels)?;
    let sides = buffer::collect((0..rows).map(|row| i64::from(row >= trained)))?;
    derived::find(&Sketch::of(&data, &[], exec)?, Some(&Labels::from_integers(&sides)?), trained, exec)
}
