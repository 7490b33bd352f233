//! `rfms verify`: is each row the person that it claims to be?

use clap::{ArgMatches, Command};

use super::attempts::{self, Printer};
use super::people::{self, GalleryContext};
use super::{console, input, output};
use crate::Result;
use crate::report::facts;

pub(super) fn command() -> Command {
    let command = people::command("verify", "Accept or reject each row's claim to be an enrolled person")
        .mut_arg("GALLERY", |gallery| gallery.help("The file of enrolled people, or one person's template"))
        .arg(people::id_flag("The person that every row claims to be; by default, each row's label"));
    attempts::with_attempts(command).mut_arg("target-fpir", |flag| flag.hide(true))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    input::refuse(matches, &["target-fpir"], "it is the rate of identify; verify aims at --target-fmr")?;
    let context = GalleryContext::open(matches)?;
    let (gallery, id) = context.claimed()?;
    let (gallery, probes) = (context.aimed(gallery)?, context.input()?);
    let verdicts = attempts::decide(&probes, &attempts::divide(&probes, matches)?, |row, values| {
        let claim = probes.claim(id, row)?;
        Ok((row, gallery.verify_rows(&claim, values)?, claim))
    })?;

    let tally = |only_forged: bool| {
        let claims = verdicts.iter().filter(|(row, ..)| !only_forged || probes.is_forged(*row));
        format!(
            "{} of {}",
            claims.clone().filter(|(_, decision, _)| decision.accepted).count(),
            claims.count()
        )
    };
    let forgeries = probes.data.forged().map(|_| format!(", among them {} forgeries", tally(true)));
    console::say(&format!("accepted {} claims{}", tally(false), forgeries.unwrap_or_default()));
    attempts::note_faults(verdicts.iter().map(|(row, decision, _)| (*row, Some(decision.reason))));
    people::note_implied_fmr(&gallery);
    if let Some(doubt) = verdicts.iter().find_map(|(_, it, _)| facts::doubt("verify", &it.threshold)) {
        console::note(&doubt);
    }
    output::print(|out| {
        let printer = Printer::start(out, matches)?;
        verdicts.iter().try_for_each(|(row, decision, id)| printer.decision(out, *row, id, decision))
    })
}
