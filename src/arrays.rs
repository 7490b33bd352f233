//! ndarray's matrices, in and out. No cell is copied either way.

use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::data::Value;
use crate::exec::buffer;
use crate::model::{Guess, Inputs};
use crate::{Dataset, Error, Labels, Matrix, Model, Monitor, Result, Rows};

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

impl Labels {
    /// Labels that are whole numbers, whatever their strides.
    pub fn from_ndarray<T: Copy + Into<i64>>(labels: ArrayView1<T>) -> Result<Self> {
        Self::from_integers(&buffer::collect(labels.iter().map(|&label| label.into()))?)
    }
}

impl<'a> Dataset<'a> {
    /// Unnamed numeric features from an `Array2`, a reference to one, or a view.
    ///
    /// ```
    /// use rfms::ndarray::{Array1, Array2};
    /// use rfms::{Dataset, Labels, Monitor, Rows, TrainOptions};
    ///
    /// let y = Array1::from_shape_fn(40, |row| row as i32 % 2);
    /// let x = Array2::from_shape_fn((40, 3), |(row, column)| (100 * (row % 2) + row + column) as f32);
    /// let data = Dataset::from_ndarray(&x)?.with_labels(Labels::from_ndarray(y.view())?)?;
    /// let model = rfms::train(&data, &TrainOptions::default(), &Monitor::default())?;
    ///
    /// let probabilities = model.probabilities_ndarray(Rows::Full(&x.view().try_into()?), 0, &Monitor::default())?;
    /// assert_eq!(probabilities.dim(), (40, 2));
    /// assert!(probabilities[[1, 1]] > 0.9);
    /// # Ok::<(), rfms::Error>(())
    /// ```
    pub fn from_ndarray(features: impl TryInto<Matrix<'a>, Error = Error>) -> Result<Self> {
        Self::new(features.try_into()?)
    }

    /// A copy of the cells.
    pub fn to_ndarray(&self, monitor: &Monitor) -> Result<Array2<f64>> {
        shaped(self.to_rows(monitor)?, self.rows(), self.columns())
    }
}

impl Model {
    /// [`probabilities`](Self::probabilities), with a column for each class.
    pub fn probabilities_ndarray(
        &self,
        rows: Rows,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Array2<f64>> {
        shaped(self.probabilities(rows, threads, monitor)?, rows.count(), self.classes().count())
    }

    /// [`top`](Self::top), with each row's label in the first of `count` columns.
    pub fn top_ndarray(
        &self,
        rows: Rows,
        count: usize,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Array2<Guess>> {
        shaped(self.top(rows, count, threads, monitor)?, rows.count(), count)
    }
}

impl Inputs {
    /// [`cells`](Self::cells), with a column for each needed one.
    pub fn cells_ndarray(&self, rows: Rows) -> Result<Array2<f64>> {
        shaped(self.cells(rows)?, rows.count(), self.columns().len())
    }
}

fn shaped<T>(cells: Vec<T>, rows: usize, columns: usize) -> Result<Array2<T>> {
    Array2::from_shape_vec((rows, columns), cells).map_err(|cause| Error::Argument(cause.to_string()))
}

#[cfg(test)]
mod tests {
    use ndarray::{array, s};

    use super::*;

    #[test]
    fn an_owned_array_keeps_its_strides() {
        let array = array![[1_u8, 2, 3], [4, 5, 6]].reversed_axes().slice_move(s![1..;-1, ..]);
        let cells = Dataset::from_ndarray(array).unwrap().to_ndarray(&Monitor::default()).unwrap();
        assert_eq!(cells, array![[3.0, 6.0], [2.0, 5.0]]);
    }
}
