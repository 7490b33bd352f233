//! Flags, derived from the options' declarations.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::Result;
use crate::evaluate::ProtocolOptions;
use crate::forest::ForestOptions;
use crate::io::ReadOptions;
use crate::matcher::{GalleryOptions, MatcherOptions};
use crate::options::{OptionSpec, OptionValue, Options, RunOptions};
use crate::screen::ScreenSetup;
use crate::synth::SynthOptions;
use crate::tree::GrowthOptions;

/// The headings of the help. An option stands under the first whose set has it.
fn groups() -> [(&'static str, Vec<OptionSpec>); 9] {
    [
        ("Seed and threads", RunOptions::default().specs()),
        ("Reading", ReadOptions::default().specs()),
        ("Screening", ScreenSetup::default().specs()),
        ("Trees", GrowthOptions::default().specs()),
        ("Forest", ForestOptions::default().specs()),
        ("Matcher and lda", MatcherOptions::default().specs()),
        ("Target rates", GalleryOptions::default().specs()),
        ("Biometric protocol", ProtocolOptions::default().specs()),
        ("Generator", SynthOptions::default().specs()),
    ]
}

pub(super) trait WithOptions {
    /// Adds a flag for each of `defaults` that has none yet.
    fn options(self, defaults: &impl Options) -> Self;
}

impl WithOptions for Command {
    fn options(self, defaults: &impl Options) -> Self {
        let groups = groups();
        defaults.specs().into_iter().fold(self, |command, spec| {
            if command.get_arguments().any(|known| known.get_id() == &spec.key) {
                return command;
            }
            let group =
                groups.iter().find(|(_, members)| members.iter().any(|member| member.key == spec.key));
            command.arg(flag(spec).help_heading(group.map(|(heading, _)| *heading)))
        })
    }
}

pub(super) fn flag(OptionSpec { key, syntax, range, value, help }: OptionSpec) -> Arg {
    let is_switch = syntax.starts_with(&bool::syntax());
    let default = (!value.is_empty() && value != "false").then(|| format!("default: {value}"));
    let remarks: Vec<_> = default.into_iter().chain((!range.is_empty()).then_some(range)).collect();
    let help = if remarks.is_empty() { help } else { format!("{help} [{}]", remarks.join("; ")) };
    let short = [("reduced-size", 'r'), ("step-size", 's')].into_iter().find(|(long, _)| *long == key);
    let action = if syntax == Vec::<String>::syntax() { ArgAction::Append } else { ArgAction::Set };
    let syntax = match key.as_str() {
        "label" | "group" | "time" | "weight" | "forged" => "COLUMN".into(),
        "labels" | "groups" => "FILE".into(),
        "positive" => "LABEL".into(),
        _ => syntax,
    };
    let flag = Arg::new(&key).long(key).short(short.map(|(_, short)| short)).value_name(syntax);
    let flag = flag.help(help).action(action);
    if is_switch {
        flag.num_args(0..=1).require_equals(true).default_missing_value("true")
    } else {
        flag.allow_negative_numbers(true)
    }
}

/// `options`, changed by the flags that were given.
pub(super) fn apply<O: Options>(matches: &ArgMatches, mut options: O) -> Result<O> {
    for OptionSpec { key, .. } in options.specs() {
        if let Some(values) = matches.get_many::<String>(&key) {
            options.set(&key, &values.map(String::as_str).collect::<Vec<_>>().join(","))?;
        }
    }
    Ok(options)
}

pub(super) fn parse<O: Options>(matches: &ArgMatches) -> Result<O> {
    apply(matches, O::default())
}

/// A required path, given by position.
pub(super) fn operand(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).value_parser(value_parser!(PathBuf)).required(true).help(help)
}

pub(super) fn file(name: &'static str, help: &'static str) -> Arg {
    operand(name, help).required(false).long(name).value_name("FILE")
}

pub(super) fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

pub(super) fn top(help: &'static str) -> Arg {
    let at_least_one = clap::builder::RangedU64ValueParser::<usize>::new().range(1..);
    Arg::new("top").long("top").short('k').value_name("K").value_parser(at_least_one).help(help)
}

pub(super) fn top_count(matches: &ArgMatches) -> usize {
    matches.get_one("top").copied().unwrap_or(1)
}

/// The path that was given, if the command has such an argument.
pub(super) fn optional_path<'a>(matches: &'a ArgMatches, name: &str) -> Option<&'a Path> {
    matches.try_get_one::<PathBuf>(name).ok()?.map(PathBuf::as_path)
}

/// A path that the parser insists on.
pub(super) fn path<'a>(matches: &'a ArgMatches, name: &str) -> &'a Path {
    optional_path(matches, name).unwrap_or(Path::new(""))
}
