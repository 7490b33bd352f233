//! Dividing rows into folds that keep the classes' shares, and never divide a group or a set of copies.

use std::cmp::Reverse;

use rand::seq::SliceRandom;

use super::{Dataset, Labels};
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;
use crate::exec::random::Random;

pub(crate) struct Folds {
    count: usize,
    of_row: Vec<usize>,
}

impl Folds {
    /// Exactly `count` folds, none of them empty.
    pub(crate) fn new(data: &Dataset, count: usize, random: &mut Random) -> Result<Self> {
        let units = data.units()?;
        let most = count_units(data, units.as_ref())?;
        let what = if data.groups().is_some() { "groups" } else { "different rows" };
        ensure!(count <= most, Data, "{count} folds need at least {count} {what}, but there are {most}");
        let labels = data.required_labels()?;
        let of_row = match &units {
            Some(units) => by_group(labels, units, count, random)?,
            None => by_row(labels, count, random)?,
        };
        Ok(Self { count, of_row })
    }

    /// The most folds that `data` can fill.
    pub(crate) fn most(data: &Dataset) -> Result<usize> {
        count_units(data, data.units()?.as_ref())
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn of_row(&self, row: usize) -> usize {
        self.of_row[row]
    }

    /// The rows outside a fold, and the rows in it.
    pub(crate) fn split(&self, fold: usize) -> Result<(Vec<usize>, Vec<usize>)> {
        let rows = |inside: bool| {
            buffer::collect((0..self.of_row.len()).filter(|&row| (self.of_row[row] == fold) == inside))
        };
        Ok((rows(false)?, rows(true)?))
    }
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
