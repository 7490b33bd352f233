//! From feature columns to a biometric decision.
//!
//! A [`Matcher`] is a model of probabilistic linear discriminant analysis (PLDA), trained once. A [`Gallery`]
//! then enrols, verifies and identifies people whom the training never saw. A *row* is the feature vector of
//! one biometric sample, and a *session* is the rows that were recorded on one occasion.
//!
//! A row is projected to a *point* and checked for its `quality`; `embedding` does both. A person's enrolment rows
//! become a `template`, and an attempt's rows a `probe`. Their `comparison` gives a score, which `calibration` has made
//! a likelihood ratio with a threshold, and `decision` adds the other checks. A comparison is *mated* if both are
//! of one person.
//!
//! A mean's *weight* is the number of independent rows that it is worth. Its *size* is that weight rounded to one of
//! the `sizes` that have thresholds. A gallery's *cohort* is a sample of its people, which sets a bound of its own.

mod batch_gallery;
mod calibration;
mod cohort;
mod comparison;
mod decision;
mod embedding;
mod enrolment;
mod explanation;
mod forgery;
mod gallery;
mod gaps;
mod options;
mod points;
mod probe;
mod quality;
mod reason;
mod rows;
mod sizes;
pub(crate) mod stored;
mod template;
mod train;
mod voter;

use serde::{Deserialize, Serialize, Serializer};

pub(crate) use self::batch_gallery::{BatchGallery, PersonalThresholds};
use self::calibration::Calibration;
pub use self::calibration::Threshold;
pub use self::cohort::ImpliedFmr;
pub use self::decision::{Decision, ForgeryCheck};
use self::embedding::Embedder;
pub use self::enrolment::Agreement;
use self::forgery::ForgeryDetector;
pub(crate) use self::gallery::Listing;
#[cfg(feature = "cli")]
pub(crate) use self::gallery::contents::{Enrolled, GalleryContents};
pub use self::gallery::{Candidate, Conversion, Duplicate, Gallery, Search};
pub use self::options::{GalleryOptions, MatcherOptions};
use self::quality::Spread;
pub use self::reason::Reason;
pub(crate) use self::rows::Layout;
pub use self::rows::Sessions;
use self::sizes::{Design, ProbeSize, SizeGrid};
use self::stored::EarlierScoring;
use self::template::Template;
pub use self::train::{ConversionRates, HeldOutRates};
pub(crate) use self::train::{Trained, adapt, fit};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::options::RunOptions;
use crate::plda::{Likelihood, Reference, TemplateSize};
pub use crate::plda::{MAX_AXES as MAX_RANK, MAX_COLUMNS};
use crate::{Dataset, Error, Monitor, Options, Result, store};

/// A trained PLDA model with its calibration and thresholds. It holds no training person. Deserialising one checks it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Learnt")]
pub struct Matcher {
    learnt: Learnt,
    /// For each size of attempt.
    likelihoods: Vec<Likelihood>,
    layout: Layout,
}

/// What training finds and a file stores. The rest of a matcher is derived from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Learnt {
    fingerprint: u32,
    embedder: Embedder,
    spread: Spread,
    sizes: SizeGrid,
    calibration: Calibration,
    /// For each measured size of template, the score that nearly all of its own person's rows reach.
    lowest_mated: Vec<f32>,
    forgery: Option<ForgeryDetector>,
    rates: Vec<HeldOutRates>,
    /// Of each column in the training rows, for [`adapt`]. Format versions 1 and 2 have none.
    middle_ranges: Vec<f64>,
    /// For a matcher that was stored in format version 1 or 2.
    earlier_scoring: Option<EarlierScoring>,
}

impl Learnt {
    /// Of all that a template depends on.
    fn checksum(&self) -> Result<u32> {
        let parts = (&self.embedder.plda, self.sizes.session_share, self.forgery.is_some());
        store::checksum(&parts)
    }
}

impl Matcher {
    /// Trains on every column of `data`, whose labels name the people, and whose groups are their sessions.
    pub fn fit(
        data: &Dataset,
        options: &MatcherOptions,
        run: &RunOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        run.validate()?;
        let every_column = |data: &Dataset| buffer::collect(0..data.columns());
        let work = data.size().saturating_mul(data.columns());
        Exec::run(run.threads, work, monitor, |exec| {
            Ok(fit(data, &data.forgeries()?, options, run.random_seed, &every_column, exec)?.matcher)
        })
    }

    /// The number of values that it needs of a row.
    pub fn columns(&self) -> usize {
        self.embedder().plda.columns()
    }

    /// The number of axes: the values in a template's mean.
    pub fn rank(&self) -> usize {
        self.axis_count()
    }

    /// The shrinkage that the axes were found with.
    pub fn shrinkage(&self) -> f64 {
        self.embedder().plda.parameters.shrinkage
    }

    /// Whether columns become normal scores. Otherwise they keep their shape, but for far outliers.
    pub fn uses_normal_scores(&self) -> bool {
        !self.embedder().plda.transform().steps.is_empty()
    }

    /// Whether projected rows are scaled to one length.
    pub fn normalises_length(&self) -> bool {
        self.embedder().plda.parameters.normalises_length
    }

    /// The share of a person's variance that the rows of one session have in common.
    pub fn session_share(&self) -> f64 {
        self.learnt.sizes.session_share
    }

    /// Its errors on people who were held out of training: for attempts of one row and, if they had enough, of
    /// several. Empty if nobody was held out.
    pub fn held_out_rates(&self) -> &[HeldOutRates] {
        &self.learnt.rates
    }

    /// Whether it learnt from forgeries, and checks every claim for one.
    pub fn checks_forgeries(&self) -> bool {
        self.learnt.forgery.is_some()
    }

    /// A checksum of what makes a template. Templates serve only a matcher with the same one.
    pub fn fingerprint(&self) -> u32 {
        self.learnt.fingerprint
    }

    /// The threshold that aims at the rate `fmr`, for one probe row against a template of `rows` rows of one session.
    pub fn threshold(&self, fmr: f64, rows: u64) -> Result<Threshold> {
        self.threshold_of(&self.learnt.calibration, fmr, rows)
    }

    /// The threshold that lets forgeries pass at `rate`, likewise. `None` if it learnt from none.
    pub fn forgery_threshold(&self, rate: f64, rows: u64) -> Result<Option<Threshold>> {
        self.learnt.forgery.as_ref().map(|it| self.threshold_of(&it.thresholds, rate, rows)).transpose()
    }

    /// Lets it take rows of the training data's full width, and name their columns.
    pub(crate) fn set_layout(&mut self, layout: Layout) {
        self.layout = layout;
    }

    fn check_width(&self, width: usize) -> Result<()> {
        let (needed, full) = (self.columns(), self.layout.full_width);
        ensure!(
            width == needed || width == full,
            Argument,
            "a row has {width} values, but the matcher takes {needed}{}",
            if full == needed { String::new() } else { format!(", or all {full} of the training data") }
        );
        Ok(())
    }

    fn embedder(&self) -> &Embedder {
        &self.learnt.embedder
    }

    fn axis_count(&self) -> usize {
        self.embedder().plda.axis_count()
    }

    /// The variance between people on each axis. That within a person is 1.
    fn between(&self) -> &[f32] {
        self.embedder().plda.between()
    }

    fn likelihood(&self, size: ProbeSize) -> &Likelihood {
        &self.likelihoods[size.0]
    }

    fn size_of(&self, template: &Template) -> TemplateSize {
        self.learnt.sizes.template(template.weight)
    }

    /// A template as the likelihood takes it.
    fn reference<'a>(&self, template: &'a Template) -> Reference<'a> {
        let variance = self.learnt.earlier_scoring.map_or(1.0, |scoring| scoring.own_variance(template));
        Reference { mean: &template.mean, size: self.size_of(template), variance }
    }

    fn threshold_at(&self, rate: f64, template: TemplateSize, probe: ProbeSize) -> Threshold {
        self.learnt.calibration.threshold(&self.learnt.sizes, rate, template, probe)
    }

    fn threshold_of(&self, calibration: &Calibration, rate: f64, rows: u64) -> Result<Threshold> {
        ensure!(rate > 0.0 && rate < 1.0, Argument, "a rate lies between 0 and 1, unlike {rate}");
        ensure!(rows > 0, Argument, "a template has at least one row");
        let sizes = &self.learnt.sizes;
        let size = sizes.template(sizes.weight(Design::rows(rows.try_into().unwrap_or(usize::MAX))));
        Ok(calibration.threshold(sizes, rate, size, ProbeSize::ONE))
    }
}

impl TryFrom<Learnt> for Matcher {
    type Error = Error;

    fn try_from(learnt: Learnt) -> Result<Self> {
        let Learnt { embedder: Embedder { plda, limits }, sizes, calibration, .. } = &learnt;
        let is_sound = limits.is_valid(plda)
            && sizes.is_valid()
            && learnt.spread.is_valid(sizes)
            && calibration.is_valid(sizes.probe_rows.len())
            && learnt.lowest_mated.len() == calibration.measured.len()
            && learnt.lowest_mated.iter().all(|score| !score.is_nan())
            && learnt.forgery.as_ref().is_none_or(|detector| detector.is_valid(plda.columns()))
            && [0, plda.columns()].contains(&learnt.middle_ranges.len())
            && learnt.earlier_scoring.is_none_or(EarlierScoring::is_valid);
        ensure!(is_sound, Format, "the matcher is damaged: its parts do not fit together");
        let likelihood = |probe: ProbeSize| {
            let mut likelihood =
                Likelihood::new(plda.between(), &sizes.template_weights, sizes.probe_weight(probe))?;
            likelihood.lines =
                std::array::from_fn(|size| calibration.line(sizes, TemplateSize::at(size), probe));
            Ok(likelihood)
        };
        let likelihoods = sizes.probes().map(likelihood).collect::<Result<_>>()?;
        Ok(Self { likelihoods, layout: Layout::whole(plda.columns()), learnt })
    }
}

impl Serialize for Matcher {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.learnt.serialize(serializer)
    }
}
