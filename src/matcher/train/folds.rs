//! Cross-validation folds that hold out whole people.

use super::draw::Draw;
use super::training_set::TrainingSet;
use crate::data::{Panel, people};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::matcher::constants::{AMPLE_PEOPLE, AUTO_PEOPLE, HELD_OUT_ROWS};
use crate::matcher::likelihood::MAX_TEMPLATE_SIZE;
use crate::matcher::thresholds::Evidence;
use crate::options::Count;
use crate::{Dataset, Result};

/// Two to learn from, and two to compare.
const FEWEST_PEOPLE: usize = 4;

/// Chooses the columns to learn from.
pub(crate) type Select<'a> = &'a dyn Fn(&Dataset) -> Result<Vec<usize>>;

/// Who is held out in each fold.
#[derive(Default)]
pub(super) struct Partition {
    people: usize,
    folds: Vec<Vec<usize>>,
    /// A round holds nobody out twice. Few people are divided several times, so that more pairs meet.
    pub(super) folds_a_round: usize,
}

impl Partition {
    pub(super) fn draw(data: &Dataset, forgeries: &Dataset, asked: Count, seed: u64) -> Result<Self> {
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
        // A smaller fold holds fewer pairs, and a larger one leaves a model less like the final one.
        let (parts, rounds) = match people {
            _ if 2 * people >= 5 * wanted => (people / wanted, 1),
            ..12 => (2, 4),
            12..40 => (3, 4),
            40..100 => (3, 3),
            _ => (3, 1),
        };
        let folds_a_round = if 2 * people >= 5 * wanted { 1 } else { (wanted * parts).div_ceil(people) };

        let (forged, random) = (forgeries.required_labels()?.counts()?, &mut Draw::People.stream(seed));
        let mut folds = Vec::new();
        for _ in 0..if wanted == people { rounds } else { 1 } {
            let shuffled = people::shuffled(labels, random)?;
            // Those who were forged are dealt first, so that each fold gets its share.
            let forged_first = [true, false].into_iter().flat_map(|is_forged| {
                let forged = &forged;
                shuffled.iter().copied().filter(move |&person| (forged[person] > 0) == is_forged)
            });
            for (fold, mut held) in people::deal(&buffer::collect(forged_first)?, parts)?
                .into_iter()
                .take(folds_a_round)
                .enumerate()
            {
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
    ) -> Result<Vec<Fold<'a>>> {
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
            let held = HeldOut::load(&held.select_columns(&kept.columns)?, people, exec)?;
            folds.push(Fold { kept, held });
        }
        Ok(folds)
    }
}

pub(super) struct Fold<'a> {
    pub(super) kept: TrainingSet<'a>,
    pub(super) held: HeldOut<'a>,
}

/// Rows of people whom a model never saw.
pub(super) struct HeldOut<'a> {
    /// One person's after another's.
    pub(super) cells: Panel<'a>,
    /// Their classes.
    pub(super) people: Vec<usize>,
    /// How many rows each person has. The rows keep their order.
    pub(super) rows: Vec<usize>,
}

impl<'a> HeldOut<'a> {
    fn load(data: &Dataset<'a>, people: &[usize], exec: &Exec) -> Result<Self> {
        let each = HELD_OUT_ROWS.div_ceil(people.len()).max(MAX_TEMPLATE_SIZE);
        let mut members = data.required_labels()?.members()?;
        let (mut order, mut counts) = (Vec::new(), Vec::new());
        for &person in people {
            let rows = &mut members[person];
            rows.truncate(each);
            buffer::push(&mut counts, rows.len())?;
            buffer::reserve(&mut order, rows.len())?;
            order.append(rows);
        }
        Ok(Self { cells: data.select_rows(&order)?.panel(exec)?, people: people.to_vec(), rows: counts })
    }

    /// The first `people`, with about `rows` in all: each one's first two, and others spread over the rest.
    pub(super) fn subset(&self, people: usize, rows: usize) -> Result<Self> {
        let others = (rows / people.min(self.rows.len())).max(3) - 2;
        let (mut order, mut counts, mut first) = (Vec::new(), Vec::new(), 0);
        for &count in self.rows.iter().take(people) {
            let before = order.len();
            order.extend((first..first + count).take(2));
            order.extend((first + 2..first + count).step_by(count.saturating_sub(2).div_ceil(others).max(1)));
            counts.push(order.len() - before);
            first += count;
        }
        Ok(Self {
            cells: self.cells.select_rows(&order)?,
            people: self.people[..counts.len()].to_vec(),
            rows: counts,
        })
    }
}
