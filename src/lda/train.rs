//! Training. The squashing, the shrinkage and the number of axes are chosen by how well held-out rows are classified:
//! telling known classes apart takes fewer axes than leaving room for new people.

use super::{KnownClasses, Lda, class_matrix, posterior, score_classes};
use crate::data::Folds;
use crate::exec::{Exec, buffer, random};
use crate::matcher::MatcherOptions;
use crate::plda::{
    Axes, BATCH, ColumnCurve, Estimator, LEADING_AXES, Parameters, Plda, RandomStream, Statistics, Subspace,
    TrainingSet, Transform,
};
use crate::{Dataset, Result};

/// The shrinkages that are tried, the usual best first. Many weak columns want the last.
const SHRINKAGES: [f64; 5] = [0.3, 0.02, 0.1, 0.6, 0.9];
/// The softmax temperatures that are tried. Likelihood ratios from many axes are very overconfident, so they
/// reach high.
const TEMPERATURES: [f64; 12] = [1.0, 0.8, 1.2, 1.5, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0, 1e3, 1e4];
/// People often have only four rows, and each fold then holds out one.
const FOLDS: usize = 4;
/// Folds are scored until they have given this many probes, and none gives more. They measure an accuracy to one
/// point.
const PROBES: usize = 2_000;
/// The wrong classes of a probe that its loss takes into account. The others have next to no probability.
const RIVALS: usize = 7;
/// Squashing that bends hardly at all, or soon.
const CURVES: [ColumnCurve; 2] = [ColumnCurve::NEARLY_STRAIGHT, ColumnCurve::Squash(1.25)];

#[derive(Clone, Copy, Debug)]
struct LdaSettings {
    curve: ColumnCurve,
    shrinkage: f64,
    axis_count: usize,
    temperature: f64,
}

/// Trains on the `columns` of `data`.
pub(crate) fn fit(
    data: &Dataset,
    columns: Vec<usize>,
    options: &MatcherOptions,
    seed: u64,
    exec: &Exec,
) -> Result<Lda> {
    let training_set = TrainingSet::load(data, columns, seed, exec)?;
    let LdaSettings { curve, shrinkage, axis_count, temperature } =
        choose(&training_set, options, seed, exec)?;
    let transform = Transform::new(&training_set.marginals, curve);
    let table = transform.table(&training_set.cells, exec)?;
    let statistics = statistics(&training_set, &table, &training_set.weights, exec)?;
    let axes = Estimator::new(&statistics, curve, exec)?
        .discriminant_subspace(shrinkage, exec)?
        .keep(axis_count, exec)?;
    let plda = model(transform, axes, shrinkage)?;

    let Statistics { samples: rows, class_weights: weights, .. } = statistics;
    let mut means = buffer::table(rows.len(), plda.axis_count())?;
    plda.project(&statistics.means, &mut means);
    (plda, KnownClasses { means, rows, weights, temperature }).try_into()
}

fn statistics(of: &TrainingSet, transformed: &[f32], weights: &[f64], exec: &Exec) -> Result<Statistics> {
    Statistics::of_rows(transformed, of.labels.indexes(), of.labels.classes().count(), weights, exec)
}

fn model(transform: Transform, axes: Axes, shrinkage: f64) -> Result<Plda> {
    Parameters { transform, axes, shrinkage, normalises_length: false }.try_into()
}

/// Searches the number of axes coarsely, then the curve, then the shrinkage, then the number of axes finely.
fn choose(
    training_set: &TrainingSet,
    options: &MatcherOptions,
    seed: u64,
    exec: &Exec,
) -> Result<LdaSettings> {
    let shrinkages = options.shrinkage.map_or(SHRINKAGES.to_vec(), |given| vec![given]);
    let holdouts = holdouts(training_set, seed, exec)?;
    if holdouts.is_empty() {
        let axis_count = options.rank.unwrap_or(LEADING_AXES);
        return Ok(LdaSettings { curve: CURVES[0], shrinkage: shrinkages[0], axis_count, temperature: 1.0 });
    }
    let validation = |&curve| TransformedFolds::new(training_set, curve, &holdouts, exec);
    let validations = CURVES.iter().map(validation).collect::<Result<Vec<_>>>()?;
    let axis_counts = |from: f64, to: f64, step: f64| match options.rank {
        Some(given) => vec![given],
        None => falling_axis_counts(from, to, step),
    };
    let better = |a: ScoredSettings, b: ScoredSettings| if b.loss < a.loss { b } else { a };

    let coarse = validations[0].best(shrinkages[0], &axis_counts(LEADING_AXES as f64, 1.0, 1.5), exec)?;
    let axis_count = coarse.settings.axis_count;
    let mut best = better(coarse, validations[1].best(shrinkages[0], &[axis_count], exec)?);
    let validation = &validations[usize::from(best.settings.curve != CURVES[0])];
    for &shrinkage in &shrinkages[1..] {
        best = better(best, validation.best(shrinkage, &[axis_count], exec)?);
    }
    let fine = axis_counts(axis_count as f64 * 1.5, axis_count as f64 / 1.5, 1.1);
    Ok(validation.best(best.settings.shrinkage, &fine, exec)?.settings)
}

fn falling_axis_counts(from: f64, to: f64, step: f64) -> Vec<usize> {
    let axis_counts = std::iter::successors(Some(from), |axis_count| Some(axis_count / step))
        .take_while(|&axis_count| axis_count >= to);
    axis_counts.map(|axis_count| (axis_count.round() as usize).clamp(1, LEADING_AXES)).collect()
}

/// The position of the first lowest loss.
fn lowest(losses: impl Iterator<Item = f64>) -> usize {
    losses.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(position, _)| position)
}

/// One fold's division of the rows.
struct Holdout {
    /// The rows' weights, with 0 for the fold's own.
    training_weights: Vec<f64>,
    /// Rows of the fold whose classes are also among the rest.
    probes: Vec<usize>,
}

fn holdouts(training_set: &TrainingSet, seed: u64, exec: &Exec) -> Result<Vec<Holdout>> {
    let (labels, classes) = (training_set.labels.indexes(), training_set.labels.classes().count());
    let count = Folds::most(&training_set.data)?.min(FOLDS);
    if count < 2 {
        return Ok(Vec::new());
    }
    let random = &mut RandomStream::Rows.stream(seed);
    let folds = Folds::new(&training_set.data, count, random)?;
    let order = random::permutation(random, labels.len())?;

    let mut holdouts: Vec<Holdout> = Vec::new();
    for fold in 0..count {
        exec.check_for(labels.len())?;
        let mut training_weights = buffer::collect(training_set.weights.iter().copied())?;
        for row in folds.split(fold)?.1 {
            training_weights[row] = 0.0;
        }
        let is_held = |row: usize| training_weights[row] == 0.0;
        let mut is_known = buffer::filled(false, classes)?;
        for (row, &class) in labels.iter().enumerate() {
            is_known[class as usize] |= !is_held(row);
        }
        let probes = order.iter().copied().filter(|&row| is_held(row) && is_known[labels[row] as usize]);
        let probes = buffer::collect(probes.take(PROBES))?;
        if !probes.is_empty() {
            holdouts.push(Holdout { training_weights, probes });
        }
        if holdouts.iter().map(|holdout| holdout.probes.len()).sum::<usize>() >= PROBES {
            break;
        }
    }
    Ok(holdouts)
}

struct ScoredSettings {
    loss: f64,
    settings: LdaSettings,
}

/// The folds, transformed by one curve.
struct TransformedFolds {
    curve: ColumnCurve,
    transform: Transform,
    folds: Vec<RowFold>,
}

impl TransformedFolds {
    fn new(
        training_set: &TrainingSet,
        curve: ColumnCurve,
        holdouts: &[Holdout],
        exec: &Exec,
    ) -> Result<Self> {
        let transform = Transform::new(&training_set.marginals, curve);
        let table = transform.table(&training_set.cells, exec)?;
        let folds = holdouts.iter().map(|holdout| RowFold::new(training_set, &table, curve, holdout, exec));
        Ok(Self { curve, folds: folds.collect::<Result<_>>()?, transform })
    }

    /// The best of `axis_counts`, which fall, at its best temperature.
    fn best(&self, shrinkage: f64, axis_counts: &[usize], exec: &Exec) -> Result<ScoredSettings> {
        let folds = &self.folds;
        let subspaces = exec.map(
            folds.len(),
            || Ok(()),
            |(), fold| folds[fold].estimator.discriminant_subspace(shrinkage, exec),
        )?;
        let available = subspaces.iter().map(Subspace::axis_count).fold(1, usize::max);
        let mut axis_counts = axis_counts.to_vec();
        axis_counts.dedup_by_key(|axis_count| available.min(*axis_count));
        let losses = exec.map(
            axis_counts.len() * folds.len(),
            || Ok(()),
            |(), task| {
                let (axis_count, fold) = (axis_counts[task / folds.len()], task % folds.len());
                folds[fold].losses(
                    &model(self.transform.clone(), subspaces[fold].keep(axis_count, exec)?, shrinkage)?,
                    exec,
                )
            },
        )?;
        let outcome = |(losses, &axis_count): (&[[f64; TEMPERATURES.len()]], &usize)| {
            let total = |temperature: usize| losses.iter().map(|fold| fold[temperature]).sum::<f64>();
            let best = lowest((0..TEMPERATURES.len()).map(total));
            ScoredSettings {
                loss: total(best),
                settings: LdaSettings {
                    curve: self.curve,
                    shrinkage,
                    axis_count,
                    temperature: TEMPERATURES[best],
                },
            }
        };
        let mut outcomes: Vec<ScoredSettings> =
            losses.chunks(folds.len()).zip(&axis_counts).map(outcome).collect();
        Ok(outcomes.swap_remove(lowest(outcomes.iter().map(|outcome| outcome.loss))))
    }
}

/// What one fold learns from the other rows, and the probes to try it on.
struct RowFold {
    estimator: Estimator,
    /// The means, rows and priors of the classes that compete: the probes' own, and a few others.
    means: Vec<f32>,
    rows: Vec<u64>,
    log_priors: Vec<f64>,
    probes: Vec<f32>,
    /// Each probe's class among the competitors, and its weight.
    truths: Vec<(usize, f64)>,
}

impl RowFold {
    fn new(
        training_set: &TrainingSet,
        transformed: &[f32],
        curve: ColumnCurve,
        holdout: &Holdout,
        exec: &Exec,
    ) -> Result<Self> {
        let statistics = statistics(training_set, transformed, &holdout.training_weights, exec)?;
        let class_rows = &statistics.samples;
        let class_of = |row: usize| training_set.labels.indexes()[row] as usize;
        let others = (0..class_rows.len()).filter(|&class| class_rows[class] > 0).take(RIVALS + 1);
        let mut classes = buffer::collect(holdout.probes.iter().map(|&row| class_of(row)).chain(others))?;
        classes.sort_unstable();
        classes.dedup();
        let columns = training_set.cells.columns();
        let pick = |table: &[f32], rows: &[usize]| {
            let mut picked = buffer::with_capacity(rows.len() * columns)?;
            rows.iter().for_each(|row| picked.extend_from_slice(&table[row * columns..][..columns]));
            Ok::<_, crate::Error>(picked)
        };
        let truth = |&row: &usize| {
            (classes.partition_point(|&class| class < class_of(row)), training_set.weights[row])
        };
        Ok(Self {
            estimator: Estimator::new(&statistics, curve, exec)?,
            means: pick(&statistics.means, &classes)?,
            rows: classes.iter().map(|&class| class_rows[class]).collect(),
            log_priors: classes.iter().map(|&class| libm::log(statistics.class_weights[class])).collect(),
            probes: pick(transformed, &holdout.probes)?,
            truths: holdout.probes.iter().map(truth).collect(),
        })
    }

    /// The Brier loss at each temperature. It is smoother than the error rate, and unlike the
    /// log loss no outlier can dominate it.
    fn losses(&self, plda: &Plda, exec: &Exec) -> Result<[f64; TEMPERATURES.len()]> {
        let (axis_count, people) = (plda.axis_count(), self.rows.len());
        let mut means = buffer::table(people, axis_count)?;
        plda.project(&self.means, &mut means);
        let classes = class_matrix(plda, &means, &self.rows)?;
        let (mut points, mut scores) = (buffer::table(BATCH, 2 * axis_count)?, buffer::table(BATCH, people)?);
        let mut losses = [0.0; TEMPERATURES.len()];
        for (probes, truths) in self.probes.chunks(BATCH * plda.columns()).zip(self.truths.chunks(BATCH)) {
            score_classes(plda, &classes, probes, &mut points, &mut scores);
            for (scores, &(truth, weight)) in scores.chunks(people).zip(truths) {
                let contenders = truth_and_rivals(scores, truth);
                let priors = contenders.map(|(_, class)| self.log_priors[class]);
                for (loss, temperature) in losses.iter_mut().zip(TEMPERATURES) {
                    let mut errors = contenders.map(|(score, _)| score);
                    posterior(&mut errors, &priors, temperature);
                    errors[0] -= 1.0;
                    *loss += weight * errors.iter().map(|error| error * error).sum::<f64>();
                }
            }
            exec.advance(0)?;
        }
        Ok(losses)
    }
}

/// The score and index of the true class, then those of the best wrong ones.
fn truth_and_rivals(scores: &[f64], truth: usize) -> [(f64, usize); RIVALS + 1] {
    let mut contenders = [(f64::NEG_INFINITY, truth); RIVALS + 1];
    for (class, &score) in scores.iter().enumerate() {
        if score > contenders[RIVALS].0 && class != truth {
            let place = 1 + contenders[1..].partition_point(|rival| rival.0 >= score);
            contenders.copy_within(place..RIVALS, place + 1);
            contenders[place] = (score, class);
        }
    }
    contenders[0].0 = scores[truth];
    contenders
}
