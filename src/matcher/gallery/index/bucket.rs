//! The codes of the people whose templates have one size.

use std::ops::{Deref, DerefMut};

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use zeroize::Zeroize;

use super::bytes::{ByteCodes, ByteScale, QuantisedProbe};
use super::rotation::{AXES_AT_ONCE, Rotated};
use super::signs::{AXES_A_LINE, LANES, LookupTables, SignFactors, SignLine, SignSums, Signs};
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::prefetch;

/// A list that leaves no copy of its items behind, when it moves or is dropped.
#[derive(Default)]
struct ZeroizingVec<T: Copy>(Vec<T>);

impl<T: Copy + Default> ZeroizingVec<T> {
    /// Lengthens it to at least `len`.
    fn grow(&mut self, len: usize) -> Result<()> {
        if len > self.0.capacity() {
            let mut moved = buffer::with_capacity(len + len / 4)?;
            // Codes are read at random, and on small pages most reads would walk the page tables.
            buffer::prefer_huge_pages(&mut moved);
            moved.extend_from_slice(&self.0);
            *self = Self(moved);
        }
        buffer::grow(&mut self.0, len)
    }
}

impl<T: Copy> Drop for ZeroizingVec<T> {
    fn drop(&mut self) {
        let len = self.0.len();
        self.0.clear();
        self.0.spare_capacity_mut()[..len].zeroize();
    }
}

impl<T: Copy> Deref for ZeroizingVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Copy> DerefMut for ZeroizingVec<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

/// What is read with a person's [`ByteCodes`].
#[derive(Clone, Copy, Debug, Default)]
struct CodedPerson {
    scale: ByteScale,
    offset: f32,
    slot: u32,
}

/// A person's place in a bucket is a block of [`LANES`] people, and a lane in it.
#[derive(Default)]
pub(super) struct Bucket {
    axes: usize,
    len: usize,
    lines: ZeroizingVec<SignLine>,
    factors: ZeroizingVec<SignFactors>,
    codes: ZeroizingVec<ByteCodes>,
    entries: ZeroizingVec<CodedPerson>,
    /// How far each person's 1/τ is above 1.
    own_precisions: ZeroizingVec<f32>,
    has_own_precisions: bool,
}

impl Bucket {
    pub(super) fn new(axes: usize) -> Self {
        Self { axes, ..Self::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn blocks(&self) -> usize {
        self.len.div_ceil(LANES)
    }

    /// Makes room for so many `people` in all.
    pub(super) fn reserve(&mut self, people: usize) -> Result<()> {
        let blocks = people.div_ceil(LANES);
        self.lines.grow(blocks * (self.axes / AXES_A_LINE))?;
        self.factors.grow(blocks)?;
        self.codes.grow(people * (self.axes / AXES_AT_ONCE))?;
        self.entries.grow(people)?;
        self.own_precisions.grow(blocks * LANES)
    }

    /// Adds the person in `slot`, and returns their place.
    #[inline(always)]
    pub(super) fn push<S: Simd>(
        &mut self,
        simd: S,
        slot: u32,
        weights: &Rotated,
        offset: f32,
        precision: f32,
    ) -> Result<usize> {
        let place = self.len;
        if place == self.entries.len() {
            self.reserve(place + 1)?;
        }
        self.write_signs(place, &Signs::new(simd, weights, offset));
        let codes = self.codes_of(place);
        self.entries[place] =
            CodedPerson { scale: ByteScale::encode(simd, weights, &mut self.codes[codes]), offset, slot };
        self.own_precisions[place] = precision - 1.0;
        self.has_own_precisions |= precision != 1.0;
        self.len += 1;
        Ok(place)
    }

    /// Erases the person at `place`, by moving the last one there. Returns the slot of whoever moved.
    pub(super) fn swap_remove(&mut self, place: usize) -> Option<usize> {
        self.len -= 1;
        let (last, block) = (self.len, self.len / LANES);
        self.write_signs(
            place,
            &Signs::read(&self.lines[self.lines_of(block)], &self.factors[block], last % LANES),
        );
        self.write_signs(last, &Signs::nobody());
        let (from, to) = (self.codes_of(last), self.codes_of(place));
        self.codes.copy_within(from.clone(), to.start);
        self.codes[from].fill(ByteCodes::default());
        (self.entries[place], self.own_precisions[place]) = (self.entries[last], self.own_precisions[last]);
        (self.entries[last], self.own_precisions[last]) = (CodedPerson::default(), 0.0);
        (place < last).then(|| self.slot(place))
    }

    #[inline(always)]
    pub(super) fn slot(&self, place: usize) -> usize {
        self.entries[place].slot as usize
    }

    pub(super) fn set_slot(&mut self, place: usize, slot: u32) {
        self.entries[place].slot = slot;
    }

    #[inline(always)]
    pub(super) fn sums<S: Simd, const N: usize>(
        &self,
        simd: S,
        block: usize,
        probes: [&LookupTables; N],
    ) -> [SignSums<S>; N] {
        LookupTables::sums(simd, probes, &self.lines[self.lines_of(block)])
    }

    /// The bounds from the signs of a block's people. `mated` is the term that their precision scales.
    #[inline(always)]
    pub(super) fn first_bounds<S: Simd>(
        &self,
        simd: S,
        block: usize,
        (probe, sums): (&LookupTables, SignSums<S>),
        mated: f32,
    ) -> [f32x16<S>; 4] {
        let bounds = probe.bounds(simd, sums, &self.factors[block]);
        if !self.has_own_precisions {
            return bounds;
        }
        let own = self.own_precisions[block * LANES..][..LANES].as_chunks().0;
        [
            bounds[0] + f32x16::load_array_ref(simd, &own[0]) * mated,
            bounds[1] + f32x16::load_array_ref(simd, &own[1]) * mated,
            bounds[2] + f32x16::load_array_ref(simd, &own[2]) * mated,
            bounds[3] + f32x16::load_array_ref(simd, &own[3]) * mated,
        ]
    }

    /// The bound from one person's bytes.
    #[inline(always)]
    pub(super) fn second_bound<S: Simd>(
        &self,
        simd: S,
        place: usize,
        probe: &QuantisedProbe,
        mated: f32,
    ) -> f32 {
        let CodedPerson { scale, offset, .. } = self.entries[place];
        let own = if self.has_own_precisions { self.own_precisions[place] * mated } else { 0.0 };
        probe.bound(simd, &self.codes[self.codes_of(place)], scale) + offset + own
    }

    /// Asks for what [`second_bound`](Self::second_bound) reads.
    #[inline(always)]
    pub(super) fn prefetch_bytes(&self, place: usize) {
        let codes = self.codes[self.codes_of(place)].as_flattened();
        codes.iter().step_by(64).chain(codes.last()).for_each(|code| prefetch(code));
        prefetch(&self.entries[place]);
    }

    /// A bit for each lane of `block` that holds somebody.
    #[inline(always)]
    pub(super) fn lanes_of(&self, block: usize) -> u64 {
        u64::MAX >> ((block + 1) * LANES).saturating_sub(self.len)
    }

    #[inline(always)]
    fn write_signs(&mut self, place: usize, signs: &Signs) {
        let lines = self.lines_of(place / LANES);
        signs.write(&mut self.lines[lines], &mut self.factors[place / LANES], place % LANES);
    }

    #[inline(always)]
    fn lines_of(&self, block: usize) -> std::ops::Range<usize> {
        let count = self.axes / AXES_A_LINE;
        block * count..(block + 1) * count
    }

    #[inline(always)]
    fn codes_of(&self, place: usize) -> std::ops::Range<usize> {
        let count = self.axes / AXES_AT_ONCE;
        place * count..(place + 1) * count
    }
}

#[cfg(test)]
mod tests {
    use super::super::rotation::Rotation;
    use super::*;

    #[test]
    fn a_removed_person_leaves_no_trace() {
        let (simd, rotation) = (fearless_simd::Fallback::new(), Rotation::new(3));
        let bucket_of = |slots: &[u32]| {
            let mut bucket = Bucket::new(rotation.axes());
            bucket.reserve(3).unwrap();
            for &slot in slots {
                let own = slot as f32;
                bucket
                    .push(
                        simd,
                        slot,
                        &rotation.apply(simd, &[own, -1.0, own * own], &[1.0; 3]),
                        own,
                        1.0 + own,
                    )
                    .unwrap();
            }
            bucket
        };
        let contents = |bucket: &Bucket| {
            let Bucket { lines, factors, codes, entries, own_precisions, .. } = bucket;
            format!("{:?}", (&lines.0, &factors.0, &codes.0, &entries.0, &own_precisions.0))
        };
        let mut bucket = bucket_of(&[1, 2, 3]);
        assert_eq!(bucket.swap_remove(0), Some(3));
        assert_eq!(contents(&bucket), contents(&bucket_of(&[3, 2])));
        assert_eq!(bucket.swap_remove(1), None);
        assert_eq!(contents(&bucket), contents(&bucket_of(&[3])));
    }
}
