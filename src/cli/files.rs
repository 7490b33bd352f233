//! Checking where results will go before the work starts, and writing datasets there.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use same_file::Handle;

use super::{console, flags};
use crate::error::{ensure, fail};
use crate::store::{self, Kind};
use crate::{Dataset, Error, Result, io};

/// The arguments that name a file to read, in any command that has them.
const INPUTS: [&str; 8] =
    ["INPUT", "MODEL", "to", "features", "test", "test-labels", "background", "template"];

/// The paths that were given for these arguments.
pub(super) fn given(matches: &ArgMatches, names: &[&str]) -> Vec<PathBuf> {
    names.iter().filter_map(|name| Some(flags::optional_path(matches, name)?.into())).collect()
}

/// The files that writing a dataset to each of these arguments makes, once its format is checked.
pub(super) fn datasets(matches: &ArgMatches, names: &[&str]) -> Result<Vec<PathBuf>> {
    let paths = given(matches, names);
    paths.iter().try_for_each(|path| io::check_output(path))?;
    Ok(with_label_files(paths))
}

/// Fails unless each of `outputs` can be written, and is neither an input nor another output.
pub(super) fn check_outputs(matches: &ArgMatches, outputs: &[PathBuf]) -> Result<()> {
    let mut inputs = with_label_files(given(matches, &INPUTS));
    let given_as_text = |flag| matches.try_get_one::<String>(flag).ok().flatten().map(PathBuf::from);
    inputs.extend(["labels", "groups"].into_iter().filter_map(given_as_text));
    let mut places = Vec::new();
    for output in outputs {
        let name = output.display();
        ensure!(output != Path::new("-"), Argument, "only an input can be '-'; name a file to write");
        ensure!(!output.is_dir(), Argument, "{name} is a folder; name a file to write");
        if output.exists() && !output.is_file() {
            continue;
        }
        if inputs.iter().any(|input| is_same(input, output)) {
            fail!(Argument, "{name} is an input of this command, and would be overwritten");
        }
        store::check_replaceable(output, kind_of(matches, output))?;
        let place = writable_place(output).map_err(Error::io(output))?;
        ensure!(!places.contains(&place), Argument, "two results would both be written to {name}");
        places.push(place);
    }
    Ok(())
}

/// The kind of stored file that the command writes to `output`, if it is one.
fn kind_of(matches: &ArgMatches, output: &Path) -> Option<Kind> {
    let path = |name| flags::optional_path(matches, name);
    match path("GALLERY") {
        Some(_) if path("report") == Some(output) => None,
        Some(converted) if path("output") == Some(output) => Kind::of_file(converted).ok(),
        Some(gallery) if gallery == output && path("OUTPUT").is_none() => Some(Kind::Gallery),
        Some(_) => Some(Kind::Template),
        None => (path("model") == Some(output)).then_some(Kind::Model),
    }
}

pub(super) fn write_dataset(
    path: &Path,
    dataset: &Dataset,
    headings: io::Headings,
    threads: usize,
) -> Result<()> {
    console::writing(|| io::write_with(path, dataset, headings, threads, &console::monitor()))?;
    console::say(&format!(
        "wrote {}: {} rows, {} columns",
        path.display(),
        dataset.rows(),
        dataset.columns()
    ));
    Ok(())
}

fn writable_place(path: &Path) -> std::io::Result<PathBuf> {
    let place = store::resolved(path)?;
    if place.exists() {
        std::fs::File::options().write(true).open(&place)?;
    }
    tempfile::tempfile_in(place.with_file_name("."))?;
    Ok(place)
}

fn with_label_files(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let is_npy = |path: &&PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npy"));
    let label_files = paths.iter().filter(is_npy).map(|path| io::labels_path(path)).collect();
    [paths, label_files].concat()
}

/// Only regular files are opened, since opening a pipe would wait.
pub(super) fn is_same(input: &Path, output: &Path) -> bool {
    let handle = |path: &Path| match path == Path::new("-") {
        true => Handle::stdin().ok(),
        false => path.is_file().then(|| Handle::from_path(path).ok())?,
    };
    handle(input).is_some_and(|input| Some(input) == handle(output))
}

/// Puts the file's name before a complaint about its contents.
pub(super) fn naming(path: &Path) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Format(cause) => Error::Format(format!("{}: {cause}", path.display())),
        other => other,
    }
}
