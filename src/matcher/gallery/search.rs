//! Finding who a probe is.

use serde::{Deserialize, Serialize};

use super::Gallery;
use super::best::{BATCH, Found, Query};
use super::matching::one_row;
use super::roster::Person;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::matcher::probe::{Attempt, Probe};
use crate::matcher::{Decision, Matcher, Reason};
use crate::options::RunOptions;
use crate::plda::TemplateSize;
use crate::{Matrix, Monitor, Options, Result, Stage};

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
    const NOBODY: Self = Self { candidates: Vec::new(), is_unusual: false, is_mixed: false };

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

impl Gallery {
    /// Who is `probe`? Up to `count` accepted people, best first; none means nobody.
    ///
    /// Scores are exact. Every search passes over at most 1 in 10,000 of the people whom scoring everyone would list.
    /// The first search of a gallery makes its index, and so takes longer.
    pub fn identify(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        Ok(self.identify_rows(&one_row(probe)?, count)?.candidates)
    }

    /// As [`identify`](Self::identify), from the several `rows` of one attempt.
    pub fn identify_rows(&self, rows: &Matrix, count: usize) -> Result<Search> {
        self.search(rows, count, Listing::Accepted)
    }

    /// As [`identify`](Self::identify), for each of `rows` on its own, on `threads` threads (0 is one a core).
    pub fn identify_each(
        &self,
        rows: &Matrix,
        count: usize,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Search>> {
        self.matcher.check_width(rows.columns())?;
        self.search_each((rows.rows(), &|row| rows.row(row)), count, Listing::Accepted, threads, monitor)
    }

    /// The `count` people who score highest, best first, whether or not they are accepted.
    pub fn nearest(&self, probe: &[f64], count: usize) -> Result<Vec<Candidate>> {
        Ok(self.nearest_rows(&one_row(probe)?, count)?.candidates)
    }

    /// As [`nearest`](Self::nearest), from the several `rows` of one attempt.
    pub fn nearest_rows(&self, rows: &Matrix, count: usize) -> Result<Search> {
        self.search(rows, count, Listing::Nearest)
    }

    pub(crate) fn search(&self, rows: &Matrix, count: usize, listing: Listing) -> Result<Search> {
        check_count(count)?;
        let mut search = [Search::NOBODY];
        self.search_together(&[Attempt::new(&self.matcher, rows)?], count, listing, &mut search)?;
        let [search] = search;
        Ok(search)
    }

    /// A search for each of so many `attempts`, whose rows `rows_of` gives.
    pub(crate) fn search_each<'a>(
        &self,
        (attempts, rows_of): (usize, &(dyn Fn(usize) -> Result<Matrix<'a>> + Sync)),
        count: usize,
        listing: Listing,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Search>> {
        check_count(count)?;
        let mut searches = buffer::filled(Search::NOBODY, attempts)?;
        self.run_searches(attempts, threads, monitor, |exec| {
            exec.stage(Stage::Predicting, attempts)?;
            let search = |(): &mut (), (batch, searches): (usize, &mut [Search])| {
                let mut rows = buffer::with_capacity(searches.len())?;
                for attempt in (batch * BATCH..).take(searches.len()) {
                    rows.push(rows_of(attempt)?);
                }
                let mut attempts = buffer::with_capacity(rows.len())?;
                for rows in &rows {
                    attempts.push(Attempt::new(&self.matcher, rows)?);
                }
                self.search_together(&attempts, count, listing, searches)?;
                exec.advance(searches.len())
            };
            exec.for_each(searches.chunks_mut(BATCH).enumerate(), || Ok(()), search)
        })?;
        Ok(searches)
    }

    /// Runs a `job` of so many `searches`.
    pub(super) fn run_searches<R>(
        &self,
        searches: usize,
        threads: usize,
        monitor: &Monitor,
        job: impl FnOnce(&Exec) -> Result<R>,
    ) -> Result<R> {
        RunOptions { threads, ..RunOptions::default() }.validate()?;
        Exec::run(threads, searches.saturating_mul(self.len() + 10 * self.matcher.columns()), monitor, job)
    }

    fn search_together(
        &self,
        attempts: &[Attempt],
        count: usize,
        listing: Listing,
        searches: &mut [Search],
    ) -> Result<()> {
        let (matcher, roster, targets) = (&*self.matcher, self.read(), self.options());
        let (fmr, forgery_rate) = (targets.fmr_among(roster.people().len()), targets.forgery_rate());
        let (mut judges, mut open) =
            (buffer::with_capacity(attempts.len())?, buffer::with_capacity(attempts.len())?);
        for (attempt, search) in attempts.iter().zip(searches) {
            [search.is_unusual, search.is_mixed] =
                [Reason::Unusual, Reason::Mixed].map(|it| attempt.fault == Some(it));
            if listing == Listing::Nearest || attempt.fault.is_none() {
                let nearest = |probe: &Probe, count, floor| roster.reaching(matcher, probe, count, floor);
                let margin =
                    roster.cohort.search_margin(matcher, &*roster, attempt.probe.size, &targets, &nearest)?;
                judges.push(Judge { matcher, attempt, listing, fmr, forgery_rate, margin });
                open.push(search);
            }
        }
        for ((judge, search), best) in judges.iter().zip(open).zip(roster.best(matcher, &judges, count)?) {
            let candidate = |Found { score, person, verdict, .. }: Found<Option<Decision>>| Candidate {
                id: person.id.clone(),
                decision: verdict.unwrap_or_else(|| judge.decide(score, person)),
            };
            search.candidates = buffer::collect(best.into_iter().map(candidate))?;
        }
        Ok(())
    }
}

fn check_count(count: usize) -> Result<()> {
    ensure!(count > 0, Argument, "a search needs room for at least one candidate");
    Ok(())
}

/// Decides about the candidates of one attempt.
struct Judge<'a> {
    matcher: &'a Matcher,
    attempt: &'a Attempt<'a>,
    listing: Listing,
    fmr: f64,
    forgery_rate: f64,
    /// How far beyond its threshold the cohort asks a score to lie.
    margin: f64,
}

impl Judge<'_> {
    fn decide(&self, score: f64, person: &Person) -> Decision {
        let template = &person.enrolment.template;
        let threshold = self.matcher.threshold_for(template, &self.attempt.probe, self.fmr);
        let stands_out = || score >= threshold.score + self.margin;
        self.matcher.decide(template, self.attempt, (score, threshold), self.forgery_rate, stands_out)
    }
}

impl Query for Judge<'_> {
    /// `None` if the person is listed whatever it is.
    type Verdict = Option<Decision>;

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
            // A decision may take a vote on forgery, which costs far more than a score.
            Listing::Accepted if score < self.floor(self.matcher.size_of(&person.enrolment.template)) => None,
            Listing::Accepted => Some(self.decide(score, person)).filter(|it| it.accepted).map(Some),
            Listing::Nearest => Some(None),
        }
    }
}
