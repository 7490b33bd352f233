//! A gallery in service: other devices, updates, explanations, adapting and converting.

use std::sync::{Arc, LazyLock};

use rfms::evaluate::evaluate_biometric;
use rfms::matcher::{Gallery, Matcher, Reason};
use rfms::{Dataset, Error, Labels, Model, Monitor, Result};

use crate::matcher_support::{dataset, matrix, normals, share};
use crate::new_people::*;
use crate::support::options;

fn usual(person: usize, take: usize) -> Vec<f64> {
    gaussian(person, take, 32, 0.8)
}

/// Another device adds its own offset to each column, so that everyone looks alike.
fn shifted(person: usize, take: usize) -> Vec<f64> {
    usual(person, take).into_iter().zip(normals(999_999)).map(|(value, offset)| value + offset).collect()
}

fn train(data: &Dataset, settings: &str) -> Model {
    rfms::train(data, &options(&format!("classifier=matcher {settings}")), &Monitor::default()).unwrap()
}

static MODEL: LazyLock<Model> = LazyLock::new(|| train(&dataset(0..400, 8, usual), ""));

fn strict(matcher: &Arc<Matcher>, row: Row, people: usize) -> Gallery {
    let gallery = enrolled(matcher, row, people, 5);
    gallery.set_options(&Default::default()).unwrap();
    gallery
}

fn gallery(row: Row, people: usize) -> Gallery {
    strict(MODEL.matcher().unwrap(), row, people)
}

/// The share of strangers' claims that end for each of these reasons.
fn strangers(gallery: &Gallery, row: Row, reasons: &[Reason]) -> f64 {
    let claim = |trial: usize| gallery.verify(&(trial % gallery.len()).to_string(), &row(2 * NEW + trial, 0));
    share(10_000, |trial| reasons.contains(&claim(trial).unwrap().reason))
}

#[test]
fn another_device_is_reported_and_bounded() {
    for (people, most) in [(30, 0.01), (100, 0.01), (1500, 0.004)] {
        let gallery = gallery(&shifted, people);
        let (implied, unbounded) =
            (gallery.implied_fmr(), strangers(&gallery, &shifted, &[Reason::Accepted, Reason::Cohort]));
        let ratio = implied.fmr.unwrap() / unbounded;
        assert!(
            unbounded > 0.05 && implied.is_far_above && (0.5..2.0).contains(&ratio),
            "{implied:?} {unbounded}"
        );
        assert!(gallery.duplicates(0.1, 1, &Monitor::default()).unwrap_err().to_string().contains("adapt"));
        let fmr = strangers(&gallery, &shifted, &[Reason::Accepted]);
        let fpir =
            share(1000, |trial| !gallery.identify(&shifted(2 * NEW + trial, 0), 1).unwrap().is_empty());
        let owners =
            share(30, |it| gallery.verify(&it.to_string(), &shifted(NEW + it, FRESH)).unwrap().accepted);
        assert!(fmr <= most && fpir < 0.05 && owners > 0.5, "{people} people: {fmr} {fpir} {owners}");
    }
}

#[test]
fn the_bound_costs_little_on_the_same_device_and_lets_a_second_id_in() {
    for people in [15, 100, 1500] {
        let gallery = gallery(&usual, people);
        gallery.enrol("twin", &takes(&usual, 0, 5..10)).unwrap();
        let reason =
            |id: &str, person, take| gallery.verify(id, &usual(NEW + person, FRESH + take)).unwrap().reason;
        assert!(
            share(600, |at| reason(&(at % people).to_string(), at % people, at) == Reason::Cohort) <= 0.01
        );
        assert!(
            ["0", "twin"].iter().all(|id| share(50, |take| reason(id, 0, take) == Reason::Accepted) > 0.9)
        );
        assert!(!gallery.implied_fmr().is_far_above);
    }
    assert_eq!(gallery(&usual, 1).implied_fmr().fmr, None);
}

#[test]
fn columns_that_are_nearly_stuck_are_bounded_too() {
    let stuck = |person: usize, take: usize| {
        let jitter = normals(!(person << 20 | take)).take(9).map(|jitter| 3.0 + 0.03 * jitter);
        Vec::from_iter(jitter.chain(usual(person, take).split_off(9)))
    };
    assert!(strangers(&gallery(&stuck, 300), &stuck, &[Reason::Accepted]) <= 0.01);
}

#[test]
fn an_evaluation_gives_the_rates_of_a_tight_subgroup() {
    let row = |person: usize, take: usize| {
        let (own, is_tight) = (gaussian(person, take, 16, 0.5), person.is_multiple_of(10));
        let noise = normals(!(person << 20 | take));
        let tight = own.iter().zip(noise).map(|(own, noise)| 1.5 + 0.3 * own + 0.48 * noise);
        [if is_tight { tight.collect() } else { own }, vec![f64::from(is_tight)]].concat()
    };
    let evaluate = |by| {
        evaluate_biometric(&dataset(0..400, 6, row), &options(by), &Default::default(), &Monitor::default())
    };
    let found = evaluate("by=16").unwrap();
    let [others, tight] = &found.subgroups[..] else { panic!("{:?}", found.subgroups) };
    assert!(tight.name == "1" && others.people + tight.people == 200);
    assert!(
        tight.fmr.unwrap() > 10.0 * found.fmr && others.fmr.unwrap() < found.fmr,
        "{tight:?} {}",
        found.fmr
    );
    assert!(evaluate("by=3").unwrap_err().to_string().contains("several values"));
}

#[test]
fn somebody_elses_rows_do_not_take_an_account_over() {
    let gallery = gallery(&usual, 20);
    let (before, template) = (gallery.to_bytes().unwrap(), gallery.export_template("0").unwrap());
    for rows in (1..20).flat_map(|other| [takes(&usual, other, 9..59), takes(&usual, other, 9..12)]) {
        for refusal in
            [gallery.add_rows("0", &rows).err(), gallery.update_template(&template, &rows, 5.0).err()]
        {
            assert!(
                matches!(refusal, Some(Error::Data(cause)) if cause.contains("more likely somebody else's"))
            );
        }
    }
    assert_eq!(gallery.to_bytes().unwrap(), before);

    for id in ["0", "new"] {
        gallery.replace(id, &takes(&usual, 50, 0..3)).unwrap();
        let accepts = [0, 50].map(|person| gallery.verify(id, &usual(NEW + person, FRESH)).unwrap().accepted);
        assert!(accepts == [false, true] && gallery.rows(id).unwrap() == 3);
    }
}

#[test]
fn the_bound_guards_updates_on_another_device() {
    let gallery = gallery(&shifted, 200);
    let is_taken = |owner: usize, person: usize| {
        let template = gallery.export_template(&owner.to_string()).unwrap();
        gallery.update_template(&template, &takes(&shifted, person, 9..19), 5.0).is_ok()
    };
    assert!(
        share(1000, |it| is_taken(it % 200, 5000 + it)) < 0.02 && share(200, |it| is_taken(it, it)) > 0.95
    );
}

#[test]
fn an_explanation_is_what_the_score_would_lose_without_each_column() {
    let narrow = |person, take| gaussian(person, take, 8, 0.3);
    let gallery = strict(&trained(&dataset(0..300, 6, narrow)), &narrow, 1);
    let explain = |row: &[f64]| gallery.explain("0", &matrix(&[row.to_vec()])).unwrap();
    let mut probe = narrow(NEW, FRESH);
    probe[5] -= 1.5_f64.copysign(probe[5]);
    let ratios = explain(&probe);
    assert!((0..8).all(|column| column == 5 || ratios[column] > ratios[5] + 2.0), "{ratios:?}");
    for (column, ratio) in ratios.into_iter().enumerate() {
        let mut without = probe.clone();
        without[column] = f64::NAN;
        let lost = gallery.verify("0", &probe).unwrap().score - gallery.verify("0", &without).unwrap().score;
        assert!((lost - ratio).abs() < 0.3 && explain(&without)[column] == 0.0, "{lost} against {ratio}");
    }

    let with_a_blank = matrix(&[narrow(NEW, 7), vec![0.0; 8], narrow(NEW, 8)]);
    assert!(gallery.explain("0", &with_a_blank).unwrap().iter().all(|ratio| ratio.is_finite()));

    probe[..3].fill(1e6);
    assert_eq!(gallery.verify("0", &probe).unwrap().reason, Reason::Unusual);
    assert_eq!(explain(&probe).iter().position(|ratio| ratio.is_finite()), Some(3));
}

fn adapted(model: &Model, field: &Dataset) -> Result<Model> {
    model.adapted(field, &Default::default(), &Monitor::default())
}

#[test]
fn an_adapted_matcher_has_the_old_rates_on_the_new_device() {
    let (_, before) = rates(&gallery(&usual, 200), &usual, 1);
    let labelled = dataset(5000..5100, 8, shifted);
    let unlabelled =
        Dataset::new(matrix(&Vec::from_iter((0..800).map(|row| shifted(5000 + row / 8, row))))).unwrap();
    for (field, people) in [(&unlabelled, 0), (&labelled, 100)] {
        let model = Model::from_bytes(&adapted(&MODEL, field).unwrap().to_bytes().unwrap()).unwrap();
        let gallery = strict(model.matcher().unwrap(), &shifted, 200);
        let (fmr, fnmr) = rates(&gallery, &shifted, 1);
        assert!(fmr < 0.0025 && fnmr < before + 0.03 && !gallery.implied_fmr().is_far_above, "{fmr} {fnmr}");
        assert_eq!(gallery.verify_threshold(5).unwrap().people, people);
    }
    assert!(adapted(&MODEL, &dataset(0..5, 8, shifted)).unwrap_err().to_string().contains("100 rows"));
    let empty = dataset(0..50, 8, |person, take| [vec![f64::NAN], usual(person, take).split_off(1)].concat());
    assert!(
        adapted(&MODEL, &empty)
            .unwrap_err()
            .to_string()
            .starts_with("column 0 (counted from 0) has no value")
    );
    assert!(adapted(&MODEL, &dataset(0..5, 40, shifted)).unwrap_err().to_string().contains("20 people"));
}

#[test]
fn labels_teach_an_adapted_matcher_a_new_nuisance() {
    let disturbed = |person: usize, take: usize| {
        let nuisance = 1.5 * normals(!(person << 20 | take)).next().unwrap();
        Vec::from_iter(usual(person, take).into_iter().map(|value| value + nuisance))
    };
    let model = adapted(&MODEL, &dataset(5000..5150, 8, disturbed)).unwrap();
    let (fmr, fnmr) = rates(&strict(model.matcher().unwrap(), &disturbed, 200), &disturbed, 1);
    assert!(fmr < 0.0025 && fnmr < 0.1, "{fmr} {fnmr}");
}

fn convert(gallery: &Gallery, model: &Model, rows: &Dataset) -> Result<(Gallery, rfms::matcher::Conversion)> {
    gallery.converted(model.matcher().unwrap().clone(), rows, 0, &Monitor::default())
}

#[test]
fn converted_templates_are_as_good_as_new_ones() {
    let weak = |person, take| gaussian(person, take, 32, 1.2);
    let (rows, old) = (dataset(0..400, 8, weak), train(&dataset(0..40, 8, weak), ""));
    let (new, gallery) = (train(&rows, ""), enrolled(old.matcher().unwrap(), &weak, 200, 5));
    let background = dataset(0..20, 8, weak);
    gallery
        .enrol_with_forest(
            "trees",
            &takes(&weak, 900, 0..9),
            &background,
            &options("n-trees=5"),
            &Default::default(),
            &Monitor::default(),
        )
        .unwrap();
    let (converted, found) = convert(&gallery, &new, &rows).unwrap();
    assert!(
        found.lost_forests == ["trees"] && found.rates.converted_eer < 1.05 * found.rates.enrolled_again_eer,
        "{found:?}"
    );
    assert_eq!((converted.ids().unwrap(), converted.options()), (gallery.ids().unwrap(), gallery.options()));
    converted.remove("trees").unwrap();
    let [(fmr, fnmr), (_, again)] =
        [converted, enrolled(new.matcher().unwrap(), &weak, 200, 5)].map(|it| rates(&it, &weak, 1));
    assert!(fmr < 0.015 && fnmr < again + 0.02, "{fmr}; {fnmr} against {again}");
}

#[test]
fn a_conversion_that_would_do_harm_is_refused() {
    let (rows, gallery) = (dataset(0..400, 8, usual), gallery(&usual, 5));
    let refusal = |model, rows: &Dataset| convert(&gallery, model, rows).err().unwrap().to_string();
    let of_few_columns = train(&rows, "screen=6 n-trees=8");
    assert!(refusal(&of_few_columns, &rows).contains("worse than the old ones"));
    assert!(refusal(&MODEL, &dataset(0..5, 8, usual)).contains("at least 12 people"));
    assert!(refusal(&MODEL, &rows.select_columns(&[0, 1]).unwrap()).contains("2 columns"));
    let one_each = Labels::from_integers(&Vec::from_iter(0..3200)).unwrap();
    assert!(refusal(&MODEL, &rows.with_labels(one_each).unwrap()).contains("two rows or more"));
}
