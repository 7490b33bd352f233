//! From rows of any quality to the points that are scored.

use serde::{Deserialize, Serialize};

use super::constants::OUTLYING_RESIDUAL;
use super::limits::{Limits, Unusual};
use super::plda::Plda;
use super::sizes::{BATCH, MAX_COLUMNS, MAX_RANK};
use crate::Result;
use crate::data::Panel;
use crate::exec::{Exec, buffer};

/// A model, with the limits of the rows that it can judge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Embedder {
    pub(super) plda: Plda,
    pub(super) limits: Limits,
}

/// How far a row's point can be relied on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quality {
    /// Below 1 for a row that lacks more values than training rows do: the root of its
    /// [completeness](Limits::completeness). It scales the probe's values in a score.
    pub(super) reliability: f32,
    /// The point's [length](Plda::length) before it was normalised.
    pub(super) length: f32,
    /// The row's [share of rare values](Limits::rare_share).
    pub(super) rare: f32,
    pub(super) unusual: Option<Unusual>,
}

/// One embedded row.
#[derive(Clone, Copy)]
pub(super) struct Embedding<'a> {
    /// The transformed columns, with missing ones imputed.
    pub(super) columns: &'a [f32],
    pub(super) point: &'a [f32],
    pub(super) quality: Quality,
}

/// Room on the stack to embed one row.
pub(super) struct Scratch {
    columns: [f32; MAX_COLUMNS],
    point: [f32; MAX_RANK],
    quality: [Quality; 1],
}

impl Scratch {
    pub(super) const EMPTY: Self = Self {
        columns: [0.0; MAX_COLUMNS],
        point: [0.0; MAX_RANK],
        quality: [Quality { reliability: 0.0, length: 0.0, rare: 0.0, unusual: None }],
    };

    /// The row that `embedder` last left here.
    pub(super) fn get(&self, embedder: &Embedder) -> Embedding<'_> {
        let plda = &embedder.plda;
        Embedding {
            columns: &self.columns[..plda.columns()],
            point: &self.point[..plda.rank()],
            quality: self.quality[0],
        }
    }
}

/// Many embedded rows.
pub(super) struct Embeddings {
    width: usize,
    rank: usize,
    columns: Vec<f32>,
    points: Vec<f32>,
    qualities: Vec<Quality>,
}

impl Embeddings {
    pub(super) fn get(&self, row: usize) -> Embedding<'_> {
        Embedding {
            columns: &self.columns[row * self.width..][..self.width],
            point: &self.points[row * self.rank..][..self.rank],
            quality: self.qualities[row],
        }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = Embedding<'_>> + Clone {
        (0..self.qualities.len()).map(|row| self.get(row))
    }
}

impl Embedder {
    /// Embeds a row of the right width, without allocating.
    pub(super) fn one<'a>(&self, row: &[f64], scratch: &'a mut Scratch) -> Embedding<'a> {
        let Scratch { columns, point, quality } = scratch;
        self.embed(row, &mut columns[..self.plda.columns()], &mut point[..self.plda.rank()], quality);
        scratch.get(self)
    }

    /// Embeds whole rows that lie one after another.
    pub(super) fn few(&self, cells: &[f64]) -> Result<Embeddings> {
        let mut all = self.allocate(cells.len() / self.plda.columns())?;
        self.embed(cells, &mut all.columns, &mut all.points, &mut all.qualities);
        Ok(all)
    }

    pub(super) fn many(&self, rows: &Panel, exec: &Exec) -> Result<Embeddings> {
        let mut all = self.allocate(rows.rows())?;
        let width = all.width;
        let batches = all.columns.chunks_mut(BATCH * width).zip(all.points.chunks_mut(BATCH * all.rank));
        let batches = batches.zip(all.qualities.chunks_mut(BATCH));
        rows.for_each_batch(
            BATCH,
            batches,
            || Ok(()),
            exec,
            |(), cells, ((columns, points), qualities)| {
                self.embed(cells, columns, points, qualities);
            },
        )?;
        Ok(all)
    }

    /// The column whose mean over `rows` is furthest from its conditional mean given the others, if it is an
    /// outlier.
    pub(super) fn outlying_column(&self, rows: &Embeddings) -> Option<usize> {
        let mut mean = vec![0.0; rows.rank];
        for row in rows.iter() {
            let length = if self.plda.parameters.normalises_length { row.quality.length } else { 1.0 };
            for (mean, x) in mean.iter_mut().zip(row.point) {
                *mean += x * length / rows.qualities.len() as f32;
            }
        }
        let (column, residual) = self.plda.largest_residual(&mean)?;
        // A row that is far out in every column has no one column to blame.
        let others = (self.plda.length(&mean).powi(2) - residual.powi(2) / rows.rank as f32).max(0.0).sqrt();
        (residual > OUTLYING_RESIDUAL * others.max(0.75)).then_some(column)
    }

    fn allocate(&self, rows: usize) -> Result<Embeddings> {
        let (width, rank) = (self.plda.columns(), self.plda.rank());
        Ok(Embeddings {
            width,
            rank,
            columns: buffer::table(rows, width)?,
            points: buffer::table(rows, rank)?,
            qualities: buffer::table(rows, 1)?,
        })
    }

    fn embed(&self, cells: &[f64], columns: &mut [f32], points: &mut [f32], qualities: &mut [Quality]) {
        let Self { plda, limits } = self;
        let width = plda.columns();
        let scratch = &mut [0; MAX_COLUMNS];
        plda.transform().apply(cells, columns);
        for (row, columns) in cells.chunks(width).zip(columns.chunks_mut(width)) {
            for &column in limits.missing(row, scratch) {
                columns[usize::from(column)] = 0.0;
            }
        }
        plda.project(columns, points);

        let rows = cells.chunks(width).zip(columns.chunks_mut(width));
        for (((row, columns), point), quality) in rows.zip(points.chunks_mut(plda.rank())).zip(qualities) {
            let missing = limits.missing(row, scratch);
            if !missing.is_empty() {
                plda.impute(missing, columns, point);
            }
            // Imputed values shorten a point. Its length is restored, and its reliability lowered.
            let reliability = limits.completeness(missing.len()).sqrt().max(0.1);
            let length = plda.length(point) / reliability;
            let divisor = if plda.parameters.normalises_length { reliability * length } else { reliability };
            let factor = divisor.max(1e-6).recip();
            point.iter_mut().for_each(|x| *x *= factor);
            let rare = limits.rare_share(row);
            *quality = Quality {
                reliability,
                length,
                rare,
                unusual: limits.judge(row, missing.len(), rare, length),
            };
        }
    }
}
