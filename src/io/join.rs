//! Matches the rows of a file of labels or groups to those of a table, by the IDs that both have.

use super::roles::{Role, is_nameless, sounds_like_id};
use super::table::FileTable;
use crate::Result;
use crate::data::text::{exact_integer, plain_name, whole_number};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};

const BY_POSITION: &str = "to pair the rows by their order, give a file of that one column";

/// A small table with a value for each row of another.
pub(super) struct SideTable {
    pub(super) names: Option<Vec<String>>,
    /// All equally long.
    pub(super) rows: Vec<Vec<String>>,
    /// The column of the values.
    pub(super) column: usize,
}

pub(super) struct JoinedRows {
    /// The side's row for each of the table's.
    pub(super) rows: Vec<usize>,
    /// The key, as a note names it.
    pub(super) how: String,
}

/// A column of the table and one of the side, or several of each, as texts that are equal for equal values.
struct Key {
    title: String,
    ours: Vec<String>,
    theirs: Vec<String>,
}

/// `None` if the two share no key. Keys that do not match up are an error.
///
/// The surest sign comes first: both files may well count their rows from 0, in different orders of their IDs.
pub(super) fn rows(side: &SideTable, table: &FileTable, exec: &Exec) -> Result<Option<JoinedRows>> {
    let (columns, width) = (&table.columns, side.rows.first().map_or(0, Vec::len));
    let others: Vec<usize> = (0..width).filter(|&other| other != side.column).collect();
    if others.is_empty() {
        return Ok(None);
    }
    let heading = |other: usize| Some(side.names.as_ref()?[other].as_str());
    let is_unnamed = |name: &str| is_nameless(name) || name.starts_with("__index_level_");
    let name = |column: usize| columns.name(column).filter(|name| !is_unnamed(name));
    let is_id =
        |column: usize| columns.roles[column] == Role::Key || name(column).is_some_and(sounds_like_id);
    let read =
        buffer::collect((0..columns.roles.len()).filter(|&column| columns.roles[column] != Role::LeftOut))?;
    let key = |(column, other)| Key::new((table, column), (side, other), exec);

    let headed = others.iter().filter_map(|&other| Some((plain_name(heading(other)?), other)));
    let headed: foldhash::HashMap<String, usize> = headed.collect();
    let shared = read.iter().filter_map(|&column| Some((column, *headed.get(&plain_name(name(column)?))?)));
    let mut shared = buffer::collect(shared)?;
    shared.sort_by_key(|&(column, _)| (!name(column).is_some_and(sounds_like_id), !is_id(column)));
    for &pair in &shared {
        let key = key(pair)?;
        if key.is_unique() && (is_id(pair.0) || key.found() == key.ours.len()) {
            return key.join(side).map(Some);
        }
    }

    // Under different names, words that are the same show a key. Whole numbers may be the same by chance.
    let ids = buffer::collect(read.iter().copied().filter(|&column| is_id(column)))?;
    let pairs = || ids.iter().flat_map(|&column| others.iter().map(move |&other| (column, other)));
    for (column, other) in pairs() {
        let key = key((column, other))?;
        let are_words = key.ours.iter().any(|text| text.parse::<f64>().is_err());
        let are_ids = name(column).is_some_and(sounds_like_id) && heading(other).is_some_and(sounds_like_id);
        let (found, rows) = (key.found(), key.ours.len());
        // Two counts of the rows may start at 0 and at 1, and any small number is found in a long count.
        let are_codes = key.ours.iter().filter_map(|text| whole_number(text)).all(|number| number > 1);
        let are_same = found == rows && key.unused() == 0;
        let is_key = if are_words { found * 2 > rows } else { are_same && (are_ids || are_codes) };
        if is_key && key.is_unique() {
            return key.join(side).map(Some);
        }
    }

    // Columns such as a subject and a trial name a row only together.
    let together =
        shared.iter().map(|&pair| key(pair)).reduce(|one, other| Ok(one?.and(other?))).transpose()?;
    if let Some(key) = together {
        let is_key = shared.iter().any(|&(column, _)| is_id(column)) || key.found() == key.ours.len();
        if is_key && (key.is_unique() || key.ours != key.theirs) {
            return key.join(side).map(Some);
        }
    }

    let is_index = |&(column, other): &(usize, usize)| {
        columns.row_names.contains(&column)
            && name(column).is_none()
            && heading(other).is_some_and(is_unnamed)
    };
    let Some(key) = pairs().find(is_index).map(key).transpose()? else { return Ok(None) };
    // The index of frames that were put together repeats.
    if key.ours == key.theirs {
        return Ok(Some(JoinedRows { rows: buffer::collect(0..key.ours.len())?, how: key.title }));
    }
    let (found, rows) = (key.theirs.len(), key.ours.len());
    ensure!(found == rows, Data, "there are {found} row names for {rows} rows");
    key.join(side).map(Some)
}

impl Key {
    fn new(
        (table, column): (&FileTable, usize),
        (side, other): (&SideTable, usize),
        exec: &Exec,
    ) -> Result<Self> {
        let (values, theirs) = (table.values(column, exec)?, side.rows.iter().map(|row| row[other].as_str()));
        let title = match table.columns.name(column) {
            None if table.columns.row_names.contains(&column) => "the row names".into(),
            _ => table.columns.title(column),
        };
        let Some(texts) = table.texts.get(&column) else {
            let show =
                |number: f64| exact_integer(number).map_or(number.to_string(), |whole| whole.to_string());
            let theirs = buffer::collect(theirs.map(|text| text.parse().map_or(text.into(), show)))?;
            return Ok(Self { title, ours: buffer::collect(values.into_iter().map(show))?, theirs });
        };
        let show = |text: &str| whole_number(text).map_or(text.into(), |whole| whole.to_string());
        let ours = values
            .iter()
            .map(|&code| if code.is_nan() { String::new() } else { show(&texts[code as usize]) });
        Ok(Self { title, ours: buffer::collect(ours)?, theirs: buffer::collect(theirs.map(show))? })
    }

    fn and(mut self, other: Self) -> Self {
        let texts = self.ours.iter_mut().chain(&mut self.theirs);
        for (text, more) in texts.zip(other.ours.iter().chain(&other.theirs)) {
            *text = format!("{text}', '{more}");
        }
        Self { title: format!("{} and {}", self.title, other.title), ..self }
    }

    fn known(&self) -> foldhash::HashSet<&String> {
        self.theirs.iter().collect()
    }

    /// Whether it tells the side's rows apart.
    fn is_unique(&self) -> bool {
        self.known().len() == self.theirs.len()
    }

    /// The table's rows that the side has.
    fn found(&self) -> usize {
        let known = self.known();
        self.ours.iter().filter(|text| known.contains(text)).count()
    }

    /// The side's values that no row of the table has.
    fn unused(&self) -> usize {
        self.known().difference(&self.ours.iter().collect()).count()
    }

    fn join(self, side: &SideTable) -> Result<JoinedRows> {
        let (title, mut places) = (&self.title, foldhash::HashMap::default());
        for (row, text) in self.theirs.iter().enumerate() {
            let [first, this] =
                [*places.entry(text).or_insert(row), row].map(|row| &side.rows[row][side.column]);
            ensure!(
                first == this,
                Data,
                "'{text}' of {title} has both '{first}' and '{this}'; {BY_POSITION}"
            );
        }
        let mut rows = buffer::with_capacity(self.ours.len())?;
        for (text, row) in self.ours.iter().zip(1..) {
            let Some(&place) = places.get(text) else {
                fail!(Data, "no row has '{text}', which is in {title} at data row {row}; {BY_POSITION}");
            };
            rows.push(place);
        }
        let unused = self.unused();
        let remark = if unused > 0 { format!("; keys that no row has: {unused}") } else { String::new() };
        Ok(JoinedRows { rows, how: format!("{title}{remark}") })
    }
}
