//! Which cells a sparse matrix stores.

use std::ops::Range;

use crate::Result;
use crate::error::{ensure, fail};
use crate::exec::buffer;

/// Compressed sparse columns, without their values. An *entry* is a place in the list of those.
pub(super) struct Pattern {
    /// Where each column's entries start, and where the last one's end.
    starts: Vec<usize>,
    /// Each entry's row, ascending within a column.
    rows: Vec<u32>,
}

impl Pattern {
    pub(super) fn new(
        rows: usize,
        starts: impl ExactSizeIterator<Item = f64>,
        indexes: impl ExactSizeIterator<Item = f64>,
    ) -> Result<Self> {
        let starts: Vec<usize> = positions(starts, indexes.len() + 1, "starts")?;
        ensure!(
            !starts.is_empty() && starts.is_sorted(),
            Argument,
            "starts must ascend, and end the last column too"
        );
        let rows: Vec<u32> = positions(indexes, rows, "indexes")?;
        let is_unordered = |ends: &[usize]| !rows[ends[0]..ends[1]].is_sorted_by(|a, b| a < b);
        if let Some(column) = starts.windows(2).position(is_unordered) {
            fail!(Argument, "the indexes of column {column} must ascend, and not repeat");
        }
        Ok(Self { starts, rows })
    }

    /// A column's entries, and their rows.
    #[inline]
    pub(super) fn entries(&self, column: usize) -> (Range<usize>, &[u32]) {
        let entries = self.starts[column]..self.starts[column + 1];
        (entries.clone(), &self.rows[entries])
    }

    /// The entry of a cell, if it is stored.
    pub(super) fn find(&self, row: u32, column: usize) -> Option<usize> {
        let start = self.starts[column];
        Some(start + self.rows[start..self.starts[column + 1]].binary_search(&row).ok()?)
    }

    /// Gives `each` the place in `rows` and the entry of each of their cells that `column` stores.
    pub(super) fn find_each(
        &self,
        rows: &[u32],
        are_ascending: bool,
        column: usize,
        mut each: impl FnMut(usize, usize),
    ) {
        let (true, Some(&first), Some(&last)) = (are_ascending, rows.first(), rows.last()) else {
            let found = rows.iter().enumerate().filter_map(|(to, &row)| Some((to, self.find(row, column)?)));
            return found.for_each(|(to, entry)| each(to, entry));
        };
        // Ordered rows can be searched, so the work follows the entries and not the cells.
        let (entries, own) = self.entries(column);
        let above = own.partition_point(|&row| row < first);
        for (entry, &row) in (entries.start + above..).zip(&own[above..]).take_while(|&(_, &row)| row <= last)
        {
            if let Ok(to) = rows.binary_search(&row) {
                each(to, entry);
            }
        }
    }
}

/// Whole numbers below `limit`.
fn positions<T: TryFrom<i64>>(
    list: impl ExactSizeIterator<Item = f64>,
    limit: usize,
    name: &str,
) -> Result<Vec<T>> {
    let mut positions = buffer::with_capacity(list.len())?;
    for (at, value) in list.enumerate() {
        let is_whole = value as i64 as f64 == value && value < limit as f64;
        let position = T::try_from(value as i64).ok().filter(|_| is_whole);
        let Some(position) = position else {
            fail!(Argument, "{name}[{at}] is {value}, which is not a whole number from 0 and below {limit}");
        };
        positions.push(position);
    }
    Ok(positions)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::data::Panel;
    use crate::exec::Exec;
    use crate::{Matrix, Order};

    fn list<T: crate::data::Value>(items: &[T]) -> Matrix<'_> {
        Matrix::new(items, items.len(), 1, Order::RowMajor).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_selection_reads_as_from_a_dense_matrix(
            cells in vec(-1..2_i8, 6 * 4), rows in vec(0..6_usize, 1..5), columns in vec(0..4_usize, 1..5)
        ) {
            let entries: Vec<u32> = (0..24).filter(|&at| cells[at as usize] != 0).collect();
            let starts: Vec<u32> = (0..=4).map(|column| entries.partition_point(|at| at / 6 < column) as u32).collect();
            let indexes: Vec<u32> = entries.iter().map(|at| at % 6).collect();
            let values: Vec<i8> = entries.iter().map(|&at| cells[at as usize]).collect();
            let read = |matrix| {
                let panel = Panel::of_columns(matrix, &columns).unwrap().select_rows(&rows).unwrap();
                let mut out = [vec![9.0; 20], vec![9.0; 20]];
                panel.read_rows(0..rows.len(), &mut out[0]);
                panel.read_columns(0..columns.len(), &mut out[1]);
                let whole = |(): &mut (), _, values: &[f64]| Ok(values.to_vec());
                (out, Exec::inline(|exec| panel.map_columns(exec, || (), whole)).unwrap())
            };
            let sparse = Matrix::sparse(6, &list(&starts), &list(&indexes), list(&values)).unwrap();
            prop_assert_eq!(read(sparse), read(Matrix::new(&cells, 6, 4, Order::ColumnMajor).unwrap()));
        }
    }

    #[test]
    fn entries_outside_the_matrix_or_out_of_order_are_refused() {
        let refusal = |starts: &[i32], indexes: &[i32]| {
            Matrix::sparse(3, &list(starts), &list(indexes), list(&[1.0, 2.0])).err().unwrap().to_string()
        };
        assert!(refusal(&[0, 2], &[0, 3]).contains("indexes[1] is 3"));
        assert!(refusal(&[0, 2], &[-1, 0]).contains("indexes[0] is -1"));
        assert!(refusal(&[0, 3], &[0, 1]).contains("starts[1] is 3"));
        assert!(refusal(&[2, 0], &[0, 1]).contains("starts must ascend"));
        assert!(refusal(&[0, 0, 2], &[1, 1]).contains("column 1 must ascend"));
    }
}
