//! From a row of features to a point on the matcher's axes.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::{BATCH, MAX_COLUMNS, MAX_RANK, Squash, are_moderate};
use crate::Result;
use crate::data::Panel;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::linalg::Packed;

/// Directions among squashed columns along which one person's rows vary independently, with variance 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Axes {
    /// One weight a column, axis after axis.
    pub(super) directions: Vec<f32>,
    /// Where the mean of all rows falls on each axis.
    pub(super) origin: Vec<f32>,
    /// The variance between people on each axis.
    pub(super) between: Vec<f32>,
}

impl Axes {
    pub(super) fn rank(&self) -> usize {
        self.between.len()
    }

    pub(super) fn is_valid(&self, columns: usize) -> bool {
        (1..=MAX_RANK).contains(&self.rank())
            && self.directions.len() == self.rank() * columns
            && self.origin.len() == self.rank()
            && [&self.directions, &self.origin, &self.between].into_iter().all(|part| are_moderate(part))
            && self.between.iter().all(|&variance| variance >= 0.0)
    }
}

/// One projected row, on the stack.
pub(super) struct Point {
    values: [f32; MAX_RANK],
    rank: usize,
}

impl Deref for Point {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[..self.rank]
    }
}

/// No coordinate counts as larger, so that no score overflows.
const FARTHEST: f32 = 1e9;

#[derive(Clone, Debug)]
pub(super) struct Projection {
    squash: Squash,
    directions: Packed,
    origin: Vec<f32>,
}

impl Projection {
    pub(super) fn new(squash: &Squash, axes: &Axes) -> Result<Self> {
        let directions = Packed::from_columns(&axes.directions, squash.columns())?;
        Ok(Self { squash: squash.clone(), directions, origin: axes.origin.clone() })
    }

    pub(super) fn columns(&self) -> usize {
        self.squash.columns()
    }

    pub(super) fn rank(&self) -> usize {
        self.origin.len()
    }

    pub(super) fn check_width(&self, width: usize) -> Result<()> {
        let columns = self.columns();
        ensure!(width == columns, Argument, "a row has {width} values, but the matcher takes {columns}");
        Ok(())
    }

    /// The point of a row that has the right width.
    pub(super) fn point(&self, row: &[f64]) -> Point {
        let squashed = &mut [0.0; MAX_COLUMNS][..self.columns()];
        self.squash.apply(row, squashed);
        let mut point = Point { values: [0.0; MAX_RANK], rank: self.rank() };
        self.project(squashed, &mut point.values[..self.rank()]);
        point
    }

    /// The point of a row that a decision rests on, so that nothing in it may be guessed.
    pub(super) fn complete_point(&self, row: &[f64]) -> Result<Point> {
        self.check_width(row.len())?;
        match row.iter().position(|value| !value.is_finite()) {
            Some(column) => fail!(Data, "column {column} is missing or infinite; matching needs every value"),
            None => Ok(self.point(row)),
        }
    }

    /// The points of rows that have the right width, one after another.
    pub(super) fn points(&self, rows: &Panel, exec: &Exec) -> Result<Vec<f32>> {
        let mut points = buffer::table(rows.rows(), self.rank())?;
        let batches = points.chunks_mut(BATCH * self.rank()).enumerate();
        let cells = rows.rows().min(BATCH) * self.columns();
        let scratch = || Ok((buffer::filled(0.0, cells)?, buffer::filled(0.0, cells)?));
        exec.for_each(batches, scratch, |(raw, squashed), (batch, out)| {
            let count = out.len() / self.rank();
            rows.read_rows(batch * BATCH..batch * BATCH + count, raw);
            self.squash.apply(raw, squashed);
            self.project(&squashed[..count * self.columns()], out);
            Ok(())
        })?;
        Ok(points)
    }

    /// The points of a few whole rows.
    pub(super) fn points_of(&self, cells: &[f64]) -> Result<Vec<f32>> {
        let mut squashed = buffer::filled(0.0, cells.len())?;
        let mut points = buffer::table(cells.len() / self.columns(), self.rank())?;
        self.squash.apply(cells, &mut squashed);
        self.project(&squashed, &mut points);
        Ok(points)
    }

    /// Projects rows that are squashed already.
    pub(super) fn project(&self, squashed: &[f32], points: &mut [f32]) {
        self.directions.multiply(squashed, points);
        for point in points.chunks_mut(self.rank()) {
            point
                .iter_mut()
                .zip(&self.origin)
                .for_each(|(x, origin)| *x = (*x - origin).clamp(-FARTHEST, FARTHEST));
        }
    }
}

pub(super) fn fingerprint(squash: &Squash, axes: &Axes) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    squash.numbers().for_each(|number| hasher.update(&number.to_le_bytes()));
    let numbers = axes.directions.iter().chain(&axes.origin).chain(&axes.between);
    numbers.for_each(|number| hasher.update(&number.to_le_bytes()));
    hasher.finalize()
}
