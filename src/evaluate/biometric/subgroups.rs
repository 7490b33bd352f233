//! The rates within subgroups of the people, where a whole population's can hide a far higher FMR.

use serde::Serialize;

use super::interval::ErrorCounts;
use super::split::ProtocolSplit;
use crate::data::{ColumnKind, Dataset};
use crate::error::ensure;
use crate::exec::{Exec, buffer};
use crate::{Labels, Result};

/// The rates among the tested people of one subgroup.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SubgroupRates {
    /// Their value in the column [`by`](super::ProtocolOptions::by). It is empty for a missing one.
    pub name: String,
    /// How many there are.
    pub people: usize,
    /// Of their claims to be each other. `None` without any.
    pub fmr: Option<f64>,
    /// `None` if none of them is enrolled.
    pub fnmr: Option<f64>,
}

/// The subgroup of each of the classes `people`, from their value in `column`.
pub(super) fn read(data: &Dataset, column: usize, people: &[usize]) -> Result<Labels> {
    let (labels, mut cells) = (data.required_labels()?, buffer::filled(0.0, data.rows())?);
    Exec::inline(|exec| data.select_columns(&[column])?.panel(exec))?.read_columns(0..1, &mut cells);
    let name = |row: usize| match data.schema().kind(column) {
        _ if cells[row].is_nan() => String::new(),
        ColumnKind::Category(names) => names.get(cells[row] as usize).cloned().unwrap_or_default(),
        ColumnKind::Number => cells[row].to_string(),
    };
    let (members, mut names) = (labels.members()?, buffer::with_capacity(people.len())?);
    for &person in people {
        let (rows, first) = (&members[person], name(members[person][0]));
        ensure!(
            rows.iter().all(|&row| name(row) == first),
            Data,
            "by: '{}' has several values in the column '{}', and a person is in one subgroup",
            labels.classes().name(person),
            data.schema().name(column)
        );
        names.push(first);
    }
    // A label cannot be empty.
    Labels::from_text(&Vec::from_iter(names.iter().map(|name| format!("={name}"))))
}

/// `false_matches` are those within a subgroup.
pub(super) fn rates(
    split: &ProtocolSplit,
    false_matches: &ErrorCounts,
    misses: &ErrorCounts,
) -> Result<Vec<SubgroupRates>> {
    let Some(subgroups) = &split.subgroups else { return Ok(Vec::new()) };
    let rates = |(subgroup, people): (usize, Vec<usize>)| SubgroupRates {
        name: subgroups.classes().name(subgroup)[1..].into(),
        people: people.len(),
        fmr: false_matches.rate_among(&people),
        fnmr: misses.rate_among(&people),
    };
    buffer::collect(subgroups.members()?.into_iter().enumerate().map(rates))
}
