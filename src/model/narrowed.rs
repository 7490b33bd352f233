//! On wide data a forest tests few of its columns. Prediction then reads only those.

use super::binding::BoundRows;
use super::{Inputs, Rows};
use crate::Result;
use crate::exec::Exec;
use crate::serve::Forest;

#[derive(Clone, Debug)]
pub(super) struct Narrowed {
    /// The tested columns within full rows, and within rows of the model's needed columns.
    pub(super) of_full: Inputs,
    pub(super) of_needed: Inputs,
    pub(super) forest: Forest,
}

impl Narrowed {
    /// `None` where it would gain little.
    pub(super) fn new(inputs: &Inputs, forest: Option<&Forest>) -> Result<Option<Self>> {
        let Some(forest) = forest else { return Ok(None) };
        let Some((tested, forest)) = forest.narrowed()? else { return Ok(None) };
        Ok(Some(Self {
            of_full: inputs.select(&tested)?,
            of_needed: Inputs::new(inputs.schema(), tested)?,
            forest,
        }))
    }

    /// Rows are held to all of the model's `inputs`, so that no error depends on what the trees happen to test.
    pub(super) fn bind<'a>(&'a self, inputs: &Inputs, rows: Rows<'a>, exec: &Exec) -> Result<BoundRows<'a>> {
        match rows {
            Rows::Full(_) => self.of_full.bind(rows, exec),
            Rows::Needed(matrix) => {
                inputs.check_needed(matrix.columns())?;
                self.of_needed.bind(Rows::Full(matrix), exec)
            }
            Rows::Table(data) => {
                inputs.check_table(data.schema())?;
                self.of_full.bind(rows, exec)
            }
        }
    }
}
