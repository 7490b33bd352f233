//! Choosing how many columns to keep.

use super::Ranking;
use super::curve::{self, Curve};
use super::job::Job;
use super::method::rank;
use crate::Result;
use crate::data::Dataset;
use crate::exec::Exec;

/// The most columns that are kept unasked.
const MOST: usize = 512;
/// The most that are kept beyond the knee.
const MOST_SPARE: usize = 100;
/// Standard errors by which the curve's best point must beat guessing. Noise does so about once in 200.
const DEVIATIONS: f64 = 3.2;
/// The curve's knee is the fewest columns that come this close to its best balanced accuracy.
const TOLERANCE: f64 = 0.01;

/// Keeps the columns up to the curve's knee, and some spare ones if they scored above noise: the knee
/// is that of simple classifiers on four fifths of the rows, and a column too many costs less than one too few.
pub(super) fn rank_as_many_as_help(data: &Dataset, job: &Job, exec: &Exec) -> Result<Ranking> {
    let Curve { points, chance: (chance, error) } =
        curve::measure(data, MOST.max(job.forced.len()), job, exec)?;
    let best = points.iter().map(|point| point.balanced_accuracy).fold(0.0, f64::max);
    let is_chance = !points.is_empty() && best < 1.0 && best <= chance + DEVIATIONS * error;
    let knee =
        points.iter().find(|point| point.balanced_accuracy >= best - TOLERANCE).map(|point| point.columns);
    let mut ranking = rank(data, knee.map_or(MOST, |knee| MOST.min(knee + knee.min(MOST_SPARE))), job, exec)?;

    let finalists = ranking.rounds.last().into_iter().flat_map(|round| &round.scores);
    let above_noise = finalists.filter(|&&(column, score)| column < data.columns() && score > 0.0).count();
    if is_chance && !ranking.kept.is_empty() {
        ranking.notes = vec![format!(
            "Nothing was found: on held-out rows the best columns reach a balanced accuracy of {best:.3}, \
             where guessing gives {chance:.3} ± {error:.3}."
        )];
    }
    if points.is_empty() && !ranking.kept.is_empty() {
        ranking
            .notes
            .push("No rows could be held out, so the columns that score above noise are kept.".into());
    }
    ranking
        .kept
        .truncate(if is_chance { 0 } else { above_noise.max(knee.unwrap_or(1)) }.max(job.forced.len()));
    ranking.probes.retain(|&above| above < ranking.kept.len());
    Ok(Ranking { curve: points, ..ranking })
}
