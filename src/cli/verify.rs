//! `rfms verify`: is each row the person that it claims to be?

use std::borrow::Cow;

use clap::{ArgMatches, Command};

use super::people::{self, Site};
use super::{console, files, output};
use crate::Result;
use crate::store::{self, Kind};

/// The id under which a template, which holds none, is verified.
const TEMPLATE: &str = "template";

pub(super) fn command() -> Command {
    let command = people::command("verify", "Accept or reject each row's claim to be an enrolled person")
        .mut_arg("GALLERY", |gallery| gallery.help("The file of enrolled people, or one person's template"))
        .arg(people::id_flag("The person that every row claims to be; by default, each row's label"));
    people::with_rows(command)
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let site = Site::open(matches)?;
    let (path, mut id) = (site.gallery_path(), matches.get_one::<String>("id").map(String::as_str));
    let gallery = site.aimed(if Kind::of_file(path).map_err(files::naming(path))? == Kind::Template {
        let (gallery, template) = (site.empty_gallery()?, store::read(path, Kind::Template)?);
        gallery.import_template(id.get_or_insert(TEMPLATE), &template).map_err(files::naming(path))?;
        gallery
    } else {
        site.gallery()?
    })?;
    let probes = site.input()?;
    let verdicts = probes.map(1, |row, probe| {
        let claim = match id {
            Some(id) => Cow::from(id),
            None => probes.owners().map(|labels| labels.classes().name(labels.indexes()[row] as usize))?,
        };
        people::require_enrolled(&gallery, &claim)?;
        Ok((gallery.verify(&claim, probe)?, claim))
    })?;

    let accepted = verdicts.iter().filter(|(decision, _)| decision.accepted).count();
    console::say(&format!("accepted {accepted} of {} claims", verdicts.len()));
    people::note_first_doubt("verify", verdicts.iter().map(|(decision, _)| decision));
    output::print(|out| {
        out.cell(people::DECISION_HEADER).end()?;
        verdicts
            .iter()
            .enumerate()
            .try_for_each(|(row, (decision, id))| people::write_decision(out, row, id, decision))
    })
}
