//! People who return on other days: the share of a session, and scores as likelihood ratios.

use std::sync::{Arc, LazyLock};

use rfms::Labels;
use rfms::matcher::{Matcher, Sessions};

use crate::matcher_support::{dataset, matrix, normals};
use crate::new_people::*;

const SESSION_ROWS: usize = 20;

/// Each run of [`SESSION_ROWS`] takes is a session, which has 40% of a person's variance.
fn visiting(person: usize, take: usize) -> Vec<f64> {
    let shared = normals(!(person << 20 | (take / SESSION_ROWS)));
    let own = gaussian(person, take, 20, 0.6_f64.sqrt());
    own.into_iter().zip(shared).map(|(own, shared)| own + 0.4_f64.sqrt() * shared).collect()
}

fn sessions_of(rows: usize, each: usize) -> Labels {
    Labels::from_integers(&Vec::from_iter((0..rows).map(|row| (row % each / SESSION_ROWS) as i64))).unwrap()
}

static MATCHER: LazyLock<Arc<Matcher>> =
    LazyLock::new(|| trained(&dataset(0..200, 60, visiting).with_groups(sessions_of(12_000, 60)).unwrap()));

/// The cost of the scores as likelihood ratios: 1 is useless, and more is misleading.
fn cllr(matcher: &Arc<Matcher>, enrol_rows: usize, probe_rows: usize) -> f64 {
    let (gallery, mut sums) = (enrolled(matcher, &visiting, 150, enrol_rows), [0.0; 2]);
    for person in 0..150 {
        for found in gallery
            .nearest_rows(&takes(&visiting, person, FRESH..FRESH + probe_rows), 150)
            .unwrap()
            .candidates
        {
            let is_mated = found.id == person.to_string();
            let against = if is_mated { -found.decision.score } else { found.decision.score };
            sums[usize::from(is_mated)] += against.exp().ln_1p();
        }
    }
    (sums[0] / 149.0 + sums[1]) / 150.0 / 4.0_f64.ln()
}

#[test]
fn groups_are_sessions_whose_share_is_measured() {
    assert!((MATCHER.session_share() - 0.4).abs() < 0.04, "{}", MATCHER.session_share());
    let [one, several] = MATCHER.held_out_rates() else { panic!("{:?}", MATCHER.held_out_rates()) };
    assert!(one.probe_rows == 1 && several.eer < one.eer && several.fnmr < one.fnmr);

    let gallery = enrolled(&MATCHER, &visiting, 300, one.enrol_rows);
    gallery.set_options(&Default::default()).unwrap();
    let (fmr, fnmr) = rates(&gallery, &visiting, 1);
    assert!(fmr < 0.0015 && (fnmr - one.fnmr).abs() < 0.08, "{fmr}; {fnmr} against {}", one.fnmr);
}

#[test]
fn scores_are_likelihood_ratios_at_every_size() {
    let found = [(1, 1), (5, 1), (5, 8), (20, 16)].map(|(enrol, probe)| cllr(&MATCHER, enrol, probe));
    assert!(found[0] < 0.5 && found.is_sorted_by(|a, b| a > b), "{found:?}");
}

#[test]
fn training_on_one_session_assumes_a_share_and_keeps_the_rate() {
    let matcher = trained(&dataset(0..200, SESSION_ROWS, visiting));
    assert_eq!(matcher.session_share(), 0.3);
    assert!(rates(&enrolled(&matcher, &visiting, 150, 20), &visiting, 8).0 < 0.015);
}

#[test]
fn an_enrolments_sessions_are_worth_more_than_its_rows() {
    let [at_once, in_turn, as_one] = [(); 3].map(|()| enrolled(&MATCHER, &visiting, 0, 0));
    let (rows, groups) = (takes(&visiting, 0, 0..60), sessions_of(60, 60));
    at_once.enrol("0", Sessions::new(&rows, Some(&groups))).unwrap();
    as_one.enrol("0", &rows).unwrap();
    in_turn.enrol("0", &takes(&visiting, 0, 0..20)).unwrap();
    in_turn.add_rows("0", Sessions::new(&takes(&visiting, 0, 20..60), Some(&sessions_of(40, 40)))).unwrap();
    let probe = matrix(&[visiting(NEW, FRESH)]);
    let [at_once, in_turn, as_one] =
        [at_once, in_turn, as_one].map(|it| it.verify_rows("0", &probe).unwrap());
    assert!((at_once.score - in_turn.score).abs() < 1e-3 && at_once.threshold == in_turn.threshold);
    assert_ne!(at_once.threshold, as_one.threshold);
}

#[test]
fn embeddings_that_were_made_for_the_cosine_do_not_lose_to_it() {
    // Few training people show few of the directions in which later ones differ.
    let unit = |person, take| {
        let row = gaussian(person, take, 96, 1.6);
        let length = row.iter().map(|it| it * it).sum::<f64>().sqrt();
        Vec::from_iter(row.into_iter().map(|it| it / length))
    };
    let gallery = enrolled(&trained(&dataset(0..20, 8, unit)), &unit, 300, 1);
    let eer = |score: &dyn Fn(usize, usize) -> f64| {
        let mated = Vec::from_iter((0..300).map(|person| score(person, person)));
        let non_mated = Vec::from_iter((0..9000).map(|at| score(at % 300, (at + 1 + at / 300) % 300)));
        rfms::metrics::Det::new(&mated, &non_mated).unwrap().eer()
    };
    let cosine = eer(&|claim, person| {
        unit(NEW + claim, 0).iter().zip(unit(NEW + person, FRESH)).map(|(a, b)| a * b).sum()
    });
    let ours =
        eer(&|claim, person| gallery.verify(&claim.to_string(), &unit(NEW + person, FRESH)).unwrap().score);
    assert!(ours < 1.15 * cosine + 0.001, "{ours} against {cosine}");
}
