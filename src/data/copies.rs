//! Rows that are copies of each other, which must never be held out from each other.
//!
//! Identical rows are copies, from oversampling or a repeated export, unless they are a *common value*:
//! one that new rows will have too, such as a blank record or a cell of a small table. Holding out
//! such a value whole would make a model, and its rates, worse than they need be.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::findings::Copies;
use super::hash::{key_of, mix};
use super::repeats::oversampled;
use super::{CELLS_A_LOAD, Dataset, Labels, Panel};
use crate::Result;
use crate::exec::{Exec, buffer};

const CELLS_A_TASK: usize = 16_384;
/// The columns that are compared first. Measurements differ there, so no others are read.
const FIRST_COLUMNS: usize = 4;
/// The fewest that are taken at a time after those.
const NEXT_COLUMNS: usize = 16;
/// Those of a sparse matrix that repay a pass over its rows.
const SPARSE_COLUMNS: usize = 256;
/// A row that chance would give so many times is a common value.
pub(crate) const COMMON: f64 = 4.0;

/// The same rows, with their copies known. `ignored` columns may differ between copies.
pub(crate) fn marked<'a>(data: &Dataset<'a>, ignored: &[usize], exec: &Exec) -> Result<Dataset<'a>> {
    if data.are_copies_known() {
        return Ok(data.clone());
    }
    let sets = find(data, &data.columns_except(ignored)?, COMMON, exec)?;
    if sets.is_empty() {
        return Ok(data.with_copies(Copies::None));
    }
    let mut set_of_row = buffer::collect(0..data.rows() as u32)?;
    for set in sets {
        for &row in &set {
            set_of_row[row] = set[0] as u32;
        }
    }
    Ok(data.with_copies(Copies::Sets(Arc::new(set_of_row))))
}

pub(crate) fn has_identical_rows(data: &Dataset, exec: &Exec) -> Result<bool> {
    Ok(!identical_rows(data, &data.columns_except(&[])?, exec)?.is_empty())
}

/// Each set of copies, as ascending rows.
pub(crate) fn copy_sets(data: &Dataset) -> Result<Vec<Vec<usize>>> {
    let Copies::Sets(set_of_row) = data.copies() else { return Ok(Vec::new()) };
    sets_of(&buffer::collect(set_of_row.iter().map(|&set| u64::from(set)).zip(0..))?)
}

/// For each row, the first of its copies that has its class. That is the row itself, if none is earlier.
pub(crate) fn originals(data: &Dataset) -> Result<Vec<usize>> {
    let labels = data.required_labels()?;
    let mut originals = buffer::collect(0..data.rows())?;
    let mut first_of_class = buffer::filled(0, labels.classes().count())?;
    for set in copy_sets(data)? {
        for &row in set.iter().rev() {
            first_of_class[labels.indexes()[row] as usize] = row;
        }
        for row in set {
            originals[row] = first_of_class[labels.indexes()[row] as usize];
        }
    }
    Ok(originals)
}

/// The [`originals`], each with the mean weight of its copies.
pub(crate) fn removed<'a>(data: &Dataset<'a>) -> Result<Dataset<'a>> {
    if !matches!(data.copies(), Copies::Sets(_)) {
        return Ok(data.clone());
    }
    let originals = originals(data)?;
    let kept = buffer::collect((0..data.rows()).filter(|&row| originals[row] == row))?;
    let distinct = data.select_rows(&kept)?;
    let Some(weights) = data.weights() else { return Ok(distinct) };
    let mut running = buffer::filled((0.0, 0.0), data.rows())?;
    for (&original, weight) in originals.iter().zip(weights) {
        let (mean, count) = &mut running[original];
        *count += 1.0;
        *mean += (weight - *mean) / *count;
    }
    distinct.with_weights(buffer::collect(kept.iter().map(|&row| running[row].0))?)
}

/// What no fold may divide, unless that is single rows: groups, and sets of copies. A copy is
/// one recording, so it goes with the group that has it first.
pub(crate) fn units(data: &Dataset) -> Result<Option<Labels>> {
    let sets = copy_sets(data)?;
    if sets.is_empty() {
        return Ok(data.groups().cloned());
    }
    let own = |row: usize| data.groups().map_or(row as i64, |groups| groups.indexes()[row].into());
    let mut units = buffer::collect((0..data.rows()).map(own))?;
    for set in sets {
        for &row in &set {
            units[row] = own(set[0]);
        }
    }
    Labels::from_integers(&units).map(Some)
}

/// The sets of rows that agree in all of `columns`. A row is read only until it differs from all others.
fn identical_rows(data: &Dataset, columns: &[usize], exec: &Exec) -> Result<Vec<Vec<usize>>> {
    let mut tied = buffer::collect((0..data.rows()).map(|row| (0, row)))?;
    let mut compared = 0;
    while compared < columns.len() && !tied.is_empty() {
        let end = columns.len().min(if compared == 0 { FIRST_COLUMNS } else { 2 * compared + NEXT_COLUMNS });
        hash_cells(data, &mut tied, &columns[compared..end], exec)?;
        let mut sets = number_sets(&tied)?.into_iter();
        tied.retain(|_| sets.next().flatten().is_some());
        compared = end;
    }
    sets_of(&tied)
}

/// Mixes each row's cells in `columns` into its hash.
fn hash_cells(data: &Dataset, hashed: &mut [(u64, usize)], columns: &[usize], exec: &Exec) -> Result<()> {
    // A load is long in the direction in which the cells are stored.
    let (height, width) = match data.store() {
        None => (hashed.len(), columns.len()),
        Some(_) if data.is_stored_by_rows() => (CELLS_A_LOAD.div_ceil(columns.len()), columns.len()),
        Some(_) => (hashed.len(), CELLS_A_LOAD.div_ceil(hashed.len())),
    };
    for hashed in hashed.chunks_mut(height) {
        let rows = buffer::collect(hashed.iter().map(|&(_, row)| row))?;
        for columns in columns.chunks(width) {
            let panel = data.panel_at(&rows, columns, exec)?;
            let salts = buffer::collect(columns.iter().map(|&column| mix(column as u64)))?;
            if let Some(filled) = panel.filled()? {
                let mut cells = Vec::new();
                for (column, &salt) in salts.iter().enumerate() {
                    filled.read(column, &mut cells)?;
                    // Every row's hash lacks the same terms of zeros.
                    cells.iter().for_each(|&(row, cell)| {
                        let hash = &mut hashed[row as usize].0;
                        *hash = hash.wrapping_add(mix(key_of(cell) ^ salt)).wrapping_sub(mix(salt));
                    });
                    exec.check_at(column)?;
                }
                continue;
            }
            let rows_a_task = CELLS_A_TASK.div_ceil(columns.len()).min(rows.len());
            exec.for_each(
                hashed.chunks_mut(rows_a_task).enumerate(),
                || buffer::table(rows_a_task, columns.len()),
                |cells, (task, hashed)| {
                    let first = task * rows_a_task;
                    panel.read_rows(first..first + hashed.len(), cells);
                    for ((hash, _), row) in hashed.iter_mut().zip(cells.chunks(columns.len())) {
                        // A sum, so that no cell waits for the one before.
                        let terms = row.iter().zip(&salts).map(|(&cell, salt)| mix(key_of(cell) ^ salt));
                        *hash = terms.fold(*hash, u64::wrapping_add);
                    }
                    Ok(())
                },
            )?;
        }
    }
    Ok(())
}

/// The sets of identical rows that are no common values and, of those that are, the rows of an oversampled class.
/// A row that chance would give `common` times is a common value.
pub(crate) fn find(data: &Dataset, columns: &[usize], common: f64, exec: &Exec) -> Result<Vec<Vec<usize>>> {
    let sets = identical_rows(data, columns, exec)?;
    if sets.is_empty() {
        return Ok(sets);
    }
    // So few different rows are the cells of a table.
    let different = data.rows() - sets.iter().map(|set| set.len() - 1).sum::<usize>();
    let is_small_table = different <= data.rows().isqrt();
    let is_common = match is_small_table {
        true => buffer::filled(true, sets.len())?,
        false => are_common_values(data, &sets, columns, common, exec)?,
    };
    if !is_common.contains(&true) {
        return Ok(sets);
    }
    let (is_oversampled, classes) =
        (oversampled(data, &sets, columns, exec)?, data.required_labels()?.indexes());
    let mut copies = Vec::new();
    for (mut set, is_common) in sets.into_iter().zip(is_common) {
        if !is_common {
            buffer::push(&mut copies, set)?;
            continue;
        }
        set.retain(|&row| is_oversampled[classes[row] as usize]);
        set.sort_unstable_by_key(|&row| (classes[row], row));
        for rows in set.chunk_by(|&a, &b| classes[a] == classes[b]).filter(|rows| rows.len() > 1) {
            buffer::push(&mut copies, buffer::collect(rows.iter().copied())?)?;
        }
    }
    Ok(copies)
}

fn are_common_values(
    data: &Dataset,
    sets: &[Vec<usize>],
    columns: &[usize],
    common: f64,
    exec: &Exec,
) -> Result<Vec<bool>> {
    /// Copies agree on their label, so a set of this many that does not is no set of copies.
    const FEWEST_MIXED: usize = 8;
    /// A set stands out if it holds one in this many rows, and this many times what its class's others do.
    const STANDS_OUT: usize = 20;
    let labels = data.required_labels()?;
    let (classes, class_rows) = (labels.indexes(), labels.counts()?);
    let mut distinct = buffer::collect(class_rows.iter().copied())?;
    for &row in sets.iter().flat_map(|set| &set[1..]) {
        distinct[classes[row] as usize] -= 1;
    }
    let is_mixed_or_stands_out = |set: &[usize]| {
        let class = classes[set[0]];
        if set.iter().any(|&row| classes[row] != class) {
            return set.len() >= FEWEST_MIXED;
        }
        let (others, other_rows) = (distinct[class as usize] - 1, class_rows[class as usize] - set.len());
        let is_large = set.len() >= data.rows() / STANDS_OUT;
        is_large && others > 0 && set.len() / STANDS_OUT >= other_rows.div_ceil(others)
    };
    let by_chance = sets.iter().zip(arise_by_chance(data, sets, columns, common, exec)?);
    buffer::collect(by_chance.map(|(set, by_chance)| by_chance || is_mixed_or_stands_out(set)))
}

/// For each set, whether the other rows' values, combined at random, would give its row `common` times.
fn arise_by_chance(
    data: &Dataset,
    sets: &[Vec<usize>],
    columns: &[usize],
    common: f64,
    exec: &Exec,
) -> Result<Vec<bool>> {
    /// Columns that go together, as one-hot ones do, repeat a row up to this much more than independent ones.
    const DEPENDENCE: f64 = 32.0;
    let rows = buffer::collect(0..data.rows())?;
    let mut expected = buffer::filled(rows.len() as f64, sets.len())?;
    let is_likely = |set: &[usize], expected: f64| expected >= common.max(set.len() as f64 / DEPENDENCE);
    let mut open = buffer::collect(0..sets.len())?;
    let most =
        if data.is_sparse() { SPARSE_COLUMNS } else { (CELLS_A_LOAD / rows.len()).clamp(1, NEXT_COLUMNS) };
    for columns in columns.chunks(most) {
        if open.is_empty() {
            break;
        }
        let firsts = open.iter().map(|&set| sets[set][0]);
        for sharing in count_equal_by_column(&data.panel_at(&rows, columns, exec)?, firsts, exec)? {
            for (&set, sharing) in open.iter().zip(sharing) {
                // The set itself counts as one row.
                let copies = sets[set].len() - 1;
                expected[set] *= sharing.saturating_sub(copies) as f64 / (rows.len() - copies) as f64;
            }
        }
        open.retain(|&set| is_likely(&sets[set], expected[set]));
    }
    buffer::collect(sets.iter().zip(expected).map(|(set, expected)| is_likely(set, expected)))
}

/// For each column of `panel`, and each of `rows`: how many cells equal the row's own.
fn count_equal_by_column(
    panel: &Panel,
    rows: impl Iterator<Item = usize> + Clone + Sync,
    exec: &Exec,
) -> Result<Vec<Vec<usize>>> {
    let Some(filled) = panel.filled()? else {
        let count = |(): &mut (), _, values: &[f64]| {
            count_equal(values.iter().map(|&value| (value, 1)), rows.clone().map(|row| values[row]))
        };
        return panel.map_columns(exec, || (), count);
    };
    let count = |(values, cells): &mut (Vec<f64>, Vec<_>), column| {
        filled.read(column, cells)?;
        cells.iter().for_each(|&(row, value)| values[row as usize] = value);
        let zeros = (0.0, panel.rows() - cells.len());
        let all = cells.iter().map(|&(_, value)| (value, 1)).chain([zeros]);
        let counts = count_equal(all, rows.clone().map(|row| values[row]));
        cells.iter().for_each(|&(row, _)| values[row as usize] = 0.0);
        counts
    };
    exec.map(panel.columns(), || Ok((buffer::filled(0.0, panel.rows())?, Vec::new())), count)
}

/// How often each of `wanted` is among `values`, which come with their counts.
fn count_equal(
    values: impl Iterator<Item = (f64, usize)>,
    wanted: impl Iterator<Item = f64> + Clone,
) -> Result<Vec<usize>> {
    let mut keys = buffer::collect(wanted.clone().map(key_of))?;
    keys.sort_unstable();
    keys.dedup();
    let mut counts = buffer::filled(0, keys.len())?;
    for (value, count) in values {
        if let Ok(place) = keys.binary_search(&key_of(value)) {
            counts[place] += count;
        }
    }
    buffer::collect(wanted.map(|value| counts[keys.partition_point(|&key| key < key_of(value))]))
}

/// For each row whose key is repeated, the number of its set. Sets are numbered as their second rows come.
fn number_sets(keyed: &[(u64, usize)]) -> Result<Vec<Option<u32>>> {
    let mut firsts = HashMap::with_hasher(FixedState::default());
    firsts.try_reserve(keyed.len()).map_err(|_| buffer::out_of_memory(size_of_val(keyed)))?;
    let (mut sets, mut count) = (buffer::filled(None, keyed.len())?, 0);
    for (place, &(key, _)) in keyed.iter().enumerate() {
        let first = *firsts.entry(key).or_insert(place);
        if first != place {
            if sets[first].is_none() {
                sets[first] = Some(count);
                count += 1;
            }
            sets[place] = sets[first];
        }
    }
    Ok(sets)
}

/// The rows of each repeated key.
fn sets_of(keyed: &[(u64, usize)]) -> Result<Vec<Vec<usize>>> {
    let mut sets = Vec::new();
    for (&(_, row), set) in keyed.iter().zip(number_sets(keyed)?) {
        if let Some(set) = set {
            buffer::grow(&mut sets, set as usize + 1)?;
            buffer::push(&mut sets[set as usize], row)?;
        }
    }
    Ok(sets)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::exec::random::stream;
    use crate::{Matrix, Order};

    fn data(rows: &[Vec<f64>], label: impl Fn(usize) -> i64) -> Dataset<'static> {
        let matrix = Matrix::from_vec(rows.concat(), rows.len(), rows[0].len(), Order::RowMajor).unwrap();
        let labels = Labels::from_integers(&Vec::from_iter((0..rows.len()).map(label))).unwrap();
        Dataset::new(matrix).unwrap().with_labels(labels).unwrap()
    }

    fn found(data: &Dataset<'static>) -> Dataset<'static> {
        Exec::inline(|exec| marked(data, &[], exec)).unwrap()
    }

    /// Rows of `columns` whole numbers below `values`.
    fn rows(count: usize, columns: usize, values: u32) -> Vec<Vec<f64>> {
        let mut random = stream(1, &[]);
        (0..count).map(|_| (0..columns).map(|_| random.random_range(0..values).into()).collect()).collect()
    }

    #[test]
    fn identical_rows_are_those_that_a_plain_comparison_finds() {
        let mut random = stream(2, &[]);
        let mut cell = |_| match random.random_range(0..200) {
            0 => f64::NAN,
            1 => 1.0,
            2..100 => -0.0,
            _ => 0.0,
        };
        let rows: Vec<Vec<f64>> = (0..300).map(|_| (0..90).map(&mut cell).collect()).collect();
        let same = |a: usize, b: usize| {
            rows[a].iter().zip(&rows[b]).all(|(a, b)| a == b || a.is_nan() && b.is_nan())
        };
        let expected: Vec<Vec<usize>> = (0..300)
            .map(|row| Vec::from_iter((0..300).filter(|&other| same(row, other))))
            .enumerate()
            .filter_map(|(row, set)| (set.len() > 1 && set[0] == row).then_some(set))
            .collect();
        let columns = Vec::from_iter(0..90);
        let mut sets = Exec::inline(|exec| identical_rows(&data(&rows, |_| 0), &columns, exec)).unwrap();
        sets.sort();
        assert!(expected.len() > 5 && sets == expected);
    }

    #[test]
    fn oversampled_rows_are_copies() {
        for (columns, values, times) in [(1, u32::MAX, 4), (5, u32::MAX, 100), (30, 2, 2), (30, 2, 49)] {
            let mut rows = rows(1000, columns, values);
            for _ in 1..times {
                rows.extend_from_within(990..1000);
            }
            let sets = copy_sets(&found(&data(&rows, |row| i64::from(row >= 990)))).unwrap();
            assert_eq!(Vec::from_iter(sets.iter().map(Vec::len)), [times; 10], "{columns} columns");
        }
    }

    #[test]
    fn common_values_are_no_copies() {
        let blanks = |count: usize| [rows(1000, 6, u32::MAX), vec![vec![0.0; 6]; count]].concat();
        for (name, data) in [
            ("a small table", data(&rows(1000, 2, 3), |_| 0)),
            ("a larger table", data(&rows(3000, 4, 4), |_| 0)),
            ("many blanks", data(&blanks(200), |_| 0)),
            ("blanks of both classes", data(&blanks(10), |row| row as i64 % 2)),
        ] {
            assert_eq!(copy_sets(&found(&data)).unwrap().len(), 0, "{name}");
        }
    }

    #[test]
    fn an_oversampled_class_keeps_its_copies_among_common_values() {
        let mut random = stream(3, &[]);
        let drawn = Vec::from_iter((0..750).map(|_| random.random_range(0..250)));
        for (is_even, extra) in [(true, (0..750).map(|row| row % 250).collect()), (false, drawn)] {
            let mut rows = rows(5000, 10, 2);
            rows.extend(Vec::from_iter(extra.iter().map(|&row| rows[row].clone())));
            let data = found(&data(&rows, |row| i64::from(!(250..5000).contains(&row))));
            let originals = originals(&data).unwrap();
            let left = |rows: std::ops::Range<usize>| rows.filter(|&row| originals[row] == row).count();
            // 250 rows fall on about 222 of the 1024 values.
            let positives = left(0..250) + left(5000..5750);
            assert!((210..=250).contains(&positives) && left(250..5000) > 4000, "{is_even}: {positives}");
        }
    }

    #[test]
    fn a_class_that_has_few_values_is_not_oversampled() {
        let rows = rows(8000, 10, 2);
        let data = found(&data(&rows, |row| i64::from(rows[row][..3] == [1.0; 3] && row % 2 == 0)));
        assert_eq!(copy_sets(&data).unwrap().len(), 0);
    }

    #[test]
    fn a_copy_goes_with_the_first_group_and_counts_once_for_its_class() {
        let rows = [0.1, 0.2, 0.1, 0.3, 0.1].map(|value| vec![value]);
        let data =
            data(&rows, |row| i64::from(row == 4)).with_weights(vec![1.0, 1.0, 3.0, 1.0, 7.0]).unwrap();
        let data = found(&data.with_groups(Labels::from_integers(&[0, 0, 1, 1, 2]).unwrap()).unwrap());
        assert_eq!(units(&data).unwrap().unwrap().indexes(), [0, 0, 0, 1, 0]);
        assert_eq!(removed(&data).unwrap().weights().unwrap(), [2.0, 1.0, 1.0, 7.0]);
    }
}
