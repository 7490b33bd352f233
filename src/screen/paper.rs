//! RFMS as published (Hanczár and others, 2023).

use super::job::Job;
use super::loader::{ColumnLoader, Entrant, Memory, round_memory};
use super::scorer::ImportanceScorer;
use super::{Kept, Ranking, Round, Score};
use crate::Result;
use crate::data::{ClassOrder, Dataset, Labels};
use crate::error::fail;
use crate::exec::{Exec, Stage, buffer};
use crate::tree::{Criterion, CutSearch, Draw, GrowthPlan, Limits, Sampler, Subfeatures};

/// The settings of the authors' benchmark.
const LIMITS: Limits = Limits {
    trees: 1000,
    criterion: Criterion::Entropy,
    subfeatures: Subfeatures::Count(100),
    sampling: 0.7,
    max_depth: usize::MAX,
    min_leaf: 2,
    min_split: 8,
    min_gain: 0.1,
};
pub(super) const REDUCED_SIZE: usize = 500;
const STEP_SIZE: usize = 1000;

pub(super) fn memory(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Memory {
    let step = job.step.unwrap_or(STEP_SIZE);
    let candidates = size.saturating_add(step).min(data.columns()) + job.probes;
    Memory { working: round_memory(data, candidates, step, exec), afterwards: 0 }
}

pub(super) fn screen(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Ranking> {
    let limits = LIMITS.overridden_by(&job.growth);
    if let Some(ranking) = tournament(data, size, limits, job, exec)? {
        return Ok(ranking);
    }
    // The benchmark's limit suits a hundred classes. With few, a sound first split can fall short of it.
    let is_reachable = entropy(data.required_labels()?)? > limits.min_gain;
    if job.growth.min_purity_increase.is_none()
        && is_reachable
        && let Some(mut ranking) = tournament(data, size, Limits { min_gain: 0.0, ..limits }, job, exec)?
    {
        ranking.notes.push(format!(
            "No split reached the paper's min-purity-increase of {}, so 0 was used, as in the authors' command.",
            limits.min_gain
        ));
        return Ok(ranking);
    }
    fail!(
        Data,
        "no tree found a split; lower min-purity-increase ({}), min-samples-split ({}) or min-samples-leaf ({}), \
         or use the adaptive method",
        limits.min_gain,
        limits.min_split,
        limits.min_leaf
    )
}

/// `None` if the limits let no tree split, although some column varies.
fn tournament(
    data: &Dataset,
    size: usize,
    limits: Limits,
    job: &Job,
    exec: &Exec,
) -> Result<Option<Ranking>> {
    let order = ClassOrder::new(data.required_labels()?.indexes())?;
    let draw = Draw::Bootstrap(Draw::share_of(data.rows(), limits.sampling));
    let sampler = Sampler::of(data, &order, draw, data.weights())?;
    let scorer = ImportanceScorer {
        job,
        order: &order,
        sampler,
        plan: GrowthPlan::new(limits, CutSearch::Coarse),
        score: job.score.unwrap_or(Score::Splits),
    };

    let sorted = data.select_rows(&order.rows)?;
    let step = job.step.unwrap_or(STEP_SIZE);
    let mut loader = ColumnLoader::new(&sorted, job, step, memory(data, size, job, exec))?;
    if loader.may_hold_copies(exec)? {
        drop(loader);
        return tournament(&job.distinct_rows(data, exec)?, size, limits, job, exec);
    }
    exec.stage(Stage::Screening, loader.rounds() * limits.trees)?;

    let (mut kept, mut rounds, mut any_varies) = (Vec::<Entrant>::new(), Vec::new(), false);
    for round in 0..loader.rounds() {
        let mut step = loader.next_step(exec)?;
        any_varies |=
            step.iter().any(|candidate| candidate.column < data.columns() && candidate.ranked.levels() > 1);
        buffer::reserve(&mut kept, step.len())?;
        kept.append(&mut step);

        let columns = buffer::collect(kept.iter().map(|candidate| &candidate.ranked))?;
        let mut totals = buffer::filled(0.0, kept.len())?;
        for batch in scorer.batches() {
            for (total, score) in totals.iter_mut().zip(scorer.score_columns(&columns, round, batch, exec)?) {
                *total += score.total;
            }
        }
        for (candidate, total) in kept.iter_mut().zip(totals) {
            candidate.score = total;
        }
        kept.sort_unstable_by(Entrant::best_first);
        let scores = buffer::collect(kept.iter().map(|candidate| (candidate.column, candidate.score)))?;
        buffer::push(&mut rounds, Round { trees: limits.trees, scores })?;

        kept.retain(|candidate| candidate.is_forced || candidate.score > 0.0);
        kept.truncate(places_for(size, kept.iter().map(|candidate| candidate.column), data.columns()));
    }
    if any_varies && kept.iter().all(|candidate| candidate.score == 0.0) {
        return Ok(None);
    }
    let kept = kept.iter().map(|candidate| Kept::new(candidate.column, candidate.score));
    Ok(Some(Ranking { kept: buffer::collect(kept)?, rounds, ..Ranking::default() }))
}

/// How many of `ranked` it takes to hold `size` of the `real` columns. Probes do not take their places.
fn places_for(size: usize, ranked: impl Iterator<Item = usize>, real: usize) -> usize {
    ranked
        .enumerate()
        .filter(|&(_, column)| column < real)
        .nth(size - 1)
        .map_or(usize::MAX, |(place, _)| place + 1)
}

/// In nats.
fn entropy(labels: &Labels) -> Result<f64> {
    let shares = labels.counts()?.into_iter().map(|rows| rows as f64 / labels.indexes().len() as f64);
    Ok(shares.filter(|&share| share > 0.0).map(|share| -share * libm::log(share)).sum())
}
