//! What the commands on a gallery share.

use std::path::Path;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::output::Output;
use super::{console, input};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::io::{Expected, ReadOptions};
use crate::matcher::{Decision, Gallery, GalleryOptions, Matcher, Threshold};
use crate::store::Lock;
use crate::{Dataset, Error, Labels, Matrix, Model, Order, Result, Rows, Stage};

/// A command whose first operands are a model and a gallery.
pub(super) fn command(name: &'static str, about: &'static str) -> Command {
    let model = input::model_operand().help("A model file from train --classifier matcher");
    Command::new(name).about(about).arg(model).arg(flags::operand("GALLERY", "The file of enrolled people"))
}

/// Adds the rows to read, and the flags about them and about the target rates.
pub(super) fn with_rows(command: Command) -> Command {
    let command = command.arg(input::operand()).arg(input::needed_only());
    command.options(&GalleryOptions::default()).options(&ReadOptions::default())
}

pub(super) fn id_flag(help: &'static str) -> Arg {
    Arg::new("id").long("id").value_name("ID").allow_negative_numbers(true).help(help)
}

/// A model that is a matcher.
pub(super) struct Site<'a> {
    matches: &'a ArgMatches,
    model: Model,
    matcher: Arc<Matcher>,
}

impl<'a> Site<'a> {
    pub(super) fn open(matches: &'a ArgMatches) -> Result<Self> {
        let path = flags::path(matches, "MODEL");
        let model = Model::load(path)?;
        let Some(matcher) = model.matcher().cloned() else {
            fail!(
                Argument,
                "{} is a forest; a gallery needs a model from train --classifier matcher",
                path.display()
            );
        };
        Ok(Self { matches, model, matcher })
    }

    pub(super) fn gallery_path(&self) -> &'a Path {
        flags::path(self.matches, "GALLERY")
    }

    pub(super) fn empty_gallery(&self) -> Result<Gallery> {
        Gallery::new(self.matcher.clone(), &GalleryOptions::default())
    }

    pub(super) fn gallery(&self) -> Result<Gallery> {
        let path = self.gallery_path();
        let gallery = Gallery::load(self.matcher.clone(), path)?;
        console::say(&format!("read {}: {}", path.display(), count(gallery.len())));
        Ok(gallery)
    }

    /// `gallery`, with the target rates that the flags give in place of its own.
    pub(super) fn aimed(&self, mut gallery: Gallery) -> Result<Gallery> {
        gallery.set_options(&flags::apply(self.matches, gallery.options().clone())?)?;
        Ok(gallery)
    }

    /// Keeps other commands from changing the gallery until the result is dropped.
    pub(super) fn lock(&self) -> Result<Lock> {
        let gallery = self.gallery_path();
        Lock::acquire(gallery, || {
            console::note(&format!("waiting for another command that is changing {}", gallery.display()));
        })
    }

    pub(super) fn save(&self, gallery: &Gallery) -> Result<()> {
        console::writing(|| gallery.save(self.gallery_path()))
    }

    /// The rows of INPUT, none of which may lack a value.
    pub(super) fn input(&self) -> Result<Samples> {
        let path = flags::path(self.matches, "INPUT");
        let samples = self.read(path, &flags::parse(self.matches)?)?;
        if let Some(cell) = samples.cells.iter().position(|value| !value.is_finite()) {
            let (inputs, row, order) = (self.model.inputs(), cell / samples.width + 1, cell % samples.width);
            let number = || inputs.columns()[order].to_string();
            let column = inputs.schema().names().map_or_else(number, |names| format!("'{}'", names[order]));
            let file = input::name_of(path);
            fail!(
                Data,
                "{file}: column {column} of data row {row} is missing or infinite; matching needs every value"
            );
        }
        Ok(samples)
    }

    pub(super) fn read(&self, path: &Path, options: &ReadOptions) -> Result<Samples> {
        // The people need not be those that the matcher was trained on.
        let expected = Expected { classes: None, ..Expected::by(&self.model) };
        let data = input::for_model(self.matches, path, &self.model, expected, options)?;
        let cells = self.model.inputs().cells(Rows::Table(&data))?;
        Ok(Samples { cells, width: self.matcher.columns(), data, threads: options.threads })
    }
}

/// Rows as a gallery takes them.
pub(super) struct Samples {
    cells: Vec<f64>,
    width: usize,
    threads: usize,
    /// The rows as they were read.
    pub(super) data: Dataset<'static>,
}

impl Samples {
    fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * self.width..][..self.width]
    }

    pub(super) fn matrix(&self, rows: &[usize]) -> Result<Matrix<'static>> {
        let mut cells = buffer::with_capacity(rows.len() * self.width)?;
        rows.iter().for_each(|&row| cells.extend_from_slice(self.row(row)));
        Matrix::from_vec(cells, rows.len(), self.width, Order::RowMajor)
    }

    /// Whose each row is, for a command that was given no `--id`.
    pub(super) fn owners(&self) -> Result<&Labels> {
        let labels = self.data.labels();
        labels
            .ok_or_else(|| Error::Argument("the rows have no labels to say whose they are; give --id".into()))
    }

    /// The results of `decide` on each row's number and values, each of which meets `people` templates.
    pub(super) fn map<R: Send>(
        &self,
        people: usize,
        decide: impl Fn(usize, &[f64]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let rows = self.data.rows();
        Exec::run(
            self.threads,
            rows.saturating_mul(10 * (self.width + people)),
            &console::monitor(),
            |exec| {
                exec.stage(Stage::Predicting, rows)?;
                exec.map(rows, || Ok(()), |(), row| exec.advance(1).and_then(|()| decide(row, self.row(row))))
            },
        )
    }
}

pub(super) fn count(people: usize) -> String {
    if people == 1 { "1 person".into() } else { format!("{people} people") }
}

/// The header over what [`write_decision`] writes.
pub(super) const DECISION_HEADER: &str = "row,id,accepted,score,threshold";

pub(super) fn write_decision(out: &mut Output, row: usize, id: &str, decision: &Decision) -> Result<()> {
    let accepted = if decision.accepted { "true" } else { "false" };
    out.count(row + 1).text(id).cell(accepted).number(decision.score).number(decision.threshold.score).end()
}

/// What to tell the user about a threshold that rests on too few people.
pub(super) fn doubt(job: &str, threshold: &Threshold) -> Option<String> {
    let Threshold { people, people_needed, .. } = threshold;
    (!threshold.is_measured()).then(|| {
        format!(
            "The threshold of {job} is extrapolated, not measured: its rate takes {people_needed} held-out people \
             to measure, and there were {people}."
        )
    })
}

pub(super) fn note_first_doubt<'a>(job: &str, mut decisions: impl Iterator<Item = &'a Decision>) {
    decisions.find_map(|decision| doubt(job, &decision.threshold)).inspect(|doubt| console::note(doubt));
}

pub(super) fn require_enrolled(gallery: &Gallery, id: &str) -> Result<()> {
    ensure!(gallery.contains(id), Data, "nobody is enrolled as '{id}'");
    Ok(())
}
