//! Forests, on inputs that have broken other libraries and against their own definitions.

use crate::support::{dataset, noise, options, planted, seeded};
use rand::RngExt;
use rfms::data::{Classes, Element, Schema};
use rfms::evaluate::train_on_columns;
use rfms::model::Guess;
use rfms::{Dataset, Error, EvaluateOptions, Labels, Matrix, Model, Monitor, Order, Rows, evaluate};

fn try_train(data: &Dataset, settings: &str) -> rfms::Result<Model> {
    rfms::train(data, &options(settings), &Monitor::default())
}

fn train(data: &Dataset, settings: &str) -> Model {
    try_train(data, settings).unwrap()
}

fn probabilities(model: &Model, data: &Dataset) -> Vec<f64> {
    model.probabilities(Rows::Table(data), 0, &Monitor::default()).unwrap()
}

fn labels(model: &Model, data: &Dataset) -> Vec<u32> {
    let guesses = model.top(Rows::Table(data), 1, 0, &Monitor::default()).unwrap();
    guesses.into_iter().map(|guess| guess.class).collect()
}

fn mistakes(model: &Model, data: &Dataset) -> usize {
    labels(model, data).iter().zip(data.labels().unwrap().indexes()).filter(|(a, b)| a != b).count()
}

/// One column, in which each value stands `copies` times with its class.
fn column(values: &[(f64, i64)], copies: usize) -> Dataset<'static> {
    let at = |row: usize| values[row % values.len()];
    dataset(values.len() * copies, 1, |row| at(row).1, |row, _| at(row).0)
}

fn with_categories(
    data: Dataset<'static>,
    column: usize,
    names: impl Iterator<Item = usize>,
) -> Dataset<'static> {
    let mut schema = data.schema().clone();
    schema.set_categories(column, names.map(|name| format!("c{name}")).collect()).unwrap();
    data.with_schema(schema).unwrap()
}

/// Numbers of both precisions, missing values, and few and many categories.
fn motley(classes: i64) -> Dataset<'static> {
    let mut random = seeded(4);
    let cell = |row: usize, column: usize| match (column, row as i64 % classes) {
        _ if random.random_bool(0.1) => f64::NAN,
        (0, class) => class as f64 + random.random_range(0.0..3.0),
        (1, class) => 1.7e9 + (class + random.random_range(0..9)) as f64,
        (2, class) => ((class + random.random_range(0..3)) % 7) as f64,
        (_, class) => ((class * 11 + random.random_range(0..40)) % 150) as f64,
    };
    with_categories(with_categories(dataset(400, 4, |row| row as i64 % classes, cell), 2, 0..7), 3, 0..150)
}

#[test]
fn close_huge_and_infinite_values_are_told_apart() {
    let pairs = [
        (1.0, f64::from(1.0_f32.next_up())),
        (1.0, 1.0_f64.next_up()),
        (f64::MAX.next_down(), f64::MAX),
        (f64::MIN, f64::MAX),
        (f64::MIN, f64::MIN.next_up()),
        (1.7e9, 1.7e9 + 1.0),
        (-5e-324, 0.0),
        (f64::NEG_INFINITY, f64::MIN),
        (f64::MAX, f64::INFINITY),
        (f64::NEG_INFINITY, f64::INFINITY),
        (f64::INFINITY, f64::NAN),
        (f64::NEG_INFINITY, f64::NAN),
    ];
    for (classifier, (low, high)) in
        ["forest", "extra-trees"].into_iter().flat_map(|it| pairs.map(|pair| (it, pair)))
    {
        let data = column(&[(low, 0), (high, 1)], 10);
        assert_eq!(
            mistakes(&train(&data, &format!("classifier={classifier}")), &data),
            0,
            "{low} and {high}"
        );
    }
}

#[test]
fn missing_and_infinite_are_different_things() {
    let data = column(&[(0.0, 0), (1.0, 0), (f64::INFINITY, 0), (f64::NAN, 1), (f64::NAN, 1)], 1);
    assert_eq!(mistakes(&train(&data, ""), &data), 0);
}

#[test]
fn one_split_learns_that_a_value_is_missing() {
    let data = dataset(
        3000,
        1,
        |row| i64::from(row % 3 == 0),
        |row, _| if row % 3 == 0 { f64::NAN } else { row as f64 },
    );
    assert_eq!(mistakes(&train(&data, "max-depth=1 imbalance-threshold=off"), &data), 0);
}

#[test]
fn what_training_never_saw_joins_the_larger_side() {
    let unseen = column(&[(f64::NAN, 0), (2.0, 0), (3.0, 0), (0.5, 0)], 1);
    for larger in [0, 1] {
        let data = column(&[(0.0, 0), (1.0, 1), (larger as f64, larger)], 30);
        assert_eq!(labels(&train(&data, "sampling=all"), &unseen)[0], larger as u32);
        let model = train(&with_categories(data, 0, 0..3), "sampling=all");
        let indexes =
            rfms::Matrix::from_vec(vec![f64::NAN, 2.0, 3.0, 0.5], 4, 1, rfms::Order::RowMajor).unwrap();
        let guesses = model.top(Rows::Full(&indexes), 1, 0, &Monitor::default()).unwrap();
        assert_eq!(Vec::from_iter(guesses.iter().map(|guess| guess.class)), [larger as u32; 4]);
    }
}

#[test]
fn categories_are_matched_by_their_text() {
    let data = with_categories(dataset(200, 1, |row| row as i64 % 2, |row, _| (row % 100) as f64), 0, 0..100);
    let model = train(&data, "max-depth=1 sampling=all imbalance-threshold=off");
    let reversed = dataset(100, 1, |row| row as i64 % 2, |row, _| (99 - row) as f64);
    assert_eq!(mistakes(&model, &with_categories(reversed, 0, (0..100).rev())), 0);
    let error = try_train(&with_categories(column(&[(0.0, 0), (2.5, 1)], 2), 0, 0..3), "").unwrap_err();
    assert!(error.to_string().contains("holds 2.5"));
}

#[test]
fn sets_of_any_size_are_followed_and_stored() {
    for count in [61, 62, 63, 64, 127, 1021, 1022, 1023, 3000] {
        for (first, every) in [(0, 3), (1, 3), (2, 3), (0, 1000)] {
            let label = |row: usize| i64::from(row % every == first || row == count - 1);
            let data = with_categories(dataset(count, 1, label, |row, _| row as f64), 0, 0..count);
            let bytes = train(&data, "n-trees=1 sampling=all").to_bytes().unwrap();
            let loaded = Model::from_bytes(&bytes).unwrap();
            assert!(
                mistakes(&loaded, &data) == 0 && loaded.to_bytes().unwrap() == bytes,
                "{count} categories"
            );
        }
    }
}

#[test]
fn scale_and_precision_do_not_change_predictions() {
    let mut random = seeded(1);
    let narrow: Vec<f32> = (0..1800).map(|_| random.random()).collect();
    let wide = |scale: f64| {
        dataset(600, 3, |row| row as i64 % 3, |row, column| f64::from(narrow[3 * row + column]) * scale)
    };
    let (first, last): (Vec<usize>, Vec<usize>) = (0..600).partition(|&row| row < 300);
    let held_out = |data: &Dataset| {
        probabilities(&train(&data.select_rows(&first).unwrap(), ""), &data.select_rows(&last).unwrap())
    };
    let as_f32 = Dataset::new(Matrix::new(&narrow, 600, 3, Order::RowMajor).unwrap()).unwrap();
    assert_eq!(
        held_out(&as_f32.with_labels(wide(1.0).labels().unwrap().clone()).unwrap()),
        held_out(&wide(1.0))
    );
    assert_eq!(held_out(&wide(2_f64.powi(-27))), held_out(&wide(1.0)));
}

#[test]
fn one_split_finds_the_top_thousandth_of_a_column() {
    let value = |row: usize| row * 7919 % 100_000;
    let data = dataset(
        100_000,
        2,
        |row| i64::from(value(row) >= 99_900),
        |row, column| [value(row), row][column] as f64,
    );
    for criterion in ["gini", "entropy"] {
        let stump = format!(
            "criterion={criterion} n-trees=1 sampling=all n-subfeatures=2 max-depth=1 imbalance-threshold=off"
        );
        assert_eq!(mistakes(&train(&data, &stump), &data), 0);
    }
    assert!(mistakes(&train(&data, "n-trees=20"), &data) <= 1);
}

#[test]
fn constant_columns_give_the_class_shares() {
    let data = dataset(400, 5, |row| i64::from(row % 4 == 0), |_, _| 7.0);
    let model = train(&data, "permutation-importance=true");
    assert!((probabilities(&model, &data)[1] - 0.25).abs() < 0.01);
    let importance = model.report().importance.clone().unwrap();
    assert_eq!((importance.gain, importance.permutation.unwrap()), (vec![0.0; 5], vec![0.0; 5]));
}

#[test]
fn one_class_one_row_and_a_class_of_one_row() {
    for rows in [1, 9] {
        let data = dataset(rows, 2, |_| 5, |row, _| row as f64);
        assert_eq!(probabilities(&train(&data, ""), &data), vec![1.0; rows]);
    }
    let data = dataset(21, 1, |row| row as i64 / 10, |row, _| (row * row) as f64);
    assert_eq!(mistakes(&train(&data, ""), &data), 0);
}

#[test]
fn rows_of_weight_zero_are_absent() {
    let data = planted(2, 300, 6, 3, 1.0, |row| row as i64 % 3);
    let weights: Vec<f64> = (0..300).map(|row| f64::from(row % 5)).collect();
    let present: Vec<usize> = (0..300).filter(|row| row % 5 != 0).collect();
    let weighted = data.with_weights(weights).unwrap();
    assert_eq!(
        train(&weighted, "").to_bytes().unwrap(),
        train(&weighted.select_rows(&present).unwrap(), "").to_bytes().unwrap()
    );
}

#[test]
fn weights_and_balancing_set_the_class_shares() {
    let data = dataset(1000, 1, |row| i64::from(row < 100), |_, _| 0.0);
    let share = |data: &Dataset, settings| probabilities(&train(data, settings), data)[1];
    assert!((share(&data, "class-weights=balanced") - 0.5).abs() < 0.01);
    assert!((share(&data, "class-weights=1=3") - 0.25).abs() < 0.01);
    assert_eq!(share(&data, "sampling=balanced"), 0.5);
    let heavy = data.with_weights((0..1000).map(|row| if row < 100 { 27.0 } else { 1.0 }).collect()).unwrap();
    assert!((share(&heavy, "") - 0.75).abs() < 0.01);
}

#[test]
fn labels_come_back_as_given_in_ascending_order() {
    let data = column(&[(0.0, 4), (1.0, -3), (2.0, 0)], 9);
    let model = train(&data, "");
    assert_eq!(
        (model.classes(), &labels(&model, &data)[..3]),
        (&Classes::Integers(vec![-3, 0, 4]), &[2, 0, 1][..])
    );
    let text = data.with_labels(Labels::from_text(&["pear", "apple", "Zebra"].repeat(9)).unwrap()).unwrap();
    assert_eq!(
        train(&text, "").classes(),
        &Classes::Text(["Zebra", "apple", "pear"].map(String::from).into())
    );
}

#[test]
fn named_columns_are_found_in_any_order() {
    let mut schema = Schema::numbers(4);
    schema.set_names(["a", "b", "c", "d"].map(String::from).into()).unwrap();
    let data = planted(3, 100, 4, 4, 1.0, |row| row as i64 % 2).with_schema(schema).unwrap();
    let model = train(&data.select_columns(&[0, 1, 2]).unwrap(), "");
    assert_eq!(
        probabilities(&model, &data.select_columns(&[3, 2, 0, 1]).unwrap()),
        probabilities(&model, &data)
    );
    let error =
        model.probabilities(Rows::Table(&data.select_columns(&[0, 3, 2]).unwrap()), 1, &Monitor::default());
    assert!(error.unwrap_err().to_string().contains("lacks the column 'b'"));
}

#[test]
fn strides_and_threads_do_not_change_the_model() {
    let data = planted(5, 2000, 7, 3, 1.0, |row| row as i64 % 4);
    let cells = data.to_rows(&Monitor::default()).unwrap();
    let reversed: Vec<f64> = cells.iter().rev().copied().collect();
    let view =
        ndarray::ArrayView2::from_shape((2000, 7), &reversed).unwrap().slice_move(ndarray::s![..;-1, ..;-1]);
    let backwards = Dataset::new(Matrix::from_ndarray(view).unwrap())
        .unwrap()
        .with_labels(data.labels().unwrap().clone())
        .unwrap();
    let bytes = |data, threads| {
        train(data, &format!("threads={threads} n-trees=30 permutation-importance=true")).to_bytes().unwrap()
    };
    assert!(bytes(&data, 1) == bytes(&backwards, 7));
}

#[test]
fn cells_past_two_to_the_31_are_reached() {
    // Rows that overlap make a matrix of 3.5 billion cells out of a megabyte.
    let cells: Vec<f64> = (0..120_000).map(|place| f64::from(place % 2)).collect();
    // SAFETY: the last cell is at place 69,999 + 49,999.
    let matrix =
        unsafe { Matrix::from_raw(cells.as_ptr().cast(), Element::F64, 70_000, 50_000, 8, 8) }.unwrap();
    let classes: Vec<i64> = (0..70_000).map(|row| row % 2).collect();
    let data = Dataset::new(matrix).unwrap().with_labels(Labels::from_integers(&classes).unwrap()).unwrap();
    let model = train_on_columns(&data, &[49_999], &options("n-trees=3"), &Monitor::default()).unwrap();
    assert_eq!(mistakes(&model, &data), 0);
}

#[test]
fn more_than_65535_classes_or_columns() {
    let tall = dataset(70_000, 1, |row| row as i64, |row, _| row as f64);
    let model = train(&tall, "n-trees=1 sampling=all criterion=entropy");
    assert_eq!(labels(&model, &tall.select_rows(&[0, 65_536, 69_999]).unwrap()), [0, 65_536, 69_999]);
    let wide = dataset(
        8,
        70_000,
        |row| row as i64 % 2,
        |row, column| f64::from(u8::from(column == 69_000 && row % 2 == 1)),
    );
    assert_eq!(mistakes(&train(&wide, "n-trees=3 sampling=all"), &wide), 0);
}

#[test]
fn importance_does_not_depend_on_position() {
    let copies = dataset(300, 12, |row| (row * 31 % 7 % 2) as i64, |row, _| row as f64);
    let splits = train(&copies, "").report().importance.clone().unwrap().splits;
    assert!(splits.iter().max().unwrap() * 10 < splits.iter().min().unwrap() * 13, "{splits:?}");
}

#[test]
fn permutation_importance_is_not_fooled_by_many_values() {
    let importance = train(&crate::support::weak_signal_among_noise(), "permutation-importance=true")
        .report()
        .importance
        .clone()
        .unwrap();
    let falls = importance.permutation.unwrap();
    assert!(falls[1..].iter().all(|&fall| 2.0 * fall < falls[0]), "{falls:?}");
    assert!(importance.splits[0] < importance.splits[20]);
}

#[test]
fn a_useful_column_is_found_among_constant_ones() {
    let data = dataset(
        64,
        200,
        |row| (row ^ row >> 1) as i64 & 1,
        |row, column| match column {
            50 => (row & 1) as f64,
            150 => (row & 2) as f64,
            _ => 0.0,
        },
    );
    assert_eq!(mistakes(&train(&data, "n-trees=1 n-subfeatures=1 sampling=all"), &data), 0);
}

#[test]
fn rows_that_every_tree_saw_are_counted() {
    let estimate = train(&noise(1, 1000, 3, 0.5), "n-trees=2").report().estimate.clone().unwrap();
    let scored: f64 = estimate.rates.classes.iter().map(|class| class.support).sum();
    assert_eq!(estimate.unscored_rows + scored as usize, 1000);
    assert!(estimate.unscored_rows.abs_diff(400) < 50, "1000 × 0.632² rows are expected");
}

#[test]
fn groups_keep_near_repeats_from_flattering_the_estimates() {
    let (people, mut random) = (noise(2, 100, 5, 0.5).to_rows(&Monitor::default()).unwrap(), seeded(2));
    let again = |row: usize, column: usize| people[row / 6 * 5 + column] + random.random_range(0.0..0.01);
    let repeated = dataset(600, 5, |row| i64::from(row < 300), again);
    let accuracy = |data: &Dataset| train(data, "").report().estimate.clone().unwrap().rates.accuracy;
    assert!(accuracy(&repeated) < 0.65);
    let grouped = repeated
        .with_groups(Labels::from_integers(&(0..600).map(|row| row / 6).collect::<Vec<_>>()).unwrap())
        .unwrap();
    assert!(accuracy(&grouped) < 0.65);
    assert!(
        evaluate(&grouped, &EvaluateOptions::default(), &Monitor::default()).unwrap().rates.accuracy < 0.65
    );
}

#[test]
fn the_imbalance_rule_finds_more_of_the_rare_class() {
    let data = planted(6, 4000, 16, 8, 1.0, |row| i64::from(row % 20 == 0));
    let run = |rule: &str| {
        let report = train(&data, &format!("max-depth=3 tree-features=0.5 imbalance-threshold={rule}"))
            .report()
            .clone();
        (report.extended_nodes, report.estimate.unwrap().rates.classes[1].recall.unwrap())
    };
    let (off, on) = (run("off"), run("auto"));
    assert!(off.0 == 0 && on.0 > 0 && on.1 > off.1 + 0.03, "{off:?} {on:?}");
}

#[test]
fn target_rates_hold_on_new_rows() {
    let [data, new] = [7, 8].map(|seed| planted(seed, 4000, 6, 3, 0.8, |row| i64::from(row % 5 == 0)));
    let rates = |settings| {
        let evaluation =
            rfms::evaluate::evaluate_on(&data, None, &new, &options(settings), &Monitor::default()).unwrap();
        (evaluation.tnr().unwrap(), evaluation.tpr().unwrap())
    };
    assert!((rates("target-tnr=0.7").0 - 0.7).abs() < 0.03);
    assert!((rates("target-tpr=0.9 calibrate=true classifier=extra-trees").1 - 0.9).abs() < 0.04);
    let (tnr, tpr) = rates("balanced-accuracy=true");
    // The best possible is Φ(0.8 √3 / 2) = 0.756.
    assert!((tnr + tpr) / 2.0 > 0.72);
}

#[test]
fn calibration_undoes_balancing() {
    let [data, new] = [9, 10].map(|seed| planted(seed, 4000, 6, 3, 0.8, |row| i64::from(row % 10 == 0)));
    let mean = |settings| {
        probabilities(&train(&data, settings), &new).iter().skip(1).step_by(2).sum::<f64>() / 4000.0
    };
    assert!(mean("sampling=balanced") > 0.25);
    assert!((mean("sampling=balanced calibrate=true") - 0.1).abs() < 0.01);
}

#[test]
fn a_screen_inside_training_is_at_chance_on_noise() {
    let (data, new) = (noise(11, 200, 1500, 0.1), noise(12, 1500, 1500, 0.1));
    let model = train(&data, "screen=30 target-tnr=0.9");
    let estimate = model.report().estimate.clone().unwrap();
    assert!(estimate.folds == Some(5) && estimate.rates.balanced_accuracy < 0.65);
    let flagged = labels(&model, &new).iter().sum::<u32>();
    assert!((45..270).contains(&flagged), "{flagged} of 1500");
    let evaluation =
        evaluate(&noise(13, 200, 1500, 0.5), &options("screen=30"), &Monitor::default()).unwrap();
    assert!((evaluation.roc.unwrap().auc - 0.5).abs() < 0.13);
}

#[test]
fn given_columns_get_no_out_of_bag_figures() {
    let data = noise(14, 100, 20, 0.5);
    let on_columns = |settings| train_on_columns(&data, &[7, 3], &options(settings), &Monitor::default());
    let model = on_columns("").unwrap();
    assert_eq!((model.inputs().columns(), &model.report().estimate), (&[7, 3][..], &None));
    assert!(matches!(on_columns("target-tnr=0.9"), Err(Error::Option(_))));
    assert!(
        model.predictor().unwrap().full_row(&[0.0; 2]).is_err()
            && model.predictor().unwrap().needed_row(&[0.0; 20]).is_err()
    );
}

#[test]
fn one_full_tree_sends_every_training_row_to_its_own_leaf() {
    for (classes, classifier) in [(2, "forest"), (5, "forest"), (5, "extra-trees")] {
        let data = motley(classes);
        let cells = data.to_rows(&Monitor::default()).unwrap();
        let bits = |row: usize| cells[4 * row..][..4].iter().map(|cell| cell.to_bits()).collect::<Vec<_>>();
        let unique: Vec<usize> =
            (0..400).filter(|&row| (0..400).all(|other| other == row || bits(other) != bits(row))).collect();
        let model = train(&data, &format!("classifier={classifier} n-trees=1 sampling=all"));
        assert_eq!(mistakes(&model, &data.select_rows(&unique).unwrap()), 0);
    }
}

#[test]
fn rows_batches_and_loaded_models_give_the_same_bits() {
    for (classes, settings) in [(2, "target-tnr=0.9 calibrate=true n-trees=40"), (5, "min-samples-leaf=3")] {
        let data = motley(classes);
        let model = train(&data, settings);
        let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let (batch, classes) = (probabilities(&model, &data), classes as usize);
        let mut predictor = loaded.predictor().unwrap();
        for (row, expected) in data.to_rows(&Monitor::default()).unwrap().chunks(4).zip(batch.chunks(classes))
        {
            let prediction = predictor.full_row(row).unwrap();
            assert_eq!(prediction.probabilities(), expected);
            assert!((expected.iter().sum::<f64>() - 1.0).abs() < 1e-12);
            let mut top = vec![Guess::default(); classes];
            prediction.top(&mut top).unwrap();
            match model.threshold() {
                Some(threshold) => assert_eq!(
                    top[0].class as usize == model.positive(),
                    expected[model.positive()] > threshold
                ),
                None => assert!(top.is_sorted_by(|a, b| (a.probability, b.class) > (b.probability, a.class))),
            }
        }
    }
}

/// Mostly-zero columns give lopsided trees, which a batch follows far down in vectors.
#[test]
fn one_row_agrees_with_batches_of_any_size() {
    for (classes, zeros, missing) in [(2, 0.0, 0.0), (2, 0.95, 0.0), (7, 0.9, 0.02)] {
        let mut random = seeded(6);
        let cell = |row: usize, _| match random.random::<f64>() {
            chance if chance < missing => f64::NAN,
            chance if chance < zeros => 0.0,
            _ => f64::from((row % classes) as f32 + random.random_range(-9.0..9.0)),
        };
        let data = dataset(1500, 24, |row| (row % classes) as i64, cell);
        let (model, cells) = (train(&data, "n-trees=12"), data.to_rows(&Monitor::default()).unwrap());
        let mut predictor = model.predictor().unwrap();
        let singly: Vec<f64> = cells
            .chunks(24)
            .flat_map(|row| predictor.full_row(row).unwrap().probabilities().to_vec())
            .collect();
        for rows in [2, 47, 48, 49, 200, 1500] {
            let matrix = Matrix::new(&cells[..rows * 24], rows, 24, Order::RowMajor).unwrap();
            let batch = model.probabilities(Rows::Full(&matrix), 1, &Monitor::default()).unwrap();
            assert!(batch == singly[..rows * classes], "{rows} rows of {classes} classes");
        }
    }
}

#[test]
fn columns_that_no_tree_tests_change_no_prediction() {
    let (data, monitor) = (motley(3), Monitor::default());
    let (cells, places) = (data.to_rows(&monitor).unwrap(), [3, 8, 9, 18]);
    let cell = |row: usize, column| places.binary_search(&column).map_or(7.0, |place| cells[4 * row + place]);
    let padded =
        with_categories(with_categories(dataset(400, 20, |row| row as i64 % 3, cell), 9, 0..7), 18, 0..150);
    let needed: Vec<usize> = (2..20).collect();
    let model = train_on_columns(&padded, &needed, &options("n-trees=1 sampling=all"), &monitor).unwrap();
    let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert!(mistakes(&loaded, &padded) <= 2, "a full tree knows its rows, unless two are the same");

    let (expected, full) = (probabilities(&model, &padded), padded.to_rows(&monitor).unwrap());
    let short = padded.select_columns(&needed).unwrap().to_rows(&monitor).unwrap();
    let matrix = |cells, width| Matrix::new(cells, 400, width, Order::RowMajor).unwrap();
    for rows in [Rows::Full(&matrix(&full, 20)), Rows::Needed(&matrix(&short, 18))] {
        assert_eq!(loaded.probabilities(rows, 0, &monitor).unwrap(), expected);
    }
    assert!(loaded.probabilities(Rows::Needed(&matrix(&full, 20)), 0, &monitor).is_err());
    let mut predictor = loaded.predictor().unwrap();
    for ((full, short), expected) in full.chunks(20).zip(short.chunks(18)).zip(expected.chunks(3)) {
        assert_eq!(predictor.full_row(full).unwrap().probabilities(), expected);
        assert_eq!(predictor.needed_row(short).unwrap().probabilities(), expected);
    }
}

#[test]
fn the_version_1_file_opens_and_predicts_as_it_did() {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/forest-v1.rfms")).unwrap();
    assert!(model.is_calibrated() && model.threshold().is_some());
    let mut predictor = model.predictor().unwrap();
    let mut predict = |row: [f64; 4]| predictor.full_row(&row).unwrap().probabilities().to_vec();
    assert_eq!(
        predict([0.5, 1.7e9 + 1.0, 1.0, 20.0]),
        [0.7723289242020119, 0.12041830885744068, 0.10725276694054733]
    );
    assert_eq!(
        predict([f64::NAN, 1.7e9 + 10.0, 4.0, 55.0]),
        [0.1296597442103166, 0.1296597442103166, 0.7406805115793669]
    );
}

#[test]
fn a_damaged_file_is_refused() {
    let bytes = train(&motley(3), "n-trees=1 max-depth=3").to_bytes().unwrap();
    for place in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[place] ^= 1 << (place % 8);
        for damaged in [&bytes[..place], &flipped] {
            assert!(matches!(Model::from_bytes(damaged), Err(Error::Format(_))), "byte {place}");
        }
    }
}
