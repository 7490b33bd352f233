//! A matcher in format version 1, and its migration at load. Its scores and its fingerprint stay as they were.

use serde::Deserialize;

use super::Learnt;
use super::classifier::KnownClasses;
use super::embedding::Embedder;
use super::limits::{Limits, Repeats, TIE};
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
    /// Of strangers' scores.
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
    /// No heavy tail reaches this many scales from the median.
    const IMPOSSIBLE: f64 = 100.0;
    let Transform { medians, scales, .. } = plda.transform();
    let edge = |sign: f64| {
        let beyond = |(median, scale): (&f64, &f64)| median + sign * IMPOSSIBLE / scale.abs();
        medians.iter().zip(scales).map(|column| beyond(column).clamp(f64::MIN, f64::MAX)).collect()
    };
    Limits {
        lowest: edge(-1.0),
        highest: edge(1.0),
        repeats: scales.iter().map(|scale| Repeats { tolerance: TIE / 8.0 / scale, most: 2 }).collect(),
        least_present: 1.0,
        lengths: Limits::theoretical_lengths(plda),
    }
}

pub(super) fn check_quantiles(quantiles: &[f32]) -> Result<()> {
    ensure!(quantiles.is_sorted() && are_moderate(quantiles), Format, "the stored thresholds are damaged");
    Ok(())
}
