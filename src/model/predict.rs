//! Predicting one row without allocating, and many on threads.

use super::binding::Bound;
use super::engine::Classifying;
use super::{Guess, Inputs, Model, Rows};
use crate::data::{Batch, Batches, Value};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::lda::Lda;
use crate::plda;
use crate::serve::{Forest, Shares, Votes, Walker};
use crate::{Monitor, Result, Stage};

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
    model: &'a Model,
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
    model: &'a Model,
    probabilities: Shares<'a>,
}

impl<'a> Prediction<'a> {
    /// One for each of the model's classes, in their order. They sum to 1.
    pub fn probabilities(&self) -> &'a [f64] {
        self.probabilities.all
    }

    /// The most probable class or, if the model has a decision threshold, the class that it gives.
    pub fn label(&self) -> Guess {
        self.model.decision.label(self.probabilities)
    }

    /// Fills `top` with the label and then the most probable other classes.
    pub fn top(&self, top: &mut [Guess]) -> Result<()> {
        self.model.check_top(top.len())?;
        self.model.decision.top(self.probabilities, top);
        Ok(())
    }
}

impl<'a> Scorer<'a> {
    fn new(model: &'a Model, rows: usize, wanted: Wanted) -> Result<Self> {
        // A forest sums one row at a time; a linear classifier scores them all at once.
        let runner = match model.engine.classifying()? {
            Classifying::Forest(forest) => {
                let forest = model.as_walked(forest);
                // Calibration gives every class some probability.
                let needs_every_class = model.is_calibrated() && wanted == Wanted::All;
                let votes = Votes::new(forest.classes(), forest.has_sparse_votes() && !needs_every_class)?;
                Runner::Forest(forest, Walker::new(forest, rows)?, votes)
            }
            Classifying::Lda(lda) => Runner::Lda(lda, buffer::table(rows, model.classes.count())?),
        };
        Ok(Self { model, runner, wanted })
    }

    /// Shows `each` the probabilities of each row of `batch`.
    fn predict(&mut self, batch: &Batch, each: &mut dyn FnMut(Shares) -> Result<()>) -> Result<()> {
        let Model { decision, classes, .. } = self.model;
        match &mut self.runner {
            Runner::Forest(forest, walker, votes) => forest.predict(walker, batch, votes, |_, votes| {
                decision.calibrate_votes(votes, if let Wanted::Top(count) = self.wanted { count } else { 0 });
                each(votes.shares())
            }),
            Runner::Lda(lda, probabilities) => {
                let probabilities = &mut probabilities[..batch.rows.len() * classes.count()];
                lda.probabilities(batch.cells, probabilities)?;
                probabilities.chunks_mut(classes.count()).try_for_each(|shares| {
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
        if let Some(narrowed) = &self.scorer.model.narrowed {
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
        self.inputs.forget_unknown_categories(&mut self.cells);
        self.scorer.predict(&Batch::one_row(&mut self.cells), &mut |_| Ok(()))?;
        let probabilities = match &self.scorer.runner {
            Runner::Forest(_, _, votes) => votes.shares(),
            Runner::Lda(_, probabilities) => probabilities[..].into(),
        };
        Ok(Prediction { model: self.scorer.model, probabilities })
    }
}

impl Model {
    /// A predictor for single rows.
    pub fn predictor(&self) -> Result<Predictor<'_>> {
        let inputs = self.inputs_read();
        Ok(Predictor {
            scorer: Scorer::new(self, 1, Wanted::All)?,
            inputs,
            cells: buffer::filled(0.0, inputs.columns().len())?,
        })
    }

    /// Each row's probabilities, row after row. `threads` of 0 is one a core.
    pub fn probabilities(&self, rows: Rows, threads: usize, monitor: &Monitor) -> Result<Vec<f64>> {
        self.predict_batch(rows, Wanted::All, self.classes.count(), threads, monitor, copied)
    }

    /// For each row, its label and then the `count - 1` most probable other classes. `threads` of 0 is one a core.
    pub fn top(&self, rows: Rows, count: usize, threads: usize, monitor: &Monitor) -> Result<Vec<Guess>> {
        self.check_top(count)?;
        self.predict_batch(rows, Wanted::Top(count), count, threads, monitor, |from, top| {
            self.decision.top(from, top);
            Ok(())
        })
    }

    /// Whether few of a row's probabilities are above 0.
    pub(crate) fn is_sparse(&self) -> bool {
        self.forest_size().is_some() && !self.is_calibrated() && self.classes.count() > 100
    }

    /// For each row, the classes whose probability is above 0, with that.
    pub(crate) fn sparse_probabilities(
        &self,
        rows: Rows,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Vec<(usize, f64)>>> {
        self.predict_batch(rows, Wanted::All, 1, threads, monitor, |from, to| {
            let held = from.iter().filter(|held| held.1 > 0.0);
            to[0] = buffer::with_capacity(held.clone().count())?;
            to[0].extend(held);
            Ok(())
        })
    }

    /// The label that follows from one row's probabilities.
    pub fn label_of(&self, probabilities: &[f64]) -> Result<Guess> {
        let mut label = [Guess::default()];
        self.top_of(probabilities, &mut label).map(|()| label[0])
    }

    /// Fills `top` with that label, and then the most probable other classes.
    pub fn top_of(&self, probabilities: &[f64], top: &mut [Guess]) -> Result<()> {
        let (given, classes) = (probabilities.len(), self.classes.count());
        ensure!(given == classes, Argument, "{given} probabilities for {classes} classes");
        self.check_top(top.len())?;
        self.decision.top(probabilities.into(), top);
        Ok(())
    }

    fn predict_batch<T: Clone + Default + Send>(
        &self,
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
        &self,
        rows: Rows,
        wanted: Wanted,
        per_row: usize,
        exec: &Exec,
        fill: impl Fn(Shares, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let classifying = self.engine.classifying()?;
        let bound = self.bind(rows, exec)?;
        let batches = match classifying {
            Classifying::Forest(forest) => {
                let forest = self.as_walked(forest);
                let batches = Batches::for_threads(&bound.panel, forest.rows_at_a_time(), exec);
                if bound.recodes() { batches } else { forest.batches(batches)? }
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

    /// `rows`, as the columns of [`inputs_read`](Self::inputs_read).
    pub(super) fn bind<'a>(&'a self, rows: Rows<'a>, exec: &Exec) -> Result<Bound<'a>> {
        match &self.narrowed {
            Some(narrowed) => narrowed.bind(&self.inputs, rows, exec),
            None => self.inputs.bind(rows, exec),
        }
    }

    /// The model's `forest`, on the columns of [`inputs_read`](Self::inputs_read).
    pub(super) fn as_walked<'a>(&'a self, forest: &'a Forest) -> &'a Forest {
        self.narrowed.as_ref().map_or(forest, |narrowed| &narrowed.forest)
    }

    fn inputs_read(&self) -> &Inputs {
        self.narrowed.as_ref().map_or(&self.inputs, |narrowed| &narrowed.of_full)
    }

    fn work(&self, rows: Rows) -> usize {
        let width = self.inputs_read().columns().len() + self.classes.count();
        rows.count().saturating_mul(10 * self.forest_size().map_or(width, |(trees, _)| trees) + width)
    }

    fn check_top(&self, count: usize) -> Result<()> {
        self.check_predicts()?;
        let classes = self.classes.count();
        ensure!(
            (1..=classes).contains(&count),
            Argument,
            "the top {count} of {classes} classes were asked for"
        );
        Ok(())
    }
}

/// The `fill` that keeps the probabilities as they are.
fn copied(probabilities: Shares, result: &mut [f64]) -> Result<()> {
    result.copy_from_slice(probabilities.all);
    Ok(())
}
