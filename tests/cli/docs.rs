//! The manual's examples run, and its tables of options are those of the code.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use rfms::evaluate::ProtocolOptions;
use rfms::forest::ForestOptions;
use rfms::io::ReadOptions;
use rfms::matcher::{GalleryOptions, MatcherOptions};
use rfms::options::{OptionSpec, RunOptions};
use rfms::screen::ScreenSetup;
use rfms::synth::SynthOptions;
use rfms::tree::GrowthOptions;
use rfms::{EvaluateOptions, Options, ScreenOptions, TrainOptions};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What follows `$ rfms` in a page's `console` blocks. A backslash continues a line.
fn examples(page: &str) -> Vec<String> {
    let page = page.replace("\r\n", "\n").replace("\\\n", " ");
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let commands = blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("$ rfms"));
    commands.filter_map(|command| Some(command.split(" #").next()?.to_owned())).collect()
}

#[test]
fn every_example_runs() {
    let docs = fs::read_dir(in_project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in
        docs.filter(|path| path.extension().is_some_and(|end| end == "md")).chain([in_project("README.md")])
    {
        let folder = tempfile::tempdir().unwrap();
        for example in examples(&fs::read_to_string(&page).unwrap()) {
            let (words, target) = example.split_once(" > ").unwrap_or((&example, "printed"));
            let mut command = Command::new(env!("CARGO_BIN_EXE_rfms"));
            let run = command.current_dir(&folder).args(words.split_whitespace()).assert();
            let run = run.append_context("page", page.display().to_string()).success();
            fs::write(folder.path().join(target.trim()), &run.get_output().stdout).unwrap();
            count += 1;
        }
    }
    assert!(count > 0);
}

/// Each option stands under the first heading whose set has it.
fn option_tables() -> String {
    let sets = [
        ("Every job", RunOptions::default().specs()),
        ("Reading files", ReadOptions::default().specs()),
        ("Trees, in a screen or a forest", GrowthOptions::default().specs()),
        ("Screening, alone or inside training", ScreenSetup::default().specs()),
        ("Screening alone", ScreenOptions::default().specs()),
        ("Forests", ForestOptions::default().specs()),
        ("Matchers", MatcherOptions::default().specs()),
        ("Training", TrainOptions::default().specs()),
        ("Evaluation over folds", EvaluateOptions::default().specs()),
        ("Galleries", GalleryOptions::default().specs()),
        ("Biometric evaluation", ProtocolOptions::default().specs()),
        ("Generating data", SynthOptions::default().specs()),
    ];
    let (mut tables, mut listed) = (String::new(), HashSet::new());
    for (heading, mut specs) in sets {
        tables += &format!("\n## {heading}\n\n| Option | Value | Default | Meaning |\n|---|---|---|---|\n");
        specs.retain(|spec| listed.insert(spec.key.clone()));
        for OptionSpec { key, syntax, range, value, help, .. } in specs {
            let default = if value.is_empty() { value } else { format!("`{value}`") };
            let range = if range.is_empty() { range } else { format!(", {range}") };
            tables +=
                &format!("| `{key}` | `{}`{range} | {default} | {help} |\n", syntax.replace('|', "\\|"));
        }
    }
    tables
}

#[test]
fn the_tables_of_options_are_current() {
    let path = in_project("docs/options.md");
    let page = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let current = page.split("\n## ").next().unwrap().to_owned() + &option_tables();
    if std::env::var_os("RFMS_REWRITE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/options.md is stale; run RFMS_REWRITE_DOCS=1 cargo test --test cli docs");
}
