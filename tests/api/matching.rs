//! Rates on new people, and what unusual, mixed and forged rows do to them.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rfms::matcher::{Gallery, GalleryOptions, Matcher, Reason};
use rfms::{Dataset, Error, Monitor};

use crate::matcher_support::{dataset, fit, matrix, normals, share};
use crate::support::options;

/// A take that nobody is enrolled from.
const FRESH: usize = 1000;
const NEW: usize = 10_000;

/// A person has a standard normal mean in each column, and each row adds normal `noise`.
fn gaussian(person: usize, take: usize, columns: usize, noise: f64) -> Vec<f64> {
    normals(person)
        .zip(normals((person + 1) << 20 | take))
        .take(columns)
        .map(|(own, it)| own + noise * it)
        .collect()
}

fn embedding(person: usize, take: usize) -> Vec<f64> {
    gaussian(person, take, 64, 1.0)
}

/// Skewed durations in milliseconds. Neighbouring columns are strongly correlated.
fn typing(person: usize, take: usize) -> Vec<f64> {
    let hidden = gaussian(person, take, 25, 0.8);
    (0..24).map(|column| 100.0 * (0.3 * hidden[column / 3 * 3] + 0.08 * hidden[column + 1]).exp()).collect()
}

static EMBEDDINGS: LazyLock<Arc<Matcher>> = LazyLock::new(|| trained(&dataset(0..300, 4, embedding)));
static TYPING: LazyLock<Arc<Matcher>> = LazyLock::new(|| trained(&dataset(0..300, 10, typing)));

fn trained(data: &Dataset) -> Arc<Matcher> {
    Arc::new(fit(data).unwrap())
}

type Row<'a> = &'a dyn Fn(usize, usize) -> Vec<f64>;

fn takes(row: Row, person: usize, takes: Range<usize>) -> rfms::Matrix<'static> {
    matrix(&takes.map(|take| row(NEW + person, take)).collect::<Vec<_>>())
}

/// New people under their numbers, at an FMR of 1%.
fn enrolled(matcher: &Arc<Matcher>, row: Row, people: usize, rows: usize) -> Gallery {
    let gallery = Gallery::new(matcher.clone(), &options("target-fmr=0.01")).unwrap();
    for person in 0..people {
        gallery.enrol(&person.to_string(), &takes(row, person, 0..rows)).unwrap();
    }
    gallery
}

/// The FMR and the FNMR of attempts of so many rows.
fn rates(gallery: &Gallery, row: Row, rows: usize) -> (f64, f64) {
    let (people, mut false_matches, mut misses) = (gallery.len(), 0, 0);
    for person in 0..people {
        let attempt = takes(row, person, FRESH..FRESH + rows);
        let own = gallery.verify_rows(&person.to_string(), &attempt).unwrap();
        let everyone = gallery.nearest_rows(&attempt, people).unwrap().candidates;
        let matches = everyone
            .iter()
            .filter(|it| it.decision.score >= own.threshold.score && own.reason != Reason::Unusual);
        false_matches += matches.filter(|it| it.id != person.to_string()).count();
        misses += usize::from(!own.accepted);
    }
    (false_matches as f64 / (people * (people - 1)) as f64, misses as f64 / people as f64)
}

#[test]
fn unusual_rows_neither_match_nor_enrol() {
    let gallery = enrolled(&EMBEDDINGS, &embedding, 50, 3);
    let own = embedding(NEW, FRESH);
    let changed =
        |change: &dyn Fn(usize, f64) -> f64| own.iter().enumerate().map(|(at, &it)| change(at, it)).collect();
    let unusual: [Vec<f64>; 6] = [
        vec![0.0; 64],
        vec![1.5; 64],
        changed(&|_, value| value * 0.001),
        changed(&|_, value| value * 1000.0),
        changed(&|_, value| value + 100.0),
        changed(&|column, value| if column < 40 { f64::NAN } else { value }),
    ];
    for row in unusual {
        for id in gallery.ids().unwrap() {
            let decision = gallery.verify(&id, &row).unwrap();
            assert!(
                decision.reason == Reason::Unusual
                    && !decision.accepted
                    && decision.score < decision.threshold.score
            );
        }
        let rows = matrix(&[row.clone(), row.clone(), row]);
        let search = gallery.identify_rows(&rows, 5).unwrap();
        assert!(search.is_unusual && search.candidates.is_empty());
        for refusal in [
            gallery.enrol("new", &rows).err(),
            gallery.add_rows("0", &rows).err(),
            gallery.make_template(&rows).err(),
        ] {
            assert!(
                matches!(refusal, Some(Error::Data(reason)) if reason.starts_with("row 1 of 3 is unlike"))
            );
        }
    }
    assert_eq!((gallery.len(), gallery.rows("0").unwrap()), (50, 3));
}

#[test]
fn a_few_missing_or_impossible_values_are_no_evidence() {
    for lost in [f64::NAN, f64::INFINITY, -1e9] {
        let gappy = |person, take| [vec![lost; 8], embedding(person, take).split_off(8)].concat();
        let (fmr, fnmr) = rates(&enrolled(&EMBEDDINGS, &gappy, 100, 3), &gappy, 1);
        assert!(fmr < 0.015 && fnmr < 0.05, "{fmr} {fnmr}");
    }
}

#[test]
fn a_stuck_column_lets_no_stranger_in() {
    let (_, usual_fnmr) = rates(&enrolled(&TYPING, &typing, 100, 5), &typing, 1);
    // The last three are possible values, which only the other columns or their repetition give away.
    type Fault = fn(f64) -> f64;
    let faults: [(Fault, usize); 7] = [
        (|_| 0.0, 1),
        (|_| -999.0, 5),
        (|it| it / 1000.0, 5),
        (|it| it * 1000.0, 2),
        (|_| 450.0, 2),
        (|_| 40.0, 5),
        (|_| 250.0, 5),
    ];
    for (case, (fault, rows)) in faults.into_iter().enumerate() {
        let stuck = |person, take| {
            let mut row = typing(person, take);
            row[4] = fault(row[4]);
            row
        };
        let (fmr, fnmr) = rates(&enrolled(&TYPING, &stuck, 100, rows), &stuck, 1);
        assert!(fmr < 0.02, "case {case}: {fmr}");
        assert!(
            !(1..3).contains(&case) || fnmr < usual_fnmr + 0.1,
            "case {case}: {fnmr} against {usual_fnmr}"
        );
    }
}

#[test]
fn durations_at_a_fifth_of_their_size_are_unusual() {
    let gallery = enrolled(&TYPING, &typing, 1, 5);
    for person in 0..20 {
        let row = Vec::from_iter(typing(NEW + person, FRESH).iter().map(|it| it / 5.0));
        assert_eq!(gallery.verify("0", &row).unwrap().reason, Reason::Unusual);
    }
}

#[test]
fn copies_of_training_rows_leave_the_false_match_rate() {
    let data = dataset(0..100, 8, |person, take| typing(person, take / 4));
    let model = trained(&data);
    let (fmr, _) = rates(&enrolled(&model, &typing, 100, 5), &typing, 1);
    assert!(fmr < 0.02, "{fmr}");
}

#[test]
fn rows_with_the_gaps_of_the_training_rows_are_matched() {
    let gappy = |person: usize, take: usize| {
        let holes = normals(!(person << 20 | take));
        embedding(person, take)
            .into_iter()
            .zip(holes)
            .map(|(it, hole)| if hole > 0.5 { f64::NAN } else { it })
            .collect()
    };
    let (fmr, fnmr) = rates(&enrolled(&trained(&dataset(0..200, 5, gappy)), &gappy, 120, 4), &gappy, 1);
    assert!((0.004..0.02).contains(&fmr) && fnmr < 0.15, "{fmr} {fnmr}");
}

#[test]
fn more_columns_than_rows_keep_the_rate() {
    let unit = |person, take| {
        let row = gaussian(person, take, 160, 0.3);
        let length = row.iter().map(|it| it * it).sum::<f64>().sqrt();
        row.into_iter().map(|it| it / length).collect()
    };
    let (fmr, fnmr) = rates(&enrolled(&trained(&dataset(0..40, 4, unit)), &unit, 100, 3), &unit, 1);
    assert!(fmr < 0.015 && fnmr == 0.0, "{fmr} {fnmr}");
}

#[test]
fn few_people_are_safe_and_still_accept_owners() {
    for people in [2, 4, 8, 16] {
        let clear = |person, take| gaussian(person, take, 48, 0.5);
        let (fmr, fnmr) =
            rates(&enrolled(&trained(&dataset(0..people, 10, clear)), &clear, 60, 4), &clear, 1);
        assert!(fmr < 0.02 && fnmr < 0.2, "{people} people: {fmr} {fnmr}");
    }
}

#[test]
fn thresholds_hold_after_a_screen_of_mostly_noise() {
    let wide = |person, take| {
        [gaussian(person, take, 4, 1.0), normals(!(person << 20 | take)).take(500).collect()].concat()
    };
    let settings = options("classifier=matcher screen=40 estimate=false n-trees=24");
    let model = rfms::train(&dataset(0..100, 3, wide), &settings, &Monitor::default()).unwrap();
    let kept = |person, take| {
        let row = wide(person, take);
        model.inputs().columns().iter().map(|&column| row[column]).collect()
    };
    let (fmr, _) = rates(&enrolled(model.matcher().unwrap(), &kept, 120, 3), &kept, 1);
    assert!(fmr < 0.02, "{fmr}");
}

#[test]
fn training_needs_a_person_who_varies() {
    for data in [dataset(0..30, 1, embedding), dataset(0..30, 4, |person, _| embedding(person, 0))] {
        assert!(fit(&data).unwrap_err().to_string().starts_with("nothing shows how a person varies"));
    }
}

#[test]
fn more_probe_rows_reject_fewer_owners_at_the_same_rate() {
    let gallery = enrolled(&TYPING, &typing, 150, 5);
    let found = [1, 3, 8, 40].map(|rows| rates(&gallery, &typing, rows));
    assert!(found.iter().all(|(fmr, _)| *fmr < 0.02), "{found:?}");
    assert!(found[2].1 < found[0].1 / 3.0 && found[1].1 < found[0].1, "{found:?}");

    let one = typing(NEW, FRESH);
    let with_a_blank = matrix(&[one.clone(), vec![0.0; 24], one.clone()]);
    assert_eq!(
        gallery.verify_rows("0", &with_a_blank).unwrap(),
        gallery.verify_rows("0", &matrix(&[one.clone(), one])).unwrap()
    );
}

#[test]
fn top_only_cuts_the_list() {
    let gallery = Gallery::new(TYPING.clone(), &options("target-fpir=0.5")).unwrap();
    for person in 0..60 {
        gallery.enrol(&person.to_string(), &takes(&typing, person, 0..[1, 10][person % 2])).unwrap();
    }
    let mut passed_over = 0;
    for trial in 0..3000 {
        let probe = typing(NEW + trial % 200, FRESH + trial);
        let mut accepted = gallery.nearest(&probe, 60).unwrap();
        passed_over +=
            usize::from(!accepted[0].decision.accepted && accepted.iter().any(|it| it.decision.accepted));
        accepted.retain(|it| it.decision.accepted);
        for top in [1, 2] {
            assert_eq!(gallery.identify(&probe, top).unwrap(), accepted[..top.min(accepted.len())]);
        }
    }
    assert!(passed_over > 0);
}

#[test]
fn enrolment_names_another_persons_rows() {
    let gallery = enrolled(&EMBEDDINGS, &embedding, 1, 5);
    let names_them = |person: usize| {
        let rows = [0, 1, 0, 0, 1, 1, 0]
            .iter()
            .zip(0..)
            .map(|(other, take)| embedding(NEW + 2 * person + other, take));
        gallery.agreement(None, &matrix(&Vec::from_iter(rows))).unwrap().odd_rows == [1, 4, 5]
    };
    assert!(share(50, names_them) > 0.8);
    let own = |person| gallery.agreement(None, &takes(&embedding, person, 0..7)).unwrap();
    assert!(
        share(50, |person| own(person).share == 1.0) > 0.9 && (0.8..1.2).contains(&own(3).spread.unwrap())
    );
    let later = matrix(&[embedding(NEW, FRESH), embedding(NEW + 1, FRESH)]);
    assert_eq!(gallery.agreement(Some("0"), &later).unwrap().odd_rows, [1]);
}

#[test]
fn older_rows_fade_in_a_gallery_and_outside_it() {
    let [gallery, steady] = [(); 2].map(|()| enrolled(&EMBEDDINGS, &embedding, 1, 20));
    let mut template = gallery.export_template("0").unwrap();
    for take in 0..12 {
        let changed = takes(&embedding, 1, take..take + 1);
        template = gallery.update_template(&template, &changed, 2.0).unwrap();
        gallery.update("0", &changed, 2.0).unwrap();
        steady.add_rows("0", &changed).unwrap();
    }
    assert_eq!(template, gallery.export_template("0").unwrap());
    let accepts = |gallery: &Gallery| {
        [0, 1].map(|person| gallery.verify("0", &embedding(NEW + person, FRESH)).unwrap().accepted)
    };
    assert!(accepts(&gallery) == [false, true] && accepts(&steady)[0] && gallery.rows("0").unwrap() == 32);
    assert!(
        [0.0, -1.0, f64::NAN]
            .into_iter()
            .all(|it| gallery.update("0", &takes(&embedding, 0, 0..1), it).is_err())
    );
}

/// Takes from 6 on are forgeries: they copy the person well, but for four columns that all forgers overdo.
fn signature(person: usize, take: usize) -> Vec<f64> {
    let mut row = gaussian(person, take, 32, 0.4);
    if (6..FRESH).contains(&take) {
        row[..4].iter_mut().for_each(|value| *value += 1.0);
    }
    row
}

#[test]
fn forgeries_never_count_as_their_victim_and_are_rejected() {
    let marked =
        dataset(0..60, 10, signature).with_forged((0..600).map(|row| row % 10 >= 6).collect()).unwrap();
    let (wary, trusting) = (trained(&marked), trained(&dataset(0..60, 6, signature)));
    assert_eq!(wary.fingerprint(), trusting.fingerprint());
    let screened = |data: &Dataset| {
        rfms::screen(data, &options("reduced-size=5 n-trees=16"), &Monitor::default()).unwrap()
    };
    assert_eq!(screened(&marked).columns(), screened(&dataset(0..60, 6, signature)).columns());

    let [wary, trusting] = [wary, trusting].map(|matcher| enrolled(&matcher, &signature, 200, 5));
    let reason = |gallery: &Gallery, person: usize, take| {
        gallery.verify(&person.to_string(), &signature(NEW + person, take)).unwrap().reason
    };
    let accepted = |gallery, take| share(200, |person| reason(gallery, person, take) == Reason::Accepted);
    let found = [accepted(&trusting, 7), accepted(&wary, FRESH)];
    assert!(found[0] > 0.5 && found[1] > 0.9, "{found:?}");
    assert!(
        (0.02..0.2).contains(&accepted(&wary, 7))
            && share(200, |it| reason(&wary, it, 7) == Reason::Forgery) > 0.7
    );
    assert!(share(200, |person| !wary.identify(&signature(NEW + person, 7), 1).unwrap().is_empty()) < 0.2);

    let lax: GalleryOptions = options("target-forgery-rate=0.5");
    wary.set_options(&lax).unwrap();
    let reloaded = Gallery::from_bytes(wary.matcher().clone(), &wary.to_bytes().unwrap()).unwrap();
    assert!((0.3..0.7).contains(&accepted(&reloaded, 7)));
    assert!(matches!(trusting.set_options(&lax), Err(Error::Option(_))));
    let one_victim =
        dataset(0..60, 7, signature).with_forged((0..420).map(|row| row == 6).collect()).unwrap();
    assert!(fit(&one_victim).unwrap_err().to_string().contains("at least 4 people"));
}

#[test]
fn ids_that_look_alike_are_one_person() {
    let gallery = enrolled(&EMBEDDINGS, &embedding, 0, 0);
    let rows = takes(&embedding, 0, 0..3);
    gallery.enrol("Zoe\u{308} ", &rows).unwrap();
    assert!(matches!(gallery.enrol("Zo\u{eb}", &rows), Err(Error::IdInUse(_))));
    assert!(matches!(gallery.remove("Zoe"), Err(Error::UnknownId(_))));
    assert!(
        gallery.ids().unwrap() == ["Zo\u{eb}"] && gallery.remove("Zoe\u{308}").is_ok() && gallery.is_empty()
    );
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_matchers_file() {
    use std::os::unix::fs::PermissionsExt;
    let settings = options("classifier=matcher estimate=false");
    let model = rfms::train(&dataset(0..5, 3, typing), &settings, &Monitor::default()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("matcher")).unwrap();
    assert_eq!(folder.path().join("matcher").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
