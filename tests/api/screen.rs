//! Screens, against the truth of generated data.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{dataset, noise, options, planted, seeded};
use rand::RngExt;
use rand_distr::StandardNormal;
use rfms::data::ColumnSource;
use rfms::synth::synth;
use rfms::{Dataset, Error, Matrix, Monitor, Order, Progress, Ranking};

const PAPER: &str = "method=paper n-trees=60 step-size=150";

fn try_screen(data: &Dataset, settings: &str) -> rfms::Result<Ranking> {
    rfms::screen(data, &options(settings), &Monitor::default())
}

fn screen(data: &Dataset, settings: &str) -> Ranking {
    try_screen(data, settings).unwrap()
}

fn sorted(mut columns: Vec<usize>) -> Vec<usize> {
    columns.sort_unstable();
    columns
}

fn people() -> rfms::synth::Synthetic {
    let settings =
        "n-classes=30 n-samples-per-class=20 n-true-features=20 n-fake-features=60 n-features-out=600";
    synth(&options(settings), &Monitor::default()).unwrap()
}

#[test]
fn both_methods_keep_truly_useful_columns() {
    let people = people();
    let mean = |columns: &[usize]| {
        columns.iter().map(|&column| people.usefulness[column]).sum::<f64>() / columns.len() as f64
    };
    let all = mean(&(0..600).collect::<Vec<_>>());
    for method in [PAPER, "step-size=200"] {
        let ranking = screen(&people.dataset, &format!("{method} reduced-size=30"));
        assert!(ranking.kept.len() == 30 && mean(&ranking.columns()) > 2.0 * all, "{method}");
        assert!(ranking.kept.is_sorted_by(|a, b| a.score >= b.score));
    }
}

#[test]
fn each_round_of_the_paper_is_the_last_winners_and_a_new_step() {
    let ranking = screen(&people().dataset, &format!("{PAPER} reduced-size=40"));
    let (mut winners, mut newcomers) = (Vec::new(), Vec::new());
    for round in &ranking.rounds {
        let entrants: Vec<usize> = round.scores.iter().map(|&(column, _)| column).collect();
        assert!(
            entrants.len() == winners.len() + 150 && winners.iter().all(|winner| entrants.contains(winner))
        );
        assert!(
            round.scores.is_sorted_by(|a, b| a.1 >= b.1)
                && round.scores.iter().all(|(_, splits)| splits.fract() == 0.0)
        );
        newcomers.extend(entrants.iter().filter(|column| !winners.contains(column)));
        winners = entrants[..40].to_vec();
    }
    assert_eq!((sorted(newcomers), winners), ((0..600).collect(), ranking.columns()));
}

struct Columns<'a>(&'a [f64], &'a AtomicUsize);

impl ColumnSource for Columns<'_> {
    fn read(&self, column: usize, values: &mut [f64]) -> rfms::Result<()> {
        self.1.fetch_add(1, Ordering::Relaxed);
        values.copy_from_slice(&self.0[column * values.len()..][..values.len()]);
        Ok(())
    }
}

/// The checksums are the same on every machine, so any instruction set that runs this is compared with all others.
#[test]
fn one_seed_gives_one_ranking_whatever_the_threads_layout_and_machine() {
    let data = people().dataset;
    let by_rows = data.to_rows(&Monitor::default()).unwrap();
    let by_columns: Vec<f64> = (0..600 * 600).map(|place| by_rows[place % 600 * 600 + place / 600]).collect();
    let labelled = |other: Dataset<'static>| other.with_labels(data.labels().unwrap().clone()).unwrap();
    let transposed = labelled(
        Dataset::new(Matrix::from_vec(by_columns.clone(), 600, 600, Order::ColumnMajor).unwrap()).unwrap(),
    );
    let reads = AtomicUsize::new(0);
    let computed = Dataset::from_source(600, 600, Columns(&by_columns, &reads))
        .unwrap()
        .with_labels(data.labels().unwrap().clone())
        .unwrap();

    let checksums = [PAPER, "step-size=400 n-trees=64"].map(|method| {
        let run = |data, more: &str| screen(data, &format!("{method} reduced-size=50 {more}"));
        let ranking = run(&data, "threads=1");
        assert!(ranking == run(&transposed, "threads=2") && ranking == run(&computed, "threads=7"));
        assert_eq!(reads.swap(0, Ordering::Relaxed), 600);
        assert!(ranking != run(&data, "random-seed=1"));
        crc32fast::hash(format!("{:?}", (ranking.kept, ranking.rounds)).as_bytes())
    });
    assert_eq!(checksums, [3_678_750_396, 741_603_944]);
}

#[test]
fn folds_read_each_column_once_if_memory_allows_and_give_the_same_result() {
    let (rows, columns) = (300, 2000);
    let data = planted(1, rows, columns, 5, 1.0, |row| row as i64 % 2);
    let by_rows = data.to_rows(&Monitor::default()).unwrap();
    let cells: Vec<f64> = (0..rows * columns).map(|at| by_rows[at % rows * columns + at / rows]).collect();
    let reads = AtomicUsize::new(0);
    let computed = Dataset::from_source(rows, columns, Columns(&cells, &reads)).unwrap();
    let computed = computed.with_labels(data.labels().unwrap().clone()).unwrap();
    let within = |memory: &str| {
        let settings = format!("{PAPER} reduced-size=10 curve=true threads=1 max-memory={memory}");
        (screen(&computed, &settings), reads.swap(0, Ordering::Relaxed))
    };
    let (ample, tight) = (within("1GB"), within("27MB"));
    assert_eq!(ample.0, tight.0);
    assert!(ample.1 < columns + 10 && tight.1 > 3 * columns, "{} and {} reads", ample.1, tight.1);
}

#[cfg(feature = "io")]
#[test]
fn the_memory_budget_changes_the_passes_and_not_the_result() {
    let (folder, monitor) = (tempfile::tempdir().unwrap(), Monitor::default());
    let path = folder.path().join("wide.npy");
    rfms::io::write(&path, &planted(1, 500, 4000, 5, 1.0, |row| row as i64 % 2), "label", &monitor).unwrap();
    let mut reading: rfms::io::ReadOptions = options("");
    reading.labels = rfms::io::labels_path(&path).to_string_lossy().into();
    let data = rfms::io::read(&path, &reading, &monitor).unwrap().dataset;
    let within =
        |memory| try_screen(&data, &format!("{PAPER} reduced-size=20 threads=1 max-memory={memory}"));
    assert_eq!(within("27MB").unwrap(), within("1GB").unwrap());
    assert!(matches!(within("5MB"), Err(Error::Resources(message)) if message.contains("max-memory")));
}

#[test]
fn the_scores_of_many_rounds_count_against_max_memory() {
    let result = try_screen(&noise(1, 10, 20_000, 0.5), "reduced-size=5 step-size=1 max-memory=200MB");
    assert!(matches!(result, Err(Error::Resources(message)) if message.contains("step-size")));
}

#[test]
fn a_rare_class_is_found_where_the_paper_cannot_split() {
    let data = planted(2, 1500, 1000, 8, 1.3, |row| i64::from(row % 50 == 0));
    assert_eq!(screen(&data, "reduced-size=20").columns().iter().filter(|&&column| column < 8).count(), 8);
    assert!(try_screen(&data, PAPER).unwrap_err().to_string().contains("min-purity-increase"));
}

#[test]
fn the_papers_limit_gives_way_only_where_it_was_not_asked_for() {
    let data = planted(3, 2000, 10, 1, 0.4, |row| row as i64 % 2);
    let ranking = screen(&data, &format!("{PAPER} max-depth=2"));
    assert!(ranking.kept[0].column == 0 && ranking.notes[0].contains("min-purity-increase"));
    assert!(try_screen(&data, &format!("{PAPER} min-purity-increase=0.1")).is_err());
}

#[test]
fn a_weak_signal_beats_noise_with_more_values() {
    assert_eq!(screen(&crate::support::weak_signal_among_noise(), "reduced-size=3").kept[0].column, 0);
}

#[test]
fn near_copies_make_way_and_are_listed() {
    let mut random = seeded(4);
    let source = planted(4, 1200, 300, 3, 1.0, |row| row as i64 % 2).to_rows(&Monitor::default()).unwrap();
    // Columns 3 to 32 are near-copies of column 0.
    let data = dataset(
        1200,
        300,
        |row| row as i64 % 2,
        |row, column| match column {
            3..33 => source[row * 300] + 0.1 * random.sample::<f64, _>(StandardNormal),
            _ => source[row * 300 + column],
        },
    );
    let ranking = screen(&data, "reduced-size=3 stability=4");
    let copy = ranking.kept.iter().find(|kept| ![1, 2].contains(&kept.column)).unwrap();
    assert_eq!(sorted([&copy.stands_for[..], &ranking.columns()].concat()), (0..33).collect::<Vec<_>>());
    assert!(ranking.kept.iter().all(|kept| kept.stability == Some(1.0)));
    let unstable = screen(&noise(5, 200, 500, 0.5), "reduced-size=5 stability=4");
    assert!(unstable.kept.iter().map(|kept| kept.stability.unwrap()).sum::<f64>() < 2.5);
}

#[test]
fn thousands_of_strong_near_copies_leave_room_for_a_weaker_trait() {
    const STRONG: usize = 14;
    for seed in 0..3 {
        let mut random = seeded(seed);
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let means: Vec<f64> = (0..23 * STRONG).map(|_| 2.0 * normal()).collect();
        let strong: Vec<f64> = means.iter().cycle().take(207 * STRONG).map(|mean| mean + normal()).collect();
        let weak: Vec<f64> = (0..207).map(|row| f64::from(row % 23 % 2 * 2 - 1) + normal()).collect();
        let cell = |row: usize, column: usize| {
            0.1 * normal() + if column < 2400 { strong[row * STRONG + column % STRONG] } else { weak[row] }
        };
        let ranking = screen(&dataset(207, 2700, |row| row as i64 % 23, cell), "reduced-size=15");
        assert!(ranking.columns().iter().any(|&column| column >= 2400), "seed {seed}");
    }
}

#[test]
fn interactions_categories_and_gaps_are_kept() {
    let mut random = seeded(6);
    let bit = |row: usize, bit: usize| (row >> bit & 1) as f64;
    let exclusive = dataset(
        2000,
        30,
        |row| (row ^ row >> 1) as i64 & 1,
        |row, column| random.random_range(0.0..1.1) + if column < 2 { bit(row, column) } else { 0.0 },
    );
    assert_eq!(sorted(screen(&exclusive, "reduced-size=2").columns()), [0, 1]);

    let data = dataset(
        1000,
        200,
        |row| row as i64 % 2,
        |row, column| match column {
            0 => (2 * random.random_range(0..4) + (row + usize::from(random.random_bool(0.25))) % 2) as f64,
            1 => f64::from(random.random_range(0..50)),
            2 if row % 2 == 1 && random.random_bool(0.5) => f64::NAN,
            _ => random.random(),
        },
    );
    let mut schema = data.schema().clone();
    (0..2).for_each(|column| {
        schema.set_categories(column, (0..50).map(|name| name.to_string()).collect()).unwrap()
    });
    assert_eq!(sorted(screen(&data.with_schema(schema).unwrap(), "reduced-size=2").columns()), [0, 2]);
}

#[test]
fn the_size_is_chosen_on_held_out_rows() {
    let ranking = screen(&planted(7, 600, 300, 6, 1.0, |row| row as i64 % 2), "");
    assert!(ranking.kept.len() <= 12 && sorted(ranking.columns()).starts_with(&[0, 1, 2, 3, 4, 5]));
    // The best possible with all six is Φ(√6 / 2) = 0.89.
    let at_six = ranking.curve.iter().find(|point| point.columns == 6).unwrap();
    assert!((at_six.balanced_accuracy - 0.89).abs() < 0.04);
}

#[test]
fn noise_and_constants_give_nothing() {
    let ranking = screen(&noise(8, 300, 600, 0.3), "");
    assert!(ranking.kept.is_empty() && ranking.notes[0].starts_with("Nothing was found"));
    assert!(ranking.curve.iter().all(|point| (point.balanced_accuracy - 0.5).abs() < 0.1));
    for settings in ["", "reduced-size=2", PAPER] {
        let ranking = screen(&dataset(40, 5, |row| row as i64 % 2, |_, _| 1.0), settings);
        assert!(ranking.kept.is_empty() && ranking.notes[0].starts_with("Nothing was found"), "{settings}");
    }
}

#[test]
fn tiny_inputs_work_and_one_class_is_refused() {
    let tiny = |rows, classes| {
        dataset(
            rows,
            3,
            |row| row as i64 % classes,
            |row, column| ((row as i64 % classes) * column as i64 % 2) as f64,
        )
    };
    for (rows, classes) in [(2, 2), (3, 2), (5, 5), (8, 2)] {
        assert_eq!(screen(&tiny(rows, classes), "reduced-size=9").columns().first(), Some(&1));
        assert!(screen(&tiny(rows, classes), "").kept.len() <= 2);
    }
    assert!(try_screen(&tiny(9, 1), "").unwrap_err().to_string().contains("one class"));
}

#[test]
fn kept_and_excluded_columns_and_probes() {
    let data = planted(9, 400, 60, 4, 2.0, |row| row as i64 % 3);
    for method in [PAPER, ""] {
        let ranking =
            screen(&data, &format!("{method} reduced-size=20 keep=50,51 exclude=0 random-features=60"));
        let columns = ranking.columns();
        assert_eq!(
            (sorted(columns[..2].to_vec()), sorted(columns[2..5].to_vec())),
            (vec![50, 51], vec![1, 2, 3])
        );
        assert!(columns.len() == 20 && columns.iter().all(|column| (1..60).contains(column)));
        assert!(!ranking.probes.is_empty() && ranking.probes[0] >= 5);
    }
    assert!(matches!(try_screen(&data, "keep=1 exclude=1"), Err(Error::Option(_))));
}

#[test]
fn thousands_of_classes_are_sampled() {
    let mut random = seeded(10);
    let centres: Vec<f64> = (0..9000 * 4).map(|_| random.sample(StandardNormal)).collect();
    let data = dataset(
        27_000,
        40,
        |row| row as i64 / 3,
        |row, column| {
            random.sample::<f64, _>(StandardNormal)
                + if column < 4 { centres[row / 3 * 4 + column] } else { 0.0 }
        },
    );
    assert_eq!(sorted(screen(&data, "reduced-size=4 n-trees=16").columns()), [0, 1, 2, 3]);
}

#[test]
fn progress_is_reported_and_can_cancel() {
    let (data, calls) = (people().dataset, AtomicUsize::new(0));
    let progress = |progress: Progress| {
        assert!(progress.done <= progress.total);
        if calls.fetch_add(1, Ordering::Relaxed) < 1 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let result = rfms::screen(&data, &options(""), &Monitor { progress: Some(&progress), cancel: None });
    assert!(matches!(result, Err(Error::Cancelled)) && calls.into_inner() == 2);
}
