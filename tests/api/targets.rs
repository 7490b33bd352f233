//! What a forest chooses for a target rate, moving its threshold, and what held-out rows cost.

use crate::support::{dataset, noise, options, planted, recalls, reported_recalls, seeded, train};
use rand::RngExt;
use rfms::model::{Guess, Target};
use rfms::{Dataset, Model, Monitor, Rows};

fn reloaded(model: &Model) -> Model {
    Model::from_bytes(&model.to_bytes().unwrap()).unwrap()
}

/// One row in five is positive.
fn overlapping(rows: usize) -> Dataset<'static> {
    planted(1, rows, 8, 2, 0.7, |row| i64::from(row % 5 == 0))
}

#[test]
fn noisy_labels_get_large_leaves_and_clean_ones_small() {
    let noisy = train(&overlapping(12_000), "target-tnr=0.9 n-trees=40");
    let kinds = &noisy.report().tree_kinds;
    assert!(kinds.iter().all(|kind| kind.min_leaf > 1), "{kinds:?}");
    assert_eq!(kinds.iter().map(|kind| kind.trees).sum::<usize>(), 40);
    assert_eq!(&reloaded(&noisy).report().tree_kinds, kinds);
    let plain = train(&overlapping(12_000), "n-trees=40");
    assert!(plain.report().tree_kinds.is_empty());
    assert!(noisy.forest_size().unwrap().1 < plain.forest_size().unwrap().1);

    let place = |row: usize| row * 247 % 600;
    let stripes = dataset(600, 1, |row| i64::from(place(row) % 30 < 8), |row, _| place(row) as f64);
    let clean = train(&stripes, "target-tnr=0.9 n-trees=40");
    assert!(clean.report().tree_kinds.iter().all(|kind| kind.min_leaf < 25));
}

#[test]
fn given_options_are_kept() {
    let kinds = |settings: &str| {
        train(&overlapping(400), &format!("calibrate=true n-trees=20 {settings}")).report().tree_kinds.clone()
    };
    let all = |settings, holds: fn(&rfms::forest::TreeKind) -> bool| {
        let kinds = kinds(settings);
        assert!(!kinds.is_empty() && kinds.iter().all(holds), "{settings}: {kinds:?}");
    };
    all("min-samples-leaf=2", |kind| kind.min_leaf == 2);
    all("max-depth=4", |kind| kind.min_leaf == 1);
    all("n-subfeatures=7", |kind| kind.candidates == 7 && !kind.random_cuts);
    all("classifier=extra-trees", |kind| kind.random_cuts);
    assert!(kinds("n-subfeatures=2 min-samples-leaf=1").is_empty());
}

#[test]
fn the_choice_does_not_depend_on_the_threads() {
    let data = planted(2, 900, 6, 3, 0.6, |row| row as i64 % 3);
    let bytes =
        |threads| train(&data, &format!("target-tpr=0.8 n-trees=20 threads={threads}")).to_bytes().unwrap();
    assert!(bytes(1) == bytes(3));
}

#[test]
fn the_choice_finds_nothing_in_noise() {
    let reported = (0..30).map(|seed| {
        let model = train(&noise(seed, 250, 6, 0.2), "target-tnr=0.7 n-trees=60");
        model.report().estimate.as_ref().unwrap().rates.balanced_accuracy
    });
    let mean = reported.sum::<f64>() / 30.0;
    assert!((0.47..0.52).contains(&mean), "{mean}");
}

#[test]
fn a_moved_threshold_is_the_one_that_training_would_set() {
    // With so few rows, every operating point is stored.
    let data = overlapping(150);
    let trained = |target: &str| train(&data, &format!("{target} n-trees=60 calibrate=true"));
    let stored = reloaded(&trained("target-tnr=0.999"));
    for (target, setting) in [
        (Target::Tnr(0.8), "target-tnr=0.8"),
        (Target::Tpr(0.7), "target-tpr=0.7"),
        (Target::Tpr(0.99), "target-tpr=0.99"),
        (Target::Balanced, "balanced-accuracy=true"),
        (Target::Threshold(0.3), "threshold=0.3"),
        (Target::Precision { precision: 0.5, prevalence: Some(0.4) }, "target-precision=0.5 prevalence=0.4"),
    ] {
        let (moved, fresh) = (stored.with_target(target).unwrap(), trained(setting));
        assert_eq!(moved.threshold(), fresh.threshold(), "{setting}");
        assert_eq!(format!("{:.12?}", moved.report()), format!("{:.12?}", fresh.report()), "{setting}");
    }
}

#[test]
fn a_target_precision_holds_at_its_prevalence_or_is_refused() {
    let population = |seed, rows| planted(seed, rows, 4, 3, 1.2, |row| i64::from(row % 5 == 0));
    let (model, new) =
        (train(&population(1, 4000), "target-precision=0.8 n-trees=100"), population(2, 20_000));
    assert_eq!(model.report().prevalence, Some(0.2));
    assert!(model.report().notes[0].contains("prevalence of 20.00%, that of the training rows"));
    let moved = |precision, share| {
        reloaded(&model).with_target(Target::Precision { precision, prevalence: Some(share) })
    };
    for (model, target, share) in [(model.clone(), 0.8, 0.2), (moved(0.3, 0.03).unwrap(), 0.3, 0.03)] {
        let [tnr, tpr] = recalls(&model, &new);
        let precision = share * tpr / (share * tpr + (1.0 - share) * (1.0 - tnr));
        let reported = model.report().estimate.as_ref().unwrap().rates.classes[1].precision.unwrap();
        assert!(
            (precision - target).abs() < 0.05 && (reported - target).abs() < 0.01,
            "{precision} {reported}"
        );
    }
    assert!(moved(0.9, 0.001).unwrap_err().to_string().contains("cannot be reached"));
    for seed in 0..4 {
        let on_noise = options("target-precision=0.6 n-trees=40");
        assert!(rfms::train(&noise(seed, 500, 4, 0.2), &on_noise, &Monitor::default()).is_err());
    }
}

#[test]
fn a_cost_ratio_comes_close_to_the_least_cost_that_there_is() {
    // With classes two standard deviations apart, the best cut is 1 + ln(0.8 / (0.2 ratio)) / 2.
    let population = |seed, rows| planted(seed, rows, 1, 1, 2.0, |row| i64::from(row % 5 == 0));
    let (data, new) = (population(1, 4000), population(2, 20_000));
    let first = train(&data, "cost-ratio=4 n-trees=100");
    let second = first.with_target(Target::Cost { ratio: 1.0, prevalence: None }).unwrap();
    for (model, ratio, least) in [(&first, 4.0, 0.2538), (&second, 1.0, 0.1121)] {
        let cost = |[tnr, tpr]: [f64; 2]| 0.2 * ratio * (1.0 - tpr) + 0.8 * (1.0 - tnr);
        let costs = [recalls(model, &new), reported_recalls(model)].map(cost);
        assert!(costs.iter().all(|cost| (cost / least - 1.0).abs() < 0.15), "{costs:?}");
    }
}

#[test]
fn any_classifier_takes_a_plain_threshold() {
    let data = overlapping(300);
    let old = Model::from_bytes(include_bytes!("../data/forest-v1.rfms")).unwrap();
    assert_eq!(reloaded(&old.with_target(Target::Threshold(0.2)).unwrap()).threshold(), Some(0.2));
    let plain = train(&data, "n-trees=20 min-samples-leaf=9");
    let probabilities = plain.probabilities(Rows::Table(&data), 1, &Monitor::default()).unwrap();
    let moved = plain.with_target(Target::Threshold(0.2)).unwrap();
    for model in [moved, train(&data, "n-trees=20 min-samples-leaf=9 threshold=0.2")] {
        let labels = model.top(Rows::Table(&data), 1, 1, &Monitor::default()).unwrap();
        assert!(
            labels
                .iter()
                .zip(probabilities.chunks(2))
                .all(|(label, row)| (label.class == 1) == (row[1] > 0.2))
        );
    }
}

#[test]
fn a_threshold_that_cannot_move_says_why() {
    let refusal = |model: &Model, rate| model.with_target(Target::Tnr(rate)).unwrap_err().to_string();
    assert!(refusal(&train(&overlapping(100), "n-trees=5"), 0.9).contains("no threshold to move"));
    let tuned = train(&overlapping(100), "n-trees=20 target-tnr=0.9");
    assert!([1.0, f64::NAN].iter().all(|&rate| refusal(&tuned, rate).contains("below 1")));
    let old = Model::from_bytes(include_bytes!("../data/forest-v1.rfms")).unwrap();
    assert!(old.with_target(Target::Balanced).is_err());
}

#[test]
fn with_more_classes_a_moved_threshold_reports_its_two_rates() {
    let model = train(&planted(3, 300, 4, 2, 1.0, |row| row as i64 % 3), "n-trees=30 target-tnr=0.9");
    let moved = model.with_target(Target::Tpr(0.5)).unwrap().with_target(Target::Tnr(0.9)).unwrap();
    assert_eq!(moved.threshold(), model.threshold());
    let recall = model.report().estimate.as_ref().unwrap().rates.classes[model.positive()].recall.unwrap();
    let notes = &moved.report().notes;
    assert!(moved.report().estimate.is_none());
    assert!(notes.len() == 1 && notes[0].contains(&format!("TPR is {recall:.4}")), "{notes:?}");
}

#[test]
fn held_out_scores_follow_the_rows_and_give_the_reported_recall() {
    let weights = (0..300).map(|row| f64::from(row >= 7)).collect();
    let model = train(&overlapping(300).with_weights(weights).unwrap(), "n-trees=60 target-tnr=0.8");
    let scores = model.held_out_scores();
    assert!(scores.len() == 300 && scores.iter().enumerate().all(|(row, it)| it.is_nan() == (row < 7)));
    let found = scores.iter().step_by(5).filter(|&&score| Some(score) > model.threshold()).count();
    assert_eq!(model.report().estimate.as_ref().unwrap().rates.classes[1].recall, Some(found as f64 / 58.0));
    assert!(reloaded(&model).held_out_scores().is_empty());
}

#[test]
fn among_many_classes_the_top_guesses_are_those_of_all_probabilities() {
    let mut random = seeded(4);
    let data =
        dataset(400, 3, |row| row as i64 / 4, |row, _| (row / 4) as f64 + 9.0 * random.random::<f64>());
    let with_target = "n-trees=10 target-tnr=0.9 positive=0";
    for settings in
        ["n-trees=5", "n-trees=5 min-samples-leaf=3", with_target, "n-trees=5 calibrate=true positive=50"]
    {
        let (model, monitor) = (train(&data, settings), Monitor::default());
        let probabilities = model.probabilities(Rows::Table(&data), 1, &monitor).unwrap();
        let top = model.top(Rows::Table(&data), 8, 1, &monitor).unwrap();
        for (probabilities, top) in probabilities.chunks(100).zip(top.chunks(8)) {
            let mut expected = [Guess::default(); 8];
            model.top_of(probabilities, &mut expected).unwrap();
            assert_eq!(top, expected);
            assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9);
        }
    }
}

#[test]
fn a_default_estimate_scores_only_the_rows_that_it_needs() {
    let scored = |data: &Dataset, settings: &str| {
        let model = train(data, settings);
        let estimate = model.report().estimate.as_ref().unwrap();
        let says_so = model.report().notes.iter().any(|note| note.starts_with("The rates come from"));
        assert_eq!(says_so, estimate.unscored_rows > 0);
        (estimate.folds.unwrap(), data.rows() - estimate.unscored_rows)
    };
    let even = planted(5, 5000, 3, 3, 1.0, |row| row as i64 % 2);
    assert_eq!(scored(&even, "screen=2 n-trees=5"), (2, 2000));
    assert_eq!(scored(&even, "screen=2 n-trees=5 estimate=true"), (5, 5000));
    let rare = planted(5, 5000, 3, 3, 1.0, |row| i64::from(row % 50 == 0));
    assert_eq!(scored(&rare, "screen=2 n-trees=5"), (5, 5000));
    let people = planted(6, 12_000, 3, 3, 0.1, |row| row as i64 / 10);
    assert_eq!(scored(&people, "classifier=lda"), (1, 2000));
}
