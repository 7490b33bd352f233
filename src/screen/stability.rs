//! How often a column is chosen again on other rows (stability selection: Meinshausen and Bühlmann, 2010).

use std::collections::HashSet;

use super::Kept;
use super::job::{Job, Stream};
use super::method::rank;
use crate::Result;
use crate::data::{Dataset, Folds};
use crate::exec::Exec;

/// Screens `resamples` halves of the rows. Which of several near-copies wins is chance, so any of them counts.
pub(super) fn measure(
    kept: &mut [Kept],
    data: &Dataset,
    resamples: usize,
    job: &Job,
    exec: &Exec,
) -> Result<()> {
    if kept.is_empty() {
        return Ok(());
    }
    for resample in 0..resamples {
        // Both halves of each division are used.
        let (half, _) =
            Folds::new(data, 2, &mut job.stream(Stream::Rows, &[resample / 2]))?.split(resample % 2)?;
        let part = job.for_part(Stream::Resample, resample);
        let ranking = rank(&data.select_rows(&half)?, kept.len(), &part, exec)?;
        let chosen: HashSet<usize> = ranking.columns().into_iter().collect();
        for Kept { column, stands_for, stability, .. } in kept.iter_mut() {
            let is_chosen = chosen.contains(column) || stands_for.iter().any(|copy| chosen.contains(copy));
            *stability.get_or_insert(0.0) += f64::from(u8::from(is_chosen));
        }
    }
    for times in kept.iter_mut().flat_map(|kept| &mut kept.stability) {
        *times /= resamples as f64;
    }
    Ok(())
}
