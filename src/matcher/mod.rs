//! From feature columns to a biometric decision.
//!
//! A [`Matcher`] projects a row onto the few axes that tell people apart, and scores it against a
//! person's mean by a log likelihood ratio (probabilistic linear discriminant analysis). It is trained
//! once. A [`Gallery`] then enrols, verifies and identifies people whom the training never saw.

mod classifier;
mod cohort;
mod gallery;
mod histogram;
mod impostors;
mod likelihood;
mod options;
mod projection;
mod squash;
mod train;

use serde::{Deserialize, Serialize, Serializer};

use self::classifier::{Classifier, KnownClasses};
pub(crate) use self::cohort::{Cohort, Points};
#[cfg(feature = "cli")]
pub(crate) use self::gallery::contents::{Contents, Enrolled};
pub use self::gallery::{Candidate, Decision, Gallery};
use self::impostors::Impostors;
pub use self::impostors::Threshold;
use self::likelihood::Likelihood;
pub use self::options::{GalleryOptions, MatcherOptions};
use self::projection::{Axes, Projection};
use self::squash::Squash;
pub(crate) use self::train::fit;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::options::RunOptions;
use crate::{Dataset, Error, Monitor, Options, Result};

/// The most columns that a matcher takes. Its training time grows with their cube.
pub const MAX_COLUMNS: usize = 2_000;
/// The most axes that a matcher keeps.
pub const MAX_RANK: usize = 256;

/// A trained projection, its scoring rule and its thresholds. Deserialising one checks it.
///
/// It holds no training row, but it does hold the projected mean of each training class.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Learnt")]
pub struct Matcher {
    learnt: Learnt,
    projection: Projection,
    likelihood: Likelihood,
    classifier: Classifier,
    fingerprint: u32,
}

/// What training finds and a file stores. The rest of a matcher is derived from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Learnt {
    squash: Squash,
    axes: Axes,
    shrinkage: f64,
    classes: KnownClasses,
    impostors: Impostors,
}

impl Matcher {
    /// Trains on every column of `data`, whose labels name the people. Missing values count as
    /// their column's median.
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
        self.projection.columns()
    }

    /// The number of values in a template.
    pub fn rank(&self) -> usize {
        self.projection.rank()
    }

    /// The shrinkage that the axes were found with.
    pub fn shrinkage(&self) -> f64 {
        self.learnt.shrinkage
    }

    /// The number of training classes.
    pub fn classes(&self) -> usize {
        self.classifier.classes()
    }

    /// A checksum of the projection. Templates serve only a matcher with the same one.
    pub fn fingerprint(&self) -> u32 {
        self.fingerprint
    }

    /// The score that a stranger reaches at the rate `fmr` against a template made of `rows` rows.
    pub fn threshold(&self, fmr: f64, rows: u64) -> Result<Threshold> {
        ensure!(fmr > 0.0 && fmr < 1.0, Argument, "a false match rate lies between 0 and 1, unlike {fmr}");
        ensure!(rows > 0, Argument, "a template has at least one row");
        Ok(self.learnt.impostors.threshold(fmr, rows))
    }

    /// Writes the probability of each training class, without allocating. A missing value counts as
    /// its column's median, and an infinite one as very large.
    pub fn probabilities(&self, row: &[f64], out: &mut [f64]) -> Result<()> {
        self.projection.check_width(row.len())?;
        let (room, classes) = (out.len(), self.classes());
        ensure!(room == classes, Argument, "room for {room} probabilities, but there are {classes} classes");
        self.classifier.probabilities(&self.likelihood, &self.projection.point(row), out);
        Ok(())
    }

    /// [`probabilities`](Self::probabilities) for a few whole rows. One row allocates nothing.
    pub(crate) fn batch_probabilities(&self, cells: &[f64], out: &mut [f64]) -> Result<()> {
        if cells.len() == self.columns() {
            return self.probabilities(cells, out);
        }
        self.classifier.probabilities(&self.likelihood, &self.projection.points_of(cells)?, out);
        Ok(())
    }
}

/// Rows handled together: enough to reuse a matrix, few enough to stay in the cache.
pub(crate) const BATCH: usize = 32;

impl TryFrom<Learnt> for Matcher {
    type Error = Error;

    fn try_from(learnt: Learnt) -> Result<Self> {
        let Learnt { squash, axes, classes, impostors, .. } = &learnt;
        let sound = squash.is_valid()
            && axes.is_valid(squash.columns())
            && classes.is_valid(axes.rank())
            && impostors.is_valid();
        ensure!(sound, Format, "the matcher is damaged: its parts do not fit together");
        let likelihood = Likelihood::new(&axes.between);
        Ok(Self {
            projection: Projection::new(squash, axes)?,
            classifier: Classifier::new(classes, &likelihood)?,
            fingerprint: projection::fingerprint(squash, axes),
            likelihood,
            learnt,
        })
    }
}

impl Serialize for Matcher {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.learnt.serialize(serializer)
    }
}

/// Whether stored numbers are small enough that no score made from them overflows.
fn are_moderate(values: &[f32]) -> bool {
    values.iter().all(|value| value.abs() <= 1e12)
}
