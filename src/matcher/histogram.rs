//! Quantiles of more scores than could be stored.

use super::thresholds::SURPRISAL_STEP;
use crate::Result;
use crate::exec::buffer;

/// Counts scores by their leading bits, which resolves any of them to one part in 500.
pub(super) struct Histogram(Vec<u32>);

impl Histogram {
    const DROPPED_BITS: u32 = 14;
    const SIGN: u32 = 1 << 31;

    pub(super) fn new() -> Result<Self> {
        Ok(Self(buffer::filled(0, 1 << (32 - Self::DROPPED_BITS))?))
    }

    #[inline]
    pub(super) fn add(&mut self, score: f64) {
        let bits = (score as f32).to_bits();
        let ordered = bits ^ (((bits as i32) >> 31) as u32 | Self::SIGN);
        self.0[(ordered >> Self::DROPPED_BITS) as usize] += 1;
    }

    /// A score above all those in `bin`, so that a tie is never accepted.
    fn ceiling(bin: usize) -> f32 {
        let ordered = (bin as u32 + 1) << Self::DROPPED_BITS;
        f32::from_bits(if ordered >= Self::SIGN { ordered ^ Self::SIGN } else { !ordered }).clamp(-1e12, 1e12)
    }

    pub(super) fn clear(&mut self) {
        self.0.fill(0);
    }

    pub(super) fn total(&self) -> f64 {
        self.0.iter().copied().map(u64::from).sum::<u64>() as f64
    }

    /// The quantile at each step of surprisal, while at least `fewest_beyond` scores lie above it.
    pub(super) fn quantiles(&self, fewest_beyond: f64) -> Vec<f32> {
        let total = self.total();
        let allowed = |step: usize| total * libm::exp(-SURPRISAL_STEP * step as f64);
        let (mut quantiles, mut beyond) = (Vec::new(), total);
        for (bin, &count) in self.0.iter().enumerate().filter(|(_, count)| **count > 0) {
            beyond -= f64::from(count);
            while allowed(quantiles.len()) >= beyond.max(fewest_beyond) {
                quantiles.push(Self::ceiling(bin));
            }
        }
        quantiles
    }
}
