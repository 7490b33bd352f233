//! Which of the tested rows enrol, and which probe.

use std::collections::HashMap;

use super::options::ProtocolOptions;
use crate::data::Dataset;
use crate::error::ensure;
use crate::exec::buffer;
use crate::{Labels, Result};

/// The part that each tested row plays.
#[derive(Default)]
pub(super) struct ProtocolSplit {
    /// For each enrolled person, the rows of their template.
    pub(super) templates: Vec<Vec<usize>>,
    /// Genuine attempts. *Strangers*, who are not enrolled and give the non-mated searches, are numbered
    /// after the enrolled people.
    pub(super) attempts: Vec<AttemptRows>,
    /// Imitations of the enrolled people.
    pub(super) forgeries: Vec<AttemptRows>,
    pub(super) strangers: usize,
    /// Each person's class, and their subgroup if those were asked for.
    pub(super) classes: Vec<usize>,
    pub(super) subgroups: Option<Labels>,
    /// The session of each row.
    pub(super) sessions: Option<Labels>,
    pub(super) notes: Vec<String>,
}

/// Rows that get one decision.
pub(super) struct AttemptRows {
    pub(super) rows: Vec<usize>,
    pub(super) person: usize,
}

impl ProtocolSplit {
    /// `tested` holds the rows of the classes `people`, who are enrolled in that order while there is room.
    pub(super) fn new(tested: &Dataset, people: &[usize], protocol: &ProtocolOptions) -> Result<Self> {
        let group = |row: usize| tested.groups().map_or(row, |groups| groups.indexes()[row] as usize);
        let room = people.len() - (protocol.stranger_share * people.len() as f64).round() as usize;
        let add = |attempts: &mut Vec<AttemptRows>, rows: &[usize], person: usize| {
            // An attempt is of one session, if that has the rows for one.
            let sessions = rows.chunk_by(|&a, &b| group(a) == group(b));
            let are_long = sessions.clone().any(|rows| rows.len() >= protocol.probe_rows);
            let runs = rows.chunk_by(|&a, &b| !are_long || group(a) == group(b));
            let mut whole = runs.flat_map(|rows| rows.chunks_exact(protocol.probe_rows));
            whole.try_for_each(|rows| buffer::push(attempts, AttemptRows { rows: rows.to_vec(), person }))
        };
        let members = tested.required_labels()?.members()?;
        let (mut split, mut strangers, mut indivisible) = (Self::default(), Vec::new(), 0);
        for &class in people {
            let counted = members[class]
                .iter()
                .filter(|&&row| tested.weights().is_none_or(|weights| weights[row] > 0.0));
            let (forged, genuine): (Vec<usize>, Vec<usize>) =
                counted.partition(|&&row| tested.forged().is_some_and(|marks| marks[row]));
            let person = split.templates.len();
            let has_room = person < room.max(2);
            let divided = divide_rows(&genuine, protocol.enrol_rows, group)?;
            match divided.filter(|(_, probes)| has_room && probes.len() >= protocol.probe_rows) {
                Some((template, probes)) => {
                    add(&mut split.attempts, &probes, person)?;
                    add(&mut split.forgeries, &forged, person)?;
                    buffer::push(&mut split.templates, template)?;
                    buffer::push(&mut split.classes, class)?;
                }
                None => {
                    indivisible += usize::from(has_room);
                    buffer::push(&mut strangers, (class, genuine))?;
                }
            }
        }
        split.sessions = tested.groups().cloned();
        for (class, rows) in strangers.iter().filter(|(_, rows)| rows.len() >= protocol.probe_rows) {
            add(&mut split.attempts, rows, split.templates.len() + split.strangers)?;
            buffer::push(&mut split.classes, *class)?;
            split.strangers += 1;
        }
        ensure!(
            split.templates.len() >= 2,
            Data,
            "fewer than two people can be both enrolled and probed, which takes {} rows {}",
            protocol.probe_rows + protocol.enrol_rows.unwrap_or(protocol.probe_rows),
            if tested.groups().is_some() { "in two groups" } else { "of each" }
        );
        if indivisible > 0 {
            split
                .notes
                .push(format!("People with too few rows or groups to enrol and probe: {indivisible}."));
        }
        Ok(split)
    }

    /// The enrolled people and the strangers.
    pub(super) fn people(&self) -> usize {
        self.templates.len() + self.strangers
    }

    /// The attempts of enrolled people.
    pub(super) fn mated(&self) -> &[AttemptRows] {
        &self.attempts[..self.attempts.partition_point(|attempt| attempt.person < self.templates.len())]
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
    ordered.sort_unstable();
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
