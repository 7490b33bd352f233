//! The options of matchers and galleries.

use super::MAX_RANK;
use crate::options::{Count, options, positive_to};

options! {
    /// How a matcher is trained.
    pub struct MatcherOptions {
        /// How far correlations within a person are discounted; auto chooses by validation.
        shrinkage: Option<f64> = None, 0.0..=1.0;
        /// The most axes to keep; auto chooses by validation.
        rank: Option<usize> = None, 1.0..=MAX_RANK as f64;
        /// People held out to set the thresholds; auto is a quarter, up to 2,000. Off suits a matcher
        /// that only classifies.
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
    }
}

impl GalleryOptions {
    /// The rate for each comparison at which a stranger matches any of `people` at the target FPIR.
    pub(crate) fn fmr_among(&self, people: usize) -> f64 {
        let fmr = -libm::expm1(libm::log1p(-self.target_fpir) / people.max(1) as f64);
        fmr.max(f64::MIN_POSITIVE)
    }
}
