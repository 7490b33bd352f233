//! From feature columns to a biometric decision.
//!
//! A [`Matcher`] is a model of probabilistic linear discriminant analysis (PLDA), trained once. A [`Gallery`]
//! then enrols, verifies and identifies people whom the training never saw. A *row* is the feature vector of
//! one biometric sample, and each person is a class.
//!
//! A row is transformed column by column (`transform`), projected to a *point* (`plda`), and checked against
//! the `limits` of the training rows; `embedding` does the three in turn. A person's enrolment rows become a
//! `template`, and an attempt's rows a `probe`. `likelihood` scores one against the other, and `decision`
//! compares the score with its `thresholds`. A comparison is *mated* if both are of one person.

mod batch_gallery;
mod classifier;
mod constants;
mod decision;
mod embedding;
mod enrolment;
mod forgery;
mod gallery;
mod histogram;
mod likelihood;
mod limits;
mod options;
mod plda;
mod probe;
mod sizes;
mod template;
mod thresholds;
mod train;
mod transform;
pub(crate) mod version1;
mod voter;

use serde::{Deserialize, Serialize, Serializer};

pub(crate) use self::batch_gallery::{BatchGallery, PersonalThresholds};
use self::classifier::{Classifier, KnownClasses};
pub use self::decision::{Decision, ForgeryCheck, Reason};
use self::embedding::Embedder;
pub use self::enrolment::Agreement;
use self::forgery::ForgeryDetector;
#[cfg(feature = "cli")]
pub(crate) use self::gallery::contents::{Contents, Enrolled};
pub use self::gallery::{Candidate, Gallery, Search};
use self::likelihood::{Likelihood, ProbeSize, Reference, SquareWeights, TemplateSize};
pub use self::options::{GalleryOptions, MatcherOptions};
use self::plda::Plda;
use self::probe::Attempt;
pub(crate) use self::sizes::BATCH;
pub use self::sizes::{MAX_COLUMNS, MAX_RANK};
use self::template::Template;
pub use self::thresholds::Threshold;
use self::thresholds::{TEMPLATE_ROWS, Thresholds};
pub(crate) use self::train::fit;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::options::RunOptions;
use crate::{Dataset, Error, Matrix, Monitor, Options, Result};

/// A trained PLDA model and its thresholds. Deserialising one checks it.
///
/// It holds no training row, but it does hold the projected mean of each training class.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Learnt")]
pub struct Matcher {
    learnt: Learnt,
    classifier: Classifier,
    /// For searches with one row.
    square_weights: SquareWeights,
}

/// What training finds and a file stores. The rest of a matcher is derived from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Learnt {
    fingerprint: u32,
    /// The open-set model, for people whom the training never saw.
    embedder: Embedder,
    /// The mean within-class variance of held-out people's points, averaged over the axes.
    usual_spread: Option<f64>,
    thresholds: Thresholds,
    /// For each of [`TEMPLATE_ROWS`], the score that all but `ODD_RATE` of held-out mated probes reach.
    lowest_mated: [f32; TEMPLATE_ROWS.len()],
    forgery: Option<ForgeryDetector>,
    /// The closed-set model, which classifies the training people. `None` if `embedder` serves for both.
    classifying: Option<Plda>,
    classes: KnownClasses,
}

impl Learnt {
    fn classifying(&self) -> &Plda {
        self.classifying.as_ref().unwrap_or(&self.embedder.plda)
    }
}

impl Matcher {
    /// Trains on every column of `data`, whose labels name the people.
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
            Ok(fit(data, &data.forgeries()?, options, run.random_seed, &every_column, exec)?.0)
        })
    }

    /// The number of values in a row.
    pub fn columns(&self) -> usize {
        self.embedder().plda.columns()
    }

    /// The number of axes: the values in a template's mean.
    pub fn rank(&self) -> usize {
        self.embedder().plda.rank()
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

    /// Whether it learnt from forgeries, and checks every claim for one.
    pub fn checks_forgeries(&self) -> bool {
        self.learnt.forgery.is_some()
    }

    /// The number of training classes.
    pub fn classes(&self) -> usize {
        self.classifier.classes()
    }

    /// A checksum of the projection. Templates serve only a matcher with the same one.
    pub fn fingerprint(&self) -> u32 {
        self.learnt.fingerprint
    }

    /// The threshold that aims at the rate `fmr`, for one probe row against a template made of `rows` rows.
    pub fn threshold(&self, fmr: f64, rows: u64) -> Result<Threshold> {
        threshold_of(&self.learnt.thresholds, fmr, rows)
    }

    /// The threshold that lets forgeries pass at `rate`, likewise. `None` if it learnt from none.
    pub fn forgery_threshold(&self, rate: f64, rows: u64) -> Result<Option<Threshold>> {
        self.learnt
            .forgery
            .as_ref()
            .map(|detector| threshold_of(&detector.thresholds, rate, rows))
            .transpose()
    }

    /// Writes the probability of each training class, without allocating. A missing value counts as
    /// its column's median, and an infinite one as very large.
    pub fn probabilities(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.embedder().plda.check_width(row.len())?;
        let (room, classes) = (out.len(), self.classes());
        ensure!(room == classes, Argument, "room for {room} probabilities, but there are {classes} classes");
        self.batch_probabilities(row, out)
    }

    /// [`probabilities`](Self::probabilities) for a few whole rows.
    pub(crate) fn batch_probabilities(&self, cells: &[f64], out: &mut [f64]) -> Result<()> {
        self.classifier.probabilities(self.learnt.classifying(), cells, out)
    }

    fn embedder(&self) -> &Embedder {
        &self.learnt.embedder
    }

    fn likelihood(&self) -> &Likelihood {
        &self.embedder().plda.likelihood
    }

    fn reference<'a>(&self, template: &'a Template) -> Reference<'a> {
        template.reference(self.learnt.usual_spread)
    }

    fn attempt<'a>(&'a self, rows: &'a Matrix<'a>) -> Result<Attempt<'a>> {
        Attempt::new(self.embedder(), rows, self.learnt.thresholds.largest_probe())
    }
}

fn threshold_of(thresholds: &Thresholds, rate: f64, rows: u64) -> Result<Threshold> {
    ensure!(rate > 0.0 && rate < 1.0, Argument, "a rate lies between 0 and 1, unlike {rate}");
    ensure!(rows > 0, Argument, "a template has at least one row");
    Ok(thresholds.at(rate, TemplateSize::of(rows), ProbeSize::ONE))
}

impl TryFrom<Learnt> for Matcher {
    type Error = Error;

    fn try_from(learnt: Learnt) -> Result<Self> {
        let Embedder { plda, limits } = &learnt.embedder;
        let is_sound = limits.is_valid(plda.columns())
            && learnt.usual_spread.is_none_or(|spread| spread.is_normal() && spread > 0.0)
            && learnt.thresholds.is_valid()
            && learnt.lowest_mated.iter().all(|score| !score.is_nan())
            && learnt.forgery.as_ref().is_none_or(|detector| detector.is_valid(plda.columns()))
            && learnt.classifying().columns() == plda.columns()
            && learnt.classes.is_valid(learnt.classifying().rank());
        ensure!(is_sound, Format, "the matcher is damaged: its parts do not fit together");
        Ok(Self {
            classifier: Classifier::new(&learnt.classes, learnt.classifying())?,
            square_weights: SquareWeights::new(&plda.likelihood, ProbeSize::ONE)?,
            learnt,
        })
    }
}

impl Serialize for Matcher {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.learnt.serialize(serializer)
    }
}
