//! Predicting one row without allocating, and many on threads.

use super::binding::{BoundRows, forget_unknown_categories};
use super::decision::{DecisionRule, Guess};
use super::engine::Classifying;
use super::inputs::{Inputs, Rows};
use super::narrowed::Narrowed;
use crate::data::{Batch, Batches, Value};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::lda::Lda;
use crate::plda;
use crate::serve::{self, Forest, Shares, Votes, Walker};
use crate::{Monitor, Result, Stage};

/// The parts of a model that prediction needs.
#[derive(Clone, Copy)]
pub(crate) struct Inference<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) classes: usize,
    pub(super) decision: &'a DecisionRule,
    /// Of a forest that was narrowed, the narrow form.
    pub(super) classifying: Classifying<'a>,
    pub(super) narrowed: Option<&'a Narrowed>,
}

/// One thread's means to predict single rows: no call allocates, locks or starts a thread.
/// Any number of predictors may share a model.
pub struct Predictor<'a> {
    scorer: Scorer<'a>,
    /// The columns that the cells hold.
    inputs: &'a Inputs,
    cells: Vec<f64>,
}

/// One thread's means to turn rows of cells into probabilities.
struct Scorer<'a> {
    model: Inference<'a>,
    runner: Runner<'a>,
    wanted: Wanted,
}

/// The probabilities that a caller reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    All,
    /// The positive class's, and those of so many most probable classes.
    Top(usize),
}

/// An engine, with its buffers.
enum Runner<'a> {
    Forest(&'a Forest, Walker, Votes),
    Lda(&'a Lda, Vec<f64>),
}

/// The result for one row.
#[derive(Clone, Copy)]
pub struct Prediction<'a> {
    decision: &'a DecisionRule,
    probabilities: Shares<'a>,
}

impl<'a> Prediction<'a> {
    /// One for each of the model's classes, in their order. They sum to 1.
    pub fn probabilities(&self) -> &'a [f64] {
        self.probabilities.all
    }

    /// The most probable class or, if the model has a decision threshold, the class that it gives.
    pub fn label(&self) -> Guess {
        self.decision.label(self.probabilities)
    }

    /// Fills `top` with the label and then the most probable other classes.
    pub fn top(&self, top: &mut [Guess]) -> Result<()> {
        check_top(top.len(), self.probabilities.all.len())?;
        self.decision.top(self.probabilities, top);
        Ok(())
    }
}

impl<'a> Scorer<'a> {
    fn new(model: Inference<'a>, rows: usize, wanted: Wanted) -> Result<Self> {
        // A forest sums one row at a time; a linear classifier scores them all at once.
        let runner = match model.classifying {
            Classifying::Forest(forest) => {
                // Calibration gives every class some probability.
                let needs_every_class = model.decision.calibration.is_some() && wanted == Wanted::All;
                let votes = Votes::new(forest.classes(), forest.has_sparse_votes() && !needs_every_class)?;
                Runner::Forest(forest, Walker::new(forest, rows)?, votes)
            }
            Classifying::Lda(lda) => Runner::Lda(lda, buffer::table(rows, model.classes)?),
        };
        Ok(Self { model, runner, wanted })
    }

    /// Shows `each` the probabilities of each row of `batch`.
    fn predict(&mut self, batch: &Batch, each: &mut dyn FnMut(Shares) -> Result<()>) -> Result<()> {
        let Inference { decision, classes, .. } = self.model;
        match &mut self.runner {
            Runner::Forest(forest, walker, votes) => {
                serve::predict(forest, walker, batch, votes, |_, votes| {
                    decision
                        .calibrate_votes(votes, if let Wanted::Top(count) = self.wanted { count } else { 0 });
                    each(votes.shares())
                })
            }
            Runner::Lda(lda, probabilities) => {
                let probabilities = &mut probabilities[..batch.rows.len() * classes];
                lda.probabilities(batch.cells, probabilities)?;
                probabilities.chunks_mut(classes).try_for_each(|shares| {
                    decision.calibrate(shares);
                    each(shares[..].into())
                })
            }
        }
    }
}

impl Predictor<'_> {
    /// Predicts a row that has all the columns of the training data.
    #[inline]
    pub fn full_row<T: Value>(&mut self, row: &[T]) -> Result<Prediction<'_>> {
        self.inputs.check_full(row.len())?;
        self.picked_row(row, self.inputs.columns())
    }

    /// Predicts a row of just the columns that the model needs, in their order.
    #[inline]
    pub fn needed_row<T: Value>(&mut self, row: &[T]) -> Result<Prediction<'_>> {
        self.scorer.model.inputs.check_needed(row.len())?;
        if let Some(narrowed) = self.scorer.model.narrowed {
            return self.picked_row(row, narrowed.of_needed.columns());
        }
        for (cell, value) in self.cells.iter_mut().zip(row) {
            *cell = value.to_f64();
        }
        self.one_row()
    }

    #[inline]
    fn picked_row<T: Value>(&mut self, row: &[T], columns: &[usize]) -> Result<Prediction<'_>> {
        for (cell, &column) in self.cells.iter_mut().zip(columns) {
            *cell = row[column].to_f64();
        }
        self.one_row()
    }

    fn one_row(&mut self) -> Result<Prediction<'_>> {
        forget_unknown_categories(self.inputs.schema(), &mut self.cells);
        self.scorer.predict(&Batch::one_row(&mut self.cells), &mut |_| Ok(()))?;
        let probabilities = match &self.scorer.runner {
            Runner::Forest(_, _, votes) => votes.shares(),
            Runner::Lda(_, probabilities) => probabilities[..].into(),
        };
        Ok(Prediction { decision: self.scorer.model.decision, probabilities })
    }
}

impl<'a> Inference<'a> {
    pub(super) fn predictor(self) -> Result<Predictor<'a>> {
        let inputs = self.inputs_read();
        Ok(Predictor {
            scorer: Scorer::new(self, 1, Wanted::All)?,
            inputs,
            cells: buffer::filled(0.0, inputs.columns().len())?,
        })
    }

    /// [`predict_rows`](Self::predict_rows), on threads of its own.
    pub(super) fn predict_batch<T: Clone + Default + Send>(
        self,
        rows: Rows,
        wanted: Wanted,
        per_row: usize,
        threads: usize,
        monitor: &Monitor,
        fill: impl Fn(Shares, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        Exec::run(threads, self.work(rows), monitor, |exec| {
            self.predict_rows(rows, wanted, per_row, exec, fill)
        })
    }

    /// Has `fill` turn each row's probabilities into `per_row` results.
    pub(crate) fn predict_rows<T: Clone + Default + Send>(
        self,
        rows: Rows,
        wanted: Wanted,
        per_row: usize,
        exec: &Exec,
        fill: impl Fn(Shares, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let bound = self.bind(rows, exec)?;
        let batches = match self.classifying {
            Classifying::Forest(forest) => {
                bound.sparse_if_possible(Batches::for_threads(&bound.panel, forest.rows_at_a_time(), exec))?
            }
            Classifying::Lda(_) => Batches::for_threads(&bound.panel, plda::BATCH, exec),
        };
        let mut results = buffer::table(rows.count(), per_row)?;
        exec.stage(Stage::Predicting, rows.count())?;
        batches.run(
            results.chunks_mut(batches.size() * per_row),
            || Scorer::new(self, batches.dense_rows(), wanted),
            |scorer, batch, results| {
                bound.recode(batch.cells);
                let mut results = results.chunks_exact_mut(per_row);
                scorer.predict(&batch, &mut |probabilities| {
                    results.next().map_or(Ok(()), |out| fill(probabilities, out))
                })?;
                exec.advance(batch.rows.len())
            },
            exec,
        )?;
        Ok(results)
    }

    /// `rows`, as the columns that the classifier reads.
    pub(super) fn bind(self, rows: Rows<'a>, exec: &Exec) -> Result<BoundRows<'a>> {
        match self.narrowed {
            Some(narrowed) => narrowed.bind(self.inputs, rows, exec),
            None => self.inputs.bind(rows, exec),
        }
    }

    fn inputs_read(self) -> &'a Inputs {
        self.narrowed.map_or(self.inputs, |narrowed| &narrowed.of_full)
    }

    fn work(self, rows: Rows) -> usize {
        let width = self.inputs_read().columns().len() + self.classes;
        let steps = if let Classifying::Forest(forest) = self.classifying { forest.trees() } else { width };
        rows.count().saturating_mul(10 * steps + width)
    }
}

pub(super) fn check_top(count: usize, classes: usize) -> Result<()> {
    ensure!((1..=classes).contains(&count), Argument, "the top {count} of {classes} classes were asked for");
    Ok(())
}
