//! Moving a gallery to another matcher without new enrolment.

use super::person::{Enrolment, Person};
use super::roster::Roster;
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::matcher::train::Converter;
use crate::matcher::{ConversionRates, ImpliedFmr, Matcher};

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

/// The rows that the median person is enrolled from.
pub(super) fn median_rows(roster: &Roster) -> Result<usize> {
    let mut rows = buffer::collect(roster.people().iter().map(|person| person.enrolment.template.rows))?;
    rows.sort_unstable();
    Ok(rows.get(rows.len() / 2).map_or(1, |&rows| rows.min(u32::MAX.into()) as usize))
}

/// Enrols everyone of `old` in `new`, which is for `matcher`. Returns the ids of those who had a forest, ascending.
pub(super) fn move_people(
    old: &Roster,
    new: &mut Roster,
    matcher: &Matcher,
    converter: &Converter,
    exec: &Exec,
) -> Result<Vec<String>> {
    let mut lost_forests = Vec::new();
    for (step, Person { id, enrolment }) in old.people().iter().enumerate() {
        if enrolment.forest.is_some() {
            buffer::push(&mut lost_forests, id.clone())?;
        }
        let enrolment = Enrolment { template: converter.convert(&enrolment.template)?, forest: None };
        enrolment.validate(matcher)?;
        new.insert(matcher, Person { id: id.clone(), enrolment })?;
        exec.check_at(step)?;
    }
    lost_forests.sort_unstable();
    Ok(lost_forests)
}

/// `implied` is that of the converted people.
pub(super) fn notes([old, new]: [&Matcher; 2], lost_forests: &[String], implied: ImpliedFmr) -> Vec<String> {
    let mut notes = Vec::from_iter(
        lost_forests.iter().map(|id| format!("'{id}' moved without their forest; enrol them again.")),
    );
    if old.checks_forgeries() && !new.checks_forgeries() {
        notes.push(
            "The new matcher learnt from no forgeries, so claims are no longer checked for them.".into(),
        );
    }
    if implied.is_far_above {
        notes.push(
            "The converted people imply an FMR far above the target. Either the rows or the new matcher may be of \
             another device than the one that enrolled them."
                .into(),
        );
    }
    notes
}
