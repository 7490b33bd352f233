//! Measures how held-out people score against each other's templates.

use crate::exec::{Exec, buffer};
use crate::matcher::histogram::Histogram;
use crate::matcher::impostors::{FALSE_MATCHES_NEEDED, MEASURED_ROWS};
use crate::matcher::likelihood::{Likelihood, Lineup};
use crate::matcher::{Axes, BATCH, Impostors, Projection, Squash};
use crate::{Dataset, Result, Stage};

/// About the most rows that serve as probes. Each person gives the same number, if they have it.
const PROBES: usize = 16_000;
/// A quantile is kept while this many comparisons lie beyond it, or those of three pairs of people.
const FEWEST_BEYOND: f64 = 100.0;

pub(super) fn measure(held: &Dataset, squash: &Squash, axes: &Axes, exec: &Exec) -> Result<Impostors> {
    let (rank, likelihood) = (axes.rank(), Likelihood::new(&axes.between));
    let points = Projection::new(squash, axes)?.points(&held.panel(exec)?, exec)?;
    let point = |row: usize| &points[row * rank..][..rank];
    let mut people = held.required_labels()?.members()?;
    people.retain(|rows| !rows.is_empty());

    let each = PROBES.div_ceil(people.len());
    let (mut probes, mut owners) = (Vec::new(), Vec::new());
    for (person, rows) in people.iter().enumerate() {
        for &row in rows.iter().step_by(rows.len().div_ceil(each)) {
            probes.extend_from_slice(point(row));
            owners.push(person);
        }
    }

    let fewest_beyond = FEWEST_BEYOND.min(FALSE_MATCHES_NEEDED * owners.len() as f64 / people.len() as f64);
    exec.stage(Stage::Validating, MEASURED_ROWS.len() * owners.len())?;
    let mut impostors = Impostors { people: people.len() as u64, ..Impostors::default() };
    for (size, quantiles) in MEASURED_ROWS.into_iter().zip(&mut impostors.quantiles) {
        let template = |rows: &Vec<usize>| {
            let rows = buffer::collect(rows.iter().take(size as usize).map(|&row| point(row)))?;
            Ok(mean_as_if(&rows, size, &axes.between))
        };
        let means = people.iter().map(template).collect::<Result<Vec<_>>>()?.concat();
        let lineup = Lineup::new(&likelihood, &means, &buffer::filled(size, people.len())?)?;
        let batches = probes.chunks(BATCH * rank).zip(owners.chunks(BATCH));
        let scratch = || Ok((Histogram::new()?, buffer::table(BATCH, people.len())?));
        let parts = exec.for_each(batches, scratch, |(histogram, scores), (probes, owners)| {
            lineup.score(&likelihood, probes, scores);
            for (scores, &owner) in scores.chunks(people.len()).zip(owners) {
                scores[..owner].iter().chain(&scores[owner + 1..]).for_each(|&score| histogram.add(score));
            }
            exec.advance(owners.len())
        })?;
        let whole = parts.into_iter().map(|(histogram, _)| histogram).reduce(Histogram::merged);
        *quantiles = whole.map(|whole| whole.quantiles(fewest_beyond)).unwrap_or_default();
    }
    Ok(impostors)
}

/// The mean of `points`, drawn in to the spread that a mean of `size` rows would have.
fn mean_as_if(points: &[&[f32]], size: u64, between: &[f32]) -> Vec<f32> {
    let rows = points.len() as f32;
    let axis = |(axis, between): (usize, &f32)| {
        let mean = points.iter().map(|point| point[axis]).sum::<f32>() / rows;
        mean * ((between + 1.0 / size as f32) / (between + 1.0 / rows)).sqrt()
    };
    between.iter().enumerate().map(axis).collect()
}
