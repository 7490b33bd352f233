//! `rfms train`: from labelled rows to a model file.

use clap::{ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::{console, files, input, output, rates};
use crate::evaluate::train_on_columns;
use crate::io::ReadOptions;
use crate::{Result, TrainOptions};

pub(super) fn command() -> Command {
    Command::new("train")
        .about("Train a classifier or a matcher, and report its rates on held-out rows")
        .arg(input::operand())
        .arg(flags::file("model", "The model file to write").required(true))
        .arg(input::features().conflicts_with("screen"))
        .options(&TrainOptions::default())
        .options(&ReadOptions::default())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let (options, path): (TrainOptions, _) = (flags::parse(matches)?, flags::path(matches, "model"));
    files::check_outputs(matches, &[path.into()])?;
    options.classifier.engine().check_replaceable(path)?;
    let loaded = input::labelled(matches)?;
    let (data, monitor) = (&loaded.dataset, console::monitor());
    let model = match input::ranked_columns(matches, data.schema())? {
        Some(columns) => train_on_columns(data, &columns, &options, &monitor)?,
        None => crate::train(data, &options, &monitor)?,
    };
    let model = model.with_label_column(loaded.label);
    console::writing(|| model.save(path))?;
    console::notes(&model.report().notes);
    output::print_text(&rates::model_summary(&model))
}
