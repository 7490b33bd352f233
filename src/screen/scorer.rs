//! Growing a batch of trees, and adding up what each column scored in them.

use std::ops::Range;

use super::Score;
use super::job::{Job, Stream};
use crate::Result;
use crate::data::ClassOrder;
use crate::data::ranks::Ranked;
use crate::exec::{Exec, buffer, random};
use crate::tree::{Block, CutSearch, Grower, GrownNode, GrownTree, GrowthPlan, STRIP, Sampler};

/// A round's trees come in at most this many batches.
pub(super) const BATCHES: usize = 8;
/// Nodes that draw this many strips still compare a column mostly with others than its neighbours.
const FEWEST_STRIPS: usize = 4;
/// Scores are summed as integers in these steps, so that the threads' order cannot matter.
const STEPS: f64 = (1_u64 << 24) as f64;

/// What the trees of every round have in common.
pub(super) struct ImportanceScorer<'a> {
    pub(super) job: &'a Job,
    pub(super) order: &'a ClassOrder,
    pub(super) sampler: Sampler,
    pub(super) plan: GrowthPlan,
    pub(super) score: Score,
}

/// A column's total score, and how often it was tried: in nodes if every candidate's gain is kept, and otherwise in trees.
#[derive(Clone, Copy, Default)]
pub(super) struct ColumnScore {
    pub(super) total: f64,
    pub(super) tries: u64,
}

impl ImportanceScorer<'_> {
    /// A round's trees, by their numbers.
    pub(super) fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        let trees = self.plan.limits.trees;
        let size = trees.div_ceil(BATCHES);
        (0..trees).step_by(size).map(move |first| first..trees.min(first + size))
    }

    /// Each column's points in one batch of a round's trees.
    pub(super) fn score_columns(
        &self,
        columns: &[&Ranked],
        round: usize,
        batch: Range<usize>,
        exec: &Exec,
    ) -> Result<Vec<ColumnScore>> {
        // Each batch gives a column other neighbours.
        let shuffled =
            random::permutation(&mut self.job.stream(Stream::Layout, &[round, batch.start]), columns.len())?;
        // Sparse columns have no codes, and would break the strips.
        let of_kind =
            |sparse: bool| shuffled.iter().copied().filter(move |&it| columns[it].is_sparse() == sparse);
        let layout = buffer::collect(of_kind(false).chain(of_kind(true)))?;
        let block = Block::new(self.order, layout.iter().map(|&column| columns[column]), exec)?;
        let draws_strips = self.plan.limits.candidates(columns.len()) >= FEWEST_STRIPS * STRIP;
        let plan = GrowthPlan { draws_strips, ..self.plan };
        let threads = exec.for_each(
            batch,
            || Ok((Grower::new(&block, plan)?, buffer::filled((0, 0), block.width())?)),
            |(grower, sums), tree| {
                grower.grow(&self.sampler, &mut self.job.stream(Stream::Tree, &[round, tree]), exec)?;
                if self.plan.search == CutSearch::CoarseWithGains {
                    grower.candidate_gains().for_each(|gains| credit_candidates(gains, sums));
                } else {
                    credit_splits(&grower.tree, self.score, sums);
                }
                exec.advance(1)
            },
        )?;
        let mut scores = buffer::filled(ColumnScore::default(), columns.len())?;
        for (place, &column) in layout.iter().enumerate() {
            let parts = threads.iter().map(|(_, sums)| sums[place]);
            let steps: u128 = parts.clone().map(|(steps, _)| u128::from(steps)).sum();
            let tries = parts.map(|(_, tries)| tries).sum();
            scores[column] = ColumnScore { total: steps as f64 / STEPS, tries };
        }
        Ok(scores)
    }
}

/// Gain counts per draw of the root.
fn credit_splits(tree: &GrownTree, score: Score, sums: &mut [(u64, u64)]) {
    sums.iter_mut().for_each(|(_, tries)| *tries += 1);
    let mut root_draws = None;
    for node in &tree.nodes {
        if let GrownNode::Split { column, draws, gain, .. } = *node {
            let points =
                if score == Score::Splits { 1.0 } else { gain / f64::from(*root_draws.get_or_insert(draws)) };
            let (steps, _) = &mut sums[column as usize];
            *steps = steps.saturating_add((points * STEPS) as u64);
        }
    }
}

/// The search has measured every candidate of the node, so every one scores and not the winner
/// alone: the z-score of its gain among them, if that is positive.
/// That tells as much as several times the trees would by split counts.
fn credit_candidates(candidates: &[(u32, f32)], sums: &mut [(u64, u64)]) {
    // Gains are taken from the first one, so that their squares keep their precision.
    let Some(base) = candidates.iter().map(|candidate| candidate.1).find(|gain| gain.is_finite()) else {
        return;
    };
    let gains = candidates.iter().map(|candidate| candidate.1 - base).filter(|gain| gain.is_finite());
    let (count, sum, squares) =
        gains.fold((0.0, 0.0, 0.0), |sums, gain| (sums.0 + 1.0, sums.1 + gain, sums.2 + gain * gain));
    let mean = sum / count;
    let scale = 1.0 / (libm::sqrtf((squares / count - mean * mean).max(0.0)) + 0.01);
    // A column that is constant in the node, perhaps because it was used further up, was not tried.
    for &(column, gain) in candidates.iter().filter(|candidate| candidate.1.is_finite()) {
        let points = ((gain - base - mean) * scale).max(0.0);
        let (steps, tries) = &mut sums[column as usize];
        (*steps, *tries) = (*steps + (points * STEPS as f32) as i64 as u64, *tries + 1);
    }
}
