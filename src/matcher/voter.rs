//! Extra trees that vote on whether a row is genuine.

use serde::{Deserialize, Serialize};

use crate::exec::{Exec, buffer};
use crate::forest::{self, Forest, ForestOptions, Recipe};
use crate::plda::MAX_COLUMNS;
use crate::serve;
use crate::{Dataset, Labels, Matrix, Order, Result};

/// The trees of a person's forest. Its threshold lies far out in the votes, which takes many.
const TREES: usize = 400;
/// Added to both shares of the vote, so that a unanimous one has finite odds.
const VOTE_SMOOTHING: f64 = 0.01;
/// The most values in a row that is voted on.
pub(super) const MAX_INPUTS: usize = MAX_COLUMNS + 1;

const _: () = assert!(MAX_INPUTS <= serve::MOST_LONE_COLUMNS);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Voter {
    forest: Forest,
}

/// Rows for a voter to learn from.
#[derive(Default)]
pub(super) struct Examples {
    cells: Vec<f32>,
    is_genuine: Vec<i64>,
}

impl Examples {
    pub(super) fn push(&mut self, row: &[f32], is_genuine: bool) -> Result<()> {
        buffer::reserve(&mut self.cells, row.len())?;
        self.cells.extend_from_slice(row);
        buffer::push(&mut self.is_genuine, is_genuine.into())
    }

    pub(super) fn has_both_kinds(&self) -> bool {
        self.is_genuine.contains(&0) && self.is_genuine.contains(&1)
    }
}

impl Voter {
    /// There are `examples` of both kinds.
    pub(super) fn fit(examples: &Examples, options: &ForestOptions, seed: u64, exec: &Exec) -> Result<Self> {
        let rows = examples.is_genuine.len();
        let data =
            Dataset::new(Matrix::new(&examples.cells, rows, examples.cells.len() / rows, Order::RowMajor)?)?;
        let data = data.with_labels(Labels::from_integers(&examples.is_genuine)?)?;
        let mut options = options.clone();
        options.growth.n_trees.get_or_insert(TREES);
        let recipe = Recipe { options: &options, extra_trees: true, tuned: false, out_of_bag: false, seed };
        Ok(Self { forest: forest::fit(&data, recipe, exec)?.forest })
    }

    /// Whether one from a file takes rows of so many values.
    pub(super) fn takes(&self, inputs: usize) -> bool {
        self.forest.columns() == inputs && self.forest.classes() == 2
    }

    /// The log odds that a row is genuine.
    pub(super) fn vote(&self, row: &[f32]) -> f64 {
        let cells = &mut [0.0; MAX_INPUTS][..row.len()];
        for (cell, &value) in cells.iter_mut().zip(row) {
            *cell = value.into();
        }
        let shares = serve::predict_two_classes(&self.forest, cells);
        libm::log((shares[1] + VOTE_SMOOTHING) / (shares[0] + VOTE_SMOOTHING))
    }
}
