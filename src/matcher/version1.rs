//! A matcher in format version 1, and its migration at load. Its scores and its fingerprint stay as they were.

use serde::Deserialize;

use super::Learnt;
use super::classifier::KnownClasses;
use super::constants::TIE_TOLERANCE;
use super::embedding::Embedder;
use super::limits::{Limits, Repeats};
use super::plda::{Axes, Parameters, Plda};
use super::sizes::are_moderate;
use super::thresholds::{Evidence, TEMPLATE_ROWS, ThresholdCurve, Thresholds};
use super::transform::Transform;
use crate::error::ensure;
use crate::{Error, Result};

#[derive(Deserialize)]
pub(crate) struct Matcher {
    medians: Vec<f64>,
    scales: Vec<f64>,
    axes: Axes,
    shrinkage: f64,
    classes: KnownClasses,
    held_out_people: u64,
    /// Of the non-mated scores.
    quantiles: [Vec<f32>; TEMPLATE_ROWS.len()],
}

impl TryFrom<Matcher> for super::Matcher {
    type Error = Error;

    fn try_from(old: Matcher) -> Result<Self> {
        let Matcher { medians, scales, axes, shrinkage, classes, held_out_people, quantiles } = old;
        let transform = Transform { medians, scales, steps: Vec::new() };
        let plda = Plda::try_from(Parameters { transform, axes, shrinkage, normalises_length: false })?;
        quantiles.iter().try_for_each(|quantiles| check_quantiles(quantiles))?;
        let evidence = Evidence::Pairs { people: held_out_people, share: 1.0 };
        let curves = quantiles.map(|quantiles| ThresholdCurve::of_likelihood_ratios(&quantiles, evidence));
        Self::try_from(Learnt {
            fingerprint: plda.parameters.fingerprint(),
            embedder: Embedder { limits: limits(&plda), plda },
            usual_spread: None,
            thresholds: Thresholds { evidence, curves: vec![curves] },
            lowest_mated: [0.0; TEMPLATE_ROWS.len()],
            forgery: None,
            classifying: None,
            classes,
        })
    }
}

/// The file has no ranges, only each column's median and a scale: one over 1.25 or 8 of its middle ranges.
fn limits(plda: &Plda) -> Limits {
    /// No heavy tail, such as that of a typist's pauses, reaches this many scales from the median.
    const IMPOSSIBLE: f64 = 1e4;
    /// In a column whose median is this many scales from 0, it is rare to be so many times larger or smaller.
    const OFF_CENTRE: f64 = 0.15;
    const RARE_RATIO: f64 = 8.0;
    /// A row is in other units if it is rare in this share of those columns, and they are no fewer than this.
    const MOST_RARE: f32 = 0.7;
    const FEWEST_OFF_CENTRE: usize = 6;
    let Transform { medians, scales, .. } = plda.transform();
    let columns = || medians.iter().zip(scales).map(|(&median, scale)| (median, scale.abs()));
    let is_off_centre = |&(median, scale): &(f64, f64)| median.abs() * scale >= OFF_CENTRE;
    let common = |column @ (median, _): (f64, f64)| {
        let [near, far] = [median / RARE_RATIO, median * RARE_RATIO];
        if is_off_centre(&column) { [near.min(far), near.max(far)] } else { [f64::MIN, f64::MAX] }
    };
    let off_centre = columns().filter(is_off_centre).count();
    let share = off_centre as f32 / medians.len() as f32;
    Limits {
        possible: columns()
            .map(|(median, scale)| [-1.0, 1.0].map(|side| median + side * IMPOSSIBLE / scale))
            .collect(),
        common: columns().map(common).collect(),
        most_rare: if off_centre < FEWEST_OFF_CENTRE { 1.0 } else { MOST_RARE * share },
        repeats: scales
            .iter()
            .map(|scale| Repeats { tolerance: TIE_TOLERANCE / 8.0 / scale, most: 2 })
            .collect(),
        least_present: 1.0,
        lengths: Limits::theoretical_lengths(plda),
    }
}

pub(super) fn check_quantiles(quantiles: &[f32]) -> Result<()> {
    ensure!(quantiles.is_sorted() && are_moderate(quantiles), Format, "the stored thresholds are damaged");
    Ok(())
}
