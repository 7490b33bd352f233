//! The one source of scores for rows that a model did not see: out-of-bag trees, or else folds.

use rand::seq::SliceRandom;

use super::learn::learn_in_blocks;
use super::plan::{Learner, Plan, Validation};
use super::scored::Scored;
use crate::Result;
use crate::data::{Dataset, Folds, Labels, copies};
use crate::exec::{Exec, buffer, random};
use crate::forest::{HeldOutShares, OutOfBag};
use crate::metrics::are_enough_rows;
use crate::model::{Model, Rows, Wanted};

const FOLDS: usize = 5;
/// A linear classifier scores every class for each row. With more classes than this, a default estimate takes a sample of rows.
const MANY_CLASSES: usize = 1000;
const SAMPLED_ROWS: usize = 2000;
/// The random streams that deal the folds and sample their rows. No tree has this number.
const FOLDS_STREAM: &[u64] = &[u64::MAX];
const SAMPLE_STREAM: &[u64] = &[u64::MAX, 0];

/// Scores that cover every class of `data`, if the plan wants any and there are rows to hold out.
pub(super) fn score_held_out(
    plan: &Plan,
    data: &Dataset,
    out_of_bag: OutOfBag,
    model: &mut Model,
    exec: &Exec,
) -> Result<Option<Scored>> {
    match out_of_bag {
        _ if plan.validation == Validation::None => return Ok(None),
        OutOfBag::Scores(scores) if covers_every_class(data, &scores)? => {
            return Scored::new(data, scores, None).map(Some);
        }
        OutOfBag::EveryRowTaken if !plan.insists_on_rates => {
            model.report.notes.push(
                "No rates are reported: every tree takes every row. Set estimate to get them from folds."
                    .into(),
            );
            return Ok(None);
        }
        _ => {}
    }
    let count = Folds::most(data)?.min(FOLDS);
    if count < 2 {
        model.report.notes.push("No rates are reported: no row can be held out from the others.".into());
        return Ok(None);
    }
    let folds = Folds::for_estimate(data, count, &mut random::stream(plan.seed, FOLDS_STREAM))?;
    let to_score = rows_to_score(plan, data, &folds)?;
    let held_out = cross_validate(&plan.for_fold(model), data, &folds, &to_score, exec)?;
    let scored = Scored::new(data, held_out, Some(to_score.len()))?;
    if let Some(note) = folds.note() {
        model.report.notes.push(note);
    } else if scored.unscored_rows() > 0 {
        model.report.notes.push(format!(
            "The rates come from {} of the {} rows. Set estimate to score them all.",
            data.rows() - scored.unscored_rows(),
            data.rows()
        ));
    }
    Ok(Some(scored))
}

/// The rows to score in each fold: all of its test rows, unless fewer serve a default estimate.
fn rows_to_score(plan: &Plan, data: &Dataset, folds: &Folds) -> Result<Vec<Vec<usize>>> {
    let test_rows = |fold| folds.split(fold).map(|(_, test)| test);
    let mut to_score = (0..folds.count()).map(test_rows).collect::<Result<Vec<_>>>()?;
    if plan.fits_decision() || plan.insists_on_rates || data.times().is_some() {
        return Ok(to_score);
    }
    // A fold of groups, or of unequal weights, may be unlike the others.
    let are_alike = data.groups().is_none() && data.in_blocks()?.is_none() && data.weights().is_none();
    if matches!(plan.learner, Learner::Lda(_)) && data.required_labels()?.classes().count() > MANY_CLASSES {
        if are_alike {
            to_score.truncate((folds.count() * SAMPLED_ROWS).div_ceil(data.rows()));
        }
        sample_rows(&mut to_score, plan.seed);
    } else if are_alike {
        to_score.truncate(folds_needed(data, &to_score)?);
    }
    Ok(to_score)
}

/// Keeps about [`SAMPLED_ROWS`], equally many of each fold.
fn sample_rows(folds: &mut [Vec<usize>], seed: u64) {
    let (random, quota) = (&mut random::stream(seed, SAMPLE_STREAM), SAMPLED_ROWS.div_ceil(folds.len()));
    for rows in folds {
        rows.shuffle(random);
        rows.truncate(quota);
        rows.sort_unstable();
    }
}

/// How many of the first `folds` have enough rows between them. Copies of a row count once.
fn folds_needed(data: &Dataset, folds: &[Vec<usize>]) -> Result<usize> {
    let (labels, originals) = (data.required_labels()?, copies::originals(data)?);
    let present = labels.counts()?.into_iter().filter(|&rows| rows > 0).count();
    let mut counts = buffer::filled(0, labels.classes().count())?;
    let last = folds.iter().position(|rows| {
        for &row in rows.iter().filter(|&&row| originals[row] == row) {
            counts[labels.indexes()[row] as usize] += 1;
        }
        are_enough_rows(&counts, present)
    });
    Ok(last.map_or(folds.len(), |last| last + 1))
}

/// Scores rows with a model that was selected and fitted without their fold.
fn cross_validate(
    plan: &Plan,
    data: &Dataset,
    folds: &Folds,
    to_score: &[Vec<usize>],
    exec: &Exec,
) -> Result<HeldOutShares> {
    let no_forgeries = data.select_rows(&[])?;
    let labels = data.required_labels()?;
    let mut held_out = HeldOutShares::default();
    for (fold, test) in to_score.iter().enumerate() {
        let (training, _) = folds.split(fold)?;
        if let Some(class) = only_class(labels, &training) {
            // Any model of these rows would say just this, and a screen of them is refused.
            for &row in test {
                held_out.push(row, [(class as u32, 1.0)])?;
            }
            continue;
        }
        let (model, _) = learn_in_blocks(plan, &data.select_rows(&training)?, &no_forgeries, exec)?;
        let kept = model.inference()?.predict_rows(
            Rows::Table(&data.select_rows(test)?),
            Wanted::All,
            1,
            exec,
            |shares, result| {
                result[0] = buffer::collect(HeldOutShares::worth_keeping(shares))?;
                Ok(())
            },
        )?;
        for (&row, kept) in test.iter().zip(kept) {
            held_out.push(row, kept)?;
        }
    }
    Ok(held_out)
}

fn only_class(labels: &Labels, rows: &[usize]) -> Option<usize> {
    let class = labels.indexes()[*rows.first()?];
    rows.iter().all(|&row| labels.indexes()[row] == class).then_some(class as usize)
}

fn covers_every_class(data: &Dataset, scores: &HeldOutShares) -> Result<bool> {
    let labels = data.required_labels()?;
    let mut is_covered = buffer::collect(labels.counts()?.into_iter().map(|rows| rows == 0))?;
    for (row, _) in scores.iter() {
        is_covered[labels.indexes()[row] as usize] = true;
    }
    Ok(!is_covered.contains(&false))
}
