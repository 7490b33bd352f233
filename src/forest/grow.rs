//! Growing many trees on one block, on threads.

use super::importance::Usage;
use super::kinds::TreeKind;
use super::out_of_bag::Bag;
use super::smoothing::{Smoothing, second_shares};
use crate::Result;
use crate::data::Dataset;
use crate::exec::{Exec, Stage, buffer, random};
use crate::serve::{self, Forest, Tree};
use crate::shap::LeafCounts;
use crate::tree::{Block, Grower, GrowthPlan, Sampler};

/// What a forest's trees share, whatever their kind.
#[derive(Clone, Copy)]
pub(super) struct Growth<'a> {
    pub(super) data: &'a Dataset<'a>,
    pub(super) block: &'a Block<'a>,
    pub(super) plan: GrowthPlan,
    pub(super) sampler: &'a Sampler,
    pub(super) smoothing: Smoothing,
    pub(super) seed: u64,
    pub(super) keep_bags: bool,
}

pub(super) struct Grown {
    pub(super) forest: Forest,
    pub(super) counts: LeafCounts,
    pub(super) bags: Vec<Bag>,
    pub(super) usage: Usage,
}

impl Growth<'_> {
    /// The trees of each kind in turn. `stream` gives the number of a tree's random stream.
    pub(super) fn grow(
        &self,
        kinds: &[TreeKind],
        stream: impl Fn(usize) -> u64 + Sync,
        exec: &Exec,
    ) -> Result<Grown> {
        let (columns, classes) = (self.data.columns(), self.data.required_labels()?.classes().count());
        let kind_of_each = kinds.iter().flat_map(|kind| std::iter::repeat_n(kind, kind.trees));
        let mut grown =
            buffer::collect(kind_of_each.map(|kind| (kind, Tree::default(), Vec::new(), Bag::default())))?;
        exec.stage(Stage::Training, grown.len())?;
        let threads = exec.for_each(
            grown.iter_mut().enumerate(),
            || Ok((None, Usage::new(columns)?)),
            |(latest, usage), (index, (kind, tree, counts, bag))| {
                latest.take_if(|(latest_kind, _)| latest_kind != kind);
                let (_, grower) = match latest {
                    Some(latest) => latest,
                    None => latest.insert((*kind, Grower::new(self.block, kind.applied_to(self.plan))?)),
                };
                let seen =
                    grower.grow(self.sampler, &mut random::stream(self.seed, &[stream(index)]), exec)?;
                usage.add(&grower.tree);
                let shares =
                    (classes == 2).then(|| second_shares(&grower.tree, self.smoothing)).transpose()?;
                (*tree, *counts) = serve::lay_out(&grower.tree, columns, shares.as_deref())?;
                if self.keep_bags {
                    *bag = Bag::new(seen.as_ref().unwrap_or(&grower.counts))?;
                }
                exec.advance(1)
            },
        )?;
        let usage = Usage::sum(threads.into_iter().map(|(_, usage)| usage));
        let (trees, counts, bags) =
            grown.into_iter().map(|(_, tree, counts, bag)| (tree, counts, bag)).collect();
        let categorical = self.data.schema().categorical().map(|(column, _)| column).collect();
        let forest = Forest::new(columns, classes, categorical, trees);
        Ok(Grown { forest, counts: LeafCounts::new(counts), bags, usage })
    }
}
