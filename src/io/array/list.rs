//! A vector beside a matrix: its labels, groups, weights, marks or names.

use crate::data::Element;
use crate::error::fail;
use crate::exec::buffer;
use crate::io::labels;
use crate::{Labels, Matrix, Result};

pub(in crate::io) enum List {
    Texts(Vec<String>),
    /// One column.
    Numbers(Matrix<'static>),
}

impl List {
    pub(in crate::io) fn labels(self) -> Result<Labels> {
        match self {
            Self::Texts(texts) => labels::from_text(&texts),
            Self::Numbers(numbers) => match numbers.element() {
                // 64-bit labels may be hashes, which a detour through f64 would merge.
                Element::I64 => Labels::from_integers(&buffer::collect(
                    (0..numbers.rows()).map(|row| numbers.cell(row, 0)),
                )?),
                Element::U64 => labels::from_text(&Self::Numbers(numbers).names()?),
                _ => labels::from_numbers(&buffer::collect(
                    (0..numbers.rows()).map(|row| numbers.get(row, 0)),
                )?),
            },
        }
    }

    pub(super) fn weights(self) -> Result<Vec<f64>> {
        let Self::Numbers(numbers) = self else { fail!(Format, "the weights are texts, not numbers") };
        buffer::collect((0..numbers.rows()).map(|row| numbers.get(row, 0)))
    }

    /// Texts as they are, and numbers as NumPy prints them.
    pub(super) fn names(self) -> Result<Vec<String>> {
        match self {
            Self::Texts(texts) => Ok(texts),
            Self::Numbers(numbers) => {
                buffer::collect((0..numbers.rows()).map(|row| match numbers.element() {
                    Element::F32 => format!("{:?}", numbers.cell::<f32>(row, 0)),
                    Element::F64 => format!("{:?}", numbers.get(row, 0)),
                    Element::I64 => numbers.cell::<i64>(row, 0).to_string(),
                    Element::U64 => numbers.cell::<u64>(row, 0).to_string(),
                    _ => numbers.get(row, 0).to_string(),
                }))
            }
        }
    }
}
