//! Parquet and Arrow files. Their columns have types, and those of text follow the rules of text tables.

mod column;
mod source;

use std::collections::BTreeMap;

pub(super) use source::Source;

use super::expected::Expected;
use super::options::ReadOptions;
use super::roles::{Columns, Role, is_nameless};
use super::table::Table;
use super::text;
use crate::data::text::make_canonical;
use crate::data::{canonical_text, check_shape, untouched_cells};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::{Matrix, Monitor, Order, Result, Stage};
use arrow_schema::{DataType, Schema};
use column::Column;

/// Enough tasks to even out the threads' shares. Each one opens the file's whole schema anew.
const TASKS_A_THREAD: usize = 8;

pub(super) fn read(
    source: &Source,
    options: &ReadOptions,
    expected: Option<Expected>,
    monitor: &Monitor,
) -> Result<Table> {
    let (rows, width) = (source.rows(), source.schema().fields().len());
    ensure!(rows > 0 && width > 0, Data, "there are no rows of data");
    check_shape(rows, width)?;
    let columns = assign_roles(source.schema(), options, expected)?;

    let size = rows.saturating_mul(width);
    let mut cells = untouched_cells(size)?;
    let wanted = cells.chunks_mut(rows).enumerate().filter(|&(at, _)| columns.roles[at] != Role::LeftOut);
    let mut wanted = buffer::collect(wanted)?;
    let texts = Exec::run(options.threads, size.saturating_mul(20), monitor, |exec| {
        exec.stage(Stage::Reading, wanted.len() * rows)?;
        let share = wanted.len().div_ceil(TASKS_A_THREAD * exec.threads()).max(1);
        exec.for_each(
            wanted.chunks_mut(share),
            || Ok(BTreeMap::new()),
            |texts, part| read_columns(source, &columns, part, texts, exec),
        )
    })?;
    let matrix = Matrix::from_vec(cells, rows, width, Order::ColumnMajor)?;
    text::table(matrix, texts.into_iter().flatten().collect(), columns, options, expected)
}

/// Fills the cells of the columns in `part`, and adds the texts of those that have any.
fn read_columns(
    source: &Source,
    columns: &Columns,
    part: &mut [(usize, &mut [f64])],
    texts: &mut BTreeMap<usize, Vec<String>>,
    exec: &Exec,
) -> Result<()> {
    let places = buffer::collect(part.iter().map(|(place, _)| *place))?;
    let mut readers =
        buffer::collect(part.iter_mut().map(|(place, cells)| Column::new(columns, *place, cells)))?;
    source.for_batches(&places, |arrays| {
        for (reader, array) in readers.iter_mut().zip(arrays) {
            reader.append(array)?;
            exec.advance(array.len())?;
        }
        Ok(())
    })?;
    for (reader, place) in readers.into_iter().zip(places) {
        texts.extend(reader.finish()?.map(|found| (place, found)));
    }
    Ok(())
}

fn assign_roles(schema: &Schema, options: &ReadOptions, expected: Option<Expected>) -> Result<Columns> {
    let mut names = buffer::collect(schema.fields().iter().map(|field| field.name().clone()))?;
    make_canonical(&mut names);
    let leading = names.iter().take_while(|name| is_nameless(name)).count();
    let mut columns = Columns::new(Some(names), schema.fields().len(), options, expected)?;

    let is_expected = |name: &str| {
        expected.is_some_and(|expected| {
            expected.label == Some(name)
                || expected.schema.names().unwrap_or_default().iter().any(|it| it == name)
        })
    };
    let index = pandas_index(schema);
    let index = index.iter().map(|name| canonical_text(name)).filter(|name| !is_expected(name));
    let index: Vec<usize> = index.filter_map(|name| columns.find(&name)).collect();
    for column in (0..leading).chain(index) {
        columns.leave_out_unless_kept(column, "it holds row names", options);
    }

    let role = |kind: &DataType| {
        if matches!(kind, DataType::Dictionary(..)) { Role::Category } else { Role::Feature }
    };
    let declared = buffer::collect(schema.fields().iter().map(|field| role(field.data_type())))?;
    columns.assign(&declared, options, expected)?;
    Ok(columns)
}

/// The columns that hold a pandas frame's index. They come last, where a label would be looked for.
fn pandas_index(schema: &Schema) -> Vec<String> {
    let metadata = schema.metadata().get("pandas").and_then(|json| serde_json::from_str(json).ok());
    let metadata: serde_json::Value = metadata.unwrap_or_default();
    // A range is described in place, and has no column.
    let entries = metadata["index_columns"].as_array().into_iter().flatten();
    // Other libraries drop the description, and keep the column under the name that pandas gave it.
    let names = schema.fields().iter().map(|field| field.name().as_str());
    let unnamed = names.filter(|name| name.starts_with("__index_level_"));
    entries.filter_map(|entry| entry.as_str()).chain(unnamed).map(String::from).collect()
}
