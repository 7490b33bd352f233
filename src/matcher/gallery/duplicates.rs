//! Finding one person under two ids.

use std::sync::RwLockReadGuard;

use serde::{Deserialize, Serialize};

use super::person::Person;
use super::roster::Roster;
use super::top_k::{PROBES_A_PASS, Query, top_k};
use crate::exec::{Exec, buffer};
use crate::matcher::probe::Probe;
use crate::matcher::{Matcher, Threshold, comparison};
use crate::plda::TemplateSize;
use crate::{Result, Stage};

/// Two ids that look like one person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Duplicate {
    /// In ascending order.
    pub ids: [String; 2],
    /// The log likelihood ratio of their being one person.
    pub score: f64,
    /// What it had to reach. Its rate is that of one pair.
    pub threshold: Threshold,
}

/// One person's template, as a probe against the others.
struct DuplicateQuery<'a> {
    matcher: &'a Matcher,
    person: &'a Person,
    probe: Probe,
    fmr: f64,
}

impl Query for DuplicateQuery<'_> {
    type Outcome = Threshold;

    fn probe(&self) -> &Probe {
        &self.probe
    }

    fn floor(&self, size: TemplateSize) -> f64 {
        self.matcher.threshold_at(self.fmr, size, self.probe.size).score
    }

    /// A pair is judged once. The lighter template is its probe, since an attempt counts as a few rows at most.
    fn admit(&self, score: f64, other: &Person) -> Option<Threshold> {
        let (own, template) = (&self.person.enrolment.template, &other.enrolment.template);
        let is_probe = (own.weight, &self.person.id) < (template.weight, &other.id);
        let threshold =
            is_probe.then(|| comparison::threshold(self.matcher, template, &self.probe, self.fmr))?;
        (score >= threshold.score).then_some(threshold)
    }
}

/// The pairs among `ids`, best first. The `roster` is locked for one pass at a time, and whoever has been removed by
/// then is skipped.
pub(super) fn among<'a>(
    matcher: &Matcher,
    roster: &(dyn Fn() -> RwLockReadGuard<'a, Roster> + Sync),
    ids: &[String],
    false_pairs: f64,
    exec: &Exec,
) -> Result<Vec<Duplicate>> {
    let pairs = 0.5 * ids.len() as f64 * ids.len().saturating_sub(1) as f64;
    let fmr = (false_pairs / pairs).clamp(f64::MIN_POSITIVE, 0.5);
    exec.stage(Stage::Predicting, ids.len())?;
    let pass = |found: &mut Vec<Duplicate>, ids: &[String]| {
        find(matcher, &roster(), ids, fmr, found)?;
        exec.advance(ids.len())
    };
    let found = exec.for_each(ids.chunks(PROBES_A_PASS), || Ok(Vec::new()), pass)?;
    let mut found = buffer::collect(found.into_iter().flatten())?;
    found.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.ids.cmp(&b.ids)));
    Ok(found)
}

/// Adds to `found` the pairs that pass at the rate `fmr`, and whose probe is one of `ids`.
fn find(
    matcher: &Matcher,
    roster: &Roster,
    ids: &[String],
    fmr: f64,
    found: &mut Vec<Duplicate>,
) -> Result<()> {
    let queries =
        buffer::collect(ids.iter().filter_map(|id| roster.person(id)).map(|person| DuplicateQuery {
            matcher,
            person,
            probe: Probe::of_template(matcher, &person.enrolment.template),
            fmr,
        }))?;
    for (query, others) in queries.iter().zip(top_k(roster, matcher, &queries, usize::MAX)?) {
        for other in others {
            let mut ids = [query.person, other.person].map(|person| person.id.clone());
            ids.sort_unstable();
            buffer::push(found, Duplicate { ids, score: other.score, threshold: other.outcome })?;
        }
    }
    Ok(())
}
