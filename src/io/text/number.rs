//! Numbers as people write them.

use super::cell::quote;
use super::sample::Row;
use crate::data::text::is_missing;
use crate::error::fail;
use crate::io::options::Decimal;
use crate::io::roles::{FileColumns, Role};
use crate::{Error, Result};

const GROUP_MARKS: [char; 6] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CellKind {
    Missing,
    /// In any notation, even one that is refused, such as `$1,200` or `(3.5)`.
    Number,
    Word,
}

pub(super) fn cell_kind(cell: &[u8]) -> CellKind {
    if is_missing(cell) {
        return CellKind::Missing;
    }
    if fast_float2::parse::<f64, _>(cell).is_ok() {
        return CellKind::Number;
    }
    let text = String::from_utf8_lossy(cell);
    let core = text.trim_matches(|mark: char| mark.is_whitespace() || "+-−()%$€£¥".contains(mark));
    let digits = core.contains(char::is_numeric)
        && core.chars().all(|mark| mark.is_numeric() || GROUP_MARKS.contains(&mark));
    if digits || Notation::COMMA.parse(cell).is_some() { CellKind::Number } else { CellKind::Word }
}

/// Whether a cell holds a whole vector, as Python, R or a database prints one: `[0.1, 0.2]`, `c(1, 2)`.
pub(super) fn is_list(cell: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(cell) else { return false };
    let text = text.trim_start_matches(char::is_alphabetic);
    let brackets = [('[', ']'), ('(', ')'), ('{', '}')];
    let inside = brackets.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    let items = inside.unwrap_or_default().split(|mark: char| mark.is_whitespace() || ",;[]".contains(mark));
    let mut items = items.filter(|item| !item.is_empty() && *item != "...");
    items.clone().count() > 1 && items.all(|item| item.parse::<f64>().is_ok())
}

/// Whether a cell starts with a date in figures: `2024-01-31`, `31/1/2024`.
pub(super) fn is_date(text: &str) -> bool {
    let date = text.split([' ', 'T']).next().unwrap_or_default();
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()).then_some(part.len());
    let lengths: Option<Vec<usize>> = date.split(['-', '/']).map(digits).collect();
    matches!(lengths.as_deref(), Some([4, 1..=2, 1..=2] | [1..=2, 1..=2, 4]))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Notation {
    decimal: char,
    grouped: bool,
}

impl Notation {
    pub(super) const POINT: Self = Self { decimal: '.', grouped: false };
    const COMMA: Self = Self { decimal: ',', grouped: false };

    /// The notation that the user gave, or else the one that the sample proves.
    pub(super) fn choose(
        given: Option<Decimal>,
        separator: u8,
        rows: &[Row],
        columns: &FileColumns,
    ) -> Result<Self> {
        if let Some(given) = given {
            return Ok(Self { decimal: if given == Decimal::Point { '.' } else { ',' }, grouped: true });
        }
        let numeric = |&(at, _): &(usize, _)| {
            matches!(columns.roles.get(at), Some(Role::Feature | Role::Number | Role::Weight))
        };
        let mut doubtful = None;
        for row in rows {
            for (column, cell) in row.cells.iter().enumerate().filter(numeric) {
                for (notation, other) in [(Self::POINT, Self::COMMA), (Self::COMMA, Self::POINT)] {
                    if !cell.contains(&(notation.decimal as u8)) || notation.parse(cell).is_none() {
                        continue;
                    }
                    if (Self { grouped: true, ..other }).parse(cell).is_none() {
                        return Ok(notation);
                    }
                    // Only where semicolons separate is 1.234 as likely to be a thousand.
                    if notation == Self::COMMA || separator == b';' {
                        doubtful.get_or_insert((row.line, column, cell));
                    }
                }
            }
        }
        let Some((line, column, cell)) = doubtful else { return Ok(Self::POINT) };
        fail!(
            Data,
            "line {line}, {}: {} could be a fraction or over a thousand; give `decimal=point` or `decimal=comma`",
            columns.title(column),
            quote(cell)
        )
    }

    pub(super) fn has_point(self) -> bool {
        self.decimal == '.'
    }

    /// NaN for a missing value, and `None` for anything that is not a number in this notation.
    pub(super) fn parse(self, cell: &[u8]) -> Option<f64> {
        if self.has_point()
            && let Ok(number) = fast_float2::parse(cell)
        {
            return Some(number);
        }
        if is_missing(cell) {
            return Some(f64::NAN);
        }
        if self == Self::COMMA && cell.is_ascii() && cell.len() <= 32 && !cell.contains(&b'.') {
            let mut pointed = [0; 32];
            pointed.iter_mut().zip(cell).for_each(|(to, &from)| *to = if from == b',' { b'.' } else { from });
            return fast_float2::parse(&pointed[..cell.len()]).ok();
        }
        self.parse_rare(std::str::from_utf8(cell).ok()?.trim())
    }

    fn parse_rare(self, text: &str) -> Option<f64> {
        let unsigned = text.strip_prefix(['-', '−']);
        let (sign, digits) = unsigned.map_or(("", text), |digits| ("-", digits));
        let (whole, fraction) = digits.split_once(self.decimal).map_or((digits, None), |(a, b)| (a, Some(b)));
        let groups: Vec<&str> = whole.split(GROUP_MARKS).collect();
        if let [first, rest @ ..] = groups.as_slice()
            && !rest.is_empty()
        {
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            if !(self.grouped && leads && rest.iter().all(|group| group.len() == 3)) {
                return None;
            }
        }
        let fraction = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
        fast_float2::parse(format!("{sign}{}{fraction}", groups.concat())).ok()
    }
}

/// The error for a cell that is not a number, in a column of them.
pub(super) fn stray(cell: &[u8], line: usize, column: usize, columns: &FileColumns) -> Error {
    let reads = |decimal| Notation { decimal, grouped: true }.parse(cell).is_some();
    let advice = match (reads('.'), reads(',')) {
        (true, true) => "give `decimal=point` or `decimal=comma`",
        (true, false) => "if decimals follow a point throughout, give `decimal=point`",
        (false, true) => "if decimals follow a comma throughout, give `decimal=comma`",
        _ if columns.roles[column] != Role::Feature => "correct it, or empty the cell if it is missing",
        _ => "correct it, or name the column with `categorical` or `ignore`",
    };
    let (title, cell) = (columns.title(column), quote(cell));
    Error::Data(format!("line {line}, {title}: {cell} is not a plain number; {advice}"))
}
