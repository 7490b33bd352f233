//! Setting the limits and the spread: the limits on single values from the training rows, and the rest
//! from held-out people.

use super::limits::{MOST_LOST, QualityLimits};
use super::spread::Spread;
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::matcher::embedding::{Embedder, Quality};
use crate::plda::{Marginal, Plda, TrainingSet};

/// The share of real rows, or sets of rows, that lie beyond each limit before its margin.
const OUTLYING_RATE: f64 = 0.002;

/// The limits on single values and on missing ones. The others are left open.
pub(in crate::matcher) fn value_limits(training_set: &TrainingSet) -> Result<QualityLimits> {
    /// A value is impossible if it is beyond a column's extreme by (first + second / people) times the
    /// distance from the median to that extreme. The first is where a normal tail has one value in millions.
    const TAIL_STRETCH: (f64, f64) = (0.8, 40.0);
    let stretch = TAIL_STRETCH.0 + TAIL_STRETCH.1 / training_set.people as f64;
    let margin = |it: &Marginal, side: usize| {
        let tail = (it.extremes[side] - it.median()).abs().max(0.1 * (it.extremes[1] - it.extremes[0]));
        // The floor lets a constant pass in either precision.
        (stretch * tail).max(1e-6 * it.median().abs())
    };
    // A size or a duration is never 0, which is what a dead sensor reads.
    let floor = |it: &Marginal| if it.least > 0.0 { 0.1 * it.least / stretch } else { f64::MIN };
    let possible =
        |it: &Marginal| [(it.extremes[0] - margin(it, 0)).max(floor(it)), it.extremes[1] + margin(it, 1)];
    let common = |&Marginal { extremes: [low, high], .. }: &Marginal| {
        [low - 1e-6 * low.abs(), high + 1e-6 * high.abs()]
    };
    let marginals = &training_set.marginals;
    Ok(QualityLimits {
        possible: marginals.iter().map(possible).collect(),
        common: marginals.iter().map(common).collect(),
        most_rare: 1.0,
        stuck_rows: vec![u32::MAX; marginals.len()],
        least_present: least_present(training_set)?,
        most_lost: MOST_LOST,
        lengths: [0.0, f32::MAX],
        dependable: 0,
        imputes_outliers: true,
        least_divisor: 0.0,
    })
}

/// The limits on values, and those on columns.
pub(in crate::matcher) fn model_limits(training_set: &TrainingSet, plda: &Plda) -> Result<QualityLimits> {
    /// A column is dependable if no more than this share of the training rows lack it.
    const MOST_MISSING: f64 = 0.01;
    let marginals = &training_set.marginals;
    let fits_mask = marginals.len() <= u64::BITS as usize && plda.axis_count() == marginals.len();
    let dependable = (0..marginals.len()).filter(|&it| fits_mask && marginals[it].missing <= MOST_MISSING);
    Ok(QualityLimits {
        stuck_rows: stuck_rows(training_set)?,
        dependable: dependable.map(|column| 1 << column).sum(),
        ..value_limits(training_set)?
    })
}

/// Sets the limits that held-out `rows` show.
pub(in crate::matcher) fn set_row_limits(
    limits: &mut QualityLimits,
    rows: &[Quality],
    checks_forgeries: bool,
) -> Result<()> {
    /// Added to the share of rare values, and at least so many columns. A new person is rare in several at once.
    const RARE_MARGIN: (f64, f64) = (0.15, 3.0);
    /// Fewer can be those of an odd person. Other units move nearly all.
    const MOST_RARE: f64 = 2.0 / 3.0;
    /// The share of new people's rows that are shorter than the least divisor. The training people's can be far shorter,
    /// and scaling them to full length would magnify how they vary.
    const SHORT_SHARE: f64 = 0.02;
    let limit = |level: f64, of: fn(&Quality) -> f32| {
        Ok::<_, crate::Error>(quantile(&mut buffer::collect(rows.iter().map(|row| of(row).into()))?, level))
    };
    let Some(rarest) = limit(1.0 - OUTLYING_RATE, |row| row.rare)? else { return Ok(()) };
    let margin = RARE_MARGIN.0.max(RARE_MARGIN.1 / limits.stuck_rows.len() as f64);
    limits.most_rare = (rarest + margin).clamp(MOST_RARE, 1.0) as f32;
    limits.least_divisor = limit(SHORT_SHARE, |row| row.length)?.unwrap_or_default() as f32;
    if checks_forgeries {
        /// The columns that a row lacks could be those that would give a forger away.
        const LOST_MARGIN: f32 = 0.03;
        let lost = limit(0.99, |row| 1.0 - row.completeness)?.unwrap_or_default();
        limits.most_lost = (lost as f32 + LOST_MARGIN).min(MOST_LOST);
    }
    Ok(())
}

/// The least length of a usual row. New people's shows in the `held_out` rows of so many `people`, if there are any.
///
/// The training people may enrol too. Where they are few, they lie in the directions that the model has seen, and so it
/// finds their rows far shorter than anybody else's.
pub(in crate::matcher) fn least_length(
    embedder: &Embedder,
    training_set: &TrainingSet,
    held_out: &[Quality],
    people: usize,
    exec: &Exec,
) -> Result<f32> {
    /// The shortest rows are shortened by this factor, and new people's by the second over the root of their number
    /// too. Their rows have lengths of 0.9 to 1.5, and a blank one of 0.05 to 0.16.
    const MARGIN: (f64, f64) = (1.3, 3.0);
    let shortest = |rows: &mut dyn Iterator<Item = Quality>, margin: f64| {
        let lengths = rows.filter(|row| row.unusual.is_none()).map(|row| row.length.into());
        let length = quantile(&mut buffer::collect(lengths)?, OUTLYING_RATE);
        Ok::<_, crate::Error>(length.map(|length| (length / margin) as f32))
    };
    let of_new = shortest(&mut held_out.iter().copied(), MARGIN.0 + MARGIN.1 / (people as f64).sqrt())?
        .unwrap_or_else(|| QualityLimits::theoretical_lengths(&embedder.plda)[0]);
    let training_rows = embedder.many(&training_set.sample, exec)?;
    let of_training = shortest(&mut training_rows.iter().map(|row| row.quality), MARGIN.0)?;
    Ok(of_training.map_or(of_new, |length| length.min(of_new)))
}

/// `own` has, for each size of attempt, the spreads of sets of so many of one person's rows. `None` if there are
/// none that vary.
pub(in crate::matcher) fn spread(own: &mut [Vec<f64>], strangers: f64, people: u64) -> Option<Spread> {
    let usual = quantile(own.last_mut()?, 0.5).filter(|&usual| usual > 1e-12)? as f32;
    // New people go beyond the held-out ones, the further the fewer those are.
    let margin = 1.0 + 4.0 / (people as f64).sqrt();
    let widest =
        own.iter_mut().map(|it| quantile(it, 1.0 - OUTLYING_RATE).map(|widest| (widest * margin) as f32));
    Some(Spread { usual, strangers: strangers as f32, widest: widest.collect::<Option<_>>()? })
}

/// The share of values that are present in the least complete rows, a few outliers aside.
fn least_present(training_set: &TrainingSet) -> Result<f32> {
    let rows = &training_set.sample;
    if training_set.marginals.iter().all(|marginal| marginal.missing == 0.0) {
        return Ok(1.0);
    }
    let mut cells = vec![0.0; rows.columns()];
    let counts = (0..rows.rows()).map(|row| {
        rows.read_rows(row..row + 1, &mut cells);
        cells.iter().filter(|value| value.is_finite()).count()
    });
    // Blank training rows must not make blank probes usual.
    let mut counts = buffer::collect(counts.filter(|&count| count > 0))?;
    counts.sort_unstable();
    let least = counts.get((OUTLYING_RATE * counts.len() as f64).ceil() as usize).or(counts.first());
    Ok(least.map_or(1.0, |&count| count as f32 / rows.columns() as f32))
}

/// How a column's values repeat within the training people's rows.
#[derive(Clone, Copy, Default)]
struct Repeats {
    /// The pairs of successive rows, and those that were equal.
    pairs: usize,
    equal: usize,
    longest_run: usize,
    /// Whether all of somebody's values, four or more, were equal.
    can_be_constant: bool,
}

impl Repeats {
    /// Adds one person's finite `values`.
    fn add(&mut self, values: &[f64]) {
        let runs = values.chunk_by(|a, b| a == b).map(<[_]>::len);
        let longest = runs.clone().max().unwrap_or(0);
        self.pairs += values.len().saturating_sub(1);
        self.equal += values.len() - runs.count();
        self.longest_run = self.longest_run.max(longest);
        self.can_be_constant |= longest > 3 && longest == values.len();
    }

    /// The shortest run that a sound enrolment has with no more than this `chance`. People with a coarse sensor
    /// repeat values far more often than most, so it is also over twice the longest that anybody had.
    fn unlikely_run(&self, chance: f64) -> u32 {
        let repeats = libm::log(chance) / libm::log((self.equal + 1) as f64 / (self.pairs + 2) as f64);
        let run = 1 + (repeats.ceil() as u32).max(2 * self.longest_run as u32);
        if self.can_be_constant { u32::MAX } else { run }
    }
}

/// For each column, the fewest equal values that show it to be stuck.
fn stuck_rows(training_set: &TrainingSet) -> Result<Vec<u32>> {
    /// The chance that a sound enrolment has such a run in any column.
    const FALSE_ALARMS: f64 = 1e-4;
    const PEOPLE: usize = 1000;
    const ROWS: usize = 16;
    let width = training_set.cells.columns();
    let mut columns = buffer::filled(Repeats::default(), width)?;
    let (mut cells, mut values) = (buffer::table(ROWS, width)?, Vec::new());
    for rows in training_set.labels.members()?.iter().filter(|rows| rows.len() > 1).take(PEOPLE) {
        let count = rows.len().min(ROWS);
        training_set.cells.select_rows(&rows[..count])?.read_rows(0..count, &mut cells);
        for (column, repeats) in columns.iter_mut().enumerate() {
            values.clear();
            values
                .extend((0..count).map(|row| cells[row * width + column]).filter(|value| value.is_finite()));
            repeats.add(&values);
        }
    }
    Ok(columns.iter().map(|repeats| repeats.unlikely_run(FALSE_ALARMS / width as f64)).collect())
}

pub(in crate::matcher) fn quantile(values: &mut [f64], level: f64) -> Option<f64> {
    let place = (level * values.len().checked_sub(1)? as f64).round() as usize;
    Some(*values.select_nth_unstable_by(place, f64::total_cmp).1)
}
