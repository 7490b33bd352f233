//! The columns of a table in memory that their names mark as IDs.

use super::ids::reason_of_name;
use crate::data::ColumnKind;
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::io::roles::{is_nameless, sounds_like_id};
use crate::{Dataset, Result};

/// The columns of `data` that name its rows, in ascending order, each with a note for its user.
///
/// They are those that the table declares as its `index`, row names as pandas and R leave them, and whole
/// numbers that mostly differ in a column named like an ID. [`read_column`](super::read_column) judges texts.
pub fn find_ids(data: &Dataset, index: &[usize]) -> Result<Vec<(usize, String)>> {
    for &column in index {
        ensure!(column < data.columns(), Argument, "there is no column {column} among {}", data.columns());
    }
    let (schema, mut found) = (data.schema(), Vec::new());
    let leading = schema.names().unwrap_or_default().iter().take_while(|name| is_nameless(name)).count();
    for column in 0..data.columns() {
        let name = schema.name(column);
        let reason = if column < leading || index.contains(&column) || name.starts_with("__index_level_") {
            Some("it holds row names")
        } else if sounds_like_id(&name) && schema.kind(column) == ColumnKind::Number {
            reason_of_name(true, different_integers(data, column)?, data.rows())
        } else {
            None
        };
        if let Some(reason) = reason {
            let note = format!("left out column '{name}': {reason} (another name keeps it)");
            buffer::push(&mut found, (column, note))?;
        }
    }
    Ok(found)
}

/// 0 unless every value is a whole number.
fn different_integers(data: &Dataset, column: usize) -> Result<usize> {
    let mut values = buffer::filled(0.0, data.rows())?;
    Exec::inline(|exec| data.select_columns(&[column])?.panel(exec))?.read_columns(0..1, &mut values);
    if values.iter().any(|value| value.fract() != 0.0) {
        return Ok(0);
    }
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    Ok(values.len())
}
