//! Every declared option, in every job, either changes the result or is refused by name.

use crate::support::{dataset, options, planted, seeded};
use rand::RngExt;
use rand_distr::StandardNormal;
use rfms::evaluate::{ProtocolOptions, evaluate_biometric, evaluate_on, train_on_columns};
use rfms::options::OptionSpec;
use rfms::{
    Dataset, Error, EvaluateOptions, Model, Monitor, Options, Result, Rows, ScreenOptions, TrainOptions,
};

/// Most columns are noise, so that a screen's choice turns on its every detail.
const COLUMNS: usize = 20;

fn two_classes() -> Dataset<'static> {
    planted(1, 90, COLUMNS, 4, 0.8, |row| i64::from(row % 3 == 0))
}

fn people() -> Dataset<'static> {
    let mut random = seeded(2);
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    let means: Vec<f64> =
        (0..24 * COLUMNS).map(|place| if place % COLUMNS < 4 { normal() } else { 0.0 }).collect();
    dataset(120, COLUMNS, |row| row as i64 / 5, |row, column| means[row / 5 * COLUMNS + column] + normal())
}

/// Values that should make a difference. Those of most options follow from their syntax.
fn trial_values(OptionSpec { key, syntax, .. }: &OptionSpec) -> Vec<&str> {
    match key.as_str() {
        "positive" => vec!["0"],
        "class-weights" => vec!["balanced"],
        "keep" => vec!["6,7,8,9"],
        "exclude" => vec!["0,1,2,3"],
        "by" => vec!["0"],
        "max-memory" => vec!["1MB"],
        _ => syntax
            .split('|')
            .flat_map(|form| match form {
                "N" => vec!["2", "1", "30", "3", "8", "0"],
                "X" => vec!["0.3", "0.9", "0.05"],
                "auto" | "-1" => vec![],
                keyword => vec![keyword],
            })
            .collect(),
    }
}

/// `job` gives all of its result as text.
fn check_every_option<O: Options>(settings: &str, job: impl Fn(&O) -> Result<String>) {
    let usual: O = options(settings);
    let usual_result = job(&usual).unwrap();
    for spec in usual.specs() {
        let takes_effect = |&value: &&str| {
            let mut changed = usual.clone();
            if value == spec.value || changed.set(&spec.key, value).is_err() {
                return false;
            }
            match job(&changed) {
                Ok(result) => result != usual_result,
                Err(Error::Option(reason) | Error::Resources(reason) | Error::Data(reason)) => {
                    reason.contains(&spec.key)
                }
                Err(_) => false,
            }
        };
        // Threads change the speed alone.
        let is_expected = spec.key != "threads";
        assert_eq!(
            trial_values(&spec).iter().any(takes_effect),
            is_expected,
            "{} with '{settings}'",
            spec.key
        );
    }
}

/// All that a model does and reports, apart from the options that it records.
fn behaviour(model: Model, data: &Dataset) -> Result<String> {
    let predict = |()| model.probabilities(Rows::Table(data), 1, &Monitor::default());
    let (report, probabilities) = (model.report(), model.check_predicts().ok().map(predict).transpose()?);
    let decision = (model.positive(), model.threshold());
    Ok(format!("{:?}", (probabilities, decision, &report.estimate, &report.importance, model.matcher())))
}

/// Each learner, with and without a screen, on data that suits it.
fn trainings() -> Vec<(String, Dataset<'static>)> {
    let forests = ["forest", "extra-trees"].into_iter().flat_map(|kind| {
        let forest = format!("classifier={kind} n-trees=6 max-depth=3");
        [forest.clone(), format!("{forest} screen=9")].map(|settings| (settings, two_classes()))
    });
    let linear = MATCHERS.into_iter().chain(["classifier=lda rank=4"]);
    forests.chain(linear.map(|settings| (settings.into(), people()))).collect()
}

/// Shrinkage chooses a subspace, so it does nothing to a classifier that keeps every axis.
const MATCHERS: [&str; 2] =
    ["classifier=matcher", "classifier=matcher rank=4 screen=9 method=paper n-trees=8"];

#[test]
fn in_training() {
    for (settings, data) in trainings() {
        check_every_option(&settings, |options: &TrainOptions| {
            behaviour(rfms::train(&data, options, &Monitor::default())?, &data)
        });
    }
}

#[test]
fn in_training_on_given_columns() {
    for (settings, data) in trainings().into_iter().filter(|(settings, _)| !settings.contains("screen")) {
        check_every_option(&settings, |options: &TrainOptions| {
            behaviour(train_on_columns(&data, &[5, 4, 3, 2], options, &Monitor::default())?, &data)
        });
    }
}

#[test]
fn in_an_evaluation() {
    for (settings, data) in trainings().into_iter().filter(|(settings, _)| !settings.contains("matcher")) {
        check_every_option(&format!("{settings} folds=2"), |options: &EvaluateOptions| {
            Ok(format!("{:?}", rfms::evaluate(&data, options, &Monitor::default())?))
        });
    }
}

#[test]
fn in_an_evaluation_on_a_test_set() {
    let (data, test) = (two_classes(), planted(3, 200, COLUMNS, 4, 0.8, |row| row as i64 % 2));
    for columns in [None, Some(&[5, 4, 3, 2][..])] {
        check_every_option("n-trees=6 max-depth=3", |options: &TrainOptions| {
            Ok(format!("{:?}", evaluate_on(&data, columns, &test, options, &Monitor::default())?))
        });
    }
}

#[test]
fn in_a_biometric_evaluation() {
    let data = people();
    let run = |protocol: &ProtocolOptions, options: &TrainOptions| {
        Ok(format!("{:?}", evaluate_biometric(&data, protocol, options, &Monitor::default())?))
    };
    for settings in MATCHERS {
        check_every_option(settings, |options| run(&ProtocolOptions::default(), options));
    }
    check_every_option("", |protocol| run(protocol, &options("threshold-people=6")));
}

#[test]
fn in_a_screen() {
    let data = two_classes();
    for settings in ["reduced-size=4 n-trees=16", "reduced-size=4 n-trees=16 method=paper"] {
        check_every_option(settings, |options: &ScreenOptions| {
            Ok(format!("{:?}", rfms::screen(&data, options, &Monitor::default())?))
        });
    }
}

#[test]
fn options_that_the_data_or_another_option_makes_idle_are_refused() {
    let refusal = |data: &Dataset, settings| match rfms::train(data, &options(settings), &Monitor::default())
    {
        Err(Error::Option(reason)) => reason,
        other => panic!("{settings} gave {:?}", other.map(|model| model.report().clone())),
    };
    assert_eq!(refusal(&people(), "smoothing=5"), "smoothing is for two classes, and there are 24");
    assert!(
        refusal(&two_classes(), "sampling=balanced class-weights=1=3").starts_with("class-weights cannot")
    );
    assert!(
        refusal(&two_classes().select_columns(&[0, 1]).unwrap(), "exclude=0,1")
            .starts_with("exclude leaves no column")
    );
    let rare = planted(1, 1000, 3, 1, 1.0, |row| i64::from(row < 20));
    assert!(refusal(&rare, "class-weights=balanced permutation-importance=true").contains("class '1'"));
}

#[test]
fn partial_sampling_is_obeyed_where_a_screen_would_cap_its_draws() {
    let data = planted(4, 12_000, 4, 2, 0.5, |row| row as i64 % 2);
    let [less, more] = [0.5, 0.9].map(|share| {
        let settings = format!("reduced-size=2 n-trees=8 partial-sampling={share}");
        rfms::screen(&data, &options(&settings), &Monitor::default()).unwrap().rounds
    });
    assert_ne!(less, more);
}

#[test]
fn a_model_records_the_options_of_its_own_learner() {
    let keys = |settings| {
        let model = rfms::train(&people(), &options(settings), &Monitor::default()).unwrap();
        let has = |key: &str| model.report().options.iter().any(|(known, _)| known == key);
        ["rank", "sampling", "n-trees", "method"].map(has)
    };
    assert_eq!(keys(""), [false, true, true, false]);
    assert_eq!(keys(MATCHERS[0]), [true, false, false, false]);
    assert_eq!(keys(MATCHERS[1]), [true, false, true, true]);
}
