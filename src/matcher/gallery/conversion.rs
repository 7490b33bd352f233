//! Moving a gallery to another matcher without new enrolment.

use std::sync::Arc;

use super::Gallery;
use super::roster::{Enrolment, Person};
use crate::exec::{Exec, buffer};
use crate::matcher::train::Converter;
use crate::matcher::{ConversionRates, Matcher};
use crate::options::RunOptions;
use crate::{Dataset, Monitor, Options, Result};

/// What converting a gallery measured, and what it could not move.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conversion {
    /// The errors before and after.
    pub rates: ConversionRates,
    /// The people who moved without their forests, which fit only the old matcher. Enrol them again.
    pub lost_forests: Vec<String>,
    /// Things that the user should know, each a sentence.
    pub notes: Vec<String>,
}

impl Gallery {
    /// The same people and targets, for a retrained or adapted `matcher`. This gallery stays as it is.
    ///
    /// `data` has labelled rows with the columns of both matchers, as in their training data. They must come from the
    /// device that enrolled this gallery, but need not be of its people. It fails if, among held-out people,
    /// converted templates are worse than the old ones, or cannot keep the FMR.
    pub fn converted(
        &self,
        matcher: Arc<Matcher>,
        data: &Dataset,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<(Self, Conversion)> {
        RunOptions { threads, ..RunOptions::default() }.validate()?;
        let mut targets = self.options();
        targets.target_forgery_rate = targets.target_forgery_rate.filter(|_| matcher.checks_forgeries());
        let mut rows =
            buffer::collect(self.read().people().iter().map(|person| person.enrolment.template.rows))?;
        rows.sort_unstable();
        let usual_rows = rows.get(rows.len() / 2).map_or(1, |&rows| rows.min(u32::MAX.into()) as usize);

        let (new, work) =
            (Self::new(matcher, &targets)?, data.rows().saturating_mul(self.matcher.rank().pow(2)));
        let (rates, lost_forests) = Exec::run(threads, work, monitor, |exec| {
            let converter =
                Converter::fit([&self.matcher, &new.matcher], data, (usual_rows, targets.target_fmr), exec)?;
            let (mut roster, mut lost_forests) = (new.write(), Vec::new());
            for (step, Person { id, enrolment }) in self.read().people().iter().enumerate() {
                if enrolment.forest.is_some() {
                    buffer::push(&mut lost_forests, id.clone())?;
                }
                let enrolment = Enrolment { template: converter.convert(&enrolment.template)?, forest: None };
                enrolment.validate(&new.matcher)?;
                roster.insert(&new.matcher, Person { id: id.clone(), enrolment })?;
                exec.check_at(step)?;
            }
            lost_forests.sort_unstable();
            Ok((converter.rates, lost_forests))
        })?;

        let mut notes = Vec::from_iter(
            lost_forests.iter().map(|id| format!("'{id}' moved without their forest; enrol them again.")),
        );
        if self.matcher.checks_forgeries() && !new.matcher.checks_forgeries() {
            notes.push(
                "The new matcher learnt from no forgeries, so claims are no longer checked for them.".into(),
            );
        }
        if new.implied_fmr().is_far_above {
            notes.push(
                "The converted people imply an FMR far above the target. Either the rows or the new matcher may be of \
                 another device than the one that enrolled them."
                    .into(),
            );
        }
        Ok((new, Conversion { rates, lost_forests, notes }))
    }
}
