//! Which of a file's columns are features, and what the others are for.

use std::path::Path;

use super::expected::Expected;
use super::options::ReadOptions;
use crate::Result;
use crate::data::names::match_names;
use crate::data::text::plain_name;
use crate::data::{ColumnKind, canonical_text};
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::options::OptionValue;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A feature whose values decide its kind.
    Feature,
    Number,
    Category,
    Label,
    Group,
    Time,
    Weight,
    Forged,
    /// Left out, but read: a file of labels or groups may name the rows by it.
    Key,
    LeftOut,
}

impl Role {
    pub(super) fn is_feature(self) -> bool {
        matches!(self, Self::Feature | Self::Number | Self::Category)
    }
}

/// The names that say that a column holds the labels.
pub(super) const LABEL_NAMES: [&str; 5] = ["label", "labels", "target", "class", "y"];

pub(super) fn sounds_like_id(name: &str) -> bool {
    let camel_case = name.strip_suffix("Id").or(name.strip_suffix("ID"));
    let last_word = name.rsplit([' ', '_', '.', '-']).next().unwrap_or(name).to_lowercase();
    camel_case.is_some_and(|stem| stem.ends_with(char::is_lowercase))
        || ["id", "uuid"].contains(&last_word.as_str())
        || ["index", "rowid", "rownames"].contains(&name.to_lowercase().as_str())
}

/// Whether a column is named as R and pandas leave that of the row names.
pub(super) fn is_nameless(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: ")
}

/// A file's columns, numbered as they stand in it.
pub(super) struct FileColumns {
    pub(super) names: Option<Vec<String>>,
    pub(super) roles: Vec<Role>,
    pub(super) notes: Vec<String>,
    /// The columns that were left out for naming the rows.
    pub(super) row_names: Vec<usize>,
    /// Whether the last column is the label only because there was one too many.
    pub(super) label_is_guessed: bool,
    /// Whether the label of a training file is its last column only for lack of any other sign.
    pub(super) label_is_last: bool,
}

impl FileColumns {
    /// Assigns the roles that the options name.
    pub(super) fn new(
        names: Option<Vec<String>>,
        count: usize,
        options: &ReadOptions,
        expected: Option<Expected>,
    ) -> Result<Self> {
        let mut columns = Self {
            names,
            roles: buffer::filled(Role::Feature, count)?,
            notes: Vec::new(),
            row_names: Vec::new(),
            label_is_guessed: false,
            label_is_last: false,
        };
        let label = Some(&options.label).filter(|_| options.labels.is_empty());
        let group = Some(&options.group).filter(|_| options.groups.is_empty());
        let named = (label.into_iter().map(|name| ("label", name, Role::Label)))
            .chain(group.map(|name| ("group", name, Role::Group)))
            .chain([("weight", &options.weight, Role::Weight)])
            .chain([("forged", &options.forged, Role::Forged), ("time", &options.time, Role::Time)])
            .chain(options.ignore.iter().map(|name| ("ignore", name, Role::LeftOut)))
            .chain(options.categorical.iter().map(|name| ("categorical", name, Role::Category)));
        for (option, name, role) in named.filter(|(_, name, _)| !name.is_empty()) {
            // Options given for a training file may name columns that a later file does without.
            if expected.is_some() && columns.find(name).is_none() {
                columns.notes.push(format!("there is no column '{name}' for `{option}`"));
                continue;
            }
            let column = columns.require(name, option)?;
            let free = columns.roles[column] == Role::Feature || columns.roles[column] == role;
            ensure!(free, Argument, "`{option}` names the column '{name}', which has another use");
            columns.roles[column] = role;
        }
        Ok(columns)
    }

    /// The column with this name, however it is spelled, or else with this number.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.find_named(name).or_else(|| name.parse().ok().filter(|&column| column < self.roles.len()))
    }

    fn find_named(&self, name: &str) -> Option<usize> {
        let (names, plain, name) = (self.names.as_ref()?, plain_name(name), canonical_text(name));
        let exact = names.iter().position(|known| *known == name);
        exact.or_else(|| names.iter().position(|known| plain_name(known) == plain))
    }

    pub(super) fn require(&self, name: &str, option: &str) -> Result<usize> {
        const LISTED: usize = 12;
        let starts_so = |known: &&String| known.strip_prefix(name).is_some_and(|rest| rest.starts_with(','));
        match (self.find(name), &self.names) {
            (Some(column), _) => Ok(column),
            (None, _) if ["label", "group"].contains(&option) && Path::new(name).is_file() => {
                fail!(Argument, "there is no column '{name}' for `{option}`; give a file with `{option}s`")
            }
            (None, Some(names)) => {
                if let Some(whole) = names.iter().find(starts_so) {
                    let quoted = vec![whole.clone()].show();
                    fail!(
                        Argument,
                        "there is no column '{name}' for `{option}`; in a list, a name with a comma needs \
                         double quotes: {quoted}"
                    );
                }
                let more = if names.len() > LISTED { ", ..." } else { "" };
                let list = names[..names.len().min(LISTED)].join(", ");
                fail!(Argument, "there is no column '{name}' for `{option}`; the columns are {list}{more}")
            }
            (None, None) => fail!(
                Argument,
                "there is no column '{name}' for `{option}`; the {} columns have no names, and count from 0",
                self.roles.len()
            ),
        }
    }

    /// A column as a message names it.
    pub(super) fn title(&self, column: usize) -> String {
        match self.name(column) {
            Some(name) => format!("column '{name}'"),
            None => format!("column {column}"),
        }
    }

    pub(super) fn name(&self, column: usize) -> Option<&str> {
        Some(self.names.as_ref()?[column].as_str()).filter(|name| !name.is_empty())
    }

    pub(super) fn with_role(&self, role: Role) -> Option<usize> {
        self.roles.iter().position(|&given| given == role)
    }

    pub(super) fn features(&self) -> Result<Vec<usize>> {
        buffer::collect((0..self.roles.len()).filter(|&column| self.roles[column].is_feature()))
    }

    pub(super) fn leave_out(&mut self, column: usize, reason: &str) {
        self.roles[column] = Role::LeftOut;
        self.notes.push(format!("left out {}: {reason}", self.title(column)));
    }

    /// Leaves out a column that no option has a use for.
    pub(super) fn leave_out_unless_kept(&mut self, column: usize, reason: &str, options: &ReadOptions) {
        let is_kept = options.not_id.iter().any(|name| self.find(name) == Some(column));
        if self.roles[column] == Role::Feature && !is_kept {
            self.leave_out(column, reason);
        }
    }

    pub(super) fn leave_out_row_names(&mut self, column: usize, options: &ReadOptions) {
        self.leave_out_unless_kept(column, "it holds row names", options);
        self.row_names.push(column);
    }

    /// Has those of these columns read that are left out, but that a file with the headings `keys` may name rows by.
    pub(super) fn keep_keys(&mut self, columns: impl Iterator<Item = usize>, keys: &[String]) {
        let keys: foldhash::HashSet<String> = keys.iter().map(|key| plain_name(key)).collect();
        for column in columns.filter(|_| !keys.is_empty()) {
            let is_key = |name: &str| sounds_like_id(name) || keys.contains(&plain_name(name));
            if self.roles[column] == Role::LeftOut
                && (column == 0 || self.row_names.contains(&column) || self.name(column).is_some_and(is_key))
            {
                self.roles[column] = Role::Key;
            }
        }
    }

    /// Assigns the remaining roles of a table: as they are expected, or else as the file has `declared`.
    pub(super) fn assign(
        &mut self,
        declared: &[Role],
        options: &ReadOptions,
        expected: Option<Expected>,
    ) -> Result<()> {
        let wants_label = options.label.is_empty() && options.labels.is_empty();
        if let Some(expected) = expected {
            return self.follow(expected, wants_label);
        }
        self.declare(declared, wants_label, options);
        if wants_label && self.with_role(Role::Label).is_none() { self.choose_label() } else { Ok(()) }
    }

    /// Assigns the roles that the file itself declares, where the options leave room for them.
    fn declare(&mut self, roles: &[Role], wants_label: bool, options: &ReadOptions) {
        for (column, &role) in roles.iter().enumerate() {
            let is_kept = || options.not_id.iter().any(|name| self.find(name) == Some(column));
            match role {
                _ if self.roles[column] != Role::Feature => {}
                Role::Feature | Role::Category => self.roles[column] = role,
                Role::Label if wants_label && self.with_role(role).is_none() => self.roles[column] = role,
                Role::Weight if self.with_role(role).is_none() => self.roles[column] = role,
                _ if is_kept() => {}
                _ => self.leave_out(column, "the file marks it as no feature (`not-id` keeps it)"),
            }
        }
    }

    /// Makes the last feature the label, unless the names say that another may be.
    fn choose_label(&mut self) -> Result<()> {
        let is_called = |column: usize, names: &[&str]| {
            self.name(column).is_some_and(|name| names.iter().any(|other| name.eq_ignore_ascii_case(other)))
        };
        let features = self.features()?;
        let rival = features.iter().find(|&&column| is_called(column, &["label", "labels", "target"]));
        if let (Some(&rival), Some(&last)) = (rival, features.last()) {
            ensure!(
                is_called(last, &LABEL_NAMES),
                Data,
                "the label could be {} or the last one, {}; name it with `label`",
                self.title(rival),
                self.title(last)
            );
        }
        let usual =
            ["label", "labels", "target", "class", "y", "subject", "person", "user", "identity", "id"];
        self.label_is_last = features.last().is_some_and(|&last| !is_called(last, &usual));
        self.take_last_as_label();
        Ok(())
    }

    fn take_last_as_label(&mut self) {
        if let Some(last) = self.roles.iter_mut().rfind(|role| role.is_feature()) {
            *last = Role::Label;
        }
    }

    /// Gives the features the kinds that are expected of them, and looks for a label among the rest.
    pub(super) fn follow(&mut self, expected: Expected, wants_label: bool) -> Result<()> {
        let schema = expected.schema;
        let label = expected.label.and_then(|name| self.find_named(name));
        if let Some(label) = label.filter(|&label| self.roles[label].is_feature()) {
            self.roles[label] = if wants_label { Role::Label } else { Role::LeftOut };
        }
        let features = self.features()?;
        let (Some(names), Some(known)) = (&self.names, schema.names()) else {
            if wants_label && label.is_none() && features.len() == expected.width() + 1 {
                self.take_last_as_label();
                self.label_is_guessed = true;
            }
            // Rows of another width are refused later, with a better reason than a cell of the wrong kind.
            if features.len() == expected.width() + usize::from(self.label_is_guessed) {
                for (place, kind) in expected.kinds() {
                    self.expect(features[place], kind)?;
                }
            }
            return Ok(());
        };
        let given = buffer::collect(features.iter().map(|&column| names[column].clone()))?;
        let mut needed = buffer::filled(None, features.len())?;
        let places = match_names(known, &given)?;
        if let Some(lacking) = places.iter().position(Option::is_none) {
            ensure!(!given.contains(&known[lacking]), Data, "two columns are named '{}'", known[lacking]);
        }
        for (feature, place) in places.into_iter().enumerate() {
            if let Some(place) = place {
                needed[place] = Some(feature);
            }
        }
        for (&column, feature) in features.iter().zip(needed) {
            let is_last = Some(&column) == features.last();
            match (feature, &mut self.names) {
                (Some(feature), Some(names)) => {
                    names[column].clone_from(&known[feature]);
                    self.expect(column, schema.kind(feature))?;
                }
                _ if wants_label && expected.label.is_none() && is_last => self.roles[column] = Role::Label,
                _ => self.roles[column] = Role::LeftOut,
            }
        }
        Ok(())
    }

    fn expect(&mut self, column: usize, kind: ColumnKind) -> Result<()> {
        let is_number = kind == ColumnKind::Number;
        ensure!(
            !is_number || self.roles[column] != Role::Category,
            Option,
            "`categorical` names {}, which held numbers in training",
            self.title(column)
        );
        self.roles[column] = if is_number { Role::Number } else { Role::Category };
        Ok(())
    }
}
