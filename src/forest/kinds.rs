//! Kinds of tree, and those that a forest may choose from.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ForestOptions, ImbalanceThreshold};
use crate::tree::{CutSearch, GrowthPlan, Limits, Subfeatures};

/// Some of a forest's trees, which were grown alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TreeKind {
    /// How many there are.
    pub trees: usize,
    /// The candidate columns at each node.
    pub candidates: usize,
    /// The fewest draws in a leaf.
    pub min_leaf: u32,
    /// Whether the cuts are drawn at random, as in extra trees.
    pub random_cuts: bool,
}

impl fmt::Display for TreeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { trees, candidates, min_leaf, random_cuts } = *self;
        let cuts = if random_cuts { "random" } else { "best" };
        write!(formatter, "{trees} with {cuts} cuts, n-subfeatures {candidates}, min-samples-leaf {min_leaf}")
    }
}

impl TreeKind {
    /// The trees that `plan` describes.
    pub(super) fn of(plan: &GrowthPlan, columns: usize) -> Self {
        Self {
            trees: plan.limits.trees,
            candidates: plan.limits.candidates(columns),
            min_leaf: plan.limits.min_leaf,
            random_cuts: plan.search == CutSearch::Random,
        }
    }

    pub(super) fn applied_to(self, mut plan: GrowthPlan) -> GrowthPlan {
        plan.search = if self.random_cuts { CutSearch::Random } else { CutSearch::Refined };
        plan.limits.subfeatures = Subfeatures::Count(self.candidates);
        if self.min_leaf != plan.limits.min_leaf {
            // The imbalance rule lifts the user's limits. It would undo a chosen one.
            (plan.limits.min_leaf, plan.extension) = (self.min_leaf, None);
        }
        plan
    }

    /// This kind, and its variants in whatever `options` leave open.
    pub(super) fn variants(self, options: &ForestOptions, columns: usize, rows: usize) -> Vec<Self> {
        const LARGER_LEAVES: [u32; 2] = [5, 25];
        /// A leaf size must leave room for about this many leaves.
        const FEWEST_LEAVES: usize = 8;
        const MOST_CANDIDATES: usize = 200;

        let mut searches = vec![self];
        if options.growth.n_subfeatures.is_none() {
            // 40% of a few columns would be no more than their root.
            let many = ((2 * columns + 2) / 5).max((2 * self.candidates).min(columns - 1));
            let candidates = many.min(MOST_CANDIDATES).max(self.candidates);
            searches.extend([self.random_cuts, true].map(|random_cuts| Self {
                candidates,
                random_cuts,
                ..self
            }));
            searches.dedup();
        }
        let mut leaves = vec![self.min_leaf];
        if !limits_size(options) {
            leaves.extend(LARGER_LEAVES.into_iter().filter(|&leaf| leaf as usize * FEWEST_LEAVES <= rows));
        }
        let with_leaves = |kind: Self| leaves.iter().map(move |&min_leaf| Self { min_leaf, ..kind });
        searches.into_iter().flat_map(with_leaves).collect()
    }
}

/// Whether the user has said where trees stop growing.
pub(super) fn limits_size(options: &ForestOptions) -> bool {
    let (limits, full) = (Limits::FULL.overridden_by(&options.growth), Limits::FULL);
    options.growth.min_samples_leaf.is_some()
        || (limits.min_split, limits.max_depth, limits.min_gain)
            != (full.min_split, full.max_depth, full.min_gain)
        || options.tree_features < 1.0
        || matches!(options.imbalance_threshold, ImbalanceThreshold::Above(_))
}
