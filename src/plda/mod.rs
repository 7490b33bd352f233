//! Probabilistic linear discriminant analysis (PLDA), which the matcher and the linear classifier share.
//!
//! A row is the sum of three normal parts: its person's, its session's and its own. The columns are brought to
//! a common scale (`transform`), their `statistics` are gathered, and the `estimator` finds *axes* on which
//! both covariances are diagonal. A row's `projection` on them is a *point*, and `likelihood` compares means of
//! points. Nothing here knows of thresholds.

mod adaptation;
mod capacity;
mod eigen;
mod estimator;
mod likelihood;
mod projection;
mod regression;
mod statistics;
mod training_set;
mod transform;

pub(crate) use self::adaptation::adapted;
pub(crate) use self::capacity::{BATCH, are_moderate};
pub use self::capacity::{MAX_AXES, MAX_COLUMNS};
pub(crate) use self::estimator::{Basis, Estimator, LEADING_AXES, Subspace};
pub(crate) use self::likelihood::{
    AxisDistributions, CalibrationLine, Likelihood, PersonTerms, Probes, Reference, TEMPLATE_SIZES,
    TemplateMatrix, TemplateSize,
};
pub(crate) use self::projection::{Axes, Parameters, Plda};
pub(crate) use self::regression::Regression;
pub(crate) use self::statistics::Statistics;
pub(crate) use self::training_set::{RandomStream, TrainingSet};
pub(crate) use self::transform::{ColumnCurve, Marginal, Transform};
