//! One-to-one error rates, as ISO/IEC 19795-1 defines them.
//!
//! Higher scores are more alike, and a score equal to the threshold is a match.

use serde::{Deserialize, Serialize};

use super::check_scores;
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;

/// Counts comparisons in memory that grows only with the mated ones.
///
/// The best threshold for any false non-match rate is a mated score, so it is enough to know how many
/// non-mated scores fall between each two of those.
#[derive(Clone, Debug)]
pub struct Comparisons {
    /// In ascending order.
    mated: Vec<f64>,
    /// At `k`, the non-mated scores that reach exactly `k` of the mated ones.
    non_mated: Vec<u64>,
}

impl Comparisons {
    /// Starts from all the scores of people against their own templates.
    pub fn new(mated: &[f64]) -> Result<Self> {
        check_scores(mated)?;
        ensure!(!mated.is_empty(), Data, "error rates need at least one mated comparison");
        let mut mated = buffer::collect(mated.iter().copied())?;
        mated.sort_unstable_by(f64::total_cmp);
        Ok(Self { non_mated: buffer::filled(0, mated.len() + 1)?, mated })
    }

    /// Counts scores of people against others' templates.
    pub fn add_non_mated(&mut self, scores: &[f64]) -> Result<()> {
        check_scores(scores)?;
        for &score in scores {
            let reached =
                if score < self.mated[0] { 0 } else { self.mated.partition_point(|&mated| mated <= score) };
            self.non_mated[reached] += 1;
        }
        Ok(())
    }

    /// Adds the non-mated counts of a clone, such as another thread's.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        ensure!(self.mated == other.mated, Argument, "only counts with the same mated scores can be merged");
        self.non_mated.iter_mut().zip(&other.non_mated).for_each(|(count, other)| *count += other);
        Ok(())
    }

    /// The error rates at every threshold that matters.
    pub fn det(&self) -> Result<Det> {
        let (mated, non_mated) = (self.mated.len() as u64, self.non_mated.iter().sum());
        ensure!(non_mated > 0, Data, "error rates need at least one non-mated comparison");
        let (mut points, mut false_matches) = (Vec::new(), non_mated);
        for (below, &threshold) in self.mated.iter().enumerate() {
            false_matches -= self.non_mated[below];
            if below == 0 || self.mated[below - 1] < threshold {
                let (fmr, fnmr) = (false_matches as f64 / non_mated as f64, below as f64 / mated as f64);
                buffer::push(&mut points, DetPoint { threshold, fmr, fnmr })?;
            }
        }
        Ok(Det { mated, non_mated, points })
    }
}

/// The error rates at one threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DetPoint {
    /// Scores from this one up match.
    pub threshold: f64,
    /// The share of non-mated comparisons that match.
    pub fmr: f64,
    /// The share of mated comparisons that do not.
    pub fnmr: f64,
}

impl DetPoint {
    /// The rates at a threshold fixed beforehand. Neither set of scores may be empty.
    pub fn at(threshold: f64, mated: &[f64], non_mated: &[f64]) -> Result<Self> {
        let share = |scores: &[f64], matched: bool| {
            check_scores(scores)?;
            ensure!(!scores.is_empty(), Data, "error rates need mated and non-mated comparisons");
            Ok(scores.iter().filter(|&&score| (score >= threshold) == matched).count() as f64
                / scores.len() as f64)
        };
        Ok(Self { threshold, fmr: share(non_mated, true)?, fnmr: share(mated, false)? })
    }
}

/// The detection error trade-off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Det {
    /// The number of mated comparisons.
    pub mated: u64,
    /// The number of non-mated comparisons.
    pub non_mated: u64,
    /// One point for each distinct mated score, lowest first.
    pub points: Vec<DetPoint>,
}

impl Det {
    /// From scores that are all in memory.
    pub fn new(mated: &[f64], non_mated: &[f64]) -> Result<Self> {
        let mut comparisons = Comparisons::new(mated)?;
        comparisons.add_non_mated(non_mated)?;
        comparisons.det()
    }

    /// The equal error rate: the lowest rate that one threshold keeps both errors within.
    ///
    /// Where no threshold makes them equal, this is the higher of the two, so ties never flatter it.
    pub fn eer(&self) -> f64 {
        self.points.iter().map(|point| point.fmr.max(point.fnmr)).fold(1.0, f64::min)
    }

    /// The threshold at which the errors are within the [`eer`](Self::eer).
    pub fn equal_error_threshold(&self) -> f64 {
        let worse = |point: &DetPoint| point.fmr.max(point.fnmr);
        self.points
            .iter()
            .min_by(|a, b| worse(a).total_cmp(&worse(b)))
            .map_or(f64::INFINITY, |point| point.threshold)
    }

    /// The lowest false non-match rate of any threshold whose false match rate is at most `fmr`.
    pub fn fnmr_at(&self, fmr: f64) -> f64 {
        self.points.iter().find(|point| point.fmr <= fmr).map_or(1.0, |point| point.fnmr)
    }
}
