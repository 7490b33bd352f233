//! Matrices that store only their cells other than zero.

use std::ops::Range;

use super::matrix::check_shape;
use super::{Element, Matrix};
use crate::Result;
use crate::data::text::exact_integer;
use crate::error::{ensure, fail};
use crate::exec::buffer;

/// Compressed sparse columns.
pub(super) struct Sparse<'a> {
    /// Where each column's entries start, and where the last one's end.
    starts: Vec<usize>,
    /// Each entry's row, ascending within a column.
    rows: Vec<u32>,
    values: Matrix<'a>,
}

impl<'a> Sparse<'a> {
    pub(super) fn new(rows: usize, starts: &Matrix, indexes: &Matrix, values: Matrix<'a>) -> Result<Self> {
        let is_list = [starts, indexes, &values].iter().all(|list| list.columns() == 1);
        ensure!(is_list, Argument, "starts, indexes and values must each have one column");
        let entries = values.rows();
        ensure!(indexes.rows() == entries, Argument, "{} indexes for {entries} values", indexes.rows());
        check_shape(rows, starts.rows().saturating_sub(1))?;
        let starts: Vec<usize> = positions(starts, entries + 1, "starts")?;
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
        Ok(Self { starts, rows, values })
    }

    pub(super) fn columns(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn element(&self) -> Element {
        self.values.element()
    }

    fn entries(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    pub(super) fn get(&self, row: usize, column: usize) -> f64 {
        let entries = self.entries(column);
        let found = self.rows[entries.clone()].binary_search(&(row as u32));
        found.map_or(0.0, |entry| self.values.get(entries.start + entry, 0))
    }

    /// Fills the start of `out` with the cells at `rows` × `columns`, which lie `down` and `across` apart there.
    pub(super) fn copy(&self, rows: &[u32], columns: &[u32], out: &mut [f64], down: usize, across: usize) {
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return };
        let is_ascending = rows.is_sorted_by(|a, b| a < b);
        out[..rows.len() * columns.len()].fill(0.0);
        for (place, &column) in columns.iter().enumerate() {
            let (entries, out) = (self.entries(column as usize), &mut out[place * across..]);
            if !is_ascending {
                for (to, &row) in rows.iter().enumerate() {
                    out[to * down] = self.get(row as usize, column as usize);
                }
                continue;
            }
            // Ordered rows can be searched, so the work follows the entries and not the cells.
            let above = self.rows[entries.clone()].partition_point(|&row| row < first);
            for entry in entries.skip(above).take_while(|&entry| self.rows[entry] <= last) {
                if let Ok(to) = rows.binary_search(&self.rows[entry]) {
                    out[to * down] = self.values.get(entry, 0);
                }
            }
        }
    }
}

/// One column of whole numbers below `limit`.
fn positions<T: TryFrom<i64>>(list: &Matrix, limit: usize, name: &str) -> Result<Vec<T>> {
    let mut positions = buffer::with_capacity(list.rows())?;
    for at in 0..list.rows() {
        let value = list.get(at, 0);
        let position =
            exact_integer(value).filter(|_| value < limit as f64).and_then(|it| it.try_into().ok());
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
                out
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
