//! The options of matchers and galleries.

use crate::Result;
use crate::error::ensure;
use crate::options::{Count, Options, options, positive_to};
use crate::plda::MAX_AXES;

options! {
    /// How a matcher or a linear classifier is trained.
    pub struct MatcherOptions {
        /// How far correlations within a person are discounted; auto chooses by validation.
        shrinkage: Option<f64> = None, 0.0..=1.0;
        /// The most axes to keep; auto keeps those that tell people apart.
        rank: Option<usize> = None, 1.0..=MAX_AXES as f64;
        /// People held out in turn, to choose the settings and the thresholds; auto is everyone, up to 2,000.
        /// With off, scores are not calibrated and thresholds rest on the model alone.
        threshold_people: Count = Count::Auto, 2.0..=10_000.0;
    }
}

options! {
    /// How often a gallery may accept a stranger.
    pub struct GalleryOptions {
        /// The share of false claims that verification accepts.
        target_fmr: f64 = 0.001, positive_to(0.5);
        /// The share of strangers for whom identification names somebody.
        target_fpir: f64 = 0.01, positive_to(0.5);
        /// The share of skilled forgeries that pass, for a matcher that learnt from some. auto is 0.1.
        target_forgery_rate: Option<f64> = None, positive_to(0.9);
    }
}

impl GalleryOptions {
    /// The target rate of accepted forgeries. Forgers come so close that a lower default would reject many
    /// genuine probes.
    pub fn forgery_rate(&self) -> f64 {
        self.target_forgery_rate.unwrap_or(0.1)
    }

    /// Checks them for a matcher that `checks_forgeries` or does not.
    pub(crate) fn check(&self, checks_forgeries: bool) -> Result<()> {
        ensure!(
            checks_forgeries || self.target_forgery_rate.is_none(),
            Option,
            "target-forgery-rate needs a matcher that was trained with forged rows"
        );
        self.validate()
    }

    /// The FMR that gives the target FPIR in a gallery of `people`, from FPIR = 1 - (1 - FMR)^people.
    pub(crate) fn fmr_among(&self, people: usize) -> f64 {
        let fmr = -libm::expm1(libm::log1p(-self.target_fpir) / people.max(1) as f64);
        fmr.max(f64::MIN_POSITIVE)
    }
}
