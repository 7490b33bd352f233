//! The chart of each result, where it has the data for one.

use super::chart::{Chart, ChartAxis};
use super::table::percent;
use crate::Ranking;
use crate::evaluate::{BiometricEvaluation, Evaluation};

pub(super) fn accuracy_chart(ranking: &Ranking) -> Option<Chart> {
    let curve = &ranking.curve;
    let edge = |sign: f64| {
        curve.iter().map(move |it| {
            (it.columns as f64, (it.balanced_accuracy + sign * it.standard_error).clamp(0.0, 1.0))
        })
    };
    let kept = curve.iter().find(|it| it.columns == ranking.kept.len());
    Some(Chart {
        band: edge(1.0).chain(edge(-1.0).rev()).collect(),
        marks: Vec::from_iter(kept.map(|it| (it.columns as f64, it.balanced_accuracy))),
        ..Chart::new(
            "Accuracy against the number of features",
            "On rows that took no part in the ranking. The band is one standard error.",
            ChartAxis::counts("features", curve.last()?.columns),
            ChartAxis::shares("balanced accuracy"),
            edge(0.0),
        )
    })
}

pub(super) fn score_chart(ranking: &Ranking) -> Option<Chart> {
    let scores = || ranking.kept.iter().map(|kept| kept.score);
    let highest = scores().reduce(f64::max).filter(|&highest| highest > 0.0 && highest.is_finite())?;
    let probes =
        ranking.probes.iter().filter_map(|&above| Some((above as f64 + 1.0, ranking.kept.get(above)?.score)));
    let caption =
        if ranking.probes.is_empty() { "Best first." } else { "Dots show where noise probes rank." };
    let (ranks, points) = (ChartAxis::counts("rank", ranking.kept.len()), (1..).map(f64::from).zip(scores()));
    Some(Chart {
        marks: probes.collect(),
        ..Chart::new("Scores", caption, ranks, ChartAxis::amounts("score", highest), points)
    })
}

pub(super) fn roc_chart(evaluation: &Evaluation) -> Option<Chart> {
    let points =
        evaluation.roc.as_ref()?.points.iter().map(|it| (it.false_positive_rate, it.true_positive_rate));
    let (x, y) = (ChartAxis::shares("false positive rate"), ChartAxis::shares("true positive rate"));
    Some(Chart {
        marks: vec![(1.0 - evaluation.tnr()?, evaluation.tpr()?)],
        guide: vec![(0.0, 0.0), (1.0, 1.0)],
        ..Chart::new(
            "ROC",
            "The dot is the model's own decision, and the dashes are chance.",
            x,
            y,
            [(0.0, 0.0)].into_iter().chain(points),
        )
    })
}

pub(super) fn precision_chart(evaluation: &Evaluation) -> Option<Chart> {
    let points = evaluation.roc.as_ref()?.points.iter().map(|it| (it.true_positive_rate, it.precision));
    let points = points.clone().take(1).map(|(_, precision)| (0.0, precision)).chain(points);
    let own = evaluation.rates.classes[evaluation.positive];
    let (x, y) = (ChartAxis::shares("recall"), ChartAxis::shares("precision"));
    let chart = Chart::new("Precision and recall", "The dot is the model's own decision.", x, y, points);
    Some(Chart { marks: Vec::from_iter(own.recall.zip(own.precision)), ..chart })
}

pub(super) fn recall_chart(evaluation: &Evaluation) -> Option<Chart> {
    let mut recalls: Vec<f64> = evaluation.rates.classes.iter().filter_map(|class| class.recall).collect();
    recalls.sort_unstable_by(|a, b| b.total_cmp(a));
    let width = 1.0 / recalls.len() as f64;
    let steps =
        recalls.iter().zip(0..).flat_map(|(&it, at)| [at, at + 1].map(|edge| (f64::from(edge) * width, it)));
    let caption =
        format!("Each class is one step. Their mean is {}.", percent(evaluation.rates.balanced_accuracy));
    let (x, y) = (ChartAxis::shares("classes, best first"), ChartAxis::shares("recall"));
    (recalls.len() > 2).then(|| Chart::new("Recall by class", &caption, x, y, steps))
}

/// The corners of the staircase of FMR and FNMR, from accepting everyone to accepting nobody.
fn error_steps(evaluation: &BiometricEvaluation) -> impl Iterator<Item = (f64, f64)> {
    let points = &evaluation.det.points;
    let next_fnmrs = points.iter().skip(1).map(|it| it.fnmr).chain([1.0]);
    let steps = points.iter().zip(next_fnmrs).flat_map(|(it, next)| [(it.fmr, it.fnmr), (it.fmr, next)]);
    [(1.0, 0.0)].into_iter().chain(steps).chain([(0.0, 1.0)])
}

fn fmr_axis(evaluation: &BiometricEvaluation) -> ChartAxis {
    ChartAxis::rates("false match rate", evaluation.det.non_mated)
}

pub(super) fn det_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let (x, y) = (fmr_axis(evaluation), ChartAxis::rates("false non-match rate", evaluation.det.mated));
    let least = x.least().max(y.least());
    let caption = "The dot is the model's own threshold. The curve crosses the dashes at the EER. A rate of 0 lies on the edge.";
    let chart = Chart::new("DET", caption, x, y, error_steps(evaluation));
    Some(Chart {
        marks: vec![(evaluation.fmr, evaluation.fnmr)],
        guide: vec![(least, least), (1.0, 1.0)],
        ..chart
    })
}

pub(super) fn verification_roc_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let points = error_steps(evaluation).map(|(fmr, fnmr)| (fmr, 1.0 - fnmr));
    let (x, y) = (fmr_axis(evaluation), ChartAxis::shares("true match rate"));
    let chart = Chart::new("ROC", "The dot is the model's own threshold.", x, y, points);
    Some(Chart { marks: vec![(evaluation.fmr, 1.0 - evaluation.fnmr)], ..chart })
}

pub(super) fn cmc_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let (x, y) = (
        ChartAxis::counts("rank", evaluation.cmc.len()),
        ChartAxis::shares_from("found within the rank", *evaluation.cmc.first()?),
    );
    let points = (1..).map(f64::from).zip(evaluation.cmc.iter().copied());
    Some(Chart::new("CMC", "Searches of enrolled people, without a threshold.", x, y, points))
}

pub(super) fn template_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let rates = &evaluation.template_fmrs;
    let target = evaluation.verify_threshold.fmr;
    let width = 1.0 / rates.len() as f64;
    let steps =
        rates.iter().zip(0..).flat_map(|(&it, at)| [at, at + 1].map(|edge| (f64::from(edge) * width, it)));
    let trials = (evaluation.det.non_mated / rates.len() as u64).max((2.0 / target) as u64);
    let (x, y) = (ChartAxis::shares("templates, safest first"), ChartAxis::rates("false match rate", trials));
    let caption = "Each template is one step, at the model's own threshold. The dashes are the target. A rate of 0 lies on the edge.";
    Some(Chart {
        guide: vec![(0.0, target), (1.0, target)],
        ..Chart::new("FMR by template", caption, x, y, steps)
    })
}

pub(super) fn columns_chart(evaluation: &BiometricEvaluation) -> Option<Chart> {
    let errors = &evaluation.by_columns;
    let (x, y) = (
        ChartAxis::counts("columns kept", errors.last()?.columns),
        ChartAxis::rates("error rate", evaluation.det.mated),
    );
    let line = errors.iter().map(|it| (it.columns as f64, it.eer));
    let caption = "Matchers of the screen's first columns. The line is the EER, and the dashes are the FNMR at the target FMR.";
    Some(Chart {
        marks: line.clone().collect(),
        guide: errors.iter().map(|it| (it.columns as f64, it.fnmr)).collect(),
        ..Chart::new("Errors against the number of columns", caption, x, y, line)
    })
}
