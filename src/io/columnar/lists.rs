//! A field of equally long lists, such as embeddings, as a column for each place in them.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListArray, OffsetSizeTrait, UInt64Array, new_null_array};
use arrow_schema::DataType;

use super::column::copy_numbers;
use super::part::unreadable;
use crate::Result;
use crate::error::ensure;
use crate::exec::buffer;

/// The type of the values, if this is one of lists.
pub(super) fn item(kind: &DataType) -> Option<&DataType> {
    match kind {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Some(item.data_type())
        }
        _ => None,
    }
}

/// The length of the first list that is not empty.
pub(super) fn first_length(array: &dyn Array) -> Option<usize> {
    ListColumn::of(array).rows.into_iter().flatten().map(|row| row.len()).find(|&length| length > 0)
}

pub(super) struct ListColumn {
    values: ArrayRef,
    /// Where each row's list is among the values, unless it is null.
    rows: Vec<Option<Range<usize>>>,
}

impl ListColumn {
    /// Any other array counts as nulls, which is what a file of a folder may have in the place of lists.
    pub(super) fn of(array: &dyn Array) -> Self {
        fn uneven<O: OffsetSizeTrait>(lists: &GenericListArray<O>) -> (ArrayRef, Vec<Range<usize>>) {
            let rows = lists.offsets().windows(2).map(|ends| ends[0].as_usize()..ends[1].as_usize());
            (lists.values().clone(), rows.collect())
        }
        let (values, rows) = match array.data_type() {
            DataType::List(_) => uneven(array.as_list::<i32>()),
            DataType::LargeList(_) => uneven(array.as_list::<i64>()),
            DataType::FixedSizeList(_, length) => {
                let rows = (0..array.len()).map(|row| row * *length as usize..(row + 1) * *length as usize);
                (array.as_fixed_size_list().values().clone(), rows.collect())
            }
            _ => return Self { values: new_null_array(&DataType::Null, 0), rows: vec![None; array.len()] },
        };
        let rows = rows.into_iter().enumerate().map(|(row, range)| array.is_valid(row).then_some(range));
        Self { values, rows: rows.collect() }
    }

    /// Fails unless each list has this `length`. The field `name` has so many rows `above` these.
    pub(super) fn check(&self, length: usize, name: &str, above: usize) -> Result<()> {
        for (list, row) in self.rows.iter().zip(above + 1..) {
            let found = list.as_ref().map_or(length, Range::len);
            ensure!(
                found == length,
                Data,
                "column '{name}' has a list of {found} in data row {row}, where others have {length} values; \
                 make them equally long, or leave it out with `ignore`"
            );
        }
        Ok(())
    }

    /// The values of all the lists, if they are numbers.
    pub(super) fn numbers(&self) -> Result<Option<Vec<f64>>> {
        let mut numbers = buffer::filled(0.0, self.values.len())?;
        Ok(copy_numbers(&self.values, &mut numbers).then_some(numbers))
    }

    /// Each row's number at `place`, of those [`numbers`](Self::numbers).
    pub(super) fn pick(&self, numbers: &[f64], place: usize) -> impl ExactSizeIterator<Item = f64> {
        self.rows.iter().map(move |list| list.as_ref().map_or(f64::NAN, |list| numbers[list.start + place]))
    }

    /// Each row's value at `place`, whatever its type.
    pub(super) fn column(&self, place: usize) -> Result<ArrayRef> {
        let picks = self.rows.iter().map(|list| Some((list.as_ref()?.start + place) as u64));
        arrow_select::take::take(&self.values, &picks.collect::<UInt64Array>(), None).map_err(unreadable)
    }
}
