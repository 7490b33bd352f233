//! `rfms identify`: who is each row, if anyone?

use clap::{ArgMatches, Command};

use super::people::{self, Site};
use super::{console, flags, output};
use crate::Result;

pub(super) fn command() -> Command {
    let command = people::command("identify", "Name the enrolled person that each row is, or nobody")
        .arg(flags::top("List up to K people for each row, best first"))
        .arg(flags::switch("nearest", "List the best matches even if they are not accepted"));
    people::with_rows(command)
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let site = Site::open(matches)?;
    let (gallery, probes) = (site.aimed(site.gallery()?)?, site.input()?);
    let (top, list_all) = (flags::top_count(matches), matches.get_flag("nearest"));
    let found = probes.map(gallery.len(), |_, probe| gallery.nearest(probe, top))?;

    let named = found.iter().filter(|candidates| candidates.iter().any(|it| it.decision.accepted)).count();
    console::say(&format!("named somebody for {named} of {} rows", found.len()));
    people::note_first_doubt("identify", found.iter().flatten().map(|candidate| &candidate.decision));
    output::print(|out| {
        out.cell(people::DECISION_HEADER).end()?;
        found.iter().enumerate().try_for_each(|(row, candidates)| {
            let mut listed = candidates.iter().filter(|it| list_all || it.decision.accepted).peekable();
            if listed.peek().is_none() {
                return out.count(row + 1).cell(",false,,").end();
            }
            listed.try_for_each(|it| people::write_decision(out, row, &it.id, &it.decision))
        })
    })
}
