//! Scoring many probes against many templates at once, for an evaluation.

use super::Matcher;
use super::likelihood::Lineup;
use crate::Result;
use crate::data::Panel;
use crate::exec::{Exec, buffer};

/// Projected rows.
pub(crate) struct Points<'a> {
    matcher: &'a Matcher,
    values: Vec<f32>,
}

impl<'a> Points<'a> {
    pub(crate) fn new(matcher: &'a Matcher, rows: &Panel, exec: &Exec) -> Result<Self> {
        Ok(Self { matcher, values: matcher.projection.points(rows, exec)? })
    }

    fn get(&self, row: usize) -> &[f32] {
        &self.values[row * self.matcher.rank()..][..self.matcher.rank()]
    }

    /// A template for each list of rows.
    pub(crate) fn enrol<'r>(&self, people: impl Iterator<Item = &'r [usize]>) -> Result<Cohort<'_>> {
        let (mut means, mut sizes) = (Vec::new(), Vec::new());
        for rows in people {
            let sum = |axis: usize| rows.iter().map(|&row| f64::from(self.get(row)[axis])).sum::<f64>();
            buffer::reserve(&mut means, self.matcher.rank())?;
            means.extend((0..self.matcher.rank()).map(|axis| (sum(axis) / rows.len() as f64) as f32));
            buffer::push(&mut sizes, rows.len() as u64)?;
        }
        Ok(Cohort { points: self, lineup: Lineup::new(&self.matcher.likelihood, &means, &sizes)? })
    }
}

/// Templates made from some of the points.
pub(crate) struct Cohort<'a> {
    points: &'a Points<'a>,
    lineup: Lineup,
}

impl Cohort<'_> {
    /// Writes the scores of a few rows against every template, row after row.
    pub(crate) fn score(&self, rows: impl Iterator<Item = usize>, out: &mut [f64]) {
        let probes: Vec<f32> = rows.flat_map(|row| self.points.get(row)).copied().collect();
        self.lineup.score(&self.points.matcher.likelihood, &probes, out);
    }
}
