//! The search of extra trees (Geurts, Ernst and Wehenkel, 2006): one random cut for each candidate.

use rand::{Rng, RngExt};

use super::keys::View;
use super::{Split, Splitter};
use crate::Result;
use crate::data::ranks::Ranked;
use crate::exec::random::{Random, below};
use crate::tree::node::Node;

impl Splitter<'_> {
    pub(super) fn best_random_cut(
        &mut self,
        node: &Node,
        candidates: &[u32],
        min_leaf: u32,
        random: &mut Random,
    ) -> Result<Option<Split>> {
        self.block.prepare(candidates)?;
        let mut best: Option<(f64, Split, View)> = None;
        for &column in candidates {
            let ranked = self.block.column(column);
            let view = match ranked {
                Ranked { categorical: true, .. } => View::Shuffled(random.next_u64()),
                Ranked { has_missing: true, .. } if random.random() => View::MissingFirst,
                _ => View::Values,
            };
            self.keys.order(node, ranked, view)?;
            if self.keys.low == self.keys.high {
                continue;
            }
            let (cut, threshold) = self.random_cut(node, ranked, random);
            node.count_up_to(&self.keys.keys, cut, &mut self.left);
            let left: u32 = self.left[..node.runs.len()].iter().map(|part| part.draws).sum();
            if left.min(node.draws - left) >= min_leaf {
                let purity = self.purity(node);
                if best.is_none_or(|(best, ..)| purity > best) {
                    best = Some((purity, Split { column, cut, neighbours: (cut, cut), threshold }, view));
                }
            }
        }
        let Some((_, split, view)) = best else { return Ok(None) };
        self.keys.order(node, self.block.column(split.column), view)?;
        Ok(Some(Split { neighbours: node.keys_around(self.keys(), split.cut), ..split }))
    }

    /// Uniform in the node's values where they have a finite range, and in its keys otherwise.
    fn random_cut(&self, node: &Node, ranked: &Ranked, random: &mut Random) -> (i32, Option<f64>) {
        let (mut low, mut high) = (self.keys.low, self.keys.high);
        let by_key = |random: &mut Random| {
            (self.keys.low + below(random, (self.keys.high - self.keys.low) as usize) as i32, None)
        };
        match self.keys.missing {
            _ if ranked.categorical => return by_key(random),
            Some(missing) if missing == low => low = node.keys_around(&self.keys.keys, low).1,
            Some(_) => high = node.keys_around(&self.keys.keys, high - 1).0,
            None => {}
        }
        let values = &ranked.values[low as usize..=high as usize];
        let (least, greatest) = (values[0], values[values.len() - 1]);
        let at = least + (greatest - least) * random.random::<f64>();
        if !(least..greatest).contains(&at) {
            return by_key(random);
        }
        (low + values.partition_point(|&value| value <= at) as i32 - 1, Some(at))
    }
}
