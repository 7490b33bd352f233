//! What a decision threshold aims at.

use crate::Result;
use crate::error::{ensure, fail};
use crate::options::OptionValue;

/// What a decision threshold aims at. A `prevalence` is the share of new rows that are positive; by default, that
/// of the training rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Target {
    /// This share of the other classes' rows is not flagged.
    Tnr(f64),
    /// This share of the positive rows is flagged.
    Tpr(f64),
    /// The best mean of those two rates.
    Balanced,
    /// This share of the flagged rows is positive.
    Precision { precision: f64, prevalence: Option<f64> },
    /// The least cost, where a missed positive costs `ratio` false alarms.
    Cost { ratio: f64, prevalence: Option<f64> },
    /// This very probability.
    Threshold(f64),
}

impl Target {
    /// The options that describe a target. All but the last set one.
    pub const KEYS: [&str; 7] = [
        "target-tnr",
        "target-tpr",
        "balanced-accuracy",
        "target-precision",
        "cost-ratio",
        "threshold",
        "prevalence",
    ];

    /// The target that exactly one of the options `target-tnr`, `target-tpr` and `balanced-accuracy` sets.
    pub fn required(tnr: Option<f64>, tpr: Option<f64>, balanced: bool) -> Result<Self> {
        let Some(target) =
            Self::only([tnr.map(Self::Tnr), tpr.map(Self::Tpr), balanced.then_some(Self::Balanced)])?
        else {
            fail!(Option, "give one of target-tnr, target-tpr and balanced-accuracy");
        };
        Ok(target)
    }

    /// The one that was asked for, if any.
    pub(crate) fn only(asked: impl IntoIterator<Item = Option<Self>>) -> Result<Option<Self>> {
        let mut asked = asked.into_iter().flatten();
        match (asked.next(), asked.next()) {
            (Some(a), Some(b)) => {
                fail!(Option, "{} and {} each set the threshold; give only one", a.key(), b.key())
            }
            (target, _) => Ok(target),
        }
    }

    /// The option that sets it.
    pub(crate) fn key(self) -> &'static str {
        self.option().0
    }

    fn option(self) -> (&'static str, String) {
        let (place, value) = match self {
            Self::Tnr(rate) => (0, rate.show()),
            Self::Tpr(rate) => (1, rate.show()),
            Self::Balanced => (2, true.show()),
            Self::Precision { precision, .. } => (3, precision.show()),
            Self::Cost { ratio, .. } => (4, ratio.show()),
            Self::Threshold(value) => (5, value.show()),
        };
        (Self::KEYS[place], value)
    }

    /// The value that it gives one of [`KEYS`](Self::KEYS).
    pub(super) fn value_of(self, key: &str) -> String {
        match (self.option(), key) {
            ((own, value), _) if own == key => value,
            (_, "balanced-accuracy") => false.show(),
            (_, "prevalence") => self.prevalence().flatten().show(),
            _ => None::<f64>.show(),
        }
    }

    /// The prevalence that was given, if the target depends on one.
    pub(crate) fn prevalence(self) -> Option<Option<f64>> {
        match self {
            Self::Precision { prevalence, .. } | Self::Cost { prevalence, .. } => Some(prevalence),
            _ => None,
        }
    }

    pub(super) fn validate(self) -> Result<()> {
        match self {
            Self::Tnr(rate) | Self::Tpr(rate) | Self::Precision { precision: rate, .. } => {
                ensure!(
                    rate > 0.0 && rate < 1.0,
                    Option,
                    "a target rate must be above 0 and below 1, not {rate}"
                );
            }
            Self::Cost { ratio, .. } => {
                ensure!(ratio > 0.0 && ratio.is_finite(), Option, "cost-ratio must be above 0, not {ratio}");
            }
            Self::Threshold(value) => {
                ensure!((0.0..=1.0).contains(&value), Option, "threshold must be from 0 to 1, not {value}");
            }
            Self::Balanced => {}
        }
        let share = self.prevalence().flatten().unwrap_or(0.5);
        ensure!(share > 0.0 && share < 1.0, Option, "prevalence must be above 0 and below 1, not {share}");
        Ok(())
    }
}
