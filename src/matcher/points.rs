//! The one average of rows, for templates and probes alike.

use super::embedding::Embedding;
use super::quality::spread_of;
use crate::plda::{MAX_AXES, Plda};

/// The running mean of some points, and their sum of squared deviations (Welford, 1962).
pub(super) struct PointMoments {
    pub(super) rows: usize,
    axis_count: usize,
    /// The mean root of the rows' completeness.
    pub(super) reliability: f32,
    /// A bit for each column that any of the rows lacks, as for a template.
    pub(super) gaps: u64,
    means: [f32; MAX_AXES],
    deviations: [f32; MAX_AXES],
}

impl PointMoments {
    pub(super) const EMPTY: Self = Self {
        rows: 0,
        axis_count: 0,
        reliability: 0.0,
        gaps: 0,
        means: [0.0; MAX_AXES],
        deviations: [0.0; MAX_AXES],
    };

    pub(super) fn of<'a>(rows: impl IntoIterator<Item = Embedding<'a>>) -> Self {
        let mut points = Self::EMPTY;
        rows.into_iter().for_each(|row| points.add(row));
        points
    }

    /// So many `rows` with this `mean`, and this `variance` on every axis.
    pub(super) fn with_moments(rows: usize, mean: &[f32], variance: f32, gaps: u64) -> Self {
        let mut points = Self { rows, axis_count: mean.len(), gaps, ..Self::EMPTY };
        points.means[..mean.len()].copy_from_slice(mean);
        points.deviations[..mean.len()].fill(variance * rows as f32);
        points
    }

    pub(super) fn add(&mut self, row: Embedding) {
        self.add_point(row.point);
        self.reliability += (row.quality.reliability() - self.reliability) / self.rows as f32;
        self.gaps |= row.quality.gaps;
    }

    pub(super) fn add_point(&mut self, point: &[f32]) {
        (self.rows, self.axis_count) = (self.rows + 1, point.len());
        let share = (self.rows as f32).recip();
        for ((mean, deviation), x) in self.means.iter_mut().zip(&mut self.deviations).zip(point) {
            let step = x - *mean;
            *mean += share * step;
            *deviation += step * (x - *mean);
        }
    }

    pub(super) fn mean(&self) -> &[f32] {
        &self.means[..self.axis_count]
    }

    /// For each axis, the sum of the squared deviations from the mean.
    pub(super) fn deviations(&self) -> &[f32] {
        &self.deviations[..self.axis_count]
    }

    /// On axes with these `between`-class variances. One row has none.
    pub(super) fn spread(&self, between: &[f32]) -> f32 {
        if self.rows < 2 {
            return 0.0;
        }
        // A person who is far from the others in every way varies more too.
        let scale = Plda::length_on(between, self.mean()).max(1.0).powi(2);
        spread_of(between, self.deviations().iter().copied()) / (self.rows - 1) as f32 / scale
    }
}
