//! Sets thresholds and quality limits from the mated and non-mated scores of held-out people.

use std::ops::Range;

use super::embedded_fold::{EmbeddedFold, ProbeSet};
use crate::exec::{Exec, buffer};
use crate::matcher::Learnt;
use crate::matcher::constants::{
    COMPARISONS, FEW_PEOPLE, FEWEST_BEYOND, FEWEST_PAIRS_BEYOND, FEWEST_PEOPLE, FEWEST_RARE_MARGIN,
    LENGTH_MARGIN, MARGIN_FNMR, ODD_RATE, OUTLYING_ROW_RATE, RARE_MARGIN,
};
use crate::matcher::histogram::Histogram;
use crate::matcher::likelihood::{ProbeSize, Probes};
use crate::matcher::template::Template;
use crate::matcher::thresholds::{Evidence, Mated, NonMated, TEMPLATE_ROWS, ThresholdCurve, Thresholds};
use crate::{Result, Stage};

/// Among so few people, one pair of look-alikes can set a threshold alone.
const ONE_PAIR_CAN_DOMINATE: Range<u64> = FEWEST_PEOPLE..FEW_PEOPLE;

/// Sets the thresholds of `learnt`, and what else it needs to know of new people.
pub(super) fn measure(
    folds: &[EmbeddedFold],
    evidence: Evidence,
    learnt: &mut Learnt,
    exec: &Exec,
) -> Result<()> {
    exec.stage(Stage::Validating, TEMPLATE_ROWS.len() * ProbeSize::ALL.len())?;
    let pairs: usize = folds.iter().map(|fold| fold.people.len().pow(2)).sum();
    let probes_of = |size: ProbeSize| {
        let each = (COMPARISONS[size.index().min(1)] / pairs.max(1)).clamp(1, 64);
        folds.iter().map(|fold| probes(fold, size, each)).collect::<Result<Vec<_>>>()
    };
    let templates_of =
        |size: usize| folds.iter().map(|fold| templates(fold, size)).collect::<Result<Vec<_>>>();
    let probes = exec.map(ProbeSize::ALL.len(), || Ok(()), |(), size| probes_of(ProbeSize::ALL[size]))?;
    let templates = exec.map(TEMPLATE_ROWS.len(), || Ok(()), |(), size| templates_of(TEMPLATE_ROWS[size]))?;

    let look_alikes = if ONE_PAIR_CAN_DOMINATE.contains(&evidence.people()) {
        closest_pair(folds, &probes[0], exec)?
    } else {
        None
    };

    let outcomes = exec.map(probes.len() * templates.len(), Histogram::new, |histogram, task| {
        let (probe, template) = (task / templates.len(), task % templates.len());
        let (size, rows) = (ProbeSize::ALL[probe], TEMPLATE_ROWS[template]);
        let (mut mated, mut of_look_alikes) = (Vec::new(), Vec::new());
        histogram.clear();
        for ((fold, templates), probes) in folds.iter().zip(&templates[template]).zip(&probes[probe]) {
            fold.compare((templates, rows), (probes, size), exec, |owner, scores| {
                for (claimed, &score) in scores.iter().enumerate().filter(|&(claimed, _)| claimed != owner) {
                    if look_alikes.is_some_and(|them| them == pair(fold, owner, claimed)) {
                        buffer::push(&mut of_look_alikes, score)?;
                    } else {
                        histogram.add(score);
                    }
                }
                Ok(())
            })?;
            add_mated_scores(fold, rows, size, &mut mated)?;
        }
        let fewest_beyond = FEWEST_BEYOND.min(FEWEST_PAIRS_BEYOND * histogram.total() / evidence.trials());
        let without_closest_pair = look_alikes.map(|_| histogram.quantiles(fewest_beyond.max(1.0)));
        for score in of_look_alikes {
            histogram.add(score);
        }
        let non_mated = NonMated { all: histogram.quantiles(fewest_beyond.max(1.0)), without_closest_pair };
        let lowest = quantile(&mut mated, MARGIN_FNMR).unwrap_or(f64::MIN);
        let median = quantile(&mut mated, 0.5).unwrap_or(f64::MAX);
        let curve = ThresholdCurve::with_margin(&non_mated, Mated { lowest, median }, evidence);
        exec.advance(1)?;
        Ok((curve, quantile(&mut mated, ODD_RATE).unwrap_or(0.0) as f32))
    })?;
    let by_probe_size = outcomes.as_chunks::<{ TEMPLATE_ROWS.len() }>().0;
    let curves =
        by_probe_size.iter().map(|outcomes| outcomes.each_ref().map(|(curve, _)| curve.clone())).collect();
    learnt.thresholds = Thresholds { evidence, curves };
    learnt.lowest_mated = by_probe_size[0].each_ref().map(|&(_, lowest)| lowest);

    let spreads: Vec<f64> = folds.iter().filter_map(|fold| fold.usual_spread).collect();
    learnt.usual_spread = (!spreads.is_empty()).then(|| spreads.iter().sum::<f64>() / spreads.len() as f64);
    if let Some(lengths) = usual_lengths(folds, evidence)? {
        learnt.embedder.limits.lengths = lengths;
    }
    learnt.embedder.limits.most_rare = most_rare(folds)?;
    Ok(())
}

/// The largest share of rare values in all but a few held-out rows, with a margin.
fn most_rare(folds: &[EmbeddedFold]) -> Result<f32> {
    let rows = folds.iter().flat_map(|fold| fold.people.iter().flat_map(|rows| fold.get(rows)));
    let mut shares = buffer::collect(rows.map(|row| f64::from(row.quality.rare)))?;
    let columns = folds.first().map_or(1, |fold| fold.embedder.plda.columns());
    let margin = RARE_MARGIN.max(FEWEST_RARE_MARGIN / columns as f64);
    Ok(quantile(&mut shares, 1.0 - OUTLYING_ROW_RATE).map_or(1.0, |share| (share + margin).min(1.0) as f32))
}

/// The classes of the two people who occur together most often among the highest non-mated scores.
fn closest_pair(folds: &[EmbeddedFold], probes: &[ProbeSet], exec: &Exec) -> Result<Option<[usize; 2]>> {
    const TEMPLATE_ROWS: usize = 5;
    const HIGHEST: f64 = 0.002;
    let mut claims = Vec::new();
    for (fold, probes) in folds.iter().zip(probes) {
        let templates = templates(fold, TEMPLATE_ROWS)?;
        fold.compare((&templates, TEMPLATE_ROWS), (probes, ProbeSize::ONE), exec, |owner, scores| {
            let mut others = scores.iter().enumerate().filter(|&(claimed, _)| claimed != owner);
            others.try_for_each(|(claimed, &score)| {
                buffer::push(&mut claims, (score, pair(fold, owner, claimed)))
            })
        })?;
    }
    claims.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    claims.truncate((HIGHEST * claims.len() as f64).ceil() as usize);
    claims.sort_unstable_by_key(|&(_, pair)| pair);
    Ok(claims.chunk_by(|a, b| a.1 == b.1).max_by_key(|claims| claims.len()).map(|claims| claims[0].1))
}

fn pair(fold: &EmbeddedFold, one: usize, other: usize) -> [usize; 2] {
    let [one, other] = [fold.classes[one], fold.classes[other]];
    [one.min(other), one.max(other)]
}

/// People enrol from their first rows, as they will in use.
fn templates(fold: &EmbeddedFold, size: usize) -> Result<Vec<Template>> {
    fold.people.iter().map(|rows| fold.template(&rows[..size.min(rows.len())], size)).collect()
}

fn probes(fold: &EmbeddedFold, size: ProbeSize, each: usize) -> Result<ProbeSet> {
    let mut set = ProbeSet::default();
    for (person, rows) in fold.people.iter().enumerate() {
        fold.add_probes(&mut set, person, rows, size, each)?;
    }
    Ok(set)
}

/// Adds mated scores. Where a person's rows are too few for both template and probe, they are split in
/// proportion.
fn add_mated_scores(
    fold: &EmbeddedFold,
    template_rows: usize,
    size: ProbeSize,
    scores: &mut Vec<f64>,
) -> Result<()> {
    const PEOPLE: usize = 300;
    const PROBES: usize = 16;
    let (likelihood, rank) = (fold.likelihood(), fold.likelihood().rank());
    for rows in fold.people.iter().filter(|rows| rows.len() > 1).take(PEOPLE) {
        let share = (rows.len() * template_rows / (template_rows + size.rows())).clamp(1, template_rows);
        let (own, rest) = rows.split_at(share);
        let (template, mut probes) = (fold.template(own, template_rows)?, ProbeSet::default());
        fold.add_probes(&mut probes, 0, rest, size, PROBES)?;
        for (values, squares) in probes.get().values.chunks(rank).zip(probes.get().squares.chunks(rank)) {
            let person = fold.reference(&template, template_rows);
            buffer::push(scores, likelihood.score(person, Probes { values, squares }, size))?;
        }
    }
    Ok(())
}

/// The range of held-out points' lengths, with a margin. The final model differs from the folds', and later
/// people from these, the more so the fewer they are.
fn usual_lengths(folds: &[EmbeddedFold], evidence: Evidence) -> Result<Option<[f32; 2]>> {
    let rows = folds.iter().flat_map(|fold| fold.people.iter().flat_map(|rows| fold.get(rows)));
    let mut lengths = buffer::collect(rows.map(|row| f64::from(row.quality.length)))?;
    let margin = LENGTH_MARGIN.0 + LENGTH_MARGIN.1 / (evidence.people() as f64).sqrt();
    let limits =
        quantile(&mut lengths, OUTLYING_ROW_RATE).zip(quantile(&mut lengths, 1.0 - OUTLYING_ROW_RATE));
    Ok(limits.map(|(shortest, longest)| [(shortest / margin) as f32, (longest * margin) as f32]))
}

fn quantile(values: &mut [f64], level: f64) -> Option<f64> {
    let place = (level * values.len().checked_sub(1)? as f64).round() as usize;
    Some(*values.select_nth_unstable_by(place, f64::total_cmp).1)
}
