//! Screening: a tournament of forests that picks the few original columns worth computing.

mod adaptive;
mod feed;
mod noise;
mod options;
mod paper;
mod race;
mod ranking;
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

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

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
    let mut ranking = match options.setup.method {
        Method::Paper => {
            paper::screen(&data, options.reduced_size.unwrap_or(paper::REDUCED_SIZE), &job, exec)?
        }
        Method::Adaptive => adaptive::screen(&data, options.reduced_size.unwrap_or(500), &job, exec)?,
    };
    Ok(ranking)
}

/// A screen's options, checked against its data.
#[derive(Clone)]
struct Job {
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
}

impl Job {
    fn new(data: &Dataset, options: &ScreenOptions) -> Result<Self> {
        let ScreenSetup { step_size, score, keep, exclude, max_memory, .. } = &options.setup;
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

    fn stream(&self, purpose: Stream, place: &[usize]) -> Random {
        let path: Vec<u64> = [purpose as usize].iter().chain(place).map(|&step| step as u64).collect();
        random::stream(self.seed, &path)
    }
}

/// The memory for a round of `entrants` columns, apart from their raw cells.
fn working_memory(data: &Dataset, entrants: usize, exec: &Exec) -> usize {
    let rank_bytes = if data.rows() > 1 << 16 { 4 } else { 2 };
    // Ranks, their codes by column and by row, and each thread's buffers for ranking and growing.
    let per_row = entrants.saturating_mul(rank_bytes + 2).saturating_add(300 * exec.threads());
    data.rows().saturating_mul(per_row).saturating_add(100 * data.columns())
}
