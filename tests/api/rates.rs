//! Reported rates and target rates are those of new rows, whatever the weights and the repeats.

use crate::support::{dataset, noise, options, planted, recalls, reported_recalls, seeded, train};
use rand::RngExt;
use rfms::evaluate::evaluate_on;
use rfms::model::Estimate;
use rfms::{Dataset, Labels, Model, Monitor, Rows};

fn estimate(model: &Model) -> &Estimate {
    model.report().estimate.as_ref().unwrap()
}

/// One row in `every` is positive.
fn population(seed: u64, rows: usize, every: usize) -> Dataset<'static> {
    planted(seed, rows, 5, 3, 0.8, |row| i64::from(row % every == 0))
}

/// Each row as often as `times` says for its number and class.
fn repeated(data: &Dataset<'static>, times: impl Fn(usize, u32) -> usize) -> Dataset<'static> {
    let classes = data.labels().unwrap().indexes().iter().enumerate();
    let rows = classes.flat_map(|(row, &class)| std::iter::repeat_n(row, times(row, class)));
    data.select_rows(&Vec::from_iter(rows)).unwrap()
}

fn mean_probability(model: &Model, data: &Dataset) -> f64 {
    let probabilities = model.probabilities(Rows::Table(data), 0, &Monitor::default()).unwrap();
    probabilities.iter().skip(1).step_by(2).sum::<f64>() / data.rows() as f64
}

#[test]
fn a_grid_of_weights_sampling_repeats_groups_and_screens() {
    const ROWS: usize = 1200;
    type Change = fn(Dataset<'static>) -> Dataset<'static>;
    let weighted: Change = |data| {
        let weights = (0..data.rows()).map(|row| if row % 7 == 0 { 10.0 } else { 1.0 }).collect();
        data.with_weights(weights).unwrap()
    };
    let grouped: Change = |data| {
        let groups = Vec::from_iter((0..data.rows() as i64).map(|row| row / 3));
        data.with_groups(Labels::from_integers(&groups).unwrap()).unwrap()
    };
    let oversampled: Change = |data| repeated(&data, |_, class| [1, 4][class as usize]);
    let oversampled_in_groups: Change = |data| {
        let data = repeated(&data, |_, class| [1, 4][class as usize]);
        let groups = Vec::from_iter((0..data.rows() as i64).map(|row| row % 101));
        data.with_groups(Labels::from_integers(&groups).unwrap()).unwrap()
    };
    let cases: [(&str, Change); 10] = [
        ("", |data| data),
        ("class-weights=balanced", |data| data),
        ("sampling=balanced", oversampled),
        ("classifier=extra-trees sampling=all", oversampled),
        ("", weighted),
        ("class-weights=balanced", grouped),
        ("", oversampled),
        ("", oversampled_in_groups),
        ("class-weights=balanced", |data| repeated(&data, |_, _| 2)),
        ("screen=3 step-size=5", oversampled),
    ];
    let new = population(0, 6000, 2);
    for (case, (settings, change)) in cases.into_iter().enumerate() {
        for (every, target, class) in [(16, "target-tpr", 1), (3, "target-tnr", 0)] {
            let data = change(population(case as u64 + 1, ROWS, every));
            let model = train(&data, &format!("{settings} {target}=0.8 positive=1 n-trees=100"));
            let (reported, actual) = (reported_recalls(&model), recalls(&model, &new));
            // The weights leave a third of the rows' worth of evidence.
            let worth = if data.weights().is_some() { ROWS / 3 } else { ROWS };
            let rows = [worth - worth / every, worth / every];
            let slack = |class: usize| {
                0.02 + 3.0 * (actual[class] * (1.0 - actual[class]) / rows[class] as f64).sqrt()
            };
            let context = format!("case {case}, {target}: reported {reported:?}, actual {actual:?}");
            assert!((actual[class] - 0.8).abs() < slack(class), "{context}");
            assert!((0..2).all(|class| (reported[class] - actual[class]).abs() < slack(class)), "{context}");
        }
    }
}

#[test]
fn oversampling_does_not_change_the_positive_class() {
    let data = repeated(&population(1, 1000, 16), |_, class| [1, 16][class as usize]);
    let (new, settings) = (population(0, 4000, 2), "target-tpr=0.9 n-trees=50");
    assert!(recalls(&train(&data, settings), &new)[1] > 0.8);
    let positive = |more: &str| {
        let options = options(&format!("{settings} {more}"));
        evaluate_on(&data, None, &new, &options, &Monitor::default()).unwrap().positive
    };
    assert_eq!([positive(""), positive("positive=0")], [1, 0]);
}

#[test]
fn balanced_class_weights_are_at_chance_on_noise() {
    let model = train(&noise(1, 1000, 5, 0.02), "class-weights=balanced");
    let Estimate { folds, unscored_rows, rates, .. } = estimate(&model);
    assert_eq!((*folds, *unscored_rows, rates.classes[1].support), (Some(5), 0, 20.0));
    assert!((rates.balanced_accuracy - 0.5).abs() < 0.05);
}

#[test]
fn the_most_balanced_threshold_is_at_chance_on_noise() {
    let reported = (0..16).map(|seed| {
        let model = train(&noise(seed, 300, 5, 0.06), "balanced-accuracy=true n-trees=50");
        estimate(&model).rates.balanced_accuracy
    });
    let mean = reported.sum::<f64>() / 16.0;
    assert!((mean - 0.5).abs() < 0.04, "{mean}");
}

#[test]
fn balanced_class_weights_tune_as_well_as_none() {
    let new = population(0, 6000, 2);
    for every in [16, 50] {
        let data = population(2, 2000, every);
        let [plain, weighted] = ["none", "balanced"].map(|weights| {
            let model = train(&data, &format!("class-weights={weights} balanced-accuracy=true n-trees=100"));
            recalls(&model, &new).iter().sum::<f64>() / 2.0
        });
        assert!(weighted > plain - 0.05, "{weighted} against {plain}");
    }
}

#[test]
fn class_weights_shape_the_trees_and_not_the_population() {
    for (every, weights) in [(16, "balanced"), (4, "1=3")] {
        let model = train(
            &population(3, 2000, every),
            &format!("class-weights={weights} calibrate=true n-trees=100"),
        );
        let mean = mean_probability(&model, &population(4, 4000, every));
        assert!((mean * every as f64 - 1.0).abs() < 0.1, "{mean} with {weights}");
    }
}

#[test]
fn copies_never_vouch_for_each_other() {
    let new = population(0, 6000, 2);
    for times in [2, 4] {
        let data = repeated(&population(5, 2000, 10), |_, class| [1, times][class as usize]);
        let tpr = recalls(&train(&data, "target-tpr=0.9 n-trees=200"), &new)[1];
        assert!((tpr - 0.9).abs() < 0.06, "{tpr} with {times} copies");
    }
    let copied = repeated(&noise(6, 200, 5, 0.5), |_, _| 4);
    let evaluation = rfms::evaluate(&copied, &options(""), &Monitor::default()).unwrap();
    assert!(evaluation.rates.accuracy < 0.6 && estimate(&train(&copied, "")).rates.accuracy < 0.6);
    let lda = train(&repeated(&noise(7, 60, 40, 0.5), |_, _| 4), "classifier=lda");
    assert!(estimate(&lda).rates.accuracy < 0.7);
}

#[test]
fn a_class_of_one_copied_row_is_never_found_when_held_out() {
    let data = repeated(&population(13, 200, 200), |_, class| [1, 5][class as usize]);
    for settings in ["", "screen=2"] {
        assert_eq!(reported_recalls(&train(&data, settings))[1], 0.0);
    }
}

#[test]
fn copies_may_differ_in_an_excluded_column() {
    let cells = noise(8, 200, 5, 0.5).to_rows(&Monitor::default()).unwrap();
    let cell = |row: usize, column: usize| if column == 0 { row as f64 } else { cells[row / 4 * 5 + column] };
    let data = dataset(800, 5, |row| i64::from(row < 400), cell);
    assert!(estimate(&train(&data, "exclude=0")).rates.accuracy < 0.6);
}

#[test]
fn a_screen_finds_nothing_in_noise_with_repeated_rows() {
    for seed in 0..3 {
        let data = repeated(&noise(seed, 150, 300, 0.2), |row, _| if row % 5 == 0 { 4 } else { 1 });
        assert!(rfms::screen(&data, &options(""), &Monitor::default()).unwrap().kept.is_empty());
    }
}

#[test]
fn copies_change_no_ranking() {
    let data = planted(9, 200, 60, 4, 1.0, |row| row as i64 % 2);
    let copied = repeated(&data, |row, _| 1 + row % 3);
    for settings in ["reduced-size=5 step-size=25 n-trees=16", "method=paper n-trees=16 curve=true"] {
        let screen = |data| rfms::screen(data, &options(settings), &Monitor::default()).unwrap();
        assert!(screen(&data) == screen(&copied), "{settings}");
    }
}

#[test]
fn common_values_keep_their_accuracy_and_their_rates() {
    // The parity of three switches: no cell of this table says anything about another.
    let table = |seed| {
        let mut random = seeded(seed);
        let label = |row: usize| i64::from(((row % 8).count_ones() % 2 == 1) != random.random_bool(0.1));
        dataset(1600, 3, label, |row, column| (row >> column & 1) as f64)
    };
    // Three rows in ten are blank, and lie where the positives do.
    let with_blanks = |seed| {
        let cells = population(seed, 3000, 10).to_rows(&Monitor::default()).unwrap();
        let cell = |row: usize, column| if row % 10 >= 7 { 2.0 } else { cells[5 * row + column] };
        dataset(3000, 5, |row| i64::from(row % 10 == 0), cell)
    };
    for (data, new, least) in [(table(1), table(2), 0.87), (with_blanks(1), with_blanks(2), 0.95)] {
        let model = train(&data, "");
        let (reported, actual) = (reported_recalls(&model), recalls(&model, &new));
        assert!(actual[0] > least && (reported[0] - actual[0]).abs() < 0.04, "{reported:?} {actual:?}");
    }
}

#[test]
fn trees_that_take_every_row_get_their_rates_from_folds() {
    let data = population(10, 600, 2);
    let (unasked, asked) =
        (train(&data, "classifier=extra-trees"), train(&data, "classifier=extra-trees estimate=true"));
    assert!(unasked.report().estimate.is_none() && unasked.report().notes[0].contains("estimate"));
    assert_eq!(
        (estimate(&asked).folds, mean_probability(&asked, &data)),
        (Some(5), mean_probability(&unasked, &data))
    );
    assert!((estimate(&asked).rates.accuracy - 0.72).abs() < 0.06);
}

#[test]
fn a_rate_never_lacks_a_class() {
    let data = noise(11, 300, 3, 0.005);
    for seed in 0..8 {
        let model = train(&data, &format!("n-trees=1 random-seed={seed}"));
        assert!(estimate(&model).rates.classes.iter().all(|class| class.recall.is_some()));
    }
    let negatives = noise(12, 300, 3, 0.005).select_rows(&Vec::from_iter(2..300)).unwrap();
    let evaluation = evaluate_on(&data, None, &negatives, &options(""), &Monitor::default()).unwrap();
    assert!(evaluation.rates.balanced_accuracy.is_nan() && evaluation.notes[0].contains("label '1'"));

    // One fold holds enough negatives for a precise curve, but no positive.
    let rare = planted(12, 15_003, 2, 1, 8.0, |row| i64::from(row > 15_000));
    assert_eq!(rfms::screen(&rare, &options("n-trees=8"), &Monitor::default()).unwrap().kept[0].column, 0);
}
