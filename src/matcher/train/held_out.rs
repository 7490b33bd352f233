//! The rows of people whom a model never saw, by session.

use std::ops::Range;

use rand::seq::SliceRandom;

use crate::data::Panel;
use crate::exec::{Exec, buffer, random};
use crate::plda::RandomStream;
use crate::{Dataset, Result};

/// The most sessions of one person that are taken.
const MOST_SESSIONS: usize = 8;

/// How many rows to take.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// About so many in all, shared evenly by the people.
    pub(super) rows: usize,
    /// A session that has so many gives them, even if that makes more in all.
    pub(super) session_rows: usize,
}

#[derive(Clone)]
pub(super) struct HeldOutPerson {
    pub(super) class: usize,
    /// Each session's rows in [`HeldOutPeople::cells`]. The sessions are in random order, and none is empty.
    pub(super) sessions: Vec<Range<usize>>,
}

pub(super) struct HeldOutPeople<'a> {
    /// The rows that were taken, person after person.
    pub(super) cells: Panel<'a>,
    pub(super) people: Vec<HeldOutPerson>,
}

impl<'a> HeldOutPeople<'a> {
    /// Takes a random run of rows from each session of the classes `people`. Unless `has_sessions`, the two halves
    /// of a person's rows stand for sessions: if the rows are in the order of their recording, those lie furthest
    /// apart.
    pub(super) fn load(
        data: &Dataset<'a>,
        people: &[usize],
        has_sessions: bool,
        budget: Budget,
        seed: u64,
        exec: &Exec,
    ) -> Result<Self> {
        let (mut members, random) =
            (data.required_labels()?.members()?, &mut RandomStream::Rows.stream(seed));
        let groups = data.groups().filter(|_| has_sessions).map(|groups| groups.indexes());
        let (mut taken_rows, mut taken) = (Vec::new(), Vec::new());
        for &class in people {
            let rows = &mut members[class];
            let mut sessions = match groups {
                Some(groups) => {
                    rows.sort_unstable_by_key(|&row| (groups[row], row));
                    buffer::collect(rows.chunk_by(|&a, &b| groups[a] == groups[b]))?
                }
                None => rows.chunks(rows.len().div_ceil(2)).collect(),
            };
            sessions.shuffle(random);
            sessions.truncate(MOST_SESSIONS);
            let most = (budget.rows / (people.len() * sessions.len())).max(budget.session_rows);
            let mut person = HeldOutPerson { class, sessions: Vec::new() };
            for rows in sessions {
                let count = rows.len().min(most);
                buffer::reserve(&mut taken_rows, count)?;
                let first = random::below(random, rows.len() - count + 1);
                taken_rows.extend_from_slice(&rows[first..][..count]);
                person.sessions.push(taken_rows.len() - count..taken_rows.len());
            }
            buffer::push(&mut taken, person)?;
        }
        Ok(Self { cells: data.select_rows(&taken_rows)?.panel(exec)?, people: taken })
    }
}
