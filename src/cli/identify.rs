//! `rfms identify`: who is each row, if anyone?

use clap::{ArgMatches, Command};

use super::attempts::{self, Printer};
use super::people::{self, GalleryContext};
use super::{console, flags, input, output};
use crate::Result;
use crate::exec::buffer;
use crate::matcher::Listing;
use crate::report::facts;

pub(super) fn command() -> Command {
    let command = people::command("identify", "Name the enrolled person that each row is, or nobody")
        .arg(flags::top("List up to K people for each row, best first"))
        .arg(flags::switch("nearest", "List the best matches even if they are not accepted"));
    attempts::with_attempts(command).mut_arg("target-fmr", |flag| flag.hide(true))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    input::refuse(matches, &["target-fmr"], "it is the rate of verify; identify aims at --target-fpir")?;
    input::refuse(matches, &["forged"], "a search makes no claim; leave its column out with --ignore")?;
    let context = GalleryContext::open(matches)?;
    let (gallery, probes) = (context.aimed(context.gallery()?)?, context.input()?);
    let listing = if matches.get_flag("nearest") { Listing::Nearest } else { Listing::Accepted };
    let (attempts, top) = (attempts::divide(&probes, matches)?, flags::top_count(matches));
    let rows_of = |attempt: usize| probes.matrix(&attempts[attempt]);
    let searches =
        gallery.search_each((attempts.len(), &rows_of), top, listing, probes.threads, &console::monitor())?;
    let found = buffer::collect(attempts.iter().map(|rows| rows[0]).zip(searches))?;

    let named = found.iter().filter(|(_, it)| it.candidates.iter().any(|it| it.decision.accepted)).count();
    let unit = if found.len() == probes.data.rows() { "rows" } else { "attempts" };
    console::say(&format!("named somebody for {named} of {} {unit}", found.len()));
    attempts::note_faults(found.iter().map(|(row, search)| (*row, search.fault())));
    people::note_implied_fmr(&gallery);
    if let Some(doubt) = facts::doubt("identify", &gallery.identify_threshold(1)?) {
        console::note(&doubt);
    }
    output::print(|out| {
        let printer = Printer::start(out, matches)?;
        for (row, search) in &found {
            if search.candidates.is_empty() {
                printer.nobody(out, *row, search.fault())?;
            }
            search.candidates.iter().try_for_each(|it| printer.decision(out, *row, &it.id, &it.decision))?;
        }
        Ok(())
    })
}
