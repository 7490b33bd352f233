//! Random streams that depend on the seed and on their place in a job, never on the schedule.

use rand::{Rng, SeedableRng};

/// Named, because `StdRng` may change between releases of `rand`.
pub(crate) type Random = rand::rngs::Xoshiro256PlusPlus;

/// The stream at `place`, such as `[round, tree]`.
pub(crate) fn stream(seed: u64, place: &[u64]) -> Random {
    place.iter().fold(Random::seed_from_u64(seed), |mut parent, &step| {
        Random::seed_from_u64(parent.next_u64().wrapping_add(step))
    })
}

/// A number in `0..bound`, by one multiplication. Its bias is at most `bound` in 2^64.
#[inline]
pub(crate) fn below(random: &mut Random, bound: usize) -> usize {
    ((u128::from(random.next_u64()) * bound as u128) >> 64) as usize
}

/// `0..len` in random order.
pub(crate) fn permutation(random: &mut Random, len: usize) -> crate::Result<Vec<usize>> {
    let mut order = super::buffer::collect(0..len)?;
    rand::seq::SliceRandom::shuffle(order.as_mut_slice(), random);
    Ok(order)
}
