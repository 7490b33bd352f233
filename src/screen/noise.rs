//! What a column scores by chance.
//!
//! A column with many distinct values offers more cuts, so trees use it more even when it is noise.
//! Each round therefore enters *shadows*: copies of its columns with the rows shuffled, as in Boruta. A column is
//! judged by how far it beats the shadows that have about as many values as it has.

use std::collections::BTreeMap;

use rand::Rng;

use super::constants::{NOISE_DEVIATIONS, SHADOWS};
use super::loader::Entrant;
use crate::Result;
use crate::data::ranks::Ranked;
use crate::exec::random::{self, Random};
use crate::exec::{Exec, buffer};

/// Columns that get about the same chances from a tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ShadowKind {
    categorical: bool,
    has_missing: bool,
    /// Every cut of a sparse column is tried.
    is_sparse: bool,
    size: u32,
}

impl ShadowKind {
    fn of(column: &Ranked) -> Self {
        let cuts = column.levels().saturating_sub(1);
        // The search tries 8 cuts of a large node, so twice as many leave it no more choice. Categories always add some.
        let size =
            if column.categorical { cuts } else { cuts.min(16) }.checked_ilog2().map_or(0, |log| log + 1);
        Self {
            categorical: column.categorical,
            has_missing: column.has_missing,
            is_sparse: column.is_sparse(),
            size,
        }
    }
}

pub(super) struct Shadows(Vec<Ranked>);

/// For each kind, the score that noise seldom passes.
pub(super) struct NoiseLevels(BTreeMap<ShadowKind, f64>);

impl Shadows {
    pub(super) fn new(candidates: &[Entrant], rows: usize, random: &mut Random, exec: &Exec) -> Result<Self> {
        let mut kinds: BTreeMap<ShadowKind, Vec<&Ranked>> = BTreeMap::new();
        for candidate in candidates {
            buffer::push(kinds.entry(ShadowKind::of(&candidate.ranked)).or_default(), &candidate.ranked)?;
        }
        let mut originals = Vec::new();
        for columns in kinds.values() {
            originals.extend(
                (0..columns.len().clamp(SHADOWS.0, SHADOWS.1))
                    .map(|_| (columns[random::below(random, columns.len())], random.next_u64())),
            );
        }
        let shuffle = |(): &mut (), index: usize| {
            let (original, seed) = originals[index];
            original.shuffled(rows, &mut random::stream(seed, &[]))
        };
        exec.map(originals.len(), || Ok(()), shuffle).map(Self)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &Ranked> {
        self.0.iter()
    }

    /// `scores` has one for each shadow.
    pub(super) fn noise_levels(&self, mut scores: &[f64]) -> NoiseLevels {
        let level = |shadows: &[Ranked]| {
            let scores = scores.split_off(..shadows.len()).unwrap_or_default();
            let mean = scores.iter().sum::<f64>() / scores.len() as f64;
            let squares: f64 = scores.iter().map(|score| (score - mean) * (score - mean)).sum();
            (
                ShadowKind::of(&shadows[0]),
                mean + NOISE_DEVIATIONS * libm::sqrt(squares / (scores.len() - 1) as f64),
            )
        };
        NoiseLevels(self.0.chunk_by(|a, b| ShadowKind::of(a) == ShadowKind::of(b)).map(level).collect())
    }
}

impl NoiseLevels {
    /// How far `score` is above the noise of its kind, in units of the highest noise level. From the
    /// level down to no score at all, it falls from 0 to −1.
    pub(super) fn excess(&self, column: &Ranked, score: f64) -> f64 {
        /// Stands in for a level of 0, where strong columns left the shadows nothing.
        const LOWEST: f64 = 1e-3;
        let own = self.0[&ShadowKind::of(column)].max(LOWEST);
        if score < own {
            score / own - 1.0
        } else {
            (score - own) / self.0.values().copied().fold(own, f64::max)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 20 columns of two values, and then 100 of many.
    fn shadowed() -> (Vec<Entrant>, Shadows) {
        let values = |levels: usize| (0..200).map(|row| (row * levels / 200) as f32).collect();
        let candidate = |column| Entrant::for_test(column, 0.0, values(if column < 20 { 2 } else { 50 }));
        let candidates: Vec<_> = (0..120).map(candidate).collect();
        let shadows =
            Exec::inline(|exec| Shadows::new(&candidates, 200, &mut random::stream(1, &[]), exec)).unwrap();
        (candidates, shadows)
    }

    #[test]
    fn a_shadow_has_a_columns_values_in_another_order() {
        let (candidates, shadows) = shadowed();
        assert_eq!(shadows.len(), 20 + SHADOWS.1);
        for (place, shadow) in shadows.columns().enumerate() {
            let (original, mut sorted) = (&candidates[place].ranked.codes, shadow.codes.clone());
            sorted.sort_unstable();
            assert!(sorted == *original && shadow.codes != *original);
        }
    }

    #[test]
    fn a_score_is_measured_from_the_noise_of_its_own_kind() {
        let (candidates, shadows) = shadowed();
        let scores: Vec<f64> =
            (0..shadows.len()).map(|place| (place * place % 7 + place / 20) as f64).collect();
        let level = |scores: &[f64]| {
            let pairs = scores.iter().flat_map(|a| scores.iter().map(move |b| (a - b) * (a - b) / 2.0));
            let count = scores.len() as f64;
            scores.iter().sum::<f64>() / count + 3.0 * (pairs.sum::<f64>() / (count * (count - 1.0))).sqrt()
        };
        let (few, many) = (level(&scores[..20]), level(&scores[20..]));
        assert!(few < many);
        let levels = shadows.noise_levels(&scores);
        for (column, score, expected) in [
            (0, few, 0.0),
            (0, few + many, 1.0),
            (0, few / 2.0, -0.5),
            (20, many, 0.0),
            (20, 3.0 * many, 2.0),
            (20, 0.0, -1.0),
        ] {
            assert!((levels.excess(&candidates[column].ranked, score) - expected).abs() < 1e-9);
        }
    }
}
