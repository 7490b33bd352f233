//! Cross-validation folds that hold out whole people, since a matcher serves people whom it never saw.
//!
//! A *round* shuffles the people and deals them into parts. Each part that is held out makes a fold. Only people of
//! one fold are compared, because each fold has a model of its own.

use crate::data::people;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::matcher::calibration::Evidence;
use crate::options::Count;
use crate::plda::{RandomStream, TrainingSet};
use crate::{Dataset, Result};

/// More held-out people than this cost more than they add.
const AUTO_PEOPLE: usize = 2_000;
/// With this many people left to learn from, the held-out ones would add nothing. They then stay out, and the
/// thresholds are measured on the very model that they serve.
const AMPLE_PEOPLE: usize = 3_000;
/// Two to learn from, and two to compare.
const FEWEST_PEOPLE: usize = 4;

/// Chooses the columns to learn from.
pub(crate) type Select<'a> = &'a dyn Fn(&Dataset) -> Result<Vec<usize>>;

/// Who is held out in each fold.
#[derive(Default)]
pub(super) struct Partition {
    /// Everyone who has rows, held out or not.
    people: usize,
    /// The classes that each fold holds out, round after round.
    folds: Vec<Vec<usize>>,
    /// A round holds nobody out twice. Few people are divided several times, so that more pairs meet.
    pub(super) folds_a_round: usize,
}

impl Partition {
    /// Holds out the `asked` number of people in a round. `returning` says which classes have several sessions.
    pub(super) fn draw(
        data: &Dataset,
        forgeries: &Dataset,
        returning: Option<&[bool]>,
        asked: Count,
        seed: u64,
    ) -> Result<Self> {
        let labels = data.required_labels()?;
        let people = labels.counts()?.iter().filter(|&&rows| rows > 0).count();
        let wanted = match asked {
            Count::Auto if people >= FEWEST_PEOPLE => people.min(AUTO_PEOPLE),
            Count::Auto | Count::Off => return Ok(Self::default()),
            Count::Exactly(wanted) => wanted,
        };
        let needed = wanted.max(FEWEST_PEOPLE);
        ensure!(
            people >= needed,
            Option,
            "threshold-people {wanted} needs {needed} people, but there are {people}"
        );
        // Up to two fifths of the people are held out at once, and more in turns.
        let is_one_fold = 2 * people >= 5 * wanted;
        // A smaller fold holds fewer pairs, and a larger one leaves a model less like the final one.
        let (parts, rounds) = match people {
            _ if is_one_fold => (people / wanted, 1),
            ..12 => (2, 4),
            12..40 => (3, 4),
            40..100 => (3, 3),
            _ => (3, 1),
        };
        // Another round would hold out other people, and so more than are wanted.
        let rounds = if wanted == people { rounds } else { 1 };
        let folds_a_round = if is_one_fold { 1 } else { (wanted * parts).div_ceil(people) };

        let (forged, random) =
            (forgeries.required_labels()?.counts()?, &mut RandomStream::People.stream(seed));
        let mut folds = Vec::new();
        for _ in 0..rounds {
            let shuffled = people::shuffled(labels, random)?;
            // Those who were forged, and then those who returned, are dealt first, so that each fold gets its share.
            let turn =
                |person: usize| (forged[person] == 0, returning.is_some_and(|returns| !returns[person]));
            let mut order = buffer::collect(shuffled.into_iter().enumerate())?;
            order.sort_unstable_by_key(|&(place, person)| (turn(person), place));
            let order = buffer::collect(order.into_iter().map(|(_, person)| person))?;
            for (fold, mut held) in people::deal(&order, parts)?.into_iter().take(folds_a_round).enumerate() {
                // The folds share the wanted people evenly, but each needs a pair to compare.
                held.truncate(((wanted + folds_a_round - 1 - fold) / folds_a_round).max(2));
                folds.push(held);
            }
        }
        Ok(Self { people, folds, folds_a_round })
    }

    /// The held-out people, if there are so many others that the final model does without them too.
    pub(super) fn never_trained_on(&self) -> Option<&[usize]> {
        match self.folds.as_slice() {
            [held] if self.people - held.len() >= AMPLE_PEOPLE => Some(held),
            _ => None,
        }
    }

    /// The held-out people, and the share of their pairs that can be expected to meet in a fold of some round.
    pub(super) fn evidence(&self) -> Evidence {
        let pairs = |people: usize| people as f64 * (people as f64 - 1.0);
        let round = &self.folds[..self.folds_a_round];
        let people = round.iter().map(Vec::len).sum();
        let in_a_round = round.iter().map(|held| pairs(held.len())).sum::<f64>() / pairs(people);
        let share = 1.0 - libm::pow(1.0 - in_a_round, (self.folds.len() / round.len()) as f64);
        Evidence::Pairs { people: people as u64, share }
    }

    /// Screens and loads each fold. `whole` is the final model's training set.
    pub(super) fn load<'a>(
        &self,
        data: &Dataset<'a>,
        whole: &TrainingSet<'a>,
        select: Select,
        seed: u64,
        exec: &Exec,
    ) -> Result<Vec<PeopleFold<'a>>> {
        let mut folds = Vec::new();
        for people in &self.folds {
            let [kept, held] = people::split(data, people)?;
            let kept = match self.never_trained_on() {
                Some(_) => whole.clone(),
                None => match select(&kept)? {
                    // A screen that chooses its size may find nothing among fewer people.
                    columns if columns.is_empty() => {
                        TrainingSet::load(&kept, whole.columns.clone(), seed, exec)?
                    }
                    columns => TrainingSet::load(&kept, columns, seed, exec)?,
                },
            };
            folds.push(PeopleFold {
                held: held.select_columns(&kept.columns)?,
                people: people.clone(),
                kept,
            });
        }
        Ok(folds)
    }
}

pub(in crate::matcher) struct PeopleFold<'a> {
    /// The rows that the fold's model learns from, on the columns that its own screen chose.
    pub(in crate::matcher) kept: TrainingSet<'a>,
    /// The held-out rows, on the same columns.
    pub(super) held: Dataset<'a>,
    /// The held-out people, as classes.
    pub(in crate::matcher) people: Vec<usize>,
}
