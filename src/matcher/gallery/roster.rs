//! The enrolled people, kept in step with the index over them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use zeroize::Zeroize;

use super::index::Index;
use super::personal_forest::PersonalForest;
use crate::data::canonical_text;
use crate::error::ensure;
use crate::exec::buffer;
use crate::exec::simd::Kernels;
use crate::matcher::Matcher;
use crate::matcher::cohort::{Cohort, Enrolled};
use crate::matcher::enrolment::EnrolmentRows;
use crate::matcher::probe::Probe;
use crate::matcher::sizes::ProbeSize;
use crate::matcher::template::Template;
use crate::{Error, Result};

/// The longest id, in bytes.
const MAX_ID: usize = 1024;

#[derive(Serialize)]
pub(super) struct Person {
    pub(super) id: String,
    pub(super) enrolment: Enrolment,
}

/// All that is kept about one person, in a gallery or exported.
#[derive(Serialize, Deserialize)]
pub(super) struct Enrolment {
    pub(super) template: Template,
    /// It checks claims to be this person. Identification always uses the template.
    pub(super) forest: Option<Box<PersonalForest>>,
}

impl Enrolment {
    /// Checks an enrolment that came from a file.
    pub(super) fn validate(&self, matcher: &Matcher) -> Result<()> {
        let columns = if matcher.checks_forgeries() { matcher.columns() } else { 0 };
        ensure!(
            self.template.columns.means.is_empty() == (columns == 0),
            Format,
            "a template was made for another matcher, which has the same axes but was trained {} forgeries",
            if columns == 0 { "with" } else { "without" }
        );
        let is_sound = self.template.gaps & !matcher.embedder().limits.dependable == 0
            && self.template.is_valid(matcher.rank(), columns)
            && self.forest.as_ref().is_none_or(|forest| forest.is_valid(matcher));
        ensure!(is_sound, Format, "a template is damaged: it does not fit the matcher");
        Ok(())
    }

    pub(super) fn absorb(&mut self, newer: &EnrolmentRows, half_life: f64) -> Result<()> {
        ensure!(
            self.forest.is_none(),
            Argument,
            "a person's forest cannot learn from more rows; enrol them again with replace, from the old rows and the new"
        );
        ensure!(half_life > 0.0, Argument, "a half-life is a number of rows above 0, not {half_life}");
        newer.update(&mut self.template, half_life)
    }
}

#[derive(Default)]
pub(super) struct Roster {
    people: Vec<Person>,
    slots: HashMap<String, usize>,
    index: Index,
    pub(super) cohort: Cohort,
}

impl Enrolled for Roster {
    fn count(&self) -> usize {
        self.people.len()
    }

    fn template(&self, slot: usize) -> &Template {
        &self.people[slot].enrolment.template
    }
}

impl Roster {
    pub(super) fn people(&self) -> &[Person] {
        &self.people
    }

    pub(super) fn get(&self, id: &str) -> Result<&Enrolment> {
        Ok(&self.people[self.slot(id)?].enrolment)
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.find(id).is_some()
    }

    /// The form in which a new `id` is kept.
    pub(super) fn new_id(&self, id: &str) -> Result<String> {
        if self.contains(id) {
            return Err(Error::IdInUse(id.into()));
        }
        let id = canonical_text(id);
        check_id(&id).map(|()| id.into())
    }

    /// Takes the id as it is.
    pub(super) fn insert(&mut self, matcher: &Matcher, person: Person) -> Result<()> {
        check_id(&person.id)?;
        if self.slots.contains_key(&person.id) {
            return Err(Error::IdInUse(person.id));
        }
        buffer::reserve(&mut self.people, 1)?;
        self.slots
            .try_reserve(1)
            .map_err(|_| Error::Resources("out of memory: the gallery cannot grow".into()))?;
        self.index.push(matcher.likelihood(ProbeSize::ONE), matcher.reference(&person.enrolment.template))?;
        self.slots.insert(person.id.clone(), self.people.len());
        self.people.push(person);
        self.cohort.reserve(matcher, self.people.len())?;
        self.tell(matcher, None);
        Ok(())
    }

    /// Brings stored ids into their canonical form. Where two would become one, both stay as they are found.
    pub(super) fn make_ids_canonical(&mut self) {
        for (slot, person) in self.people.iter_mut().enumerate() {
            let canonical = canonical_text(&person.id);
            if canonical != person.id && check_id(&canonical).is_ok() && !self.slots.contains_key(&*canonical)
            {
                self.slots.remove(&person.id);
                person.id = canonical.into_owned();
                self.slots.insert(person.id.clone(), slot);
            }
        }
    }

    pub(super) fn absorb(
        &mut self,
        matcher: &Matcher,
        id: &str,
        newer: &EnrolmentRows,
        half_life: f64,
    ) -> Result<()> {
        let slot = self.slot(id)?;
        let enrolment = &mut self.people[slot].enrolment;
        enrolment.absorb(newer, half_life)?;
        self.index.set(slot, matcher.likelihood(ProbeSize::ONE), matcher.reference(&enrolment.template));
        self.tell(matcher, Some(slot));
        Ok(())
    }

    pub(super) fn remove(&mut self, matcher: &Matcher, id: &str) -> Result<()> {
        let slot = self.slot(id)?;
        let mut removed = self.people.swap_remove(slot);
        if let Some((mut key, _)) = self.slots.remove_entry(&removed.id) {
            key.zeroize();
        }
        removed.id.zeroize();
        if let Some(moved) = self.people.get(slot) {
            self.index.set(
                slot,
                matcher.likelihood(ProbeSize::ONE),
                matcher.reference(&moved.enrolment.template),
            );
            if let Some(place) = self.slots.get_mut(&moved.id) {
                *place = slot;
            }
        }
        self.index.pop();
        self.tell(matcher, Some(slot));
        Ok(())
    }

    /// The exact `count` best scores with their people, best first, among those that reach `floor` and that
    /// `admit` lets in. Equal scores go by id.
    pub(super) fn best(
        &self,
        matcher: &Matcher,
        probe: &Probe,
        count: usize,
        floor: f64,
        admit: impl Fn(f64, &Person) -> bool,
    ) -> Result<Vec<(f64, &Person)>> {
        let count = count.min(self.people.len());
        if count == 0 {
            return Ok(Vec::new());
        }
        let keep_best = |found: &mut Vec<(f64, &Person)>| {
            found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.id.cmp(&b.1.id)));
            found.truncate(count);
        };
        let (mut found, mut cutoff) = (buffer::with_capacity(2 * count)?, floor);
        let mut visit = |slot: usize| {
            let person = &self.people[slot];
            let score = matcher.score(&person.enrolment.template, probe);
            if score >= cutoff && admit(score, person) {
                found.push((score, person));
            }
            if found.len() == 2 * count {
                keep_best(&mut found);
                cutoff = found[count - 1].0;
            }
            cutoff
        };
        if probe.size == ProbeSize::ONE
            && self.people.iter().all(|it| it.enrolment.template.gaps | probe.gaps == 0)
        {
            self.index.scan(
                Kernels::chosen(),
                matcher.likelihood(probe.size),
                probe.get(),
                floor,
                &mut visit,
            );
        } else {
            // The index holds the weights for one row only.
            for slot in 0..self.people.len() {
                visit(slot);
            }
        }
        keep_best(&mut found);
        Ok(found)
    }

    fn tell(&mut self, matcher: &Matcher, slot: Option<usize>) {
        let mut cohort = std::mem::take(&mut self.cohort);
        cohort.follow(matcher, self, slot);
        self.cohort = cohort;
    }

    /// Puts `enrolment` in the place of the person in `slot`.
    pub(super) fn replace(&mut self, matcher: &Matcher, slot: usize, enrolment: Enrolment) {
        self.index.set(slot, matcher.likelihood(ProbeSize::ONE), matcher.reference(&enrolment.template));
        self.people[slot].enrolment = enrolment;
        self.tell(matcher, Some(slot));
    }

    fn find(&self, id: &str) -> Option<usize> {
        self.slots.get(id).or_else(|| self.slots.get(&*canonical_text(id))).copied()
    }

    pub(super) fn slot(&self, id: &str) -> Result<usize> {
        self.find(id).ok_or_else(|| Error::UnknownId(id.into()))
    }
}

fn check_id(id: &str) -> Result<()> {
    ensure!((1..=MAX_ID).contains(&id.len()), Argument, "an id has 1 to {MAX_ID} bytes, not {}", id.len());
    ensure!(!id.contains('\0'), Argument, "an id cannot hold a NUL character");
    Ok(())
}
