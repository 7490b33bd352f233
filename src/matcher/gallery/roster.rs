//! The enrolled people, and what is kept in step with them.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use zeroize::Zeroize;

use super::index::Index;
use super::indexes::{Change, Indexes};
use super::person::{Enrolment, Person};
use crate::data::canonical_text;
use crate::error::ensure;
use crate::exec::buffer;
use crate::matcher::Matcher;
use crate::matcher::cohort::{Cohort, Templates};
use crate::matcher::sizes::ProbeSize;
use crate::matcher::template::Template;
use crate::{Error, Result};

/// The longest id, in bytes.
const MAX_ID: usize = 1024;

#[derive(Default)]
pub(super) struct Roster {
    /// A person's place here is their *slot*.
    people: Vec<Person>,
    /// Everyone's slot, by the hash of their id.
    slots: HashTable<usize>,
    hasher: RandomState,
    indexes: Indexes,
    pub(super) cohort: Cohort,
}

impl Templates for Vec<Person> {
    fn count(&self) -> usize {
        self.len()
    }

    fn template(&self, slot: usize) -> &Template {
        &self[slot].enrolment.template
    }
}

impl Templates for Roster {
    fn count(&self) -> usize {
        self.people.len()
    }

    fn template(&self, slot: usize) -> &Template {
        self.people.template(slot)
    }
}

impl Roster {
    /// Of the `people` in a file.
    pub(super) fn of(matcher: &Matcher, people: Vec<Person>) -> Result<Self> {
        let (count, mut roster) = (people.len(), Self { people, ..Self::default() });
        roster.reserve_slots(count)?;
        roster.cohort.reserve(matcher, count)?;
        // With the hashes known beforehand, the table's cache misses overlap.
        let mut hashes = buffer::with_capacity(count)?;
        for person in &roster.people {
            check_id(&person.id)?;
            hashes.push(roster.hasher.hash_one(&person.id));
        }
        for (slot, hash) in hashes.into_iter().enumerate() {
            let id = &roster.people[slot].id;
            if roster.find_hashed(hash, id).is_some() {
                return Err(Error::IdInUse(id.clone()));
            }
            roster.list(hash, slot);
        }
        roster.make_ids_canonical()?;
        roster.cohort.follow(matcher, &roster.people, None);
        Ok(roster)
    }

    pub(super) fn people(&self) -> &[Person] {
        &self.people
    }

    pub(super) fn person(&self, id: &str) -> Option<&Person> {
        self.find(id).map(|slot| &self.people[slot])
    }

    pub(super) fn get(&self, id: &str) -> Result<&Enrolment> {
        Ok(&self.people[self.slot(id)?].enrolment)
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.find(id).is_some()
    }

    pub(super) fn index(&self, matcher: &Matcher, size: ProbeSize) -> Result<&Index> {
        self.indexes.get(matcher, &self.people, size)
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
        let hash = self.hasher.hash_one(&person.id);
        if self.find_hashed(hash, &person.id).is_some() {
            return Err(Error::IdInUse(person.id));
        }
        buffer::reserve(&mut self.people, 1)?;
        self.reserve_slots(1)?;
        let slot = self.people.len();
        self.cohort.reserve(matcher, slot + 1)?;
        self.people.push(person);
        self.list(hash, slot);
        self.changed(matcher, Change::Added(slot));
        Ok(())
    }

    /// Brings stored ids into their canonical form. Where two would become one, both stay as they are found.
    fn make_ids_canonical(&mut self) -> Result<()> {
        for slot in 0..self.people.len() {
            let canonical = canonical_text(&self.people[slot].id);
            if canonical != self.people[slot].id && check_id(&canonical).is_ok() && !self.contains(&canonical)
            {
                let canonical = canonical.into_owned();
                self.reserve_slots(1)?;
                self.unlist(slot);
                self.people[slot].id = canonical;
                self.list(self.hash_at(slot), slot);
            }
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, matcher: &Matcher, id: &str) -> Result<()> {
        let (slot, last) = (self.slot(id)?, self.people.len() - 1);
        self.unlist(slot);
        if let Some(moved) = self.slots.find_mut(self.hash_at(last), |&listed| listed == last) {
            *moved = slot;
        }
        self.people.swap_remove(slot).id.zeroize();
        self.changed(matcher, Change::Removed(slot));
        Ok(())
    }

    /// Every change to the people ends here.
    fn changed(&mut self, matcher: &Matcher, change: Change) {
        self.indexes.follow(matcher, &self.people, change);
        let slot = match change {
            Change::Added(_) => None,
            Change::Updated(slot) | Change::Removed(slot) => Some(slot),
        };
        self.cohort.follow(matcher, &self.people, slot);
    }

    fn reserve_slots(&mut self, extra: usize) -> Result<()> {
        self.slots
            .try_reserve(extra, |&slot| self.hasher.hash_one(&self.people[slot].id))
            .map_err(|_| Error::Resources("out of memory: the gallery cannot grow".into()))
    }

    fn hash_at(&self, slot: usize) -> u64 {
        self.hasher.hash_one(&self.people[slot].id)
    }

    /// There is room for it.
    fn list(&mut self, hash: u64, slot: usize) {
        self.slots.insert_unique(hash, slot, |&slot| self.hasher.hash_one(&self.people[slot].id));
    }

    fn unlist(&mut self, slot: usize) {
        if let Ok(entry) = self.slots.find_entry(self.hash_at(slot), |&listed| listed == slot) {
            entry.remove();
        }
    }

    fn find_hashed(&self, hash: u64, id: &str) -> Option<usize> {
        self.slots.find(hash, |&slot| self.people[slot].id == id).copied()
    }

    /// Puts `enrolment` in the place of the person in `slot`.
    pub(super) fn replace(&mut self, matcher: &Matcher, slot: usize, enrolment: Enrolment) {
        self.people[slot].enrolment = enrolment;
        self.changed(matcher, Change::Updated(slot));
    }

    fn find(&self, id: &str) -> Option<usize> {
        let exactly = |id: &str| self.find_hashed(self.hasher.hash_one(id), id);
        exactly(id).or_else(|| exactly(&canonical_text(id)))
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
