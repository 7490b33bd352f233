//! One bit an axis: the first bound on a dot product, which nearly always holds.
//!
//! This is RaBitQ (Gao and Long, 2024). Take unit vectors w and x with w·x = t, and let b be the signs of w after a
//! random rotation, scaled to length 1. Then b·x = γt + √(1 − γ²) √(1 − t²) ξ, where γ = b·w is about 0.8 and ξ is
//! nearly normal with the variance 1 / (axes − 1). So but for a small chance, b·x ≥ γt − κ√(1 − t²), where κ is some
//! standard deviations. That curve is convex. Its tangent at any t₀ lies below it, and gives a bound on t that is
//! linear in b·x.
//!
//! b·x is summed four axes at a time, from tables that fit a byte shuffle (André and others, 2015).

use std::f32::consts::FRAC_2_PI;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x16, u8x64, u32x16};

use super::rotation::{Rotated, rounded, sum_of};
use crate::plda::MAX_AXES;

/// The people in a block, one a lane.
pub(super) const LANES: usize = 64;
pub(super) const AXES_A_LINE: usize = 8;
const AXES_A_TABLE: usize = 4;
/// The lines whose sums share a byte. The rounding of so coarse a table adds a fiftieth to the error.
const RUN: usize = 16;
/// κ, in standard deviations. A normal value lies further out once in 30,000 times, and γ's own spread makes that
/// at most once in 10,000.
const DEVIATIONS: f32 = 4.0;
/// t₀ and √(1 − t₀²). The bound is tightest there, and thresholds for identification are near it.
const TANGENT: (f32, f32) = (0.5, 0.866_025_4);

/// The signs of eight axes, for each person in a block.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct SignLine([u8; LANES]);

impl Default for SignLine {
    fn default() -> Self {
        Self([0; LANES])
    }
}

/// For each person in a block, two numbers rounded up to 16 bits each: the constant of their score in the high half,
/// and the factor of their signs' sum in the low one.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct SignFactors([u32; LANES]);

impl Default for SignFactors {
    /// An empty lane has the lowest bound.
    fn default() -> Self {
        Self([f32::MIN.to_bits() & HIGH_HALF; LANES])
    }
}

const HIGH_HALF: u32 = 0xffff_0000;

/// The byte of a line that the kernel unpacks into `lane`.
#[inline(always)]
fn byte_of(lane: usize) -> usize {
    let part = if cfg!(target_endian = "little") { lane / 16 } else { 3 - lane / 16 };
    4 * (lane % 16) + part
}

/// κ, for a code of so many `axes` whose sum has the further variance `noise`.
#[inline(always)]
fn reach(axes: usize, noise: f32) -> f32 {
    DEVIATIONS * ((1.0 - FRAC_2_PI) / (axes - 1) as f32 + noise).sqrt()
}

/// One person's code.
pub(super) struct Signs {
    bytes: [u8; MAX_AXES / AXES_A_LINE],
    factors: u32,
}

impl Signs {
    pub(super) fn nobody() -> Self {
        Self { bytes: [0; MAX_AXES / AXES_A_LINE], factors: SignFactors::default().0[0] }
    }

    /// Of a score that is `offset` plus a dot product with `weights`.
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, weights: &Rotated, offset: f32) -> Self {
        let (direction, mut bytes) = (weights.direction(), [0; MAX_AXES / AXES_A_LINE]);
        for (values, bytes) in direction.as_chunks().0.iter().zip(bytes.as_chunks_mut().0) {
            *bytes = (f32x16::load_array_ref(simd, values).simd_gt(0.0).to_bitmask() as u16).to_le_bytes();
        }
        let alignment = sum_of(simd, direction, f32::abs) / (direction.len() as f32).sqrt();
        let scale = weights.length / (alignment + reach(direction.len(), 0.0) * TANGENT.0 / TANGENT.1);
        let raised = |value: f32| value.to_bits() + if value > 0.0 { !HIGH_HALF } else { 0 };
        Self { bytes, factors: raised(offset) & HIGH_HALF | raised(scale) >> 16 }
    }

    pub(super) fn read(lines: &[SignLine], factors: &SignFactors, lane: usize) -> Self {
        let mut signs = Self { factors: factors.0[lane], ..Self::nobody() };
        signs.bytes.iter_mut().zip(lines).for_each(|(byte, line)| *byte = line.0[byte_of(lane)]);
        signs
    }

    #[inline(always)]
    pub(super) fn write(&self, lines: &mut [SignLine], factors: &mut SignFactors, lane: usize) {
        lines.iter_mut().zip(self.bytes).for_each(|(line, byte)| line.0[byte_of(lane)] = byte);
        factors.0[lane] = self.factors;
    }
}

/// For the low and the high half of a line's bytes.
type LineTables = [[u8; 16]; 2];
/// A sum for each lane of a block.
pub(super) type SignSums<S> = [u32x16<S>; 4];

/// A probe, as its sum for each pattern of four signs.
pub(super) struct LookupTables {
    sums: [LineTables; MAX_AXES / AXES_A_LINE],
    /// A person's bound is their factor times `step * (sum + base)`.
    step: f32,
    base: f32,
}

impl LookupTables {
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, probe: &Rotated) -> Self {
        /// Each of a run's tables may round up by a half.
        const RANGE: f32 = (u8::MAX as usize - RUN) as f32 - 0.5;
        let (direction, axes) = (probe.direction(), probe.direction().len());
        // A table starts from 0 where every sign opposes the probe's.
        let (mut widest, mut total) = (f32::EPSILON, 0.0);
        for run in direction.chunks(RUN * AXES_A_LINE) {
            let span = sum_of(simd, run, f32::abs);
            (widest, total) = (widest.max(span), total + span);
        }
        let steps = RANGE / widest;
        let mut sums = [[[0; 16]; 2]; MAX_AXES / AXES_A_LINE];
        let patterns = [0, 1, 2, 3].map(|bit| std::array::from_fn(|pattern| (pattern >> bit & 1) as f32));
        for (values, table) in direction.as_chunks::<AXES_A_TABLE>().0.iter().zip(sums.as_flattened_mut()) {
            let mut sum = f32x16::splat(simd, 0.0);
            for (&value, pattern) in values.iter().zip(&patterns) {
                sum += f32x16::load_array_ref(simd, pattern) * value + 0.5 * (value.abs() - value);
            }
            let sum: [f32; 16] = (sum * steps).into();
            table.iter_mut().zip(sum).for_each(|(entry, sum)| *entry = rounded(sum) as u8);
        }
        // b·x is (2 sum / steps - total) / √axes, and each table's rounding has the variance 1/12.
        let step = 2.0 / (steps * (axes as f32).sqrt());
        let reach = reach(axes, step * step * (axes / AXES_A_TABLE) as f32 / 12.0);
        Self { sums, step: step * probe.length, base: reach / TANGENT.1 / step - 0.5 * steps * total }
    }

    /// The sums of a block's people, for probes that share the unpacking of their signs.
    #[inline(always)]
    pub(super) fn sums<S: Simd, const N: usize>(
        simd: S,
        probes: [&Self; N],
        lines: &[SignLine],
    ) -> [SignSums<S>; N] {
        let (mut totals, mut first) = ([[u32x16::splat(simd, 0); 4]; N], 0);
        for run in lines.chunks(RUN) {
            let mut tables = [&[][..]; N];
            for probe in 0..N {
                tables[probe] = probes[probe].sums[first..first + run.len()].as_chunks().0;
            }
            let sums = look_up(simd, run.as_chunks().0, tables);
            for probe in 0..N {
                let sums: u32x16<S> = sums[probe].bitcast();
                totals[probe][0] += sums & 255;
                totals[probe][1] += (sums >> 8) & 255;
                totals[probe][2] += (sums >> 16) & 255;
                totals[probe][3] += sums >> 24;
            }
            first += RUN;
        }
        totals
    }

    /// The bounds of a block's people, from this probe's `totals`.
    #[inline(always)]
    pub(super) fn bounds<S: Simd>(
        &self,
        simd: S,
        totals: SignSums<S>,
        factors: &SignFactors,
    ) -> [f32x16<S>; 4] {
        let factors = factors.0.as_chunks().0;
        [
            self.bound(simd, totals[0], &factors[0]),
            self.bound(simd, totals[1], &factors[1]),
            self.bound(simd, totals[2], &factors[2]),
            self.bound(simd, totals[3], &factors[3]),
        ]
    }

    #[inline(always)]
    fn bound<S: Simd>(&self, simd: S, totals: u32x16<S>, factors: &[u32; 16]) -> f32x16<S> {
        let factors = u32x16::load_array_ref(simd, factors);
        let (offsets, scales): (f32x16<S>, f32x16<S>) =
            ((factors & HIGH_HALF).bitcast(), (factors << 16).bitcast());
        let totals: f32x16<S> = totals.bitcast::<i32x16<S>>().to_float();
        (totals + self.base) * self.step * scales + offsets
    }
}

/// For each probe's `tables`, each person's sum over at most a run of `lines`.
#[inline(always)]
fn look_up<S: Simd, const N: usize>(
    simd: S,
    lines: &[[SignLine; 2]],
    tables: [&[[LineTables; 2]]; N],
) -> [u8x64<S>; N] {
    let mut sums = [u8x64::splat(simd, 0); N];
    // SSE2 has no byte shuffle, and plain loads beat an emulated one.
    if S::u8s::LEN == 16 && !cfg!(target_arch = "aarch64") {
        for probe in 0..N {
            sums[probe] =
                u8x64::load_array_ref(simd, &load_each(lines.as_flattened(), tables[probe].as_flattened()));
        }
        return sums;
    }
    for (at, pair) in lines.iter().enumerate() {
        for (half, line) in pair.iter().enumerate() {
            let signs = u8x64::load_array_ref(simd, &line.0);
            let shifted: u8x64<S> = (signs.bitcast::<u32x16<S>>() >> 4).bitcast();
            for probe in 0..N {
                let [low, high] = &tables[probe][at][half];
                let low = u8x64::block_splat(u8x16::load_array_ref(simd, low));
                let high = u8x64::block_splat(u8x16::load_array_ref(simd, high));
                sums[probe] +=
                    low.swizzle_dyn_within_blocks(signs & 15) + high.swizzle_dyn_within_blocks(shifted & 15);
            }
        }
    }
    sums
}

fn load_each(lines: &[SignLine], tables: &[LineTables]) -> [u8; LANES] {
    let (tables, mut sums) = (&tables[..lines.len()], [0; LANES]);
    for (first, sums) in (0..LANES).step_by(8).zip(sums.as_chunks_mut::<8>().0) {
        let mut wide = [0; 8];
        for (at, line) in lines.iter().enumerate() {
            for (lane, sum) in wide.iter_mut().enumerate() {
                let signs = usize::from(line.0[first + lane]);
                *sum += u32::from(tables[at][0][signs & 15]) + u32::from(tables[at][1][signs >> 4]);
            }
        }
        *sums = wide.map(|sum| sum as u8);
    }
    sums
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::super::rotation::Rotation;
    use super::*;
    use crate::exec::random::{self, Random};
    use crate::exec::simd::{Kernels, vectorized};

    fn bounds(kernels: Kernels, people: &[Rotated], probe: &Rotated) -> Vec<f32> {
        let (mut lines, mut factors) =
            (vec![SignLine::default(); probe.direction().len() / AXES_A_LINE], SignFactors::default());
        let mut found = [[0.0; 16]; 4];
        vectorized!(kernels, simd => {
            for (lane, person) in people.iter().enumerate() {
                Signs::new(simd, person, 0.0).write(&mut lines, &mut factors, lane);
            }
            let tables = LookupTables::new(simd, probe);
            let [sums] = LookupTables::sums(simd, [&tables], &lines);
            for (found, bounds) in found.iter_mut().zip(tables.bounds(simd, sums, &factors)) {
                bounds.store_array(found);
            }
        });
        found.as_flattened().to_vec()
    }

    /// A unit vector on the first `used` axes, whose cosine with `other` is `cosine`.
    fn at_angle(random: &mut Random, other: &[f32], cosine: f32, used: usize) -> Vec<f32> {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let any = Vec::from_iter((0..used).map(|_| random.sample::<f32, _>(StandardNormal)));
        let along = dot(&any, other);
        let across = Vec::from_iter(any.iter().zip(other).map(|(x, other)| x - along * other));
        let scale = ((1.0 - cosine * cosine) / dot(&across, &across)).sqrt();
        across.iter().zip(other).map(|(x, other)| scale * x + cosine * other).collect()
    }

    #[test]
    fn a_bound_fails_at_most_once_in_10_000_times_where_it_is_tightest() {
        const PROBES: usize = 2000;
        let random = &mut random::stream(1, &[]);
        for (axis_count, used) in [(64, 64), (80, 5), (144, 144), (MAX_AXES, 12)] {
            let (rotation, mut failures, mut slack) = (Rotation::new(axis_count), 0, 0.0);
            for _ in 0..PROBES {
                let probe = at_angle(random, &[0.0; MAX_AXES], 0.0, used);
                let person = |_| {
                    rotation.apply(
                        Fallback::new(),
                        &at_angle(random, &probe, TANGENT.0, used),
                        &[1.0; MAX_AXES],
                    )
                };
                let people = Vec::from_iter((0..LANES).map(person));
                for bound in bounds(
                    Kernels::chosen(),
                    &people,
                    &rotation.apply(Fallback::new(), &probe, &[1.0; MAX_AXES]),
                ) {
                    failures += usize::from(bound < TANGENT.0);
                    slack += f64::from(bound - TANGENT.0) / (PROBES * LANES) as f64;
                }
            }
            assert!(failures <= PROBES * LANES / 10_000, "{axis_count} axes: {failures} failures");
            assert!(slack * (axis_count as f64).sqrt() < 3.0, "{axis_count} axes: {slack}");
        }
    }

    #[test]
    fn every_kernel_gives_the_same_bits() {
        let random = &mut random::stream(2, &[]);
        for axis_count in [3, 130, MAX_AXES] {
            let rotation = Rotation::new(axis_count);
            let mut any = || {
                rotation.apply(
                    Fallback::new(),
                    &at_angle(random, &[0.0; MAX_AXES], 0.0, axis_count),
                    &[3.0; MAX_AXES],
                )
            };
            let (probe, people) = (any(), Vec::from_iter((0..LANES).map(|_| any())));
            let found =
                Vec::from_iter(Kernels::available().into_iter().map(|it| bounds(it, &people, &probe)));
            assert!(found.iter().all(|it| *it == found[0]), "{axis_count} axes");
        }
    }
}
