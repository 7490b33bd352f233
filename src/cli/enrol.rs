//! `rfms enrol`: adding people, or more of their rows, to a gallery.

use std::path::Path;

use clap::{Arg, ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::people::{self, GalleryContext, Samples};
use super::{console, files, input};
use crate::data::canonical_text;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::forest::ForestOptions;
use crate::io::ReadOptions;
use crate::matcher::{Agreement, Gallery, GalleryOptions, Sessions};
use crate::options::RunOptions;
use crate::store::{self, Kind};
use crate::{Dataset, Error, Options, Result};

/// The most people whose odd rows are named.
const LISTED: usize = 20;

pub(super) fn command() -> Command {
    let background =
        flags::file("background", "Also grow each person a forest, against these labelled rows of others");
    let template = flags::file("template", "Enrol --id from a template file, in place of INPUT");
    let half_life = Arg::new("half-life")
        .long("half-life")
        .value_name("ROWS")
        .value_parser(clap::value_parser!(f64))
        .help("Let older rows fade: so many new ones halve their weight");
    let command =
        people::command("enrol", "Enrol the people whose rows are given, in a new or existing gallery")
            .alias("enroll")
            .mut_arg("GALLERY", |it| {
                it.help("The file of enrolled people or, with --add, one person's template")
            })
            .arg(people::id_flag("Enrol this one person; by default the labels name the people"))
            .arg(flags::switch("add", "Add the rows to people who are enrolled already"))
            .arg(flags::switch("replace", "Start people who are enrolled already anew").conflicts_with_all([
                "add",
                "background",
                "template",
            ]))
            .arg(half_life.requires("add"))
            .arg(background.conflicts_with("add"))
            .arg(template.requires("id").conflicts_with_all(["INPUT", "add", "background"]));
    let command =
        people::with_rows(command).options(&ForestOptions::default()).options(&RunOptions::default());
    let command = command.mut_arg("INPUT", |input| input.required(false).required_unless_present("template"));
    let command = command.mut_arg("group", |group| {
        group.help("The column whose equal values make one person's rows one session")
    });
    let of_forest = ForestOptions::default().keys().into_iter().chain(["random-seed".into()]);
    let command =
        of_forest.fold(command, |command, key| command.mut_arg(key, |flag| flag.requires("background")));
    let of_reading = ReadOptions::default().keys().into_iter().chain(["needed-only".into()]);
    of_reading.fold(command, |command, key| command.mut_arg(key, |flag| flag.conflicts_with("template")))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    if Kind::of_file(flags::path(matches, "GALLERY")).ok() != Some(Kind::Template) {
        files::check_outputs(matches, &files::given(matches, &["GALLERY"]))?;
    }
    let (context, id) = (GalleryContext::open(matches)?, matches.get_one::<String>("id"));
    // Input is read before the lock is taken, so that waiting for it blocks no other command.
    let samples = matches.contains_id("INPUT").then(|| context.input()).transpose()?;
    let background = flags::optional_path(matches, "background")
        .map(|path| read_background(&context, matches, path))
        .transpose()?;

    let _lock = context.lock()?;
    let path = context.gallery_path();
    if let Some(alone) = context.template_as_gallery(people::TEMPLATE_ID)? {
        return update_template(&alone, path, samples.as_ref(), matches);
    }
    let gallery =
        context.aimed(if path.exists() { context.gallery()? } else { context.empty_gallery()? })?;
    let before = gallery.len();
    if let Some((template, id)) = flags::optional_path(matches, "template").zip(id) {
        people::import_template(&gallery, id, template)?;
    }
    if let Some(samples) = &samples {
        let mut with_odd_rows = 0;
        for (id, rows) in rows_by_person(samples, id)? {
            console::check()?;
            let agreement = enrol(&gallery, &id, (samples, &rows), background.as_ref(), matches);
            let agreement = agreement.map_err(|error| naming_person(error, &id))?;
            with_odd_rows += usize::from(!agreement.odd_rows.is_empty());
            if with_odd_rows <= LISTED && (matches.contains_id("id") || !agreement.odd_rows.is_empty()) {
                describe(&id, &rows, &agreement);
            }
        }
        if with_odd_rows > LISTED {
            console::note(&format!(
                "{with_odd_rows} people have odd rows, of whom the first {LISTED} are listed"
            ));
        }
    }
    context.save(&gallery)?;
    let after = gallery.len();
    console::say(&format!("wrote {}: {}, {} new", path.display(), people::count(after), after - before));
    people::note_implied_fmr(&gallery);
    Ok(())
}

/// Adds the rows to the one person in `alone`, and writes their template back to `path`.
fn update_template(
    alone: &Gallery,
    path: &Path,
    samples: Option<&Samples>,
    matches: &ArgMatches,
) -> Result<()> {
    let Some(samples) = samples.filter(|_| matches.get_flag("add")) else {
        fail!(
            Argument,
            "{} is one person's template, not a gallery; --add gives them more rows",
            path.display()
        );
    };
    let targets = GalleryOptions::default().keys();
    input::refuse(
        matches,
        &Vec::from_iter(targets.iter().map(String::as_str)),
        "a template holds no target rates",
    )?;
    let unnamed = people::TEMPLATE_ID.to_owned();
    for (id, rows) in rows_by_person(samples, matches.get_one("id").or(Some(&unnamed)))? {
        describe(&id, &rows, &enrol(alone, people::TEMPLATE_ID, (samples, &rows), None, matches)?);
    }
    let template = alone.export_template(people::TEMPLATE_ID)?;
    console::writing(|| store::save_privately(path, &template))?;
    console::say(&format!(
        "wrote {}: a template of {} rows",
        path.display(),
        alone.rows(people::TEMPLATE_ID)?
    ));
    Ok(())
}

/// Says how well a person's `rows` agree, and names the odd ones by their places in the input.
fn describe(id: &str, rows: &[usize], agreement: &Agreement) {
    let spread =
        agreement.spread.map(|spread| format!(", and vary {spread:.2} times as much as a usual person's"));
    let agreeing = rows.len() - agreement.odd_rows.len();
    console::say(&format!("'{id}': {agreeing} of {} rows agree{}", rows.len(), spread.unwrap_or_default()));
    if !agreement.odd_rows.is_empty() {
        let odd: Vec<String> =
            agreement.odd_rows.iter().map(|&place| (rows[place] + 1).to_string()).collect();
        console::note(&format!("odd data rows, which do not look like '{id}': {}", odd.join(", ")));
    }
}

fn naming_person(error: Error, id: &str) -> Error {
    match error {
        Error::Data(cause) => Error::Data(format!("cannot enrol '{id}': {cause}")),
        Error::IdInUse(_) => {
            Error::Data(format!("{error}; --add gives them these rows too, and --replace starts them anew"))
        }
        other => other,
    }
}

fn read_background(context: &GalleryContext, matches: &ArgMatches, path: &Path) -> Result<Samples> {
    let [labels, group, groups] = Default::default();
    let background = context.read(path, &ReadOptions { labels, group, groups, ..flags::parse(matches)? })?;
    input::require_labels(path, &background.data, "a file that says whose each row is")?;
    Ok(background)
}

/// Each person's genuine rows. Forgeries never count as the person in their label.
fn rows_by_person(samples: &Samples, id: Option<&String>) -> Result<Vec<(String, Vec<usize>)>> {
    let is_mixed = samples.data.labels().is_some_and(|labels| labels.classes().count() > 1);
    let mut people = match id {
        Some(id) if !is_mixed => vec![(id.clone(), buffer::collect(0..samples.data.rows())?)],
        _ => {
            let labels = samples.owners()?;
            let people = labels.members()?.into_iter().enumerate();
            let people = people.map(|(person, rows)| (labels.classes().name(person).into_owned(), rows));
            buffer::collect(people.filter(|(name, _)| id.is_none_or(|id| canonical_text(id) == *name)))?
        }
    };
    ensure!(!people.is_empty(), Data, "the rows are labelled as several people; name one of them with --id");
    for (id, rows) in &mut people {
        rows.retain(|&row| !samples.is_forged(row));
        ensure!(!rows.is_empty(), Data, "cannot enrol '{id}': all their rows are forgeries");
    }
    Ok(people)
}

fn enrol(
    gallery: &Gallery,
    id: &str,
    (samples, rows): (&Samples, &[usize]),
    background: Option<&Samples>,
    matches: &ArgMatches,
) -> Result<Agreement> {
    enrol_rows(gallery, id, (samples, rows), background, matches).map_err(|error| match error {
        Error::Data(cause) => Error::Data(counted_in_file(&cause, rows).unwrap_or(cause)),
        other => other,
    })
}

/// A gallery's complaint about one of a person's `rows`, which it counts among those alone, with its place in the input.
fn counted_in_file(cause: &str, rows: &[usize]) -> Option<String> {
    let (before, rest) =
        cause.split_once("row ").filter(|(before, _)| ["", "the rows of "].contains(before))?;
    let (number, rest) = rest.split_at(rest.find(|mark: char| !mark.is_ascii_digit())?);
    let row = rows.get(number.parse::<usize>().ok()?.checked_sub(1)?)? + 1;
    let rest = rest.strip_prefix(&format!(" of {}", rows.len())).unwrap_or(rest);
    Some(format!("{before}data row {row}{rest}"))
}

fn enrol_rows(
    gallery: &Gallery,
    id: &str,
    (samples, rows): (&Samples, &[usize]),
    background: Option<&Samples>,
    matches: &ArgMatches,
) -> Result<Agreement> {
    let is_known = matches.get_flag("add") && gallery.contains(id);
    let (cells, groups) =
        (samples.matrix(rows)?, samples.data.groups().map(|it| it.select(rows)).transpose()?);
    let (agreement, rows) =
        (gallery.agreement(is_known.then_some(id), &cells)?, Sessions::new(&cells, groups.as_ref()));
    match background {
        _ if is_known => {
            gallery.update(id, rows, matches.get_one("half-life").copied().unwrap_or(f64::INFINITY))?
        }
        None if matches.get_flag("replace") => gallery.replace(id, rows)?,
        None => gallery.enrol(id, rows)?,
        Some(background) => {
            let (forest, run) = (flags::parse(matches)?, flags::parse(matches)?);
            gallery.enrol_with_forest(
                id,
                rows,
                &everyone_but(id, background)?,
                &forest,
                &run,
                &console::monitor(),
            )?;
        }
    }
    Ok(agreement)
}

/// A person's own rows in the background would teach their forest to reject them.
fn everyone_but(id: &str, background: &Samples) -> Result<Dataset<'static>> {
    let labels = background.owners()?;
    let own = labels.classes().find(id);
    let is_other = |row: usize| Some(labels.indexes()[row] as usize) != own && !background.is_forged(row);
    let rows = buffer::collect((0..background.data.rows()).filter(|&row| is_other(row)))?;
    Dataset::new(background.matrix(&rows)?)?.with_labels(labels.select(&rows)?)
}
