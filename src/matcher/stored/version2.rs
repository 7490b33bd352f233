//! Format version 2.

use serde::Deserialize;

use super::EarlierScoring;
use crate::lda::{KnownClasses, Lda};
use crate::matcher::calibration::{Calibration, Evidence, ThresholdCurve};
use crate::matcher::embedding::Embedder;
use crate::matcher::forgery::{ForgeryDetector, ForgeryForest};
use crate::matcher::quality::{self, ColumnRanges, Spread};
use crate::matcher::sizes::SizeGrid;
use crate::matcher::template::{self, ColumnMoments};
use crate::matcher::{self, Learnt};
use crate::plda::{Plda, TemplateSize};
use crate::{Error, Result};

/// The rows of the templates that were measured.
const TEMPLATE_ROWS: [u64; 6] = [1, 2, 3, 5, 8, 32];

#[derive(Deserialize)]
pub(crate) struct Matcher {
    pub(super) fingerprint: u32,
    pub(super) plda: Plda,
    pub(super) limits: Limits,
    pub(super) usual_variance: Option<f64>,
    pub(super) thresholds: Thresholds,
    pub(super) lowest_mated: [f32; TEMPLATE_ROWS.len()],
    pub(super) forgery: Option<(ForgeryForest, f32, Thresholds)>,
    /// `None` if the first model classifies too.
    pub(super) classifying: Option<Plda>,
    pub(super) classes: KnownClasses,
}

#[derive(Deserialize)]
pub(super) struct Limits {
    pub(super) possible: ColumnRanges,
    pub(super) common: ColumnRanges,
    pub(super) most_rare: f32,
    /// For each column, a tolerance, and the longest run of equal values that nearly everyone keeps within.
    pub(super) repeats: Vec<(f64, u32)>,
    pub(super) least_present: f32,
    pub(super) lengths: [f32; 2],
}

#[derive(Deserialize)]
pub(super) struct Thresholds {
    pub(super) evidence: Evidence,
    /// For attempts of 1, 2, 4, 8 and 16 rows, as far as they were measured.
    pub(super) curves: Vec<[ThresholdCurve; TEMPLATE_ROWS.len()]>,
}

#[derive(Deserialize)]
pub(in crate::matcher) struct Template {
    pub(super) rows: u64,
    pub(super) recent_rows: f64,
    pub(super) mean: Vec<f32>,
    pub(super) variance: f32,
    /// Their means and their variances.
    pub(super) columns: (Vec<f32>, Vec<f32>),
}

impl TryFrom<Matcher> for (matcher::Matcher, Lda) {
    type Error = Error;

    fn try_from(old: Matcher) -> Result<Self> {
        let lda = (old.classifying.unwrap_or_else(|| old.plda.clone()), old.classes).try_into()?;
        let probe_rows = [1, 2, 4, 8, 16].into_iter().take(old.thresholds.curves.len()).collect();
        let sizes = SizeGrid { session_share: 0.0, template_weights: TemplateSize::WHOLE_ROWS, probe_rows };
        let detector = |(forest, match_weight, thresholds): (_, _, Thresholds)| ForgeryDetector {
            forest,
            match_weight,
            thresholds: thresholds.into(),
        };
        let learnt = Learnt {
            fingerprint: old.fingerprint,
            spread: Spread::unmeasured(old.plda.between(), old.usual_variance.unwrap_or(1.0) as f32, &sizes),
            embedder: Embedder { plda: old.plda, limits: old.limits.into() },
            sizes,
            calibration: old.thresholds.into(),
            lowest_mated: old.lowest_mated.into(),
            forgery: old.forgery.map(detector),
            rates: Vec::new(),
            middle_ranges: Vec::new(),
            earlier_scoring: Some(EarlierScoring { usual_variance: old.usual_variance }),
        };
        Ok((learnt.try_into()?, lda))
    }
}

impl From<Limits> for quality::QualityLimits {
    fn from(Limits { possible, common, most_rare, repeats, least_present, lengths }: Limits) -> Self {
        // One person in 50 has a longer run. A refusal takes one that is far rarer.
        let stuck_rows = repeats.iter().map(|&(_, run)| run.saturating_mul(4).saturating_add(1)).collect();
        let most_lost = quality::MOST_LOST;
        Self {
            possible,
            common,
            most_rare,
            stuck_rows,
            least_present,
            most_lost,
            lengths,
            dependable: 0,
            imputes_outliers: false,
            least_divisor: 0.0,
        }
    }
}

impl From<Thresholds> for Calibration {
    fn from(Thresholds { evidence, curves }: Thresholds) -> Self {
        Self {
            evidence,
            measured: TEMPLATE_ROWS.map(TemplateSize::of_rows).into(),
            measurements: curves.into_iter().map(|curves| curves.map(Into::into).into()).collect(),
            gives_ratios: false,
        }
    }
}

impl From<Template> for template::Template {
    fn from(Template { rows, recent_rows, mean, variance, columns: (means, variances) }: Template) -> Self {
        let columns = ColumnMoments { means, variances };
        Self { rows, recent_rows, weight: recent_rows, mean, variance, gaps: 0, columns }
    }
}
