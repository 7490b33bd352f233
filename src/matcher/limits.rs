//! Sample quality checks. A row outside the limits of the training rows is *unusual*, and never matches.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::constants::{DUPLICATE_ROW_SHARE, FEWEST_BLANK, FEWEST_STUCK, MOST_LOST};
use super::plda::Plda;

/// How a row is unlike the training rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unusual {
    Blank,
    Missing,
    Rare,
    Short,
    Long,
}

impl fmt::Display for Unusual {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Blank => "all its values are the same",
            Self::Missing => "too many of its values are missing, stuck or far outside the training range",
            Self::Rare => "too many of its values are outside the training range, as if in other units",
            Self::Short => "its values vary far less than a training row's, as if in other units",
            Self::Long => "its values lie far from those of any training row, as if in other units",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Limits {
    /// A value beyond these is impossible, and counts as missing.
    pub(super) possible: Ranges,
    /// A value beyond these is rare.
    pub(super) common: Ranges,
    /// The largest share of a usual row's values that are rare.
    pub(super) most_rare: f32,
    pub(super) repeats: Vec<Repeats>,
    /// The share of values that are present in the least complete training rows, a few outliers aside.
    pub(super) least_present: f32,
    /// The least and the greatest [length](Plda::length) of a usual row.
    pub(super) lengths: [f32; 2],
}

/// A closed range for each column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ranges {
    lowest: Vec<f64>,
    highest: Vec<f64>,
}

impl FromIterator<[f64; 2]> for Ranges {
    fn from_iter<I: IntoIterator<Item = [f64; 2]>>(ranges: I) -> Self {
        let finite = |range: [f64; 2]| range.map(|end| end.clamp(f64::MIN, f64::MAX));
        let (lowest, highest) = ranges.into_iter().map(finite).map(<(_, _)>::from).unzip();
        Self { lowest, highest }
    }
}

impl Ranges {
    fn is_valid(&self, columns: usize) -> bool {
        [&self.lowest, &self.highest]
            .into_iter()
            .all(|ends| ends.len() == columns && ends.iter().all(|end| end.is_finite()))
    }

    #[inline(always)]
    fn contain(&self, row: &[f64]) -> impl Iterator<Item = bool> {
        let ranges = self.lowest.iter().zip(&self.highest);
        row.iter().zip(ranges).map(|(value, (lowest, highest))| (value >= lowest) & (value <= highest))
    }
}

/// How one column repeats within a person.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Repeats {
    /// Values this close count as equal.
    pub(super) tolerance: f64,
    /// The most rows in which it may be equal without being stuck.
    pub(super) most: u32,
}

impl Limits {
    /// The lengths to expect where no held-out rows show them. The shortest rows are those of an average
    /// person, and the longest have thrice the variance that the model gives.
    pub(super) fn theoretical_lengths(plda: &Plda) -> [f32; 2] {
        // Wilson and Hilferty's approximation of χ² over its degrees of freedom, four deviations out.
        let variance = 2.0 / (9.0 * plda.rank() as f32);
        let [low, high] = [-4.0, 4.0].map(|z| (1.0 - variance + z * variance.sqrt()).max(0.0).powi(3));
        [(0.4 * plda.within_share() * low).sqrt(), (3.0 * high).sqrt()]
    }

    pub(super) fn is_valid(&self, columns: usize) -> bool {
        self.possible.is_valid(columns)
            && self.common.is_valid(columns)
            && self.repeats.len() == columns
            && self.repeats.iter().all(|repeats| !repeats.tolerance.is_nan())
            && [self.least_present, self.most_rare].iter().all(|share| (0.0..=1.0).contains(share))
            && self.lengths[0] <= self.lengths[1]
    }

    fn columns(&self) -> usize {
        self.repeats.len()
    }

    /// The share of a row's values that are rare or impossible.
    pub(super) fn rare_share(&self, row: &[f64]) -> f32 {
        let present = row.iter().filter(|value| value.is_finite()).count();
        let common = self.common.contain(row).filter(|&is_common| is_common).count();
        (present - common) as f32 / present.max(1) as f32
    }

    /// The columns whose values are missing or impossible, written to the start of `scratch`.
    pub(super) fn missing<'a>(&self, row: &[f64], scratch: &'a mut [u16]) -> &'a [u16] {
        let mut count = 0;
        if !self.possible.contain(row).fold(true, |all, is_allowed| all & is_allowed) {
            for (is_allowed, column) in self.possible.contain(row).zip(0..) {
                scratch[count] = column;
                count += usize::from(!is_allowed);
            }
        }
        &scratch[..count]
    }

    /// The columns whose values are missing or impossible in all `rows`.
    pub(super) fn lost_columns(&self, rows: &[f64]) -> Vec<usize> {
        let mut is_present = vec![false; self.columns()];
        for row in rows.chunks(self.columns()) {
            for (is_present, is_allowed) in is_present.iter_mut().zip(self.possible.contain(row)) {
                *is_present |= is_allowed;
            }
        }
        (0..is_present.len()).filter(|&column| !is_present[column]).collect()
    }

    /// The share of values present in a row with so many `missing`, relative to `least_present` and at most
    /// 1.
    pub(super) fn completeness(&self, missing: usize) -> f32 {
        let present = 1.0 - missing as f32 / self.columns() as f32;
        (present / self.least_present.max(f32::MIN_POSITIVE)).min(1.0)
    }

    pub(super) fn judge(&self, row: &[f64], missing: usize, rare: f32, length: f32) -> Option<Unusual> {
        let mut values = row.iter().filter(|value| !value.is_nan());
        let first = values.next();
        if values.try_fold(1, |count, value| (Some(value) == first).then_some(count + 1))
            >= Some(FEWEST_BLANK)
        {
            Some(Unusual::Blank)
        } else if self.completeness(missing) < 1.0 - MOST_LOST {
            Some(Unusual::Missing)
        } else if rare > self.most_rare {
            Some(Unusual::Rare)
        } else if length < self.lengths[0] {
            Some(Unusual::Short)
        } else {
            (length > self.lengths[1]).then_some(Unusual::Long)
        }
    }

    /// The columns that hold one value in more of a person's `rows` than is natural. Everyone recorded by the
    /// same broken sensor would share that value, and match each other. Sparse columns repeat their median.
    pub(super) fn stuck_columns(&self, rows: &[f64], medians: &[f64]) -> Vec<usize> {
        let columns = medians.len();
        let (mut tied, mut varied, mut stuck) = (0, 0, Vec::new());
        for (column, repeats) in self.repeats.iter().enumerate() {
            let mut values = rows.iter().skip(column).step_by(columns).filter(|value| value.is_finite());
            let Some(&first) = values.next() else { continue };
            let is_tied = |value: f64| (value - first).abs() <= repeats.tolerance;
            match values.try_fold(1, |count, &value| is_tied(value).then_some(count + 1)) {
                None => varied += 1,
                Some(count) if count >= FEWEST_STUCK => {
                    tied += 1;
                    stuck.extend(
                        (count > repeats.most as usize && first != medians[column]).then_some(column),
                    );
                }
                Some(_) => {}
            }
        }
        if tied as f32 >= DUPLICATE_ROW_SHARE * (tied + varied) as f32 { Vec::new() } else { stuck }
    }
}
