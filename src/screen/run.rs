//! A whole screen: the ranking, its size, and the evidence for it.

use super::constants::{MOST_KEPT, MOST_ROWS};
use super::job::Job;
use super::loader::Memory;
use super::method::rank;
use super::{Method, Ranking, ScreenOptions, adaptive, curve, paper, rows, size, stability};
use crate::data::{Dataset, dependence, shared_ranks};
use crate::error::fail;
use crate::exec::Exec;
use crate::options::Options;
use crate::{Monitor, Result};

/// Picks the columns of `data` that tell its classes apart, best first.
pub fn screen(data: &Dataset, options: &ScreenOptions, monitor: &Monitor) -> Result<Ranking> {
    Exec::run(options.run.threads, work(data), monitor, |exec| screen_within(data, options, exec))
}

/// A rough count of the elementary steps that screening `data` takes.
pub(crate) fn work(data: &Dataset) -> usize {
    data.size().saturating_mul(200)
}

/// For a job that screens several subsets of `data`: ranks its columns once, if `max-memory` has room for that.
pub(crate) fn share_ranks<'a>(
    data: Dataset<'a>,
    options: &ScreenOptions,
    exec: &Exec,
) -> Result<Dataset<'a>> {
    if data.shares_ranks() {
        return Ok(data);
    }
    let job = Job::new(&data, options)?;
    let size = options.reduced_size.unwrap_or(MOST_KEPT).min(data.columns());
    let Memory { working, afterwards } = match job.method {
        Method::Paper => paper::memory(&data, size, &job, exec),
        // Each screen of more rows takes a small sample of them.
        Method::Adaptive if data.rows() > 2 * MOST_ROWS => return Ok(data),
        Method::Adaptive => adaptive::memory(&data, size, &job, exec)?,
    };
    let needed = shared_ranks::memory(&data).saturating_add(working).saturating_add(afterwards);
    if needed > job.max_memory {
        return Ok(data);
    }
    shared_ranks::shared(&data, &job.excluded, exec)
}

/// A screen, as a part of a larger job.
pub(crate) fn screen_within(data: &Dataset, options: &ScreenOptions, exec: &Exec) -> Result<Ranking> {
    options.validate()?;
    let data = data.learnable()?;
    let labels = data.required_labels()?;
    if labels.indexes().iter().all(|&class| class == labels.indexes()[0]) {
        let label = labels.classes().name(labels.indexes()[0] as usize);
        fail!(Data, "every row is of one class, '{label}', so no column can tell classes apart");
    }
    let job = Job::new(&data, options)?;
    let divides_rows = options.curve
        || options.stability > 0
        || options.reduced_size.is_none() && job.method == Method::Adaptive;
    // Shared ranks keep the cells at hand for the check. A sample of the rows would hide how they depend on each other.
    let data = if divides_rows {
        dependence::examined(&share_ranks(data, options, exec)?, &job.excluded, exec)?
    } else {
        data
    };
    if divides_rows {
        data.refuse_derived("the screen's estimate of how many columns help", "screen")?;
    }
    let (data, size) = match job.method {
        Method::Paper => (data, options.reduced_size.or(Some(paper::REDUCED_SIZE))),
        Method::Adaptive => (rows::working_sample(&data, &job)?, options.reduced_size),
    };
    // A plain screen looks for copies in the columns that it loads anyway. One that divides rows must know first.
    let data = if divides_rows || data.are_copies_known() { job.distinct_rows(&data, exec)? } else { data };
    let data = if divides_rows { share_ranks(data, options, exec)? } else { data };

    let mut ranking = match size {
        Some(size) if options.curve => Ranking {
            curve: curve::measure(&data, size, &job, exec)?.points,
            ..rank(&data, size, &job, exec)?
        },
        Some(size) => rank(&data, size, &job, exec)?,
        None => size::rank_as_many_as_help(&data, &job, exec)?,
    };
    if options.stability > 0 {
        stability::measure(&mut ranking.kept, &data, options.stability, &job, exec)?;
    }
    Ok(ranking)
}
