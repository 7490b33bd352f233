//! `rfms convert`: moving a gallery or a template to another matcher.

use clap::{ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::people::{self, GalleryContext};
use super::{console, files, input, output};
use crate::Result;
use crate::error::ensure;
use crate::io::ReadOptions;
use crate::report::{Table, percent};
use crate::store::{self, Kind};

pub(super) fn command() -> Command {
    let rows = "Labelled rows with the columns of both matchers, from the device that enrolled the gallery";
    people::command("convert", "Move a gallery or a template to a retrained or adapted matcher")
        .mut_arg("GALLERY", |gallery| gallery.help("The file of enrolled people, or one person's template"))
        .arg(input::operand().help(rows))
        .arg(flags::file("to", "The new matcher").value_name("MODEL").required(true))
        .arg(flags::file("output", "The gallery or template to write").required(true))
        .options(&ReadOptions::default())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (context, path) = (GalleryContext::open(matches)?, flags::path(matches, "output"));
    let (_, matcher) = people::load_matcher(flags::path(matches, "to"))?;
    ensure!(
        !path.is_file(),
        Argument,
        "{} exists, and would be overwritten; name a new file",
        path.display()
    );
    files::check_outputs(matches, &[path.into()])?;
    let alone = context.template_as_gallery(people::TEMPLATE_ID)?;
    let kind = if alone.is_some() { Kind::Template } else { Kind::Gallery };
    let old = alone.map_or_else(|| context.gallery(), Ok)?;
    let (data, threads) = (input::labelled(matches)?.dataset, flags::parse::<ReadOptions>(matches)?.threads);
    let (new, conversion) = old.converted(matcher, &data, threads, &console::monitor())?;
    console::writing(|| match kind {
        Kind::Template => store::save_privately(path, &new.export_template(people::TEMPLATE_ID)?),
        _ => new.save(path),
    })?;
    console::say(&format!("wrote {}: {}", path.display(), people::count(new.len())));
    console::notes(&conversion.notes);

    let (rates, mut facts) = (conversion.rates, Table::default());
    facts.fact("held-out people", rates.people);
    facts.fact("EER, old", percent(rates.old_eer));
    facts.fact("EER, converted", percent(rates.converted_eer));
    facts.fact("EER, enrolled again", percent(rates.enrolled_again_eer));
    output::print_text(&facts.text())
}
