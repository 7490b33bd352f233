//! Ranks that a job's screens share, so that each column is sorted once however many folds there are.

use std::sync::Arc;

use super::Dataset;
use super::filled::Places;
use super::ranker::{Ranker, rank_columns};
use super::ranks::{Ranked, SharedRanks};
use crate::Result;
use crate::exec::{Exec, buffer};

/// The same dataset, whose subsets take their ranks from one ranking of all columns but `excluded`.
pub(crate) fn shared<'a>(whole: &Dataset<'a>, excluded: &[usize], exec: &Exec) -> Result<Dataset<'a>> {
    // An excluded column must not be computed.
    let data = if excluded.is_empty() { whole.resident(exec)? } else { whole.clone() };
    let included = data.select_columns(&data.columns_except(excluded)?)?;
    let (row_positions, column_positions) = included.positions();
    let span = |positions: &[u32]| positions.iter().max().map_or(0, |&last| last as usize + 1);

    let mut places = buffer::filled(0, span(row_positions))?;
    for (place, &position) in (0..).zip(row_positions) {
        places[position as usize] = place;
    }
    let mut columns = buffer::collect((0..span(column_positions)).map(|_| None))?;
    for (ranked, &position) in ranks(&included, exec)?.into_iter().zip(column_positions) {
        // A column that is selected twice may be declared as numbers once and as categories once.
        if columns[position as usize].replace(ranked).is_some() {
            return Ok(data);
        }
    }
    Ok(data.with_shared_ranks(Arc::new(SharedRanks { places, columns, rows: whole.rows() })))
}

/// The memory that [`shared`] holds.
pub(crate) fn memory(data: &Dataset) -> usize {
    let cell = Ranked::bytes_a_row(data.rows()) + data.store().map_or(0, |store| store.cell_size());
    data.size().saturating_mul(cell).saturating_add(data.columns().saturating_mul(size_of::<Ranked>()))
}

/// Every column's ranks among these rows alone, without the values. Sharing does not change them.
pub(crate) fn ranks(data: &Dataset, exec: &Exec) -> Result<Vec<Ranked>> {
    let Some(shared) = data.shared_ranks() else {
        return rank_columns(&data.panel(exec)?, data.schema(), false, exec);
    };
    let (rows, columns) = data.positions();
    let places = buffer::collect(rows.iter().map(|&position| shared.places[position as usize]))?;
    let in_subset = Places::new(&places, shared.rows)?;
    exec.map(
        columns.len(),
        || Ok(Ranker::default()),
        |ranker, column| {
            let ranked = shared.columns[columns[column] as usize].as_ref();
            ranker.rank_subset(ranked.expect("an excluded column is not screened"), &places, &in_subset, exec)
        },
    )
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
        let shared = Exec::inline(|exec| shared(&data, &[3], exec)).unwrap();
        for rows in [1, 20, 40, 70, 100, 300, 800] {
            let rows = &random::permutation(random, 800).unwrap()[..rows];
            let ranks = |data: &Dataset| {
                Exec::inline(|exec| {
                    super::ranks(&data.select_rows(rows)?.select_columns(&[4, 0, 2, 1])?, exec)
                })
                .unwrap()
            };
            assert!(ranks(&shared) == ranks(&data));
        }
    }
}
