//! The adaptive method: a tournament that spends trees where they decide something, and an ordering
//! of its finalists in which each adds to those before it.

use super::constants::{
    COLUMNS_PER_NODE, DEPTH, DRAWS, FEWEST_DRAWS_PER_CLASS, FEWEST_DRAWS_TO_SPLIT, FEWEST_SURVIVORS, LEAVES,
    SAMPLING, SHADOWS, SHORTLIST_FACTOR, SMALLEST_SIZE, STEP_SIZE, TREES_PER_BATCH, TRIES_PER_BATCH,
};
use super::halving::SuccessiveHalving;
use super::job::Job;
use super::linear::Scale;
use super::loader::{ColumnLoader, Entrant, Memory, round_memory};
use super::scorer::{BATCHES, ImportanceScorer};
use super::{Ranking, Score, order};
use crate::Result;
use crate::data::{ClassOrder, Dataset};
use crate::exec::{Exec, Stage, buffer};
use crate::tree::{Criterion, CutSearch, Draw, GrowthPlan, Limits, Sampler, Subfeatures};

/// How many columns each stage of the tournament holds.
struct Sizes {
    /// Those that are new in a round.
    step: usize,
    /// Those that take part in a round.
    entering: usize,
    /// Those that go on from it.
    survivors: usize,
    /// Those that the last round narrows down to.
    shortlist: usize,
}

impl Sizes {
    fn new(data: &Dataset, size: usize, job: &Job) -> Self {
        let shortlist = (size.max(SMALLEST_SIZE) as f64 * SHORTLIST_FACTOR) as usize + job.probes;
        let (step, survivors) = (job.step.unwrap_or(STEP_SIZE), shortlist.max(FEWEST_SURVIVORS));
        Self {
            step,
            entering: survivors.saturating_add(step).min(data.columns() + job.probes),
            survivors,
            shortlist,
        }
    }
}

pub(super) fn memory(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Memory> {
    let Sizes { step, entering, survivors, .. } = Sizes::new(data, size, job);
    let finalists = survivors.min(entering);
    let values = data.rows().saturating_mul(finalists * size_of::<f32>());
    let classes = data.required_labels()?.counts()?.into_iter().filter(|&rows| rows > 0).count();
    Ok(Memory {
        working: round_memory(data, entering + 2 * SHADOWS.1, step, exec).saturating_add(values),
        afterwards: order::memory(finalists, classes),
    })
}

pub(super) fn screen(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Ranking> {
    let order = ClassOrder::new(data.required_labels()?.indexes())?;
    let sorted = data.select_rows(&order.rows)?;
    let Sizes { step, entering, survivors, shortlist } = Sizes::new(data, size, job);
    let halving = SuccessiveHalving { scorer: scorer(data, &order, entering, job)?, survivors, shortlist };
    let mut loader = ColumnLoader::new(&sorted, job, step, memory(data, size, job, exec)?)?;
    if loader.may_hold_copies(exec)? {
        drop(loader);
        return screen(&job.distinct_rows(data, exec)?, size, job, exec);
    }
    exec.stage(Stage::Screening, loader.rounds() * halving.scorer.plan.limits.trees)?;

    let (mut candidates, mut rounds) = (Vec::new(), Vec::new());
    for round in 0..loader.rounds() {
        let mut step = loader.next_step(exec)?;
        buffer::reserve(&mut candidates, step.len())?;
        candidates.append(&mut step);
        buffer::push(&mut rounds, halving.run(&mut candidates, round, round + 1 == loader.rounds(), exec)?)?;
        if loader.is_used_up() {
            keep_values(&mut candidates, &loader, data.columns(), exec)?;
        }
    }
    drop(loader);

    let real = || candidates.iter().filter(|candidate| candidate.column < data.columns());
    if !real().any(|candidate| candidate.is_forced || candidate.ranked.levels() > 1) {
        return Ok(Ranking { rounds, ..Ranking::default() });
    }
    let mut notes = Vec::new();
    if real().all(|candidate| candidate.score <= 0.0) {
        notes.push("No column scored above noise, so the ranking may mean nothing.".into());
    }
    Ok(Ranking {
        kept: order::order(&candidates, size, &sorted, &order, exec)?,
        rounds,
        notes,
        ..Ranking::default()
    })
}

/// Trees that draw equally from each class, as many a round as try every candidate often enough.
fn scorer<'a>(
    data: &Dataset,
    order: &'a ClassOrder,
    candidates: usize,
    job: &'a Job,
) -> Result<ImportanceScorer<'a>> {
    let all_classes = order.ends.len() as f64;
    // The geometric mean of the classes' rows.
    let typical_class =
        libm::exp(order.spans().map(|(_, span)| libm::log(span.len() as f64)).sum::<f64>() / all_classes);
    let draws_per_class = libm::round(match job.growth.partial_sampling {
        Some(share) => (typical_class * share).max(1.0),
        None => {
            (typical_class * SAMPLING).min(DRAWS / all_classes).max(typical_class.min(FEWEST_DRAWS_PER_CLASS))
        }
    });
    let classes_per_tree = libm::ceil(DRAWS / draws_per_class).max(2.0).min(all_classes);
    let draws = draws_per_class * classes_per_tree;
    let min_split = (draws / LEAVES).max(draws.min(FEWEST_DRAWS_TO_SPLIT)).max(2.0);

    // A tree has about as many splits as leaves, and each tries some of the columns.
    let splits = (draws / min_split).max(1.0);
    let tries_per_tree = COLUMNS_PER_NODE.min(candidates) as f64 * splits / candidates as f64;
    let batch = (TRIES_PER_BATCH / tries_per_tree).clamp(TREES_PER_BATCH.0, TREES_PER_BATCH.1) as usize;
    let limits = Limits {
        trees: BATCHES * batch,
        criterion: Criterion::Entropy,
        subfeatures: Subfeatures::Count(COLUMNS_PER_NODE),
        max_depth: DEPTH,
        min_leaf: if min_split < FEWEST_DRAWS_TO_SPLIT { 1 } else { 2 },
        min_split: min_split as u32,
        ..Limits::FULL
    };
    let draw = Draw::PerClass { draws: draws_per_class as usize, classes: classes_per_tree as usize };
    let score = job.score.unwrap_or(Score::Gain);
    Ok(ImportanceScorer {
        job,
        order,
        sampler: Sampler::of(data, order, draw, data.weights())?,
        plan: GrowthPlan::new(
            limits.overridden_by(&job.growth),
            if score == Score::Gain { CutSearch::CoarseWithGains } else { CutSearch::Coarse },
        ),
        score,
    })
}

/// Takes the values of the new survivors while they are loaded, which saves the ordering a pass over the file.
fn keep_values(candidates: &mut [Entrant], loader: &ColumnLoader, real: usize, exec: &Exec) -> Result<()> {
    let new = candidates.iter_mut().filter(|candidate| candidate.values.is_empty());
    let (mut columns, probes): (Vec<_>, Vec<_>) = new.partition(|candidate| candidate.column < real);
    columns.sort_unstable_by_key(|candidate| candidate.column);
    let panel =
        loader.cells(&buffer::collect(columns.iter().map(|candidate| candidate.column))?)?.panel(exec)?;
    let standardise = |values: &[f64], is_category: bool| Scale::of(values, is_category).apply(values);
    let values = panel.map_columns(
        exec,
        || (),
        |(), place, values| standardise(values, columns[place].ranked.categorical),
    )?;
    columns.into_iter().zip(values).for_each(|(candidate, values)| candidate.values = values);
    for probe in probes {
        probe.values = standardise(&loader.probe(probe.column)?, false)?;
    }
    Ok(())
}
