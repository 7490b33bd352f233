//! `rfms evaluate`: how a way of training does on rows, or people, that it did not see.

use std::path::Path;

use clap::{ArgMatches, Command};
use serde_json::{Value, json};

use super::flags::{self, WithOptions};
use super::report::Page;
use super::table::{Table, percent, percent_if_known};
use super::{console, files, input, output, people, rates};
use crate::error::ensure;
use crate::evaluate::{
    BiometricEvaluation, Classifier, Evaluation, Interval, ProtocolOptions, evaluate_biometric, evaluate_on,
};
use crate::io::{Expected, Loaded, ReadOptions};
use crate::{Dataset, EvaluateOptions, Options, Result, ScreenOptions, TrainOptions};

/// The false match rates that the false non-match rate is given at, where enough comparisons show them.
const FMRS: [f64; 6] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6];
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
    let mut page = Page::new("Evaluation", matches, &loaded);
    let (text, json) = if is_biometric {
        of_people(&evaluate_biometric(data, &protocol, &options.train, &monitor)?, &protocol, &mut page)
    } else if let Some(path) = test {
        let (test, columns) =
            (test_rows(matches, path, &loaded)?, input::ranked_columns(matches, data.schema())?);
        let evaluation = evaluate_on(data, columns.as_deref(), &test, &options.train, &monitor)?;
        of_rows(&evaluation, &input::name_of(path), &mut page)
    } else {
        of_rows(&crate::evaluate(data, &options, &monitor)?, &format!("{} folds", options.folds), &mut page)
    };
    let saved = flags::optional_path(matches, "report").map_or(Ok(()), |path| {
        add_ranking(&mut page, data, &options.train)?;
        page.save(path, &options)
    });
    saved.and(if matches.get_flag("json") { output::print_json(&json) } else { output::print_text(&text) })
}

fn test_rows(matches: &ArgMatches, path: &Path, training: &Loaded) -> Result<Dataset<'static>> {
    let labels =
        flags::optional_path(matches, "test-labels").unwrap_or(Path::new("")).to_string_lossy().into();
    let options = ReadOptions { labels, group: String::new(), ..flags::parse(matches)? };
    let group = matches.get_one::<String>("group").cloned();
    // The test rows need no groups, but may have the column.
    let options = ReadOptions { ignore: options.ignore.iter().cloned().chain(group).collect(), ..options };
    let expected = Expected {
        classes: training.dataset.labels().map(|labels| labels.classes()),
        ..Expected::new(training.dataset.schema(), training.label.as_deref())
    };
    let test = input::expecting(matches, path, expected, &options)?;
    input::require_labels(path, &test, "--test-labels FILE")?;
    Ok(test)
}

/// Fills the page, and gives the text and the JSON.
fn of_rows(evaluation: &Evaluation, source: &str, page: &mut Page) -> (String, Value) {
    let Evaluation { rows, classes, positive, rates, roc, notes } = evaluation;
    let (mut facts, mut json) = (Table::default(), rates::to_json(rates, classes));
    facts.fact("tested on", format!("{rows} rows, in {source}"));
    rates::add_accuracy(&mut facts, rates);
    if classes.len() == 2 {
        facts.fact("positive class", &classes[*positive]);
        json["positive"] = json!(classes[*positive]);
        for (name, key, value) in [
            ("TPR", "tpr", evaluation.tpr()),
            ("TNR", "tnr", evaluation.tnr()),
            ("ROC AUC", "roc_auc", roc.as_ref().map(|roc| roc.auc)),
            ("average precision", "average_precision", roc.as_ref().map(|roc| roc.average_precision)),
        ] {
            facts.fact(name, percent_if_known(value));
            json[key] = json!(value);
        }
    }
    (json["rows"], json["notes"]) = (json!(rows), json!(notes));
    console::notes(notes);
    page.notes(notes);
    page.classification(&facts, evaluation);
    (format!("{}\n{}", facts.text(), rates::class_table(rates, classes, rates::LISTED).text()), json)
}

/// Fills the page, and gives the text and the JSON.
fn of_people(found: &BiometricEvaluation, protocol: &ProtocolOptions, page: &mut Page) -> (String, Value) {
    let BiometricEvaluation { training_people, enrolled_people, strangers, det, cmc, .. } = found;
    let fmrs = || FMRS.into_iter().filter(|fmr| fmr * det.non_mated as f64 >= 3.0);
    let mut facts = Table::default();
    facts.fact(
        "people",
        format!("{training_people} training, {enrolled_people} enrolled, {strangers} strangers"),
    );
    facts.fact("comparisons", format!("{} mated, {} non-mated", det.mated, det.non_mated));
    if found.failures_to_enrol + found.unusual_probes > 0 {
        let (people, probes) = (found.failures_to_enrol, found.unusual_probes);
        facts.fact("unusual", format!("{people} enrolments refused, {probes} true claims rejected"));
    }
    facts.fact("EER", with_interval(det.eer(), found.eer_interval));
    fmrs().for_each(|fmr| facts.fact(&format!("FNMR at FMR {}", target(fmr)), percent(det.fnmr_at(fmr))));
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
    let template_fmr =
        |level: f64| found.template_fmrs[(level * (enrolled_people - 1) as f64).round() as usize];
    let [median, p90, p99, worst] = [0.5, 0.9, 0.99, 1.0].map(template_fmr);
    facts.fact(
        "FMR of a template",
        format!("median {}, 90th percentile {}, worst {}", percent(median), percent(p90), percent(worst)),
    );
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

    let thresholds = [("verify", &found.verify_threshold), ("identify", &found.identify_threshold)];
    let doubts = thresholds.into_iter().filter_map(|(job, threshold)| people::doubt(job, threshold));
    let notes: Vec<String> = found.notes.iter().cloned().chain(doubts).collect();
    console::notes(&notes);
    page.notes(&notes);
    page.biometric(&facts, found);
    let json = json!({
        "accuracy": cmc[0],
        "eer": det.eer(),
        "fnmr_at_fmr": Value::from_iter(fmrs().map(|fmr| json!({"fmr": fmr, "fnmr": det.fnmr_at(fmr)}))),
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
    if found.by_columns.is_empty() {
        return (facts.text(), json);
    }
    let mut by_columns = Table::new(&["columns kept", "EER", &format!("FNMR at FMR {target_fmr}")]);
    by_columns.rows.extend(
        found.by_columns.iter().map(|it| vec![it.columns.to_string(), percent(it.eer), percent(it.fnmr)]),
    );
    (format!("{}\n{}", facts.text(), by_columns.text()), json)
}

fn with_interval(rate: f64, Interval { low, high }: Interval) -> String {
    format!("{} ({} to {})", percent(rate), percent(low), percent(high))
}

/// A rate that was chosen, not measured, so that it needs no trailing zeros.
fn target(rate: f64) -> String {
    format!("{}%", (100.0 * rate) as f32)
}

/// An evaluation screens anew each time it trains, so the page gets one more screen to show.
fn add_ranking(page: &mut Page, data: &Dataset, training: &TrainOptions) -> Result<()> {
    let Some(options) = training.screen_options() else { return Ok(()) };
    let options = ScreenOptions { curve: true, ..options };
    let ranking = crate::screen(data, &options, &console::monitor())?;
    page.ranking(
        &ranking,
        data.schema(),
        "This is a separate screen of all the input's rows. The figures above do not rest on it.",
    );
    Ok(())
}
