//! One or more rows of one attempt, as a score sees them. An attempt is one session.

use super::embedding::{Embedding, Scratch};
use super::points::PointMoments;
use super::rows::RowReader;
use super::sizes::ProbeSize;
use super::template::Template;
use super::{Matcher, Reason};
use crate::error::ensure;
use crate::plda::{MAX_AXES, MAX_COLUMNS, Probes};
use crate::{Matrix, Result};

/// The mean of some embedded rows, on the stack.
#[derive(Clone)]
pub(super) struct Probe {
    values: [f32; MAX_AXES],
    /// Above the squares of `values` if there are [surplus rows](Self::of_size).
    squares: [f32; MAX_AXES],
    axis_count: usize,
    pub(super) size: ProbeSize,
    /// A bit for each column that it lacks, as for a [template](Template::gaps).
    pub(super) gaps: u64,
}

impl Probe {
    /// Of one session's `points`, which have this `spread`.
    pub(super) fn new(matcher: &Matcher, points: &PointMoments, spread: f32) -> Self {
        let sizes = &matcher.learnt.sizes;
        let size = sizes.probe(matcher.learnt.spread.distinct_rows(spread, points.rows).round() as usize);
        let scale = if matcher.learnt.earlier_scoring.is_some() { points.reliability } else { 1.0 };
        Self::of_size(points, size, sizes.rows_of(size), scale)
    }

    pub(super) fn of_rows<'a>(matcher: &Matcher, rows: impl IntoIterator<Item = Embedding<'a>>) -> Self {
        let points = PointMoments::of(rows);
        Self::new(matcher, &points, points.spread(matcher.between()))
    }

    /// A template's rows as one attempt, of the largest size that they are worth.
    pub(super) fn of_template(matcher: &Matcher, template: &Template) -> Self {
        let (sizes, rows) = (&matcher.learnt.sizes, (template.recent_rows.round() as usize).max(1));
        let is_worth = |size: &ProbeSize| {
            sizes.rows_of(*size) <= rows && sizes.probe_weight(*size) <= 1.001 * template.weight
        };
        let size = sizes.probes().filter(is_worth).last().unwrap_or(ProbeSize::ONE);
        let points = PointMoments::with_moments(rows, &template.mean, template.variance, template.gaps);
        Self::of_size(&points, size, sizes.rows_of(size), 1.0)
    }

    /// Rows beyond the size are not wasted, and cannot loosen its threshold: the squares are such that the
    /// score is the mean of the scores of all subsets of `rows` rows. `scale` multiplies the values.
    pub(super) fn of_size(points: &PointMoments, size: ProbeSize, rows: usize, scale: f32) -> Self {
        let (given, means, deviations) = (points.rows as f32, points.mean(), points.deviations());
        let surplus = (1.0 / rows as f32 - 1.0 / given) / (given - 1.0).max(1.0);
        let (axis_count, gaps) = (means.len(), points.gaps);
        let mut probe = Self { values: [0.0; MAX_AXES], squares: [0.0; MAX_AXES], axis_count, size, gaps };
        for axis in 0..axis_count {
            probe.values[axis] = scale * means[axis];
            probe.squares[axis] = means[axis] * means[axis] + surplus * deviations[axis];
        }
        probe
    }

    pub(super) fn as_slices(&self) -> Probes<'_> {
        Probes { values: &self.values[..self.axis_count], squares: &self.squares[..self.axis_count] }
    }
}

/// The rows of one attempt. Unusual ones are left out, and if they are half or more it is unusual itself.
pub(super) struct Attempt<'a> {
    matcher: &'a Matcher,
    reader: RowReader<'a>,
    last_row: Scratch,
    pub(super) probe: Probe,
    /// Why it matches nobody, if it is unusual or mixed.
    pub(super) fault: Option<Reason>,
}

impl<'a> Attempt<'a> {
    /// Nothing is allocated.
    pub(super) fn new(matcher: &'a Matcher, rows: &'a Matrix<'a>) -> Result<Self> {
        ensure!(rows.rows() > 0, Argument, "a probe needs at least one row");
        let reader = RowReader::new(matcher, rows)?;
        let (mut last_row, mut points) = (Scratch::EMPTY, PointMoments::EMPTY);
        for_each_row(matcher, &reader, &mut last_row, |row| {
            if row.quality.unusual.is_none() {
                points.add(row);
            }
        });
        let spread = points.spread(matcher.between());
        let fault = if 2 * points.rows <= rows.rows() {
            Some(Reason::Unusual)
        } else {
            matcher
                .learnt
                .spread
                .is_mixed(spread, matcher.learnt.sizes.probe(points.rows))
                .then_some(Reason::Mixed)
        };
        if points.rows == 0 {
            points.add(last_row.get(matcher.embedder()));
        }
        Ok(Self { matcher, reader, last_row, probe: Probe::new(matcher, &points, spread), fault })
    }

    /// The mean of a score that takes one row at a time. It varies less than that of one row, so a threshold
    /// for one row holds for it.
    pub(super) fn mean_score(&self, mut score: impl FnMut(Embedding) -> f64) -> f64 {
        if self.reader.rows() == 1 {
            return score(self.last_row.get(self.matcher.embedder()));
        }
        let (mut sum, mut count, mut scratch) = (0.0, 0.0, Scratch::EMPTY);
        for_each_row(self.matcher, &self.reader, &mut scratch, |row| {
            if self.fault == Some(Reason::Unusual) || row.quality.unusual.is_none() {
                sum += score(row);
                count += 1.0;
            }
        });
        sum / count
    }
}

fn for_each_row(
    matcher: &Matcher,
    reader: &RowReader,
    scratch: &mut Scratch,
    mut take: impl FnMut(Embedding),
) {
    let values = &mut [0.0; MAX_COLUMNS][..matcher.columns()];
    for row in 0..reader.rows() {
        reader.read(row, values);
        take(matcher.embedder().one(values, scratch));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn surplus_rows_give_the_mean_over_all_subsets() {
        let of = |values: &[f32]| {
            let mut points = PointMoments::EMPTY;
            values.iter().for_each(|&value| points.add_point(&[value]));
            Probe::of_size(&points, ProbeSize(1), 2, 1.0)
        };
        let (whole, pairs) = (of(&[1.0, 4.0, -2.0]), [of(&[1.0, 4.0]), of(&[1.0, -2.0]), of(&[4.0, -2.0])]);
        assert!((whole.values[0] - pairs.iter().map(|it| it.values[0] / 3.0).sum::<f32>()).abs() < 1e-6);
        assert!((whole.squares[0] - pairs.iter().map(|it| it.squares[0] / 3.0).sum::<f32>()).abs() < 1e-6);
    }
}
