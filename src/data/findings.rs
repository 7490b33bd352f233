//! What a dataset remembers of the searches for copies and for other dependent rows.

use std::fmt;

use super::Labels;
use super::panel::Picks;

/// What is known about rows that are copies of each other.
#[derive(Clone)]
pub(super) enum Copies {
    /// Nobody has looked yet.
    Unknown,
    None,
    /// For each row, a number that just its copies share.
    Sets(Picks),
}

#[derive(Clone, Default)]
pub(super) struct Dependence {
    /// Each row's block, if neighbouring rows are alike.
    pub(super) blocks: Option<Labels>,
    pub(super) derived: Option<Derived>,
}

/// A finding that many rows were made from others.
#[derive(Clone)]
pub(crate) struct Derived {
    /// Their label, unless they are of many classes.
    pub(super) class: Option<String>,
    pub(super) share: f64,
    pub(super) are_interpolated: bool,
}

impl fmt::Display for Derived {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let class = self.class.as_ref().map_or(String::new(), |label| format!(" of class '{label}'"));
        let how = match self.are_interpolated {
            true => "are interpolated between other rows, as by SMOTE",
            false => "are near-copies of other rows",
        };
        write!(formatter, "about {:.0}% of the rows{class} {how}", 100.0 * self.share)
    }
}

impl Derived {
    pub(crate) const ADVICE: &str =
        "on the original rows, or give groups that keep each with those made from it";

    /// In words, for a finding between training rows and test rows.
    pub(crate) fn of_test_rows(&self) -> String {
        let how = if self.are_interpolated { "interpolated from" } else { "near-copies of" };
        format!("many test rows are {how} training rows")
    }
}
