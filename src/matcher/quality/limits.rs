//! What single rows, and the columns of an enrolment, must keep within.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::matcher::gaps::columns_in;
use crate::plda::{Plda, are_moderate};

/// A row may lack this share of the values that the least complete training rows have, and still be usual.
pub(in crate::matcher) const MOST_LOST: f32 = 0.25;
/// A row whose values are all equal is blank if it has at least this many. Fewer can be equal by chance.
const FEWEST_BLANK: usize = 4;

/// How a row is unlike the training rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::matcher) enum Unusual {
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
            Self::Missing => "too many of its values are missing or far outside the training range",
            Self::Rare => "too many of its values are outside the training range, as if in other units",
            Self::Short => "its values vary far less than a training row's, as if in other units",
            Self::Long => "its values lie far from those of any training row, as if in other units",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::matcher) struct QualityLimits {
    /// A value beyond these is impossible, and counts as missing.
    pub(in crate::matcher) possible: ColumnRanges,
    /// A value beyond these is rare.
    pub(in crate::matcher) common: ColumnRanges,
    /// The largest share of a usual row's values that are rare.
    pub(in crate::matcher) most_rare: f32,
    /// For each column, the fewest equal values in an enrolment that show it to be stuck.
    pub(in crate::matcher) stuck_rows: Vec<u32>,
    /// The share of values that are present in the least complete training rows, a few outliers aside.
    pub(in crate::matcher) least_present: f32,
    /// The share of those values that a usual row may lack.
    pub(in crate::matcher) most_lost: f32,
    /// The least and the greatest [length](Plda::length) of a usual row. Only earlier releases set the second.
    pub(in crate::matcher) lengths: [f32; 2],
    /// A bit for each column that nearly all training rows had, if there are at most 64. Where one is missing, a
    /// comparison [leaves it out](crate::matcher::gaps). Other gaps are imputed, as they were in the held-out rows.
    pub(in crate::matcher) dependable: u64,
    /// Whether an [outlying column](Plda::outlying_column) is imputed. Earlier releases have a greatest length instead.
    pub(in crate::matcher) imputes_outliers: bool,
    /// Where lengths are normalised, a point is divided by at least this.
    pub(in crate::matcher) least_divisor: f32,
}

/// A closed range for each column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::matcher) struct ColumnRanges {
    lowest: Vec<f64>,
    highest: Vec<f64>,
}

impl FromIterator<[f64; 2]> for ColumnRanges {
    fn from_iter<I: IntoIterator<Item = [f64; 2]>>(ranges: I) -> Self {
        let finite = |range: [f64; 2]| range.map(|end| end.clamp(f64::MIN, f64::MAX));
        let (lowest, highest) = ranges.into_iter().map(finite).map(<(_, _)>::from).unzip();
        Self { lowest, highest }
    }
}

impl ColumnRanges {
    fn is_valid(&self, columns: usize) -> bool {
        [&self.lowest, &self.highest]
            .into_iter()
            .all(|ends| ends.len() == columns && ends.iter().all(|end| end.is_finite()))
    }

    pub(in crate::matcher) fn contains(&self, column: usize, value: f64) -> bool {
        (self.lowest[column]..=self.highest[column]).contains(&value)
    }

    pub(in crate::matcher) fn is_single_value(&self, column: usize) -> bool {
        self.lowest[column] == self.highest[column]
    }

    #[inline(always)]
    fn contain(&self, row: &[f64]) -> impl Iterator<Item = bool> {
        let ranges = self.lowest.iter().zip(&self.highest);
        row.iter().zip(ranges).map(|(value, (lowest, highest))| (value >= lowest) & (value <= highest))
    }
}

impl QualityLimits {
    /// The lengths to expect where no held-out rows show them. The shortest rows are those of an average
    /// person, and the longest have thrice the variance that the model gives.
    pub(in crate::matcher) fn theoretical_lengths(plda: &Plda) -> [f32; 2] {
        // Wilson and Hilferty's approximation of χ² over its degrees of freedom, four deviations out.
        let variance = 2.0 / (9.0 * plda.axis_count() as f32);
        let [low, high] = [-4.0, 4.0].map(|z| (1.0 - variance + z * variance.sqrt()).max(0.0).powi(3));
        [(0.4 * plda.within_share() * low).sqrt(), (3.0 * high).sqrt()]
    }

    pub(in crate::matcher) fn is_valid(&self, plda: &Plda) -> bool {
        let columns = plda.columns();
        let fits_mask = plda.axis_count() == columns && columns <= u64::BITS as usize;
        self.possible.is_valid(columns)
            && self.common.is_valid(columns)
            && self.stuck_rows.len() == columns
            && [self.least_present, self.most_rare, self.most_lost].iter().all(|it| (0.0..=1.0).contains(it))
            && self.lengths[0] <= self.lengths[1]
            && are_moderate(&[self.least_divisor])
            && columns_in(self.dependable).all(|column| fits_mask && column < columns)
    }

    fn is_of_an_earlier_release(&self) -> bool {
        !self.imputes_outliers
    }

    fn columns(&self) -> usize {
        self.stuck_rows.len()
    }

    /// The dependable columns whose values are missing or impossible.
    pub(in crate::matcher) fn gaps(&self, row: &[f64]) -> u64 {
        let lacking =
            columns_in(self.dependable).filter(|&column| !self.possible.contains(column, row[column]));
        lacking.map(|column| 1 << column).sum()
    }

    /// Writes `values` into a row's [gaps](Self::gaps), unless those make it unusual.
    pub(in crate::matcher) fn fill_gaps(&self, row: &mut [f64], values: &[f64]) {
        let gaps = self.gaps(row);
        if !self.lacks_too_many(gaps.count_ones() as usize) {
            columns_in(gaps).for_each(|column| row[column] = values[column]);
        }
    }

    fn lacks_too_many(&self, missing: usize) -> bool {
        self.completeness(missing) < 1.0 - self.most_lost
    }

    /// The share of a row's values that are rare or impossible.
    pub(in crate::matcher) fn rare_share(&self, row: &[f64]) -> f32 {
        let present = row.iter().filter(|value| value.is_finite()).count();
        let common = self.common.contain(row).filter(|&is_common| is_common).count();
        (present - common) as f32 / present.max(1) as f32
    }

    /// The columns whose values are missing or impossible, written to the start of `scratch`.
    pub(in crate::matcher) fn missing<'a>(&self, row: &[f64], scratch: &'a mut [u16]) -> &'a [u16] {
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
    pub(in crate::matcher) fn lost_columns(&self, rows: &[f64]) -> Vec<usize> {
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
    pub(in crate::matcher) fn completeness(&self, missing: usize) -> f32 {
        let present = 1.0 - missing as f32 / self.columns() as f32;
        (present / self.least_present.max(f32::MIN_POSITIVE)).min(1.0)
    }

    pub(in crate::matcher) fn judge(
        &self,
        row: &[f64],
        missing: usize,
        rare: f32,
        length: f32,
    ) -> Option<Unusual> {
        let mut values = row.iter().filter(|value| !value.is_nan());
        let first = values.next();
        if values.try_fold(1, |count, value| (Some(value) == first).then_some(count + 1))
            >= Some(FEWEST_BLANK)
        {
            Some(Unusual::Blank)
        } else if self.lacks_too_many(missing) {
            Some(Unusual::Missing)
        } else if rare > self.most_rare {
            Some(Unusual::Rare)
        } else if length < self.lengths[0] {
            Some(Unusual::Short)
        } else {
            (length > self.lengths[1]).then_some(Unusual::Long)
        }
    }

    /// The first column that holds one value in more of a person's `rows` than chance allows, and that value.
    /// Everyone recorded by the same broken sensor would share it, and match each other. An impossible value counts
    /// as missing.
    pub(in crate::matcher) fn stuck_column(&self, rows: &[f64]) -> Option<(usize, f64)> {
        /// A rare value is nobody's habit, so this many show it, unless the column can be constant.
        const RARE_RUN: u32 = 5;
        let run = |column: usize| {
            let values = rows.iter().skip(column).step_by(self.columns());
            let mut values = values.filter(|&&value| self.possible.contains(column, value));
            let &first = values.next()?;
            Some((column, first, values.try_fold(1, |count, &value| (value == first).then_some(count + 1))?))
        };
        let runs = || (0..self.columns()).filter_map(run);
        let stuck = runs().find(|&(column, value, count)| {
            let (fewest, is_rare) = (self.stuck_rows[column], !self.common.contains(column, value));
            if self.is_of_an_earlier_release() {
                // It does not say which columns can be constant.
                return count >= fewest && is_rare;
            }
            count >= fewest || count >= RARE_RUN && fewest < u32::MAX && is_rare
        });
        // Rows that agree in most columns are copies of one row.
        stuck.filter(|_| 2 * runs().count() <= self.columns()).map(|(column, value, _)| (column, value))
    }
}
