//! The caller's matrices.

use libc::{c_int, c_void};

use super::args::required;
use crate::data::Element;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Labels, Matrix, Result};

/// The type of a matrix's cells, in the machine's byte order.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum rfms_element {
    RFMS_F32 = 1,
    RFMS_F64 = 2,
    RFMS_I8 = 3,
    RFMS_U8 = 4,
    RFMS_I16 = 5,
    RFMS_U16 = 6,
    RFMS_I32 = 7,
    RFMS_U32 = 8,
    RFMS_I64 = 9,
    RFMS_U64 = 10,
}

fn element_of(code: c_int) -> Option<Element> {
    use rfms_element::*;
    let known = [
        (RFMS_F32, Element::F32),
        (RFMS_F64, Element::F64),
        (RFMS_I8, Element::I8),
        (RFMS_U8, Element::U8),
        (RFMS_I16, Element::I16),
        (RFMS_U16, Element::U16),
        (RFMS_I32, Element::I32),
        (RFMS_U32, Element::U32),
        (RFMS_I64, Element::I64),
        (RFMS_U64, Element::U64),
    ];
    known.into_iter().find(|&(known, _)| known as c_int == code).map(|(_, element)| element)
}

/// A view of your numbers, which are never changed. NaN is a missing value. Its layout is frozen.
///
/// A cell is `row * row_stride + column * column_stride` bytes from `data`. Strides may be negative or 0,
/// and cells need not be aligned.
#[repr(C)]
pub struct rfms_matrix {
    /// The cell at row 0 and column 0.
    pub data: *const c_void,
    /// An `rfms_element`.
    pub element: c_int,
    pub rows: usize,
    pub columns: usize,
    pub row_stride: isize,
    pub column_stride: isize,
}

/// A view of cells that are packed row after row.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_row_major(
    data: *const c_void,
    element: c_int,
    rows: usize,
    columns: usize,
) -> rfms_matrix {
    let (row_stride, column_stride) = (stride(element, columns), stride(element, 1));
    rfms_matrix { data, element, rows, columns, row_stride, column_stride }
}

/// A view of cells that are packed column after column.
#[unsafe(no_mangle)]
pub extern "C" fn rfms_column_major(
    data: *const c_void,
    element: c_int,
    rows: usize,
    columns: usize,
) -> rfms_matrix {
    let (row_stride, column_stride) = (stride(element, 1), stride(element, rows));
    rfms_matrix { data, element, rows, columns, row_stride, column_stride }
}

/// A wrong element or size is refused when the view is used.
fn stride(element: c_int, cells: usize) -> isize {
    cells.saturating_mul(element_of(element).map_or(0, Element::size)).try_into().unwrap_or(isize::MAX)
}

/// The cells must be readable, and unchanged, during `'a`.
pub(super) unsafe fn view<'a>(matrix: Option<&rfms_matrix>, name: &str) -> Result<Matrix<'a>> {
    let &rfms_matrix { data, element: code, rows, columns, row_stride, column_stride } =
        required(matrix, name)?;
    let Some(element) = element_of(code) else {
        fail!(Argument, "{name}: {code} is not an rfms_element");
    };
    ensure!(!data.is_null() || rows == 0 || columns == 0, Argument, "{name}: its data is NULL");
    let reach = |count: usize, stride: isize| count.saturating_sub(1).saturating_mul(stride.unsigned_abs());
    let span = reach(rows, row_stride).saturating_add(reach(columns, column_stride));
    ensure!(span < isize::MAX as usize, Argument, "{name}: its shape and strides reach past all memory");
    Matrix::from_raw(data.cast(), element, rows, columns, row_stride, column_stride)
}

pub(super) unsafe fn column<'a>(matrix: Option<&rfms_matrix>, name: &str) -> Result<Matrix<'a>> {
    let matrix = view(matrix, name)?;
    ensure!(matrix.columns() == 1, Argument, "{name} must have one column, not {}", matrix.columns());
    Ok(matrix)
}

/// One column of whole numbers.
pub(super) unsafe fn labels(matrix: Option<&rfms_matrix>, name: &str) -> Result<Labels> {
    let matrix = column(matrix, name)?;
    let mut labels = buffer::with_capacity(matrix.rows())?;
    for row in 0..matrix.rows() {
        let value = matrix.get(row, 0);
        let exact = match matrix.element() {
            Element::I64 => Some(matrix.cell(row, 0)),
            Element::U64 => matrix.cell::<u64>(row, 0).try_into().ok(),
            _ => Some(value as i64).filter(|&whole| whole as f64 == value && whole != i64::MAX),
        };
        let Some(label) = exact else {
            fail!(Data, "{name}: row {row} holds {value}, which is not a whole number that fits an int64_t");
        };
        labels.push(label);
    }
    Labels::from_integers(&labels)
}
