//! Chooses the squashing, the shrinkage and the rank by how well held-out rows are classified.

use super::discriminant::{Discriminant, Ranked};
use super::{Draw, Sample};
use crate::Result;
use crate::exec::{Exec, buffer, random};
use crate::matcher::classifier::posterior;
use crate::matcher::likelihood::{Likelihood, Lineup};
use crate::matcher::{Axes, BATCH, MAX_RANK, MatcherOptions, Projection, Squash};

/// Where the squashing bends, in middle ranges: hardly at all, or soon.
const WIDTHS: [f64; 2] = [8.0, 1.25];
const SHRINKAGES: [f64; 5] = [0.3, 0.02, 0.1, 0.6, 0.9];
const TEMPERATURES: [f64; 12] = [1.0, 0.8, 1.2, 1.5, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0, 1e3, 1e4];
const FOLDS: usize = 4;
/// Folds are scored until they have given this many probes, and none gives more.
const PROBES: usize = 2_000;
/// The wrong classes of a probe that its loss takes into account.
const RIVALS: usize = 7;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) width: f64,
    pub(super) shrinkage: f64,
    pub(super) rank: usize,
    pub(super) temperature: f64,
}

/// Searches the rank coarsely, then the width and shrinkage, then the rank finely.
pub(super) fn choose(sample: &Sample, options: &MatcherOptions, seed: u64, exec: &Exec) -> Result<Settings> {
    let shrinkages = options.shrinkage.map_or(SHRINKAGES.to_vec(), |given| vec![given]);
    let rank = options.rank.unwrap_or(MAX_RANK);
    let holdouts = holdouts(sample, seed, exec)?;
    if holdouts.is_empty() {
        return Ok(Settings { width: WIDTHS[0], shrinkage: shrinkages[0], rank, temperature: 1.0 });
    }
    let validation = |&width| Validation::new(sample, width, &holdouts, exec);
    let validations = WIDTHS.iter().map(validation).collect::<Result<Vec<_>>>()?;
    let ranks = |from: f64, to: f64, step: f64| match options.rank {
        Some(given) => vec![given],
        None => falling_ranks(from, to, step),
    };

    let coarse = validations[0].best(shrinkages[0], &ranks(MAX_RANK as f64, 1.0, 1.5), exec)?.settings.rank;
    let pairs = buffer::collect(validations.iter().flat_map(|v| shrinkages.iter().map(move |&s| (v, s))))?;
    let outcomes = exec.map(
        pairs.len(),
        || Ok(()),
        |(), pair| {
            let (validation, shrinkage) = pairs[pair];
            validation.best(shrinkage, &[coarse], exec)
        },
    )?;
    let (validation, shrinkage) = pairs[lowest(outcomes.iter().map(|outcome| outcome.loss))];
    let fine = ranks(coarse as f64 * 1.5, coarse as f64 / 1.5, 1.07);
    Ok(validation.best(shrinkage, &fine, exec)?.settings)
}

fn falling_ranks(from: f64, to: f64, step: f64) -> Vec<usize> {
    let ranks = std::iter::successors(Some(from), |rank| Some(rank / step)).take_while(|&rank| rank >= to);
    ranks.map(|rank| (rank.round() as usize).clamp(1, MAX_RANK)).collect()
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

fn holdouts(sample: &Sample, seed: u64, exec: &Exec) -> Result<Vec<Holdout>> {
    let (labels, classes) = (sample.labels.indexes(), sample.labels.classes().count());
    let random = &mut Draw::Folds.stream(seed);
    let order = random::permutation(random, labels.len())?;
    exec.check_for(labels.len())?;
    let mut turns = buffer::filled(0, labels.len())?;
    if let Some(groups) = &sample.groups {
        let places = random::permutation(random, groups.classes().count())?;
        turns.iter_mut().zip(groups.indexes()).for_each(|(turn, &group)| *turn = places[group as usize]);
    } else {
        let mut next = buffer::collect(0..classes)?;
        for &row in &order {
            turns[row] = next[labels[row] as usize];
            next[labels[row] as usize] += 1;
        }
    }

    let mut holdouts: Vec<Holdout> = Vec::new();
    for fold in 0..FOLDS {
        exec.check_for(labels.len())?;
        let is_held = |row: usize| turns[row] % FOLDS == fold;
        let weight = |row: usize| if is_held(row) { 0.0 } else { sample.weights[row] };
        let training_weights = buffer::collect((0..labels.len()).map(weight))?;
        let mut is_known = buffer::filled(false, classes)?;
        labels.iter().zip(&training_weights).for_each(|(&class, &w)| is_known[class as usize] |= w > 0.0);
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

struct Outcome {
    loss: f64,
    settings: Settings,
}

/// The folds, squashed at one width.
struct Validation {
    width: f64,
    squash: Squash,
    folds: Vec<Fold>,
}

impl Validation {
    fn new(sample: &Sample, width: f64, holdouts: &[Holdout], exec: &Exec) -> Result<Self> {
        let squash = sample.squash.widened(width);
        let squashed = squash.table(&sample.cells, exec)?;
        let folds = holdouts.iter().map(|holdout| Fold::new(sample, &squashed, holdout, exec));
        Ok(Self { width, folds: folds.collect::<Result<_>>()?, squash })
    }

    /// The best of `ranks`, which fall, at its best temperature.
    fn best(&self, shrinkage: f64, ranks: &[usize], exec: &Exec) -> Result<Outcome> {
        let ranked = self.folds.iter().map(|fold| fold.discriminant.ranked(shrinkage, exec));
        let ranked = ranked.collect::<Result<Vec<_>>>()?;
        let available = ranked.iter().map(Ranked::rank).fold(1, usize::max);
        let mut ranks = ranks.to_vec();
        ranks.dedup_by_key(|rank| available.min(*rank));
        let mut outcomes = Vec::new();
        for rank in ranks {
            let mut losses = [0.0; TEMPERATURES.len()];
            for (fold, ranked) in self.folds.iter().zip(&ranked) {
                fold.add_losses(&self.squash, &ranked.keep(rank, exec)?, &mut losses, exec)?;
            }
            let best = lowest(losses.into_iter());
            let settings = Settings { width: self.width, shrinkage, rank, temperature: TEMPERATURES[best] };
            outcomes.push(Outcome { loss: losses[best], settings });
        }
        Ok(outcomes.swap_remove(lowest(outcomes.iter().map(|outcome| outcome.loss))))
    }
}

/// What one fold learns from the other rows, and the probes to try it on.
struct Fold {
    discriminant: Discriminant,
    /// The means, rows and priors of the classes that compete: the probes' own, and a few others.
    means: Vec<f32>,
    rows: Vec<u64>,
    log_priors: Vec<f64>,
    probes: Vec<f32>,
    /// Each probe's class among the competitors, and its weight.
    truths: Vec<(usize, f64)>,
}

impl Fold {
    fn new(sample: &Sample, squashed: &[f32], holdout: &Holdout, exec: &Exec) -> Result<Self> {
        let (scatter, class_rows) = sample.scatter(squashed, &holdout.training_weights, exec)?;
        let class_of = |row: usize| sample.labels.indexes()[row] as usize;
        let others = (0..class_rows.len()).filter(|&class| class_rows[class] > 0).take(RIVALS + 1);
        let mut classes = buffer::collect(holdout.probes.iter().map(|&row| class_of(row)).chain(others))?;
        classes.sort_unstable();
        classes.dedup();
        let columns = sample.cells.columns();
        let pick = |table: &[f32], rows: &[usize]| {
            let mut picked = buffer::with_capacity(rows.len() * columns)?;
            rows.iter().for_each(|row| picked.extend_from_slice(&table[row * columns..][..columns]));
            Ok::<_, crate::Error>(picked)
        };
        let truth =
            |&row: &usize| (classes.partition_point(|&class| class < class_of(row)), sample.weights[row]);
        Ok(Self {
            discriminant: Discriminant::new(&scatter, &class_rows, exec)?,
            means: pick(&scatter.means, &classes)?,
            rows: classes.iter().map(|&class| class_rows[class]).collect(),
            log_priors: classes.iter().map(|&class| libm::log(scatter.class_weights[class])).collect(),
            probes: pick(squashed, &holdout.probes)?,
            truths: holdout.probes.iter().map(truth).collect(),
        })
    }

    /// Adds the Brier loss at each temperature. It is smoother than the error rate, and unlike the
    /// log loss no outlier can dominate it.
    fn add_losses(&self, squash: &Squash, axes: &Axes, losses: &mut [f64], exec: &Exec) -> Result<()> {
        let (projection, likelihood) = (Projection::new(squash, axes)?, Likelihood::new(&axes.between));
        let (rank, people) = (axes.rank(), self.rows.len());
        let mut means = buffer::table(people, rank)?;
        projection.project(&self.means, &mut means);
        let lineup = Lineup::new(&likelihood, &means, &self.rows)?;
        let (mut points, mut scores) = (buffer::table(BATCH, rank)?, buffer::table(BATCH, people)?);
        for (probes, truths) in self.probes.chunks(BATCH * squash.columns()).zip(self.truths.chunks(BATCH)) {
            let points = &mut points[..truths.len() * rank];
            projection.project(probes, points);
            lineup.score(&likelihood, points, &mut scores);
            for (scores, &(truth, weight)) in scores.chunks(people).zip(truths) {
                let field = truth_and_rivals(scores, truth);
                let priors = field.map(|(_, class)| self.log_priors[class]);
                for (loss, temperature) in losses.iter_mut().zip(TEMPERATURES) {
                    let mut errors = field.map(|(score, _)| score);
                    posterior(&mut errors, &priors, temperature);
                    errors[0] -= 1.0;
                    *loss += weight * errors.iter().map(|error| error * error).sum::<f64>();
                }
            }
            exec.advance(0)?;
        }
        Ok(())
    }
}

/// The score and index of the true class, then those of the best wrong ones.
fn truth_and_rivals(scores: &[f64], truth: usize) -> [(f64, usize); RIVALS + 1] {
    let mut field = [(f64::NEG_INFINITY, truth); RIVALS + 1];
    for (class, &score) in scores.iter().enumerate() {
        if score > field[RIVALS].0 && class != truth {
            let place = 1 + field[1..].partition_point(|rival| rival.0 >= score);
            field.copy_within(place..RIVALS, place + 1);
            field[place] = (score, class);
        }
    }
    field[0].0 = scores[truth];
    field
}
