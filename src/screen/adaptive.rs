//! The adaptive method: a tournament that spends trees where they decide something, and an ordering
//! of its finalists in which each adds to those before it.

use super::feed::{Entrant, Feed, round_memory};
use super::linear::Scale;
use super::race::{BATCHES, Track};
use super::tally::Referee;
use super::{Job, Ranking, Score, order};
use crate::Result;
use crate::data::{Dataset, Labels};
use crate::exec::{Exec, Stage, buffer, sort_by};
use crate::tree::{ClassOrder, Criterion, Draw, Limits, Plan, Sampler, Search, Subfeatures};

const STEP_SIZE: usize = 2000;
/// The fewest columns that go on from a round, so that the ordering has a choice.
const FEWEST_PLACES: usize = 1300;
/// About the most draws in a tree. With many classes, a tree takes a subset of them.
const DRAWS: f64 = 3400.0;
/// The draws that a class gets before classes are left out of a tree.
const FEWEST_DRAWS: f64 = 8.0;
/// Trees stop at about this many leaves. Smaller nodes cost as much and say little.
const LEAVES: f64 = 64.0;
/// Twice the depth that those leaves need. Sparse columns would otherwise peel off a few rows a level.
const DEPTH: usize = 12;
const CANDIDATES: usize = 96;
/// About how often an entrant is a candidate in one batch of trees.
const CHANCES: f64 = 130.0;

pub(super) fn screen(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Ranking> {
    let order = ClassOrder::new(data.required_labels()?.indexes())?;
    let sorted = data.select_rows(&order.rows)?;
    let favourites = size.max(order::TRUSTED) * 3 / 2 + job.probes;
    let (step, places) = (job.step.unwrap_or(STEP_SIZE), favourites.max(FEWEST_PLACES));
    let [finalists, entrants] =
        [places, places.saturating_add(step)].map(|count| count.min(data.columns() + job.probes));
    let track = Track { referee: referee(data, &order, entrants, job)?, order: &order, places, favourites };
    let finalists_values = data.rows() * finalists * size_of::<f32>();
    let working = round_memory(data, entrants + 100, step, exec).saturating_add(finalists_values);
    let mut feed = Feed::new(&sorted, job, step, working, order::memory(finalists, order.ends.len()))?;
    exec.stage(Stage::Screening, feed.rounds() * track.referee.plan.limits.trees)?;

    let (mut field, mut rounds) = (Vec::new(), Vec::new());
    for round in 0..feed.rounds() {
        let mut step = feed.next_step(exec)?;
        buffer::reserve(&mut field, step.len())?;
        field.append(&mut step);
        buffer::push(&mut rounds, track.race(&mut field, round, round + 1 == feed.rounds(), exec)?)?;
        keep_values(&mut field, &feed, data.columns(), exec)?;
    }
    drop(feed);

    let real = || field.iter().filter(|entrant| entrant.column < data.columns());
    if !real().any(|entrant| entrant.is_forced || entrant.ranked.levels() > 1) {
        return Ok(Ranking { rounds, ..Ranking::default() });
    }
    let mut notes = Vec::new();
    if real().all(|entrant| entrant.score <= 0.0) {
        notes.push("No column scored above noise, so the ranking may mean nothing.".into());
    }
    Ok(Ranking {
        kept: order::order(field, size, &sorted, &order, exec)?,
        rounds,
        notes,
        ..Ranking::default()
    })
}

/// Trees that draw equally from each class, as many a round as give every entrant enough chances.
fn referee<'a>(data: &Dataset, order: &ClassOrder, entrants: usize, job: &'a Job) -> Result<Referee<'a>> {
    let all_classes = order.ends.len() as f64;
    let typical_class =
        libm::exp(order.spans().map(|(_, span)| libm::log(span.len() as f64)).sum::<f64>() / all_classes);
    let share = job.growth.partial_sampling.unwrap_or(0.7);
    let draws =
        libm::round((typical_class * share).min(DRAWS / all_classes).max(typical_class.min(FEWEST_DRAWS)));
    let classes = libm::ceil(DRAWS / draws).min(all_classes);
    let min_split = (draws * classes / LEAVES).max((draws * classes).min(6.0)).max(2.0);

    let chances_a_tree =
        CANDIDATES.min(entrants) as f64 * (draws * classes / min_split).max(1.0) / entrants as f64;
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
    Ok(Referee {
        job,
        sampler: Sampler::new(order, draw, data.weights(), data.groups().map(Labels::indexes))?,
        plan: Plan::new(
            limits.overridden_by(&job.growth),
            if score == Score::Gain { Search::Graded } else { Search::Coarse },
        ),
        score,
    })
}

/// Takes the values of a round's new survivors while they are loaded, which saves the ordering a pass over the file.
fn keep_values(field: &mut [Entrant], feed: &Feed, real: usize, exec: &Exec) -> Result<()> {
    let new = field.iter_mut().filter(|entrant| entrant.values.is_empty());
    let (mut columns, probes): (Vec<_>, Vec<_>) = new.partition(|entrant| entrant.column < real);
    sort_by(&mut columns, |a, b| a.column.cmp(&b.column))?;
    let panel = feed.panel(&buffer::collect(columns.iter().map(|entrant| entrant.column))?)?;
    let standardise = |values: &[f64], is_category: bool| Scale::of(values, is_category).apply(values);
    let values = panel.map_columns(
        exec,
        || (),
        |(), place, values| standardise(values, columns[place].ranked.categorical),
    )?;
    columns.into_iter().zip(values).for_each(|(entrant, values)| entrant.values = values);
    for probe in probes {
        probe.values = standardise(&feed.probe(probe.column)?, false)?;
    }
    Ok(())
}
