//! Parquet and Arrow files, and folders of Parquet. Their columns have types, and those of text follow the rules of text tables.

mod column;
mod folder;
mod lists;
mod part;
mod source;
mod wide_integers;

use std::collections::BTreeMap;

pub(super) use part::ColumnarFile;
pub(super) use source::Source;

use super::expected::Expected;
use super::options::ReadOptions;
use super::roles::{FileColumns, LABEL_NAMES, Role, is_nameless};
use super::table::FileTable;
use super::text;
use crate::data::text::{make_canonical, plain_name};
use crate::data::{canonical_text, check_shape, untouched_cells};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::{Matrix, Monitor, Order, Result, Stage};
use arrow_schema::{DataType, Schema};
use column::ColumnBuilder;
use lists::ListColumn;
use source::FieldRows;

/// Enough tasks to even out the threads' shares. Each one opens the file's whole schema anew.
const TASKS_A_THREAD: usize = 8;

/// The columns that a field becomes.
struct Span<'a> {
    field: usize,
    first: usize,
    /// The length of its lists, if each place in them is a column.
    length: Option<usize>,
    /// The type of each column.
    kind: &'a DataType,
}

impl Span<'_> {
    fn places(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.length.unwrap_or(1)
    }
}

/// `keys` are the names by which another file may refer to the rows.
pub(super) fn read(
    source: &Source,
    options: &ReadOptions,
    expected: Option<Expected>,
    keys: &[String],
    monitor: &Monitor,
) -> Result<FileTable> {
    let rows = source.rows();
    ensure!(rows > 0 && source.stored() > 0, Data, "there are no rows of data");
    let spans = spans(source, options)?;
    let width = spans.last().map_or(0, |last| last.places().end);
    let mut columns = assign_roles(source, &spans, options, expected)?;
    let is_plain = |span: &&Span| span.length.is_none() && !source.is_too_wide(span.field);
    let plain = spans.iter().filter(is_plain).filter(|span| column::has_texts(span.kind));
    columns.keep_keys(plain.map(|span| span.first), keys);

    let size = rows.saturating_mul(width);
    let mut cells = untouched_cells(size)?;
    let (mut slices, mut wanted) = (cells.chunks_mut(rows), Vec::new());
    for span in &spans {
        let read = span.places().zip(&mut slices).filter(|&(place, _)| columns.roles[place] != Role::LeftOut);
        let read = buffer::collect(
            read.map(|(place, cells)| ColumnBuilder::new(&columns, place, span.kind, cells)),
        )?;
        if !read.is_empty() {
            buffer::push(&mut wanted, (span, read))?;
        }
    }
    let texts = Exec::run(options.threads, size.saturating_mul(20), monitor, |exec| {
        exec.stage(Stage::Reading, wanted.iter().map(|(_, read)| read.len() * rows).sum())?;
        let share = wanted.len().div_ceil(TASKS_A_THREAD * exec.threads()).max(1);
        exec.for_each(
            wanted.chunks_mut(share),
            || Ok(BTreeMap::new()),
            |texts, share| read_fields(source, share, texts, exec),
        )
    })?;
    let matrix = Matrix::from_vec(cells, rows, width, Order::ColumnMajor)?;
    text::table(matrix, texts.into_iter().flatten().collect(), columns, options, expected)
}

/// Fills the columns of the fields in `share`, and adds the texts of those that have any.
fn read_fields(
    source: &Source,
    share: &mut [(&Span, Vec<ColumnBuilder>)],
    texts: &mut BTreeMap<usize, Vec<String>>,
    exec: &Exec,
) -> Result<()> {
    let fields = buffer::collect(share.iter().map(|(span, _)| span.field))?;
    let width = share.iter().map(|(span, _)| span.places().len()).sum();
    source.for_runs(&fields, width, |at, run| {
        let (span, columns) = &mut share[at];
        let above = columns[0].filled();
        match (run, span.length) {
            (FieldRows::Repeated(text, rows), _) => columns[0].repeat(text, rows)?,
            (FieldRows::Values(array), None) => columns[0].append(array)?,
            (FieldRows::Values(array), Some(length)) => {
                let lists = ListColumn::of(array);
                lists.check(length, &source.fields[span.field].name, above)?;
                let numbers = lists.numbers()?;
                for column in columns.iter_mut() {
                    let place = column.place() - span.first;
                    match numbers.as_ref().filter(|_| column.takes_numbers()) {
                        Some(numbers) => column.append_numbers(lists.pick(numbers, place))?,
                        None => column.append(&lists.column(place)?)?,
                    }
                }
            }
        }
        exec.advance((columns[0].filled() - above) * columns.len())
    })?;
    for column in share.iter_mut().flat_map(|(_, columns)| columns.drain(..)) {
        let place = column.place();
        texts.extend(column.finish()?.map(|found| (place, found)));
    }
    Ok(())
}

/// A field of lists that `ignore` names stays one column, and is not looked into.
fn spans<'a>(source: &'a Source, options: &ReadOptions) -> Result<Vec<Span<'a>>> {
    let (mut spans, mut first) = (buffer::with_capacity(source.fields.len())?, 0);
    let ignored: foldhash::HashSet<String> = options.ignore.iter().map(|name| plain_name(name)).collect();
    for (field, source::SourceField { name, kind }) in source.fields.iter().enumerate() {
        let is_ignored = || ignored.contains(&plain_name(name)) || ignored.contains(&first.to_string());
        let item =
            lists::item(kind).filter(|item| !item.is_nested() && !source.is_too_wide(field) && !is_ignored());
        let length = if item.is_some() { source.list_length(field)? } else { None };
        spans.push(Span { field, first, length, kind: item.filter(|_| length.is_some()).unwrap_or(kind) });
        first += length.unwrap_or(1);
        check_shape(source.rows(), first)?;
    }
    Ok(spans)
}

fn assign_roles(
    source: &Source,
    spans: &[Span],
    options: &ReadOptions,
    expected: Option<Expected>,
) -> Result<FileColumns> {
    let names = spans.iter().zip(&source.fields).flat_map(|(span, field)| {
        let numbered = move |place| format!("{}_{place}", canonical_text(&field.name));
        (0..span.places().len())
            .map(move |place| span.length.map_or_else(|| field.name.clone(), |_| numbered(place)))
    });
    let mut names = buffer::collect(names)?;
    make_canonical(&mut names);
    let (width, leading) = (names.len(), names.iter().take_while(|name| is_nameless(name)).count());

    let is_expected = |name: &str| {
        expected.is_some_and(|expected| {
            expected.label == Some(name)
                || expected.schema.names().unwrap_or_default().iter().any(|it| it == name)
        })
    };
    // The description may be of columns that have since been dropped or renamed, so only the very name counts.
    let index = pandas_index(source.schema());
    let index = index.iter().filter(|name| !is_expected(&canonical_text(name)));
    let index = index.filter_map(|name| source.fields.iter().position(|field| field.name == *name));
    let mut columns = FileColumns::new(Some(names), width, options, expected)?;
    for column in (0..leading).chain(index.flat_map(|field| spans[field].places())) {
        columns.leave_out_row_names(column, options);
    }

    let role = |span: &Span| {
        if matches!(span.kind, DataType::Dictionary(..)) { Role::Category } else { Role::Feature }
    };
    let mut declared = buffer::collect(spans.iter().flat_map(|span| span.places().map(|_| role(span))))?;
    let wants_label = expected.is_none() && options.label.is_empty() && options.labels.is_empty();
    if wants_label && let Some(label) = label_by_name(source, spans, &columns)? {
        declared[label] = Role::Label;
    }
    columns.assign(&declared, options, expected)?;
    Ok(columns)
}

/// Lists and partitions are not last for being the label. After them, only its name tells which column is.
fn label_by_name(source: &Source, spans: &[Span], columns: &FileColumns) -> Result<Option<usize>> {
    let free = spans.iter().filter(|span| span.places().any(|place| columns.roles[place].is_feature()));
    let Some(last) = free.clone().next_back() else { return Ok(None) };
    let what = match last.length {
        Some(_) => "holds lists",
        None if last.field >= source.stored() => "comes from the folders' names",
        None => return Ok(None),
    };
    let is_label = |span: &&Span| {
        let name = &source.fields[span.field].name;
        span.length.is_none() && LABEL_NAMES.iter().any(|usual| name.eq_ignore_ascii_case(usual))
    };
    match free.filter(is_label).collect::<Vec<_>>()[..] {
        [only] if columns.roles[only.first] == Role::Feature => Ok(Some(only.first)),
        _ => fail!(
            Data,
            "the last column, '{}', {what}; name the labels with `label` or `labels`",
            source.fields[last.field].name
        ),
    }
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
