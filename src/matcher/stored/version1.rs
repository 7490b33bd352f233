//! Format version 1, which is migrated by way of version 2.

use serde::Deserialize;

use super::version2::{self, Limits, Thresholds};
use crate::error::ensure;
use crate::lda::KnownClasses;
use crate::matcher::calibration::{Evidence, Tail, ThresholdCurve};
use crate::matcher::quality;
use crate::plda::{Axes, Parameters, Plda, Transform, are_moderate};
use crate::{Error, Result};

#[derive(Deserialize)]
pub(crate) struct Matcher {
    medians: Vec<f64>,
    scales: Vec<f64>,
    axes: Axes,
    shrinkage: f64,
    classes: KnownClasses,
    held_out_people: u64,
    /// Of the non-mated scores, for each size of template that version 2 has.
    quantiles: [Vec<f32>; 6],
}

#[derive(Deserialize)]
pub(in crate::matcher) struct Template {
    mean: Vec<f32>,
    rows: u64,
}

impl TryFrom<Matcher> for version2::Matcher {
    type Error = Error;

    fn try_from(old: Matcher) -> Result<Self> {
        let Matcher { medians, scales, axes, shrinkage, classes, held_out_people, quantiles } = old;
        let mut fingerprint = crc32fast::Hasher::new();
        medians.iter().chain(&scales).for_each(|number| fingerprint.update(&number.to_le_bytes()));
        for number in axes.directions.iter().chain(&axes.origin).chain(&axes.between) {
            fingerprint.update(&number.to_le_bytes());
        }
        let transform = Transform { medians, scales, steps: Vec::new() };
        let plda = Plda::try_from(Parameters { transform, axes, shrinkage, normalises_length: false })?;
        quantiles.iter().try_for_each(|quantiles| check_quantiles(quantiles))?;
        let evidence = Evidence::Pairs { people: held_out_people, share: 1.0 };
        Ok(Self {
            fingerprint: fingerprint.finalize(),
            limits: limits(&plda),
            plda,
            usual_variance: None,
            thresholds: Thresholds { evidence, curves: vec![quantiles.map(|it| thresholds(&it, evidence))] },
            lowest_mated: [0.0; 6],
            forgery: None,
            classifying: None,
            classes,
        })
    }
}

impl From<Template> for version2::Template {
    fn from(Template { mean, rows }: Template) -> Self {
        Self { rows, recent_rows: rows as f64, mean, variance: 0.0, columns: Default::default() }
    }
}

/// The thresholds that release 0.1.0 drew from the `quantiles` of non-mated scores. Where those rest on too few
/// people, it took the scores for log likelihood ratios, which reach ln(1/r) at a rate of at most r.
pub(in crate::matcher) fn thresholds(quantiles: &[f32], evidence: Evidence) -> ThresholdCurve {
    let (tail, people) = (Tail(quantiles), evidence.people() as f64);
    let are_pairs = matches!(evidence, Evidence::Pairs { .. });
    let trials = if are_pairs { people * (people - 1.0) } else { people };
    let bounded = |surprisal: f64| match quantiles.last() {
        Some(&last) if surprisal > tail.last_surprisal() => {
            let overconfidence = (f64::from(last) / tail.last_surprisal().max(1.0)).max(1.0);
            tail.score(surprisal, 12).min(surprisal * overconfidence).max(tail.least_rise(surprisal))
        }
        _ => tail.score(surprisal, 4),
    };
    ThresholdCurve::from_fn(|surprisal| {
        if people >= 20.0 && trials * libm::exp(-surprisal) >= 3.0 {
            return bounded(surprisal);
        }
        let aim = surprisal + libm::log((100.0 / people).clamp(1.0, 8.0));
        if people >= 100.0 && are_pairs { bounded(aim) } else { bounded(aim).max(aim) }
    })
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
        repeats: vec![(0.0, 2); medians.len()],
        least_present: 1.0,
        lengths: quality::QualityLimits::theoretical_lengths(plda),
    }
}

pub(in crate::matcher) fn check_quantiles(quantiles: &[f32]) -> Result<()> {
    ensure!(quantiles.is_sorted() && are_moderate(quantiles), Format, "the stored thresholds are damaged");
    Ok(())
}
