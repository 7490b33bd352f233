//! Is this row, or this set of rows, like a person's?
//!
//! A row outside the `limits` of the training rows is *unusual*. Rows whose `spread` is that of several people are
//! *mixed*. Neither ever matches or enrols.

pub(super) mod fit;
mod limits;
mod spread;

pub(super) use self::fit::quantile;
pub(super) use self::limits::{ColumnRanges, MOST_LOST, QualityLimits, Unusual};
pub(super) use self::spread::{Spread, spread_of};
