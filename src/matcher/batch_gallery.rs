//! Scoring many attempts against many templates at once, as a gallery would one by one. Evaluations use it.

use super::enrolment::EnrolmentRows;
use super::likelihood::{ProbeSize, Probes, TemplateMatrix};
use super::probe::Attempt;
use super::template::{Moments, Template};
use super::{Decision, GalleryOptions, Matcher};
use crate::data::Panel;
use crate::exec::{Exec, buffer};
use crate::{Error, Matrix, Order, Result};

/// People enrolled from some rows of a table, whose other rows are attempts.
pub(crate) struct BatchGallery<'a> {
    matcher: &'a Matcher,
    cells: &'a Panel<'a>,
    targets: &'a GalleryOptions,
    templates: Vec<Template>,
    /// The people whose rows were refused.
    refused: Vec<usize>,
    /// For each size of probe up to the largest that an attempt has.
    sizes: Vec<BySize>,
}

struct BySize {
    matrix: TemplateMatrix,
    thresholds: PersonalThresholds,
}

/// Each person's thresholds for verification and for identification.
pub(crate) struct PersonalThresholds {
    pub(crate) verify: Vec<f64>,
    pub(crate) identify: Vec<f64>,
}

impl<'a> BatchGallery<'a> {
    /// The score of an unusual attempt, and of any against a person who could not be enrolled.
    pub(crate) const REJECTED: f64 = f64::MIN;

    /// Enrols each of `people` from their rows, for attempts of at most `attempt_rows`.
    pub(crate) fn new(
        matcher: &'a Matcher,
        cells: &'a Panel<'a>,
        people: &[Vec<usize>],
        attempt_rows: usize,
        targets: &'a GalleryOptions,
        exec: &Exec,
    ) -> Result<Self> {
        let enrol = |(): &mut (), person: usize| match EnrolmentRows::of_panel(
            matcher,
            &cells.select_rows(&people[person])?,
        ) {
            Err(Error::Data(_)) => Ok(None),
            rows => rows?.template().map(Some),
        };
        let templates = exec.map(people.len(), || Ok(()), enrol)?;
        let refused = buffer::collect((0..people.len()).filter(|&person| templates[person].is_none()))?;
        let nobody = || Template {
            rows: 1,
            weight: 1.0,
            mean: vec![0.0; matcher.rank()],
            spread: 0.0,
            columns: Moments::default(),
        };
        let templates =
            buffer::collect(templates.into_iter().map(|template| template.unwrap_or_else(nobody)))?;

        let thresholds = &matcher.learnt.thresholds;
        let by_size = |&size: &ProbeSize| {
            let at =
                |rate| buffer::collect(templates.iter().map(|it| thresholds.at(rate, it.size(), size).score));
            Ok(BySize {
                matrix: TemplateMatrix::new(
                    matcher.likelihood(),
                    templates.iter().map(|it| matcher.reference(it)),
                    size,
                )?,
                thresholds: PersonalThresholds {
                    verify: at(targets.target_fmr)?,
                    identify: at(targets.fmr_among(people.len()))?,
                },
            })
        };
        let largest = ProbeSize::within(attempt_rows).min(thresholds.largest_probe());
        let sizes = ProbeSize::ALL[..=largest.index()].iter().map(by_size).collect::<Result<_>>()?;
        Ok(Self { matcher, cells, targets, templates, refused, sizes })
    }

    /// The number of people whose rows were refused.
    pub(crate) fn failures_to_enrol(&self) -> usize {
        self.refused.len()
    }

    /// Calls `take` with the index of each of a few `attempts`, its scores against everyone, and their
    /// thresholds.
    pub(crate) fn score<'r>(
        &self,
        attempts: impl Iterator<Item = &'r [usize]>,
        mut take: impl FnMut(usize, &[f64], &PersonalThresholds) -> Result<()>,
    ) -> Result<()> {
        let (mut values, mut squares, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
        for rows in attempts {
            self.with_attempt(rows, |attempt| {
                values.extend_from_slice(attempt.probe.get().values);
                squares.extend_from_slice(attempt.probe.get().squares);
                kinds.push((attempt.probe.size, attempt.is_unusual));
                Ok(())
            })?;
        }
        let (rank, people) = (self.matcher.rank(), self.templates.len());
        let (mut scores, mut first) = (buffer::table(kinds.len(), people)?, 0);
        for alike in kinds.chunk_by(PartialEq::eq) {
            let (size, is_unusual) = alike[0];
            let BySize { matrix, thresholds } = &self.sizes[size.index()];
            let cells = first * rank..(first + alike.len()) * rank;
            matrix.score(Probes { values: &values[cells.clone()], squares: &squares[cells] }, &mut scores);
            for scores in scores.chunks_mut(people).take(alike.len()) {
                if is_unusual {
                    scores.fill(Self::REJECTED);
                }
                for &person in &self.refused {
                    scores[person] = Self::REJECTED;
                }
                take(first, scores, thresholds)?;
                first += 1;
            }
        }
        Ok(())
    }

    /// The verdict on a claim to be `person`, or `None` if they could not be enrolled. Its score comes from the
    /// arithmetic of [`score`](Self::score), so that rounding never breaks a tie with another.
    pub(crate) fn verify(&self, rows: &[usize], person: usize) -> Result<Option<Decision>> {
        if self.refused.binary_search(&person).is_ok() {
            return Ok(None);
        }
        let (matcher, template) = (self.matcher, &self.templates[person]);
        self.with_attempt(rows, |attempt| {
            let (size, mut score) = (attempt.probe.size, [0.0]);
            let alone =
                TemplateMatrix::new(matcher.likelihood(), [matcher.reference(template)].into_iter(), size)?;
            alone.score(attempt.probe.get(), &mut score);
            let threshold = matcher.learnt.thresholds.at(self.targets.target_fmr, template.size(), size);
            Ok(Some(matcher.decide(template, attempt, (score[0], threshold), self.targets.forgery_rate())))
        })
    }

    /// Whether a claim to be `person` is no forgery, as far as the matcher can tell.
    pub(crate) fn is_genuine(&self, rows: &[usize], person: usize) -> Result<bool> {
        if !self.matcher.checks_forgeries() {
            return Ok(true);
        }
        let check = |attempt: &Attempt| {
            Ok(self.matcher.check_forgery(&self.templates[person], attempt, self.targets.forgery_rate()))
        };
        Ok(self.with_attempt(rows, check)?.is_none_or(|check| check.passes()))
    }

    fn with_attempt<R>(&self, rows: &[usize], work: impl FnOnce(&Attempt) -> Result<R>) -> Result<R> {
        let mut cells = buffer::table(rows.len(), self.cells.columns())?;
        self.cells.select_rows(rows)?.read_rows(0..rows.len(), &mut cells);
        work(&self.matcher.attempt(&Matrix::new(
            &cells,
            rows.len(),
            self.cells.columns(),
            Order::RowMajor,
        )?)?)
    }
}
