//! One round of the adaptive tournament: batches of trees, on ever fewer columns, until the
//! leaders have settled.

use rand::Rng;

use super::feed::Entrant;
use super::noise::{LUCK, Shadows};
use super::tally::{Points, Referee};
use super::{Round, Stream};
use crate::Result;
use crate::exec::{Exec, buffer, sort_by};
use crate::tree::{Block, ClassOrder};

/// A round's trees come in at most this many batches.
pub(super) const BATCHES: usize = 8;

/// A round is settled once a batch changes no more than this share of those who go on.
const SETTLED: f64 = 0.03;

/// What the rounds of a tournament have in common.
pub(super) struct Track<'a> {
    pub(super) referee: Referee<'a>,
    pub(super) order: &'a ClassOrder,
    /// The columns that go on from a round.
    pub(super) places: usize,
    /// The columns that the final narrows down to. The others go on with the scores that they had.
    pub(super) favourites: usize,
}

impl Track<'_> {
    /// Runs a round, and leaves those who go on in `field`, best first. The final runs to its end,
    /// because there the order matters and not only who is in.
    pub(super) fn race(
        &self,
        field: &mut Vec<Entrant>,
        round: usize,
        is_final: bool,
        exec: &Exec,
    ) -> Result<Round> {
        let (places, most_trees) = (self.places.min(field.len()), self.referee.plan.limits.trees);
        let shadows = Shadows::new(field, &mut self.referee.job.stream(Stream::Shadows, &[round]), exec)?;
        let (entered, mut trees) = (field.len(), 0);
        let mut points = buffer::filled(Points::default(), entered + shadows.len())?;
        let mut standings = buffer::collect(0..entered)?;
        let (mut running, mut was_leading) = (entered, buffer::filled(false, entered)?);
        while trees < most_trees {
            let batch = trees..most_trees.min(trees + most_trees.div_ceil(BATCHES));
            let columns =
                standings[..running].iter().map(|&index| &field[index].ranked).chain(shadows.columns());
            let scored =
                self.referee.tally(&Block::new(self.order, columns, exec)?, round, batch.clone(), exec)?;
            trees = batch.end;
            for (index, scored) in standings[..running].iter().copied().chain(entered..).zip(scored) {
                points[index].total += scored.total;
                points[index].chances += scored.chances;
            }

            // A few idle chances keep one lucky node from making a leader.
            let mean = |points: &Points| points.total / (points.chances + 4) as f64;
            let noise = shadows.noise_levels(&buffer::collect(points[entered..].iter().map(mean))?);
            for &index in &standings[..running] {
                field[index].score = noise.excess(&field[index].ranked, mean(&points[index]));
            }
            sort_by(&mut standings[..running], |&a, &b| field[a].best_first(&field[b]))?;

            // Which noise fills the last places does not matter.
            let newcomers = standings[..places]
                .iter()
                .filter(|&&index| !was_leading[index] && field[index].score > 0.0)
                .count();
            if !is_final && batch.start > 0 && newcomers as f64 <= SETTLED * places as f64 {
                break;
            }
            standings.iter().enumerate().for_each(|(place, &index)| was_leading[index] = place < places);
            let fewest = if is_final { self.favourites.min(places) } else { places };
            running = fewest + (running - fewest) / 2;
        }
        exec.advance(most_trees - trees)?;

        let scores =
            buffer::collect(standings.iter().map(|&index| (field[index].column, field[index].score)))?;
        self.share_last_places(field, &mut standings)?;
        let mut entrants = buffer::collect(field.drain(..).map(Some))?;
        field.extend(standings[..places].iter().filter_map(|&index| entrants[index].take()));
        Ok(Round { trees, scores })
    }

    /// Where more columns are clearly useful than can go on, the next best tend to be near-copies of the
    /// favourites. The places after those then go by lot, and a column's lot is the same in every round.
    fn share_last_places(&self, field: &[Entrant], standings: &mut [usize]) -> Result<()> {
        let Some(others) = standings.get_mut(self.favourites..) else { return Ok(()) };
        let last_places = self.places - self.favourites;
        let useful = others
            .iter()
            .filter(|&&index| field[index].score > LUCK)
            .map(|&index| (self.referee.job.stream(Stream::Lots, &[field[index].column]).next_u64(), index));
        let mut lots = buffer::collect(useful)?;
        if lots.len() > last_places {
            sort_by(&mut lots, Ord::cmp)?;
            others.iter_mut().zip(&lots[..last_places]).for_each(|(place, &(_, index))| *place = index);
            sort_by(&mut others[..last_places], |&a, &b| field[a].best_first(&field[b]))?;
        }
        Ok(())
    }
}
