//! Rates on new people, and what unusual, mixed and forged rows do to them.

use rfms::matcher::{Gallery, GalleryOptions, Reason};
use rfms::{Dataset, Error, Monitor};

use crate::matcher_support::{dataset, fit, matrix, normals, share};
use crate::new_people::*;
use crate::support::options;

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
fn training_people_enrol_and_match_though_they_are_far_fewer_than_the_columns() {
    let wide = |person: usize, take: usize| {
        let noise = normals((person + 1) << 20 | take);
        normals(person).zip(noise).take(400).map(|(own, noise)| own + 0.3 * noise).collect::<Vec<_>>()
    };
    for people in [12, 40] {
        let matcher = fit(&dataset(0..people, 3, wide)).unwrap();
        let gallery = Gallery::new(matcher.into(), &GalleryOptions::default()).unwrap();
        for person in 0..people {
            let id = person.to_string();
            gallery.enrol(&id, &matrix(&[0, 1, 2].map(|take| wide(person, take)))).unwrap();
            for take in [0, FRESH] {
                assert_eq!(gallery.verify(&id, &wide(person, take)).unwrap().reason, Reason::Accepted);
            }
        }
        let rows = Vec::from_iter((0..3 * people).map(|row| wide(row / 3, row % 3)));
        let mean = |column: usize| rows.iter().map(|row| row[column]).sum::<f64>() / rows.len() as f64;
        let centre = Vec::from_iter((0..400).map(mean));
        assert_eq!(gallery.verify("0", &centre).unwrap().reason, Reason::Unusual);
    }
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
fn a_stuck_column_lets_owners_in_and_strangers_not_or_is_named() {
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
        let gallery = enrolled(&TYPING, &stuck, 0, 0);
        let enrol = |person: usize| gallery.enrol(&person.to_string(), &takes(&stuck, person, 0..rows)).err();
        let refusals = Vec::from_iter((0..100).filter_map(enrol));
        let names_it =
            |refusal: &Error| refusal.to_string().starts_with("column 4 (counted from 0) is stuck");
        assert!(refusals.iter().all(names_it), "case {case}: {refusals:?}");
        let (_, usual_fnmr) = rates(&enrolled(&TYPING, &typing, 100, rows), &typing, 1);
        let (fmr, missed) = rates_of(&gallery, 100, &|person| takes(&stuck, person, FRESH..FRESH + 1));
        // Those who were refused know why.
        let fnmr = missed - refusals.len() as f64 / 100.0;
        assert!(fmr < 0.02, "case {case}: {fmr}");
        assert!(fnmr < usual_fnmr + 0.1, "case {case}: {fnmr} against {usual_fnmr}");
    }
}

#[test]
fn a_rounded_column_that_is_stuck_at_a_usual_value_is_named_and_its_chance_repeats_are_not() {
    let rounded = |person, take| Vec::from_iter(typing(person, take).iter().map(|it| it.round()));
    let gallery = enrolled(&fit(&dataset(0..60, 6, rounded)).unwrap().into(), &rounded, 0, 0);
    let mut refused = 0;
    for person in NEW..NEW + 100 {
        let mut rows = Vec::from_iter((0..9).map(|take| rounded(person, take)));
        let sound = gallery.enrol(&person.to_string(), &matrix(&rows));
        assert!(!sound.is_err_and(|refusal| refusal.to_string().contains("stuck")));
        rows.iter_mut().for_each(|row| row[4] = rounded(0, 0)[4]);
        let stuck = gallery.enrol(&format!("stuck {person}"), &matrix(&rows));
        refused += usize::from(
            stuck.is_err_and(|it| it.to_string().starts_with("column 4 (counted from 0) is stuck")),
        );
    }
    assert_eq!(refused, 100);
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
    // In 40 steps, one person turns into another.
    let drifted = |step: usize, take: usize| {
        let (sine, cosine) = (step as f64 / 40.0 * std::f64::consts::FRAC_PI_2).sin_cos();
        let [from, to] = [0, 1].map(|person| embedding(NEW + person, take));
        Vec::from_iter(from.iter().zip(to).map(|(from, to)| cosine * from + sine * to))
    };
    let [gallery, steady] = [(); 2].map(|()| enrolled(&EMBEDDINGS, &embedding, 1, 20));
    let mut template = gallery.export_template("0").unwrap();
    for step in 1..=40 {
        let changed = matrix(&[drifted(step, 100 + step)]);
        template = gallery.update_template(&template, &changed, 2.0).unwrap();
        gallery.update("0", &changed, 2.0).unwrap();
        _ = steady.add_rows("0", &changed);
    }
    assert_eq!(template, gallery.export_template("0").unwrap());
    let accepts =
        |gallery: &Gallery| [0, 40].map(|step| gallery.verify("0", &drifted(step, FRESH)).unwrap().accepted);
    assert!(accepts(&gallery) == [false, true] && accepts(&steady)[0] && gallery.rows("0").unwrap() == 60);
    assert!(
        [0.0, -1.0, f64::NAN]
            .into_iter()
            .all(|it| gallery.update("0", &takes(&embedding, 1, 0..1), it).is_err())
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
    let of_trusting = enrolled(&trusting, &signature, 1, 5).to_bytes().unwrap();
    let refusal = Gallery::from_bytes(wary.clone(), &of_trusting).err().unwrap();
    assert!(refusal.to_string().contains("made for another matcher"), "{refusal}");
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

    for lost in [1, 3, 7] {
        let passes = |person: usize| {
            let mut forgery = signature(NEW + person, 7);
            forgery[..lost].fill(f64::NAN);
            wary.verify(&person.to_string(), &forgery).unwrap().accepted
        };
        assert!(share(200, passes) < 0.2, "{lost} columns lost");
    }

    let takes_over = |person: usize| {
        let template = wary.export_template(&person.to_string()).unwrap();
        wary.update_template(&template, &takes(&signature, person, 7..17), 5.0).is_ok()
    };
    assert!(share(200, takes_over) < 0.1);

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

#[test]
fn a_missing_column_costs_about_what_leaving_it_out_does() {
    let narrow = |person, take| gaussian(person, take, 8, 0.25);
    let without = |person, take| narrow(person, take)[1..].to_vec();
    let gappy = |person, take| [vec![f64::NAN], without(person, take)].concat();
    let (_, least) = rates(&enrolled(&trained(&dataset(0..300, 6, without)), &without, 200, 5), &without, 1);
    let gallery = enrolled(&trained(&dataset(0..300, 6, narrow)), &narrow, 200, 5);
    let (fmr, fnmr) = rates(&gallery, &gappy, 1);
    assert!(fmr < 0.015 && fnmr < least + 0.04, "{fmr}; {fnmr} against {least}");
}

#[test]
fn full_rows_and_needed_ones_get_the_same_decision() {
    for screen in [10, 24] {
        let settings = options(&format!("classifier=matcher screen={screen} n-trees=16"));
        let model = rfms::train(&dataset(0..40, 6, typing), &settings, &Monitor::default()).unwrap();
        let needed = |person, take| {
            Vec::from_iter(model.inputs().columns().iter().map(|&it| typing(person, take)[it]))
        };
        let [of_full, of_needed] = [&typing as Row, &needed].map(|row| {
            enrolled(model.matcher().unwrap(), row, 3, 4).verify("1", &row(NEW + 1, FRESH)).unwrap()
        });
        assert!(of_full == of_needed && of_full.reason != Reason::Unusual);
    }
}
