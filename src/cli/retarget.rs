//! `rfms retarget`: a model with its decision threshold moved.

use clap::{ArgGroup, ArgMatches, Command};

use super::flags;
use super::{console, files, output, rates};
use crate::model::Target;
use crate::{Model, Options, Result, TrainOptions};

pub(super) fn command() -> Command {
    let targets =
        TrainOptions::default().specs().into_iter().filter(|spec| Target::KEYS.contains(&&*spec.key));
    Command::new("retarget")
        .about("Move a model's decision threshold to another target, without training again")
        .arg(flags::operand(
            "TRAINED",
            "A model that was trained with a target or with --calibrate; for --threshold, any",
        ))
        .arg(flags::file("model", "The model file to write, which may be the same").required(true))
        .args(targets.map(flags::flag))
        .group(ArgGroup::new("target").args(&Target::KEYS[..6]).required(true))
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let mut options = TrainOptions::default();
    for key in Target::KEYS {
        if let Some(value) = matches.get_one::<String>(key) {
            options.set(key, value)?;
        }
    }
    let target = options.target_alone()?;
    let path = flags::path(matches, "model");
    files::check_outputs(matches, &[path.into()])?;
    let model = Model::load(flags::path(matches, "TRAINED"))?.with_target(target)?;
    console::writing(|| model.save(path))?;
    console::notes(&model.report().notes);
    output::print_text(&rates::model_summary(&model))
}
