//! What every part of a screen needs to know.

use super::{Method, Score, ScreenOptions, ScreenSetup};
use crate::Result;
use crate::data::{Dataset, copies};
use crate::error::ensure;
use crate::exec::random::{self, Random};
use crate::exec::{Exec, buffer};
use crate::tree::GrowthOptions;

/// A screen's options, checked against its data.
#[derive(Clone)]
pub(super) struct Job {
    pub(super) method: Method,
    pub(super) seed: u64,
    pub(super) step: Option<usize>,
    pub(super) score: Option<Score>,
    pub(super) growth: GrowthOptions,
    pub(super) forced: Vec<usize>,
    pub(super) excluded: Vec<usize>,
    pub(super) probes: usize,
    pub(super) max_memory: usize,
}

/// The uses of randomness in a screen, each with streams of its own.
#[derive(Clone, Copy)]
pub(super) enum Stream {
    Columns,
    Step,
    Probe,
    Tree,
    Shadows,
    Rows,
    Folds,
    Resample,
    Fill,
    Layout,
}

impl Job {
    pub(super) fn new(data: &Dataset, options: &ScreenOptions) -> Result<Self> {
        let ScreenSetup { method, step_size, score, keep, exclude, max_memory, .. } = &options.setup;
        let mut is_listed = buffer::filled(false, data.columns())?;
        let mut find = |option: &str, names: &[String]| -> Result<Vec<usize>> {
            let columns = data.find_columns(option, names)?;
            for &column in &columns {
                ensure!(
                    !std::mem::replace(&mut is_listed[column], true),
                    Option,
                    "keep and exclude list column '{}' twice",
                    data.schema().name(column)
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
                "keep lists {} columns, but the screen keeps only {size}",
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

    /// `data` with each set of copies counted once. A chance likeness to the labels would otherwise count several times.
    pub(super) fn distinct_rows<'a>(&self, data: &Dataset<'a>, exec: &Exec) -> Result<Dataset<'a>> {
        copies::removed(&copies::marked(data, &self.excluded, exec)?)
    }

    /// The same job for a part of the rows, with randomness of its own and no probes.
    pub(super) fn for_part(&self, purpose: Stream, part: usize) -> Self {
        Self { seed: rand::Rng::next_u64(&mut self.stream(purpose, &[part])), probes: 0, ..self.clone() }
    }

    pub(super) fn stream(&self, purpose: Stream, place: &[usize]) -> Random {
        let path: Vec<u64> = [purpose as usize].iter().chain(place).map(|&step| step as u64).collect();
        random::stream(self.seed, &path)
    }
}
