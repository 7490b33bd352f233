//! Orange's headers: a line of names, a line of kinds and a line of roles, or names such as `cD#kind`.

use super::number::{CellKind, cell_kind};
use super::sample::{Row, SampledRows};
use crate::io::expected::Expected;
use crate::io::roles::Role;

/// Each column's role, and the sample's first row of data, if the sample starts with such a header.
pub(super) fn declarations(sample: &SampledRows) -> Option<(Vec<Role>, usize)> {
    let [names, kinds, third, ..] = sample.rows.as_slice() else { return None };
    if sample.separator == b' ' || kinds.line != names.line + 1 {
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

/// Each column's role, if `names` carry them before a `#`, which is then taken off.
pub(super) fn take_prefixes(names: &mut [String], expected: Option<Expected>) -> Option<Vec<Role>> {
    let prefixed: Vec<_> = names.iter().map(|name| prefixed(name)).collect();
    // One name such as `C#/.NET` is no header of Orange's.
    let has_role =
        |name: &String| name.bytes().take_while(|&byte| byte != b'#').any(|byte| byte.is_ascii_lowercase());
    let found = || names.iter().zip(&prefixed).filter_map(|(name, it)| Some((name, it.as_ref()?)));
    let known = expected.and_then(|expected| expected.schema.names()).unwrap_or_default();
    let is_header = found().count() == names.len()
        || found().any(|(name, (_, bare))| has_role(name) || known.contains(bare));
    if !is_header || found().any(|(name, _)| known.contains(name)) {
        return None;
    }
    let roles = names.iter_mut().zip(prefixed).map(|(name, prefixed)| {
        let Some((role, bare)) = prefixed else { return Role::Feature };
        *name = bare;
        role
    });
    Some(roles.collect())
}

/// The role and the bare name. The prefix has a capital for the kind, a small letter for the role, or both.
fn prefixed(name: &str) -> Option<(Role, String)> {
    let (prefix, bare) =
        name.split_once('#').filter(|(prefix, bare)| !prefix.is_empty() && !bare.is_empty())?;
    let (kind, flag): (Vec<u8>, Vec<u8>) = prefix.bytes().partition(u8::is_ascii_uppercase);
    let are_letters = kind.len() <= 1 && matches!(flag[..], [] | [b'a'..=b'z']);
    Some((role(&kind.to_ascii_lowercase(), &flag).filter(|_| are_letters)?, bare.trim().into()))
}

/// `None` for cells that Orange would not write.
fn role(kind: &[u8], flags: &[u8]) -> Option<Role> {
    let kind = match kind {
        b"" | b"c" | b"continuous" | b"numeric" | b"t" | b"time" => Role::Feature,
        b"d" | b"discrete" | b"categorical" => Role::Category,
        b"s" | b"string" | b"text" => Role::LeftOut,
        // The categories themselves, with spaces between them.
        _ if kind.contains(&b' ') => Role::Category,
        _ => return None,
    };
    // A space after a backslash belongs to its flag.
    let flags = String::from_utf8_lossy(flags).replace("\\ ", "_");
    let (mut is_left_out, mut is_weight, mut is_class) = (false, false, false);
    for flag in flags.split(' ') {
        match flag {
            "c" | "class" => is_class = true,
            "m" | "meta" | "i" | "ignore" => is_left_out = true,
            "w" | "weight" => is_weight = true,
            _ if flag.is_empty() || flag.contains('=') => {}
            _ => return None,
        }
    }
    Some(match kind {
        _ if is_left_out => Role::LeftOut,
        _ if is_weight => Role::Weight,
        _ if is_class => Role::Label,
        kind => kind,
    })
}
