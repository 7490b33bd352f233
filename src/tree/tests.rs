//! The grower against a naive, exact search.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

use super::split::EXHAUSTIVE;
use super::*;
use crate::Result;
use crate::data::ClassOrder;
use crate::data::ranker::{Ranker, rank_columns};
use crate::data::{Matrix, OnDemand, Order, Panel, Schema};
use crate::exec::simd::Kernels;
use crate::exec::{Exec, random};

#[derive(Clone, Debug)]
struct Table {
    /// Ascending.
    classes: Vec<u32>,
    columns: Vec<Vec<f64>>,
    categorical: bool,
}

/// Tables of `levels` values a column, related to the class, with some missing if `gaps`.
fn table(seed: u64, rows: usize, classes: u32, columns: usize, levels: u32, gaps: bool) -> Table {
    let mut random = random::stream(seed, &[]);
    let mut labels: Vec<u32> = (0..rows).map(|_| random.random_range(0..classes)).collect();
    labels.sort_unstable();
    let mut cell = |column: usize, class: u32| match random.random_range(0..8) {
        0 if gaps && column.is_multiple_of(2) => f64::NAN,
        1 | 2 => f64::from((class + column as u32) * 7919 % levels),
        _ => f64::from(random.random_range(0..levels)),
    };
    let columns =
        (0..columns).map(|column| labels.iter().map(|&class| cell(column, class)).collect()).collect();
    Table { classes: labels, columns, categorical: false }
}

/// The same table, with one value in nearly all rows of each of the first `columns`. That may be a missing one.
fn thinned(mut table: Table, seed: u64, columns: usize) -> Table {
    let random = &mut random::stream(seed, &[1]);
    for values in table.columns.iter_mut().take(columns) {
        let (rows, common) = (values.len(), values[random.random_range(0..values.len())]);
        for row in random::permutation(random, rows).unwrap().into_iter().skip(rows / 32) {
            values[row] = common;
        }
    }
    table
}

/// A tree, and each row's draws.
fn grow(table: &Table, plan: GrowthPlan, draw: Draw) -> (GrownTree, Vec<u32>) {
    Exec::inline(|exec| {
        let order = ClassOrder::new(&table.classes)?;
        let rank = |values: &Vec<f64>| Ranker::default().rank(values, table.categorical, true, exec);
        let ranked = table.columns.iter().map(rank).collect::<Result<Vec<_>>>()?;
        grow_on(&Block::new(&order, &ranked, exec)?, plan, draw, exec)
    })
    .unwrap()
}

fn grow_on(block: &Block, plan: GrowthPlan, draw: Draw, exec: &Exec) -> Result<(GrownTree, Vec<u32>)> {
    let mut grower = Grower::new(block, plan)?;
    grower.grow(&Sampler::new(block.order, draw, None, None)?, &mut random::stream(5, &[]), exec)?;
    Ok((grower.tree, grower.counts))
}

/// Draws × impurity.
fn impurity(table: &Table, draws: &[usize], criterion: Criterion) -> f64 {
    let all = draws.len() as f64;
    let shares =
        draws.chunk_by(|&a, &b| table.classes[a] == table.classes[b]).map(|run| run.len() as f64 / all);
    all * shares
        .map(|share| if criterion == Criterion::Gini { share * (1.0 - share) } else { -share * share.ln() })
        .sum::<f64>()
}

fn gain(table: &Table, draws: &[usize], limits: &Limits, goes_left: impl Fn(usize) -> bool) -> Option<f64> {
    let (left, right): (Vec<usize>, Vec<usize>) = draws.iter().partition(|&&row| goes_left(row));
    let impurity = |draws| impurity(table, draws, limits.criterion);
    (left.len().min(right.len()) >= limits.min_leaf as usize)
        .then(|| impurity(draws) - impurity(&left) - impurity(&right))
}

/// Tries every threshold with missing values on each side, or every subset of the categories.
fn naive_best(table: &Table, draws: &[usize], limits: &Limits) -> Option<f64> {
    let mut gains = Vec::new();
    for values in &table.columns {
        if table.categorical {
            let bit = |row: usize| if values[row].is_nan() { 6 } else { values[row] as u32 };
            gains.extend(
                (0..128).filter_map(|set| gain(table, draws, limits, |row| set >> bit(row) & 1 == 1)),
            );
            continue;
        }
        let mut cuts = draws.to_vec();
        cuts.sort_by_key(|&row| values[row].to_bits());
        cuts.dedup_by_key(|row| values[*row].to_bits());
        for (&at, missing_left) in cuts.iter().flat_map(|row| [(row, false), (row, true)]) {
            let goes_left = |row: usize| values[row] <= values[at] || (missing_left && values[row].is_nan());
            gains.extend(gain(table, draws, limits, goes_left));
        }
    }
    gains.into_iter().reduce(f64::max)
}

fn goes_left(tree: &GrownTree, rule: &Rule, value: f64) -> bool {
    match rule {
        Rule::Threshold { missing_left, .. } | Rule::Categories { missing_left, .. } if value.is_nan() => {
            *missing_left
        }
        Rule::Threshold { at, .. } => value <= *at,
        Rule::Categories { listed, listed_left, .. } => {
            tree.categories[listed.clone()].contains(&(value as u32)) == *listed_left
        }
        Rule::Unrecorded | Rule::Between { .. } => unreachable!(),
    }
}

/// Routes the draws by the tree's own rules, checks its books, and shows `visit` each node's draws, depth and gain.
fn walk(table: &Table, plan: GrowthPlan, draw: Draw, mut visit: impl FnMut(&[usize], usize, Option<f64>)) {
    let (tree, counts) = grow(table, plan, draw);
    let root = counts.iter().enumerate().flat_map(|(row, &count)| std::iter::repeat_n(row, count as usize));
    let mut pending = vec![(0, 0, root.collect::<Vec<_>>())];
    while let Some((index, depth, draws)) = pending.pop() {
        match &tree.nodes[index] {
            GrownNode::Leaf(classes) => {
                let runs = draws.chunk_by(|&a, &b| table.classes[a] == table.classes[b]);
                let expected: Vec<_> = runs.map(|run| (table.classes[run[0]], run.len() as u32)).collect();
                assert_eq!(tree.classes[classes.clone()], expected);
                visit(&draws, depth, None);
            }
            GrownNode::Split { column, left, gain: claimed, rule, .. } => {
                let goes_left = |row: usize| goes_left(&tree, rule, table.columns[*column as usize][row]);
                let actual = gain(table, &draws, &Limits { min_leaf: 1, ..plan.limits }, goes_left).unwrap();
                assert!((actual - claimed).abs() < 1e-6, "claimed {claimed}, got {actual}");
                visit(&draws, depth, Some(actual));
                let (first, second) = draws.iter().partition(|&&row| goes_left(row));
                pending.extend([(*left as usize, depth + 1, first), (*left as usize + 1, depth + 1, second)]);
            }
        }
    }
}

fn all_columns(entropy: bool, min_leaf: u32) -> Limits {
    let criterion = if entropy { Criterion::Entropy } else { Criterion::Gini };
    Limits { criterion, min_leaf, subfeatures: Subfeatures::Count(usize::MAX), ..Limits::FULL }
}

fn assert_as_good_as_naive(table: &Table, limits: Limits, draw: Draw) {
    walk(table, GrowthPlan::new(limits, CutSearch::Refined), draw, |draws, _, gain| {
        let is_pure = table.classes[draws[0]] == table.classes[draws[draws.len() - 1]];
        match (gain, naive_best(table, draws, &limits).filter(|_| !is_pure)) {
            (Some(gain), Some(best)) => assert!(gain > best - 1e-6, "{gain} is less than {best}"),
            (gain, best) => assert_eq!(gain, best),
        }
    });
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn exhaustive_splits_are_the_best(
        seed: u64, entropy: bool, gaps: bool, min_leaf in 1..4_u32,
        rows in 2..=EXHAUSTIVE, classes in 2..20_u32, columns in 1..14_usize, levels in 2..300_u32,
    ) {
        let table = table(seed, rows, classes, columns, levels, gaps);
        assert_as_good_as_naive(&table, all_columns(entropy, min_leaf), Draw::Bootstrap(rows * 2));
    }

    #[test]
    fn small_nodes_of_many_columns_get_the_best_split(
        seed: u64, entropy: bool, rows in 2..=EXHAUSTIVE, classes in 2..6_u32, columns in 14..90_usize,
    ) {
        assert_as_good_as_naive(&table(seed, rows, classes, columns, 40, false), all_columns(entropy, 1), Draw::All);
    }

    #[test]
    fn sparse_splits_are_the_best_at_any_size(
        seed: u64, entropy: bool, gaps: bool, min_leaf in 1..4_u32, heavy: bool,
        rows in 32..200_usize, classes in 2..6_u32, columns in 1..8_usize, levels in 2..9_u32,
    ) {
        let table = thinned(table(seed, rows, classes, columns, levels, gaps), seed, columns);
        assert_as_good_as_naive(&table, all_columns(entropy, min_leaf), Draw::Bootstrap(rows * if heavy { 12 } else { 1 }));
    }

    #[test]
    fn two_classes_get_the_best_subset_of_categories(seed: u64, entropy: bool, gaps: bool, rows in 2..=EXHAUSTIVE) {
        let table = Table { categorical: true, ..table(seed, rows, 2, 3, 6, gaps) };
        assert_as_good_as_naive(&table, all_columns(entropy, 1), Draw::All);
    }

    #[test]
    fn few_values_are_searched_exhaustively_in_large_nodes(seed: u64, rows in 33..150_usize, classes in 2..9_u32) {
        assert_as_good_as_naive(&table(seed, rows, classes, 3, 16, false), all_columns(false, 1), Draw::All);
    }

    #[test]
    fn every_search_routes_rows_as_it_counted_them(
        seed: u64, entropy: bool, gaps: bool, categorical: bool, extra: bool,
        rows in 2..700_usize, classes in 2..40_u32, levels in 2..2000_u32, draws in 1..2000_usize,
        sparse in 0..12_usize,
    ) {
        let table = Table { categorical, ..thinned(table(seed, rows, classes, 6, levels, gaps), seed, sparse.saturating_sub(5)) };
        let limits = Limits { subfeatures: Subfeatures::Count(2), ..all_columns(entropy, 1) };
        let plan = GrowthPlan::new(limits, if extra { CutSearch::Random } else { CutSearch::Refined });
        walk(&table, plan, Draw::Bootstrap(draws), |draws, _, gain| {
            let same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
            let is_pure = table.classes[draws[0]] == table.classes[draws[draws.len() - 1]];
            let is_constant = table.columns.iter().all(|values| draws.iter().all(|&row| same(values[row], values[draws[0]])));
            assert_eq!(gain.is_none(), is_pure || is_constant);
        });
    }

    #[test]
    fn columns_ranked_on_demand_give_the_same_tree(
        seed: u64, gaps: bool, extra: bool, rows in 2..300_usize, classes in 2..9_u32, columns in 1..60_usize,
        sparse in 0..120_usize,
    ) {
        let table = thinned(table(seed, rows, classes, columns, 1000, gaps), seed, sparse.saturating_sub(60));
        let draw = Draw::Bootstrap(rows);
        let plan = GrowthPlan::new(Limits::FULL, if extra { CutSearch::Random } else { CutSearch::Refined });
        let matrix = Matrix::from_vec(table.columns.concat(), rows, columns, Order::ColumnMajor)?;
        let (order, columns) = (ClassOrder::new(&table.classes)?, OnDemand::new(Panel::whole(matrix)?)?);
        let grown = Exec::inline(|exec| grow_on(&Block::on_demand(&order, &columns), plan, draw, exec))?;
        let ranked = Exec::inline(|exec| rank_columns(columns.panel(), &Schema::numbers(table.columns.len()), true, exec))?;
        let mut block = Exec::inline(|exec| Block::new(&order, &ranked, exec))?;
        // That is never known of columns that are not ranked yet.
        block.is_plain = false;
        prop_assert!(grown == Exec::inline(|exec| grow_on(&block, plan, draw, exec))?);
    }

    #[test]
    fn every_kernel_grows_the_same_tree(
        seed: u64, entropy: bool, gaps: bool, coarse: bool, rows in 2..900_usize, classes in 2..60_u32, columns in 1..12_usize,
    ) {
        let table = table(seed, rows, classes, columns, 1000, gaps);
        let plan = GrowthPlan::new(all_columns(entropy, 2), if coarse { CutSearch::Coarse } else { CutSearch::Refined });
        let trees: Vec<_> =
            Kernels::available().into_iter().map(|kernels| grow(&table, GrowthPlan { kernels, ..plan }, Draw::Bootstrap(rows)).0).collect();
        prop_assert!(trees.iter().all(|tree| *tree == trees[0]));
    }
}

#[test]
fn sampled_cuts_come_close_to_the_best() {
    for (seed, entropy, classes) in [(1, false, 2), (2, true, 2), (3, false, 30), (4, true, 30)] {
        let mut table = table(seed, 1500, classes, 1, 100_000, false);
        table.columns[0]
            .iter_mut()
            .zip(&table.classes)
            .for_each(|(value, &class)| *value += f64::from(class * 90_000 / classes));
        let limits = Limits { max_depth: 1, ..all_columns(entropy, 1) };
        let mut gains = Vec::new();
        walk(&table, GrowthPlan::new(limits, CutSearch::Refined), Draw::All, |_, _, gain| gains.extend(gain));
        let best = naive_best(&table, &Vec::from_iter(0..1500), &limits).unwrap();
        assert!(matches!(gains[..], [gain] if gain > 0.8 * best), "{classes} classes: {gains:?} of {best}");
    }
}

#[test]
fn a_small_node_finds_a_clean_cut_between_its_sampled_ones() {
    for border in (30..1970).step_by(97) {
        let table = Table {
            classes: (0..2000).map(|row| u32::from(row >= border)).collect(),
            columns: vec![(0..2000).map(f64::from).collect()],
            categorical: false,
        };
        let (tree, _) = grow(&table, GrowthPlan::new(Limits::FULL, CutSearch::Refined), Draw::Bootstrap(120));
        assert!(tree.nodes.len() <= 5, "{} nodes for a border at {border}", tree.nodes.len());
    }
}

#[test]
fn thresholds_lie_midway_between_the_two_sides() {
    for seed in 0..200 {
        assert_thresholds_lie_midway(seed, if seed < 3 { 3000 } else { 300 + 4 * seed as usize });
    }
}

fn assert_thresholds_lie_midway(seed: u64, rows: usize) {
    let table = table(seed, rows, 2, 2, 100_000, false);
    let (tree, counts) =
        grow(&table, GrowthPlan::new(Limits::FULL, CutSearch::Refined), Draw::Bootstrap(rows));
    let mut pending = vec![(0, Vec::from_iter((0..rows).filter(|&row| counts[row] > 0)))];
    while let Some((index, rows)) = pending.pop() {
        if let GrownNode::Split { column, left, rule: Rule::Threshold { at, .. }, .. } = tree.nodes[index] {
            let values = &table.columns[column as usize];
            let (below, above): (Vec<_>, Vec<_>) = rows.iter().partition(|&&row| values[row] <= at);
            let highest = below.iter().map(|&row| values[row]).fold(f64::MIN, f64::max);
            assert_eq!(at, highest.midpoint(above.iter().map(|&row| values[row]).fold(f64::MAX, f64::min)));
            pending.extend([(left as usize, below), (left as usize + 1, above)]);
        }
    }
    assert!(tree.nodes.len() > rows / 10);
}

#[test]
fn every_kernel_scores_strips_of_columns_alike() {
    for (columns, candidates) in [(70, 70), (200, 96), (200, 100)] {
        let table = table(1, 300, 12, columns, 1000, false);
        let limits =
            Limits { subfeatures: Subfeatures::Count(candidates), max_depth: 4, ..all_columns(true, 2) };
        let plan = GrowthPlan { draws_strips: true, ..GrowthPlan::new(limits, CutSearch::CoarseWithGains) };
        let gains_of = |kernels| {
            Exec::inline(|exec| {
                let (order, rank) = (ClassOrder::new(&table.classes)?, |it: &Vec<f64>| {
                    Ranker::default().rank(it, false, false, exec)
                });
                let ranked = table.columns.iter().map(rank).collect::<Result<Vec<_>>>()?;
                let block = Block::new(&order, &ranked, exec)?;
                let mut grower = Grower::new(&block, GrowthPlan { kernels, ..plan })?;
                grower.grow(
                    &Sampler::new(&order, Draw::All, None, None)?,
                    &mut random::stream(5, &[]),
                    exec,
                )?;
                Ok(grower.candidate_gains().map(<[_]>::to_vec).collect::<Vec<_>>())
            })
        };
        let gains: Vec<_> =
            Kernels::available().into_iter().map(|kernels| gains_of(kernels).unwrap()).collect();
        assert!(gains[0][0].len() == candidates && gains.iter().all(|other| *other == gains[0]));
    }
}

#[test]
fn trees_stop_at_each_limit() {
    let table = table(7, 400, 5, 8, 50, false);
    let limits = Limits { max_depth: 6, min_leaf: 3, min_split: 12, min_gain: 0.05, ..all_columns(true, 3) };
    let mut deepest = 0;
    walk(&table, GrowthPlan::new(limits, CutSearch::Refined), Draw::Bootstrap(400), |draws, depth, gain| {
        deepest = deepest.max(depth);
        assert!(draws.len() >= 3);
        assert!(gain.is_none_or(|gain| draws.len() >= 12 && gain >= 0.05 * draws.len() as f64));
    });
    assert_eq!(deepest, 6);
}

#[test]
fn the_imbalance_rule_grows_only_where_the_minority_is_dense() {
    let mut table = table(9, 600, 2, 12, 200, false);
    table.classes = (0..600).map(|row| u32::from(row >= 480)).collect();
    let extension = Some(Extension { minority: 1, threshold: 0.22 });
    let limits = Limits { max_depth: 2, ..Limits::FULL };
    let plan = GrowthPlan { own_columns: 3, extension, ..GrowthPlan::new(limits, CutSearch::Refined) };
    let mut past_the_limit = 0;
    walk(&table, plan, Draw::All, |draws, depth, gain| {
        let share = draws.iter().filter(|&&row| row >= 480).count() as f64 / draws.len() as f64;
        if depth >= 2 {
            assert_eq!(gain.is_some(), share > 0.22 && share < 1.0 && depth < 12);
            past_the_limit += usize::from(gain.is_some());
        }
    });
    assert!(past_the_limit > 0);
    assert_eq!(grow(&table, plan, Draw::All).0.extended, past_the_limit);
}
