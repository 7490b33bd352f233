//! Finding the people whose bounds reach a score.
//!
//! The signs of everyone are read before anybody is scored. The most promising people then go first, so that the
//! score to beat is high by the time that the others are looked at.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::bytes::QuantisedProbe;
use super::signs::{LANES, LookupTables};
use super::{Index, raised};
use crate::Result;
use crate::exec::buffer;
use crate::exec::simd::{Kernels, vectorized};
use crate::plda::{Likelihood, Probes, TEMPLATE_SIZES, TemplateSize};

/// The signs that every probe of a batch meets before the next are read. They fit the first-level cache.
const TILE_BYTES: usize = 16 << 10;
/// The probes of a batch that are summed at once.
const TOGETHER: usize = 4;
/// The blocks whose best person goes first, beyond the number of people sought. The best bound need not be that of
/// the best score.
const SPARE_HITS: usize = 3;
/// Reading a block's signs again costs about as much as reading the bytes of so many people.
const LANES_A_RESCAN: u32 = 2;
/// The people whose bytes are on their way from memory at once.
const IN_FLIGHT: usize = 12;
const QUEUE: usize = (IN_FLIGHT + LANES).next_power_of_two();

/// Gathers the best people for one probe. A scan gives it only those whose bounds it cannot rule out.
pub(in crate::matcher::gallery) trait Collector {
    fn probe(&self) -> Probes<'_>;
    /// The most people that it keeps.
    fn count(&self) -> usize;
    /// The lowest score that it takes from a template of this size.
    fn floor(&self, size: TemplateSize) -> f64;
    /// Scores the person in `slot`. Returns its *cutoff*: the lowest score that it still takes from anybody.
    fn visit(&mut self, slot: usize) -> Result<f64>;
}

/// A block in which somebody's first bound reached the floor.
#[derive(Clone, Copy)]
struct Hit {
    /// The best bound on a whole score.
    best: f32,
    bucket: u32,
    block: usize,
    lanes: u64,
}

/// A probe's part of its scores against one bucket.
#[derive(Clone, Copy, Default)]
struct BucketTerms {
    /// What a person's own precision scales.
    mated: f32,
    /// What completes a bound.
    rest: f32,
    floor: f32,
}

impl BucketTerms {
    /// What a bound has to reach.
    #[inline(always)]
    fn needed(self, cutoff: f32) -> f32 {
        self.floor.max(cutoff) - self.rest
    }
}

/// One probe in the forms that the two bounds take, and the hits of its first.
struct Scan {
    tables: LookupTables,
    quantised: QuantisedProbe,
    terms: [BucketTerms; TEMPLATE_SIZES],
    hits: Vec<Hit>,
}

/// Has each collector visit the people who may reach its floor and its cutoff, once each. A person who does reach
/// them is passed over at most once in 10,000 times, and on every kernel alike.
pub(in crate::matcher::gallery) fn scan(
    index: &Index,
    kernels: Kernels,
    likelihood: &Likelihood,
    collectors: &mut [&mut dyn Collector],
) -> Result<()> {
    let mut scans =
        buffer::collect(collectors.iter().map(|collector| prepare(index, kernels, likelihood, *collector)))?;
    let tile = TILE_BYTES * 8 / (index.rotation.axes() * LANES);
    for (bucket, blocks) in index.buckets.iter().map(|bucket| bucket.blocks()).enumerate() {
        for first in (0..blocks).step_by(tile) {
            let tile = first..blocks.min(first + tile);
            scans.iter_mut().try_for_each(|scan| buffer::reserve(&mut scan.hits, tile.len()))?;
            let (groups, rest) = scans.as_chunks_mut::<TOGETHER>();
            for group in groups {
                vectorized!(kernels, simd => find_hits(index, simd, bucket, tile.clone(), group));
            }
            for scan in rest {
                vectorized!(kernels, simd => find_hits(index, simd, bucket, tile.clone(), std::array::from_mut(scan)));
            }
        }
    }
    for (scan, collector) in scans.iter_mut().zip(collectors) {
        vectorized!(kernels, simd => refine(index, simd, scan, *collector))?;
        for &slot in &index.uncoded {
            collector.visit(slot as usize)?;
        }
    }
    Ok(())
}

fn prepare(index: &Index, kernels: Kernels, likelihood: &Likelihood, collector: &dyn Collector) -> Scan {
    let Probes { values, squares } = collector.probe();
    let (all, mut terms) = (likelihood.probe_terms(squares), [BucketTerms::default(); TEMPLATE_SIZES]);
    for size in (0..TEMPLATE_SIZES).filter(|&size| index.buckets[size].len() > 0) {
        terms[size] = BucketTerms {
            mated: all.mated[size],
            rest: raised(all.mated[size]) + raised(all.non_mated[size]),
            floor: lowered(collector.floor(TemplateSize::at(size))),
        };
    }
    vectorized!(kernels, simd => {
        let probe = index.rotation.apply(simd, values, &index.probe_scales);
        let (tables, quantised) = (LookupTables::new(simd, &probe), QuantisedProbe::new(&probe));
        Scan { tables, quantised, terms, hits: Vec::new() }
    })
}

/// The first stage: notes the `blocks` of one bucket in which a bound from the signs reaches a probe's floor.
#[inline(always)]
fn find_hits<S: Simd, const N: usize>(
    index: &Index,
    simd: S,
    size: usize,
    blocks: Range<usize>,
    scans: &mut [Scan; N],
) {
    let bucket = &index.buckets[size];
    for block in blocks {
        let sums = bucket.sums(simd, block, scans.each_ref().map(|scan| &scan.tables));
        for (probe, scan) in scans.iter_mut().enumerate() {
            let terms = scan.terms[size];
            let bounds = bucket.first_bounds(simd, block, (&scan.tables, sums[probe]), terms.mated);
            let (highest, needed) = (highest_of(bounds), terms.floor - terms.rest);
            if highest.simd_ge(needed).any_true() {
                let lanes = reaching(bounds, needed) & bucket.lanes_of(block);
                scan.hits.push(Hit {
                    best: highest.reduce_max() + terms.rest,
                    bucket: size as u32,
                    block,
                    lanes,
                });
            }
        }
    }
}

/// The second stage: bounds the people of each hit by their bytes, and has the collector score those who pass.
#[inline(always)]
fn refine<S: Simd>(index: &Index, simd: S, scan: &mut Scan, collector: &mut dyn Collector) -> Result<()> {
    let Scan { tables, quantised, terms, hits } = scan;
    let mut cutoff = f32::NEG_INFINITY;
    let promising = most_promising(hits, collector.count())?;
    // A promising hit is looked at twice: for its best person, and later for the rest.
    let (mut waiting, mut queued, mut done) = ([(0, 0); QUEUE], 0, 0);
    let turns = promising.len() + hits.len();
    for turn in 0..=turns {
        let is_promising = turn < promising.len();
        let at = if is_promising { promising[turn] } else { turn - promising.len() };
        if let Some(hit) = hits.get_mut(at).filter(|it| it.best >= cutoff) {
            let (size, mut lanes) = (hit.bucket as usize, hit.lanes);
            let (bucket, terms) = (&index.buckets[size], terms[size]);
            if lanes.count_ones() > LANES_A_RESCAN && (is_promising || cutoff > terms.floor) {
                let [sums] = bucket.sums(simd, hit.block, [tables]);
                let bounds = bucket.first_bounds(simd, hit.block, (tables, sums), terms.mated);
                lanes &= reaching(
                    bounds,
                    if is_promising { highest_of(bounds).reduce_max() } else { terms.needed(cutoff) },
                );
            }
            hit.lanes &= !lanes;
            while lanes != 0 {
                let place = hit.block * LANES + lanes.trailing_zeros() as usize;
                bucket.prefetch_bytes(place);
                waiting[queued % QUEUE] = (size, place);
                (queued, lanes) = (queued + 1, lanes & (lanes - 1));
            }
        }
        let in_flight = if is_promising || turn == turns { 0 } else { IN_FLIGHT };
        while done + in_flight < queued {
            let (size, place) = waiting[done % QUEUE];
            let (bucket, terms) = (&index.buckets[size], terms[size]);
            if bucket.second_bound(simd, place, quantised, terms.mated) >= terms.needed(cutoff) {
                cutoff = lowered(collector.visit(bucket.slot(place))?);
            }
            done += 1;
        }
    }
    Ok(())
}

/// The places of the most promising `hits`, best first, for a search that keeps `count` people.
fn most_promising(hits: &[Hit], count: usize) -> Result<Vec<usize>> {
    if count >= hits.len() {
        return Ok(Vec::new());
    }
    let wanted = count + SPARE_HITS;
    let keep_best = |places: &mut Vec<usize>| {
        places.sort_unstable_by(|&a, &b| hits[b].best.total_cmp(&hits[a].best));
        places.truncate(wanted);
    };
    let (mut places, mut least) = (buffer::with_capacity(2 * wanted)?, f32::NEG_INFINITY);
    for (place, hit) in hits.iter().enumerate() {
        if hit.best > least {
            places.push(place);
            if places.len() == 2 * wanted {
                keep_best(&mut places);
                least = hits[places[wanted - 1]].best;
            }
        }
    }
    keep_best(&mut places);
    Ok(places)
}

#[inline(always)]
fn highest_of<S: Simd>([a, b, c, d]: [f32x16<S>; 4]) -> f32x16<S> {
    a.max(b).max(c.max(d))
}

/// A bit for each bound that reaches `needed`.
#[inline(always)]
fn reaching<S: Simd>([a, b, c, d]: [f32x16<S>; 4], needed: f32) -> u64 {
    let (a, b) = (a.simd_ge(needed).to_bitmask(), b.simd_ge(needed).to_bitmask());
    let (c, d) = (c.simd_ge(needed).to_bitmask(), d.simd_ge(needed).to_bitmask());
    a | b << 16 | c << 32 | d << 48
}

#[inline(always)]
fn lowered(score: f64) -> f32 {
    (score as f32).next_down()
}
