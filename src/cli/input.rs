//! Reading data and rankings, and saying what was read.

use std::path::Path;

use clap::{Arg, ArgMatches};

use super::{console, files, flags};
use crate::data::Schema;
use crate::data::names::match_names;
use crate::error::{ensure, fail};
use crate::io::{self, Expected, Loaded, ReadOptions};
use crate::{Dataset, Error, Model, Result};

pub(super) fn operand() -> Arg {
    flags::operand(
        "INPUT",
        "The rows: CSV, TSV, ARFF, Parquet (also a folder), Arrow, .npy, .npz or HDF5; - is standard input",
    )
}

pub(super) fn model_operand() -> Arg {
    flags::operand("MODEL", "A model file from train")
}

pub(super) fn needed_only() -> Arg {
    flags::switch("needed-only", "The rows hold just the model's columns, in the order that inspect lists")
}

pub(super) fn features() -> Arg {
    flags::file("features", "Use the columns of a ranking that screen printed").value_name("RANKING")
}

/// INPUT, which must have labels.
pub(super) fn labelled(matches: &ArgMatches) -> Result<Loaded> {
    let path = flags::path(matches, "INPUT");
    let loaded = announced(
        path,
        io::read(path, &options_for(matches, path, &flags::parse(matches)?), &console::monitor())?,
    );
    require_labels(path, &loaded.dataset, "--labels FILE")?;
    Ok(loaded)
}

pub(super) fn require_labels(path: &Path, data: &Dataset, remedy: &str) -> Result<()> {
    ensure!(data.labels().is_some(), Argument, "{} has no labels; give {remedy}", path.display());
    Ok(())
}

/// A command's flags serve all the tables that it reads. A file refuses those that it cannot obey, unless
/// another file does.
fn options_for(matches: &ArgMatches, path: &Path, options: &ReadOptions) -> ReadOptions {
    options.clone().for_one_of(path, &files::given(matches, &["INPUT", "test", "background"]))
}

/// Fails if one of these flags was given.
pub(super) fn refuse(matches: &ArgMatches, flags: &[&str], reason: &str) -> Result<()> {
    match flags.iter().find(|flag| matches.contains_id(flag)) {
        Some(flag) => fail!(Option, "--{flag} does not apply: {reason}"),
        None => Ok(()),
    }
}

/// Refuses the flags that say more about rows than a `command` which takes each by itself can use.
pub(super) fn refuse_for_single_rows(matches: &ArgMatches, command: &str) -> Result<()> {
    refuse(matches, &["labels"], &format!("{command} uses no labels"))?;
    refuse(matches, &["groups"], &format!("{command} takes each row by itself"))?;
    let reason = format!("{command} takes each row by itself; leave the column out with --ignore");
    refuse(matches, &["group", "forged"], &reason)
}

pub(super) fn expecting(
    matches: &ArgMatches,
    path: &Path,
    expected: Expected,
    options: &ReadOptions,
) -> Result<Dataset<'static>> {
    let options = &options_for(matches, path, options);
    Ok(announced(path, io::read_for(path, expected, options, &console::monitor())?).dataset)
}

/// Rows that `model` can take as a table. `expected` is what it expects of full rows.
pub(super) fn for_model(
    matches: &ArgMatches,
    path: &Path,
    model: &Model,
    expected: Expected,
    options: &ReadOptions,
) -> Result<Dataset<'static>> {
    refuse(matches, &["weight"], "every row counts alike here; leave its column out with --ignore")?;
    refuse(matches, &["time"], "no row is held out here; leave its column out with --ignore")?;
    let (inputs, needed_only) = (model.inputs(), matches.get_flag("needed-only"));
    let data = expecting(
        matches,
        path,
        Expected { places: expected.places.filter(|_| !needed_only), ..expected },
        options,
    )?;
    if data.schema().names().is_some() && inputs.schema().names().is_some() {
        return Ok(data);
    }
    let (name, width, needed, full) =
        (path.display(), data.columns(), inputs.columns().len(), inputs.full_width());
    if !needed_only {
        let advice =
            if width == needed { "; if they are just the model's columns, give --needed-only" } else { "" };
        ensure!(
            width == full,
            Data,
            "{name} has {width} features, but the model was trained on {full}{advice}"
        );
        return Ok(data);
    }
    ensure!(width == needed, Data, "{name} has {width} features, but the model needs {needed}");
    inputs.spread(&data)
}

fn announced(path: &Path, loaded: Loaded) -> Loaded {
    console::say(&format!("read {}: {}", name_of(path), loaded.summary()));
    console::notes(&loaded.notes);
    loaded
}

pub(super) fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// The columns that `--features` lists, if it was given.
pub(super) fn ranked_columns(matches: &ArgMatches, schema: &Schema) -> Result<Option<Vec<usize>>> {
    let Some(path) = flags::optional_path(matches, "features") else { return Ok(None) };
    let (file, records) = (name_of(path), io::read_records(path)?);
    let field = |name: &str| records.first()?.iter().position(|heading| heading.eq_ignore_ascii_case(name));
    let (Some(number), Some(name)) = (field("column"), field("name")) else {
        fail!(Format, "{file} is not a ranking: its header lacks 'column' or 'name'");
    };
    let entries: Option<Vec<_>> =
        records[1..].iter().map(|cells| cells.get(number).zip(cells.get(name))).collect();
    let Some(entries) = entries else { fail!(Format, "{file} has a line that is cut short") };
    ensure!(!entries.is_empty(), Data, "{file} lists no columns");

    let listed: Vec<String> = entries.iter().map(|(_, name)| (*name).clone()).collect();
    let places = match_names(&listed, schema.names().unwrap_or_default())?;
    // A ranking of unnamed columns repeats their numbers as names.
    let is_named = entries.iter().any(|(number, name)| number != name);
    let by_name = schema.names().is_some() && (is_named || places.iter().all(Option::is_some));
    if !by_name && (is_named || schema.names().is_some()) {
        console::note("only one of the ranking and the data has names, so columns are matched by number");
    }
    let find = |((number, name), place): ((&String, &String), Option<usize>)| match (by_name, number.parse())
    {
        (true, _) => place.ok_or_else(|| {
            Error::Data(format!("{file} lists the column '{name}', which is not among the data's features"))
        }),
        (false, Ok(column)) if column < schema.columns() => Ok(column),
        (false, _) => {
            fail!(Data, "{file} lists column {number}, but the data has {} features", schema.columns())
        }
    };
    entries.into_iter().zip(places).map(find).collect::<Result<_>>().map(Some)
}
