//! One round of the adaptive tournament: batches of trees, on ever fewer columns, until the
//! leaders have settled.

use super::feed::Entrant;
use super::noise::Shadows;
use super::tally::Referee;
use super::{Round, Stream, knob};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::tree::{Block, ClassOrder};

/// Runs a round, and leaves the best `places` of `field` in it, best first.
pub(super) fn race(
    field: &mut Vec<Entrant>,
    places: usize,
    round: usize,
    is_final: bool,
    referee: &Referee,
    order: &ClassOrder,
    exec: &Exec,
) -> Result<Round> {
    let shadows = Shadows::new(field, &mut referee.job.stream(Stream::Shadows, &[round]), exec)?;
    let mut shadow_totals = buffer::filled(0.0, shadows.len())?;
    let mut totals = buffer::filled(0.0, field.len())?;
    let mut running = buffer::collect(0..field.len())?;
    let (mut trees, mut dropped) = (0, Vec::new());
    let batch = referee.plan.limits.trees / 8;
    loop {
        let columns = running.iter().map(|&index| &field[index].ranked).chain(shadows.columns());
        let scores = referee.tally(&Block::new(order, columns, exec)?, round, trees..trees + batch, exec)?;
        trees += batch;
        let (own, of_shadows) = scores.split_at(running.len());
        running.iter().zip(own).for_each(|(&index, score)| totals[index] += score);
        shadow_totals.iter_mut().zip(of_shadows).for_each(|(total, score)| *total += score);
        let noise = shadows.noise_levels(&shadow_totals);
        for &index in &running {
            field[index].score = noise.excess(&field[index].ranked, totals[index]) / trees as f64;
        }

        let leading =
            |running: &[usize]| running.iter().take(places).map(|&index| totals[index]).sum::<f64>();
        let before = leading(&running);
        running.sort_by(|&a, &b| {
            field[b].is_forced.cmp(&field[a].is_forced).then(field[b].score.total_cmp(&field[a].score))
        });
        let has_settled = trees > batch && before >= knob("SETTLE", 0.98) * leading(&running);
        if trees >= referee.plan.limits.trees
            || (has_settled && (!is_final || trees >= knob("FINAL", 4.0) as usize * batch))
        {
            break;
        }
        let going_on = places.min(running.len()) + running.len().saturating_sub(places) / 2;
        dropped.extend(running.drain(going_on..).rev());
    }
    running.extend(dropped.into_iter().rev());
    let scores = buffer::collect(running.iter().map(|&index| (field[index].column, field[index].score)))?;
    let mut entrants = buffer::collect(field.drain(..).map(Some))?;
    field.extend(running.iter().take(places).filter_map(|&index| entrants[index].take()));
    Ok(Round { trees, scores })
}
