//! The rows that an adaptive screen works on.

use rand::seq::SliceRandom;

use super::constants::{FEWEST_ROWS_PER_CLASS, MOST_ROWS};
use super::job::{Job, Stream};
use crate::Result;
use crate::data::Dataset;
use crate::exec::buffer;

/// All of `data` or, if that is more than it takes to judge a column, a sample. The largest classes
/// give up rows first, so a rare class keeps all of its own; then whole classes are left out.
pub(super) fn working_sample<'a>(data: &Dataset<'a>, job: &Job) -> Result<Dataset<'a>> {
    if data.rows() <= MOST_ROWS {
        return Ok(data.clone());
    }
    let mut random = job.stream(Stream::Rows, &[]);
    let mut classes = data.required_labels()?.members()?;
    classes.shuffle(&mut random);
    let rows_at = |quota: usize| classes.iter().map(|rows| rows.len().min(quota)).sum::<usize>();
    let quotas = buffer::collect(FEWEST_ROWS_PER_CLASS..=MOST_ROWS)?;
    let quota = quotas[quotas.partition_point(|&quota| rows_at(quota) <= MOST_ROWS).saturating_sub(1)];

    let mut sample = buffer::with_capacity(MOST_ROWS)?;
    for rows in &mut classes {
        if sample.len() + rows.len().min(quota) > MOST_ROWS {
            break;
        }
        sample.extend_from_slice(rows.partial_shuffle(&mut random, quota).0);
    }
    sample.sort_unstable();
    data.select_rows(&sample)
}
