//! Scores of held-out people in; likelihood ratios and thresholds out.
//!
//! The model's own scores are overconfident, and by a factor that depends on the sizes of template and attempt. So
//! for each pair of sizes, `logistic` regression gives a line that calibrates them, and the upper tail of the
//! `non_mated` scores gives a `curve` of thresholds.

mod curve;
mod evidence;
mod logistic;
mod non_mated;

use serde::{Deserialize, Serialize};

pub(super) use self::curve::{SURPRISAL_STEP, Tail, ThresholdCurve};
pub(super) use self::evidence::Evidence;
pub use self::evidence::Threshold;
pub(super) use self::logistic::fit_line;
pub(super) use self::non_mated::{NonMated, RankedTrials};
use super::sizes::{ProbeSize, SizeGrid};
use crate::plda::{CalibrationLine, TEMPLATE_SIZES, TemplateSize, are_moderate};

/// What was measured for one size of template and one of attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Measurement {
    pub(super) line: CalibrationLine,
    /// In the model's own scores.
    pub(super) curve: ThresholdCurve,
}

impl From<ThresholdCurve> for Measurement {
    fn from(curve: ThresholdCurve) -> Self {
        Self { line: CalibrationLine::IDENTITY, curve }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Calibration {
    pub(super) evidence: Evidence,
    /// The sizes of template that were measured, rising from the first to the last that there is.
    pub(super) measured: Vec<TemplateSize>,
    /// For each size of attempt, one for each of `measured`.
    pub(super) measurements: Vec<Vec<Measurement>>,
    /// Whether scores are log likelihood ratios. Then no threshold is below the [least](Evidence::least_ratio).
    pub(super) gives_ratios: bool,
}

impl Calibration {
    pub(super) fn is_valid(&self, probe_sizes: usize) -> bool {
        let is_sound = |Measurement { line, curve }: &Measurement| {
            curve.is_valid() && line.slope >= 1e-12 && are_moderate(&[line.slope, line.offset])
        };
        let ends = [self.measured.first(), self.measured.last()].map(|size| size.map(|size| size.index()));
        ends == [Some(0), Some(TEMPLATE_SIZES - 1)]
            && self.measured.is_sorted_by(|a, b| a.index() < b.index())
            && self.measurements.len() == probe_sizes
            && self
                .measurements
                .iter()
                .all(|row| row.len() == self.measured.len() && row.iter().all(is_sound))
    }

    pub(super) fn line(&self, sizes: &SizeGrid, template: TemplateSize, probe: ProbeSize) -> CalibrationLine {
        let (lighter, heavier, share) = self.neighbours(sizes, template, probe);
        CalibrationLine {
            slope: mix(lighter.line.slope.into(), heavier.line.slope.into(), share) as f32,
            offset: mix(lighter.line.offset.into(), heavier.line.offset.into(), share) as f32,
        }
    }

    pub(super) fn threshold(
        &self,
        sizes: &SizeGrid,
        rate: f64,
        template: TemplateSize,
        probe: ProbeSize,
    ) -> Threshold {
        let (lighter, heavier, share) = self.neighbours(sizes, template, probe);
        let raw = mix(lighter.curve.at(rate), heavier.curve.at(rate), share);
        let score = self.line(sizes, template, probe).apply(raw);
        self.evidence.threshold(
            if self.gives_ratios { score.max(self.evidence.least_ratio(rate)) } else { score },
            rate,
        )
    }

    /// The measurements on either side of a size, and how far it lies toward the second.
    fn neighbours(
        &self,
        sizes: &SizeGrid,
        template: TemplateSize,
        probe: ProbeSize,
    ) -> (&Measurement, &Measurement, f64) {
        let above = self.measured.partition_point(|size| size.index() < template.index()).max(1);
        // Scores move with the precision of the difference between the two means.
        let probe_noise = sizes.probe_weight(probe).recip();
        let precision = |size: TemplateSize| {
            (f64::from(sizes.template_weights[size.index()]).recip() + probe_noise).recip()
        };
        let [from, at, to] = [self.measured[above - 1], template, self.measured[above]].map(precision);
        let row = &self.measurements[probe.0];
        (&row[above - 1], &row[above], (at - from) / (to - from))
    }
}

fn mix(from: f64, to: f64, share: f64) -> f64 {
    (1.0 - share) * from + share * to
}
