//! What a caller can tell the reader about a file.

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
        /// A file that holds the labels: a .npy vector, or text with one label a line.
        labels: String = String::new(), ..;
        /// Columns to leave out.
        ignore: Vec<String> = Vec::new(), ..;
        /// The column whose equal values keep rows together in every fold and bootstrap.
        group: String = String::new(), ..;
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

impl ReadOptions {
    /// These options for a file of arrays, in a job that also reads a text table with them.
    pub fn without_text_options(mut self) -> Self {
        (self.header, self.separator, self.decimal) = (Count::Auto, None, None);
        self.not_id.clear();
        self
    }

    /// An option that was given, and that only a text table can obey.
    pub(super) fn text_option(&self) -> Option<&'static str> {
        let given = [
            ("header", self.header != Count::Auto),
            ("separator", self.separator.is_some()),
            ("decimal", self.decimal.is_some()),
            ("not-id", !self.not_id.is_empty()),
        ];
        given.into_iter().find_map(|(key, is_given)| is_given.then_some(key))
    }
}
