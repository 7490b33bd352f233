//! Bringing columns to the tournament, a step at a time, within a memory budget.

use rand::RngExt;

use super::job::{Job, Stream};
use crate::Result;
use crate::data::ranker::Ranker;
use crate::data::ranks::Ranked;
use crate::data::{Dataset, copies, shared_ranks};
use crate::error::ensure;
use crate::exec::{Exec, buffer, random};

/// A column in the tournament.
pub(super) struct Entrant {
    /// Its number in the dataset. Numbers past the last column are noise probes.
    pub(super) column: usize,
    /// Its place in the random order in which the columns entered, which breaks ties.
    arrival: usize,
    pub(super) ranked: Ranked,
    /// Whether it must be kept.
    pub(super) is_forced: bool,
    pub(super) score: f64,
    /// Its standardised values, which the adaptive method takes just before its cells are unloaded.
    pub(super) values: Vec<f32>,
}

impl Entrant {
    pub(super) fn best_first(&self, other: &Self) -> std::cmp::Ordering {
        let by_score = other.is_forced.cmp(&self.is_forced).then(other.score.total_cmp(&self.score));
        by_score.then(self.arrival.cmp(&other.arrival))
    }

    #[cfg(test)]
    pub(super) fn for_test(column: usize, score: f64, values: Vec<f32>) -> Self {
        let wide: Vec<f64> = values.iter().copied().map(f64::from).collect();
        let ranked = Exec::inline(|exec| Ranker::default().rank(&wide, false, false, exec)).unwrap();
        Self { column, arrival: column, ranked, is_forced: false, score, values }
    }
}

/// What a method allocates, apart from the raw cells that it loads.
pub(super) struct Memory {
    pub(super) working: usize,
    /// What it needs in place of those cells, once the rounds are over.
    pub(super) afterwards: usize,
}

/// The memory for rounds of `candidates` columns, `step` of them new, apart from their raw cells.
pub(super) fn round_memory(data: &Dataset, candidates: usize, step: usize, exec: &Exec) -> usize {
    /// The program, the readers' buffers and the allocator's slack.
    const BASE: usize = 24_000_000;
    // Ranks, a second copy of their codes, and each thread's buffers for ranking and growing.
    let per_row =
        candidates.saturating_mul(Ranked::bytes_a_row(data.rows()) + 1).saturating_add(400 * exec.threads());
    // The queue of columns, and every round's scores, which the ranking reports.
    let scores =
        data.columns().div_ceil(step).saturating_mul(candidates).saturating_mul(size_of::<(usize, f64)>());
    data.rows().saturating_mul(per_row).saturating_add(scores).saturating_add(32 * data.columns() + BASE)
}

pub(super) struct ColumnLoader<'a> {
    data: &'a Dataset<'a>,
    seed: u64,
    /// The forced columns, and then the others in random order. Each step is ascending, for the reader's sake.
    queue: Vec<usize>,
    forced: usize,
    step: usize,
    /// Where the next step begins in the queue.
    next: usize,
    steps_a_load: usize,
    /// The columns that are in memory, ascending, with their cells, and where they end in the queue.
    loaded: Option<(Vec<usize>, Dataset<'a>, usize)>,
}

impl<'a> ColumnLoader<'a> {
    pub(super) fn new(data: &'a Dataset<'a>, job: &Job, step: usize, memory: Memory) -> Result<Self> {
        let Memory { working, afterwards } = memory;
        let mut is_free = buffer::filled(true, data.columns() + job.probes)?;
        job.forced.iter().chain(&job.excluded).for_each(|&column| is_free[column] = false);
        let shuffled = random::permutation(&mut job.stream(Stream::Columns, &[]), is_free.len())?;
        let mut queue = buffer::collect(
            job.forced.iter().copied().chain(shuffled.into_iter().filter(|&column| is_free[column])),
        )?;
        let (forced, step) = (job.forced.len(), step.min(queue.len()));
        queue[forced..].chunks_mut(step).for_each(<[usize]>::sort_unstable);

        let step_bytes = data.store().map_or(0, |store| store.cell_size() * data.rows() * step);
        let (needed, allowed) = (working.saturating_add(step_bytes.max(afterwards)), job.max_memory);
        ensure!(
            needed <= allowed,
            Resources,
            "the screen needs {} MB, but max-memory is {} MB; raise it, or change step-size or reduced-size",
            needed.div_ceil(1_000_000),
            allowed / 1_000_000
        );
        let steps_a_load = match data.store() {
            Some(_) if data.shares_ranks() => usize::MAX,
            Some(_) if data.is_stored_by_rows() => (allowed - working) / step_bytes,
            Some(_) => 1,
            None => usize::MAX,
        };
        Ok(Self { data, seed: job.seed, queue, forced, step, next: 0, steps_a_load, loaded: None })
    }

    pub(super) fn rounds(&self) -> usize {
        (self.queue.len() - self.forced).div_ceil(self.step).max(1)
    }

    /// Whether rows may be copies of each other: nobody has looked yet, and some agree in every loaded column.
    pub(super) fn may_hold_copies(&mut self, exec: &Exec) -> Result<bool> {
        if self.data.are_copies_known() {
            return Ok(false);
        }
        copies::has_identical_rows(self.load(exec)?, exec)
    }

    /// The columns in memory, which include the next step's.
    fn load(&mut self, exec: &Exec) -> Result<&Dataset<'a>> {
        let loaded = match self.loaded.take().filter(|&(.., end)| end > self.next) {
            Some(loaded) => loaded,
            None => {
                let end = self.end_after(self.steps_a_load);
                let mut columns = self.real(&self.queue[self.next..end])?;
                columns.sort_unstable();
                let cells = self.data.select_columns(&columns)?;
                // With shared ranks, only the finalists' cells are read.
                (columns, if cells.shares_ranks() { cells } else { cells.resident(exec)? }, end)
            }
        };
        Ok(&self.loaded.insert(loaded).1)
    }

    /// The place in the queue after this many more steps.
    fn end_after(&self, steps: usize) -> usize {
        self.next.max(self.forced).saturating_add(steps.saturating_mul(self.step)).min(self.queue.len())
    }

    /// Those of `columns` that are no probes.
    fn real(&self, columns: &[usize]) -> Result<Vec<usize>> {
        buffer::collect(columns.iter().copied().filter(|&column| column < self.data.columns()))
    }

    /// The next round's new columns, in random order.
    pub(super) fn next_step(&mut self, exec: &Exec) -> Result<Vec<Entrant>> {
        self.load(exec)?;
        let start = self.next;
        self.next = self.end_after(1);

        let step = &self.queue[start..self.next];
        let columns = self.real(step)?;
        let mut ranked = shared_ranks::ranks(&self.cells(&columns)?, exec)?.into_iter();
        let mut candidates = buffer::with_capacity(step.len())?;
        for (place, &column) in (start..).zip(step) {
            let ranked = match (column < self.data.columns()).then(|| ranked.next()).flatten() {
                Some(ranked) => ranked,
                None => Ranker::default().rank(&self.probe(column)?, false, false, exec)?,
            };
            candidates.push(Entrant {
                column,
                arrival: 0,
                ranked,
                is_forced: place < self.forced,
                score: 0.0,
                values: Vec::new(),
            });
        }
        let mut random = random::stream(self.seed, &[Stream::Step as u64, start as u64]);
        rand::seq::SliceRandom::shuffle(&mut candidates[self.forced.saturating_sub(start)..], &mut random);
        candidates.iter_mut().zip(start..).for_each(|(candidate, place)| candidate.arrival = place);
        Ok(candidates)
    }

    /// Whether the cells that are loaded will not be by the next step.
    pub(super) fn is_used_up(&self) -> bool {
        self.loaded.as_ref().is_none_or(|&(.., end)| end == self.next)
    }

    /// Some of the real columns that are loaded.
    pub(super) fn cells(&self, columns: &[usize]) -> Result<Dataset<'a>> {
        let (loaded, cells, _) = self.loaded.as_ref().expect("a step has been loaded");
        let places = columns.iter().map(|column| loaded.partition_point(|other| other < column));
        cells.select_columns(&buffer::collect(places)?)
    }

    /// The values of a noise probe.
    pub(super) fn probe(&self, column: usize) -> Result<Vec<f64>> {
        let mut random = random::stream(self.seed, &[Stream::Probe as u64, column as u64]);
        buffer::collect((0..self.data.rows()).map(|_| random.random()))
    }
}
