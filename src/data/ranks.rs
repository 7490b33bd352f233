//! Columns as ranks: all that a tree needs to know of the values, in 8, 16 or 32 bits.

pub(crate) use super::sorter::shift_to_fit;
use crate::Result;
use crate::exec::buffer;
use crate::exec::random::{self, Random};
use crate::exec::simd::{Kernels, vectorized};

/// Where a column's ranks are.
#[derive(PartialEq)]
pub(crate) enum Storage {
    /// There are 256 or fewer, so the codes are the ranks.
    Codes,
    Short(Vec<u16>),
    Long(Vec<u32>),
    /// Nearly every row has the `common` rank. The others' ranks and rows are listed, in ascending order.
    Sparse {
        common: u32,
        others: Vec<(u32, u32)>,
    },
}

/// Each row's place among a column's distinct values. Missing values come last.
#[derive(PartialEq)]
pub(crate) struct Ranked {
    /// The top byte of each rank: `rank >> shift`. Empty in a sparse column.
    pub(crate) codes: Vec<u8>,
    pub(crate) shift: u32,
    pub(crate) storage: Storage,
    /// The number of distinct values, which is also the rank of a missing one.
    pub(crate) distinct: u32,
    pub(crate) has_missing: bool,
    pub(crate) categorical: bool,
    /// The value of each rank. Empty unless thresholds were asked for.
    pub(crate) values: Vec<f64>,
}

/// Puts a sparse column's other cells in their order.
pub(super) fn sort_cells(cells: &mut [(u32, u32)]) {
    cells.sort_unstable_by_key(|&(rank, row)| u64::from(rank) << 32 | u64::from(row));
}

impl Ranked {
    /// A dense column without values. Any of `ranks` above `distinct` stands for a missing value.
    pub(super) fn dense(ranks: &[u32], distinct: u32, has_missing: bool, categorical: bool) -> Result<Self> {
        let top = (distinct + u32::from(has_missing)).saturating_sub(1);
        let (shift, rows) = (shift_to_fit(top.into(), u8::BITS), ranks.len());
        let ranks = ranks.iter().map(move |&rank| rank.min(distinct));
        let mut codes = buffer::filled(0, rows)?;
        let mut storage = match shift {
            0 => Storage::Codes,
            1..=8 => Storage::Short(buffer::filled(0, rows)?),
            _ => Storage::Long(buffer::collect(ranks.clone())?),
        };
        vectorized!(Kernels::chosen(), _simd => {
            for (code, rank) in codes.iter_mut().zip(ranks.clone()) {
                *code = (rank >> shift) as u8;
            }
            if let Storage::Short(short) = &mut storage {
                for (short, rank) in short.iter_mut().zip(ranks) {
                    *short = rank as u16;
                }
            }
        });
        Ok(Self { codes, shift, storage, distinct, has_missing, categorical, values: Vec::new() })
    }

    /// The most that a code and a rank take, in a column of so many rows.
    pub(crate) fn bytes_a_row(rows: usize) -> usize {
        if rows > 1 << u16::BITS { 1 + size_of::<u32>() } else { 1 + size_of::<u16>() }
    }

    /// The number of ranks in use.
    pub(crate) fn levels(&self) -> usize {
        self.distinct as usize + usize::from(self.has_missing)
    }

    #[inline]
    pub(crate) fn is_sparse(&self) -> bool {
        matches!(self.storage, Storage::Sparse { .. })
    }

    /// Whether its codes are those of numbers, none of them missing.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        !(self.has_missing || self.categorical || self.is_sparse())
    }

    /// Of a sparse column.
    #[inline]
    pub(crate) fn common_rank(&self) -> u32 {
        if let Storage::Sparse { common, .. } = self.storage { common } else { 0 }
    }

    /// The rank and the row of each cell that lacks a sparse column's common rank. A dense column lists none.
    #[inline]
    pub(crate) fn other_cells(&self) -> &[(u32, u32)] {
        if let Storage::Sparse { others, .. } = &self.storage { others } else { &[] }
    }

    /// Gives `each` the place and the rank of each of `rows`, in a dense column.
    #[inline(always)]
    pub(crate) fn for_each_rank<P>(
        &self,
        rows: impl Iterator<Item = (P, usize)>,
        mut each: impl FnMut(P, u32),
    ) {
        match &self.storage {
            Storage::Codes => rows.for_each(|(place, row)| each(place, self.codes[row].into())),
            Storage::Short(ranks) => rows.for_each(|(place, row)| each(place, ranks[row].into())),
            Storage::Long(ranks) => rows.for_each(|(place, row)| each(place, ranks[row])),
            Storage::Sparse { .. } => unreachable!("a sparse column is read by its cells"),
        }
    }

    /// Gives a sparse column of so many `rows` a code for each.
    pub(crate) fn expand(&mut self, rows: usize) -> Result<()> {
        if let Storage::Sparse { common, others } = &self.storage {
            let mut ranks = buffer::filled(*common, rows)?;
            others.iter().for_each(|&(rank, row)| ranks[row as usize] = rank);
            let dense = Self::dense(&ranks, self.distinct, self.has_missing, self.categorical)?;
            *self = Self { values: std::mem::take(&mut self.values), ..dense };
        }
        Ok(())
    }

    /// The ranks of its `rows` in random order, without the values.
    pub(crate) fn shuffled(&self, rows: usize, random: &mut Random) -> Result<Self> {
        let Storage::Sparse { common, ref others } = self.storage else {
            let mut ranks = buffer::filled(0, rows)?;
            let order = random::permutation(random, rows)?;
            self.for_each_rank(ranks.iter_mut().zip(order), |to, rank| *to = rank);
            return Self::dense(&ranks, self.distinct, self.has_missing, self.categorical);
        };
        let mut is_taken = buffer::filled(false, rows)?;
        let draws = std::iter::repeat_with(|| random::below(random, rows));
        let free_rows = draws.filter(|&row| !std::mem::replace(&mut is_taken[row], true));
        let mut others =
            buffer::collect(others.iter().zip(free_rows).map(|(cell, row)| (cell.0, row as u32)))?;
        sort_cells(&mut others);
        Ok(Self {
            codes: Vec::new(),
            storage: Storage::Sparse { common, others },
            values: Vec::new(),
            ..*self
        })
    }
}

/// Ranked columns that the subsets of a dataset share. Both lists go by a row's or column's position in the matrix or store.
pub(super) struct SharedRanks {
    /// Each row's place in the ranked columns.
    pub(super) places: Vec<u32>,
    pub(super) columns: Vec<Option<Ranked>>,
    /// The length of a ranked column.
    pub(super) rows: usize,
}
