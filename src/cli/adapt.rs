//! `rfms adapt`: a matcher for a new device or site.

use clap::{ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::{console, files, input, output, people, rates};
use crate::Result;
use crate::io::{Expected, ReadOptions};
use crate::model::EngineKind;
use crate::options::RunOptions;

pub(super) fn command() -> Command {
    Command::new("adapt")
        .about("Make a matcher for a new device or site, from rows that were recorded there")
        .arg(people::matcher_operand())
        .arg(input::operand())
        .arg(flags::file("model", "The model file to write").required(true))
        .arg(
            flags::switch("unlabelled", "Refit only the columns, even if the rows have labels")
                .conflicts_with_all(["group", "groups"]),
        )
        .arg(input::needed_only())
        .options(&ReadOptions::default())
        .options(&RunOptions::default())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let path = flags::path(matches, "model");
    files::check_outputs(matches, &[path.into()])?;
    EngineKind::Matcher.check_replaceable(path)?;
    let (model, _) = people::load_matcher(flags::path(matches, "MODEL"))?;
    let expected = Expected { classes: None, ..Expected::by(&model) };
    let mut field =
        input::for_model(matches, flags::path(matches, "INPUT"), &model, expected, &flags::parse(matches)?)?;
    if matches.get_flag("unlabelled") {
        field = field.without_labels();
    }
    let adapted = model.adapted(&field, &flags::parse(matches)?, &console::monitor())?;
    console::writing(|| adapted.save(path))?;
    console::notes(&adapted.report().notes);
    output::print_text(&rates::model_summary(&adapted))
}
