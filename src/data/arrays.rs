//! ndarray's matrices, in and out. No cell is copied either way.

use ndarray::{Array2, ArrayView2};

use super::{Matrix, Value};
use crate::{Error, Result};

impl<'a, T: Value> TryFrom<ArrayView2<'a, T>> for Matrix<'a> {
    type Error = Error;

    fn try_from(view: ArrayView2<'a, T>) -> Result<Self> {
        Self::from_ndarray(view)
    }
}

impl<'a, T: Value> TryFrom<&'a Array2<T>> for Matrix<'a> {
    type Error = Error;

    fn try_from(array: &'a Array2<T>) -> Result<Self> {
        Self::from_ndarray(array.view())
    }
}

impl<T: Value> TryFrom<Array2<T>> for Matrix<'_> {
    type Error = Error;

    fn try_from(array: Array2<T>) -> Result<Self> {
        Self::from_owned_ndarray(array)
    }
}

pub(crate) fn shaped<T>(cells: Vec<T>, rows: usize, columns: usize) -> Result<Array2<T>> {
    Array2::from_shape_vec((rows, columns), cells).map_err(|cause| Error::Argument(cause.to_string()))
}

#[cfg(test)]
mod tests {
    use ndarray::{array, s};

    use crate::{Dataset, Monitor};

    #[test]
    fn an_owned_array_keeps_its_strides() {
        let array = array![[1_u8, 2, 3], [4, 5, 6]].reversed_axes().slice_move(s![1..;-1, ..]);
        let cells = Dataset::from_ndarray(array).unwrap().to_ndarray(&Monitor::default()).unwrap();
        assert_eq!(cells, array![[3.0, 6.0], [2.0, 5.0]]);
    }
}
