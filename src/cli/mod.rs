//! The `rfms` command: the only code that prints. Results go to standard output, the rest to standard error.

mod attempts;
mod console;
mod files;
mod flags;
mod input;
mod matcher_summary;
mod output;
mod people;
mod rates;

mod adapt;
mod convert;
mod demo;
mod duplicates;
mod enrol;
mod evaluate;
mod explain;
mod explain_claims;
mod export;
mod identify;
mod inspect;
mod onnx;
mod predict;
mod remove;
mod retarget;
mod screen;
mod synth;
mod train;
mod verify;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;

use clap::{ArgMatches, Command};

use crate::{Error, Result};

/// A command's declaration, and what runs it.
type Subcommand = (fn() -> Command, fn(&ArgMatches) -> Result<()>);

const SUBCOMMANDS: [Subcommand; 18] = [
    (demo::command, demo::run),
    (synth::command, synth::run),
    (screen::command, screen::run),
    (train::command, train::run),
    (retarget::command, retarget::run),
    (predict::command, predict::run),
    (explain::command, explain::run),
    (onnx::command, onnx::run),
    (evaluate::command, evaluate::run),
    (inspect::command, inspect::run),
    (enrol::command, enrol::run),
    (verify::command, verify::run),
    (identify::command, identify::run),
    (duplicates::command, duplicates::run),
    (export::command, export::run),
    (remove::command, remove::run),
    (adapt::command, adapt::run),
    (convert::command, convert::run),
];

const FAILURE: i32 = 1;
const WRONG_CALL: i32 = 2;
const INTERRUPTED: i32 = 130;

/// Runs the command line `args`, whose first item is the program's name, and returns its exit status.
///
/// It is meant to be a process's whole work: it takes over Ctrl-C, which may end the process.
pub fn main(args: Vec<OsString>) -> i32 {
    let program = Command::new("rfms")
        .bin_name("rfms")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Screens features, trains forests and matchers, and verifies and identifies people")
        .subcommands(SUBCOMMANDS.map(|(command, _)| command().version(env!("CARGO_PKG_VERSION"))))
        .arg_required_else_help(true)
        .subcommand_required(true)
        .max_term_width(110);
    let names: Vec<String> = program.get_subcommands().map(|command| command.get_name().into()).collect();
    let matches = match program.try_get_matches_from(args) {
        Ok(matches) => matches,
        Err(refusal) => {
            let _ = refusal.print();
            return refusal.exit_code();
        }
    };
    console::watch_for_interrupt();
    let mut runs = names.iter().zip(SUBCOMMANDS);
    let outcome = runs.find_map(|(name, (_, run))| matches.subcommand_matches(name).map(run));
    console::clear_progress();
    outcome.and_then(Result::err).map_or(0, |error| status_of(&error))
}

fn status_of(error: &Error) -> i32 {
    let status = match error {
        Error::Io { path, source }
            if source.kind() == ErrorKind::BrokenPipe && path == Path::new(output::NAME) =>
        {
            return 0;
        }
        Error::Argument(_) | Error::Option(_) => WRONG_CALL,
        Error::Cancelled => INTERRUPTED,
        _ => FAILURE,
    };
    console::say(&format!("error: {error}"));
    status
}
