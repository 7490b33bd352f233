//! Dividing people, where no person may be on both sides of a test. The labels name them.

use rand::seq::SliceRandom;

use super::{Dataset, Labels};
use crate::Result;
use crate::exec::buffer;
use crate::exec::random::Random;

/// The classes that have rows, in random order.
pub(crate) fn shuffled(labels: &Labels, random: &mut Random) -> Result<Vec<usize>> {
    let counts = labels.counts()?;
    let mut people = buffer::collect((0..counts.len()).filter(|&person| counts[person] > 0))?;
    people.shuffle(random);
    Ok(people)
}

/// Deals `people` out to so many folds, like cards.
pub(crate) fn deal(people: &[usize], folds: usize) -> Result<Vec<Vec<usize>>> {
    (0..folds).map(|fold| buffer::collect(people.iter().copied().skip(fold).step_by(folds))).collect()
}

/// The rows of everyone else, and the rows of `people`.
pub(crate) fn split_rows(labels: &Labels, people: &[usize]) -> Result<[Vec<usize>; 2]> {
    let mut is_listed = buffer::filled(false, labels.classes().count())?;
    for &person in people {
        is_listed[person] = true;
    }
    let owners = labels.indexes();
    let rows = |listed: bool| {
        buffer::collect((0..owners.len()).filter(|&row| is_listed[owners[row] as usize] == listed))
    };
    Ok([rows(false)?, rows(true)?])
}

/// As [`split_rows`], as datasets.
pub(crate) fn split<'a>(data: &Dataset<'a>, people: &[usize]) -> Result<[Dataset<'a>; 2]> {
    let [others, listed] = split_rows(data.required_labels()?, people)?;
    Ok([data.select_rows(&others)?, data.select_rows(&listed)?])
}
