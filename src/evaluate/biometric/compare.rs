//! Comparing every attempt with every template, and counting the errors.

use super::interval::ErrorCounts;
use super::split::{AttemptRows, ProtocolSplit};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::matcher::{BatchGallery, Decision, PersonalThresholds, Reason};
use crate::metrics::{Comparisons, Searches};
use crate::plda::BATCH;
use crate::{Result, Stage};

/// A claim to be an enrolled person, as it was judged.
pub(super) struct JudgedClaim {
    pub(super) person: usize,
    /// `None` if they could not be enrolled.
    pub(super) decision: Option<Decision>,
}

impl JudgedClaim {
    /// Judges each of `attempts` as a claim to be its person.
    pub(super) fn all(gallery: &BatchGallery, attempts: &[AttemptRows], exec: &Exec) -> Result<Vec<Self>> {
        let judge = |(): &mut (), at: usize| {
            let AttemptRows { rows, person } = &attempts[at];
            Ok(Self { person: *person, decision: gallery.verify(rows, *person)? })
        };
        exec.map(attempts.len(), || Ok(()), judge)
    }

    pub(super) fn is_accepted(&self) -> bool {
        self.decision.is_some_and(|decision| decision.accepted)
    }

    /// Whether the attempt was unusual or mixed.
    pub(super) fn failed_to_acquire(&self) -> bool {
        self.decision.is_some_and(|decision| matches!(decision.reason, Reason::Unusual | Reason::Mixed))
    }

    /// Whether a template and a probe were compared.
    pub(super) fn is_completed(&self) -> bool {
        self.usual_decision().is_some()
    }

    pub(super) fn score(&self) -> f64 {
        self.usual_decision().map_or(BatchGallery::REJECTED, |decision| decision.score)
    }

    /// The score that is best at telling forgeries.
    pub(super) fn forgery_score(&self) -> f64 {
        self.usual_decision().and_then(|decision| decision.forgery).map_or(self.score(), |check| check.score)
    }

    fn usual_decision(&self) -> Option<Decision> {
        self.decision.filter(|_| !self.failed_to_acquire())
    }
}

/// False matches, by the person whose template was matched and by the one whose attempt matched.
#[derive(Clone)]
pub(super) struct FalseMatches {
    pub(super) by_template: ErrorCounts,
    by_attempt: ErrorCounts,
    /// Of those by attempt, the ones within a subgroup.
    pub(super) in_subgroup: ErrorCounts,
}

impl FalseMatches {
    fn new(split: &ProtocolSplit) -> Result<Self> {
        let none = ErrorCounts::new(split.people())?;
        Ok(Self { by_template: none.clone(), by_attempt: none.clone(), in_subgroup: none })
    }

    /// Counts the completed comparisons of an attempt by `prober`, which has these `scores`, with the others' templates.
    fn add(
        &mut self,
        split: &ProtocolSplit,
        (prober, scores): (usize, &[f64]),
        mut matches: impl FnMut(usize) -> Result<bool>,
    ) -> Result<()> {
        let subgroups = split.subgroups.as_ref().map(|subgroups| subgroups.indexes());
        for template in (0..scores.len()).filter(|&it| it != prober && scores[it] > BatchGallery::REJECTED) {
            let error = u64::from(matches(template)?);
            self.by_template.add(template, error, 1);
            self.by_attempt.add(prober, error, 1);
            if subgroups.is_some_and(|subgroups| subgroups[template] == subgroups[prober]) {
                self.in_subgroup.add(prober, error, 1);
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: &Self) {
        self.by_template.merge(&other.by_template);
        self.by_attempt.merge(&other.by_attempt);
        self.in_subgroup.merge(&other.in_subgroup);
    }

    /// The unordered pairs of people who were compared.
    pub(super) fn pairs(&self) -> u64 {
        let (enrolled, everyone) = (self.by_template.people(), self.by_attempt.people());
        enrolled * enrolled.saturating_sub(1) / 2 + enrolled * everyone.saturating_sub(enrolled)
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
    /// For the FNIR, mated searches that name the wrong person or nobody. For the FPIR, non-mated searches
    /// that name somebody.
    pub(super) false_negatives: ErrorCounts,
    pub(super) false_positives: ErrorCounts,
}

impl Outcomes {
    /// At the matcher's own thresholds. `mated` are the claims of the enrolled people's attempts.
    pub(super) fn measure(
        gallery: &BatchGallery,
        split: &ProtocolSplit,
        mated: &[JudgedClaim],
        exec: &Exec,
    ) -> Result<Self> {
        let completed =
            buffer::collect(mated.iter().filter(|claim| claim.is_completed()).map(JudgedClaim::score))?;
        ensure!(
            !completed.is_empty(),
            Data,
            "no true claim was completed: the tested people's rows were all refused"
        );
        let mut whole = Self {
            comparisons: Comparisons::new(&completed)?,
            false_matches: FalseMatches::new(split)?,
            searches: Searches::default(),
            false_negatives: ErrorCounts::new(split.people())?,
            false_positives: ErrorCounts::new(split.people())?,
        };
        let add =
            |part: &mut Self, attempt: &AttemptRows, scores: &[f64], thresholds: &PersonalThresholds| {
                part.add(gallery, split, attempt, scores, thresholds)
            };
        for mut part in for_each_attempt(gallery, split, &whole.clone(), add, exec)? {
            whole.comparisons.merge(&part.comparisons)?;
            whole.false_matches.merge(&part.false_matches);
            buffer::reserve(&mut whole.searches.mated, part.searches.mated.len())?;
            whole.searches.mated.append(&mut part.searches.mated);
            whole.false_negatives.merge(&part.false_negatives);
            whole.false_positives.merge(&part.false_positives);
        }
        Ok(whole)
    }

    fn add(
        &mut self,
        gallery: &BatchGallery,
        split: &ProtocolSplit,
        attempt: &AttemptRows,
        scores: &[f64],
        thresholds: &PersonalThresholds,
    ) -> Result<()> {
        let AttemptRows { rows, person } = attempt;
        let accepts = |thresholds: &[f64], claimed: usize| {
            Ok(scores[claimed] >= thresholds[claimed] && gallery.is_genuine(rows, claimed)?)
        };
        self.false_matches.add(split, (*person, scores), |claimed| accepts(&thresholds.verify, claimed))?;

        // Somebody else is named if they are accepted, and score no lower than the mate.
        let own_score = scores.get(*person).copied().unwrap_or(f64::MIN);
        let mut names_another = false;
        for other in (0..scores.len()).filter(|&other| other != *person && scores[other] >= own_score) {
            names_another = names_another || accepts(&thresholds.identify, other)?;
        }
        let others = [&scores[..scores.len().min(*person)], scores.get(*person + 1..).unwrap_or_default()];
        for completed in others.into_iter().flat_map(|it| it.split(|&score| score == BatchGallery::REJECTED))
        {
            self.comparisons.add_non_mated(completed)?;
        }
        if *person >= scores.len() {
            self.false_positives.add(*person, names_another.into(), 1);
            return Ok(());
        }
        self.false_negatives.add(
            *person,
            (names_another || !accepts(&thresholds.identify, *person)?).into(),
            1,
        );
        self.searches.add(scores, Some(*person))
    }
}

/// The false matches at one `threshold` for everybody.
pub(super) fn false_matches_at(
    threshold: f64,
    gallery: &BatchGallery,
    split: &ProtocolSplit,
    exec: &Exec,
) -> Result<FalseMatches> {
    let mut whole = FalseMatches::new(split)?;
    let add = |part: &mut FalseMatches, attempt: &AttemptRows, scores: &[f64], _: &PersonalThresholds| {
        part.add(split, (attempt.person, scores), |claimed| Ok(scores[claimed] >= threshold))
    };
    for part in for_each_attempt(gallery, split, &whole.clone(), add, exec)? {
        whole.merge(&part);
    }
    Ok(whole)
}

/// Has each thread `add` attempts and their scores to its own copy of `empty`, and returns those.
fn for_each_attempt<T: Clone + Send + Sync>(
    gallery: &BatchGallery,
    split: &ProtocolSplit,
    empty: &T,
    add: impl Fn(&mut T, &AttemptRows, &[f64], &PersonalThresholds) -> Result<()> + Sync,
    exec: &Exec,
) -> Result<Vec<T>> {
    exec.stage(Stage::Validating, split.attempts.len())?;
    exec.for_each(
        split.attempts.chunks(BATCH),
        || Ok(empty.clone()),
        |part, attempts| {
            let rows = attempts.iter().map(|attempt| attempt.rows.as_slice());
            gallery.score(rows, |at, scores, thresholds| {
                exec.check().and_then(|()| add(part, &attempts[at], scores, thresholds))
            })?;
            exec.advance(attempts.len())
        },
    )
}
