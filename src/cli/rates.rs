//! A classifier's rates, and a model's summary, as tables and as JSON.

use serde_json::{Value, json};

use super::matcher_summary;
use crate::Model;
use crate::metrics::Classification;
use crate::report::Table;
use crate::report::facts;

/// The classes that a terminal lists in full. Of more, it lists this many of the worst.
pub(super) const LISTED: usize = 12;

pub(super) fn labels(model: &Model) -> Vec<String> {
    (0..model.classes().count()).map(|class| model.classes().name(class).into()).collect()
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
        for kind in &report.tree_kinds {
            facts.fact("chosen trees", kind);
        }
        facts.fact("imbalance rule", format!("extended {} nodes", report.extended_nodes));
    }
    if let Some(matcher) = model.matcher() {
        matcher_summary::add_facts(&mut facts, matcher);
    } else if let Some((rank, shrinkage)) = model.axes() {
        facts.fact("lda", format!("{rank} axes, shrinkage {shrinkage:.3}"));
    }
    let classes = if labels.is_empty() { String::new() } else { format!(" of {} classes", labels.len()) };
    facts.fact("trained on", format!("{} rows{classes}", report.rows));
    facts.fact("columns needed", format!("{} of {}", inputs.columns().len(), inputs.full_width()));
    match model.threshold() {
        Some(threshold) => facts.fact(
            "threshold",
            format!("'{}' where its probability is above {threshold:.6}", labels[model.positive()]),
        ),
        None if model.matcher().is_some() => {}
        None => facts.fact("threshold", "none: the label is the most probable class"),
    }
    if let Some(share) = report.prevalence {
        facts.fact("prevalence", crate::report::percent(share));
    }
    if model.is_calibrated() {
        facts.fact("probabilities", "calibrated");
    }
    let Some(estimate) = &report.estimate else { return facts.text() };
    facts.fact(
        "rates from",
        estimate.folds.map_or("out-of-bag rows".into(), |folds| match folds {
            1 => "1 fold, trained anew".into(),
            _ => format!("{folds} folds, each trained anew"),
        }),
    );
    if estimate.unscored_rows > 0 {
        let reason = match estimate.folds {
            None => "which every tree saw",
            Some(_) if report.notes.iter().any(|note| note.contains("Set estimate")) => {
                "which --estimate would score too"
            }
            Some(_) => "which have no earlier model",
        };
        facts.fact("unscored rows", format!("{}, {reason}", estimate.unscored_rows));
    }
    facts::add_accuracy(&mut facts, &estimate.rates);
    let curve = facts::precision_table(&model.precision_recall().unwrap_or_default());
    let tables = [facts, facts::class_table(&estimate.rates, &labels, LISTED)].into_iter().chain(curve);
    tables.map(|table| table.text()).collect::<Vec<_>>().join("\n")
}
