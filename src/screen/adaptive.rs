//! The adaptive method: a tournament that spends trees where they decide something, and an ordering
//! of its finalists in which each adds to those before it.

use super::halving::{BATCHES, SuccessiveHalving};
use super::job::Job;
use super::linear::Scale;
use super::loader::{Candidate, ColumnLoader, round_memory};
use super::scorer::ImportanceScorer;
use super::{Ranking, Score, order};
use crate::Result;
use crate::data::{ClassOrder, Dataset};
use crate::exec::{Exec, Stage, buffer, sort_by};
use crate::tree::{Criterion, Draw, GrowthPlan, Limits, Sampler, Search, Subfeatures};

const STEP_SIZE: usize = 2000;
/// The fewest columns that go on from a round, so that the ordering has a choice.
const FEWEST_PLACES: usize = 1300;
/// About the most draws in a tree. With many classes, a tree takes a subset of them.
const DRAWS: f64 = 3400.0;
/// The share of a typical class that a tree draws from each, within the bounds around this.
const SAMPLING: f64 = 0.7;
/// The draws that a class gets before classes are left out of a tree.
const FEWEST_DRAWS: f64 = 8.0;
/// Trees stop at about this many leaves. Smaller nodes cost as much and say little.
const LEAVES: f64 = 64.0;
/// Twice the depth that those leaves need. Sparse columns would otherwise peel off a few rows a level.
const DEPTH: usize = 12;
/// The columns that a node draws.
const CANDIDATES: usize = 96;
/// About how often a node draws a column in one batch of trees.
const CHANCES: f64 = 130.0;

pub(super) fn screen(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Ranking> {
    let order = ClassOrder::new(data.required_labels()?.indexes())?;
    let sorted = data.select_rows(&order.rows)?;
    let shortlist = size.max(order::TRUSTED) * 3 / 2 + job.probes;
    let (step, places) = (job.step.unwrap_or(STEP_SIZE), shortlist.max(FEWEST_PLACES));
    let [finalists, entering] =
        [places, places.saturating_add(step)].map(|count| count.min(data.columns() + job.probes));
    let halving =
        SuccessiveHalving { scorer: scorer(data, &order, entering, job)?, order: &order, places, shortlist };
    let finalists_values = data.rows() * finalists * size_of::<f32>();
    let working = round_memory(data, entering + 100, step, exec).saturating_add(finalists_values);
    let mut loader =
        ColumnLoader::new(&sorted, job, step, working, order::memory(finalists, order.ends.len()))?;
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
        keep_values(&mut candidates, &loader, data.columns(), exec)?;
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
        kept: order::order(candidates, size, &sorted, &order, exec)?,
        rounds,
        notes,
        ..Ranking::default()
    })
}

/// Trees that draw equally from each class, as many a round as give every candidate enough chances.
fn scorer<'a>(
    data: &Dataset,
    order: &ClassOrder,
    candidates: usize,
    job: &'a Job,
) -> Result<ImportanceScorer<'a>> {
    let all_classes = order.ends.len() as f64;
    let typical_class =
        libm::exp(order.spans().map(|(_, span)| libm::log(span.len() as f64)).sum::<f64>() / all_classes);
    let draws = libm::round(match job.growth.partial_sampling {
        Some(share) => (typical_class * share).max(1.0),
        None => (typical_class * SAMPLING).min(DRAWS / all_classes).max(typical_class.min(FEWEST_DRAWS)),
    });
    let classes = libm::ceil(DRAWS / draws).max(2.0).min(all_classes);
    let min_split = (draws * classes / LEAVES).max((draws * classes).min(6.0)).max(2.0);

    let chances_a_tree =
        CANDIDATES.min(candidates) as f64 * (draws * classes / min_split).max(1.0) / candidates as f64;
    let batch = (CHANCES / chances_a_tree).clamp(48.0, 256.0) as usize;
    let limits = Limits {
        trees: BATCHES * batch,
        criterion: Criterion::Entropy,
        subfeatures: Subfeatures::Count(CANDIDATES),
        max_depth: DEPTH,
        min_leaf: if min_split < 6.0 { 1 } else { 2 },
        min_split: min_split as u32,
        ..Limits::FULL
    };
    let draw = Draw::PerClass { draws: draws as usize, classes: classes as usize };
    let score = job.score.unwrap_or(Score::Gain);
    Ok(ImportanceScorer {
        job,
        sampler: Sampler::of(data, order, draw, data.weights())?,
        plan: GrowthPlan::new(
            limits.overridden_by(&job.growth),
            if score == Score::Gain { Search::Graded } else { Search::Coarse },
        ),
        score,
    })
}

/// Takes the values of a round's new survivors while they are loaded, which saves the ordering a pass over the file.
fn keep_values(candidates: &mut [Candidate], loader: &ColumnLoader, real: usize, exec: &Exec) -> Result<()> {
    let new = candidates.iter_mut().filter(|candidate| candidate.values.is_empty());
    let (mut columns, probes): (Vec<_>, Vec<_>) = new.partition(|candidate| candidate.column < real);
    sort_by(&mut columns, |a, b| a.column.cmp(&b.column))?;
    let panel = loader.panel(&buffer::collect(columns.iter().map(|candidate| candidate.column))?, exec)?;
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
