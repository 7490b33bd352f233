//! Choosing how many columns to keep.

use super::Ranking;
use super::constants::{CHANCE_DEVIATIONS, KNEE_TOLERANCE, MOST_KEPT, MOST_SPARE};
use super::curve::{self, Curve};
use super::job::Job;
use super::method::rank;
use crate::Result;
use crate::data::Dataset;
use crate::exec::Exec;

/// Keeps the columns up to the curve's knee, and some spare ones if they scored above noise: the knee
/// is that of simple classifiers on four fifths of the rows, and a column too many costs less than one too few.
pub(super) fn rank_as_many_as_help(data: &Dataset, job: &Job, exec: &Exec) -> Result<Ranking> {
    let Curve { points, chance: (chance, error) } =
        curve::measure(data, MOST_KEPT.max(job.forced.len()), job, exec)?;
    let best = points.iter().map(|point| point.balanced_accuracy).fold(0.0, f64::max);
    let is_chance = !points.is_empty() && best < 1.0 && best <= chance + CHANCE_DEVIATIONS * error;
    let knee = points
        .iter()
        .find(|point| point.balanced_accuracy >= best - KNEE_TOLERANCE)
        .map(|point| point.columns);
    let mut ranking =
        rank(data, knee.map_or(MOST_KEPT, |knee| MOST_KEPT.min(knee + knee.min(MOST_SPARE))), job, exec)?;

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
