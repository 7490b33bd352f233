//! Scoring many attempts against many templates at once, as a gallery would one by one. Evaluations use it.

use super::cohort::{Cohort, Templates};
use super::enrolment::EnrolmentRows;
use super::points::PointMoments;
use super::probe::{Attempt, Probe};
use super::sizes::ProbeSize;
use super::template::{ColumnMoments, Template};
use super::{Decision, GalleryOptions, Matcher, Sessions, comparison, decision};
use crate::data::Panel;
use crate::exec::{Exec, buffer};
use crate::plda::{Probes, TemplateMatrix};
use crate::{Error, Labels, Matrix, Order, Result};

/// People enrolled from some rows of a table, whose other rows are attempts.
pub(crate) struct BatchGallery<'a> {
    matcher: &'a Matcher,
    cells: &'a Panel<'a>,
    targets: &'a GalleryOptions,
    templates: Vec<Template>,
    /// The people whose rows were refused. Each has a blank template, so that the others keep their places.
    refused: Vec<usize>,
    /// The others. Their place here is their slot in a gallery.
    enrolled: Vec<usize>,
    cohort: Cohort,
    /// The people whose templates have gaps.
    incomplete: Vec<usize>,
    /// For each size of probe up to the largest that an attempt has.
    sizes: Vec<BySize>,
}

struct BySize {
    matrix: TemplateMatrix,
    thresholds: PersonalThresholds,
}

/// Each person's thresholds for verification and for identification.
#[derive(Clone)]
pub(crate) struct PersonalThresholds {
    pub(crate) verify: Vec<f64>,
    pub(crate) identify: Vec<f64>,
}

impl Templates for BatchGallery<'_> {
    fn count(&self) -> usize {
        self.enrolled.len()
    }

    fn template(&self, slot: usize) -> &Template {
        &self.templates[self.enrolled[slot]]
    }
}

impl<'a> BatchGallery<'a> {
    /// The score of an unusual or mixed attempt, and of any against a person who could not be enrolled.
    pub(crate) const REJECTED: f64 = f64::MIN;

    /// Enrols each of `people` from their rows, which `groups` divides into sessions, for attempts of at most
    /// `attempt_rows`.
    pub(crate) fn new(
        matcher: &'a Matcher,
        cells: &'a Panel<'a>,
        (people, groups): (&[Vec<usize>], Option<&Labels>),
        attempt_rows: usize,
        targets: &'a GalleryOptions,
        exec: &Exec,
    ) -> Result<Self> {
        let enrol = |(): &mut (), person: usize| {
            let (rows, own) = (matrix_of(cells, &people[person])?, &people[person]);
            let groups = groups.map(|groups| groups.select(own)).transpose()?;
            match EnrolmentRows::new(matcher, Sessions::new(&rows, groups.as_ref()))
                .and_then(|it| it.template(false))
            {
                Err(Error::Data(_)) => Ok(None),
                template => template.map(Some),
            }
        };
        let templates = exec.map(people.len(), || Ok(()), enrol)?;
        let refused = buffer::collect((0..people.len()).filter(|&person| templates[person].is_none()))?;
        let enrolled = buffer::collect((0..people.len()).filter(|&person| templates[person].is_some()))?;
        let mut origin = PointMoments::EMPTY;
        origin.add_point(&vec![0.0; matcher.axis_count()]);
        let nobody = Template::new(&origin, 1.0, ColumnMoments::default())?;
        let templates =
            buffer::collect(templates.into_iter().map(|it| it.unwrap_or_else(|| nobody.clone())))?;
        let incomplete = buffer::collect((0..people.len()).filter(|&person| templates[person].gaps != 0))?;

        let by_size = |size: ProbeSize| {
            let at = |rate| {
                buffer::collect(
                    templates.iter().map(|it| matcher.threshold_at(rate, matcher.size_of(it), size).score),
                )
            };
            Ok(BySize {
                matrix: TemplateMatrix::new(
                    matcher.likelihood(size),
                    templates.iter().map(|it| matcher.reference(it)),
                )?,
                thresholds: PersonalThresholds {
                    verify: at(targets.target_fmr)?,
                    identify: at(targets.fmr_among(enrolled.len()))?,
                },
            })
        };
        let sizes = matcher.learnt.sizes.probes().take(matcher.learnt.sizes.probe(attempt_rows).0 + 1);
        let sizes = sizes.map(by_size).collect::<Result<_>>()?;
        let mut cohort = Cohort::default();
        let mut gallery = Self {
            matcher,
            cells,
            targets,
            templates,
            refused,
            enrolled,
            cohort: Cohort::default(),
            incomplete,
            sizes,
        };
        cohort.reserve(matcher, gallery.count())?;
        cohort.follow(matcher, &gallery, None);
        gallery.cohort = cohort;
        Ok(gallery)
    }

    /// The scores and slots of so many people who score highest.
    fn nearest(&self, probe: &Probe, count: usize) -> Result<Vec<(f64, usize)>> {
        let mut scores = buffer::filled(0.0, self.templates.len())?;
        self.sizes[probe.size.0].matrix.score(probe.as_slices(), &mut scores);
        let mut found = buffer::collect(self.enrolled.iter().map(|&person| scores[person]).zip(0..))?;
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(count);
        Ok(found)
    }

    /// Raises `thresholds` to the bounds that the enrolled people set for this probe.
    fn bound(&self, probe: &Probe, thresholds: &mut PersonalThresholds) -> Result<()> {
        let (matcher, lowest) = (self.matcher, thresholds.verify.iter().copied().fold(f64::MAX, f64::min));
        let conformal = self.cohort.conformal_bound(matcher, probe, self.targets.target_fmr, lowest);
        let (_, of_claims) = self.cohort.audit_claims(matcher, self, probe.size, self.targets.target_fmr);
        let nearest = |probe: &Probe, count, _| self.nearest(probe, count);
        let of_searches = self.cohort.search_margin(matcher, self, probe.size, self.targets, &nearest)?;
        for (slot, &person) in self.enrolled.iter().enumerate() {
            thresholds.verify[person] =
                (thresholds.verify[person] + of_claims).max(conformal.least_score(Some(slot)));
            thresholds.identify[person] += of_searches;
        }
        Ok(())
    }

    /// The people whose rows were refused, ascending.
    pub(crate) fn refused(&self) -> &[usize] {
        &self.refused
    }

    /// Calls `take` with the index of each of a few `attempts`, its scores against everyone, and their
    /// thresholds.
    pub(crate) fn score<'r>(
        &self,
        attempts: impl Iterator<Item = &'r [usize]>,
        mut take: impl FnMut(usize, &[f64], &PersonalThresholds) -> Result<()>,
    ) -> Result<()> {
        let (matcher, people) = (self.matcher, self.templates.len());
        let probes =
            attempts.map(|rows| self.with_attempt(rows, |it| Ok((it.probe.clone(), it.fault.is_some()))));
        let probes = probes.collect::<Result<Vec<_>>>()?;
        let (mut scores, mut index) = (buffer::table(probes.len(), people)?, 0);
        for alike in probes.chunk_by(|a, b| a.0.size == b.0.size) {
            let BySize { matrix, thresholds } = &self.sizes[alike[0].0.size.0];
            let values =
                Vec::from_iter(alike.iter().flat_map(|(probe, _)| probe.as_slices().values).copied());
            let squares =
                Vec::from_iter(alike.iter().flat_map(|(probe, _)| probe.as_slices().squares).copied());
            matrix.score(Probes { values: &values, squares: &squares }, &mut scores);
            for ((probe, is_faulty), scores) in alike.iter().zip(scores.chunks_mut(people)) {
                // The matrix leaves no columns out.
                let mut thresholds = thresholds.clone();
                let everyone = (0..people).take_while(|_| probe.gaps != 0);
                for person in everyone.chain(self.incomplete.iter().copied()) {
                    let template = &self.templates[person];
                    let threshold = |rate| comparison::threshold(matcher, template, probe, rate).score;
                    scores[person] = comparison::score(matcher, template, probe);
                    thresholds.verify[person] = threshold(self.targets.target_fmr);
                    thresholds.identify[person] = threshold(self.targets.fmr_among(self.count()));
                }
                self.bound(probe, &mut thresholds)?;
                if *is_faulty {
                    scores.fill(Self::REJECTED);
                }
                self.refused.iter().for_each(|&person| scores[person] = Self::REJECTED);
                take(index, scores, &thresholds)?;
                index += 1;
            }
        }
        Ok(())
    }

    /// The verdict on a claim to be `person`, or `None` if they could not be enrolled. Its score comes from the
    /// arithmetic of [`score`](Self::score), so that rounding never breaks a tie with another.
    pub(crate) fn verify(&self, rows: &[usize], person: usize) -> Result<Option<Decision>> {
        let Ok(slot) = self.enrolled.binary_search(&person) else { return Ok(None) };
        let (matcher, template) = (self.matcher, &self.templates[person]);
        self.with_attempt(rows, |attempt| {
            let (probe, mut score) = (&attempt.probe, [0.0]);
            if template.gaps | probe.gaps == 0 {
                let alone = TemplateMatrix::new(
                    matcher.likelihood(probe.size),
                    [matcher.reference(template)].into_iter(),
                )?;
                alone.score(probe.as_slices(), &mut score);
            } else {
                score = [comparison::score(matcher, template, probe)];
            }
            let threshold = comparison::threshold(matcher, template, probe, self.targets.target_fmr);
            let [score] = score;
            let passes_cohort = || self.cohort.admits(matcher, self, (probe, Some(slot)), (score, threshold));
            Ok(Some(decision::decide(
                matcher,
                template,
                attempt,
                (score, threshold),
                self.targets.forgery_rate(),
                passes_cohort,
            )))
        })
    }

    /// Whether a claim to be `person` is no forgery, as far as the matcher can tell.
    pub(crate) fn is_genuine(&self, rows: &[usize], person: usize) -> Result<bool> {
        if !self.matcher.checks_forgeries() {
            return Ok(true);
        }
        let check = |attempt: &Attempt| {
            Ok(decision::check_forgery(
                self.matcher,
                &self.templates[person],
                attempt,
                self.targets.forgery_rate(),
            ))
        };
        Ok(self.with_attempt(rows, check)?.is_none_or(|check| check.passes()))
    }

    fn with_attempt<R>(&self, rows: &[usize], work: impl FnOnce(&Attempt) -> Result<R>) -> Result<R> {
        work(&Attempt::new(self.matcher, &matrix_of(self.cells, rows)?)?)
    }
}

fn matrix_of(cells: &Panel, rows: &[usize]) -> Result<Matrix<'static>> {
    let mut values = buffer::table(rows.len(), cells.columns())?;
    cells.select_rows(rows)?.read_rows(0..rows.len(), &mut values);
    Matrix::from_vec(values, rows.len(), cells.columns(), Order::RowMajor)
}
