//! Drawing a node's candidate columns without replacement.

use super::block::STRIP;
use crate::Result;
use crate::exec::buffer;
use crate::exec::random::{Random, below};

/// The columns that a tree's nodes draw from.
pub(super) struct ColumnPool {
    width: usize,
    /// Those that the node has drawn come first.
    columns: Vec<u32>,
    drawn: usize,
    /// Present if columns are drawn a strip at a time.
    strips: Option<StripPool>,
}

struct StripPool {
    /// Those that the node has drawn come first.
    strips: Vec<u32>,
    drawn: usize,
    /// The columns in the drawn strips.
    columns: usize,
}

impl ColumnPool {
    pub(super) fn new(width: usize, in_strips: bool) -> Result<Self> {
        let strips = in_strips.then(|| buffer::filled(0, width.div_ceil(STRIP))).transpose()?;
        let strips = strips.map(|strips| StripPool { strips, drawn: 0, columns: 0 });
        Ok(Self { width, columns: buffer::filled(0, width)?, drawn: 0, strips })
    }

    /// Starts from a fixed order, so that a tree does not depend on which trees its thread grew before.
    /// The tree keeps a random subset of `size` columns.
    pub(super) fn start_tree(&mut self, size: usize, random: &mut Random) {
        if let Some(StripPool { strips, .. }) = &mut self.strips {
            assert!(size >= self.width, "trees on strips use every column");
            strips.iter_mut().zip(0..).for_each(|(slot, strip)| *slot = strip);
            return;
        }
        self.columns.clear();
        self.columns.extend(0..self.width as u32);
        if size < self.width {
            self.start_node();
            self.draw(size, random);
            self.columns.truncate(size);
        }
    }

    #[inline]
    pub(super) fn start_node(&mut self) {
        self.drawn = 0;
        if let Some(strips) = &mut self.strips {
            (strips.drawn, strips.columns) = (0, 0);
        }
    }

    /// The columns that the node has not drawn yet.
    #[inline]
    pub(super) fn remaining(&self) -> usize {
        self.columns.len() - self.drawn
    }

    /// Draws `count` of the remaining columns.
    #[inline]
    pub(super) fn draw(&mut self, count: usize, random: &mut Random) -> &[u32] {
        let places = self.drawn..self.drawn + count;
        self.drawn = places.end;
        match &mut self.strips {
            None => places.clone().for_each(|place| swap_in(&mut self.columns, place, random)),
            Some(strips) => {
                while strips.columns < places.end {
                    strips.draw_into(&mut self.columns, random);
                }
            }
        }
        &self.columns[places]
    }
}

impl StripPool {
    /// Lists one more strip's columns. They start at a random one, since the first of equals wins a tie
    /// and the last strip may be cut short.
    fn draw_into(&mut self, columns: &mut [u32], random: &mut Random) {
        swap_in(&mut self.strips, self.drawn, random);
        let first = self.strips[self.drawn] as usize * STRIP;
        let len = STRIP.min(columns.len() - first);
        let start = below(random, len);
        let list = |columns: &mut [u32]| {
            let len = columns.len();
            for (offset, column) in (start..).zip(columns) {
                *column = (first + offset % len) as u32;
            }
        };
        // A constant length makes that one vector.
        if len == STRIP {
            list(&mut columns[self.columns..][..STRIP])
        } else {
            list(&mut columns[self.columns..][..len])
        }
        self.drawn += 1;
        self.columns += len;
    }
}

/// One step of the Fisher–Yates shuffle.
#[inline]
fn swap_in(items: &mut [u32], place: usize, random: &mut Random) {
    items.swap(place, place + below(random, items.len() - place));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::random::stream;

    #[test]
    fn strips_give_every_column_about_the_same_chance_and_none_twice() {
        let (width, count, nodes) = (10 * STRIP + 5, 70, 20_000);
        let mut pool = ColumnPool::new(width, true).unwrap();
        let (random, mut draws) = (&mut stream(1, &[]), vec![0; width]);
        pool.start_tree(width, random);
        for _ in 0..nodes {
            pool.start_node();
            let mut drawn = pool.draw(count, random).to_vec();
            drawn.iter().for_each(|&column| draws[column as usize] += 1);
            drawn.extend(pool.draw(width - count, random));
            drawn.sort_unstable();
            assert!(drawn.into_iter().eq(0..width as u32));
        }
        let expected = f64::from(nodes) * count as f64 / width as f64;
        assert!(draws.iter().all(|&draws| (f64::from(draws) / expected - 1.0).abs() < 0.1), "{draws:?}");
    }
}
