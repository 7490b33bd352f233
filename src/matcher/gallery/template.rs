//! What is kept of a person: the mean of their projected rows.

use std::hint::black_box;

use serde::{Deserialize, Serialize};

use super::Decision;
use crate::data::Panel;
use crate::error::{ensure, fail};
use crate::matcher::likelihood::Trust;
use crate::matcher::{Matcher, are_moderate};
use crate::{Matrix, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Template {
    pub(super) mean: Vec<f32>,
    pub(super) rows: u64,
}

impl Template {
    pub(super) fn of(matcher: &Matcher, rows: &Matrix) -> Result<Self> {
        ensure!(rows.rows() > 0, Argument, "enrolment needs at least one row");
        matcher.projection.check_width(rows.columns())?;
        let rows = Panel::whole(rows.clone())?;
        let (mut values, mut sums) = (vec![0.0; rows.columns()], vec![0.0; matcher.rank()]);
        for row in 0..rows.rows() {
            rows.read_rows(row..row + 1, &mut values);
            match matcher.projection.complete_point(&values) {
                Ok(point) => sums.iter_mut().zip(point.iter()).for_each(|(sum, &x)| *sum += f64::from(x)),
                Err(cause) => fail!(Data, "row {row}: {cause}"),
            }
        }
        let mean = sums.iter().map(|sum| (sum / rows.rows() as f64) as f32).collect();
        Ok(Self { mean, rows: rows.rows() as u64 })
    }

    /// Checks a template that came from a file.
    pub(super) fn validate(&self, matcher: &Matcher) -> Result<()> {
        let sound = self.rows > 0 && self.mean.len() == matcher.rank() && are_moderate(&self.mean);
        ensure!(sound, Format, "a template is damaged: it does not fit the matcher");
        Ok(())
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.rows = self.rows.saturating_add(other.rows);
        let share = (other.rows as f64 / self.rows as f64) as f32;
        self.mean.iter_mut().zip(&other.mean).for_each(|(mean, other)| *mean += share * (other - *mean));
    }

    pub(super) fn trust(&self) -> Trust {
        Trust::of(self.rows)
    }

    pub(super) fn score(&self, matcher: &Matcher, probe: &[f32]) -> f64 {
        matcher.likelihood.score(&self.mean, self.trust(), probe)
    }

    /// Holds `score` to the threshold for a template of this size at the rate `fmr`.
    pub(super) fn decide(&self, matcher: &Matcher, score: f64, fmr: f64) -> Decision {
        Decision::new(score, matcher.learnt.impostors.threshold(fmr, self.rows))
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        wipe(&mut self.mean);
    }
}

/// Overwrites memory that is about to be freed, which the optimiser would otherwise skip.
pub(super) fn wipe<T: Copy + Default>(values: &mut [T]) {
    values.fill(T::default());
    black_box(values);
}
