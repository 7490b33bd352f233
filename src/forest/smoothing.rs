//! The class shares of a two-class tree, smoothed along its paths.

use crate::Result;
use crate::exec::buffer;
use crate::tree::{GrownNode, GrownTree};

/// The smoothing of a tree that needed one split for each draw of its rarer class, as on pure noise.
const ON_NOISE: f64 = 64.0;

/// How much each step down a tree is damped.
#[derive(Clone, Copy)]
pub(super) enum Smoothing {
    Fixed(f64),
    /// The more splits a tree needs to set its classes apart, the less each of them means.
    ByNoise,
}

/// The second class's share at each node. Each step down is damped by the parent's draws
/// (hierarchical shrinkage: Agarwal and others, 2022), which breaks the ties between pure leaves.
pub(super) fn second_shares(grown: &GrownTree, smoothing: Smoothing) -> Result<Vec<f64>> {
    let mut counts = buffer::filled((0, 0), grown.nodes.len())?;
    for (index, node) in grown.nodes.iter().enumerate().rev() {
        let add = |a: (u32, u32), b: (u32, u32)| (a.0 + b.0, a.1 + b.1);
        counts[index] = match node {
            GrownNode::Leaf(classes) => grown.classes[classes.clone()]
                .iter()
                .map(|&(class, draws)| (class * draws, draws))
                .fold((0, 0), add),
            &GrownNode::Split { left, .. } => add(counts[left as usize], counts[left as usize + 1]),
        };
    }
    let share = |index: usize| f64::from(counts[index].0) / f64::from(counts[index].1);
    let mut shares = buffer::collect((0..counts.len()).map(share))?;
    let ((second, all), splits) = (counts[0], grown.nodes.len() / 2);
    let smoothing = match smoothing {
        Smoothing::Fixed(smoothing) => smoothing,
        Smoothing::ByNoise => ON_NOISE * splits as f64 / f64::from(second.min(all - second).max(1)),
    };
    if smoothing > 0.0 {
        for (parent, node) in grown.nodes.iter().enumerate() {
            if let GrownNode::Split { left, draws, .. } = *node {
                let damping = 1.0 + smoothing / f64::from(draws);
                for child in [left as usize, left as usize + 1] {
                    shares[child] =
                        (shares[parent] + (share(child) - share(parent)) / damping).clamp(0.0, 1.0);
                }
            }
        }
    }
    Ok(shares)
}
