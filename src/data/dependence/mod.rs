//! The one check for rows that depend on each other, and would flatter whatever is measured on held-out rows.
//!
//! It looks at a [`Sketch`] of some columns, within each class. Rows that are like those next to them can be held
//! out in blocks. Rows that were made from others cannot be told from their originals, so they are only reported.

mod blocks;
mod derived;
mod neighbours;
mod repeats;
mod sketch;

use std::fmt;

pub(super) use repeats::oversampled;
use sketch::Sketch;
pub(crate) use sketch::spread_columns;

use super::{Dataset, Labels};
use crate::error::fail;
use crate::exec::{Exec, buffer};
use crate::{Matrix, Order, Result};

#[derive(Clone, Default)]
pub(crate) struct Dependence {
    /// Each row's block, if neighbouring rows are alike.
    pub(super) blocks: Option<Labels>,
    derived: Option<Derived>,
}

/// A finding that many rows were made from others.
#[derive(Clone)]
pub(crate) struct Derived {
    /// Their label, unless they are of many classes.
    class: Option<String>,
    share: f64,
    are_interpolated: bool,
}

impl fmt::Display for Derived {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let class = self.class.as_ref().map_or(String::new(), |label| format!(" of class '{label}'"));
        let how = match self.are_interpolated {
            true => "are interpolated between other rows, as by SMOTE",
            false => "are near-copies of other rows",
        };
        write!(formatter, "about {:.0}% of the rows{class} {how}", 100.0 * self.share)
    }
}

impl Derived {
    pub(crate) const ADVICE: &str =
        "on the original rows, or give groups that keep each with those made from it";

    /// In words, for a finding of [`find_derived_across`].
    pub(crate) fn of_test_rows(&self) -> String {
        let how = if self.are_interpolated { "interpolated from" } else { "near-copies of" };
        format!("many test rows are {how} training rows")
    }
}

impl Dataset<'_> {
    /// The same rows, with their copies and any other dependence known. `ignored` columns do not count.
    pub(crate) fn examined(&self, ignored: &[usize], exec: &Exec) -> Result<Self> {
        if self.dependence().is_some() {
            return Ok(self.clone());
        }
        let data = self.with_copies_found(ignored, exec)?;
        let sketch = Sketch::of(&data, ignored, exec)?;
        // The user's groups say what belongs together.
        let blocks = if data.groups().is_none() { blocks::find(&data, &sketch)? } else { None };
        let derived = derived::find(&sketch, data.groups().or(blocks.as_ref()), 0, exec)?;
        Ok(data.with_dependence(Dependence { blocks, derived }))
    }

    /// The same, for a job that holds out whole classes. Blocks do not matter to it, and groups excuse nothing.
    pub(crate) fn examined_as_people(&self, ignored: &[usize], exec: &Exec) -> Result<Self> {
        if self.dependence().is_some() {
            return Ok(self.clone());
        }
        let derived = derived::find(&Sketch::of(self, ignored, exec)?, None, 0, exec)?;
        if let Some(found) = derived {
            fail!(Data, "{found}, which would flatter a matcher's thresholds; train on the original rows");
        }
        Ok(self.with_copies_found(ignored, exec)?.with_dependence(Dependence::default()))
    }

    /// What [`examined`](Self::examined) found that no division of the rows puts right.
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
