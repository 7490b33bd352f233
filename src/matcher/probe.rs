//! One or more rows of one attempt, as a score sees them.

use super::embedding::{Embedder, Embedding, Scratch};
use super::likelihood::{ProbeSize, Probes};
use super::sizes::{MAX_COLUMNS, MAX_RANK};
use crate::error::ensure;
use crate::{Matrix, Result};

/// The mean of some embedded rows, on the stack.
pub(super) struct Probe {
    values: [f32; MAX_RANK],
    squares: [f32; MAX_RANK],
    rank: usize,
    pub(super) size: ProbeSize,
}

/// A running mean and sum of squared deviations (Welford, 1962).
struct RunningMoments {
    rows: usize,
    reliability: f32,
    means: [f32; MAX_RANK],
    deviations: [f32; MAX_RANK],
}

impl RunningMoments {
    const EMPTY: Self =
        Self { rows: 0, reliability: 0.0, means: [0.0; MAX_RANK], deviations: [0.0; MAX_RANK] };

    fn add(&mut self, row: Embedding) {
        self.rows += 1;
        let share = (self.rows as f32).recip();
        self.reliability += share * (row.quality.reliability - self.reliability);
        for ((mean, deviation), x) in self.means.iter_mut().zip(&mut self.deviations).zip(row.point) {
            let step = x - *mean;
            *mean += share * step;
            *deviation += step * (x - *mean);
        }
    }

    /// Rows beyond the size are not wasted, and cannot loosen its threshold: the squares are such that the
    /// score is the mean of the scores of all subsets of that size.
    fn probe(&self, rank: usize, largest: ProbeSize) -> Probe {
        let size = ProbeSize::within(self.rows).min(largest);
        let rows = self.rows as f32;
        let surplus = (1.0 / size.rows() as f32 - 1.0 / rows) / (rows - 1.0).max(1.0);
        let mut probe = Probe { values: [0.0; MAX_RANK], squares: [0.0; MAX_RANK], rank, size };
        for axis in 0..rank {
            probe.values[axis] = self.reliability * self.means[axis];
            probe.squares[axis] = self.means[axis] * self.means[axis] + surplus * self.deviations[axis];
        }
        probe
    }
}

impl Probe {
    /// There is at least one row.
    pub(super) fn of<'a>(rows: impl IntoIterator<Item = Embedding<'a>>) -> Self {
        let (mut moments, mut rank) = (RunningMoments::EMPTY, 0);
        for row in rows {
            moments.add(row);
            rank = row.point.len();
        }
        moments.probe(rank, ProbeSize::within(usize::MAX))
    }

    pub(super) fn get(&self) -> Probes<'_> {
        Probes { values: &self.values[..self.rank], squares: &self.squares[..self.rank] }
    }
}

/// The rows of one attempt. Unusual ones are left out, and if they are half or more it is unusual itself.
pub(super) struct Attempt<'a> {
    embedder: &'a Embedder,
    rows: &'a Matrix<'a>,
    last_row: Scratch,
    pub(super) probe: Probe,
    pub(super) is_unusual: bool,
}

impl<'a> Attempt<'a> {
    /// The probe is of at most the size `largest`. Nothing is allocated.
    pub(super) fn new(embedder: &'a Embedder, rows: &'a Matrix<'a>, largest: ProbeSize) -> Result<Self> {
        ensure!(rows.rows() > 0, Argument, "a probe needs at least one row");
        embedder.plda.check_width(rows.columns())?;
        let (mut last_row, mut moments) = (Scratch::EMPTY, RunningMoments::EMPTY);
        for_each_row(embedder, rows, &mut last_row, |row| {
            if row.quality.unusual.is_none() {
                moments.add(row);
            }
        });
        let is_unusual = 2 * moments.rows <= rows.rows();
        if moments.rows == 0 {
            moments.add(last_row.get(embedder));
        }
        Ok(Self { embedder, rows, last_row, probe: moments.probe(embedder.plda.rank(), largest), is_unusual })
    }

    /// The mean of a score that takes one row at a time. It varies less than that of one row, so a threshold
    /// for one row holds for it.
    pub(super) fn mean_score(&self, score: impl Fn(Embedding) -> f64) -> f64 {
        if self.rows.rows() == 1 {
            return score(self.last_row.get(self.embedder));
        }
        let (mut sum, mut count, mut scratch) = (0.0, 0.0, Scratch::EMPTY);
        for_each_row(self.embedder, self.rows, &mut scratch, |row| {
            if self.is_unusual || row.quality.unusual.is_none() {
                sum += score(row);
                count += 1.0;
            }
        });
        sum / count
    }
}

fn for_each_row(embedder: &Embedder, rows: &Matrix, scratch: &mut Scratch, mut take: impl FnMut(Embedding)) {
    let values = &mut [0.0; MAX_COLUMNS][..rows.columns()];
    for row in 0..rows.rows() {
        for (column, value) in values.iter_mut().enumerate() {
            *value = rows.get(row, column);
        }
        take(embedder.one(values, scratch));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matcher::embedding::Quality;

    #[test]
    fn surplus_rows_give_the_mean_over_all_subsets() {
        let points = [[1.0], [4.0], [-2.0]];
        let quality = Quality { reliability: 1.0, ..Quality::default() };
        let of = |rows: &[usize]| {
            Probe::of(rows.iter().map(|&row| Embedding { columns: &[], point: &points[row], quality }))
        };
        let (whole, pairs) = (of(&[0, 1, 2]), [of(&[0, 1]), of(&[0, 2]), of(&[1, 2])]);
        assert_eq!(whole.size.rows(), 2);
        assert!((whole.values[0] - pairs.iter().map(|it| it.values[0] / 3.0).sum::<f32>()).abs() < 1e-6);
        assert!((whole.squares[0] - pairs.iter().map(|it| it.squares[0] / 3.0).sum::<f32>()).abs() < 1e-6);
    }
}
