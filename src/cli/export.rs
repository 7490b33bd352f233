//! `rfms export`: one person's template, as a file of its own.

use clap::{ArgMatches, Command};

use super::people::{self, GalleryContext};
use super::{console, files, flags};
use crate::error::ensure;
use crate::{Result, store};

pub(super) fn command() -> Command {
    people::command("export", "Write one person's template, for verify or for enrol --template")
        .arg(flags::operand("OUTPUT", "The template file to write"))
        .arg(people::id_flag("The person").required(true))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (context, path) = (GalleryContext::open(matches)?, flags::path(matches, "OUTPUT"));
    files::check_outputs(matches, &[path.into()])?;
    ensure!(
        !files::is_same(context.gallery_path(), path),
        Argument,
        "{} is the gallery, and would be overwritten",
        path.display()
    );
    let (gallery, id) = (context.gallery()?, matches.get_one::<String>("id").map_or("", String::as_str));
    let template = gallery.export_template(id)?;
    console::writing(|| store::save_privately(path, &template))
}
