//! Python and C++ reach every function of `include/rfms.h`, or the lists here say why one does not.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// A part of a function's name, with `$` for its end, and why the wrapper does without such functions.
type Exemption = (&'static str, &'static str);

const IN_BOTH: [Exemption; 4] = [
    ("rfms_gallery_enrol$", "`rfms_gallery_put` does all that it does"),
    ("_options_set_", "the wrappers set every option by its key"),
    ("rfms_option_list_get", "the wrappers read the whole list"),
    ("rfms_version_number", "it is the version's text in another form"),
];

const IN_CPP: [Exemption; 1] = [("rfms_cli_main", "it is the command, for programs that ship one")];

const IN_PYTHON: [Exemption; 10] = [
    ("rfms_model_with_target", "`rfms_model_retarget` does all that it does"),
    ("rfms_gallery_verify$", "the `_rows` call takes one row too"),
    ("rfms_gallery_identify$", "the `_rows` call takes one row too"),
    ("_options_list", "parameters and their defaults are in the signatures"),
    ("_major", "an array has strides of its own"),
    ("rfms_predict_needed", "a frame of just the needed columns is matched by name"),
    ("rfms_probabilities_needed", "a frame of just the needed columns is matched by name"),
    ("rfms_predictor_needed_", "a pipeline gives a model just the columns that it needs"),
    ("rfms_train_on_columns", "a pipeline, `exclude` or `Dataset.select` chooses the columns"),
    ("rfms_dataset_write$", "`rfms_dataset_write_with` does all that it does"),
];

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The names in `source` that start with `rfms_`, each with what follows it. Comments do not count.
fn names<'a>(source: &'a str, comment: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let lines = source.lines().map(str::trim_start).filter(move |line| !line.starts_with(comment));
    lines.flat_map(|line| {
        line.match_indices("rfms_").map(move |(at, _)| {
            let rest = &line[at..];
            rest.split_at(
                rest.find(|mark: char| !mark.is_alphanumeric() && mark != '_').unwrap_or(rest.len()),
            )
        })
    })
}

/// For each call of `helper` in `source`, its first argument with each of `endings`.
fn made_by(source: &str, helper: &str, prefix: &str, endings: &[&str]) -> Vec<String> {
    let kinds = source
        .split(helper)
        .skip(1)
        .filter_map(|rest| rest.trim_start().trim_start_matches('"').split(['"', ')']).next());
    kinds.flat_map(|kind| endings.iter().map(move |ending| format!("{prefix}{kind}{ending}"))).collect()
}

#[track_caller]
fn assert_reaches_all(reached: &BTreeSet<String>, own: &[Exemption]) {
    let header = read("include/rfms.h");
    let functions = names(&header, "*").filter(|(_, rest)| rest.starts_with('('));
    let unreached = functions.filter(|(name, _)| !reached.contains(*name));
    let mut lacking: Vec<String> = unreached.map(|(name, _)| format!("{name}$")).collect();
    for (part, reason) in IN_BOTH.iter().chain(own) {
        let before = lacking.len();
        lacking.retain(|name| !name.contains(part));
        assert!(lacking.len() < before, "{part} needs no exemption any more ({reason})");
    }
    assert!(lacking.is_empty(), "wrap these, or exempt them with a reason: {lacking:?}");
}

#[test]
fn cpp_reaches_every_call() {
    let source = read("include/rfms.hpp");
    let mut reached: BTreeSet<String> = names(&source, "//").map(|(name, _)| name.into()).collect();
    reached.extend(made_by(&source, "RFMS_OPTIONS(", "", &["_new", "_free", "_set", "_list"]));
    assert_reaches_all(&reached, &IN_CPP);
}

#[test]
fn python_reaches_every_call() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("bindings/python/rfms")).unwrap();
    let files =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "py"));
    let source: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
    let mut reached: BTreeSet<String> = names(&source, "#").map(|(name, _)| name.into()).collect();
    reached.extend(made_by(&source, "make(", "rfms_", &["_free"]));
    reached.extend(made_by(
        &source,
        "options(",
        "rfms_",
        &["_options_new", "_options_new_paper", "_options_free", "_options_set"],
    ));
    assert_reaches_all(&reached, &IN_PYTHON);
}
