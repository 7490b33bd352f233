//! A classifier's rates, and a model's summary, as tables and as JSON.

use serde_json::{Value, json};

use super::table::{Table, percent, percent_if_known};
use crate::Model;
use crate::metrics::Classification;

/// The classes that a terminal lists in full. Of more, it lists this many of the worst.
pub(super) const LISTED: usize = 12;

pub(super) fn labels(model: &Model) -> Vec<String> {
    (0..model.classes().count()).map(|class| model.classes().name(class).into()).collect()
}

pub(super) fn add_accuracy(facts: &mut Table, rates: &Classification) {
    facts.fact("accuracy", percent(rates.accuracy));
    facts.fact(
        "balanced accuracy",
        percent_if_known(Some(rates.balanced_accuracy).filter(|rate| !rate.is_nan())),
    );
}

/// Every class's rates or, of more than `most` classes, the worst.
pub(super) fn class_table(rates: &Classification, labels: &[String], most: usize) -> Table {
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

pub(super) fn to_json(rates: &Classification, labels: &[String]) -> Value {
    let classes = labels.iter().zip(&rates.classes).map(|(label, class)| {
        json!({"label": label, "support": class.support, "recall": class.recall, "precision": class.precision})
    });
    json!({"accuracy": rates.accuracy, "balanced_accuracy": rates.balanced_accuracy, "classes": Value::from_iter(classes)})
}

/// What a model is, and how it did on held-out rows.
pub(super) fn model_summary(model: &Model) -> String {
    let (report, inputs, labels) = (model.report(), model.inputs(), labels(model));
    let mut facts = Table::default();
    if let Some((trees, nodes)) = model.forest_size() {
        facts.fact("forest", format!("{trees} trees, {nodes} nodes"));
        facts.fact("imbalance rule", format!("extended {} nodes", report.extended_nodes));
    }
    if let Some(matcher) = model.matcher() {
        let (rank, shrinkage, fingerprint) = (matcher.rank(), matcher.shrinkage(), matcher.fingerprint());
        facts
            .fact("matcher", format!("{rank} axes, shrinkage {shrinkage:.3}, fingerprint {fingerprint:08x}"));
    }
    facts.fact("trained on", format!("{} rows of {} classes", report.rows, labels.len()));
    facts.fact("columns needed", format!("{} of {}", inputs.columns().len(), inputs.full_width()));
    facts.fact(
        "threshold",
        match model.threshold() {
            Some(threshold) => {
                format!("'{}' where its probability is above {threshold:.6}", labels[model.positive()])
            }
            None => "none: the label is the most probable class".into(),
        },
    );
    if model.is_calibrated() {
        facts.fact("probabilities", "calibrated");
    }
    let Some(estimate) = &report.estimate else { return facts.text() };
    facts.fact(
        "rates from",
        estimate.folds.map_or("out-of-bag rows".into(), |folds| format!("{folds} folds, each trained anew")),
    );
    if estimate.unscored_rows > 0 {
        facts.fact("unscored rows", format!("{}, which every tree saw", estimate.unscored_rows));
    }
    add_accuracy(&mut facts, &estimate.rates);
    format!("{}\n{}", facts.text(), class_table(&estimate.rates, &labels, LISTED).text())
}
