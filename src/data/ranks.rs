//! Columns as ranks: all that a tree needs to know of the values, in 8, 16 or 32 bits.

use super::sorter::Sorter;
pub(crate) use super::sorter::shift_to_fit;
use super::{ColumnKind, Panel, Schema};
use crate::Result;
use crate::error::fail;
use crate::exec::simd::{Kernels, vectorized};
use crate::exec::{Exec, buffer};

/// Ranks too many for a byte. With 256 or fewer, the codes are the ranks.
#[derive(PartialEq)]
pub(crate) enum Fine {
    None,
    Short(Vec<u16>),
    Long(Vec<u32>),
}

/// Each row's place among a column's distinct values. Missing values come last.
#[derive(PartialEq)]
pub(crate) struct Ranked {
    /// The top byte of each rank: `rank >> shift`.
    pub(crate) codes: Vec<u8>,
    pub(crate) shift: u32,
    pub(crate) fine: Fine,
    /// The number of distinct values, which is also the rank of a missing one.
    pub(crate) distinct: u32,
    pub(crate) has_missing: bool,
    pub(crate) categorical: bool,
    /// The value of each rank. Empty unless thresholds were asked for.
    pub(crate) values: Vec<f64>,
    majority: Option<Box<Majority>>,
}

/// The code of a value that most rows have, such as a sparse column's 0, where it shares that with others.
#[derive(PartialEq)]
struct Majority {
    code: u8,
    /// The rows that have the code but another value, ascending.
    strays: Vec<i32>,
}

impl Majority {
    /// By the vote of Boyer and Moore. Any other winner is merely of less use. `None` if it has too many strays.
    fn of(ranks: impl Iterator<Item = u32> + Clone, shift: u32) -> Result<Option<Box<Self>>> {
        let most_strays = Self::most_strays(ranks.size_hint().0);
        let (winner, _) = ranks.clone().fold((0, 0_usize), |(leader, lead), rank| match lead {
            0 => (rank, 1),
            _ => (leader, if rank == leader { lead + 1 } else { lead - 1 }),
        });
        let strays = ranks.zip(0..).filter(|&(rank, _)| rank != winner && rank >> shift == winner >> shift);
        let strays = buffer::collect(strays.map(|(_, row)| row).take(most_strays + 1))?;
        Ok((strays.len() <= most_strays).then(|| Box::new(Self { code: (winner >> shift) as u8, strays })))
    }

    /// To look for more among so many rows would cost as much as fetching the rows' ranks.
    fn most_strays(rows: usize) -> usize {
        16 + rows / 16
    }
}

impl Ranked {
    /// The most that a code and a rank take, in a column of so many rows.
    pub(crate) fn bytes_a_row(rows: usize) -> usize {
        if rows > 1 << u16::BITS { 1 + size_of::<u32>() } else { 1 + size_of::<u16>() }
    }

    /// The number of ranks in use.
    pub(crate) fn levels(&self) -> usize {
        self.distinct as usize + usize::from(self.has_missing)
    }

    /// Whether it holds numbers, none of them missing.
    pub(crate) fn is_plain(&self) -> bool {
        !(self.has_missing || self.categorical)
    }

    /// Whether `rows`, which ascend and all have `code`, are quickly seen to hold one value.
    pub(crate) fn is_surely_constant(&self, code: u8, rows: &[i32]) -> bool {
        self.majority.as_ref().is_some_and(|majority| {
            majority.code == code
                && majority.strays.len() <= Majority::most_strays(rows.len())
                && majority.strays.iter().all(|row| rows.binary_search(row).is_err())
        })
    }

    /// These rows' ranks, without the values.
    pub(crate) fn select(&self, rows: &[usize]) -> Result<Self> {
        fn pick<T: Copy>(ranks: &[T], rows: &[usize]) -> Result<Vec<T>> {
            buffer::collect(rows.iter().map(|&row| ranks[row]))
        }
        let fine = match &self.fine {
            Fine::None => Fine::None,
            Fine::Short(ranks) => Fine::Short(pick(ranks, rows)?),
            Fine::Long(ranks) => Fine::Long(pick(ranks, rows)?),
        };
        Ok(Self { codes: pick(&self.codes, rows)?, fine, values: Vec::new(), majority: None, ..*self })
    }

    #[cfg(test)]
    fn rank(&self, row: usize) -> u32 {
        match &self.fine {
            Fine::None => self.codes[row].into(),
            Fine::Short(ranks) => ranks[row].into(),
            Fine::Long(ranks) => ranks[row],
        }
    }
}

/// Ranks every column of `panel`, which `schema` describes.
pub(crate) fn rank_columns(
    panel: &Panel,
    schema: &Schema,
    keep_values: bool,
    exec: &Exec,
) -> Result<Vec<Ranked>> {
    panel.map_columns(exec, Ranker::default, |ranker, column, values| {
        let kind = schema.kind(column);
        if let ColumnKind::Category(names) = kind {
            check_categories(values, names.len(), &schema.name(column))?;
        }
        ranker.rank(values, kind != ColumnKind::Number, keep_values, exec)
    })
}

fn check_categories(values: &[f64], categories: usize, name: &str) -> Result<()> {
    let is_index = |value: f64| value == f64::from(value as u32) && (value as usize) < categories;
    if let Some(value) = values.iter().find(|&&value| !value.is_nan() && !is_index(value)) {
        fail!(
            Data,
            "column '{name}' holds {value}, which is not the index of one of its {categories} categories"
        );
    }
    Ok(())
}

/// One thread's buffers for ranking.
#[derive(Default)]
pub(crate) struct Ranker {
    ranks: Vec<u32>,
    distinct: Vec<f64>,
    counts: Vec<u32>,
    sorter: Sorter,
}

const MISSING: u32 = u32::MAX;

impl Ranker {
    pub(crate) fn rank(
        &mut self,
        values: &[f64],
        categorical: bool,
        keep_values: bool,
        exec: &Exec,
    ) -> Result<Ranked> {
        buffer::grow(&mut self.ranks, values.len())?;
        buffer::grow(&mut self.distinct, values.len())?;
        let range = Range::of(values);
        let (distinct, has_missing) = match range.table_size(values.len()) {
            Some(size) => (self.rank_by_table(values, range.low, size)?, false),
            None => self.rank_by_sorting(values, range, exec)?,
        };
        exec.check_for(values.len())?;
        let ranked = self.finish(values.len(), distinct, has_missing, categorical)?;
        let kept = if keep_values { distinct as usize } else { 0 };
        Ok(Ranked { values: buffer::collect(self.distinct[..kept].iter().copied())?, ..ranked })
    }

    /// What [`rank`](Self::rank) gives for these rows of `whole`, without sorting again.
    pub(super) fn rank_subset(&mut self, whole: &Ranked, rows: &[u32]) -> Result<Ranked> {
        fn mark<T: Copy + Into<u32>>(whole: &[T], rows: &[u32], ranks: &mut [u32], seen: &mut [u32]) {
            for (rank, &row) in ranks.iter_mut().zip(rows) {
                *rank = whole[row as usize].into();
                seen[*rank as usize] = 1;
            }
        }
        buffer::grow(&mut self.ranks, rows.len())?;
        self.counts.clear();
        buffer::grow(&mut self.counts, whole.distinct as usize + 1)?;
        let (ranks, table) = (&mut self.ranks[..rows.len()], &mut self.counts[..]);
        match &whole.fine {
            Fine::None => mark(&whole.codes, rows, ranks, table),
            Fine::Short(whole) => mark(whole, rows, ranks, table),
            Fine::Long(whole) => mark(whole, rows, ranks, table),
        }
        // Each old rank becomes the number of smaller ones that the subset has.
        let levels = table.iter_mut().fold(0, |smaller, seen| smaller + std::mem::replace(seen, smaller));
        let distinct = table[whole.distinct as usize];
        for rank in ranks {
            *rank = table[*rank as usize];
        }
        self.finish(rows.len(), distinct, levels > distinct, whole.categorical)
    }

    /// Packs the first `rows` of `self.ranks`.
    fn finish(&self, rows: usize, distinct: u32, has_missing: bool, categorical: bool) -> Result<Ranked> {
        let top = (distinct + u32::from(has_missing)).saturating_sub(1);
        let shift = shift_to_fit(top.into(), u8::BITS);
        let ranks = self.ranks[..rows].iter().map(move |&rank| rank.min(distinct));
        let repeats_much = shift > 0 && (distinct as usize) < rows / 2;
        let majority = repeats_much.then(|| Majority::of(ranks.clone(), shift)).transpose()?.flatten();
        let mut codes = buffer::filled(0, rows)?;
        let mut fine = match shift {
            0 => Fine::None,
            1..=8 => Fine::Short(buffer::filled(0, rows)?),
            _ => Fine::Long(buffer::collect(ranks.clone())?),
        };
        vectorized!(Kernels::chosen(), _simd => {
            for (code, rank) in codes.iter_mut().zip(ranks.clone()) {
                *code = (rank >> shift) as u8;
            }
            if let Fine::Short(short) = &mut fine {
                for (short, rank) in short.iter_mut().zip(ranks) {
                    *short = rank as u16;
                }
            }
        });
        Ok(Ranked { codes, shift, fine, distinct, has_missing, categorical, values: Vec::new(), majority })
    }

    /// Returns the number of distinct values.
    fn rank_by_table(&mut self, values: &[f64], low: f64, size: usize) -> Result<u32> {
        self.counts.clear();
        buffer::grow(&mut self.counts, size)?;
        for (rank, &value) in self.ranks.iter_mut().zip(values) {
            *rank = low_bits(value - low);
            self.counts[*rank as usize] = 1;
        }
        let mut distinct = 0;
        // Without a branch: a value that was not seen is overwritten by the next. The last one was seen.
        for (offset, slot) in (0_u32..).zip(&mut self.counts) {
            self.distinct[distinct as usize] = low + f64::from(offset);
            distinct += std::mem::replace(slot, distinct);
        }
        self.ranks[..values.len()].iter_mut().for_each(|rank| *rank = self.counts[*rank as usize]);
        Ok(distinct)
    }

    /// Returns the number of distinct values, and whether any is missing.
    fn rank_by_sorting(&mut self, values: &[f64], range: Range, exec: &Exec) -> Result<(u32, bool)> {
        let rows = self.sorter.sort(values, range.low, range.high, exec)?;
        exec.check_for(values.len())?;
        let (ranks, distinct) = (&mut self.ranks[..values.len()], &mut self.distinct[..]);
        let has_missing = rows.len() < values.len();
        if has_missing {
            ranks.fill(MISSING);
        }
        let (mut count, mut previous) = (0, f64::NAN);
        for row in rows {
            let value = values[row] + 0.0;
            count += u32::from(value != previous);
            (ranks[row], distinct[count as usize - 1], previous) = (count - 1, value, value);
        }
        Ok((count, has_missing))
    }
}

/// Adding this leaves a small whole number in the low bits of the sum, and rounds any other.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;

#[inline]
fn low_bits(whole: f64) -> u32 {
    (whole + ROUNDER).to_bits() as u32
}

/// Of the values that are present.
#[derive(Clone, Copy)]
struct Range {
    low: f64,
    high: f64,
    /// Whether all are present and whole.
    is_whole: bool,
}

impl Range {
    fn of(values: &[f64]) -> Self {
        const LANES: usize = 8;
        let (mut low, mut high, mut whole) =
            ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES], [u64::MAX; LANES]);
        let (chunks, rest) = values.as_chunks::<LANES>();
        let last = std::array::from_fn(|lane| rest.get(lane).or(values.first()).copied().unwrap_or(f64::NAN));
        for chunks in [chunks, &[last]] {
            for chunk in chunks {
                for (lane, &value) in chunk.iter().enumerate() {
                    whole[lane] &= if value + ROUNDER - ROUNDER == value { u64::MAX } else { 0 };
                    low[lane] = if value < low[lane] { value } else { low[lane] };
                    high[lane] = if value > high[lane] { value } else { high[lane] };
                }
            }
        }
        Self {
            low: low.into_iter().fold(f64::INFINITY, f64::min),
            high: high.into_iter().fold(f64::NEG_INFINITY, f64::max),
            is_whole: whole == [u64::MAX; LANES],
        }
    }

    /// The size of a table over the values, if that is cheaper than sorting `rows` of them.
    fn table_size(self, rows: usize) -> Option<usize> {
        let span = self.high - self.low;
        let fits = self.low > -1e15 && self.high < 1e15 && span <= (4 * rows).min(1 << 20) as f64;
        (self.is_whole && fits).then(|| span as usize + 1)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::exec::random;

    #[test]
    fn rows_are_constant_only_without_the_zeros_neighbour() {
        let values: Vec<f64> =
            (0..2000).map(|row| if row < 400 { f64::from(row + 1) } else { 0.0 }).collect();
        let ranked = Exec::inline(|exec| Ranker::default().rank(&values, false, false, exec)).unwrap();
        let zeros: Vec<i32> = (400..2000).collect();
        assert_eq!(ranked.codes[0], ranked.codes[400]);
        assert!(ranked.is_surely_constant(0, &zeros));
        assert!(!ranked.is_surely_constant(0, &[&[0], &zeros[..]].concat()));
    }

    #[test]
    fn ranks_agree_with_a_plain_sort() {
        let mut random = random::stream(1, &[]);
        let odd = [
            f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
            f64::MAX,
            f64::MIN,
            0.0,
            -0.0,
            1.0,
            1.0_f64.next_up(),
        ];
        let mut ranker = Ranker::default();
        for rows in [1, 2, 9, 100, 256, 257, 3_000, 70_000] {
            for kind in 0..5 {
                let values: Vec<f64> = (0..rows)
                    .map(|_| match kind {
                        0 => f64::from(random.random_range(-40..400)),
                        1 => random.random_range(-1.0..1.0),
                        2 => 1.7e9 + random.random_range(0.0..1e-3),
                        3 => odd[random.random_range(0..odd.len())],
                        _ => f64::NAN,
                    })
                    .collect();
                let mut sorted: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
                sorted.sort_by(f64::total_cmp);
                sorted.dedup();

                let ranked = Exec::inline(|exec| ranker.rank(&values, false, true, exec)).unwrap();
                assert_eq!(ranked.values, sorted);
                assert_eq!(ranked.has_missing, values.iter().any(|value| value.is_nan()));
                for (row, value) in values.iter().enumerate() {
                    let expected = sorted.partition_point(|smaller| value.is_nan() || smaller < value) as u32;
                    assert_eq!(
                        (ranked.rank(row), u32::from(ranked.codes[row])),
                        (expected, expected >> ranked.shift)
                    );
                }
            }
        }
    }
}
