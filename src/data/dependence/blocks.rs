//! Consecutive blocks, for rows that are more like the one before them than like the rest of their class.

use super::sketch::Sketch;
use crate::Result;
use crate::data::{Dataset, Labels};
use crate::exec::buffer;
use crate::exec::random::{self, Random};

/// Enough to draw and to deal out to folds, and long enough that few rows lie near an end.
const BLOCKS: usize = 20;
/// A class that lies mostly in one block is cut into so many of its own.
const BLOCKS_OF_A_CLASS: usize = 5;
/// Smaller classes give no evidence, since the few recordings of a person or a thing are alike in any order.
const FEWEST_ROWS: usize = 100;
/// More classes than this are tested together.
const FEW_CLASSES: usize = 8;
const TESTED_ROWS: usize = 1000;
/// The lead of the nearer neighbour in a sign test, which is that of an autocorrelation of about 0.5.
const LEAD: f64 = 0.2;
/// In standard errors. Chance gives it in under one column of 100,000.
const SIGNIFICANCE: f64 = 4.5;
/// A column is sorted if it steps one way so many times as often as the other. Missing values may break its order.
const SORTED_ODDS: usize = 100;

/// Each row's block in the order of time or else of the table, if neighbouring rows are alike.
pub(super) fn find(data: &Dataset, sketch: &Sketch) -> Result<Option<Labels>> {
    let (order, mut places) = (data.rows_in_time()?, buffer::filled(0, data.rows())?);
    order.iter().enumerate().for_each(|(place, &row)| places[row] = place);
    let mut classes = Vec::new();
    for rows in sketch.members.iter().filter(|rows| rows.len() >= FEWEST_ROWS) {
        let mut rows = buffer::collect(rows.iter().copied())?;
        rows.sort_unstable_by_key(|&row| places[row]);
        buffer::push(&mut classes, rows)?;
    }
    let together = if classes.len() > FEW_CLASSES { classes.len() } else { 1 };
    let are_alike = classes.chunks(together).any(|classes| {
        let alike = alike_in(sketch, classes, &[], |rows, _, random| random::below(random, rows));
        let keys =
            Vec::from_iter(alike.iter().flatten().copied().filter(|&it| is_sorted(sketch, classes, it)));
        if keys.is_empty() || data.times().is_some() {
            return !alike.is_empty();
        }
        // Sorting independent rows makes neighbours alike in all that goes with the key, but no more so than rows
        // a little further on.
        !alike_in(sketch, classes, &keys, |rows, place, _| further(rows, place)).is_empty()
            || come_in_runs(&sketch.labels)
    });
    are_alike.then(|| cut(&sketch.labels, &order)).transpose()
}

/// Counts which of two rows is nearer to a third.
#[derive(Clone, Copy, Default)]
struct SignTest {
    lead: i32,
    trials: i32,
}

impl SignTest {
    fn add(&mut self, lead: i32) {
        self.lead += lead.signum();
        self.trials += lead.signum().abs();
    }

    fn favours_the_next(self) -> bool {
        let (lead, trials) = (f64::from(self.lead), f64::from(self.trials));
        lead > LEAD * trials && lead > SIGNIFICANCE * libm::sqrt(trials)
    }
}

/// The place a quarter of a block further on, among so many `rows`.
fn further(rows: usize, place: usize) -> usize {
    (place + 2 + rows / (4 * BLOCKS)) % rows
}

/// The columns in which the next row of a class is nearer than the one at the `other` place. `None` is whole rows.
fn alike_in(
    sketch: &Sketch,
    classes: &[Vec<usize>],
    ignored: &[usize],
    other: fn(usize, usize, &mut Random) -> usize,
) -> Vec<Option<usize>> {
    let random = &mut random::stream(0, &[]);
    let columns = (0..sketch.columns.len()).filter(|column| !ignored.contains(column));
    let (mut tests, mut of_rows) =
        (Vec::from_iter(columns.map(|it| (it, SignTest::default()))), SignTest::default());
    let places = classes.iter().flat_map(|rows| (0..rows.len() - 1).map(move |place| (rows, place)));
    for (rows, place) in places.step_by(classes.iter().map(Vec::len).sum::<usize>().div_ceil(TESTED_ROWS)) {
        let [own, next, other] =
            [place, place + 1, other(rows.len(), place, random)].map(|it| sketch.row(rows[it]));
        let mut overall = 0;
        for &mut (column, ref mut test) in &mut tests {
            let (near, far) = ((next[column] - own[column]).abs(), (other[column] - own[column]).abs());
            let lead = i32::from(near < far) - i32::from(near > far);
            test.add(lead);
            overall += lead;
        }
        of_rows.add(overall);
    }
    let tests = tests.into_iter().map(|(column, test)| (Some(column), test)).chain([(None, of_rows)]);
    tests.filter(|(_, test)| test.favours_the_next()).map(|(column, _)| column).collect()
}

fn is_sorted(sketch: &Sketch, classes: &[Vec<usize>], column: usize) -> bool {
    let (mut ups, mut downs) = (0, 0);
    for pair in classes.iter().flat_map(|rows| rows.windows(2)) {
        let (own, next) = (sketch.row(pair[0])[column], sketch.row(pair[1])[column]);
        (ups, downs) = (ups + usize::from(own < next), downs + usize::from(own > next));
    }
    ups.max(downs) / SORTED_ODDS >= ups.min(downs)
}

/// Whether labels come in runs, which a sorted column would tell a model.
fn come_in_runs(labels: &Labels) -> bool {
    let (classes, mut test) = (labels.indexes(), SignTest::default());
    for row in (0..classes.len() - 1).step_by(classes.len().div_ceil(TESTED_ROWS)) {
        let is_same = |other: usize| i32::from(classes[other] == classes[row]);
        test.add(is_same(row + 1) - is_same(further(classes.len(), row)));
    }
    test.favours_the_next()
}

fn cut(labels: &Labels, order: &[usize]) -> Result<Labels> {
    let (rows, class_at) = (order.len(), |place: usize| labels.indexes()[order[place]]);
    let mut blocks = buffer::filled(0, rows)?;
    // A run of one label would vouch for itself across a cut, so a cut moves to the nearest change of label.
    let (mut start, length) = (0, rows / BLOCKS);
    for block in 1..=BLOCKS {
        let even = if block == BLOCKS { rows } else { block * length };
        let near = (0..length / 2).flat_map(|step| [even - step, even + step]);
        let end = near
            .take_while(|&end| end < rows)
            .find(|&end| class_at(end - 1) != class_at(end))
            .unwrap_or(even);
        order[start..end].iter().for_each(|&row| blocks[row] = block as i64);
        start = end;
    }
    let mut next = BLOCKS as i64 + 1;
    for places in labels.select(order)?.members()? {
        let largest = places.chunk_by(|&a, &b| blocks[order[a]] == blocks[order[b]]).map(<[_]>::len).max();
        if largest.is_some_and(|largest| 2 * largest > places.len()) {
            for (at, &place) in places.iter().enumerate() {
                blocks[order[place]] = next + (at * BLOCKS_OF_A_CLASS / places.len()) as i64;
            }
            next += BLOCKS_OF_A_CLASS as i64;
        }
    }
    Labels::from_integers(&blocks)
}
