//! The header of Orange's `.tab` files: a line of names, a line of kinds, and a line of roles.

use super::number::{CellKind, cell_kind};
use super::sample::{Row, Sample};
use crate::io::roles::Role;

/// Each column's role, and the sample's first row of data, if the sample starts with such a header.
pub(super) fn declarations(sample: &Sample) -> Option<(Vec<Role>, usize)> {
    let [names, kinds, third, ..] = sample.rows.as_slice() else { return None };
    if sample.separator != b'\t' || kinds.line != names.line + 1 {
        return None;
    }
    // A line of roles that is all empty is not among the sample's rows.
    let flags = Some(third).filter(|third| third.line == kinds.line + 1);
    let data = 2 + usize::from(flags.is_some());
    let columns = 0..names.cells.len();
    let roles =
        columns.clone().map(|column| role(kinds.cell(column), flags.map_or(b"", |it| it.cell(column))));
    let roles: Vec<Role> = roles.collect::<Option<_>>()?;

    // Rows of single letters could be data.
    let has_word =
        |row: &Row| row.cells.iter().any(|cell| cell.len() > 1 && cell.iter().all(u8::is_ascii_alphabetic));
    let heads_numbers = |column| {
        kinds.cell(column) == b"c"
            && sample.rows[data..].iter().any(|row| cell_kind(row.cell(column)) == CellKind::Number)
    };
    (has_word(kinds) || flags.is_some_and(has_word) || columns.into_iter().any(heads_numbers))
        .then_some((roles, data))
}

/// `None` for cells that Orange would not write.
fn role(kind: &[u8], flags: &[u8]) -> Option<Role> {
    let mut role = match kind {
        b"" | b"c" | b"continuous" | b"numeric" | b"t" | b"time" => Role::Feature,
        b"d" | b"discrete" | b"categorical" => Role::Category,
        b"s" | b"string" | b"text" => Role::LeftOut,
        // The categories themselves, with spaces between them.
        _ if kind.contains(&b' ') => Role::Category,
        _ => return None,
    };
    for flag in flags.split(|&byte| byte == b' ') {
        role = match flag {
            b"c" | b"class" => Role::Label,
            b"m" | b"meta" | b"i" | b"ignore" => Role::LeftOut,
            b"w" | b"weight" => Role::Weight,
            _ if flag.is_empty() || flag.contains(&b'=') => role,
            _ => return None,
        };
    }
    Some(role)
}
