//! The validation curve: how well the first columns of a ranking classify rows that took no part in it.
//!
//! Two classifiers score each size, and the better one counts: a linear discriminant, which makes the most
//! of many weak columns, and a forest, which sees interactions and categories.

use super::CurvePoint;
use super::constants::RIDGE;
use super::job::{Job, Stream};
use super::linear::{Moments, Scale};
use super::method::rank;
use crate::Result;
use crate::data::{Batches, ClassOrder, ColumnKind, Dataset, Folds, Panel};
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, Stage, buffer};
use crate::forest::{self, ClassWeights, ForestOptions, ImbalanceThreshold, Recipe};
use crate::linalg::whitening;
use crate::metrics::{are_enough_rows, standard_error};
use crate::serve::{self, Forest, Votes, Walker};
use crate::tree::GrowthOptions;

const FOLDS: usize = 5;
/// Before folds stop early, every class must have been held out, or this many, which are a fair sample of the rest.
const ENOUGH_CLASSES: usize = 100;
/// The most columns that the curve goes to.
const MOST_COLUMNS: usize = 1024;
/// The forest's trees. It only has to show where it beats the discriminant.
const TREES: usize = 32;
/// From so many columns on, a forest that is this far behind the discriminant does not catch up.
const EARLY_STOP: (usize, f64) = (32, 0.03);

#[derive(Default)]
pub(super) struct Curve {
    /// Empty if no rows could be held out.
    pub(super) points: Vec<CurvePoint>,
    /// The balanced accuracy of guessing, and its standard error on these rows.
    pub(super) chance: (f64, f64),
}

/// For one classifier: for each size, each class's held-out rows that it got right.
type Hits = Vec<Vec<u32>>;

/// The curve up to `size` columns. Each fold screens anew.
pub(super) fn measure(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Curve> {
    let count = Folds::most(data)?.min(FOLDS);
    if count < 2 {
        return Ok(Curve::default());
    }
    let folds = Folds::for_estimate(data, count, &mut job.stream(Stream::Folds, &[]))?;
    let sizes = sizes(job.forced.len(), size.min(data.columns() - job.excluded.len()).min(MOST_COLUMNS));
    let mut held = buffer::filled(0, data.required_labels()?.classes().count())?;
    let present = data.required_labels()?.counts()?.into_iter().filter(|&rows| rows > 0).count();
    let classes_needed = present.min(ENOUGH_CLASSES);
    let no_hits = buffer::filled(buffer::filled(0, held.len())?, sizes.len())?;
    let (mut linear, mut forest) = (no_hits.clone(), no_hits);
    for fold in 0..folds.count() {
        let (job, (training, test)) = (job.for_part(Stream::Folds, fold), folds.split(fold)?);
        let columns = rank(&data.select_rows(&training)?, sizes[sizes.len() - 1], &job, exec)?.columns();
        if !columns.is_empty() {
            let selected = data.select_columns(&columns)?.resident(exec)?;
            let fold_data = ScreenedFold {
                training: selected.select_rows(&training)?,
                test: selected.select_rows(&test)?,
                sizes: &sizes,
            };
            fold_data.truth()?.iter().for_each(|&class| held[class as usize] += 1);
            fold_data.test_discriminant(&mut linear, exec)?;
            fold_data.test_forest(
                &mut forest,
                |size| mean_recall(&linear[size], &held),
                &held,
                job.seed,
                exec,
            )?;
        }
        if are_enough_rows(&held, classes_needed) {
            break;
        }
    }
    let classes = tested(&held).count() as f64;
    let points = sizes.iter().zip(linear.iter().zip(&forest)).filter(|_| classes > 0.0).map(
        |(&columns, (linear, forest))| {
            let balanced_accuracy = mean_recall(linear, &held).max(mean_recall(forest, &held));
            CurvePoint {
                columns,
                balanced_accuracy,
                standard_error: standard_error(tested(&held), balanced_accuracy),
            }
        },
    );
    Ok(Curve {
        points: points.collect(),
        chance: (1.0 / classes, standard_error(tested(&held), 1.0 / classes)),
    })
}

/// 1, 2, 3, 4, 6, 8, 12 and so on, from `least` up to `most`, which is the last.
fn sizes(least: usize, most: usize) -> Vec<usize> {
    let steps =
        std::iter::successors(Some(1_usize), |&size| Some(size + (1 << size.ilog2().saturating_sub(1))));
    steps.take_while(|&size| size < most).filter(|&size| size >= least).chain([most]).collect()
}

/// The held-out rows of each class that has any.
fn tested(held: &[u32]) -> impl Iterator<Item = u32> + Clone {
    held.iter().copied().filter(|&rows| rows > 0)
}

fn mean_recall(hits: &[u32], held: &[u32]) -> f64 {
    let recalls = hits
        .iter()
        .zip(held)
        .filter(|(_, rows)| **rows > 0)
        .map(|(&hits, &rows)| f64::from(hits) / f64::from(rows));
    recalls.clone().sum::<f64>() / recalls.count() as f64
}

/// One fold, with its columns in the order of its own ranking.
struct ScreenedFold<'a> {
    training: Dataset<'a>,
    test: Dataset<'a>,
    sizes: &'a [usize],
}

impl ScreenedFold<'_> {
    fn truth(&self) -> Result<&[u32]> {
        Ok(self.test.required_labels()?.indexes())
    }

    /// Whitening the columns in their order makes each prefix's distances a part of the next one's.
    fn test_discriminant(&self, hits: &mut Hits, exec: &Exec) -> Result<()> {
        exec.stage(Stage::Validating, self.test.rows())?;
        let order = ClassOrder::new(self.training.required_labels()?.indexes())?;
        let training = self.training.select_rows(&order.rows)?;
        let scaled = training.panel(exec)?.map_columns(
            exec,
            || (),
            |(), column, values| {
                let scale = Scale::of(values, training.schema().kind(column) != ColumnKind::Number);
                Ok((scale, scale.apply(values)?))
            },
        )?;
        let test = self.test.panel(exec)?.map_columns(
            exec,
            || (),
            |(), column, values| scaled[column].0.apply(values),
        )?;
        let columns = buffer::collect(scaled.iter().map(|(_, values)| values.as_slice()))?;
        let Moments { means, within } = Moments::of(&columns, training.weights(), &order, exec)?;
        let width = columns.len();
        let of_column = |column: usize| buffer::collect(means.iter().skip(column).step_by(width).copied());
        let means = (0..width).map(of_column).collect::<Result<Vec<_>>>()?;

        let ridged = |i: usize, j: usize| within[i * width + j] + if i == j { RIDGE } else { 0.0 };
        let transform = whitening(width, &ridged, exec)?;
        let means = whitened(&means, &transform, exec)?;
        let test = whitened(&test, &transform, exec)?;

        let truth = self.truth()?;
        let verdicts = exec.map(
            truth.len(),
            || buffer::filled(0.0_f32, order.ends.len()),
            |distances, row| {
                distances.fill(0.0);
                let (mut right, mut columns) = (0_u64, means.iter().zip(&test).enumerate().peekable());
                for (index, &size) in self.sizes.iter().enumerate() {
                    while let Some((_, (means, values))) = columns.next_if(|&(column, _)| column < size) {
                        let value = values[row];
                        distances
                            .iter_mut()
                            .zip(means)
                            .for_each(|(distance, mean)| *distance += (value - mean) * (value - mean));
                    }
                    right |= u64::from(
                        order.ends[first_best(distances.iter().map(|&it| -f64::from(it)))].0 == truth[row],
                    ) << index;
                }
                exec.advance(1).map(|()| right)
            },
        )?;
        for (right, &class) in verdicts.iter().zip(truth) {
            hits.iter_mut()
                .enumerate()
                .for_each(|(index, hits)| hits[class as usize] += (right >> index & 1) as u32);
        }
        Ok(())
    }

    /// Stops once it has fallen well behind the discriminant, whose accuracy is given by a size's index.
    fn test_forest(
        &self,
        hits: &mut Hits,
        discriminant_accuracy: impl Fn(usize) -> f64,
        held: &[u32],
        seed: u64,
        exec: &Exec,
    ) -> Result<()> {
        let growth = GrowthOptions { n_trees: Some(TREES), ..GrowthOptions::default() };
        let options = balanced(&self.training, ForestOptions { growth, ..ForestOptions::default() })?;
        let recipe = Recipe { options: &options, extra_trees: false, tuned: false, out_of_bag: false, seed };
        for (index, &size) in self.sizes.iter().enumerate() {
            let columns = buffer::collect(0..size.min(self.training.columns()))?;
            let forest = forest::fit(&self.training.select_columns(&columns)?, recipe, exec)?.forest;
            let predicted = predict(&forest, &self.test.select_columns(&columns)?.panel(exec)?, exec)?;
            for (predicted, &class) in predicted.into_iter().zip(self.truth()?) {
                hits[index][class as usize] += u32::from(predicted == class as usize);
            }
            if size >= EARLY_STOP.0
                && mean_recall(&hits[index], held) < discriminant_accuracy(index) - EARLY_STOP.1
            {
                break;
            }
        }
        Ok(())
    }
}

/// Leaves large enough to hold several draws of the rarest class's rows, which balancing repeats.
fn balanced(training: &Dataset, mut options: ForestOptions) -> Result<ForestOptions> {
    let sizes = training.required_labels()?.counts()?.into_iter().filter(|&rows| rows > 0);
    let repeats = training.rows() / sizes.clone().count() / sizes.min().unwrap_or(1);
    options.growth.min_samples_leaf =
        Some(if repeats > 1 { (3 * repeats).min(training.rows() / 16).max(1) } else { 1 });
    (options.class_weights, options.imbalance_threshold) = (ClassWeights::Balanced, ImbalanceThreshold::Off);
    Ok(options)
}

/// `columns` times the upper triangular `transform` of [`whitening`].
fn whitened(columns: &[Vec<f32>], transform: &[f64], exec: &Exec) -> Result<Vec<Vec<f32>>> {
    exec.map(
        columns.len(),
        || Ok(()),
        |(), last| {
            let mut sums = buffer::filled(0.0, columns[last].len())?;
            vectorized!(Kernels::chosen(), _simd => {
                for (column, &factor) in columns[..=last].iter().zip(&transform[last * columns.len()..]) {
                    for (sum, value) in sums.iter_mut().zip(column) {
                        *sum += factor as f32 * value;
                    }
                }
            });
            Ok(sums)
        },
    )
}

fn predict(forest: &Forest, panel: &Panel, exec: &Exec) -> Result<Vec<usize>> {
    let batches = forest.batches(Batches::for_threads(panel, forest.rows_at_a_time(), exec))?;
    let mut predicted = buffer::filled(0, panel.rows())?;
    exec.stage(Stage::Validating, panel.rows())?;
    batches.run(
        predicted.chunks_mut(batches.size()),
        || {
            Ok((
                Walker::new(forest, batches.dense_rows())?,
                Votes::new(forest.classes(), forest.has_sparse_votes())?,
            ))
        },
        |(walker, votes), batch, classes| {
            serve::predict(forest, walker, &batch, votes, |row, votes| {
                classes[row] = votes.shares().most_probable(None).0;
                Ok(())
            })?;
            exec.advance(batch.rows.len())
        },
        exec,
    )?;
    Ok(predicted)
}

fn first_best(values: impl Iterator<Item = f64>) -> usize {
    values
        .enumerate()
        .fold((0, f64::NEG_INFINITY), |best, other| if other.1 > best.1 { other } else { best })
        .0
}
