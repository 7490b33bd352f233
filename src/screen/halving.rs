//! One round of the adaptive method: batches of trees on ever fewer columns, until the best have
//! settled (successive halving: Jamieson and Talwalkar, 2016).

use rand::Rng;

use super::Round;
use super::constants::{NOISE_CEILING, SETTLED};
use super::job::Stream;
use super::loader::Entrant;
use super::noise::Shadows;
use super::scorer::{ColumnScore, ImportanceScorer};
use crate::Result;
use crate::exec::{Exec, buffer};

/// What the rounds of a tournament have in common.
pub(super) struct SuccessiveHalving<'a> {
    pub(super) scorer: ImportanceScorer<'a>,
    /// The columns that go on from a round.
    pub(super) survivors: usize,
    /// The columns that the final narrows down to. The others go on with the scores that they had.
    pub(super) shortlist: usize,
}

impl SuccessiveHalving<'_> {
    /// Runs a round, and leaves those who go on in `candidates`, best first. The final runs to its end,
    /// because there the order matters and not only who is in.
    pub(super) fn run(
        &self,
        candidates: &mut Vec<Entrant>,
        round: usize,
        is_final: bool,
        exec: &Exec,
    ) -> Result<Round> {
        let (survivors, most_trees) = (self.survivors.min(candidates.len()), self.scorer.plan.limits.trees);
        let shadows = Shadows::new(
            candidates,
            self.scorer.order.rows.len(),
            &mut self.scorer.job.stream(Stream::Shadows, &[round]),
            exec,
        )?;
        let (entered, mut trees) = (candidates.len(), 0);
        let mut points = buffer::filled(ColumnScore::default(), entered + shadows.len())?;
        let mut ranking = buffer::collect(0..entered)?;
        let (mut running, mut was_leading) = (entered, buffer::filled(false, entered)?);
        for batch in self.scorer.batches() {
            let columns = ranking[..running].iter().map(|&index| &candidates[index].ranked);
            let columns = buffer::collect(columns.chain(shadows.columns()))?;
            let scored = self.scorer.score_columns(&columns, round, batch.clone(), exec)?;
            trees = batch.end;
            for (index, scored) in ranking[..running].iter().copied().chain(entered..).zip(scored) {
                points[index].total += scored.total;
                points[index].tries += scored.tries;
            }

            let mean = |points: &ColumnScore| points.total / points.tries.max(1) as f64;
            let noise = shadows.noise_levels(&buffer::collect(points[entered..].iter().map(mean))?);
            for &index in &ranking[..running] {
                candidates[index].score = noise.excess(&candidates[index].ranked, mean(&points[index]));
            }
            ranking[..running].sort_unstable_by(|&a, &b| candidates[a].best_first(&candidates[b]));

            // Changes among the columns below the noise level do not delay the end.
            let newcomers = ranking[..survivors]
                .iter()
                .filter(|&&index| !was_leading[index] && candidates[index].score > 0.0)
                .count();
            if !is_final && batch.start > 0 && newcomers as f64 <= SETTLED * survivors as f64 {
                break;
            }
            ranking.iter().enumerate().for_each(|(place, &index)| was_leading[index] = place < survivors);
            let fewest = if is_final { self.shortlist.min(survivors) } else { survivors };
            // The worse half of those that will not survive is dropped.
            running = fewest + (running - fewest) / 2;
        }
        exec.advance(most_trees - trees)?;

        let scores = buffer::collect(
            ranking.iter().map(|&index| (candidates[index].column, candidates[index].score)),
        )?;
        self.fill_remaining_slots(candidates, &mut ranking)?;
        let mut entered = buffer::collect(candidates.drain(..).map(Some))?;
        candidates.extend(ranking[..survivors].iter().filter_map(|&index| entered[index].take()));
        Ok(Round { trees, scores })
    }

    /// Where more columns are clearly useful than can go on, the next best tend to be near-copies of the
    /// shortlist. The remaining slots are then filled at random from the columns that beat noise.
    /// A column's random key is the same in every round.
    fn fill_remaining_slots(&self, candidates: &[Entrant], ranking: &mut [usize]) -> Result<()> {
        let Some(others) = ranking.get_mut(self.shortlist..) else { return Ok(()) };
        let slots = self.survivors - self.shortlist;
        let useful = others.iter().filter(|&&index| candidates[index].score > NOISE_CEILING).map(|&index| {
            (self.scorer.job.stream(Stream::Fill, &[candidates[index].column]).next_u64(), index)
        });
        let mut keyed = buffer::collect(useful)?;
        if keyed.len() > slots {
            keyed.sort_unstable();
            others.iter_mut().zip(&keyed[..slots]).for_each(|(place, &(_, index))| *place = index);
            others[..slots].sort_unstable_by(|&a, &b| candidates[a].best_first(&candidates[b]));
        }
        Ok(())
    }
}
