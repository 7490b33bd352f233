//! A matcher for a new device or site.

use super::{Inputs, Report, Rows};
use crate::error::ensure;
use crate::exec::Exec;
use crate::matcher::Matcher;
use crate::options::RunOptions;
use crate::{Dataset, Matrix, Monitor, Order, Result, matcher};

const UNLABELLED: &str =
    "Without labels only the columns were refitted, and the thresholds were not measured again.";

/// The matcher for the `field` rows, and what adapting found out.
pub(super) fn adapt(
    old: &Matcher,
    inputs: &Inputs,
    field: &Dataset,
    run: &RunOptions,
    monitor: &Monitor,
) -> Result<(Matcher, Report)> {
    let cells =
        Matrix::from_vec(inputs.cells(Rows::Table(field))?, field.rows(), old.columns(), Order::RowMajor)?;
    let data = described_like(field, Dataset::new(cells)?)?;
    let work = data.size().saturating_mul(data.columns());
    let adapted =
        Exec::run(run.threads, work, monitor, |exec| matcher::adapt(old, &data, run.random_seed, exec))?;

    let mut report = Report { rows: data.rows(), ..Report::default() };
    match data.labels() {
        Some(labels) => report.add_matcher_notes(&adapted, &data, labels.classes()),
        None => report.notes.push(UNLABELLED.into()),
    }
    Ok((adapted.matcher, report))
}

/// `data`, with what `other` knows of each row.
fn described_like<'a>(other: &Dataset, mut data: Dataset<'a>) -> Result<Dataset<'a>> {
    if let Some(labels) = other.labels() {
        data = data.with_labels(labels.clone())?;
    }
    if let Some(groups) = other.groups() {
        ensure!(
            other.labels().is_some(),
            Argument,
            "groups are the sessions of labelled people, and there are no labels"
        );
        data = data.with_groups(groups.clone())?;
    }
    if let Some(weights) = other.weights() {
        data = data.with_weights(weights.to_vec())?;
    }
    other.forged().map_or(Ok(data.clone()), |marks| data.with_forged(marks.to_vec()))
}
