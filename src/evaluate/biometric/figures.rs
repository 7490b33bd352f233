//! From the comparisons to the figures that are reported.

use serde::Serialize;

use super::compare::{JudgedClaim, Outcomes, false_matches_at};
use super::interval::{Bootstrap, ErrorCounts, Interval};
use super::options::ProtocolOptions;
use super::split::ProtocolSplit;
use super::subgroups::{self, SubgroupRates};
use crate::Result;
use crate::data::Panel;
use crate::exec::{Exec, buffer};
use crate::matcher::{BatchGallery, Matcher, Threshold};
use crate::metrics::Det;

/// How a way of training a matcher does on new people.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BiometricEvaluation {
    /// The people who trained the screen, the matcher and its thresholds.
    pub training_people: usize,
    /// The people in the gallery.
    pub enrolled_people: usize,
    /// The people who only probed.
    pub strangers: usize,
    /// Of the people in the gallery, those whose rows were refused.
    pub failures_to_enrol: usize,
    /// The mated claims whose attempts were unusual or mixed.
    pub unusual_probes: usize,
    /// The failure-to-enrol rate: the first of those as a share.
    pub fte: f64,
    /// The failure-to-acquire rate: the second as a share of the enrolled people's mated claims.
    pub fta: f64,
    /// The errors of verification at every threshold. Each probe is compared with each template. A comparison with a
    /// failure to enrol or to acquire is not *completed*, and is left out.
    pub det: Det,
    /// The false match rate: the share of completed impostor claims that a gallery accepts.
    pub fmr: f64,
    /// The false non-match rate: the share of completed mated claims that it rejects.
    pub fnmr: f64,
    /// The false accept rate: the share of all impostor claims that it accepts.
    pub far: f64,
    /// The false reject rate: the share of all mated claims that fail, for any reason.
    pub frr: f64,
    /// Of the equal error rate, from resampling the tested people.
    pub eer_interval: Interval,
    /// Of `fmr`, likewise.
    pub fmr_interval: Interval,
    /// Of `fnmr`, likewise.
    pub fnmr_interval: Interval,
    /// The false match rate of each template, in ascending order.
    pub template_fmrs: Vec<f64>,
    /// The false positive identification rate: the share of non-mated searches that name somebody. `None` if
    /// everyone tested is enrolled.
    pub fpir: Option<f64>,
    /// The false negative identification rate: the share of mated searches that do not name the mate first.
    pub fnir: f64,
    /// The cumulative match characteristic: the share of mated searches with the mate within each rank, from
    /// 1.
    pub cmc: Vec<f64>,
    /// The threshold of verification, for one probe row and the median number of enrolment rows.
    pub verify_threshold: Threshold,
    /// The threshold of identification, likewise.
    pub identify_threshold: Threshold,
    /// `None` if no enrolled person was forged.
    pub forgeries: Option<ForgeryRates>,
    /// With a screen, the errors of matchers of its first few columns, fewest first. The last has them all.
    pub by_columns: Vec<ColumnErrors>,
    /// With [`by`](ProtocolOptions::by), the rates within each subgroup.
    pub subgroups: Vec<SubgroupRates>,
    /// Things that the user should know, each a sentence.
    pub notes: Vec<String>,
}

/// How skilled forgeries of the enrolled people fare.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ForgeryRates {
    /// The forged attempts.
    pub count: usize,
    /// The equal error rate of true claims against forged ones: by the forgery score if the matcher learnt
    /// from forgeries, or else by the match score.
    pub eer: f64,
    /// Of `eer`, from resampling the tested people.
    pub eer_interval: Interval,
    /// The share that the model's own thresholds accept.
    pub acceptance_rate: f64,
    /// Of `acceptance_rate`, likewise.
    pub acceptance_interval: Interval,
}

/// The errors of a matcher of so many columns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnErrors {
    /// The number of columns.
    pub columns: usize,
    /// The equal error rate.
    pub eer: f64,
    /// The lowest false non-match rate of any threshold that keeps the target false match rate.
    pub fnmr: f64,
}

impl ColumnErrors {
    pub(super) fn new(columns: usize, det: &Det, protocol: &ProtocolOptions) -> Self {
        Self { columns, eer: det.eer(), fnmr: det.fnmr_at(protocol.gallery.target_fmr) }
    }
}

/// One matcher, tried on the tested people.
pub(super) struct MatcherTest<'a> {
    matcher: &'a Matcher,
    split: &'a ProtocolSplit,
    protocol: &'a ProtocolOptions,
    gallery: BatchGallery<'a>,
    mated: Vec<JudgedClaim>,
    outcomes: Outcomes,
}

impl<'a> MatcherTest<'a> {
    pub(super) fn run(
        matcher: &'a Matcher,
        cells: &'a Panel<'a>,
        split: &'a ProtocolSplit,
        protocol: &'a ProtocolOptions,
        exec: &Exec,
    ) -> Result<Self> {
        let gallery = BatchGallery::new(
            matcher,
            cells,
            (&split.templates, split.sessions.as_ref()),
            protocol.probe_rows,
            &protocol.gallery,
            exec,
        )?;
        let mated = JudgedClaim::all(&gallery, split.mated(), exec)?;
        let outcomes = Outcomes::measure(&gallery, split, &mated, exec)?;
        Ok(Self { matcher, split, protocol, gallery, mated, outcomes })
    }

    pub(super) fn det(&self) -> Result<Det> {
        self.outcomes.comparisons.det()
    }

    /// All but the figures that come from the training.
    pub(super) fn figures(&self, seed: u64, exec: &Exec) -> Result<BiometricEvaluation> {
        let Self { matcher, split, protocol, gallery, mated, outcomes } = self;
        let bootstrap = Bootstrap { people: split.people(), seed, exec };
        let det = self.det()?;
        let equal = det.equal_error_threshold();
        let matches_at_equal = false_matches_at(equal, gallery, split, exec)?;
        let misses_at_equal = self.count(mated, |claim| claim.score() < equal)?;
        let eer = |draws: &[u64]| {
            matches_at_equal.resampled(draws).midpoint(misses_at_equal.resampled(draws.iter().copied()))
        };

        let rejections = self.count(mated, |claim| !claim.is_accepted())?;
        let (false_matches, unusual_probes) =
            (&outcomes.false_matches, mated.iter().filter(|it| it.failed_to_acquire()).count());
        let fmr = false_matches.by_template.rate();
        let mut template_fmrs = buffer::collect(false_matches.by_template.rates())?;
        // Those who were not enrolled match nobody.
        buffer::grow(&mut template_fmrs, split.templates.len())?;
        template_fmrs.sort_unstable_by(f64::total_cmp);
        let enrolled_people = split.templates.len();
        let mut sizes = buffer::collect(split.templates.iter().map(|rows| rows.len() as u64))?;
        let median_size = *sizes.select_nth_unstable(enrolled_people / 2).1;
        Ok(BiometricEvaluation {
            training_people: 0,
            enrolled_people,
            strangers: split.strangers,
            failures_to_enrol: gallery.refused().len(),
            unusual_probes,
            fte: gallery.refused().len() as f64 / enrolled_people as f64,
            fta: unusual_probes as f64 / mated.iter().filter(|claim| claim.decision.is_some()).count() as f64,
            far: false_matches.by_template.errors() as f64
                / (split.attempts.len() * enrolled_people - mated.len()) as f64,
            frr: mated.iter().filter(|claim| !claim.is_accepted()).count() as f64 / mated.len() as f64,
            fmr,
            fnmr: rejections.rate(),
            eer_interval: bootstrap.interval(det.eer(), rejections.people(), eer)?,
            fmr_interval: bootstrap
                .interval(fmr, false_matches.pairs(), |draws| false_matches.resampled(draws))?,
            fnmr_interval: bootstrap.of(&rejections)?,
            template_fmrs,
            fpir: (split.strangers > 0).then(|| outcomes.false_positives.rate()),
            fnir: outcomes.false_negatives.rate(),
            cmc: outcomes.searches.cmc(enrolled_people)?,
            verify_threshold: matcher.threshold(protocol.gallery.target_fmr, median_size)?,
            identify_threshold: matcher
                .threshold(protocol.gallery.fmr_among(enrolled_people), median_size)?,
            forgeries: self.forgery_rates(&bootstrap)?,
            by_columns: Vec::new(),
            subgroups: subgroups::rates(split, &false_matches.in_subgroup, &rejections)?,
            notes: Vec::new(),
            det,
        })
    }

    fn forgery_rates(&self, bootstrap: &Bootstrap) -> Result<Option<ForgeryRates>> {
        let forged = JudgedClaim::all(&self.gallery, &self.split.forgeries, bootstrap.exec)?;
        if !forged.iter().any(JudgedClaim::is_completed) {
            return Ok(None);
        }
        let scores = |claims: &[JudgedClaim]| {
            buffer::collect(claims.iter().filter(|it| it.is_completed()).map(JudgedClaim::forgery_score))
        };
        let det = Det::new(&scores(&self.mated)?, &scores(&forged)?)?;
        let equal = det.equal_error_threshold();
        let errors = [
            self.count(&self.mated, |claim| claim.forgery_score() < equal)?,
            self.count(&forged, |claim| claim.forgery_score() >= equal)?,
        ];
        let eer =
            |draws: &[u64]| errors.iter().map(|counts| counts.resampled(draws.iter().copied()) / 2.0).sum();
        let accepted = self.count(&forged, JudgedClaim::is_accepted)?;
        Ok(Some(ForgeryRates {
            count: forged.len(),
            eer: det.eer(),
            eer_interval: bootstrap.interval(det.eer(), accepted.people(), eer)?,
            acceptance_rate: accepted.rate(),
            acceptance_interval: bootstrap.of(&accepted)?,
        }))
    }

    /// Among the completed claims.
    fn count(&self, claims: &[JudgedClaim], is_error: impl Fn(&JudgedClaim) -> bool) -> Result<ErrorCounts> {
        let mut counts = ErrorCounts::new(self.split.people())?;
        for claim in claims.iter().filter(|claim| claim.is_completed()) {
            counts.add(claim.person, is_error(claim).into(), 1);
        }
        Ok(counts)
    }
}
