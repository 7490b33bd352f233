//! Choosing one or two kinds of tree by the out-of-bag Brier score of a few trees of each.
//!
//! A few trees score worse than many, by their variance, which differs between kinds. So each kind is grown
//! as two independent halves. The product of the halves' errors is, on average, the squared error of an
//! infinite forest; the products across two kinds give that of their mixture.

use super::grow::{Grown, Growth};
use super::kinds::TreeKind;
use crate::Result;
use crate::data::{Batch, Batches, Panel};
use crate::exec::{Exec, Stage, buffer};
use crate::serve::{self, Shares, Votes, Walker};

/// Brier scores within this share of the best count as equal.
const TOLERANCE: f64 = 0.01;
/// Groups are dealt into so many parts, whose scores show what is chance.
const PARTS: usize = 20;
/// The nodes below which a tree has less to save, so that the tolerance shrinks with it.
const LARGE_TREE: f64 = 2000.0;
/// More rows than this are thinned evenly within each class.
const MOST_ROWS_A_CLASS: usize = 50_000;
/// The trial's random streams start here. The forest's own trees are new, so none is kept for its luck.
const FIRST_STREAM: u64 = 1 << 32;

/// The best of `kinds`, which share their number of trees. `panel` and the rows' `weights` are in class order.
pub(super) fn choose(
    kinds: &[TreeKind],
    growth: Growth,
    panel: &Panel,
    weights: &[f64],
    exec: &Exec,
) -> Result<Vec<TreeKind>> {
    let trees = kinds[0].trees;
    // Many rows make up for few trees.
    let half = (150_000 / panel.rows()).min(trees / 8).clamp(5, 60);
    let on_trial: Vec<_> = kinds.iter().map(|&kind| TreeKind { trees: 2 * half, ..kind }).collect();
    // Every kind gets the same samples, so that they differ by less chance.
    let stream = |tree: usize| FIRST_STREAM + (tree % (2 * half)) as u64;
    let grown = Growth { keep_bags: true, ..growth }.grow(&on_trial, stream, exec)?;
    let products = error_products(&grown, half, growth, panel, weights, exec)?;

    let count = kinds.len();
    let of_parts = |(a, b): (usize, usize)| {
        let places = [(a, a), (a, b), (b, a), (b, b)].map(|(first, second)| first * count + second);
        products.chunks(count * count).map(move |part| places.iter().map(|&place| part[place]).sum::<f64>())
    };
    let brier = |pair| of_parts(pair).sum::<f64>();
    let nodes = |kind: usize| grown.forest.nodes_in(2 * half * kind..2 * half * (kind + 1));
    let pairs = (0..count).flat_map(|a| (a..count).map(move |b| (a, b))).filter(|(a, b)| a == b || trees > 1);
    let size = |(a, b): (usize, usize)| nodes(a) + nodes(b);
    let best = pairs.clone().min_by(|&a, &b| brier(a).total_cmp(&brier(b))).unwrap_or((0, 0));
    let scale = (size(best) as f64 / (4 * half) as f64 / LARGE_TREE).min(1.0);
    // Few groups are little evidence, so the one-standard-error rule may allow more.
    let equals = pairs.filter(|&pair| {
        let error = error_of_sum(&Vec::from_iter(of_parts(pair).zip(of_parts(best)).map(|(a, b)| a - b)));
        brier(pair) <= brier(best) + scale * error.max(TOLERANCE * brier(best).abs())
    });
    // Without a row that was held out, there is no evidence against the first kind.
    let has_evidence = products.iter().any(|&product| product != 0.0);
    let (a, b) = equals.min_by_key(|&pair| size(pair)).filter(|_| has_evidence).unwrap_or((0, 0));
    Ok(if a == b {
        vec![kinds[a]]
    } else {
        vec![TreeKind { trees: trees - trees / 2, ..kinds[a] }, TreeKind { trees: trees / 2, ..kinds[b] }]
    })
}

/// The standard error of the sum of independent `terms`, or 0 for a single one.
fn error_of_sum(terms: &[f64]) -> f64 {
    let count = terms.len() as f64;
    let mean = terms.iter().sum::<f64>() / count;
    libm::sqrt(
        terms.iter().map(|term| (term - mean) * (term - mean)).sum::<f64>() * count / (count - 1.0).max(1.0),
    )
}

/// For each part of the groups, and for kinds a and b:
/// Σ weight × (shares of a's first half − truth) · (shares of b's second half − truth), over rows.
fn error_products(
    Grown { forest, bags, .. }: &Grown,
    half: usize,
    growth: Growth,
    panel: &Panel,
    weights: &[f64],
    exec: &Exec,
) -> Result<Vec<f64>> {
    let mut rows = Vec::new();
    for (class, span) in growth.block.order.spans() {
        let step = span.len().div_ceil(MOST_ROWS_A_CLASS);
        for position in span.step_by(step) {
            buffer::push(&mut rows, (position, class as usize, weights[position] * step as f64))?;
        }
    }
    // The batches do not depend on the threads, so neither do the sums.
    let panel = panel.select_rows(&buffer::collect(rows.iter().map(|row| row.0))?)?;
    let batches = forest.batches(Batches::new(&panel, forest.rows_at_a_time()))?;
    let halves = forest.trees() / half;
    let groups = growth.data.groups();
    let parts = groups.map_or(1, |groups| groups.classes().count().min(PARTS));
    let part_at = |position: usize| {
        groups.map_or(0, |it| it.indexes()[growth.block.order.rows[position]] as usize % parts)
    };
    let cells_of_part = halves * halves / 4;
    let cells_of_table = parts * cells_of_part;
    exec.stage(Stage::Validating, rows.len())?;
    let init = || {
        let votes = (0..halves).map(|_| Votes::new(forest.classes(), true)).collect::<Result<Vec<_>>>()?;
        Ok((Walker::new(forest, batches.dense_rows())?, votes))
    };
    let add_up = |(walker, votes): &mut (Walker, Vec<Votes>), batch: Batch, sums: &mut [f64]| {
        let rows = &rows[batch.rows.clone()];
        let unseen = |tree: usize, row: usize| bags[tree].lacks(rows[row].0);
        serve::predict_in_parts(forest, walker, &batch, unseen, votes, |row, votes| {
            let (position, truth, weight) = rows[row];
            let pairs = votes.chunks(2).flat_map(|a| votes.chunks(2).map(|b| (a[0].shares(), b[1].shares())));
            for (sum, (first, second)) in sums[part_at(position) * cells_of_part..].iter_mut().zip(pairs) {
                *sum += weight * error_product(first, second, truth);
            }
            Ok(())
        })?;
        exec.advance(rows.len())
    };
    let mut sums = buffer::table(batches.count(), cells_of_table)?;
    batches.run(sums.chunks_mut(cells_of_table), init, add_up, exec)?;
    Ok((0..cells_of_table).map(|place| sums.chunks(cells_of_table).map(|sums| sums[place]).sum()).collect())
}

fn error_product(first: Shares, second: Shares, truth: usize) -> f64 {
    let agreement: f64 = first.iter().map(|(class, share)| share * second.all[class]).sum();
    agreement - first.all[truth] - second.all[truth] + 1.0
}
