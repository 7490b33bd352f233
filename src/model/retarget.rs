//! Moving a trained model's decision threshold.

use super::operating_points::{OperatingPoints, Point, Target};
use super::{Model, Report};
use crate::Result;
use crate::error::{ensure, fail};
use crate::metrics::Classification;
use crate::options::OptionValue;

const NO_RATES: &str = "Each class's rates are unknown at the moved threshold.";

impl Target {
    /// The target among the three options that set one, of which at most one may be given.
    pub(crate) fn of(tnr: Option<f64>, tpr: Option<f64>, balanced: bool) -> Result<Option<Self>> {
        let mut asked = [tnr.map(Self::Tnr), tpr.map(Self::Tpr), balanced.then_some(Self::Balanced)]
            .into_iter()
            .flatten();
        match (asked.next(), asked.next()) {
            (target, None) => Ok(target),
            _ => fail!(
                Option,
                "target-tnr, target-tpr and balanced-accuracy each set the threshold; give only one"
            ),
        }
    }

    /// The target that exactly one of the options `target-tnr`, `target-tpr` and `balanced-accuracy` sets.
    pub fn required(tnr: Option<f64>, tpr: Option<f64>, balanced: bool) -> Result<Self> {
        let Some(target) = Self::of(tnr, tpr, balanced)? else {
            fail!(Option, "give one of target-tnr, target-tpr and balanced-accuracy");
        };
        Ok(target)
    }
}

impl Model {
    /// The same classifier with its threshold set for another target, from the held-out scores of its training.
    /// The report's options and rates follow. It must have been trained with a target or with calibration.
    pub fn with_target(&self, target: Target) -> Result<Self> {
        let tnr = if let Target::Tnr(rate) = target { Some(rate) } else { None };
        let tpr = if let Target::Tpr(rate) = target { Some(rate) } else { None };
        if let Some(rate) = tnr.or(tpr) {
            ensure!(
                rate > 0.0 && rate < 1.0,
                Option,
                "a target rate must be above 0 and below 1, not {rate}"
            );
        }
        let Some(points) = &self.operating_points else {
            ensure!(
                self.threshold().is_some() || self.is_calibrated(),
                Argument,
                "the model has no threshold to move; train it with target-tnr, target-tpr, balanced-accuracy or calibrate"
            );
            fail!(
                Argument,
                "the model keeps no held-out scores, as no file of format version 1 does; train it again to move its threshold"
            );
        };
        let mut model = self.clone();
        let report = &mut model.report;
        report.notes.retain(|note| !note.contains(OperatingPoints::TOO_FEW) && !note.starts_with(NO_RATES));
        let point = points.for_target(target, &mut report.notes);
        model.decision.threshold = Some(point.threshold);
        for (key, value) in &mut report.options {
            match key.as_str() {
                "target-tnr" => *value = tnr.show(),
                "target-tpr" => *value = tpr.show(),
                "balanced-accuracy" => *value = (target == Target::Balanced).show(),
                _ => {}
            }
        }
        restate_rates(report, points, point, self.positive())?;
        Ok(model)
    }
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
            estimate.rates =
                Classification::new(&[no, no, yes, yes], &[no, yes, yes, no], 2, Some(&weights))?;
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
