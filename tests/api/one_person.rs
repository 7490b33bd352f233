//! Rows of several people, copies of one row, and one person under two labels.

use std::sync::{Arc, LazyLock};

use rfms::matcher::{Matcher, Reason};
use rfms::{Error, Labels, Matrix, Monitor};

use crate::matcher_support::{dataset, matrix, normals, share};
use crate::new_people::*;
use crate::support::options;

fn clear(person: usize, take: usize) -> Vec<f64> {
    gaussian(person, take, 128, 0.5)
}

static CLEAR: LazyLock<Arc<Matcher>> = LazyLock::new(|| trained(&dataset(0..200, 6, clear)));

/// A row each of so many strangers.
fn crowd(size: usize, trial: usize) -> Matrix<'static> {
    matrix(&Vec::from_iter((0..size).map(|member| clear(2 * NEW + trial * size + member, 0))))
}

#[test]
fn several_peoples_rows_are_rejected_and_refused() {
    let gallery = enrolled(&CLEAR, &clear, 50, 5);
    let template = gallery.export_template("0").unwrap();
    for (size, trial) in [2, 5, 10].into_iter().flat_map(|size| (0..10).map(move |trial| (size, trial))) {
        let rows = crowd(size, trial);
        assert!(
            gallery
                .ids()
                .unwrap()
                .iter()
                .all(|id| gallery.verify_rows(id, &rows).unwrap().reason == Reason::Mixed)
        );
        let search = gallery.identify_rows(&rows, 1).unwrap();
        assert!(search.is_mixed && search.candidates.is_empty());
        for refusal in [
            gallery.enrol("new", &rows).err(),
            gallery.replace("0", &rows).err(),
            gallery.add_rows("0", &rows).err(),
            gallery.make_template(&rows).err(),
            gallery.update_template(&template, &rows, 9.0).err(),
        ] {
            assert!(matches!(refusal, Some(Error::Data(cause)) if cause.contains("not of one person")));
        }
    }
    assert_eq!((gallery.len(), gallery.export_template("0").unwrap()), (50, template));
}

#[test]
fn no_threshold_favours_a_stranger() {
    assert!(
        [1e-6, 1e-3, 0.5].iter().all(|&fmr| [1, 5, 100].iter().all(|&rows| CLEAR
            .threshold(fmr, rows)
            .unwrap()
            .score
            >= 0.0))
    );
}

#[test]
fn a_person_with_two_habits_enrols() {
    let habits = |person: usize, take: usize| {
        let habit = normals(!(person << 1 | (take % 2)));
        Vec::from_iter(clear(person, take).into_iter().zip(habit).map(|(own, habit)| own + 0.5 * habit))
    };
    assert_eq!(rates(&enrolled(&CLEAR, &habits, 30, 10), &habits, 1).1, 0.0);
}

#[test]
fn copies_of_a_row_count_as_that_row() {
    let (_, usual) = rates(&enrolled(&TYPING, &typing, 150, 1), &typing, 1);
    for (copies, jitter) in [(5, 0.0), (20, 0.0), (20, 0.002)] {
        let copied = |person: usize, take: usize| {
            let (row, noise) = (typing(person, take / FRESH * FRESH), normals(!(person << 20 | take)));
            Vec::from_iter(row.into_iter().zip(noise).map(|(value, noise)| value * (1.0 + jitter * noise)))
        };
        for (enrol_rows, probe_rows) in [(copies, 1), (1, copies)] {
            let (fmr, fnmr) = rates(&enrolled(&TYPING, &copied, 150, enrol_rows), &copied, probe_rows);
            assert!(fmr < 0.015 && (fnmr - usual).abs() < 0.03, "{fmr}; {fnmr} against {usual}");
        }
    }
}

#[test]
fn people_under_two_labels_are_named_and_are_no_impostors() {
    let strong = |person, take| gaussian(person, take, 48, 0.7);
    for (people, doubled) in [(60, 3), (600, 30)] {
        let data = dataset(0..people, 12, strong);
        let label =
            |row: usize| (row / 12 + if row < 12 * doubled && row % 12 >= 6 { 5000 } else { 0 }) as i64;
        let labels = Labels::from_integers(&Vec::from_iter((0..12 * people).map(label))).unwrap();
        let settings = options("classifier=matcher");
        let model =
            rfms::train(&data.clone().with_labels(labels).unwrap(), &settings, &Monitor::default()).unwrap();
        let note = &model.report().notes[0];
        assert!((0..doubled).all(|it| note.contains(&format!("'{it}' and '{}'", 5000 + it))), "{note}");
        assert_eq!(note.matches(" and '").count(), doubled);
        assert!(!model.to_bytes().unwrap().windows(6).any(|text| text == b"'5000'"));

        let [spoilt, sound] = [model.matcher().unwrap(), &trained(&data)].map(|matcher| {
            let gallery = enrolled(matcher, &strong, 200, 1);
            gallery.set_options(&options("target-fmr=0.001")).unwrap();
            share(200, |it| !gallery.verify(&it.to_string(), &strong(NEW + it, FRESH)).unwrap().accepted)
        });
        assert!(spoilt < sound + 0.03, "{spoilt} against {sound}");
    }
}
