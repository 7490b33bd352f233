//! The options that shape a tree.

use super::Criterion;
use crate::options::{OptionValue, options, positive_to};

pub(crate) const MAX_TREES: usize = 1_000_000;

options! {
    /// How trees grow. `None` (`auto` as text) leaves a value to the job: a plain forest grows full Gini
    /// trees, one for a threshold or calibration chooses its own, and each screening method has its own settings.
    pub struct GrowthOptions {
        /// Trees in a forest, or the most in a round of screening.
        n_trees: Option<usize> = None, 1.0..=MAX_TREES as f64;
        /// The impurity that splits reduce.
        criterion: Option<Criterion> = None, ..;
        /// Candidate columns at each node; -1 is the rounded square root of their number.
        n_subfeatures: Option<Subfeatures> = None, 1.0..;
        /// Draws for each tree, as a share of the rows.
        partial_sampling: Option<f64> = None, positive_to(1.0);
        /// The most splits from a root to a leaf; -1 is no limit.
        max_depth: Option<Depth> = None, ..;
        /// The fewest draws in a leaf.
        min_samples_leaf: Option<usize> = None, 1.0..=1e9;
        /// The fewest draws in a node that is split.
        min_samples_split: Option<usize> = None, 2.0..=1e9;
        /// The least fall in impurity per draw that a split must give; entropy counts in nats.
        min_purity_increase: Option<f64> = None, 0.0..;
    }
}

/// How many candidate columns a node draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subfeatures {
    /// The rounded square root of the number of columns.
    SquareRoot,
    /// This many, or all if there are fewer.
    Count(usize),
}

/// How deep a tree may grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Without limit.
    Unlimited,
    /// To this many splits from the root.
    AtMost(usize),
}

/// The published command writes both of these as a count, or -1.
macro_rules! count_or_minus_one {
    ($type:ident :: $minus_one:ident, $count:ident) => {
        impl OptionValue for $type {
            fn syntax() -> String {
                "N|-1".into()
            }
            fn parse(text: &str) -> Option<Self> {
                if text == "-1" { Some(Self::$minus_one) } else { usize::parse(text).map(Self::$count) }
            }
            fn show(&self) -> String {
                if let Self::$count(count) = self { count.show() } else { "-1".into() }
            }
            fn number(&self) -> Option<f64> {
                if let Self::$count(count) = self { count.number() } else { None }
            }
        }
    };
}
count_or_minus_one!(Subfeatures::SquareRoot, Count);
count_or_minus_one!(Depth::Unlimited, AtMost);

/// [`GrowthOptions`] with every value settled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) trees: usize,
    pub(crate) criterion: Criterion,
    pub(crate) subfeatures: Subfeatures,
    pub(crate) sampling: f64,
    pub(crate) max_depth: usize,
    pub(crate) min_leaf: u32,
    pub(crate) min_split: u32,
    pub(crate) min_gain: f64,
}

impl Limits {
    /// Full Gini trees on bootstrap samples.
    pub(crate) const FULL: Self = Self {
        trees: 100,
        criterion: Criterion::Gini,
        subfeatures: Subfeatures::SquareRoot,
        sampling: 1.0,
        max_depth: usize::MAX,
        min_leaf: 1,
        min_split: 2,
        min_gain: 0.0,
    };

    /// These limits, except where `options` sets its own.
    pub(crate) fn overridden_by(self, options: &GrowthOptions) -> Self {
        Self {
            trees: options.n_trees.unwrap_or(self.trees),
            criterion: options.criterion.unwrap_or(self.criterion),
            subfeatures: options.n_subfeatures.unwrap_or(self.subfeatures),
            sampling: options.partial_sampling.unwrap_or(self.sampling),
            max_depth: match options.max_depth {
                Some(Depth::AtMost(depth)) => depth,
                Some(Depth::Unlimited) => usize::MAX,
                None => self.max_depth,
            },
            min_leaf: options.min_samples_leaf.map_or(self.min_leaf, |draws| draws as u32),
            min_split: options.min_samples_split.map_or(self.min_split, |draws| draws as u32),
            min_gain: options.min_purity_increase.unwrap_or(self.min_gain),
        }
    }

    /// The candidates that a node draws from `columns`.
    pub(crate) fn candidates(&self, columns: usize) -> usize {
        match self.subfeatures {
            Subfeatures::SquareRoot => libm::round(libm::sqrt(columns as f64)) as usize,
            Subfeatures::Count(count) => count.min(columns),
        }
    }
}
