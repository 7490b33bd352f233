//! The people who score highest against some probes.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::incomplete;
use super::index::{self, Collector};
use super::person::Person;
use super::roster::Roster;
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::Kernels;
use crate::matcher::probe::Probe;
use crate::matcher::{Matcher, comparison};
use crate::plda::{Probes, TemplateSize};

/// The probes that share one pass over the index. With more, their attempts would crowd it out of the cache.
pub(super) const PROBES_A_PASS: usize = 8;

/// A probe, and whom it may find.
pub(super) trait Query {
    /// What [`admit`](Self::admit) has worked out, and a caller needs again.
    type Outcome;

    fn probe(&self) -> &Probe;
    /// No lower score is admitted from a template of this size.
    fn floor(&self, size: TemplateSize) -> f64;
    fn admit(&self, score: f64, person: &Person) -> Option<Self::Outcome>;
}

/// A person whom a query admitted. The better of two is the lesser, so a heap has the worst on top. Ties go by id.
pub(super) struct Admitted<'a, V> {
    pub(super) score: f64,
    slot: usize,
    pub(super) person: &'a Person,
    pub(super) outcome: V,
}

impl<V> Ord for Admitted<'_, V> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then_with(|| self.person.id.cmp(&other.person.id))
    }
}

impl<V> PartialOrd for Admitted<'_, V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<V> PartialEq for Admitted<'_, V> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<V> Eq for Admitted<'_, V> {}

/// The best that one query has admitted so far.
struct TopK<'a, 'q, Q: Query> {
    matcher: &'a Matcher,
    people: &'a [Person],
    query: &'q Q,
    count: usize,
    found: BinaryHeap<Admitted<'a, Q::Outcome>>,
}

impl<Q: Query> TopK<'_, '_, Q> {
    /// The k-th best score, once there are k. Unlike a query's floor, it rises as the search goes on.
    fn cutoff(&self) -> f64 {
        self.found.peek().filter(|_| self.found.len() == self.count).map_or(f64::NEG_INFINITY, |it| it.score)
    }
}

impl<Q: Query> Collector for TopK<'_, '_, Q> {
    fn probe(&self) -> Probes<'_> {
        self.query.probe().as_slices()
    }

    fn count(&self) -> usize {
        self.count
    }

    fn floor(&self, size: TemplateSize) -> f64 {
        self.query.floor(size)
    }

    fn visit(&mut self, slot: usize) -> Result<f64> {
        let person = &self.people[slot];
        let score = comparison::score(self.matcher, &person.enrolment.template, self.query.probe());
        if score >= self.cutoff()
            && let Some(outcome) = self.query.admit(score, person)
        {
            let found = Admitted { score, slot, person, outcome };
            let bytes = self.found.len().saturating_mul(2 * size_of_val(&found));
            self.found.try_reserve(1).map_err(|_| buffer::out_of_memory(bytes))?;
            self.found.push(found);
            if self.found.len() > self.count {
                self.found.pop();
            }
        }
        Ok(self.cutoff())
    }
}

/// Admits whoever reaches one score.
struct FloorQuery<'a>(&'a Probe, f64);

impl Query for FloorQuery<'_> {
    type Outcome = ();

    fn probe(&self) -> &Probe {
        self.0
    }

    fn floor(&self, _: TemplateSize) -> f64 {
        self.1
    }

    fn admit(&self, score: f64, _: &Person) -> Option<()> {
        (score >= self.1).then_some(())
    }
}

/// The scores and slots of the `count` best people who reach `floor`, best first.
pub(super) fn reaching(
    roster: &Roster,
    matcher: &Matcher,
    probe: &Probe,
    count: usize,
    floor: f64,
) -> Result<Vec<(f64, usize)>> {
    buffer::collect(
        top_k(roster, matcher, &[FloorQuery(probe, floor)], count)?.flatten().map(|it| (it.score, it.slot)),
    )
}

/// For each query, the `count` best people that it admits, best first and with their exact scores.
pub(super) fn top_k<'a, Q: Query>(
    roster: &'a Roster,
    matcher: &'a Matcher,
    queries: &[Q],
    count: usize,
) -> Result<impl Iterator<Item = Vec<Admitted<'a, Q::Outcome>>>> {
    let people = roster.people();
    let start = |query| TopK { matcher, people, query, count, found: BinaryHeap::new() };
    let mut all = buffer::collect(queries.iter().map(start))?;
    for size in matcher.learnt.sizes.probes() {
        let alike = all.iter_mut().filter(|it| (it.query.probe().size, it.query.probe().gaps) == (size, 0));
        let mut collectors = buffer::collect(alike.map(|it| it as &mut dyn Collector))?;
        if !collectors.is_empty() {
            index::scan(
                roster.index(matcher, size)?,
                Kernels::chosen(),
                matcher.likelihood(size),
                &mut collectors,
            )?;
        }
    }
    for top in all.iter_mut().filter(|it| it.query.probe().gaps != 0) {
        incomplete::scan(matcher, people, top.query.probe(), top)?;
    }
    Ok(all.into_iter().map(|top| top.found.into_sorted_vec()))
}
