//! Test rows that a model was trained on.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use crate::Result;
use crate::data::copies::{self, COMMON};
use crate::data::dependence::{find_derived_across, spread_columns};
use crate::data::{Dataset, Labels, WholeRow, hash_of_row};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::model::{Inputs, Rows};

/// While no more test rows repeat than new ones would, a row is new if chance would give it even so few times. To leave
/// out many such rows would keep just those whose labels disagree.
const PLAUSIBLE: f64 = 0.05;
/// In standard errors: how many more may repeat.
const EXCESS: f64 = 4.0;

/// The rows of `test` that are no copies of rows of `training`, in the columns of `inputs`. Near-copies are refused.
pub(super) fn unseen_rows(
    training: &Dataset,
    test: &Dataset,
    inputs: &Inputs,
    exec: &Exec,
) -> Result<Vec<usize>> {
    let (known, given) = (training.required_labels()?, test.required_labels()?);
    let class_of = |class| known.classes().find(&given.classes().name(class));
    let classes = buffer::collect((0..given.classes().count()).map(class_of))?;
    let class_of = |row: usize| classes[given.indexes()[row] as usize];

    // One of the two may have passed through single precision.
    let hash = |row: WholeRow| hash_of_row(row.filled().map(|(column, cell)| (column, (cell as f32).into())));

    let sketched = Vec::from_iter(spread_columns(training.rows() + test.rows(), inputs.columns().len()));
    let mut cells = buffer::with_capacity((training.rows() + test.rows()) * sketched.len())?;
    let mut trained = HashMap::with_hasher(FixedState::default());
    trained.try_reserve(training.rows()).map_err(|_| buffer::out_of_memory(32 * training.rows()))?;
    inputs.bind(Rows::Table(training), exec)?.for_each_row(exec, &mut |row, own| {
        trained.entry((hash(own), known.indexes()[row] as usize)).or_insert((row, 0)).1 += 1;
        cells.extend(sketched.iter().map(|&column| own.cells[column]));
        Ok(())
    })?;
    let mut labels = buffer::collect(known.indexes().iter().map(|&class| i64::from(class)))?;
    let mut repeats = Vec::new();
    inputs.bind(Rows::Table(test), exec)?.for_each_row(exec, &mut |row, own| {
        let Some(class) = class_of(row) else { return Ok(()) };
        if let Some(&(original, _)) = trained.get(&(hash(own), class)) {
            return buffer::push(&mut repeats, (row, original));
        }
        cells.extend(sketched.iter().map(|&column| own.cells[column]));
        buffer::push(&mut labels, class as i64)
    })?;

    let tested = labels.len() - training.rows();
    if let Some(found) = find_derived_across(cells, Labels::from_integers(&labels)?, tested, exec)? {
        fail!(
            Data,
            "{}, which would flatter every rate; divide the original rows, and oversample only the training part",
            found.of_test_rows()
        );
    }
    let mut is_unseen = buffer::filled(true, test.rows())?;
    if !repeats.is_empty() {
        // New rows repeat a common value too, so only those that training would take for copies are left out.
        let both =
            buffer::collect((0..training.rows()).chain(repeats.iter().map(|&(_, original)| original)))?;
        // A new row repeats a training row as often as one of those repeats another (Good and Turing).
        let single =
            trained.values().filter(|&&(_, count)| count == 1).count() as f64 / training.rows() as f64;
        let error =
            libm::sqrt(single * (1.0 - single) * (2.0 / training.rows() as f64 + 1.0 / test.rows() as f64));
        let is_usual = repeats.len() as f64 / test.rows() as f64 <= 1.0 - single + EXCESS * error;
        let copies = copies::find(
            &training.select_rows(&both)?,
            inputs.columns(),
            if is_usual { PLAUSIBLE } else { COMMON },
            exec,
        )?;
        for row in copies.into_iter().flatten() {
            if let Some(place) = row.checked_sub(training.rows()) {
                is_unseen[repeats[place].0] = false;
            }
        }
    }
    ensure!(
        is_unseen.contains(&true),
        Data,
        "every test row is a training row; test on other rows, or over folds"
    );
    buffer::collect((0..test.rows()).filter(|&row| is_unseen[row]))
}
