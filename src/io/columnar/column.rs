//! Arrow's arrays as one column of cells.

use std::fmt::Display;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType, Float16Type, Float32Type,
    Float64Type,
};
use arrow_array::{
    Array, ArrowPrimitiveType, PrimitiveArray, downcast_integer_array, downcast_temporal_array,
};
use arrow_schema::DataType;

use super::part::unreadable;
use crate::data::MAX_CLASSES;
use crate::error::ensure;
use crate::exec::buffer;
use crate::io::roles::{FileColumns, Role};
use crate::io::text;
use crate::{Error, Result};

pub(super) struct ColumnBuilder<'a> {
    columns: &'a FileColumns,
    place: usize,
    /// Numbers or, once there are `codes`, those.
    cells: &'a mut [f64],
    filled: usize,
    /// Labels and categories go by their text instead, which is exact for integers of any size.
    takes_numbers: bool,
    /// The different texts, numbered as they came. A null is the empty text.
    codes: foldhash::HashMap<String, usize>,
}

impl<'a> ColumnBuilder<'a> {
    pub(super) fn new(columns: &'a FileColumns, place: usize, kind: &DataType, cells: &'a mut [f64]) -> Self {
        let takes_numbers = matches!(columns.roles[place], Role::Feature | Role::Number | Role::Weight)
            && (kind.is_numeric() || matches!(kind, DataType::Boolean | DataType::Null));
        Self { columns, place, cells, filled: 0, takes_numbers, codes: Default::default() }
    }

    pub(super) fn place(&self) -> usize {
        self.place
    }

    pub(super) fn filled(&self) -> usize {
        self.filled
    }

    pub(super) fn append(&mut self, array: &dyn Array) -> Result<()> {
        let takes_numbers = self.takes_numbers;
        let cells = self.next_cells(array.len())?;
        if !takes_numbers {
            self.append_texts(array)?;
        } else if !copy_numbers(array, cells) {
            return Err(self.refusal(array.data_type()));
        }
        self.filled += array.len();
        Ok(())
    }

    pub(super) fn takes_numbers(&self) -> bool {
        self.takes_numbers
    }

    pub(super) fn append_numbers(&mut self, numbers: impl ExactSizeIterator<Item = f64>) -> Result<()> {
        let rows = numbers.len();
        fill(self.next_cells(rows)?, numbers);
        self.filled += rows;
        Ok(())
    }

    pub(super) fn repeat(&mut self, text: &str, rows: usize) -> Result<()> {
        let code = self.code(text.into())?;
        self.next_cells(rows)?.fill(code as f64);
        self.filled += rows;
        Ok(())
    }

    fn next_cells(&mut self, rows: usize) -> Result<&mut [f64]> {
        let cells = self.cells[self.filled..].get_mut(..rows);
        cells.ok_or_else(|| unreadable("a column has more rows than the table"))
    }

    fn refusal(&self, kind: &DataType) -> Error {
        let advice = match kind.is_nested() {
            true => "give each of its values a column of its own",
            false => "convert it to numbers or text",
        };
        let title = self.columns.title(self.place);
        Error::Data(format!("{title} holds {kind}; {advice}, or leave it out with `ignore`"))
    }

    fn append_texts(&mut self, array: &dyn Array) -> Result<()> {
        let dictionary = array.as_any_dictionary_opt();
        let values = dictionary.map_or(array, |dictionary| dictionary.values());
        let Some(text_at) = texts_of(values) else { return Err(self.refusal(values.data_type())) };
        let keys = dictionary.filter(|_| !values.is_empty()).map(|dictionary| dictionary.normalized_keys());
        let nulls = array.logical_nulls();
        // The code of each of the values that has been met, and last that of a null.
        let mut known = buffer::filled(None, values.len() + 1)?;
        for row in 0..array.len() {
            let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            let key = if is_null { values.len() } else { keys.as_ref().map_or(row, |keys| keys[row]) };
            let code = match known[key] {
                Some(code) => code,
                None => *known[key].insert(self.code(if is_null { String::new() } else { text_at(key) })?),
            };
            self.cells[self.filled + row] = code as f64;
        }
        Ok(())
    }

    fn code(&mut self, text: String) -> Result<usize> {
        let count = self.codes.len();
        ensure!(
            count <= MAX_CLASSES,
            Data,
            "{} has over {MAX_CLASSES} different values; leave it out with `ignore`",
            self.columns.title(self.place)
        );
        self.codes
            .try_reserve(1)
            .map_err(|_| Error::Resources("out of memory for a column's texts".into()))?;
        Ok(*self.codes.entry(text).or_insert(count))
    }

    /// The texts that the cells are indexes into, unless they are numbers.
    pub(super) fn finish(self) -> Result<Option<Vec<String>>> {
        if self.filled < self.cells.len() {
            return Err(unreadable("a column has fewer rows than the table"));
        }
        if self.codes.is_empty() {
            return Ok(None);
        }
        let mut texts = buffer::filled("", self.codes.len())?;
        for (text, &code) in &self.codes {
            texts[code] = text;
        }
        let mut rows = buffer::filled(0, texts.len())?;
        for &code in self.cells.iter() {
            rows[code as usize] += 1;
        }
        let (title, role) = (self.columns.title(self.place), self.columns.roles[self.place]);
        let (meanings, categories) = text::meanings(&title, &texts, &rows, role)?;
        for cell in self.cells {
            *cell = meanings[*cell as usize];
        }
        Ok(categories)
    }
}

/// Fills `cells` if `array` holds numbers or truth values, and says whether it did.
pub(super) fn copy_numbers(array: &dyn Array, cells: &mut [f64]) -> bool {
    downcast_integer_array!(
        array => fill(cells, array.values().iter().map(|&value| value as f64)),
        DataType::Float64 => cells.copy_from_slice(array.as_primitive::<Float64Type>().values()),
        DataType::Float32 => fill(cells, array.as_primitive::<Float32Type>().values().iter().copied()),
        DataType::Float16 => fill(cells, array.as_primitive::<Float16Type>().values().iter().copied()),
        DataType::Boolean => fill(cells, array.as_boolean().values().iter()),
        DataType::Null => cells.fill(f64::NAN),
        // Through its digits, a decimal becomes the number that a text table would give.
        kind => match texts_of(array).filter(|_| kind.is_numeric()) {
            Some(text_at) => fill(cells, (0..array.len()).map(|row| text_at(row).parse().unwrap_or(f64::NAN))),
            None => return false,
        },
    );
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        for row in (!nulls.inner()).set_indices() {
            cells[row] = f64::NAN;
        }
    }
    true
}

fn fill(cells: &mut [f64], values: impl Iterator<Item = impl Into<f64>>) {
    for (cell, value) in cells.iter_mut().zip(values) {
        *cell = value.into();
    }
}

/// Whether values of this type can be read as texts.
pub(super) fn has_texts(kind: &DataType) -> bool {
    match kind {
        DataType::Dictionary(_, values) => has_texts(values),
        DataType::Duration(_) | DataType::Interval(_) => false,
        _ => kind.is_numeric() || kind.is_string() || kind.is_temporal(),
    }
}

type TextAt<'a> = Box<dyn Fn(usize) -> String + 'a>;

/// Each value as pandas would write it to a text table, if the type has such a form.
fn texts_of<'a>(array: &'a dyn Array) -> Option<TextAt<'a>> {
    Some(downcast_integer_array!(
        array => numbers(array),
        DataType::Utf8 => Box::new(|row| array.as_string::<i32>().value(row).into()),
        DataType::LargeUtf8 => Box::new(|row| array.as_string::<i64>().value(row).into()),
        DataType::Utf8View => Box::new(|row| array.as_string_view().value(row).into()),
        DataType::Boolean => Box::new(|row| if array.as_boolean().value(row) { "True" } else { "False" }.into()),
        DataType::Null => Box::new(|_| String::new()),
        DataType::Float16 => numbers(array.as_primitive::<Float16Type>()),
        DataType::Float32 => numbers(array.as_primitive::<Float32Type>()),
        DataType::Float64 => numbers(array.as_primitive::<Float64Type>()),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array),
        DataType::Decimal128(..) => decimals::<Decimal128Type>(array),
        DataType::Decimal256(..) => decimals::<Decimal256Type>(array),
        _ => downcast_temporal_array!(
            array => Box::new(|row| {
                let moment = array.value_as_datetime(row).map(|moment| moment.to_string());
                let day = moment.map(|moment| moment.trim_end_matches(" 00:00:00").into());
                day.or_else(|| Some(array.value_as_time(row)?.to_string())).unwrap_or_default()
            }),
            _ => return None,
        ),
    ))
}

fn numbers<T: ArrowPrimitiveType<Native: Display>>(array: &PrimitiveArray<T>) -> TextAt<'_> {
    Box::new(|row| Some(array.value(row).to_string()).filter(|text| text != "NaN").unwrap_or_default())
}

fn decimals<T: DecimalType>(array: &dyn Array) -> TextAt<'_> {
    Box::new(|row| array.as_primitive::<T>().value_as_string(row))
}
