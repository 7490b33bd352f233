//! What a caller can tell the reader about a file.

use std::path::{Path, PathBuf};

use super::input::{self, Input};
use crate::Result;
use crate::error::{ensure, fail};
use crate::options::{Count, keywords, options};

keywords! {
    /// What stands between the cells of a text table.
    pub enum Separator {
        /// `,`
        Comma = "comma",
        /// `;`
        Semicolon = "semicolon",
        /// A tab.
        Tab = "tab",
        /// `|`
        Pipe = "pipe",
        /// One or more spaces.
        Space = "space",
    }
}

impl Separator {
    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Comma => b',',
            Self::Semicolon => b';',
            Self::Tab => b'\t',
            Self::Pipe => b'|',
            Self::Space => b' ',
        }
    }
}

keywords! {
    /// The mark before a number's fraction.
    pub enum Decimal {
        /// `1.5`
        Point = "point",
        /// `1,5`
        Comma = "comma",
    }
}

options! {
    /// How to read a dataset. A column is given by its name, or by its position in the file from 0.
    pub struct ReadOptions {
        /// The column that holds the labels; the last of a text table by default.
        label: String = String::new(), ..;
        /// A file that holds the labels: a .npy vector, text with one label a line, or a table with the rows' IDs.
        labels: String = String::new(), ..;
        /// Columns to leave out.
        ignore: Vec<String> = Vec::new(), ..;
        /// The column whose equal values keep rows together in every fold and bootstrap.
        group: String = String::new(), ..;
        /// A file that holds the groups, in any form that a file of labels may have.
        groups: String = String::new(), ..;
        /// The column that says when each row was recorded: numbers, or dates as in 2024-12-31 23:59:59. Every
        /// estimate and threshold then comes from rows later than those trained on.
        time: String = String::new(), ..;
        /// The column that holds the rows' weights.
        weight: String = String::new(), ..;
        /// The column that is 1 where a row is somebody's imitation of the person in its label.
        forged: String = String::new(), ..;
        /// Columns to read as categories, even if they hold numbers.
        categorical: Vec<String> = Vec::new(), ..;
        /// Columns to use as features, even if they look like IDs.
        not_id: Vec<String> = Vec::new(), ..;
        /// The line that holds the columns' names, from 1; off if there is none.
        header: Count = Count::Auto, 1.0..;
        /// What stands between cells.
        separator: Option<Separator> = None, ..;
        /// The decimal mark. Once it is given, the other mark or a space may group thousands.
        decimal: Option<Decimal> = None, ..;
        /// The file has a column for each sample, and a row for each feature.
        transpose: bool = false, ..;
        /// Threads to use; 0 is one a core. The result does not depend on it.
        threads: usize = 0, ..=1024.0;
    }
}

/// How much a format leaves for the options to say. Each takes the options of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FormatKind {
    Matrix,
    DeclaredColumns,
    Text,
}

impl FormatKind {
    fn of(input: &Input) -> Self {
        match input {
            Input::Text(_) | Input::Geo(_) => Self::Text,
            Input::Arff(_) | Input::Parquet(_) | Input::Arrow(_) | Input::Folder => Self::DeclaredColumns,
            Input::Npy(_) | Input::Npz(_) | Input::Hdf5(_) => Self::Matrix,
        }
    }

    /// A pipe is not looked into, and counts as text.
    fn of_file(path: &Path) -> Self {
        let input = (path.is_file() || path.is_dir()).then(|| input::open(path).ok()).flatten();
        input.as_ref().map_or(Self::Text, Self::of)
    }
}

impl ReadOptions {
    /// These options for `path`, in a job that reads `all` of some files with them: without those that
    /// only another file can obey.
    pub fn for_one_of(mut self, path: &Path, all: &[PathBuf]) -> Self {
        if all.len() < 2 {
            return self;
        }
        let (own, most) = (FormatKind::of_file(path), all.iter().map(|path| FormatKind::of_file(path)).max());
        if own < FormatKind::Text && most == Some(FormatKind::Text) {
            (self.header, self.separator, self.decimal) = (Count::Auto, None, None);
        }
        if own == FormatKind::Matrix && most > Some(own) {
            self.not_id.clear();
        }
        self
    }

    /// Fails if an option was given that this input cannot obey.
    pub(super) fn check_for(&self, input: &Input) -> Result<()> {
        let kind = FormatKind::of(input);
        let refused = [
            ("header", self.header != Count::Auto && kind < FormatKind::Text),
            ("separator", self.separator.is_some() && kind < FormatKind::Text),
            ("decimal", self.decimal.is_some() && kind < FormatKind::Text),
            ("not-id", !self.not_id.is_empty() && kind == FormatKind::Matrix),
        ];
        let holds = if kind == FormatKind::Matrix { "holds arrays" } else { "declares its columns" };
        if let Some((option, _)) = refused.into_iter().find(|&(_, is_refused)| is_refused) {
            fail!(Option, "`{option}` applies only to text tables, and this file {holds}");
        }
        ensure!(
            !(self.transpose && kind == FormatKind::DeclaredColumns),
            Option,
            "`transpose` applies only to text tables and arrays, and this file {holds}"
        );
        Ok(())
    }
}
