//! Training: choose columns, tune, find the axes, and measure strangers' scores.

mod calibration;
mod discriminant;
mod spectrum;
mod tuning;

use self::discriminant::Discriminant;
use self::tuning::Settings;
use super::{
    Axes, Impostors, KnownClasses, Learnt, MAX_COLUMNS, Matcher, MatcherOptions, Projection, Squash,
};
use crate::data::Panel;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer, random};
use crate::linalg::Scatter;
use crate::options::Count;
use crate::{Dataset, Labels, Options, Result, Stage};

/// With this many people left to learn from, the held-out ones would add nothing. They then stay
/// out, and the thresholds are measured on the very projection that they serve.
const AMPLE_PEOPLE: usize = 3_000;
const AUTO_HELD_PEOPLE: usize = 2_000;
/// Fewer held-out people than this are not worth a second screen.
const FEWEST_AUTO_HELD_PEOPLE: usize = 4;

/// The random streams of a training.
#[derive(Clone, Copy)]
enum Draw {
    People,
    Medians,
    Folds,
}

impl Draw {
    fn stream(self, seed: u64) -> random::Random {
        random::stream(seed, &[u64::from_le_bytes(*b"matcher\0"), self as u64])
    }
}

/// Trains a matcher on the columns that `select` chooses, and returns those too.
///
/// `select` never sees the people that the thresholds are measured on. Where people are scarce, it is
/// called twice: on everyone for the matcher, and without those people for a stand-in to measure.
pub(crate) fn fit(
    data: &Dataset,
    _forgeries: &Dataset,
    options: &MatcherOptions,
    seed: u64,
    select: &dyn Fn(&Dataset) -> Result<Vec<usize>>,
    exec: &Exec,
) -> Result<(Matcher, Vec<usize>)> {
    options.validate()?;
    let data = data.learnable()?;
    let split = Split::draw(data.required_labels()?, options.threshold_people, seed)?;
    let (kept, held) = (data.select_rows(&split.kept_rows)?, data.select_rows(&split.held_rows)?);
    let learn_from_everyone = split.kept_people < AMPLE_PEOPLE;

    let teachers = if learn_from_everyone { &data } else { &kept };
    let columns = select(teachers)?;
    let sample = Sample::load(teachers, &columns, seed, exec)?;
    let settings = tuning::choose(&sample, options, seed, exec)?;
    let (squash, axes) = sample.learn(&settings, exec)?;
    let projection = Projection::new(&squash, &axes)?;
    let classes = known_classes(&data.select_columns(&columns)?, &projection, &settings, exec)?;

    let impostors = if held.rows() == 0 {
        Impostors::default()
    } else if learn_from_everyone {
        let columns = select(&kept)?;
        let (squash, axes) = Sample::load(&kept, &columns, seed, exec)?.learn(&settings, exec)?;
        calibration::measure(&held.select_columns(&columns)?, &squash, &axes, exec)?
    } else {
        calibration::measure(&held.select_columns(&columns)?, &squash, &axes, exec)?
    };
    let learnt = Learnt { squash, axes, shrinkage: settings.shrinkage, classes, impostors };
    Ok((learnt.try_into()?, columns))
}

/// The rows of the people who are held out for the thresholds, and the rest.
struct Split {
    kept_people: usize,
    kept_rows: Vec<usize>,
    held_rows: Vec<usize>,
}

impl Split {
    fn draw(labels: &Labels, asked: Count, seed: u64) -> Result<Self> {
        let counts = labels.counts()?;
        let mut people = random::permutation(&mut Draw::People.stream(seed), counts.len())?;
        people.retain(|&person| counts[person] > 0);
        let present = people.len();
        let held = match asked {
            Count::Auto if present / 4 >= FEWEST_AUTO_HELD_PEOPLE => AUTO_HELD_PEOPLE.min(present / 4),
            Count::Auto | Count::Off => 0,
            Count::Exactly(held) if held + 2 <= present => held,
            Count::Exactly(held) => {
                fail!(Option, "threshold-people {held} leaves under two of the {present} people to train on")
            }
        };
        let mut is_held = buffer::filled(false, counts.len())?;
        people[..held].iter().for_each(|&person| is_held[person] = true);
        let rows = |held: bool| {
            let people = labels.indexes();
            buffer::collect((0..people.len()).filter(|&row| is_held[people[row] as usize] == held))
        };
        Ok(Self { kept_people: present - held, kept_rows: rows(false)?, held_rows: rows(true)? })
    }
}

/// Rows to learn from, in memory.
struct Sample<'a> {
    cells: Panel<'a>,
    labels: Labels,
    groups: Option<Labels>,
    weights: Vec<f64>,
    squash: Squash,
}

impl<'a> Sample<'a> {
    fn load(data: &Dataset<'a>, columns: &[usize], seed: u64, exec: &Exec) -> Result<Self> {
        let count = columns.len();
        ensure!(count > 0, Data, "no column is left for the matcher to learn from");
        ensure!(
            count <= MAX_COLUMNS,
            Data,
            "a matcher takes at most {MAX_COLUMNS} columns, not {count}; screen them first"
        );
        let data = data.select_columns(columns)?;
        if let Some((column, _)) = data.schema().categorical().next() {
            let name = data
                .schema()
                .names()
                .map_or_else(|| columns[column].to_string(), |names| names[column].clone());
            fail!(Data, "column '{name}' holds categories, and a matcher takes only numbers; leave it out");
        }
        let cells = data.panel(exec)?;
        exec.stage(Stage::Training, 0)?;
        Ok(Self {
            squash: Squash::fit(&cells, &mut Draw::Medians.stream(seed), exec)?,
            labels: data.required_labels()?.clone(),
            groups: data.groups().cloned(),
            weights: relative_weights(&data)?,
            cells,
        })
    }

    /// The scatter of `squashed` under `weights`, and each class's rows that have any weight.
    fn scatter(&self, squashed: &[f32], weights: &[f64], exec: &Exec) -> Result<(Scatter, Vec<u64>)> {
        let (labels, classes) = (self.labels.indexes(), self.labels.classes().count());
        let mut rows = buffer::filled(0, classes)?;
        labels
            .iter()
            .zip(weights)
            .for_each(|(&class, &weight)| rows[class as usize] += u64::from(weight > 0.0));
        Ok((Scatter::of(squashed, self.cells.columns(), labels, classes, Some(weights), exec)?, rows))
    }

    fn learn(&self, settings: &Settings, exec: &Exec) -> Result<(Squash, Axes)> {
        let squash = self.squash.widened(settings.width);
        let (scatter, rows) = self.scatter(&squash.table(&self.cells, exec)?, &self.weights, exec)?;
        let axes = Discriminant::new(&scatter, &rows, exec)?
            .ranked(settings.shrinkage, exec)?
            .keep(settings.rank, exec)?;
        Ok((squash, axes))
    }
}

/// Each row's weight as a share of the largest, which keeps `f32` sums in range.
fn relative_weights(data: &Dataset) -> Result<Vec<f64>> {
    let Some(weights) = data.weights() else { return buffer::filled(1.0, data.rows()) };
    let largest = weights.iter().copied().fold(0.0, f64::max);
    buffer::collect(weights.iter().map(|weight| weight / largest))
}

fn known_classes(
    data: &Dataset,
    projection: &Projection,
    settings: &Settings,
    exec: &Exec,
) -> Result<KnownClasses> {
    let (labels, rank) = (data.required_labels()?, projection.rank());
    let points = projection.points(&data.panel(exec)?, exec)?;
    let rows = buffer::collect(labels.counts()?.into_iter().map(|rows| rows as u64))?;
    let weights = relative_weights(data)?;
    let Scatter { means, class_weights, .. } =
        Scatter::of(&points, rank, labels.indexes(), rows.len(), Some(&weights), exec)?;
    Ok(KnownClasses { means, rows, weights: class_weights, temperature: settings.temperature })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::{Matrix, Order};

    /// A matcher of the last two of three columns, and the people that each screen was shown.
    fn train(people: usize) -> (Matcher, Dataset<'static>, Vec<usize>) {
        let cells = (0..people * 6).map(|cell| libm::sin((cell * cell) as f64)).collect();
        let labels = Labels::from_integers(&(0..people as i64 * 2).map(|row| row / 2).collect::<Vec<_>>());
        let data = Dataset::new(Matrix::from_vec(cells, people * 2, 3, Order::RowMajor).unwrap());
        let data = data.unwrap().with_labels(labels.unwrap()).unwrap();
        let shown = RefCell::new(Vec::new());
        let select = |data: &Dataset| {
            shown.borrow_mut().push(data.rows() / 2);
            Ok(vec![2, 1])
        };
        let options = MatcherOptions { threshold_people: Count::Exactly(10), ..MatcherOptions::default() };
        let (matcher, columns) =
            Exec::inline(|exec| fit(&data, &data.forgeries()?, &options, 0, &select, exec)).unwrap();
        (matcher, data.select_columns(&columns).unwrap(), shown.into_inner())
    }

    #[test]
    fn thresholds_come_from_a_screen_that_never_saw_their_people() {
        assert_eq!(train(40).2, [40, 30]);
        let (matcher, _, shown) = train(AMPLE_PEOPLE + 10);
        assert_eq!(shown, [AMPLE_PEOPLE]);
        assert!(matcher.learnt.classes.rows.iter().all(|&rows| rows == 2));
    }

    #[test]
    fn a_batch_gives_the_bits_of_single_rows() {
        let (matcher, data, _) = train(37);
        let rows = Exec::inline(|exec| data.panel(exec)).unwrap();
        let (mut batch, mut single, mut row) = (vec![0.0; 74 * 37], vec![0.0; 37], [0.0; 2]);
        matcher.batch_probabilities(&data.to_rows(&crate::Monitor::default()).unwrap(), &mut batch).unwrap();
        for (at, expected) in batch.chunks(37).enumerate() {
            rows.read_rows(at..at + 1, &mut row);
            matcher.probabilities(&row, &mut single).unwrap();
            assert_eq!(single, expected);
        }
    }
}
