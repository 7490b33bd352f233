//! The words that a format writes for a missing value, even among categories and labels.

use super::sample::{Row, quotes_its_text};

#[derive(Clone, Copy)]
pub(super) enum Gaps {
    /// Those of R, in a column that looks as R writes it.
    Usual,
    /// None: only an empty cell is missing.
    Empty,
    Orange,
    /// Those for a phenotype, in this column.
    Plink(usize),
}

impl Gaps {
    /// Whether a bare `NA` is missing in this column, and one in quotes is not.
    pub(super) fn go_by_quotes(self, sample: &[Row], column: usize) -> bool {
        matches!(self, Self::Usual) && quotes_its_text(sample, column)
    }

    pub(super) fn words(self, column: usize) -> &'static [&'static [u8]] {
        match self {
            Self::Orange => &[b"?", b"~", b".", b"NA", b"nan"],
            Self::Plink(phenotype) if column == phenotype => &[b"-9", b"NA"],
            _ => &[],
        }
    }
}
