//! Enrolling, verifying and identifying people whom the matcher never saw.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use crate::matcher_support::{COLUMNS, dataset, fit, matrix, row, share};
use rfms::forest::ForestOptions;
use rfms::matcher::{Gallery, GalleryOptions, Matcher};
use rfms::options::RunOptions;
use rfms::{Dataset, Error, Matrix, Monitor, Order};

/// A take that nobody is enrolled from.
const FRESH: usize = 1000;

static MATCHER: LazyLock<Arc<Matcher>> =
    LazyLock::new(|| Arc::new(fit(&dataset(50_000..52_400, 5, row)).unwrap()));

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn takes(person: usize, takes: Range<usize>) -> Matrix<'static> {
    matrix(&takes.map(|take| row(person, take)).collect::<Vec<_>>())
}

/// People enrolled under their numbers, each from `rows(person)` rows.
fn gallery(people: usize, rows: impl Fn(usize) -> usize) -> Gallery {
    let gallery = Gallery::new(MATCHER.clone(), &GalleryOptions::default()).unwrap();
    (0..people)
        .for_each(|person| gallery.enrol(&person.to_string(), &takes(person, 0..rows(person))).unwrap());
    gallery
}

#[test]
fn strangers_are_accepted_at_the_target_rates() {
    for (people, rows) in [(300, 1), (1000, 4), (200, 40)] {
        let gallery = gallery(people, |_| rows);
        let stranger = |trial: usize| row(100_000 + trial, 0);
        let fmr = share(60_000, |trial| {
            gallery.verify(&(trial % people).to_string(), &stranger(trial)).unwrap().accepted
        });
        let fpir = share(8000, |trial| !gallery.identify(&stranger(trial), 1).unwrap().is_empty());
        assert!((0.0005..0.002).contains(&fmr), "FMR {fmr} from {rows} rows");
        assert!((0.004..0.02).contains(&fpir), "FPIR {fpir} from {rows} rows");
    }
}

#[test]
fn enrolled_people_are_recognised() {
    let gallery = gallery(200, |_| 5);
    assert!(
        share(200, |person| gallery.verify(&person.to_string(), &row(person, FRESH)).unwrap().accepted)
            > 0.97
    );
    let is_named = |person: usize| {
        gallery
            .identify(&row(person, FRESH), 3)
            .unwrap()
            .first()
            .is_some_and(|best| best.id == person.to_string())
    };
    assert!(share(200, is_named) > 0.9);
}

#[test]
fn thresholds_follow_the_rate_and_admit_too_few_people() {
    let gallery = gallery(100, |_| 1);
    let (one, many) = (gallery.verify_threshold(3).unwrap(), gallery.identify_threshold(3).unwrap());
    assert!(one.is_measured() && many.score > one.score);
    assert_eq!((one.people, one.people_needed), (2000, 135));
    gallery.set_options(&GalleryOptions { target_fmr: 1e-9, ..GalleryOptions::default() }).unwrap();
    let strict = gallery.verify("0", &row(0, FRESH)).unwrap().threshold;
    assert!(!strict.is_measured() && strict.score > many.score);
    assert!(gallery.set_options(&GalleryOptions { target_fmr: 0.0, ..GalleryOptions::default() }).is_err());

    let unmeasured = fit(&dataset(0..3, 5, row)).unwrap().threshold(1e-3, 3).unwrap();
    assert!(!unmeasured.is_measured() && unmeasured.score as f32 >= 1e3_f32.ln() - f32::EPSILON * 8.0);
}

#[test]
fn a_matcher_of_few_people_accepts_the_right_ones_at_the_default_rate() {
    for training_people in [20, 40, 100] {
        let rates = |draw: usize| {
            let first = 1000 * (draw + 1);
            let matcher = Arc::new(fit(&dataset(first..first + training_people, 16, row)).unwrap());
            let gallery = Gallery::new(matcher, &GalleryOptions::default()).unwrap();
            (0..100).for_each(|person| gallery.enrol(&person.to_string(), &takes(person, 0..8)).unwrap());
            let accepts = |claim: usize, person: usize| {
                gallery.verify(&claim.to_string(), &row(person, FRESH)).unwrap().accepted
            };
            [
                share(100, |person| accepts(person, person)),
                share(10_000, |pair| accepts(pair % 100, 100 + 100 * draw + pair / 100)),
            ]
        };
        // The target is the rate to expect, over the choice of training people.
        const DRAWS: usize = 20;
        let found: [_; DRAWS] = std::array::from_fn(rates);
        let [owners, fmr] = [0, 1].map(|rate| found.iter().map(|it| it[rate]).sum::<f64>() / DRAWS as f64);
        let squares = found.iter().map(|it| (it[1] - fmr).powi(2)).sum::<f64>();
        let standard_error = (squares / (DRAWS * (DRAWS - 1)) as f64).sqrt();
        assert!(
            owners > 0.7 && fmr <= 0.001 + 2.0 * standard_error,
            "{found:?} from {training_people} people"
        );
    }
}

#[test]
fn a_matcher_that_learnt_nothing_accepts_hardly_anybody() {
    let noise = |person: usize, take: usize| row(0, 2 * person + take);
    let gallery =
        Gallery::new(Arc::new(fit(&dataset(0..400, 2, noise)).unwrap()), &GalleryOptions::default());
    let gallery = gallery.unwrap();
    gallery.enrol("a", &matrix(&[noise(500, 0)])).unwrap();
    assert!(share(1000, |person| gallery.verify("a", &noise(1000 + person, 0)).unwrap().accepted) < 0.005);
}

#[test]
fn a_search_equals_verifying_everyone_after_any_changes() {
    let gallery = gallery(150, |person| 1 + person % 37);
    (0..150).step_by(4).for_each(|person| gallery.remove(&person.to_string()).unwrap());
    (1..150)
        .step_by(8)
        .for_each(|person| gallery.add_rows(&person.to_string(), &takes(person, 50..53)).unwrap());
    gallery.import_template("twin", &gallery.export_template("2").unwrap()).unwrap();
    for person in 0..200 {
        let probe = row(person, FRESH);
        let score = |id: String| (gallery.verify(&id, &probe).unwrap().score, id);
        let mut everyone: Vec<_> = gallery.ids().unwrap().into_iter().map(score).collect();
        everyone.sort_by(|a, b| b.0.total_cmp(&a.0));
        for count in [1, 7, usize::MAX] {
            let found = gallery.nearest(&probe, count).unwrap();
            let found: Vec<_> = found.into_iter().map(|found| (found.decision.score, found.id)).collect();
            assert_eq!(found, everyone[..count.min(everyone.len())]);
        }
    }
}

#[test]
fn a_removed_person_leaves_no_trace() {
    let (removed, never) = (gallery(33, |_| 2), gallery(32, |_| 2));
    removed.remove("32").unwrap();
    assert_eq!(removed.to_bytes().unwrap(), never.to_bytes().unwrap());
    assert!(!removed.contains("32") && removed.verify("32", &row(32, 0)).is_err());
    never.ids().unwrap().iter().for_each(|id| removed.remove(id).unwrap());
    assert!(removed.is_empty() && removed.nearest(&row(0, 0), 1).unwrap().is_empty());
}

#[test]
fn bad_input_is_refused_and_changes_nothing() {
    let gallery = gallery(2, |_| 2);
    let before = gallery.to_bytes().unwrap();
    for odd in [f64::NAN, f64::INFINITY] {
        let refusal = gallery
            .add_rows("0", &matrix(&[row(0, 1), row(0, 2), vec![odd; COLUMNS]]))
            .unwrap_err()
            .to_string();
        assert!(refusal.starts_with("row 3 of 3 is unlike the training rows"), "{refusal}");
    }
    assert!(gallery.verify("0", &[0.0]).is_err() && gallery.identify(&row(0, 0), 0).is_err());
    assert!(gallery.enrol("new", &Matrix::new::<f64>(&[], 0, COLUMNS, Order::RowMajor).unwrap()).is_err());
    for id in [" ", "", "a\0b", &"x".repeat(1025)] {
        assert!(matches!(gallery.enrol(id, &takes(5, 0..1)), Err(Error::Argument(_))));
    }
    assert!(gallery.add_rows("9", &takes(9, 0..1)).is_err() && gallery.remove("9").is_err());
    assert_eq!(gallery.to_bytes().unwrap(), before);
}

#[test]
fn files_and_templates_serve_only_their_own_matcher() {
    let (gallery, probe) = (gallery(40, |_| 3), row(7, FRESH));
    gallery
        .set_options(&GalleryOptions { target_fmr: 1e-4, target_fpir: 0.05, ..Default::default() })
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("people");
    gallery.save(&path).unwrap();
    let loaded = Gallery::load(MATCHER.clone(), &path).unwrap();
    assert_eq!(loaded.options(), gallery.options());
    assert_eq!(loaded.nearest(&probe, 5).unwrap(), gallery.nearest(&probe, 5).unwrap());
    let template = gallery.export_template("7").unwrap();
    assert_eq!(template, gallery.make_template(&takes(7, 0..3)).unwrap());
    assert_eq!(loaded.verify_template(&template, &probe).unwrap(), gallery.verify("7", &probe).unwrap());
    assert!(matches!(gallery.verify_template(&template[1..], &probe), Err(Error::Format(_))));

    let other = Arc::new(fit(&dataset(0..20, 4, row)).unwrap());
    let elsewhere = Gallery::new(other.clone(), &GalleryOptions::default()).unwrap();
    for refusal in [Gallery::load(other, &path).err(), elsewhere.import_template("7", &template).err()] {
        assert!(refusal.unwrap().to_string().contains("made for another matcher"));
    }
    let as_model = rfms::Model::load(&path).err();
    std::fs::write(&path, "a,b").unwrap();
    for refusal in [as_model, Gallery::load(MATCHER.clone(), &path).err()] {
        assert!(refusal.unwrap().to_string().starts_with(&format!("{}: this is", path.display())));
    }
}

#[test]
fn verifying_allocates_nothing() {
    let (gallery, probe) = (gallery(3, |_| 3), row(1, FRESH));
    let gappy = matrix(&[probe.clone(), [&[f64::NAN], &probe[1..]].concat()]);
    let before = ALLOCATIONS.get();
    gallery.verify("1", &probe).unwrap();
    gallery.verify_rows("1", &gappy).unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
fn threads_match_while_another_enrols() {
    let (gallery, probe) = (gallery(40, |_| 5), row(39, 0));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (40..300).for_each(|person| gallery.enrol(&person.to_string(), &takes(person, 0..2)).unwrap())
        });
        scope.spawn(|| (0..39).for_each(|person| gallery.remove(&person.to_string()).unwrap()));
        (0..1000).for_each(|_| assert_eq!(gallery.nearest(&probe, 1).unwrap()[0].id, "39"));
    });
    assert_eq!(gallery.len(), 261);
}

#[test]
fn a_forest_verifies_a_person_whom_a_mean_cannot() {
    // Two habits, whose mean is like neither. Each is the row of a person outside the background.
    let own = |take: usize| row(500 + take % 2, take);
    let rows = matrix(&(0..200).map(own).collect::<Vec<_>>());
    let gallery = gallery(0, |_| 0);
    let enrol = |background: Dataset| {
        let (options, run) = (ForestOptions::default(), RunOptions::default());
        gallery.enrol_with_forest("forest", &rows, &background, &options, &run, &Monitor::default())
    };
    assert!(enrol(dataset(0..3, 5, row)).unwrap_err().to_string().contains("at least 4 people"));
    enrol(dataset(0..400, 2, row)).unwrap();
    assert!(gallery.enrol("mean", &rows).unwrap_err().to_string().contains("not of one person"));
    let accepts = |id, probe: Vec<f64>| gallery.verify(id, &probe).unwrap().accepted;
    let forest = share(200, |take| accepts("forest", own(FRESH + take)));
    assert!(forest > 0.2, "{forest}");
    assert!(share(5000, |trial| accepts("forest", row(100_000 + trial, 0))) <= 0.002);

    assert!(gallery.add_rows("forest", &rows).unwrap_err().to_string().contains("enrol them again"));

    let (probe, before) = (own(FRESH), ALLOCATIONS.get());
    let decision = gallery.verify("forest", &probe).unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
    let loaded = Gallery::from_bytes(MATCHER.clone(), &gallery.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.verify_template(&loaded.export_template("forest").unwrap(), &probe).unwrap(), decision);
}
