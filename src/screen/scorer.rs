//! Growing a batch of trees, and adding up what each column scored in them.

use std::ops::Range;

use super::Score;
use super::job::{Job, Stream};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::tree::{Block, Grower, GrownNode, GrownTree, GrowthPlan, Sampler, Search};

/// Scores are summed as integers in these steps, so that the threads' order cannot matter.
const STEPS: f64 = (1_u64 << 24) as f64;

/// What the trees of every round have in common.
pub(super) struct ImportanceScorer<'a> {
    pub(super) job: &'a Job,
    pub(super) sampler: Sampler,
    pub(super) plan: GrowthPlan,
    pub(super) score: Score,
}

/// A column's points, and the chances that it had to score: nodes in a graded search, and otherwise trees.
#[derive(Clone, Copy, Default)]
pub(super) struct ColumnScore {
    pub(super) total: f64,
    pub(super) chances: u64,
}

impl ImportanceScorer<'_> {
    /// Each column's points in these trees of a round.
    pub(super) fn score_columns(
        &self,
        block: &Block,
        round: usize,
        trees: Range<usize>,
        exec: &Exec,
    ) -> Result<Vec<ColumnScore>> {
        let threads = exec.for_each(
            trees,
            || Ok((Grower::new(block, self.plan)?, buffer::filled((0, 0), block.width())?)),
            |(grower, sums), tree| {
                grower.grow(&self.sampler, &mut self.job.stream(Stream::Tree, &[round, tree]), exec)?;
                if self.plan.search == Search::Graded {
                    grower.node_grades().for_each(|grades| credit_candidates(grades, sums));
                } else {
                    credit_splits(&grower.tree, self.score, sums);
                }
                exec.advance(1)
            },
        )?;
        buffer::collect((0..block.width()).map(|column| {
            let parts = threads.iter().map(|(_, sums)| sums[column]);
            let steps: u128 = parts.clone().map(|(steps, _)| u128::from(steps)).sum();
            ColumnScore { total: steps as f64 / STEPS, chances: parts.map(|(_, chances)| chances).sum() }
        }))
    }
}

/// Gain counts per draw of the root.
fn credit_splits(tree: &GrownTree, score: Score, sums: &mut [(u64, u64)]) {
    sums.iter_mut().for_each(|(_, chances)| *chances += 1);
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

/// The search has measured every candidate of the node, so every one is graded and not the winner
/// alone: by the standard deviations that its gain lies above the others' mean, between two bounds.
/// That tells as much as several times the trees would by split counts.
fn credit_candidates(grades: &[(u32, f32)], sums: &mut [(u64, u64)]) {
    /// An ordinary showing scores nothing, and no one node decides.
    const BOUNDS: (f32, f32) = (0.5, 6.0);
    let Some(base) = grades.iter().map(|grade| grade.1).find(|gain| gain.is_finite()) else { return };
    let gains = grades.iter().map(|grade| grade.1 - base).filter(|gain| gain.is_finite());
    let (count, sum, squares) =
        gains.fold((0.0, 0.0, 0.0), |sums, gain| (sums.0 + 1.0, sums.1 + gain, sums.2 + gain * gain));
    let mean = sum / count;
    let scale = 1.0 / (libm::sqrtf((squares / count - mean * mean).max(0.0)) + 0.01);
    // A column that is constant in the node, perhaps because it was used further up, had no chance.
    for &(column, gain) in grades.iter().filter(|grade| grade.1.is_finite()) {
        let points = ((gain - base - mean) * scale).clamp(BOUNDS.0, BOUNDS.1) - BOUNDS.0;
        let (steps, chances) = &mut sums[column as usize];
        (*steps, *chances) = (*steps + u64::from((points * STEPS as f32) as u32), *chances + 1);
    }
}
