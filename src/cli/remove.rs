//! `rfms remove`: taking people out of a gallery.

use clap::{ArgAction, ArgMatches, Command};

use super::console;
use super::people::{self, GalleryContext};
use crate::{Error, Result};

pub(super) fn command() -> Command {
    people::command("remove", "Remove people from a gallery").arg(
        people::id_flag("A person to remove; repeat it for more").required(true).action(ArgAction::Append),
    )
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let context = GalleryContext::open(matches)?;
    let path = context.gallery_path();
    // A mistyped name gets no lock file.
    path.metadata().map_err(Error::io(path))?;
    let _lock = context.lock()?;
    let gallery = context.gallery()?;
    for id in matches.get_many::<String>("id").into_iter().flatten() {
        gallery.remove(id)?;
    }
    context.save(&gallery)?;
    console::say(&format!("wrote {}: {}", path.display(), people::count(gallery.len())));
    Ok(())
}
