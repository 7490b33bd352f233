//! Turning a column's values into ranks.

use super::filled::Places;
use super::hash::key_of;
use super::ranks::{Ranked, Storage, sort_cells};
use super::sorter::Sorter;
use super::{ColumnKind, Panel, Schema};
use crate::Result;
use crate::error::fail;
use crate::exec::{Exec, buffer};

/// A column of numbers is sparse if at most one row in this many lacks its commonest value. With more, the
/// vector search of every row is the quicker.
const ROWS_A_SPARSE_CELL: usize = 32;

/// Ranks every column of `panel`, which `schema` describes.
pub(crate) fn rank_columns(
    panel: &Panel,
    schema: &Schema,
    keep_values: bool,
    exec: &Exec,
) -> Result<Vec<Ranked>> {
    let rank = |ranker: &mut Ranker, column: usize, values: &[f64]| {
        let kind = schema.kind(column);
        if let ColumnKind::Category(names) = kind {
            check_categories(values, names.len(), &schema.name(column))?;
        }
        ranker.rank(values, kind != ColumnKind::Number, keep_values, exec)
    };
    let Some(filled) = panel.filled()? else { return panel.map_columns(exec, Ranker::default, rank) };
    exec.map(
        panel.columns(),
        || Ok((Ranker::default(), Vec::new(), Vec::new())),
        |(ranker, cells, values), column| {
            filled.read(column, cells)?;
            ranker.list(cells.iter().copied())?;
            if ranker.lists_few_of(panel.rows()) && schema.kind(column) == ColumnKind::Number {
                return ranker.rank_listed(0.0, keep_values, exec);
            }
            ranker.expand_listed(0.0, panel.rows(), values)?;
            rank(ranker, column, values)
        },
    )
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

/// The item that a sparse column would have in nearly all rows, if any has.
fn commonest<T: Copy, K: PartialEq>(items: &[T], key: impl Fn(T) -> K) -> Option<T> {
    const AT_A_TIME: usize = 256;
    let most_others = items.len() / ROWS_A_SPARSE_CELL;
    // It is the majority even of the first few, which the vote of Boyer and Moore finds.
    let (winner, _) =
        items.iter().take(2 * most_others + 1).fold((*items.first()?, 0), |(leader, lead), &item| {
            let leader = if lead == 0 { item } else { leader };
            (leader, if key(item) == key(leader) { lead + 1 } else { lead - 1 })
        });
    let mut others = 0;
    let are_few = items.chunks(AT_A_TIME).all(|items| {
        others += items.iter().filter(|&&item| key(item) != key(winner)).count();
        others <= most_others
    });
    are_few.then_some(winner)
}

/// One thread's buffers for ranking.
#[derive(Default)]
pub(crate) struct Ranker {
    ranks: Vec<u32>,
    distinct: Vec<f64>,
    counts: Vec<u32>,
    sorter: Sorter,
    /// The rows that lack a column's common value, and their values.
    listed_rows: Vec<u32>,
    listed_values: Vec<f64>,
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
        if !categorical && let Some(common) = commonest(values, key_of) {
            self.list((0..).zip(values.iter().copied()).filter(|cell| key_of(cell.1) != key_of(common)))?;
            return self.rank_listed(common, keep_values, exec);
        }
        let (distinct, has_missing) = self.find_ranks(values, exec)?;
        let ranked = Ranked::dense(&self.ranks[..values.len()], distinct, has_missing, categorical)?;
        Ok(Ranked { values: self.values(distinct, keep_values)?, ..ranked })
    }

    /// What [`rank`](Self::rank) gives for these `rows` of `whole`, mostly without sorting again.
    pub(super) fn rank_subset(
        &mut self,
        whole: &Ranked,
        rows: &[u32],
        places: &Places,
        exec: &Exec,
    ) -> Result<Ranked> {
        let value_of = |rank: u32| if rank == whole.distinct { f64::NAN } else { f64::from(rank) };
        if let Storage::Sparse { common, ref others } = whole.storage {
            self.list(
                others.iter().flat_map(|&(rank, row)| places.of(row).map(move |row| (row, value_of(rank)))),
            )?;
            if self.lists_few_of(rows.len()) {
                return self.rank_listed(value_of(common), false, exec);
            }
            let mut values = Vec::new();
            self.expand_listed(value_of(common), rows.len(), &mut values)?;
            return self.rank(&values, false, false, exec);
        }

        buffer::grow(&mut self.ranks, rows.len())?;
        self.counts.clear();
        buffer::grow(&mut self.counts, whole.distinct as usize + 1)?;
        let (ranks, table) = (&mut self.ranks[..rows.len()], &mut self.counts[..]);
        whole.for_each_rank(ranks.iter_mut().zip(rows.iter().map(|&row| row as usize)), |to, rank| {
            (*to, table[rank as usize]) = (rank, 1);
        });
        if !whole.categorical && commonest(ranks, |rank| rank).is_some() {
            let values = buffer::collect(ranks.iter().map(|&rank| value_of(rank)))?;
            return self.rank(&values, false, false, exec);
        }
        // Each old rank becomes the number of smaller ones that the subset has.
        let levels = table.iter_mut().fold(0, |smaller, seen| smaller + std::mem::replace(seen, smaller));
        let distinct = table[whole.distinct as usize];
        ranks.iter_mut().for_each(|rank| *rank = table[*rank as usize]);
        Ranked::dense(ranks, distinct, levels > distinct, whole.categorical)
    }

    fn list(&mut self, mut cells: impl Iterator<Item = (u32, f64)>) -> Result<()> {
        self.listed_rows.clear();
        self.listed_values.clear();
        cells.try_for_each(|(row, value)| {
            buffer::push(&mut self.listed_rows, row)?;
            buffer::push(&mut self.listed_values, value)
        })
    }

    fn lists_few_of(&self, rows: usize) -> bool {
        rows > 0 && self.listed_rows.len() <= rows / ROWS_A_SPARSE_CELL
    }

    fn expand_listed(&self, common: f64, rows: usize, values: &mut Vec<f64>) -> Result<()> {
        buffer::grow(values, rows)?;
        values.fill(common);
        self.listed_rows
            .iter()
            .zip(&self.listed_values)
            .for_each(|(&row, &value)| values[row as usize] = value);
        Ok(())
    }

    /// The sparse column that has `common` wherever no cell is listed.
    fn rank_listed(&mut self, common: f64, keep_values: bool, exec: &Exec) -> Result<Ranked> {
        let mut values = std::mem::take(&mut self.listed_values);
        buffer::push(&mut values, common)?;
        let (distinct, has_missing) = self.find_ranks(&values, exec)?;
        self.listed_values = values;
        let ranks = self.ranks.iter().map(|&rank| rank.min(distinct));
        let mut others = buffer::collect(ranks.zip(self.listed_rows.iter().copied()))?;
        sort_cells(&mut others);
        Ok(Ranked {
            codes: Vec::new(),
            shift: 0,
            storage: Storage::Sparse { common: self.ranks[others.len()].min(distinct), others },
            distinct,
            has_missing,
            categorical: false,
            values: self.values(distinct, keep_values)?,
        })
    }

    fn values(&self, distinct: u32, keep_values: bool) -> Result<Vec<f64>> {
        buffer::collect(self.distinct[..if keep_values { distinct as usize } else { 0 }].iter().copied())
    }

    /// Fills the ranks and the distinct values. Returns the number of those, and whether any value is missing.
    fn find_ranks(&mut self, values: &[f64], exec: &Exec) -> Result<(u32, bool)> {
        buffer::grow(&mut self.ranks, values.len())?;
        buffer::grow(&mut self.distinct, values.len())?;
        let range = Range::of(values);
        let found = match range.table_size(values.len()) {
            Some(size) => (self.rank_by_table(values, range.low, size)?, false),
            None => self.rank_by_sorting(values, range, exec)?,
        };
        exec.check_for(values.len()).map(|()| found)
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
            for kind in 0..8 {
                let values: Vec<f64> = (0..rows)
                    .map(|_| match kind {
                        0 => f64::from(random.random_range(-40..400)),
                        1 => random.random_range(-1.0..1.0),
                        2 => 1.7e9 + random.random_range(0.0..1e-3),
                        3 => odd[random.random_range(0..odd.len())],
                        4..7 if random.random_bool(0.025) => odd[random.random_range(0..odd.len())],
                        4 => 0.0,
                        5 => 0.5,
                        _ => f64::NAN,
                    })
                    .collect();
                let mut sorted: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
                sorted.sort_by(f64::total_cmp);
                sorted.dedup();

                let mut ranked = Exec::inline(|exec| ranker.rank(&values, false, true, exec)).unwrap();
                assert!(rows < 3_000 || ranked.is_sparse() == (kind >= 4));
                ranked.expand(rows).unwrap();
                assert_eq!(ranked.values, sorted);
                assert_eq!(ranked.has_missing, values.iter().any(|value| value.is_nan()));
                ranked.for_each_rank(values.iter().zip(&ranked.codes).zip(0..), |(value, &code), rank| {
                    let expected = sorted.partition_point(|smaller| value.is_nan() || smaller < value) as u32;
                    assert_eq!((rank, u32::from(code)), (expected, expected >> ranked.shift));
                });
            }
        }
    }
}
