//! Consecutive blocks, for rows that are more like the one before them than like the rest of their class.

use super::sketch::Sketch;
use crate::Result;
use crate::data::{Dataset, Labels};
use crate::exec::{buffer, random};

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
    let are_alike = classes.chunks(together).any(|classes| are_neighbours_alike(sketch, classes));
    are_alike.then(|| cut(&sketch.labels, &order)).transpose()
}

/// A sign test in each column, and one of whole rows: is the next row nearer than another of the class?
fn are_neighbours_alike(sketch: &Sketch, classes: &[Vec<usize>]) -> bool {
    let (random, width) = (&mut random::stream(0, &[]), sketch.columns.len());
    let pairs = classes.iter().flat_map(|rows| rows.windows(2).map(move |pair| (rows, pair)));
    let (mut leads, mut trials) = (vec![0; width + 1], vec![0; width + 1]);
    for (rows, pair) in pairs.step_by(classes.iter().map(Vec::len).sum::<usize>().div_ceil(TESTED_ROWS)) {
        let [own, next, other] =
            [pair[0], pair[1], rows[random::below(random, rows.len())]].map(|row| sketch.row(row));
        let mut overall = 0_i32;
        for column in 0..width {
            let (near, far) = ((next[column] - own[column]).abs(), (other[column] - own[column]).abs());
            let lead = i32::from(near < far) - i32::from(near > far);
            (leads[column], trials[column], overall) =
                (leads[column] + lead, trials[column] + lead.abs(), overall + lead);
        }
        (leads[width], trials[width]) =
            (leads[width] + overall.signum(), trials[width] + overall.signum().abs());
    }
    let mut tests = leads.into_iter().zip(trials).map(|(lead, trials)| (f64::from(lead), f64::from(trials)));
    tests.any(|(lead, trials)| lead > LEAD * trials && lead > SIGNIFICANCE * libm::sqrt(trials))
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
