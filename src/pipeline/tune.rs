//! Fitting a model's decision to held-out scores, and the rates that it then has.

use super::calibrate::fit_calibration;
use super::plan::Plan;
use super::scored::Scored;
use crate::Result;
use crate::data::{Dataset, Folds, copies};
use crate::error::fail;
use crate::exec::{Exec, buffer, random};
use crate::metrics::Classification;
use crate::model::{DecisionRule, Estimate, HeldOutScore, Model, OperatingPoints, Point, Target};

/// The parts of the scores that take turns to test a threshold which was optimised on the others.
const PARTS: usize = 5;

/// `scored` are rows of `data`.
pub(super) fn tune(
    plan: &Plan,
    model: &mut Model,
    data: &Dataset,
    scored: &Scored,
    exec: &Exec,
) -> Result<()> {
    if plan.calibrate {
        model.decision.calibration = Some(fit_calibration(scored, plan.positive, exec)?);
    }
    model.held_out_scores = scored.positive_scores(&model.decision, exec)?;
    let cross_fitted =
        if plan.fits_decision() { set_threshold(plan, model, data, scored, exec)? } else { None };
    let predicted = scored.map(&model.decision, exec, |row, probabilities| {
        let threshold = cross_fitted.as_ref().map_or(model.decision.threshold, |it| Some(it.of_row(row.row)));
        DecisionRule { threshold, ..model.decision }.label(probabilities).class
    })?;
    let truth = buffer::collect(scored.rows().map(|(row, _)| row.truth as u32))?;
    let weights = buffer::collect(scored.rows().map(|(row, _)| row.weight * scored.mean_weight))?;
    if let (Some(times), Some(_)) = (data.times(), plan.target) {
        let rows = scored.rows().zip(&predicted).map(|((row, _), &class)| (row, class as usize));
        let found = rows.filter(|(row, _)| row.truth == plan.positive);
        let found = found.map(|(row, class)| (times[row.row], row.weight, class == row.truth));
        model.report.notes.extend(drift_note(buffer::collect(found)?));
    }
    let mix = model.report.prevalence.map(|share| (plan.positive, share));
    let rates = Classification::at_prevalence(&truth, &predicted, scored.classes(), &weights, mix)?;
    model.report.estimate =
        Some(Estimate { folds: scored.folds, unscored_rows: scored.unscored_rows(), rates });
    Ok(())
}

/// Sets the model's operating points, and its threshold if there is a target. Returns the thresholds that
/// the held-out rows must be judged by, where those are not the model's.
fn set_threshold(
    plan: &Plan,
    model: &mut Model,
    data: &Dataset,
    scored: &Scored,
    exec: &Exec,
) -> Result<Option<CrossFitted>> {
    let scores = buffer::collect(scored.rows().map(|(row, _)| {
        let value = model.held_out_scores[row.row];
        (row.row, HeldOutScore { value, is_positive: row.truth == plan.positive, weight: row.weight })
    }))?;
    let Some(points) = OperatingPoints::new(buffer::collect(scores.iter().map(|it| it.1))?)? else {
        if !matches!(plan.target, None | Some(Target::Threshold(_))) {
            let when = if data.times().is_some() { ", after the first third in time" } else { "" };
            fail!(
                Data,
                "a decision threshold needs held-out rows of the positive class and of another{when}"
            );
        }
        return Ok(None);
    };
    // Copies count once, so that oversampling does not raise the prevalence.
    let distinct = copies::removed(data)?;
    let totals = distinct.required_labels()?.totals(distinct.weights())?;
    let mut points = points.with_prevalence(Some(totals[plan.positive] / totals.iter().sum::<f64>()));
    let count = Folds::most(data)?.min(PARTS);
    let parts = Folds::new(data, count, &mut random::stream(plan.seed, &[u64::MAX]))?;
    let cross_fitted = CrossFitted::new(&parts, &scores, &points, &|points| points.balanced, exec)?;
    let weight_right = |is_positive: bool| {
        let side = scores.iter().filter(|(_, score)| score.is_positive == is_positive);
        let right = side.filter(|(row, score)| (score.value > cross_fitted.of_row(*row)) == is_positive);
        right.fold(0.0, |sum, (_, score)| sum + score.weight)
    };
    points.balanced.true_negatives = weight_right(false);
    points.balanced.true_positives = weight_right(true);

    let point = plan.target.map(|target| points.for_target(target, &mut model.report.notes)).transpose()?;
    model.decision.threshold = point.map(|point| point.threshold);
    model.report.prevalence = plan.target.and_then(|target| points.prevalence_for(target));
    let cross_fitted = match (plan.target, model.report.prevalence) {
        (Some(Target::Balanced), _) => Some(cross_fitted),
        (Some(Target::Cost { ratio, .. }), Some(prevalence)) => Some(CrossFitted::new(
            &parts,
            &scores,
            &points,
            &|points| points.cheapest(ratio, prevalence),
            exec,
        )?),
        _ => None,
    };
    points.thin(model.decision.threshold);
    model.operating_points = Some(points);
    Ok(cross_fitted)
}

/// A note, if the TPR of the latest third of the positive rows is further from that of the others than chance would
/// put it. Each row has its time, its weight, and whether it was found.
fn drift_note(mut positives: Vec<(f64, f64, bool)>) -> Option<String> {
    const STANDARD_ERRORS: f64 = 3.0;
    positives.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let cut = positives.get(2 * positives.len() / 3)?.0;
    let (earlier, latest) = positives.split_at(positives.partition_point(|row| row.0 < cut));
    // The rate, and the inverse of the rows' worth of evidence.
    let measure = |rows: &[(f64, f64, bool)]| {
        let sum = |term: fn(&(f64, f64, bool)) -> f64| rows.iter().map(term).sum::<f64>();
        let weight = sum(|row| row.1);
        (sum(|row| row.1 * f64::from(row.2)) / weight, sum(|row| row.1 * row.1) / (weight * weight))
    };
    let [all, earlier, latest] = [&positives[..], earlier, latest].map(measure);
    let error = libm::sqrt(all.0 * (1.0 - all.0) * (earlier.1 + latest.1));
    ((latest.0 - earlier.0).abs() > STANDARD_ERRORS * error).then(|| {
        let [earlier, latest] = [earlier.0, latest.0].map(|rate| 100.0 * rate);
        format!(
            "The rows drift: at the trained threshold, the TPR was {latest:.0}% for the latest third of the positive rows, and {earlier:.0}% before. Later \
             rows may differ as much."
        )
    })
}

/// For each row, the best threshold for other rows. The best of all thresholds flatters
/// the rows that it was chosen on, by ten points for 20 positives of pure noise.
struct CrossFitted {
    parts: Folds,
    thresholds: Vec<f64>,
}

impl CrossFitted {
    /// `overall` is used where the other parts lack positives or negatives.
    fn new(
        parts: &Folds,
        scores: &[(usize, HeldOutScore)],
        overall: &OperatingPoints,
        best: &(dyn Fn(&OperatingPoints) -> Point + Sync),
        exec: &Exec,
    ) -> Result<Self> {
        let thresholds = exec.map(
            parts.count(),
            || Ok(()),
            |(), part| {
                let others = scores.iter().filter(|(row, _)| parts.of_row(*row) != part);
                let points = OperatingPoints::new(buffer::collect(others.map(|it| it.1))?)?;
                Ok(best(points.as_ref().unwrap_or(overall)).threshold)
            },
        )?;
        Ok(Self { parts: parts.clone(), thresholds })
    }

    fn of_row(&self, row: usize) -> f64 {
        self.thresholds[self.parts.of_row(row)]
    }
}
