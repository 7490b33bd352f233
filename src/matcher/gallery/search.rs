//! Finding who a probe is.

use serde::{Deserialize, Serialize};

use super::person::Person;
use super::roster::Roster;
use super::top_k::{Admitted, PROBES_A_PASS, Query, reaching, top_k};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::matcher::probe::{Attempt, Probe};
use crate::matcher::{Decision, GalleryOptions, Matcher, Reason, Threshold, comparison, decision};
use crate::plda::TemplateSize;
use crate::{Matrix, Result, Stage};

/// A person that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Who.
    pub id: String,
    /// The verdict, at the threshold for identification.
    pub decision: Decision,
}

/// The result of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// Whether the probe is unlike the training rows, so that nobody is accepted.
    pub is_unusual: bool,
    /// Whether its rows are not of one person, so that nobody is accepted.
    pub is_mixed: bool,
}

impl Search {
    pub(super) const NOBODY: Self = Self { candidates: Vec::new(), is_unusual: false, is_mixed: false };

    /// Why nobody is accepted, if the attempt is unusual or mixed.
    pub fn fault(&self) -> Option<Reason> {
        self.is_unusual.then_some(Reason::Unusual).or(self.is_mixed.then_some(Reason::Mixed))
    }
}

/// Whom a search lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    Accepted,
    Nearest,
}

/// Fills `searches`, one for each of the `attempts`, in one pass over the index.
pub(super) fn run(
    (matcher, roster, targets): (&Matcher, &Roster, &GalleryOptions),
    attempts: &[Attempt],
    count: usize,
    listing: Listing,
    searches: &mut [Search],
) -> Result<()> {
    let (fmr, forgery_rate) = (targets.fmr_among(roster.people().len()), targets.forgery_rate());
    let (mut queries, mut open) =
        (buffer::with_capacity(attempts.len())?, buffer::with_capacity(attempts.len())?);
    for (attempt, search) in attempts.iter().zip(searches) {
        [search.is_unusual, search.is_mixed] =
            [Reason::Unusual, Reason::Mixed].map(|it| attempt.fault == Some(it));
        if listing == Listing::Nearest || attempt.fault.is_none() {
            let nearest = |probe: &Probe, count, floor| reaching(roster, matcher, probe, count, floor);
            let margin =
                roster.cohort.search_margin(matcher, roster, attempt.probe.size, targets, &nearest)?;
            queries.push(AttemptQuery { matcher, attempt, listing, fmr, forgery_rate, margin });
            open.push(search);
        }
    }
    for ((query, search), found) in queries.iter().zip(open).zip(top_k(roster, matcher, &queries, count)?) {
        let candidate = |Admitted { score, person, outcome, .. }: Admitted<Option<Decision>>| Candidate {
            id: person.id.clone(),
            decision: outcome.unwrap_or_else(|| query.decide(score, query.threshold(person), person)),
        };
        search.candidates = buffer::collect(found.into_iter().map(candidate))?;
    }
    Ok(())
}

/// Fills `searches` a few attempts at a time. Each `pass` takes the gallery's lock anew, so enrolments need not wait
/// for all of them.
pub(super) fn in_passes<'a>(
    matcher: &Matcher,
    rows_of: &(dyn Fn(usize) -> Result<Matrix<'a>> + Sync),
    pass: &(impl Fn(&[Attempt], &mut [Search]) -> Result<()> + Sync),
    searches: &mut [Search],
    exec: &Exec,
) -> Result<()> {
    exec.stage(Stage::Predicting, searches.len())?;
    let search = |(): &mut (), (batch, searches): (usize, &mut [Search])| {
        let mut rows = buffer::with_capacity(searches.len())?;
        for attempt in (batch * PROBES_A_PASS..).take(searches.len()) {
            rows.push(rows_of(attempt)?);
        }
        let mut attempts = buffer::with_capacity(rows.len())?;
        for rows in &rows {
            attempts.push(Attempt::new(matcher, rows)?);
        }
        pass(&attempts, searches)?;
        exec.advance(searches.len())
    };
    exec.for_each(searches.chunks_mut(PROBES_A_PASS).enumerate(), || Ok(()), search).map(drop)
}

pub(super) fn check_count(count: usize) -> Result<()> {
    ensure!(count > 0, Argument, "a search needs room for at least one candidate");
    Ok(())
}

/// Decides about the candidates of one attempt.
struct AttemptQuery<'a> {
    matcher: &'a Matcher,
    attempt: &'a Attempt<'a>,
    listing: Listing,
    fmr: f64,
    forgery_rate: f64,
    /// How far beyond its threshold the cohort asks a score to lie.
    margin: f64,
}

impl AttemptQuery<'_> {
    fn threshold(&self, person: &Person) -> Threshold {
        comparison::threshold(self.matcher, &person.enrolment.template, &self.attempt.probe, self.fmr)
    }

    fn decide(&self, score: f64, threshold: Threshold, person: &Person) -> Decision {
        let template = &person.enrolment.template;
        let passes_cohort = || score >= threshold.score + self.margin;
        decision::decide(
            self.matcher,
            template,
            self.attempt,
            (score, threshold),
            self.forgery_rate,
            passes_cohort,
        )
    }
}

impl Query for AttemptQuery<'_> {
    /// `None` if the person is listed whatever it is.
    type Outcome = Option<Decision>;

    fn probe(&self) -> &Probe {
        &self.attempt.probe
    }

    fn floor(&self, size: TemplateSize) -> f64 {
        match self.listing {
            Listing::Accepted => {
                self.matcher.threshold_at(self.fmr, size, self.attempt.probe.size).score + self.margin
            }
            Listing::Nearest => f64::NEG_INFINITY,
        }
    }

    /// Thresholds differ by person, so the best who are accepted need not be the best.
    fn admit(&self, score: f64, person: &Person) -> Option<Option<Decision>> {
        match self.listing {
            Listing::Accepted => {
                // A decision may take a vote on forgery, which costs far more than a score.
                let threshold = Some(self.threshold(person)).filter(|it| score >= it.score)?;
                Some(self.decide(score, threshold, person)).filter(|it| it.accepted).map(Some)
            }
            Listing::Nearest => Some(None),
        }
    }
}
