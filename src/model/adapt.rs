//! A matcher for a new device or site.

use super::{Engine, Model, Report, Rows};
use crate::data::Classes;
use crate::error::{ensure, fail};
use crate::exec::Exec;
use crate::options::RunOptions;
use crate::{Dataset, Matrix, Monitor, Options, Order, Result, matcher};

const UNLABELLED: &str =
    "Without labels only the columns were refitted, and the thresholds were not measured again.";

impl Model {
    /// A matcher for the device or site that recorded the `field` rows, which are matched to the columns as in
    /// prediction. Unlabelled rows refit the columns. Labelled ones, whose groups are sessions, also refit the
    /// covariances, the calibration and the thresholds.
    ///
    /// Galleries of this matcher must be [converted](crate::matcher::Gallery::converted) to serve the new one.
    pub fn adapted(&self, field: &Dataset, run: &RunOptions, monitor: &Monitor) -> Result<Self> {
        run.validate()?;
        let Some(old) = self.matcher() else { fail!(Argument, "only a matcher can be adapted") };
        let cells = Matrix::from_vec(
            self.inputs.cells(Rows::Table(field))?,
            field.rows(),
            old.columns(),
            Order::RowMajor,
        )?;
        let data = described_like(field, Dataset::new(cells)?)?;
        let work = data.size().saturating_mul(data.columns());
        let adapted =
            Exec::run(run.threads, work, monitor, |exec| matcher::adapt(old, &data, run.random_seed, exec))?;

        let mut report =
            Report { rows: data.rows(), options: self.report.options.clone(), ..Report::default() };
        match data.labels() {
            Some(labels) => report.add_matcher_notes(&adapted, &data, labels.classes()),
            None => report.notes.push(UNLABELLED.into()),
        }
        let engine = Engine::Matcher(adapted.matcher.into(), None);
        Self::new(self.inputs.clone(), Classes::Integers(Vec::new()), report, engine)
    }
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
