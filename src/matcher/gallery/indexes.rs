//! A gallery's index for each size of attempt. The first search that needs one makes it, so that a program which
//! only loads, verifies and enrols never pays for any.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::index::Index;
use super::person::Person;
use crate::Result;
use crate::matcher::Matcher;
use crate::matcher::sizes::{ProbeSize, SizeGrid};
use crate::plda::Reference;

/// What has happened to a slot.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Added(usize),
    Updated(usize),
    /// The person from the last slot has moved to it, unless it was the last.
    Removed(usize),
}

#[derive(Default)]
pub(super) struct Indexes {
    by_size: [OnceLock<Box<Index>>; SizeGrid::MOST_PROBES],
    /// Keeps threads from each making the same one.
    making: Mutex<()>,
}

impl Indexes {
    pub(super) fn get(&self, matcher: &Matcher, people: &[Person], size: ProbeSize) -> Result<&Index> {
        let cell = &self.by_size[size.0];
        let _alone = cell.get().is_none().then(|| self.making.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(index) = cell.get() {
            return Ok(index);
        }
        let index = Index::new(matcher.likelihood(size), people.iter().map(|it| coded(matcher, it)))?;
        Ok(cell.get_or_init(|| Box::new(index)))
    }

    /// Follows a `change` that has made `people` what they are. An index that finds no memory for it is dropped.
    pub(super) fn follow(&mut self, matcher: &Matcher, people: &[Person], change: Change) {
        for (size, cell) in self.by_size.iter_mut().enumerate() {
            let Some(index) = cell.get_mut() else { continue };
            let likelihood = matcher.likelihood(ProbeSize(size));
            let outcome = match change {
                Change::Added(slot) => index.push(likelihood, coded(matcher, &people[slot])),
                Change::Updated(slot) => index.set(slot, likelihood, coded(matcher, &people[slot])),
                Change::Removed(slot) => {
                    index.swap_remove(slot);
                    Ok(())
                }
            };
            if outcome.is_err() {
                cell.take();
            }
        }
    }
}

/// `None` for a template with gaps, whose score is no dot product that the index could bound.
fn coded<'a>(matcher: &Matcher, person: &'a Person) -> Option<Reference<'a>> {
    let template = &person.enrolment.template;
    (template.gaps == 0).then(|| matcher.reference(template))
}
