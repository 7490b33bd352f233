//! Putting a column's rows in the order of their values.
//!
//! The values' leading bits settle nearly all of the order, and only runs that share those are compared.

use fearless_simd::prelude::*;

use crate::Result;
use crate::exec::simd::{Kernels, MOST_LANES, load, store, vectorized};
use crate::exec::{Exec, buffer};

/// Up to this many rows, comparing each with all others in vectors beats a radix sort.
const FEW: usize = 16 * MOST_LANES;
/// Stands for a missing value's row.
const ABSENT: u64 = u64::MAX;

/// One thread's buffers for sorting.
#[derive(Default)]
pub(super) struct Sorter {
    /// Leading bits in the high half, and a row in the low.
    items: Vec<u64>,
    spare: Vec<u64>,
    starts: Vec<u32>,
}

impl Sorter {
    /// The rows that have a value, from the least up. All values are in `low..=high`.
    pub(super) fn sort(
        &mut self,
        values: &[f64],
        low: f64,
        high: f64,
        exec: &Exec,
    ) -> Result<impl ExactSizeIterator<Item = usize>> {
        let (digit_bits, digits) = match values.len() {
            rows if rows <= FEW => (i32::BITS - 1 - FEW.ilog2(), 1),
            rows if rows <= 2_000 => (8, 3),
            rows if rows <= 20_000 => (11, 2),
            rows if rows <= 200_000 => (10, 3),
            _ => (11, 3),
        };
        let (low, high) = (sort_key(low), sort_key(high));
        let shift = shift_to_fit(high.saturating_sub(low), u32::BITS.min(digit_bits * digits));
        buffer::grow(&mut self.items, values.len())?;
        self.items.truncate(values.len());
        let has_missing = vectorized!(Kernels::chosen(), _simd => {
            let mut has_missing = false;
            for (row, (item, &value)) in self.items.iter_mut().zip(values).enumerate() {
                let present = sort_key(value).wrapping_sub(low) >> shift << 32 | row as u64;
                *item = if value.is_nan() { ABSENT } else { present };
                has_missing |= value.is_nan();
            }
            has_missing
        });
        if has_missing {
            self.items.retain(|&item| item != ABSENT);
        }

        buffer::grow(&mut self.spare, self.items.len())?;
        self.spare.truncate(self.items.len());
        if values.len() <= FEW {
            vectorized!(Kernels::chosen(), simd => place_by_counting(simd, &self.items, &mut self.spare));
            std::mem::swap(&mut self.items, &mut self.spare);
        } else {
            self.radix_sort(digit_bits, digits, exec)?;
        }
        let row_of = |item: &u64| *item as u32 as usize;
        for run in self.items.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1) {
            run.sort_unstable_by_key(|item| sort_key(values[row_of(item)]));
        }
        Ok(self.items.iter().map(row_of))
    }

    fn radix_sort(&mut self, digit_bits: u32, digits: u32, exec: &Exec) -> Result<()> {
        let buckets = 1 << digit_bits;
        buffer::grow(&mut self.starts, buckets)?;
        let starts = &mut self.starts[..buckets];
        for digit in 0..digits {
            exec.check_for(self.items.len())?;
            let bucket = |item: u64| (item >> (32 + digit * digit_bits)) as usize & (buckets - 1);
            starts.fill(0);
            self.items.iter().for_each(|&item| starts[bucket(item)] += 1);
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            let sorted = &mut self.spare[..];
            for &item in &self.items {
                let start = &mut starts[bucket(item)];
                sorted[*start as usize] = item;
                *start += 1;
            }
            std::mem::swap(&mut self.items, &mut self.spare);
        }
        Ok(())
    }
}

/// The shift that brings `0..=largest` within `bits` bits.
#[inline]
pub(crate) fn shift_to_fit(largest: u64, bits: u32) -> u32 {
    (u64::BITS - largest.leading_zeros()).saturating_sub(bits)
}

/// An item's place is the number of smaller ones.
#[inline(always)]
fn place_by_counting<S: Simd>(simd: S, items: &[u64], sorted: &mut [u64]) {
    let (mut keys, mut places) = ([0; FEW], [0; FEW]);
    for (key, &item) in keys.iter_mut().zip(items) {
        *key = ((item >> 32) * FEW as u64 + item % FEW as u64) as i32;
    }
    let (zero, lanes) = (S::i32s::splat(simd, 0), S::i32s::LEN);
    for at in (0..items.len()).step_by(2 * lanes) {
        let (own, mut smaller) = ([load(simd, &keys, at), load(simd, &keys, at + lanes)], [zero; 2]);
        for &other in &keys[..items.len()] {
            smaller[0] -= own[0].simd_gt(other).select(zero - 1, zero);
            smaller[1] -= own[1].simd_gt(other).select(zero - 1, zero);
        }
        store::<S>(smaller[0], &mut places, at);
        store::<S>(smaller[1], &mut places, at + lanes);
    }
    items.iter().zip(places).for_each(|(&item, place)| sorted[place as usize] = item);
}

/// An integer that orders as the value does. Both zeros get the same one.
#[inline(always)]
fn sort_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}
