//! `rfms predict`: a label for each row.

use clap::{ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::{console, input, output, rates};
use crate::exec::buffer;
use crate::io::{Expected, ReadOptions};
use crate::model::Guess;
use crate::{Model, Result, Rows};

/// Rows are predicted and printed in parts of about this many inputs and results.
const PART_VALUES: usize = 8_000_000;
/// Up to this many needed columns, rows without any value are noted unasked.
const MOST_COUNTED_COLUMNS: usize = 1000;

pub(super) fn command() -> Command {
    Command::new("predict")
        .about("Print each row's label and its probability")
        .arg(input::model_operand())
        .arg(input::operand())
        .arg(flags::switch("probabilities", "Add a column for each class's probability"))
        .arg(flags::switch("missing", "Add a column for the share of the model's columns that a row lacks"))
        .arg(flags::top("Print the label and the next most probable classes, K in all"))
        .arg(input::needed_only())
        .options(&ReadOptions::default())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    input::refuse_for_single_rows(matches, "predict")?;
    let options: ReadOptions = flags::parse(matches)?;
    let model = Model::load(flags::path(matches, "MODEL"))?;
    let data = input::for_model(
        matches,
        flags::path(matches, "INPUT"),
        &model,
        Expected::to_predict(&model),
        &options,
    )?;
    let labels = rates::labels(&model);
    let top = flags::top_count(matches).min(labels.len());
    let shown = if matches.get_flag("probabilities") { labels.len() } else { 0 };
    let part_rows = PART_VALUES.div_ceil(model.inputs().columns().len() + 2 * top + shown);

    let (shows_missing, mut blank_rows) = (matches.get_flag("missing"), 0);

    for first in (0..data.rows()).step_by(part_rows) {
        let part = data.select_rows(&buffer::collect(first..data.rows().min(first + part_rows))?)?;
        let (guesses, probabilities) = predict(&model, Rows::Table(&part), top, shown > 0, options.threads)?;
        // On wide data, prediction may read far fewer columns than this would.
        let is_counted = shows_missing || model.inputs().columns().len() <= MOST_COUNTED_COLUMNS;
        let missing =
            if is_counted { model.inputs().missing_shares(Rows::Table(&part))? } else { Vec::new() };
        blank_rows += missing.iter().filter(|&&share| share == 1.0).count();
        output::print(|out| {
            if first == 0 {
                out.cell("label,probability");
                (2..=top).for_each(|place| _ = out.cell(&format!("label_{place},probability_{place}")));
                labels[..shown].iter().for_each(|label| _ = out.text(&format!("p_{label}")));
                if shows_missing {
                    out.cell("missing");
                }
                out.end()?;
            }
            guesses.chunks(top).enumerate().try_for_each(|(row, guesses)| {
                guesses.iter().for_each(|it| _ = out.text(&labels[it.class as usize]).number(it.probability));
                probabilities[row * shown..][..shown].iter().for_each(|&it| _ = out.number(it));
                if shows_missing {
                    out.number(missing[row]);
                }
                out.end()
            })
        })?;
    }
    if blank_rows > 0 {
        console::note(&format!(
            "{blank_rows} of the rows have no value in any column that the model needs; see --missing"
        ));
    }
    Ok(())
}

/// Each row's `top` guesses and, if `all` are wanted, its probabilities.
fn predict(
    model: &Model,
    rows: Rows,
    top: usize,
    all: bool,
    threads: usize,
) -> Result<(Vec<Guess>, Vec<f64>)> {
    if !all {
        return Ok((model.top(rows, top, threads, &console::monitor())?, Vec::new()));
    }
    let probabilities = model.probabilities(rows, threads, &console::monitor())?;
    let mut guesses = buffer::table(rows.count(), top)?;
    for (row, guesses) in probabilities.chunks(model.classes().count()).zip(guesses.chunks_mut(top)) {
        model.top_of(row, guesses)?;
    }
    Ok((guesses, probabilities))
}
