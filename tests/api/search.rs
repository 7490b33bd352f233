//! Searches against scoring everyone, batches, duplicates, and large files.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use rfms::matcher::{Candidate, Gallery, GalleryOptions, Matcher, MatcherOptions};
use rfms::options::RunOptions;
use rfms::{Error, Matrix, Model, Monitor, Order};

use crate::matcher_support::{dataset, matrix, normals};

/// Gaussian people, whose own scores lie on both sides of a threshold.
struct Population {
    columns: usize,
    noise: f64,
    matcher: Arc<Matcher>,
}

/// Few enough columns for a comparison to leave out the missing ones.
static NARROW: LazyLock<Population> = LazyLock::new(|| Population::new(20, 0.5));
/// More axes than one byte can sum.
static WIDE: LazyLock<Population> = LazyLock::new(|| Population::new(150, 1.6));

fn row(columns: usize, noise: f64, person: usize, take: usize) -> Vec<f64> {
    let errors = normals((person + 1) << 12 | take | 1 << 30);
    normals(person).zip(errors).take(columns).map(|(own, error)| own + noise * error).collect()
}

impl Population {
    fn new(columns: usize, noise: f64) -> Self {
        let data = dataset(10_000..10_400, 6, |person, take| row(columns, noise, person, take));
        let options = MatcherOptions { rank: Some(columns), ..MatcherOptions::default() };
        let matcher = Matcher::fit(&data, &options, &RunOptions::default(), &Monitor::default());
        Self { columns, noise, matcher: Arc::new(matcher.unwrap()) }
    }

    fn rows(&self, person: usize, takes: std::ops::Range<usize>) -> Vec<Vec<f64>> {
        takes.map(|take| row(self.columns, self.noise, person, take)).collect()
    }

    /// Each person's id is their number. They enrol from 1 to 6 rows.
    fn gallery(&self, people: usize) -> Gallery {
        let gallery = Gallery::new(self.matcher.clone(), &GalleryOptions::default()).unwrap();
        // Now and then a person's own rows are refused.
        let enrolled = (0..people)
            .filter(|&it| gallery.enrol(&it.to_string(), &matrix(&self.rows(it, 0..1 + it % 6))).is_ok());
        assert!(enrolled.count() >= people - people / 20);
        gallery
    }
}

fn with_gaps(mut rows: Vec<Vec<f64>>, columns: &[usize]) -> Matrix<'static> {
    rows.iter_mut().for_each(|row| columns.iter().for_each(|&column| row[column] = f64::NAN));
    matrix(&rows)
}

/// Checks both kinds of search against a claim to be each person in turn. Returns the number accepted.
#[track_caller]
fn assert_as_a_full_scan(gallery: &Gallery, attempt: &Matrix) -> usize {
    let everyone = gallery.nearest_rows(attempt, usize::MAX).unwrap();
    if everyone.fault().is_some() {
        assert!(gallery.identify_rows(attempt, 1).unwrap().candidates.is_empty());
        return 0;
    }
    let claim = |id: String| (gallery.verify_rows(&id, attempt).unwrap().score, id);
    let mut claims = Vec::from_iter(gallery.ids().unwrap().into_iter().map(claim));
    claims.sort_by(|a, b| b.0.total_cmp(&a.0));
    assert_eq!(
        Vec::from_iter(everyone.candidates.iter().map(|it| (it.decision.score, it.id.clone()))),
        claims
    );

    let accepted = Vec::from_iter(everyone.candidates.iter().filter(|it| it.decision.accepted).cloned());
    for count in [1, 4, 70] {
        let first = |all: &[Candidate]| all[..count.min(all.len())].to_vec();
        assert_eq!(gallery.nearest_rows(attempt, count).unwrap().candidates, first(&everyone.candidates));
        assert_eq!(gallery.identify_rows(attempt, count).unwrap().candidates, first(&accepted));
    }
    accepted.len()
}

#[test]
fn every_size_of_attempt_finds_what_a_full_scan_does() {
    for people in [&NARROW, &WIDE] {
        let (gallery, mut accepted) = (people.gallery(1500), 0);
        // The last few are strangers.
        for (person, rows) in (1450..1520).zip([1, 1, 1, 2, 3, 5, 9, 17].into_iter().cycle()) {
            accepted += assert_as_a_full_scan(&gallery, &matrix(&people.rows(person, 100..100 + rows)));
        }
        assert!((15..50).contains(&accepted), "{accepted}");
    }
}

#[test]
fn gaps_in_templates_and_in_probes_hide_nobody() {
    let (gallery, mut accepted) = (NARROW.gallery(400), 0);
    for person in 400..420 {
        gallery.enrol(&person.to_string(), &with_gaps(NARROW.rows(person, 0..4), &[person % 20])).unwrap();
    }
    for (person, gaps) in (380..425).zip([&[][..], &[3], &[0, 7, 19]].into_iter().cycle()) {
        accepted +=
            assert_as_a_full_scan(&gallery, &with_gaps(NARROW.rows(person, 100..101 + person % 2), gaps));
    }
    assert!(accepted > 15, "{accepted}");
}

#[test]
fn the_indexes_follow_every_change() {
    let (gallery, mut accepted) = (NARROW.gallery(0), 0);
    for step in 0..600_usize {
        let person = step * step / 7 % 150;
        let (id, gaps) = (person.to_string(), if step % 11 == 0 { &[2][..] } else { &[] });
        let rows = with_gaps(NARROW.rows(person, step..step + 1 + step % 3), gaps);
        let changed = match (gallery.contains(&id), step % 3) {
            (false, _) | (_, 0) => gallery.replace(&id, &rows).or_else(|_| gallery.enrol(&id, &rows)),
            (true, 1) => gallery.add_rows(&id, &rows),
            (true, _) => gallery.remove(&id),
        };
        assert!(matches!(changed, Ok(()) | Err(Error::Data(_))), "{changed:?}");
        accepted += assert_as_a_full_scan(&gallery, &matrix(&NARROW.rows(person, 1000..1001 + step % 2)));
    }
    assert!(gallery.len() > 64 && accepted > 200, "{} {accepted}", gallery.len());
    gallery.ids().unwrap().iter().for_each(|id| gallery.remove(id).unwrap());
    assert!(gallery.nearest(&NARROW.rows(0, 0..1)[0], 1).unwrap().is_empty());
}

#[test]
fn an_earlier_releases_own_variances_hide_nobody() {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/v2/matcher.rfms")).unwrap();
    let gallery = Gallery::new(model.matcher().unwrap().clone(), &GalleryOptions::default()).unwrap();
    let probes = crate::stored_version2::probes();
    let probes = Vec::from_iter(probes.iter().filter(|row| row.iter().all(|cell| cell.is_finite())));
    // Random blends of those rows are like them. Each person varies in a measure of their own.
    let rows = |person: usize, takes: std::ops::Range<usize>| {
        let row = |take| {
            let spread = 0.01 * (1 + person % 7) as f64;
            let shares = normals(person)
                .zip(normals((person + 1) << 12 | take))
                .map(|(own, error)| 0.2 * own + spread * error);
            let shares = Vec::from_iter(shares.take(probes.len()));
            let rest = (1.0 - shares.iter().sum::<f64>()) / probes.len() as f64;
            let cell = |column: usize| {
                probes.iter().zip(&shares).map(|(row, share)| (share + rest) * row[column]).sum()
            };
            Vec::from_iter((0..24).map(cell))
        };
        matrix(&Vec::from_iter(takes.map(row)))
    };
    let enrolled = (0..500).filter(|&person| gallery.enrol(&person.to_string(), &rows(person, 0..6)).is_ok());
    assert!(enrolled.count() > 200);
    let accepted: usize = (0..60).map(|it| assert_as_a_full_scan(&gallery, &rows(it, 10..11 + it % 2))).sum();
    assert!(accepted > 10, "{accepted}");
}

#[test]
fn equal_scores_go_by_id() {
    let (gallery, rows) = (WIDE.gallery(200), matrix(&WIDE.rows(5000, 0..5)));
    (0..150).rev().for_each(|copy| gallery.enrol(&format!("copy {copy:03}"), &rows).unwrap());
    let found = gallery.nearest(&WIDE.rows(5000, 0..1)[0], 2).unwrap();
    assert_eq!([&found[0].id, &found[1].id], ["copy 000", "copy 001"]);
}

#[test]
fn a_batch_gives_what_its_rows_give_alone() {
    let (gallery, monitor) = (NARROW.gallery(3000), Monitor::default());
    let mut rows = Vec::from_iter((2900..3050).flat_map(|person| NARROW.rows(person, 100..101)));
    (rows[3], rows[40][5]) = (vec![0.0; 20], f64::NAN);
    let alone = Vec::from_iter(
        rows.iter().map(|row| gallery.identify_rows(&matrix(std::slice::from_ref(row)), 2).unwrap()),
    );
    assert!(alone[3].is_unusual && alone.iter().filter(|it| !it.candidates.is_empty()).count() > 10);

    let by_columns = Vec::from_iter((0..20).flat_map(|column| rows.iter().map(move |row| row[column])));
    let by_columns = Matrix::new(&by_columns, rows.len(), 20, Order::ColumnMajor).unwrap();
    assert_eq!(gallery.identify_each(&matrix(&rows), 2, 1, &monitor).unwrap(), alone);
    assert_eq!(gallery.identify_each(&by_columns, 2, 3, &monitor).unwrap(), alone);

    let refusal = |rows: &Matrix, count, threads| {
        gallery.identify_each(rows, count, threads, &monitor).unwrap_err().to_string()
    };
    assert!(refusal(&by_columns, 0, 1).contains("at least one candidate"));
    assert!(refusal(&by_columns, 1, 5000).contains("threads"));
    assert!(refusal(&matrix(&[vec![1.0; 19]]), 1, 1).contains("19 values"));
    let stop = Monitor { progress: Some(&|_| ControlFlow::Break(())), cancel: None };
    assert!(matches!(gallery.identify_each(&by_columns, 1, 1, &stop), Err(Error::Cancelled)));
    assert!(matches!(gallery.duplicates(0.1, 1, &stop), Err(Error::Cancelled)));
}

#[test]
fn second_ids_are_listed_once_and_best_first() {
    let gallery = WIDE.gallery(600);
    let twice = [4, 11, 305, 599];
    for (person, rows) in twice.into_iter().zip([3, 6, 9, 30]) {
        gallery.enrol(&format!("again {person}"), &matrix(&WIDE.rows(person, 100..100 + rows))).unwrap();
    }
    let found = gallery.duplicates(Gallery::FALSE_PAIRS, 1, &Monitor::default()).unwrap();
    assert!(
        found.is_sorted_by(|a, b| a.score >= b.score)
            && found.iter().all(|it| it.score >= it.threshold.score)
    );
    assert_eq!(found, gallery.duplicates(Gallery::FALSE_PAIRS, 2, &Monitor::default()).unwrap());
    let pairs = gallery.len() * (gallery.len() - 1) / 2;
    assert!((found[0].threshold.fmr * pairs as f64 - Gallery::FALSE_PAIRS).abs() < 1e-12);

    let mut ids = Vec::from_iter(found.into_iter().map(|it| it.ids));
    ids.sort_by_key(|ids| ids[0].parse::<usize>().ok());
    assert_eq!(ids, twice.map(|person| [person.to_string(), format!("again {person}")]));
}

#[test]
fn false_pairs_come_at_about_the_stated_rate() {
    let (gallery, monitor) = (WIDE.gallery(1000), Monitor::default());
    let found = gallery.duplicates(100.0, 1, &monitor).unwrap().len();
    assert!((10..=200).contains(&found), "{found}");
    for wrong in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(gallery.duplicates(wrong, 1, &monitor), Err(Error::Argument(_))));
    }
    assert!((0..2).all(|people| WIDE.gallery(people).duplicates(5.0, 1, &monitor).unwrap().is_empty()));
}

#[test]
fn a_large_file_is_its_bytes_and_any_damage_is_named() {
    let (gallery, folder) = (WIDE.gallery(800), tempfile::tempdir().unwrap());
    let (path, bytes) = (folder.path().join("people"), gallery.to_bytes().unwrap());
    gallery.save(&path).unwrap();
    assert!(std::fs::read(&path).unwrap() == bytes);
    let (loaded, probe) = (Gallery::load(WIDE.matcher.clone(), &path).unwrap(), &WIDE.rows(5, 100..101)[0]);
    assert!(loaded.to_bytes().unwrap() == bytes);
    assert_eq!(loaded.nearest(probe, 5).unwrap(), gallery.nearest(probe, 5).unwrap());

    let refusal = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        Gallery::load(WIDE.matcher.clone(), &path).err().unwrap().to_string()
    };
    for place in (16..60).chain((60..bytes.len()).step_by(49_999)) {
        let mut flipped = bytes.clone();
        flipped[place] ^= 0xc0;
        assert!(refusal(&flipped).ends_with("people: the gallery is damaged: its checksum does not match"));
        assert!(refusal(&bytes[..place]).contains("cut short"));
    }
}
