//! A strided or sparse matrix of any numeric type, borrowed or owned.

use std::marker::PhantomData;
use std::sync::Arc;

use super::sparse::Pattern;
use super::{MAX_COLUMNS, MAX_ROWS};
use crate::Result;
use crate::error::ensure;
use crate::exec::simd::prefetch;

/// The type of a matrix's cells, in the machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum Element {
    F32,
    F64,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
}

/// A Rust type that a matrix can hold.
pub trait Value: sealed::Sealed + Copy + Default + Send + Sync + 'static {
    /// Its tag.
    const ELEMENT: Element;
    /// The nearest `f64`, which is exact but for 64-bit integers beyond 2^53.
    fn to_f64(self) -> f64;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! values {
    ($($type:ty => $element:ident),+) => {$(
        impl sealed::Sealed for $type {}
        impl Value for $type {
            const ELEMENT: Element = Element::$element;
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )+};
}
values!(f32 => F32, f64 => F64, i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64);

/// Evaluates `$body` with `$type` naming the Rust type of `$element`.
macro_rules! with_element {
    ($element:expr, $type:ident => $body:expr) => {
        $crate::data::with_element!(@arms $element, $type, $body;
            F32 f32, F64 f64, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64)
    };
    (@arms $element:expr, $type:ident, $body:expr; $($tag:ident $rust:ty),+) => {
        match $element {
            $( $crate::data::Element::$tag => { type $type = $rust; $body } )+
        }
    };
}
pub(crate) use with_element;

impl Element {
    /// The bytes in one cell.
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }
}

/// How a packed matrix lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Row after row, as in C and NumPy.
    RowMajor,
    /// Column after column, as in Fortran and Eigen.
    ColumnMajor,
}

impl Order {
    /// The order of the same bytes, once rows are taken for columns.
    pub fn flipped(self) -> Self {
        if self == Self::RowMajor { Self::ColumnMajor } else { Self::RowMajor }
    }
}

/// Rows of numbers. NaN is a missing value. Cloning never copies the cells.
#[derive(Clone)]
pub struct Matrix<'a> {
    first: *const u8,
    element: Element,
    rows: usize,
    columns: usize,
    row_stride: isize,
    column_stride: isize,
    /// The cells of a matrix that has no `first` and no strides: where they are, and a column of their values.
    sparse: Option<Arc<(Pattern, Self)>>,
    _owner: Option<Arc<dyn Send + Sync>>,
    _borrow: PhantomData<&'a [u8]>,
}

// SAFETY: a matrix is a shared, read-only view of plain numbers.
unsafe impl Send for Matrix<'_> {}
// SAFETY: as above.
unsafe impl Sync for Matrix<'_> {}

impl<'a> Matrix<'a> {
    /// Borrows packed cells.
    pub fn new<T: Value>(cells: &'a [T], rows: usize, columns: usize, order: Order) -> Result<Self> {
        Self::packed(cells.as_ptr().cast(), size_of_val(cells), T::ELEMENT, rows, columns, order)
    }

    /// Takes over packed cells.
    pub fn from_vec<T: Value>(cells: Vec<T>, rows: usize, columns: usize, order: Order) -> Result<Self> {
        Self::reinterpret(cells, T::ELEMENT, rows, columns, order)
    }

    /// Takes over a buffer, typically of bytes from a file, that holds packed cells of type `element`.
    pub(crate) fn reinterpret<T: Value>(
        buffer: Vec<T>,
        element: Element,
        rows: usize,
        columns: usize,
        order: Order,
    ) -> Result<Self> {
        let buffer = Arc::new(buffer);
        let bytes = size_of_val(buffer.as_slice());
        let matrix = Self::packed(buffer.as_ptr().cast(), bytes, element, rows, columns, order)?;
        Ok(Self { _owner: Some(buffer), ..matrix })
    }

    /// Borrows an `ndarray` view, whatever its strides.
    pub fn from_ndarray<T: Value>(view: ndarray::ArrayView2<'a, T>) -> Result<Self> {
        let stride = |axis: usize| view.strides()[axis].wrapping_mul(size_of::<T>() as isize);
        let (rows, columns) = view.dim();
        // SAFETY: the view vouches for its cells during 'a.
        unsafe { Self::from_raw(view.as_ptr().cast(), T::ELEMENT, rows, columns, stride(0), stride(1)) }
    }

    /// Takes over an `ndarray` array, whatever its strides.
    pub(crate) fn from_owned_ndarray<T: Value>(array: ndarray::Array2<T>) -> Result<Self> {
        let array = Arc::new(array);
        let matrix = Matrix::from_ndarray(array.view())?;
        let (first, rows, columns) = (matrix.first, matrix.rows, matrix.columns);
        // SAFETY: the result owns the array, whose cells never move.
        let matrix = unsafe {
            Self::from_raw(first, T::ELEMENT, rows, columns, matrix.row_stride, matrix.column_stride)
        }?;
        Ok(Self { _owner: Some(array), ..matrix })
    }

    /// Borrows cells at `first + row * row_stride + column * column_stride`, counted in bytes.
    ///
    /// # Safety
    /// Every such cell must be readable, and unchanged, during `'a`. It need not be aligned.
    pub unsafe fn from_raw(
        first: *const u8,
        element: Element,
        rows: usize,
        columns: usize,
        row_stride: isize,
        column_stride: isize,
    ) -> Result<Self> {
        check_shape(rows, columns)?;
        Ok(Self {
            first,
            element,
            rows,
            columns,
            row_stride,
            column_stride,
            sparse: None,
            _owner: None,
            _borrow: PhantomData,
        })
    }

    /// Compressed sparse columns, as SciPy and Eigen hold them. Each argument is one column of numbers.
    ///
    /// Column `c` has the entries from `starts[c]` up to `starts[c + 1]`. An entry is a row from `indexes`,
    /// ascending within its column, and a cell from `values`. All other cells are 0.
    pub fn sparse(rows: usize, starts: &Matrix, indexes: &Matrix, values: Self) -> Result<Self> {
        let is_list = [starts, indexes, &values].iter().all(|list| list.columns == 1);
        ensure!(is_list, Argument, "starts, indexes and values must each have one column");
        ensure!(indexes.rows == values.rows, Argument, "{} indexes for {} values", indexes.rows, values.rows);
        let columns = starts.rows.saturating_sub(1);
        check_shape(rows, columns)?;
        let pattern = Pattern::new(
            rows,
            (0..starts.rows).map(|at| starts.get(at, 0)),
            (0..indexes.rows).map(|at| indexes.get(at, 0)),
        )?;
        Ok(Self {
            first: std::ptr::null(),
            element: values.element,
            rows,
            columns,
            row_stride: 0,
            column_stride: 0,
            sparse: Some(Arc::new((pattern, values))),
            _owner: None,
            _borrow: PhantomData,
        })
    }

    fn packed(
        first: *const u8,
        bytes: usize,
        element: Element,
        rows: usize,
        columns: usize,
        order: Order,
    ) -> Result<Self> {
        let size = element.size();
        ensure!(
            rows.checked_mul(columns).and_then(|cells| cells.checked_mul(size)) == Some(bytes),
            Argument,
            "{} values cannot fill {rows} rows of {columns} columns",
            bytes / size
        );
        let (down, across) = match order {
            Order::RowMajor => (columns.wrapping_mul(size), size),
            Order::ColumnMajor => (size, rows.wrapping_mul(size)),
        };
        // SAFETY: the cells fill exactly the buffer that the callers borrow or own.
        unsafe { Self::from_raw(first, element, rows, columns, down as isize, across as isize) }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The type of the cells.
    pub fn element(&self) -> Element {
        self.element
    }

    /// One cell.
    ///
    /// # Panics
    /// If it is outside the matrix.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        if self.sparse.is_some() {
            return self.get_sparse(row, column);
        }
        with_element!(self.element, T => self.cell::<T>(row, column).to_f64())
    }

    fn get_sparse(&self, row: usize, column: usize) -> f64 {
        assert!(row < self.rows);
        let stored =
            |(pattern, values): &(Pattern, Self)| Some(values.get(pattern.find(row as u32, column)?, 0));
        self.as_sparse().and_then(stored).unwrap_or(0.0)
    }

    /// Fills `out` with the first column's cells, from the row `first` on.
    pub(super) fn read_down(&self, first: usize, out: &mut [f64]) {
        if self.sparse.is_some() {
            return out.iter_mut().zip(first..).for_each(|(value, row)| *value = self.get(row, 0));
        }
        with_element!(self.element, T => {
            let line = self.line::<T>(Order::ColumnMajor, 0);
            out.iter_mut().zip(first..).for_each(|(value, row)| *value = line.get(row).to_f64());
        })
    }

    /// Writes a whole `row` to `out`, which is as long.
    pub(crate) fn read_row(&self, row: usize, out: &mut [f64]) {
        if self.sparse.is_some() {
            return out.iter_mut().enumerate().for_each(|(column, value)| *value = self.get(row, column));
        }
        with_element!(self.element, T => {
            let line = self.line::<T>(Order::RowMajor, row);
            out.iter_mut().enumerate().for_each(|(column, value)| *value = line.get(column).to_f64());
        })
    }

    /// One of its rows, as a matrix.
    pub(crate) fn row(&self, row: usize) -> Result<Matrix<'_>> {
        assert!(row < self.rows);
        if self.sparse.is_some() {
            let cells = crate::exec::buffer::collect((0..self.columns).map(|column| self.get(row, column)))?;
            return Self::from_vec(cells, 1, self.columns, Order::RowMajor);
        }
        Ok(Self {
            first: self.first.wrapping_offset(row as isize * self.row_stride),
            rows: 1,
            ..self.clone()
        })
    }

    pub(super) fn as_sparse(&self) -> Option<&(Pattern, Self)> {
        self.sparse.as_deref()
    }

    /// Which way the cells lie closer together.
    pub(crate) fn order(&self) -> Order {
        let by_rows = self.column_stride.unsigned_abs() <= self.row_stride.unsigned_abs();
        if by_rows { Order::RowMajor } else { Order::ColumnMajor }
    }

    /// For code that has matched on the element.
    pub(crate) fn cell<T: Value>(&self, row: usize, column: usize) -> T {
        self.line(Order::RowMajor, row).get(column)
    }

    /// A row or, by `ColumnMajor`, a column of a strided matrix.
    #[inline(always)]
    pub(super) fn line<T: Value>(&self, order: Order, number: usize) -> Line<'_, T> {
        let (down, across) = ((self.rows, self.row_stride), (self.columns, self.column_stride));
        let ((lines, spacing), (len, stride)) =
            if order == Order::RowMajor { (down, across) } else { (across, down) };
        assert!(T::ELEMENT == self.element && number < lines && self.sparse.is_none());
        Line {
            first: self.first.wrapping_offset(number as isize * spacing).cast(),
            len,
            stride,
            _borrow: PhantomData,
        }
    }
}

/// The cells of one row or column.
pub(super) struct Line<'a, T> {
    first: *const T,
    len: usize,
    stride: isize,
    _borrow: PhantomData<&'a [T]>,
}

impl<'a, T: Value> Line<'a, T> {
    #[inline(always)]
    pub(super) fn get(&self, place: usize) -> T {
        assert!(place < self.len);
        // SAFETY: the cell is inside the matrix, which its constructor vouched for, and has this type.
        unsafe { self.first.byte_offset(place as isize * self.stride).read_unaligned() }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, place: usize) {
        prefetch(self.first.wrapping_byte_offset(place as isize * self.stride));
    }

    /// The cells as a slice, if they lie like one.
    #[inline(always)]
    pub(super) fn packed(&self) -> Option<&'a [T]> {
        let is_slice = self.len > 0 && self.stride == size_of::<T>() as isize && self.first.is_aligned();
        // SAFETY: as above, and the cells are aligned and without gaps.
        is_slice.then(|| unsafe { std::slice::from_raw_parts(self.first, self.len) })
    }
}

/// Zeros whose pages the system maps only when they are first written, so that threads share that work.
#[cfg(feature = "io")]
pub(crate) fn untouched_cells(count: usize) -> Result<Vec<f64>> {
    let bytes = count.saturating_mul(size_of::<f64>());
    let mut cells: Vec<f64> =
        bytemuck::try_zeroed_vec(count).map_err(|()| crate::exec::buffer::out_of_memory(bytes))?;
    // Mapping small pages one by one takes longer than decoding a file into them.
    crate::exec::buffer::prefer_huge_pages(&mut cells);
    Ok(cells)
}

pub(crate) fn check_shape(rows: usize, columns: usize) -> Result<()> {
    ensure!(rows <= MAX_ROWS, Data, "{rows} rows are more than the limit of {MAX_ROWS}");
    ensure!(columns <= MAX_COLUMNS, Data, "{columns} columns are more than the limit of {MAX_COLUMNS}");
    Ok(())
}
