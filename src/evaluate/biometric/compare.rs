//! Comparing every attempt with every template, and counting the errors.

use super::interval::Counts;
use super::split::{Attempt, ProtocolSplit};
use crate::exec::{Exec, buffer};
use crate::matcher::{BATCH, Cohort, Decision, PersonalThresholds, Reason};
use crate::metrics::{Comparisons, Searches};
use crate::{Result, Stage};

/// A claim to be an enrolled person, as it was judged.
pub(super) struct Claim {
    pub(super) person: usize,
    /// `None` if they could not be enrolled.
    pub(super) decision: Option<Decision>,
}

impl Claim {
    /// Judges each of `attempts` as a claim to be its person.
    pub(super) fn all(cohort: &Cohort, attempts: &[Attempt], exec: &Exec) -> Result<Vec<Self>> {
        let judge = |(): &mut (), at: usize| {
            let Attempt { rows, person } = &attempts[at];
            Ok(Self { person: *person, decision: cohort.verify(rows, *person)? })
        };
        exec.map(attempts.len(), || Ok(()), judge)
    }

    pub(super) fn is_accepted(&self) -> bool {
        self.decision.is_some_and(|decision| decision.accepted)
    }

    pub(super) fn is_unusual(&self) -> bool {
        self.decision.is_some_and(|decision| decision.reason == Reason::Unusual)
    }

    pub(super) fn score(&self) -> f64 {
        self.usual_decision().map_or(Cohort::REJECTED, |decision| decision.score)
    }

    /// The score that is best at telling forgeries.
    pub(super) fn forgery_score(&self) -> f64 {
        self.usual_decision().and_then(|decision| decision.forgery).map_or(self.score(), |check| check.score)
    }

    fn usual_decision(&self) -> Option<Decision> {
        self.decision.filter(|_| !self.is_unusual())
    }
}

/// False matches, by the person whose template was matched and by the one whose attempt matched.
#[derive(Clone)]
pub(super) struct FalseMatches {
    pub(super) by_template: Counts,
    by_attempt: Counts,
}

impl FalseMatches {
    fn new(split: &ProtocolSplit) -> Result<Self> {
        Ok(Self { by_template: Counts::new(split.people())?, by_attempt: Counts::new(split.people())? })
    }

    /// Counts an attempt by `prober` against each of so many `templates` but their own.
    fn add(
        &mut self,
        prober: usize,
        templates: usize,
        mut matches: impl FnMut(usize) -> Result<bool>,
    ) -> Result<()> {
        let mut errors = 0;
        for template in (0..templates).filter(|&template| template != prober) {
            let error = u64::from(matches(template)?);
            self.by_template.add(template, error, 1);
            errors += error;
        }
        self.by_attempt.add(prober, errors, (templates - usize::from(prober < templates)) as u64);
        Ok(())
    }

    fn merge(&mut self, other: &Self) {
        self.by_template.merge(&other.by_template);
        self.by_attempt.merge(&other.by_attempt);
    }

    /// The rate if each person is drawn so many times. A draw changes both sides of the comparisons, and the
    /// two effects multiply.
    pub(super) fn resampled(&self, draws: &[u64]) -> f64 {
        let [templates, attempts] =
            [&self.by_template, &self.by_attempt].map(|it| it.resampled(draws.iter().copied()));
        templates * attempts / self.by_template.rate().max(f64::MIN_POSITIVE)
    }
}

/// What comparing everyone with everyone gave.
#[derive(Clone)]
pub(super) struct Outcomes {
    pub(super) comparisons: Comparisons,
    pub(super) false_matches: FalseMatches,
    /// The mated searches, for their ranks.
    pub(super) searches: Searches,
    /// Searches that name the wrong person or nobody, and strangers' searches that name somebody.
    pub(super) missed: Counts,
    pub(super) misnamed: Counts,
}

impl Outcomes {
    /// At the matcher's own thresholds. `mated` are the claims of the enrolled people's attempts.
    pub(super) fn measure(
        cohort: &Cohort,
        split: &ProtocolSplit,
        mated: &[Claim],
        exec: &Exec,
    ) -> Result<Self> {
        let mut whole = Self {
            comparisons: Comparisons::new(&buffer::collect(mated.iter().map(Claim::score))?)?,
            false_matches: FalseMatches::new(split)?,
            searches: Searches::default(),
            missed: Counts::new(split.people())?,
            misnamed: Counts::new(split.people())?,
        };
        let add = |part: &mut Self, attempt: &Attempt, scores: &[f64], limits: &PersonalThresholds| {
            part.add(cohort, attempt, scores, limits)
        };
        for mut part in for_each_attempt(cohort, split, &whole.clone(), add, exec)? {
            whole.comparisons.merge(&part.comparisons)?;
            whole.false_matches.merge(&part.false_matches);
            buffer::reserve(&mut whole.searches.mated, part.searches.mated.len())?;
            whole.searches.mated.append(&mut part.searches.mated);
            whole.missed.merge(&part.missed);
            whole.misnamed.merge(&part.misnamed);
        }
        Ok(whole)
    }

    fn add(
        &mut self,
        cohort: &Cohort,
        attempt: &Attempt,
        scores: &[f64],
        limits: &PersonalThresholds,
    ) -> Result<()> {
        let Attempt { rows, person } = attempt;
        let accepts = |limits: &[f64], claimed: usize| {
            Ok(scores[claimed] >= limits[claimed] && cohort.is_genuine(rows, claimed)?)
        };
        self.false_matches.add(*person, scores.len(), |claimed| accepts(&limits.verify, claimed))?;

        // Somebody else is named if they are accepted, and score no lower than the owner.
        let own_score = scores.get(*person).copied().unwrap_or(f64::MIN);
        let mut names_another = false;
        for other in (0..scores.len()).filter(|&other| other != *person && scores[other] >= own_score) {
            names_another = names_another || accepts(&limits.identify, other)?;
        }
        if *person >= scores.len() {
            self.misnamed.add(*person, names_another.into(), 1);
            return self.comparisons.add_non_mated(scores);
        }
        self.missed.add(*person, (names_another || !accepts(&limits.identify, *person)?).into(), 1);
        self.comparisons.add_non_mated(&scores[..*person])?;
        self.comparisons.add_non_mated(&scores[*person + 1..])?;
        self.searches.add(scores, Some(*person))
    }
}

/// The false matches at one `threshold` for everybody.
pub(super) fn false_matches_at(
    threshold: f64,
    cohort: &Cohort,
    split: &ProtocolSplit,
    exec: &Exec,
) -> Result<FalseMatches> {
    let mut whole = FalseMatches::new(split)?;
    let add = |part: &mut FalseMatches, attempt: &Attempt, scores: &[f64], _: &PersonalThresholds| {
        part.add(attempt.person, scores.len(), |claimed| Ok(scores[claimed] >= threshold))
    };
    for part in for_each_attempt(cohort, split, &whole.clone(), add, exec)? {
        whole.merge(&part);
    }
    Ok(whole)
}

/// Has each thread `add` attempts and their scores to its own copy of `empty`, and returns those.
fn for_each_attempt<T: Clone + Send + Sync>(
    cohort: &Cohort,
    split: &ProtocolSplit,
    empty: &T,
    add: impl Fn(&mut T, &Attempt, &[f64], &PersonalThresholds) -> Result<()> + Sync,
    exec: &Exec,
) -> Result<Vec<T>> {
    exec.stage(Stage::Validating, split.attempts.len())?;
    exec.for_each(
        split.attempts.chunks(BATCH),
        || Ok(empty.clone()),
        |part, attempts| {
            let rows = attempts.iter().map(|attempt| attempt.rows.as_slice());
            cohort.score(rows, |at, scores, limits| {
                exec.check().and_then(|()| add(part, &attempts[at], scores, limits))
            })?;
            exec.advance(attempts.len())
        },
    )
}
