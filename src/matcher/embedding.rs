//! From rows of any quality to the points that are scored.

use serde::{Deserialize, Serialize};

use super::quality::{QualityLimits, Unusual};
use crate::Result;
use crate::data::Batches;
use crate::data::Panel;
use crate::exec::{Exec, buffer};
use crate::plda::{BATCH, MAX_AXES, MAX_COLUMNS, Plda};

/// A model, with the limits of the rows that it can judge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Embedder {
    pub(super) plda: Plda,
    pub(super) limits: QualityLimits,
}

/// How far a row's point can be relied on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quality {
    /// The row's [completeness](QualityLimits::completeness): below 1 if it lacks more values than training rows do.
    pub(super) completeness: f32,
    /// The [dependable](QualityLimits::dependable) columns that it lacks.
    pub(super) gaps: u64,
    /// The point's [length](Plda::length) before it was normalised.
    pub(super) length: f32,
    /// The row's [share of rare values](QualityLimits::rare_share).
    pub(super) rare: f32,
    pub(super) unusual: Option<Unusual>,
    /// The [outlying column](Plda::outlying_column), which was imputed.
    pub(super) outlier: Option<u16>,
}

impl Quality {
    /// The share of its length that a point keeps when the missing values are imputed.
    pub(super) fn reliability(&self) -> f32 {
        self.completeness.sqrt().max(0.1)
    }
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
    point: [f32; MAX_AXES],
    quality: [Quality; 1],
}

impl Scratch {
    pub(super) const EMPTY: Self = Self {
        columns: [0.0; MAX_COLUMNS],
        point: [0.0; MAX_AXES],
        quality: [Quality {
            completeness: 0.0,
            gaps: 0,
            length: 0.0,
            rare: 0.0,
            unusual: None,
            outlier: None,
        }],
    };

    /// The row that `embedder` last left here.
    pub(super) fn get(&self, embedder: &Embedder) -> Embedding<'_> {
        let plda = &embedder.plda;
        Embedding {
            columns: &self.columns[..plda.columns()],
            point: &self.point[..plda.axis_count()],
            quality: self.quality[0],
        }
    }
}

/// Many embedded rows.
pub(super) struct Embeddings {
    width: usize,
    axis_count: usize,
    columns: Vec<f32>,
    points: Vec<f32>,
    qualities: Vec<Quality>,
}

impl Embeddings {
    /// Every row's point, one after another.
    pub(super) fn points(&self) -> &[f32] {
        &self.points
    }

    /// Every row's transformed columns, likewise.
    pub(super) fn columns(&self) -> &[f32] {
        &self.columns
    }

    pub(super) fn into_points(self) -> Vec<f32> {
        self.points
    }

    pub(super) fn get(&self, row: usize) -> Embedding<'_> {
        Embedding {
            columns: &self.columns[row * self.width..][..self.width],
            point: &self.points[row * self.axis_count..][..self.axis_count],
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
        self.embed(row, &mut columns[..self.plda.columns()], &mut point[..self.plda.axis_count()], quality);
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
        let batches =
            all.columns.chunks_mut(BATCH * width).zip(all.points.chunks_mut(BATCH * all.axis_count));
        let batches = batches.zip(all.qualities.chunks_mut(BATCH));
        Batches::new(rows, BATCH).run(
            batches,
            || Ok(()),
            |(), batch, ((columns, points), qualities)| {
                self.embed(batch.cells, columns, points, qualities);
                Ok(())
            },
            exec,
        )?;
        Ok(all)
    }

    fn allocate(&self, rows: usize) -> Result<Embeddings> {
        let (width, axis_count) = (self.plda.columns(), self.plda.axis_count());
        Ok(Embeddings {
            width,
            axis_count,
            columns: buffer::table(rows, width)?,
            points: buffer::table(rows, axis_count)?,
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
        for (((row, columns), point), quality) in
            rows.zip(points.chunks_mut(plda.axis_count())).zip(qualities)
        {
            let missing = limits.missing(row, scratch);
            if !missing.is_empty() {
                plda.impute(missing, columns, point);
            }
            let mut length = plda.length(point);
            // A sensor that is stuck at a possible value would otherwise make everybody alike.
            let outlier = limits.imputes_outliers.then(|| plda.outlying_column(point, length)).flatten();
            let outlier = outlier.map(|column| column as u16);
            if let Some(column) = outlier {
                plda.impute(&[column], columns, point);
                length = plda.length(point);
            }
            let gaps = if missing.is_empty() { 0 } else { limits.gaps(row) };
            let completeness = limits.completeness(missing.len());
            *quality =
                Quality { completeness, gaps, rare: limits.rare_share(row), outlier, ..Quality::default() };
            // Imputed values shorten a point. Its length is restored, unless a comparison will leave them out.
            quality.length = length / quality.reliability();
            let restored = if gaps == 0 { quality.reliability() } else { 1.0 };
            let divisor = if plda.parameters.normalises_length {
                restored * quality.length.max(limits.least_divisor)
            } else {
                restored
            };
            let factor = divisor.max(1e-6).recip();
            point.iter_mut().for_each(|x| *x *= factor);
            quality.unusual = limits.judge(row, missing.len(), quality.rare, quality.length);
        }
    }
}
