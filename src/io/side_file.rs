//! Labels or groups in a file of their own.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use super::array::npy;
use super::input::{self, Input, in_file};
use super::join::{self, SideTable};
use super::roles::{is_nameless, sounds_like_id};
use super::table::FileTable;
use super::{labels, text};
use crate::data::text::plain_name;
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::{Error, Labels, Monitor, Result};

type Records = Vec<Vec<String>>;

pub(super) struct SideFile {
    path: PathBuf,
    /// What picks one of a text table's columns, if it is not empty.
    column: String,
    /// `label` or `group`, which is also the option that gave `column`.
    noun: &'static str,
    contents: SideContents,
}

enum SideContents {
    Vector(Labels),
    Text(Records),
}

impl SideFile {
    pub(super) fn open(path: &Path, column: &str, noun: &'static str) -> Result<Self> {
        let contents = match input::open(path)? {
            Input::Npy(mut binary) => {
                ensure!(column.is_empty(), Option, "`{noun}` names a column, but this is a .npy vector");
                SideContents::Vector(npy::read_list(&mut binary.stream)?.labels()?)
            }
            Input::Text(mut stream) => {
                let mut bytes = Vec::new();
                stream.read_to_end(&mut bytes).map_err(Error::io(path))?;
                let mut records = text::records(Box::new(Cursor::new(bytes.clone())), path, None)?;
                if is_spaced(&records, column) {
                    records = text::records(Box::new(Cursor::new(bytes)), path, Some(b' '))?;
                    for record in records.iter_mut().filter(|record| record.len() > 1 && record[0] == "#") {
                        record.remove(0);
                        record[0].insert_str(0, "# ");
                    }
                }
                SideContents::Text(records)
            }
            _ => fail!(Format, "{noun}s must be a .npy vector, or text with one {noun} a line"),
        };
        Ok(Self { path: path.into(), column: column.into(), noun, contents })
    }

    /// The cells that may be the names of its columns, if it has several.
    pub(super) fn headings(&self) -> Vec<String> {
        let SideContents::Text(records) = &self.contents else { return Vec::new() };
        let comments = records.iter().take_while(|record| is_comment(record)).count();
        let top = records.iter().take(comments + 2).skip(comments.saturating_sub(1));
        top.filter(|record| record.len() > 1).flatten().cloned().collect()
    }

    /// The value for each row of `table`, which gets a note on how the rows were matched.
    pub(super) fn values_for(self, table: &mut FileTable, monitor: &Monitor) -> Result<Labels> {
        let path = self.path.clone();
        self.matched(table, monitor).map_err(in_file(&path))
    }

    fn matched(self, table: &mut FileTable, monitor: &Monitor) -> Result<Labels> {
        let (rows, noun) = (table.cells.rows(), self.noun);
        let values = match self.contents {
            SideContents::Vector(values) => values,
            SideContents::Text(records) => {
                let side = side(without_comments(records, rows), &self.column, noun, table)?;
                let joined = Exec::run(1, 0, monitor, |exec| join::rows(&side, table, exec))?;
                let (file, value) = (self.path.display(), |row: usize| side.rows[row][side.column].clone());
                match joined {
                    Some(joined) => {
                        table.columns.notes.push(format!("matched the {noun}s in {file} by {}", joined.how));
                        labels::from_text(&buffer::collect(joined.rows.into_iter().map(value))?)?
                    }
                    None => {
                        if side.rows.first().is_some_and(|row| row.len() > 1) {
                            let note = format!(
                                "took the {noun}s in {file} in their order, as the files share no key"
                            );
                            table.columns.notes.push(note);
                        }
                        labels::from_text(&buffer::collect((0..side.rows.len()).map(value))?)?
                    }
                }
            }
        };
        let found = values.indexes().len();
        // A text table may have a column of names besides.
        let advice = if table.cells.columns().abs_diff(found) <= 1 { "; see `transpose`" } else { "" };
        ensure!(found == rows, Data, "there are {found} {noun}s for {rows} rows{advice}");
        Ok(values)
    }
}

fn is_comment(record: &[String]) -> bool {
    record[0].starts_with('#')
}

/// Whether lines of one cell are columns with spaces between them, rather than labels such as `New York`.
fn is_spaced(records: &Records, column: &str) -> bool {
    let lines = || records.iter().filter(|record| !is_comment(record));
    let words = |line: &Vec<String>| line[0].split_ascii_whitespace().count();
    let different = |part: fn(&str) -> Option<&str>| {
        lines().map(|line| part(&line[0])).collect::<foldhash::HashSet<_>>().len()
    };
    // R writes no heading over its row names.
    if lines().any(|line| line.len() > 1)
        || lines().count() < 2
        || lines().skip(1).any(|line| words(line) < 2)
    {
        return false;
    }
    let count = lines().count();
    let is_numbered = |line: &Vec<String>| {
        line[0].bytes().take_while(|&byte| byte != b' ').any(|byte| byte.is_ascii_digit())
    };
    let starts_with_ids = count > 3
        && lines().skip(1).all(is_numbered)
        && different(|line| line.split(' ').next()) == count
        && different(|line| line.rsplit(' ').next()) < count;
    match column {
        _ if starts_with_ids => true,
        "" => false,
        "0" => different(|line| Some(line)) == count,
        _ => !records.iter().any(|line| plain_name(&line[0]) == plain_name(column)),
    }
}

/// Lines that start with `#` are comments if the other lines suffice, and labels otherwise.
fn without_comments(mut records: Records, rows: usize) -> Records {
    let others = records.iter().filter(|record| !is_comment(record)).count();
    let Some(first) = records.iter().position(|record| !is_comment(record)).filter(|_| others >= rows) else {
        return records;
    };
    // NumPy writes a header as a comment.
    let width = records[first].len();
    let header = records[..first].last().filter(|last| others == rows && last.len() == width).cloned();
    records.retain(|record| !is_comment(record));
    records.splice(..0, header);
    records
}

/// Parts the header from the rows, and finds the column that `name` or else the layout picks.
fn side(mut records: Records, name: &str, noun: &str, table: &FileTable) -> Result<SideTable> {
    // R writes no heading over its row names.
    if let [first, below @ ..] = records.as_mut_slice()
        && below.len() > 1
        && below.iter().all(|record| record.len() == first.len() + 1)
    {
        first.insert(0, String::new());
    }
    let Some(first) = records.first() else { fail!(Data, "there are no {noun}s") };
    let width = first.len();
    if let Some(uneven) = records.iter().find(|record| record.len() != width) {
        fail!(Format, "the row that starts with '{}' has {} cells, not {width}", uneven[0], uneven.len());
    }
    let is_key = |cell: &String| {
        is_nameless(cell)
            || cell.parse::<f64>().is_err() && (sounds_like_id(cell) || table.columns.find(cell).is_some())
    };
    let has_header = |column: usize| {
        let heads_key = width > 1 && (0..width).any(|key| is_key(&first[key]) && is_header(&records, key));
        is_header(&records, column) && (heads_key || records.len() == table.cells.rows() + 1)
    };
    let all_differ = |column: usize| {
        records.iter().map(|record| &record[column]).collect::<foldhash::HashSet<_>>().len() == records.len()
    };
    let named = first.iter().position(|cell| !name.is_empty() && plain_name(cell) == plain_name(name));
    let (column, has_header) = match (named, first.as_slice()) {
        (Some(column), _) => (column, true),
        (None, _) if !name.is_empty() => match name.parse().ok().filter(|&column| column < width) {
            Some(column) => (column, has_header(column)),
            None => fail!(
                Argument,
                "there is no column '{name}' for `{noun}`; the first line has {}",
                first.join(", ")
            ),
        },
        (None, [_]) => (0, has_header(0)),
        (None, [row_names, _]) if is_nameless(row_names) => (1, true),
        (None, [key, _]) if is_key(key) && all_differ(0) => (1, true),
        (None, [_, _]) if all_differ(0) && !all_differ(1) => (1, has_header(1)),
        _ => fail!(Data, "there are {width} columns; name the one with the {noun}s with `{noun}`"),
    };
    let names = has_header.then(|| records.remove(0));
    Ok(SideTable { names, rows: records, column })
}

/// One line too many is a header only if it cannot be a label.
fn is_header(records: &[Vec<String>], column: usize) -> bool {
    let top = &records[0][column];
    top.parse::<f64>().is_err() && !records[1..].iter().any(|record| record.get(column) == Some(top))
}
