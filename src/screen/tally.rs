//! Growing a batch of trees, and adding up what each column scored in them.

use std::ops::Range;

use super::{Job, Score, Stream};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::tree::{Block, Grower, GrownNode, Plan, Sampler};

/// Scores are summed as integers in these steps, so that the threads' order cannot matter.
const STEPS: f64 = (1_u64 << 32) as f64;

/// What the trees of every round have in common.
pub(super) struct Referee<'a> {
    pub(super) job: &'a Job,
    pub(super) sampler: Sampler,
    pub(super) plan: Plan,
    pub(super) score: Score,
}

impl Referee<'_> {
    /// Each column's total over these trees of a round. Gain counts per draw of the root.
    pub(super) fn tally(
        &self,
        block: &Block,
        round: usize,
        trees: Range<usize>,
        exec: &Exec,
    ) -> Result<Vec<f64>> {
        let threads = exec.for_each(
            trees,
            || Ok((Grower::new(block, self.plan)?, buffer::filled(0_u64, block.width())?)),
            |(grower, totals), tree| {
                grower.grow(&self.sampler, &mut self.job.stream(Stream::Tree, &[round, tree]), exec)?;
                let mut root_draws = None;
                for node in &grower.tree.nodes {
                    if let GrownNode::Split { column, draws, gain, .. } = *node {
                        totals[column as usize] += match self.score {
                            Score::Splits => 1,
                            Score::Gain => {
                                (gain * STEPS / f64::from(*root_draws.get_or_insert(draws))) as u64
                            }
                        };
                    }
                }
                exec.advance(1)
            },
        )?;
        let unit = if self.score == Score::Gain { STEPS } else { 1.0 };
        buffer::collect(
            (0..block.width())
                .map(|column| threads.iter().map(|(_, totals)| totals[column]).sum::<u64>() as f64 / unit),
        )
    }
}
