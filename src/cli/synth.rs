//! `rfms synth`: generated data, with the truth about its columns.

use clap::{ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::{console, files, output};
use crate::error::ensure;
use crate::exec::buffer;
use crate::io::Headings;
use crate::synth::{SynthOptions, synth};
use crate::{Dataset, Result};

const LABEL: &str = "label";

pub(super) fn command() -> Command {
    Command::new("synth")
        .about("Generate data with many classes and many weak, overlapping features")
        .arg(flags::operand("OUTPUT", "The file to write: .csv, .tsv, .npy, .npz or .h5"))
        .arg(flags::file("test-output", "Put the last quarter of each class's rows here instead"))
        .arg(flags::file("usefulness", "Write each column's true usefulness as CSV"))
        .arg(flags::switch(
            "paper",
            "Start from the settings of the RFMS paper's data, not the defaults below",
        ))
        .options(&SynthOptions::default())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let start = if matches.get_flag("paper") { SynthOptions::paper() } else { SynthOptions::default() };
    let options = flags::apply(matches, start)?;
    let datasets = files::datasets(matches, &["OUTPUT", "test-output"])?;
    files::check_outputs(matches, &[datasets, files::given(matches, &["usefulness"])].concat())?;

    let generated = synth(&options, &console::monitor())?;
    let mut data = generated.dataset;
    if let Some(path) = flags::optional_path(matches, "test-output") {
        let test;
        (data, test) = hold_out(&data, &options)?;
        files::write_dataset(path, &test, Headings::new(LABEL), options.run.threads)?;
    }
    files::write_dataset(flags::path(matches, "OUTPUT"), &data, Headings::new(LABEL), options.run.threads)?;
    let Some(path) = flags::optional_path(matches, "usefulness") else { return Ok(()) };
    output::save(path, |out| {
        out.cell("column,usefulness").end()?;
        generated
            .usefulness
            .iter()
            .enumerate()
            .try_for_each(|(column, &it)| out.count(column).number(it).end())
    })
}

/// The first three quarters of each class's rows, and the last.
pub(super) fn hold_out<'a>(data: &Dataset<'a>, options: &SynthOptions) -> Result<(Dataset<'a>, Dataset<'a>)> {
    let each = options.n_samples_per_class;
    ensure!(each > 1, Option, "holding out test rows needs an n-samples-per-class of at least 2");
    let part = |is_test: bool| {
        data.select_rows(&buffer::collect(
            (0..data.rows()).filter(|row| (row % each >= each * 3 / 4) == is_test),
        )?)
    };
    Ok((part(false)?, part(true)?))
}
