//! Matchers and templates in earlier format versions, and their migration at load. Their scores, thresholds and
//! fingerprints stay as they were. Such a matcher knows of no sessions, and also classifies its training people.

pub(crate) mod version1;
pub(crate) mod version2;

use serde::{Deserialize, Serialize};

use super::template::Template;

/// How the scores of such a matcher differ from the plain model's. Its thresholds were measured with both.
///
/// A probe's values shrink with the root of its completeness, and a person's own variance counts a little.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct EarlierScoring {
    /// The variance of a usual person's points, if any were held out.
    usual_variance: Option<f64>,
}

impl EarlierScoring {
    pub(super) fn is_valid(self) -> bool {
        self.usual_variance.is_none_or(|variance| variance.is_normal() && variance > 0.0)
    }

    /// τ, which moves from 1 at most a fifth of the way toward the person's own variance over the usual one.
    pub(super) fn own_variance(self, template: &Template) -> f64 {
        let rows = template.recent_rows;
        self.usual_variance.filter(|_| rows >= 2.0).map_or(1.0, |usual| {
            let own = f64::from(template.variance) * rows / (rows - 1.0);
            1.0 + 0.2 * (rows - 1.0) / (rows + 0.5) * ((own / usual).clamp(0.5, 2.0) - 1.0)
        })
    }
}
