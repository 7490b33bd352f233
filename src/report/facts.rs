//! Results as tables and notes, which a terminal and a page both show.

use super::table::{Table, percent, percent_if_known};
use crate::evaluate::{BiometricEvaluation, Evaluation, Interval, ProtocolOptions};
use crate::matcher::Threshold;
use crate::metrics::{Classification, Det, RocPoint};
use crate::{Ranking, ScreenOptions};

/// A ranking's notes, with where its noise probes rank.
pub fn ranking_notes(ranking: &Ranking, options: &ScreenOptions) -> Vec<String> {
    const LISTED: usize = 10;
    let (entered, among) = (options.random_features, ranking.probes.len());
    let places: Vec<_> = ranking.probes.iter().take(LISTED).map(usize::to_string).collect();
    let (places, more) = (places.join(", "), if among > LISTED { ", ..." } else { "" });
    let probes = (entered > 0).then(|| match among {
        0 => format!("None of the {entered} noise probes ranks among the kept columns."),
        _ => format!(
            "{among} of the {entered} noise probes rank among the kept columns, after rank {places}{more}."
        ),
    });
    ranking.notes.iter().cloned().chain(probes).collect()
}

/// Adds the accuracy and the balanced accuracy.
pub fn add_accuracy(facts: &mut Table, rates: &Classification) {
    facts.fact("accuracy", percent(rates.accuracy));
    facts.fact(
        "balanced accuracy",
        percent_if_known(Some(rates.balanced_accuracy).filter(|rate| !rate.is_nan())),
    );
}

/// Every class's rates or, of more than `most` classes, the worst.
pub fn class_table(rates: &Classification, labels: &[String], most: usize) -> Table {
    let mut classes: Vec<_> = labels.iter().zip(&rates.classes).collect();
    let mut heading = "class".to_owned();
    if classes.len() > most {
        classes.sort_by(|a, b| a.1.recall.unwrap_or(2.0).total_cmp(&b.1.recall.unwrap_or(2.0)));
        classes.truncate(most);
        heading = format!("worst {most} of {} classes", labels.len());
    }
    let mut table = Table::new(&[&heading, "rows", "recall", "precision"]);
    table.rows.extend(classes.into_iter().map(|(label, class)| {
        let rows = format!("{}", (class.support * 100.0).round() / 100.0);
        vec![label.clone(), rows, percent_if_known(class.recall), percent_if_known(class.precision)]
    }));
    table
}

/// Precision against recall at some round recalls, if `curve` has points. They come highest threshold first.
pub fn precision_table(curve: &[RocPoint]) -> Option<Table> {
    let reaching = |recall: f64| curve.iter().find(|point| point.true_positive_rate >= recall - 1e-9);
    let mut points = Vec::from_iter([0.1, 0.25, 0.5, 0.75, 0.9, 0.95].into_iter().filter_map(reaching));
    points.dedup();
    let mut table = Table::new(&["flagged from", "recall", "precision", "TNR"]);
    table.rows.extend(points.into_iter().map(|it| {
        let rates = [it.true_positive_rate, it.precision, 1.0 - it.false_positive_rate].map(percent);
        [format!("{:.4}", it.threshold)].into_iter().chain(rates).collect()
    }));
    (!table.rows.is_empty()).then_some(table)
}

/// The figures of an evaluation. `source` says where its rows came from, such as "5 folds".
pub fn of_rows(evaluation: &Evaluation, source: &str) -> Table {
    let Evaluation { rows, classes, positive, rates, roc, .. } = evaluation;
    let mut facts = Table::default();
    facts.fact("tested on", format!("{rows} rows, in {source}"));
    add_accuracy(&mut facts, rates);
    if classes.len() == 2 {
        facts.fact("positive class", &classes[*positive]);
        facts.fact("TPR", percent_if_known(evaluation.tpr()));
        facts.fact("TNR", percent_if_known(evaluation.tnr()));
        facts.fact("ROC AUC", percent_if_known(roc.as_ref().map(|roc| roc.auc)));
        facts.fact("average precision", percent_if_known(roc.as_ref().map(|roc| roc.average_precision)));
    }
    facts
}

/// The figures of a biometric evaluation.
pub fn of_people(found: &BiometricEvaluation, protocol: &ProtocolOptions) -> Table {
    let BiometricEvaluation { training_people, enrolled_people, strangers, det, cmc, .. } = found;
    let mut facts = Table::default();
    facts.fact(
        "people",
        format!("{training_people} training, {enrolled_people} enrolled, {strangers} strangers"),
    );
    facts.fact("comparisons", format!("{} mated, {} non-mated", det.mated, det.non_mated));
    if found.failures_to_enrol + found.unusual_probes > 0 {
        let [fte, fta, far, frr] = [found.fte, found.fta, found.far, found.frr].map(percent);
        facts.fact("refused", format!("FTE {fte}, FTA {fta}; counting those, FAR {far}, FRR {frr}"));
    }
    facts.fact("EER", with_interval(det.eer(), found.eer_interval));
    for fmr in measurable_fmrs(det) {
        facts.fact(&format!("FNMR at FMR {}", target(fmr)), percent(det.fnmr_at(fmr)));
    }
    let (target_fmr, target_fpir) =
        (target(protocol.gallery.target_fmr), target(protocol.gallery.target_fpir));
    facts.fact(
        &format!("verify, aiming at {target_fmr}"),
        format!(
            "FMR {}, FNMR {}",
            with_interval(found.fmr, found.fmr_interval),
            with_interval(found.fnmr, found.fnmr_interval)
        ),
    );
    let [median, p90, _, worst] = template_percentiles(found);
    facts.fact(
        "FMR of a template",
        format!("median {}, 90th percentile {}, worst {}", percent(median), percent(p90), percent(worst)),
    );
    for subgroup in &found.subgroups {
        let ([fmr, fnmr], people) = ([subgroup.fmr, subgroup.fnmr].map(percent_if_known), subgroup.people);
        facts.fact(
            &format!("{} '{}'", protocol.by, subgroup.name),
            format!("FMR {fmr}, FNMR {fnmr}; people: {people}"),
        );
    }
    if let Some(forgeries) = &found.forgeries {
        facts.fact("forgeries", forgeries.count);
        facts.fact("forgeries' EER", with_interval(forgeries.eer, forgeries.eer_interval));
        facts.fact(
            "forgeries accepted",
            with_interval(forgeries.acceptance_rate, forgeries.acceptance_interval),
        );
    }
    let identified = format!("FPIR {}, FNIR {}", percent_if_known(found.fpir), percent(found.fnir));
    facts.fact(&format!("identify, aiming at {target_fpir}"), identified);
    for rank in [1, 5, 20].into_iter().filter(|&rank| rank < cmc.len()) {
        facts.fact(&format!("within rank {rank}"), percent(cmc[rank - 1]));
    }
    facts
}

/// Its errors against the number of columns, if it had a screen.
pub fn by_columns(found: &BiometricEvaluation, protocol: &ProtocolOptions) -> Option<Table> {
    let fnmr = format!("FNMR at FMR {}", target(protocol.gallery.target_fmr));
    let mut table = Table::new(&["columns kept", "EER", &fnmr]);
    for errors in &found.by_columns {
        table.rows.push(vec![errors.columns.to_string(), percent(errors.eer), percent(errors.fnmr)]);
    }
    (!table.rows.is_empty()).then_some(table)
}

/// Its notes, with any doubt about its thresholds.
pub fn biometric_notes(found: &BiometricEvaluation) -> Vec<String> {
    let thresholds = [("verify", &found.verify_threshold), ("identify", &found.identify_threshold)];
    let doubts = thresholds.into_iter().filter_map(|(job, threshold)| doubt(job, threshold));
    found.notes.iter().cloned().chain(doubts).collect()
}

/// The round false match rates that enough comparisons show.
pub fn measurable_fmrs(det: &Det) -> impl Iterator<Item = f64> {
    [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6].into_iter().filter(|fmr| fmr * det.non_mated as f64 >= 3.0)
}

/// Of the templates' false match rates: the median, the 90th and 99th percentiles, and the worst.
pub fn template_percentiles(found: &BiometricEvaluation) -> [f64; 4] {
    let rates = &found.template_fmrs;
    [0.5, 0.9, 0.99, 1.0].map(|level| rates[(level * (rates.len() - 1) as f64).round() as usize])
}

/// What to tell the user about a threshold that rests on too few people.
pub fn doubt(job: &str, threshold: &Threshold) -> Option<String> {
    let Threshold { people, people_needed, .. } = threshold;
    (!threshold.is_measured()).then(|| {
        format!(
            "The threshold of {job} is extrapolated, not measured: its rate takes {people_needed} held-out people \
             to measure, and there were {people}."
        )
    })
}

fn with_interval(rate: f64, Interval { low, high }: Interval) -> String {
    format!("{} ({} to {})", percent(rate), percent(low), percent(high))
}

/// A rate that was chosen, not measured, so that it needs no trailing zeros.
fn target(rate: f64) -> String {
    format!("{}%", (100.0 * rate) as f32)
}
