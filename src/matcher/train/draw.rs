//! The random streams of a training.

use crate::exec::random;

#[derive(Clone, Copy)]
pub(super) enum Draw {
    People,
    Marginals,
    Rows,
}

impl Draw {
    pub(super) fn stream(self, seed: u64) -> random::Random {
        random::stream(seed, &[u64::from_le_bytes(*b"matcher\0"), self as u64])
    }
}
