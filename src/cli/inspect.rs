//! `rfms inspect`: what a model, gallery or template file holds.

use clap::{ArgMatches, Command};
use serde_json::{Map, Value, json};

use super::{console, files, flags, matcher_summary, output, rates};
use crate::data::ColumnKind;
use crate::matcher::{Enrolled, GalleryContents};
use crate::report::Table;
use crate::store::Kind;
use crate::{Model, Result};

const LISTED_CLASSES: usize = 30;

pub(super) fn command() -> Command {
    Command::new("inspect")
        .about("Show what a model, gallery or template file holds")
        .arg(flags::operand("FILE", "The file"))
        .arg(flags::switch("json", "Print one JSON object"))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let path = flags::path(matches, "FILE");
    let kind = Kind::of_file(path).map_err(files::naming(path))?;
    let (text, json) = match kind {
        Kind::Model => {
            let model = Model::load(path)?;
            console::notes(&model.report().notes);
            (model_text(&model), model_json(&model))
        }
        _ => of_people(&GalleryContents::load(path, kind).map_err(files::naming(path))?, kind),
    };
    console::say(&format!("read {}: a {}", path.display(), kind.name()));
    if matches.get_flag("json") { output::print_json(&json) } else { output::print_text(&text) }
}

fn model_text(model: &Model) -> String {
    let (schema, importance) = (model.inputs().schema(), model.report().importance.as_ref());
    let permutation = importance.and_then(|it| it.permutation.as_ref());
    let headings = ["order", "column", "name", "kind", "splits", "gain", "permutation"];
    let mut columns = Table::new(&headings[..4 + importance.map_or(0, |_| 2) + permutation.map_or(0, |_| 1)]);
    for (order, column) in model.inputs().columns().iter().enumerate() {
        let kind = match schema.kind(order) {
            ColumnKind::Number => "number".into(),
            ColumnKind::Category(names) => format!("{} categories", names.len()),
        };
        let name = schema.names().map_or("-", |names| &names[order]);
        let mut row = vec![order.to_string(), column.to_string(), name.into(), kind];
        row.extend(
            importance
                .into_iter()
                .flat_map(|it| [it.splits[order].to_string(), format!("{:.4}", it.gain[order])]),
        );
        row.extend(permutation.map(|it| format!("{:.4}", it[order])));
        columns.rows.push(row);
    }
    let mut options = Table::new(&["option", "value"]);
    let set = model.report().options.iter().filter(|(_, value)| !value.is_empty());
    set.for_each(|(key, value)| options.fact(key, value));
    let mut classes = Table::default();
    let labels = rates::labels(model);
    let more = if labels.len() > LISTED_CLASSES { ", ... (--json lists all)" } else { "" };
    classes.fact("classes", labels[..labels.len().min(LISTED_CLASSES)].join(", ") + more);
    let classes = (!labels.is_empty()).then(|| classes.text());
    let parts = [Some(rates::model_summary(model)), classes, Some(options.text()), Some(columns.text())];
    Vec::from_iter(parts.into_iter().flatten()).join("\n")
}

fn model_json(model: &Model) -> Value {
    let (inputs, report, labels) = (model.inputs(), model.report(), rates::labels(model));
    let columns = inputs.columns().iter().enumerate().map(|(order, column)| {
        let (schema, importance) = (inputs.schema(), report.importance.as_ref());
        json!({
            "column": column,
            "name": schema.names().map(|names| &names[order]),
            "categories": if let ColumnKind::Category(names) = schema.kind(order) { Some(names) } else { None },
            "splits": importance.map(|it| it.splits[order]),
            "gain": importance.map(|it| it.gain[order]),
            "permutation": importance.and_then(|it| Some(it.permutation.as_ref()?[order])),
        })
    });
    let estimate = report.estimate.as_ref().map(|estimate| {
        let mut json = rates::to_json(&estimate.rates, &labels);
        (json["folds"], json["unscored_rows"]) = (json!(estimate.folds), json!(estimate.unscored_rows));
        json
    });
    json!({
        "kind": Kind::Model.name(),
        "forest": model.forest_size().map(|(trees, nodes)| json!({"trees": trees, "nodes": nodes, "extended_nodes": report.extended_nodes, "tree_kinds": report.tree_kinds})),
        "matcher": model.matcher().map(|matcher| matcher_summary::to_json(matcher)),
        "lda": model.axes().filter(|_| model.matcher().is_none()).map(|(rank, shrinkage)| json!({"rank": rank, "shrinkage": shrinkage})),
        "rows": report.rows,
        "full_width": inputs.full_width(),
        "label_column": inputs.label_column(),
        "classes": labels,
        "positive": labels.get(model.positive()),
        "threshold": model.threshold(),
        "prevalence": report.prevalence,
        "precision_recall": model.precision_recall().ok(),
        "calibrated": model.is_calibrated(),
        "options": Map::from_iter(report.options.iter().map(|(key, value)| (key.clone(), json!(value)))),
        "estimate": estimate,
        "notes": report.notes,
        "columns": Value::from_iter(columns),
    })
}

fn of_people(
    GalleryContents { fingerprint, targets, people }: &GalleryContents,
    kind: Kind,
) -> (String, Value) {
    let (mut facts, fingerprint) = (Table::default(), format!("{fingerprint:08x}"));
    facts.fact("for the matcher", &fingerprint);
    let mut json = json!({"kind": kind.name(), "fingerprint": fingerprint});
    if let Some(targets) = targets {
        facts.fact("people", people.len());
        facts.fact("target-fmr", targets.target_fmr);
        facts.fact("target-fpir", targets.target_fpir);
        (json["target_fmr"], json["target_fpir"]) = (json!(targets.target_fmr), json!(targets.target_fpir));
        if let Some(rate) = targets.target_forgery_rate {
            facts.fact("target-forgery-rate", rate);
            json["target_forgery_rate"] = json!(rate);
        }
    }
    let verifier = |person: &Enrolled| if person.has_forest { "forest" } else { "template" };
    json["people"] =
        people.iter().map(|it| json!({"id": it.id, "rows": it.rows, "verifier": verifier(it)})).collect();
    let mut table = Table::new(&["id", "rows", "verifier"]);
    let row =
        |it: &Enrolled| vec![it.id.clone().unwrap_or("-".into()), it.rows.to_string(), verifier(it).into()];
    table.rows.extend(people.iter().map(row));
    ([facts.text(), table.text()].join("\n"), json)
}
