//! Moving a trained model's decision threshold.

use super::operating_points::{OperatingPoints, Point};
use super::{DecisionRule, Report, Target};
use crate::Result;
use crate::error::{ensure, fail};
use crate::metrics::Classification;

const NO_RATES: &str = "Each class's rates are unknown at the moved threshold.";
const FLATTERED: &str = "The rates come from the rows that chose the threshold, which flatters them if the positives \
                         are few. Training with cost-ratio cross-validates them.";

/// Sets the threshold for `target`, and restates the report's options, rates and notes.
pub(super) fn move_threshold(
    target: Target,
    points: Option<&OperatingPoints>,
    decision: &mut DecisionRule,
    report: &mut Report,
) -> Result<()> {
    let was_plain = report.options.iter().any(|(key, value)| key == "threshold" && value != "auto");
    let outdated = [OperatingPoints::TOO_FEW, OperatingPoints::ASSUMES, NO_RATES, FLATTERED];
    report.notes.retain(|note| !outdated.iter().any(|part| note.contains(part)));
    for key in Target::KEYS {
        // An older file lacks the later options.
        match report.options.iter_mut().find(|(known, _)| known == key) {
            Some((_, value)) => *value = target.value_of(key),
            None => report.options.push((key.into(), target.value_of(key))),
        }
    }
    decision.threshold = Some(match (points, target) {
        (Some(points), _) => {
            let point = points.for_target(target, &mut report.notes)?;
            report.prevalence = points.prevalence_for(target);
            restate_rates(report, points, point, decision.positive)?;
            report.notes.extend(matches!(target, Target::Cost { .. }).then(|| FLATTERED.into()));
            point.threshold
        }
        (None, Target::Threshold(value)) => {
            report.estimate = None;
            report.notes.push(NO_RATES.into());
            value
        }
        (None, _) => {
            ensure!(
                decision.threshold.is_some() && !was_plain || decision.calibration.is_some(),
                Argument,
                "the model has no threshold to move, but to a plain value; train it with a target or with calibrate"
            );
            fail!(
                Argument,
                "the model keeps no held-out scores, as no file of format version 1 does; train it again to move its threshold"
            );
        }
    });
    Ok(())
}

fn restate_rates(report: &mut Report, points: &OperatingPoints, point: Point, positive: usize) -> Result<()> {
    let (negatives, positives) = (points.negatives.weight, points.positives.weight);
    let Point { true_negatives, true_positives, .. } = point;
    match &mut report.estimate {
        Some(estimate) if estimate.rates.classes.len() == 2 => {
            let (yes, no) = (positive as u32, 1 - positive as u32);
            // The points' weights are relative to the mean row's.
            let scale = estimate.rates.classes[positive].support / positives;
            let weights =
                [true_negatives, negatives - true_negatives, true_positives, positives - true_positives];
            let weights = weights.map(|weight| scale * weight.max(0.0));
            let mix = report.prevalence.map(|share| (positive, share));
            estimate.rates =
                Classification::at_prevalence(&[no, no, yes, yes], &[no, yes, yes, no], 2, &weights, mix)?;
        }
        // Which other class an unflagged row would get is not stored.
        estimate => {
            *estimate = None;
            let (tpr, tnr) = (true_positives / positives, true_negatives / negatives);
            report
                .notes
                .push(format!("{NO_RATES} On held-out rows its TPR is {tpr:.4} and its TNR {tnr:.4}."));
        }
    }
    Ok(())
}
