//! Which of the tested rows enrol, and which probe.

use std::collections::HashMap;

use super::{People, ProtocolOptions};
use crate::Result;
use crate::data::{Dataset, Panel};
use crate::error::ensure;
use crate::exec::{Exec, buffer, sort_by};

/// The part that each tested row plays.
#[derive(Default)]
pub(super) struct Cast {
    /// For each enrolled person, the rows of their template.
    pub(super) templates: People,
    /// Each probe's row and, unless it is a stranger's, its person's template.
    pub(super) probes: Vec<(usize, Option<usize>)>,
    pub(super) strangers: usize,
    pub(super) notes: Vec<String>,
}

impl Cast {
    /// `tested` and `cells` hold the rows of `people`, one person after another.
    pub(super) fn new(
        tested: &Dataset,
        people: &People,
        cells: &Panel,
        protocol: &ProtocolOptions,
        exec: &Exec,
    ) -> Result<Self> {
        let group = |row: usize| tested.groups().map_or(row, |groups| groups.indexes()[row] as usize);
        let room = people.len() - (protocol.stranger_share * people.len() as f64).round() as usize;
        let (mut cast, mut values) = (Self::default(), buffer::filled(0.0, cells.columns())?);
        let (mut next, mut incomplete, mut indivisible) = (0, 0, 0);
        for person in people {
            let rows = buffer::collect((next..next + person.len()).filter(|&row| {
                cells.read_rows(row..row + 1, &mut values);
                values.iter().all(|value| value.is_finite())
            }))?;
            next += person.len();
            incomplete += person.len() - rows.len();
            let has_room = cast.templates.len() < room.max(2);
            let (probes, mate) = match divide_rows(&rows, protocol.enrol_rows, group)?.filter(|_| has_room) {
                Some((template, probes)) => {
                    buffer::push(&mut cast.templates, template)?;
                    (probes, Some(cast.templates.len() - 1))
                }
                None => {
                    indivisible += usize::from(has_room);
                    cast.strangers += usize::from(!rows.is_empty());
                    (rows, None)
                }
            };
            probes.into_iter().try_for_each(|row| buffer::push(&mut cast.probes, (row, mate)))?;
            exec.advance(0)?;
        }
        ensure!(
            cast.templates.len() >= 2,
            Data,
            "fewer than two people can be both enrolled and probed, which takes complete rows {}",
            if tested.groups().is_some() { "in two groups" } else { "for each" }
        );
        if incomplete > 0 {
            cast.notes.push(format!("Rows left out because a value is missing or infinite: {incomplete}."));
        }
        if indivisible > 0 {
            cast.notes.push(format!("People with too few rows or groups to enrol and probe: {indivisible}."));
        }
        Ok(cast)
    }
}

/// One person's rows to enrol and to probe with, if both can be had without sharing a group.
fn divide_rows(
    rows: &[usize],
    wanted: Option<usize>,
    group: impl Fn(usize) -> usize,
) -> Result<Option<(Vec<usize>, Vec<usize>)>> {
    let mut starts = HashMap::new();
    let mut ordered =
        buffer::collect(rows.iter().map(|&row| (*starts.entry(group(row)).or_insert(row), row)))?;
    sort_by(&mut ordered, Ord::cmp)?;
    let Some(&(last_group, _)) = ordered.last().filter(|_| starts.len() > 1) else { return Ok(None) };
    let before_last_group = ordered.partition_point(|&(start, _)| start < last_group);
    let (template, rest) = ordered.split_at(wanted.unwrap_or(rows.len() / 2).min(before_last_group));
    let probes = rest.iter().filter(|(start, _)| *start != template[template.len() - 1].0);
    Ok(Some((
        buffer::collect(template.iter().map(|&(_, row)| row))?,
        buffer::collect(probes.map(|&(_, row)| row))?,
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_never_both_enrols_and_probes() {
        let divide = |groups: &[usize], wanted| {
            divide_rows(&Vec::from_iter(0..groups.len()), wanted, |row| groups[row]).unwrap()
        };
        assert_eq!(divide(&[7, 3, 7, 3, 3, 5], None), Some((vec![0, 2, 1], vec![5])));
        assert_eq!(divide(&[7, 3, 7, 3, 3, 5], Some(1)), Some((vec![0], vec![1, 3, 4, 5])));
        assert_eq!(divide(&[0, 1, 2], Some(9)), Some((vec![0, 1], vec![2])));
        assert_eq!(divide(&[4, 4, 4], None), None);
    }
}
