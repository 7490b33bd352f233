//! Rows that were made from others, or that are like their neighbours, never flatter a rate.

use crate::support::{dataset, noise, options, planted, recalls, reported_recalls, seeded, train};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;
use rfms::evaluate::evaluate_on;
use rfms::{Dataset, Labels, Model, Monitor};

/// Each row's cells, and its label.
type Table = Vec<(Vec<f64>, i64)>;

const TARGET: &str = "target-tpr=0.9 positive=1 n-trees=100";

fn table_of(data: &Dataset) -> Table {
    let (cells, labels) = (data.to_rows(&Monitor::default()).unwrap(), data.labels().unwrap().indexes());
    cells.chunks(data.columns()).zip(labels).map(|(row, &label)| (row.to_vec(), label.into())).collect()
}

fn data_of(table: &Table) -> Dataset<'static> {
    dataset(table.len(), table[0].0.len(), |row| table[row].1, |row, column| table[row].0[column])
}

fn population(seed: u64, rows: usize) -> Table {
    table_of(&planted(seed, rows, 6, 3, 0.8, |row| i64::from(row % 10 == 0)))
}

/// `table` with `times` more rows for each positive one, which `make` gives from it and a near positive row.
/// Also each row's source.
fn grown(table: &Table, times: usize, mut make: impl FnMut(&[f64], &[f64]) -> Vec<f64>) -> (Table, Vec<i64>) {
    let (mut grown, mut sources) = (table.clone(), Vec::from_iter(0..table.len() as i64));
    let positives =
        || table.iter().zip(0..).filter(|(row, _)| row.1 == 1).map(|(row, place)| (&row.0, place));
    for (own, place) in positives() {
        let distance = |other: &[f64]| own.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
        let mut nearest = Vec::from_iter(positives().map(|it| it.0));
        nearest.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        grown.extend(nearest[1..=times].iter().map(|near| (make(own, near), 1)));
        sources.resize(grown.len(), place);
    }
    (grown, sources)
}

fn smote(table: &Table, times: usize) -> Table {
    let mut random = seeded(1);
    let between = |own: &[f64], near: &[f64]| {
        let along: f64 = random.random();
        own.iter().zip(near).map(|(a, b)| a + along * (b - a)).collect()
    };
    grown(table, times, between).0
}

fn copied(table: &Table, times: usize, mut change: impl FnMut(f64) -> f64) -> (Table, Vec<i64>) {
    grown(table, times, |own, _| own.iter().map(|&cell| change(cell)).collect())
}

fn jitter(size: f64) -> impl FnMut(f64) -> f64 {
    let mut random = seeded(2);
    move |cell| cell + size * random.sample::<f64, _>(StandardNormal)
}

fn refusal(data: &Dataset, settings: &str) -> String {
    rfms::train(data, &options(settings), &Monitor::default()).unwrap_err().to_string()
}

fn says(model: &Model, words: &str) -> bool {
    model.report().notes.iter().any(|note| note.contains(words))
}

#[test]
fn rows_that_were_made_from_others_get_no_rates_and_no_threshold() {
    let table = population(1, 1000);
    let mut numbered = copied(&table, 2, |cell| cell).0;
    numbered.iter_mut().zip(0..).for_each(|(row, number)| row.0.push(number.into()));
    for (cause, mut grown) in [
        ("interpolated", smote(&table, 1)),
        ("interpolated", smote(&table, 4)),
        ("near-copies", copied(&table, 4, jitter(0.001)).0),
        ("near-copies", copied(&table, 1, jitter(0.05)).0),
        ("near-copies", copied(&table, 1, |cell| (10.0 * cell).round() / 10.0).0),
        ("near-copies", copied(&table, 1, |cell| (cell as f32).into()).0),
        ("near-copies", numbered),
    ] {
        grown.shuffle(&mut seeded(3));
        let data = data_of(&grown);
        for settings in [TARGET, "calibrate=true", "classifier=lda cost-ratio=3", "screen=3 target-tnr=0.9"] {
            let reason = refusal(&data, settings);
            assert!(
                [cause, "class '1'", "original rows", "groups"].iter().all(|it| reason.contains(it)),
                "{reason}"
            );
        }
        let plain = train(&data, "n-trees=5 threshold=0.3");
        assert!(plain.report().estimate.is_none() && says(&plain, cause) && plain.threshold() == Some(0.3));
        assert!(
            rfms::evaluate(&data, &options(""), &Monitor::default()).unwrap_err().to_string().contains(cause)
        );
    }
}

#[test]
fn groups_put_near_copies_right() {
    let (grown, sources) = copied(&population(2, 2000), 4, jitter(0.001));
    let data = data_of(&grown).with_groups(Labels::from_integers(&sources).unwrap()).unwrap();
    let tpr = recalls(&train(&data, TARGET), &data_of(&population(0, 10_000)))[1];
    assert!((tpr - 0.9).abs() < 0.06, "{tpr}");
}

#[test]
fn independent_rows_of_many_kinds_are_taken_as_they_are() {
    type Cell = fn([f64; 4], usize) -> f64;
    let kinds: [(&str, usize, Cell); 8] =
        [
            ("one column", 1, |drawn, _| drawn[0]),
            ("two columns", 2, |drawn, column| drawn[column]),
            ("a grid", 3, |drawn, column| 0.37 * (20.0 * drawn[column]).floor()),
            ("a grid with gaps", 4, |drawn, column| {
                if drawn[column] < 0.25 { f64::NAN } else { (4.0 * drawn[column]).floor() }
            }),
            ("multiples of a column", 4, |drawn, column| drawn[0] * (column + 1) as f64),
            ("a curve", 4, |drawn, column| drawn[0].powi(column as i32 + 1)),
            ("heavy tails", 4, |drawn, column| drawn[column].powi(-3)),
            ("mostly zeros", 4, |drawn, column| (drawn[column] - 0.7).max(0.0)),
        ];
    for ((name, columns, cell), seed) in
        kinds.into_iter().flat_map(|kind| (0..4).map(move |seed| (kind, seed)))
    {
        let mut random = seeded(seed);
        let drawn = Vec::from_iter((0..600).map(|_| random.random()));
        let data =
            dataset(600, columns, |row| i64::from(row % 4 == 0), |row, column| cell(drawn[row], column));
        assert_eq!(train(&data, "n-trees=20 max-depth=1").report().notes, [""; 0], "{name}");
    }
}

#[test]
fn three_positives_repeated_in_a_binary_table_vouch_for_no_rate() {
    let mut random = seeded(4);
    let mut table =
        table_of(&dataset(2003, 10, |row| i64::from(row >= 2000), |_, _| random.random_range(0..2).into()));
    (1..200).for_each(|_| table.extend_from_within(2000..2003));
    let model = train(&data_of(&table), TARGET);
    let new = dataset(2000, 10, |row| row as i64 % 2, |_, _| random.random_range(0..2).into());
    assert!(says(&model, "3 held-out positive rows are too few") && recalls(&model, &new)[1] > 0.5);
    assert!(reported_recalls(&model)[0] < 0.5);
}

#[test]
fn a_screen_does_not_size_itself_on_oversampled_noise() {
    let data = data_of(&smote(&table_of(&planted(5, 300, 200, 0, 0.0, |row| i64::from(row % 10 == 0))), 4));
    let screen = |settings| rfms::screen(&data, &options(settings), &Monitor::default());
    assert!(screen("").unwrap_err().to_string().contains("interpolated"));
    assert_eq!(screen("reduced-size=5 method=paper n-trees=8").unwrap().kept.len(), 5);
}

#[test]
fn a_matcher_is_not_trained_on_jittered_copies() {
    let (means, mut noisy) = (table_of(&noise(6, 60, 40, 0.0)), jitter(0.7));
    let rows =
        table_of(&dataset(180, 40, |row| row as i64 / 3, |row, column| noisy(means[row / 3].0[column])));
    assert!(train(&data_of(&rows), "classifier=matcher").matcher().is_some());
    for size in [0.001, 0.1] {
        let mut noisy = jitter(size);
        let data = dataset(900, 40, |row| row as i64 / 15, |row, column| noisy(rows[row / 5].0[column]));
        let sources = Labels::from_integers(&Vec::from_iter((0..900).map(|row| row / 5))).unwrap();
        for data in [data.clone(), data.with_groups(sources).unwrap()] {
            assert!(refusal(&data, "classifier=matcher").contains("near-copies"));
        }
    }
}

#[test]
fn test_rows_that_were_trained_on_are_left_out() {
    let (training, fresh) = (table_of(&noise(7, 600, 5, 0.5)), table_of(&noise(8, 600, 5, 0.5)));
    let test = |rows: &Table| {
        evaluate_on(&data_of(&training), None, &data_of(rows), &options("n-trees=30"), &Monitor::default())
    };
    let mut both = [training.clone(), fresh.clone()].concat();
    both.iter_mut().flat_map(|row| &mut row.0).take(900).for_each(|cell| *cell = (*cell as f32).into());
    let found = test(&both).unwrap();
    assert_eq!((found.rows, found.repeated_rows, &found.rates), (600, 600, &test(&fresh).unwrap().rates));
    assert!(found.rates.accuracy < 0.57 && found.notes[0].contains("600 of the 1200"));
    assert!(test(&training).unwrap_err().to_string().contains("every test row"));
    let mut noisy = jitter(0.001);
    both.iter_mut().flat_map(|row| &mut row.0).for_each(|cell| *cell = noisy(*cell));
    assert!(test(&both).unwrap_err().to_string().contains("near-copies of training rows"));
}

#[test]
fn test_rows_of_a_small_table_are_new_rows() {
    let table =
        |rows| dataset(rows, 3, |row| i64::from(row % 8 > 4), |row, column| (row >> column & 1) as f64);
    let found =
        evaluate_on(&table(400), None, &table(80), &options("n-trees=9"), &Monitor::default()).unwrap();
    assert_eq!((found.rows, found.repeated_rows, found.rates.accuracy), (80, 0, 1.0));

    // Half of the new rows of a larger table repeat a training row, but then so do those themselves.
    let drawn = |seed| {
        let mut random = seeded(seed);
        table_of(&dataset(700, 9, |row| row as i64 % 2, |_, _| random.random_range(0..2).into()))
    };
    let test = |rows: &Table| {
        evaluate_on(&data_of(&drawn(1)), None, &data_of(rows), &options(""), &Monitor::default())
    };
    let (fresh, mixed) = (test(&drawn(2)).unwrap(), test(&[drawn(1), drawn(2)].concat()).unwrap());
    assert!(fresh.repeated_rows == 0 && (fresh.rates.accuracy - 0.5).abs() < 0.06);
    assert!(mixed.repeated_rows >= 700 && mixed.rates.accuracy < 0.56);
}

/// Labels in runs of 20, and noise that has the correlation `memory` from one row to the next.
fn in_runs(seed: u64, rows: usize, memory: f64) -> Table {
    let (mut random, mut table) = (seeded(seed), table_of(&noise(seed, rows, 6, 0.0)));
    table.chunks_mut(20).for_each(|run| {
        let label = random.random_bool(0.3).into();
        run.iter_mut().for_each(|row| row.1 = label);
    });
    for (row, column) in (1..rows).flat_map(|row| (0..6).map(move |column| (row, column))) {
        let fresh = (1.0 - memory * memory).sqrt() * table[row].0[column];
        table[row].0[column] = memory * table[row - 1].0[column] + fresh;
    }
    table
}

fn timed(table: &Table) -> Dataset<'static> {
    let mut order = Vec::from_iter(0..table.len());
    order.shuffle(&mut seeded(9));
    data_of(table)
        .select_rows(&order)
        .unwrap()
        .with_times(order.iter().map(|&row| row as f64).collect())
        .unwrap()
}

#[test]
fn the_rates_of_autocorrelated_rows_are_those_of_new_ones() {
    type Given = fn(&Table) -> Dataset<'static>;
    let new = data_of(&in_runs(0, 10_000, 0.97));
    for (given, note) in [(data_of as Given, "consecutive blocks"), (timed, "earlier rows")] {
        let mut gaps = [0.0; 2];
        for seed in 1..=4 {
            let model = train(&given(&in_runs(seed, 3000, 0.97)), &format!("{TARGET} min-samples-leaf=2"));
            let (reported, actual) = (reported_recalls(&model), recalls(&model, &new));
            gaps = [0, 1].map(|class| gaps[class] + (reported[class] - actual[class]) / 4.0);
            assert!(says(&model, note));
        }
        // Some 30 positive runs are held out each time, so the standard error is 0.03.
        assert!(gaps.iter().all(|gap| gap.abs() < 0.07), "{gaps:?}");
        let data = given(&in_runs(5, 3000, 0.97));
        assert!(reported_recalls(&train(&data, "n-trees=30")).iter().sum::<f64>() < 1.15);
        // The second is more folds than there are blocks.
        for folds in ["folds=5 n-trees=20", "folds=30 n-trees=5"] {
            let found = rfms::evaluate(&data, &options(folds), &Monitor::default()).unwrap();
            assert!(found.rates.balanced_accuracy < 0.58, "{folds}");
        }
    }
}

#[test]
fn asking_for_rates_in_blocks_or_in_time_leaves_the_model_as_it_is() {
    let table = in_runs(3, 800, 0.97);
    for data in [data_of(&table), timed(&table)] {
        let [with, without] = ["true", "false"].map(|it| train(&data, &format!("n-trees=10 estimate={it}")));
        assert_eq!((with.report().rows, recalls(&with, &data)), (800, recalls(&without, &data)));
    }
}

#[test]
fn a_sorted_table_is_not_in_time_unless_its_labels_come_in_runs() {
    let mut sorted = population(4, 3000);
    sorted.iter_mut().for_each(|row| row.0[1] += row.0[0]);
    sorted.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    assert!(!says(&train(&data_of(&sorted), "n-trees=20"), "blocks"));

    let mut stamped = in_runs(5, 3000, 0.0);
    assert!(!says(&train(&data_of(&stamped), "n-trees=20"), "blocks"));
    stamped.iter_mut().zip(0..).for_each(|(row, place)| row.0[0] = 1.7e9 + 600.0 * f64::from(place));
    assert!(reported_recalls(&train(&data_of(&stamped), "n-trees=20")).iter().sum::<f64>() < 1.15);
}

#[test]
fn with_times_no_row_is_scored_by_a_model_of_later_rows() {
    // The classes change places for the last sixth, which only a model that saw it could know.
    let mut table = table_of(&planted(6, 1200, 2, 1, 5.0, |row| row as i64 % 2));
    table[1000..].iter_mut().for_each(|row| row.0 = vec![5.0 - row.0[0], 10.0 + row.0[1]]);
    let data = data_of(&table).with_times((0..1200).map(|row| f64::from(row / 200)).collect()).unwrap();
    let model = train(&data, "n-trees=40 positive=1 threshold=0.5");
    let scores = model.held_out_scores();
    assert!(scores[..400].iter().all(|score| score.is_nan()) && says(&model, "800 of the 1200 rows"));
    let right =
        |rows: std::ops::Range<usize>| rows.filter(|&row| (scores[row] > 0.5) == (row % 2 == 1)).count();
    assert!(right(400..1000) > 580 && right(1000..1200) < 20 && says(&model, "The rows drift"));
    assert!(recalls(&model, &data).iter().all(|&recall| recall > 0.98));

    let at_once = data.clone().with_times(vec![1.0; 1200]).unwrap();
    assert!(refusal(&at_once, "").contains("none can be tested"));
    assert!(refusal(&data, "classifier=matcher").contains("time is for classifiers"));
    assert!(data.with_times(vec![f64::NAN; 1200]).is_err());
}
