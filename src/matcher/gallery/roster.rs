//! The enrolled people, kept in step with the index over them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::forest_verifier::ForestVerifier;
use super::index::Index;
use super::template::{Template, wipe};
use crate::error::ensure;
use crate::exec::buffer;
use crate::exec::simd::Kernels;
use crate::matcher::Matcher;
use crate::{Error, Result};

/// The longest id, in bytes.
const MAX_ID: usize = 1024;

#[derive(Serialize, Deserialize)]
pub(super) struct Person {
    pub(super) id: String,
    pub(super) enrolment: Enrolment,
}

/// All that is kept about one person, in a gallery or exported.
#[derive(Serialize, Deserialize)]
pub(super) struct Enrolment {
    pub(super) template: Template,
    pub(super) verifier: Verifier,
}

/// What checks a claim to be this person. Identification always uses the template.
#[derive(Serialize, Deserialize)]
pub(super) enum Verifier {
    Template,
    Forest(Box<ForestVerifier>),
}

impl Enrolment {
    /// Checks an enrolment that came from a file.
    pub(super) fn validate(&self, matcher: &Matcher) -> Result<()> {
        if let Verifier::Forest(forest) = &self.verifier {
            forest.validate(matcher)?;
        }
        self.template.validate(matcher)
    }
}

#[derive(Default)]
pub(super) struct Roster {
    people: Vec<Person>,
    slots: HashMap<String, usize>,
    index: Index,
}

impl Roster {
    pub(super) fn people(&self) -> &[Person] {
        &self.people
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.slots.contains_key(id)
    }

    pub(super) fn get(&self, id: &str) -> Result<&Enrolment> {
        Ok(&self.people[self.slot(id)?].enrolment)
    }

    pub(super) fn check_new(&self, id: &str) -> Result<()> {
        ensure!(
            (1..=MAX_ID).contains(&id.len()),
            Argument,
            "an id has 1 to {MAX_ID} bytes, not {}",
            id.len()
        );
        ensure!(!id.contains('\0'), Argument, "an id cannot hold a NUL character");
        ensure!(!self.contains(id), Argument, "'{id}' is enrolled already");
        Ok(())
    }

    pub(super) fn insert(&mut self, matcher: &Matcher, person: Person) -> Result<()> {
        self.check_new(&person.id)?;
        buffer::reserve(&mut self.people, 1)?;
        self.slots
            .try_reserve(1)
            .map_err(|_| Error::Resources("out of memory: the gallery cannot grow".into()))?;
        self.index.push(&matcher.likelihood, &person.enrolment.template)?;
        self.slots.insert(person.id.clone(), self.people.len());
        self.people.push(person);
        Ok(())
    }

    pub(super) fn absorb(&mut self, matcher: &Matcher, id: &str, more: &Template) -> Result<()> {
        let slot = self.slot(id)?;
        let template = &mut self.people[slot].enrolment.template;
        template.absorb(more);
        self.index.set(slot, &matcher.likelihood, template);
        Ok(())
    }

    pub(super) fn remove(&mut self, matcher: &Matcher, id: &str) -> Result<()> {
        let (key, slot) = self.slots.remove_entry(id).ok_or_else(|| unknown(id))?;
        let removed = self.people.swap_remove(slot);
        if let Some(moved) = self.people.get(slot) {
            self.index.set(slot, &matcher.likelihood, &moved.enrolment.template);
            self.slots.get_mut(&moved.id).into_iter().for_each(|place| *place = slot);
        }
        self.index.pop();
        [key, removed.id].into_iter().for_each(|id| wipe(&mut id.into_bytes()));
        Ok(())
    }

    /// The exact `count` best scores with their people, best first. Equal scores go by id.
    pub(super) fn best(&self, matcher: &Matcher, probe: &[f32], count: usize) -> Result<Vec<(f64, &Person)>> {
        let count = count.min(self.people.len());
        if count == 0 {
            return Ok(Vec::new());
        }
        let keep_best = |found: &mut Vec<(f64, &Person)>| {
            found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.id.cmp(&b.1.id)));
            found.truncate(count);
        };
        let (mut found, mut cutoff) = (buffer::with_capacity(2 * count)?, f64::NEG_INFINITY);
        self.index.scan(Kernels::chosen(), &matcher.likelihood, probe, &mut |slot| {
            let person = &self.people[slot];
            found.push((person.enrolment.template.score(matcher, probe), person));
            if found.len() == 2 * count {
                keep_best(&mut found);
                cutoff = found[count - 1].0;
            }
            cutoff
        });
        keep_best(&mut found);
        Ok(found)
    }

    fn slot(&self, id: &str) -> Result<usize> {
        self.slots.get(id).copied().ok_or_else(|| unknown(id))
    }
}

fn unknown(id: &str) -> Error {
    Error::Argument(format!("nobody is enrolled as '{id}'"))
}
