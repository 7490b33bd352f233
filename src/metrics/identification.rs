//! One-to-many error rates, as ISO/IEC 19795-1 defines them.
//!
//! A score equal to the threshold makes a candidate. A mate ranks behind everyone it ties with.

use serde::{Deserialize, Serialize};

use super::check_scores;
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;

/// The outcomes of searches, in memory that grows only with their number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Searches {
    /// For each probe of an enrolled person, the rank of their template, from 1, and its score.
    pub mated: Vec<(usize, f64)>,
    /// For each probe of a person who is not enrolled, the highest score.
    pub non_mated: Vec<f64>,
}

impl Searches {
    /// Counts one probe's scores against a whole gallery. `mate` is its own person's position, if any.
    pub fn add(&mut self, scores: &[f64], mate: Option<usize>) -> Result<()> {
        check_scores(scores)?;
        let Some(mate) = mate else {
            return buffer::push(
                &mut self.non_mated,
                scores.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            );
        };
        ensure!(mate < scores.len(), Argument, "there is no person {mate} among {}", scores.len());
        let rank = scores.iter().filter(|&&score| score >= scores[mate]).count();
        buffer::push(&mut self.mated, (rank, scores[mate]))
    }

    /// The cumulative match characteristic: the share of mates within each rank from 1 to `ranks`.
    /// It is empty if there was no mated search.
    pub fn cmc(&self, ranks: usize) -> Result<Vec<f64>> {
        let mut sorted = buffer::collect(self.mated.iter().map(|&(rank, _)| rank))?;
        sorted.sort_unstable();
        buffer::collect(
            (1..=ranks)
                .map_while(|within| share(sorted.partition_point(|&rank| rank <= within), sorted.len())),
        )
    }

    /// The false positive identification rate: the share of non-mated searches that return anybody. `None` if
    /// there were none.
    pub fn fpir(&self, threshold: f64) -> Option<f64> {
        share(self.non_mated.iter().filter(|&&best| best >= threshold).count(), self.non_mated.len())
    }

    /// The false negative identification rate: the share of mated searches whose mate is below `threshold` or
    /// beyond rank `within`. `None` if there were none.
    pub fn fnir(&self, threshold: f64, within: usize) -> Option<f64> {
        let missed = self.mated.iter().filter(|&&(rank, score)| rank > within || score < threshold);
        share(missed.count(), self.mated.len())
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
