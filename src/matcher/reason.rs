//! Why a comparison ended as it did.

use serde::{Deserialize, Serialize};

/// Why a comparison ended as it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reason {
    /// It passed every check.
    Accepted,
    /// The score is below its threshold.
    Score,
    /// The score passed, but the forgery score did not.
    Forgery,
    /// The probe is unlike the training rows: blank, constant, in other units or mostly missing.
    Unusual,
    /// The rows of the attempt are not of one person.
    Mixed,
    /// The score passed, but too many other enrolled people score as well.
    Cohort,
}

impl Reason {
    /// The reason in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Score => "score",
            Self::Forgery => "forgery",
            Self::Unusual => "unusual",
            Self::Mixed => "mixed",
            Self::Cohort => "cohort",
        }
    }
}
