//! Classes whose rows were repeated. Where columns have few values, no single set of identical rows shows that.
//!
//! It is a permutation test. Shuffling each column of a class shows how many different rows, and how many that
//! occur once, chance would give it. As many rows of the other classes show how much of any shortfall is that of
//! columns which go together.

use rand::seq::SliceRandom;

use crate::Result;
use crate::data::hash::{key_of, mix};
use crate::data::{CELLS_A_LOAD, Dataset};
use crate::exec::random::{self, Random};
use crate::exec::{Exec, buffer};

/// A class is oversampled if chance would give it this many times as many, and at least `FEWEST_EXPECTED`.
const SHORTFALL: f64 = 3.0;
const FEWEST_EXPECTED: f64 = 8.0;

/// For each class, whether it was oversampled. `sets` are all the sets of identical rows.
pub(super) fn oversampled(
    data: &Dataset,
    sets: &[Vec<usize>],
    columns: &[usize],
    exec: &Exec,
) -> Result<Vec<bool>> {
    let labels = data.required_labels()?;
    let mut values = buffer::collect(0..data.rows() as u64)?;
    sets.iter().for_each(|set| set.iter().for_each(|&row| values[row] = set[0] as u64));
    let random = &mut random::stream(0, &[]);
    let shuffled = random::permutation(random, data.rows())?;
    let mut oversampled = buffer::filled(false, labels.classes().count())?;
    for (class, mut own) in labels.members()?.into_iter().enumerate() {
        let given = |rows: &[usize]| buffer::collect(rows.iter().map(|&row| values[row])).map(variety);
        // Most of an oversampled class's different rows repeat.
        let [different, single] = given(&own)?;
        if 2.0 * single >= different {
            continue;
        }
        let others = shuffled.iter().copied().filter(|&row| labels.indexes()[row] as usize != class);
        let mut others = buffer::collect(others.take(own.len()))?;
        let own = own.partial_shuffle(random, others.len()).0;
        if own.is_empty() {
            continue;
        }
        let by_chance = shuffled_variety(data, own, columns, random, exec)?;
        let others_by_chance = shuffled_variety(data, &mut others, columns, random, exec)?;
        let (own, others) = (given(own)?, given(&others)?);
        oversampled[class] = (0..2).any(|kind| {
            let expected = by_chance[kind] * (others[kind] / others_by_chance[kind].max(1.0)).min(1.0);
            expected >= FEWEST_EXPECTED.max(SHORTFALL * own[kind])
        });
    }
    Ok(oversampled)
}

/// The [`variety`] of `rows` once each column is shuffled.
fn shuffled_variety(
    data: &Dataset,
    rows: &mut [usize],
    columns: &[usize],
    random: &mut Random,
    exec: &Exec,
) -> Result<[f64; 2]> {
    rows.sort_unstable();
    let (mut hashes, mut cells) = (buffer::filled(0, rows.len())?, buffer::filled(0.0, rows.len())?);
    for columns in columns.chunks(CELLS_A_LOAD.div_ceil(rows.len())) {
        let panel = data.panel_at(rows, columns, exec)?;
        for column in 0..columns.len() {
            panel.read_columns(column..column + 1, &mut cells);
            cells.shuffle(random);
            hashes.iter_mut().zip(&cells).for_each(|(hash, &cell)| *hash = mix(*hash ^ key_of(cell)));
        }
        exec.advance(0)?;
    }
    Ok(variety(hashes))
}

/// How many different values there are, and how many occur once.
fn variety(mut values: Vec<u64>) -> [f64; 2] {
    values.sort_unstable();
    values
        .chunk_by(u64::eq)
        .fold([0.0; 2], |[different, single], run| [different + 1.0, single + f64::from(run.len() == 1)])
}
