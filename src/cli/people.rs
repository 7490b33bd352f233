//! What the commands on a gallery share.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Command};

use super::flags::{self, WithOptions};
use super::{console, files, input};
use crate::error::fail;
use crate::exec::buffer;
use crate::io::{Expected, ReadOptions};
use crate::matcher::{Gallery, GalleryOptions, Matcher};
use crate::model::Inputs;
use crate::report::percent;
use crate::store::{self, Kind, Lock};
use crate::{Dataset, Error, Labels, Matrix, Model, Order, Result, Rows};

/// A command whose first operands are a model and a gallery.
pub(super) fn command(name: &'static str, about: &'static str) -> Command {
    Command::new(name)
        .about(about)
        .arg(matcher_operand())
        .arg(flags::operand("GALLERY", "The file of enrolled people"))
}

pub(super) fn matcher_operand() -> Arg {
    input::model_operand().help("A model file from train --classifier matcher")
}

pub(super) fn load_matcher(path: &Path) -> Result<(Model, Arc<Matcher>)> {
    let model = Model::load(path)?;
    let Some(matcher) = model.matcher().cloned() else {
        fail!(
            Argument,
            "{} is a classifier; this needs a model from train --classifier matcher",
            path.display()
        );
    };
    Ok((model, matcher))
}

/// Says so if the people of `gallery` imply an FMR far above its target.
pub(super) fn note_implied_fmr(gallery: &Gallery) {
    let implied = gallery.implied_fmr();
    if let Some(fmr) = implied.fmr.filter(|_| implied.is_far_above) {
        let [fmr, target] = [fmr, gallery.options().target_fmr].map(percent);
        console::note(&format!(
            "the gallery's own people imply an FMR of {fmr}, for a target of {target}. Claims must now also stand out \
             from those people, so more true ones fail. If the device or the site is new, run adapt and convert"
        ));
    }
}

/// Adds the rows to read, and the flags about them and about the target rates.
pub(super) fn with_rows(command: Command) -> Command {
    let command = command.arg(input::operand()).arg(input::needed_only());
    command.options(&GalleryOptions::default()).options(&ReadOptions::default())
}

/// The id under which a template, which holds none, is matched.
pub(super) const TEMPLATE_ID: &str = "template";

pub(super) fn id_flag(help: &'static str) -> Arg {
    Arg::new("id").long("id").value_name("ID").allow_negative_numbers(true).help(help)
}

/// The matcher that a command was given, and through it the gallery and the rows.
pub(super) struct GalleryContext<'a> {
    matches: &'a ArgMatches,
    model: Model,
    matcher: Arc<Matcher>,
}

impl<'a> GalleryContext<'a> {
    pub(super) fn open(matches: &'a ArgMatches) -> Result<Self> {
        let (model, matcher) = load_matcher(flags::path(matches, "MODEL"))?;
        Ok(Self { matches, model, matcher })
    }

    pub(super) fn inputs(&self) -> &Inputs {
        self.model.inputs()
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
    pub(super) fn aimed(&self, gallery: Gallery) -> Result<Gallery> {
        gallery.set_options(&flags::apply(self.matches, gallery.options())?)?;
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

    /// The gallery, or one of just the person in a template, with the id that `--id` claims.
    pub(super) fn claimed(&self) -> Result<(Gallery, Option<&'a str>)> {
        let given = self.matches.get_one::<String>("id").map(String::as_str);
        Ok(match self.template_as_gallery(given.unwrap_or(TEMPLATE_ID))? {
            Some(alone) => (alone, given.or(Some(TEMPLATE_ID))),
            None => (self.gallery()?, given),
        })
    }

    /// A gallery of just the person in the template file that stands in the gallery's place, if one does.
    pub(super) fn template_as_gallery(&self, id: &str) -> Result<Option<Gallery>> {
        let path = self.gallery_path();
        if !path.exists() || Kind::of_file(path).map_err(files::naming(path))? != Kind::Template {
            return Ok(None);
        }
        let gallery = self.empty_gallery()?;
        import_template(&gallery, id, path)?;
        Ok(Some(gallery))
    }

    /// The rows of INPUT.
    pub(super) fn input(&self) -> Result<Samples> {
        self.read(flags::path(self.matches, "INPUT"), &flags::parse(self.matches)?)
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
    pub(super) width: usize,
    pub(super) threads: usize,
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

    /// The person whom an attempt that starts at `row` claims to be: `id`, or else its label.
    pub(super) fn claim<'a>(&'a self, id: Option<&'a str>, row: usize) -> Result<Cow<'a, str>> {
        let label = || self.owners().map(|labels| labels.classes().name(labels.indexes()[row] as usize));
        id.map_or_else(label, |id| Ok(id.into()))
    }

    pub(super) fn is_forged(&self, row: usize) -> bool {
        self.data.forged().is_some_and(|marks| marks[row])
    }
}

pub(super) fn import_template(gallery: &Gallery, id: &str, path: &Path) -> Result<()> {
    let template = store::read(path, Kind::Template);
    template.and_then(|bytes| gallery.import_template(id, &bytes)).map_err(files::naming(path))
}

pub(super) fn count(people: usize) -> String {
    if people == 1 { "1 person".into() } else { format!("{people} people") }
}
