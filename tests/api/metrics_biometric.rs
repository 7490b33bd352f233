//! Biometric error rates, against pyeer's values for the same scores and against plain counting.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rfms::metrics::{Comparisons, Det, DetPoint, Searches};

#[test]
fn verification_rates_agree_with_pyeer() {
    let mated: Vec<f64> = (0..60).map(|i| f64::from(i * 37 % 101) / 2.0 + 30.0).collect();
    let non_mated: Vec<f64> = (0..400).map(|i| f64::from(i * 53 % 199) / 4.0).collect();
    let det = Det::new(&mated, &non_mated).unwrap();
    assert_eq!(det.eer(), 0.2);
    assert_eq!([0.0, 0.01, 0.05, 0.1].map(|fmr| det.fnmr_at(fmr)), [0.4, 23.0 / 60.0, 0.35, 0.3]);
    let point = DetPoint::at(45.0, &mated, &non_mated).unwrap();
    assert_eq!((point.fmr, point.fnmr), (0.095, 0.3));
}

#[test]
fn the_cmc_agrees_with_pyeer() {
    let mut searches = Searches::default();
    for probe in 0..10 {
        let score =
            |person| ((probe * 7 + person * 13) % 31) as f64 + if person == probe { 12.5 } else { 0.0 };
        searches.add(&(0..10).map(score).collect::<Vec<_>>(), Some(probe)).unwrap();
    }
    assert_eq!(searches.cmc(5).unwrap(), [0.5, 0.6, 0.6, 0.6, 0.8]);
    assert_eq!(searches.fpir(0.0), None);
}

#[test]
fn ties_match_and_never_flatter() {
    assert_eq!(Det::new(&[1.0; 3], &[1.0; 5]).unwrap().eer(), 1.0);
    let mut searches = Searches::default();
    for (scores, mate) in
        [([2.0, 2.0], Some(0)), ([0.0, 1.0], Some(1)), ([2.0, 0.0], None), ([1.0, 1.5], None)]
    {
        searches.add(&scores, mate).unwrap();
    }
    assert_eq!(searches.cmc(2).unwrap(), [0.5, 1.0]);
    assert_eq!(searches.fpir(2.0), Some(0.5));
    assert_eq!(
        [(2.0, 1), (2.0, 2), (1.0, 2)].map(|(t, rank)| searches.fnir(t, rank).unwrap()),
        [1.0, 0.5, 0.0]
    );
}

#[test]
fn scores_without_a_meaning_are_refused() {
    assert!(Det::new(&[], &[1.0]).is_err() && Det::new(&[1.0], &[]).is_err());
    assert!(Det::new(&[1.0], &[f64::NAN]).is_err());
    assert!(Searches::default().add(&[1.0], Some(1)).is_err());
    assert!(Comparisons::new(&[1.0]).unwrap().merge(&Comparisons::new(&[2.0]).unwrap()).is_err());
}

fn tied_scores() -> impl Strategy<Value = Vec<f64>> {
    vec((-6..6).prop_map(f64::from), 1..40)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn counting_in_parts_equals_trying_every_threshold(mated in tied_scores(), non_mated in tied_scores(), fmr in 0.0..1.0) {
        let mut first = Comparisons::new(&mated).unwrap();
        let mut second = first.clone();
        let (head, tail) = non_mated.split_at(non_mated.len() / 2);
        first.add_non_mated(head).unwrap();
        second.add_non_mated(tail).unwrap();
        first.merge(&second).unwrap();
        let det = first.det().unwrap();

        let every: Vec<_> = (-6..=6).map(|at| DetPoint::at(at.into(), &mated, &non_mated).unwrap()).collect();
        prop_assert!(det.points.iter().all(|point| every.contains(point)));
        prop_assert_eq!(det.eer(), every.iter().map(|p| p.fmr.max(p.fnmr)).fold(1.0, f64::min));
        prop_assert_eq!(det.fnmr_at(fmr), every.iter().filter(|p| p.fmr <= fmr).map(|p| p.fnmr).fold(1.0, f64::min));
    }
}
