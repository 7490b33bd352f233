//! One ranking of a given size, by either method.

use super::job::Job;
use super::{Method, Ranking, adaptive, paper};
use crate::Result;
use crate::data::Dataset;
use crate::exec::{Exec, buffer};

/// The best `size` columns by the job's method, with the probes taken out.
pub(super) fn rank(data: &Dataset, size: usize, job: &Job, exec: &Exec) -> Result<Ranking> {
    let size = size.max(job.forced.len()).min(data.columns());
    let mut ranking = match job.method {
        Method::Paper => paper::screen(data, size, job, exec)?,
        Method::Adaptive => adaptive::screen(data, size, job, exec)?,
    };
    let probes = ranking.kept.iter().enumerate().filter(|(_, kept)| kept.column >= data.columns());
    ranking.probes = buffer::collect(probes.enumerate().map(|(earlier, (place, _))| place - earlier))?;
    ranking.kept.retain(|kept| kept.column < data.columns());
    if ranking.kept.is_empty() {
        ranking.notes.push("Nothing was found: no column varies with the class.".into());
    }
    Ok(ranking)
}
