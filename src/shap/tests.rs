use rand::RngExt;

use super::*;
use crate::data::Schema;
use crate::exec::random::stream;
use crate::forest::{ForestOptions, Recipe};
use crate::serve::Tree;
use crate::{Dataset, Labels, Matrix, Options, Order};

/// Columns of categories, of numbers that no `f32` separates, and of plain numbers, with a tenth missing.
fn cells(rows: usize, columns: usize, seed: u64) -> Vec<f64> {
    let mut random = stream(seed, &[]);
    let cell = |place: usize| match (place % columns, random.random_range(0..10)) {
        (_, 0) => f64::NAN,
        (0, _) => random.random_range(0..5).into(),
        (1, _) => 1.0 + 1e-12 * random.random::<f64>(),
        _ => random.random(),
    };
    (0..rows * columns).map(cell).collect()
}

fn forest(cells: &[f64], columns: usize, labels: &[i64], settings: &[(&str, &str)]) -> (Forest, LeafCounts) {
    let mut schema = Schema::numbers(columns);
    schema.set_categories(0, (0..5).map(|it| it.to_string()).collect()).unwrap();
    let matrix = Matrix::from_vec(cells.to_vec(), labels.len(), columns, Order::RowMajor).unwrap();
    let data = Dataset::new(matrix).unwrap().with_schema(schema).unwrap();
    let data = data.with_labels(Labels::from_integers(labels).unwrap()).unwrap();
    let mut options = ForestOptions::default();
    settings.iter().for_each(|(key, value)| options.set(key, value).unwrap());
    let recipe = Recipe { options: &options, extra_trees: false, tuned: false, out_of_bag: false, seed: 1 };
    let fitted = Exec::inline(|exec| crate::forest::fit(&data, recipe, exec)).unwrap();
    (fitted.forest, fitted.counts)
}

/// The rows below a node, and its expected value when the columns in `known` are those of `row`.
fn expected(
    tree: &Tree,
    counts: &[u32],
    node: usize,
    row: &[f64],
    known: usize,
    value: &dyn Fn(usize) -> f64,
) -> [f64; 2] {
    let Some(column) = tree.column(node) else {
        return [counts[(0..node).filter(|&it| tree.column(it).is_none()).count()].into(), value(node)];
    };
    let [left, right] = tree.children(node).map(|child| expected(tree, counts, child, row, known, value));
    let rows = left[0] + right[0];
    let share = match known >> column & 1 {
        1 => f64::from(u8::from(tree.goes_right(node, row[column]))),
        _ if rows == 0.0 => 0.5,
        _ => right[0] / rows,
    };
    [rows, left[1] * (1.0 - share) + right[1] * share]
}

/// The values by their definition, and then the base value.
fn over_subsets(forest: &Forest, counts: &LeafCounts, row: &[f64], class: u32) -> Vec<f64> {
    let worth = Vec::from_iter((0..1 << row.len()).map(|known| {
        let of_tree = |index| {
            let tree = forest.tree(index);
            expected(tree, counts.of_tree(index), 0, row, known, &|leaf| {
                tree.share_at(leaf, class, forest.classes())
            })[1]
        };
        (0..forest.trees()).map(of_tree).sum::<f64>() / forest.trees() as f64
    }));
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let value = |column: usize| {
        let gain = |known: usize| {
            let size = known.count_ones() as usize;
            (worth[known | 1 << column] - worth[known]) * factorial(size) * factorial(row.len() - size - 1)
        };
        (0..worth.len()).filter(|known| known >> column & 1 == 0).map(gain).sum::<f64>()
            / factorial(row.len())
    };
    (0..row.len()).map(value).chain([worth[0]]).collect()
}

fn explained(explainer: &mut Explainer, rows: &[f64], class: u32) -> (Vec<f64>, f64) {
    let mut values = rows.to_vec();
    let base = Exec::inline(|exec| explainer.explain(&mut values, class, exec)).unwrap();
    (values, base)
}

#[test]
fn values_are_the_sums_over_subsets_on_every_kernel_and_in_any_batch() {
    const COLUMNS: usize = 6;
    let rows = cells(70, COLUMNS, 2);
    for (classes, leaf) in [(2, "1"), (2, "4"), (4, "1"), (4, "4")] {
        let labels = Vec::from_iter((0..80).map(|row| row % classes));
        let (forest, drawn) =
            forest(&cells(80, COLUMNS, 1), COLUMNS, &labels, &[("n-trees", "3"), ("min-samples-leaf", leaf)]);
        // So few rows leave splits that none reaches.
        let few = Exec::inline(|exec| LeafCounts::of_rows(&forest, &cells(5, COLUMNS, 3), exec)).unwrap();
        for counts in [drawn, few] {
            let mut explainer = Explainer::new(&forest, &counts).unwrap();
            let (values, base) = explained(&mut explainer, &rows, 1);
            for (row, values) in rows.chunks(COLUMNS).zip(values.chunks(COLUMNS)).step_by(6) {
                let right = over_subsets(&forest, &counts, row, 1);
                assert!(
                    values.iter().chain([&base]).zip(&right).all(|(a, b)| (a - b).abs() < 1e-13),
                    "{values:?} {right:?}"
                );
            }
            for kernels in Kernels::available() {
                explainer.kernels = kernels;
                assert_eq!(explained(&mut explainer, &rows, 1).0, values);
                for cells in [COLUMNS, 3 * COLUMNS, 65 * COLUMNS] {
                    assert_eq!(explained(&mut explainer, &rows[..cells], 1).0, values[..cells]);
                }
            }
            let of_first_class = explained(&mut explainer, &rows, 0);
            Exec::inline(|exec| explainer.keep_edges(1, exec)).unwrap();
            assert_eq!(
                [1, 0].map(|class| explained(&mut explainer, &rows, class)),
                [(values, base), of_first_class]
            );
        }
    }
}

#[test]
fn values_add_up_on_paths_of_many_columns() {
    // Each positive has a column of its own, so the tree is a chain.
    const COLUMNS: usize = 90;
    let cell = |place: usize| f64::from(u8::from(place / COLUMNS == place % COLUMNS));
    let cells = Vec::from_iter((0..2 * COLUMNS * COLUMNS).map(cell));
    let labels = Vec::from_iter((0..2 * COLUMNS).map(|row| i64::from(row < COLUMNS)));
    let (forest, counts) = forest(&cells, COLUMNS, &labels, &[("n-trees", "1"), ("sampling", "all")]);
    let mut explainer = Explainer::new(&forest, &counts).unwrap();
    let (values, base) = explained(&mut explainer, &cells, 1);
    let mut edges = Edges::default();
    explainer.list(0, 1, &mut edges).unwrap();
    assert_eq!((edges.most_columns, base), (COLUMNS, 0.5));
    assert_eq!(explained(&mut explainer, &cells[..COLUMNS], 1).0, values[..COLUMNS]);
    for (values, label) in values.chunks(COLUMNS).zip(labels) {
        assert!((base + values.iter().sum::<f64>() - label as f64).abs() < 1e-12);
    }
}
