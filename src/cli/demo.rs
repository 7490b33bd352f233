//! `rfms demo`: the whole job on generated data.

use std::time::Instant;

use clap::{Arg, ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::{console, output, synth};
use crate::evaluate::{Classifier, evaluate_on};
use crate::report::{Table, percent};
use crate::synth::SynthOptions;
use crate::{Options, Result, ScreenOptions, TrainOptions};

pub(super) fn command() -> Command {
    let size = Arg::new("size").short('r').long("reduced-size").value_name("N").default_value("500");
    Command::new("demo")
        .about("Generate data like the RFMS paper's, screen it, train, and print accuracy and times")
        .arg(size.help("The number of columns to keep"))
        .options(&SynthOptions::paper())
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let shape = flags::apply(matches, SynthOptions::paper())?;
    let mut screening = ScreenOptions { run: shape.run.clone(), ..ScreenOptions::default() };
    matches.get_one::<String>("size").map_or(Ok(()), |size| screening.set("reduced-size", size))?;
    let (monitor, mut clock) = (console::monitor(), Instant::now());
    let mut table = Table::new(&["step", "columns", "test accuracy", "seconds"]);
    let mut record = |step: &str, columns: usize, accuracy: Option<f64>| {
        let seconds = format!("{:.2}", std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64());
        table.rows.push(vec![
            step.into(),
            columns.to_string(),
            accuracy.map_or("-".into(), percent),
            seconds,
        ]);
    };

    let data = crate::synth::synth(&shape, &monitor)?.dataset;
    let (training, test) = synth::hold_out(&data, &shape)?;
    record("generate", data.columns(), None);
    console::say(&format!(
        "generated {} training rows and {} test rows: {} columns, {} classes",
        training.rows(),
        test.rows(),
        data.columns(),
        shape.n_classes
    ));

    let ranking = crate::screen(&training, &screening, &monitor)?;
    let columns = ranking.columns();
    record("screen", columns.len(), None);
    console::notes(&ranking.notes);
    for (step, classifier) in [("lda", Classifier::Lda), ("forest", Classifier::Forest)] {
        let options = TrainOptions { classifier, run: shape.run.clone(), ..TrainOptions::default() };
        let evaluation = evaluate_on(&training, Some(&columns), &test, &options, &monitor)?;
        record(step, columns.len(), Some(evaluation.rates.accuracy));
    }
    output::print_text(&format!(
        "{}\nGuessing gives {}.",
        table.text(),
        percent(1.0 / shape.n_classes as f64)
    ))
}
