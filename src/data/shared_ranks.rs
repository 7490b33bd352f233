//! Ranks that a job's screens share, so that each column is sorted once however many folds there are.

use std::sync::Arc;

use super::Dataset;
use super::filled::Places;
use super::ranker::{Ranker, rank_columns};
use super::ranks::Ranked;
use crate::Result;
use crate::exec::{Exec, buffer};

/// Both lists go by a row's or column's position in the matrix or store.
pub(super) struct SharedRanks {
    /// Each row's place in the ranked columns.
    places: Vec<u32>,
    columns: Vec<Option<Ranked>>,
    /// The length of a ranked column.
    rows: usize,
}

impl<'a> Dataset<'a> {
    /// The same dataset, whose subsets take their ranks from one ranking of all columns but `excluded`.
    pub(crate) fn sharing_ranks(&self, excluded: &[usize], exec: &Exec) -> Result<Self> {
        // An excluded column must not be computed.
        let data = if excluded.is_empty() { self.resident(exec)? } else { self.clone() };
        let included = data.select_columns(&data.columns_except(excluded)?)?;
        let (row_positions, column_positions) = included.positions();
        let span = |positions: &[u32]| positions.iter().max().map_or(0, |&last| last as usize + 1);

        let mut places = buffer::filled(0, span(row_positions))?;
        for (place, &position) in (0..).zip(row_positions) {
            places[position as usize] = place;
        }
        let mut columns = buffer::collect((0..span(column_positions)).map(|_| None))?;
        for (ranked, &position) in included.ranks(exec)?.into_iter().zip(column_positions) {
            // A column that is selected twice may be declared as numbers once and as categories once.
            if columns[position as usize].replace(ranked).is_some() {
                return Ok(data);
            }
        }
        Ok(data.with_shared_ranks(Arc::new(SharedRanks { places, columns, rows: self.rows() })))
    }

    /// The memory that [`sharing_ranks`](Self::sharing_ranks) holds.
    pub(crate) fn memory_to_share_ranks(&self) -> usize {
        let cell = Ranked::bytes_a_row(self.rows()) + self.store().map_or(0, |store| store.cell_size());
        self.size().saturating_mul(cell).saturating_add(self.columns().saturating_mul(size_of::<Ranked>()))
    }

    pub(crate) fn shares_ranks(&self) -> bool {
        self.shared_ranks().is_some()
    }

    /// Every column's ranks among these rows alone, without the values. Sharing does not change them.
    pub(crate) fn ranks(&self, exec: &Exec) -> Result<Vec<Ranked>> {
        let Some(shared) = self.shared_ranks() else {
            return rank_columns(&self.panel(exec)?, self.schema(), false, exec);
        };
        let (rows, columns) = self.positions();
        let places = buffer::collect(rows.iter().map(|&position| shared.places[position as usize]))?;
        let in_subset = Places::new(&places, shared.rows)?;
        exec.map(
            columns.len(),
            || Ok(Ranker::default()),
            |ranker, column| {
                let ranked = shared.columns[columns[column] as usize].as_ref();
                ranker.rank_subset(
                    ranked.expect("an excluded column is not screened"),
                    &places,
                    &in_subset,
                    exec,
                )
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::exec::random;
    use crate::{Matrix, Order};

    #[test]
    fn a_subset_gets_the_ranks_that_it_would_get_alone() {
        let random = &mut random::stream(1, &[]);
        let cells = (0..900 * 5).map(|cell| match cell % 5 {
            0 => f64::from(random.random_range(0..9)),
            1 if random.random_bool(0.97) => 0.0,
            4 if random.random_bool(0.975) => f64::NAN,
            2 if random.random_bool(0.01) => f64::NAN,
            _ => random.random(),
        });
        let data = Dataset::new(Matrix::from_vec(cells.collect(), 900, 5, Order::RowMajor).unwrap()).unwrap();
        let data = data.select_rows(&random::permutation(random, 900).unwrap()[..800]).unwrap();
        let shared = Exec::inline(|exec| data.sharing_ranks(&[3], exec)).unwrap();
        for rows in [1, 20, 40, 70, 100, 300, 800] {
            let rows = &random::permutation(random, 800).unwrap()[..rows];
            let ranks = |data: &Dataset| {
                Exec::inline(|exec| data.select_rows(rows)?.select_columns(&[4, 0, 2, 1])?.ranks(exec))
                    .unwrap()
            };
            assert!(ranks(&shared) == ranks(&data));
        }
    }
}
