//! `rfms evaluate`: how a way of training does on rows, or people, that it did not see.

use std::path::Path;

use clap::{ArgMatches, Command};
use serde_json::{Value, json};

use super::flags::{self, WithOptions};
use super::{console, files, input, output, rates};
use crate::error::ensure;
use crate::evaluate::{
    BiometricEvaluation, Classifier, Evaluation, ProtocolOptions, evaluate_biometric, evaluate_on,
};
use crate::io::{Expected, Loaded, ReadOptions};
use crate::report::{Page, Table, facts};
use crate::{Dataset, EvaluateOptions, Options, Result, ScreenOptions, TrainOptions};

/// The most points of a curve that the JSON holds.
const JSON_POINTS: usize = 1000;

pub(super) fn command() -> Command {
    let biometric =
        flags::switch("biometric", "Train a matcher on some people, then enrol and probe the others");
    let command = Command::new("evaluate")
        .about("Measure a way of training over folds, on a test file, or on new people")
        .arg(input::operand())
        .arg(flags::file("test", "Train on INPUT and test on these rows").conflicts_with("folds"))
        .arg(
            flags::file("test-labels", "The test rows' labels, if they have a file of their own")
                .requires("test"),
        )
        .arg(
            input::features()
                .conflicts_with("screen")
                .help("With --test, use the columns of a ranking of INPUT"),
        )
        .arg(biometric.conflicts_with_all(["test", "folds"]))
        .arg(flags::switch("json", "Print one JSON object"))
        .arg(flags::file("report", "Write the figures and their curves as an HTML page"))
        .options(&EvaluateOptions::default())
        .options(&ProtocolOptions::default())
        .options(&ReadOptions::default());
    let protocol = ProtocolOptions::default().specs().into_iter();
    protocol.fold(command, |command, spec| command.mut_arg(spec.key, |flag| flag.requires("biometric")))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (mut options, protocol): (EvaluateOptions, _) = (flags::parse(matches)?, flags::parse(matches)?);
    let (is_biometric, test) = (matches.get_flag("biometric"), flags::optional_path(matches, "test"));
    ensure!(
        test.is_some() || !matches.contains_id("features"),
        Argument,
        "--features needs --test, as the ranking has seen the rows of every fold; --screen screens inside each"
    );
    if is_biometric {
        let is_open = !matches.contains_id("classifier") || options.train.classifier == Classifier::Matcher;
        ensure!(is_open, Argument, "--biometric evaluates a matcher, and no other classifier");
        options.train.classifier = Classifier::Matcher;
    }
    files::check_outputs(matches, &files::given(matches, &["report"]))?;

    let loaded = input::labelled(matches)?;
    let (data, monitor) = (&loaded.dataset, console::monitor());
    let (text, json, mut page) = if is_biometric {
        let found = evaluate_biometric(data, &protocol, &options.train, &monitor)?;
        let (text, json) = of_people(&found, &protocol);
        (text, json, Page::of_people(&found, &protocol, &options.train))
    } else {
        let (evaluation, source) = match test {
            Some(path) => {
                let test = test_rows(matches, path, &loaded)?;
                let columns = input::ranked_columns(matches, data.schema())?;
                (
                    evaluate_on(data, columns.as_deref(), &test, &options.train, &monitor)?,
                    input::name_of(path),
                )
            }
            None => (crate::evaluate(data, &options, &monitor)?, format!("{} folds", options.folds)),
        };
        let (text, json) = of_rows(&evaluation, &source);
        (text, json, Page::of_rows(&evaluation, &source, &options))
    };
    let saved = flags::optional_path(matches, "report").map_or(Ok(()), |path| {
        add_ranking(&mut page, data, &options.train)?;
        output::save_page(path, &page, matches, &loaded.summary())
    });
    saved.and(if matches.get_flag("json") { output::print_json(&json) } else { output::print_text(&text) })
}

fn test_rows(matches: &ArgMatches, path: &Path, training: &Loaded) -> Result<Dataset<'static>> {
    let labels =
        flags::optional_path(matches, "test-labels").unwrap_or(Path::new("")).to_string_lossy().into();
    let mut options = ReadOptions { labels, ..flags::parse(matches)? };
    // The test rows need no groups or times, but may have the columns.
    let [group, groups, time] =
        [&mut options.group, &mut options.groups, &mut options.time].map(std::mem::take);
    options.ignore.extend([if groups.is_empty() { group } else { String::new() }, time]);
    options.ignore.retain(|name| !name.is_empty());
    let expected = Expected {
        classes: training.dataset.labels().map(|labels| labels.classes()),
        ..Expected::new(training.dataset.schema(), training.label.as_deref())
    };
    let test = input::expecting(matches, path, expected, &options)?;
    input::require_labels(path, &test, "--test-labels FILE")?;
    Ok(test)
}

/// Prints the notes, and returns the result as text and as JSON.
fn of_rows(evaluation: &Evaluation, source: &str) -> (String, Value) {
    let Evaluation { rows, repeated_rows, classes, positive, rates, roc, notes } = evaluation;
    console::notes(notes);
    let mut json = rates::to_json(rates, classes);
    let curve = roc.as_ref().map_or(&[][..], |roc| &roc.points);
    if classes.len() == 2 {
        json["positive"] = json!(classes[*positive]);
        json["tpr"] = json!(evaluation.tpr());
        json["tnr"] = json!(evaluation.tnr());
        json["roc_auc"] = json!(roc.as_ref().map(|roc| roc.auc));
        json["average_precision"] = json!(roc.as_ref().map(|roc| roc.average_precision));
        json["precision_recall"] =
            json!(Vec::from_iter(curve.iter().step_by(curve.len().div_ceil(JSON_POINTS).max(1))));
    }
    (json["rows"], json["repeated_rows"], json["notes"]) = (json!(rows), json!(repeated_rows), json!(notes));
    let tables = [facts::of_rows(evaluation, source), facts::class_table(rates, classes, rates::LISTED)];
    let tables = tables.into_iter().chain(facts::precision_table(curve));
    (tables.map(|table| table.text()).collect::<Vec<_>>().join("\n"), json)
}

/// Prints the notes, and returns the result as text and as JSON.
fn of_people(found: &BiometricEvaluation, protocol: &ProtocolOptions) -> (String, Value) {
    let BiometricEvaluation { training_people, enrolled_people, strangers, det, cmc, .. } = found;
    let notes = facts::biometric_notes(found);
    console::notes(&notes);
    let [median, p90, p99, worst] = facts::template_percentiles(found);
    let json = json!({
        "accuracy": cmc[0],
        "eer": det.eer(),
        "fnmr_at_fmr": Value::from_iter(facts::measurable_fmrs(det).map(|fmr| json!({"fmr": fmr, "fnmr": det.fnmr_at(fmr)}))),
        "fmr": found.fmr,
        "fnmr": found.fnmr,
        "eer_interval": found.eer_interval,
        "fmr_interval": found.fmr_interval,
        "fnmr_interval": found.fnmr_interval,
        "template_fmr": {"median": median, "p90": p90, "p99": p99, "worst": worst},
        "forgeries": found.forgeries,
        "by_columns": found.by_columns,
        "failures_to_enrol": found.failures_to_enrol,
        "unusual_probes": found.unusual_probes,
        "fte": found.fte,
        "fta": found.fta,
        "far": found.far,
        "frr": found.frr,
        "subgroups": found.subgroups,
        "fpir": found.fpir,
        "fnir": found.fnir,
        "verify_threshold": found.verify_threshold,
        "identify_threshold": found.identify_threshold,
        "training_people": training_people,
        "enrolled_people": enrolled_people,
        "strangers": strangers,
        "mated": det.mated,
        "non_mated": det.non_mated,
        "notes": notes,
        "cmc": cmc[..cmc.len().min(JSON_POINTS)],
        "det": Vec::from_iter(det.points.iter().step_by(det.points.len().div_ceil(JSON_POINTS))),
    });
    let tables = [Some(facts::of_people(found, protocol)), facts::by_columns(found, protocol)];
    (tables.iter().flatten().map(Table::text).collect::<Vec<_>>().join("\n"), json)
}

/// An evaluation screens anew each time it trains, so the page gets one more screen to show.
fn add_ranking(page: &mut Page, data: &Dataset, training: &TrainOptions) -> Result<()> {
    let Some(options) = training.screen_options() else { return Ok(()) };
    let options = ScreenOptions { curve: true, ..options };
    let ranking = crate::screen(data, &options, &console::monitor())?;
    page.add_ranking(
        &ranking,
        data.schema(),
        "This is a separate screen of all the input's rows. The figures above do not rest on it.",
    );
    Ok(())
}
