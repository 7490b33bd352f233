//! `rfms screen`: the ranking of the columns worth computing.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Command, value_parser};

use super::flags::{self, WithOptions};
use super::output::{self, TextOutput};
use super::{console, files, input};
use crate::data::Schema;
use crate::error::ensure;
use crate::io::{self, Headings, Loaded, ReadOptions};
use crate::report::percent;
use crate::report::{Page, facts};
use crate::screen::Method;
use crate::{Ranking, Result, ScreenOptions};

pub(super) fn command() -> Command {
    let verbosity = Arg::new("verbosity").short('v').long("verbosity").value_name("LEVEL");
    let verbosity = verbosity.value_parser(value_parser!(u8)).num_args(0..=1).default_missing_value("1");
    Command::new("screen")
        .about("Rank the columns that tell the classes apart, best first")
        .arg(input::operand())
        .arg(
            flags::operand("OUTPUT", "A file for the kept columns, with the labels, groups and weights")
                .required(false),
        )
        .arg(flags::switch(
            "stand-ins",
            "Add a column with the dropped columns that each kept one stands for",
        ))
        .arg(flags::file("importances", "Write every round's scores as CSV"))
        .arg(flags::file("curve-output", "Write accuracy against the number of columns as CSV"))
        .arg(flags::file("report", "Write the ranking and that curve as an HTML page"))
        .arg(verbosity.help("From 1, describe each round, and write its scores beside OUTPUT"))
        .arg(flags::switch("shuffle", "Changes nothing: columns always enter in random order"))
        .options(&ScreenOptions::default())
        .options(&ReadOptions::default())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let mut options: ScreenOptions = flags::parse(matches)?;
    ensure!(
        !(matches.get_flag("stand-ins") && options.setup.method == Method::Paper),
        Option,
        "--stand-ins needs the adaptive method; the paper's does not look for near-copies"
    );
    let about_curve = files::given(matches, &["curve-output", "report"]);
    if !about_curve.is_empty() {
        options.curve = true;
    }
    let outputs =
        [files::datasets(matches, &["OUTPUT"])?, about_curve, Vec::from_iter(importances_path(matches))];
    files::check_outputs(matches, &outputs.concat())?;

    let loaded = input::labelled(matches)?;
    if let Some(path) = flags::optional_path(matches, "OUTPUT") {
        io::check_holds(path, &loaded.dataset, headings(matches, &loaded))?;
    }
    let schema = loaded.dataset.schema();
    let ranking = crate::screen(&loaded.dataset, &options, &console::monitor())?;
    if is_verbose(matches) {
        describe_rounds(&ranking, schema);
    }
    console::say(&outcome(&ranking, schema));
    console::notes(&facts::ranking_notes(&ranking, &options));
    // Neither a file that fails nor a closed pipe may cost the other results.
    let saved = save(matches, &loaded, &ranking, &options);
    let printed = output::print(|out| {
        write_ranking(out, &ranking, schema, options.stability > 0, matches.get_flag("stand-ins"))
    });
    saved.and(printed)
}

fn is_verbose(matches: &ArgMatches) -> bool {
    matches.get_one::<u8>("verbosity").is_some_and(|&level| level > 0)
}

fn importances_path(matches: &ArgMatches) -> Option<PathBuf> {
    let output = flags::optional_path(matches, "OUTPUT").filter(|_| is_verbose(matches));
    let beside_output = output.map(|output| output.with_extension("importances.csv"));
    flags::optional_path(matches, "importances").map(PathBuf::from).or(beside_output)
}

fn outcome(ranking: &Ranking, schema: &Schema) -> String {
    let (kept, columns) = (ranking.kept.len(), schema.columns());
    if kept == 0 {
        return format!("nothing was found: none of the {columns} columns tells the classes apart");
    }
    let point = ranking.curve.iter().rfind(|point| point.columns <= kept);
    let accuracy = point.map(|it| {
        format!(
            "; balanced accuracy on held-out rows is {} with {}",
            percent(it.balanced_accuracy),
            it.columns
        )
    });
    format!("kept {kept} of {columns} columns{}", accuracy.unwrap_or_default())
}

fn candidate_name(schema: &Schema, column: usize) -> String {
    column
        .checked_sub(schema.columns())
        .map_or_else(|| schema.name(column).into(), |probe| format!("noise probe {}", probe + 1))
}

fn describe_rounds(ranking: &Ranking, schema: &Schema) {
    for (round, number) in ranking.rounds.iter().zip(1..) {
        let best = round
            .scores
            .first()
            .map_or(String::new(), |&(best, _)| format!(", led by '{}'", candidate_name(schema, best)));
        console::say(&format!(
            "round {number}: {} trees on {} columns{best}",
            round.trees,
            round.scores.len()
        ));
    }
}

fn write_ranking(
    out: &mut TextOutput,
    ranking: &Ranking,
    schema: &Schema,
    stability: bool,
    stand_ins: bool,
) -> Result<()> {
    out.cell("rank,column,name,score");
    for (heading, _) in [("stability", stability), ("stands_for", stand_ins)].into_iter().filter(|it| it.1) {
        out.cell(heading);
    }
    out.end()?;
    for (kept, rank) in ranking.kept.iter().zip(1..) {
        out.count(rank).count(kept.column).text(&schema.name(kept.column)).number(kept.score);
        if stability {
            out.number(kept.stability.unwrap_or(f64::NAN));
        }
        if stand_ins {
            out.text(
                &kept.stands_for.iter().map(|&column| schema.name(column)).collect::<Vec<_>>().join("|"),
            );
        }
        out.end()?;
    }
    Ok(())
}

fn save(matches: &ArgMatches, loaded: &Loaded, ranking: &Ranking, options: &ScreenOptions) -> Result<()> {
    let schema = loaded.dataset.schema();
    if let Some(path) = importances_path(matches) {
        output::save(&path, |out| write_importances(out, ranking, schema))?;
    }
    if let Some(path) = flags::optional_path(matches, "curve-output") {
        output::save(path, |out| {
            out.cell("columns,balanced_accuracy,standard_error").end()?;
            let mut points = ranking.curve.iter();
            points.try_for_each(|it| {
                out.count(it.columns).number(it.balanced_accuracy).number(it.standard_error).end()
            })
        })?;
    }
    if let Some(path) = flags::optional_path(matches, "report") {
        output::save_page(path, &Page::of_screen(ranking, schema, options), matches, &loaded.summary())?;
    }
    flags::optional_path(matches, "OUTPUT").map_or(Ok(()), |path| {
        save_kept(path, loaded, headings(matches, loaded), &ranking.columns(), options.run.threads)
    })
}

fn write_importances(out: &mut TextOutput, ranking: &Ranking, schema: &Schema) -> Result<()> {
    out.cell("round,rank,column,name,score").end()?;
    for (round, number) in ranking.rounds.iter().zip(1..) {
        for (&(column, score), rank) in round.scores.iter().zip(1..) {
            out.count(number)
                .count(rank)
                .count(column)
                .text(&candidate_name(schema, column))
                .number(score)
                .end()?;
        }
    }
    Ok(())
}

/// OUTPUT's columns are named as in INPUT, so that the same flags read both.
fn headings<'a>(matches: &'a ArgMatches, loaded: &'a Loaded) -> Headings<'a> {
    let heading = |flag| {
        Some(
            matches
                .get_one::<String>(flag)
                .filter(|name| name.parse::<usize>().is_err())
                .map_or(flag, String::as_str),
        )
    };
    let label = loaded.label.as_deref().unwrap_or("label");
    Headings { label, group: heading("group"), weight: heading("weight"), forged: heading("forged") }
}

fn save_kept(
    path: &Path,
    loaded: &Loaded,
    headings: Headings,
    columns: &[usize],
    threads: usize,
) -> Result<()> {
    ensure!(!columns.is_empty(), Data, "no column was kept, so {} was not written", path.display());
    let (data, kept) = (&loaded.dataset, loaded.dataset.select_columns(columns)?);
    // Unnamed columns are named by their old numbers, so that they can be traced.
    let mut schema = kept.schema().clone();
    schema.set_names(columns.iter().map(|&column| data.schema().name(column).into()).collect())?;
    files::write_dataset(path, &kept.with_schema(schema)?, headings, threads)?;
    if data.times().is_some() {
        console::note(&format!(
            "{} lacks the times; to keep them, train on INPUT with --screen",
            path.display()
        ));
    }
    let flags = [
        data.groups().and(headings.group).map(|name| format!("--group {name}")),
        data.weights().and(headings.weight).map(|name| format!("--weight {name}")),
        data.forged().and(headings.forged).map(|name| format!("--forged {name}")),
    ];
    let flags: Vec<String> = flags.into_iter().flatten().collect();
    if !flags.is_empty() && !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npz")) {
        console::note(&format!(
            "read {} with {}, or those columns count as features",
            path.display(),
            flags.join(" ")
        ));
    }
    Ok(())
}
