//! Classification metrics, against scikit-learn's values for the same input.

use rfms::metrics::{Classification, Roc};

const WEIGHTS: [f64; 8] = [1.0, 2.0, 0.5, 3.0, 1.0, 0.0, 2.0, 4.0];

fn assert_close(found: [f64; 2], expected: [f64; 2]) {
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?} != {expected:?}");
}

#[test]
fn class_rates_agree_with_scikit_learn() {
    let rates = |weights| {
        Classification::new(&[0, 0, 1, 1, 1, 2, 2, 0], &[0, 1, 1, 1, 3, 2, 0, 0], 4, weights).unwrap()
    };
    let (plain, weighted) = (rates(None), rates(Some(&WEIGHTS)));
    assert_close([plain.accuracy, plain.balanced_accuracy], [0.625, 0.611111111111111]);
    assert_close([weighted.accuracy, weighted.balanced_accuracy], [0.6296296296296297, 0.4973544973544974]);
    assert_eq!((plain.classes[2].recall, plain.classes[2].precision), (Some(0.5), Some(1.0)));
    assert_eq!((plain.classes[3].recall, plain.classes[3].precision), (None, Some(0.0)));
}

#[test]
fn tied_scores_agree_with_scikit_learn() {
    let is_positive = [1, 0, 1, 1, 0, 0, 1, 0].map(|label| label == 1);
    let roc = |weights| Roc::new(&is_positive, &[0.9, 0.9, 0.7, 0.4, 0.4, 0.4, 0.2, 0.1], weights).unwrap();
    let (plain, weighted) = (roc(None), roc(Some(&WEIGHTS)));
    assert_eq!(plain.points.len(), 5);
    assert_close([plain.auc, plain.average_precision], [0.59375, 0.5595238095238095]);
    assert_close([weighted.auc, weighted.average_precision], [0.6593406593406593, 0.5716984769616349]);
}

#[test]
fn input_without_a_meaning_is_refused() {
    assert!(Classification::new(&[0], &[2], 2, None).is_err());
    assert!(Classification::new(&[], &[], 2, None).is_err());
    assert!(Roc::new(&[true, true], &[0.1, 0.2], None).is_err());
    assert!(Roc::new(&[true, false], &[0.1, f64::NAN], None).is_err());
    assert!(Roc::new(&[true, false], &[0.1, 0.2], Some(&[1.0, -1.0])).is_err());
}
