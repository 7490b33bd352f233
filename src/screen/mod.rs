//! Screening: a tournament of forests that picks the few original columns worth computing.

mod adaptive;
mod curve;
mod feed;
mod linear;
mod noise;
mod options;
mod order;
mod paper;
mod race;
mod ranking;
mod rows;
mod size;
mod stability;
mod tally;

pub use options::{Method, Score, ScreenOptions, ScreenSetup};
pub use ranking::{CurvePoint, Kept, Ranking, Round};

use crate::data::Dataset;
use crate::error::{ensure, fail};
use crate::exec::random::{self, Random};
use crate::exec::{Exec, buffer};
use crate::options::{Count, Options, RunOptions};
use crate::tree::GrowthOptions;
use crate::{Error, Monitor, Result};

/// Picks the columns of `data` that tell its classes apart, best first.
pub fn screen(data: &Dataset, options: &ScreenOptions, monitor: &Monitor) -> Result<Ranking> {
    Exec::run(options.run.threads, data.size().saturating_mul(200), monitor, |exec| run(data, options, exec))
}

/// The columns that a screen inside training keeps.
pub(crate) fn columns_for_training(
    data: &Dataset,
    size: Count,
    setup: &ScreenSetup,
    seed: u64,
    exec: &Exec,
) -> Result<Vec<usize>> {
    let options = ScreenOptions {
        reduced_size: if let Count::Exactly(size) = size { Some(size) } else { None },
        setup: setup.clone(),
        run: RunOptions { random_seed: seed, ..RunOptions::default() },
        ..ScreenOptions::default()
    };
    Ok(run(data, &options, exec)?.columns())
}

fn run(data: &Dataset, options: &ScreenOptions, exec: &Exec) -> Result<Ranking> {
    options.validate()?;
    let data = data.learnable()?;
    let labels = data.required_labels()?;
    if labels.indexes().iter().all(|&class| class == labels.indexes()[0]) {
        let label = labels.classes().name(labels.indexes()[0] as usize);
        fail!(Data, "every row is of one class, '{label}', so no column can tell classes apart");
    }
    let job = Job::new(&data, options)?;
    let (data, size) = match job.method {
        Method::Paper => (data, options.reduced_size.or(Some(paper::REDUCED_SIZE))),
        Method::Adaptive => (rows::working_sample(&data, &job)?, options.reduced_size),
    };

    let mut ranking = match size {
        Some(size) if options.curve => {
            Ranking { curve: curve::measure(&data, size, &job, exec)?.points, ..job.rank(&data, size, exec)? }
        }
        Some(size) => job.rank(&data, size, exec)?,
        None => size::rank_as_many_as_help(&data, &job, exec)?,
    };
    if options.stability > 0 {
        stability::measure(&mut ranking.kept, &data, options.stability, &job, exec)?;
    }
    Ok(ranking)
}

/// A screen's options, checked against its data.
#[derive(Clone)]
struct Job {
    method: Method,
    seed: u64,
    step: Option<usize>,
    score: Option<Score>,
    growth: GrowthOptions,
    forced: Vec<usize>,
    excluded: Vec<usize>,
    probes: usize,
    max_memory: usize,
}

/// The uses of randomness in a screen, each with streams of its own.
#[derive(Clone, Copy)]
enum Stream {
    Columns,
    Step,
    Probe,
    Tree,
    Shadows,
    Rows,
    Folds,
    Resample,
    Lots,
}

impl Job {
    fn new(data: &Dataset, options: &ScreenOptions) -> Result<Self> {
        let ScreenSetup { method, step_size, score, keep, exclude, max_memory } = &options.setup;
        let mut is_listed = buffer::filled(false, data.columns())?;
        let mut find = |option: &str, names: &[String]| -> Result<Vec<usize>> {
            let columns =
                data.schema().find_all(names).map_err(|cause| Error::Option(format!("{option}: {cause}")))?;
            for (&column, name) in columns.iter().zip(names) {
                ensure!(
                    !std::mem::replace(&mut is_listed[column], true),
                    Option,
                    "keep and exclude list column '{name}' twice"
                );
            }
            Ok(columns)
        };
        let (forced, excluded) = (find("keep", keep)?, find("exclude", exclude)?);
        ensure!(excluded.len() < data.columns(), Option, "exclude leaves no column to screen");
        if let Some(size) = options.reduced_size {
            ensure!(
                forced.len() <= size,
                Option,
                "keep lists {} columns, but reduced-size is {size}",
                forced.len()
            );
        }
        Ok(Self {
            method: *method,
            seed: options.run.random_seed,
            step: *step_size,
            score: *score,
            growth: options.growth.clone(),
            forced,
            excluded,
            probes: options.random_features,
            max_memory: usize::try_from(max_memory.0).unwrap_or(usize::MAX),
        })
    }

    /// The best `size` columns by the job's method, with the probes taken out.
    fn rank(&self, data: &Dataset, size: usize, exec: &Exec) -> Result<Ranking> {
        let size = size.max(self.forced.len()).min(data.columns());
        let mut ranking = match self.method {
            Method::Paper => paper::screen(data, size, self, exec)?,
            Method::Adaptive => adaptive::screen(data, size, self, exec)?,
        };
        let probes = ranking.kept.iter().enumerate().filter(|(_, kept)| kept.column >= data.columns());
        ranking.probes = buffer::collect(probes.enumerate().map(|(earlier, (place, _))| place - earlier))?;
        ranking.kept.retain(|kept| kept.column < data.columns());
        if ranking.kept.is_empty() {
            ranking.notes.push("Nothing was found: no column varies with the class.".into());
        }
        Ok(ranking)
    }

    /// The same job for a part of the rows, with randomness of its own and no probes.
    fn for_part(&self, purpose: Stream, part: usize) -> Self {
        Self { seed: rand::Rng::next_u64(&mut self.stream(purpose, &[part])), probes: 0, ..self.clone() }
    }

    fn stream(&self, purpose: Stream, place: &[usize]) -> Random {
        let path: Vec<u64> = [purpose as usize].iter().chain(place).map(|&step| step as u64).collect();
        random::stream(self.seed, &path)
    }
}

/// How many of `ranked` it takes to hold `size` of the `real` columns. Probes do not take their places.
fn places_for(size: usize, ranked: impl Iterator<Item = usize>, real: usize) -> usize {
    ranked
        .enumerate()
        .filter(|&(_, column)| column < real)
        .nth(size - 1)
        .map_or(usize::MAX, |(place, _)| place + 1)
}
