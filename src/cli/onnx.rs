//! `rfms onnx`: a forest as an ONNX model.

use clap::{ArgMatches, Command};

use super::{console, files, flags, input};
use crate::{Model, Result};

pub(super) fn command() -> Command {
    Command::new("onnx")
        .about("Write a forest as an ONNX model")
        .arg(input::model_operand())
        .arg(flags::operand("OUTPUT", "The ONNX file to write"))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let path = flags::path(matches, "OUTPUT");
    files::check_outputs(matches, &[path.into()])?;
    let model = Model::load(flags::path(matches, "MODEL"))?;
    console::writing(|| model.save_onnx(path))?;
    console::say(&format!("wrote {}: its input has {} columns", path.display(), model.inputs().full_width()));
    Ok(())
}
