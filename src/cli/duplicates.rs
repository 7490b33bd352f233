//! `rfms duplicates`: which ids look like one person?

use clap::{Arg, ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::people::{self, GalleryContext};
use super::{console, input, output};
use crate::Result;
use crate::matcher::Gallery;
use crate::options::RunOptions;
use crate::report::facts;

pub(super) fn command() -> Command {
    let help = format!(
        "The pairs of different people to expect in the whole list [default: {}]",
        Gallery::FALSE_PAIRS
    );
    let false_pairs = Arg::new("false-pairs")
        .long("false-pairs")
        .value_name("N")
        .value_parser(clap::value_parser!(f64))
        .allow_negative_numbers(true)
        .help(help);
    people::command("duplicates", "List the pairs of ids in a gallery that look like one person")
        .arg(false_pairs)
        .options(&RunOptions::default())
        .mut_arg("random-seed", |flag| flag.hide(true))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    input::refuse(matches, &["random-seed"], "nothing is drawn at random")?;
    let RunOptions { threads, .. } = flags::parse(matches)?;
    let false_pairs = matches.get_one("false-pairs").copied().unwrap_or(Gallery::FALSE_PAIRS);
    let gallery = GalleryContext::open(matches)?.gallery()?;
    let pairs = gallery.duplicates(false_pairs, threads, &console::monitor())?;

    let unit = if pairs.len() == 1 { "pair" } else { "pairs" };
    console::say(&format!("found {} {unit}; false ones to expect: {false_pairs}", pairs.len()));
    if let Some(doubt) = pairs.iter().find_map(|pair| facts::doubt("duplicates", &pair.threshold)) {
        console::note(&doubt);
    }
    output::print(|out| {
        out.cell("first,second,score,threshold").end()?;
        pairs.iter().try_for_each(|pair| {
            out.text(&pair.ids[0]).text(&pair.ids[1]).number(pair.score).number(pair.threshold.score).end()
        })
    })
}
