//! The kinds of search, and of the splits and rules that they find.

use std::ops::Range;

/// How cuts are looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CutSearch {
    /// The best cut on one-byte codes, without a rule: all that screening needs.
    Coarse,
    /// The same, noting how well every candidate did.
    CoarseWithGains,
    /// The best cut on those codes, then refined on the ranks.
    Refined,
    /// One cut at random for each candidate, as in extra trees.
    Random,
}

impl CutSearch {
    pub(super) fn is_coarse(self) -> bool {
        matches!(self, Self::Coarse | Self::CoarseWithGains)
    }
}

/// A column, and the key up to which entries go left.
#[derive(Clone, Copy, Debug)]
pub(in crate::tree) struct Split {
    pub(in crate::tree) column: u32,
    pub(in crate::tree) cut: i32,
    /// The greatest key on the left, and the least on the right.
    pub(super) neighbours: (i32, i32),
    /// Set where the search chose a value and not just a place between ranks.
    pub(super) threshold: Option<f64>,
}

/// How a split routes a value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Rule {
    /// A coarse search records none.
    Unrecorded,
    /// Becomes a threshold between the values of these ranks, once the tree is grown.
    Between { ranks: [u32; 2], at: Option<f64>, missing_left: bool },
    /// Values up to `at` go left.
    Threshold { at: f64, missing_left: bool },
    /// The categories at `listed` in the tree's list go one way, and all others the other.
    Categories { listed: Range<usize>, listed_left: bool, missing_left: bool },
}
