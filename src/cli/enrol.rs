//! `rfms enrol`: adding people, or more of their rows, to a gallery.

use std::path::Path;

use clap::{ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::people::{self, Samples, Site};
use super::{console, files, input};
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::forest::ForestOptions;
use crate::io::ReadOptions;
use crate::matcher::Gallery;
use crate::options::RunOptions;
use crate::store::{self, Kind};
use crate::{Dataset, Matrix, Options, Result};

pub(super) fn command() -> Command {
    let background =
        flags::file("background", "Also grow each person a forest, against these labelled rows of others");
    let template = flags::file("template", "Enrol --id from a template file, in place of INPUT");
    let command =
        people::command("enrol", "Enrol the people whose rows are given, in a new or existing gallery")
            .alias("enroll")
            .arg(people::id_flag("Enrol this one person; by default the labels name the people"))
            .arg(flags::switch("add", "Add the rows to people who are enrolled already"))
            .arg(background.conflicts_with("add"))
            .arg(template.requires("id").conflicts_with_all(["INPUT", "add", "background"]));
    let command =
        people::with_rows(command).options(&ForestOptions::default()).options(&RunOptions::default());
    let command = command.mut_arg("INPUT", |input| input.required(false).required_unless_present("template"));
    let of_forest = ForestOptions::default().specs().into_iter();
    of_forest.fold(command, |command, spec| command.mut_arg(spec.key, |flag| flag.requires("background")))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    files::check_outputs(matches, &files::given(matches, &["GALLERY"]))?;
    let (site, id) = (Site::open(matches)?, matches.get_one::<String>("id"));
    // Input comes first, so that waiting for it keeps nobody else out.
    let samples = matches.contains_id("INPUT").then(|| site.input()).transpose()?;
    let background = flags::optional_path(matches, "background")
        .map(|path| read_background(&site, matches, path))
        .transpose()?;

    let _lock = site.lock()?;
    let gallery =
        site.aimed(if site.gallery_path().exists() { site.gallery()? } else { site.empty_gallery()? })?;
    let before = gallery.len();
    if let Some((path, id)) = flags::optional_path(matches, "template").zip(id) {
        store::read(path, Kind::Template)
            .and_then(|bytes| gallery.import_template(id, &bytes))
            .map_err(files::naming(path))?;
    }
    if let Some(samples) = &samples {
        for (id, rows) in rows_by_person(samples, id)? {
            console::check()?;
            enrol(&gallery, &id, &samples.matrix(&rows)?, background.as_ref(), matches)?;
        }
    }
    site.save(&gallery)?;
    let (path, after) = (site.gallery_path().display(), gallery.len());
    console::say(&format!("wrote {path}: {}, {} new", people::count(after), after - before));
    Ok(())
}

fn read_background(site: &Site, matches: &ArgMatches, path: &Path) -> Result<Samples> {
    let background = site.read(path, &ReadOptions { labels: String::new(), ..flags::parse(matches)? })?;
    input::require_labels(path, &background.data, "a file that says whose each row is")?;
    Ok(background)
}

fn rows_by_person(samples: &Samples, id: Option<&String>) -> Result<Vec<(String, Vec<usize>)>> {
    let is_mixed = samples.data.labels().is_some_and(|labels| labels.classes().count() > 1);
    if let Some(id) = id.filter(|_| !is_mixed) {
        return Ok(vec![(id.clone(), buffer::collect(0..samples.data.rows())?)]);
    }
    let labels = samples.owners()?;
    let people = labels.members()?.into_iter().enumerate();
    let people = people.map(|(person, rows)| (labels.classes().name(person).into_owned(), rows));
    let people = buffer::collect(people.filter(|(name, _)| id.is_none_or(|id| id == name)))?;
    match id.filter(|_| people.is_empty()) {
        Some(id) => fail!(Data, "the rows are labelled as several people, and none of them is '{id}'"),
        None => Ok(people),
    }
}

fn enrol(
    gallery: &Gallery,
    id: &str,
    rows: &Matrix,
    background: Option<&Samples>,
    matches: &ArgMatches,
) -> Result<()> {
    if gallery.contains(id) {
        ensure!(matches.get_flag("add"), Data, "'{id}' is enrolled already; --add gives them these rows too");
        return gallery.add_rows(id, rows);
    }
    let Some(background) = background else { return gallery.enrol(id, rows) };
    let (forest, run) = (flags::parse(matches)?, flags::parse(matches)?);
    gallery.enrol_with_forest(id, rows, &everyone_but(id, background)?, &forest, &run, &console::monitor())
}

/// A person's own rows in the background would teach their forest to reject them.
fn everyone_but(id: &str, background: &Samples) -> Result<Dataset<'static>> {
    let labels = background.owners()?;
    let own = labels.classes().find(id);
    let rows = buffer::collect(
        (0..background.data.rows()).filter(|&row| Some(labels.indexes()[row] as usize) != own),
    )?;
    Dataset::new(background.matrix(&rows)?)?.with_labels(labels.select(&rows)?)
}
