//! The nearest rows to a few probes, which lie in the lanes of a vector.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::sketch::Sketch;
use crate::Result;
use crate::exec::Exec;
use crate::exec::simd::{Kernels, vectorized};

pub(super) const PROBES_AT_A_TIME: usize = 16;
/// The neighbours that are kept by the distance in standard deviations, and by that in the columns' own units.
const KEPT: [usize; 2] = [256, 24];

/// Rows by their squared distance, nearest first.
#[derive(Clone, Default)]
pub(super) struct Nearest(Vec<u64>);

impl Nearest {
    pub(super) fn rows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|&key| key as u32 as usize)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The squared distance of the neighbour at `place`, and its row.
    pub(super) fn at(&self, place: usize) -> (f32, usize) {
        (f32::from_bits((self.0[place] >> 32) as u32), self.0[place] as u32 as usize)
    }

    /// Adds a row. Once it has `kept` nearer ones, `bound` says what is no longer worth adding.
    #[inline(never)]
    fn add(&mut self, distance: f32, row: usize, kept: usize, bound: &mut f32) {
        // Numbers that are not negative order as their bits do.
        self.0.push(u64::from(distance.to_bits()) << 32 | row as u64);
        if self.0.len() == 3 * kept {
            self.0.select_nth_unstable(kept - 1);
            self.0.truncate(kept);
            *bound = self.at(kept - 1).0;
        }
    }
}

/// For each of `probes`, its neighbours among `rows` by both distances. Tools that make rows use either.
pub(super) fn nearest(
    sketch: &Sketch,
    probes: &[usize],
    rows: &[usize],
    exec: &Exec,
) -> Result<Vec<[Nearest; 2]>> {
    let used = sketch.columns.iter().enumerate().filter(|(_, column)| !column.is_idle);
    let columns = Vec::from_iter(used.map(|(place, column)| {
        let cells: [f32; PROBES_AT_A_TIME] =
            std::array::from_fn(|lane| sketch.row(probes[lane % probes.len()])[place]);
        (place, (column.deviation * column.deviation).recip(), cells)
    }));
    let mut found = vec![<[Nearest; 2]>::default(); probes.len()];
    let mut bounds =
        [std::array::from_fn::<_, PROBES_AT_A_TIME, _>(
            |lane| if lane < probes.len() { f32::MAX } else { 0.0 },
        ); 2];
    for rows in rows.chunks(4096) {
        exec.advance(0)?;
        vectorized!(Kernels::chosen(), simd => for &row in rows {
            let (cells, mut distances) = (sketch.row(row), [f32x16::splat(simd, 0.0); 2]);
            for (place, weight, probes) in &columns {
                let difference = f32x16::from_slice(simd, probes) - cells[*place];
                let square = difference * difference;
                distances = [distances[0] + square * *weight, distances[1] + square];
            }
            for (kind, distances) in distances.into_iter().enumerate() {
                let mut nearer = distances.simd_lt(f32x16::from_slice(simd, &bounds[kind])).to_bitmask();
                while nearer != 0 {
                    let lane = nearer.trailing_zeros() as usize;
                    nearer &= nearer - 1;
                    if probes[lane] != row {
                        found[lane][kind].add(distances[lane], row, KEPT[kind], &mut bounds[kind][lane]);
                    }
                }
            }
        });
    }
    for (nearest, kept) in found.iter_mut().flat_map(|both| both.iter_mut().zip(KEPT)) {
        nearest.0.sort_unstable();
        nearest.0.truncate(kept);
    }
    Ok(found)
}
