//! Dividing rows into folds that keep the classes' shares, and never divide a group, a block or a set of copies.
//! Rows that have times are tested forward instead.

use std::cmp::Reverse;

use rand::seq::SliceRandom;

use super::{Dataset, Labels, copies};
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;
use crate::exec::random::Random;

#[derive(Clone)]
pub(crate) struct Folds {
    count: usize,
    /// `count` for a row that is in none.
    of_row: Vec<usize>,
    /// For forward folds: each row's period. A fold trains on the periods up to its own number, and lies in the next.
    periods: Option<Vec<usize>>,
}

impl Folds {
    /// The folds of an estimate: forward ones if the rows have times, and else those of [`new`](Self::new).
    pub(crate) fn for_estimate(data: &Dataset, count: usize, random: &mut Random) -> Result<Self> {
        data.times().map_or_else(|| Self::new(data, count, random), |times| Self::forward(data, times, count))
    }

    /// At most `count` periods that follow the first third of the rows. No time is divided, and a group or a set of
    /// copies is tested only in the period where it first occurs.
    fn forward(data: &Dataset, times: &[f64], count: usize) -> Result<Self> {
        let (order, rows, units) = (data.rows_in_time()?, data.rows(), copies::units(data)?);
        let (first, count) = (rows.div_ceil(3), count.min(rows));
        let start_of = |fold: usize| first + ((rows - first) as u64 * fold as u64 / count as u64) as usize;
        let (mut periods, mut of_row) = (buffer::filled(0, rows)?, buffer::filled(usize::MAX, rows)?);
        let mut first_periods =
            buffer::filled(usize::MAX, units.as_ref().map_or(0, |it| it.classes().count()))?;
        let (mut period, mut place, mut next, mut has_rows) = (0, 0, 0, true);
        for tied in order.chunk_by(|&a, &b| times[a] == times[b]) {
            // The middle of the tied rows decides, so that two times always make a fold.
            let is_due = |next: usize| next < count && place + tied.len() / 2 >= start_of(next);
            if place > 0 && is_due(next) {
                next = (next..).find(|&next| !is_due(next)).unwrap_or(count);
                period += usize::from(std::mem::take(&mut has_rows));
            }
            for &row in tied {
                periods[row] = period;
                let is_new = units.as_ref().is_none_or(|units| {
                    let first = &mut first_periods[units.indexes()[row] as usize];
                    *first = period.min(*first);
                    *first == period
                });
                if is_new && period > 0 {
                    (of_row[row], has_rows) = (period - 1, true);
                }
            }
            place += tied.len();
        }
        let count = period - usize::from(!has_rows);
        let what = if data.groups().is_some() { "no group begins" } else { "no new row comes" };
        ensure!(
            count > 0,
            Data,
            "by their time, {what} after the first third of the rows, so none can be tested"
        );
        of_row.iter_mut().for_each(|fold| *fold = count.min(*fold));
        Ok(Self { count, of_row, periods: Some(periods) })
    }

    /// Exactly `count` folds, none of them empty.
    pub(crate) fn new(data: &Dataset, count: usize, random: &mut Random) -> Result<Self> {
        let units = match data.in_blocks()?.map(|blocked| copies::units(&blocked)).transpose()? {
            Some(blocks) if count <= count_units(data, blocks.as_ref())? => blocks,
            Some(_) => copies::units(&data.clone().with_groups(consecutive(data, count)?)?)?,
            None => copies::units(data)?,
        };
        let most = count_units(data, units.as_ref())?;
        let what = if data.groups().is_some() { "groups" } else { "different rows" };
        ensure!(count <= most, Data, "{count} folds need at least {count} {what}, but there are {most}");
        let labels = data.required_labels()?;
        let of_row = match &units {
            Some(units) => by_group(labels, units, count, random)?,
            None => by_row(labels, count, random)?,
        };
        Ok(Self { count, of_row, periods: None })
    }

    /// The most folds that `data` can fill.
    pub(crate) fn most(data: &Dataset) -> Result<usize> {
        count_units(data, copies::units(data)?.as_ref())
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn of_row(&self, row: usize) -> usize {
        self.of_row[row]
    }

    /// The rows that a fold trains on, and the rows in it.
    pub(crate) fn split(&self, fold: usize) -> Result<(Vec<usize>, Vec<usize>)> {
        let is_inside = |row: &usize| self.of_row[*row] == fold;
        let trains =
            |row: &usize| self.periods.as_ref().map_or(!is_inside(row), |periods| periods[*row] <= fold);
        let rows = 0..self.of_row.len();
        Ok((buffer::collect(rows.clone().filter(trains))?, buffer::collect(rows.filter(is_inside))?))
    }

    /// For forward folds, a note on which rows are tested.
    pub(crate) fn note(&self) -> Option<String> {
        let (rows, count) = (self.periods.as_ref()?.len(), self.count);
        let tested = self.of_row.iter().filter(|&&fold| fold < count).count();
        let periods = if count == 1 { "1 period".into() } else { format!("{count} periods") };
        Some(format!(
            "The rates come from {tested} of the {rows} rows, in {periods}, each scored by a model of earlier rows."
        ))
    }
}

/// So many blocks of one length, for more folds than a dataset's own blocks can fill.
fn consecutive(data: &Dataset, count: usize) -> Result<Labels> {
    let mut blocks = buffer::filled(0, data.rows())?;
    for (place, row) in data.rows_in_time()?.into_iter().enumerate() {
        blocks[row] = (place as u64 * count as u64 / data.rows() as u64) as i64;
    }
    Labels::from_integers(&blocks)
}

fn count_units(data: &Dataset, units: Option<&Labels>) -> Result<usize> {
    let Some(units) = units else { return Ok(data.rows()) };
    Ok(units.counts()?.iter().filter(|&&rows| rows > 0).count())
}

/// Deals out each class's rows in turn, like cards.
fn by_row(labels: &Labels, count: usize, random: &mut Random) -> Result<Vec<usize>> {
    let mut members = labels.members()?;
    for rows in &mut members {
        rows.shuffle(random);
    }
    let mut of_row = buffer::filled(0, labels.indexes().len())?;
    for (&row, fold) in members.iter().flatten().zip((0..count).cycle()) {
        of_row[row] = fold;
    }
    Ok(of_row)
}

/// Gives each group, largest first, to the fold that has the least of its classes so far.
fn by_group(labels: &Labels, groups: &Labels, count: usize, random: &mut Random) -> Result<Vec<usize>> {
    let (classes, totals) = (labels.indexes(), labels.counts()?);
    let mut members = groups.members()?;
    members.shuffle(random);
    let mut largest_first = buffer::collect(0..members.len())?;
    largest_first.sort_unstable_by_key(|&group| (Reverse(members[group].len()), group));

    let mut shares: Vec<f64> = buffer::table(totals.len(), count)?;
    let mut sizes = buffer::filled(0, count)?;
    let mut of_row = buffer::filled(0, classes.len())?;
    for rows in largest_first.into_iter().map(|group| &members[group]) {
        let places = || {
            rows.iter()
                .map(|&row| (classes[row] as usize * count, 1.0 / totals[classes[row] as usize] as f64))
        };
        let overlap = |fold: usize| places().map(|(place, share)| shares[place + fold] * share).sum::<f64>();
        let costs = (0..count).map(|fold| (overlap(fold), sizes[fold], fold));
        let fold = costs.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map_or(0, |best| best.2);
        places().for_each(|(place, share)| shares[place + fold] += share);
        sizes[fold] += rows.len();
        rows.iter().for_each(|&row| of_row[row] = fold);
    }
    Ok(of_row)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::random::stream;
    use crate::{Matrix, Order};

    fn data(label: impl Fn(i64) -> i64) -> Dataset<'static> {
        let matrix = Matrix::from_vec(vec![0.0; 200], 200, 1, Order::RowMajor).unwrap();
        let labels = Labels::from_integers(&(0..200).map(label).collect::<Vec<_>>()).unwrap();
        Dataset::new(matrix).unwrap().with_labels(labels).unwrap()
    }

    #[test]
    fn each_fold_gets_its_share_of_a_rare_class() {
        let folds = Folds::new(&data(|row| i64::from(row < 10)), 5, &mut stream(1, &[])).unwrap();
        for fold in 0..5 {
            let (outside, inside) = folds.split(fold).unwrap();
            assert_eq!((outside.len(), inside.iter().filter(|&&row| row < 10).count()), (160, 2));
        }
    }

    #[test]
    fn groups_stay_whole_and_spread_the_rare_class() {
        let groups = Labels::from_integers(&(0..200).map(|row| row / 4).collect::<Vec<_>>()).unwrap();
        let data = data(|row| i64::from(row < 20)).with_groups(groups).unwrap();
        let folds = Folds::new(&data, 5, &mut stream(1, &[])).unwrap();
        assert!(folds.of_row.chunks(4).all(|group| group == [group[0]; 4]));
        for fold in 0..5 {
            let inside = folds.split(fold).unwrap().1;
            assert_eq!((inside.len(), inside.iter().filter(|&&row| row < 20).count()), (40, 4));
        }
        assert!(Folds::new(&data, 51, &mut stream(1, &[])).is_err());
    }
}
