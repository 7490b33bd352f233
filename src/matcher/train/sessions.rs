//! The sessions of the training people, and whether they show how a person varies.

use crate::error::ensure;
use crate::exec::buffer;
use crate::plda::TrainingSet;
use crate::{Dataset, Labels, Result};

/// The variance between sessions is measured if this share of the people have several.
const LEAST_RETURNING_SHARE: f64 = 0.1;
/// They must also be so many, or everyone.
const FEWEST_RETURNING: usize = 6;

/// The same rows, where no two people share a group.
pub(super) fn with_own_groups<'a>(data: Dataset<'a>) -> Result<Dataset<'a>> {
    let Some(groups) = data.groups() else { return Ok(data) };
    let pairs = data.required_labels()?.indexes().iter().zip(groups.indexes());
    let sessions =
        buffer::collect(pairs.map(|(&person, &group)| i64::from(person) << 32 | i64::from(group)))?;
    data.with_groups(Labels::from_integers(&sessions)?)
}

/// For each class, whether it has several sessions. `None` if too few have, or if every row is a session.
pub(super) fn returning(data: &Dataset) -> Result<Option<Vec<bool>>> {
    let Some(groups) = data.groups() else { return Ok(None) };
    let (members, session) = (data.required_labels()?.members()?, |&row: &usize| groups.indexes()[row]);
    let returns =
        buffer::collect(members.iter().map(|rows| rows.iter().any(|it| session(it) != session(&rows[0]))))?;
    let (people, count) =
        (members.iter().filter(|it| !it.is_empty()).count(), returns.iter().filter(|&&it| it).count());
    let are_enough =
        count as f64 >= LEAST_RETURNING_SHARE * people as f64 && count >= FEWEST_RETURNING.min(people);
    // Most rows must have a fellow in their session to show what they share with it.
    let alone = groups.counts()?.into_iter().filter(|&rows| rows == 1).count();
    Ok((are_enough && 2 * alone < data.rows()).then_some(returns))
}

/// Fails unless there are two people, and somebody has two different rows.
pub(super) fn check_variation(rows: &TrainingSet) -> Result<()> {
    let (mut first, mut other) = (vec![0.0; rows.cells.columns()], vec![0.0; rows.cells.columns()]);
    let mut varies = |own: &Vec<usize>| {
        rows.cells.read_rows(own[0]..own[0] + 1, &mut first);
        own[1..].iter().any(|&row| {
            rows.cells.read_rows(row..row + 1, &mut other);
            first.iter().zip(&other).any(|(a, b)| (a - b).abs() > 0.0)
        })
    };
    ensure!(
        rows.labels.members()?.iter().filter(|own| own.len() > 1).any(&mut varies),
        Data,
        "nothing shows how a person varies: nobody has two different rows. Give each person several, or train \
         the classifier 'lda' to classify these people"
    );
    ensure!(rows.people > 1, Data, "nothing shows how people differ: all rows are of one person");
    Ok(())
}
